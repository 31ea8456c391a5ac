//! The bytes of a file: its frame, its sections and its catalog. Nothing here reads a file or knows Arrow.

pub mod catalog;
pub mod envelope;
pub mod files;
pub mod frame;
pub mod json;
pub mod notes;
pub mod section;
pub mod wire;

/// The name of the default column group, of an unpartitioned table's partition, and of the files that all may see.
pub const EVERYONE: &str = "*";

/// The reader feature of sorted index pages that hold differences.
pub const INDEX_DELTAS: &str = "index-deltas";

/// The reader feature of list and object columns.
pub const NESTED_COLUMNS: &str = "nested-columns";

/// Every feature that this release reads and writes.
pub const FEATURES: [&str; 2] = [INDEX_DELTAS, NESTED_COLUMNS];
