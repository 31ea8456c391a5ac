//! The limits that keep a small block from demanding unbounded memory.

use std::sync::atomic::{AtomicU64, Ordering};

use permafrost_model::check_room;

use super::encoding::Encoding;
use super::error::{CodecError, Result};

/// The largest [`Budget`] of a chunk.
pub const MAX_DECODED_BYTES: u64 = 4 << 30;

/// The most items in one array, at any depth. It bounds each stream that is held while a block is decoded.
pub const MAX_ITEMS: usize = 1 << 28;

/// The most text in one array: what Arrow's 32-bit offsets can address.
pub const MAX_TEXT_BYTES: usize = i32::MAX as usize;

/// The deepest nesting of Arrow types. It bounds the stack.
pub const MAX_NESTING: usize = 128;

/// The deepest nesting of encodings within one stream. It bounds the stack.
pub(crate) const MAX_ENCODING_DEPTH: usize = 16;

/// How many times its own length packed metadata may unpack to. Parsed, it takes tens of times as much again.
pub(crate) const MAX_PACKING_RATIO: usize = 128;

/// The most parents that a block may have.
pub(crate) const MAX_PARENTS: usize = 32;

/// What decoding may yield in all: 8 bytes for each item of each array and for each number of each stream, at any
/// depth, plus the bytes of all text. It is spent before anything is allocated. It also notes what it was spent on.
pub struct Budget {
    limit: u64,
    spent: AtomicU64,
    /// A bit for the id of each encoding that was met.
    encodings: AtomicU64,
}

impl Budget {
    /// A budget of so many bytes.
    pub fn new(limit: u64) -> Self {
        Self { limit, spent: AtomicU64::new(0), encodings: AtomicU64::new(0) }
    }

    /// The bytes spent so far.
    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// The encodings that were decoded so far.
    pub fn encodings(&self) -> impl Iterator<Item = Encoding> + use<> {
        let met = self.encodings.load(Ordering::Relaxed);
        Encoding::ALL.iter().copied().filter(move |&encoding| met >> encoding as u8 & 1 == 1)
    }

    pub(crate) fn note(&self, encoding: Encoding) {
        self.encodings.fetch_or(1 << encoding as u8, Ordering::Relaxed);
    }

    pub(crate) fn spend_items(&self, items: usize) -> Result<()> {
        if items > MAX_ITEMS {
            return Err(CodecError::TooLarge { what: "one array, at 8 bytes an item,", limit: 8 * MAX_ITEMS as u64 });
        }
        self.spend_bytes(items.saturating_mul(8))
    }

    pub(crate) fn spend_bytes(&self, bytes: usize) -> Result<()> {
        let affordable = |spent: u64| spent.checked_add(bytes as u64).filter(|&total| total <= self.limit);
        match self.spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, affordable) {
            Ok(_) => Ok(check_room(bytes)?),
            Err(_) => Err(CodecError::TooLarge { what: "the decoded data", limit: self.limit }),
        }
    }

    /// Spends on one array's text.
    pub fn spend_text(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_TEXT_BYTES {
            return Err(CodecError::TooLarge { what: "one column's text", limit: MAX_TEXT_BYTES as u64 });
        }
        self.spend_bytes(bytes)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(MAX_DECODED_BYTES)
    }
}
