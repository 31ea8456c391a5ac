//! The header: all that precedes the first chunk.

use std::fmt;

use permafrost_model::{Labels, Quant};

use super::fields::{Fields, put_bytes, put_count};
use super::{Digest, LayoutError, Manifest, sha256};

/// The comment's length is one byte.
pub const MAX_COMMENT_BYTES: usize = u8::MAX as usize;

const MAGIC: &[u8; 4] = b"PRMS";
/// Delta, chunked, predictor and index: every file has them, and they change nothing.
const CONSTANT_FLAGS: u16 = 0x01 | 0x04 | 0x08 | 0x10;
const QUANTIZED: u16 = 0x02;
const ENCRYPTED: u16 = 0x20;
/// In the order of their ids.
const QUANTS: [Quant; 4] = [Quant::None, Quant::High, Quant::Medium, Quant::Low];

/// The major and minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

impl Version {
    /// The one that is written.
    pub const LATEST: Self = Self(1, 3);
    /// The magic and the version.
    pub const PREFIX_BYTES: u64 = 6;

    /// Reads the start of a file, and refuses any version but 1.1 to 1.3.
    pub fn parse(start: &[u8]) -> Result<Self, LayoutError> {
        let version = match start.strip_prefix(MAGIC) {
            Some([major, minor, ..]) => Self(*major, *minor),
            None if !MAGIC.starts_with(start) => return Err(LayoutError::Foreign),
            _ => return Err(LayoutError::Cut),
        };
        match version {
            Self(1, 1..=3) => Ok(version),
            _ if version > Self::LATEST => Err(LayoutError::TooNew(version)),
            _ => Err(LayoutError::TooOld(version)),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// The header's fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The format's version.
    pub version: Version,
    /// The id of the codec of whole chunks.
    pub codec: u8,
    /// The number of chunks.
    pub chunks: usize,
    /// The usual number of rows in a chunk. Only the index is exact.
    pub chunk_rows: usize,
    /// An Arrow IPC schema message, or anything else.
    pub schema: Vec<u8>,
    /// How each column is encoded.
    pub manifest: Manifest,
    /// The time, comment, retention and quantization.
    pub labels: Labels,
    /// The number of rows.
    pub rows: u64,
    /// The length of the input.
    pub source_bytes: u64,
    /// Present where the chunks are encrypted.
    pub encryption: Option<Encryption>,
}

/// Which key encrypts the chunks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encryption {
    /// The kind of key provider.
    pub provider: String,
    /// The provider's name for its key.
    pub key_id: String,
    /// The wrapped data key; empty for a local key.
    pub wrapped: Vec<u8>,
}

impl Header {
    /// Reads all the bytes before the first chunk, and returns their digest too.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Digest), LayoutError> {
        let version = Version::parse(bytes)?;
        let (body, digest) = bytes.split_last_chunk().ok_or(LayoutError::Cut)?;
        if sha256(body) != *digest {
            return Err(LayoutError::Checksum("header"));
        }
        let mut fields = Fields { part: "header", rest: body };
        fields.array::<{ Version::PREFIX_BYTES as usize }>()?;
        let flags = u16::from_be_bytes(fields.array()?);
        let unknown = flags & !(CONSTANT_FLAGS | QUANTIZED | ENCRYPTED);
        if unknown != 0 {
            return Err(LayoutError::UnknownFlags(unknown));
        }
        let [codec, quant] = fields.array()?;
        let quant = *QUANTS.get(usize::from(quant)).ok_or(LayoutError::UnknownQuant(quant))?;
        let (chunks, chunk_rows) = (fields.count::<2>()?, fields.count::<4>()?);
        let schema = fields.bytes::<4>()?.to_vec();
        let manifest = Manifest::parse(fields.bytes::<4>()?)?;
        let labels = Labels {
            comment: fields.short_text()?,
            created: i64::from_be_bytes(fields.array()?),
            retention_days: u32::from_be_bytes(fields.array()?),
            quant,
            erasures: Vec::new(),
        };
        let rows = u64::from_be_bytes(fields.array()?);
        let _stored_rows = fields.array::<8>()?;
        let source_bytes = u64::from_be_bytes(fields.array()?);
        let encryption = (flags & ENCRYPTED != 0).then(|| Encryption::parse(&mut fields)).transpose()?;
        fields.finish()?;
        let header =
            Self { version, codec, chunks, chunk_rows, schema, manifest, labels, rows, source_bytes, encryption };
        Ok((header, *digest))
    }

