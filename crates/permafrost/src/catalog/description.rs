//! What opening an archive teaches: the columns of a catalog that are kept for as long as it does not change.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use permafrost_model::{Labels, Result, Summary};

use super::ranges::{Bound, ColumnRange, ranges_of};
use crate::audit::{Audit, type_name};
use crate::{Archive, FileKind, StoredFile};

/// The column of `archives` that tells which bytes were described.
pub(super) const VERSION: &str = "version";

/// An archive's rows in each table of a catalog, without the columns that tell where it is now.
#[derive(Clone)]
pub(super) struct Description {
    /// That of the archive's bytes. `None` if its contents are not known, or if it has none.
    pub(super) version: Option<String>,
    /// Those of `archives`, where it has one row, of `files` and of `columns`.
    pub(super) rows: [Vec<RecordBatch>; 3],
}

pub(super) type Column = (&'static str, ArrayRef);

/// What goes into an archive's own row. The default knows nothing.
#[derive(Default)]
struct Facts<'a> {
    summary: Option<&'a Summary>,
    audit: Option<&'a Audit>,
    files: Option<u64>,
    version: Option<&'a str>,
}

impl Description {
    pub(super) fn of(archive: &Archive, version: Option<String>, now: i64) -> Result<Self> {
        let audit = Audit { tables: Some(archive.tables()?), archive: archive.clone(), time: now, expired_files: None };
        let files = Vec::from_iter(archive.files()?.filter(|file| file.kind != FileKind::Folder));
        let mut columns = Vec::new();
        for table in audit.tables.iter().flatten() {
            columns.extend(ranges_of(table)?);
        }
        let facts = Facts {
            summary: Some(archive.summary()),
            audit: Some(&audit),
            files: Some(files.len() as u64),
            version: version.as_deref(),
        };
        let rows = [archive_row(&facts), file_rows(&files), column_rows(&columns)];
        Ok(Self { version, rows: rows.map(|columns| vec![batch(columns)]) })
    }

    /// Only what anyone can see of it.
    pub(super) fn of_locked(archive: &Archive) -> Self {
        let summary = Summary { labels: None, source_bytes: None, ..archive.summary().clone() };
        Self::without_contents(&Facts { summary: Some(&summary), ..Facts::default() })
    }

    /// For an archive that has never been opened.
    pub(super) fn unknown() -> Self {
        Self::without_contents(&Facts::default())
    }

    fn without_contents(facts: &Facts<'_>) -> Self {
        let rows = [archive_row(facts), file_rows(&[]), column_rows(&[])];
        Self { version: None, rows: rows.map(|columns| vec![batch(columns)]) }
    }
}

fn archive_row(Facts { summary, audit, files, version }: &Facts<'_>) -> Vec<Column> {
    let labels: Option<&Labels> = summary.and_then(|summary| summary.labels.as_ref());
    let slots = summary.map(|summary| summary.key_slots.join("; ")).filter(|slots| !slots.is_empty());
    vec![
        ("format", texts([summary.map(|summary| &summary.format)])),
        ("encrypted", flags([summary.map(|summary| !summary.key_slots.is_empty())])),
        ("key_slots", texts([slots])),
        ("partial", flags([summary.map(|summary| summary.partial)])),
        ("created", seconds([labels.map(|labels| labels.created)])),
        ("retention_days", counts([labels.map(|labels| labels.retention_days.into())])),
        ("retention_end", seconds([audit.and_then(Audit::retention_end)])),
        ("comment", texts([labels.map(|labels| &labels.comment)])),
        ("files", counts([*files])),
        ("rows", counts([audit.and_then(Audit::rows)])),
        ("source_bytes", counts([summary.and_then(|summary| summary.source_bytes)])),
        ("described", seconds([audit.map(|audit| audit.time)])),
        (VERSION, texts([*version])),
    ]
}

fn file_rows(files: &[StoredFile]) -> Vec<Column> {
    let each = || files.iter();
    vec![
        ("path", texts(each().map(|file| Some(file.name())))),
        ("type", texts(each().map(|file| Some(if file.kind == FileKind::File { "file" } else { "link" })))),
        ("bytes", counts(each().map(|file| Some(file.bytes)))),
        ("sha256", texts(each().map(|file| file.sha256.map(hex::encode)))),
        ("exact", flags(each().map(|file| Some(file.exact)))),
        ("modified", seconds(each().map(|file| file.modified.map(|time| time.seconds)))),
        ("stored", seconds(each().map(|file| Some(file.stored)))),
        ("retention_end", seconds(each().map(|file| file.retention_end))),
        ("tables", texts(each().map(|file| Some(file.tables.join(", ")).filter(|names| !names.is_empty())))),
        ("rows", counts(each().map(|file| Some(file.rows)))),
    ]
}

fn column_rows(columns: &[ColumnRange]) -> Vec<Column> {
    let each = || columns.iter();
    let numbers = |bound: fn(&ColumnRange) -> &Bound| Float64Array::from_iter(each().map(|own| bound(own).number));
    vec![
        ("table_name", texts(each().map(|column| Some(&column.table)))),
        ("column_name", texts(each().map(|column| Some(column.field.name())))),
        ("type", texts(each().map(|column| Some(type_name(&column.field))))),
        ("rows", counts(each().map(|column| Some(column.rows)))),
        ("nulls", counts(each().map(|column| column.nulls))),
        ("min_time", microseconds(each().map(|column| column.min.microseconds))),
        ("max_time", microseconds(each().map(|column| column.max.microseconds))),
        ("min_number", Arc::new(numbers(|column| &column.min))),
        ("max_number", Arc::new(numbers(|column| &column.max))),
        ("min_text", texts(each().map(|column| column.min.text.as_ref()))),
        ("max_text", texts(each().map(|column| column.max.text.as_ref()))),
    ]
}

/// The columns must be equally long.
fn batch(columns: Vec<Column>) -> RecordBatch {
    let columns = columns.into_iter().map(|(name, column)| (name, column, true));
    RecordBatch::try_from_iter_with_nullable(columns).expect("each column has a value for each row")
}

pub(super) fn texts(values: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> ArrayRef {
    Arc::new(StringArray::from_iter(values))
}

pub(super) fn flags(values: impl IntoIterator<Item = Option<bool>>) -> ArrayRef {
    Arc::new(BooleanArray::from(Vec::from_iter(values)))
}

pub(super) fn counts(values: impl IntoIterator<Item = Option<u64>>) -> ArrayRef {
    Arc::new(Int64Array::from_iter(values.into_iter().map(|count| count?.try_into().ok())))
}

pub(super) fn seconds(values: impl IntoIterator<Item = Option<i64>>) -> ArrayRef {
    microseconds(values.into_iter().map(|time| time.map(|seconds| i128::from(seconds) * 1_000_000)))
}

/// A time beyond the years 1 to 9999, which many programs cannot print, becomes the nearest within them.
fn microseconds(values: impl IntoIterator<Item = Option<i128>>) -> ArrayRef {
    const FIRST: i128 = -62_135_596_800_000_000;
    const LAST: i128 = 253_402_300_799_999_999;
    let times = values.into_iter().map(|time| time.map(|time| time.clamp(FIRST, LAST) as i64));
    Arc::new(TimestampMicrosecondArray::from_iter(times).with_timezone("UTC"))
}
