//! Where each row of a chunk is from.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_buffer::ScalarBuffer;
use permafrost_format::v2::{Cursor, Lender, Put};
use permafrost_model::varint::{unzigzag, zigzag};
use permafrost_model::{Level, Result};
use permafrost_predictors::v2::{Budget, decode_streams, encode_streams};

use super::inconsistent;

/// A jump this short from the run before the last one is a return from a detour, and no coincidence.
const MAX_RETURN: u64 = 8;

/// The rows that a chunk borrows. All others are new.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins {
    pub rows: usize,
    /// In the order of their rows.
    pub runs: Vec<Run>,
    /// Ascending rows among which columns that seldom change count their changes, since those often come together.
    pub edited: Vec<u32>,
}

/// Neighbouring rows that repeat neighbouring rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub row: usize,
    pub length: usize,
    /// The position among the chunk's lenders, or `None` for its own earlier rows.
    pub lender: Option<usize>,
    /// The first row there.
    pub origin: usize,
}

impl Run {
    pub fn rows(&self) -> Range<usize> {
        self.row..self.row + self.length
    }

    pub fn origins(&self) -> Range<usize> {
        self.origin..self.origin + self.length
    }
}

impl Origins {
    pub fn borrowed_rows(&self) -> usize {
        self.runs.iter().map(|run| run.length).sum()
    }

    /// The rows that are in no run.
    pub fn new_rows(&self) -> impl Iterator<Item = usize> {
        let starts = [0].into_iter().chain(self.runs.iter().map(|run| run.rows().end));
        let ends = self.runs.iter().map(|run| run.row).chain([self.rows]);
        starts.zip(ends).flat_map(|(start, end)| start..end)
    }

    /// A value for each row. `new` gives those of the new rows in turn, and `lend` adds those of a lender's run.
    /// `change` is called for each of the ascending `changed` rows with its position among them, before it is copied.
    pub fn fill<T: Copy>(
        &self,
        mut new: impl Iterator<Item = T>,
        lend: impl Fn(usize, Range<usize>, &mut Vec<T>),
        changed: &[u32],
        mut change: impl FnMut(usize, &mut T),
    ) -> Vec<T> {
        let mut changed = changed.iter().map(|&row| row as usize).enumerate().peekable();
        let mut settle = |values: &mut Vec<T>| {
            while let Some((index, row)) = changed.next_if(|(_, row)| *row < values.len()) {
                change(index, &mut values[row]);
            }
        };
        let mut values = Vec::with_capacity(self.rows);
        for run in &self.runs {
            values.extend(new.by_ref().take(run.row - values.len()));
            if let Some(lender) = run.lender {
                lend(lender, run.origins(), &mut values);
            }
            // A run of the chunk's own rows may overlap itself.
            let mut rest = run.origins();
            while values.len() < run.rows().end {
                settle(&mut values);
                let end = rest.end.min(values.len());
                values.extend_from_within(rest.start..end);
                rest.start = end;
            }
        }
        values.extend(new.take(self.rows - values.len()));
        settle(&mut values);
        values
    }

    pub fn encode(&self, lenders: &[Lender], level: Level) -> Result<Vec<u8>> {
        let starts = starts_of(lenders);
        let [mut new_rows, mut lengths, mut anchors, mut jumps]: [Vec<u32>; 4] = Default::default();
        let mut next_row = 0;
        let mut ends = [0_i64; 2];
        for run in &self.runs {
            let start = (starts[run.lender.unwrap_or(lenders.len())] + run.origin) as i64;
            let [from_last, from_earlier] = ends.map(|end| start.abs_diff(end));
            let anchor = usize::from(from_earlier <= MAX_RETURN && from_last > MAX_RETURN);
            new_rows.push((run.row - next_row) as u32);
            lengths.push(run.length as u32 - 1);
            anchors.push(anchor as u32);
            jumps.push(zigzag(start - ends[anchor]) as u32);
            ends = [start + run.length as i64, ends[0]];
            next_row = run.rows().end;
        }
        encode_numbers([new_rows, lengths, anchors, jumps, gaps_of(self.edited.iter().copied())], level)
    }

