//! Move-to-front within groups of rows, for a column that its keys settle or nearly settle: a product's price.

use std::hint::select_unpredictable;

use super::grouping::{Grouping, positions};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(crate) const MAX_DEPTH: usize = 16;

/// The latest values of each group, the latest first.
struct Lists {
    values: Vec<i64>,
    depth: usize,
}

impl Lists {
    #[inline(always)]
    fn new(groups: usize, depth: usize) -> Self {
        Self { values: vec![0; groups * depth], depth }
    }

    #[inline(always)]
    fn of(&mut self, id: u32) -> &mut [i64] {
        &mut self.values[id as usize * self.depth..][..self.depth]
    }
}

/// Evaluates an expression in a copy for each usual depth, in which the loops over a list are unrolled.
macro_rules! at_depth {
    ($depth:ident, $work:expr) => {
        match $depth {
            1 => {
                let $depth = 1;
                $work
            }
            4 => {
                let $depth = 4;
                $work
            }
            MAX_DEPTH => {
                let $depth = MAX_DEPTH;
                $work
            }
            _ => $work,
        }
    };
}

/// Puts `value` first, and drops what was at `rank`, or last. Ranks are hard to predict, so it has no branch.
#[inline(always)]
fn promote(list: &mut [i64], rank: usize, value: i64) {
    for at in (1..list.len()).rev() {
        list[at] = select_unpredictable(at <= rank, list[at - 1], list[at]);
    }
    list[0] = value;
}

/// The first place of `value` in the list, or else its length.
#[inline(always)]
fn rank_in(list: &[i64], value: i64) -> usize {
    let matches = (0..list.len()).fold(1u32 << list.len(), |mask, at| mask | u32::from(list[at] == value) << at);
    matches.trailing_zeros() as usize
}

pub(crate) fn write(values: &[i64], keys: &[usize], depth: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::MoveToFront);
    let grouping = Grouping::write(keys, values.len(), &encoder.scope, out);
    out.put_size(depth - 1);
    let (ranks, missed) = at_depth!(depth, to_ranks(values, &grouping, depth));
    super::write(&ranks, &encoder.within(encoder.scope.select(|| grouping.followers())), out)?;
    let fresh: Vec<i64> = missed.iter().map(|&item| values[item]).collect();
    super::write(&fresh, &encoder.within(encoder.scope.select(|| missed)), out)
}

/// The rank of each item but the first of a group, and the items whose values are in no list.
#[inline(always)]
fn to_ranks(values: &[i64], grouping: &Grouping, depth: usize) -> (Vec<i64>, Vec<usize>) {
    let mut lists = Lists::new(grouping.bound, depth);
    let (mut ranks, mut is_missed) = (Vec::with_capacity(values.len()), grouping.opens.clone());
    for ((&value, &id), is_missed) in values.iter().zip(&*grouping.ids).zip(&mut is_missed) {
        let list = lists.of(id);
        if *is_missed {
            list.fill(value);
            continue;
        }
        let rank = rank_in(list, value);
        promote(list, rank, value);
        ranks.push(rank as i64);
        *is_missed = rank == depth;
    }
    (ranks, positions(is_missed.into_iter()))
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let grouping = Grouping::read(reader, count, scope)?;
    let depth = reader.size(MAX_DEPTH - 1)? + 1;
    let followers = grouping.followers();
    let ranks = super::read(reader, followers.len(), &scope.select(|| followers.iter().copied()))?;
    let mut values = vec![depth as i64; count];
    for (item, rank) in followers.into_iter().zip(ranks) {
        ensure(rank as u64 <= depth as u64, "a rank is out of range")?;
        values[item] = rank;
    }
    let missed = positions(values.iter().map(|&rank| rank == depth as i64));
    let fresh = super::read(reader, missed.len(), &scope.select(|| missed))?;
    at_depth!(depth, from_ranks(&mut values, &fresh, &grouping, depth));
    Ok(values)
}

/// Replaces each rank with its value.
#[inline(always)]
fn from_ranks(items: &mut [i64], fresh: &[i64], grouping: &Grouping, depth: usize) {
    let (mut lists, mut used) = (Lists::new(grouping.bound, depth), 0);
    for ((item, &id), &opens) in items.iter_mut().zip(&*grouping.ids).zip(&grouping.opens) {
        let (list, rank) = (lists.of(id), *item as usize);
        let next_fresh = fresh.get(used).copied().unwrap_or_default();
        *item = select_unpredictable(rank == depth, next_fresh, list[rank.min(depth - 1)]);
        used += usize::from(rank == depth);
        match opens {
            true => list.fill(*item),
            false => promote(list, rank, *item),
        }
    }
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers(), other in any_numbers(), keys in 0..3usize, depth in 1..17usize) {
        check_numbers(&values, &other, |encoder, out| write(&values, &[0, 1][..keys], depth, encoder, out));
    }
}
