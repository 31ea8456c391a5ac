//! Looks at one archive from outside, and opens it only if it has changed.

use permafrost_model::{Error, ErrorKind, Result};
use permafrost_store::{Attributes, Scheme, StoreError};

use super::description::Description;
use super::locks::Locks;
use super::{ArchiveState, Known};
use crate::{OperationError, Place};

/// What is known of an archive after this run.
pub(super) struct Visit {
    pub(super) state: ArchiveState,
    pub(super) outside: Outside,
    /// From this run or an earlier one.
    pub(super) description: Description,
    pub(super) was_opened: bool,
    /// Why it is unreadable.
    pub(super) problem: Option<Error>,
}

/// What its storage tells of an archive, even of a cold one.
#[derive(Default)]
pub(super) struct Outside {
    pub(super) bytes: Option<u64>,
    /// In seconds since 1970.
    pub(super) modified: Option<i64>,
    pub(super) storage_class: Option<String>,
    /// Differs once its bytes do. Without one, it is opened each time.
    version: Option<String>,
    /// Set where it cannot be read for now.
    cold: Option<ArchiveState>,
}

pub(super) struct Visitor<'a> {
    pub(super) locks: &'a Locks,
    pub(super) known: &'a Known,
    pub(super) now: i64,
}

/// What a catalog calls an archive, from whichever folder it is made. It has no signature of a URL.
pub(super) fn name_of(place: &Place) -> String {
    let Place::File(path) = place else { return place.to_string() };
    // A file that is gone must get the name that it had.
    let in_real_folder =
        || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let path = in_real_folder().unwrap_or_else(|| path.clone());
    path.to_str().map_or_else(|| path.as_os_str().as_encoded_bytes().escape_ascii().to_string(), str::to_owned)
}

impl Visit {
    pub(super) fn missing(description: Description) -> Self {
        Self {
            state: ArchiveState::Missing,
            outside: Outside::default(),
            description,
            was_opened: false,
            problem: None,
        }
    }

    /// Whether the description is of the archive as it is now.
    pub(super) fn is_current(&self) -> bool {
        self.was_opened || (self.outside.version.is_some() && self.outside.version == self.description.version)
    }
}

impl Visitor<'_> {
    /// Fails only for what must stop the whole run.
    pub(super) fn visit(&self, name: &str, place: &Place) -> Result<Visit> {
        let known = self.known.get(name);
        let mut visit = Visit::missing(known.cloned().unwrap_or_else(Description::unknown));
        let Err(error) = self.update(&mut visit, place) else { return Ok(visit) };
        let is_of_keys = matches!(error.downcast_ref(), Some(OperationError::KeysDiffer));
        visit.state = match error.kind() {
            ErrorKind::Cancelled => return Err(error),
            _ if is_of_keys => return Err(error),
            ErrorKind::NotFound if known.is_some() => ArchiveState::Missing,
            // A mistyped name would make all that it should have stood for seem to be missing.
            ErrorKind::NotFound if !matches!(place, Place::File(path) if path.is_symlink()) => return Err(error),
            ErrorKind::Cold => ArchiveState::Cold,
            _ => {
                visit.problem = Some(error);
                ArchiveState::Unreadable
            }
        };
        Ok(visit)
    }

    fn update(&self, visit: &mut Visit, place: &Place) -> Result<()> {
        // The version is taken first, so that a change meanwhile is noticed by the next run.
        visit.outside = Outside::of(place)?;
        visit.state = visit.outside.cold.unwrap_or(ArchiveState::Ready);
        if visit.state != ArchiveState::Ready || visit.is_current() {
            return Ok(());
        }
        let archive = self.locks.open(place)?;
        visit.outside.bytes.get_or_insert(archive.summary().bytes);
        // What was known of it goes too, since these keys may no longer open that.
        if archive.summary().locked {
            (visit.state, visit.description) = (ArchiveState::Locked, Description::of_locked(&archive));
            return Ok(());
        }
        visit.description = Description::of(&archive.allow_partial(), visit.outside.version.clone(), self.now)?;
        visit.was_opened = true;
        Ok(())
    }
}

impl Outside {
    fn of(place: &Place) -> Result<Self> {
        match place {
            Place::File(path) => {
                let failure = |cause| StoreError::File { action: "open", path: path.clone(), cause };
                let metadata = path.metadata().map_err(failure)?;
                Ok(Self {
                    bytes: Some(metadata.len()),
                    modified: Attributes::of(&metadata).modified.map(|time| time.seconds),
                    version: file_version(&metadata),
                    ..Self::default()
                })
            }
            // A signed web address may allow no request but that for the bytes.
            Place::Url(url) if url.scheme()? == Scheme::Web => Ok(Self::default()),
            #[cfg(feature = "cloud")]
            Place::Url(url) => {
                use crate::cloud::Availability;
                let (object, tier) = url.describe()?;
                // Moving an object between tiers may change its date, so that counts only where there is no tag.
                let tag = object.tag.unwrap_or_else(|| object.modified.to_string());
                Ok(Self {
                    bytes: Some(object.size),
                    modified: Some(object.modified),
                    storage_class: tier.class,
                    version: Some(format!("{} {tag}", object.size)),
                    cold: match tier.availability {
                        Availability::Cold => Some(ArchiveState::Cold),
                        Availability::Restoring => Some(ArchiveState::Restoring),
                        Availability::Warm | Availability::Restored { .. } => None,
                    },
                })
            }
            _ => Ok(Self::default()),
        }
    }
}

/// Spelled out, since a hash of the standard library's may differ in the next release.
fn file_version(metadata: &std::fs::Metadata) -> Option<String> {
    let modified = Attributes::of(metadata).modified?;
    let version = format!("{} {}.{:09}", metadata.len(), modified.seconds, modified.nanoseconds);
    #[cfg(unix)]
    let version = {
        use std::os::unix::fs::MetadataExt;
        format!("{version} {}.{:09}", metadata.ctime(), metadata.ctime_nsec())
    };
    Some(version)
}
