//! Reads the catalog, and the pages that it points to.

use std::collections::HashMap;
use std::sync::OnceLock;

use permafrost_format::v2::{Catalog, ChunkEntry, DateRun, Fingerprint, FrameKind, FrameRef, Log, Record, TableEntry};
use permafrost_model::{ChunkInfo, Result, Table};

use super::chunk::allowance;
use super::sealing::{Sealer, unpack};
use super::stripes::Content;
use super::{ArchiveError, schema};

/// The frames of an archive whose key, if it needs one, is known.
#[derive(Clone, Copy)]
pub struct Frames<'a> {
    pub content: &'a Content,
    pub sealer: &'a Sealer,
}

/// A table's chunks.
pub struct Listing {
    pub entries: Vec<ChunkEntry>,
    pub infos: Vec<ChunkInfo>,
    /// The chunk schemas as stored.
    pub schemas: Vec<Vec<u8>>,
    /// The position of each chunk by its fingerprint, once one has been looked for.
    positions: OnceLock<HashMap<Fingerprint, usize>>,
}

impl Listing {
    /// The position of a chunk that another borrows from.
    pub fn find(&self, chunk: Fingerprint) -> Option<usize> {
        let positions = || self.entries.iter().map(|entry| entry.head.fingerprint).zip(0..).collect();
        self.positions.get_or_init(positions).get(&chunk).copied()
    }
}

impl Frames<'_> {
    pub fn catalog(self, frame: FrameRef) -> Result<Catalog> {
        let catalog = Catalog::parse(&self.read(FrameKind::Catalog, &[frame])?[0])?;
        let logs = catalog
            .tables
            .iter()
            .flat_map(|table| [&table.chunk_schemas, &table.sources, &table.source_dates, &table.chunks]);
        self.check_unshared(logs.flat_map(|log| &log.pages).map(|page| page.frame.length))?;
        Ok(catalog)
    }

    /// Fails for parts that could not all have bytes of their own: a small file could list one a million times.
    fn check_unshared(self, lengths: impl Iterator<Item = u64>) -> Result<()> {
        if lengths.fold(0, u64::saturating_add) > self.content.length() {
            return Err(ArchiveError::Inconsistent { what: "its parts are longer than the file" }.into());
        }
        Ok(())
    }

    pub fn table(self, entry: &TableEntry) -> Result<Table> {
        let schema = schema::decode(&entry.schema)?;
        if entry.usage.len() != schema.fields().len() {
            return Err(ArchiveError::Inconsistent { what: "a table lists other columns than its schema" }.into());
        }
        let mut sources = self.records(&entry.sources)?;
        DateRun::apply(&self.records(&entry.source_dates)?, &mut sources)?;
        Ok(Table {
            name: entry.name.clone(),
            schema,
            rows: entry.rows,
            sources,
            losses: entry.losses.clone(),
            partitioned_by: entry.partitioned_by.clone(),
        })
    }

    pub fn listing(self, table: &TableEntry) -> Result<Listing> {
        let (entries, schemas): (Vec<ChunkEntry>, Vec<Vec<u8>>) =
            (self.records(&table.chunks)?, self.records(&table.chunk_schemas)?);
        let decoded = schemas.iter().map(|stored| schema::decode(stored)).collect::<Result<Vec<_>, _>>()?;
        let is_consistent = entries.iter().try_fold(0, |rows, entry| entry.rows.checked_add(rows)) == Some(table.rows)
            && entries.iter().all(|entry| entry.schema < schemas.len() && entry.source < table.sources.count().max(1));
        if !is_consistent {
            return Err(ArchiveError::Inconsistent { what: "a table's chunks do not add up to it" }.into());
        }
        self.check_unshared(entries.iter().map(|entry| entry.head.length.saturating_add(entry.blocks_len)))?;
        if entries.iter().any(|entry| entry.rows > allowance(entry.blocks_len) / 8) {
            return Err(ArchiveError::TooLarge { part: "number of rows in a chunk" }.into());
        }
        let info = |entry: &ChunkEntry| {
            let (schema, position) = (decoded[entry.schema].clone(), self.content.span(entry.range())?);
            Ok(ChunkInfo { rows: entry.rows, source: entry.source, schema, position })
        };
        Ok(Listing {
            infos: entries.iter().map(info).collect::<Result<_>>()?,
            entries,
            schemas,
            positions: OnceLock::new(),
        })
    }

    /// All the records of a log.
    pub fn records<T: Record>(self, log: &Log) -> Result<Vec<T>> {
        let pages = self.read(FrameKind::Page, &log.pages.iter().map(|page| page.frame).collect::<Vec<_>>())?;
        let counts = log.pages.iter().map(|page| page.count).chain([log.inline_count]);
        let mut records = Vec::new();
        for (bytes, count) in pages.iter().chain([&log.inline]).zip(counts) {
            records.extend(parse_counted(bytes, count)?);
        }
        Ok(records)
    }

    /// The records of one page of a log, or with `None` its inline ones.
    pub fn page<T: Record>(self, log: &Log, page: Option<usize>) -> Result<Vec<T>> {
        match page.map(|page| log.pages[page]) {
            Some(page) => parse_counted(&self.read(FrameKind::Page, &[page.frame])?[0], page.count),
            None => parse_counted(&log.inline, log.inline_count),
        }
    }

    fn read(self, kind: FrameKind, frames: &[FrameRef]) -> Result<Vec<Vec<u8>>> {
        if !frames.is_sorted_by(|a, b| a.range().end <= b.position) {
            return Err(ArchiveError::Inconsistent { what: "pages overlap" }.into());
        }
        self.content.read_checked(&frames.iter().map(FrameRef::range).collect::<Vec<_>>(), |stored| {
            let open =
                |(stored, frame): (_, &FrameRef)| unpack(&self.sealer.open_frame(stored, kind, frame.fingerprint)?.1);
            stored.iter().map(|stored| &stored[..]).zip(frames).map(open).collect()
        })
    }
}

fn parse_counted<T: Record>(bytes: &[u8], count: usize) -> Result<Vec<T>> {
    let records = Some(T::parse_all(bytes)?).filter(|records| records.len() == count);
    Ok(records.ok_or(ArchiveError::Inconsistent { what: "a list has another length than the catalog says" })?)
}
