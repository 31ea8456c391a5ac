//! Writes many files, folders and links below one folder, and never outside it.
//!
//! Paths come from an archive, and so may be forged. Each must consist of plain names. No folder on the way may be a
//! link, and links are made only after all else, so that nothing is ever written through one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use permafrost_model::Result;

use crate::durable::{folder_of, sync_file};
use crate::{Access, NewFile, Overwrite, StoreError, create_folders};

/// The permissions and the sticky bit. A file that runs as whoever restored it would be a way in.
#[cfg(unix)]
const FILE_MODE_BITS: u32 = 0o1777;
/// On a folder, the setgid bit only hands its group on to new files.
#[cfg(unix)]
const FOLDER_MODE_BITS: u32 = 0o3777;
const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// When a file's content last changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modified {
    /// Since 1970, in UTC, rounded down.
    pub seconds: i64,
    /// After that second.
    pub nanoseconds: u32,
}

/// What a file system records of a file beside its bytes. An object store has no modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// The Unix permissions.
    pub mode: Option<u32>,
    /// The time of the last change.
    pub modified: Option<Modified>,
}

impl From<SystemTime> for Modified {
    fn from(time: SystemTime) -> Self {
        let nanoseconds = match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        let unit = i128::from(NANOS_PER_SECOND);
        Self { seconds: nanoseconds.div_euclid(unit) as i64, nanoseconds: nanoseconds.rem_euclid(unit) as u32 }
    }
}

impl Modified {
    fn to_system_time(self) -> Option<SystemTime> {
        let whole = Duration::from_secs(self.seconds.unsigned_abs());
        let epoch = SystemTime::UNIX_EPOCH;
        let second = if self.seconds < 0 { epoch.checked_sub(whole) } else { epoch.checked_add(whole) };
        second?.checked_add(Duration::from_nanos(self.nanoseconds.into()))
    }
}

