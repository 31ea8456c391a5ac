//! Fetches the lenders of a chunk, wherever they are kept.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use permafrost_format::v2::{ChunkLayout, Fingerprint};
use permafrost_model::{Batch, Projection, Result};
use permafrost_predictors::v2::Budget;

use super::{Chain, Part, pair_columns};
use crate::v2::ArchiveError;
use crate::v2::chunk::{StoredChunk, allowance, needed_blocks};

/// Holds the two or three whole chunks that neighbours share, and the small ones that lean on those.
const CACHED_BYTES: RangeInclusive<usize> = 8 << 20..=128 << 20;
/// Within that, the cache grows with the chunks, which are small in an archive that was made for little memory.
const CACHED_CHUNKS: usize = 5;
/// Parts are looked for one by one, and tiny ones would otherwise pile up.
const CACHED_PARTS: usize = 256;
/// The lenders of a chunk may together hold this many times what one chunk of their length may decode to.
const LENDERS_ALLOWANCE: u64 = 2;

/// A chunk's head, and those of its blocks that were asked for.
pub type Opened = (Arc<StoredChunk>, Vec<Option<Bytes>>);

/// Chunks that may lend, by the fingerprints of their heads.
pub trait Chunks: Sync {
    fn schema(&self, chunk: Fingerprint) -> Result<SchemaRef>;

    /// Opens the blocks that `choose` picks.
    fn open(&self, chunk: Fingerprint, choose: &dyn Fn(&ChunkLayout) -> Vec<bool>) -> Result<Opened>;
}

/// The parts that were used last.
///
/// Threads that miss the same part each decode it. One that waited might be the very thread that the first has
/// handed some of its work to.
#[derive(Default)]
pub struct PartCache(Mutex<VecDeque<Cached>>);

struct Cached {
    chunk: Fingerprint,
    projection: Projection,
    part: Arc<Part>,
    bytes: usize,
}

impl PartCache {
    fn lock(&self) -> MutexGuard<'_, VecDeque<Cached>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, chunk: Fingerprint, wanted: &Projection) -> Option<Arc<Part>> {
        let has_all = |has: &Projection| {
            has.spelling >= wanted.spelling
                && wanted.columns.iter().all(|column| has.columns.binary_search(column).is_ok())
        };
        let mut entries = self.lock();
        let position = entries.iter().position(|entry| entry.chunk == chunk && has_all(&entry.projection))?;
        let entry = entries.remove(position)?;
        let part = entry.part.clone();
        entries.push_front(entry);
        Some(part)
    }

    fn insert(&self, chunk: Fingerprint, projection: Projection, part: Arc<Part>) {
        let bytes = part.bytes(&projection);
        let mut entries = self.lock();
        entries.retain(|entry| entry.chunk != chunk || entry.projection != projection);
        entries.push_front(Cached { chunk, projection, part, bytes });
        let largest = entries.iter().map(|entry| entry.bytes).max().unwrap_or(0);
        let limit = largest.saturating_mul(CACHED_CHUNKS).clamp(*CACHED_BYTES.start(), *CACHED_BYTES.end());
        let mut total = 0;
        let fitting = entries.iter().take(CACHED_PARTS).take_while(|entry| {
            total += entry.bytes;
            total <= limit
        });
        let count = fitting.count();
        entries.truncate(count);
    }
}

/// Where lenders come from.
#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    pub chunks: &'a dyn Chunks,
    pub cache: &'a PartCache,
}

impl Shelf<'_> {
    /// Decodes `projection` of a chunk from the opened `blocks`, which include all that it needs of its own.
    pub fn decode(
        self,
        stored: &StoredChunk,
        schema: &SchemaRef,
        blocks: &[Option<Bytes>],
        projection: &Projection,
    ) -> Result<Batch> {
        let budget = stored.budget();
        self.resolve(&Part::decode(&stored.layout, schema, blocks, projection, &budget)?, projection, &budget)
    }

    /// Those columns of a chunk that can lend to one with this `schema`, with their spelling.
    pub fn read_like(self, chunk: Fingerprint, schema: &Schema) -> Result<Batch> {
        let columns = pair_columns(schema, &*self.chunks.schema(chunk)?);
        let projection = projection_of(columns.into_iter().flatten(), true);
        let part = self.part(chunk, &projection)?;
        self.resolve(&part, &projection, &Budget::new(allowance(part.stored_len)))
    }

    /// Where a chunk's rows are from, without any of its columns.
    pub fn outline(self, chunk: Fingerprint) -> Result<Arc<Part>> {
        self.part(chunk, &projection_of([], false))
    }

    /// Joins a part, which has `projection`, with what it borrows.
    pub fn resolve(self, part: &Part, projection: &Projection, budget: &Budget) -> Result<Batch> {
        let mut lenders = Vec::new();
        let mut bytes = 0_u64;
        let mut stored_len = 0_u64;
        for lender in &part.lineage.lenders {
            let columns = pair_columns(&part.schema, &*self.chunks.schema(lender.fingerprint)?);
            let borrowed = part.borrowed_columns(projection).filter_map(|column| columns[column]);
            let wanted = projection_of(borrowed, projection.spelling && part.records.is_some());
            let lender = self.part(lender.fingerprint, &wanted)?;
            bytes = bytes.saturating_add(lender.bytes(&wanted) as u64);
            stored_len = stored_len.saturating_add(lender.stored_len);
            if bytes / LENDERS_ALLOWANCE > allowance(stored_len) {
                return Err(ArchiveError::TooLarge { part: "data that a chunk borrows from" }.into());
            }
            lenders.push(lender);
        }
        Chain::new(part, &lenders).batch(projection, budget)
    }

    fn part(self, chunk: Fingerprint, projection: &Projection) -> Result<Arc<Part>> {
        if let Some(part) = self.cache.get(chunk, projection) {
            return Ok(part);
        }
        let schema = self.chunks.schema(chunk)?;
        let (stored, blocks) = self.chunks.open(chunk, &|layout| needed_blocks(layout, projection))?;
        let part =
            Arc::new(Part::decode(&stored.layout, &schema, &blocks, projection, &stored.budget())?.into_plain()?);
        self.cache.insert(chunk, projection.clone(), part.clone());
        Ok(part)
    }
}

fn projection_of(columns: impl IntoIterator<Item = usize>, spelling: bool) -> Projection {
    let mut columns = Vec::from_iter(columns);
    columns.sort_unstable();
    Projection { columns, spelling }
}
