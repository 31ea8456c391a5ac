//! Estimates what a column takes under a plan.
//!
//! The sampled rows lie far apart, so most of the time goes to cache misses. Numbers are therefore fetched in loops
//! that do nothing else, in which the misses overlap.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;

use super::profile::{NO_ROW, Panel, Place, Profile, TRAIL_LEN, Trail, bucketed};
use super::{Grouping, Method, Plan};
use crate::v2::estimate::{self, entropy, smooth_bits};
use crate::v2::numbers::formula::Formula;
use crate::v2::numbers::move_to_front::MAX_DEPTH;
use crate::v2::numbers::ratio::divide;

/// So many sampled rows are enough to tell which plans deserve the whole sample.
pub(super) const GLANCE: usize = 128;

/// An estimate, and the stream that parents could tell more about.
pub(super) struct Rating {
    /// For the whole column, before contexts.
    pub bits: f32,
    /// The plan's method of grouping, at its best depth.
    method: Option<Method>,
    /// Where the stream has a value, and the bucket of each. They are kept only for the whole sample.
    pub places: Vec<Place>,
    pub symbols: Vec<u8>,
}

/// A column's ratings so far. Each round of planning asks again for most of those of the round before.
#[derive(Default)]
pub(super) struct Ratings(Mutex<HashMap<Question, Arc<Rating>>>);

/// All that a rating depends on.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    formula: Formula,
    divisor: Option<usize>,
    grouping: Option<Grouping>,
    size: usize,
}

/// Rates a plan on the first `size` sampled rows, and tunes its grouping.
pub(super) fn rate(panel: &Panel, column: usize, plan: &mut Plan, size: usize) -> Arc<Rating> {
    let mut grouping = plan.grouping.clone();
    if let Some(Grouping { method: Method::MoveToFront { depth }, .. }) = &mut grouping {
        *depth = 1;
    }
    let question = Question { formula: plan.formula.clone(), divisor: plan.divisor, grouping, size };
    let mut known = panel[column].ratings.0.lock().unwrap_or_else(PoisonError::into_inner);
    let rating = known.entry(question).or_insert_with(|| Rater::new(panel, column, plan, size).rate().into()).clone();
    if let (Some(grouping), Some(method)) = (&mut plan.grouping, rating.method) {
        grouping.method = method;
    }
    rating
}

/// What a way of coding leaves at some places of the sample.
struct Stream {
    /// For the sampled rows alone, and with whatever else that way must store.
    bits: f32,
    places: Vec<Place>,
    values: Vec<i64>,
}

/// One column under one plan.
pub(super) struct Rater<'a> {
    panel: &'a Panel<'a>,
    column: &'a Profile<'a>,
    plan: &'a Plan,
    size: usize,
    sampled: OnceCell<Cow<'a, [i64]>>,
}

impl<'a> Rater<'a> {
    /// Goes by the first `size` sampled rows.
    pub fn new(panel: &'a Panel<'a>, column: usize, plan: &'a Plan, size: usize) -> Self {
        Self { panel, column: &panel[column], plan, size: size.min(panel.sample.len()), sampled: OnceCell::new() }
    }

    /// What the formula leaves of a row's number.
    #[inline(always)]
    pub fn residual(&self, row: usize) -> i64 {
        self.column.numbers[row].wrapping_sub(self.plan.formula.value(|parent| self.panel[parent].numbers[row]))
    }

    fn is_plain(&self) -> bool {
        self.plan.formula.terms.is_empty() && self.plan.divisor.is_none()
    }

    /// What the formula and the divisor leave of these rows' numbers.
    fn values(&self, rows: impl Iterator<Item = usize>) -> Vec<i64> {
        match self.plan.divisor.map(|divisor| self.panel[divisor].numbers) {
            None if self.is_plain() => rows.map(|row| self.column.numbers[row]).collect(),
            None => rows.map(|row| self.residual(row)).collect(),
            Some(divisors) => rows.map(|row| divide(self.residual(row), divisors[row]).0).collect(),
        }
    }

    /// The same for each place of the sample.
    fn sampled(&self) -> &[i64] {
        self.sampled.get_or_init(|| match self.is_plain() {
            true => self.column.sampled[..].into(),
            false => self.values(self.panel.sample[..self.size].iter().copied()).into(),
        })
    }

