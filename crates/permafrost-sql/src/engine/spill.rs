//! Where rows wait that do not fit in memory: in files with no name, sealed under a key that dies with the process.
//!
//! DataFusion may read such a file while it is still written, so each flush ends a block.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use datafusion::error::Result;
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use futures_util::{Stream, stream};
use permafrost::{Error, StoreError};
use permafrost_crypto::{Cipher, Key};

use crate::error::external;

/// A merge holds a block of each of its files, and a smaller one would cost more calls than it saves memory.
const BLOCK_BYTES: usize = 1 << 17;

pub(super) struct SealedFiles;

#[derive(Clone)]
struct SealedFile(Arc<Mutex<Blocks>>);

struct Blocks {
    file: File,
    cipher: Cipher,
    /// Where each lies in the file.
    ranges: Vec<Range<u64>>,
}

struct Writer {
    file: SealedFile,
    pending: Vec<u8>,
}

fn failure(cause: io::Error) -> Error {
    StoreError::File { action: "use a temporary file (TMPDIR chooses where) in", path: std::env::temp_dir(), cause }
        .into()
}

impl TempFileFactory for SealedFiles {
    fn create_temp_file(&self, _: &str) -> Result<Arc<dyn SpillFile>> {
        let file = tempfile::tempfile().map_err(failure).map_err(external)?;
        let cipher = Cipher::new(&Key::generate().map_err(external)?);
        Ok(Arc::new(SealedFile(Mutex::new(Blocks { file, cipher, ranges: Vec::new() }).into())))
    }
}

impl SealedFile {
    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Blocks {
    fn end(&self) -> u64 {
        self.ranges.last().map_or(0, |last| last.end)
    }

    fn push(&mut self, plain: &[u8]) -> permafrost::Result<()> {
        let start = self.end();
        let sealed = self.cipher.seal(plain, &start.to_le_bytes())?;
        self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.write_all(&sealed)).map_err(failure)?;
        self.ranges.push(start..start + sealed.len() as u64);
        Ok(())
    }

    fn get(&mut self, index: usize) -> permafrost::Result<Option<Bytes>> {
        let Some(&Range { start, end }) = self.ranges.get(index) else { return Ok(None) };
        let mut sealed = vec![0; (end - start) as usize];
        self.file.seek(SeekFrom::Start(start)).and_then(|_| self.file.read_exact(&mut sealed)).map_err(failure)?;
        Ok(Some(self.cipher.open(&sealed, &start.to_le_bytes())?.into()))
    }
}

impl SpillFile for SealedFile {
    fn size(&self) -> Option<u64> {
        Some(self.blocks().end())
    }

    fn read_stream(&self) -> Result<Pin<Box<dyn Stream<Item = Result<Bytes>> + Send>>> {
        let file = self.clone();
        Ok(Box::pin(stream::iter((0..).map_while(move |index| file.blocks().get(index).map_err(external).transpose()))))
    }

    fn open_writer(&self) -> Result<Box<dyn SpillWriter>> {
        Ok(Box::new(Writer { file: self.clone(), pending: Vec::new() }))
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == BLOCK_BYTES {
            self.flush()?;
        }
        self.pending.write(&bytes[..bytes.len().min(BLOCK_BYTES - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() {
            self.file.blocks().push(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }
}

impl SpillWriter for Writer {
    fn finish(&mut self) -> Result<()> {
        self.flush().map_err(external)
    }
}
