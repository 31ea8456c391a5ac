//! Each cell's length, then all their bytes. It holds any cells, and decodes without a copy.

use super::{Cells, offsets_of};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};
use crate::v2::{bytes, numbers};

pub(super) fn write(cells: &Cells, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Lengths);
    numbers::write(&cells.lengths(), &encoder.detached(), out)?;
    bytes::write(cells.bytes(), &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Cells> {
    let offsets = offsets_of::<i32>(&numbers::read_detached(reader, count)?)?;
    let length = offsets[count] as usize;
    reader.budget.spend_text(length)?;
    Ok(Cells::new(offsets, bytes::read(reader, length, &Scope::default())?.into()))
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn any_cells_come_back(cells in any_cells()) {
        check_text(&cells, |encoder, out| write(&cells, encoder, out));
    }
}