impl Attributes {
    /// Those of a file, a folder or a link.
    pub fn of(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let mode = Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777);
        #[cfg(not(unix))]
        let mode = None;
        Self { mode, modified: metadata.modified().ok().map(Modified::from) }
    }

    fn apply(self, file: &File) -> io::Result<()> {
        if let Some(time) = self.modified.and_then(Modified::to_system_time) {
            file.set_modified(time)?;
        }
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            let bits = if file.metadata()?.is_dir() { FOLDER_MODE_BITS } else { FILE_MODE_BITS };
            match file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode & bits)) {
                // FAT and some network mounts have no modes to set.
                Err(error) if crate::durable::is_unsupported(&error) => {}
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// Restores a tree in three steps: [`claim`](Self::claim) every path, [`begin`](Self::begin) and write the files from
/// any thread, and [`finish`](Self::finish).
pub struct FolderWriter {
    root: PathBuf,
    overwrite: Overwrite,
    /// For whatever has no mode of its own.
    access: Access,
    /// The folders that are not there yet.
    missing: BTreeSet<PathBuf>,
    /// The folders that are there already, and are known to be no links.
    present: BTreeSet<PathBuf>,
    folders: Vec<(PathBuf, Attributes)>,
    links: Vec<(PathBuf, PathBuf, Attributes)>,
    /// Whether others must not get at anything through a folder that was there.
    guards_old_folders: bool,
}

impl FolderWriter {
    /// Writes nothing yet.
    pub fn new(root: &Path, overwrite: Overwrite, access: Access) -> Self {
        Self {
            root: root.into(),
            overwrite,
            access,
            guards_old_folders: false,
            missing: BTreeSet::new(),
            present: BTreeSet::new(),
            folders: Vec::new(),
            links: Vec::new(),
        }
    }

    /// Where a stored path, with `/` between its names, is restored.
    pub fn locate(&self, stored: &[u8]) -> Result<PathBuf> {
        let mut path = self.root.clone();
        for name in stored.split(|&byte| byte == b'/') {
            let own = path_of(name);
            // On Windows a colon names a drive or a hidden stream.
            let is_plain = !(name.contains(&0) || (cfg!(windows) && name.contains(&b':')));
            match own.components().next() {
                Some(Component::Normal(first)) if is_plain && first == own.as_os_str() => path.push(own),
                _ => return Err(StoreError::UnsafePath(String::from_utf8_lossy(stored).into_owned()).into()),
            }
        }
        Ok(path)
    }

    /// Keeps all from other users. What lies in a private folder that this makes has its own mode all the same.
    pub fn keep_private(&mut self) {
        self.access = Access::PRIVATE;
        self.guards_old_folders = self.root.join(".").exists();
    }

    fn guarded(&self, path: &Path, attributes: Attributes) -> Attributes {
        let is_in_new_folder = path.parent().is_some_and(|folder| self.missing.contains(folder));
        let bits = if self.guards_old_folders && !is_in_new_folder { !0o077 } else { !0 };
        Attributes { mode: attributes.mode.map(|mode| mode & bits), ..attributes }
    }

    /// Fails unless a file may be written at this stored path. Returns its place, if that replaces something.
    pub fn claim(&mut self, stored: &[u8]) -> Result<Option<PathBuf>> {
        let path = self.locate(stored)?;
        let folder = path.parent().unwrap_or(&self.root).to_owned();
        self.need_folder(&folder)?;
        if self.missing.contains(&folder) {
            return Ok(None);
        }
        match path.symlink_metadata() {
            Err(_) => Ok(None),
            Ok(found) if found.is_dir() => {
                Err(StoreError::file("write", &path)(io::ErrorKind::IsADirectory.into()).into())
            }
            Ok(_) if self.overwrite == Overwrite::No => Err(StoreError::Exists { path }.into()),
            Ok(_) => Ok(Some(path)),
        }
    }

    /// Plans a folder. One that exists keeps its own attributes, unless things may be replaced.
    pub fn add_folder(&mut self, stored: &[u8], attributes: Attributes) -> Result<()> {
        let path = self.locate(stored)?;
        self.need_folder(&path)?;
        if self.missing.contains(&path) || self.overwrite == Overwrite::Yes {
            self.folders.push((path, attributes));
        }
        Ok(())
    }

    /// Plans a symbolic link, whose path has been claimed.
    pub fn add_link(&mut self, stored: &[u8], target: &[u8], attributes: Attributes) -> Result<()> {
        self.links.push((self.locate(stored)?, path_of(target), attributes));
        Ok(())
    }

    fn need_folder(&mut self, folder: &Path) -> Result<()> {
        let is_unknown =
            |folder: &&Path| *folder != self.root && !self.missing.contains(*folder) && !self.present.contains(*folder);
        for folder in Vec::from_iter(folder.ancestors().take_while(is_unknown)).into_iter().rev() {
            match folder.symlink_metadata() {
                Ok(found) if found.is_dir() => self.present.insert(folder.into()),
                Ok(_) => return Err(StoreError::NotAFolder { path: folder.into() }.into()),
                Err(_) => self.missing.insert(folder.into()),
            };
        }
        Ok(())
    }

    /// Makes the folders. Those that will get a mode are private until then.
    pub fn begin(&mut self) -> Result<()> {
        create_folders(&self.root, self.access)?;
        self.folders.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        for folder in &self.missing {
            let planned = self.folders.binary_search_by(|(path, _)| path.cmp(folder));
            let has_mode = planned.is_ok_and(|at| self.folders[at].1.mode.is_some());
            let access = if has_mode { Access::PRIVATE } else { self.access };
            crate::durable::create_unsynced_folder(folder, access).map_err(StoreError::file("create", folder))?;
        }
        Ok(())
    }

    /// Writes a file whose path has been claimed. It appears only if `fill` succeeds.
    pub fn write_file(
        &self,
        stored: &[u8],
        attributes: Attributes,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let path = self.locate(stored)?;
        let mut new = match attributes.mode {
            Some(_) => NewFile::start(&path, self.overwrite, Access::PRIVATE)?,
            None => NewFile::create(&path, self.overwrite, self.access)?,
        };
        fill(&mut new)?;
        new.flush()?;
        let mut publish = || {
            self.guarded(&path, attributes).apply(new.file())?;
            // Linux syncs all of them at the end, in one call. What replaces a file must be on the disk before it does.
            if !cfg!(target_os = "linux") || (self.overwrite == Overwrite::Yes && path.symlink_metadata().is_ok()) {
                sync_file(new.file())?;
            }
            new.take_name()
        };
        Ok(publish().map_err(StoreError::file("write", &path))?)
    }

    /// Makes the links, gives the folders their attributes, and makes all of it durable.
    pub fn finish(self) -> Result<()> {
        for (path, target, attributes) in &self.links {
            if self.overwrite == Overwrite::Yes && path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                fs::remove_file(path).map_err(StoreError::file("replace", path))?;
            }
            make_link(path, target, *attributes).map_err(StoreError::file("create", path))?;
        }
        // The deepest come first, since a folder may get a mode that bars the way into it.
        for (path, attributes) in self.folders.iter().rev().filter(|_| cfg!(unix)) {
            let outcome = File::open(path).and_then(|folder| self.guarded(path, *attributes).apply(&folder));
            outcome.map_err(StoreError::file("set the time and mode of", path))?;
        }
        Ok(self.sync().map_err(StoreError::file("write", &self.root))?)
    }

    #[cfg(target_os = "linux")]
    fn sync(&self) -> io::Result<()> {
        match File::open(folder_of(&self.root.join("any"))) {
            Ok(root) => Ok(rustix::fs::syncfs(root)?),
            // A folder may be open to writing and not to reading.
            Err(_) => {
                rustix::fs::sync();
                Ok(())
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn sync(&self) -> io::Result<()> {
        let root = folder_of(&self.root.join("any")).to_owned();
        self.missing.iter().chain(&self.present).chain([&root]).try_for_each(|path| crate::durable::sync_folder(path))
    }
}

#[cfg(unix)]
fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

#[cfg(unix)]
fn make_link(path: &Path, target: &Path, attributes: Attributes) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
    std::os::unix::fs::symlink(target, path)?;
    let Some(Modified { seconds, nanoseconds }) = attributes.modified else { return Ok(()) };
    let time = Timespec { tv_sec: seconds, tv_nsec: (nanoseconds % NANOS_PER_SECOND) as _ };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

#[cfg(windows)]
fn make_link(path: &Path, target: &Path, _: Attributes) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if path.with_file_name(target).is_dir() { symlink_dir(target, path) } else { symlink_file(target, path) }
}

#[cfg(not(any(unix, windows)))]
fn make_link(_: &Path, _: &Path, _: Attributes) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{MetadataExt, symlink};

    use permafrost_model::ErrorKind;

    use super::*;

    fn writer(root: &Path) -> FolderWriter {
        FolderWriter::new(root, Overwrite::Yes, Access::default())
    }

    #[test]
    fn only_plain_names_have_a_place() {
        for path in ["", "/a", "a/", "a//b", "..", "a/../b", "./a", "a/.", "a\0b"] {
            assert_eq!(
                writer("out".as_ref()).locate(path.as_bytes()).unwrap_err().kind(),
                ErrorKind::Damaged,
                "{path}"
            );
        }
        assert_eq!(writer("out".as_ref()).locate(b"a/..b/c\\d").unwrap(), Path::new("out/a/..b/c\\d"));
    }

    #[test]
    fn nothing_is_written_through_a_link_that_was_there() {
        let [root, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        symlink(outside.path(), root.path().join("a")).unwrap();
        assert_eq!(writer(root.path()).claim(b"a/b/c").unwrap_err().kind(), ErrorKind::Exists);
        assert_eq!(writer(root.path()).add_folder(b"a", Attributes::default()).unwrap_err().kind(), ErrorKind::Exists);
    }

    #[test]
    fn nothing_is_written_through_a_link_of_the_tree() {
        let [root, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut writer = writer(root.path());
        for link in [&b"a"[..], b"a/link"] {
            writer.claim(link).unwrap();
            writer.add_link(link, outside.path().as_os_str().as_encoded_bytes(), Attributes::default()).unwrap();
        }
        writer.claim(b"a/file").unwrap();
        writer.begin().unwrap();
        writer.write_file(b"a/file", Attributes::default(), |_| Ok(())).unwrap();
        assert!(writer.finish().is_err());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_file_gets_its_time_and_mode_but_no_setuid_bit() {
        let root = tempfile::tempdir().unwrap();
        let modified = Some(Modified { seconds: -5, nanoseconds: 7 });
        writer(root.path()).write_file(b"a", Attributes { mode: Some(0o6755), modified }, |_| Ok(())).unwrap();
        let found = root.path().join("a").metadata().unwrap();
        assert_eq!((found.mode() & 0o7777, Attributes::of(&found).modified), (0o755, modified));
    }
}
