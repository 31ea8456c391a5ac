//! Finds an earlier version of each row of a chunk, among the rows of its bases and its own.

use arrow_array::ArrayRef;
use permafrost_model::{Batch, Level, locate_columns};
use rayon::prelude::*;

use super::profile::{Key, MIN_DISTANCE, Profile};
use crate::v2::borrowing::cells::{NULL_HASH, hash_of, hasher};
use crate::v2::borrowing::{Origins, Run};

/// About what it takes to start a run just beside the end of the last, and anywhere else.
const NEAR_BITS: f32 = 10.0;
const FAR_BITS: f32 = 22.0;
/// Steps from the expected row that are tried without a key: for a row that was added, and for one or two removed.
const NEAR_STEPS: [isize; 3] = [-1, 1, 2];
/// A row of which more than this share has changed is new.
const MAX_CHANGED_SHARE: f32 = 0.7;
/// So is one that has lost more than this share of what most rows keep, in more than one cell of so many.
const MAX_UNUSUAL_SHARE: f32 = 0.4;
const CELLS_PER_UPDATED_CELL: usize = 4;
/// Of the last 32 rows, so many were found where the chunk is repeating itself.
const MIN_RECENT_MATCHES: u32 = 24;

/// The rows of the bases and then those of the chunk, end to end. A place in it is a *position*.
pub struct Window<'a> {
    profile: &'a Profile,
    pub bases: &'a [Batch],
    pub own: &'a Batch,
    /// For each base, where it has each column of the chunk.
    pairings: Vec<Vec<Option<usize>>>,
    /// Where each base starts, and then the chunk.
    starts: Vec<usize>,
    /// For each of the profile's columns, the hash at each position.
    hashes: Vec<Vec<u32>>,
}

/// The rows that a chunk can borrow, and about what that comes to.
pub struct Matches {
    /// Their lenders are the window's bases.
    pub origins: Origins,
    /// What those rows would take if they were stored.
    pub stored_bits: f64,
    /// What their runs and their changes take.
    pub borrowed_bits: f64,
}

/// A row and its origin, with the bits of the jump there and of the cells that differ.
struct Found {
    position: usize,
    earlier: usize,
    jump: f32,
    changed: f32,
}

/// The last position of each value of a key.
struct Index<'a> {
    columns: Vec<&'a [u32]>,
    /// Open addressing. Each holds half of a hash, and a position plus 1.
    slots: Vec<(u32, u32)>,
}

impl<'a> Window<'a> {
    pub fn new(profile: &'a Profile, bases: &'a [Batch], own: &'a Batch) -> Self {
        let pair = |base: &Batch| locate_columns(own.columns.schema_ref(), base.columns.schema_ref());
        let mut starts = vec![0];
        for (index, base) in bases.iter().enumerate() {
            starts.push(starts[index] + base.columns.num_rows());
        }
        let mut window =
            Self { profile, bases, own, pairings: bases.iter().map(pair).collect(), starts, hashes: Vec::new() };
        window.hashes = profile.columns.par_iter().map(|&column| window.hash_column(column)).collect();
        window
    }

    fn hash_column(&self, column: usize) -> Vec<u32> {
        let mut hashes = Vec::with_capacity(self.length());
        for base in (0..self.bases.len()).map(Some).chain([None]) {
            match self.array(base, column) {
                Some(array) => hashes.extend((0..array.len()).map(hasher(array))),
                None => hashes.resize(hashes.len() + self.batch(base).columns.num_rows(), NULL_HASH),
            }
        }
        hashes
    }

    fn own_start(&self) -> usize {
        self.starts[self.bases.len()]
    }

    fn length(&self) -> usize {
        self.own_start() + self.own.columns.num_rows()
    }

