//! Writes a new archive.

use std::time::{SystemTime, UNIX_EPOCH};

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveWriter, Labels, Level, Quant, Result, Table};
use permafrost_store::Overwrite;
use permafrost_tables::TextTable;
use permafrost_tables::typed::ChunkLimits;

use super::feed::{Feeder, Rows};
use super::input::{Content, Opener, Part};
use super::parked::Parked;
use super::partition::partition;
use super::reshape::{Rounded, rounding_of};
use super::sources::{Sources, StoredChunks};
use super::{Container, Input, ReadOptions};
use crate::names::Names;
use crate::{Keys, Notice, OperationError, Place, Resources, TableReader};

/// Grouped rows go into chunks of at most this many, so that a query for one group reads few of the others.
const PARTITION_CHUNK_ROWS: usize = 1 << 16;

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
    /// How much precision to give up.
    pub quant: Quant,
    /// The columns by which to group the rows.
    pub partition_by: Vec<String>,
    /// Leaves the rows in their order, as 1.x did: `partition_by` is only recorded, and makes chunks small. A JAZMIN
    /// file, whose partitions are real, is grouped all the same.
    pub keep_order: bool,
    /// Free text. By default, that of the archive being converted.
    pub comment: Option<String>,
    /// How long to keep the archive; 0 is for ever. By default, that of the archive being converted.
    pub retention_days: Option<u32>,
    /// Seconds since 1970. By default, that of the archive being converted, `SOURCE_DATE_EPOCH`, or the present.
    pub created: Option<i64>,
    /// These open any inputs that are encrypted archives, and lock the new one.
    pub keys: Keys,
    /// Leaves the new archive unencrypted, although there are keys.
    pub decrypt: bool,
    /// Converts a JAZMIN file without its embedded files, which only another JAZMIN file could keep.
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
    /// The chunks that those tables now have. `None` for a JAZMIN file.
    pub chunks: Option<usize>,
    /// The length of the sources that the rows came from.
    pub source_bytes: u64,
    /// The archive's length.
    pub archive_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

/// Stores each input as a table. Every chunk is decoded again and compared with its source before the archive appears.
pub fn freeze(mut inputs: Vec<Input>, output: &Place, options: &FreezeOptions) -> Result<FreezeReport> {
    options.resources.progress.begin("reading", Input::measure(&inputs)?);
    let sink = output.create(options.overwrite, inputs.iter().filter_map(Input::place))?;
    let opener = options.opener();
    let mut parts = opener.open(inputs.remove(0))?;
    if let Some(picked) = parts.iter().position(|part| inputs.is_empty() && Some(&part.table) == options.table.as_ref())
    {
        parts = vec![parts.swap_remove(picked)];
    }
    if options.table.is_none() && !options.container.holds_several_tables() && parts.len() + inputs.len() > 1 {
        let others = inputs.iter().filter_map(Input::place).map(Place::base_name);
        let names = parts.iter().map(|part| part.table.clone()).chain(others).collect();
        return Err(OperationError::OneTableOnly { format: options.container.name(), names }.into());
    }

    let is_encrypted = |part: &Part| matches!(&part.content, Content::Stored(stored) if !stored.archive.summary().key_slots.is_empty());
    if options.decrypt
        && inputs.is_empty()
        && !parts.iter().any(is_encrypted)
        && !options.keys.for_archive(false).is_empty()
    {
        return Err(OperationError::KeyForPlainArchive.into());
    }

    let mut report = FreezeReport::default();
    let keys = if options.decrypt { Keyring::default() } else { options.keys.ring.clone() };
    report.notices.extend((options.keys.is_ambient && !keys.is_empty()).then_some(Notice::EncryptedByVariable));
    let labels = options.labels(parts.first(), &keys, &mut report.notices)?;
    if let (Container::Jazmin(settings), true, Some(tables)) =
        (&options.container, inputs.is_empty(), options.copied_tables(&parts))
    {
        return crate::jzm::convert(&tables, sink, (labels, keys), settings, options, report);
    }
    let mut writer = options.container.writer(sink, labels, options.level, keys)?;
    let mut write = |name, parts, inputs| {
        options.write_table(
            Sources::new(name, opener.clone(), &options.read.text, parts, inputs),
            writer.as_mut(),
            &mut report,
        )
    };
    match &options.table {
        Some(name) => write(name.clone(), parts, inputs)?,
        None => {
            let mut names = Names::default();
            for parts in [Ok(parts)].into_iter().chain(inputs.into_iter().map(|input| opener.open(input))) {
                parts?.into_iter().try_for_each(|part| write(names.distinct(&part.table), vec![part], Vec::new()))?;
            }
        }
    }
    let schemas: Vec<_> = report.tables.iter().map(|table| table.schema.as_ref()).collect();
    TextTable::check_types_are_used(&options.read.text, &schemas)?;
    if !options.container.keeps_bytes() {
        report.notices.retain(|notice| !matches!(notice, Notice::ValuesOnly { .. }));
        report.notices.push(Notice::FormatKeepsValues { format: options.container.name() });
    }
    report.notices.dedup();
    options.resources.cancel.check()?;
    report.archive_bytes = writer.finish()?;
    Ok(report)
}

