//! What is remembered of an archive's table while the archive is closed.

use std::sync::Arc;

use permafrost_filter::{ChunkFacts, Filter};
use permafrost_model::{Result, Scalar, Statistics, Table};
use permafrost_tables::Conformer;
use sha2::{Digest, Sha256};

use crate::TableReader;

/// Enough to plan a query, and to notice that the archive has changed since.
pub(crate) struct Outline {
    /// The archive's position in its collection.
    pub(crate) member: usize,
    /// The table's position in its archive.
    pub(crate) index: usize,
    pub(crate) table: Arc<Table>,
    /// Each chunk's source and rows.
    pub(crate) chunks: Vec<(usize, u64)>,
    /// About how large the source of its largest chunk is.
    pub(crate) chunk_bytes: u64,
    pub(super) archive_bytes: u64,
    pub(crate) is_remote: bool,
    /// Of each column. Empty where they are not kept.
    pub(super) bounds: Vec<Statistics>,
}

impl Outline {
    pub(super) fn of(member: usize, reader: &TableReader) -> Result<Self> {
        Ok(Self {
            member,
            index: reader.index(),
            table: reader.table.clone(),
            chunks: reader.chunks()?.iter().map(|chunk| (chunk.source, chunk.rows)).collect(),
            chunk_bytes: reader.chunk_bytes()?,
            archive_bytes: reader.archive.summary().bytes,
            is_remote: reader.archive.object.is_remote(),
            bounds: Vec::new(),
        })
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        (self.archive_bytes, &self.chunks, &self.table) == (other.archive_bytes, &other.chunks, &other.table)
    }

    /// A digest of what a plan relies on, for another process to compare.
    pub(crate) fn stamp(&self) -> [u8; 32] {
        let mut digest = Sha256::new_with_prefix(self.archive_bytes.to_le_bytes());
        self.chunks.iter().for_each(|(_, rows)| digest.update(rows.to_le_bytes()));
        self.table.sources.iter().for_each(|source| digest.update(source.sha256));
        for field in self.table.schema.flattened_fields() {
            digest.update(field.name());
            // A nested type prints its fields' metadata, whose order may differ between processes.
            digest.update(if field.data_type().is_nested() { String::new() } else { field.data_type().to_string() });
        }
        digest.finalize().into()
    }

    pub(crate) fn rows(&self) -> u64 {
        self.chunks.iter().fold(0, |sum, (_, rows)| sum.saturating_add(*rows))
    }

    /// False only where no row can pass a filter that is bound to the `union` of schemas.
    pub(crate) fn may_match(&self, filter: &Filter, union: &arrow_schema::SchemaRef) -> Result<bool> {
        if self.bounds.is_empty() {
            return Ok(true);
        }
        let view = permafrost_tables::SchemaUnion::view(union, &self.table.schema);
        let conformer = Conformer::new(view.into(), self.table.schema.clone(), None);
        filter.may_match(&Whole { rows: self.rows(), bounds: &self.bounds, conformer })
    }
}

/// A table as if it were one chunk.
struct Whole<'a> {
    rows: u64,
    bounds: &'a [Statistics],
    conformer: Conformer,
}

impl ChunkFacts for Whole<'_> {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> Result<Statistics> {
        self.conformer.statistics(column, self.rows, |own| Ok(self.bounds[own].clone()))
    }

    fn may_contain(&self, _: usize, _: &Scalar) -> Result<bool> {
        Ok(true)
    }
}
