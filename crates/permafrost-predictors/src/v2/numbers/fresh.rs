//! Codes that count up as they first appear, as a dictionary's do. A new code then costs only its place.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::{bits, log2, spread};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// Where each code first appears; `None` unless they do so in order, from 0.
pub(crate) fn first_places(codes: &[i64]) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for (item, &code) in codes.iter().enumerate() {
        if code as u64 >= places.len() as u64 {
            (code == places.len() as i64).then(|| places.push(item))?;
        }
    }
    Some(places)
}

/// About how many bits it saves on `count` codes of which `distinct` are new.
pub(super) fn gain(count: usize, distinct: usize) -> f32 {
    let distinct = distinct as f32;
    distinct * (log2(distinct) - log2(count as f32 / distinct))
}

/// The items that are not among the ascending `places`.
fn others(places: &[usize], count: usize) -> impl Iterator<Item = usize> {
    let ends = places.iter().skip(1).copied().chain([count]);
    places.iter().zip(ends).flat_map(|(&place, end)| place + 1..end)
}

pub(super) fn write(codes: &[i64], places: &[usize], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (mut gaps, mut repeats, mut ages) = (Vec::new(), Vec::new(), Vec::new());
    for (newest, &place) in places.iter().enumerate() {
        let between = &codes[place + 1..places.get(newest + 1).copied().unwrap_or(codes.len())];
        gaps.push(between.len() as i64);
        repeats.extend_from_slice(between);
        ages.extend(between.iter().map(|code| newest as i64 - code));
    }
    let sample = spread(repeats.len(), 1024);
    let cost = |stream: &[i64]| bits(&sample.iter().map(|&item| stream[item]).collect::<Vec<_>>());
    // A code keeps its frequency and its contexts, which an age loses, so ages must win clearly.
    let by_age = cost(&ages) < 0.9 * cost(&repeats);
    out.put_encoding(Encoding::Fresh);
    out.put_size(places.len());
    out.put_size(by_age.into());
    super::write(&gaps, &encoder.detached(), out)?;
    let scope = encoder.scope.select(|| others(places, codes.len()));
    super::write(if by_age { &ages } else { &repeats }, &encoder.within(scope), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let (distinct, by_age) = (reader.size(count)?, reader.size(1)? == 1);
    let (gaps, mut places, mut end) = (super::read_detached(reader, distinct)?, Vec::with_capacity(distinct), 0);
    for &gap in &gaps {
        ensure((gap as u64) < (count - end) as u64, "the gaps are too long")?;
        places.push(end);
        end += 1 + gap as usize;
    }
    ensure(end == count, "the gaps are too short")?;
    let repeats = super::read(reader, count - distinct, &scope.select(|| others(&places, count)))?;
    let (mut codes, mut repeats) = (Vec::with_capacity(count), repeats.into_iter());
    for (newest, gap) in (0i64..).zip(gaps) {
        let code_of = |repeat| if by_age { newest.wrapping_sub(repeat) } else { repeat };
        codes.push(newest);
        codes.extend(repeats.by_ref().take(gap as usize).map(code_of));
    }
    Ok(codes)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_codes_come_back(values in any_numbers(), other in any_numbers()) {
        let codes: Vec<i64> = crate::v2::groups::Groups::of(&values).ids.into_iter().map(i64::from).collect();
        check_numbers(&codes, &other, |encoder, out| write(&codes, &first_places(&codes).unwrap(), encoder, out));
    }
}
