//! A batch in memory, in the form in which a writer takes rows.

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use permafrost_model::{Result, SettledChunk, SettledTable, Table};

use crate::JazminError;

/// One batch as a table.
pub struct InMemory {
    table: Table,
    rows: RecordBatch,
}

impl InMemory {
    pub fn new(name: &str, rows: &RecordBatch) -> Self {
        let (name, schema, count) = (name.into(), rows.schema(), rows.num_rows() as u64);
        let table =
            Table { name, schema, rows: count, sources: Vec::new(), losses: Vec::new(), partitioned_by: Vec::new() };
        Self { table, rows: rows.clone() }
    }
}

impl SettledTable for InMemory {
    fn table(&self) -> &Table {
        &self.table
    }

    fn chunk_count(&self) -> usize {
        (self.table.rows > 0).into()
    }

    fn chunk(&self, _: usize) -> Result<Box<dyn SettledChunk + '_>> {
        Ok(Box::new(self))
    }
}

impl SettledChunk for &InMemory {
    fn columns(&self) -> &RecordBatch {
        &self.rows
    }

    fn text(&self, column: usize) -> Result<StringArray> {
        let field = self.table.schema.field(column);
        let (column, found) = (field.name().clone(), field.data_type().clone());
        Err(JazminError::Unfit { column, stored: "a type of JAZMIN's own".into(), found }.into())
    }

    fn check(&self, decoded: &RecordBatch) -> Result<()> {
        let is_same = |(found, given): (&ArrayRef, &ArrayRef)| found == given || given.data_type().is_null();
        if decoded.columns().iter().zip(self.rows.columns()).all(is_same) {
            Ok(())
        } else {
            Err(JazminError::Mismatch.into())
        }
    }
}
