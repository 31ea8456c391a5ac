//! What an archive holds, file by file.

use std::collections::HashSet;

use permafrost_model::{Result, Source};
use permafrost_store::Modified;
use serde_json::{Value, json};

use super::{Entry, Kind, shown};
use crate::audit::date;
use crate::{Archive, Collection, Labels, Place, retention};

/// A file, a folder or a symbolic link in an archive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredFile {
    /// With `/` between its names. It need not be UTF-8, and is never safe to use as a path unchecked.
    pub path: Vec<u8>,
    /// What it is.
    pub kind: FileKind,
    /// The length that a file had.
    pub bytes: u64,
    /// The digest that a file had. Rows that came from no file have none.
    pub sha256: Option<[u8; 32]>,
    /// Whether it comes back as it was, and not only with the same content.
    pub exact: bool,
    /// Whether rows have been erased from it. Its length and digest are then those of what is left, if it is exact.
    pub edited: bool,
    /// Its Unix permissions, if it was in a folder that has such.
    pub mode: Option<u32>,
    /// When it last changed, if it was in a folder.
    pub modified: Option<Modified>,
    /// When it was stored, in seconds since 1970.
    pub stored: i64,
    /// When its retention ends. `None` is never.
    pub retention_end: Option<i64>,
    /// The tables that have its rows.
    pub tables: Vec<String>,
    /// How many rows it gave.
    pub rows: u64,
}

/// What a path stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its target.
    Link(Vec<u8>),
}

impl Archive {
    /// Every file, folder and link: first those that were named, and then those of folders, in the order of their
    /// paths. It reads no rows. Formats 1.3 and JAZMIN record no sources, and list none.
    pub fn files(&self) -> Result<impl Iterator<Item = StoredFile> + use<>> {
        self.clone().allow_partial().check_readable()?;
        let labels = self.summary().labels.clone().unwrap_or_default();
        let mut named = Vec::<StoredFile>::new();
        for table in self.tables()? {
            let table = table.table();
            let sources = table.sources.iter().filter(|source| !source.is_listed());
            named.extend(sources.map(|source| StoredFile::of_source(source, &table.name, &labels)));
        }
        // Each sheet of a workbook is a source.
        named.dedup_by(|later, first| {
            let is_same = first.sha256.is_some()
                && (&later.path, later.sha256, later.exact) == (&first.path, first.sha256, false);
            if is_same {
                first.tables.append(&mut later.tables);
                first.rows = first.rows.saturating_add(later.rows);
            }
            is_same
        });
        let tree = self.tree()?;
        let names = Vec::from_iter(self.reader().tables()?.iter().map(|table| table.name.clone()));
        let listed = (0..tree.entries.len()).map(move |at| StoredFile::of_entry(&tree.entries[at], &names, &labels));
        Ok(named.into_iter().chain(listed))
    }
}

impl Collection {
    /// Hands the [files](Archive::files) of each archive to `report`, in order.
    pub fn list(&self, mut report: impl FnMut(Option<&Place>, StoredFile) -> Result<()>) -> Result<()> {
        self.each(
            |member| Ok((member, self.borrow(member)?.files()?)),
            |(member, mut files)| files.try_for_each(|file| report(self.place(member), file)),
        )
    }
}

impl StoredFile {
    fn of_source(source: &Source, table: &str, labels: &Labels) -> Self {
        Self {
            path: source.name.clone().into(),
            kind: FileKind::File,
            bytes: source.bytes,
            sha256: (source.exact || source.bytes > 0).then_some(source.sha256),
            exact: source.exact,
            edited: source.is_edited(),
            mode: None,
            modified: None,
            stored: source.stored.unwrap_or(labels.created),
            retention_end: retention::end(labels, source.stored),
            tables: vec![table.to_owned()],
            rows: source.rows,
        }
    }

    pub(crate) fn of_entry(entry: &Entry, table_names: &[String], labels: &Labels) -> Self {
        let mut seen = HashSet::new();
        let tables = entry.rows.iter().map(|span| span.source.table).filter(|table| seen.insert(*table));
        Self {
            path: entry.path.to_vec(),
            kind: match &entry.kind {
                Kind::Folder => FileKind::Folder,
                Kind::Link(target) => FileKind::Link(target.to_vec()),
                _ => FileKind::File,
            },
            bytes: entry.bytes,
            sha256: (entry.is_exact() || (entry.is_file() && !entry.is_edited)).then_some(entry.sha256),
            edited: entry.is_edited,
            exact: entry.is_exact() || !entry.is_file(),
            mode: entry.attributes.mode,
            modified: entry.attributes.modified,
            stored: entry.stored,
            retention_end: retention::end(labels, Some(entry.stored)),
            tables: tables.filter_map(|table| table_names.get(table as usize).cloned()).collect(),
            rows: entry.rows.iter().fold(0, |sum: u64, span| sum.saturating_add(span.rows)),
        }
    }

    /// Its path as text, with U+FFFD for what is not UTF-8.
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        shown(&self.path)
    }

    /// Whether its retention has run out by `time`, such as [`retention::now`].
    pub fn has_expired(&self, time: i64) -> bool {
        retention::has_expired(self.retention_end, time)
    }

    /// A line of `ls --json`, as it is `now`.
    pub fn to_json(&self, archive: Option<&Place>, now: i64) -> Value {
        let (kind, target) = match &self.kind {
            FileKind::File => ("file", None),
            FileKind::Folder => ("folder", None),
            FileKind::Link(target) => ("link", Some(shown(target))),
        };
        let time = |time: Modified| chrono::DateTime::from_timestamp(time.seconds, time.nanoseconds);
        let modified =
            self.modified.and_then(time).map(|time| time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true));
        let mut line = json!({
            "archive": archive.map(ToString::to_string),
            "path": self.name(),
            "type": kind,
            "bytes": self.bytes,
            "sha256": self.sha256.map(hex::encode),
            "exact": self.exact,
            "edited": self.edited,
            "mode": self.mode.map(|mode| format!("{mode:04o}")),
            "modified": modified,
            "target": target,
            "stored": date(self.stored),
            "retention_end": self.retention_end.and_then(date),
            "expired": self.has_expired(now),
            "tables": self.tables,
            "rows": self.rows,
        });
        if str::from_utf8(&self.path).is_err() {
            line["path_hex"] = hex::encode(&self.path).into();
        }
        line
    }
}
