//! Compares two lists of files by their paths and digests.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use permafrost_model::Result;

use super::changes::{Layout, Pair, Task, park};
use super::{Change, Counts, Side};
use crate::error::arrow;
use crate::tree::{Selector, shown};
use crate::{FileKind, OperationError, StoredFile, TableReader};

/// The files of one batch of the table of changes, whose paths must fit in one array.
const BATCH_FILES: usize = 1 << 14;

/// A file, folder or link that one side lacks, or has with other content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// Its path, with U+FFFD for what is not UTF-8.
    pub path: String,
    /// What has become of it.
    pub change: Change,
}

/// What each side has under a path.
type Partners = (Vec<u8>, [Option<StoredFile>; 2]);

/// Whether the sides have lists of files, and not one table each that could be meant.
pub(super) fn is_all_to_compare(sides: &[Side; 2]) -> Result<bool> {
    let mut has_one_table = true;
    let mut has_lists = true;
    for Side { archives, .. } in sides {
        for member in 0..archives.len() {
            let archive = archives.borrow(member)?;
            archive.check_readable()?;
            has_one_table &= archive.tables()?.len() == 1;
            has_lists &= archive.files()?.all(|file| file.sha256.is_some() || file.kind != FileKind::File)
                && archive.tables()?.iter().all(|table| !table.table().sources.is_empty());
        }
    }
    Ok(has_lists && !has_one_table)
}

/// The files that differ, among those that no table has rows of.
pub(super) fn without_rows(sides: &[Side; 2]) -> Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    for (path, [old, new]) in partners(sides)? {
        let is_other = |file: &StoredFile| file.tables.is_empty() && file.kind != FileKind::Folder;
        let is_same = old.as_ref().map(content) == new.as_ref().map(content);
        if old.iter().chain(&new).any(is_other) && !is_same {
            changes.push(FileChange { path: shown(&path).into(), change: Change::between(old, new) });
        }
    }
    Ok(changes)
}

/// Whether a file is known to be missing on a side, or to have other bytes there.
pub(super) fn any_differs(sides: &[Side; 2]) -> Result<bool> {
    let partners = partners(sides)?;
    let has_digests =
        |side: usize| partners.iter().any(|(_, files)| files[side].iter().any(|own| own.sha256.is_some()));
    let differs = |(_, [old, new]): &Partners| old.as_ref().map(content) != new.as_ref().map(content);
    Ok(has_digests(0) && has_digests(1) && partners.iter().any(differs))
}

/// Returns the table of changes, whose key is the path.
pub(super) fn compare(sides: &[Side; 2]) -> Result<(TableReader, Counts)> {
    let partners = partners(sides)?;
    let is_unknown = |file: &&StoredFile| file.kind == FileKind::File && file.sha256.is_none();
    if let Some(file) = partners.iter().flat_map(|(_, files)| files.iter().flatten()).find(is_unknown) {
        return Err(OperationError::NoDigest(file.name().into()).into());
    }
    for Side { archives, .. } in sides {
        for member in 0..archives.len() {
            let archive = archives.borrow(member)?;
            if archive.tables()?.iter().any(|table| table.table().sources.is_empty()) {
                return Err(archive.locate(OperationError::NeedsFormat2("compared by its files")));
            }
        }
    }
    let schema = batch_of(&[], 0)?.schema();
    let others = Vec::from_iter((1..schema.fields().len()).map(|column| (column, [true; 2])));
    let layout = Layout::new(&schema, &[0], &others)?;
    let mut batches = partners.chunks(BATCH_FILES);
    let next = || {
        let Some(batch) = batches.next() else { return Ok(None) };
        let pairs =
            batch.iter().enumerate().map(|(row, (_, files))| files.each_ref().map(|own| own.as_ref().map(|_| row)));
        let changes = layout.changes(&[batch_of(batch, 0)?, batch_of(batch, 1)?], pairs.collect::<Vec<Pair>>());
        Ok(Some(Box::new(|| changes) as Task))
    };
    park(layout.schema.clone(), next, 1, sides[0].archives.resources())
}

fn content(file: &StoredFile) -> (&FileKind, Option<[u8; 32]>) {
    (&file.kind, file.sha256)
}

/// A row for each path, with what one side has there.
fn batch_of(partners: &[Partners], side: usize) -> Result<RecordBatch> {
    let files = || partners.iter().map(|(_, files)| files[side].as_ref());
    let texts = |text: fn(&StoredFile) -> Option<String>| {
        Arc::new(StringArray::from_iter(files().map(|file| text(file?)))) as ArrayRef
    };
    let kind = |file: &StoredFile| {
        Some(match &file.kind {
            FileKind::File => "file".to_owned(),
            FileKind::Folder => "folder".to_owned(),
            FileKind::Link(target) => format!("link to {}", target.escape_ascii()),
        })
    };
    let columns = [
        ("path", Arc::new(StringArray::from_iter_values(partners.iter().map(|(path, _)| shown(path)))) as ArrayRef),
        ("type", texts(kind)),
        ("bytes", Arc::new(UInt64Array::from_iter(files().map(|file| Some(file?.bytes))))),
        ("sha256", texts(|file| file.sha256.map(hex::encode))),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true))).map_err(arrow)
}

/// The files of both sides, in the order of their paths.
fn partners(sides: &[Side; 2]) -> Result<Vec<Partners>> {
    let [old, new] = [files_of(&sides[0])?, files_of(&sides[1])?];
    // Two folders are compared by what is in them, whatever they are called.
    let roots = root_of(&old).zip(root_of(&new)).filter(|(old, new)| old != new);
    let skipped = roots.map_or([0; 2], |(old, new)| [old.len() + 1, new.len() + 1]);
    // Several archives may each have a version of a file. Those pair up in order.
    let mut all = BTreeMap::<Vec<u8>, [Vec<StoredFile>; 2]>::new();
    for (side, files) in [old, new].into_iter().enumerate() {
        for file in files {
            let versions = &mut all.entry(file.path.get(skipped[side]..).unwrap_or(b".").to_vec()).or_default()[side];
            if versions.last().is_none_or(|earlier| content(earlier) != content(&file)) {
                versions.push(file);
            }
        }
    }
    let pair_up = |(path, versions): (Vec<u8>, [Vec<StoredFile>; 2])| {
        let count = versions[0].len().max(versions[1].len());
        let [mut old, mut new] = versions.map(Vec::into_iter);
        (0..count).map(move |_| (path.clone(), [old.next(), new.next()]))
    };
    Ok(all.into_iter().flat_map(pair_up).collect())
}

fn files_of(side: &Side) -> Result<Vec<StoredFile>> {
    let mut files = Vec::new();
    side.archives.list(|_, file| {
        files.push(file);
        Ok(())
    })?;
    if let Some(given) = &side.source {
        let selector = Selector::choose(given, |selector| Ok(files.iter().any(|file| selector.matches(&file.name()))))?;
        let selector = selector.ok_or_else(|| OperationError::NoSuchFile(given.clone()))?;
        files.retain(|file| selector.matches(&file.name()));
    }
    Ok(files)
}

/// The path of the entry that all others lie in, if there is one.
fn root_of(files: &[StoredFile]) -> Option<&[u8]> {
    let root = &files.iter().min_by_key(|file| file.path.len())?.path[..];
    let is_within =
        |file: &StoredFile| file.path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest[0] == b'/');
    files.iter().all(is_within).then_some(root)
}

impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}", self.path, self.change.name())
    }
}
