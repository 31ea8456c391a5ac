//! Which archives a folder, a prefix or a glob names.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use permafrost_model::{Error, Result};
use walkdir::WalkDir;

use crate::{Notice, OperationError, Place};

const EXTENSIONS: [&str; 2] = ["permafrost", "jzm"];
/// Hadoop's mark of a finished job, which holds nothing.
const SUCCESS_MARK: &str = "_SUCCESS";

#[derive(Default)]
pub(super) struct Found {
    pub(super) places: Vec<Place>,
    pub(super) notices: Vec<Notice>,
}

/// Each archive counts once, where it is first named.
pub(super) fn find(names: &[Place]) -> Result<Found> {
    if names.is_empty() {
        return Err(OperationError::NoInput.into());
    }
    if names.iter().filter(|name| **name == Place::Pipe).count() > 1 {
        return Err(OperationError::PipeTwice.into());
    }
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    for name in names {
        let Listing { archives, others, first_other } = Listing::of(name).map_err(|error| error.at(name))?;
        found.places.extend(archives.into_iter().filter(|place| seen.insert(place.identity())));
        let passed_over = |first| Notice::PassedOver { within: name.to_string(), count: others, first };
        found.notices.extend(first_other.map(passed_over));
    }
    Ok(found)
}

impl Place {
    /// The same under all the names that lead to it by links or detours.
    pub(crate) fn identity(&self) -> PathBuf {
        self.path().ok().and_then(|path| path.canonicalize().ok()).unwrap_or_else(|| self.to_string().into())
    }
}

/// What one name stands for.
#[derive(Default)]
struct Listing {
    archives: Vec<Place>,
    others: usize,
    first_other: Option<String>,
}

impl Listing {
    fn of(name: &Place) -> Result<Self> {
        let mut listing = Self::default();
        match name {
            Place::File(path) if path.is_dir() => listing.walk(path, &Pattern::default()),
            Place::File(path) if path.symlink_metadata().is_err() && has_glob(path) => {
                let (folder, pattern) = Pattern::split(path, Path::exists)?;
                listing.walk(&folder, &pattern);
            }
            _ => listing.archives.push(name.clone()),
        }
        if listing.archives.is_empty() { Err(OperationError::NoArchives.into()) } else { Ok(listing) }
    }

    fn walk(&mut self, folder: &Path, pattern: &Pattern) {
        let root = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().min_depth(1).into_iter();
        let mut read = HashSet::new();
        while let Some(entry) = entries.next() {
            let (path, kind) = match &entry {
                Ok(entry) => (entry.path(), Some(entry.file_type())),
                // All that lies beyond a loop is found on the way into it.
                Err(error) if error.loop_ancestor().is_some() || !root.exists() => continue,
                Err(error) => (error.path().unwrap_or(root), None),
            };
            let within = path.strip_prefix(root).unwrap_or(path);
            let (place, role) = (Place::File(folder.join(within)), pattern.role(within));
            match (kind, role) {
                (Some(kind), Role::Hidden | Role::Unmatched) if kind.is_dir() => {
                    entries.skip_current_dir();
                    self.add(place, role);
                }
                (Some(kind), Role::OnTheWay) if kind.is_dir() => {}
                // Folders that link to each other would otherwise be read once for each way through them.
                (Some(kind), _) if kind.is_dir() && !read.insert(place.identity()) => entries.skip_current_dir(),
                (Some(kind), _) if kind.is_dir() => {}
                // Opening a named pipe would wait for a writer.
                (Some(kind), Role::Archive) if !kind.is_file() => self.add(place, Role::Other),
                // A folder that cannot be listed may hold archives, so it fails like one that cannot be opened.
                (None, Role::Other | Role::OnTheWay) if path.is_dir() => self.add(place, Role::Archive),
                _ => self.add(place, role),
            }
        }
    }

    fn add(&mut self, place: Place, role: Role) {
        match role {
            Role::Archive => self.archives.push(place),
            Role::Other | Role::Hidden if place.base_name() != SUCCESS_MARK => {
                self.others += 1;
                self.first_other.get_or_insert_with(|| place.to_string());
            }
            _ => {}
        }
    }
}

/// What a path means to a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Archive,
    /// In a folder that is read, but not named as an archive.
    Other,
    /// In a folder that is read, with a name that begins with a dot.
    Hidden,
    /// If it is a folder, something in it may match.
    OnTheWay,
    Unmatched,
}

/// A glob for each part of a path. With none, it matches the folder itself.
#[derive(Default)]
struct Pattern(Vec<Part>);

