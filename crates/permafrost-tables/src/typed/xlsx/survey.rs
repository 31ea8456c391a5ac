//! Takes a sheet's cells a few rows at a time, and finds the columns in use and the form of their dates.

use calamine::{Cell, DataRef};

use super::block::Layout;
use super::cell::{Calendar, DateForm};
use crate::limits::{MAX_COLUMNS, MAX_RECORD_BYTES};
use crate::typed::TypedError;
use crate::typed::guard::Attempt;

/// A block ends with the row that reaches either. As CSV, each of its rows has a comma for every column.
const BLOCK_ROWS: u64 = 1 << 10;
const BLOCK_BYTES: usize = 1 << 20;

/// A table of more than this many fields is refused if fewer than one in `SPARSEST` is filled.
const SMALL_TABLE_FIELDS: u64 = 1 << 28;
const SPARSEST: u64 = 100;

#[derive(Default)]
pub(super) struct Survey<'a> {
    /// `None` for a column without values.
    forms: Vec<Option<DateForm>>,
    cells: u64,
    rows: u64,
    previous: Option<(u32, u32)>,
    row_bytes: usize,
    block: Vec<Cell<DataRef<'a>>>,
    block_bytes: usize,
}

impl<'a> Survey<'a> {
    /// The cells with values of the next rows. `None` after the last.
    pub(super) fn next_block(
        &mut self,
        mut next_cell: impl FnMut() -> Attempt<Option<Cell<DataRef<'a>>>>,
    ) -> Attempt<Option<Vec<Cell<DataRef<'a>>>>> {
        while let Some(cell) = next_cell()? {
            if matches!(cell.get_value(), DataRef::Empty) {
                continue;
            }
            let begins_row = self.previous.is_none_or(|(above, _)| above != cell.get_position().0);
            let is_full = begins_row && (self.rows.is_multiple_of(BLOCK_ROWS) || self.block_bytes >= BLOCK_BYTES);
            let full = is_full.then(|| self.take_block()).flatten();
            if begins_row {
                (self.rows, self.row_bytes) = (self.rows + 1, 0);
            }
            self.add(cell)?;
            if full.is_some() {
                return Ok(full);
            }
        }
        Ok(self.take_block())
    }

    fn take_block(&mut self) -> Option<Vec<Cell<DataRef<'a>>>> {
        let next = Vec::with_capacity(self.block.len());
        self.block_bytes = 0;
        Some(std::mem::replace(&mut self.block, next)).filter(|block| !block.is_empty())
    }

    fn add(&mut self, cell: Cell<DataRef<'a>>) -> Attempt<()> {
        let place = cell.get_position();
        let (row, column) = (u64::from(place.0) + 1, place.1 as usize);
        if self.previous.replace(place) >= Some(place) {
            return Err(format!("its cells are out of order in row {row}").into());
        }
        if column >= MAX_COLUMNS {
            return Err(format!("row {row} has more than {MAX_COLUMNS} columns").into());
        }
        // A few bytes refer to a shared string of any length.
        let text_bytes = match cell.get_value() {
            DataRef::SharedString(text) => text.len(),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.len(),
            _ => 0,
        };
        self.row_bytes += text_bytes;
        if self.row_bytes > MAX_RECORD_BYTES {
            return Err(format!("row {row} has more than {} MiB of text", MAX_RECORD_BYTES >> 20).into());
        }
        self.forms.resize(self.forms.len().max(column + 1), None);
        self.forms[column].get_or_insert_default().admit(cell.get_value());
        self.cells += 1;
        self.block_bytes += size_of_val(&cell) + text_bytes;
        self.block.push(cell);
        Ok(())
    }

    pub(super) fn finish(self, calendar: Calendar) -> Result<Layout, TypedError> {
        let (cells, rows, mut width) = (self.cells, self.rows, 0);
        let place = |form: &Option<DateForm>| {
            let position = width;
            width += usize::from(form.is_some());
            (position, form.unwrap_or_default())
        };
        let columns = self.forms.iter().map(place).collect();
        if rows.saturating_mul(width as u64) > SMALL_TABLE_FIELDS.max(cells * SPARSEST) {
            return Err(TypedError::SparseSheet { cells, rows, columns: width as u64 });
        }
        Ok(Layout { calendar, width, columns })
    }
}
