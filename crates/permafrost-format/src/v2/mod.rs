//! The byte layouts of format 2, which `docs/format-2.md` specifies.
//!
//! A file is a run of [`Stripe`]s, which need no key to check or mend. Their data, joined, is the *content*: the
//! preamble, the [`Header`], [`Frame`]s that hold chunks and the [`Catalog`], and the [`Trailer`].
//!
//! ```
//! use permafrost_format::v2::{Frame, FrameKind};
//!
//! let (mut stored, _) = Frame::build(FrameKind::Page, b"ice", 0);
//! assert_eq!(Frame::parse(&stored).unwrap().payload, b"ice");
//! stored[6] ^= 1;
//! assert_eq!(Frame::parse(&stored), None);
//! ```

mod catalog;
mod chunk;
mod dates;
mod error;
mod feature;
mod frame;
mod header;
mod preamble;
mod stripe;
mod trailer;
mod wire;

pub use catalog::{Catalog, ChunkEntry, Log, LostRows, Page, TableEntry, Usage};
pub use chunk::{BlockEntry, ChunkHead, ChunkLayout, ColumnEntry, Lender, Lineage};
pub use dates::DateRun;
pub use error::LayoutError;
pub use feature::{Feature, Features};
pub use frame::{Digest, Fingerprint, Frame, FrameKind, FrameRef, digest};
pub use header::{Header, Lock};
pub use preamble::{COMMIT_RECORDS, Commit, PREAMBLE_LEN, SIGNATURE};
pub use stripe::{Geometry, Mark, Stripe, checksum};
pub use trailer::Trailer;
pub use wire::{Cursor, Put, Record};

#[cfg(test)]
mod tests;
