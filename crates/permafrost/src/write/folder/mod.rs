//! Stores files: those of folders, those that are no tables, and the bytes of documents.
//!
//! Every file is read twice. The survey takes its digest and looks at what it is. Then the tables are written, one
//! after another, and last the list of files and the plain bytes, which have whatever no table took.

mod carrying;
mod changes;
mod digests;
mod dump_advice;
mod examiner;
mod feed;
mod grouping;
mod list;
mod member;
mod moves;
mod pack;
mod plain;
mod promise;
mod relocation;
mod routing;
mod summary;
mod survey;
mod walk;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use permafrost_io::v2::files::Role;
use permafrost_model::{Error, Level, Result, Table};
use permafrost_tables::Format;

pub(crate) use self::carrying::Carried;
use self::carrying::{add_settled, read_carried};
pub(crate) use self::changes::{Changes, check_none_was_edited};
use self::feed::{FolderFeed, OpenFile, Placement};
use self::grouping::{Group, first_stranger, group};
use self::list::ListFeed;
use self::member::Naming;
pub(crate) use self::member::{Body, Member};
pub(crate) use self::pack::{Move, Pack, Packable};
use self::plain::{BlockFeed, lay_out, read_supplies};
pub(crate) use self::relocation::Relocation;
pub(crate) use self::routing::{MANY_SOURCES, Routed, route};
pub(crate) use self::survey::is_of_content;
use self::survey::{Reading, Survey};
pub(crate) use self::walk::Walk;
use super::input::Inputs;
use super::lineage::Lineage;
use super::{Chain, FreezeReport, Joining, ReadPlan};
use crate::container::Destination;
use crate::tree::{Contents, Entry, RowSpan, SourceId};
use crate::{Archive, Notice};

/// Each failure writes all tables again. After so many in one table, its other files are not tried.
const MAX_FAILURES: usize = 3;
/// Repacking is worth a note if it saves this much.
const NOTABLE_SAVING: u64 = 256 << 10;

/// What to do with the files of a folder.
#[derive(Clone, Debug, Default)]
pub struct FolderOptions {
    /// Globs of the files and folders to leave out. Each is matched against the end of a path.
    pub exclude: Vec<String>,
    /// Stores Parquet, Arrow, gzip and Zstandard files by their content. They come back equivalent, not identical.
    pub repack: bool,
}

/// The files of one freeze or append.
pub(crate) struct TreeWriter {
    walk: Walk,
    survey: Survey,
    plan: ReadPlan,
    table: Option<String>,
    /// The files that turned out to be no tables, and how often each table has failed.
    demoted: HashSet<usize>,
    failures: HashMap<String, usize>,
    /// The files that are stored under other paths, and where the tables hold them.
    moved: HashMap<usize, Placement>,
    attempt: Attempt,
}

/// What must be done again if the archive is begun again.
#[derive(Default)]
struct Attempt {
    placements: Vec<Placement>,
    carried: Vec<Carried>,
    /// The position of each source that was copied from an archive with files.
    copied: Vec<(Archive, HashMap<SourceId, SourceId>)>,
    /// The members before the documents.
    surveyed: usize,
    notices: Vec<Notice>,
    tables: usize,
}

/// Whether the tables are written, or the archive must be begun again without a file that failed.
pub(crate) enum Outcome {
    Written,
    /// For an output that cannot be begun again, this is the end.
    Again(Error),
}

impl TreeWriter {
    /// Reads every file once. `table` joins all that are tables.
    pub(crate) fn survey(
        mut walk: Walk,
        plan: &ReadPlan,
        options: &FolderOptions,
        table: Option<&str>,
    ) -> Result<Self> {
        let mut survey = Survey::default();
        survey.add(&mut walk, 0, plan, options.repack)?;
        if table.is_some() && survey.units.iter().any(|unit| matches!(unit.reading, Reading::Dump(_))) {
            survey.notices.push(Notice::DumpKeepsItsTables);
        }
        Ok(Self {
            walk,
            survey,
            plan: plan.clone(),
            table: table.map(str::to_owned),
            demoted: HashSet::new(),
            failures: HashMap::new(),
            moved: HashMap::new(),
            attempt: Attempt::default(),
        })
    }

