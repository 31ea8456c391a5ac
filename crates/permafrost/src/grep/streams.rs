//! Cuts files into jobs, unpacking them where they are compressed, and sends the jobs on in batches.

use std::io::{Cursor, Read};
use std::sync::Arc;

use bytes::Bytes;
use permafrost_model::{ErrorKind, Result};
use permafrost_store::{Object, ObjectReader};
use permafrost_tables::search::Encoding;
use permafrost_tables::{Format, Wrapper, is_binary};

use super::SearchedFile;
use super::chunks::TextChunk;
use super::jobs::{Job, Search};
use crate::spool::Spool;
use crate::{OperationError, Place};

/// A block still fits in a core's cache, and a batch of this much repays handing it to another thread.
const BLOCK_BYTES: usize = 1 << 19;
const BATCH_JOBS: usize = 1024;
/// A compressed file can be made to unpack to itself.
const MAX_WRAPPERS: usize = 8;
#[cfg(feature = "xlsx")]
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// The jobs of a search, as they are made.
pub(super) struct Jobs<'a> {
    search: &'a Search,
    send: &'a mut dyn FnMut(Vec<Job>) -> Result<()>,
    /// Where the files in hand are.
    pub(super) archive: Option<Place>,
    batch: Vec<Job>,
    batch_bytes: u64,
    /// How many files have ended.
    files: u64,
    is_in_file: bool,
}

impl<'a> Jobs<'a> {
    pub(super) fn new(search: &'a Search, send: &'a mut dyn FnMut(Vec<Job>) -> Result<()>) -> Self {
        Self { search, send, archive: None, batch: Vec::new(), batch_bytes: 0, files: 0, is_in_file: false }
    }

    pub(super) fn push(&mut self, job: Job) -> Result<()> {
        self.batch_bytes = self.batch_bytes.saturating_add(job.bytes());
        self.batch.push(job);
        if self.batch_bytes >= BLOCK_BYTES as u64 || self.batch.len() >= BATCH_JOBS { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        if self.batch.is_empty() { Ok(()) } else { (self.send)(std::mem::take(&mut self.batch)) }
    }

    /// Begins a file of text, or one whose rows stand for its lines.
    pub(super) fn begin(&mut self, path: &[u8], has_lines: bool) -> Result<()> {
        self.begin_with(path, has_lines, false)
    }

    fn begin_with(&mut self, path: &[u8], has_lines: bool, is_binary: bool) -> Result<()> {
        self.end()?;
        self.is_in_file = true;
        let file = SearchedFile { archive: self.archive.clone(), path: path.to_vec(), is_binary };
        self.push(Job::Begin { file, has_lines })
    }

    fn end(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_in_file) {
            return Ok(());
        }
        self.files += 1;
        self.push(Job::End)
    }

    /// Ends the file in hand, and passes on why it failed if it did. Only a cancellation ends the search.
    pub(super) fn survive(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => self.push(Job::Failed(error))?,
            Ok(()) => {}
        }
        self.end()
    }

    pub(super) fn chunk(&mut self, chunk: TextChunk) -> Result<()> {
        self.push(Job::Chunk(chunk, self.files))
    }

    /// Makes the jobs for a file of any kind.
    pub(super) fn stream(&mut self, path: &[u8], input: &mut dyn Read) -> Result<()> {
        self.unpack(path, input, 0)
    }

    fn unpack(&mut self, path: &[u8], input: &mut dyn Read, wrappers: usize) -> Result<()> {
        if wrappers > MAX_WRAPPERS {
            return Err(OperationError::WrappedTooOften(MAX_WRAPPERS).into());
        }
        let mut head = Vec::new();
        if let Err(error) = input.take(Format::HEAD_BYTES as u64).read_to_end(&mut head) {
            let is_binary = is_binary(&head);
            return self.blocks(path, head, is_binary, &mut std::io::empty()).and(Err(error.into()));
        }
        if let Some(wrapper) = Wrapper::detect("", &head)? {
            let packed = ObjectReader::new(set_aside(head, input)?);
            return self.unpack(path, &mut wrapper.open(Box::new(packed))?, wrappers + 1);
        }
        #[cfg(feature = "xlsx")]
        if head.starts_with(ZIP_MAGIC) {
            let packed = set_aside(head, input)?;
            let Some(members) = permafrost_tables::unzip(&packed)? else {
                return self.blocks(path, Vec::new(), true, &mut ObjectReader::new(packed));
            };
            return members.into_iter().try_for_each(|mut member| {
                self.unpack(&[path, b"/", member.name.as_bytes()].concat(), &mut member.bytes, wrappers + 1)
            });
        }
        let is_binary = is_binary(&head);
        self.blocks(path, head, is_binary, input)
    }

    fn blocks(&mut self, path: &[u8], head: Vec<u8>, is_binary: bool, rest: &mut dyn Read) -> Result<()> {
        self.begin_with(path, true, is_binary)?;
        let mut wide = Encoding::of_wide_file(&head).filter(|_| !is_binary).map(Encoding::decoder);
        let mut job_of = |block: Vec<u8>| match &mut wide {
            Some(decode) => Job::Text(decode(&block).into()),
            None if is_binary => Job::Binary(block),
            None => Job::Text(block),
        };
        // Most files are small, and end within their head.
        let mut room = head.len().min(BLOCK_BYTES) / Format::HEAD_BYTES * BLOCK_BYTES;
        self.push(job_of(head))?;
        while !self.search.is_settled(self.files) {
            let mut block = Vec::with_capacity(room);
            // What a compressed file gives before its flaw is searched too.
            let outcome = rest.take(BLOCK_BYTES as u64).read_to_end(&mut block);
            self.push(job_of(block))?;
            if outcome? == 0 {
                break;
            }
            room = BLOCK_BYTES;
        }
        Ok(())
    }
}

/// A whole file, for a reader that must own its input. Only a long one goes to the disk.
fn set_aside(mut head: Vec<u8>, rest: &mut dyn Read) -> Result<Arc<dyn Object>> {
    if rest.take(BLOCK_BYTES as u64).read_to_end(&mut head)? < BLOCK_BYTES {
        return Ok(Arc::new(Bytes::from(head)));
    }
    Spool::fill(Cursor::new(head).chain(rest))
}
