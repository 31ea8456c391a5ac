//! Runs of one value.

use permafrost_model::vectorized;

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::wire::{Put, Reader};

pub(super) fn write(values: &[i64], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (heads, lengths) = split(values);
    out.put_encoding(Encoding::Runs);
    out.put_size(heads.len());
    super::write(&heads, &encoder.detached(), out)?;
    super::write(&lengths, &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    let runs = reader.size(count)?;
    let (heads, lengths) = (super::read_detached(reader, runs)?, super::read_detached(reader, runs)?);
    join(heads.into_iter(), &lengths, count)
}

/// The value and the length of each run in `values`, of which there is at least one.
pub(crate) fn split<T: Copy + PartialEq>(values: &[T]) -> (Vec<T>, Vec<i64>) {
    let (mut heads, mut lengths, mut start) = (Vec::new(), Vec::new(), 0);
    let mut close_run = |end: usize| {
        heads.push(values[start]);
        lengths.push((end - start) as i64);
        start = end;
    };
    // A mask of the changes among 64 items spares a branch for each, which short runs would mispredict.
    for (block, (before, after)) in values.chunks(64).zip(values[1..].chunks(64)).enumerate() {
        let mut changes = vectorized!(changes(before, after));
        while changes != 0 {
            close_run(block * 64 + changes.trailing_zeros() as usize + 1);
            changes &= changes - 1;
        }
    }
    close_run(values.len());
    (heads, lengths)
}

#[inline(always)]
fn changes<T: PartialEq>(before: &[T], after: &[T]) -> u64 {
    let mut mask = 0;
    for (at, (a, b)) in before.iter().zip(after).enumerate() {
        mask |= u64::from(a != b) << (at % 64);
    }
    mask
}

/// The inverse of [`split`].
pub(crate) fn join<T: Copy + Default>(heads: impl Iterator<Item = T>, lengths: &[i64], count: usize) -> Result<Vec<T>> {
    const STRIDE: usize = 8;
    let mut values = vec![T::default(); count + STRIDE];
    let mut end = 0;
    for (head, &length) in heads.zip(lengths) {
        ensure(length as u64 <= (count - end) as u64, "the runs are too long")?;
        // For a short run, writing a whole stride and then over its surplus is quicker than an exact fill.
        values[end..end + STRIDE].fill(head);
        if length as usize > STRIDE {
            values[end + STRIDE..end + length as usize].fill(head);
        }
        end += length as usize;
    }
    values.truncate(count);
    ensure(end == count, "the runs are too short").map(|()| values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers()) {
        check_numbers(&values, &[0], |encoder, out| write(&values, encoder, out));
    }
}
