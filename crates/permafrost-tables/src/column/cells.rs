//! Cells kept as they were written, each distinct one once for as long as that pays.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Span;

/// How many cells are looked at before judging whether they repeat.
const TRIAL_CELLS: usize = 1024;
const MAX_GUESSES: usize = 2048;

/// Byte strings end to end.
#[derive(Clone, Debug)]
pub(crate) struct Strings {
    pub(crate) bytes: Vec<u8>,
    /// One more than there are strings.
    pub(crate) offsets: Vec<i32>,
}

impl Default for Strings {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

impl Strings {
    #[inline]
    pub(crate) fn push(&mut self, string: &[u8]) {
        self.bytes.extend_from_slice(string);
        self.end_string();
    }

    /// Makes one string of the bytes added since the last.
    #[inline]
    pub(crate) fn end_string(&mut self) {
        self.offsets.push(self.bytes.len() as i32);
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub(crate) fn span(&self, index: usize) -> Span {
        Span { start: self.offsets[index] as u32, end: self.offsets[index + 1] as u32 }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        self.span(index).of(&self.bytes)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.offsets.windows(2).map(|ends| &self.bytes[ends[0] as usize..ends[1] as usize])
    }
}

/// A cell's first 16 bytes and last 8. Up to [`SKETCH_BYTES`], cells are told apart by this alone.
#[derive(Clone, Copy)]
struct Sketch {
    words: [u64; 3],
    length: u32,
}

const SKETCH_BYTES: usize = 24;

impl Sketch {
    #[inline(always)]
    fn of(text: &[u8], span: Span) -> Self {
        let cell = span.of(text);
        let head = match text[span.start as usize..].first_chunk() {
            Some(bytes) => u128::from_le_bytes(*bytes) & HEAD_MASKS[cell.len().min(16)],
            None => cell.iter().rev().fold(0, |head, &byte| (head << 8) | u128::from(byte)),
        };
        let tail = cell.last_chunk().filter(|_| cell.len() > 16).map_or(0, |bytes| u64::from_le_bytes(*bytes));
        Self { words: [head as u64, (head >> 64) as u64, tail], length: cell.len() as u32 }
    }

    /// Word by word, so that a fresh sketch is compared while it is still in registers.
    #[inline(always)]
    fn matches(&self, other: &Self) -> bool {
        let ([a, b, c], [x, y, z]) = (self.words, other.words);
        (a ^ x) | (b ^ y) | (c ^ z) | u64::from(self.length ^ other.length) == 0
    }
}

/// For each length, the bits of that many bytes.
const HEAD_MASKS: [u128; 17] = {
    let (mut masks, mut length) = ([0; 17], 1);
    while length <= 16 {
        masks[length] = u128::MAX >> (128 - 8 * length);
        length += 1;
    }
    masks
};

/// A column's cells: `entries` in order of first appearance, and the entry of each row.
#[derive(Default)]
pub(crate) struct Cells {
    pub(super) entries: Strings,
    /// `None` once each row has an entry of its own.
    pub(super) keys: Option<Vec<u32>>,
    /// Each entry's sketch and hash.
    sketches: Vec<(Sketch, u64)>,
    known: HashTable<u32>,
    /// For each value of a hash's low bits, the entry that had it last.
    guesses: Vec<u32>,
    /// The guesses grow with this, since a very wide table has only a few cells of each column at hand.
    wrong_guesses: usize,
    hasher: RandomState,
}

impl From<Strings> for Cells {
    fn from(entries: Strings) -> Self {
        Self { entries, ..Self::default() }
    }
}

impl Cells {
    pub(crate) fn new() -> Self {
        Self { keys: Some(Vec::new()), ..Self::default() }
    }

    /// A cell for each string.
    pub(crate) fn interned(strings: &Strings) -> Self {
        let mut cells = Self::new();
        cells.extend(&strings.bytes, (0..strings.len()).map(|row| strings.span(row)));
        cells
    }

    pub(super) fn rows(&self) -> usize {
        self.keys.as_ref().map_or(self.entries.len(), Vec::len)
    }

