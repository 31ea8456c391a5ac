//! The catalog's Protocol Buffers messages. Fields that are not listed here are skipped.

use std::collections::HashSet;
use std::ops::Range;

use permafrost_model::{Result, check_room};
use prost::{Enumeration, Message};

use super::wire::{differences, running_sums};
use crate::error::{Malformed, Parsed, ensure};

const DIGEST_BYTES: usize = 32;

/// An empty message takes two bytes, and its struct over a hundred.
const PARSED_BYTES_PER_BYTE: usize = 64;

pub fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    check_room(bytes.len().saturating_mul(PARSED_BYTES_PER_BYTE))?;
    Ok(M::decode(bytes).map_err(|_| Malformed("a catalog section does not parse"))?)
}

/// A reference that the format requires.
pub fn required(reference: &Option<Reference>) -> Parsed<&Reference> {
    reference.as_ref().ok_or(Malformed("the catalog lacks the position of a section"))
}

/// Fails where a section is named twice, by which a small file could have it read and held any number of times.
pub fn check_distinct<'a>(references: impl IntoIterator<Item = &'a Reference>) -> Parsed<()> {
    let mut seen = HashSet::new();
    ensure(references.into_iter().all(|reference| seen.insert(reference.offset)), "the catalog names a section twice")
}

impl Header {
    /// The sections that are read to open the tables.
    pub fn table_sections(&self) -> impl Iterator<Item = &Reference> {
        let groups = self.tables.iter().flat_map(|table| &table.groups);
        let lists = self.tables.iter().flat_map(|table| table.partition_table.iter().chain(&table.deletes));
        groups.flat_map(|group| &group.definitions).chain(lists).chain(&self.deltas)
    }

    /// The lists of embedded files.
    pub fn file_sections(&self) -> impl Iterator<Item = &Reference> {
        self.files.iter().flat_map(|files| &files.directories).flat_map(|group| &group.section)
    }
}

impl Reference {
    pub fn new(offset: u64, length: u32) -> Self {
        Self { offset, length, digest: Vec::new() }
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.length.into())
    }

    /// Reads references that are stored as three lists.
    pub fn from_lists(offset_steps: &[u64], lengths: &[u32], digests: &[u8]) -> Parsed<Vec<Self>> {
        let digests_agree = digests.is_empty() || digests.len() == lengths.len() * DIGEST_BYTES;
        ensure(offset_steps.len() == lengths.len() && digests_agree, "a directory's lists differ in length")?;
        let mut digests = digests.chunks(DIGEST_BYTES);
        let reference = |(offset, &length)| Self { offset, length, digest: digests.next().unwrap_or_default().into() };
        Ok(running_sums(offset_steps)?.into_iter().zip(lengths).map(reference).collect())
    }

    /// The three lists of ascending references.
    pub fn to_lists(references: &[Self]) -> (Vec<u64>, Vec<u32>, Vec<u8>) {
        let all = || references.iter();
        let digests = all().flat_map(|reference| &reference.digest).copied().collect();
        (differences(all().map(|r| r.offset)), all().map(|r| r.length).collect(), digests)
    }
}

/// A column's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Kind {
    Unknown = 0,
    Bool = 1,
    Int = 2,
    Float = 3,
    Decimal = 4,
    String = 5,
    Datetime = 6,
    Binary = 7,
    Json = 8,
    List = 9,
    Object = 10,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["unknown", "bool", "int", "float", "decimal", "string", "datetime", "binary", "json", "list", "object"]
            [self as usize]
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Float | Self::Decimal | Self::String | Self::Datetime)
    }
}

/// Where a section is. Shared files add its SHA-256.
#[derive(Clone, PartialEq, Message)]
pub struct Reference {
    #[prost(uint64, tag = 1)]
    pub offset: u64,
    #[prost(uint32, tag = 2)]
    pub length: u32,
    #[prost(bytes, tag = 3)]
    pub digest: Vec<u8>,
}

