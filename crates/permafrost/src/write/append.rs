//! Adds rows to an archive.

use permafrost_crypto::Keyring;
use permafrost_model::{ErrorKind, Labels, Level, Quant, Result};
use permafrost_store::{Access, Appendable, LockedFile};
use permafrost_tables::TextTable;

use super::chain::AppendRules;
use super::input::Inputs;
use super::lineage::Lineage;
use super::{Chain, FolderOptions, FreezeOptions, FreezeReport, Input, Joining, ReadOptions, ReadPlan, freeze};
use crate::container::Written;
use crate::{Archive, Container, ContainerChoice, Keys, Notice, OperationError, Place, Resources};

/// How to append.
#[derive(Clone, Debug, Default)]
pub struct AppendOptions {
    /// The table to add to, where the archive has several. In format 2, a new name starts a new table.
    pub table: Option<String>,
    /// How to read the inputs.
    pub read: ReadOptions,
    /// What to do with the files of folders.
    pub folders: FolderOptions,
    /// Freezes the inputs if there is no archive yet.
    pub create: bool,
    /// Stores a file in place of the one with its path, whose rows leave their table.
    pub replace: bool,
    /// Also replaces files whose retention has not ended.
    pub despite_retention: bool,
    /// Without `replace`, stores a folder's file that has changed, and keeps the stored `a.csv` as `a~1.csv`.
    pub keep_versions: bool,
    /// Leaves the archive as it has grown, even where compacting would halve it.
    pub never_compact: bool,
    /// By default, the archive's own.
    pub level: Option<Level>,
    /// The most rows in a chunk.
    pub chunk_rows: Option<usize>,
    /// Adds a source even if one with the same bytes is stored, or if it shares no column with the table.
    pub allow_repeats: bool,
    /// When the rows are stored, in seconds since 1970. By default `SOURCE_DATE_EPOCH`, or the present.
    pub stored: Option<i64>,
    /// These open the archive, and any inputs that are encrypted archives.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// An append whose archive is locked and open.
pub(crate) struct Append<'a> {
    pub(crate) file: LockedFile,
    pub(crate) archive: &'a Archive,
    pub(crate) inputs: Vec<Input>,
    pub(crate) options: &'a AppendOptions,
}

/// Adds what is new in the inputs: a folder's files, or further sources of a table. A file that is stored under its
/// path with the same bytes is passed over. On any failure the archive stays as it was.
///
/// A table becomes what one freeze of all its sources would have made. Format 2 grows in place; 1.x is rewritten as
/// 1.3 and replaced in one step. A JAZMIN file grows in place, and keeps its columns and their kinds of value.
pub fn append(place: &Place, inputs: Vec<Input>, options: &AppendOptions) -> Result<FreezeReport> {
    options.resources.progress.begin("reading", Input::measure(&inputs)?);
    let file = match LockedFile::open(place.path()?) {
        Err(error) if options.create && error.kind() == ErrorKind::NotFound => return create(place, inputs, options),
        file => file?,
    };
    let archive = Archive::open_at(place, file.object()?, &options.keys)?;
    archive.check_readable()?;
    if options.replace || inputs.iter().filter_map(Input::place).any(Place::is_folder) {
        let change = if options.replace { "given a file in place of another" } else { "given a folder" };
        archive.container().format_2(change).map_err(|error| archive.locate(error))?;
    }
    archive.container().append(Append { file, archive: &archive, inputs, options })
}

fn create(place: &Place, inputs: Vec<Input>, options: &AppendOptions) -> Result<FreezeReport> {
    let AppendOptions { table, read, folders, level, chunk_rows, stored, keys, resources, .. } = options.clone();
    let (container, level) = ContainerChoice { level, chunk_rows, ..ContainerChoice::default() }.resolve(place)?;
    // Named files would all have gone to one table, had it been there.
    let are_named = inputs.len() > 1 && !inputs.iter().filter_map(Input::place).any(Place::is_folder);
    let table = table.or_else(|| are_named.then(|| crate::names::stem(&place.base_name()).to_owned()));
    let options = FreezeOptions {
        container,
        level,
        chunk_rows,
        table,
        read,
        folders,
        created: stored,
        keys,
        resources,
        ..FreezeOptions::default()
    };
    freeze(inputs, place, &options)
}

