//! Reads an archive by range.

use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use permafrost_crypto::{CryptoError, Keyring};
use permafrost_format::v2::{Catalog, ChunkEntry, ChunkLayout, Fingerprint, Header, LostRows};
use permafrost_model::{
    ArchiveReader, Batch, ChunkInfo, ColumnUsage, Damage, Level, Projection, Recent, Result, Scalar, Spelling,
    Statistics, Summary, Table, record_batch,
};
use permafrost_store::{CachedEnds, Object};

use super::borrowing::{Chunks, Opened, PartCache, Shelf};
use super::chunk::{StoredChunk, decode_spelling, needed_blocks};
use super::listing::{Frames, Listing};
use super::sealing::{Locking, Sealer};
use super::stripes::{Content, Flaw, Inspection, Version};
use super::summary::summarise;
use super::{ArchiveError, bloom, repair, statistics};

/// Of each kind of thing that a query asks for again: enough for the chunks in flight.
const CACHED: usize = 32;

/// The records of a page, as stored.
type Records = Arc<Vec<Vec<u8>>>;

/// An open format 2 archive. Reads heal what parity can, and [`healed`](ArchiveReader::healed) tells of it.
pub struct Reader {
    object: Arc<Inspection>,
    pub(super) version: Version,
    pub(super) content: Content,
    summary: Summary,
    /// `None` for an encrypted archive that was opened without a key.
    unlocked: Option<Unlocked>,
    heads: Recent<(usize, usize), Arc<StoredChunk>>,
    filters: Recent<(usize, usize, usize), Option<Bytes>>,
    statistics_pages: Recent<(usize, Option<usize>), Records>,
    statistics: Recent<(usize, usize), Arc<Vec<Statistics>>>,
    lenders: PartCache,
}

pub(super) struct Unlocked {
    pub locking: Locking,
    pub catalog: Catalog,
    pub tables: Vec<Table>,
    listings: Vec<OnceLock<Listing>>,
}

impl Reader {
    /// Opens an archive with a read at each end.
    ///
    /// With an empty keyring an encrypted archive opens locked, which is enough for
    /// [`find_damage`](ArchiveReader::find_damage). Keys that do not fit are an error. A plain archive ignores them.
    pub fn open(object: Arc<dyn Object>, keys: &Keyring) -> Result<Self> {
        Self::open_with(object, |header| {
            let is_locked = header.lock.is_some() && keys.is_empty();
            (!is_locked).then(|| Locking::open(header, keys)).transpose()
        })
    }

    /// It stays locked if `unlock` gives nothing.
    pub(super) fn open_with(
        object: Arc<dyn Object>,
        unlock: impl FnOnce(&Header) -> Result<Option<Locking>>,
    ) -> Result<Self> {
        let object: Arc<dyn Object> = Arc::new(CachedEnds::new(object));
        let version = Version::locate(std::slice::from_ref(&object))?;
        let object = Arc::new(Inspection::new(object));
        let content = Content::of(vec![object.clone()], &version);
        let locking = unlock(&version.trailer.header)?;
        let unlocked = locking.map(|locking| Unlocked::open(&version, &content, locking)).transpose()?;
        Ok(Self {
            summary: summarise(&version, unlocked.as_ref()),
            object,
            version,
            content,
            unlocked,
            heads: Recent::new(CACHED),
            filters: Recent::new(CACHED),
            statistics_pages: Recent::new(CACHED),
            statistics: Recent::new(CACHED),
            lenders: PartCache::default(),
        })
    }

    /// The level at which its last rows were written.
    pub fn level(&self) -> Result<Level> {
        Ok(self.unlocked()?.catalog.level)
    }