    /// A base, or with `None` the chunk.
    pub fn batch(&self, base: Option<usize>) -> &'a Batch {
        base.map_or(self.own, |base| &self.bases[base])
    }

    /// Where that has a column of the chunk.
    pub fn locate(&self, base: Option<usize>, column: usize) -> Option<usize> {
        base.map_or(Some(column), |base| self.pairings[base][column])
    }

    pub fn array(&self, base: Option<usize>, column: usize) -> Option<&'a ArrayRef> {
        Some(self.batch(base).columns.column(self.locate(base, column)?))
    }

    /// The borrowed rows that differ from their origins in one of the profile's columns.
    pub fn changed_rows(&self, origins: &Origins, column: usize) -> Vec<u32> {
        let hashes = &self.hashes[column];
        let mut changed = Vec::new();
        for run in &origins.runs {
            let earlier = &hashes[self.starts[run.lender.unwrap_or(self.bases.len())]..][run.origins()];
            let pairs = hashes[self.own_start()..][run.rows()].iter().zip(earlier).zip(run.rows());
            changed.extend(pairs.filter(|((own, earlier), _)| own != earlier).map(|(_, row)| row as u32));
        }
        changed
    }

    fn changed_bits(&self, position: usize, earlier: usize) -> f32 {
        let columns = self.hashes.iter().zip(&self.profile.bits);
        columns.map(|(hashes, bits)| if hashes[position] == hashes[earlier] { 0.0 } else { *bits }).sum()
    }

    fn is_version(&self, position: usize, earlier: usize) -> bool {
        position < self.length() && self.changed_bits(position, earlier) < MAX_CHANGED_SHARE * self.profile.row_bits()
    }

    /// Goes through the rows once. Each takes the cheapest of the row after the last one's origin, the rows beside
    /// that, and the last rows with the same `keys`.
    pub fn find_matches(&self, keys: &[&Key], level: Level) -> Matches {
        let attributes = self.profile.attributes();
        let attributes = match (level, self.bases) {
            (Level::Fast, _) => &[],
            // Among the many new rows of a first version, the columns' own dictionaries find a single value for less.
            (_, []) => &attributes[..1],
            _ => &attributes[..],
        };
        let all_keys = keys.par_iter().copied().chain(attributes);
        let mut indexes = Vec::from_par_iter(all_keys.map(|key| self.index(key)));
        let row_bits = self.profile.row_bits();
        let mut found = Vec::new();
        let mut expected = None;
        // A bit for each of the last rows, which is set if it was found.
        let mut recent = 0_u32;
        let mut candidates = Vec::new();
        for position in self.own_start()..self.length() {
            // Elsewhere a row that is merely like another is better left to the columns' encodings.
            let is_repeating = recent.count_ones() >= MIN_RECENT_MATCHES;
            let has_key = |earlier: usize| indexes[..keys.len()].iter().any(|index| index.agree(position, earlier));
            let near = |step: isize| {
                let earlier = expected.and_then(|expected: usize| expected.checked_add_signed(step))?;
                (earlier < position && (is_repeating || has_key(earlier))).then_some(earlier)
            };
            candidates.clear();
            candidates.extend(near(0).map(|earlier| (earlier, 0.0)));
            let is_good = |&(earlier, _): &(usize, f32)| self.changed_bits(position, earlier) == 0.0;
            let is_settled = candidates.first().is_some_and(is_good);
            if !is_settled {
                candidates.extend(NEAR_STEPS.into_iter().filter_map(near).map(|earlier| (earlier, NEAR_BITS)));
            }
            for (number, index) in indexes.iter_mut().enumerate() {
                let earlier = index.insert(position).filter(|earlier| position - earlier >= MIN_DISTANCE);
                if let Some(earlier) = earlier.filter(|_| !is_settled && (is_repeating || number < keys.len())) {
                    // The rows that follow share the cost of the jump.
                    let starts_run = number < keys.len() && self.is_version(position + 1, earlier + 1);
                    candidates.push((earlier, if starts_run { NEAR_BITS } else { FAR_BITS }));
                }
            }
            let priced =
                candidates.iter().map(|&(earlier, jump)| (earlier, jump, self.changed_bits(position, earlier)));
            let worthwhile = priced.filter(|&(_, jump, changed)| {
                changed < MAX_CHANGED_SHARE * row_bits && (jump < FAR_BITS || jump + changed < row_bits)
            });
            let best = worthwhile.min_by(|a, b| (a.1 + a.2).total_cmp(&(b.1 + b.2)));
            recent = recent << 1 | u32::from(best.is_some());
            let Some((earlier, jump, changed)) = best else { continue };
            if jump < FAR_BITS || !is_repeating {
                expected = Some(earlier + 1);
            }
            found.push(Found { position, earlier, jump, changed });
        }
        self.matches_among(found)
    }

    /// Leaves out the rows that have changed far more than most. In a table with a row for each place and day, those
    /// are the new days, which the columns' encodings predict better.
    fn matches_among(&self, found: Vec<Found>) -> Matches {
        let row_bits = self.profile.row_bits();
        let mut changes = Vec::from_iter(found.iter().map(|row| row.changed));
        let usual =
            if found.is_empty() { 0.0 } else { *changes.select_nth_unstable_by(found.len() / 2, f32::total_cmp).1 };
        let most = usual + MAX_UNUSUAL_SHARE * (row_bits - usual);
        let is_update = |row: &Found| {
            let changed_cells =
                || self.hashes.iter().filter(|hashes| hashes[row.position] != hashes[row.earlier]).count();
            row.changed <= most || changed_cells() <= self.hashes.len().div_ceil(CELLS_PER_UPDATED_CELL)
        };
        let origins = Origins { rows: self.own.columns.num_rows(), ..Origins::default() };
        let mut matches = Matches { origins, stored_bits: 0.0, borrowed_bits: 0.0 };
        for Found { position, earlier, jump, changed } in found.into_iter().filter(is_update) {
            matches.stored_bits += f64::from(row_bits);
            matches.borrowed_bits += f64::from(jump + changed);
            self.add_match(&mut matches.origins.runs, position, earlier);
        }
        matches
    }

    fn add_match(&self, runs: &mut Vec<Run>, position: usize, earlier: usize) {
        let owner = self.starts.partition_point(|&start| start <= earlier) - 1;
        let lender = (owner < self.bases.len()).then_some(owner);
        let run = Run { row: position - self.own_start(), length: 1, lender, origin: earlier - self.starts[owner] };
        match runs.last_mut() {
            Some(last) if (last.rows().end, last.lender, last.origins().end) == (run.row, lender, run.origin) => {
                last.length += 1;
            }
            _ => runs.push(run),
        }
    }

    /// Of the bases' rows. The first base is the newest, so it comes last.
    fn index(&self, key: &Key) -> Index<'_> {
        let columns = key.iter().map(|&column| &self.hashes[column][..]).collect();
        let mut index = Index { columns, slots: vec![(0, 0); (self.length() * 3 / 2 + 1).next_power_of_two()] };
        for position in self.starts.windows(2).rev().flat_map(|bounds| bounds[0]..bounds[1]) {
            index.insert(position);
        }
        index
    }
}

impl Index<'_> {
    fn agree(&self, position: usize, other: usize) -> bool {
        self.columns.iter().all(|hashes| hashes[position] == hashes[other])
    }

    /// Returns the last position that had the same value.
    fn insert(&mut self, position: usize) -> Option<usize> {
        let hash = hash_of(self.columns.iter().map(|hashes| hashes[position]));
        let check = (hash >> 32) as u32;
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot].1 != 0 && self.slots[slot].0 != check {
            slot = (slot + 1) & mask;
        }
        let (_, last) = std::mem::replace(&mut self.slots[slot], (check, position as u32 + 1));
        (last as usize).checked_sub(1)
    }
}
