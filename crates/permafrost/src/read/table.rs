//! One table of an open archive, with every chunk in the table's own types.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use permafrost_model::{
    Batch, ChunkInfo, ColumnUsage, Error, Projection, Result, Scalar, Statistics, Table, check_room,
};
use permafrost_tables::{Conformer, SchemaUnion, Stored, unpack};

use super::Archive;
use crate::error::arrow;

/// About as much as a cell takes in its source.
const BYTES_PER_CELL: u64 = 5;

/// A table that is open for reading. Clones share it.
#[derive(Clone)]
pub struct TableReader {
    pub(crate) archive: Archive,
    index: usize,
    pub(crate) table: Arc<Table>,
}

/// One chunk, and the way from its columns to the table's.
pub(crate) struct ChunkReader<'a> {
    table: &'a TableReader,
    index: usize,
    pub(crate) rows: u64,
    pub(crate) conformer: Conformer,
}

impl TableReader {
    pub(crate) fn new(archive: Archive, index: usize, table: Arc<Table>) -> Self {
        Self { archive, index, table }
    }

    /// Its name, schema, row count and sources.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The same table with every column as the text that its source spelled.
    pub(super) fn as_spelled(&self) -> Self {
        let fields = self.table.schema.fields().iter().map(|field| Field::new(field.name(), DataType::Utf8, true));
        self.with_schema(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// The same table, read in the types of a `union` that its own schema is part of.
    pub(super) fn widened(&self, union: &SchemaRef) -> Self {
        if self.table.schema == *union {
            self.clone()
        } else {
            self.with_schema(SchemaUnion::view(union, &self.table.schema))
        }
    }

    fn with_schema(&self, schema: Schema) -> Self {
        Self { table: Table { schema: schema.into(), ..Table::clone(&self.table) }.into(), ..self.clone() }
    }

    /// Its position in the archive.
    pub(crate) fn index(&self) -> usize {
        self.index
    }

    /// Its chunks, in the order of their rows.
    pub fn chunks(&self) -> Result<&[ChunkInfo]> {
        self.archive.reader.chunks(self.index).map_err(|error| self.archive.locate(error))
    }

    /// How each column is stored.
    pub fn usage(&self) -> Result<Vec<ColumnUsage>> {
        self.archive.reader.usage(self.index).map_err(|error| self.archive.locate(error))
    }

    /// How many chunks can be decoded at once.
    pub(crate) fn window(&self) -> Result<usize> {
        Ok(self.archive.resources.window(self.chunk_bytes()?))
    }

    /// Announces that these chunks are about to be read whole, in order.
    pub(crate) fn read_ahead(&self, chunks: impl Iterator<Item = usize>) -> Result<()> {
        let infos = self.chunks()?;
        self.archive.object.read_ahead(&chunks.map(|chunk| infos[chunk].position.clone()).collect::<Vec<_>>());
        Ok(())
    }

    /// About how large the source of its largest chunk is.
    pub(crate) fn chunk_bytes(&self) -> Result<u64> {
        let source_bytes = self.table.sources.iter().fold(0, |sum: u64, source| sum.saturating_add(source.bytes));
        let bytes_per_row = source_bytes / self.table.rows.max(1);
        let bytes = |chunk: &ChunkInfo| {
            chunk.rows.saturating_mul(bytes_per_row.max(chunk.schema.fields().len() as u64 * BYTES_PER_CELL))
        };
        Ok(self.chunks()?.iter().map(bytes).max().unwrap_or(0))
    }

    pub(crate) fn chunk(&self, index: usize) -> Result<ChunkReader<'_>> {
        let info = &self.chunks()?[index];
        let conformer =
            Conformer::new(self.table.schema.clone(), info.schema.clone(), self.table.sources.get(info.source));
        let own = &self.archive.reader.tables()?[self.index].schema;
        let conformer = if *own == self.table.schema { conformer } else { conformer.widening(own) };
        Ok(ChunkReader { table: self, index, rows: info.rows, conformer })
    }

    /// All that is stored of a chunk, as it is stored.
    pub(crate) fn read_whole(&self, chunk: usize) -> Result<Batch> {
        self.read_stored(chunk, &Projection::whole(&self.chunks()?[chunk]))
    }

    /// The same, for a table whose types may widen. 1.x holds a narrow float as digits that only its own type reads.
    pub(crate) fn read_to_copy(&self, chunk: usize) -> Result<Batch> {
        let (batch, own) = (self.read_whole(chunk)?, self.table.schema.fields());
        if self.archive.summary().format == "2" {
            return Ok(batch);
        }
        let (conformer, projection) = (self.chunk(chunk)?.conformer, Projection::whole(&self.chunks()?[chunk]));
        let is_narrow = |&column: &usize| matches!(own[column].data_type(), DataType::Float16 | DataType::Float32);
        let narrow: Vec<_> = (0..own.len()).filter(is_narrow).collect();
        let floats = conformer.columns(&Stored { projection: &projection, batch: &batch }, &narrow)?;
        let (schema, mut columns, rows) = batch.columns.into_parts();
        let mut fields = schema.fields().to_vec();
        for (column, values) in narrow.into_iter().zip(floats) {
            (fields[column], columns[column]) = (own[column].clone(), values);
        }
        Ok(batch_of(&Schema::new_with_metadata(fields, schema.metadata().clone()).into(), &columns, rows)?.into())
    }

    pub(crate) fn read_stored(&self, chunk: usize, projection: &Projection) -> Result<Batch> {
        self.archive.resources.cancel.check()?;
        tracing::trace!(chunk, columns = projection.columns.len(), "read");
        // Rows cost a file little, and nothing at all in a chunk without columns.
        let cells = self.chunks()?[chunk].rows.saturating_mul(projection.columns.len().max(1) as u64);
        let bytes = usize::try_from(cells.saturating_mul(BYTES_PER_CELL)).unwrap_or(usize::MAX);
        check_room(bytes).map_err(|error| self.archive.locate(Error::from(error).at(format_args!("chunk {chunk}"))))?;
        self.archive.reader.read_chunk(self.index, chunk, projection).map_err(|error| self.archive.locate(error))
    }

    /// A whole chunk in the table's schema.
    pub(crate) fn read(&self, chunk: usize) -> Result<RecordBatch> {
        let chunk = self.chunk(chunk)?;
        batch_of(&self.table.schema, &chunk.read(&self.all_columns())?, chunk.rows as usize)
    }

    pub(crate) fn all_columns(&self) -> Vec<usize> {
        (0..self.table.schema.fields().len()).collect()
    }

    /// The statistics of each column in all chunks, where every chunk that has values knows them.
    pub(crate) fn bounds(&self) -> Result<Vec<Statistics>> {
        let width = self.table.schema.fields().len();
        let (mut bounds, mut nulls): (Vec<Option<Statistics>>, _) = (vec![None; width], vec![Some(0_u64); width]);
        for index in 0..self.chunks()?.len() {
            let chunk = self.chunk(index)?;
            for (column, (bounds, nulls)) in bounds.iter_mut().zip(&mut nulls).enumerate() {
                let own = chunk.statistics(column)?;
                *nulls = nulls.zip(own.nulls).and_then(|(earlier, own)| earlier.checked_add(own));
                if own.nulls != Some(chunk.rows) {
                    let Statistics { min, max, has_nan, .. } = bounds.take().unwrap_or_else(|| own.clone());
                    let pick = |a: Option<Scalar>, b: Option<Scalar>, wanted| {
                        a.zip(b).and_then(|(a, b)| Some(if a.compare(&b)? == wanted { a } else { b }))
                    };
                    let (min, max) =
                        (pick(min, own.min, std::cmp::Ordering::Less), pick(max, own.max, std::cmp::Ordering::Greater));
                    *bounds = Some(Statistics { min, max, nulls: None, has_nan: has_nan || own.has_nan });
                }
            }
        }
        Ok(bounds
            .into_iter()
            .zip(nulls)
            .map(|(bounds, nulls)| Statistics { nulls, ..bounds.unwrap_or_default() })
            .collect())
    }
}

impl ChunkReader<'_> {
    /// The table's columns at these positions. Text may come as a dictionary.
    pub(crate) fn read(&self, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let projection = self.conformer.projection(columns);
        let batch = self.table.read_stored(self.index, &projection)?;
        let columns = self.conformer.columns(&Stored { projection: &projection, batch: &batch }, columns);
        columns.map_err(|error| self.table.archive.locate(error.at(format_args!("chunk {}", self.index))))
    }

    pub(crate) fn statistics(&self, column: usize) -> Result<Statistics> {
        let TableReader { archive, index, .. } = self.table;
        self.conformer.statistics(column, self.rows, |stored| archive.reader.statistics(*index, self.index, stored))
    }

    pub(crate) fn may_contain(&self, column: usize, value: &Scalar) -> Result<bool> {
        let TableReader { archive, index, .. } = self.table;
        self.conformer
            .comparable(column)
            .map_or(Ok(true), |stored| archive.reader.may_contain(*index, self.index, stored, value))
    }
}

/// Conformed columns as a batch of exactly this schema.
pub(crate) fn batch_of(schema: &SchemaRef, columns: &[ArrayRef], rows: usize) -> Result<RecordBatch> {
    let columns =
        columns.iter().zip(schema.fields()).map(|(column, field)| unpack(column, field)).collect::<Result<_>>()?;
    RecordBatch::try_new_with_options(schema.clone(), columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
        .map_err(arrow)
}
