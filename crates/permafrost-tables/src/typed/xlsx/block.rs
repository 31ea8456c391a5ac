//! Some rows of a sheet, which wait in memory until its columns and the forms of their dates are known.
//!
//! They are compressed to about the workbook's own size. Each cell is a tag, its column as a u32, and then its CSV
//! after a u32 length, or its days as an f64.

use std::io;

use calamine::{Cell, DataRef};

use super::cell::{Calendar, DateForm, write_cell};
use crate::transcript::CsvLines;

const COMPRESSION_LEVEL: i32 = 1;

/// The bits of a tag.
const BEGINS_ROW: u8 = 1;
const MOMENT: u8 = 2;
const DURATION: u8 = 4;

/// What only the whole sheet tells.
pub(super) struct Layout {
    pub(super) calendar: Calendar,
    /// The number of columns that have values.
    pub(super) width: usize,
    /// For each column, its position among those, and the form of its dates.
    pub(super) columns: Vec<(usize, DateForm)>,
}

pub(super) struct Block {
    compressed: Vec<u8>,
    length: usize,
}

impl Block {
    /// The cells are those of whole rows, in order.
    pub(super) fn new(cells: &[Cell<DataRef<'_>>]) -> io::Result<Self> {
        let (mut bytes, mut text, mut open_row) = (Vec::new(), Vec::new(), None);
        for cell in cells {
            let (row, column) = cell.get_position();
            let kind = match cell.get_value() {
                DataRef::DateTime(moment) if moment.is_duration() => DURATION,
                DataRef::DateTime(_) => MOMENT,
                _ => 0,
            };
            bytes.push(if open_row.replace(row) == Some(row) { kind } else { kind | BEGINS_ROW });
            bytes.extend(column.to_le_bytes());
            if let DataRef::DateTime(moment) = cell.get_value() {
                bytes.extend(moment.as_f64().to_le_bytes());
            } else {
                write_cell(&mut text, cell.get_value());
                bytes.extend((text.len() as u32).to_le_bytes());
                bytes.append(&mut text);
            }
        }
        // The copy drops the room that was set aside for the worst case.
        Ok(Self { compressed: zstd::bulk::compress(&bytes, COMPRESSION_LEVEL)?.as_slice().into(), length: bytes.len() })
    }

    pub(super) fn into_csv(self, layout: &Layout) -> io::Result<Vec<u8>> {
        let bytes = zstd::bulk::decompress(&self.compressed, self.length)?;
        write_rows(&bytes, layout).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}

fn write_rows(mut bytes: &[u8], layout: &Layout) -> Option<Vec<u8>> {
    let (mut csv, mut is_first) = (CsvLines::new(layout.width), true);
    csv.text.reserve(bytes.len());
    while let Some([tag]) = take(&mut bytes) {
        if tag & BEGINS_ROW != 0 && !std::mem::take(&mut is_first) {
            csv.end_row();
        }
        let (position, form) = layout.columns[u32::from_le_bytes(take(&mut bytes)?) as usize];
        let field = csv.field(position);
        match tag & !BEGINS_ROW {
            MOMENT => form.write_moment(field, f64::from_le_bytes(take(&mut bytes)?), layout.calendar),
            DURATION => form.write_elapsed(field, f64::from_le_bytes(take(&mut bytes)?)),
            _ => {
                let length = u32::from_le_bytes(take(&mut bytes)?) as usize;
                field.extend_from_slice(bytes.split_off(..length)?);
            }
        }
    }
    csv.end_row();
    Some(csv.text)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
