//! Estimates what a column takes under a plan.

use std::cell::OnceCell;

use super::profile::{COARSE, NO_ROW, Panel, Profile, Trail, bucketed};
use super::{Grouping, Method, Plan};
use crate::v2::estimate::{self, context_gain, entropy, smooth_bits};
use crate::v2::numbers::move_to_front::MAX_DEPTH;
use crate::v2::numbers::ratio::divide;

/// So many sampled rows are enough to tell which plans deserve the whole sample.
pub(super) const GLANCE: usize = 128;

/// An estimate, and the stream that parents could tell more about.
pub(super) struct Rating {
    /// For the whole column, before contexts.
    pub bits: f32,
    /// Positions in the sample, and the stream's value at each.
    places: Vec<usize>,
    stream: Vec<i64>,
}

/// One column under one plan.
pub(super) struct Rater<'a> {
    panel: &'a Panel<'a>,
    column: &'a Profile<'a>,
    plan: &'a Plan,
    size: usize,
    /// Without these, a pair of keys is judged by what the first key's trails reach.
    pair_trails: OnceCell<Option<Vec<Trail>>>,
}

impl<'a> Rater<'a> {
    /// Goes by the first `size` sampled rows.
    pub fn new(panel: &'a Panel<'a>, column: usize, plan: &'a Plan, size: usize) -> Self {
        Self { panel, column: &panel[column], plan, size: size.min(panel.sample.len()), pair_trails: OnceCell::new() }
    }

    /// What the formula leaves of a row's number.
    #[inline]
    pub fn residual(&self, row: usize) -> i64 {
        match self.plan.formula.terms.is_empty() {
            true => self.column.numbers[row],
            false => {
                self.column.numbers[row].wrapping_sub(self.plan.formula.value(|parent| self.panel[parent].numbers[row]))
            }
        }
    }

    /// What the formula and the divisor leave.
    #[inline]
    fn value(&self, row: usize) -> i64 {
        let residual = self.residual(row);
        self.plan.divisor.map_or(residual, |divisor| divide(residual, self.panel[divisor].numbers[row]).0)
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        (0..self.size).filter(|&place| self.column.is_valid(self.panel.sample[place]))
    }

    fn bits(&self, sample: &[i64]) -> f32 {
        if self.size > GLANCE || self.plan.formula.terms.len() > 1 {
            estimate::bits(sample)
        } else {
            smooth_bits(sample)
        }
    }

    /// Rates the plan with the given grouping in place of its own.
    pub fn rate(&self, grouping: Option<&mut Grouping>) -> Rating {
        let mut rating = match grouping {
            None => self.ungrouped(self.places().collect()),
            Some(Grouping { keys, method: Method::MoveToFront { depth } }) => self.move_to_front(keys, depth),
            Some(Grouping { keys, method: Method::Steps }) => self.steps(keys, |row| self.value(row)),
            Some(Grouping { keys, method: Method::RankSteps }) => {
                let (ranks, ids) = (self.column.ranks.as_deref().unwrap_or_default(), &self.column.groups.ids);
                self.steps(keys, |row| ranks[ids[row] as usize])
            }
        };
        if let Some(divisor) = self.plan.divisor {
            let remainder = |row: usize| divide(self.residual(row), self.panel[divisor].numbers[row]).1;
            rating.bits +=
                self.bits(&self.places().map(|place| remainder(self.panel.sample[place])).collect::<Vec<_>>());
        }
        rating.bits *= self.panel.rows as f32 / self.size as f32;
        rating
    }

    /// The cheaper of coding the values at `places` as they are, and as differences from the row before.
    fn ungrouped(&self, places: Vec<usize>) -> Rating {
        let rows = || places.iter().map(|&place| self.panel.sample[place]);
        let values: Vec<i64> = rows().map(|row| self.value(row)).collect();
        let before =
            |row: usize| (row.saturating_sub(8)..row).rfind(|&row| self.column.is_valid(row)).unwrap_or(row - 1);
        let steps: Vec<i64> =
            rows().zip(&values).map(|(row, value)| value.wrapping_sub(self.value(before(row)))).collect();
        let direct = match self.plan.formula.terms.is_empty() && self.plan.divisor.is_none() {
            true => smooth_bits(&values).min(places.iter().map(|&place| self.column.surprises[place]).sum()),
            false => self.bits(&values),
        };
        match self.bits(&steps) {
            bits if bits < direct * 0.95 => Rating { bits, places, stream: steps },
            _ => Rating { bits: direct, places, stream: values },
        }
    }

