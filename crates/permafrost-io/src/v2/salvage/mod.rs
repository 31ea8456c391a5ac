//! Makes a valid archive of the intact chunks of one that is beyond repair.

mod anchors;
mod copy;
mod plan;
mod realigned;
mod scan;
mod wreck;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use permafrost_crypto::Keyring;
use permafrost_format::v2::{Catalog, ChunkLayout, Fingerprint, LostRows};
use permafrost_model::{Projection, Result, Table, default_window, map_in_order};
use permafrost_store::{Object, Sink};

use self::plan::{Kept, Plan};
use self::wreck::Wreck;
use super::assembler::Assembler;
use super::borrowing::{Chunks, Opened, PartCache, Shelf};
use super::chunk::{EncodedChunk, Encoder, StoredChunk};
use super::draft::TableDraft;
use super::sealing::Sealer;
use super::summary::describe_lost;
use super::{ArchiveError, statistics};

/// What a salvage saved, and what it could not.
#[derive(Clone, Debug, PartialEq)]
pub struct Salvaged {
    /// The tables as they are now.
    pub tables: Vec<Table>,
    /// The rows that are gone. With none, the new archive is whole and is not marked as partial.
    pub lost: Vec<LostRows>,
}

impl Salvaged {
    /// Each lost range for people to read, such as `rows 200..300`.
    pub fn describe_lost(&self) -> Vec<String> {
        self.lost.iter().map(|lost| describe_lost(lost, &self.tables)).collect()
    }
}

/// Writes every intact chunk of `archive` to `sink` and commits it, drawing on parity and on any other `copies`.
/// Bytes may have been overwritten, dropped or added anywhere in each.
///
/// If rows are lost, the new archive says so for good, and the sources that lost any are no longer exact. Where the
/// catalog is gone too, tables and sources get made-up names, the sources have no format, and a column whose chunks
/// have no type in common becomes text.
///
/// An encrypted archive needs a key that reads, and keeps its slots. Keys for a plain one are an error.
pub fn salvage(
    archive: Arc<dyn Object>,
    copies: &[Arc<dyn Object>],
    keys: &Keyring,
    sink: Box<dyn Sink>,
) -> Result<Salvaged> {
    let wreck = Wreck::survey(&[&[archive], copies].concat(), keys)?;
    let Plan { catalog, tables } = Plan::of(&wreck)?;
    let Wreck { locking, parity_percent, .. } = wreck;
    let (sealer, lost) = (locking.sealer.clone(), catalog.lost.clone());
    let start = Catalog { tables: Vec::new(), later_fields: Vec::new(), ..catalog };
    let mut assembler = Assembler::create(sink, parity_percent, locking, start)?;
    let encoder = assembler.encoder();
    let all = tables.iter().flat_map(|(_, chunks)| chunks).map(|chunk| (chunk.head.frame.fingerprint, chunk));
    let survivors = Survivors { chunks: all.collect(), sealer: &sealer };
    let shelf = Shelf { chunks: &survivors, cache: &PartCache::default() };
    for (index, (table, chunks)) in tables.iter().enumerate() {
        let mut draft = TableDraft::new(index);
        map_in_order(
            chunks.iter().map(Ok),
            default_window(),
            |chunk| Ok((copy_chunk(chunk, shelf, &encoder)?, chunk.head.frame.fingerprint)),
            |(chunk, old)| assembler.add_copy(&mut draft, chunk, old),
        )?;
        assembler.close_table(draft, table)?;
        let old_usage = catalog.tables.get(index).into_iter().flat_map(|old| &old.usage);
        for (usage, old) in assembler.catalog.tables[index].usage.iter_mut().zip(old_usage) {
            usage.encoding.clone_from(&old.encoding);
        }
    }
    assembler.finish()?;
    Ok(Salvaged { tables: tables.into_iter().map(|(table, _)| table).collect(), lost })
}

/// Decoding proves the chunk, and gives statistics that do not depend on a catalog that may be gone.
fn copy_chunk(chunk: &Kept, shelf: Shelf<'_>, encoder: &Encoder) -> Result<EncodedChunk> {
    let (stored, blocks) =
        shelf.chunks.open(chunk.head.frame.fingerprint, &|layout| vec![true; layout.blocks.len()])?;
    let all = Projection { columns: (0..stored.layout.columns.len()).collect(), spelling: true };
    let batch = shelf.decode(&stored, &chunk.schema, &blocks, &all)?;
    let statistics = statistics::measure(batch.columns.columns());
    encoder.seal(chunk.source, chunk.schema.clone(), stored.layout.clone(), blocks, statistics)
}

/// The chunks that are kept.
struct Survivors<'a> {
    chunks: HashMap<Fingerprint, &'a Kept>,
    sealer: &'a Sealer,
}

impl Survivors<'_> {
    fn find(&self, chunk: Fingerprint) -> Result<&Kept> {
        Ok(self.chunks.get(&chunk).ok_or(ArchiveError::Unhealable { part: "data" })?)
    }
}

impl Chunks for Survivors<'_> {
    fn schema(&self, chunk: Fingerprint) -> Result<SchemaRef> {
        Ok(self.find(chunk)?.schema.clone())
    }

    fn open(&self, chunk: Fingerprint, choose: &dyn Fn(&ChunkLayout) -> Vec<bool>) -> Result<Opened> {
        let head = &self.find(chunk)?.head;
        StoredChunk::read(&head.content, self.sealer, &head.frame, choose)
    }
}
