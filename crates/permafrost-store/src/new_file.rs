//! Files that appear whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use permafrost_model::{Error, Result};
use tempfile::{Builder, TempPath};

use crate::block_writer::BlockWriter;
use crate::durable::{folder_of, is_unsupported, sync_file, sync_folder};
use crate::{Access, Sink, StoreError};

/// The disk is kept busy in steps of this size, so that the sync at the end has little left to wait for.
const SEND_BYTES: u64 = 1 << 20;
const DRAFT_PREFIX: &str = ".permafrost-";

/// Whether an existing output may be replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    /// Refuse, also if it appears while the new one is written.
    #[default]
    No,
    /// Replace it in one step, with permissions no wider than it had.
    Yes,
}

/// A file that takes its name only once it is complete and synced.
pub struct NewFile {
    writer: BlockWriter,
    /// `None` for a draft with no name, which not even a killed process leaves behind.
    draft: Option<TempPath>,
    path: PathBuf,
    overwrite: Overwrite,
    /// How many bytes have been sent on their way to the disk.
    sent: u64,
}

impl NewFile {
    /// Starts a file that is at no moment wider than `access`, or than a file that it replaces.
    pub fn create(path: &Path, overwrite: Overwrite, access: Access) -> Result<Self> {
        let Ok(replaced) = fs::metadata(path) else { return Self::start(path, overwrite, access) };
        let new = Self::start(path, overwrite, Access::PRIVATE)?;
        new.take_permissions(&replaced, access);
        Ok(new)
    }

    /// Starts the next version of a file, with its permissions and, as far as this user may, its owner and group.
    pub(crate) fn successor(path: &Path, replaced: &Metadata) -> Result<Self> {
        let new = Self::start(path, Overwrite::Yes, Access::PRIVATE)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let group = Some(replaced.gid());
            fchown(new.file(), Some(replaced.uid()), group).or_else(|_| fchown(new.file(), None, group)).ok();
        }
        new.take_permissions(replaced, Access::default());
        Ok(new)
    }

    pub(crate) fn start(path: &Path, overwrite: Overwrite, access: Access) -> Result<Self> {
        if path.is_dir() {
            return Err(StoreError::file("write", path)(io::ErrorKind::IsADirectory.into()).into());
        }
        if overwrite == Overwrite::No && path.symlink_metadata().is_ok() {
            return Err(StoreError::Exists { path: path.into() }.into());
        }
        let folder = folder_of(path);
        let (file, draft) = match unnamed::open(folder, access) {
            Some(file) => (file, None),
            None => {
                let draft = Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |name| create_new(name, access));
                let failure = |cause: io::Error| match cause.kind() {
                    io::ErrorKind::NotFound if !folder.exists() => {
                        StoreError::NoFolder { path: path.into(), folder: folder.into() }
                    }
                    _ => StoreError::file("create", path)(cause),
                };
                let (file, draft) = draft.map_err(failure)?.into_parts();
                (file, Some(draft))
            }
        };
        Ok(Self { writer: BlockWriter::new(file, 0), draft, path: path.into(), overwrite, sent: 0 })
    }

    /// Opens a private draft to those whom both `replaced` and `access` admit. Where the file system keeps no
    /// permissions this fails, and nothing is the wider for it.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn take_permissions(&self, replaced: &Metadata, access: Access) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            let group = self.file().metadata().ok().map(|draft| draft.gid());
            let mode = replaced.mode() & Access::of(replaced).mode_for(group) & access.mode_for(group);
            self.file().set_permissions(fs::Permissions::from_mode(mode)).ok();
        }
    }

    pub(crate) fn file(&self) -> &File {
        self.writer.file()
    }

    fn write_error(&self, cause: io::Error) -> Error {
        StoreError::file("write", &self.path)(cause).into()
    }

    fn publish(&mut self) -> io::Result<()> {
        self.writer.flush()?;
        sync_file(self.file())?;
        self.take_name()?;
        // The name is durable only once its folder is synced. Windows flushes it with the file instead.
        if cfg!(windows) { sync_file(self.file()) } else { sync_folder(folder_of(&self.path)) }
    }

    /// Makes it appear, which a power cut may still undo.
    pub(crate) fn take_name(&mut self) -> io::Result<()> {
        let folder = folder_of(&self.path);
        match (self.draft.take(), self.overwrite) {
            (Some(draft), Overwrite::Yes) => rename(draft, &self.path)?,
            (Some(draft), Overwrite::No) => rename_if_free(draft, &self.path)?,
            (None, Overwrite::No) => unnamed::link(self.file(), &self.path)?,
            (None, Overwrite::Yes) => {
                let draft =
                    Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |name| unnamed::link(self.file(), name))?;
                rename(draft.into_temp_path(), &self.path)?;
            }
        }
        Ok(())
    }
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create_new(path: &Path, access: Access) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, access.file_mode_in(folder_of(path)));
    options.read(true).write(true).create_new(true).open(path)
}

