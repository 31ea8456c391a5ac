//! Reads the bytes that extents stand for, decoding ahead what a known sequence of them will need.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use permafrost_io::v2::files::{self, Role};
use permafrost_model::{Result, map_in_order};
use permafrost_tables::Format;

use super::{Extent, SourceId};
use crate::relay::{HAS_THREADS, relay};
use crate::{Archive, OperationError, Progress, Resources, TableReader};

/// A source up to this long is decoded whole, since its files may come in any order. No run of files is longer.
pub(crate) const MAX_WHOLE_SOURCE_BYTES: u64 = 32 << 20;
/// A file may have its records in a source, its title in one block and its recipe in another.
const KEPT_BLOCKS: usize = 4;

/// What is decoded as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    /// A chunk of the plain bytes.
    Plain(usize),
    Source(SourceId),
}

type Parts<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Where an archive's bytes lie.
struct Layout {
    archive: Archive,
    /// The position of the table of plain bytes, and the place of each of its blocks.
    plain: Option<(usize, Vec<Range<u64>>)>,
    /// The short sources that are read as long ones are.
    streamed: HashSet<SourceId>,
}

/// The bytes of one archive's files.
pub(crate) struct Contents {
    layout: Arc<Layout>,
    kept: Kept<Bytes>,
    /// The blocks that `ahead` has yet to give.
    planned: VecDeque<Block>,
    ahead: Parts<Result<Bytes>>,
    /// The long sources that have been read in part.
    cursors: HashMap<SourceId, Cursor>,
}

/// The blocks that were used last. The plan and the reading forget the same ones.
struct Kept<T>(VecDeque<(Block, T)>);

struct Cursor {
    /// Where `rest` begins in the source.
    offset: u64,
    rest: Bytes,
    parts: Parts<Bytes>,
}

impl<T: Clone> Kept<T> {
    fn get(&mut self, block: Block) -> Option<T> {
        let found = self.0.remove(self.0.iter().position(|(own, _)| *own == block)?)?;
        self.0.push_front(found.clone());
        Some(found.1)
    }

    fn add(&mut self, block: Block, value: T) {
        self.0.push_front((block, value));
        self.0.truncate(KEPT_BLOCKS);
    }
}

impl Layout {
    fn of(archive: &Archive) -> Result<Self> {
        let mut plain = None;
        if let Some(table) = archive.own_table(Role::Bytes)? {
            let locate = |chunk| files::locate_block(archive.reader(), table.index(), chunk);
            let blocks = (0..table.chunks()?.len()).map(locate).collect::<Result<_>>();
            plain = Some((table.index(), blocks.map_err(|error| archive.locate(error))?));
        }
        let resources = Resources { progress: Progress::default(), ..archive.resources.clone() };
        Ok(Self { archive: archive.clone().with_resources(resources), plain, streamed: HashSet::new() })
    }

    /// The block in which an extent begins, with its place. `None` in a source that is too long to be one.
    fn block_of(&self, extent: &Extent) -> Result<Option<(Block, Range<u64>)>> {
        if let Some(id) = extent.source {
            let table = self.archive.table_of(id)?;
            let source = &table.table().sources[id.source as usize];
            let is_block = source.exact && source.bytes <= MAX_WHOLE_SOURCE_BYTES && !self.streamed.contains(&id);
            return Ok(is_block.then_some((Block::Source(id), 0..source.bytes)));
        }
        let blocks = self.plain.as_ref().map_or(&[][..], |(_, blocks)| blocks);
        let chunk = blocks.partition_point(|block| block.end <= extent.start);
        let block = blocks.get(chunk).filter(|block| block.contains(&extent.start)).ok_or_else(|| self.missing())?;
        Ok(Some((Block::Plain(chunk), block.clone())))
    }

    fn missing(&self) -> permafrost_model::Error {
        self.archive.locate(OperationError::ContentMissing)
    }

    fn load(&self, block: Block) -> Result<Bytes> {
        self.archive.resources.cancel.check()?;
        match (block, &self.plain) {
            (Block::Plain(chunk), Some((table, blocks))) => {
                let block = files::read_block(self.archive.reader(), *table, chunk, &blocks[chunk]);
                block.map_err(|error| self.archive.locate(error))
            }
            (Block::Plain(_), None) => Err(self.missing()),
            (Block::Source(id), _) => self.archive.table_of(id)?.text_of(id.source as usize),
        }
    }

    /// The blocks that must be decoded to read these extents in turn.
    fn plan<'a>(&self, extents: impl Iterator<Item = &'a Extent>) -> VecDeque<Block> {
        let mut kept = Kept(VecDeque::new());
        let mut planned = VecDeque::new();
        for extent in extents {
            let mut rest = *extent;
            // What cannot be found fails when its turn comes.
            while let (1.., Ok(Some((block, place)))) = (rest.length, self.block_of(&rest)) {
                if kept.get(block).is_none() {
                    kept.add(block, ());
                    planned.push_back(block);
                }
                let length = if place.contains(&rest.start) { place.end - rest.start } else { rest.length };
                advance(&mut rest, length);
            }
        }
        planned
    }

    /// The tables of a dump whose rows take turns would be decoded again and again, although each is read in order.
    fn interleaved(&self, planned: &VecDeque<Block>) -> HashSet<SourceId> {
        let sources = planned.iter().filter_map(|block| match block {
            Block::Source(id) => Some(*id),
            Block::Plain(_) => None,
        });
        let mut seen = HashSet::new();
        let mut repeated = HashSet::from_iter(sources.filter(|id| !seen.insert(*id)));
        repeated.retain(|&id| {
            let is_dump = |table: TableReader| {
                matches!(table.table().sources[id.source as usize].format.parse(), Ok(Format::Sql))
            };
            self.archive.table_of(id).is_ok_and(is_dump)
        });
        repeated
    }
}

