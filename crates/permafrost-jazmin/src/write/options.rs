//! The choices that a writer takes.

use permafrost_crypto::Keyring;
use permafrost_model::{Labels, Level};

use crate::{Codec, Index, PageForm};

/// How to write a new file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the header says about the file.
    pub labels: Labels,
    /// The compressor.
    pub codec: Codec,
    /// How hard it tries.
    pub level: Level,
    /// Empty, one key or one password.
    pub keys: Keyring,
    /// Whether the key is an owner key, which can grant access to parts of the file.
    pub shared: bool,
    /// The form of the pages of sorted indexes.
    pub pages: PageForm,
    /// The layout of each table.
    pub layout: Layout,
}

/// How a table's rows are arranged and found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The indexes. A sorted one on the first sort column is left out, because statistics already find its values.
    pub indexes: Vec<Index>,
    /// The columns by which the rows ascend, nulls first. Rows that do not are refused, in appends too.
    pub sorted_by: Vec<String>,
    /// In a shared file, the text or integer column whose values name the partitions. Rows should come grouped by it.
    pub partition_by: Option<String>,
    /// In a shared file, the columns that are granted apart from the others.
    pub groups: Vec<ColumnGroup>,
    /// The most rows in a chunk. By default 4,096, or as many as hold about 1 MiB.
    pub chunk_rows: Option<usize>,
}

/// Columns that are locked and granted together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnGroup {
    /// Up to 64 ASCII letters, digits, `_`, `.` and `-`.
    pub name: String,
    /// The columns' names.
    pub columns: Vec<String>,
}
