//! What an erasure takes, or would take.

use permafrost_model::Labels;
use serde_json::{Value, json};

use crate::audit::date;
use crate::tree::{Entry, Kind, shown};
use crate::{Archive, Notice, retention};

/// What [`erase`](super::erase) did, or would do.
#[derive(Debug)]
#[non_exhaustive]
pub struct EraseReport {
    /// Whether the archive was rewritten. It is not without confirmation, or if nothing matches.
    pub is_done: bool,
    /// The rows that go, by themselves or with their files.
    pub rows: u64,
    /// The same for each table that loses any by a condition.
    pub tables: Vec<(String, u64)>,
    /// What goes whole, or loses rows.
    pub files: Vec<ErasedFile>,
    /// The files, and the parts of files, to which a condition could not be applied. They may hold what it is about.
    pub unsearched: Vec<String>,
    /// The archive's length.
    pub archive_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
    pub(super) time: i64,
    pub(super) labels: Labels,
}

/// A path that an erasure touches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErasedFile {
    /// With U+FFFD for what is not UTF-8. That of a folder ends with `/`.
    pub path: String,
    /// What becomes of it.
    pub fate: Fate,
    /// The rows that it loses. A copy of another file has none of its own.
    pub rows: u64,
    /// The end of its retention, if that is yet to come.
    pub retained_until: Option<i64>,
}

/// What becomes of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It goes whole.
    Removed,
    /// It loses rows, and keeps all else that it had.
    Edited,
    /// It loses rows, and with them its own compression or encoding. It comes back as an equivalent file.
    Repacked,
    /// Its bytes hold rows and cannot be edited, so nothing can be erased while it stays.
    Uneditable,
}

impl Fate {
    /// A word for it, as scripts see it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Removed => "removed",
            Self::Edited => "edited",
            Self::Repacked => "repacked",
            Self::Uneditable => "uneditable",
        }
    }
}

impl EraseReport {
    pub(super) fn new(archive: &Archive, time: i64) -> Self {
        Self {
            is_done: false,
            rows: 0,
            tables: Vec::new(),
            files: Vec::new(),
            unsearched: Vec::new(),
            archive_bytes: archive.summary().bytes,
            notices: Vec::new(),
            time,
            labels: archive.summary().labels.clone().unwrap_or_default(),
        }
    }

    pub(super) fn add(&mut self, file: &Entry, fate: Fate, rows: u64) {
        let path = shown(&file.path).into_owned() + if file.kind == Kind::Folder { "/" } else { "" };
        let retained_until = retention::end_after(&self.labels, file.stored, self.time);
        self.rows += rows;
        self.files.push(ErasedFile { path, fate, rows, retained_until });
    }

    /// The files and links that go whole.
    pub fn removed_files(&self) -> u64 {
        self.files.iter().filter(|file| file.fate == Fate::Removed && !file.path.ends_with('/')).count() as u64
    }

    /// What `erase --json` prints.
    pub fn to_json(&self) -> Value {
        let files = self.files.iter().map(|file| {
            json!({
                "path": file.path,
                "fate": file.fate.name(),
                "rows": file.rows,
                "retained_until": file.retained_until.and_then(date),
            })
        });
        json!({
            "erased": self.is_done,
            "rows": self.rows,
            "tables": Value::from_iter(self.tables.iter().map(|(name, rows)| json!({ "name": name, "rows": rows }))),
            "files": Value::from_iter(files),
            "unsearched": self.unsearched,
            "bytes": self.archive_bytes,
        })
    }
}
