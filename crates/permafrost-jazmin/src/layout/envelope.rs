//! A section's 16-byte envelope, and the compression inside it.

use std::io::{Read, Write};

use flate2::write::DeflateEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};
use permafrost_model::{Level, Result, check_room};

use super::wire::Cursor;
use crate::JazminError;
use crate::error::{Malformed, Parsed, ensure};

/// No stream of Deflate expands further.
const DEFLATE_RATIO: usize = 1032;
/// A section that shrinks this much is mostly long repeats.
const REPETITIVE_RATIO: usize = 10;
/// Shorter sections are not worth a compressor's start.
const LEAST_COMPRESSED_BYTES: usize = 64;
const BROTLI_BUFFER_BYTES: usize = 1 << 15;
const BROTLI_WINDOW_BITS: u32 = 22;

/// A compressor of sections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    /// Stores them as they are.
    None = 0,
    /// Raw Deflate.
    #[default]
    Deflate = 1,
    /// Brotli.
    Brotli = 2,
}

impl Codec {
    /// Every codec, in the order of their ids.
    pub const ALL: [Self; 3] = [Self::None, Self::Deflate, Self::Brotli];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        ["none", "deflate", "brotli"][self as usize]
    }
}

/// A section's payload before encryption.
pub struct Packed {
    pub codec: Codec,
    pub raw_length: u32,
    pub bytes: Vec<u8>,
}

impl Packed {
    pub fn new(raw: &[u8], codec: Codec, level: Level) -> Result<Self> {
        let raw_length = section_length(raw.len())?;
        let compressed = match codec {
            _ if raw.len() < LEAST_COMPRESSED_BYTES => None,
            Codec::None => None,
            Codec::Deflate => Some(deflate(raw, level)?),
            Codec::Brotli => {
                let quality = [2, 6, 11][level as usize];
                let mut encoder =
                    brotli::CompressorWriter::new(Vec::new(), BROTLI_BUFFER_BYTES, quality, BROTLI_WINDOW_BITS);
                encoder.write_all(raw)?;
                Some(encoder.into_inner())
            }
        };
        let Some(bytes) = compressed.filter(|bytes| bytes.len() < raw.len()) else {
            return Ok(Self { codec: Codec::None, raw_length, bytes: raw.to_vec() });
        };
        if unpack(&bytes, codec, raw_length).is_ok_and(|unpacked| unpacked == raw) {
            Ok(Self { codec, raw_length, bytes })
        } else {
            Err(JazminError::Mismatch.into())
        }
    }
}

fn deflate(raw: &[u8], level: Level) -> Result<Vec<u8>> {
    let with = |effort| {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(effort));
        encoder.write_all(raw)?;
        encoder.finish()
    };
    let packed = with([2, 6, 9][level as usize])?;
    // The next effort takes up to three times as long, and pays only on long repeats, which this one cuts short.
    Ok(if level == Level::Default && packed.len() < raw.len() / REPETITIVE_RATIO { with(7)? } else { packed })
}

/// Whether any compressor would have made these bytes smaller.
pub fn is_compressible(raw: &[u8]) -> Result<bool> {
    Ok(Packed::new(raw, Codec::Deflate, Level::Fast)?.bytes.len() < raw.len() - raw.len() / 8)
}

pub fn section_length(bytes: usize) -> Result<u32> {
    Ok(u32::try_from(bytes).map_err(|_| JazminError::TooLarge("a JAZMIN section holds less than 4 GiB"))?)
}

pub fn unpack(payload: &[u8], codec: Codec, raw_length: u32) -> Result<Vec<u8>> {
    const FAULT: &str = "a section does not decompress to its stated length";
    let (raw_length, mut raw) = (raw_length as usize, Vec::new());
    match codec {
        Codec::None => raw.extend_from_slice(payload),
        Codec::Deflate => {
            ensure(raw_length / DEFLATE_RATIO <= payload.len(), FAULT)?;
            check_room(raw_length)?;
            raw.reserve_exact(raw_length + 1);
            let status = Decompress::new(false).decompress_vec(payload, &mut raw, FlushDecompress::Finish);
            ensure(matches!(status, Ok(Status::StreamEnd)), FAULT)?;
        }
        Codec::Brotli => {
            check_room(raw_length)?;
            let decoder = brotli::Decompressor::new(payload, BROTLI_BUFFER_BYTES);
            ensure(decoder.take(raw_length as u64 + 1).read_to_end(&mut raw).is_ok(), FAULT)?;
        }
    }
    ensure(raw.len() == raw_length, FAULT)?;
    Ok(raw)
}

/// `codec | encrypted | 0 (2) | raw length (4) | payload length (4) | CRC-32 of the payload`
pub struct Envelope {
    pub codec: Codec,
    pub is_encrypted: bool,
    pub raw_length: u32,
}

impl Envelope {
    pub const BYTES: usize = 16;

    /// The length of the whole section that starts with these bytes.
    pub fn stated_length(start: &[u8]) -> Parsed<u64> {
        let mut cursor = Cursor(start);
        cursor.take(8)?;
        Ok(Self::BYTES as u64 + u64::from(cursor.u32()?))
    }

    /// Checks a whole section, and returns its payload as well.
    pub fn parse(section: &[u8]) -> Parsed<(Self, &[u8])> {
        let mut cursor = Cursor(section);
        let ([codec, flags, reserved @ ..], raw_length) = (cursor.array::<4>()?, cursor.u32()?);
        let (length, checksum, payload) = (cursor.u32()?, cursor.u32()?, cursor.0);
        ensure(length as usize == payload.len(), "a section's length is not the catalog's")?;
        ensure(crc32fast::hash(payload) == checksum, "a section fails its checksum")?;
        ensure(flags <= 1 && reserved == [0; 2], "a section has unknown flags")?;
        let codec = *Codec::ALL.get(usize::from(codec)).ok_or(Malformed("a section has an unknown codec"))?;
        Ok((Self { codec, is_encrypted: flags == 1, raw_length }, payload))
    }

    /// The bytes that encryption binds.
    pub fn head(&self) -> Vec<u8> {
        [[self.codec as u8, self.is_encrypted.into(), 0, 0], self.raw_length.to_le_bytes()].concat()
    }

    pub fn wrap(&self, payload: &[u8]) -> Result<Vec<u8>> {
        section_length(payload.len() + Self::BYTES)?;
        let (length, checksum) = ((payload.len() as u32).to_le_bytes(), crc32fast::hash(payload).to_le_bytes());
        Ok([&self.head()[..], &length, &checksum, payload].concat())
    }
}
