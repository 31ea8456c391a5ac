//! Answers a query, reading only the chunks and columns that it needs.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::filter::FilterBuilder;
use permafrost_filter::{ChunkFacts, Filter, Predicate};
use permafrost_model::{Result, Scalar, Statistics, find_column, map_in_order};
use permafrost_tables::export_schema;

use super::table::ChunkReader;
use super::{TableReader, batch_of};
use crate::OperationError;
use crate::error::arrow;

/// Which rows and columns to read. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only the rows of the source with this name.
    pub source: Option<String>,
    /// Only the rows at these positions, counted from 0 in the table or source, before any filter.
    pub rows: Option<Range<u64>>,
    /// Only the rows that match.
    pub filter: Option<Predicate>,
    /// At most this many rows.
    pub limit: Option<u64>,
    /// These columns, in this order.
    pub columns: Option<Vec<String>>,
}

impl Query {
    /// Whether it asks for all of the table or source.
    pub fn is_whole(&self) -> bool {
        self.rows.is_none() && self.filter.is_none() && self.limit.is_none() && self.columns.is_none()
    }
}

/// A query that has been checked against a table.
pub struct Scan {
    table: TableReader,
    /// With the notes on how text was read, which printing uses.
    pub(super) fields: SchemaRef,
    schema: SchemaRef,
    columns: Vec<usize>,
    filter: Option<Filter>,
    limit: u64,
    /// Chunks, with the rows of each that are in range.
    parts: Vec<(usize, Range<usize>)>,
}

/// Rows that match. Text may be a dictionary.
pub(super) struct Matches {
    pub(super) columns: Vec<ArrayRef>,
    pub(super) rows: usize,
}

impl TableReader {
    /// Plans a query, without reading any rows.
    pub fn scan(&self, query: &Query) -> Result<Scan> {
        self.archive.check_readable()?;
        let (table, limit) = (self.table(), query.limit.unwrap_or(u64::MAX));
        let columns = match &query.columns {
            Some(names) => names.iter().map(|name| find_column(&table.schema, name)).collect::<Result<_, _>>()?,
            None => self.all_columns(),
        };
        let filter = query.filter.as_ref().map(|predicate| predicate.bind(&table.schema)).transpose()?;
        let source =
            query.source.as_deref().map(|name| self.find_source(name)).transpose()?.filter(|_| table.sources.len() > 1);
        if source.is_some() && !table.partitioned_by.is_empty() {
            return Err(OperationError::SourcesAreMixed.into());
        }
        let mut wanted = query.rows.clone().unwrap_or(0..u64::MAX);
        if filter.is_none() {
            wanted.end = wanted.end.min(wanted.start.saturating_add(limit));
        }
        let (mut parts, mut first) = (Vec::new(), 0_u64);
        for (index, chunk) in
            self.chunks()?.iter().enumerate().filter(|(_, chunk)| source.is_none_or(|source| chunk.source == source))
        {
            let within = |row: u64| row.saturating_sub(first).min(chunk.rows) as usize;
            parts.extend(Some((index, within(wanted.start)..within(wanted.end))).filter(|(_, rows)| !rows.is_empty()));
            first = first.saturating_add(chunk.rows);
        }
        let candidates =
            filter.as_ref().map(|filter| filter.candidate_chunks(self.archive.reader.as_ref(), self.index()));
        if let Some(candidates) = candidates.transpose().map_err(|error| self.archive.locate(error))?.flatten() {
            parts.retain(|(chunk, _)| candidates.value(*chunk));
        }
        let fields = table.schema.project(&columns).map_err(arrow)?;
        // Metadata such as pandas's describes all the columns, and would mislead about a few.
        let fields = if query.columns.is_some() { Schema::new(fields.fields) } else { fields };
        let schema = Arc::new(export_schema(&fields));
        Ok(Scan { table: self.clone(), fields: fields.into(), schema, columns, filter, limit, parts })
    }
}

impl Scan {
    /// The schema of its batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The rows in order, a chunk at a time. No batch is empty.
    pub fn batches(self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        let (mut parts, mut left) = (self.parts.clone().into_iter(), self.limit);
        std::iter::from_fn(move || {
            let matches =
                parts.by_ref().take_while(|_| left > 0).find_map(|(chunk, rows)| self.read(chunk, rows).transpose())?;
            Some(matches.and_then(|matches| self.to_batch(&matches.take(&mut left))))
        })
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
        let (left, progress) = (Cell::new(self.limit), &self.table.archive.resources.progress);
        progress.begin("thawing", Some(self.parts.len() as u64));
        let read = |(chunk, rows)| self.read(chunk, rows)?.map(|matches| Ok((prepare(&matches)?, matches))).transpose();
        map_in_order(
            self.parts.iter().cloned().take_while(|_| left.get() > 0).map(Ok),
            self.table.window()?,
            read,
            |found| {
                progress.advance(1);
                let (Some((prepared, matches)), mut rest @ 1..) = (found, left.get()) else { return Ok(()) };
                let is_cut = matches.rows as u64 > rest;
                let matches = matches.take(&mut rest);
                left.set(rest);
                consume(if is_cut { prepare(&matches)? } else { prepared })
            },
        )?;
        Ok(self.limit - left.get())
    }

    fn read(&self, chunk: usize, rows: Range<usize>) -> Result<Option<Matches>> {
        let chunk = self.table.chunk(chunk)?;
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
        let mut tested = read(&[filter.columns(), if is_test_first { &[] } else { &self.columns }].concat())?;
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
