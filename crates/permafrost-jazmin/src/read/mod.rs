//! Reading a file. Opening it reads its ends and its header; everything else is read when a query needs it.

mod contents;
mod files;
mod listing;
mod lookup;
mod rows;
mod sections;
mod table;
mod unlock;
mod verify;
mod version;

use std::sync::{Arc, OnceLock};

use arrow_buffer::BooleanBuffer;
use permafrost_crypto::{CryptoError, Key, Keyring};
use permafrost_model::{
    ArchiveReader, Batch, ChunkInfo, ColumnUsage, Damage, Lookup, Projection, Result, Statistics, Summary, Table,
};
use permafrost_store::Object;

pub(crate) use self::contents::Contents;
pub use self::files::EmbeddedFile;
pub(crate) use self::listing::MAX_CHUNK_ROWS;
pub(crate) use self::table::StoredTable;
pub(crate) use self::version::Version;
use crate::layout::envelope::{Codec, Envelope, is_compressible};
use crate::layout::frame::{DRAFT_MAGIC, MAGIC, Preamble};
use crate::layout::json;
use crate::layout::notes::NOTES;
use crate::layout::section::SectionId;
use crate::locks::vault::{Secrets, describe};
use crate::values::column::Column;
use crate::{Grant, JazminError, Layout};

/// Whether a file starts as JAZMIN, or one of its drafts, does.
pub fn is_jazmin(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || start.starts_with(&DRAFT_MAGIC)
}

/// An open JAZMIN file, as one key sees it. Deleted rows, and what the key was not granted, are not there.
pub struct Reader {
    object: Arc<dyn Object>,
    pub(crate) version: Version,
    summary: Summary,
    contents: Option<Contents>,
}

impl Reader {
    /// Opens the last complete version. With an empty keyring an encrypted file opens locked.
    ///
    /// Keys that do not fit are an error, and a plain file ignores them: where a user insists on a key, check
    /// [`Summary::key_slots`].
    pub fn open(object: Arc<dyn Object>, keys: &Keyring) -> Result<Self> {
        let version = Version::find(object.as_ref())?;
        let lock = describe(&version.preamble);
        let header = object.read(version.trailer.header.range())?;
        let locked = lock.is_some() && keys.is_empty();
        let contents = (!locked).then(|| Contents::open(object.clone(), &version, &header, keys)).transpose()?;
        let summary = Summary {
            format: "jzm".into(),
            bytes: object.size(),
            compression: version.first_codec.unwrap_or(Envelope::parse(&header)?.0.codec).name().into(),
            labels: contents.as_ref().map(|contents| contents.notes.labels(contents.header.created_ms)),
            key_slots: lock.map(String::from).into_iter().collect(),
            locked,
            details: contents.as_ref().map(Contents::details).unwrap_or_default(),
            ..Summary::default()
        };
        Ok(Self { object, version, summary, contents })
    }

    pub(crate) fn contents(&self) -> Result<&Contents> {
        Ok(self.contents.as_ref().ok_or(CryptoError::NoKey)?)
    }

    /// Fails unless the keys with which the file was opened may change it.
    pub(crate) fn check_writable(&self, keys: &Keyring) -> Result<()> {
        match self.contents()?.sections.vault.secrets {
            Secrets::Holder(_) => Err(JazminError::NotOwner.into()),
            Secrets::Plain if !keys.is_empty() => Err(JazminError::NotEncrypted.into()),
            _ => self.contents()?.check_features(),
        }
    }

    /// The application's metadata, a JSON object.
    pub fn metadata(&self) -> Result<String> {
        let mut metadata = self.contents()?.metadata.clone();
        metadata.remove(NOTES);
        Ok(json::print(&metadata))
    }

    /// The settings for viewers of the embedded files, a JSON object.
    pub fn package(&self) -> Result<Option<&str>> {
        Ok(self.contents()?.header.files.as_ref().map(|files| files.package.as_str()).filter(|text| !text.is_empty()))
    }

    /// A table's sort order, indexes, partitions and column groups, as far as this key knows them.
    pub fn layout(&self, table: usize) -> Result<Layout> {
        let contents = self.contents()?;
        contents.table(table)?.layout(&contents.sections)
    }

    /// The codec that the file was written with, as its first chunks and its header show. Deflate where they are all
    /// too small to tell.
    pub fn codec(&self) -> Result<Codec> {
        let (contents, mut samples) = (self.contents()?, Vec::new());
        for table in &contents.stored {
            let listing = table.listing(&contents.sections)?;
            if let Some((chunk, &(group, _))) = listing.chunks.first().zip(table.places.first()) {
                let id =
                    listing.segments[chunk.segment].id.chunk_part(chunk.ordinal, &table.entry().groups[group].name);
                samples.push((id, &chunk.parts[group]));
            }
        }
        for (id, reference) in samples.into_iter().chain([(SectionId::header(), &self.version.trailer.header)]) {
            let section = self.object.read(reference.range())?;
            let codec = Envelope::parse(&section)?.0.codec;
            if codec != Codec::None || is_compressible(&contents.sections.vault.open(&id, &section)?)? {
                return Ok(codec);
            }
        }
        Ok(Codec::Deflate)
    }