    /// Writes the tables of the files, which may join those of the `archive` that is added to.
    pub(crate) fn write_tables(
        &mut self,
        destination: &mut Destination<'_>,
        archive: Option<&Archive>,
        lineage: &mut Lineage,
        report: &mut FreezeReport,
    ) -> Result<Outcome> {
        let surveyed = self.walk.members.len();
        self.attempt = Attempt { placements: vec![Placement::default(); surveyed], surveyed, ..Attempt::default() };
        if self.survey.units.is_empty() {
            return Ok(Outcome::Written);
        }
        let is_due = |file| !self.demoted.contains(file) && !self.moved.contains_key(file);
        let units = self.survey.units.iter().filter(|unit| is_due(&unit.file));
        let groups = group(units, &self.walk.members, self.table.as_deref(), archive)?;
        let total = self.walk.members.iter().map(Member::content_bytes).sum();
        self.plan.budget.resources.progress.begin("compressing", Some(total));
        let mut open_file = OpenFile::default();
        for Group { name, stored, units } in groups {
            let suspects = Suspects::among(&units);
            let stranger = first_stranger(&units).map(|unit| self.walk.members[unit.file].name().into());
            self.attempt.notices.extend(stranger.map(|file| Notice::NoSharedColumn { file, table: name.clone() }));
            let mut chain = match &stored {
                Some(stored) => Chain::after(&self.plan, Inputs::default(), lineage.clone(), stored, true)?,
                None => Chain::new(&self.plan, Inputs::default(), lineage.clone(), Joining::New(name.clone()))?,
            };
            chain.expect_listed(&name);
            let mut feed = FolderFeed::new(chain, &self.walk, units, &self.plan, &mut open_file);
            let written = match feed.has_source() {
                Ok(false) => continue,
                found => found.and_then(|_| destination.write(stored.as_ref(), &mut feed)),
            };
            let (position, (table, chunks)) = match written {
                Err(error) if is_of_content(&error) => {
                    let failures = self.failures.entry(name).or_default();
                    *failures += 1;
                    let culprits = suspects.narrow(feed.culprits(), *failures <= MAX_FAILURES);
                    self.survey.notices.push(Notice::NoTable { files: culprits.len(), why: error.fact() });
                    self.demoted.extend(culprits);
                    return Ok(Outcome::Again(error));
                }
                outcome => outcome?,
            };
            let old_name = stored.as_ref().map(|stored| stored.table().name.clone()).filter(|old| *old != name);
            self.attempt.notices.extend(old_name.map(|from| Notice::TableRenamed { from, to: name.clone() }));
            self.attempt.notices.extend(feed.chain.notices(&table));
            self.attempt.tables += 1;
            *lineage = feed.chain.sources.lineage.clone();
            feed.place(&table, position, &mut self.attempt.placements);
            report.add_table(table, chunks, stored.map_or(0, |stored| stored.table().rows));
        }
        Ok(Outcome::Written)
    }

    /// Takes note of the documents and the archives that a chain has read into the table at this position.
    pub(crate) fn follow(&mut self, chain: &Chain, table: &Table, position: usize) {
        let id = |source: usize| SourceId { table: position as u32, source: source as u32 };
        for (origin, source) in &chain.documents {
            let Some(body) = &origin.kept else { continue };
            let (bytes, sha256) = origin.fingerprint.get();
            let span = RowSpan { source: id(*source), first_row: 0, rows: table.sources[*source].rows };
            let is_other_sheet = |last: &&mut Member| {
                last.origin == Naming::Document
                    && (&*last.entry.path, last.entry.sha256) == (origin.name.as_bytes(), sha256)
            };
            match self.walk.members.last_mut().filter(is_other_sheet) {
                Some(last) => last.entry.rows = last.entry.rows.iter().copied().chain([span]).collect(),
                None => {
                    let entry = Entry {
                        path: origin.name.as_bytes().into(),
                        bytes,
                        sha256,
                        rows: [span].into(),
                        ..Entry::default()
                    };
                    self.walk.members.push(Member::new(entry, body.clone(), Naming::Document));
                }
            }
        }
        for (copied, positions) in &chain.copies {
            let old = |source| SourceId { table: copied.index() as u32, source };
            let pairs = (0..).zip(positions).map(|(source, new)| (old(source), id(*new)));
            match self.attempt.copied.last_mut().filter(|(last, _)| last.is_same(&copied.archive)) {
                Some((_, known)) => known.extend(pairs),
                None => self.attempt.copied.push((copied.archive.clone(), pairs.collect())),
            }
        }
    }

