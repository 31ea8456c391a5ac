//! The one interface behind which every container is read.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use arrow_schema::SchemaRef;

use crate::{Batch, Labels, Lookup, Result, Scalar, Spelling, Statistics, Table};

/// An open archive. Tables and chunks are named by position, and columns by position in the chunk's own schema.
pub trait ArchiveReader: Send + Sync {
    /// What can be said without a key.
    fn summary(&self) -> &Summary;

    /// The tables. Fails with [`ErrorKind::Key`](crate::ErrorKind::Key) where they are encrypted and no key fits.
    fn tables(&self) -> Result<&[Table]>;

    /// A table's chunks, in the order of their rows.
    fn chunks(&self, table: usize) -> Result<&[ChunkInfo]>;

    /// Fetches, checks and decodes part of a chunk, and no more of it than the container requires.
    fn read_chunk(&self, table: usize, chunk: usize, projection: &Projection) -> Result<Batch>;

    /// A chunk's whole spelling, without decoding any values. `None` where it has none, or none to be had so.
    fn read_spelling(&self, _table: usize, _chunk: usize) -> Result<Option<Spelling>> {
        Ok(None)
    }

    /// What is known of a column without reading its chunk.
    fn statistics(&self, table: usize, chunk: usize, column: usize) -> Result<Statistics>;

    /// False only where an index proves that the chunk's column lacks `value`.
    fn may_contain(&self, _table: usize, _chunk: usize, _column: usize, _value: &Scalar) -> Result<bool> {
        Ok(true)
    }

    /// For each chunk, whether it may hold what is sought in a column of the table's schema. `None` where no index
    /// over the whole table can say.
    fn look_up(&self, _table: usize, _column: usize, _lookup: &Lookup) -> Result<Option<BooleanBuffer>> {
        Ok(None)
    }

    /// How each column of the table's schema is stored. Reads no chunk.
    fn usage(&self, table: usize) -> Result<Vec<ColumnUsage>>;

    /// Checks every stored byte against its digest, without a key and without decoding.
    fn find_damage(&self) -> Result<Vec<Damage>>;

    /// Has the reads that follow do what they can of the next [`find_damage`](Self::find_damage), so that stored bytes
    /// are fetched once for both. False if this container cannot.
    fn find_damage_on_the_way(&self) -> bool {
        false
    }

    /// The damage that reads have met and overcome so far.
    fn healed(&self) -> Vec<Damage> {
        Vec::new()
    }
}

/// An archive's outward facts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// The format as `--format` names it, with the version that the file really has: `1.2`, `2`.
    pub format: String,
    /// The archive's length.
    pub bytes: u64,
    /// The length of what was frozen, where it is known.
    pub source_bytes: Option<u64>,
    /// The codec or level.
    pub compression: String,
    /// Absent where they are encrypted and no key fits.
    pub labels: Option<Labels>,
    /// A description of each way to unlock the archive. Empty when it is not encrypted.
    pub key_slots: Vec<String>,
    /// Whether it is encrypted and was opened without a key.
    pub locked: bool,
    /// Whether it is a salvage that lacks rows.
    pub partial: bool,
    /// Facts that only this container has, as `snake_case` names with values.
    pub details: Vec<(String, String)>,
}

/// Where a chunk is and what it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct ChunkInfo {
    /// The number of rows.
    pub rows: u64,
    /// Its position among the table's sources; 0 where there are none.
    pub source: usize,
    /// The chunk's own schema. A column that the table has and the chunk lacks is null.
    pub schema: SchemaRef,
    /// The stored bytes.
    pub position: Range<u64>,
}

/// The part of a chunk to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Projection {
    /// Ascending positions in the chunk's schema. With none, the batch still has its row count.
    pub columns: Vec<usize>,
    /// Whether to read the spelling of the records and of those columns, where there is one.
    pub spelling: bool,
}

impl Projection {
    /// All that the chunk holds.
    pub fn whole(chunk: &ChunkInfo) -> Self {
        Self { columns: (0..chunk.schema.fields().len()).collect(), spelling: true }
    }
}

/// How one column is stored, over all chunks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnUsage {
    /// The predictor or plan, for people to read.
    pub encoding: String,
    /// The stored bytes, where columns are stored apart.
    pub bytes: Option<u64>,
}

/// A part of an archive that is not as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The part, such as `chunk 3 (bytes 900 to 1400)`.
    pub place: String,
    /// Whether parity can restore it.
    pub healable: bool,
}
