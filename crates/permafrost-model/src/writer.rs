//! What a container's writer is given: a stream of chunks, or a table whose types are final.

use arrow_array::{RecordBatch, StringArray};

use crate::{Batch, Result, Table};

/// The rows of one table, in a single pass.
pub trait Feed {
    /// The next piece of input. This runs on one thread, so all that can wait is left to the task.
    fn next_task(&mut self) -> Result<Option<ChunkTask>>;

    /// How many tasks fit in memory at once. It may fall with any task, as wider rows come in larger chunks.
    fn window(&self) -> usize;

    /// Whether its rows may repeat those of another file, or be repeated by one. It is asked after the first task.
    fn may_repeat(&self) -> bool {
        false
    }

    /// The table as a whole. Every task must have run to its end.
    fn finish(&mut self) -> Result<Table>;
}

/// Work for any thread, which yields one chunk, or several where one would take too much memory.
pub type ChunkTask = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

/// Fails unless the batch, decoded from what was stored, gives back the source.
pub type Check = Box<dyn FnOnce(&Batch) -> Result<()> + Send>;

/// A batch to store.
pub struct Chunk {
    /// The rows.
    pub batch: Batch,
    /// The position of their source among the table's.
    pub source: usize,
    /// The read-back check.
    pub check: Check,
}

/// A table whose types are final, and whose chunks can be read in any order, any number of times.
pub trait SettledTable: Send + Sync {
    /// The table as a whole.
    fn table(&self) -> &Table;

    /// The number of chunks. None is empty.
    fn chunk_count(&self) -> usize;

    /// Whether any input has this column, as against one that is here only because the stored table has it.
    fn is_given(&self, _column: usize) -> bool {
        true
    }

    /// Loads one chunk.
    fn chunk(&self, index: usize) -> Result<Box<dyn SettledChunk + '_>>;
}

/// Rows in their table's schema.
pub trait SettledChunk: Send + Sync {
    /// The values.
    fn columns(&self) -> &RecordBatch;

    /// A column as text, for a container that lacks its type: as the source spelled it, or else in a standard form.
    ///
    /// It has no nulls: a null reads as its token (`NA`) or as empty, and [`columns`](Self::columns) tells which cells
    /// those are. A reader may return this text, with the nulls put back, as a `Utf8` column of the chunk. Readers'
    /// callers restore the type from the table's field, so that must be stored with its metadata.
    fn text(&self, column: usize) -> Result<StringArray>;

    /// The read-back check. `decoded` is what a reader would return for this chunk.
    fn check(&self, decoded: &RecordBatch) -> Result<()>;
}
