//! What each cell adds to the start of the one before, for sorted keys and paths.

use super::cells::{Cells, CellsBuilder, shared_prefix};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::numbers;
use crate::v2::wire::{Put, Reader};

fn shared_lengths(cells: &Cells) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(cells.iter().zip(cells.iter().skip(1)).map(|(above, cell)| shared_prefix(above, cell)))
}

/// Whether the cells share enough to be worth a trial.
pub(super) fn may_pay(cells: &Cells) -> bool {
    cells.len() >= 32 && shared_lengths(cells).sum::<usize>() * 4 > cells.bytes().len()
}

pub(super) fn write(cells: &Cells, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let shared: Vec<i64> = shared_lengths(cells).map(|length| length as i64).collect();
    let rests = cells.iter().zip(&shared).map(|(cell, &shared)| &cell[shared as usize..]).collect();
    out.put_encoding(Encoding::Prefixed);
    numbers::write(&shared, &encoder.detached(), out)?;
    super::write_whole(&rests, None, &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Cells> {
    let (shared, rests) = (numbers::read_detached(reader, count)?, super::read_detached(reader, count)?);
    let length = shared.iter().fold(rests.bytes().len(), |sum, &shared| sum.saturating_add(shared as usize));
    reader.budget.spend_text(length)?;
    let (mut cells, mut above) = (CellsBuilder::with_capacity(count, length), 0);
    for (shared, rest) in shared.into_iter().zip(rests.iter()) {
        let start = cells.data.len();
        ensure(shared as u64 <= (start - above) as u64, "a prefix is longer than its cell")?;
        cells.data.extend_from_within(above..above + shared as usize);
        cells.data.extend_from_slice(rest);
        cells.end_cell();
        above = start;
    }
    Ok(cells.finish())
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn any_cells_come_back(cells in any_cells()) {
        check_text(&cells, |encoder, out| write(&cells, encoder, out));
    }
}
