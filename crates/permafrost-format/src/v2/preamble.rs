//! The fixed start of a file: the signature and the two commit records.
//!
//! ```text
//! 0      4     5     6                 18                30
//! | PRMS | 02  | 00  | commit record   | commit record   |
//! ```

use std::ops::Range;

use super::checksum;

/// The magic, then the major and the minor version.
pub const SIGNATURE: [u8; 6] = *b"PRMS\x02\x00";

/// Where the commit records lie. They change in place, so they count as zeros in digests and parity.
pub const COMMIT_RECORDS: Range<usize> = SIGNATURE.len()..PREAMBLE_LEN;

/// The offset of the header.
pub const PREAMBLE_LEN: usize = SIGNATURE.len() + 2 * Commit::LEN;

/// Says where the archive ends. Of two intact records, the greater counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Commit {
    /// No append has begun, so the archive ends where the file does.
    Empty,
    /// A shorter file is cut, and bytes past this length are an abandoned append.
    Length(u64),
}

impl Commit {
    /// A length and its checksum.
    pub const LEN: usize = 12;

    /// The record as stored.
    pub fn to_bytes(self) -> Vec<u8> {
        let length = match self {
            Self::Empty => [0; 8],
            Self::Length(length) => length.to_le_bytes(),
        };
        [&length[..], &checksum(&length)].concat()
    }

    /// `None` for a damaged record.
    pub fn parse(record: &[u8]) -> Option<Self> {
        let (length, stored) = record.split_first_chunk()?;
        (stored == checksum(length)).then(|| match u64::from_le_bytes(*length) {
            0 => Self::Empty,
            length => Self::Length(length),
        })
    }

    /// Both records of a file that starts with `preamble`.
    pub fn parse_pair(preamble: &[u8]) -> [Option<Self>; 2] {
        Self::offsets().map(|offset| Self::parse(preamble.get(offset..offset + Self::LEN)?))
    }

    /// Where each record starts.
    pub fn offsets() -> [usize; 2] {
        [COMMIT_RECORDS.start, COMMIT_RECORDS.start + Self::LEN]
    }
}
