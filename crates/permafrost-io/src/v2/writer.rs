//! Writes an archive in one pass.

use std::cell::RefCell;

use arrow_schema::{FieldRef, Schema};
use permafrost_crypto::Keyring;
use permafrost_format::v2::{Catalog, Feature};
use permafrost_model::{ChunkTask, Feed, Labels, Level, Result, Table, find_column, map_in_order_within};
use permafrost_store::Sink;

use super::assembler::Assembler;
use super::draft::TableDraft;
use super::repeats::{self, History};
use super::sealing::Locking;
use super::{ArchiveError, Reader};

/// How to write an archive.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to say about the archive.
    pub labels: Labels,
    /// The trade between speed and size.
    pub level: Level,
    /// The columns to give Bloom filters. Each must be in some table.
    pub indexes: Vec<String>,
    /// The parity, from 0 to 100 percent of the data.
    pub parity_percent: u8,
    /// Each entry gets a key slot. With none, the archive is not encrypted.
    pub keys: Keyring,
}

impl Options {
    /// Enough for a flipped bit or a lost sector, and too little to notice.
    pub const DEFAULT_PARITY_PERCENT: u8 = 1;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            labels: Labels::default(),
            level: Level::default(),
            indexes: Vec::new(),
            parity_percent: Self::DEFAULT_PARITY_PERCENT,
            keys: Keyring::default(),
        }
    }
}

/// Writes a format 2 archive to a sink, front to back.
pub struct Writer {
    /// `None` after a failure, which may have left half a table behind.
    pub(super) assembler: Option<Assembler>,
    /// The columns to index, each of which must be among those of all the tables.
    indexes: Vec<String>,
    columns: Vec<FieldRef>,
    history: Option<History>,
}

impl Writer {
    /// Starts an archive.
    pub fn new(sink: Box<dyn Sink>, options: Options) -> Result<Self> {
        let Options { labels, level, indexes, parity_percent, keys } = options;
        let catalog = Catalog { labels, level, indexes: indexes.clone(), ..Catalog::default() };
        let assembler = Assembler::create(sink, parity_percent, Locking::new(&keys)?, catalog)?;
        Ok(Self { indexes, ..Self::around(assembler) })
    }

    /// Starts an archive that will replace another, with its labels, keys, indexes and parity, and none of its tables.
    pub fn succeeding(old: &Reader, sink: Box<dyn Sink>, level: Level) -> Result<Self> {
        let unlocked = old.unlocked_for_change()?;
        let catalog = Catalog { tables: Vec::new(), level, ..unlocked.catalog.clone() };
        let parity_percent = old.version.trailer.parity_percent;
        Ok(Self::around(Assembler::create(sink, parity_percent, unlocked.locking.clone(), catalog)?))
    }

    pub(super) fn around(assembler: Assembler) -> Self {
        Self { assembler: Some(assembler), indexes: Vec::new(), columns: Vec::new(), history: None }
    }

    /// Adds all that `feed` has to the table that `start` drafts, which may be a `committed` one.
    pub(super) fn write(
        &mut self,
        feed: &mut dyn Feed,
        committed: Option<(&Reader, usize)>,
        start: impl FnOnce(&mut Assembler) -> Result<TableDraft>,
    ) -> Result<Table> {
        let mut assembler = self.take_assembler()?;
        let mut draft = start(&mut assembler)?;
        match feed.next_task()? {
            Some(first) if feed.may_repeat() => {
                // A table borrows only from those before it, and committed ones are extended in any order.
                let carried = self.history.take().filter(|_| committed.is_none());
                let mut history = carried.map_or_else(|| History::new(committed), Ok)?;
                repeats::write_chunks(first, feed, &mut assembler, &mut draft, committed, &mut history)?;
                self.history = committed.is_none().then_some(history);
            }
            Some(first) => write_chunks(first, feed, &mut assembler, &mut draft)?,
            None => {}
        }
        let table = feed.finish()?;
        assembler.close_table(draft, &table)?;
        self.columns.extend(table.schema.fields().iter().cloned());
        self.assembler = Some(assembler);
        Ok(table)
    }

    fn take_assembler(&mut self) -> Result<Assembler> {
        Ok(self.assembler.take().ok_or(ArchiveError::Misuse { what: "it was used again after a failure" })?)
    }

    /// Stores all that `feed` has as the next table. Every chunk is decoded again and passed to its check.
    pub fn write_table(&mut self, feed: &mut dyn Feed) -> Result<Table> {
        self.write(feed, None, |assembler| Ok(TableDraft::new(assembler.catalog.tables.len())))
    }

    /// The number of tables so far, which is the position of the next.
    pub fn table_count(&self) -> usize {
        self.assembler.as_ref().map_or(0, |assembler| assembler.catalog.tables.len())
    }

    /// The number of chunks in a table that has been written.
    pub fn chunk_count(&self, table: &str) -> Option<usize> {
        let entry = self.assembler.as_ref()?.catalog.tables.iter().find(|entry| entry.name == table)?;
        Some(entry.chunks.count())
    }

    /// Replaces the labels, which are written last.
    pub fn set_labels(&mut self, labels: Labels) {
        if let Some(assembler) = &mut self.assembler {
            assembler.catalog.labels = labels;
        }
    }

    /// Makes readers refuse the archive unless they know of a feature that its schemas use.
    pub fn declare(&mut self, feature: Feature) {
        if let Some(assembler) = &mut self.assembler {
            assembler.catalog.declared.insert(feature);
        }
    }

    /// Commits the archive and returns its length. Dropped before this, the writer commits nothing.
    pub fn finish(mut self) -> Result<u64> {
        let assembler = self.take_assembler()?;
        let all = Schema::new(self.columns);
        self.indexes.iter().try_for_each(|name| find_column(&all, name).map(drop))?;
        assembler.finish()
    }
}

/// Writes the `first` task and all that `feed` has after it, each chunk by itself.
fn write_chunks(
    first: ChunkTask,
    feed: &mut dyn Feed,
    assembler: &mut Assembler,
    draft: &mut TableDraft,
) -> Result<()> {
    let encoder = assembler.encoder();
    let feed = RefCell::new(feed);
    map_in_order_within(
        [Ok(first)].into_iter().chain(std::iter::from_fn(|| feed.borrow_mut().next_task().transpose())),
        || feed.borrow().window(),
        |task: ChunkTask| task.map(|chunk| encoder.encode(chunk?)).collect::<Result<Vec<_>>>(),
        |chunks| chunks.into_iter().try_for_each(|chunk| assembler.add_chunk(draft, chunk).map(drop)),
    )
}
