//! Quotients and remainders by a parent, for a total that is a quantity times a price that no column holds.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// The quotient and the remainder. A parent below 1 counts as 1.
pub(crate) fn divide(value: i64, parent: i64) -> (i64, i64) {
    if parent > 1 { (value / parent, value % parent) } else { (value, 0) }
}

/// Writes all but the stream of quotients, which is returned and must follow.
pub(crate) fn write(values: &[i64], parent: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<Vec<i64>> {
    let divisors = encoder.scope.numbers(parent);
    let (quotients, remainders): (Vec<_>, Vec<_>) = values.iter().zip(&*divisors).map(|(&a, &b)| divide(a, b)).unzip();
    out.put_encoding(Encoding::Ratio);
    out.put_size(parent);
    super::write(&remainders, &encoder.inner(), out)?;
    Ok(quotients)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let divisors = scope.numbers(scope.read_parent(reader)?);
    let (mut values, quotients) = (super::read(reader, count, scope)?, super::read(reader, count, scope)?);
    for ((value, quotient), &divisor) in values.iter_mut().zip(quotients).zip(&*divisors) {
        *value = value.wrapping_add(quotient.wrapping_mul(divisor.max(1)));
    }
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers(), other in any_numbers()) {
        check_numbers(&values, &other, |encoder, out| {
            let quotients = write(&values, 0, encoder, out)?;
            crate::v2::numbers::write(&quotients, encoder, out)
        });
    }
}
