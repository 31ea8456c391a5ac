//! The feature `files`: a tree of files, held in two tables that are no user's.
//!
//! A file's content is a list of [`Extent`]s. Each lies in the text of some table's source, or in the archive's plain
//! bytes. Being tables, the list and the bytes get parity, encryption, appends and salvage as all others do.

mod blocks;
mod list;

use std::collections::HashMap;

use arrow_schema::{Field, Schema, SchemaRef};
use permafrost_store::Attributes;

pub use self::blocks::{MAX_BLOCK_BYTES, block_task, locate_block, read_block};
pub use self::list::{from_batch, to_batch};

const ROLE_KEY: &str = "permafrost.role";

/// What a table of the archive's own is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A row for each [`Entry`]. A later row replaces an earlier one with the same path.
    List,
    /// A row for each block of the plain bytes.
    Bytes,
}

impl Role {
    /// That of a table or a chunk. It is in the schema, so that it outlives the catalog.
    pub fn of(schema: &Schema) -> Option<Self> {
        let name = schema.metadata().get(ROLE_KEY)?;
        [Self::List, Self::Bytes].into_iter().find(|role| role.table_name() == name)
    }

    /// The name that its table gets.
    pub fn table_name(self) -> &'static str {
        match self {
            Self::List => "/files",
            Self::Bytes => "/bytes",
        }
    }

    /// The schema of its table.
    pub fn schema(self) -> SchemaRef {
        let fields: Vec<Field> = match self {
            Self::List => list::fields(),
            Self::Bytes => blocks::fields(),
        };
        let metadata = HashMap::from([(ROLE_KEY.to_owned(), self.table_name().to_owned())]);
        Schema::new_with_metadata(fields, metadata).into()
    }
}

/// A file, a folder or a symbolic link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// With `/` between its names. It comes from the archive, so it is never safe to use unchecked.
    pub path: Box<[u8]>,
    /// What it is.
    pub kind: Kind,
    /// Its mode and time.
    pub attributes: Attributes,
    /// When it was stored, in seconds since 1970.
    pub stored: i64,
    /// The length of a file.
    pub bytes: u64,
    /// The digest of a file.
    pub sha256: [u8; 32],
    /// A file's bytes or, if it has a packing, what it unpacks to.
    pub content: Box<[Extent]>,
    /// The rows that it gave.
    pub rows: Box<[RowSpan]>,
    /// Whether rows have been erased from it. It then has no length or digest of its own, unless it is exact.
    pub is_edited: bool,
}

/// What an entry is, and how a file is made from its content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A file that is its content.
    #[default]
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its target.
    Link(Box<[u8]>),
    /// A compressed file.
    Packed(Box<Packing>),
    /// A file of which only the rows are kept, with their schema and metadata.
    Values,
}

/// How a compressed file is made from its content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packing {
    /// The way.
    pub method: Method,
    /// The recipe, for [`Method::Rebuild`].
    pub recipe: Box<[Extent]>,
    /// The digest of the content.
    pub content_sha256: [u8; 32],
}

/// The ways to compress content again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By a recipe, which gives the very bytes.
    Rebuild,
    /// As any gzip file.
    Gzip,
    /// As any Zstandard file.
    Zstd,
}

/// A source of a table, by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId {
    /// The table's position in the archive.
    pub table: u32,
    /// The source's position in the table.
    pub source: u32,
}

/// Some stored bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The source in whose text they lie, or `None` for the plain bytes.
    pub source: Option<SourceId>,
    /// Where they begin there.
    pub start: u64,
    /// How many they are.
    pub length: u64,
}

/// Some rows of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowSpan {
    /// The source.
    pub source: SourceId,
    /// The first, counted from 0 in the source.
    pub first_row: u64,
    /// How many they are.
    pub rows: u64,
}

impl Entry {
    /// Whether it is a file of any kind.
    pub fn is_file(&self) -> bool {
        !matches!(self.kind, Kind::Folder | Kind::Link(_))
    }

    /// How it is compressed, if its content is what it unpacks to.
    pub fn packing(&self) -> Option<&Packing> {
        if let Kind::Packed(packing) = &self.kind { Some(packing) } else { None }
    }

    /// The digest of a file's bytes or, if it has a packing, of what it unpacks to.
    pub fn content_sha256(&self) -> [u8; 32] {
        self.packing().map_or(self.sha256, |packing| packing.content_sha256)
    }

    /// Whether it is a file whose very bytes come back.
    pub fn is_exact(&self) -> bool {
        self.kind == Kind::File || self.packing().is_some_and(|packing| packing.method == Method::Rebuild)
    }

    /// Where most of its content lies. Files are quickest to read in this order.
    pub fn main_place(&self) -> Option<(Option<SourceId>, u64)> {
        self.content.iter().max_by_key(|extent| extent.length).map(|main| (main.source, main.start))
    }

    /// The extents of its recipe, and then those of its content.
    pub fn extents(&self) -> impl Iterator<Item = &Extent> + Clone {
        self.packing().into_iter().flat_map(|packing| &packing.recipe).chain(&self.content)
    }
}

impl Extent {
    /// The offset after its last byte.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.length)
    }
}