    pub(crate) fn extend(&mut self, text: &[u8], mut spans: impl Iterator<Item = Span>) {
        if let Some(mut keys) = self.keys.take() {
            let trial = TRIAL_CELLS.saturating_sub(keys.len());
            keys.extend(spans.by_ref().take(trial).map(|span| self.intern(text, span)));
            if keys.len() != TRIAL_CELLS || self.entries.len() < TRIAL_CELLS * 15 / 16 {
                keys.extend(spans.map(|span| self.intern(text, span)));
                self.keys = Some(keys);
                return;
            }
            self.keys = Some(keys);
            self.stop_interning();
        }
        spans.for_each(|span| self.entries.push(span.of(text)));
    }

    #[inline(always)]
    fn intern(&mut self, text: &[u8], span: Span) -> u32 {
        let (cell, sketch) = (span.of(text), Sketch::of(text, span));
        let [first, second, last] = sketch.words;
        if cell.len() > SKETCH_BYTES {
            return self.find_or_add(cell, self.hasher.hash_one(cell), sketch.words);
        }
        let hash = self.hasher.hash_one((first, second, last));
        // Most columns have so few distinct cells that a guess from the hash alone is nearly always right.
        match self.guesses.get(self.guess_for(hash)) {
            Some(&entry) if self.sketches[entry as usize].0.matches(&sketch) => entry,
            _ => self.find_or_add(cell, hash, [first, second, last]),
        }
    }

    #[inline(always)]
    fn guess_for(&self, hash: u64) -> usize {
        hash as usize & self.guesses.len().wrapping_sub(1)
    }

    #[inline(never)]
    fn find_or_add(&mut self, cell: &[u8], hash: u64, words: [u64; 3]) -> u32 {
        let sketch = Sketch { words, length: cell.len() as u32 };
        let is_same = |&entry: &u32| {
            self.sketches[entry as usize].0.matches(&sketch)
                && (cell.len() <= SKETCH_BYTES || self.entries.get(entry as usize) == cell)
        };
        let entry = self.known.find(hash, is_same).copied().unwrap_or_else(|| {
            let entry = self.entries.len() as u32;
            self.entries.push(cell);
            self.sketches.push((sketch, hash));
            self.known.insert_unique(hash, entry, |&entry| self.sketches[entry as usize].1);
            entry
        });
        self.wrong_guesses += 1;
        self.guesses.resize((4 * self.wrong_guesses).min(MAX_GUESSES).next_power_of_two(), 0);
        let guess = self.guess_for(hash);
        self.guesses[guess] = entry;
        entry
    }

    fn stop_interning(&mut self) {
        if let Some(keys) = self.keys.take() {
            let entries = std::mem::take(&mut self.entries);
            keys.iter().for_each(|&key| self.entries.push(entries.get(key as usize)));
            (self.sketches, self.known, self.guesses) = Default::default();
        }
    }

    /// Joins consecutive runs of rows. Keys remain only if most rows repeat an earlier one.
    pub(super) fn join(parts: Vec<Self>) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        for mut part in parts {
            if let (Some(later), Some(mut keys)) = (&part.keys, whole.keys.take_if(|_| part.keys.is_some())) {
                let entries = (0..part.entries.len()).map(|entry| part.entries.span(entry));
                let renumbered: Vec<u32> = entries.map(|span| whole.intern(&part.entries.bytes, span)).collect();
                keys.extend(later.iter().map(|&key| renumbered[key as usize]));
                whole.keys = Some(keys);
            } else {
                whole.stop_interning();
                part.stop_interning();
                let base = whole.entries.bytes.len() as i32;
                whole.entries.bytes.extend_from_slice(&part.entries.bytes);
                whole.entries.offsets.extend(part.entries.offsets[1..].iter().map(|offset| base + offset));
            }
        }
        if whole.entries.len() * 2 > whole.rows() {
            whole.stop_interning();
        }
        whole
    }

    /// Each entry with the first row that has it.
    pub(super) fn first_appearances(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut row = 0;
        self.entries.iter().enumerate().map(move |(entry, cell)| {
            row = match &self.keys {
                Some(keys) => row + keys[row..].iter().position(|&key| key as usize == entry).unwrap_or(0),
                None => entry,
            };
            (row, cell)
        })
    }
}
