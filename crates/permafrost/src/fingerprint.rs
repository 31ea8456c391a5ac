//! A source's length and digest, and whether its file held still while they were taken.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use permafrost_model::Result;
use sha2::{Digest, Sha256};

use crate::OperationError;

/// The length and SHA-256 of the bytes so far. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Fingerprint(Arc<Mutex<(u64, Sha256)>>);

impl Fingerprint {
    pub(crate) fn add(&self, bytes: &[u8]) {
        let (length, digest) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *length += bytes.len() as u64;
        digest.update(bytes);
    }

    /// Adds all of a stream.
    pub(crate) fn add_all(&self, stream: impl Read) -> Result<()> {
        let fingerprint = self.clone();
        let stream = Watched::new(stream, move |bytes: &[u8]| fingerprint.add(bytes));
        io::copy(&mut io::BufReader::with_capacity(1 << 18, stream), &mut io::sink())?;
        Ok(())
    }

    pub(crate) fn get(&self) -> (u64, [u8; 32]) {
        let (length, digest) = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        (length, digest.finalize().into())
    }
}

/// A stream that shows its bytes to an observer as they pass.
pub(crate) struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8])> Watched<R, F> {
    pub(crate) fn new(stream: R, observer: F) -> Self {
        Self(stream, observer)
    }
}

impl<R: Read, F: FnMut(&[u8])> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(&buffer[..count]);
        Ok(count)
    }
}

/// A file as it was when it was opened.
pub(crate) struct Stamp(File, Metadata);

impl Stamp {
    pub(crate) fn take(file: &File) -> Result<Self> {
        Ok(Self(file.try_clone()?, file.metadata()?))
    }

    /// Fails if the file has changed, or is longer than what was `read` of it.
    pub(crate) fn check(&self, read: Option<u64>) -> Result<()> {
        let state = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        let is_same = state(&self.0.metadata()?) == state(&self.1) && read.is_none_or(|read| read >= self.1.len());
        if is_same { Ok(()) } else { Err(OperationError::SourceChanged.into()) }
    }
}
