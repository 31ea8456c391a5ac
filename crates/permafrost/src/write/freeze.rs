//! Writes a new archive.

use std::collections::HashSet;

use permafrost_crypto::Keyring;
use permafrost_model::{Feed, Labels, Level, Quant, Result, Table, total_bytes};
use permafrost_store::{Access, Overwrite};
use permafrost_tables::TextTable;

use super::folder::{Changes, FolderOptions, Outcome, Routed, TreeWriter, route};
use super::input::{Inputs, Part};
use super::lineage::Lineage;
use super::parked::Parked;
use super::partition::partition;
use super::plan::FreezePlan;
use super::rounding::Rounded;
use super::{Chain, Input, Joining, ReadOptions};
use crate::container::Writer;
use crate::names::Names;
use crate::tree::{Kind, Tree};
use crate::{Archive, Container, Keys, Notice, OperationError, Place, Resources, TableReader, jzm};

/// How to freeze. The default writes format 2 and loses nothing.
#[derive(Clone, Debug, Default)]
pub struct FreezeOptions {
    /// The archive's format.
    pub container: Container,
    /// The trade between speed and size.
    pub level: Level,
    /// The most rows in a chunk.
    pub chunk_rows: Option<usize>,
    /// Makes all inputs the sources of one table with this name. If the only input has several tables and one has
    /// this name, picks that one.
    pub table: Option<String>,
    /// How to read the inputs.
    pub read: ReadOptions,
    /// What to do with the files of folders.
    pub folders: FolderOptions,
    /// How much precision to give up.
    pub quant: Quant,
    /// The columns by which to group the rows.
    pub partition_by: Vec<String>,
    /// Leaves the rows in their order, as 1.x did: `partition_by` is only recorded, and makes chunks small. A JAZMIN
    /// file, whose partitions are real, is grouped all the same.
    pub keep_order: bool,
    /// Free text. By default, that of the archives among the inputs.
    pub comment: Option<String>,
    /// How long to keep each source; 0 is for ever. By default, the longest of the archives among the inputs.
    pub retention_days: Option<u32>,
    /// Seconds since 1970. By default, that of the archive being converted, `SOURCE_DATE_EPOCH`, or the present.
    pub created: Option<i64>,
    /// These open any inputs that are encrypted archives, and lock the new one.
    pub keys: Keys,
    /// Leaves the new archive unencrypted, although there are keys.
    pub decrypt: bool,
    /// Converts an archive without the files that are in no table, where the new one could not keep them.
    pub drop_files: bool,
    /// Whether an existing file may be replaced.
    pub overwrite: Overwrite,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// What was stored.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct FreezeReport {
    /// The tables that were written or added to, as they now are.
    pub tables: Vec<Table>,
    /// The rows that were stored.
    pub rows: u64,
    /// The files that were stored from folders, or as bytes.
    pub files: u64,
    /// The files that an append passed over, because they are stored already.
    pub unchanged_files: u64,
    /// The files that an append replaced.
    pub replaced_files: u64,
    /// The chunks that those tables now have. `None` for a JAZMIN file.
    pub chunks: Option<usize>,
    /// The length of all that was stored.
    pub source_bytes: u64,
    /// The archive's length.
    pub archive_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

impl FreezeReport {
    /// Counts a table that had so many rows `before`.
    pub(super) fn add_table(&mut self, table: Table, chunks: Option<usize>, before: u64) {
        self.chunks = chunks.map(|chunks| chunks + self.chunks.unwrap_or(0));
        self.rows += table.rows - before;
        self.tables.push(table);
    }
}

/// Stores each folder byte for byte, and each named table as a table. Every chunk is decoded again and compared with
/// its source before the archive appears.
pub fn freeze(inputs: Vec<Input>, output: &Place, options: &FreezeOptions) -> Result<FreezeReport> {
    let progress = &options.resources.progress;
    let total = Input::measure(&inputs)?;
    let keys = if options.decrypt { Keyring::default() } else { options.keys.for_locking()? };
    let places = Vec::from_iter(inputs.iter().filter_map(Input::place).cloned());
    let plan = FreezePlan::new(options);
    let Routed { tables: mut inputs, walk } =
        route(inputs, &plan.read, &options.folders, (output, &Tree::default()), options.table.is_some())?;
    let access = if options.decrypt { Access::PRIVATE } else { walk.access };
    let create = || output.create_within(access, options.overwrite, &places);
    let sink = create()?;
    let mut tree = TreeWriter::survey(walk, &plan.read, &options.folders, options.table.as_deref())?;
    progress.begin("reading", total);
    let is_picked = inputs.open_first(&plan.read, options.table.as_deref())?;
    let notices = options.check_inputs(&inputs, &keys)?;
    let mut report = FreezeReport { notices: notices.clone(), ..FreezeReport::default() };

    let first = inputs.opened().next().and_then(Part::stored).map(|table| table.archive.clone());
    let first = first.or_else(|| plan.read.first_opened_tree());
    let first = first.as_ref().and_then(|archive| archive.summary().labels.as_ref());
    let mut lineage = Lineage::new(options.created, first)?;
    if let (Container::Jazmin(settings), Some(tables)) = (&options.container, options.copied_tables(&inputs)) {
        first.into_iter().for_each(|labels| lineage.inherit(labels));
        return jzm::convert(&tables, sink, (options.labels(&lineage), keys), settings, options, report);
    }
    let mut writer = options.container.writer(sink, options.level, keys.clone())?;
    while let Some(mut destination) = writer.destination()
        && let Outcome::Again(error) = tree.write_tables(&mut destination, None, &mut lineage, &mut report)?
    {
        if output.is_stream() {
            return Err(error);
        }
        drop(writer);
        writer = options.container.writer(create()?, options.level, keys.clone())?;
        report = FreezeReport { notices: notices.clone(), ..FreezeReport::default() };
    }

    let mut names = Names::default();
    report.tables.iter().for_each(|table| drop(names.distinct(&table.name)));
    let has_siblings = inputs.table_names().len() > 1;
    let mut write = |name, inputs| {
        let mut chain = Chain::new(&plan.read, inputs, lineage.clone(), Joining::New(name))?;
        chain.has_siblings = has_siblings;
        let position = report.tables.len();
        options.write_table(&plan, &mut chain, &mut writer, &mut report)?;
        tree.follow(&chain, &report.tables[position], position);
        lineage = chain.sources.lineage;
        Ok::<_, permafrost_model::Error>(())
    };
    match &options.table {
        Some(name) if !inputs.is_empty() => write(name.clone(), inputs)?,
        _ => {
            while let Some(part) = inputs.next_part(&plan.read)? {
                write(names.distinct(&part.table), Inputs::of_parts(vec![part]))?;
            }
        }
    }
    let schemas: Vec<_> = report.tables.iter().map(|table| table.schema.as_ref()).collect();
    TextTable::check_types_are_used(&options.read.text, &schemas)?;
    let sources = report.tables.iter().flat_map(|table| &table.sources);
    report.source_bytes = total_bytes(sources.filter(|source| !source.is_listed()));

    let archives = plan.read.take_opened_trees();
    archives.iter().flat_map(|archive| &archive.summary().labels).for_each(|labels| lineage.inherit(labels));
    report.notices.extend(options.check_files_are_kept(&archives, plan.read.keeps_files(), is_picked)?);
    if let Some(mut destination) = writer.destination().filter(|_| plan.read.keeps_files()) {
        tree.carry_inputs(archives, !is_picked)?;
        tree.finish(&mut destination, None, Changes::default(), (lineage.now, options.level), &mut report)?;
    }
    report.notices.extend(plan.read.values_notice());
    // The tables of one workbook or archive each tell of it.
    let mut told = HashSet::new();
    report.notices.retain(|notice| told.insert(notice.fact()));
    options.resources.cancel.check()?;
    report.archive_bytes = writer.finish(options.labels(&lineage))?;
    Ok(report)
}

impl FreezeOptions {
    /// Fails for what the first input shows to be wrong, and says what the new archive's `keys` mean.
    fn check_inputs(&self, inputs: &Inputs, keys: &Keyring) -> Result<Vec<Notice>> {
        let names = inputs.table_names();
        if self.table.is_none() && !self.container.holds_several_tables() && names.len() > 1 {
            return Err(OperationError::OneTableOnly { format: self.container.name(), names }.into());
        }
        let first = inputs.opened().next();
        let slots = first.and_then(Part::stored).map_or(0, |table| table.archive.summary().key_slots.len());
        if self.decrypt && inputs.are_all_open() && slots == 0 && self.keys.insist_on_encryption() {
            return Err(OperationError::KeyForPlainArchive.into());
        }
        let by_variable = (self.keys.is_ambient() && !keys.is_empty()).then_some(Notice::EncryptedByVariable);
        let fewer_slots = first.filter(|_| !keys.is_empty() && slots > keys.len());
        let fewer_slots = fewer_slots.map(|part| Notice::SlotsNotCopied { archive: part.origin.name.clone() });
        Ok(by_variable.into_iter().chain(fewer_slots).collect())
    }

