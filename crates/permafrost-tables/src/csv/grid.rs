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
/// Longer rows are printed in tiles, since a block's slots and the text of all its columns would leave the cache.
const MAX_UNTILED_SLOTS: usize = 512;
/// The rows and the columns of a tile, whose slots take 64 KiB.
const TILE_SIDE: usize = 64;

pub(crate) struct Grid {
    columns: Vec<GridColumn>,
    endings: Table,
    ending_codes: ScalarBuffer<u32>,
    missing: ScalarBuffer<u32>,
    delimiter: Vec<u8>,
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
        Ok(Self { delimiter: delimiter.bytes().to_vec(), ..Self::spelled(printers, delimiter.bytes()[0], streams)? })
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
            delimiter: vec![delimiter],
        }
    }

    pub(crate) fn print(&self, rows: Range<usize>, out: &mut Vec<u8>) -> Result<(), TableError> {
        // A slot has room for a delimiter of one byte.
        if self.delimiter.len() > 1 {
            return rows.into_iter().try_for_each(|row| self.print_row(row, out)).ok_or(TableError::TooMuchText);
        }
        let stride = self.columns.len() + 1;
        let mut filler = Filler::new(self, rows.len());
        if stride > MAX_UNTILED_SLOTS {
            return filler.print_in_tiles(rows, out).ok_or(TableError::TooMuchText);
        }
        let block_rows = (BLOCK_SLOTS / stride).max(1).next_multiple_of(ROW_STEP);
        let mut end = out.len();
        for first in rows.clone().step_by(block_rows) {
            filler.fill(first..rows.end.min(first + block_rows), 0..stride).ok_or(TableError::TooMuchText)?;
            end = join(&filler.slots, &filler.buffers, &filler.spill, out, end).ok_or(TableError::TooMuchText)?;
            // The other blocks are likely to be about as long.
            let likely = end * (rows.len() / block_rows);
            if first == rows.start && out.capacity() < likely / 2 {
                out.reserve((likely * 9 / 8).min(1 << 24));
            }
        }
        out.truncate(end);
        Ok(())
    }

    pub(crate) fn print_row(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let code = |codes: &[u32]| codes.get(row).copied().unwrap_or(0);
        for (at, column) in self.columns[..self.columns.len() - code(&self.missing) as usize].iter().enumerate() {
            if at > 0 {
                out.extend_from_slice(&self.delimiter);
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

/// What the printing of one part keeps from block to block.
struct Filler<'a> {
    grid: &'a Grid,
    slots: Vec<Slot>,
    /// Where the text of each column's long slots lies, and last that of the endings.
    buffers: Vec<&'a [u8]>,
    spill: Vec<u8>,
    recent: Vec<Recent>,
}

impl<'a> Filler<'a> {
    fn new(grid: &'a Grid, rows: usize) -> Self {
        Self {
            grid,
            slots: Vec::new(),
            buffers: grid.columns.iter().map(GridColumn::buffer).chain([&grid.endings.bytes[..]]).collect(),
            spill: Vec::new(),
            recent: vec![Recent::for_rows(rows); grid.columns.len()],
        }
    }

    /// Makes the slots of these rows and columns. A row's ending counts as its last column.
    fn fill(&mut self, rows: Range<usize>, columns: Range<usize>) -> Option<()> {
        let grid = self.grid;
        let width = grid.columns.len();
        let stride = columns.len();
        let fields = columns.start..columns.end.min(width);
        self.slots.resize(rows.len() * stride, [0; SLOT]);
        let slots = &mut self.slots[..];
        for (place, column) in fields.clone().enumerate() {
            grid.columns[column].fill(rows.clone(), slots, place, stride, &mut self.spill, &mut self.recent[column]);
        }
        if columns.contains(&width) {
            let ending = grid.endings.slot(0);
            slots.chunks_exact_mut(stride).for_each(|row| row[fields.len()] = ending);
            for (at, code) in exceptions(&grid.ending_codes, &rows) {
                slots[at * stride + fields.len()] = grid.endings.slot(code as i64);
            }
        }
        for (at, count) in exceptions(&grid.missing, &rows) {
            let present = (width - count).clamp(fields.start, fields.end) - fields.start;
            slots[at * stride..][present..fields.len()].fill([0; SLOT]);
        }
        may_print(&mut self.spill, 0).then_some(())
    }

    /// Prints each tile's stretch of each row, and then puts the stretches in the order of the rows.
    fn print_in_tiles(&mut self, rows: Range<usize>, out: &mut Vec<u8>) -> Option<()> {
        let stride = self.grid.columns.len() + 1;
        let mut text = Vec::with_capacity(out.capacity());
        for first_row in rows.clone().step_by(TILE_SIDE) {
            let block = first_row..rows.end.min(first_row + TILE_SIDE);
            let mut stretches = Vec::new();
            let mut end = 0;
            for first_column in (0..stride).step_by(TILE_SIDE) {
                let columns = first_column..stride.min(first_column + TILE_SIDE);
                self.fill(block.clone(), columns.clone())?;
                for slots in self.slots.chunks_exact(columns.len()) {
                    let start = end;
                    end = join(slots, &self.buffers, &self.spill, &mut text, start)?;
                    stretches.push(start..end);
                }
            }
            may_print(out, end).then_some(())?;
            for row in 0..block.len() {
                for stretch in stretches[row..].iter().step_by(block.len()) {
                    out.extend_from_slice(&text[stretch.clone()]);
                }
            }
        }
        Some(())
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