    /// The header and its digest.
    pub fn to_bytes(&self) -> Result<Vec<u8>, LayoutError> {
        let Labels { created, comment, retention_days, quant, .. } = &self.labels;
        let quantized = if *quant == Quant::None { 0 } else { QUANTIZED };
        let encrypted = if self.encryption.is_some() { ENCRYPTED } else { 0 };
        let mut out = MAGIC.to_vec();
        out.extend([self.version.0, self.version.1]);
        out.extend((CONSTANT_FLAGS | quantized | encrypted).to_be_bytes());
        out.extend([self.codec, QUANTS.iter().take_while(|&other| other != quant).count() as u8]);
        put_count::<2>(&mut out, self.chunks, "chunks")?;
        put_count::<4>(&mut out, self.chunk_rows, "rows in a chunk")?;
        put_bytes::<4>(&mut out, &self.schema, "bytes of schema")?;
        put_bytes::<4>(&mut out, &self.manifest.to_json(), "bytes of manifest")?;
        put_bytes::<1>(&mut out, comment.as_bytes(), "bytes of comment")?;
        out.extend(created.to_be_bytes());
        out.extend(retention_days.to_be_bytes());
        out.extend([self.rows, self.rows, self.source_bytes].map(u64::to_be_bytes).as_flattened());
        if let Some(encryption) = &self.encryption {
            put_bytes::<1>(&mut out, encryption.provider.as_bytes(), "bytes in a key provider's name")?;
            put_bytes::<1>(&mut out, encryption.key_id.as_bytes(), "bytes in a key's id")?;
            put_bytes::<2>(&mut out, &encryption.wrapped, "bytes in a wrapped key")?;
        }
        out.extend(sha256(&out));
        LayoutError::check_size("header", out.len() as u64)?;
        Ok(out)
    }
}

impl Encryption {
    fn parse(fields: &mut Fields) -> Result<Self, LayoutError> {
        Ok(Self {
            provider: fields.short_text()?,
            key_id: fields.short_text()?,
            wrapped: fields.bytes::<2>()?.to_vec(),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    prop_compose! {
        fn headers()(
            (codec, chunks, chunk_rows, rows, source_bytes) in any::<(u8, u16, u32, u64, u64)>(),
            (created, retention_days, schema) in any::<(i64, u32, Vec<u8>)>(),
            (comment, quant) in (".{0,60}", 0..4usize),
            key in prop::option::of((".{0,9}", ".{0,16}", any::<Vec<u8>>())),
        ) -> Header {
            let labels = Labels { created, comment, retention_days, quant: QUANTS[quant], erasures: Vec::new() };
            let encryption = key.map(|(provider, key_id, wrapped)| Encryption { provider, key_id, wrapped });
            let (version, manifest) = (Version::LATEST, Manifest::default());
            let (chunks, chunk_rows) = (chunks.into(), chunk_rows as usize);
            Header { version, codec, chunks, chunk_rows, schema, manifest, labels, rows, source_bytes, encryption }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_header_reads_back(header in headers()) {
            prop_assert_eq!(Header::parse(&header.to_bytes().unwrap()).unwrap().0, header);
        }

        #[test]
        fn a_shortened_header_fails_even_with_a_right_digest(header in headers(), at: prop::sample::Index) {
            let mut bytes = header.to_bytes().unwrap();
            bytes.truncate(at.index(bytes.len() - 32));
            bytes.extend(sha256(&bytes));
            prop_assert!(Header::parse(&bytes).is_err());
        }
    }
}