    /// Fails if files of the input `archives` would be lost unasked, and says so where that was asked for.
    fn check_files_are_kept(&self, archives: &[Archive], keeps_files: bool, is_picked: bool) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        for archive in archives.iter().filter(|_| !keeps_files || is_picked) {
            let tree = archive.tree()?;
            let lost = tree.entries.iter().filter(|entry| entry.rows.is_empty() && entry.kind != Kind::Folder).count();
            if lost > 0 && !is_picked && !self.drop_files {
                return Err(archive.locate(OperationError::FilesWouldBeLost(lost)));
            }
            let what =
                if keeps_files { "the files that are not in this table" } else { "the files' own bytes and paths" };
            notices.push(Notice::NotKept { archive: archive.name().to_owned(), what: vec![what] });
        }
        Ok(notices)
    }

    /// The tables of the only input, if it is a JAZMIN file and they are to be stored as they are.
    fn copied_tables(&self, inputs: &Inputs) -> Option<Vec<TableReader>> {
        let is_copied = |table: &&TableReader| {
            table.archive.jazmin().is_ok() && self.table.as_ref().is_none_or(|name| *name == table.table().name)
        };
        let tables = inputs.opened().map(|part| part.stored().filter(is_copied).cloned()).collect::<Option<_>>();
        tables.filter(|tables: &Vec<_>| {
            !tables.is_empty() && inputs.are_all_open() && self.quant == Quant::None && self.partition_by.is_empty()
        })
    }