/// The root of one version of a file.
#[derive(Clone, PartialEq, Message)]
pub struct Header {
    #[prost(string, repeated, tag = 1)]
    pub reader_features: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub writer_features: Vec<String>,
    #[prost(int64, tag = 3)]
    pub created_ms: i64,
    #[prost(int64, tag = 4)]
    pub modified_ms: i64,
    #[prost(uint32, tag = 5)]
    pub appends: u32,
    #[prost(string, tag = 6)]
    pub metadata: String,
    #[prost(message, repeated, tag = 7)]
    pub tables: Vec<TableEntry>,
    #[prost(message, optional, tag = 8)]
    pub salts: Option<Salts>,
    #[prost(message, optional, tag = 9)]
    pub files: Option<Files>,
    #[prost(message, optional, tag = 10)]
    pub sharing: Option<Sharing>,
    #[prost(message, repeated, tag = 11)]
    pub deltas: Vec<Reference>,
}

/// What the sections' keys are salted with, in a file that has one key or password.
#[derive(Clone, PartialEq, Message)]
pub struct Salts {
    #[prost(bytes, tag = 1)]
    pub data: Vec<u8>,
    #[prost(bytes, tag = 2)]
    pub index: Vec<u8>,
    #[prost(bytes, tag = 3)]
    pub files: Vec<u8>,
}

/// A column, or an item or field inside one.
#[derive(Clone, PartialEq, Message)]
pub struct Definition {
    #[prost(uint32, tag = 1)]
    pub position: u32,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(enumeration = "Kind", tag = 3)]
    pub kind: i32,
    #[prost(bool, tag = 4)]
    pub required: bool,
    #[prost(string, tag = 5)]
    pub description: String,
    #[prost(string, tag = 6)]
    pub attributes: String,
    #[prost(int32, tag = 7)]
    pub time_unit: i32,
    #[prost(message, repeated, tag = 8)]
    pub fields: Vec<Definition>,
    #[prost(message, optional, boxed, tag = 9)]
    pub item: Option<Box<Definition>>,
}

/// Columns that are stored together. A restricted group keeps its definitions in a section of their own.
#[derive(Clone, PartialEq, Message)]
pub struct Group {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub columns: Vec<Definition>,
    #[prost(uint32, tag = 3)]
    pub column_count: u32,
    #[prost(message, optional, tag = 4)]
    pub definitions: Option<Reference>,
}

/// The columns of a restricted group.
#[derive(Clone, PartialEq, Message)]
pub struct Definitions {
    #[prost(message, repeated, tag = 1)]
    pub columns: Vec<Definition>,
}

/// A table. Its `rows` count the deleted ones too.
#[derive(Clone, PartialEq, Message)]
pub struct TableEntry {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(uint32, tag = 2)]
    pub column_count: u32,
    #[prost(message, repeated, tag = 3)]
    pub groups: Vec<Group>,
    #[prost(string, repeated, tag = 4)]
    pub sorted_by: Vec<String>,
    #[prost(string, tag = 5)]
    pub partition_by: String,
    #[prost(uint64, tag = 6)]
    pub rows: u64,
    #[prost(uint64, tag = 7)]
    pub deleted_rows: u64,
    #[prost(uint32, tag = 8)]
    pub chunks: u32,
    #[prost(message, repeated, tag = 9)]
    pub partitions: Vec<Partition>,
    #[prost(message, optional, tag = 10)]
    pub partition_table: Option<Reference>,
    #[prost(message, repeated, tag = 11)]
    pub indexes: Vec<IndexEntry>,
    #[prost(message, optional, tag = 12)]
    pub deletes: Option<Reference>,
}

/// A partition's chunk directories, oldest first.
#[derive(Clone, PartialEq, Message)]
pub struct Partition {
    #[prost(bytes, tag = 1)]
    pub id: Vec<u8>,
    #[prost(message, repeated, tag = 2)]
    pub segments: Vec<Reference>,
}

/// Partitions that are too many for the header, in the order of their ids.
#[derive(Clone, PartialEq, Message)]
pub struct PartitionTable {
    #[prost(message, repeated, tag = 1)]
    pub partitions: Vec<Partition>,
}

/// Some chunks of one partition, each with a part for each group. Lists of steps hold differences.
#[derive(Clone, PartialEq, Message)]
pub struct Directory {
    #[prost(uint64, repeated, tag = 1)]
    pub ordinal_steps: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    pub first_row_steps: Vec<u64>,
    #[prost(uint32, repeated, tag = 3)]
    pub rows: Vec<u32>,
    #[prost(uint64, repeated, tag = 4)]
    pub offset_steps: Vec<u64>,
    #[prost(uint32, repeated, tag = 5)]
    pub lengths: Vec<u32>,
    #[prost(bytes, tag = 6)]
    pub digests: Vec<u8>,
    #[prost(message, repeated, tag = 7)]
    pub blocks: Vec<Block>,
}

