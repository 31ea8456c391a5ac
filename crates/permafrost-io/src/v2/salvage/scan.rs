//! Searches content for the frames that pass their checks.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use permafrost_format::v2::{Fingerprint, Frame, FrameKind, FrameRef, Lender};
use permafrost_model::{Cancel, Error, Result};

use crate::v2::chunk::StoredChunk;
use crate::v2::error::unless_damaged;
use crate::v2::schema;
use crate::v2::sealing::{MAX_UNPACKED_LEN, Sealer};
use crate::v2::stripes::Content;

/// How much of the content is searched at a time.
const SCAN_LEN: u64 = 1 << 20;
/// False starts may claim any length, so at most this many times the content is hashed in vain.
const MAX_WASTED_PASSES: u64 = 8;

/// An intact frame.
#[derive(Clone)]
pub struct FoundFrame {
    pub content: Arc<Content>,
    pub frame: FrameRef,
    /// Its offset in the file that was searched.
    pub found_at: u64,
}

/// A chunk with an intact head.
pub struct FoundChunk {
    pub head: FoundFrame,
    /// The offset at which it says that it was written.
    pub written_at: u64,
    /// Of the head and the blocks.
    pub length: u64,
    pub table: usize,
    pub source: usize,
    pub first_row: u64,
    pub rows: u64,
    pub schema: SchemaRef,
    /// The chunks that it cannot be read without.
    pub lenders: Vec<Lender>,
    /// Whether all its blocks are intact.
    pub intact: bool,
}

/// What a search found, in order.
#[derive(Default)]
pub struct Scan {
    pub chunks: Vec<FoundChunk>,
    pub catalogs: Vec<FoundFrame>,
    /// Whether any frame is intact, even one that cannot be read.
    pub has_frames: bool,
    /// Why an intact head could not be read, such as an unknown feature. It means nothing if the key was missing.
    pub refusal: Option<Error>,
    schemas: HashMap<Vec<u8>, SchemaRef>,
}

impl Scan {
    pub fn of(content: &Arc<Content>, sealer: &Sealer) -> Result<Self> {
        let mut scan = Self::default();
        let length = content.length();
        let mut budget = length.saturating_mul(MAX_WASTED_PASSES);
        let mut position = 0;
        while position < length {
            Cancel::check_thread()?;
            let start = position;
            let end = start + SCAN_LEN;
            let window = content.read_healed(&(start..length.min(end + Frame::OPENING_LEN as u64)))?;
            for at in memchr::memmem::find_iter(&window, &Frame::MAGIC) {
                let found = start + at as u64;
                let Some((kind, claimed)) = Frame::measure(&window[at..]) else { continue };
                let room = budget.min(length - found).min(2 * MAX_UNPACKED_LEN as u64);
                if !(position..end).contains(&found) || claimed > room {
                    continue;
                }
                let stored = content.read_healed(&(found..found + claimed))?;
                let Some(Frame { fingerprint, .. }) = Frame::parse(&stored) else {
                    budget -= claimed;
                    continue;
                };
                let frame = FrameRef { position: found, length: claimed, fingerprint };
                let frame =
                    FoundFrame { content: content.clone(), frame, found_at: content.span(frame.range())?.start };
                position = found + claimed;
                scan.has_frames = true;
                match kind {
                    FrameKind::Chunk => position = position.saturating_add(scan.add_chunk(frame, &stored, sealer)?),
                    FrameKind::Catalog => scan.catalogs.push(frame),
                    FrameKind::Page => {}
                }
            }
            position = position.max(end);
        }
        Ok(scan)
    }

    /// Returns the length of the blocks to pass over. Damaged ones are searched, in case bytes were removed from them.
    fn add_chunk(&mut self, head: FoundFrame, stored: &[u8], sealer: &Sealer) -> Result<u64> {
        let chunk = match unless_damaged(StoredChunk::parse(stored, sealer, &head.frame)) {
            Ok(Some(chunk)) => chunk,
            Ok(None) => return Ok(0),
            Err(refusal) => {
                self.refusal.get_or_insert(refusal);
                return Ok(0);
            }
        };
        let layout = &chunk.layout;
        if !self.schemas.contains_key(&layout.schema) {
            let Ok(decoded) = schema::decode(&layout.schema) else { return Ok(0) };
            self.schemas.insert(layout.schema.clone(), decoded);
        }
        let schema = self.schemas[&layout.schema].clone();
        let blocks = unless_damaged(chunk.read_blocks(&head.content, &vec![true; layout.blocks.len()]))?;
        let intact = blocks.is_some() && schema.fields().len() == layout.columns.len();
        self.chunks.push(FoundChunk {
            written_at: chunk.head.offset,
            length: head.frame.length.saturating_add(layout.stored_len()),
            head,
            table: chunk.head.table,
            source: chunk.head.source,
            first_row: chunk.head.first_row,
            rows: layout.rows,
            schema,
            lenders: layout.lenders().to_vec(),
            intact,
        });
        Ok(if intact { layout.stored_len() } else { 0 })
    }
}

impl FoundChunk {
    pub fn fingerprint(&self) -> Fingerprint {
        self.head.frame.fingerprint
    }
}