impl Append<'_> {
    /// The keys that the archive's writer gets.
    pub(crate) fn keys(&self) -> Keyring {
        self.options.keys.for_archive(self.archive.is_encrypted())
    }

    /// The file, and the new rows for a table of this container.
    pub(crate) fn begin(self, container: &Container, level: Level, joining: Joining) -> Result<(LockedFile, Chain)> {
        let Self { mut file, archive, inputs, options } = self;
        let is_narrowed = narrow_access(&mut file, archive, inputs.iter().filter_map(Input::place))?;
        let plan = options.plan(container, level);
        let mut chain = options.chain(&plan, archive, Inputs::new(inputs), options.lineage(archive)?, joining)?;
        chain.rules.is_narrowed = is_narrowed;
        Ok((file, chain))
    }
}

impl AppendOptions {
    pub(super) fn plan(&self, container: &Container, level: Level) -> ReadPlan {
        ReadPlan::new(container, level, self.chunk_rows, &self.read, &self.keys, &self.resources)
    }

    pub(super) fn lineage(&self, archive: &Archive) -> Result<Lineage> {
        Lineage::of_append(self.stored, &archive.summary().labels.clone().unwrap_or_default())
    }

    /// The named inputs as rows for a table of the archive.
    pub(super) fn chain(
        &self,
        plan: &ReadPlan,
        archive: &Archive,
        inputs: Inputs,
        lineage: Lineage,
        joining: Joining,
    ) -> Result<Chain> {
        let stored = match &joining {
            Joining::Stored(stored) | Joining::Fixed(stored) => Some(stored.clone()),
            Joining::New(_) => None,
        };
        let mut chain = Chain::new(plan, inputs, lineage, joining)?;
        stored.iter().try_for_each(|stored| chain.sources.continue_from(stored, self.allow_repeats))?;
        let schema = stored.as_ref().map(|stored| stored.table().schema.clone());
        chain.rules = AppendRules {
            related_to: schema.filter(|schema| !self.allow_repeats && !schema.fields().is_empty()),
            refuses_repeats: !self.allow_repeats,
            refuses_encrypted_inputs: !archive.is_encrypted(),
            is_narrowed: false,
        };
        Ok(chain)
    }
}

/// Makes an archive's `file` no more readable than the `sources` that it takes in, and tells whether it was.
pub(crate) fn narrow_access<'a>(
    file: &mut LockedFile,
    archive: &Archive,
    sources: impl IntoIterator<Item = &'a Place>,
) -> Result<bool> {
    narrow_to(file, archive, Place::access_of(sources))
}

pub(super) fn narrow_to(file: &mut LockedFile, archive: &Archive, access: Access) -> Result<bool> {
    // What it takes in is safe in an encrypted archive, whoever may read its file.
    Ok(!archive.is_encrypted() && file.restrict(access)?)
}

impl Chain {
    /// The report on an append that is about to be committed, without the archive's length, and its new labels.
    pub(crate) fn close_append(&self, (table, chunks): Written) -> Result<(FreezeReport, Labels)> {
        TextTable::check_types_are_used(&self.plan.options.text, &[&table.schema])?;
        self.plan.budget.resources.cancel.check()?;
        // Only format 2 takes another archive's files along, and it has asked for them by now.
        for archive in self.plan.take_opened_trees() {
            let lost = archive.tree()?.entries.iter().filter(|entry| entry.is_file() && entry.rows.is_empty()).count();
            if lost > 0 {
                return Err(archive.locate(OperationError::FilesWouldBeLost(lost)));
            }
        }
        let added = &self.sources.all[self.sources.committed..];
        let mut notices = self.notices(&table);
        notices.extend(self.rules.is_narrowed.then_some(Notice::AccessNarrowed));
        notices.extend(self.plan.values_notice());
        let report = FreezeReport {
            rows: added.iter().map(|source| source.rows).sum(),
            source_bytes: permafrost_model::total_bytes(added.iter().filter(|source| !source.is_listed())),
            tables: vec![table],
            chunks,
            notices,
            ..FreezeReport::default()
        };
        Ok((report, self.sources.lineage.labels(None, None, Quant::None, self.plan.keeps_sources)))
    }
}
