//! The stored form of a layout: a record's text with a slot in place of each cell.
//!
//! The text is UTF-8, so the two bytes that open a slot never occur in it.

use super::record::Record;
use super::time::Stamp;
use crate::column::Span;

/// Followed by a column's position in two bytes.
const CELL: u8 = 0xFF;
/// Followed by a column's position, minutes ahead of UTC in two bytes, a format's length in one, and that format.
const TIME: u8 = 0xFE;
pub(super) const MAX_COLUMNS: usize = 1 << 16;

pub(crate) enum Part<T> {
    Literal(T),
    Cell { column: usize },
    Time { column: usize, offset_minutes: i16, format: T },
}

/// Writes the layout of a record that was split from `extent` of the text. Without `has_moments`, its time is a cell.
#[inline]
pub(super) fn write(record: &Record, text: &[u8], extent: Span, has_moments: bool, out: &mut Vec<u8>) {
    let mut at = extent.start as usize;
    for &(column, cell) in &record.cells {
        match &text[at..cell.start as usize] {
            [] => {}
            [byte] => out.push(*byte),
            literal => out.extend_from_slice(literal),
        }
        at = cell.end as usize;
        let [low, high] = (column as u16).to_le_bytes();
        match &record.stamp {
            Some((time, stamp)) if *time == column && has_moments => {
                write_time(column, stamp, text, out);
            }
            _ => out.extend_from_slice(&[CELL, low, high]),
        }
    }
    out.extend_from_slice(&text[at..extent.end as usize]);
}

/// A time with words in it takes a slot on either side of them. An hour of a 12-hour clock is printed as by a clock
/// that is half a day off, which shows the same date.
#[inline]
fn write_time(column: usize, stamp: &Stamp, text: &[u8], out: &mut Vec<u8>) {
    let slot = |offset_minutes: i16, format: &[u8], out: &mut Vec<u8>| {
        let [low, high] = (column as u16).to_le_bytes();
        let [offset_low, offset_high] = offset_minutes.to_le_bytes();
        out.extend_from_slice(&[TIME, low, high, offset_low, offset_high, format.len() as u8]);
        out.extend_from_slice(format);
    };
    let Some(words) = stamp.words else { return slot(stamp.offset_minutes, stamp.format(), out) };
    let (before, after) = stamp.format().split_at(words.after_letters);
    slot(stamp.offset_minutes + words.shift_minutes, before, out);
    out.extend_from_slice(words.text.of(text));
    slot(stamp.offset_minutes, after, out);
}

/// `None` if a slot is cut short.
pub(crate) fn read(mut layout: &[u8]) -> Option<Vec<Part<&[u8]>>> {
    let column = |low, high| usize::from(u16::from_le_bytes([low, high]));
    let mut parts = Vec::new();
    while !layout.is_empty() {
        let (part, rest) = match *layout {
            [CELL, low, high, ref rest @ ..] => (Part::Cell { column: column(low, high) }, rest),
            [TIME, low, high, offset_low, offset_high, length, ref rest @ ..] => {
                let (format, rest) = rest.split_at_checked(length.into())?;
                let offset_minutes = i16::from_le_bytes([offset_low, offset_high]);
                (Part::Time { column: column(low, high), offset_minutes, format }, rest)
            }
            [CELL | TIME, ..] => return None,
            _ => {
                let (literal, rest) = layout.split_at(memchr::memchr2(CELL, TIME, layout).unwrap_or(layout.len()));
                (Part::Literal(literal), rest)
            }
        };
        parts.push(part);
        layout = rest;
    }
    Some(parts)
}

/// The same layout, where each column has moved to its entry in `positions`.
pub(crate) fn renumber(layout: &[u8], positions: &[usize]) -> Option<Vec<u8>> {
    let (mut moved, mut at) = (layout.to_vec(), 0);
    for part in read(layout)? {
        let (column, length) = match part {
            Part::Literal(literal) => (None, literal.len()),
            Part::Cell { column } => (Some(column), 3),
            Part::Time { column, format, .. } => (Some(column), 6 + format.len()),
        };
        if let Some(column) = column {
            moved[at + 1..at + 3].copy_from_slice(&u16::try_from(positions[column]).ok()?.to_le_bytes());
        }
        at += length;
    }
    Some(moved)
}
