//! Remembers a sketch of each chunk, in bounded memory, and finds the chunks that a new one repeats.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::profile::MIN_DISTANCE;
use super::sample::{Sample, SampledRows};

/// Holds the sketches of some hundreds of chunks.
const MAX_SKETCH_BYTES: usize = 32 << 20;
/// Two rows with the same key are versions of each other if this share of their bits is the same.
const MIN_AGREEMENT: f32 = 0.4;
/// A chunk that repeats less than this share of its rows is stored as it is.
const MIN_SHARE: f32 = 0.25;
/// With this share found, and for all the noise of a sample, any older chunk has only older versions of the same rows.
const ENOUGH_SHARE: f32 = 0.6;
const MIN_MEETINGS: usize = 3;
/// Reading another chunk is not worth fewer rows.
const MIN_OVERHANG_ROWS: usize = 32;

/// Where to look for a chunk's rows, besides among its own.
pub struct Lead<T> {
    /// The newest first.
    pub bases: Vec<T>,
    /// The positions of one or two of the profile's keys. Each costs a table of all rows.
    pub keys: Vec<usize>,
}

pub struct Scout {
    /// The table and the source of each ticket so far.
    sources: Vec<Option<(usize, usize)>>,
    sketches: BTreeMap<usize, Arc<SampledRows>>,
    /// For the hash of a key, the last ticket that has it, and the position in its sketch.
    index: HashMap<u64, (usize, usize)>,
    bytes: usize,
    /// The first base of the last chunk.
    last_base: Option<usize>,
}

/// A row of the probe, and an earlier version of it in a sketch.
struct Meeting {
    row: usize,
    earlier_row: usize,
}

/// The meetings that a key brought about, and the bits in which their rows agree.
#[derive(Clone, Default)]
struct Yield {
    rows: usize,
    bits: f32,
}

impl Scout {
    /// Starts after the committed chunks, which have these sources.
    pub fn after(sources: impl Iterator<Item = (usize, usize)>) -> Self {
        let sources = sources.map(Some).collect();
        Self { sources, sketches: BTreeMap::new(), index: HashMap::default(), bytes: 0, last_base: None }
    }

    /// Gives the next ticket to a chunk that neither lends nor borrows.
    pub fn pass(&mut self) {
        self.sources.push(None);
    }

    /// Gives the next ticket to a chunk.
    pub fn add(&mut self, source: (usize, usize), sketch: Arc<SampledRows>, lead: Option<&Lead<usize>>) {
        self.last_base = lead.and_then(|lead| lead.bases.first().copied());
        self.sources.push(Some(source));
        self.remember(self.sources.len() - 1, sketch);
    }

    pub fn knows(&self, ticket: usize) -> bool {
        self.sketches.contains_key(&ticket)
    }

    /// The unknown chunks that come next in the source which the last chunk repeated.
    pub fn expected(&self) -> Vec<usize> {
        let after = |base: usize| [base + 1, base + 2].into_iter().filter(move |&next| self.is_beside(base, next));
        self.last_base.into_iter().flat_map(after).filter(|&ticket| !self.knows(ticket)).collect()
    }

    fn is_beside(&self, ticket: usize, other: usize) -> bool {
        self.sources.get(other) == Some(&self.sources[ticket])
    }

    pub fn remember(&mut self, ticket: usize, sketch: Arc<SampledRows>) {
        self.bytes += sketch.bytes();
        while self.bytes > MAX_SKETCH_BYTES && self.forget_one().is_some() {}
        self.index.extend(entries(&sketch).map(|(hash, position)| (hash, (ticket, position))));
        self.sketches.insert(ticket, sketch);
    }

    /// The start of a source is kept longest, since the rest can be followed from there.
    fn forget_one(&mut self) -> Option<()> {
        let is_inner = |ticket: &&usize| **ticket > 0 && self.is_beside(**ticket, **ticket - 1);
        let inner = self.sketches.keys().take(self.sketches.len() / 2).find(is_inner);
        let ticket = *inner.or(self.sketches.keys().next())?;
        let sketch = self.sketches.remove(&ticket)?;
        self.bytes -= sketch.bytes();
        for (hash, position) in entries(&sketch) {
            if self.index.get(&hash) == Some(&(ticket, position)) {
                self.index.remove(&hash);
            }
        }
        Some(())
    }

