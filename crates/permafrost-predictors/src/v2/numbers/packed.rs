//! Offsets from the least value, in a fixed number of bits each. It bounds the size of any stream.

use crate::v2::bits::{BitReader, BitWriter};
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::wire::{Put, Reader, bit_width};

pub(super) fn write(values: &[i64], min: i64, max: i64, out: &mut Vec<u8>) {
    let width = bit_width(max.abs_diff(min));
    out.put_encoding(Encoding::Packed);
    out.put_signed(min);
    out.put_varint(width.into());
    let mut bits = BitWriter::with_capacity(values.len() * width as usize);
    for &value in values {
        bits.put(value.wrapping_sub(min) as u64, width);
    }
    out.extend(bits.finish());
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    let (min, width) = (reader.signed()?, reader.size(64)?);
    let mut bits = BitReader::new(reader.take(count.saturating_mul(width).div_ceil(8))?);
    Ok((0..count).map(move |_| min.wrapping_add(bits.get(width as u32) as i64)).collect())
}

#[cfg(test)]
crate::v2::testing::property! {
    64,
    fn any_numbers_come_back(values in any_numbers()) {
        let (min, max) = crate::v2::groups::bounds(&values);
        check_numbers(&values, &[0], |_, out| {
            write(&values, min, max, out);
            Ok(())
        });
    }
}
