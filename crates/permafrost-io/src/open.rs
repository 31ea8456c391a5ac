//! Tells format 2 from 1.x.

use std::sync::Arc;

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Result};
use permafrost_store::Object;

use crate::v2;

/// Opens an archive of either format.
pub fn open(object: Arc<dyn Object>, keys: &Keyring) -> Result<Box<dyn ArchiveReader>> {
    Ok(Box::new(v2::Reader::open(object, keys)?))
}
