//! The limits on text input, each far above what real tables need.

/// Each column costs a digest and statistics in every chunk.
pub(crate) const MAX_COLUMNS: usize = 100_000;

/// A record is parsed in memory. At this size, its text still fits Arrow's 32-bit offsets in any encoding.
pub(crate) const MAX_RECORD_BYTES: usize = 512 << 20;

/// A quote that stays open for longer is a stray one.
pub(crate) const MAX_QUOTED_BYTES: usize = MAX_RECORD_BYTES / 2;

/// More than any chunk's own text, so that a small forged archive cannot print without end.
pub(crate) const MAX_PRINTED_BYTES: usize = i32::MAX as usize;