    /// About how many of its bytes are there only because it grew by appends, so that a rewrite would save them.
    pub fn append_overhead(&self) -> Result<u64> {
        /// What a chunk loses by being coded on its own. A smaller one is nearly all overhead.
        const CHUNK_OVERHEAD: u64 = 16 << 10;
        let first_version = self.version.stripes.iter().find(|stripe| stripe.ends_version());
        let first_end = first_version.map_or(0, |stripe| stripe.end());
        let mut useful = 0_u64;
        for table in 0..self.tables()?.len() {
            let Listing { entries, infos, .. } = self.listing(table)?;
            let appended = entries.iter().zip(infos).filter(|(_, info)| info.position.start >= first_end);
            useful += appended.map(|(entry, _)| entry.blocks_len.saturating_sub(CHUNK_OVERHEAD)).sum::<u64>();
        }
        let with_parity = useful.saturating_add(useful / 100 * u64::from(self.version.trailer.parity_percent));
        Ok(self.version.end().saturating_sub(first_end).saturating_sub(with_parity))
    }

    /// The rows that a salvaged archive lacks.
    pub fn lost_rows(&self) -> Result<&[LostRows]> {
        Ok(&self.unlocked()?.catalog.lost)
    }

    pub(super) fn unlocked(&self) -> Result<&Unlocked> {
        Ok(self.unlocked.as_ref().ok_or(CryptoError::NoKey)?)
    }

    /// The same, unless the catalog holds what this release would drop or make untrue.
    pub(super) fn unlocked_for_change(&self) -> Result<&Unlocked> {
        let unlocked = self.unlocked()?;
        if unlocked.catalog.later_fields.is_empty() { Ok(unlocked) } else { Err(ArchiveError::ReadOnly.into()) }
    }

    fn sealer(&self) -> Result<&Sealer> {
        Ok(&self.unlocked()?.locking.sealer)
    }