    /// Takes along the files of the archives that were opened as inputs. All their tables have been followed.
    pub(crate) fn carry_inputs(&mut self, archives: Vec<Archive>, is_whole: bool) -> Result<()> {
        let none = HashMap::new();
        for archive in archives {
            let copied = self.attempt.copied.iter().find(|(own, _)| own.is_same(&archive));
            self.attempt.carried.push(Carried::of_copy(
                &archive,
                copied.map_or(&none, |(_, sources)| sources),
                is_whole,
            )?);
        }
        Ok(())
    }

    pub(crate) fn carry(&mut self, carried: Carried) {
        self.attempt.carried.extend(Some(carried).filter(|carried| !carried.entries.is_empty()));
    }

    /// Writes the list and the plain bytes, after those of the `archive` that is added to. Files are stored `now`.
    pub(crate) fn finish(
        mut self,
        destination: &mut Destination<'_>,
        archive: Option<&Archive>,
        changes: Changes,
        (now, level): (i64, Level),
        report: &mut FreezeReport,
    ) -> Result<()> {
        let Attempt { mut placements, mut carried, surveyed, mut notices, tables, .. } =
            std::mem::take(&mut self.attempt);
        if self.walk.members.is_empty() && carried.is_empty() && changes.updates.is_empty() {
            return Ok(());
        }
        self.survey_documents(surveyed)?;
        placements.resize(self.walk.members.len(), Placement::default());
        self.moved.drain().for_each(|(file, placement)| placements[file] = placement);
        let stored = archive.map(Archive::tree).transpose()?.unwrap_or_default();
        let plain_start = archive.map_or(Ok(0), Contents::plain_length)?;
        let mut plain_end = plain_start;
        let supplies = lay_out(&mut self.walk.members, placements, stored.entries.iter(), &mut plain_end);
        let mut carried_extents = Vec::new();
        for Carried { entries, relocation, .. } in &mut carried {
            carried_extents.push(std::mem::take(relocation).apply(entries, &mut plain_end));
        }
        notices.append(&mut self.survey.notices);
        report.notices.extend(self.summary(surveyed, tables).into_iter().chain(summary::condense(notices)));
        let files = self.walk.members[..surveyed].iter().map(|member| &member.entry).filter(|entry| entry.is_file());
        let all_files =
            files.chain(carried.iter().flat_map(|carried| &carried.entries).filter(|entry| entry.is_file()));
        report.files += all_files.clone().count() as u64;
        let documents = self.walk.members[surveyed..].iter().map(|member| &member.entry);
        report.source_bytes += all_files.chain(documents).map(|entry| entry.bytes).sum::<u64>();

        let mut entries = changes.updates;
        let mut others = Vec::new();
        for (at, member) in self.walk.members.iter_mut().enumerate() {
            // Reading the member again takes its path, its kind and its length, and nothing else of its entry.
            let Entry { path, kind, bytes, .. } = &member.entry;
            let rest = Entry { path: path.clone(), kind: kind.clone(), bytes: *bytes, ..Entry::default() };
            let entry = Entry { stored: now, ..std::mem::replace(&mut member.entry, rest) };
            if at < surveyed { &mut entries } else { &mut others }.push(entry);
        }
        others.extend(carried.iter_mut().flat_map(|carried| std::mem::take(&mut carried.entries)));
        add_settled(&mut entries, others, &stored)?;

        // The list comes first, so that an archive that is cut short still has the names for the bytes that are left.
        let list = archive.map(|archive| archive.own_table(Role::List)).transpose()?.flatten();
        let mut feed = ListFeed::new(entries, &stored, list.as_ref().map_or(0, |list| list.table().rows), now);
        destination.write(list.as_ref(), &mut feed)?;
        if plain_end > plain_start {
            let recipes = self.survey.recipes.take().unwrap_or_else(|| Arc::new(Bytes::new()));
            let mut bytes: Box<dyn Read> = Box::new(read_supplies(&self.walk, recipes, supplies));
            for (carried, extents) in carried.iter().zip(carried_extents) {
                bytes = Box::new(bytes.chain(read_carried(carried.archive.clone(), extents)));
            }
            let blocks = archive.map(|archive| archive.own_table(Role::Bytes)).transpose()?.flatten();
            let rows = blocks.as_ref().map_or(0, |blocks| blocks.table().rows);
            let resources = &self.plan.budget.resources;
            destination
                .write(blocks.as_ref(), &mut BlockFeed::new(bytes, plain_start..plain_end, rows, level, resources))?;
        }
        self.walk.check_unchanged()
    }

