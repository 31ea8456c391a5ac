//! The checksums of a chunk's text, by which each part of it is checked as soon as it is printed.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};

use super::charset::Charset;
use super::setting::Setting;
use crate::column::spelling::Streams;
use crate::error::BadSpelling;
use crate::text::least_part_rows;

/// A source below this length has no checksums: it is checked whole, by its digest, before any of it is written.
pub const SHORT_SOURCE_BYTES: usize = 64 << 10;

/// The position of their first stream among those of the records.
const FIRST_STREAM: usize = 5;
/// A part is printed, checked and written while it is in the processor's cache.
const PART_BYTES: usize = 256 << 10;

/// Some rows, and what their text must be. The first part also has the prefix.
pub(crate) struct CheckedPart {
    pub(crate) rows: Range<usize>,
    pub(crate) length: usize,
    checksum: u32,
}

impl CheckedPart {
    pub(crate) fn matches(&self, text: &[u8]) -> bool {
        text.len() == self.length && crc32fast::hash(text) == self.checksum
    }
}

/// The fewest rows in a part. Only text that is stored as it was read can be cut where its rows begin.
pub(crate) fn least_rows(setting: &Setting, columns: usize, rows: usize) -> usize {
    if setting.charset == Charset::UTF_8 && setting.patches.is_empty() { least_part_rows(columns) } else { rows }
}

/// The parts of `text`, whose rows begin at `row_starts`. All but the last have at least `least_rows` rows.
pub(crate) fn cut(text: &[u8], row_starts: &[u32], least_rows: usize) -> Vec<CheckedPart> {
    let mut parts = Vec::new();
    let mut first = 0;
    let mut start = 0;
    while parts.is_empty() || first < row_starts.len() {
        let fitting = row_starts.partition_point(|&row_start| (row_start as usize) < start + PART_BYTES);
        let next = fitting.max(first + least_rows).min(row_starts.len());
        let end = row_starts.get(next).map_or(text.len(), |&end| end as usize);
        parts.push(CheckedPart {
            rows: first..next,
            length: end - start,
            checksum: crc32fast::hash(&text[start..end]),
        });
        first = next;
        start = end;
    }
    parts
}

/// Adds the parts to a chunk's other streams about its records.
pub(crate) fn add_streams(parts: &[CheckedPart], streams: &mut Vec<ArrayRef>) {
    let stream = |field: fn(&CheckedPart) -> u32| Arc::new(UInt32Array::from_iter_values(parts.iter().map(field))) as _;
    streams.resize_with(FIRST_STREAM, || Arc::new(UInt32Array::from_iter_values([])));
    streams.push(stream(|part| part.rows.len() as u32));
    streams.push(stream(|part| part.length as u32));
    streams.push(stream(|part| part.checksum));
}

/// The parts of a chunk of `row_count` rows. There are none if it has no checksums.
pub(crate) fn read(records: &[ArrayRef], row_count: usize) -> Result<Vec<CheckedPart>, BadSpelling> {
    let mut streams = Streams::new(records.get(FIRST_STREAM..).unwrap_or_default());
    let row_counts = streams.numbers()?;
    let lengths = streams.numbers()?;
    let checksums = streams.numbers()?;
    let mut parts = Vec::new();
    let mut end = 0_usize;
    for ((&rows, &length), &checksum) in row_counts.iter().zip(&lengths).zip(&checksums) {
        let first = end;
        end = end.saturating_add(rows as usize);
        parts.push(CheckedPart { rows: first..end, length: length as usize, checksum });
    }
    let is_sound = [&row_counts, &lengths, &checksums].iter().all(|stream| stream.len() == parts.len())
        && (parts.is_empty() || end == row_count)
        && (parts.len() == 1 || !row_counts.contains(&0));
    if is_sound { Ok(parts) } else { Err(BadSpelling) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(parts: &[CheckedPart], rows: usize) -> Result<Vec<CheckedPart>, BadSpelling> {
        let mut streams = Vec::new();
        add_streams(parts, &mut streams);
        read(&streams, rows)
    }

    #[test]
    fn parts_end_with_the_row_that_fills_them() {
        let text = Vec::from_iter((0..600_000).map(|at| (at % 251) as u8));
        let row_starts = [10, 200_000, 300_000, 300_001, 590_000];
        let extents = |least_rows| {
            let parts = stored(&cut(&text, &row_starts, least_rows), 5).unwrap();
            Vec::from_iter(parts.into_iter().map(|part| (part.rows, part.length)))
        };
        assert_eq!(extents(1), [(0..2, 300_000), (2..4, 290_000), (4..5, 10_000)]);
        assert_eq!(extents(3), [(0..3, 300_001), (3..5, 299_999)]);
        let first = &cut(&text, &row_starts, 1)[0];
        assert!(first.matches(&text[..300_000]) && !first.matches(&text[1..300_001]));
    }

    #[test]
    fn parts_must_cover_the_rows() {
        assert!(stored(&cut(b"header", &[], 1), 0).unwrap()[0].matches(b"header"));
        assert!(stored(&cut(b"a\nb\n", &[0, 2], 1), 3).is_err());
    }
}
