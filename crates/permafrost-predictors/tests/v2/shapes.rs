//! Invented columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};

pub const ROWS: i64 = 3000;

/// A number below `bound` that looks random, but is settled by `seed` and `row`.
pub fn noise(seed: i64, row: i64, bound: i64) -> i64 {
    let scramble = |x: u64| (x ^ x >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93);
    let bits = scramble(scramble(scramble(seed as u64 + 1) ^ row as u64));
    ((bits ^ bits >> 32) % bound as u64) as i64
}

pub fn integers(value: impl FnMut(i64) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values((0..ROWS).map(value)))
}

pub fn floats(value: impl FnMut(i64) -> f64) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values((0..ROWS).map(value)))
}

pub fn text(value: impl FnMut(i64) -> String) -> ArrayRef {
    Arc::new(StringArray::from_iter_values((0..ROWS).map(value)))
}

/// One of very many words.
pub fn word(seed: i64, row: i64) -> String {
    (0..5 + noise(seed, row, 4)).map(|at| char::from(b'a' + noise(seed + 9 * at + 9, row, 26) as u8)).collect()
}

/// A few words from a small vocabulary.
pub fn sentence(row: i64) -> String {
    (0..4).map(|at| word(0, noise(at, row, 40)) + " ").collect()
}
