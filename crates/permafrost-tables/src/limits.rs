//! The limits on text input, each far above what real tables need.

use permafrost_model::{Result, check_room};

use crate::error::TableError;

/// Each column costs a digest and statistics in every chunk.
pub(crate) const MAX_COLUMNS: usize = 100_000;

/// A record is parsed in memory. At this size, its text still fits Arrow's 32-bit offsets in any encoding.
pub(crate) const MAX_RECORD_BYTES: usize = 512 << 20;

/// A quote that stays open for longer is a stray one.
pub(crate) const MAX_QUOTED_BYTES: usize = MAX_RECORD_BYTES / 2;

/// More than any chunk's own text, so that a small forged archive cannot print without end.
pub(crate) const MAX_PRINTED_BYTES: usize = i32::MAX as usize;

/// A cell takes about nine bytes as a value, so a chunk may not have more than one for this many bytes of its limit.
pub(crate) const BYTES_PER_CELL: usize = 3;

/// Fails unless a record at `offset`, of which `length` bytes have been read, may go on. A few compressed bytes can
/// hold one of any length.
pub(crate) fn check_record_length(length: usize, offset: u64) -> Result<()> {
    if length > MAX_RECORD_BYTES {
        return Err(TableError::RecordTooLong { offset }.into());
    }
    // Its buffer doubles, and parsing takes copies.
    Ok(check_room(4 * length)?)
}

/// Whether printed text may grow by `more` bytes, and a little. A long value that many rows repeat can outgrow memory.
#[inline(always)]
pub(crate) fn may_print(text: &mut Vec<u8>, more: usize) -> bool {
    const SURE_BYTES: usize = 16 << 20;
    let length = text.len() + more;
    length <= SURE_BYTES || (length <= MAX_PRINTED_BYTES && text.try_reserve(more + length / 8).is_ok())
}
