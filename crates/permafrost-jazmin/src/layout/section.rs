//! The name of each section, and the secret that locks it.

use permafrost_crypto::Key;

use super::catalog::IndexEntry;

/// What a section's key is derived from, and what its ciphertext is bound to.
#[derive(Clone, Debug)]
pub struct SectionId {
    pub name: String,
    pub lock: Lock,
}

/// Who can read a section of a shared file. Other encrypted files tell only the header, indexes and files apart.
#[derive(Clone, Debug)]
pub enum Lock {
    /// Key slots and the signature are never encrypted.
    Open,
    Header,
    /// Every key holder.
    Catalog,
    Partition(String),
    Columns(String),
    Cells {
        partition: String,
        group: String,
    },
    /// Indexes, and the owner's own records.
    Owner,
    Files(String),
    /// An embedded file has a key of its own.
    Content(Option<Key>),
}

/// One of a partition's chunk directories.
#[derive(Clone, Debug)]
pub struct SegmentId {
    pub table: usize,
    /// The partition's id as text.
    pub partition: String,
    pub number: usize,
}

impl SectionId {
    pub fn new(name: impl Into<String>, lock: Lock) -> Self {
        Self { name: name.into(), lock }
    }

    pub fn header() -> Self {
        Self::new("header", Lock::Header)
    }

    /// A section of key slots, or the signature.
    pub fn open(name: &str) -> Self {
        Self::new(name, Lock::Open)
    }

    pub fn partitions(table: usize) -> Self {
        Self::new(format!("{table}/partitions"), Lock::Catalog)
    }

    pub fn columns(table: usize, group: &str) -> Self {
        Self::new(format!("{table}/columns/{group}"), Lock::Columns(group.into()))
    }

    pub fn deletes(table: usize, count: u64) -> Self {
        Self::new(format!("{table}/deletes/{count}"), Lock::Catalog)
    }

    pub fn delta(number: usize) -> Self {
        Self::new(format!("delta/{number}"), Lock::Catalog)
    }

    pub fn owner_directory() -> Self {
        Self::new("owner", Lock::Owner)
    }

    pub fn owner_catalog() -> Self {
        Self::new("owner/catalog", Lock::Owner)
    }

    pub fn index(table: usize, index: &IndexEntry) -> Self {
        let IndexEntry { column, kind, append, .. } = index;
        Self::new(format!("{table}/index/{column}/{kind}{}", suffix(*append as usize)), Lock::Owner)
    }

    pub fn index_page(&self, page: usize) -> Self {
        Self::new(format!("{}/page/{page}", self.name), Lock::Owner)
    }

    pub fn index_nulls(&self) -> Self {
        Self::new(format!("{}/nulls", self.name), Lock::Owner)
    }

    /// `group` is `*` in a file that is not shared, and an id otherwise.
    pub fn file_directory(group: &str, append: u32) -> Self {
        let place = if group == super::EVERYONE { String::new() } else { format!("/{group}") };
        Self::new(format!("files/dir{place}{}", suffix(append as usize)), Lock::Files(group.into()))
    }

    pub fn file_block(content: u32, block: usize, key: Option<Key>) -> Self {
        Self::new(format!("file/{content}/{block}"), Lock::Content(key))
    }
}

impl SegmentId {
    pub fn directory(&self) -> SectionId {
        let Self { table, partition, number } = self;
        SectionId::new(format!("{table}/dir/{partition}{}", suffix(*number)), Lock::Partition(partition.clone()))
    }

    pub fn statistics(&self, block: usize, group: &str) -> SectionId {
        let Self { table, partition, number } = self;
        SectionId::new(format!("{table}/stats/{partition}/{block}{}", suffix(*number)), self.cells(group))
    }

    pub fn chunk_part(&self, ordinal: u64, group: &str) -> SectionId {
        SectionId::new(format!("{}/chunk/{ordinal}/{group}", self.table), self.cells(group))
    }

    fn cells(&self, group: &str) -> Lock {
        Lock::Cells { partition: self.partition.clone(), group: group.into() }
    }
}

fn suffix(number: usize) -> String {
    if number == 0 { String::new() } else { format!("/{number}") }
}
