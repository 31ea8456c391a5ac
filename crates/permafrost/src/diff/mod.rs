//! Compares two tables, or two lists of files.
//!
//! Both tables are read in types that hold the values of either, sorted by their key, and walked side by side.

mod changes;
mod columns;
mod files;
mod rows;
mod values;

use permafrost_model::Result;
use permafrost_store::{Access, Overwrite};
use permafrost_tables::Format;

pub use self::columns::ColumnChange;
pub use self::files::FileChange;
use crate::thaw::format_of_output;
use crate::{Collection, Notice, OperationError, Place, Query, Scan, TableReader};

/// One of the two things to compare.
#[derive(Clone)]
pub struct Side {
    /// One archive, or several that are read as one.
    pub archives: Collection,
    /// Only the files with this path or name, below this folder, or that this glob matches.
    pub source: Option<String>,
}

/// What to compare.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    /// The table, where there are several.
    pub table: Option<String>,
    /// The columns that tell which rows belong together. With none, whole rows are compared, in any order.
    pub key: Vec<String>,
    /// Compare the files' bytes, and no rows. That is also done where nothing says which of several tables is meant.
    pub files: bool,
}

/// What has become of a row, a column or a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Only the new side has it.
    Added,
    /// Only the old side has it.
    Removed,
    /// Both have it, and it differs.
    Changed,
}

/// How many rows, or files, fall under each [`Change`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Counts {
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    pub unchanged: u64,
}

/// How two sides differ.
#[non_exhaustive]
pub struct Diff {
    /// Those of the table of changes.
    pub counts: Counts,
    /// Whether that table is about files, and not about rows.
    pub is_of_files: bool,
    /// The columns that one side lacks, which are not compared, and those whose type differs.
    pub columns: Vec<ColumnChange>,
    /// The files that differ and have no rows in the table, where two whole archives are compared.
    pub other_files: Vec<FileChange>,
    /// What the user should hear.
    pub notices: Vec<Notice>,
    changes: TableReader,
    access: Access,
    inputs: Vec<Place>,
}

/// Finds what was added, removed and changed, in bounded memory. A key that is repeated on a side is an error.
pub fn diff(old: impl Into<Side>, new: impl Into<Side>, options: &DiffOptions) -> Result<Diff> {
    let sides = [old.into(), new.into()];
    let is_chosen = options.table.is_some() || !options.key.is_empty();
    if options.files && is_chosen {
        return Err(OperationError::FilesHaveNoKey.into());
    }
    let has_source = sides.iter().any(|side| side.source.is_some());
    let is_of_files = options.files || (!is_chosen && !has_source && files::is_all_to_compare(&sides)?);
    let is_of_all = options.table.is_none() && !has_source;
    let mut columns = Vec::new();
    let mut other_files = Vec::new();
    let (changes, counts) = if is_of_files {
        files::compare(&sides)?
    } else {
        let table_of = |side: &Side| side.archives.table_with(options.table.as_deref(), side.source.as_deref());
        let plan = columns::Plan::new(&sides, [table_of(&sides[0])?, table_of(&sides[1])?], &options.key)?;
        if is_of_all {
            other_files = files::without_rows(&sides)?;
        }
        columns.clone_from(&plan.changes);
        rows::compare(plan, sides[0].archives.resources())?
    };
    let mut access = Access::default();
    let mut notices = Vec::new();
    for Side { archives, .. } in &sides {
        for member in 0..archives.len() {
            access = access.and(archives.borrow(member)?.access());
        }
        notices.extend(Vec::from_iter(archives.notices().into_iter().filter(|notice| !notices.contains(notice))));
    }
    let inputs = sides.iter().flat_map(|side| side.archives.places().cloned()).collect();
    let mut diff = Diff { counts, is_of_files, columns, other_files, notices, changes, access, inputs };
    // Otherwise a changed title or footer, or a renamed file, would pass without a word.
    if is_of_all && !is_of_files && diff.is_empty() && files::any_differs(&sides)? {
        diff.notices.push(Notice::OnlyBytesDiffer);
    }
    Ok(diff)
}

impl Diff {
    /// Whether nothing differs, but perhaps the order of rows, their spelling, and the types that hold their values.
    pub fn is_empty(&self) -> bool {
        let Counts { added, removed, changed, .. } = self.counts;
        let has_same_columns = self.columns.iter().all(|column| column.change() == Change::Changed);
        [added, removed, changed] == [0; 3] && has_same_columns && self.other_files.is_empty()
    }

    /// The table of changes, in the order of the key. It waits in a sealed temporary file.
    ///
    /// Its first column is `_change`. By whole rows, the tables' own columns follow. By a key, there follow the key,
    /// `_columns` with the names of those that differ, and for each other column one with `old_` and one with `new_`
    /// before its name.
    pub fn changes(&self) -> Result<Scan> {
        self.changes.scan(&Query::default())
    }

    /// Writes the table of changes. By default the output's extension picks the format, and failing that it is CSV.
    pub fn export(&self, output: &Place, format: Option<Format>, overwrite: Overwrite) -> Result<()> {
        let name = if *output == Place::Pipe { String::new() } else { output.base_name() };
        let format = format.map_or_else(|| format_of_output(&name), |given| Ok(Some(given)))?;
        let sink = output.create_within(self.access, overwrite, &self.inputs)?;
        self.changes()?.export(format.unwrap_or(Format::Csv), sink).map(drop)
    }
}

impl Change {
    /// What the column `_change` says.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }

    /// That of something which differs, by the sides that have it.
    fn between<T>(old: Option<T>, new: Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl Counts {
    fn count(&mut self, change: Change) {
        *match change {
            Change::Added => &mut self.added,
            Change::Removed => &mut self.removed,
            Change::Changed => &mut self.changed,
        } += 1;
    }
}

impl Side {
    fn query(&self) -> Query {
        Query { source: self.source.clone(), ..Query::default() }
    }
}

impl<T: Into<Collection>> From<T> for Side {
    fn from(archives: T) -> Self {
        Self { archives: archives.into(), source: None }
    }
}