enum Part {
    /// `**`
    Folders,
    Name {
        glob: GlobMatcher,
        shows_hidden: bool,
    },
}

impl Pattern {
    /// Parts a path into a folder, whose name is taken as it stands, and a pattern for what lies in it.
    fn split(path: &Path, exists: impl Fn(&Path) -> bool) -> Result<(PathBuf, Self)> {
        let folder = path.ancestors().skip(1).find(|folder| !has_glob(folder) || exists(folder)).unwrap_or(path);
        let parts = path.components().skip(folder.components().count()).map(|part| Part::new(&part));
        Ok((folder.into(), Self(parts.collect::<Result<_>>()?)))
    }

    /// A file that matches is an archive whatever its name, and a folder that matches is read as a folder.
    fn role(&self, path: &Path) -> Role {
        let end = self.0.len();
        let (mut reached, mut is_in_folder) = (self.skip_folders(vec![0]), false);
        for name in path {
            is_in_folder |= reached.contains(&end);
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            let step = |at: usize| match self.0.get(at)? {
                Part::Folders => (!is_hidden).then_some(at),
                Part::Name { glob, shows_hidden } => {
                    (glob.is_match(name) && (*shows_hidden || !is_hidden)).then_some(at + 1)
                }
            };
            reached = self.skip_folders(reached.into_iter().filter_map(step).collect());
            if is_hidden && reached.is_empty() {
                return if is_in_folder { Role::Hidden } else { Role::Unmatched };
            }
        }
        let is_named = reached.contains(&end) && matches!(self.0.last(), Some(Part::Name { .. }));
        match path.file_name().is_some_and(is_archive_name) {
            _ if is_named && !path.ends_with(SUCCESS_MARK) => Role::Archive,
            true if is_in_folder => Role::Archive,
            false if is_in_folder => Role::Other,
            _ if reached.is_empty() => Role::Unmatched,
            _ => Role::OnTheWay,
        }
    }

    /// Adds the positions that are reached where `**` stands for no folder at all.
    fn skip_folders(&self, mut reached: Vec<usize>) -> Vec<usize> {
        for (at, part) in self.0.iter().enumerate() {
            if matches!(part, Part::Folders) && reached.contains(&at) && !reached.contains(&(at + 1)) {
                reached.push(at + 1);
            }
        }
        reached
    }
}

impl Part {
    fn new(part: &Component<'_>) -> Result<Self> {
        let text = part.as_os_str().to_string_lossy();
        if text == "**" {
            return Ok(Self::Folders);
        }
        let glob = GlobBuilder::new(&text)
            .build()
            .map_err(|error| Error::from(OperationError::BadGlob(error.kind().to_string())))?;
        Ok(Self::Name { glob: glob.compile_matcher(), shows_hidden: text.starts_with('.') })
    }
}

fn has_glob(path: &Path) -> bool {
    path.components()
        .any(|part| matches!(part, Component::Normal(name) if name.to_string_lossy().contains(['*', '?', '[', '{'])))
}

fn is_archive_name(name: &OsStr) -> bool {
    Path::new(name)
        .extension()
        .is_some_and(|own| EXTENSIONS.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_as_in_a_shell_and_reads_the_folders_that_it_matches() {
        let cases = [
            ("*.permafrost", "a.permafrost", Role::Archive),
            ("*.permafrost", "x/a.permafrost", Role::Unmatched),
            ("*.permafrost", "._a.permafrost", Role::Unmatched),
            (".*", ".a", Role::Archive),
            ("*.bak", "a.bak", Role::Archive),
            ("*", "_SUCCESS", Role::OnTheWay),
            ("20*", "2026/01/a.JZM", Role::Archive),
            ("20*", "2026/a.csv", Role::Other),
            ("20*", "2026/.old/a.permafrost", Role::Hidden),
            ("20*/a?.permafrost", "2026", Role::OnTheWay),
            ("**/{a,b}.permafrost", "b.permafrost", Role::Archive),
            ("**/{a,b}.permafrost", "x/y/a.permafrost", Role::Archive),
            ("**/*.permafrost", ".git/a.permafrost", Role::Unmatched),
            ("**", "x/a.permafrost", Role::Archive),
            ("**", "x/a.csv", Role::Other),
        ];
        for (glob, path, role) in cases {
            let (folder, pattern) = Pattern::split(&Path::new("in").join(glob), |_| false).unwrap();
            assert_eq!((folder, pattern.role(path.as_ref())), ("in".into(), role), "{glob} on {path}");
        }
    }
}
