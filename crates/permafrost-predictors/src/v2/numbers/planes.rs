//! A stream of bytes for each byte of the values' width, so that byte coders can find sequences that recur.

use crate::v2::bytes;
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::groups::bounds;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader, bit_width};

pub(super) fn write(values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (min, max) = bounds(values);
    let planes = bit_width(max.abs_diff(min)).div_ceil(8);
    out.put_encoding(Encoding::Planes);
    out.put_signed(min);
    out.put_varint(planes.into());
    (0..planes).try_for_each(|plane| {
        let bytes: Vec<u8> = values.iter().map(|value| (value.wrapping_sub(min) >> (8 * plane)) as u8).collect();
        bytes::write(&bytes, &encoder.detached(), out)
    })
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    let mut values = vec![reader.signed()?; count];
    for plane in 0..reader.size(8)? {
        for (value, byte) in values.iter_mut().zip(bytes::read(reader, count, &Scope::default())?) {
            *value = value.wrapping_add(i64::from(byte) << (8 * plane));
        }
    }
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers()) {
        check_numbers(&values, &[0], |encoder, out| write(&values, encoder, out));
    }
}
