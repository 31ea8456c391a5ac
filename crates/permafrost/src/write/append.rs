//! Adds rows to an archive.

use permafrost_io::v2::Appender;
use permafrost_model::{ArchiveWriter, Level, Result};
use permafrost_store::{Appendable, LockedFile};
use permafrost_tables::TextTable;

use super::feed::Feeder;
use super::sources::Sources;
use super::{Container, FreezeOptions, FreezeReport, Input, ReadOptions};
use crate::{Archive, Keys, Notice, Place, Resources};

/// How to append.
#[derive(Clone, Debug, Default)]
pub struct AppendOptions {
    /// The table to add to, where the archive has several.
    pub table: Option<String>,
    /// How to read the inputs.
    pub read: ReadOptions,
    /// By default, the archive's own.
    pub level: Option<Level>,
    /// The most rows in a chunk.
    pub chunk_rows: Option<usize>,
    /// Adds a source even if one with the same bytes is stored.
    pub allow_repeats: bool,
    /// These open the archive, and any inputs that are encrypted archives.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

impl AppendOptions {
    pub(crate) fn as_freeze(&self) -> FreezeOptions {
        let (read, keys, resources) = (self.read.clone(), self.keys.clone(), self.resources.clone());
        FreezeOptions { chunk_rows: self.chunk_rows, read, keys, resources, ..FreezeOptions::default() }
    }
}

/// Adds the inputs as further sources of a table. On any failure the archive stays as it was.
///
/// New columns and wider types are accepted. Format 2 grows in place; 1.x is rewritten as 1.3 and replaced in one step.
/// A JAZMIN file grows in place, and keeps its columns and their types.
pub fn append(place: &Place, inputs: Vec<Input>, options: &AppendOptions) -> Result<FreezeReport> {
    options.resources.progress.begin("reading", Input::measure(&inputs)?);
    let file = LockedFile::open(place.path()?)?;
    let archive = Archive::from_object(file.object()?, &options.keys).map_err(|error| error.at(place))?;
    let archive = Archive { place: Some(place.clone()), ..archive };
    archive.check_readable()?;
    let (stored, summary) = (archive.table(options.table.as_deref())?, archive.summary());
    if archive.jazmin.is_some() {
        return crate::jzm::append(file, &stored, inputs, options);
    }
    let is_in_place = summary.format == "2";
    let own_level = [Level::Fast, Level::Max].into_iter().find(|level| level.name() == summary.compression);
    let settings = FreezeOptions {
        container: match is_in_place {
            true => Container::default(),
            false => Container::V1 { codec: summary.compression.parse().unwrap_or_default(), predictors: Vec::new() },
        },
        level: options.level.or(own_level).unwrap_or_default(),
        ..options.as_freeze()
    };
    let (opener, keys) = (settings.opener(), options.keys.for_archive(!summary.key_slots.is_empty()));
    let limits = opener.limits;
    let mut sources = Sources::new(String::new(), opener, &options.read.text, Vec::new(), inputs);
    sources.refuses_repeats = !options.allow_repeats;
    sources.continue_from(&stored, !is_in_place)?;

    let mut feed = Feeder::new(&mut sources, &options.resources, limits);
    let (table, writer): (_, Box<dyn ArchiveWriter>) = if is_in_place {
        let mut appender = Appender::open(Box::new(file), &keys).map_err(|error| error.at(place))?;
        appender.set_level(settings.level);
        (appender.extend_table(stored.index(), &mut feed)?, Box::new(appender))
    } else {
        let labels = summary.labels.clone().unwrap_or_default();
        let mut writer = settings.container.writer(Box::new(file.replacement()?), labels, settings.level, keys)?;
        (writer.write_table(&mut feed)?, writer)
    };
    let chunks = Some(feed.chunks() + if is_in_place { stored.chunks()?.len() } else { 0 });
    TextTable::check_types_are_used(&options.read.text, &[&table.schema])?;
    options.resources.cancel.check()?;
    let archive_bytes = writer.finish()?;

    let mut notices = sources.notices;
    notices.extend((!is_in_place).then(|| Notice::FormatKeepsValues { format: settings.container.name() }));
    let added = table.sources.iter().skip(stored.table().sources.len().max((!is_in_place).into()));
    let (rows, source_bytes) = (table.rows - stored.table().rows, added.map(|source| source.bytes).sum());
    Ok(FreezeReport { tables: vec![table], rows, chunks, source_bytes, archive_bytes, notices })
}
