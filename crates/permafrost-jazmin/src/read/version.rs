//! Finds the last complete version of a file.

use permafrost_model::Result;
use permafrost_store::Object;

use crate::Codec;
use crate::error::Malformed;
use crate::layout::frame::{Preamble, Trailer};

/// A torn tail is searched in pieces of this size.
const SEARCH_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Version {
    pub preamble: Preamble,
    /// That of the first section, if it is compressed.
    pub first_codec: Option<Codec>,
    pub trailer: Trailer,
    /// Where the trailer ends.
    pub end: u64,
}

impl Version {
    pub fn find(object: &dyn Object) -> Result<Self> {
        let head = object.read(0..object.size().min(Preamble::BYTES + 1))?;
        let (preamble, first_codec) =
            (Preamble::parse(&head)?, head.last().and_then(|&id| Codec::ALL.get(usize::from(id))));
        let first_codec = first_codec.copied().filter(|codec| *codec != Codec::None);
        let (mut end, mut length) = (object.size(), Trailer::BYTES);
        while end >= Preamble::BYTES + Trailer::BYTES {
            let start = end.saturating_sub(length).max(Preamble::BYTES);
            let piece = object.read(start..end)?;
            for (at, bytes) in piece.windows(Trailer::BYTES as usize).enumerate().rev() {
                if let Some(trailer) = Trailer::parse(bytes, start + at as u64) {
                    return Ok(Self { preamble, first_codec, trailer, end: start + at as u64 + Trailer::BYTES });
                }
            }
            if !preamble.has(Preamble::APPENDED) {
                break;
            }
            (end, length) = (start + Trailer::BYTES - 1, SEARCH_BYTES);
        }
        Err(Malformed("it has no valid trailer, so it was cut short or never finished").into())
    }
}
