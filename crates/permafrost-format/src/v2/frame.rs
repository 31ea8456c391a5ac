//! Frames: pieces of the content that announce and check themselves.
//!
//! ```text
//! | F2 50 46 | kind | length | payload | SHA-256 of all before |
//! ```

use std::ops::Range;

use sha2::{Digest as _, Sha256};

use super::{Cursor, LayoutError, Put, Record};

/// A SHA-256.
pub type Digest = [u8; 32];

/// The start of a frame's digest: enough to tell it from every other frame that passes its own check.
pub type Fingerprint = [u8; 8];

/// The SHA-256 of `bytes`.
pub fn digest(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum FrameKind {
    /// The head of a chunk. The chunk's blocks follow the frame.
    Chunk = b'C',
    /// Records that were moved out of the catalog.
    Page = b'P',
    /// The catalog.
    Catalog = b'R',
}

/// An intact frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// What it holds.
    pub kind: FrameKind,
    /// Sealed, where the archive is encrypted.
    pub payload: &'a [u8],
    /// What references know it by.
    pub fingerprint: Fingerprint,
}

impl<'a> Frame<'a> {
    /// Starts each frame, for salvage to search for.
    pub const MAGIC: [u8; 3] = *b"\xF2PF";
    /// So many bytes always hold the kind and the length.
    pub const OPENING_LEN: usize = 14;

    /// Frames a payload that will be stored at `position`.
    pub fn build(kind: FrameKind, payload: &[u8], position: u64) -> (Vec<u8>, FrameRef) {
        let mut out = Self::MAGIC.to_vec();
        out.push(kind as u8);
        out.put_bytes(payload);
        let digest = digest(&out);
        out.extend(digest);
        let reference = FrameRef { position, length: out.len() as u64, fingerprint: fingerprint(&digest) };
        (out, reference)
    }

    /// The kind and the whole length that the start of a frame claims.
    pub fn measure(opening: &[u8]) -> Option<(FrameKind, u64)> {
        let (kind, length, rest) = Self::open(opening)?;
        Some((kind, length.checked_add((opening.len() - rest.len() + size_of::<Digest>()) as u64)?))
    }

    /// `None` unless `bytes` is exactly one intact frame.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (framed, stored) = bytes.split_last_chunk()?;
        let (kind, length, payload) = Self::open(framed)?;
        let intact = payload.len() as u64 == length && digest(framed) == *stored;
        intact.then(|| Self { kind, payload, fingerprint: fingerprint(stored) })
    }

    fn open(bytes: &[u8]) -> Option<(FrameKind, u64, &[u8])> {
        let mut input = Cursor::new(bytes.strip_prefix(&Self::MAGIC)?, "frame");
        let code = input.byte().ok()?;
        let kind = [FrameKind::Chunk, FrameKind::Page, FrameKind::Catalog].into_iter().find(|k| *k as u8 == code)?;
        Some((kind, input.varint().ok()?, input.rest()))
    }
}

fn fingerprint(digest: &Digest) -> Fingerprint {
    std::array::from_fn(|index| digest[index])
}

/// Points at one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameRef {
    /// Where it starts in the content.
    pub position: u64,
    /// Its whole length.
    pub length: u64,
    /// Which frame must be there.
    pub fingerprint: Fingerprint,
}

impl FrameRef {
    /// Its place in the content.
    pub fn range(&self) -> Range<u64> {
        self.position..self.position.saturating_add(self.length)
    }
}

impl Record for FrameRef {
    const NAME: &'static str = "frame reference";

    fn put(&self, out: &mut Vec<u8>) {
        out.put_varint(self.position);
        out.put_varint(self.length);
        out.extend(self.fingerprint);
    }

    fn take(input: &mut Cursor<'_>) -> Result<Self, LayoutError> {
        Ok(Self { position: input.varint()?, length: input.varint()?, fingerprint: input.array()? })
    }
}