/// Where the statistics of some columns of a directory's chunks are.
#[derive(Clone, PartialEq, Message)]
pub struct Block {
    #[prost(uint32, repeated, tag = 1)]
    pub columns: Vec<u32>,
    #[prost(message, optional, tag = 2)]
    pub section: Option<Reference>,
}

/// The content of a block.
#[derive(Clone, PartialEq, Message)]
pub struct BlockStatistics {
    #[prost(message, repeated, tag = 1)]
    pub columns: Vec<ColumnStatistics>,
}

/// An entry for each chunk. An empty bound says nothing.
#[derive(Clone, PartialEq, Message)]
pub struct ColumnStatistics {
    #[prost(uint32, repeated, tag = 1)]
    pub nulls: Vec<u32>,
    #[prost(bytes, repeated, tag = 2)]
    pub min: Vec<Vec<u8>>,
    #[prost(bytes, repeated, tag = 3)]
    pub max: Vec<Vec<u8>>,
}

/// An index of the rows that one append wrote; append 0 is the first writing.
#[derive(Clone, PartialEq, Message)]
pub struct IndexEntry {
    #[prost(string, tag = 1)]
    pub column: String,
    #[prost(string, tag = 2)]
    pub kind: String,
    #[prost(message, optional, tag = 3)]
    pub section: Option<Reference>,
    #[prost(uint32, tag = 4)]
    pub append: u32,
}

/// The pages of a sorted index.
#[derive(Clone, PartialEq, Message)]
pub struct Pages {
    #[prost(bytes, repeated, tag = 1)]
    pub first_keys: Vec<Vec<u8>>,
    #[prost(uint32, repeated, tag = 2)]
    pub entries: Vec<u32>,
    #[prost(uint64, repeated, tag = 3)]
    pub offset_steps: Vec<u64>,
    #[prost(uint32, repeated, tag = 4)]
    pub lengths: Vec<u32>,
    #[prost(bytes, tag = 5)]
    pub digests: Vec<u8>,
    #[prost(message, optional, tag = 6)]
    pub nulls: Option<Reference>,
}

/// The directories that an append added without listing them in the header.
#[derive(Clone, PartialEq, Message)]
pub struct Delta {
    #[prost(message, repeated, tag = 1)]
    pub tables: Vec<TableDelta>,
}

/// One table's share of a delta.
#[derive(Clone, PartialEq, Message)]
pub struct TableDelta {
    #[prost(uint32, tag = 1)]
    pub table: u32,
    #[prost(message, repeated, tag = 2)]
    pub partitions: Vec<Partition>,
}

/// Where the lists of embedded files are, and the append that wrote them.
#[derive(Clone, PartialEq, Message)]
pub struct Files {
    #[prost(message, repeated, tag = 1)]
    pub directories: Vec<FileGroup>,
    #[prost(uint32, tag = 2)]
    pub next_content: u32,
    #[prost(string, tag = 3)]
    pub package: String,
    #[prost(uint32, tag = 4)]
    pub append: u32,
}

/// The list of the files that one group sees.
#[derive(Clone, PartialEq, Message)]
pub struct FileGroup {
    #[prost(string, tag = 1)]
    pub group: String,
    #[prost(message, optional, tag = 2)]
    pub section: Option<Reference>,
}

/// The sections of a shared file that only its owner reads.
#[derive(Clone, PartialEq, Message)]
pub struct Sharing {
    #[prost(message, optional, tag = 1)]
    pub directory: Option<Reference>,
    #[prost(message, optional, tag = 2)]
    pub catalog: Option<Reference>,
}

/// The indexes of a shared file.
#[derive(Clone, PartialEq, Message)]
pub struct OwnerCatalog {
    #[prost(message, repeated, tag = 1)]
    pub tables: Vec<TableIndexes>,
}

/// One table's share of the owner's catalog.
#[derive(Clone, PartialEq, Message)]
pub struct TableIndexes {
    #[prost(uint32, tag = 1)]
    pub table: u32,
    #[prost(message, repeated, tag = 2)]
    pub indexes: Vec<IndexEntry>,
}
