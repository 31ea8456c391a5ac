//! The fixed records at a file's two ends.

use permafrost_model::Result;

use super::catalog::Reference;
use super::wire::Cursor;
use crate::JazminError;
use crate::error::ensure;

pub const MAGIC: [u8; 4] = *b"JZM1";
pub const DRAFT_MAGIC: [u8; 4] = *b"JZMN";

/// `magic | flags (2) | 0 (2) | file id (16) | salt (32) | iterations (4) | 0 (4)`
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Preamble {
    pub flags: u16,
    pub file_id: [u8; 16],
    pub salt: [u8; 32],
    pub iterations: u32,
}

impl Preamble {
    pub const BYTES: u64 = 64;
    pub const FLAGS_OFFSET: u64 = 4;
    pub const ENCRYPTED: u16 = 1;
    pub const PASSWORD: u16 = 2;
    pub const SHARED: u16 = 4;
    pub const APPENDED: u16 = 8;

    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut cursor = Cursor(bytes);
        match cursor.array() {
            Ok(MAGIC) => {}
            Ok(DRAFT_MAGIC) => return Err(JazminError::Draft.into()),
            _ => return Err(JazminError::NotJazmin.into()),
        }
        let (flags, _reserved) = (u16::from_le_bytes(cursor.array()?), cursor.take(2)?);
        let unknown = flags & !(Self::ENCRYPTED | Self::PASSWORD | Self::SHARED | Self::APPENDED);
        if unknown != 0 {
            return Err(JazminError::UnknownFlags(unknown).into());
        }
        let locking = flags & !Self::APPENDED;
        let allowed = [0, Self::ENCRYPTED, Self::ENCRYPTED | Self::PASSWORD, Self::ENCRYPTED | Self::SHARED];
        ensure(allowed.contains(&locking), "its flags contradict each other")?;
        Ok(Self { flags, file_id: cursor.array()?, salt: cursor.array()?, iterations: cursor.u32()? })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (flags, iterations) = (self.flags.to_le_bytes(), self.iterations.to_le_bytes());
        [&MAGIC[..], &flags, &[0; 2], &self.file_id, &self.salt, &iterations, &[0; 4]].concat()
    }
}

/// Three times `offset (8) | length (4)`, then `CRC-32 | magic`. Only shared files have key slots and a signature.
#[derive(Clone, Debug, Default)]
pub struct Trailer {
    pub header: Reference,
    pub key_slots: Reference,
    pub signature: Reference,
}

impl Trailer {
    pub const BYTES: u64 = 44;

    /// `None` unless `bytes` are a valid trailer for the position `start`.
    pub fn parse(bytes: &[u8], start: u64) -> Option<Self> {
        let (body, end) = bytes.strip_suffix(&MAGIC)?.split_last_chunk()?;
        let mut cursor = Cursor(body);
        let mut next = || Some(Reference::new(cursor.u64().ok()?, cursor.u32().ok()?));
        let trailer = Self { header: next()?, key_slots: next()?, signature: next()? };
        let present = || trailer.references().into_iter().filter(|reference| reference.length > 0);
        let is_valid = crc32fast::hash(body) == u32::from_le_bytes(*end)
            && present().all(|reference| reference.offset >= Preamble::BYTES)
            && present().map(|reference| reference.range().end).max() == Some(start);
        is_valid.then_some(trailer)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for reference in self.references() {
            bytes.extend(reference.offset.to_le_bytes());
            bytes.extend(reference.length.to_le_bytes());
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes.extend(MAGIC);
        bytes
    }

    fn references(&self) -> [&Reference; 3] {
        [&self.header, &self.key_slots, &self.signature]
    }
}
