//! Files that carry their own types: Parquet, Arrow IPC and xlsx.
//!
//! ```
//! use std::sync::Arc;
//! use arrow_array::{ArrayRef, Int32Array, RecordBatch};
//! use permafrost_store::MemorySink;
//! use permafrost_tables::typed::{ChunkLimits, arrow_file_writer, read_arrow_file};
//!
//! let batch = RecordBatch::try_from_iter([("n", Arc::new(Int32Array::from(vec![1, 2, 3])) as ArrayRef)])?;
//! let sink = MemorySink::default();
//! let mut writer = arrow_file_writer(Box::new(sink.clone()), batch.schema())?;
//! writer.write(&batch)?;
//! writer.finish()?;
//!
//! let mut rows = read_arrow_file(Arc::new(sink.committed().unwrap()), ChunkLimits::new(2, 1 << 20))?;
//! assert_eq!(rows.batches.next().unwrap()?, batch.slice(0, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dictionaries;
mod error;
pub(crate) mod guard;
mod ipc;
pub(crate) mod nesting;
#[cfg(feature = "parquet")]
mod parquet;
mod rankings;
mod rechunk;
#[cfg(feature = "xlsx")]
mod xlsx;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use permafrost_model::Result;

pub use self::error::TypedError;
pub use self::ipc::{
    arrow_file_writer, arrow_stream_writer, has_metadata_outside_schema, read_arrow_file, read_arrow_stream,
};
#[cfg(feature = "parquet")]
pub use self::parquet::{count_parquet_rows, parquet_writer, read_parquet};
pub use self::rechunk::{rechunk, size_of_rows};
#[cfg(feature = "xlsx")]
pub use self::xlsx::{Sheet, UnsavedResults, read_xlsx};

/// The most that one batch holds. A single row may pass `bytes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChunkLimits {
    /// The number of rows.
    pub rows: usize,
    /// The size of the values in memory.
    pub bytes: usize,
    /// A lower limit for a table of up to 64 columns. It rises in proportion for a wider one.
    pub narrow_bytes: usize,
}

impl ChunkLimits {
    const NARROW_COLUMNS: usize = 64;

    /// The same for any number of columns.
    pub const fn new(rows: usize, bytes: usize) -> Self {
        Self { rows, bytes, narrow_bytes: bytes }
    }

    /// The limit for a table of this many columns, each of which has a fixed cost in each batch.
    pub fn bytes_for(&self, columns: usize) -> usize {
        (self.narrow_bytes / Self::NARROW_COLUMNS).saturating_mul(columns).max(self.narrow_bytes).min(self.bytes)
    }
}

/// A table that is read a batch at a time.
pub struct TypedRows {
    /// The schema of every batch.
    pub schema: SchemaRef,
    /// The rows, in order. Nothing follows an error.
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
}

/// Writes batches of one schema to a sink.
pub trait BatchWriter: Send {
    /// Adds rows.
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Ends the file and commits the sink.
    fn finish(self: Box<Self>) -> Result<()>;
}