fn advance(extent: &mut Extent, most: u64) -> u64 {
    let length = extent.length.min(most);
    extent.start += length;
    extent.length -= length;
    length
}

impl Contents {
    /// For reading these extents in this order. Any others can be read too, but more slowly.
    pub(crate) fn new<'a>(archive: &Archive, extents: impl Iterator<Item = &'a Extent>) -> Result<Self> {
        archive.check_readable()?;
        let extents = Vec::from_iter(extents);
        let mut layout = Layout::of(archive)?;
        let mut planned = layout.plan(extents.iter().copied());
        layout.streamed = layout.interleaved(&planned);
        if !HAS_THREADS {
            planned.clear();
        } else if !layout.streamed.is_empty() {
            planned = layout.plan(extents.into_iter());
        }
        let layout = Arc::new(layout);
        let blocks = planned.clone();
        let loader = layout.clone();
        // Decoding takes several times a block's length, but a decoded one only its own.
        let window = archive.resources.window(MAX_WHOLE_SOURCE_BYTES / 2);
        let ahead =
            relay(move |send| map_in_order(blocks.into_iter().map(Ok), window, |block| Ok(loader.load(block)), send));
        Ok(Self { layout, kept: Kept(VecDeque::new()), planned, ahead: Box::new(ahead), cursors: HashMap::new() })
    }

    /// The length of the plain bytes, those of replaced files included.
    pub(crate) fn plain_length(archive: &Archive) -> Result<u64> {
        let blocks = Layout::of(archive)?.plain.map(|(_, blocks)| blocks).unwrap_or_default();
        Ok(blocks.last().map_or(0, |last| last.end))
    }

    /// The bytes of some extents, one after another.
    pub(crate) fn reader<'a>(&'a mut self, extents: &'a [Extent]) -> impl Read + 'a {
        let mut extents = extents.iter().copied().filter(|extent| extent.length > 0);
        let mut current = extents.next();
        Pieces::new(move || {
            let Some(extent) = &mut current else { return Ok(None) };
            let piece = self.take_piece(extent)?;
            current = if extent.length > 0 { current } else { extents.next() };
            Ok(Some(piece))
        })
    }

    /// Takes the start off an extent that is not empty, as far as it lies together in memory.
    pub(crate) fn take_piece(&mut self, extent: &mut Extent) -> Result<Bytes> {
        let rest = match (self.layout.block_of(extent)?, extent.source) {
            (Some((block, place)), _) => {
                let bytes = self.block(block)?;
                bytes.slice(bytes.len().min((extent.start - place.start).try_into().unwrap_or(usize::MAX))..)
            }
            (None, Some(id)) => self.rest_of_part(id, extent)?,
            (None, None) => Bytes::new(),
        };
        match advance(extent, rest.len() as u64) {
            0 => Err(self.layout.missing()),
            length => Ok(rest.slice(..length as usize)),
        }
    }

    fn block(&mut self, block: Block) -> Result<Bytes> {
        if let Some(bytes) = self.kept.get(block) {
            return Ok(bytes);
        }
        let bytes = match self.planned.iter().position(|planned| *planned == block) {
            Some(skipped) => {
                self.planned.drain(..=skipped);
                self.ahead.nth(skipped).ok_or(permafrost_model::Cancelled)???
            }
            None => self.layout.load(block)?,
        };
        self.kept.add(block, bytes.clone());
        Ok(bytes)
    }

    /// What is in memory of a long source, from where the extent begins.
    fn rest_of_part(&mut self, id: SourceId, extent: &Extent) -> Result<Bytes> {
        let table = self.layout.archive.table_of(id)?;
        let mut cursor = match self.cursors.remove(&id).filter(|cursor| cursor.offset <= extent.start) {
            Some(cursor) => cursor,
            None => Cursor { offset: 0, rest: Bytes::new(), parts: table.text_parts(id.source as usize) },
        };
        while extent.start - cursor.offset >= cursor.rest.len() as u64 {
            cursor.offset += cursor.rest.len() as u64;
            let Some(part) = cursor.parts.next() else { return Ok(Bytes::new()) };
            cursor.rest = part?;
        }
        let rest = cursor.rest.slice((extent.start - cursor.offset) as usize..);
        let end = extent.end().min(cursor.offset + cursor.rest.len() as u64);
        if end != table.table().sources[id.source as usize].bytes {
            self.cursors.insert(id, cursor);
        }
        Ok(rest)
    }
}

/// A stream that comes a piece at a time.
pub(crate) struct Pieces<F> {
    next: F,
    rest: Bytes,
}

impl<F: FnMut() -> Result<Option<Bytes>>> Pieces<F> {
    pub(crate) fn new(next: F) -> Self {
        Self { next, rest: Bytes::new() }
    }
}

impl<F: FnMut() -> Result<Option<Bytes>>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rest.is_empty() {
            let Some(piece) = (self.next)()? else { return Ok(0) };
            self.rest = piece;
        }
        let count = buffer.len().min(self.rest.len());
        self.rest.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
