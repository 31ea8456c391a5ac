//! The hashes of a few of a chunk's rows, from which the scout tells whether it repeats another.
//!
//! Whether the rows have kept their order does not matter: two samples of the same rows meet by chance often enough.

use std::sync::Arc;

use arrow_array::RecordBatch;
use permafrost_model::Batch;

use super::profile::{Key, Profile};
use crate::v2::borrowing::cells::{hash_bytes, hash_of, hasher};

/// Fewer rows cannot repay what a chunk pays for borrowing.
const MIN_ROWS: usize = 32;
/// What is remembered of a chunk. With a probe of one row in 16, about 32 rows meet where all are repeated.
const SKETCH_ROWS: usize = 512;
const ROWS_PER_PROBE: usize = 16;
const MIN_PROBE_ROWS: usize = 1024;
/// The first columns stand for the rest.
const MAX_COMPARED_COLUMNS: usize = 48;

pub struct Sample {
    pub profile: Profile,
    /// What later chunks are compared with.
    pub sketch: Arc<SampledRows>,
    /// What is compared with the sketches of earlier chunks.
    pub probe: SampledRows,
}

pub struct SampledRows {
    /// Of the whole chunk.
    pub row_count: usize,
    /// Ascending.
    pub rows: Vec<usize>,
    /// For each of the profile's first columns, the hash of its name and those of its cells.
    pub columns: Vec<(u32, Vec<u32>)>,
    /// For each of the profile's keys, a hash for each row of the key's names and cells.
    pub keys: Vec<Vec<u64>>,
}

impl Sample {
    /// `None` where rows cannot be told apart, or are too few.
    pub fn of(whole: &Batch) -> Option<Self> {
        let batch = &whole.columns;
        let profile = (batch.num_rows() >= MIN_ROWS).then(|| Profile::of(whole)).filter(|own| !own.keys.is_empty())?;
        let probe_rows = (batch.num_rows() / ROWS_PER_PROBE).max(MIN_PROBE_ROWS);
        Some(Self {
            sketch: SampledRows::of(batch, &profile, spread(batch.num_rows(), SKETCH_ROWS, 0)).into(),
            probe: SampledRows::of(batch, &profile, spread(batch.num_rows(), probe_rows, 1)),
            profile,
        })
    }
}

impl SampledRows {
    fn of(batch: &RecordBatch, profile: &Profile, rows: Vec<usize>) -> Self {
        let of_column = |&column: &usize| {
            let name = hash_bytes(batch.schema_ref().field(column).name().as_bytes());
            (name, Vec::from_iter(rows.iter().copied().map(hasher(batch.column(column)))))
        };
        let columns = Vec::from_iter(profile.columns.iter().take(MAX_COMPARED_COLUMNS).map(of_column));
        let of_key = |key: &Key| {
            let own = || key.iter().filter_map(|&column| columns.get(column));
            let names = hash_of(own().map(|(name, _)| *name));
            (0..rows.len()).map(|row| names ^ hash_of(own().map(|(_, cells)| cells[row]))).collect()
        };
        Self { row_count: batch.num_rows(), keys: profile.keys.iter().map(of_key).collect(), columns, rows }
    }

    /// About the memory that it takes, with its keys in an index.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_KEY: usize = 40;
        self.rows.len() * (size_of::<usize>() + self.columns.len() * size_of::<u32>() + self.keys.len() * BYTES_PER_KEY)
    }
}

/// One row from each of `count` equal stretches, at a place that no period of the table keeps step with.
fn spread(rows: usize, count: usize, seed: u32) -> Vec<usize> {
    let count = count.min(rows);
    let start = |stretch: usize| (stretch as u64 * rows as u64 / count as u64) as usize;
    let within = |stretch: usize| hash_of([seed, stretch as u32]) % (start(stretch + 1) - start(stretch)) as u64;
    (0..count).map(|stretch| start(stretch) + within(stretch) as usize).collect()
}
