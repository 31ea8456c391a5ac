//! Changes a JAZMIN file, under a lock. On any failure the file stays as it was.

use permafrost_crypto::Keyring;
use permafrost_filter::Predicate;
use permafrost_jazmin::{Layout, Upsert, Writer};
use permafrost_model::{ArchiveWriter, Feed, Level, Result, SettledTable, Table, map_in_order};
use permafrost_store::{Appendable, LockedFile};
use permafrost_tables::TextTable;

use super::Settings;
use crate::write::feed::Feeder;
use crate::write::sources::Sources;
use crate::{AppendOptions, Archive, Container, FreezeOptions, FreezeReport, Input, Keys, Notice, Place, TableReader};

/// A file that no other writer can change, and its last complete version.
struct Locked {
    file: LockedFile,
    archive: Archive,
    keys: Keyring,
}

impl Locked {
    fn open(place: &Place, keys: &Keys) -> Result<Self> {
        let file = LockedFile::open(place.path()?)?;
        let archive = Archive::from_object(file.object()?, keys).map_err(|error| error.at(place))?;
        Self::new(file, Archive { place: Some(place.clone()), ..archive }, keys)
    }

    fn new(file: LockedFile, archive: Archive, keys: &Keys) -> Result<Self> {
        archive.jazmin()?;
        archive.check_readable()?;
        Ok(Self { file, keys: keys.for_archive(!archive.summary().key_slots.is_empty()), archive })
    }

    fn append<T>(self, change: impl FnOnce(&Archive, &mut Writer) -> Result<T>) -> Result<Updated<T>> {
        let mut writer =
            Writer::append_to(Box::new(self.file), &self.keys).map_err(|error| self.archive.locate(error))?;
        let outcome = change(&self.archive, &mut writer)?;
        Updated::commit(outcome, writer, &self.archive)
    }

