//! Differences within groups, for series that are interleaved: each value less the last one with the same keys.

use std::hint::select_unpredictable;

use super::grouping::{Grouping, positions};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(crate) fn write(values: &[i64], keys: &[usize], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Steps);
    let grouping = Grouping::write(keys, values.len(), &encoder.scope, out);
    let mut last = vec![0; grouping.bound];
    let step = |(&value, &id): (&i64, &u32)| value.wrapping_sub(std::mem::replace(&mut last[id as usize], value));
    let steps: Vec<i64> = values.iter().zip(&*grouping.ids).map(step).collect();
    let part = |items: Vec<usize>| {
        let stream: Vec<i64> = items.iter().map(|&item| steps[item]).collect();
        (stream, encoder.within(encoder.scope.select(|| items)))
    };
    let (heads, within) = part(positions(grouping.opens.iter().copied()));
    super::write(&heads, &within, out)?;
    let (steps, within) = part(grouping.followers());
    super::linear::write_steps(&steps, &within, out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let grouping = Grouping::read(reader, count, scope)?;
    let heads = super::read(reader, grouping.heads, &scope.select(|| positions(grouping.opens.iter().copied())))?;
    let steps = super::read(reader, count - grouping.heads, &scope.select(|| grouping.followers()))?;
    let (mut last, mut opened) = (vec![0i64; grouping.bound], 0);
    let value = |(item, (&id, &opens)): (usize, (&u32, &bool))| {
        let (head, step) = (heads.get(opened).unwrap_or(&0), steps.get(item - opened).unwrap_or(&0));
        opened += usize::from(opens);
        last[id as usize] = last[id as usize].wrapping_add(*select_unpredictable(opens, head, step));
        last[id as usize]
    };
    Ok(grouping.ids.iter().zip(&grouping.opens).enumerate().map(value).collect())
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers(), other in any_numbers(), keys in 0..3usize) {
        check_numbers(&values, &other, |encoder, out| write(&values, &[0, 1][..keys], encoder, out));
    }
}