impl FreezeOptions {
    fn limits(&self) -> ChunkLimits {
        let usual = self.container.chunk_limits(self.level);
        let rows = if self.partition_by.is_empty() || self.regroups() { usual.rows } else { PARTITION_CHUNK_ROWS };
        ChunkLimits {
            rows: self.chunk_rows.unwrap_or(rows).max(1),
            bytes: self.resources.chunk_bytes(usual.bytes),
            ..usual
        }
    }

    fn regroups(&self) -> bool {
        !self.partition_by.is_empty() && (!self.keep_order || matches!(self.container, Container::Jazmin(_)))
    }

    pub(crate) fn opener(&self) -> Opener {
        Opener {
            format: self.read.format,
            limits: self.limits(),
            keys: self.keys.clone(),
            drop_files: self.drop_files,
            progress: self.resources.progress.clone(),
        }
    }

    /// The tables of a JAZMIN input, if they are to be stored as they are.
    fn copied_tables(&self, parts: &[Part]) -> Option<Vec<TableReader>> {
        let keeps_name = |table: &TableReader| self.table.as_ref().is_none_or(|name| *name == table.table().name);
        let table = |part: &Part| match &part.content {
            Content::Stored(table) if table.archive.jazmin.is_some() && keeps_name(table) => Some(table.clone()),
            _ => None,
        };
        parts
            .iter()
            .map(table)
            .collect::<Option<_>>()
            .filter(|_| self.quant == Quant::None && self.partition_by.is_empty())
    }

    /// An archive that is converted hands on its own labels.
    fn labels(&self, first: Option<&Part>, keys: &Keyring, notices: &mut Vec<Notice>) -> Result<Labels> {
        let mut inherited = None;
        if let Some(Part { content: Content::Stored(stored), origin, .. }) = first {
            let summary = stored.archive.summary();
            inherited.clone_from(&summary.labels);
            if !keys.is_empty() && summary.key_slots.len() > keys.len() {
                notices.push(Notice::SlotsNotCopied { archive: origin.name.clone() });
            }
        }
        let created = self.created.or(inherited.as_ref().map(|labels| labels.created)).map_or_else(now, Ok)?;
        let inherited = inherited.unwrap_or_default();
        Ok(Labels {
            created,
            comment: self.comment.clone().unwrap_or(inherited.comment),
            retention_days: self.retention_days.unwrap_or(inherited.retention_days),
            quant: if self.quant == Quant::None { inherited.quant } else { self.quant },
        })
    }

    fn write_table(
        &self,
        mut sources: Sources,
        writer: &mut dyn ArchiveWriter,
        report: &mut FreezeReport,
    ) -> Result<()> {
        let (limits, predictors) = (self.limits(), self.container.predictors());
        let rounds =
            self.quant != Quant::None || predictors.iter().any(|(_, predictor)| rounding_of(*predictor).is_some());
        let regroups = self.regroups();
        if !regroups {
            sources.declared_partitions.clone_from(&self.partition_by);
        }
        sources.stored_chunks = match self.chunk_rows {
            None => StoredChunks::Keep,
            Some(_) if self.container.keeps_bytes() && !rounds && !regroups => StoredChunks::Resize,
            Some(_) => StoredChunks::Discard,
        };

        let mut resources = self.resources.clone();
        let room = if rounds || regroups { resources.set_aside(limits.bytes) } else { 0 };
        let (mut rounded, mut grouped);
        let mut rows: &mut dyn Rows = &mut sources;
        if rounds {
            rounded = Rounded::new(Parked::new(rows, room, &resources, limits)?, self.quant, predictors)?;
            rows = &mut rounded;
        }
        if regroups {
            let limits = ChunkLimits { rows: self.chunk_rows.unwrap_or(PARTITION_CHUNK_ROWS).max(1), ..limits };
            let parked = Parked::new(rows, room, &resources, limits)?;
            grouped = partition(parked, &self.partition_by, room, &resources, limits)?;
            rows = &mut grouped;
        }
        let mut feed = Feeder::new(rows, &resources, limits);
        let table = writer.write_table(&mut feed)?;
        // JAZMIN's writer cuts chunks of its own.
        if !matches!(self.container, Container::Jazmin(_)) {
            *report.chunks.get_or_insert(0) += feed.chunks();
        }

        report.notices.append(&mut sources.notices);
        report.notices.extend(
            (!sources.has_text() && !self.read.text.types.is_empty())
                .then(|| Notice::TypesNotApplied { table: table.name.clone() }),
        );
        report
            .notices
            .extend(table.losses.iter().filter(|loss| rounds && loss.max_error > 0.0).cloned().map(Notice::Rounded));
        if rounds && !regroups && table.losses.iter().all(|loss| loss.max_error == 0.0) {
            report
                .notices
                .extend(table.sources.iter().map(|source| Notice::ValuesOnly { source: source.name.clone() }));
        }
        report.notices.extend(regroups.then_some(Notice::Regrouped));
        report.rows += table.rows;
        report.source_bytes += table.sources.iter().map(|source| source.bytes).sum::<u64>();
        report.tables.push(table);
        Ok(())
    }
}

fn now() -> Result<i64> {
    match std::env::var("SOURCE_DATE_EPOCH") {
        Ok(epoch) if !epoch.is_empty() => Ok(epoch.parse().map_err(|_| OperationError::BadEpoch(epoch))?),
        _ => Ok(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)),
    }
}
