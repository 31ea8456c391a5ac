//! A parked table, as a container that needs final types sees it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, StringArray};
use permafrost_model::{Result, SettledChunk, SettledTable, Table};
use permafrost_tables::standard_text;

use super::parked::{Conformed, Parked};
use crate::compare::same_values;
use crate::{OperationError, Progress};

pub(super) struct Settled {
    parked: Parked,
    progress: Progress,
}

struct Loaded<'a> {
    chunk: Conformed,
    progress: &'a Progress,
}

impl Settled {
    pub(super) fn new(parked: Parked, progress: Progress) -> Self {
        progress.begin("compressing", Some(parked.table.rows));
        Self { parked, progress }
    }
}

impl SettledTable for Settled {
    fn table(&self) -> &Table {
        &self.parked.table
    }

    fn chunk_count(&self) -> usize {
        self.parked.chunks.len()
    }

    fn is_given(&self, column: usize) -> bool {
        let name = self.table().schema.field(column).name();
        self.parked.chunks.iter().any(|chunk| chunk.schema.fields().find(name).is_some())
    }

    fn chunk(&self, index: usize) -> Result<Box<dyn SettledChunk + '_>> {
        Ok(Box::new(Loaded { chunk: self.parked.chunks[index].load()?, progress: &self.progress }))
    }
}

impl SettledChunk for Loaded<'_> {
    fn columns(&self) -> &RecordBatch {
        &self.chunk.columns
    }

    fn text(&self, column: usize) -> Result<StringArray> {
        let (values, field) = (self.columns().column(column), self.columns().schema_ref().field(column));
        if let Some(text) = values.as_string_opt().filter(|text| text.nulls().is_none()) {
            return Ok(text.clone());
        }
        self.chunk.spelled(column)?.map_or_else(|| Ok(standard_text(values, field)?), Ok)
    }

    fn check(&self, decoded: &RecordBatch) -> Result<()> {
        let (given, schema) = (self.columns(), self.columns().schema_ref());
        let found = Conformed::new(decoded.clone().into(), schema, None)?.columns;
        if let Some(column) = (0..given.num_columns()).find(|&at| !same_values(given.column(at), found.column(at))) {
            return Err(OperationError::ColumnDiffers(schema.field(column).name().clone()).into());
        }
        self.progress.advance(decoded.num_rows() as u64);
        Ok(())
    }
}
