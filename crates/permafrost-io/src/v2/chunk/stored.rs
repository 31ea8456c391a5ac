//! A chunk in its file: fetches and checks its head and the blocks that are asked for.

use std::ops::Range;

use bytes::Bytes;
use permafrost_format::v2::{BlockEntry, ChunkEntry, ChunkHead, ChunkLayout, FrameKind, FrameRef, Record, digest};
use permafrost_model::Result;
use permafrost_predictors::v2::Budget;
use rayon::prelude::*;

use super::allowance;
use crate::v2::ArchiveError;
use crate::v2::borrowing::Opened;
use crate::v2::sealing::{FrameSealer, Sealer, unpack};
use crate::v2::stripes::Content;

/// A chunk whose head has been read.
pub struct StoredChunk {
    pub head: ChunkHead,
    pub layout: ChunkLayout,
    /// Where each block is in the content. An inline one takes no room.
    ranges: Vec<Range<u64>>,
    sealer: FrameSealer,
}

impl StoredChunk {
    /// Reads the head alone.
    pub fn read_head(content: &Content, sealer: &Sealer, frame: &FrameRef) -> Result<Self> {
        content.read_checked(&[frame.range()], |stored| Self::parse(&stored[0], sealer, frame))
    }

    /// Reads the head, and then the blocks that `choose` picks.
    pub fn read(
        content: &Content,
        sealer: &Sealer,
        frame: &FrameRef,
        choose: &dyn Fn(&ChunkLayout) -> Vec<bool>,
    ) -> Result<Opened> {
        let chunk = Self::read_head(content, sealer, frame)?;
        let blocks = chunk.read_blocks(content, &choose(&chunk.layout))?;
        Ok((chunk.into(), blocks))
    }

    /// Reads the head and all that follows it in one request, and opens the blocks that `choose` picks.
    pub fn read_whole(
        content: &Content,
        sealer: &Sealer,
        entry: &ChunkEntry,
        choose: impl Fn(&ChunkLayout) -> Result<Vec<bool>>,
    ) -> Result<(Self, Vec<Option<Bytes>>)> {
        let whole = [entry.range()];
        content.read_checked(&whole, |stored| {
            let chunk = Self::parse(&stored[0][..entry.head.length as usize], sealer, &entry.head)?;
            let blocks = chunk.open_blocks(&choose(&chunk.layout)?, &whole, stored)?;
            Ok((chunk, blocks))
        })
    }

    /// Opens the bytes of a head.
    pub fn parse(stored: &[u8], sealer: &Sealer, frame: &FrameRef) -> Result<Self> {
        let (sealer, payload) = sealer.open_frame(stored, FrameKind::Chunk, frame.fingerprint)?;
        let head = ChunkHead::parse(&payload)?;
        let layout = ChunkLayout::parse(&unpack(&head.packed_layout)?)?;
        let ranges = layout.blocks.iter().scan(frame.range().end, |end, block| {
            let start = std::mem::replace(end, end.saturating_add(block.stored_len()));
            Some(start..*end)
        });
        Ok(Self { ranges: ranges.collect(), head, layout, sealer })
    }

    /// What decoding it may spend, once its blocks are known to be in the file.
    pub fn budget(&self) -> Budget {
        Budget::new(allowance(self.layout.stored_len()))
    }

    /// Reads and opens the `needed` blocks, neighbours in one request.
    pub fn read_blocks(&self, content: &Content, needed: &[bool]) -> Result<Vec<Option<Bytes>>> {
        let mut runs: Vec<Range<u64>> = Vec::new();
        for (range, _) in self.ranges.iter().zip(needed).filter(|(range, needed)| **needed && !range.is_empty()) {
            match runs.last_mut() {
                Some(run) if run.end == range.start => run.end = range.end,
                _ => runs.push(range.clone()),
            }
        }
        content.read_checked(&runs, |stored| self.open_blocks(needed, &runs, stored))
    }

    /// `stored` holds the bytes of the ascending `runs`.
    fn open_blocks(&self, needed: &[bool], runs: &[Range<u64>], stored: &[Bytes]) -> Result<Vec<Option<Bytes>>> {
        let bytes_of = |range: &Range<u64>| {
            let run = runs.partition_point(|run| run.end < range.end);
            let start = runs.get(run)?.start;
            Some(stored[run].slice(range.start.checked_sub(start)? as usize..(range.end - start) as usize))
        };
        let open = |index: usize| match &self.layout.blocks[index] {
            BlockEntry::Inline(bytes) => Ok(Bytes::copy_from_slice(bytes)),
            BlockEntry::Stored { digest: expected, .. } => {
                let intact = bytes_of(&self.ranges[index]).filter(|bytes| digest(bytes) == *expected);
                self.sealer.open_block(index, intact.ok_or(ArchiveError::Unhealable { part: "data" })?)
            }
        };
        // Fewer bytes take less time to check than a thread takes to wake.
        const PARALLEL_BYTES: usize = 256 << 10;
        let open_if_needed = |(index, needed): (usize, &bool)| needed.then(|| open(index)).transpose();
        match stored.iter().map(Bytes::len).sum::<usize>() < PARALLEL_BYTES {
            true => needed.iter().enumerate().map(open_if_needed).collect(),
            false => needed.par_iter().enumerate().map(open_if_needed).collect(),
        }
    }
}