    fn labels(&self, lineage: &Lineage) -> Labels {
        lineage.labels(self.comment.as_deref(), self.retention_days, self.quant, self.container.keeps_sources())
    }

    fn write_table(
        &self,
        plan: &FreezePlan,
        chain: &mut Chain,
        writer: &mut Writer,
        report: &mut FreezeReport,
    ) -> Result<()> {
        if plan.grouping.is_none() {
            chain.declare_partitions(&self.partition_by);
        }
        let mut budget = &plan.read.budget;
        let mut rounded;
        let mut grouped;
        let mut feed: &mut dyn Feed = chain;
        if let Some((quant, predictors)) = plan.rounding {
            rounded = Rounded::new(Parked::read(feed, plan.room, budget)?, quant, predictors, budget)?;
            feed = &mut rounded;
        }
        if let Some(grouping) = &plan.grouping {
            budget = grouping;
            grouped = partition(Parked::read(feed, plan.room, budget)?, &self.partition_by, plan.room, budget)?;
            feed = &mut grouped;
        }
        let (table, chunks) = writer.write_table(feed, budget)?;

        report.notices.extend(chain.notices(&table));
        let losses = table.losses.iter().filter(|loss| plan.rounding.is_some() && loss.max_error > 0.0);
        report.notices.extend(losses.cloned().map(Notice::Rounded));
        report.notices.extend(plan.grouping.is_some().then_some(Notice::Regrouped));
        report.add_table(table, chunks, 0);
        Ok(())
    }
}
