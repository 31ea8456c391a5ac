//! Answers a query, reading only the chunks and columns that it needs.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::FilterBuilder;
use permafrost_filter::{ChunkFacts, Filter};
use permafrost_model::{Result, Scalar, Statistics, map_in_order};

use super::batch_of;
use super::plan::Share;
use super::table::ChunkReader;
use crate::CollectionTable;
use crate::ahead::Ahead;
use crate::collection::Opened;
use crate::error::arrow;
use crate::relay::relay;

/// A query that has been checked against a table. Clones share it.
#[derive(Clone)]
pub struct Scan {
    pub(super) table: CollectionTable,
    /// With the notes on how text was read, which printing uses.
    pub(super) fields: SchemaRef,
    pub(super) schema: SchemaRef,
    pub(super) columns: Arc<[usize]>,
    pub(super) filter: Option<Arc<Filter>>,
    pub(super) limit: u64,
    pub(super) shares: Arc<[Share]>,
}

/// Some rows of a chunk. Its archive stays open until the last of its parts is read.
struct Part {
    archive: Arc<Opened>,
    chunk: usize,
    rows: Range<usize>,
}

/// A part whose turn it is.
enum Turn {
    Unread(Part),
    Read(Option<Matches>),
}

/// Rows that match. Text may be a dictionary.
pub(super) struct Matches {
    pub(super) columns: Vec<ArrayRef>,
    pub(super) rows: usize,
}

impl Scan {
    /// The schema of its batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The rows in order, a chunk at a time. No batch is empty, and none follows an error.
    ///
    /// A few chunks are decoded ahead, on threads of the iterator's own, until it is dropped.
    pub fn batches(self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        // One chunk leaves no work running between two calls.
        let is_one_chunk = matches!(&self.shares[..], [share] if share.parts.len() <= 1);
        if is_one_chunk { Box::new(self.batches_in_one_job()) } else { relay(self.batches_in_one_job()) }
    }

    /// All the [`batches`](Self::batches) at once.
    pub fn read_all(self) -> Result<Vec<RecordBatch>> {
        self.batches_in_one_job().collect()
    }

    /// The batches, decoded in the pool of a caller that takes them all in one job.
    pub(crate) fn batches_in_one_job(self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        let (turns, window, mut left) = (self.turns(), self.table.window(), self.limit);
        let read = move |turn: Result<Turn>| self.take(turn?)?.map(|matches| self.to_batch(&matches)).transpose();
        let mut batches = Ahead::new(turns, window, read).filter_map(Result::transpose);
        std::iter::from_fn(move || {
            let batch = (left > 0).then(|| batches.next())??;
            let rows = batch.as_ref().map_or(left, |batch| left.min(batch.num_rows() as u64));
            left -= rows;
            Some(batch.map(|batch| batch.slice(0, rows as usize)))
        })
    }

    /// Remote parts are read on threads of their own, since that is mostly waiting.
    fn turns(&self) -> Box<dyn Iterator<Item = Result<Turn>> + Send> {
        if !self.table.outlines.iter().any(|outline| outline.is_remote) {
            return Box::new(self.parts().map(|part| part.map(Turn::Unread)));
        }
        let touched = self.columns.len() + self.filter.as_ref().map_or(0, |filter| filter.columns().len());
        let (scan, window) = (self.clone(), self.table.remote_window(touched));
        let read = move |part: Result<Part>| scan.read(&part?).map(Turn::Read);
        Box::new(Ahead::new(self.parts(), window, read).on_own_threads())
    }

    fn take(&self, turn: Turn) -> Result<Option<Matches>> {
        match turn {
            Turn::Unread(part) => self.read(&part),
            Turn::Read(matches) => Ok(matches),
        }
    }

    /// The parts in order, from archives that are opened a little ahead.
    fn parts(&self) -> impl Iterator<Item = Result<Part>> + Send + use<> {
        let scan = self.clone();
        let opened = self.table.collection.ahead(0..self.shares.len(), move |_, share| scan.open(&scan.shares[share]));
        opened
            .flat_map(|parts| parts.map_or_else(|error| vec![Err(error)], |parts| parts.into_iter().map(Ok).collect()))
    }

    /// For each archive that may hold a matching row, its position in the table and the chunks that may.
    pub(crate) fn needed_chunks(&self) -> impl Iterator<Item = Result<(usize, Vec<usize>)>> + use<> {
        let scan = self.clone();
        self.table.collection.ahead(0..self.shares.len(), move |_, share| {
            let share = &scan.shares[share];
            let Some(filter) = &scan.filter else {
                return Ok((share.outline, share.parts.iter().map(|(chunk, _)| *chunk).collect()));
            };
            let mut needed = Vec::new();
            for Part { archive, chunk, .. } in scan.open(share)? {
                needed.extend(filter.may_match(&archive.reader.chunk(chunk)?)?.then_some(chunk));
            }
            Ok((share.outline, needed))
        })
    }

