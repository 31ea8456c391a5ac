//! An append to format 2, which grows in place, and is written anew only to drop rows or overhead.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use permafrost_io::v2::Appender;
use permafrost_io::v2::files::Role;
use permafrost_model::{Level, Quant, Result};
use permafrost_store::{Appendable, LockedFile};
use permafrost_tables::TextTable;

use super::append::narrow_to;
use super::folder::{Changes, Outcome, Routed, TreeWriter, check_none_was_edited, route};
use super::rewrite::{DroppedFiles, Removal, Successor, recode};
use super::{Append, AppendOptions, FreezeReport, Joining, ReadPlan};
use crate::container::Destination;
use crate::names::{base_name, stem};
use crate::tree::{Contents, Entry};
use crate::{Archive, Container, Notice, OperationError, Place};

/// Less overhead than this is not worth a rewrite, however small the archive is.
const MIN_OVERHEAD: u64 = 16 << 10;

/// A locked file that a writer borrows.
type Shared = Arc<Mutex<LockedFile>>;

/// What one append adds.
struct Growth<'a> {
    routed: Routed,
    changes: Changes,
    /// The table for the named inputs.
    table: Option<String>,
    plan: &'a ReadPlan,
    level: Level,
    options: &'a AppendOptions,
}

pub(crate) fn grow(Append { mut file, archive, inputs, options }: Append<'_>) -> Result<FreezeReport> {
    let place = archive.place().ok_or(OperationError::NeedsFile)?;
    let level = options.level.map_or_else(|| archive.container().format_2("added to")?.level(), Ok)?;
    let plan = options.plan(&Container::default(), level);
    if !options.allow_repeats {
        check_none_was_edited(&inputs, archive)?;
    }
    let mut routed = route(inputs, &plan, &options.folders, (place, &*archive.tree()?), false)?;
    let mut changes = Changes::find(&mut routed, archive, options)?;
    let passed_over = std::mem::take(&mut changes.notices);
    let (unchanged_files, replaced_files) = (changes.unchanged, changes.replaced);
    // A new time alone is no reason to change an archive that may be mirrored elsewhere.
    if routed.tables.is_empty() && routed.walk.members.is_empty() && (!options.replace || changes.updates.is_empty()) {
        let tables = archive.tables()?.iter().map(|table| table.table().clone()).collect();
        return Ok(FreezeReport {
            tables,
            unchanged_files,
            notices: passed_over,
            archive_bytes: archive.summary().bytes,
            ..FreezeReport::default()
        });
    }
    let is_narrowed = narrow_to(&mut file, archive, routed.walk.access)?;
    let table = match (&options.table, routed.tables.is_empty() || archive.tables()?.is_empty()) {
        (None, false) => Some(archive.table(None)?.table().name.clone()),
        (given, _) => given.clone(),
    };
    let growth = Growth { routed, changes, table, plan: &plan, level, options };

    let mut report = if growth.changes.dropped.is_empty() {
        let file = Shared::new(file.into());
        let mut report = growth.write(&file, archive)?;
        let file = file.lock().unwrap_or_else(PoisonError::into_inner);
        compact_if_due(&file, place, (&plan, level), options, &mut report);
        report
    } else {
        let Successor { file: successor, notices } =
            recode(&file, archive, (&plan, level), &Removal::Files(&growth.changes.dropped), None)?;
        let rest = Archive::from_object(successor.object()?, &options.keys)?.named(archive.name());
        let successor = Shared::new(successor.into());
        let mut report = growth.write(&successor, &rest)?;
        successor.lock().unwrap_or_else(PoisonError::into_inner).promote()?;
        report.notices.extend(notices);
        report
    };
    report.notices.extend(passed_over.into_iter().chain(is_narrowed.then_some(Notice::AccessNarrowed)));
    Ok(FreezeReport { unchanged_files, replaced_files, ..report })
}

