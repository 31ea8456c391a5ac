//! Streams of 64-bit integers. All arithmetic on them wraps.

mod packed;
mod pco;

use arrow_buffer::ScalarBuffer;
use permafrost_model::Level;

use super::encoding::Encoding;
use super::error::{CodecError, Result};
use super::wire::{Put, Reader};

pub(crate) type Numbers = ScalarBuffer<i64>;

pub(crate) fn write(values: &[i64], level: Level, out: &mut Vec<u8>) -> Result<()> {
    let (Some(&min), Some(&max)) = (values.iter().min(), values.iter().max()) else { return Ok(()) };
    if min == max {
        out.put_encoding(Encoding::Constant);
        out.put_signed(min);
        return Ok(());
    }
    let (mut packed, mut coded) = (Vec::new(), Vec::new());
    packed::write(values, min, max, &mut packed);
    pco::write(values, level, &mut coded)?;
    out.extend(if coded.len() < packed.len() { coded } else { packed });
    Ok(())
}

/// Reads `count` numbers. A stream of none has no bytes.
pub(crate) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Constant => Ok(vec![reader.signed()?; count]),
        Encoding::Packed => packed::read(reader, count),
        Encoding::Pco => pco::read(reader, count),
        _ => Err(CodecError::Malformed("numbers have an encoding of another kind")),
    })
}
