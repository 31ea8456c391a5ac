//! Differences between neighbours, for values that move in small steps.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(super) fn write(values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    // The first difference copies the second, so that an even series is one constant.
    let mut differences = Vec::with_capacity(values.len());
    differences.push(values.get(1).map_or(0, |second| second.wrapping_sub(values[0])));
    differences.extend(values.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])));
    out.put_encoding(Encoding::Delta);
    out.put_signed(values[0].wrapping_sub(differences[0]));
    super::linear::write_steps(&differences, &encoder.inner(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let mut total = reader.signed()?;
    let mut values = super::read(reader, count, scope)?;
    for value in &mut values {
        total = total.wrapping_add(*value);
        *value = total;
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
