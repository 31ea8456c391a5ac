//! Which earlier chunks a chunk takes its rows from.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::RecordBatch;
use permafrost_format::v2::{Fingerprint, Lender, Lineage};
use permafrost_model::{ArchiveReader, Result, Scalar, Statistics, locate_columns};

use crate::v2::Reader;
use crate::v2::borrowing::{Chain, Origins, Part, Shelf};

/// Every eighth version repeats the eighth before it, and not the last, so that a chain has at most 7 + 7 links.
const STRIDE: u32 = 8;
/// The version after so many is stored whole again, which bounds what one lost chunk takes along.
const GENERATIONS: u32 = STRIDE * STRIDE;
/// Each is held in memory while rows are matched.
const MAX_BASES: usize = 6;
/// How far back an append looks among the committed chunks.
const MAX_GUESSED_CHUNKS: usize = 4096;
/// An append does not decode a chunk of many times its own rows on a guess, unless that is one of several snapshots.
const MAX_GUESSED_GROWTH: u64 = 4;
/// A chunk is worth a guess, although some column lies apart, if it has this share of its bounds in common.
const MIN_LIKENESS: f32 = 0.4;

/// The chunks to match rows with, and the generation of a chunk that borrows from them.
pub fn choose(found: &[Fingerprint], shelf: Shelf<'_>) -> Result<(Vec<Fingerprint>, u32)> {
    let mut bases = Vec::new();
    let mut generation = None;
    for &chunk in found {
        let outline = shelf.outline(chunk)?;
        let next = outline.lineage.generation.saturating_add(1);
        if next >= GENERATIONS {
            continue;
        }
        generation.get_or_insert(next);
        if !next.is_multiple_of(STRIDE) {
            bases.extend((!bases.contains(&chunk)).then_some(chunk));
            continue;
        }
        for Lender { fingerprint, .. } in &outline.lineage.lenders {
            if shelf.outline(*fingerprint)?.lineage.generation == next - STRIDE && !bases.contains(fingerprint) {
                bases.push(*fingerprint);
            }
        }
    }
    bases.truncate(MAX_BASES);
    Ok((bases, generation.unwrap_or(0)))
}

/// Lists the chunks through which the rows come, and makes the runs name those where they named `bases`.
pub fn trace(origins: &mut Origins, bases: &[Fingerprint], generation: u32, shelf: Shelf<'_>) -> Result<Lineage> {
    let mut known = Vec::<(Fingerprint, Arc<Part>)>::new();
    for &base in bases {
        for chunk in shelf.outline(base)?.lineage.lenders.iter().map(|lender| lender.fingerprint).chain([base]) {
            if known.iter().all(|(other, _)| *other != chunk) {
                known.push((chunk, shelf.outline(chunk)?));
            }
        }
    }
    let known = in_order(known);
    let lender =
        |(fingerprint, part): &(Fingerprint, Arc<Part>)| Lender { fingerprint: *fingerprint, rows: part.rows as u32 };
    let all = Vec::from_iter(known.iter().map(lender));
    let named_in = |lenders: &[Lender]| {
        let position = |base: usize| lenders.iter().position(|lender| lender.fingerprint == bases[base]);
        let mut renamed = origins.clone();
        renamed.runs.iter_mut().for_each(|run| run.lender = run.lender.and_then(position));
        renamed
    };
    let outline = Part::outline(named_in(&all), Lineage { generation, lenders: all.clone() });
    let needed = Chain::new(&outline, &Vec::from_iter(known.into_iter().map(|(_, part)| part))).needed_lenders()?;
    let lenders = Vec::from_iter(all.into_iter().zip(needed).filter(|(_, is_needed)| *is_needed).map(|(own, _)| own));
    *origins = named_in(&lenders);
    Ok(Lineage { generation: if lenders.is_empty() { 0 } else { generation }, lenders })
}

/// Puts each chunk after those of its lenders that are there.
fn in_order(mut waiting: Vec<(Fingerprint, Arc<Part>)>) -> Vec<(Fingerprint, Arc<Part>)> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_waiting = |lender: &Lender| waiting.iter().any(|(chunk, _)| *chunk == lender.fingerprint);
        let ready = waiting.iter().position(|(_, part)| !part.lineage.lenders.iter().any(is_waiting));
        ordered.push(waiting.remove(ready.unwrap_or(0)));
    }
    ordered
}

/// The committed chunk that a new one most likely repeats, by their statistics, among those that are `is_new`.
pub fn guess(reader: &Reader, table: usize, new: &RecordBatch, is_new: impl Fn(usize) -> bool) -> Option<usize> {
    let statistics = Vec::from_iter(new.columns().iter().map(|column| Statistics::of(column)));
    // A snapshot's date is the same in all its rows, and new each time.
    let varying = Vec::from_iter((0..statistics.len()).filter(|&at| statistics[at].min != statistics[at].max));
    let chunks = reader.chunks(table).ok()?;
    let score = |chunk: usize| {
        let columns = locate_columns(new.schema_ref(), &chunks[chunk].schema);
        let of_column =
            |&at: &usize| Some(likeness(&statistics[at], &reader.statistics(table, chunk, columns[at]?).ok()?));
        let scores = Vec::from_iter(varying.iter().filter_map(of_column));
        let sum: f32 = scores.iter().sum();
        // Rows that merely follow the stored ones have some column that lies apart, such as their time or their id.
        let overlaps = !scores.is_empty() && scores.iter().all(|&score| score >= 0.0);
        (overlaps || sum > MIN_LIKENESS * varying.len() as f32).then_some((chunk, sum))
    };
    let recent = (0..chunks.len()).rev().take(MAX_GUESSED_CHUNKS);
    let scores = Vec::from_iter(recent.filter(|&chunk| is_new(chunk)).filter_map(score));
    let best = scores.iter().map(|(_, score)| *score).reduce(f32::max)?;
    // An older version may agree in a column more by chance.
    let likely = || scores.iter().filter(|(_, score)| *score >= best - 1.0).map(|(chunk, _)| *chunk);
    // A source is repeated from its start, and the scout follows it from there.
    let newest_source = chunks[likely().next()?].source;
    let chunk = likely().rfind(|&chunk| chunks[chunk].source == newest_source)?;
    let is_comparable = chunks[chunk].rows <= MAX_GUESSED_GROWTH * new.num_rows() as u64;
    (is_comparable || reader.head(table, chunk).ok()?.layout.lineage.is_some()).then_some(chunk)
}

/// 1 for the same bounds, 0 for others, and -1 where most of the `new` range lies outside the `old`.
fn likeness(new: &Statistics, old: &Statistics) -> f32 {
    let is_below = |low: &Statistics, high: &Statistics| {
        low.max.as_ref().zip(high.min.as_ref()).is_some_and(|(max, min)| max.compare(min) == Some(Ordering::Less))
    };
    let number = |bound: &Option<Scalar>| match bound.as_ref()? {
        Scalar::Instant(nanos) => Some(*nanos as f64),
        other => other.to_f64(),
    };
    let lies_outside = match [&new.min, &new.max, &old.min, &old.max].map(number) {
        [Some(min), Some(max), Some(old_min), Some(old_max)] => 2.0 * (max.min(old_max) - min.max(old_min)) < max - min,
        _ => is_below(new, old) || is_below(old, new),
    };
    if lies_outside { -1.0 } else { f32::from(u8::from(new.min == old.min) + u8::from(new.max == old.max)) / 2.0 }
}