    /// Opens an archive, and leaves out the chunks that its indexes rule out.
    fn open(&self, share: &Share) -> Result<Vec<Part>> {
        let mut opened = self.table.open(share.outline)?;
        let (own, mut parts) = (&opened.reader, share.parts.clone());
        if let Some(filter) = self.filter.as_ref().filter(|filter| self.means_the_same(filter, &own.table().schema)) {
            let candidates = filter.candidate_chunks(own.archive.reader.as_ref(), own.index());
            if let Some(candidates) = candidates.map_err(|error| own.archive.locate(error))? {
                parts.retain(|(chunk, _)| candidates.value(*chunk));
            }
        }
        if self.filter.is_none() && self.columns.len() >= self.table.schema.fields().len() {
            own.read_ahead(parts.iter().map(|(chunk, _)| *chunk))?;
        }
        opened.reader = own.widened(&self.table.schema);
        let archive = Arc::new(opened);
        Ok(parts.into_iter().map(|(chunk, rows)| Part { archive: archive.clone(), chunk, rows }).collect())
    }

    /// An index knows the columns by the positions and types that they have in its own archive.
    fn means_the_same(&self, filter: &Filter, own: &Schema) -> bool {
        filter.columns().iter().all(|&column| own.fields().get(column) == self.table.schema.fields().get(column))
    }

    pub(super) fn resources(&self) -> &crate::Resources {
        &self.table.collection.resources
    }

    pub(super) fn to_batch(&self, matches: &Matches) -> Result<RecordBatch> {
        batch_of(&self.schema, &matches.columns, matches.rows)
    }

    /// Reads and `prepare`s chunks in parallel, and hands them to `consume` in order. Returns the number of rows.
    pub(super) fn run<T: Send>(
        &self,
        prepare: impl Fn(&Matches) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let (left, progress) = (Cell::new(self.limit), &self.table.collection.resources.progress);
        progress.begin("thawing", Some(self.shares.iter().map(|share| share.parts.len() as u64).sum()));
        let read = |turn| self.take(turn)?.map(|matches| Ok((prepare(&matches)?, matches))).transpose();
        map_in_order(self.turns().take_while(|_| left.get() > 0), self.table.window(), read, |found| {
            progress.advance(1);
            let (Some((prepared, matches)), mut rest @ 1..) = (found, left.get()) else { return Ok(()) };
            let is_cut = matches.rows as u64 > rest;
            let matches = matches.take(&mut rest);
            left.set(rest);
            consume(if is_cut { prepare(&matches)? } else { prepared })
        })?;
        Ok(self.limit - left.get())
    }

    fn read(&self, Part { archive, chunk, rows }: &Part) -> Result<Option<Matches>> {
        let chunk = archive.reader.chunk(*chunk)?;
        let read = |columns: &[usize]| -> Result<Vec<ArrayRef>> {
            Ok(chunk.read(columns)?.iter().map(|column| column.slice(rows.start, rows.len())).collect())
        };
        let Some(filter) = &self.filter else {
            return Ok(Some(Matches { columns: read(&self.columns)?, rows: rows.len() }));
        };
        if !filter.may_match(&chunk)? {
            return Ok(None);
        }
        // Where many more columns are wanted than tested, they are worth a second read only if a row matches.
        let is_test_first = self.columns.len() > 4 * filter.columns().len();
        let mut tested = read(&[filter.columns(), if is_test_first { &[] } else { &self.columns[..] }].concat())?;
        let wanted = tested.split_off(filter.columns().len());
        let selection =
            FilterBuilder::new(&BooleanArray::new(filter.matches(&tested, rows.len())?, None)).optimize().build();
        if selection.count() == 0 {
            return Ok(None);
        }
        let wanted = if is_test_first { read(&self.columns)? } else { wanted };
        let columns = wanted.iter().map(|column| selection.filter(column)).collect::<Result<_, _>>().map_err(arrow)?;
        Ok(Some(Matches { columns, rows: selection.count() }))
    }
}

impl Matches {
    /// The first rows, up to `left`, which is reduced by their number.
    fn take(self, left: &mut u64) -> Self {
        let rows = (self.rows as u64).min(*left) as usize;
        *left -= rows as u64;
        Self { columns: self.columns.iter().map(|column| column.slice(0, rows)).collect(), rows }
    }
}

impl ChunkFacts for ChunkReader<'_> {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> Result<Statistics> {
        ChunkReader::statistics(self, column)
    }

    fn may_contain(&self, column: usize, value: &Scalar) -> Result<bool> {
        ChunkReader::may_contain(self, column, value)
    }
}