    /// Whether the file is shared, so that access keys can open parts of it.
    pub fn is_shared(&self) -> bool {
        self.version.preamble.has(Preamble::SHARED)
    }

    /// The rows of a table that this key was not granted.
    pub fn hidden_rows(&self, table: usize) -> Result<u64> {
        let contents = self.contents()?;
        Ok(contents.table(table)?.live_rows().saturating_sub(contents.tables[table].rows))
    }

    /// The owner key with which a shared file was opened.
    pub fn owner_key(&self) -> Result<&Key> {
        Ok(&self.contents()?.sections.vault.owner()?.key)
    }

    /// A shared file's grants, which only its owner can read.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        Ok(self.contents()?.owner_directory()?.grants.into_iter().map(|stored| stored.0).collect())
    }

    /// The names of a shared file's partitions, which only the owner can list.
    pub fn partitions(&self) -> Result<Vec<String>> {
        Ok(self.contents()?.owner_directory()?.partitions)
    }

    /// Fails for a name that is no table's column group.
    pub fn check_groups(&self, names: &[String]) -> Result<()> {
        let known = self.contents()?.header.tables.iter().flat_map(|table| &table.groups);
        let unknown = names.iter().find(|name| known.clone().all(|group| group.name != **name));
        unknown.map_or(Ok(()), |name| Err(JazminError::NoSuchGroup(name.clone()).into()))
    }

    /// The key with which the holder of this access key locks files for the owner.
    pub fn submission_key(&self) -> Result<Option<&Key>> {
        let Secrets::Holder(bundle) = &self.contents()?.sections.vault.secrets else { return Ok(None) };
        Ok(bundle.submission.as_ref().map(|key| &key.0))
    }

    /// The bytes after the last complete version, which an interrupted append left.
    pub fn torn_bytes(&self) -> u64 {
        self.object.size() - self.version.end
    }
}

impl ArchiveReader for Reader {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn tables(&self) -> Result<&[Table]> {
        Ok(&self.contents()?.tables)
    }

    fn chunks(&self, table: usize) -> Result<&[ChunkInfo]> {
        let contents = self.contents()?;
        Ok(&contents.table(table)?.listing(&contents.sections)?.infos)
    }

    fn read_chunk(&self, table: usize, chunk: usize, projection: &Projection) -> Result<Batch> {
        self.contents()?.read_chunk(table, chunk, &projection.columns).map(Batch::from)
    }

    fn statistics(&self, table: usize, chunk: usize, column: usize) -> Result<Statistics> {
        self.contents()?.statistics(table, chunk, column)
    }

    fn look_up(&self, table: usize, column: usize, lookup: &Lookup) -> Result<Option<BooleanBuffer>> {
        self.contents()?.look_up(table, column, lookup)
    }

    fn usage(&self, table: usize) -> Result<Vec<ColumnUsage>> {
        let layout = self.layout(table)?;
        let usage = |column: &Column| ColumnUsage { encoding: describe_column(column, &layout), bytes: None };
        Ok(self.contents()?.table(table)?.columns.iter().map(usage).collect())
    }

    fn find_damage(&self) -> Result<Vec<Damage>> {
        let mut damage = verify::check_sections(self.object.as_ref(), self.version.end)?;
        if let Some(contents) = self.contents.as_ref().filter(|_| damage.is_empty()) {
            damage.extend(contents.check_catalog()?);
        }
        damage.extend(self.healed());
        Ok(damage)
    }

    fn healed(&self) -> Vec<Damage> {
        let (start, end) = (self.version.end, self.object.size());
        let place = format!("a torn append (bytes {start} to {end})");
        (start < end).then_some(Damage { place, healable: false }).into_iter().collect()
    }
}

/// Such as `string, trigram index, group notes`.
fn describe_column(column: &Column, layout: &Layout) -> String {
    let (name, mut facts) = (&column.definition.name, vec![column.kind.name().to_owned()]);
    facts.extend(layout.sorted_by.iter().position(|key| key == name).map(|at| format!("sort key {}", at + 1)));
    facts.extend(
        layout.indexes.iter().filter(|index| index.column == *name).map(|index| format!("{} index", index.kind.name())),
    );
    facts.extend(
        layout.groups.iter().filter(|group| group.columns.contains(name)).map(|group| format!("group {}", group.name)),
    );
    facts.join(", ")
}

/// Fills a cell on first use. A failure leaves it empty.
fn cached<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

fn nth<T>(items: &[T], position: usize) -> Result<&T> {
    Ok(items.get(position).ok_or(JazminError::Misuse("there is no table, chunk or column with that number"))?)
}
