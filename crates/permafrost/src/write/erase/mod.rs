//! Removes rows or files from an archive for good.

mod coverage;
mod files;
mod report;
mod rows;

use permafrost_filter::Predicate;
use permafrost_model::{Erasure, Result};
use permafrost_store::LockedFile;

pub use self::report::{EraseReport, ErasedFile, Fate};
use super::rewrite::{Removal, lock, recode};
use super::{ReadOptions, ReadPlan};
use crate::notice::first_of;
use crate::{Archive, Container, Keys, Notice, OperationError, Place, Resources, retention};

/// What to erase.
#[derive(Clone, Debug)]
pub enum EraseTarget {
    /// The rows that match, in each table that has the columns, or only in this one.
    Rows {
        /// The condition.
        filter: Predicate,
        /// The one table to look in.
        table: Option<String>,
    },
    /// The files that any of these paths, names or globs stand for, as in [`Query::source`](crate::Query::source).
    Files(Vec<String>),
    /// The files that are past their retention.
    Expired,
}

/// How to erase.
#[derive(Clone, Debug, Default)]
pub struct EraseOptions {
    /// Without this, the archive stays as it is, and the report says what would go.
    pub confirmed: bool,
    /// Also erases from files whose retention has not ended.
    pub despite_retention: bool,
    /// When this happens, in seconds since 1970. By default `SOURCE_DATE_EPOCH`, or the present.
    pub time: Option<i64>,
    /// These open the archive. It keeps all its key slots.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// Rewrites an archive of format 2 without the `target`, so that nothing of that stays in it. The old one is replaced in
/// one step, once all that should stay has been read back and compared.
pub fn erase(place: &Place, target: &EraseTarget, options: &EraseOptions) -> Result<EraseReport> {
    let EraseOptions { keys, resources, .. } = options;
    let (file, archive) = match options.confirmed {
        true => lock(place, keys, resources).map(|(file, archive)| (Some(file), archive))?,
        false => (None, Archive::open(place, keys)?.with_resources(resources.clone())),
    };
    archive.check_readable()?;
    archive.container().format_2("erased from").map_err(|error| archive.locate(error))?;
    let mut report = EraseReport::new(&archive, options.time.map_or_else(retention::now, Ok)?);
    let (erased, dropped);
    let removal = match target {
        EraseTarget::Rows { filter, table } => {
            erased = rows::find(&archive, filter, table.as_deref(), &mut report)?;
            Removal::Rows(&erased)
        }
        EraseTarget::Files(patterns) => {
            dropped = files::find_selected(&archive, patterns, &mut report)?;
            Removal::Files(&dropped)
        }
        EraseTarget::Expired => {
            dropped = files::find_expired(&archive, &mut report)?;
            Removal::Files(&dropped)
        }
    };
    if let Some(file) = file.filter(|_| !report.files.is_empty()) {
        check_is_allowed(&report, options).map_err(|error| archive.locate(error))?;
        carry_out(&file, &archive, &removal, options, &mut report)?;
    }
    Ok(report)
}

fn check_is_allowed(report: &EraseReport, options: &EraseOptions) -> Result<(), OperationError> {
    let uneditable = Vec::from_iter(report.files.iter().filter(|file| file.fate == Fate::Uneditable));
    if let Some(first) = uneditable.first() {
        return Err(OperationError::Uneditable(first_of(uneditable.len(), &first.path)));
    }
    let guarded = report.files.iter().filter(|_| !options.despite_retention);
    retention::refuse_retained(guarded.filter_map(|file| Some((file.path.as_str(), file.retained_until?))))
}

fn carry_out(
    file: &LockedFile,
    archive: &Archive,
    removal: &Removal<'_>,
    options: &EraseOptions,
    report: &mut EraseReport,
) -> Result<()> {
    let level = archive.container().format_2("erased from")?.level()?;
    let read = ReadOptions::default();
    let plan = ReadPlan::new(&Container::default(), level, None, &read, &options.keys, &options.resources);
    let erasure = Erasure { time: report.time, rows: report.rows, files: report.removed_files() };
    let successor = recode(file, archive, (&plan, level), removal, Some(erasure))?;
    report.notices.extend(file.has_other_names()?.then_some(Notice::OtherNamesKeepIt));
    let (archive_bytes, notices) = successor.commit()?;
    report.notices.extend(notices);
    report.archive_bytes = archive_bytes;
    report.is_done = true;
    Ok(())
}
