//! A spooled table, as a container that needs final types sees it.

use arrow_array::{RecordBatch, StringArray};
use permafrost_model::{Batch, Projection, Result, SettledChunk, SettledTable, Table};
use permafrost_tables::{Conformer, Stored, standard_text};

use crate::compare::same_values;
use crate::read::batch_of;
use crate::{OperationError, Progress, TableReader};

pub(super) struct Settled {
    table: TableReader,
    /// Those that have rows.
    chunks: Vec<usize>,
    progress: Progress,
}

struct Loaded<'a> {
    settled: &'a Settled,
    conformer: Conformer,
    projection: Projection,
    stored: Batch,
    columns: RecordBatch,
}

impl Settled {
    pub(super) fn new(table: TableReader, progress: Progress) -> Result<Self> {
        let chunks =
            table.chunks()?.iter().enumerate().filter(|(_, chunk)| chunk.rows > 0).map(|(index, _)| index).collect();
        progress.begin("compressing", Some(table.table().rows));
        Ok(Self { table, chunks, progress })
    }

    fn conform(&self, conformer: &Conformer, stored: &Stored<'_>) -> Result<RecordBatch> {
        let columns = conformer.columns(stored, &self.table.all_columns())?;
        batch_of(&self.table.table().schema, &columns, stored.batch.columns.num_rows())
    }
}

impl SettledTable for Settled {
    fn table(&self) -> &Table {
        self.table.table()
    }

    fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    fn is_given(&self, column: usize) -> bool {
        let name = self.table().schema.field(column).name();
        self.table.chunks().is_ok_and(|chunks| chunks.iter().any(|chunk| chunk.schema.fields().find(name).is_some()))
    }

    fn chunk(&self, index: usize) -> Result<Box<dyn SettledChunk + '_>> {
        let index = self.chunks[index];
        let (conformer, projection) =
            (self.table.chunk(index)?.conformer, Projection::whole(&self.table.chunks()?[index]));
        let stored = self.table.read_stored(index, &projection)?;
        let columns = self.conform(&conformer, &Stored { projection: &projection, batch: &stored })?;
        Ok(Box::new(Loaded { settled: self, conformer, projection, stored, columns }))
    }
}

impl SettledChunk for Loaded<'_> {
    fn columns(&self) -> &RecordBatch {
        &self.columns
    }

    fn text(&self, column: usize) -> Result<StringArray> {
        match self.conformer.spelled(&Stored { projection: &self.projection, batch: &self.stored }, column)? {
            Some(spelled) => Ok(spelled),
            None => Ok(standard_text(self.columns.column(column), self.columns.schema_ref().field(column))?),
        }
    }

    fn check(&self, decoded: &RecordBatch) -> Result<()> {
        let conformer = Conformer::new(self.columns.schema(), decoded.schema(), None);
        let projection = Projection { columns: (0..decoded.num_columns()).collect(), spelling: false };
        let found =
            self.settled.conform(&conformer, &Stored { projection: &projection, batch: &decoded.clone().into() })?;
        for (field, (given, found)) in
            self.columns.schema_ref().fields().iter().zip(self.columns.columns().iter().zip(found.columns()))
        {
            if !same_values(given, found) {
                return Err(OperationError::ColumnDiffers(field.name().clone()).into());
            }
        }
        self.settled.progress.advance(decoded.num_rows() as u64);
        Ok(())
    }
}
