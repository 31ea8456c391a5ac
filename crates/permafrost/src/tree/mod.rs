//! The files of an archive: where their bytes lie, and which rows of its tables they gave.
//!
//! The tables know nothing of this. To them a run of small files is one source, and a part of a file may be another.

mod contents;
mod hive;
mod listing;
mod owners;
mod restoring;
mod selector;

use std::collections::HashMap;
use std::sync::Arc;

use permafrost_io::v2::files::{self, Role};
pub(crate) use permafrost_io::v2::files::{Entry, Extent, Kind, Method, Packing, RowSpan, SourceId};
use permafrost_model::{Result, Source, Table, map_in_order};

pub(crate) use self::contents::{Contents, MAX_WHOLE_SOURCE_BYTES, Pieces};
pub(crate) use self::hive::{PathKeys, hive_root, is_from_path};
pub use self::listing::{FileKind, StoredFile};
pub use self::owners::SOURCE_COLUMN;
pub(crate) use self::owners::{Owners, PathColumn, Run, source_field};
pub(crate) use self::restoring::{Fill, Inner, recipe_of, restore_each};
pub(crate) use self::selector::{Selector, exclusions};
use crate::{Archive, TableReader};

/// An archive's list of files, in the order of their paths. It lacks the sources that are files by themselves.
#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) entries: Vec<Entry>,
}

impl Tree {
    pub(crate) fn read(archive: &Archive) -> Result<Self> {
        let Some(list) = archive.own_table(Role::List)? else { return Ok(Self::default()) };
        let mut entries = Vec::new();
        let read = |chunk| files::from_batch(&list.read_whole(chunk)?.columns).map_err(|error| archive.locate(error));
        map_in_order((0..list.chunks()?.len()).map(Ok), list.window()?, read, |chunk| {
            entries.extend(chunk);
            Ok(())
        })?;
        // The sort is stable, so the latest row for a path comes first and is the one that stays.
        entries.reverse();
        entries.sort_by(|a, b| path_order(&a.path, &b.path));
        entries.dedup_by(|older, latest| older.path == latest.path);
        if archive.summary().partial {
            find_salvaged_sources(&mut entries, archive.reader().tables()?);
        }
        Ok(Self { entries })
    }

    pub(crate) fn find(&self, path: &[u8]) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| path_order(&entry.path, path)).ok().map(|at| &self.entries[at])
    }

    /// All that lies in a folder, at any depth.
    pub(crate) fn below(&self, folder: &[u8]) -> &[Entry] {
        let rest = &self.entries[self.entries.partition_point(|entry| path_order(&entry.path, folder).is_le())..];
        let is_below = |entry: &Entry| entry.path.strip_prefix(folder).is_some_and(|rest| rest.starts_with(b"/"));
        &rest[..rest.partition_point(is_below)]
    }
}

/// The order of a folder on disk, where all of `a/` comes before `a-b`.
pub(crate) fn path_order(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let rank = |path: &[u8]| path.get(shared).map(|&byte| (byte != b'/', byte));
    rank(a).cmp(&rank(b))
}

/// A path as text, for people and for patterns.
pub(crate) fn shown(path: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(path)
}

/// A salvage without a catalog numbers what is left anew, and names it after the numbers that it had.
fn find_salvaged_sources(entries: &mut [Entry], tables: &[Table]) {
    let number = |name: &str, prefix| name.strip_prefix(prefix)?.parse::<u32>().ok();
    let mut moved = HashMap::new();
    for (table, own) in (0..).zip(tables) {
        for (source, Source { name, format, .. }) in (0..).zip(&own.sources) {
            let Some(old_source) = number(name, "source_").filter(|_| format.is_empty()) else { continue };
            let old = SourceId { table: number(&own.name, "table_").unwrap_or(table), source: old_source };
            moved.insert(old, SourceId { table, source });
        }
    }
    let follow = |id: &mut SourceId| *id = moved.get(id).copied().unwrap_or(*id);
    for entry in entries {
        entry.content.iter_mut().filter_map(|extent| extent.source.as_mut()).for_each(follow);
        entry.rows.iter_mut().for_each(|span| follow(&mut span.source));
    }
}

impl Archive {
    /// Whether it has a list of files.
    pub(crate) fn has_tree(&self) -> Result<bool> {
        Ok(self.own_table(Role::List)?.is_some())
    }

    /// The table of a source that the list of files names.
    pub(crate) fn table_of(&self, id: SourceId) -> Result<TableReader> {
        let table = self.table_at(id.table as usize)?;
        let table = table.filter(|table| (id.source as usize) < table.table().sources.len());
        table.ok_or_else(|| self.locate(crate::OperationError::ContentMissing))
    }

    pub(crate) fn tree(&self) -> Result<Arc<Tree>> {
        // No thread may wait for another here, since reading the list takes the pool.
        if let Some(tree) = self.tree_cell().get() {
            return Ok(tree.clone());
        }
        let tree = Arc::new(Tree::read(self)?);
        Ok(self.tree_cell().get_or_init(|| tree).clone())
    }
}