    /// For the chunk that will have the next ticket.
    pub fn lead(&self, sample: &Sample) -> Option<Lead<usize>> {
        let own_ticket = self.sources.len();
        let sketch_of = |ticket: usize| self.sketches.get(&ticket).unwrap_or(&sample.sketch);
        let (mut meetings, yields) = self.meetings(sample, sketch_of);
        meetings.retain(|_, meetings| meetings.len() >= MIN_MEETINGS);
        let share = |ticket: usize, meetings: &[Meeting]| {
            let sketch = sketch_of(ticket);
            (meetings.len() * sketch.row_count) as f32 / (sample.probe.rows.len() * sketch.rows.len()) as f32
        };
        let own_share = meetings.remove(&own_ticket).map_or(0.0, |meetings| share(own_ticket, &meetings));
        let mut bases = Vec::<usize>::new();
        let mut found = 0.0;
        for (&ticket, meetings) in meetings.iter().rev() {
            if found >= ENOUGH_SHARE && bases.last().is_none_or(|&last| !self.is_beside(last, ticket)) {
                break;
            }
            found += share(ticket, meetings);
            for base in [ticket].into_iter().chain(self.overhangs(ticket, meetings, sample.probe.row_count)) {
                bases.extend((!bases.contains(&base)).then_some(base));
            }
        }
        if found < MIN_SHARE {
            bases.clear();
        }
        // The key whose rows agree best may miss some, and the one that finds most may find mere relatives.
        let best_by = |measure: fn(&Yield) -> f32| {
            let useful = (0..yields.len()).rev().filter(|&key| yields[key].rows >= MIN_MEETINGS);
            useful.max_by(|&a, &b| measure(&yields[a]).total_cmp(&measure(&yields[b])))
        };
        let mut keys =
            Vec::from_iter([best_by(|own| own.bits / own.rows as f32), best_by(|own| own.bits)].into_iter().flatten());
        keys.dedup();
        (found.max(own_share) >= MIN_SHARE).then_some(Lead { bases, keys })
    }

    /// The meetings with each ticket, the chunk's own included, and what each key has yielded.
    fn meetings<'a>(
        &self,
        sample: &Sample,
        sketch_of: impl Fn(usize) -> &'a Arc<SampledRows>,
    ) -> (BTreeMap<usize, Vec<Meeting>>, Vec<Yield>) {
        let Sample { profile, sketch, probe } = sample;
        let own_ticket = self.sources.len();
        let own_index = HashMap::from_iter(entries(sketch).map(|(hash, position)| (hash, (own_ticket, position))));
        let least_bits = MIN_AGREEMENT * profile.bits.iter().take(probe.columns.len()).sum::<f32>();
        let mut pairings = BTreeMap::<usize, Vec<Option<&[u32]>>>::new();
        let mut meetings = BTreeMap::<usize, Vec<Meeting>>::new();
        let mut yields = vec![Yield::default(); probe.keys.len()];
        for (position, &row) in probe.rows.iter().enumerate() {
            for (key, hashes) in probe.keys.iter().enumerate() {
                let found = [&self.index, &own_index].map(|index| index.get(&hashes[position]));
                for &(ticket, earlier) in found.into_iter().flatten() {
                    let earlier_row = sketch_of(ticket).rows[earlier];
                    let pairing = pairings.entry(ticket).or_insert_with(|| pair_columns(probe, sketch_of(ticket)));
                    let columns = probe.columns.iter().zip(pairing.iter()).zip(&profile.bits);
                    let same =
                        columns.filter(|(((_, own), other), _)| other.map(|it| it[earlier]) == Some(own[position]));
                    let bits: f32 = same.map(|(_, bits)| bits).sum();
                    if bits < least_bits || (ticket == own_ticket && row.abs_diff(earlier_row) < MIN_DISTANCE) {
                        continue;
                    }
                    yields[key].rows += 1;
                    yields[key].bits += bits;
                    let meetings = meetings.entry(ticket).or_default();
                    if meetings.last().is_none_or(|last| last.row != row) {
                        meetings.push(Meeting { row, earlier_row });
                    }
                }
            }
        }
        (meetings, yields)
    }

    /// The neighbours of a base into which a chunk of so many `rows` reaches, by too little for a sample to show it.
    fn overhangs(&self, base: usize, meetings: &[Meeting], rows: usize) -> impl Iterator<Item = usize> {
        let base_rows = self.sketches[&base].row_count;
        let starts_before = meetings.first().is_some_and(|first| first.row > first.earlier_row + MIN_OVERHANG_ROWS);
        let ends_after =
            meetings.last().is_some_and(|last| rows - last.row > base_rows - last.earlier_row + MIN_OVERHANG_ROWS);
        let neighbours = [base.checked_sub(1).filter(|_| starts_before), ends_after.then_some(base + 1)];
        neighbours.into_iter().flatten().filter(move |&neighbour| self.is_beside(base, neighbour))
    }
}

/// The hash of each key of each row, with the row's position in the sketch.
fn entries(sketch: &SampledRows) -> impl Iterator<Item = (u64, usize)> {
    sketch.keys.iter().flat_map(|hashes| hashes.iter().copied().zip(0..))
}

/// For each column of the probe, the cells of the sketch's column with its name.
fn pair_columns<'a>(probe: &SampledRows, sketch: &'a SampledRows) -> Vec<Option<&'a [u32]>> {
    let find = |name| sketch.columns.iter().find(|(other, _)| *other == name).map(|(_, cells)| &cells[..]);
    probe.columns.iter().map(|(name, _)| find(*name)).collect()
}
