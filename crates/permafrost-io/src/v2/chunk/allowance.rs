//! What a chunk may decode to. Past a floor, its stored bytes must pay for that, so a small file cannot demand much.

use permafrost_predictors::v2::{Budget, MAX_DECODED_BYTES};

/// Enough for a chunk of the usual size in which every cell is the same.
const FREE_BYTES: u64 = 256 << 20;
const BYTES_PER_STORED_BYTE: u64 = 1 << 10;

/// For a chunk with so many bytes of stored blocks.
pub fn allowance(stored_len: u64) -> u64 {
    stored_len.saturating_mul(BYTES_PER_STORED_BYTE).saturating_add(FREE_BYTES).min(MAX_DECODED_BYTES)
}

/// The least length of stored blocks whose allowance covers what was spent.
pub fn least_stored_len(spent: &Budget) -> usize {
    spent.spent().saturating_sub(FREE_BYTES).div_ceil(BYTES_PER_STORED_BYTE) as usize
}
