//! Tells format 2 from 1.x.

use std::sync::Arc;

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Result};
use permafrost_store::{CachedEnds, Object};

use crate::{v1, v2};

/// Opens an archive of either format. Format 2 is known by either end, so it opens with its first bytes damaged.
///
/// With an empty keyring an encrypted archive opens locked. Keys that do not fit are an error, and a plain archive
/// ignores them: where a user insists on a key, check [`Summary::key_slots`](permafrost_model::Summary::key_slots).
pub fn open(object: Arc<dyn Object>, keys: &Keyring) -> Result<Box<dyn ArchiveReader>> {
    let object = Arc::new(CachedEnds::new(object));
    Ok(if v2::is_format_2(object.as_ref())? {
        Box::new(v2::Reader::open(object, keys)?)
    } else {
        Box::new(v1::Reader::open(object, keys)?)
    })
}