    /// `upsert` names a table and its new rows. `change` is told how many rows they replaced.
    fn rewrite<T>(
        self,
        options: &Rewrite,
        mut upsert: Option<(usize, Upsert<'_>)>,
        change: impl FnOnce(&mut Writer, u64) -> Result<T>,
    ) -> Result<Updated<T>> {
        let (source, mut replaced) = (self.archive.jazmin()?, 0);
        let sink = Box::new(self.file.replacement()?);
        let mut writer = Writer::replacing(sink, source, &self.keys, options.codec, options.level)
            .map_err(|error| self.archive.locate(error))?;
        for table in 0..self.archive.tables()?.len() {
            let layout = Layout { chunk_rows: options.chunk_rows, ..source.layout(table)? };
            let upsert = upsert.take_if(|(target, _)| *target == table).map(|(_, upsert)| upsert);
            replaced += writer.copy_table(source, table, &layout, upsert)?;
        }
        let outcome = change(&mut writer, replaced)?;
        Updated::commit(outcome, writer, &self.archive)
    }
}

/// The result of a change.
#[derive(Debug)]
pub struct Updated<T> {
    /// What the change itself returned.
    pub outcome: T,
    /// The file's length.
    pub archive_bytes: u64,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

impl<T> Updated<T> {
    fn commit(outcome: T, writer: Writer, before: &Archive) -> Result<Self> {
        let notices = before.healed().into_iter().map(Notice::Healed).collect();
        Ok(Self { outcome, archive_bytes: Box::new(writer).finish()?, notices })
    }
}

/// How to write the version that replaces a file.
#[derive(Clone, Debug, Default)]
pub struct Rewrite {
    /// By default, the file's own.
    pub codec: Option<super::Codec>,
    /// How hard the compressor tries.
    pub level: Level,
    /// The most rows in a chunk.
    pub chunk_rows: Option<usize>,
}

/// How to merge rows into a table.
#[derive(Clone, Debug, Default)]
pub struct Update {
    /// The columns by which a new row replaces the old ones with the same values. With none, all are inserted.
    pub key: Vec<String>,
    /// The table, the keys, and how to read the inputs.
    pub options: AppendOptions,
}

/// Appends what `change` does to the writer: grants, embedded files or metadata.
pub fn edit<T>(place: &Place, keys: &Keys, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<Updated<T>> {
    Locked::open(place, keys)?.append(|_, writer| change(writer))
}

/// Replaces the file with a compacted one under fresh secrets, to which `change` has been applied: revoking, for one.
pub fn rewrite<T>(
    place: &Place,
    keys: &Keys,
    options: &Rewrite,
    change: impl FnOnce(&mut Writer) -> Result<T>,
) -> Result<Updated<T>> {
    Locked::open(place, keys)?.rewrite(options, None, |writer, _| change(writer))
}

/// Replaces the file with one that lacks its deleted rows and its earlier versions.
pub fn compact(place: &Place, keys: &Keys, options: &Rewrite) -> Result<Updated<()>> {
    rewrite(place, keys, options, |_| Ok(()))
}

/// Marks the matching rows as deleted, and returns their number. Their bytes stay until the file is compacted.
pub fn delete(place: &Place, keys: &Keys, table: Option<&str>, predicate: &Predicate) -> Result<Updated<u64>> {
    Locked::open(place, keys)?.append(|archive, writer| {
        let (table, mut deleted) = (archive.table(table)?, 0);
        let filter = predicate.bind(&table.table().schema)?;
        let candidates = filter.candidate_chunks(archive.reader.as_ref(), table.index())?;
        let chunks =
            (0..table.chunks()?.len()).filter(|&chunk| candidates.as_ref().is_none_or(|flags| flags.value(chunk)));
        let test = |number| {
            let chunk = table.chunk(number)?;
            let matches =
                filter.may_match(&chunk)?.then(|| filter.matches(&chunk.read(filter.columns())?, chunk.rows as usize));
            Ok(matches.transpose()?.map(|matches| (number, matches)))
        };
        map_in_order(chunks.map(Ok), table.window()?, test, |found| {
            let Some((chunk, matches)) = found else { return Ok(()) };
            deleted += matches.count_set_bits() as u64;
            writer.delete(table.index(), chunk, &matches)
        })?;
        Ok(deleted)
    })
}

/// Rewrites the file with the inputs' rows merged into a table. Returns their number, and that of the rows replaced.
pub fn update(place: &Place, inputs: Vec<Input>, Update { key, options }: &Update) -> Result<Updated<(u64, u64)>> {
    options.resources.progress.begin("reading", Input::measure(&inputs)?);
    let locked = Locked::open(place, &options.keys)?;
    let table = locked.archive.table(options.table.as_deref())?;
    let new = NewRows::read(&table, inputs, options)?;
    let rewrite = Rewrite { codec: None, level: options.level.unwrap_or_default(), chunk_rows: options.chunk_rows };
    let upsert = (table.index(), Upsert { rows: new.rows.as_ref(), key });
    let updated = locked.rewrite(&rewrite, Some(upsert), |_, replaced| Ok((new.rows.table().rows, replaced)))?;
    Ok(Updated { notices: [new.notices, updated.notices].concat(), ..updated })
}

/// The JAZMIN half of [`crate::append`].
pub(crate) fn append(
    file: LockedFile,
    table: &TableReader,
    inputs: Vec<Input>,
    options: &AppendOptions,
) -> Result<FreezeReport> {
    let locked = Locked::new(file, table.archive.clone(), &options.keys)?;
    let new = NewRows::read(table, inputs, options)?;
    let Updated { outcome: rows, archive_bytes, notices } = locked.append(|_, writer| {
        writer.set_compression(None, options.level.unwrap_or_default());
        writer.set_chunk_rows(options.chunk_rows);
        writer.extend_table(table.index(), new.rows.as_ref(), new.window)
    })?;
    Ok(FreezeReport {
        tables: vec![Table { rows: table.table().rows + rows, ..table.table().clone() }],
        rows,
        chunks: None,
        source_bytes: new.rows.table().sources.iter().map(|source| source.bytes).sum(),
        archive_bytes,
        notices: [new.notices, notices, vec![Notice::FormatKeepsValues { format: "jzm" }]].concat(),
    })
}

/// Inputs, read to their end by the conventions of the table that they will join.
struct NewRows {
    rows: Box<dyn SettledTable>,
    window: usize,
    notices: Vec<Notice>,
}

impl NewRows {
    fn read(table: &TableReader, inputs: Vec<Input>, options: &AppendOptions) -> Result<Self> {
        let container = Container::Jazmin(Settings::default());
        let settings = FreezeOptions { container, ..options.as_freeze() };
        let opener = settings.opener();
        let limits = opener.limits;
        let mut sources = Sources::new(String::new(), opener, &options.read.text, Vec::new(), inputs);
        sources.read_like(table)?;
        let mut feed = Feeder::new(&mut sources, &options.resources, limits);
        let (rows, window) = (feed.settle()?, feed.window());
        TextTable::check_types_are_used(&options.read.text, &[&rows.table().schema])?;
        sources.notices.retain(|notice| !matches!(notice, Notice::ValuesOnly { .. }));
        Ok(Self { rows, window, notices: sources.notices })
    }
}
