//! Positions in a list of the distinct cells, which is in order of first appearance.

use std::hash::Hash;

use arrow_buffer::OffsetBuffer;
use hashbrown::HashMap;
use permafrost_model::Level;

use super::cells::Cells;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::numbers;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// The header, the codes and the list, in the order of the block; `None` unless many cells repeat another.
pub(crate) fn split(cells: &Cells, level: Level) -> Option<(Vec<u8>, Vec<i64>, Cells)> {
    // Among n cells that each occur twice, a sample of k holds about k * k / 2n ties.
    let sample = spread(cells.len(), cells.len().isqrt() * 8);
    let ties = sample.len() - number(sample.iter().map(|&item| cells.get(item)), usize::MAX)?.1.len();
    if cells.len() < 8 || ties * cells.len() * if level == Level::Fast { 1 } else { 4 } < sample.len().pow(2) {
        return None;
    }
    let (codes, distinct) = number(cells.iter(), cells.len() / 4 * if level == Level::Fast { 2 } else { 3 })?;
    // Where what repeats is only a few short cells among long ones, the codes would save nothing.
    if distinct.iter().map(|cell| cell.len()).sum::<usize>() * 4 > cells.bytes().len() * 3 {
        return None;
    }
    let mut header = Vec::new();
    header.put_encoding(Encoding::Dictionary);
    header.put_size(distinct.len());
    Some((header, codes, distinct.into_iter().collect()))
}

/// Each cell's code and the distinct cells, unless those are more than `most`.
fn number<'a>(cells: impl Iterator<Item = &'a [u8]>, most: usize) -> Option<(Vec<i64>, Vec<&'a [u8]>)> {
    let (mut short, mut long) = (HashMap::new(), HashMap::new());
    let (mut codes, mut distinct) = (Vec::with_capacity(cells.size_hint().0), Vec::new());
    for cell in cells {
        let next = distinct.len() as i64;
        let code = match short_key(cell) {
            Some(key) => code_of(&mut short, key, next),
            None => code_of(&mut long, cell, next),
        };
        codes.push(code);
        if code == next {
            distinct.push(cell);
            if distinct.len() > most {
                return None;
            }
        }
    }
    Some((codes, distinct))
}

/// Nearly every key is known, and a plain look-up is quicker than an entry.
#[inline(always)]
fn code_of<K: Hash + Eq>(known: &mut HashMap<K, i64>, key: K, next: i64) -> i64 {
    known.get(&key).copied().unwrap_or_else(|| *known.entry(key).or_insert(next))
}

/// A cell of under 16 bytes as one number, which hashes and compares without a call. Its two ends may overlap.
#[inline(always)]
fn short_key(cell: &[u8]) -> Option<u128> {
    let length = cell.len();
    let (head, tail) = match length {
        0 => (0, 0),
        1..4 => (u64::from(cell[0]) << 8 | u64::from(cell[length / 2]), cell[length - 1].into()),
        4..8 => (u32::from_le_bytes(*cell.first_chunk()?).into(), u32::from_le_bytes(*cell.last_chunk()?).into()),
        8..16 => (u64::from_le_bytes(*cell.first_chunk()?), u64::from_le_bytes(*cell.last_chunk()?) >> 8),
        _ => return None,
    };
    Some(u128::from(head) << 64 | u128::from(tail << 8 | length as u64))
}

/// For each of `size` entries, the first item that uses it, or else item 0. `uses` are items and their entries.
pub(crate) fn first_uses(uses: impl Iterator<Item = (usize, usize)>, size: usize) -> Vec<usize> {
    let (mut firsts, mut unused) = (vec![None; size], size);
    for (item, entry) in uses {
        if let Some(first @ None) = firsts.get_mut(entry) {
            *first = Some(item);
            unused -= 1;
            if unused == 0 {
                break;
            }
        }
    }
    firsts.into_iter().map(Option::unwrap_or_default).collect()
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<(Cells, Vec<i64>)> {
    let size = reader.size(count)?;
    let codes = numbers::read(reader, count, scope)?;
    ensure(codes.iter().all(|&code| (code as u64) < size as u64), "a code is out of range")?;
    let uses = || first_uses(codes.iter().map(|&code| code as usize).enumerate(), size);
    let scope = if reader.accept(Encoding::Entries) { scope.select(uses) } else { Scope::default() };
    let (distinct, _) = super::read_with_lead(reader, size, &scope)?;
    let lengths = distinct.lengths();
    let length = codes.iter().fold(0usize, |sum, &code| sum.saturating_add(lengths[code as usize] as usize));
    reader.budget.spend_text(length)?;
    let cells = match lengths.iter().max() {
        Some(..=8) => expand::<8>(&distinct, &codes, length),
        Some(..=32) => expand::<32>(&distinct, &codes, length),
        _ => expand::<0>(&distinct, &codes, length),
    };
    Ok((cells, codes))
}

/// Copies `STRIDE` bytes for each cell, which takes no call, and lets the next cell overwrite the surplus. With a stride
/// of 0, cells have any length and are copied exactly.
fn expand<const STRIDE: usize>(distinct: &Cells, codes: &[i64], length: usize) -> Cells {
    let padded = [distinct.bytes(), &[0; STRIDE]].concat();
    let span = |ends: &[i32]| ((ends[0] - distinct.offsets[0]) as usize, (ends[1] - ends[0]) as usize);
    let spans: Vec<_> = distinct.offsets.windows(2).map(span).collect();
    let (mut data, mut offsets, mut end) = (vec![0; length + STRIDE], vec![0; codes.len() + 1], 0);
    for (&code, offset) in codes.iter().zip(&mut offsets[1..]) {
        let (start, length) = spans[code as usize];
        let copied = if STRIDE == 0 { length } else { STRIDE };
        data[end..end + copied].copy_from_slice(&padded[start..start + copied]);
        end += length;
        *offset = end as i32;
    }
    data.truncate(length);
    Cells::new(OffsetBuffer::new(offsets.into()), data.into())
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn cells_that_repeat_come_back(cells in any_cells()) {
        let cells: Cells = cells.iter().cycle().take(cells.len() * 9).chain([&b"x"[..]; 9]).collect();
        let (header, codes, distinct) = split(&cells, Level::Default).unwrap();
        check_text(&cells, |encoder, out| {
            out.extend(header);
            numbers::write(&codes, encoder, out)?;
            crate::v2::text::write(&distinct, &[], encoder, out)
        });
    }
}

#[cfg(test)]
mod key_tests {
    use super::*;

    #[test]
    fn cells_that_differ_in_one_byte_or_in_length_get_different_codes() {
        let mark = |length: usize, at: usize| (0..length).map(|place| u8::from(place == at)).collect();
        let cells: Vec<Vec<u8>> = (0..20).flat_map(|length| (0..=length).map(move |at| mark(length, at))).collect();
        let (codes, _) = number(cells.iter().chain(&cells).map(Vec::as_slice), usize::MAX).unwrap();
        assert_eq!(codes, Vec::from_iter(0..cells.len() as i64).repeat(2));
    }
}