    /// A document's tables were read from the bytes that it had then, which must be those that are kept.
    fn survey_documents(&mut self, first: usize) -> Result<()> {
        let digests = Vec::from_iter(self.walk.members[first..].iter().map(|member| member.entry.sha256));
        self.survey.add(&mut self.walk, first, &self.plan, false)?;
        let mut documents = self.walk.members[first..].iter().zip(digests);
        documents
            .find(|(member, digest)| member.entry.sha256 != *digest)
            .map_or(Ok(()), |(member, _)| Err(member.changed()))
    }

    fn summary(&self, surveyed: usize, tables: usize) -> Vec<Notice> {
        let files = self.walk.members[..surveyed].iter().filter(|member| member.entry.is_file());
        let in_tables = files.clone().filter(|member| !member.entry.rows.is_empty()).count();
        let others = files.clone().filter(|member| member.entry.rows.is_empty());
        let named = others.clone().filter(|member| member.origin == Naming::Named);
        let mut notices =
            summary::condense(named.map(|member| Notice::StoredAsBytes { file: member.name().into() }).collect());
        if files.clone().any(|member| member.origin != Naming::Named) {
            let repacked = files.filter(|member| !member.entry.is_exact()).count();
            notices.push(Notice::FilesStored { in_tables, tables, as_bytes: others.count(), repacked });
        }
        let bytes = self.survey.repackable_bytes;
        notices.extend((bytes >= NOTABLE_SAVING).then_some(Notice::RepackWouldSave { bytes }));
        notices.extend(self.walk.met_archive.then_some(Notice::ArchiveLeftOut));
        notices
    }
}

/// The files that a table's failure may be due to.
struct Suspects {
    all: Vec<usize>,
    /// A JSON document is found to be broken only once its table has ended.
    documents: Vec<usize>,
}

impl Suspects {
    fn among(units: &[survey::Unit]) -> Self {
        let documents =
            units.iter().filter(|unit| matches!(&unit.reading, Reading::Text(probe) if probe.format == Format::Json));
        Self { all: units.iter().map(|unit| unit.file).collect(), documents: documents.map(|unit| unit.file).collect() }
    }

    fn narrow(self, culprits: Vec<usize>, may_try_again: bool) -> Vec<usize> {
        let narrower = [culprits, self.documents].into_iter().find(|files| may_try_again && !files.is_empty());
        narrower.unwrap_or(self.all)
    }
}

fn own_table(role: Role, rows: u64) -> Table {
    Table {
        name: role.table_name().to_owned(),
        schema: role.schema(),
        rows,
        sources: Vec::new(),
        losses: Vec::new(),
        partitioned_by: Vec::new(),
    }
}
