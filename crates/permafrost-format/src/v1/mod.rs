//! The layout of formats 1.1 to 1.3. All framing is big-endian.
//!
//! ```text
//! header | SHA-256 | { length | chunk | SHA-256 }* | index | length | SHA-256 | "SMRP"
//! ```
//!
//! A reader checks the [`Version`], then reads the [`Footer`] and the [`Index`]. The index says where the [`Header`]
//! ends, so its digest is checked before any length in it is believed.

mod chunk;
mod error;
mod fields;
mod header;
mod index;
mod manifest;

pub use chunk::{FRAME_BYTES, LENGTH_BYTES, Payload, frame, unframe};
pub use error::LayoutError;
pub use header::{Encryption, Header, MAX_COMMENT_BYTES, Version};
pub use index::{Bounds, Footer, Index, IndexEntry, NO_PARTITION};
pub use manifest::{ColumnEntry, Manifest, RESERVED_PREFIX};

/// The most that a header or an index may take. Both are held in memory; 65,535 columns need about 10 MB.
pub const MAX_METADATA_BYTES: u64 = 256 << 20;

/// A SHA-256 digest.
pub type Digest = [u8; 32];

fn sha256(bytes: &[u8]) -> Digest {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).into()
}
