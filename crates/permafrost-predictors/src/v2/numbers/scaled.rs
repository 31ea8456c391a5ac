//! Multiples of one unit from an origin, such as whole hours counted in microseconds.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// How many times `unit` lies between `origin`, the least value, and each value; `None` if it does not divide all.
pub(super) fn multiples(values: &[i64], origin: i64, unit: u64) -> Option<Vec<i64>> {
    // Exact division is a shift and a multiplication by the odd part's inverse, which Newton's method finds.
    let (shift, odd) = (unit.trailing_zeros(), unit >> unit.trailing_zeros());
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    let mut greatest = 0;
    let divide = |value: &i64| {
        let quotient = (value.wrapping_sub(origin) as u64).wrapping_mul(inverse).rotate_right(shift);
        greatest = quotient.max(greatest);
        quotient as i64
    };
    let multiples = values.iter().map(divide).collect();
    (greatest <= u64::MAX / unit).then_some(multiples)
}

pub(super) fn write(multiples: &[i64], origin: i64, unit: u64, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Scaled);
    out.put_signed(origin);
    out.put_varint(unit);
    super::write(multiples, &encoder.inner(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let (origin, unit) = (reader.signed()?, reader.varint()? as i64);
    let mut values = super::read(reader, count, scope)?;
    values.iter_mut().for_each(|value| *value = origin.wrapping_add(value.wrapping_mul(unit)));
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    64,
    fn only_multiples_are_divided(values in any_numbers(), unit in 2..3000i64) {
        let values: Vec<i64> = values.iter().map(|value| value.wrapping_mul(unit)).collect();
        let origin = crate::v2::groups::bounds(&values).0;
        let multiples = multiples(&values, origin, unit as u64);
        assert_eq!(multiples.is_some(), values.iter().all(|value| value.abs_diff(origin) % unit as u64 == 0));
        if let Some(multiples) = multiples {
            check_numbers(&values, &[0], |encoder, out| write(&multiples, origin, unit as u64, encoder, out));
        }
    }
}
