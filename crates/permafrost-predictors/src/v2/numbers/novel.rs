//! Codes that count up from 0 as they first appear, as a dictionary's do. A first appearance need not name its code.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// Each value plus 1, or 0 for the next unused code; `None` if a value is neither that nor a code used before.
pub(super) fn marks(values: &[i64]) -> Option<Vec<i64>> {
    let (mut next, mut marks) = (0, Vec::with_capacity(values.len()));
    for &value in values {
        if value as u64 > next as u64 {
            return None;
        }
        marks.push(if value == next { 0 } else { value + 1 });
        next += i64::from(value == next);
    }
    Some(marks)
}

pub(super) fn write(marks: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Novel);
    super::write(marks, &encoder.inner(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let (mut values, mut next) = (super::read(reader, count, scope)?, 0);
    for value in &mut values {
        let is_new = *value == 0;
        *value = std::hint::select_unpredictable(is_new, next, value.wrapping_sub(1));
        next += i64::from(is_new);
    }
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_codes_come_back(values in any_numbers()) {
        let codes: Vec<i64> = crate::v2::groups::Groups::of(&values).ids.into_iter().map(i64::from).collect();
        check_numbers(&codes, &[0], |encoder, out| write(&marks(&codes).unwrap(), encoder, out));
        assert!(values[0] == 0 || marks(&values).is_none());
    }
}
