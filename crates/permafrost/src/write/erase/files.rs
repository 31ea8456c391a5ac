//! Finds the files that go whole.

use std::collections::HashSet;

use permafrost_model::Result;

use super::{EraseReport, Fate};
use crate::tree::{Entry, Kind, Selector, SourceId, shown};
use crate::write::rewrite::{DroppedFiles, entry_of};
use crate::{Archive, Notice, OperationError, retention};

/// The sources that are files by themselves as entries, each with the name of its table.
pub(super) fn named_files(archive: &Archive) -> Result<Vec<(String, Entry)>> {
    let created = archive.summary().labels.as_ref().map_or(0, |labels| labels.created);
    let mut files = Vec::new();
    for table in archive.tables()? {
        for (source, own) in (0..).zip(&table.table().sources).filter(|(_, own)| !own.is_listed()) {
            let entry = entry_of(own, SourceId { table: table.index() as u32, source }, created);
            let kind = if own.exact { Kind::File } else { Kind::Values };
            files.push((table.table().name.clone(), Entry { kind, ..entry }));
        }
    }
    Ok(files)
}

pub(super) fn find_selected<'a>(
    archive: &Archive,
    patterns: &'a [String],
    report: &mut EraseReport,
) -> Result<DroppedFiles> {
    let paths = Vec::from_iter(archive.files()?.map(|file| file.name().into_owned()));
    let choose = |given: &'a str| {
        let selector = Selector::choose(given, |selector| Ok(paths.iter().any(|path| selector.matches(path))))?;
        // Once `a[1].txt` has gone, the same command must not take `a1.txt`.
        let looks_like_a_name = given.contains(['[', '{', '\\']) && !given.contains(['*', '?']);
        let selector = selector.filter(|selector| !(looks_like_a_name && matches!(selector, Selector::Glob(_))));
        selector.ok_or_else(|| archive.locate(OperationError::NoSuchFile(given.to_owned())))
    };
    let selectors = patterns.iter().map(String::as_str).map(choose).collect::<Result<Vec<_>>>()?;
    let goes = |file: &Entry| selectors.iter().any(|selector| selector.matches(&shown(&file.path)));
    let dropped = find(archive, goes, report)?;

    let tree = archive.tree()?;
    let named = named_files(archive)?;
    let files = named.iter().map(|(_, file)| file).chain(&tree.entries).filter(|file| file.bytes > 0);
    let (going, staying): (Vec<_>, Vec<_>) = files.partition(|file| goes(file));
    let digests = HashSet::<_>::from_iter(going.iter().map(|file| file.content_sha256()));
    let copies = Vec::from_iter(staying.into_iter().filter(|file| digests.contains(&file.content_sha256())));
    let notice = |first: &&Entry| Notice::CopiesStay { count: copies.len(), first: shown(&first.path).into() };
    report.notices.extend(copies.first().map(notice));
    Ok(dropped)
}

pub(super) fn find_expired(archive: &Archive, report: &mut EraseReport) -> Result<DroppedFiles> {
    let (labels, now) = (report.labels.clone(), report.time);
    report.notices.extend((labels.retention_days == 0).then_some(Notice::NoRetention));
    find(archive, |file| retention::has_expired(retention::end(&labels, Some(file.stored)), now), report)
}

fn find(archive: &Archive, goes: impl Fn(&Entry) -> bool, report: &mut EraseReport) -> Result<DroppedFiles> {
    let mut dropped = DroppedFiles::default();
    let mut note = |file: &Entry| report.add(file, Fate::Removed, file.rows.iter().map(|span| span.rows).sum());
    for (table, file) in named_files(archive)?.into_iter().filter(|(_, file)| goes(file)) {
        dropped.named.insert((table, shown(&file.path).into()));
        note(&file);
    }
    let tree = archive.tree()?;
    // A folder stays for as long as anything in it does.
    for file in tree.entries.iter().filter(|file| goes(file) && tree.below(&file.path).iter().all(&goes)) {
        dropped.listed.insert(file.path.to_vec());
        note(file);
    }
    Ok(dropped)
}