impl Growth<'_> {
    fn write(self, file: &Shared, archive: &Archive) -> Result<FreezeReport> {
        let Self { routed: Routed { tables: mut inputs, walk }, mut changes, table, plan, level, options } = self;
        let keys = options.keys.for_archive(archive.is_encrypted());
        let mut tree = TreeWriter::survey(walk, plan, &options.folders, options.table.as_deref())?;
        // A rewrite has moved what the updates were copied from.
        let stored = archive.tree()?;
        let update = |old: &Entry| Some(Entry { attributes: old.attributes, ..stored.find(&old.path)?.clone() });
        changes.updates = changes.updates.iter().filter_map(update).collect();
        tree.follow_moves(&mut changes, &stored);
        let mut lineage = options.lineage(archive)?;
        let (mut appender, mut report) = loop {
            let mut appender = Appender::open(Box::new(file.clone()), &keys).map_err(|error| archive.locate(error))?;
            appender.set_level(level);
            let mut report = FreezeReport::default();
            let destination = &mut Destination::Growing(&mut appender);
            if let Outcome::Written = tree.write_tables(destination, Some(archive), &mut lineage, &mut report)? {
                break (appender, report);
            }
        };
        let destination = &mut Destination::Growing(&mut appender);
        let mut archives = Vec::new();
        inputs.open_first(plan, None)?;
        if let Some(first) = inputs.table_names().first() {
            let name = table.unwrap_or_else(|| stem(base_name(first)).to_owned());
            let stored = archive.tables()?.into_iter().find(|table| table.table().name == name);
            let joining = stored.clone().map_or_else(|| Joining::New(name.clone()), Joining::Stored);
            let mut chain = options.chain(plan, archive, inputs, lineage, joining)?;
            let (position, written) = destination.write(stored.as_ref(), &mut chain)?;
            tree.follow(&chain, &written.0, position);
            archives = plan.take_opened_trees();
            let (named, _) = chain.close_append(written)?;
            report.notices.extend(named.notices);
            report
                .notices
                .extend((stored.is_none() && changes.dropped.is_empty()).then_some(Notice::NewTable { table: name }));
            report.source_bytes += named.source_bytes;
            let before = stored.map_or(0, |stored| stored.table().rows);
            named.tables.into_iter().for_each(|table| report.add_table(table, named.chunks, before));
            lineage = chain.sources.lineage;
        }
        archives.extend(plan.take_opened_trees());
        if let Some(encrypted) = archives.iter().find(|input| input.is_encrypted() && !archive.is_encrypted()) {
            return Err(encrypted.locate(OperationError::WouldDecrypt));
        }
        archives.iter().flat_map(|input| &input.summary().labels).for_each(|labels| lineage.inherit(labels));
        tree.carry_inputs(archives, true)?;
        tree.finish(destination, Some(archive), changes, (lineage.now, level), &mut report)?;

        let stored = archive.tables()?;
        let tables = report.tables.iter().chain(stored.iter().map(|table| table.table()));
        TextTable::check_types_are_used(
            &options.read.text,
            &Vec::from_iter(tables.map(|table| table.schema.as_ref())),
        )?;
        options.resources.cancel.check()?;
        appender.writer().set_labels(lineage.labels(None, None, Quant::None, true));
        Ok(FreezeReport { archive_bytes: appender.finish()?, ..report })
    }
}

/// The append is committed by now, so a failure here is only told.
fn compact_if_due(
    file: &LockedFile,
    place: &Place,
    how: (&ReadPlan, Level),
    options: &AppendOptions,
    report: &mut FreezeReport,
) {
    let compact = || -> Result<Option<u64>> {
        let archive = Archive::open_at(place, file.object()?, &options.keys)?.with_resources(options.resources.clone());
        let overhead =
            archive.container().format_2("compacted")?.append_overhead()? + replaced_bytes(&archive, report)?;
        if overhead < MIN_OVERHEAD.max(archive.summary().bytes / 2) {
            return Ok(None);
        }
        let successor = recode(file, &archive, how, &Removal::Files(&DroppedFiles::default()), None)?;
        successor.commit().map(|(bytes, _)| Some(bytes))
    };
    match if options.never_compact { Ok(None) } else { compact() } {
        Ok(Some(after)) => {
            report.notices.push(Notice::Compacted { before: report.archive_bytes, after });
            report.archive_bytes = after;
        }
        Ok(None) => {}
        Err(error) => report.notices.push(Notice::NotCompacted { why: error.fact() }),
    }
}

/// About how much of the archive holds plain bytes that no file has any more.
fn replaced_bytes(archive: &Archive, report: &FreezeReport) -> Result<u64> {
    let Some(blocks) = archive.own_table(Role::Bytes)?.filter(|_| report.files > 0) else { return Ok(0) };
    let tree = archive.tree()?;
    let plain = tree.entries.iter().flat_map(Entry::extents).filter(|extent| extent.source.is_none());
    let used: u64 = HashSet::<(u64, u64)>::from_iter(plain.map(|extent| (extent.start, extent.length)))
        .iter()
        .map(|(_, length)| length)
        .sum();
    let all = Contents::plain_length(archive)?.max(1);
    let stored: u64 = blocks.chunks()?.iter().map(|chunk| chunk.position.end - chunk.position.start).sum();
    Ok((u128::from(stored) * u128::from(all.saturating_sub(used)) / u128::from(all)) as u64)
}
