//! One chunk of a table, in the table's types.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use permafrost_filter::ChunkFacts;
use permafrost_model::{Batch, Error, Projection, Result, Scalar, Statistics, check_room, record_batch};
use permafrost_tables::{CellEvidence, Conformer, Stored, unpack};

use super::table::{BYTES_PER_CELL, TableReader};
use crate::container::Reader;
use crate::error::arrow;
use crate::tree::{Owners, PathColumn};

/// One chunk, and the way from its columns to the table's.
pub(crate) struct ChunkReader<'a> {
    table: &'a TableReader,
    index: usize,
    pub(crate) rows: u64,
    pub(crate) conformer: Conformer,
}

impl TableReader {
    pub(crate) fn chunk(&self, index: usize) -> Result<ChunkReader<'_>> {
        let info = &self.chunks()?[index];
        let own = self.table();
        let mut conformer = Conformer::new(self.schema.clone(), info.schema.clone(), own.sources.get(info.source))
            .at(self.place_of(index)?);
        if own.schema != self.schema && !self.archive.container().holds_every_type() {
            conformer = conformer.through(own.schema.clone());
        }
        Ok(ChunkReader { table: self, index, rows: info.rows, conformer })
    }

    /// All that is stored of a chunk, as it is stored.
    pub(crate) fn read_whole(&self, chunk: usize) -> Result<Batch> {
        self.read_stored(chunk, &Projection::whole(&self.chunks()?[chunk]))
    }

    pub(crate) fn read_stored(&self, chunk: usize, projection: &Projection) -> Result<Batch> {
        self.archive.resources.cancel.check()?;
        tracing::trace!(chunk, columns = projection.columns.len(), "read");
        // Rows cost a file little, and nothing at all in a chunk without columns.
        let cells = self.chunks()?[chunk].rows.saturating_mul(projection.columns.len().max(1) as u64);
        let bytes = usize::try_from(cells.saturating_mul(BYTES_PER_CELL)).unwrap_or(usize::MAX);
        check_room(bytes).map_err(|error| self.locate(chunk, error.into()))?;
        self.archive.reader().read_chunk(self.index(), chunk, projection).map_err(|error| self.archive.locate(error))
    }

    /// A whole chunk in the table's schema.
    pub(crate) fn read(&self, chunk: usize) -> Result<RecordBatch> {
        let chunk = self.chunk(chunk)?;
        batch_of(&self.schema, &chunk.read(&Vec::from_iter(0..self.schema.fields().len()))?, chunk.rows as usize)
    }

    fn locate(&self, chunk: usize, error: Error) -> Error {
        self.archive.locate(error.at(format_args!("chunk {chunk}")))
    }
}

impl ChunkReader<'_> {
    /// The table's columns at these positions. Text may come as a dictionary.
    pub(crate) fn read(&self, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let conform = |stored: &Stored<'_>| self.conformer.columns(stored, columns);
        let mut arrays = self.with_stored(self.conformer.projection(columns), conform)?;
        for (array, &column) in arrays.iter_mut().zip(columns) {
            if let Some(from_paths) = self.path_column(column)? {
                *array = from_paths.spread()?;
            }
        }
        Ok(arrays)
    }

    /// Whether reading some columns costs no work on the others.
    pub(super) fn stores_columns_apart(&self) -> bool {
        matches!(self.table.archive.container(), Reader::V2(_))
    }

    /// A column's values, if they come from the paths of the rows' files.
    fn path_column(&self, column: usize) -> Result<Option<PathColumn>> {
        let wanted = self.table.schema.field(column);
        let Some(own) = Owners::own_field(self.table.table(), wanted) else { return Ok(None) };
        self.table.owners()?.values(wanted, &own, self.table.place_of(self.index)?, self.rows).map(Some)
    }

    /// What a column's cells show about its type.
    pub(crate) fn evidence(&self, column: usize) -> Result<CellEvidence> {
        self.with_stored(self.conformer.evidence_projection(column), |stored| self.conformer.evidence(stored, column))
    }

    fn with_stored<T>(&self, projection: Projection, convert: impl FnOnce(&Stored<'_>) -> Result<T>) -> Result<T> {
        let batch = self.table.read_stored(self.index, &projection)?;
        convert(&Stored { projection: &projection, batch: &batch })
            .map_err(|error| self.table.locate(self.index, error))
    }
}

impl ChunkFacts for ChunkReader<'_> {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn statistics(&self, column: usize) -> Result<Statistics> {
        if let Some(PathColumn { values, lengths }) = self.path_column(column)? {
            let nulls = values.logical_nulls();
            let is_null = |run: usize| nulls.as_ref().is_some_and(|nulls| nulls.is_null(run));
            let nulls = (0..lengths.len()).filter(|&run| is_null(run)).map(|run| lengths[run] as u64).sum();
            return Ok(Statistics { nulls: Some(nulls), ..Statistics::of(&values) });
        }
        let stored = |column| self.table.archive.reader().statistics(self.table.index(), self.index, column);
        self.conformer.statistics(column, self.rows, stored)
    }

    fn may_contain(&self, column: usize, value: &Scalar) -> Result<bool> {
        let stored = |column| self.table.archive.reader().may_contain(self.table.index(), self.index, column, value);
        self.conformer.comparable(column).map_or(Ok(true), stored)
    }
}

/// Conformed columns as a batch of exactly this schema.
pub(crate) fn batch_of(schema: &SchemaRef, columns: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
    let columns = columns.iter().zip(schema.fields()).map(|(column, field)| unpack(column, field));
    record_batch(schema.clone(), columns.collect::<Result<_>>()?, rows).map_err(arrow)
}
