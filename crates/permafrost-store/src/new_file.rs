//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use permafrost_model::{Error, Result};
use tempfile::{Builder, TempPath};

use crate::{Sink, StoreError};

/// The disk is kept busy in steps of this size, so that the sync at the end has little left to wait for.
const SEND_BYTES: u64 = 1 << 20;
const DRAFT_PREFIX: &str = ".permafrost-";

/// Whether an existing output may be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    /// Refuse, also if it appears while the new one is written.
    #[default]
    No,
    /// Replace it in one step, keeping its permissions.
    Yes,
}

/// A file that takes its name only once it is complete and synced.
pub struct NewFile {
    file: File,
    /// `None` for a draft with no name, which not even a killed process leaves behind.
    draft: Option<TempPath>,
    path: PathBuf,
    overwrite: Overwrite,
    /// The bytes that have been written, but not yet sent on their way to the disk.
    unsent: Range<u64>,
}

impl NewFile {
    /// Starts a file with the usual permissions.
    pub fn create(path: &Path, overwrite: Overwrite) -> Result<Self> {
        let file = Self::with_mode(path, overwrite, 0o666)?;
        if let Ok(replaced) = fs::metadata(&file.path) {
            file.file.set_permissions(replaced.permissions()).map_err(StoreError::file("create", path))?;
        }
        Ok(file)
    }

    /// Starts a file that only its owner can read.
    pub fn create_private(path: &Path, overwrite: Overwrite) -> Result<Self> {
        Self::with_mode(path, overwrite, 0o600)
    }

    fn with_mode(path: &Path, overwrite: Overwrite, mode: u32) -> Result<Self> {
        if path.is_dir() {
            return Err(StoreError::file("write", path)(io::ErrorKind::IsADirectory.into()).into());
        }
        if overwrite == Overwrite::No && path.symlink_metadata().is_ok() {
            return Err(StoreError::Exists { path: path.into() }.into());
        }
        let (file, draft) = match unnamed::open(folder_of(path), mode) {
            Some(file) => (file, None),
            None => {
                let mut builder = Builder::new();
                #[cfg(unix)]
                builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
                let draft = builder.prefix(DRAFT_PREFIX).tempfile_in(folder_of(path));
                let (file, draft) = draft.map_err(StoreError::file("create", path))?.into_parts();
                (file, Some(draft))
            }
        };
        Ok(Self { file, draft, path: path.into(), overwrite, unsent: 0..0 })
    }

    /// Gives it the owner and group of the file that it will replace, as far as this user may.
    #[cfg(unix)]
    pub(crate) fn take_owner(&self, replaced: &fs::Metadata) {
        use std::os::unix::fs::{MetadataExt, fchown};
        let (owner, group) = (Some(replaced.uid()), Some(replaced.gid()));
        fchown(&self.file, owner, group).or_else(|_| fchown(&self.file, None, group)).ok();
    }

    fn publish(&mut self) -> io::Result<()> {
        self.file.sync_all()?;
        let folder = folder_of(&self.path);
        match (self.draft.take(), self.overwrite) {
            (Some(draft), Overwrite::Yes) => draft.persist(&self.path)?,
            (Some(draft), Overwrite::No) => draft.persist_noclobber(&self.path)?,
            (None, Overwrite::No) => unnamed::link(&self.file, &self.path)?,
            (None, Overwrite::Yes) => {
                let draft =
                    Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |name| unnamed::link(&self.file, name))?;
                draft.persist(&self.path)?;
            }
        }
        // The name itself is durable only once its folder is synced.
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count =
            self.file.write(bytes).map_err(|cause| Error::from(StoreError::file("write", &self.path)(cause)))?;
        self.unsent.end += count as u64;
        if self.unsent.end - self.unsent.start >= SEND_BYTES {
            start_writeback(&self.file, &self.unsent);
            self.unsent.start = self.unsent.end;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// On Linux this advice starts writing dirty pages without waiting. It is only advice: the sync reports any failure.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn start_writeback(file: &File, range: &Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ =
        rustix::fs::fadvise(file, range.start, (range.end - range.start).try_into().ok(), rustix::fs::Advice::DontNeed);
}

impl Sink for NewFile {
    fn commit(mut self: Box<Self>) -> Result<()> {
        Ok(self.publish().map_err(StoreError::file("write", &self.path))?)
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    /// `None` where the file system lacks `O_TMPFILE`, or `/proc` is not there to link through.
    pub fn open(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?.into();
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::*;

    pub fn open(_: &Path, _: u32) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use permafrost_model::ErrorKind;

    use super::*;

    fn draft(path: &Path, overwrite: Overwrite) -> Box<NewFile> {
        let mut file = Box::new(NewFile::create(path, overwrite).unwrap());
        file.write_all(b"new").unwrap();
        file
    }

    #[test]
    fn a_dropped_draft_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        drop(draft(&folder.path().join("out"), Overwrite::No));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_replaced_only_on_request() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let (careful, forceful) = (draft(&path, Overwrite::No), draft(&path, Overwrite::Yes));
        fs::write(&path, "old").unwrap();
        assert_eq!(careful.commit().unwrap_err().kind(), ErrorKind::Exists);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        forceful.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
