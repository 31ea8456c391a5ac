//! What a rewrite leaves out.

use std::collections::{HashMap, HashSet};

use crate::read::RowSet;
use crate::tree::{Entry, Run, Tree};
use crate::{StoredFile, TableReader};

pub(crate) enum Removal<'a> {
    Files(&'a DroppedFiles),
    Rows(&'a ErasedRows),
}

/// Files that go whole.
#[derive(Default)]
pub(crate) struct DroppedFiles {
    /// Paths in the list of files.
    pub(crate) listed: HashSet<Vec<u8>>,
    /// Sources that are files by themselves: the name of the table, and their own. Tables may have namesakes.
    pub(crate) named: HashSet<(String, String)>,
}

/// Rows that go, while their files stay.
#[derive(Default)]
pub(crate) struct ErasedRows {
    /// By the position of their table.
    pub(crate) tables: HashMap<usize, RowSet>,
    /// The files in the list that have them, by path, each with the kind that it will have and the content to cut.
    pub(crate) files: HashMap<Box<[u8]>, Entry>,
}

impl DroppedFiles {
    pub(crate) fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.named.is_empty()
    }

    /// Tells whether it is new here.
    pub(crate) fn add(&mut self, file: &StoredFile, tree: &Tree) -> bool {
        let is_itself =
            |entry: &Entry| entry.stored == file.stored && file.sha256.is_none_or(|own| own == entry.sha256);
        if tree.find(&file.path).is_some_and(is_itself) {
            return self.listed.insert(file.path.clone());
        }
        let before = self.named.len();
        self.named.extend(file.tables.iter().map(|table| (table.clone(), file.name().into())));
        self.named.len() > before
    }

    /// Whether the file goes that some rows of a table came from.
    pub(super) fn has(&self, table: &TableReader, run: &Run<'_>) -> bool {
        match run.entry {
            Some(entry) => self.listed.contains(&*entry.path),
            None => self.named.contains(&(table.table().name.clone(), run.path.clone().into())),
        }
    }
}