    pub fn decode(bytes: &[u8], rows: usize, lenders: &[Lender], budget: &Budget) -> Result<Self> {
        let outside = || inconsistent("a chunk borrows rows that are not there");
        let [new_rows, lengths, anchors, jumps, edited] = decode_numbers(bytes, budget)?;
        if [&lengths, &anchors, &jumps].iter().any(|stream| stream.len() != new_rows.len()) || new_rows.len() > rows {
            return Err(outside());
        }
        let starts = starts_of(lenders);
        let mut runs = Vec::with_capacity(new_rows.len());
        let mut next_row = 0_usize;
        let mut ends = [0_i64; 2];
        for index in 0..new_rows.len() {
            let anchor = ends.get(anchors[index] as usize).ok_or_else(outside)?;
            let start = usize::try_from(anchor + unzigzag(jumps[index].into())).map_err(|_| outside())?;
            let owner = starts.partition_point(|&first| first <= start) - 1;
            let run = Run {
                row: next_row.saturating_add(new_rows[index] as usize),
                length: (lengths[index] as usize).saturating_add(1),
                lender: (owner < lenders.len()).then_some(owner),
                origin: start - starts[owner],
            };
            let is_there = match run.lender {
                Some(lender) => run.origin.saturating_add(run.length) <= lenders[lender].rows as usize,
                None => run.origin < run.row,
            };
            next_row = run.row.saturating_add(run.length);
            if !is_there || next_row > rows {
                return Err(outside());
            }
            ends = [start as i64 + run.length as i64, ends[0]];
            runs.push(run);
        }
        Ok(Self { rows, runs, edited: positions_of(&edited, rows)? })
    }

    /// Writes which rows are `changed`, with further `streams` about them.
    pub fn put_changes(&self, changed: &[u32], streams: [Vec<u32>; 2], level: Level, out: &mut Vec<u8>) -> Result<()> {
        let position = |row| self.edited.binary_search(row).ok().map(|position| position as u32);
        let among_edited: Option<Vec<u32>> = changed.iter().map(position).collect();
        out.push(among_edited.is_some().into());
        let gaps = gaps_of(among_edited.as_deref().unwrap_or(changed).iter().copied());
        let [first, second] = streams;
        out.put_bytes(encode_numbers([gaps, first, second], level)?);
        Ok(())
    }

    /// Reads what [`put_changes`](Self::put_changes) wrote.
    pub fn take_changes(&self, input: &mut Cursor<'_>, budget: &Budget) -> Result<(Vec<u32>, [ScalarBuffer<u32>; 2])> {
        let is_among_edited = input.flag()?;
        let [gaps, first, second] = decode_numbers(input.bytes()?, budget)?;
        let changed = match is_among_edited {
            true => positions_of(&gaps, self.edited.len())?.into_iter().map(|at| self.edited[at as usize]).collect(),
            false => positions_of(&gaps, self.rows)?,
        };
        Ok((changed, [first, second]))
    }
}

/// Where each lender's rows begin when all are laid end to end, and then where the chunk's own do.
fn starts_of(lenders: &[Lender]) -> Vec<usize> {
    let mut starts = vec![0_usize];
    for (index, lender) in lenders.iter().enumerate() {
        starts.push(starts[index].saturating_add(lender.rows as usize));
    }
    starts
}

/// For each of some ascending positions, how many are passed over before it.
fn gaps_of(positions: impl Iterator<Item = u32>) -> Vec<u32> {
    positions.scan(0, |next, position| Some(position - std::mem::replace(next, position + 1))).collect()
}

fn positions_of(gaps: &[u32], count: usize) -> Result<Vec<u32>> {
    let mut next = 0_u32;
    let position = |gap: &u32| {
        let position = next.checked_add(*gap).filter(|position| (*position as usize) < count)?;
        next = position.checked_add(1)?;
        Some(position)
    };
    gaps.iter().map(position).collect::<Option<_>>().ok_or_else(|| inconsistent("a changed row is not there"))
}

/// Empty streams at the end are left out.
fn encode_numbers<const N: usize>(streams: [Vec<u32>; N], level: Level) -> Result<Vec<u8>> {
    let count = streams.iter().rposition(|stream| !stream.is_empty()).map_or(0, |last| last + 1);
    let arrays = streams.into_iter().take(count).map(|stream| Arc::new(UInt32Array::from(stream)) as ArrayRef);
    encode_streams(&Vec::from_iter(arrays), level)
}

fn decode_numbers<const N: usize>(bytes: &[u8], budget: &Budget) -> Result<[ScalarBuffer<u32>; N]> {
    let mut streams = std::array::from_fn(|_| Vec::new().into());
    for (stream, array) in streams.iter_mut().zip(decode_streams(bytes, budget)?) {
        *stream = numbers_of(&array).ok_or_else(|| inconsistent("a stream of numbers holds text"))?.clone();
    }
    Ok(streams)
}

pub fn numbers_of(stream: &ArrayRef) -> Option<&ScalarBuffer<u32>> {
    Some(stream.as_primitive_opt::<UInt32Type>()?.values())
}
