//! Rows in flight: typed columns, and what it takes to turn them back into the text that they came from.

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, SchemaRef};

/// A run of rows. Its schema is its own: it may have fewer columns or narrower types than its table.
///
/// A batch with no rows or no columns still counts, because its spelling may hold a header or blank lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The values.
    pub columns: RecordBatch,
    /// How a text source spelled them.
    pub spelling: Option<Spelling>,
}

/// Streams that only `permafrost-tables` understands. A container stores them and gives them back unchanged.
///
/// Each stream is a `UInt32Array` or a `BinaryArray` without nulls, of any length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spelling {
    /// Streams about whole records.
    pub records: Vec<ArrayRef>,
    /// The streams of each of the batch's columns, in the columns' order.
    pub columns: Vec<Vec<ArrayRef>>,
}

impl From<RecordBatch> for Batch {
    fn from(columns: RecordBatch) -> Self {
        Self { columns, spelling: None }
    }
}

/// A record batch that keeps its number of rows even if it has no columns.
pub fn record_batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
    RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
}
