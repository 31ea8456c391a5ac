//! Keeps a catalog's keys from opening knowledge of an archive that they do not open.
//!
//! Any one key of an archive opens all of it. So each key of a catalog must open every encrypted archive that it
//! describes, and also the catalog of an earlier run, whose knowledge is carried over.

use std::sync::Arc;

use permafrost_model::{Error, ErrorKind, Result};
use permafrost_store::{CachedEnds, Object};

use crate::{Archive, Keys, OperationError, Place};

/// The keys of a catalog, each by itself.
pub(super) struct Locks(Vec<Keys>);

impl Locks {
    pub(super) fn new(keys: &Keys) -> Result<Self> {
        Ok(Self(keys.for_locking()?.split().map(|ring| Keys::from(ring).if_needed()).collect()))
    }

    /// The archive is locked if no key opens it. It is an error if only some do.
    pub(super) fn open(&self, place: &Place) -> Result<Archive> {
        let object: Arc<dyn Object> = Arc::new(CachedEnds::new(place.object()?));
        let (mut opened, mut failed) = (None, 0);
        for keys in &self.0 {
            match Archive::open_at(place, object.clone(), keys) {
                Ok(archive) if !archive.is_encrypted() => return Ok(archive),
                Ok(archive) if !archive.summary().locked => opened = Some(archive),
                Err(error) if error.kind() != ErrorKind::Key => return Err(error),
                _ => failed += 1,
            }
        }
        match opened {
            Some(_) if failed > 0 => Err(Error::from(OperationError::KeysDiffer).at(place)),
            Some(archive) => Ok(archive),
            None => Archive::open_at(place, object, &Keys::default()),
        }
    }
}
