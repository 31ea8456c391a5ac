//! Codes an archive's rows and files anew, and proves that every value and byte which should stay has.

use std::collections::HashSet;
use std::sync::Arc;

use permafrost_io::v2::Writer;
use permafrost_model::{Erasure, Level, Result};
use permafrost_store::{Appendable, LockedFile, Sink};

use super::edits::entries_left;
use super::remains::Remains;
use super::table::{Method, TableRewrite};
use super::{Removal, Successor};
use crate::container::Destination;
use crate::tree::Entry;
use crate::verify::{decode_all, scans_agree};
use crate::write::folder::{Carried, Changes, FolderOptions, Relocation, TreeWriter, Walk, is_of_content};
use crate::write::{FreezeReport, ReadPlan};
use crate::{Archive, Notice, OperationError, Query};

/// What the new archive will hold.
struct Recoding<'a> {
    old: Archive,
    tables: Vec<Arc<Remains>>,
    entries: Vec<Entry>,
    erasure: Option<Erasure>,
    plan: &'a ReadPlan,
    level: Level,
}

/// Writes the `old` archive in `file` anew. With an `erasure` to record, tables that lose no file keep their chunks.
///
/// Text is otherwise read again, so that small sources come to share chunks. The options with which it was first read
/// are not stored, so a table that now reads differently is written once more, with its chunks as they are cut.
pub(crate) fn recode(
    file: &LockedFile,
    old: &Archive,
    (plan, level): (&ReadPlan, Level),
    removal: &Removal<'_>,
    erasure: Option<Erasure>,
) -> Result<Successor> {
    let old = old.clone().with_resources(plan.for_listed_files().budget.resources);
    let tables =
        old.tables()?.iter().map(|table| Remains::of(table, removal).map(Arc::new)).collect::<Result<Vec<_>>>()?;
    let entries = entries_left(&old, removal, tables.iter().map(Arc::as_ref))?;
    let is_reread = |table: &Remains| erasure.is_none() || (table.has_changed() && !table.is_edited);
    let mut methods =
        Vec::from_iter(tables.iter().map(|table| if is_reread(table) { Method::Reread } else { Method::Copy }));
    let recoding = Recoding { old, tables, entries, erasure, plan, level };
    let mut notices = Vec::new();
    loop {
        let (file, sink) = file.successor()?;
        let failed = match recoding.write(sink, &methods)? {
            Ok(positions) => recoding.prove(&file, &positions)?,
            Err(table) => vec![table],
        };
        if failed.is_empty() {
            notices.extend(recoding.old.healed().into_iter().map(Notice::Healed));
            return Ok(Successor { file, notices });
        }
        for position in failed {
            let table = recoding.tables[position].old.table().name.clone();
            if std::mem::replace(&mut methods[position], Method::Copy) == Method::Copy {
                return Err(recoding.old.locate(OperationError::RewriteDiffers(table)));
            }
            notices.extend(erasure.is_none().then_some(Notice::ChunksKept { table }));
        }
    }
}

impl Recoding<'_> {
    /// Gives the new position of each table that stays, or else the old one of a table that could not be read again.
    fn write(&self, sink: Box<dyn Sink>, methods: &[Method]) -> Result<Result<Vec<Option<usize>>, usize>> {
        let Self { old, tables, plan, level, .. } = self;
        plan.budget.resources.progress.begin("rewriting", Some(tables.iter().map(|own| own.old.table().rows).sum()));
        let mut writer = Writer::succeeding(old.container().format_2("compacted")?, sink, *level)?;
        let mut labels = old.summary().labels.clone().unwrap_or_default();
        labels.erasures.extend(self.erasure);
        let created = labels.created;
        writer.set_labels(labels);

        let mut paths = HashSet::from_iter(self.entries.iter().map(|entry| entry.path.to_vec()));
        let mut rewrites = Vec::new();
        for (position, (table, method)) in tables.iter().zip(methods).enumerate() {
            let mut rewrite = TableRewrite::new(table.clone(), plan, *method, &mut paths)?;
            if !rewrite.is_empty() {
                match Destination::New(&mut writer).write(None, &mut rewrite) {
                    Err(error) if is_of_content(&error) && *method == Method::Reread => return Ok(Err(position)),
                    outcome => rewrite.position = Some(outcome?.0),
                }
            }
            rewrites.push(rewrite);
        }
        let mut carried =
            Carried { archive: old.clone(), entries: self.entries.clone(), relocation: Relocation::default() };
        TableRewrite::move_files(&rewrites, &mut carried)?;
        let mut files = TreeWriter::survey(Walk::default(), plan, &FolderOptions::default(), None)?;
        files.carry(carried);
        let destination = &mut Destination::New(&mut writer);
        files.finish(destination, None, Changes::default(), (created, *level), &mut FreezeReport::default())?;
        writer.finish()?;
        Ok(Ok(rewrites.iter().map(|rewrite| rewrite.position).collect()))
    }

    /// The old positions of the tables whose values are not the same in the new archive. With none, every file has
    /// been checked against its digest too.
    fn prove(&self, file: &LockedFile, positions: &[Option<usize>]) -> Result<Vec<usize>> {
        let new = Archive::from_object(file.object()?, &self.plan.keys)?.named(self.old.name());
        let new = new.with_resources(self.plan.budget.resources.clone());
        let mut failed = Vec::new();
        for (at, (remains, position)) in self.tables.iter().zip(positions).enumerate() {
            let Some(table) = position.map(|position| new.table_at(position)).transpose()?.flatten() else { continue };
            let compare = || {
                let before = remains.old.with_schema(remains.schema.clone()).scan_without(remains.left_out.clone())?;
                scans_agree(before, table.with_schema(remains.schema.clone()).scan(&Query::default())?)
            };
            match compare() {
                Ok(true) => {}
                Err(error) if !is_of_content(&error) => return Err(error),
                _ => failed.push(at),
            }
        }
        if failed.is_empty() {
            decode_all(&new)?;
        }
        Ok(failed)
    }
}