/// Unlike `TempPath::persist`, this can replace a file that is open on Windows, as a locked one is.
fn rename(mut draft: TempPath, path: &Path) -> io::Result<()> {
    fs::rename(&draft, path)?;
    draft.disable_cleanup(true);
    Ok(())
}

fn rename_if_free(draft: TempPath, path: &Path) -> io::Result<()> {
    match draft.persist_noclobber(path) {
        // Some FUSE and exFAT mounts have neither an exclusive rename nor hard links, for which Linux denies permission.
        Err(failed) if is_unsupported(&failed.error) || failed.error.kind() == io::ErrorKind::PermissionDenied => {
            claim_and_rename(failed.path, path)
        }
        outcome => Ok(outcome?),
    }
}

/// An empty file holds the name for a moment, so that no other writer's file is replaced.
fn claim_and_rename(draft: TempPath, path: &Path) -> io::Result<()> {
    create_new(path, Access::PRIVATE)?;
    rename(draft, path).inspect_err(|_| drop(fs::remove_file(path)))
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.writer.write(bytes).map_err(|cause| self.write_error(cause))?;
        let unsent = self.sent..self.writer.written();
        if unsent.end - unsent.start >= SEND_BYTES {
            start_writeback(self.file(), &unsent);
            self.sent = unsent.end;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.writer.flush().map_err(|cause| self.write_error(cause))?)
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

    fn expect(&mut self, bytes: u64) {
        self.writer.expect(bytes);
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    /// `None` where the file system lacks `O_TMPFILE`, or `/proc` is not there to link through.
    pub fn open(folder: &Path, access: Access) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(access.file_mode_in(folder))).ok()?.into();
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

    pub fn open(_: &Path, _: Access) -> Option<File> {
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
        let mut file = Box::new(NewFile::create(path, overwrite, Access::default()).unwrap());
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

    #[test]
    fn a_missing_folder_is_named_with_the_output() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("missing");
        let path = folder.join("out");
        let error = NewFile::create(&path, Overwrite::No, Access::default()).err().unwrap();
        let facts = format!("cannot create {}: there is no folder {}", path.display(), folder.display());
        assert_eq!(error.to_string(), format!("{facts}; create it, or choose another"));
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }

    #[test]
    fn a_name_is_claimed_only_if_it_is_free() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let claim = |content| {
            let draft = tempfile::NamedTempFile::new_in(folder.path()).unwrap().into_temp_path();
            fs::write(&draft, content).unwrap();
            claim_and_rename(draft, &path)
        };
        claim("first").unwrap();
        assert_eq!(claim("second").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    mod permissions {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

        use super::*;
        use crate::{CachedEnds, FileObject, Object};

        fn file_with_mode(path: &Path, mode: u32) -> Access {
            fs::write(path, "").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            CachedEnds::new(std::sync::Arc::new(FileObject::open(path).unwrap())).access()
        }

        /// The mode of the output, which must have been its draft's too.
        fn mode_of_output(path: &Path, access: Access) -> u32 {
            let new = Box::new(NewFile::create(path, Overwrite::Yes, access).unwrap());
            let draft_mode = new.file().metadata().unwrap().mode();
            new.commit().unwrap();
            assert_eq!(fs::metadata(path).unwrap().mode(), draft_mode);
            draft_mode & 0o7777
        }

        #[test]
        fn an_output_is_no_wider_than_its_source_or_the_umask() {
            let folder = tempfile::tempdir().unwrap();
            let usual = File::create(folder.path().join("usual")).unwrap().metadata().unwrap().mode();
            for (source, widest) in [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o4777, 0o666)] {
                let access = file_with_mode(&folder.path().join(format!("{source}.in")), source);
                assert_eq!(mode_of_output(&folder.path().join(format!("{source}.out")), access), widest & usual);
                let named_draft = create_new(&folder.path().join(format!("{source}.draft")), access).unwrap();
                assert_eq!(named_draft.metadata().unwrap().mode() & 0o7777, widest & usual);
            }
        }

        #[test]
        fn a_replacement_is_no_wider_than_either() {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("out");
            for (source, replaced, expected) in [(0o600, 0o644, 0o600), (0o644, 0o600, 0o600), (0o666, 0o664, 0o664)] {
                file_with_mode(&path, replaced);
                assert_eq!(mode_of_output(&path, file_with_mode(&folder.path().join("in"), source)), expected);
            }
        }

        #[test]
        fn another_group_gets_what_others_do() {
            let folder = tempfile::tempdir().unwrap();
            let source = folder.path().join("in");
            file_with_mode(&source, 0o640);
            // Only root can give a file to any group.
            if chown(&source, None, Some(5678)).is_ok() {
                assert_eq!(mode_of_output(&folder.path().join("out"), file_with_mode(&source, 0o640)), 0o600);
                assert_eq!(mode_of_output(&source, Access::default()), 0o600);
            }
        }
    }
}
