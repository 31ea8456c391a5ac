//! Prints rows of delimited text.
//!
//! Each column fills its share of a block of fixed-size slots, and one pass then strings the slots together.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use rayon::prelude::*;

use super::slots::{GridColumn, LONG, Long, Recent, SLOT, SPILL, Slot, Table, exceptions};
use crate::cell::punctuation::Delimiter;
use crate::column::printer::Printer;
use crate::column::spelling::Streams;
use crate::error::{BadSpelling, TableError};
use crate::limits::may_print;

/// Long text up to this size is copied in one fixed move.
pub(super) const SHORT_COPY: usize = 48;

const BLOCK_SLOTS: usize = 1024;
/// A block fills whole vectors of any width.
const ROW_STEP: usize = 16;

pub(crate) struct Grid {
    columns: Vec<GridColumn>,
    endings: Table,
    ending_codes: ScalarBuffer<u32>,
    missing: ScalarBuffer<u32>,
    /// A delimiter that is too long for the slots.
    long_delimiter: Option<Delimiter>,
}

impl Grid {
    /// Every row has all its fields and ends with a line feed.
    pub(crate) fn standard(printers: Vec<Printer>, delimiter: u8) -> Self {
        Self::new(printers, delimiter, &[b"\n"])
    }

    /// Rows end as they did in their source.
    pub(crate) fn spelled(
        printers: Vec<Printer>,
        delimiter: u8,
        streams: &mut Streams<'_>,
    ) -> Result<Self, BadSpelling> {
        let endings = streams.bytes()?;
        let grid = Self {
            ending_codes: streams.numbers()?,
            missing: streams.numbers()?,
            ..Self::new(printers, delimiter, &endings)
        };
        if grid.missing.iter().any(|&count| count as usize > grid.columns.len()) { Err(BadSpelling) } else { Ok(grid) }
    }

    /// The same with a delimiter of any length.
    pub(crate) fn punctuated(
        printers: Vec<Printer>,
        delimiter: Delimiter,
        streams: &mut Streams<'_>,
    ) -> Result<Self, BadSpelling> {
        let long_delimiter = delimiter.as_byte().is_none().then_some(delimiter);
        Ok(Self { long_delimiter, ..Self::spelled(printers, delimiter.bytes()[0], streams)? })
    }

    fn new(printers: Vec<Printer>, delimiter: u8, endings: &[&[u8]]) -> Self {
        let print_ending = |code: i64, out: &mut Vec<u8>| out.extend_from_slice(endings[code as usize]);
        Self {
            endings: Table::new(0..endings.len() as i64, printers.len(), None, print_ending),
            columns: printers
                .into_par_iter()
                .enumerate()
                .map(|(at, printer)| GridColumn::new(printer, at, delimiter))
                .collect(),
            ending_codes: Vec::new().into(),
            missing: Vec::new().into(),
            long_delimiter: None,
        }
    }

    pub(crate) fn print(&self, rows: Range<usize>, out: &mut Vec<u8>) -> Result<(), TableError> {
        if let Some(delimiter) = self.long_delimiter {
            return rows
                .into_iter()
                .try_for_each(|row| self.print_row(row, delimiter, out))
                .ok_or(TableError::TooMuchText);
        }
        let (width, stride) = (self.columns.len(), self.columns.len() + 1);
        let block_rows = (BLOCK_SLOTS / stride).max(1).next_multiple_of(ROW_STEP);
        let mut slots = vec![[0; SLOT]; block_rows.min(rows.len()) * stride];
        let (mut spill, mut recent) = (Vec::new(), vec![Recent::for_rows(rows.len()); width]);
        let mut end = out.len();
        let buffers = Vec::from_iter(self.columns.iter().map(GridColumn::buffer).chain([&self.endings.bytes[..]]));
        for first in rows.clone().step_by(block_rows) {
            let block = first..rows.end.min(first + block_rows);
            let slots = &mut slots[..block.len() * stride];
            for (column, recent) in self.columns.iter().zip(&mut recent) {
                column.fill(block.clone(), slots, stride, &mut spill, recent);
            }
            let ending = self.endings.slot(0);
            slots.chunks_exact_mut(stride).for_each(|row| row[width] = ending);
            for (at, code) in exceptions(&self.ending_codes, &block) {
                slots[at * stride + width] = self.endings.slot(code as i64);
            }
            for (at, count) in exceptions(&self.missing, &block) {
                slots[at * stride..][width - count..width].fill([0; SLOT]);
            }
            end = join(slots, &buffers, &spill, out, end)
                .filter(|_| may_print(&mut spill, 0))
                .ok_or(TableError::TooMuchText)?;
            // The other blocks are likely to be about as long.
            let likely = end * (rows.len() / block_rows);
            if first == rows.start && out.capacity() < likely / 2 {
                out.reserve((likely * 9 / 8).min(1 << 24));
            }
        }
        out.truncate(end);
        Ok(())
    }