    /// Those at which the column is not null.
    fn valid_places(&self) -> &'a [Place] {
        let all = &self.column.valid_places;
        &all[..all.partition_point(|&place| usize::from(place) < self.size)]
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.valid_places().iter().map(|&place| place.into())
    }

    fn bits(&self, sample: &[i64]) -> f32 {
        if self.size > GLANCE || self.plan.formula.terms.len() > 1 {
            estimate::bits(sample)
        } else {
            smooth_bits(sample)
        }
    }

    fn rate(&self) -> Rating {
        let Self { panel, plan, .. } = *self;
        let mut method = plan.grouping.as_ref().map(|grouping| grouping.method);
        let Stream { mut bits, mut places, mut values } = match &plan.grouping {
            None => self.ungrouped(self.valid_places().to_vec()),
            Some(Grouping { keys, method: Method::MoveToFront { .. } }) => {
                let (stream, depth) = self.move_to_front(keys);
                method = Some(Method::MoveToFront { depth });
                stream
            }
            Some(Grouping { keys, method }) => self.steps(keys, *method == Method::RankSteps),
        };
        if let Some(divisor) = plan.divisor {
            let remainder = |row: usize| divide(self.residual(row), panel[divisor].numbers[row]).1;
            bits += self.bits(&self.places().map(|place| remainder(panel.sample[place])).collect::<Vec<_>>());
        }
        bits *= panel.rows as f32 / self.size as f32;
        // A step takes some bytes to describe and some time to undo.
        let steps = plan.formula.terms.len() + usize::from(plan.divisor.is_some()) + usize::from(method.is_some());
        bits += steps as f32 * (64.0 + 0.01 * panel.rows as f32);
        if self.size < panel.sample.len() {
            (places, values) = (Vec::new(), Vec::new());
        }
        Rating { bits, method, places, symbols: bucketed(&values, 12) }
    }

    /// The cheaper of coding the values at `places` as they are, and as differences from the row before.
    fn ungrouped(&self, places: Vec<Place>) -> Stream {
        let indices = || places.iter().map(|&place| usize::from(place));
        let sampled = self.sampled();
        let values: Vec<i64> = indices().map(|place| sampled[place]).collect();
        let (direct, steps) = if self.is_plain() {
            let direct = smooth_bits(&values).min(indices().map(|place| self.column.surprises[place]).sum());
            (direct, indices().map(|place| self.column.steps[place]).collect())
        } else {
            let before = self.values(indices().map(|place| self.column.row_before(self.panel.sample[place])));
            (self.bits(&values), differences(&values, &before))
        };
        match self.bits(&steps) {
            bits if bits < direct * 0.95 => Stream { bits, places, values: steps },
            _ => Stream { bits: direct, places, values },
        }
    }

    /// The groups that `keys` make. At a glance, a pair of keys is judged by what the first key's trails reach.
    fn groups(&self, keys: &[usize]) -> GroupTrails<'a> {
        let (trails, second_key) = match *keys {
            [] => (self.panel.row_trails[..].into(), None),
            [key] => (self.panel[key].trails[..].into(), None),
            [first, second, ..] => {
                match (self.size > GLANCE).then(|| self.panel.pair_trails(first, second)).flatten() {
                    Some(trails) => (trails.into(), None),
                    None => (self.panel[first].trails[..].into(), Some(&self.panel[second].groups.ids[..])),
                }
            }
        };
        GroupTrails { trails, second_key, column: self.column }
    }

    fn steps(&self, keys: &[usize], by_rank: bool) -> Stream {
        let (groups, sample) = (self.groups(keys), &self.panel.sample);
        let (mut heads, mut places, mut rows_before) = (Vec::new(), Vec::new(), Vec::new());
        for &place in self.valid_places() {
            let trail = groups.trails[usize::from(place)].iter().take_while(|&&row| row != NO_ROW);
            match trail.map(|&row| row as usize).find(|&row| groups.counts(row, sample[usize::from(place)])) {
                Some(before) => {
                    places.push(place);
                    rows_before.push(before);
                }
                None => heads.push(place),
            }
        }
        let indices = places.iter().map(|&place| usize::from(place));
        let (own, before): (Vec<i64>, Vec<i64>) = if by_rank {
            let (ranks, ids) = (self.column.ranks.as_deref().unwrap_or_default(), &self.column.groups.ids);
            let rank = |row: usize| ranks[ids[row] as usize];
            (indices.map(|place| rank(sample[place])).collect(), rows_before.into_iter().map(rank).collect())
        } else {
            let sampled = self.sampled();
            (indices.map(|place| sampled[place]).collect(), self.values(rows_before.into_iter()))
        };
        let values = differences(&own, &before);
        Stream { bits: self.bits(&values) + self.ungrouped(heads).bits, places, values }
    }

    /// Follows every place's trail back to the same value, one step for all of them at a time.
    fn search_trails(&self, keys: &[usize]) -> Vec<Search> {
        let (groups, sample, sampled) = (self.groups(keys), &self.panel.sample, self.sampled());
        let (mut searches, mut open) = (vec![Search::default(); self.size], self.valid_places().to_vec());
        for step in 0..TRAIL_LEN {
            let row_of = |place: &Place| groups.trails[usize::from(*place)][step];
            keep(&mut open, |place| row_of(place) != NO_ROW);
            let rows = || open.iter().map(|place| row_of(place) as usize);
            let counted = rows().zip(&open).map(|(row, &place)| groups.counts(row, sample[usize::from(place)]));
            let (counted, others) = (Vec::from_iter(counted), self.values(rows()));
            for ((&place, other), counts) in open.iter().zip(others).zip(counted) {
                let (search, is_same) = (&mut searches[usize::from(place)], other == sampled[usize::from(place)]);
                search.is_found = counts & is_same;
                search.passed |=
                    u64::from(counts & !is_same) << ((other as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
            }
            keep(&mut open, |&place| !searches[usize::from(place)].is_found);
        }
        searches
    }

    /// Also finds the best depth.
    fn move_to_front(&self, keys: &[usize]) -> (Stream, usize) {
        let (mut missed, mut places, mut ranks) = (Vec::new(), Vec::new(), Vec::new());
        let searches = self.search_trails(keys);
        for &place in self.valid_places() {
            match searches[usize::from(place)] {
                Search { is_found: false, passed: 0 } => missed.push(place),
                Search { is_found, passed } => {
                    places.push(place);
                    ranks.push(if is_found { MAX_DEPTH.min(passed.count_ones() as usize) } else { MAX_DEPTH });
                }
            }
        }
        let heads = missed.len();
        let (mut least, mut best_depth) = (f32::INFINITY, 1);
        for depth in [1, 4, MAX_DEPTH].into_iter().filter(|&depth| self.size > GLANCE || depth == 4) {
            let mut counts = [0; MAX_DEPTH + 1];
            ranks.iter().for_each(|&rank| counts[rank.min(depth)] += 1);
            missed.truncate(heads);
            missed.extend(places.iter().zip(&ranks).filter(|&(_, &rank)| rank >= depth).map(|(place, _)| place));
            let bits = entropy(&counts) + self.ungrouped(missed.clone()).bits;
            // Deeper lists are slower.
            if bits < least * 0.98 {
                (least, best_depth) = (bits, depth);
            }
        }
        let values = ranks.into_iter().map(|rank| rank.min(best_depth) as i64).collect();
        (Stream { bits: least, places, values }, best_depth)
    }
}

/// The earlier rows of each sampled row's group, among others.
struct GroupTrails<'a> {
    trails: Cow<'a, [Trail]>,
    /// Each row's group by a key that the trails know nothing of.
    second_key: Option<&'a [u32]>,
    column: &'a Profile<'a>,
}

impl GroupTrails<'_> {
    /// Whether a row on the trail of `own_row` is in its group, and has a value.
    #[inline(always)]
    fn counts(&self, row: usize, own_row: usize) -> bool {
        self.second_key.is_none_or(|ids| ids[row] == ids[own_row]) & self.column.is_valid(row)
    }
}

/// The search for a row's value among the earlier rows of its group.
#[derive(Clone, Copy, Default)]
struct Search {
    is_found: bool,
    /// A bit for each value passed, by its hash, counts the distinct ones nearly enough.
    passed: u64,
}

/// As `Vec::retain`, with no branch to mispredict.
fn keep(places: &mut Vec<Place>, stays: impl Fn(&Place) -> bool) {
    let mut kept = 0;
    for at in 0..places.len() {
        let place = places[at];
        places[kept] = place;
        kept += usize::from(stays(&place));
    }
    places.truncate(kept);
}

fn differences(values: &[i64], before: &[i64]) -> Vec<i64> {
    values.iter().zip(before).map(|(value, &before)| value.wrapping_sub(before)).collect()
}
