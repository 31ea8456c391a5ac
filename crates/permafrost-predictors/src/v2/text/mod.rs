//! Streams of cells, each a string of bytes.

mod cells;

use permafrost_model::Level;

pub(crate) use self::cells::{Cells, offsets_of};
use super::encoding::Encoding;
use super::error::{CodecError, Result};
use super::wire::{Put, Reader};
use super::{bytes, numbers};

pub(crate) fn write(cells: &Cells, level: Level, out: &mut Vec<u8>) -> Result<()> {
    if cells.len() == 0 {
        return Ok(());
    }
    out.put_encoding(Encoding::Lengths);
    numbers::write(&cells.lengths(), level, out)?;
    bytes::write(cells.bytes(), level, out)
}

/// Reads `count` cells. A stream of none has no bytes.
pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Cells> {
    if count == 0 {
        return Ok(Cells::default());
    }
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Lengths => {
            let offsets = offsets_of::<i32>(&numbers::read(reader, count)?)?;
            let length = offsets[count] as usize;
            reader.budget.spend_text(length)?;
            Ok(Cells::new(offsets, bytes::read(reader, length)?.into()))
        }
        _ => Err(CodecError::Malformed("text has an encoding of another kind")),
    })
}
