//! Streams of bytes.

mod bwt;
mod segments;
mod text_mixing;
mod zstd;

use permafrost_model::Level;

pub(crate) use self::text_mixing::SEGMENT as MIXED_SEGMENT;
use super::encoder::{Encoder, Shortest};
use super::encoding::Encoding;
use super::error::{CodecError, Result};
use super::scope::Scope;
use super::wire::{Put, Reader};

/// How a stream divides into lines, one for each item of its scope.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    pub terminator: u8,
    /// A parent whose text the lines resemble.
    pub echo: Option<usize>,
}

const PLAIN_LINES: Lines = Lines { terminator: b'\n', echo: None };

/// Writes a stream. It grows by at most one byte.
pub(crate) fn write(bytes: &[u8], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    write_lines(bytes, PLAIN_LINES, encoder, out)
}

/// The same in encodings that every release reads, so that it can tell what else it lacks.
pub(crate) fn write_metadata(bytes: &[u8], level: Level, out: &mut Vec<u8>) -> Result<()> {
    write_with(bytes, Encoding::TextMixing, PLAIN_LINES, &Encoder::new(level), out)
}

pub(crate) fn write_lines(bytes: &[u8], lines: Lines, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    /// The stronger model has more to set up and to learn than a shorter stream repays.
    const MIN_DEEP_BYTES: usize = 1 << 12;
    let mixer = if bytes.len() < MIN_DEEP_BYTES { Encoding::TextMixing } else { Encoding::DeepMixing };
    write_with(bytes, mixer, lines, encoder, out)
}

/// `mixer` is the encoding for level `max`.
fn write_with(bytes: &[u8], mixer: Encoding, lines: Lines, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    /// Below this, zstd's strong levels are quick and may well win.
    const SHORT: usize = 1 << 13;
    let mut shortest = Shortest::default();
    if bytes.len() >= 16 {
        let effort = if encoder.level != Level::Fast && bytes.len() < SHORT { 9 } else { 1 };
        shortest.offer(|out| zstd::write(bytes, effort, out))?;
    }
    let is_noise = bytes.len() >= SHORT && shortest.len() > bytes.len() - bytes.len() / 64;
    let is_trivial = shortest.len() < bytes.len() / 512;
    match encoder.level {
        _ if is_noise || is_trivial => {}
        Level::Default if bytes.len() >= 256 => shortest.offer(|out| bwt::write(bytes, encoder, out))?,
        Level::Max if bytes.len() >= 16 => {
            shortest.offer(|out| text_mixing::write(bytes, mixer, lines, &encoder.scope, out))?
        }
        _ => {}
    }
    if shortest.len() <= bytes.len() {
        shortest.finish(out);
    } else if !bytes.is_empty() {
        out.put_encoding(Encoding::Stored);
        out.extend_from_slice(bytes);
    }
    Ok(())
}

/// Reads `length` bytes. A stream of none has no bytes.
pub(crate) fn read(reader: &mut Reader, length: usize, scope: &Scope) -> Result<Vec<u8>> {
    if length == 0 {
        return Ok(Vec::new());
    }
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Stored => Ok(reader.take(length)?.to_vec()),
        Encoding::Zstd => zstd::read(reader, length),
        Encoding::Bwt => bwt::read(reader, length),
        Encoding::TextMixing | Encoding::DeepMixing => text_mixing::read(reader, encoding, length, scope),
        _ => Err(CodecError::Malformed("bytes have an encoding of another kind")),
    })
}
