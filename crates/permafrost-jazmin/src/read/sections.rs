//! Fetches sections, and checks each before it is used.

use std::sync::Arc;

use permafrost_model::Result;
use permafrost_store::Object;
use prost::Message;

use crate::error::ensure;
use crate::layout::catalog::{self, Reference};
use crate::layout::frame::Preamble;
use crate::layout::section::SectionId;
use crate::locks::sha256;
use crate::locks::vault::Vault;

/// The sections of one version of a file.
pub struct Sections {
    pub object: Arc<dyn Object>,
    pub end: u64,
    pub vault: Vault,
}

impl Sections {
    /// A section's raw payload.
    pub fn read(&self, id: &SectionId, reference: &Reference) -> Result<Vec<u8>> {
        let read = || {
            self.check_bounds(reference)?;
            let section = self.object.read(reference.range())?;
            ensure(
                !self.vault.is_shared() || reference.digest == sha256(&section),
                "a section is not the one that the owner signed",
            )?;
            self.vault.open(id, &section)
        };
        read().map_err(|error| error.at(format_args!("section {}", id.name.escape_debug())))
    }

    pub fn message<M: Message + Default>(&self, id: &SectionId, reference: &Reference) -> Result<M> {
        catalog::decode(&self.read(id, reference)?)
    }

    pub fn check_bounds(&self, reference: &Reference) -> Result<()> {
        Ok(ensure(
            reference.offset >= Preamble::BYTES && reference.range().end <= self.end,
            "a section lies outside the file",
        )?)
    }
}
