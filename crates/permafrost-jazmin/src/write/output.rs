//! Puts sections one after the other.

use std::io::{BufWriter, Write};

use permafrost_model::{Level, Result};
use permafrost_store::Sink;
use prost::Message;

use crate::layout::catalog::Reference;
use crate::layout::envelope::Packed;
use crate::layout::frame::Trailer;
use crate::layout::section::SectionId;
use crate::locks::sha256;
use crate::locks::vault::Vault;
use crate::{Codec, PageForm};

const BUFFER_BYTES: usize = 1 << 20;
const PAGE_BYTES: usize = 64 << 10;

pub struct Output {
    sink: BufWriter<Box<dyn Sink>>,
    position: u64,
    pub vault: Vault,
    pub compression: (Codec, Level),
    pub page_form: PageForm,
    /// A page of a sorted index ends with the entry that brings it to this size.
    pub page_bytes: usize,
    /// Whether a page in the form of `index-deltas` has been written.
    pub has_delta_pages: bool,
}

impl Output {
    pub fn new(
        sink: Box<dyn Sink>,
        position: u64,
        vault: Vault,
        compression: (Codec, Level),
        page_form: PageForm,
    ) -> Self {
        let sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
        Self { sink, position, vault, compression, page_form, page_bytes: PAGE_BYTES, has_delta_pages: false }
    }

    pub fn section(&mut self, id: &SectionId, raw: &[u8]) -> Result<Reference> {
        let (codec, level) = self.compression;
        self.packed(id, &Packed::new(raw, codec, level)?)
    }

    pub fn message(&mut self, id: &SectionId, message: &impl Message) -> Result<Reference> {
        self.section(id, &message.encode_to_vec())
    }

    /// For secrets, whose compressed length would hint at them.
    pub fn uncompressed(&mut self, id: &SectionId, raw: &[u8]) -> Result<Reference> {
        self.packed(id, &Packed::new(raw, Codec::None, Level::Fast)?)
    }

    pub fn packed(&mut self, id: &SectionId, packed: &Packed) -> Result<Reference> {
        let (offset, section) = (self.position, self.vault.seal(id, packed)?);
        self.write(&section)?;
        let digest = if self.vault.is_shared() { sha256(&section).into() } else { Vec::new() };
        Ok(Reference { offset, length: section.len() as u32, digest })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        Ok(self.sink.write_all(bytes)?)
    }

    /// Returns the file's length. An append's sections are durable before the trailer names them.
    pub fn commit(mut self, trailer: &Trailer) -> Result<u64> {
        self.sink.flush()?;
        self.write(&trailer.to_bytes())?;
        self.sink.into_inner().map_err(|error| error.into_error())?.commit()?;
        Ok(self.position)
    }
}
