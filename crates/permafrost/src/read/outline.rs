//! What a query's plan knows of a table, whose archive may meanwhile be closed.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{Field, SchemaRef};
use permafrost_filter::{ChunkFacts, Filter};
use permafrost_model::{ChunkInfo, Result, Scalar, Statistics, Table};
use permafrost_tables::{Conformer, SchemaUnion, is_mixed};

use super::{Archive, RowSet, TableReader};
use crate::OperationError;
use crate::audit::first_rows;
use crate::tree::{Owners, Selector, source_field};

/// Enough to plan a query, and to notice that the archive has changed since.
pub(crate) struct Outline {
    /// The table's position in its archive.
    pub(crate) index: usize,
    pub(crate) table: Arc<Table>,
    /// The chunks whose rows count.
    pub(crate) chunks: Vec<ChunkOutline>,
    /// The rows of those chunks that do not count, since an earlier archive has their files.
    pub(crate) left_out: RowSet,
    /// About how large the source of its largest chunk is.
    pub(crate) chunk_bytes: u64,
    pub(crate) archive_bytes: u64,
    pub(crate) is_remote: bool,
    /// Of each column. Empty where they are not kept.
    pub(crate) statistics: Vec<Statistics>,
    /// Whether its counts of nulls are sure, and each bound but those of text is known to occur.
    pub(crate) has_tight_bounds: bool,
    pub(crate) reopen: Box<dyn Fn() -> Result<Archive> + Send + Sync>,
}

#[derive(Clone, Copy)]
pub(crate) struct ChunkOutline {
    /// Its position in the table.
    pub(crate) index: usize,
    pub(crate) source: usize,
    /// The rows of the outline's chunks before it, as it was first made.
    pub(crate) first_row: u64,
    /// The rows of its source before it.
    pub(crate) first_source_row: u64,
    pub(crate) rows: u64,
}

impl Outline {
    /// Some chunks of a table that stays open.
    pub(crate) fn of(reader: &TableReader, chunks: Range<usize>) -> Result<Self> {
        let infos = reader.chunks()?;
        let outlined = chunks.clone().zip(first_rows(&infos[chunks]));
        let outline = |(index, first_row): (usize, u64)| {
            let ChunkInfo { source, rows, .. } = infos[index];
            Ok(ChunkOutline { index, source, first_row, first_source_row: reader.place_of(index)?.first_row, rows })
        };
        let archive = reader.archive.clone();
        Ok(Self {
            index: reader.index(),
            table: reader.shared_table().clone(),
            chunks: outlined.map(outline).collect::<Result<_>>()?,
            left_out: RowSet::default(),
            chunk_bytes: reader.chunk_bytes()?,
            archive_bytes: archive.summary().bytes,
            is_remote: archive.object().is_remote(),
            statistics: Vec::new(),
            has_tight_bounds: false,
            reopen: Box::new(move || Ok(archive.clone())),
        })
    }

    /// Opens the table, in its own schema.
    pub(crate) fn open(&self) -> Result<TableReader> {
        let archive = (self.reopen)()?;
        let has_chunks = |infos: &[ChunkInfo]| {
            let is_there = |chunk: &ChunkOutline| infos.get(chunk.index).is_some_and(|info| info.rows == chunk.rows);
            self.chunks.iter().all(is_there)
        };
        if let Some(reader) = archive.table_at(self.index)?
            && archive.summary().bytes == self.archive_bytes
            && (Arc::ptr_eq(reader.shared_table(), &self.table) || *reader.table() == *self.table)
            && has_chunks(reader.chunks()?)
        {
            return Ok(reader);
        }
        Err(archive.locate(OperationError::SourceChanged))
    }

    pub(crate) fn rows(&self) -> u64 {
        let rows = self.chunks.iter().fold(0, |sum: u64, chunk| sum.saturating_add(chunk.rows));
        rows.saturating_sub(self.left_out.count())
    }

    /// Shows `visit` the name of each file that has rows in the table, and which rows those are.
    fn each_file(&self, mut visit: impl FnMut(&str, usize, Range<u64>)) -> Result<()> {
        if self.table.sources.iter().any(|source| source.is_listed()) {
            self.open()?.owners()?.runs().for_each(|run| visit(&run.path, run.source, run.rows));
        } else {
            self.table.sources.iter().enumerate().for_each(|(source, own)| visit(&own.name, source, 0..own.rows));
        }
        Ok(())
    }

    /// False only where no row can pass a filter that is bound to the `union` of schemas.
    pub(super) fn may_match(&self, filter: &Filter, union: &SchemaRef) -> Result<bool> {
        if self.statistics.is_empty() {
            return Ok(true);
        }
        filter.may_match(&self.as_one_chunk(union))
    }

    /// What is known of these columns of the `union`. Where that was not kept, it is found only if the table `may_open`.
    pub(super) fn statistics_of(
        &self,
        union: &SchemaRef,
        columns: &[usize],
        may_open: bool,
    ) -> Result<Vec<Statistics>> {
        if !self.statistics.is_empty() {
            let whole = self.as_one_chunk(union);
            return columns.iter().map(|&column| whole.statistics(column)).collect();
        }
        match may_open && !columns.iter().any(|&column| self.is_source_column(union.field(column))) {
            true => self.open()?.widened(union).statistics_of(columns),
            false => Ok(vec![Statistics::default(); columns.len()]),
        }
    }

    fn as_one_chunk<'a>(&'a self, union: &'a SchemaRef) -> WholeTable<'a> {
        let view = SchemaUnion::view(union, &self.table.schema);
        WholeTable { outline: self, union, conformer: Conformer::new(view.into(), self.table.schema.clone(), None) }
    }

    fn is_source_column(&self, field: &Field) -> bool {
        Owners::own_field(&self.table, field) == Some(source_field())
    }
}

/// For each table, the rows of the files that a path, a name or a glob stands for. There must be such a file.
pub(crate) fn select_rows(outlines: &[Outline], given: &str) -> Result<Vec<RowSet>> {
    let mut sets = Vec::new();
    let mut is_any_mixed = false;
    let try_selector = |selector: &Selector<'_>| {
        let mut is_found = false;
        sets = vec![RowSet::default(); outlines.len()];
        for (outline, set) in outlines.iter().zip(&mut sets) {
            outline.each_file(|path, source, rows| {
                if selector.matches(path) {
                    is_found = true;
                    is_any_mixed |= is_mixed(&outline.table.sources[source]);
                    set.push(source, rows);
                }
            })?;
        }
        Ok(is_found)
    };
    if Selector::choose(given, try_selector)?.is_none() {
        let mut names = Vec::new();
        outlines.iter().try_for_each(|outline| outline.each_file(|path, _, _| names.push(path.to_owned())))?;
        return Err(OperationError::unknown("source", given, names.iter()).into());
    }
    if is_any_mixed { Err(OperationError::SourcesAreMixed.into()) } else { Ok(sets) }
}

/// A table as if it were one chunk.
struct WholeTable<'a> {
    outline: &'a Outline,
    union: &'a SchemaRef,
    conformer: Conformer,
}

impl ChunkFacts for WholeTable<'_> {
    fn rows(&self) -> u64 {
        self.outline.table.rows
    }

    fn statistics(&self, column: usize) -> Result<Statistics> {
        if self.outline.is_source_column(self.union.field(column)) {
            return Ok(Statistics::default());
        }
        self.conformer.statistics(column, self.rows(), |own| Ok(self.outline.statistics[own].clone()))
    }

    fn may_contain(&self, _: usize, _: &Scalar) -> Result<bool> {
        Ok(true)
    }
}
