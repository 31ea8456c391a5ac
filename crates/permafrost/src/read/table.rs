//! One table of an open archive.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use permafrost_filter::ChunkFacts;
use permafrost_model::{ChunkInfo, ColumnUsage, Result, Source, Statistics, Table};
use permafrost_tables::{ChunkPlace, Format, SchemaUnion, has_spelling, is_mixed};

use super::Archive;
use crate::container::Reader;
use crate::tree::{Owners, is_from_path};

/// About as much as a cell takes in its source.
pub(super) const BYTES_PER_CELL: u64 = 5;

/// A table that is open for reading. Clones share it.
#[derive(Clone)]
pub struct TableReader {
    pub(crate) archive: Archive,
    stored: Arc<StoredTable>,
    /// The schema in which it is read, which need not be its own.
    pub(crate) schema: SchemaRef,
}

/// What all readers of a table share.
pub(super) struct StoredTable {
    index: usize,
    pub(super) table: Arc<Table>,
    places: OnceLock<Vec<ChunkPlace>>,
    chunk_bytes: OnceLock<u64>,
    owners: OnceLock<Owners>,
}

impl StoredTable {
    pub(super) fn new(index: usize, table: &Table) -> Arc<Self> {
        Arc::new(Self {
            index,
            table: Arc::new(table.clone()),
            places: OnceLock::new(),
            chunk_bytes: OnceLock::new(),
            owners: OnceLock::new(),
        })
    }
}

impl TableReader {
    pub(super) fn new(archive: Archive, stored: Arc<StoredTable>) -> Self {
        Self { archive, schema: stored.table.schema.clone(), stored }
    }

    /// Its name, schema, row count and sources.
    pub fn table(&self) -> &Table {
        &self.stored.table
    }

    pub(crate) fn shared_table(&self) -> &Arc<Table> {
        &self.stored.table
    }

    /// Its position in the archive.
    pub(crate) fn index(&self) -> usize {
        self.stored.index
    }

    /// Its chunks, in the order of their rows.
    pub fn chunks(&self) -> Result<&[ChunkInfo]> {
        self.archive.reader().chunks(self.index()).map_err(|error| self.archive.locate(error))
    }

    /// How each column is stored.
    pub fn usage(&self) -> Result<Vec<ColumnUsage>> {
        let mut usage = self.archive.reader().usage(self.index()).map_err(|error| self.archive.locate(error))?;
        let keys = usage.iter_mut().zip(self.table().schema.fields()).filter(|(_, field)| is_from_path(field));
        keys.for_each(|(usage, _)| usage.encoding = "from the path".to_owned());
        Ok(usage)
    }

    /// The bounds and the nulls of each column, as far as every chunk knows them. It reads no rows.
    pub fn statistics(&self) -> Result<Vec<Statistics>> {
        self.statistics_of(&Vec::from_iter(0..self.schema.fields().len()))
    }

    pub(super) fn statistics_of(&self, positions: &[usize]) -> Result<Vec<Statistics>> {
        let mut columns = vec![Statistics { nulls: Some(0), ..Statistics::default() }; positions.len()];
        let mut rows = 0_u64;
        for index in 0..self.chunks()?.len() {
            let chunk = self.chunk(index)?;
            for (&column, earlier) in positions.iter().zip(&mut columns) {
                let own = chunk.statistics(column).map_err(|error| self.archive.locate(error))?;
                *earlier = Statistics::of_runs([(std::mem::take(earlier), rows), (own, chunk.rows)]);
            }
            rows = rows.saturating_add(chunk.rows);
        }
        Ok(columns)
    }

    /// Whether each bound in its statistics occurs, but for those of text. Only format 2 promises that.
    pub(crate) fn has_tight_bounds(&self) -> Result<bool> {
        // A dictionary may list values that no row has.
        let is_loose =
            |field: &FieldRef| matches!(field.data_type(), DataType::Dictionary(_, values) if !values.is_string());
        let is_any_loose = self.chunks()?.iter().any(|chunk| chunk.schema.fields().iter().any(is_loose));
        Ok(matches!(self.archive.container(), Reader::V2(_)) && !is_any_loose)
    }

    /// The schema that the source at this position came with, metadata and all. Text has the table's columns.
    pub fn source_schema(&self, source: usize) -> Result<SchemaRef> {
        let Table { schema, sources, .. } = self.table();
        // A salvage gives up the spelling of harmed text, and may not know a source's format. The chunks of such a
        // source still differ in their columns and types.
        let may_be_text = |own: &Source| own.format.is_empty() || own.format.parse().is_ok_and(Format::keeps_bytes);
        let chunks_differ = |own| has_spelling(own) || (self.archive.summary().partial && may_be_text(own));
        Ok(match (sources.get(source), self.chunks()?[self.chunks_of(source..source + 1)?].first()) {
            (Some(own), Some(chunk)) if !chunks_differ(own) => chunk.schema.clone(),
            (Some(own), _) if has_spelling(own) && !schema.metadata().is_empty() => {
                Arc::new(Schema::new(schema.fields().clone()))
            }
            _ => schema.clone(),
        })
    }

