//! What the planner knows of each column, at rows that are sampled once for the whole panel.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use permafrost_model::Level;
use rayon::prelude::*;

use super::fitting::Covariances;
use super::rating::Ratings;
use crate::v2::arrays::{Flat, text_of_rows};
use crate::v2::encoding::Encoding;
use crate::v2::estimate::{log2, spread, unit_of};
use crate::v2::groups::{Groups, bounds, ranks_in};
use crate::v2::numbers::buckets::{Buckets, sorted_few};
use crate::v2::numbers::fresh;
use crate::v2::scope::Parent;

/// The earlier rows with the same value, the latest first, then `NO_ROW`s.
pub(super) type Trail = [u32; TRAIL_LEN];
pub(super) const TRAIL_LEN: usize = 20;
pub(super) const NO_ROW: u32 = u32::MAX;

/// A position in the sample.
pub(super) type Place = u16;

/// About what it costs to say where a code first appears, if they do so in order.
const NEW_CODE_BITS: f32 = 3.0;

/// What decoding a column is taken to be worth, in bits a row. Whoever chooses `max` cares only for size.
const TOLL_BITS: f32 = 0.04;
/// A column of fewer rows decodes in a fraction of a millisecond.
const MIN_TOLLED_ROWS: usize = 1 << 15;

/// The buckets of a coarse signal.
pub(super) const COARSE: usize = 5;

pub(super) struct Panel<'a> {
    pub rows: usize,
    /// The sampled rows, none of them the first.
    pub sample: Vec<usize>,
    /// The trail of each if all rows are one group.
    pub row_trails: Vec<Trail>,
    /// `None` for a column whose numbers do not vary.
    profiles: Vec<Option<Profile<'a>>>,
    pub covariances: Vec<Covariances>,
    /// The bits a row that a plan must save for each further column that it makes a reader decode.
    pub toll: f32,
}

pub(super) struct Profile<'a> {
    pub numbers: &'a [i64],
    pub nulls: Option<&'a NullBuffer>,
    pub groups: &'a Groups,
    /// Whether arithmetic on the numbers means anything.
    pub is_quantity: bool,
    /// The rank of each group's value, if the values lie unevenly far apart.
    pub ranks: Option<Vec<i64>>,
    pub valid_places: Vec<Place>,
    /// For each sampled row: its number, its step from the [row before](Self::row_before), the bits that it takes in a
    /// list by frequency, and its trail.
    pub sampled: Vec<i64>,
    pub steps: Vec<i64>,
    pub surprises: Vec<f32>,
    pub trails: Vec<Trail>,
    /// For each sampled row: the fine and the coarse bucket of its number, and the coarse one of its change.
    pub signals: [Vec<u8>; 3],
    pub ratings: Ratings,
}

impl<'a> Panel<'a> {
    pub fn new(flats: &[Flat], columns: &'a [Parent]) -> Self {
        let rows = columns[0].array.len();
        let sample: Vec<usize> =
            spread(rows - 1, (rows / 24).clamp(1024, 4096)).into_iter().map(|row| row + 1).collect();
        let profile = |(flat, column): (&Flat, &'a Parent)| {
            flat.lead()
                .filter(|lead| lead.iter().any(|&value| value != lead[0]))
                .map(|_| Profile::new(flat, column, &sample))
        };
        let profiles = flats.par_iter().zip(columns).with_max_len(1).map(profile).collect();
        let toll = if flats[0].level == Level::Max || rows < MIN_TOLLED_ROWS { 0.0 } else { TOLL_BITS };
        let trail_of =
            |&row: &usize| std::array::from_fn(|step| row.checked_sub(step + 1).map_or(NO_ROW, |row| row as u32));
        let row_trails = sample.iter().map(trail_of).collect();
        let mut panel = Self { rows, sample, row_trails, profiles, covariances: Vec::new(), toll };
        panel.covariances = Covariances::of(&panel);
        panel
    }

    /// The trail of each sampled row among those that agree with it in two columns, if that is quick to find.
    pub fn pair_trails(&self, first: usize, second: usize) -> Option<Vec<Trail>> {
        /// It takes a pass over all the rows, which is then no more than a few times what a rating takes.
        const MAX_ROWS: usize = 1 << 16;
        let (first, second) = (self[first].groups, self[second].groups);
        let pair = |(&left, &right): (&u32, &u32)| i64::from(left) * second.len() as i64 + i64::from(right);
        let pairs = || first.ids.iter().zip(&second.ids).map(pair).collect::<Vec<_>>();
        (self.rows <= MAX_ROWS).then(|| trails(&Groups::of(&pairs()), &self.sample))
    }

