//! Stored bytes that one writer at a time may change in place.

use std::fs::{self, File, Metadata, Permissions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use permafrost_model::{Cancel, Result};

use crate::durable::sync_file;
use crate::positioned::write_all_at;
use crate::{Access, FileObject, NewFile, Object, Sink, StoreError, StreamSink};

const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// An object that its holder alone may extend and patch.
pub trait Appendable: Send {
    /// The bytes as they are now.
    fn object(&self) -> Result<Arc<dyn Object>>;

    /// Writes at an offset. A failure may leave any part of the bytes written.
    ///
    /// An object that is open already sees no change within its first [`HEAD_LEN`](crate::HEAD_LEN) bytes, or past its end.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Drops the bytes after `length`.
    fn truncate(&mut self, length: u64) -> Result<()>;

    /// Makes all earlier changes durable.
    fn sync(&mut self) -> Result<()>;
}

/// A file under an exclusive lock, which ends when this is dropped or the process dies.
pub struct LockedFile {
    /// On Windows and over SMB the lock bars every other handle, even in this process, so reads share this one.
    file: Arc<File>,
    path: PathBuf,
    /// For a successor that has yet to take the path.
    draft: Option<Box<NewFile>>,
    /// Those that it had before it was [restricted](Self::restrict).
    wider_permissions: Option<Permissions>,
    /// Where the first write began, unless all from there on has been dropped since.
    added_from: Option<u64>,
}

impl LockedFile {
    /// Opens an existing file, following links, and waits until no other writer holds it.
    pub fn open(path: &Path) -> Result<Self> {
        // A wait inside the system's call could not be cancelled.
        loop {
            if let Some(locked) = Self::try_lock(path).map_err(StoreError::file("change", path))? {
                return Ok(locked);
            }
            Cancel::check_thread()?;
            std::thread::sleep(RETRY_INTERVAL);
        }
    }

    fn try_lock(path: &Path) -> io::Result<Option<Self>> {
        let path = fs::canonicalize(path)?;
        let file = File::options().read(true).write(true).open(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let locked = Self::of(file, path);
        // The writer before us may have replaced the file, and rows added to the old one would vanish.
        Ok(is_same_file(&locked.file.metadata()?, &fs::metadata(&locked.path)?).then_some(locked))
    }

    /// Starts the file that will take this one's place. Keep the lock until it is committed.
    pub fn replacement(&self) -> Result<NewFile> {
        NewFile::successor(&self.path, &self.file.metadata()?)
    }

    /// An empty [replacement](Self::replacement) that can be read and patched before it is
    /// [promoted](Self::promote), and a sink that fills it. Dropped before that, it vanishes.
    pub fn successor(&self) -> Result<(Self, Box<dyn Sink>)> {
        let draft = self.replacement()?;
        let handle = || draft.file().try_clone().map_err(StoreError::file("write", &self.path));
        let sink = Box::new(StreamSink(handle()?));
        let successor = Self::of(handle()?, self.path.clone());
        Ok((successor.with_draft(draft), sink))
    }

    fn of(file: File, path: PathBuf) -> Self {
        Self { file: Arc::new(file), path, draft: None, wider_permissions: None, added_from: None }
    }

    fn with_draft(mut self, draft: NewFile) -> Self {
        self.draft = Some(draft.into());
        self
    }

    /// Puts a successor in its file's place, in one step. Keep that one's lock until then.
    pub fn promote(&mut self) -> Result<()> {
        self.draft.take().map_or(Ok(()), Sink::commit)
    }

    /// Whether it has hard links, which a replacement leaves with the old bytes.
    pub fn has_other_names(&self) -> Result<bool> {
        #[cfg(unix)]
        return Ok(std::os::unix::fs::MetadataExt::nlink(&self.file.metadata()?) > 1);
        #[cfg(not(unix))]
        Ok(false)
    }

    /// Takes from its permissions what `access` does not allow, and tells whether there was any such.
    ///
    /// It gets them back in the end, unless something that was written to it stays.
    pub fn restrict(&mut self, access: Access) -> Result<bool> {
        let before = self.file.metadata()?;
        let narrowed = access.narrowed(&before);
        let outcome = narrowed.clone().map_or(Ok(()), |permissions| self.file.set_permissions(permissions));
        outcome.map_err(StoreError::file("narrow the permissions of", &self.path))?;
        if narrowed.is_some() {
            self.wider_permissions.get_or_insert(before.permissions());
        }
        Ok(narrowed.is_some())
    }

    fn written(&self, outcome: io::Result<()>) -> Result<()> {
        Ok(outcome.map_err(StoreError::file("write", &self.path))?)
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if let Some(permissions) = self.wider_permissions.take().filter(|_| self.added_from.is_none()) {
            drop(self.file.set_permissions(permissions));
        }
        // Closing is not enough: a process that was forked meanwhile has the file open too.
        drop(self.file.unlock());
    }
}

#[cfg(unix)]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.len(), a.modified().ok()) == (b.len(), b.modified().ok())
}

impl Appendable for LockedFile {
    fn object(&self) -> Result<Arc<dyn Object>> {
        Ok(Arc::new(FileObject::sharing(self.file.clone(), &self.path)?))
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.added_from.get_or_insert(offset);
        self.written(write_all_at(&self.file, bytes, offset))
    }

    fn truncate(&mut self, length: u64) -> Result<()> {
        self.written(self.file.set_len(length))?;
        self.added_from.take_if(|start| length <= *start);
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.written(sync_file(&self.file))
    }
}

/// For a writer that must give the file back, still locked.
impl<A: Appendable> Appendable for Arc<Mutex<A>> {
    fn object(&self) -> Result<Arc<dyn Object>> {
        self.lock().unwrap_or_else(PoisonError::into_inner).object()
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).write_at(offset, bytes)
    }

    fn truncate(&mut self, length: u64) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).truncate(length)
    }

    fn sync(&mut self) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).sync()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::Sink;

    #[test]
    fn a_waiting_writer_changes_the_file_that_replaced_the_one_it_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("archive");
        fs::write(&path, "old").unwrap();
        let first = LockedFile::open(&path).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| LockedFile::open(&path).unwrap().write_at(3, b"er").unwrap());
            let mut replacement = Box::new(first.replacement().unwrap());
            replacement.write_all(b"new").unwrap();
            replacement.commit().unwrap();
            drop(first);
        });
        assert_eq!(fs::read(&path).unwrap(), b"newer");
    }

    #[cfg(unix)]
    #[test]
    fn a_replacement_keeps_the_owner_group_and_mode() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
        let file = tempfile::NamedTempFile::new().unwrap();
        let owner = || fs::metadata(file.path()).map(|found| (found.uid(), found.gid(), found.mode())).unwrap();
        fs::set_permissions(file.path(), fs::Permissions::from_mode(0o660)).unwrap();
        // Only root can give a file away.
        chown(file.path(), Some(1234), Some(5678)).ok();
        let before = owner();
        let locked = LockedFile::open(file.path()).unwrap();
        Box::new(locked.replacement().unwrap()).commit().unwrap();
        assert_eq!(owner(), before);
    }

    #[test]
    fn reads_go_through_the_locked_handle() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("archive");
        fs::write(&path, "held").unwrap();
        let locked = LockedFile::open(&path).unwrap();
        fs::rename(&path, folder.path().join("moved")).unwrap();
        assert_eq!(locked.object().unwrap().read(0..4).unwrap(), "held");
    }

    #[test]
    fn an_open_object_does_not_see_a_later_commit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), "length 8").unwrap();
        let mut locked = LockedFile::open(file.path()).unwrap();
        let before = locked.object().unwrap();
        locked.write_at(7, b"9!").unwrap();
        assert_eq!(before.read(2..before.size()).unwrap(), "ngth 8");
    }
}
