//! The chunks that a writer can read back: the committed ones, and copies of those that it has written.
//!
//! An archive may go to a pipe or to a server, so the copies go to a temporary file. They are sealed under a key
//! that is thrown away.

use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use foldhash::HashMap;
use permafrost_crypto::ArchiveKey;
use permafrost_format::v2::{ChunkLayout, Fingerprint, FrameKind, FrameRef};
use permafrost_model::Result;
use tempfile::SpooledTempFile;

use crate::v2::assembler::Placed;
use crate::v2::borrowing::{Chunks, Opened};
use crate::v2::chunk::StoredChunk;
use crate::v2::sealing::{FrameSealer, Sealer};
use crate::v2::stripes::Content;
use crate::v2::{ArchiveError, Reader};

/// So much stays in memory, so that most tables never touch the disk.
const MEMORY_BYTES: usize = 16 << 20;
/// The most that is kept while no rows have repeated: about ten gigabytes of text.
const MAX_UNUSED_BYTES: u64 = 1 << 30;
const MAX_BYTES: u64 = 8 << 30;

pub struct KeptChunks<'a> {
    pub committed: Option<(&'a Reader, usize)>,
    pub copies: &'a Copies,
    /// The archive's.
    pub sealer: Sealer,
}

/// The chunks that have been written.
pub struct Copies {
    sealer: FrameSealer,
    spool: Mutex<Spool>,
}

struct Spool {
    file: SpooledTempFile,
    length: u64,
    limit: u64,
    places: HashMap<Fingerprint, Place>,
}

#[derive(Clone)]
struct Place {
    range: Range<u64>,
    head_length: u64,
    schema: SchemaRef,
}

impl Copies {
    pub fn new() -> Result<Self> {
        let sealer = Sealer(Some(ArchiveKey::generate()?)).new_frame(FrameKind::Chunk)?;
        let file = SpooledTempFile::new(MEMORY_BYTES);
        let spool = Spool { file, length: 0, limit: MAX_UNUSED_BYTES, places: HashMap::default() };
        Ok(Self { sealer, spool: spool.into() })
    }

    fn spool(&self) -> MutexGuard<'_, Spool> {
        self.spool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` where there is no room, which costs later chunks only their size.
    pub fn keep(&self, chunk: &Placed, schema: SchemaRef, borrows: bool) -> Option<Fingerprint> {
        let mut spool = self.spool();
        if borrows {
            spool.limit = MAX_BYTES;
        }
        if spool.length >= spool.limit {
            return None;
        }
        let sealed = self.sealer.seal_block(0, chunk.bytes.concat().into()).ok()?;
        let range = spool.length..spool.length + sealed.len() as u64;
        spool.file.seek(SeekFrom::Start(range.start)).ok()?;
        spool.file.write_all(&sealed).ok()?;
        spool.length = range.end;
        spool.places.insert(chunk.frame.fingerprint, Place { range, head_length: chunk.frame.length, schema });
        Some(chunk.frame.fingerprint)
    }

    fn place(&self, chunk: Fingerprint) -> Option<Place> {
        self.spool().places.get(&chunk).cloned()
    }

    fn read(&self, range: &Range<u64>) -> Result<Bytes> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let file = &mut self.spool().file;
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        self.sealer.open_block(0, bytes.into())
    }
}

impl KeptChunks<'_> {
    fn committed_chunks(&self) -> Result<impl Chunks> {
        let (reader, table) = self.committed.ok_or(ArchiveError::Misuse { what: "a chunk was not kept" })?;
        Ok(reader.chunks_of(table))
    }
}

impl Chunks for KeptChunks<'_> {
    fn schema(&self, chunk: Fingerprint) -> Result<SchemaRef> {
        self.copies.place(chunk).map_or_else(|| self.committed_chunks()?.schema(chunk), |place| Ok(place.schema))
    }

    fn open(&self, chunk: Fingerprint, choose: &dyn Fn(&ChunkLayout) -> Vec<bool>) -> Result<Opened> {
        let Some(place) = self.copies.place(chunk) else { return self.committed_chunks()?.open(chunk, choose) };
        let content = Content::without(Arc::new(self.copies.read(&place.range)?), std::iter::empty());
        let frame = FrameRef { position: 0, length: place.head_length, fingerprint: chunk };
        StoredChunk::read(&content, &self.sealer, &frame, choose)
    }
}