    pub fn varying(&self) -> impl Iterator<Item = usize> {
        (0..self.profiles.len()).filter(|&column| self.profiles[column].is_some())
    }
}

impl<'a> std::ops::Index<usize> for Panel<'a> {
    type Output = Profile<'a>;

    fn index(&self, column: usize) -> &Profile<'a> {
        self.profiles[column].as_ref().expect("only columns that vary are planned")
    }
}

impl<'a> Profile<'a> {
    fn new(flat: &Flat, column: &'a Parent, sample: &[usize]) -> Self {
        let (numbers, groups, nulls) = (column.numbers(), column.groups(), column.array.nulls());
        let (sizes, (min, max)) = (groups.sizes(), bounds(&groups.values));
        let places = (max.abs_diff(min) / unit_of(&groups.values).max(1)) as f32 + 1.0;
        let sparseness = log2(places / groups.len() as f32);
        let valid = (numbers.len() - column.array.null_count()) as f32;
        let first_rows = fresh::first_places(numbers);
        let surprise = |&row: &usize| {
            let size = sizes[groups.ids[row] as usize] as f32;
            match &first_rows {
                Some(first_rows) if first_rows.get(numbers[row] as usize) == Some(&row) => NEW_CODE_BITS,
                Some(_) => log2(valid / size).max(0.0) + 2.5 / size,
                None => log2(valid / size).max(0.0) + (sparseness + 2.5) / size,
            }
        };
        let sampled: Vec<i64> = sample.iter().map(|&row| numbers[row]).collect();
        let changes: Vec<i64> = sample.iter().map(|&row| numbers[row].wrapping_sub(numbers[row - 1])).collect();
        let is_text = text_of_rows(&column.array.slice(0, 0)).is_some() && !flat.has_form(Encoding::Printed);
        let mut profile = Self {
            numbers,
            nulls: nulls.filter(|nulls| nulls.null_count() > 0),
            groups,
            is_quantity: !is_text,
            ranks: (sparseness > 1.0 && groups.len() * 8 < numbers.len()).then(|| ranks_in(&groups.ascending())),
            surprises: sample.iter().map(surprise).collect(),
            trails: if groups.len() * 4 < numbers.len() * 3 { trails(groups, sample) } else { Vec::new() },
            signals: [
                bucketed(&sampled, sample.len() / 128 + 8),
                bucketed(&sampled, COARSE),
                bucketed(&changes, COARSE),
            ],
            sampled,
            steps: Vec::new(),
            valid_places: Vec::new(),
            ratings: Ratings::default(),
        };
        profile.steps = sample.iter().map(|&row| numbers[row].wrapping_sub(numbers[profile.row_before(row)])).collect();
        profile.valid_places = (0..).zip(sample).filter(|&(_, &row)| profile.is_valid(row)).map(|(at, _)| at).collect();
        profile
    }

    /// The last row before this one that is not null, unless that is far away.
    pub fn row_before(&self, row: usize) -> usize {
        (row.saturating_sub(8)..row).rfind(|&row| self.is_valid(row)).unwrap_or(row - 1)
    }

    #[inline(always)]
    pub fn is_valid(&self, row: usize) -> bool {
        self.nulls.is_none_or(|nulls| nulls.is_valid(row))
    }

    /// Whether its groups are large enough to be worth grouping by.
    pub fn is_key(&self) -> bool {
        !self.trails.is_empty()
    }
}

pub(super) fn bucketed(sample: &[i64], count: usize) -> Vec<u8> {
    let mut buckets = vec![0; sample.len()];
    Buckets::even(&sorted_few(sample), count).refine(&mut buckets, sample);
    buckets
}

fn trails(groups: &Groups, sample: &[usize]) -> Vec<Trail> {
    let mut latest = vec![NO_ROW; groups.len()];
    let earlier: Vec<u32> =
        groups.ids.iter().zip(0..).map(|(&id, row)| std::mem::replace(&mut latest[id as usize], row)).collect();
    let mut trails: Vec<Trail> = sample.iter().map(|&row| [earlier[row]; _]).collect();
    // One step for all the trails at a time, so that their cache misses overlap.
    for step in 1..TRAIL_LEN {
        for trail in &mut trails {
            trail[step] = earlier.get(trail[step - 1] as usize).copied().unwrap_or(NO_ROW);
        }
    }
    trails
}