    /// The positions of the sources, in the smallest groups whose rows can be told apart. A table that records no
    /// sources has one empty group.
    pub(crate) fn source_groups(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let positions = |group: &[Source]| {
            end += group.len();
            end - group.len()..end
        };
        let groups = self.table().sources.chunk_by(|a, b| is_mixed(a) && is_mixed(b));
        groups.map(positions).chain(self.table().sources.is_empty().then_some(0..0)).collect()
    }

    /// The chunks of one of the [groups](Self::source_groups) of sources.
    pub(crate) fn chunks_of(&self, sources: Range<usize>) -> Result<Range<usize>> {
        // Chunks are in the order of their sources.
        let chunks = self.chunks()?;
        let before = |source| chunks.partition_point(|chunk| chunk.source < source);
        Ok(before(sources.start)..before(sources.end.max(1)))
    }

    /// A reader of the table in another schema, which must hold the values of the chunks that are read.
    pub(crate) fn with_schema(&self, schema: SchemaRef) -> Self {
        Self { schema, ..self.clone() }
    }

    /// The table as its chunks have it, without the columns that come from its files' paths.
    pub(crate) fn without_path_keys(&self) -> Self {
        let own = self.table();
        if !own.schema.fields().iter().any(|field| is_from_path(field)) {
            return self.clone();
        }
        let fields = own.schema.fields().iter().filter(|field| !is_from_path(field)).cloned().collect();
        let schema = Schema { fields, metadata: own.schema.metadata.clone() }.into();
        Self::new(self.archive.clone(), StoredTable::new(self.index(), &Table { schema, ..own.clone() }))
    }

    /// The file of each row.
    pub(crate) fn owners(&self) -> Result<&Owners> {
        match self.stored.owners.get() {
            Some(owners) => Ok(owners),
            None => Owners::read(self).map(|owners| self.stored.owners.get_or_init(|| owners)),
        }
    }

    /// A reader of the table in the types of a `union` that its own schema is part of.
    pub(crate) fn widened(&self, union: &SchemaRef) -> Self {
        let own = &self.table().schema;
        self.with_schema(if own == union { own.clone() } else { SchemaUnion::view(union, own).into() })
    }

    /// How many chunks can be decoded at once.
    pub(crate) fn window(&self) -> Result<usize> {
        Ok(self.archive.resources.window(self.chunk_bytes()?))
    }

    /// Announces that these chunks are about to be read whole, in order.
    pub(crate) fn read_ahead(&self, chunks: impl Iterator<Item = usize>) -> Result<()> {
        let infos = self.chunks()?;
        self.archive.object().read_ahead(&chunks.map(|chunk| infos[chunk].position.clone()).collect::<Vec<_>>());
        Ok(())
    }

    /// About how large the source of its largest chunk is.
    pub(crate) fn chunk_bytes(&self) -> Result<u64> {
        let chunks = self.chunks()?;
        Ok(*self.stored.chunk_bytes.get_or_init(|| {
            let source_bytes = self.table().sources.iter().fold(0, |sum: u64, source| sum.saturating_add(source.bytes));
            let bytes_per_row = source_bytes / self.table().rows.max(1);
            let bytes = |chunk: &ChunkInfo| {
                chunk.rows.saturating_mul(bytes_per_row.max(chunk.schema.fields().len() as u64 * BYTES_PER_CELL))
            };
            chunks.iter().map(bytes).max().unwrap_or(0)
        }))
    }

    pub(crate) fn place_of(&self, chunk: usize) -> Result<ChunkPlace> {
        let chunks = self.chunks()?.iter().map(|chunk| (chunk.source, chunk.rows));
        Ok(self.stored.places.get_or_init(|| chunk_places(&Vec::from_iter(chunks)))[chunk])
    }
}

/// Where each chunk lies, given the source and the rows of each in order.
pub(crate) fn chunk_places(chunks: &[(usize, u64)]) -> Vec<ChunkPlace> {
    let mut places = Vec::with_capacity(chunks.len());
    for own in chunks.chunk_by(|(a, _), (b, _)| a == b) {
        let source_rows = own.iter().fold(0, |sum: u64, (_, rows)| sum.saturating_add(*rows));
        let mut first_row = 0_u64;
        for &(source, rows) in own {
            places.push(ChunkPlace { source, first_row, source_rows });
            first_row = first_row.saturating_add(rows);
        }
    }
    places
}
