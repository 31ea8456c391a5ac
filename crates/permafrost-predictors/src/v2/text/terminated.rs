//! Cells that end with a byte that none holds, so that the byte coder sees where each starts and ends.

use super::cells::{Cells, CellsBuilder};
use crate::v2::bytes::{self, Lines};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(super) fn write(
    cells: &Cells,
    terminator: u8,
    echo: Option<usize>,
    encoder: &Encoder,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut joined = Vec::with_capacity(cells.bytes().len() + cells.len());
    for cell in cells.iter() {
        joined.extend_from_slice(cell);
        joined.push(terminator);
    }
    out.put_encoding(Encoding::Terminated);
    out.push(terminator);
    out.put_size(cells.bytes().len());
    bytes::write_lines(&joined, Lines { terminator, echo }, &encoder.inner(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Cells> {
    let (terminator, length) = (reader.byte()?, reader.size(usize::MAX)?);
    reader.budget.spend_text(length)?;
    let joined = bytes::read(reader, length + count, scope)?;
    let is_sound = joined.last() == Some(&terminator) && memchr::memchr_iter(terminator, &joined).count() == count;
    ensure(is_sound, "the cells are too many or too few")?;
    let (mut cells, mut start) = (CellsBuilder::with_capacity(count, length), 0);
    for end in memchr::memchr_iter(terminator, &joined) {
        cells.data.extend_from_slice(&joined[start..end]);
        cells.end_cell();
        start = end + 1;
    }
    Ok(cells.finish())
}

#[cfg(test)]
crate::v2::testing::property! {
    12,
    fn any_cells_come_back(cells in any_cells()) {
        for level in [permafrost_model::Level::Default, permafrost_model::Level::Max] {
            check_text(&cells, |encoder, out| write(&cells, 1, Some(0), &encoder.at(level), out));
        }
    }
}
