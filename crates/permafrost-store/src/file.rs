//! Local files as objects.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use permafrost_model::Result;

use crate::{Object, StoreError};

/// A file, at the length that it had when it was opened.
pub struct FileObject {
    file: Mutex<File>,
    path: PathBuf,
    size: u64,
}

impl FileObject {
    /// Opens a file for reading.
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(StoreError::file("open", path))?, path)
    }

    /// Takes an open file. `path` names it in messages.
    pub fn new(file: File, path: &Path) -> Result<Self> {
        let size = file.metadata().map_err(StoreError::file("read", path))?.len();
        Ok(Self { file: Mutex::new(file), path: path.into(), size })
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
        Ok(bytes.into())
    }
}

impl Object for FileObject {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.read_range(range).map_err(StoreError::file("read", &self.path))?)
    }
}