    pub(super) fn frames(&self) -> Result<Frames<'_>> {
        Ok(Frames { content: &self.content, sealer: self.sealer()? })
    }

    pub(super) fn listing(&self, table: usize) -> Result<&Listing> {
        let unlocked = self.unlocked()?;
        let cell = nth(&unlocked.listings, table, "table")?;
        match cell.get() {
            Some(listing) => Ok(listing),
            None => self.frames()?.listing(&unlocked.catalog.tables[table]).map(|listing| cell.get_or_init(|| listing)),
        }
    }

    /// The entry of a chunk, and a test that the chunk's own head agrees with it.
    fn entry(&self, table: usize, chunk: usize) -> Result<(&ChunkEntry, impl Fn(&ChunkLayout) -> Result<()>)> {
        let listing = self.listing(table)?;
        let entry = nth(&listing.entries, chunk, "chunk")?;
        let expected =
            (entry.rows, entry.blocks_len, &listing.schemas[entry.schema], listing.infos[chunk].schema.fields().len());
        Ok((entry, move |layout: &ChunkLayout| {
            match (layout.rows, layout.stored_len(), &layout.schema, layout.columns.len()) == expected {
                true => Ok(()),
                false => Err(ArchiveError::Inconsistent { what: "a chunk is not as the catalog describes it" }.into()),
            }
        }))
    }

    pub(super) fn head(&self, table: usize, chunk: usize) -> Result<Arc<StoredChunk>> {
        self.heads.get_or_load((table, chunk), || {
            let (entry, agrees) = self.entry(table, chunk)?;
            let stored = StoredChunk::read_head(&self.content, self.sealer()?, &entry.head)?;
            agrees(&stored.layout).map(|()| Arc::new(stored))
        })
    }

    /// A chunk's head and the blocks that `choose` picks, in one request.
    pub(super) fn read_whole(
        &self,
        table: usize,
        chunk: usize,
        choose: impl Fn(&ChunkLayout) -> Vec<bool>,
    ) -> Result<(StoredChunk, Vec<Option<Bytes>>)> {
        let (entry, agrees) = self.entry(table, chunk)?;
        StoredChunk::read_whole(&self.content, self.sealer()?, entry, |layout| agrees(layout).map(|()| choose(layout)))
    }

    fn read_projection(&self, table: usize, chunk: usize, projection: &Projection) -> Result<Batch> {
        let ChunkInfo { rows, schema, .. } = nth(self.chunks(table)?, chunk, "chunk")?;
        projection.columns.iter().try_for_each(|column| nth(schema.fields(), *column, "column").map(drop))?;
        if projection.columns.is_empty() && !projection.spelling {
            let rows = usize::try_from(*rows).map_err(|_| ArchiveError::TooLarge { part: "chunk" })?;
            let counted = schema.project(&[]).and_then(|none| record_batch(none.into(), Vec::new(), rows));
            return Ok(counted.map_err(ArchiveError::Columns)?.into());
        }
        let chunks = self.chunks_of(table);
        let (stored, blocks) = match projection.columns.len() == schema.fields().len() {
            true => self
                .read_whole(table, chunk, |layout| needed_blocks(layout, projection))
                .map(|(stored, blocks)| (stored.into(), blocks))?,
            false => self.read_some(table, chunk, |layout| needed_blocks(layout, projection))?,
        };
        Shelf { chunks: &chunks, cache: &self.lenders }.decode(&stored, schema, &blocks, projection)
    }

    /// A chunk's head, and then the blocks that `choose` picks.
    fn read_some(&self, table: usize, chunk: usize, choose: impl Fn(&ChunkLayout) -> Vec<bool>) -> Result<Opened> {
        let stored = self.head(table, chunk)?;
        let blocks = stored.read_blocks(&self.content, &choose(&stored.layout))?;
        Ok((stored, blocks))
    }

    /// The chunks that those of a table may borrow from.
    pub(super) fn chunks_of(&self, table: usize) -> impl Chunks {
        ChunksOf { reader: self, table }
    }

    /// The statistics of a chunk, as stored.
    pub(super) fn statistics_record(&self, table: usize, chunk: usize) -> Result<Vec<u8>> {
        let log = &nth(&self.unlocked()?.catalog.tables, table, "table")?.statistics;
        let (page, within) = log.locate(chunk);
        let records =
            self.statistics_pages.get_or_load((table, page), || self.frames()?.page(log, page).map(Arc::new))?;
        nth(&records, within, "chunk").cloned()
    }

    /// Names the chunks that a flaw touches, where the catalog can be read.
    fn describe(&self, flaw: Flaw) -> Damage {
        let range = flaw.range.clone();
        let mut damage = Damage::from(flaw);
        let tables = self.tables().unwrap_or_default();
        for (index, table) in tables.iter().enumerate() {
            let chunks = self.chunks(index).unwrap_or_default();
            let first = chunks.partition_point(|chunk| chunk.position.end <= range.start);
            let touched = match chunks.partition_point(|chunk| chunk.position.start < range.end).saturating_sub(first) {
                0 => continue,
                1 => format!("chunk {first}"),
                count => format!("chunks {first} to {}", first + count - 1),
            };
            let of_table = if tables.len() > 1 { format!(" of table {:?}", table.name) } else { String::new() };
            damage.place += &format!(", in {touched}{of_table}");
        }
        damage
    }
}

struct ChunksOf<'a> {
    reader: &'a Reader,
    table: usize,
}

impl ChunksOf<'_> {
    /// The table and the position of a lender.
    fn find(&self, chunk: Fingerprint) -> Result<(usize, usize)> {
        for table in (0..=self.table).rev() {
            if let Some(position) = self.reader.listing(table)?.find(chunk) {
                return Ok((table, position));
            }
        }
        Err(ArchiveError::Inconsistent { what: "a chunk borrows rows from one that is not there" }.into())
    }
}

impl Chunks for ChunksOf<'_> {
    fn schema(&self, chunk: Fingerprint) -> Result<SchemaRef> {
        let (table, position) = self.find(chunk)?;
        Ok(self.reader.chunks(table)?[position].schema.clone())
    }

    fn open(&self, chunk: Fingerprint, choose: &dyn Fn(&ChunkLayout) -> Vec<bool>) -> Result<Opened> {
        let (table, position) = self.find(chunk)?;
        let name = &self.reader.tables()?[table].name;
        let opened = self.reader.read_some(table, position, choose);
        opened.map_err(|error| error.at(format_args!("rows borrowed from chunk {position} of table {name:?}")))
    }
}