    fn print_row(&self, row: usize, delimiter: Delimiter, out: &mut Vec<u8>) -> Option<()> {
        let code = |codes: &[u32]| codes.get(row).copied().unwrap_or(0);
        for (at, column) in self.columns[..self.columns.len() - code(&self.missing) as usize].iter().enumerate() {
            if at > 0 {
                out.extend_from_slice(delimiter.bytes());
            }
            column.printer.print(row, out);
            may_print(out, 0).then_some(())?;
        }
        let slot = self.endings.slot(code(&self.ending_codes).into());
        let (text, length) = match slot[SLOT - 1] {
            LONG => (self.endings.bytes.get(Long::of(&slot).start as usize..)?, Long::of(&slot).length as usize),
            length => (&slot[..], length.into()),
        };
        out.extend_from_slice(text.get(..length)?);
        may_print(out, 0).then_some(())
    }
}

/// Writes the slots' text from `end` on, and returns the new end. `out` is kept longer than that.
#[inline(never)]
fn join(slots: &[Slot], buffers: &[&[u8]], spill: &[u8], out: &mut Vec<u8>, mut end: usize) -> Option<usize> {
    /// A fixed move, and what goes around its text.
    const MOST: usize = SHORT_COPY + 4;
    let mut slots = slots.iter();
    loop {
        // Most slots take far less than they may, and the room that is not used would be cleared for nothing.
        out.resize(out.len().max(end + slots.len() * SLOT + MOST), 0);
        let mut room = &mut out[end..];
        let room_before = room.len();
        let mut longest = None;
        while let Some(window) = room.first_chunk_mut::<MOST>() {
            let Some(slot) = slots.next() else { return Some(end + room_before - room.len()) };
            if slot[SLOT - 1] != LONG {
                window[..SLOT].copy_from_slice(slot);
                room = &mut room[usize::from(slot[SLOT - 1]) % SLOT..];
                continue;
            }
            let long = Long::of(slot);
            let buffer = if long.buffer == SPILL { spill } else { buffers.get(long.buffer as usize)? };
            let text = buffer.get(long.start as usize..)?;
            let start = usize::from(long.opening_length);
            let stop = start + long.length as usize;
            window[..2].copy_from_slice(&long.opening);
            match text.first_chunk::<SHORT_COPY>() {
                Some(text) if long.length as usize <= SHORT_COPY => {
                    window[start..start + SHORT_COPY].copy_from_slice(text)
                }
                _ if stop < room.len() => room[start..stop].copy_from_slice(text.get(..long.length as usize)?),
                _ => {
                    longest = Some((text.get(..long.length as usize)?, long));
                    break;
                }
            }
            room[stop] = b'"';
            room = &mut room[stop + usize::from(long.closing_quotes)..];
        }
        end += room_before - room.len();
        let (text, opening, quotes) =
            longest.map_or((&[][..], 0, 0), |(text, long)| (text, long.opening_length, long.closing_quotes));
        out.truncate(end + usize::from(opening));
        may_print(out, text.len() + slots.len() * SLOT).then_some(())?;
        out.extend_from_slice(text);
        out.resize(out.len() + usize::from(quotes), b'"');
        end = out.len();
    }
}