    /// The earlier rows of the group of the sampled row at `place`, as far as its trail reaches.
    #[inline]
    fn earlier(&self, keys: &[usize], place: usize) -> impl Iterator<Item = usize> {
        let row = self.panel.sample[place];
        let trail: Trail = match *keys {
            [first, second]
                if self.size > GLANCE
                    && let Some(trails) = self.pair_trails.get_or_init(|| self.panel.pair_trails(first, second)) =>
            {
                trails[place]
            }
            [key, ..] => self.panel[key].trails[place],
            [] => std::array::from_fn(|step| row.checked_sub(step + 1).map_or(NO_ROW, |row| row as u32)),
        };
        let second = keys.get(1).map(|&key| self.panel[key].numbers);
        let rows = trail.into_iter().take_while(|&other| other != NO_ROW).map(|other| other as usize);
        rows.filter(move |&other| second.is_none_or(|key| key[other] == key[row]) && self.column.is_valid(other))
    }

    fn steps(&self, keys: &[usize], value: impl Fn(usize) -> i64) -> Rating {
        let (mut heads, mut places, mut stream) = (Vec::new(), Vec::new(), Vec::new());
        for place in self.places() {
            match self.earlier(keys, place).next() {
                Some(before) => {
                    places.push(place);
                    stream.push(value(self.panel.sample[place]).wrapping_sub(value(before)));
                }
                None => heads.push(place),
            }
        }
        Rating { bits: self.bits(&stream) + self.ungrouped(heads).bits, places, stream }
    }

    /// Also sets the best `depth`.
    fn move_to_front(&self, keys: &[usize], depth: &mut usize) -> Rating {
        let (mut missed, mut places, mut stream) = (Vec::new(), Vec::new(), Vec::new());
        for place in self.places() {
            let (value, mut earlier) = (self.value(self.panel.sample[place]), self.earlier(keys, place).peekable());
            if earlier.peek().is_none() {
                missed.push(place);
                continue;
            }
            // A bit for each value passed, by its hash, counts the distinct ones nearly enough.
            let mut passed = 0u64;
            let found = earlier.map(|row| self.value(row)).any(|other| {
                passed |= u64::from(other != value) << ((other as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58);
                other == value
            });
            places.push(place);
            stream.push(if found { passed.count_ones().min(MAX_DEPTH as u32).into() } else { MAX_DEPTH as i64 });
        }
        let heads = missed.len();
        let mut best = (f32::INFINITY, 1);
        for tried in [1, 4, MAX_DEPTH].into_iter().filter(|&tried| self.size > GLANCE || tried == 4) {
            let mut counts = [0; MAX_DEPTH + 1];
            stream.iter().for_each(|&rank| counts[(rank as usize).min(tried)] += 1);
            missed.truncate(heads);
            missed
                .extend(places.iter().zip(&stream).filter(|&(_, &rank)| rank >= tried as i64).map(|(place, _)| place));
            let bits = entropy(&counts) + self.ungrouped(missed.clone()).bits;
            // Deeper lists are slower.
            if bits < best.0 * 0.98 {
                best = (bits, tried);
            }
        }
        *depth = best.1;
        stream.iter_mut().for_each(|rank| *rank = (*rank).min(*depth as i64));
        Rating { bits: best.0, places, stream }
    }
}

/// Rates parents as contexts for a stream, one after another.
pub(super) struct ContextRater<'a> {
    panel: &'a Panel<'a>,
    places: &'a [usize],
    symbols: Vec<u8>,
    /// The joint bucket of the first two contexts, and what it saves.
    known: Vec<u8>,
    known_gain: f32,
    count: usize,
    /// What all the contexts so far save.
    pub gain: f32,
}

impl<'a> ContextRater<'a> {
    pub fn new(panel: &'a Panel<'a>, rating: &'a Rating, contexts: &[usize]) -> Self {
        let (places, symbols) = (&rating.places[..], bucketed(&rating.stream, 12));
        let mut rater =
            Self { panel, places, symbols, known: vec![0; places.len()], known_gain: 0.0, count: 0, gain: 0.0 };
        for &parent in contexts {
            rater.gain += rater.added_gain(parent);
            if rater.count < 2 {
                let ((by_value, values), (by_change, changes)) = (rater.joined(parent, 1), rater.joined(parent, 2));
                (rater.known_gain, rater.known) =
                    if by_value > by_change { (by_value, values) } else { (by_change, changes) };
            }
            rater.count += 1;
        }
        rater
    }

    /// What `parent` would save beyond the contexts so far.
    pub fn added_gain(&self, parent: usize) -> f32 {
        let signals = if self.count == 0 { [0, 2] } else { [1, 2] };
        signals.into_iter().map(|signal| self.joined(parent, signal).0 - self.known_gain).fold(0.0, f32::max)
    }

    fn joined(&self, parent: usize, signal: usize) -> (f32, Vec<u8>) {
        let signal = &self.panel[parent].signals[signal];
        let join = |(&place, &known): (&usize, &u8)| known * COARSE as u8 + signal[place];
        let contexts: Vec<u8> = self.places.iter().zip(&self.known).map(join).collect();
        let population = self.places.len() * self.panel.rows / self.panel.sample.len();
        (context_gain(&self.symbols, &contexts, population), contexts)
    }
}
