//! Places chunks, pages and the catalog in the content. This is the serial part of writing.

use std::collections::HashMap;

use bytes::Bytes;
use permafrost_format::v2::{
    Catalog, ChunkHead, Feature, Features, Fingerprint, Frame, FrameKind, FrameRef, Log, Page, Record,
};
use permafrost_model::{Result, Table};
use permafrost_store::Sink;

use super::ArchiveError;
use super::chunk::{EncodedChunk, Encoder};
use super::draft::TableDraft;
use super::sealing::{Locking, pack};
use super::stripes::StripeWriter;

/// Statistics leave memory in pages of this size, and a query holds a few at a time.
const STATISTICS_PAGE_LEN: usize = 256 << 10;
/// Statistics beyond this stay out of the catalog, which `audit` must get in one read.
const MAX_INLINE_STATISTICS_LEN: usize = 16 << 10;
/// An append moves a longer list to a page, so that the catalogs of many appends do not each repeat it.
const MAX_REPEATED_LEN: usize = 4 << 10;
/// A longer catalog could not be had in one read anyway, and would swell the last stripe.
const MAX_BACK_LEN: usize = 4 << 20;

/// One version of an archive, being written.
pub struct Assembler {
    pub stripes: StripeWriter,
    pub catalog: Catalog,
    /// Those of earlier versions and of the chunks so far.
    features: Features,
    locking: Locking,
    /// The new fingerprint of each chunk that was copied from another archive, by its old one.
    copies: HashMap<Fingerprint, Fingerprint>,
}

/// A chunk as it was written.
pub struct Placed {
    pub frame: FrameRef,
    /// That frame, and then the stored blocks.
    pub bytes: Vec<Bytes>,
}

impl Assembler {
    /// Starts a file whose `catalog` has no tables yet. It is partial if that lists lost rows.
    pub fn create(sink: Box<dyn Sink>, parity_percent: u8, locking: Locking, catalog: Catalog) -> Result<Self> {
        let features = Features::from_iter((!catalog.lost.is_empty()).then_some(Feature::Partial));
        let header = locking.header(features.clone())?;
        let mut stripes = StripeWriter::create(sink, parity_percent)?;
        stripes.write(&header.to_bytes())?;
        Ok(Self::resume(stripes, features, locking, catalog))
    }

    /// Starts a version after that of `catalog`.
    pub fn resume(stripes: StripeWriter, features: Features, locking: Locking, catalog: Catalog) -> Self {
        Self { stripes, catalog, features, locking, copies: HashMap::new() }
    }

    /// What makes chunks for this archive.
    pub fn encoder(&self) -> Encoder {
        Encoder {
            level: self.catalog.level,
            indexes: self.catalog.indexes.clone(),
            sealer: self.locking.sealer.clone(),
        }
    }

    /// Writes the next chunk of a table.
    pub fn add_chunk(&mut self, draft: &mut TableDraft, mut chunk: EncodedChunk) -> Result<Placed> {
        let head = ChunkHead {
            offset: self.stripes.offset(),
            table: draft.index,
            source: chunk.source,
            first_row: draft.entry.rows,
            packed_layout: std::mem::take(&mut chunk.packed_layout),
        };
        let payload = chunk.sealer.seal_payload(head.to_bytes())?;
        let (stored, frame) = Frame::build(FrameKind::Chunk, &payload, self.stripes.position());
        let bytes = [vec![stored.into()], std::mem::take(&mut chunk.stored_blocks)].concat();
        bytes.iter().try_for_each(|piece: &Bytes| self.stripes.write(piece))?;
        self.features.extend(&chunk.layout.features);
        draft.add(chunk, frame);
        self.spill(&mut draft.entry.statistics, STATISTICS_PAGE_LEN)?;
        Ok(Placed { frame, bytes })
    }

    /// Writes the next chunk of a table, which had the `old` fingerprint in another archive.
    pub fn add_copy(&mut self, draft: &mut TableDraft, mut chunk: EncodedChunk, old: Fingerprint) -> Result<()> {
        chunk.rename_lenders(&self.copies, self.catalog.level)?;
        let new = self.add_chunk(draft, chunk)?.frame.fingerprint;
        self.copies.insert(old, new);
        Ok(())
    }

    /// Moves the long lists of a committed table to pages.
    pub fn reopen_table(&mut self, draft: &mut TableDraft) -> Result<()> {
        let entry = &mut draft.entry;
        let logs = [
            &mut entry.chunk_schemas,
            &mut entry.sources,
            &mut entry.chunks,
            &mut entry.statistics,
            &mut entry.source_dates,
        ];
        logs.into_iter().try_for_each(|log| self.spill(log, MAX_REPEATED_LEN))
    }

    /// Enters a table in the catalog.
    pub fn close_table(&mut self, mut draft: TableDraft, table: &Table) -> Result<()> {
        self.spill(&mut draft.entry.statistics, MAX_INLINE_STATISTICS_LEN)?;
        let (index, tables) = (draft.index, &mut self.catalog.tables);
        if tables.iter().enumerate().any(|(other, entry)| other != index && entry.name == table.name) {
            return Err(ArchiveError::RepeatedTable { name: table.name.clone() }.into());
        }
        tables.resize_with(tables.len().max(index + 1), Default::default);
        tables[index] = draft.close(table)?;
        Ok(())
    }

    /// Writes the catalog, commits, and returns the file's length.
    pub fn finish(mut self) -> Result<u64> {
        let (mut back, frame) = self.frame(FrameKind::Catalog, &self.catalog.to_bytes())?;
        if back.len() > MAX_BACK_LEN {
            self.stripes.write(&std::mem::take(&mut back))?;
        }
        self.features.extend(self.catalog.features());
        self.stripes.finish(&back, self.locking.header(self.features)?, frame)
    }

    fn spill(&mut self, log: &mut Log, limit: usize) -> Result<()> {
        if log.inline.len() > limit {
            let (stored, frame) = self.frame(FrameKind::Page, &std::mem::take(&mut log.inline))?;
            log.pages.push(Page { count: std::mem::take(&mut log.inline_count), frame });
            self.stripes.write(&stored)?;
        }
        Ok(())
    }

    /// The frame that will be written next.
    fn frame(&self, kind: FrameKind, bytes: &[u8]) -> Result<(Vec<u8>, FrameRef)> {
        let payload = self.locking.sealer.new_frame(kind)?.seal_payload(pack(bytes, self.catalog.level, "catalog")?)?;
        Ok(Frame::build(kind, &payload, self.stripes.position()))
    }
}
