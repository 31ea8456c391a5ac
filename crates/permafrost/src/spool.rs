//! Temporary bytes on disk, in a file with no name, sealed under a key that dies with the process.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use permafrost_crypto::{Cipher, Key};
use permafrost_model::{Error, Result};
use permafrost_store::{FileObject, MemorySink, Object, Sink, StoreError};

const BLOCK: u64 = 1 << 14;
const SEALED_BLOCK: u64 = BLOCK + Cipher::OVERHEAD as u64;
/// Sealed blocks are written this many bytes at a time.
const WRITE_BYTES: usize = 1 << 18;

/// A sink whose bytes can be read once it is committed.
pub(crate) struct Spool {
    file: io::BufWriter<File>,
    cipher: Cipher,
    pending: Vec<u8>,
    size: u64,
    spooled: Arc<OnceLock<Arc<dyn Object>>>,
}

struct Spooled {
    file: FileObject,
    cipher: Cipher,
    size: u64,
}

fn failure(cause: io::Error) -> Error {
    StoreError::File { action: "write a temporary file (TMPDIR chooses where) in", path: std::env::temp_dir(), cause }
        .into()
}

/// A temporary folder for its owner alone, for what must have a name. It is removed on drop.
pub(crate) fn private_folder() -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("permafrost-").tempdir().map_err(failure)
}

impl Spool {
    /// Runs `write`, which must commit the sink that it is given, and returns what it wrote.
    pub(crate) fn capture(write: impl FnOnce(Box<dyn Sink>) -> Result<()>) -> Result<Arc<dyn Object>> {
        // WebAssembly has no disk.
        if cfg!(target_family = "wasm") {
            let sink = MemorySink::default();
            write(Box::new(sink.clone()))?;
            return Ok(Arc::new(sink.committed().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?));
        }
        let (file, spooled) =
            (io::BufWriter::with_capacity(WRITE_BYTES, tempfile::tempfile().map_err(failure)?), Arc::default());
        let cipher = Cipher::new(&Key::generate()?);
        write(Box::new(Self { file, cipher, pending: Vec::new(), size: 0, spooled: Arc::clone(&spooled) }))?;
        spooled.get().cloned().ok_or_else(|| failure(io::ErrorKind::UnexpectedEof.into()))
    }

    /// All of a stream.
    pub(crate) fn fill(mut stream: impl Read) -> Result<Arc<dyn Object>> {
        Self::capture(|mut sink| {
            io::copy(&mut stream, &mut sink)?;
            sink.commit()
        })
    }

    fn seal_pending(&mut self) -> Result<()> {
        let sealed = self.cipher.seal(&self.pending, &(self.size / BLOCK).to_le_bytes())?;
        self.size += self.pending.len() as u64;
        self.pending.clear();
        self.file.write_all(&sealed).map_err(failure)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() as u64 == BLOCK {
            self.seal_pending()?;
        }
        self.pending.write(&bytes[..bytes.len().min(BLOCK as usize - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Spool {
    fn commit(mut self: Box<Self>) -> Result<()> {
        self.seal_pending()?;
        let Self { file, cipher, size, spooled, .. } = *self;
        let file =
            FileObject::new(file.into_inner().map_err(|error| failure(error.into_error()))?, &std::env::temp_dir())?;
        spooled.get_or_init(|| Arc::new(Spooled { file, cipher, size }));
        Ok(())
    }
}

impl Object for Spooled {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let blocks = range.start / BLOCK..range.end.div_ceil(BLOCK);
        let sealed = self.file.read(blocks.start * SEALED_BLOCK..self.file.size().min(blocks.end * SEALED_BLOCK))?;
        let mut plain = Vec::with_capacity(sealed.len());
        for (block, sealed) in blocks.zip(sealed.chunks(SEALED_BLOCK as usize)) {
            plain.extend(self.cipher.open(sealed, &block.to_le_bytes())?);
        }
        let start = (range.start % BLOCK) as usize;
        Ok(Bytes::from(plain).slice(start..start + (range.end - range.start) as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back() {
        for size in [0, 5, BLOCK, 3 * BLOCK + 7] {
            let bytes: Vec<u8> = (0..size).map(|at| (at % 251) as u8).collect();
            let spooled = Spool::fill(&bytes[..]).unwrap();
            for range in [0..size, size..size, size / 3..size / 2, size.min(BLOCK)..size] {
                assert_eq!(spooled.read(range.clone()).unwrap(), bytes[range.start as usize..range.end as usize]);
            }
        }
    }
}
