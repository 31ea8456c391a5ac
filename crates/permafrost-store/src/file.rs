//! Local files as objects.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use permafrost_model::Result;

use crate::{Object, StoreError};

/// An append changes no other bytes in place than these first ones.
const HEAD_LEN: u64 = 64;

/// A file, with the length and the first bytes that it had when it was opened, so that an append does not show.
pub struct FileObject {
    file: Mutex<File>,
    path: PathBuf,
    size: u64,
    head: Vec<u8>,
}

impl FileObject {
    /// Opens a file for reading.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(StoreError::file("open", path))?, path)
    }

    /// Takes an open file. `path` names it in messages.
    pub fn new(file: File, path: &Path) -> Result<Self> {
        let mut head = read_head(&file);
        loop {
            let size = file.metadata().map_err(StoreError::file("read", path))?.len();
            // The two belong together only if no commit came between them.
            let earlier = std::mem::replace(&mut head, read_head(&file));
            if earlier == head {
                return Ok(Self { file: Mutex::new(file), path: path.into(), size, head });
            }
        }
    }

    fn read_range(&self, range: Range<u64>) -> io::Result<Bytes> {
        let length = range.end - range.start;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(length).map_err(io::Error::other)?)?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(range.start))?;
        if (&mut *file).take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        bytes
            .iter_mut()
            .zip(self.head.iter().skip(range.start.min(HEAD_LEN) as usize))
            .for_each(|(byte, old)| *byte = *old);
        Ok(bytes.into())
    }
}

/// Empty where it cannot be read: the read that needs those bytes reports why. Only a regular file is asked, since a
/// device may never give the same bytes twice.
fn read_head(mut file: &File) -> Vec<u8> {
    let mut head = Vec::new();
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        file.rewind().and_then(|()| file.take(HEAD_LEN).read_to_end(&mut head)).ok();
    }
    head
}

impl Object for FileObject {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_range(range).map_err(|cause| StoreError::read(&self.path, cause))?)
    }
}
