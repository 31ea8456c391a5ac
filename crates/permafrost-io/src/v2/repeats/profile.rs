//! What a few rows show of a chunk's columns: what their cells cost, and which of them tell rows apart.

use std::ops::Range;

use arrow_array::ArrayRef;
use foldhash::HashMap;
use permafrost_model::Batch;

use crate::v2::borrowing::cells::{bytes_in, can_borrow, hash_of, hasher, plain_type, ticks};

/// Enough that the customers of a table of sales recur among them, and are not taken for its key.
const KEY_ROWS: usize = 1024;
/// Enough for a rough cost.
const COST_ROWS: usize = 384;
/// A key may recur by chance in one row of this many.
const ROWS_PER_CHANCE: usize = 32;
/// A row that repeats a nearer one is part of a group, and not of the next snapshot.
pub const MIN_DISTANCE: usize = 16;
/// Keys are looked for among the first columns.
const KEY_COLUMNS: usize = 16;
/// Of the keys of one column, a further one is likely to be a measurement.
const MAX_SINGLE_KEYS: usize = 3;
/// About what compression leaves of a byte of a value that is new.
const BITS_PER_NEW_BYTE: f32 = 2.5;
/// Makes rows that agree in more cells the better match, even where those cost nothing.
const MIN_CELL_BITS: f32 = 0.25;

/// Positions in [`Profile::columns`].
pub type Key = Vec<usize>;

pub struct Profile {
    /// The positions of the columns that can be borrowed.
    pub columns: Vec<usize>,
    /// For each of those, about the bits that a cell takes.
    pub bits: Vec<f32>,
    /// Sets of columns in which rows seldom agree by chance.
    pub keys: Vec<Key>,
}

impl Profile {
    pub fn of(Batch { columns: batch, spelling }: &Batch) -> Self {
        // The dictionaries of a typed source are its categories, which must stay as they are.
        let fits =
            |data_type| if spelling.is_some() { can_borrow(&plain_type(data_type)) } else { can_borrow(data_type) };
        let columns = Vec::from_iter((0..batch.num_columns()).filter(|&at| fits(batch.column(at).data_type())));
        let arrays = Vec::from_iter(columns.iter().map(|&column| batch.column(column)));
        let middle = batch.num_rows().saturating_sub(COST_ROWS) / 2;
        let bits = arrays.iter().map(|array| cell_bits(array, middle..batch.num_rows().min(middle + COST_ROWS)));

        // The first rows are those most likely to be all of one file.
        let first_rows = 0..batch.num_rows().min(KEY_ROWS);
        let is_key = |key: &Key| {
            let hashers = Vec::from_iter(key.iter().map(|&column| hasher(arrays[column])));
            let of_row = |row| hash_of(hashers.iter().map(|hasher| hasher(row)));
            !key.is_empty() && is_distinctive(first_rows.clone().map(of_row))
        };
        let singles = (0..arrays.len().min(KEY_COLUMNS)).map(|column| vec![column]);
        let mut keys = Vec::from_iter(singles.filter(is_key).take(MAX_SINGLE_KEYS));
        // A key of several columns mostly comes first, or after the snapshot's date.
        let leading = [0..2, 1..3, 0..3, 1..4].into_iter().filter(|key| key.end <= arrays.len()).map(Key::from_iter);
        let of_kind = |keep: fn(&ArrayRef) -> bool| Key::from_iter((0..arrays.len()).filter(|&at| keep(arrays[at])));
        let texts = of_kind(|array| plain_type(array.data_type()).is_string());
        let timeless = of_kind(|array| !array.data_type().is_temporal());
        for key in leading.chain([texts]) {
            if !keys.contains(&key) && is_key(&key) {
                keys.push(key);
            }
        }
        if keys.len() <= 1 && !keys.contains(&timeless) && is_key(&timeless) {
            keys.push(timeless);
        }
        Self { bits: bits.collect(), columns, keys }
    }

    pub fn row_bits(&self) -> f32 {
        self.bits.iter().sum()
    }

    /// What a new row may share with another: all columns that are no key by themselves, or the costliest of those.
    pub fn attributes(&self) -> [Key; 2] {
        let all = Key::from_iter((0..self.columns.len()).filter(|&column| !self.keys.contains(&vec![column])));
        let costliest = all.iter().copied().max_by(|&a, &b| self.bits[a].total_cmp(&self.bits[b]));
        [all, costliest.into_iter().collect()]
    }
}

/// Whether few values recur, other than in the order in which they came before.
fn is_distinctive(hashes: impl ExactSizeIterator<Item = u64>) -> bool {
    let allowed = hashes.len() / ROWS_PER_CHANCE;
    let mut last_rows = HashMap::default();
    let mut last_distance = 0;
    let mut by_chance = hashes.enumerate().filter(|&(row, hash)| {
        let Some(earlier) = last_rows.insert(hash, row) else { return false };
        let distance = row - earlier;
        std::mem::replace(&mut last_distance, distance) != distance || distance < MIN_DISTANCE
    });
    by_chance.nth(allowed).is_none()
}

fn cell_bits(array: &ArrayRef, rows: Range<usize>) -> f32 {
    let hashes = Vec::from_iter(rows.clone().map(hasher(array)));
    let total = hashes.len() as f32;
    let mut sorted = hashes.clone();
    sorted.sort_unstable();
    let shares = || sorted.chunk_by(u32::eq).map(|equal| equal.len() as f32 / total);
    // Whole bits, which come out the same on every machine.
    let entropy: f32 = shares().map(|share| share * ((1.0 / share).round() as u32).ilog2() as f32).sum();
    let new_bytes = shares().count() as f32 / total * bytes_in(array, rows.clone()) as f32 / total;
    let as_values = entropy + new_bytes * BITS_PER_NEW_BYTE;
    let changing = hashes.windows(2).filter(|pair| pair[0] != pair[1]).count() as f32 / total;
    let as_steps = ticks(array).map_or(f32::MAX, |ticks| {
        let bits = |row| Some(2 + ticks(row)?.abs_diff(ticks(row - 1)?).checked_ilog2().unwrap_or(0));
        rows.skip(1).map(|row| bits(row).map_or(as_values, |bits| bits as f32)).sum::<f32>() / total
    });
    (changing * as_values.min(as_steps)).max(MIN_CELL_BITS)
}
