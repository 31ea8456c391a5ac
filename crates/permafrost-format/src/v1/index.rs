//! The index of chunks, and the fixed footer that follows it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::fields::{Fields, put_count};
use super::{Digest, FRAME_BYTES, LENGTH_BYTES, LayoutError, sha256};

/// The `part_col` of a chunk that has no partition key.
pub const NO_PARTITION: &str = "__rows__";

const END_MAGIC: &[u8; 4] = b"SMRP";

/// The last bytes of a file: `index length (4) | index SHA-256 (32) | "SMRP"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footer {
    /// Where the index is.
    pub index: Range<u64>,
    digest: Digest,
}

impl Footer {
    /// The footer's length.
    pub const BYTES: u64 = 40;

    /// Reads the last [`BYTES`](Self::BYTES) of a file of `size` bytes.
    pub fn parse(tail: &[u8], size: u64) -> Result<Self, LayoutError> {
        let end = size.checked_sub(Self::BYTES).ok_or(LayoutError::Cut)?;
        let mut fields = Fields { part: "footer", rest: tail.strip_suffix(END_MAGIC).ok_or(LayoutError::Cut)? };
        let (length, digest) = (fields.count::<4>()? as u64, fields.array()?);
        let start = end.checked_sub(length);
        let start = start.ok_or_else(|| LayoutError::malformed("footer", "the index is longer than the file"))?;
        LayoutError::check_size("index", length)?;
        Ok(Self { index: start..end, digest })
    }
}

/// Every chunk, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Index(pub Vec<IndexEntry>);

/// One chunk. The Python library ignores `bounds`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    /// Its position in the index.
    #[serde(default)]
    pub chunk_id: usize,
    /// Its first row.
    pub row_start: i64,
    /// Its last row, which precedes the first in an empty chunk.
    pub row_end: i64,
    /// The key of `part_col`.
    #[serde(default)]
    pub part_key: String,
    /// The first partition column, or [`NO_PARTITION`].
    #[serde(default)]
    pub part_col: String,
    /// Where the data starts, after its length.
    pub byte_offset: u64,
    /// The data's length.
    pub byte_len: u32,
    /// The data's digest, in hexadecimal.
    pub sha256: String,
    /// For each partition column, its one value or `least-greatest`, with no escaping.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub partition_keys: BTreeMap<String, String>,
    /// By the column's position.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bounds: BTreeMap<usize, Bounds>,
}

/// A column's lower bound, upper bound and number of nulls, and whether it has a NaN.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds(pub Option<String>, pub Option<String>, pub Option<u64>, pub bool);

impl Index {
    /// Reads the index, and checks that its chunks leave no gap in the rows, nor in the bytes up to the index.
    pub fn parse(json: &[u8], footer: &Footer) -> Result<Self, LayoutError> {
        if sha256(json) != footer.digest {
            return Err(LayoutError::Checksum("index"));
        }
        let index = Self(serde_json::from_slice(json).map_err(|fault| LayoutError::malformed("index", fault))?);
        let (mut next_row, mut next_byte) = (0i64, index.header_bytes(footer));
        for (number, entry) in index.0.iter().enumerate() {
            let misplaced = |what| LayoutError::malformed("index", format!("chunk {number} has the wrong {what}"));
            let rows = entry.row_end.checked_add(1).filter(|end| entry.row_start == next_row && *end >= next_row);
            next_row = rows.ok_or_else(|| misplaced("rows"))?;
            if entry.byte_offset > footer.index.start || entry.byte_offset.checked_sub(LENGTH_BYTES) != Some(next_byte)
            {
                return Err(misplaced("position"));
            }
            next_byte = entry.frame().end;
        }
        if next_byte != footer.index.start {
            return Err(LayoutError::malformed(
                "index",
                "its chunks do not end where it starts; bytes were lost or added",
            ));
        }
        LayoutError::check_size("header", index.header_bytes(footer))?;
        Ok(index)
    }

    /// The length of the header with its digest.
    pub fn header_bytes(&self, footer: &Footer) -> u64 {
        self.0.first().map_or(footer.index.start, |first| first.byte_offset.saturating_sub(LENGTH_BYTES))
    }

    /// The index and the footer.
    pub fn to_bytes(&self) -> Result<Vec<u8>, LayoutError> {
        let mut out = serde_json::to_vec(&self.0).map_err(|fault| LayoutError::malformed("index", fault))?;
        let (length, digest) = (out.len(), sha256(&out));
        LayoutError::check_size("index", length as u64)?;
        put_count::<4>(&mut out, length, "bytes of index")?;
        out.extend(digest);
        out.extend(END_MAGIC);
        Ok(out)
    }
}

impl IndexEntry {
    /// The number of rows, in an entry that [`Index::parse`] has passed.
    pub fn rows(&self) -> u64 {
        (self.row_end + 1 - self.row_start) as u64
    }

    /// The data with its length and digest, in an entry that [`Index::parse`] has passed.
    pub fn frame(&self) -> Range<u64> {
        let start = self.byte_offset - LENGTH_BYTES;
        start..start + u64::from(self.byte_len) + FRAME_BYTES
    }

    /// A column's partition key.
    pub fn key(&self, column: &str) -> Option<&str> {
        let first = (self.part_col == column && column != NO_PARTITION).then_some(&self.part_key);
        self.partition_keys.get(column).or(first).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn reread(index: &Index, start: u64) -> Result<Index, LayoutError> {
        let bytes = index.to_bytes()?;
        let (json, tail) = bytes.split_at(bytes.len() - Footer::BYTES as usize);
        Index::parse(json, &Footer::parse(tail, start + bytes.len() as u64)?)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_chunks_without_gaps_read_back(
            sizes in prop::collection::vec((0..9i64, any::<u32>()), 1..5),
            (at, field) in (any::<prop::sample::Index>(), 0..3),
            change in prop_oneof![Just(1), Just(i64::MAX), Just(i64::MIN)],
        ) {
            let (mut index, mut row_start, mut end) = (Index::default(), 0, 100);
            for (rows, byte_len) in sizes {
                let (row_end, byte_offset) = (row_start + rows - 1, end + LENGTH_BYTES);
                let entry = IndexEntry { row_start, row_end, byte_offset, byte_len, ..IndexEntry::default() };
                prop_assert_eq!(entry.rows(), rows as u64);
                (row_start, end) = (row_end + 1, entry.frame().end);
                index.0.push(entry);
            }
            prop_assert_eq!(&reread(&index, end).unwrap(), &index);
            let entry = at.get_mut(&mut index.0);
            match field {
                0 => entry.row_start ^= change,
                1 => entry.byte_offset ^= change as u64,
                _ => entry.byte_len ^= 1,
            }
            prop_assert!(reread(&index, end).is_err());
        }
    }
}