impl Unlocked {
    fn open(version: &Version, content: &Content, locking: Locking) -> Result<Self> {
        let frames = Frames { content, sealer: &locking.sealer };
        let catalog = frames.catalog(version.trailer.catalog)?;
        let tables = catalog.tables.iter().map(|entry| frames.table(entry)).collect::<Result<Vec<_>>>()?;
        Ok(Self { listings: tables.iter().map(|_| OnceLock::new()).collect(), locking, catalog, tables })
    }
}

impl ArchiveReader for Reader {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn tables(&self) -> Result<&[Table]> {
        Ok(&self.unlocked()?.tables)
    }

    fn chunks(&self, table: usize) -> Result<&[ChunkInfo]> {
        Ok(&self.listing(table)?.infos)
    }

    fn read_chunk(&self, table: usize, chunk: usize, projection: &Projection) -> Result<Batch> {
        self.read_projection(table, chunk, projection).map_err(|error| error.at(format_args!("chunk {chunk}")))
    }

    fn read_spelling(&self, table: usize, chunk: usize) -> Result<Option<Spelling>> {
        let all = Projection::whole(nth(self.chunks(table)?, chunk, "chunk")?);
        let read = self.read_whole(table, chunk, |layout| needed_blocks(layout, &all));
        let decode = |(stored, blocks): (StoredChunk, Vec<_>)| match stored.layout.lineage {
            // That of borrowed rows comes only with their values.
            Some(_) => Ok(None),
            None => decode_spelling(&stored, &blocks),
        };
        read.and_then(decode).map_err(|error| error.at(format_args!("chunk {chunk}")))
    }

    fn statistics(&self, table: usize, chunk: usize, column: usize) -> Result<Statistics> {
        let load = || Ok(Arc::new(statistics::decode(&self.statistics_record(table, chunk)?)?));
        nth(&self.statistics.get_or_load((table, chunk), load)?, column, "column").cloned()
    }

    fn may_contain(&self, table: usize, chunk: usize, column: usize, value: &Scalar) -> Result<bool> {
        let field = nth(nth(self.chunks(table)?, chunk, "chunk")?.schema.fields(), column, "column")?;
        if !self.unlocked()?.catalog.indexes.contains(field.name()) {
            return Ok(true);
        }
        let filter = self.filters.get_or_load((table, chunk, column), || {
            let stored = self.head(table, chunk)?;
            let filter = stored.layout.columns[column].filter;
            let needed: Vec<_> = (0..stored.layout.blocks.len()).map(|block| Some(block) == filter).collect();
            Ok(stored.read_blocks(&self.content, &needed)?.into_iter().flatten().next())
        })?;
        Ok(filter.is_none_or(|filter| bloom::may_contain(&filter, value)))
    }

    fn usage(&self, table: usize) -> Result<Vec<ColumnUsage>> {
        let usage = nth(&self.unlocked()?.catalog.tables, table, "table")?.usage.iter();
        Ok(usage.map(|usage| ColumnUsage { encoding: usage.encoding.clone(), bytes: Some(usage.bytes) }).collect())
    }

    fn find_damage_on_the_way(&self) -> bool {
        self.object.begin(&self.version.stripes);
        true
    }

    fn find_damage(&self) -> Result<Vec<Damage>> {
        Ok(repair::find_flaws(&self.object, &self.version)?.into_iter().map(|flaw| self.describe(flaw)).collect())
    }

    fn healed(&self) -> Vec<Damage> {
        self.content.flaws().into_iter().filter(|flaw| flaw.healable).map(|flaw| self.describe(flaw)).collect()
    }
}

pub(super) fn nth<'a, T>(items: &'a [T], index: usize, what: &'static str) -> Result<&'a T> {
    Ok(items.get(index).ok_or(ArchiveError::NoSuch { what, index })?)
}
