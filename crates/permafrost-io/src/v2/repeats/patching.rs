//! Encodes a chunk as the rows that it borrows, the cells in which it differs from those, and its new rows.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::Schema;
use permafrost_format::v2::{Fingerprint, Lineage};
use permafrost_model::{Batch, Chunk, Level, Result, record_batch};
use permafrost_predictors::v2::{Block, Budget, encode_columns, encode_some_columns};
use rayon::prelude::*;

use super::bases;
use super::matcher::{Matches, Window};
use super::profile::Profile;
use super::scout::Lead;
use crate::v2::ArchiveError;
use crate::v2::borrowing::cells::{gather, plain, ticks};
use crate::v2::borrowing::{ColumnPatch, Origins, Shelf, Stream, StreamPatch, encode_spelling};
use crate::v2::chunk::{Coded, CodedColumn, EncodedChunk, Encoder, Proved};

/// Borrowing makes a chunk depend on others, so it must promise to save this share of the chunk, and these bits.
const MIN_SAVED_SHARE: f64 = 0.25;
const MIN_SAVED_BITS: f64 = 4096.0;
/// Where the borrowed rows take less than this share of their bits, no encoding of the whole chunk can do better.
const SURE_SHARE: f64 = 1.0 / 16.0;
/// A column that changes in at most one row of this many seldom changes.
const ROWS_PER_RARE_CHANGE: usize = 4;
/// A spelling's numbers above this are not worth a table that renumbers them.
const MAX_RENUMBERED: usize = 1 << 12;

/// Encodes a chunk for which the scout has a lead, with borrowed rows where that makes it smaller.
pub fn encode(
    chunk: Chunk,
    profile: &Profile,
    lead: &Lead<Fingerprint>,
    encoder: &Encoder,
    shelf: Shelf<'_>,
) -> Result<EncodedChunk> {
    // A damaged base, a limit of the format or two cells with one hash: none keeps the chunk from being stored whole.
    let borrowed = borrow(&chunk.batch, profile, lead, encoder, shelf);
    let borrowed = borrowed.inspect_err(|error| tracing::debug!(%error, "a chunk cannot borrow its rows"));
    let proved = match borrowed.ok().flatten() {
        None => return encoder.encode(chunk),
        Some((borrowed, true)) => borrowed,
        Some((borrowed, false)) => match encoder.lay_out_whole(&chunk.batch)? {
            whole if whole.len() <= borrowed.plain.len() => whole.prove(None)?,
            _ => borrowed,
        },
    };
    drop(chunk.batch);
    encoder.finish(chunk.source, proved, chunk.check)
}

/// The chunk with borrowed rows, and whether that is sure to be its smallest form.
fn borrow(
    batch: &Batch,
    profile: &Profile,
    lead: &Lead<Fingerprint>,
    encoder: &Encoder,
    shelf: Shelf<'_>,
) -> Result<Option<(Proved, bool)>> {
    let batch = &with_plain_columns(batch, profile)?;
    let (names, generation) = bases::choose(&lead.bases, shelf)?;
    let read = |base: &Fingerprint| shelf.read_like(*base, batch.columns.schema_ref());
    let bases = names.iter().map(read).collect::<Result<Vec<_>>>()?;
    let window = Window::new(profile, &bases, batch);
    let keys = Vec::from_iter(lead.keys.iter().map(|&key| &profile.keys[key]));
    let Matches { origins, stored_bits, borrowed_bits } = window.find_matches(&keys, encoder.level);
    let whole_bits = f64::from(profile.row_bits()) * origins.rows as f64;
    if stored_bits - borrowed_bits < (MIN_SAVED_SHARE * whole_bits).max(MIN_SAVED_BITS) {
        return Ok(None);
    }
    let mut listed = origins.clone();
    let lineage = bases::trace(&mut listed, &names, generation, shelf)?;
    if lineage.lenders.len() > Lineage::MAX_LENDERS {
        return Ok(None);
    }
    let mut changed = vec![None; batch.columns.num_columns()];
    for (position, &column) in profile.columns.iter().enumerate() {
        changed[column] = Some(window.changed_rows(&origins, position));
    }
    listed.edited = edited_rows(&changed, origins.borrowed_rows());
    let new_rows = origins.new_rows().map(|row| row as u32).collect();
    let patcher = Patcher { window: &window, matched: &origins, listed: &listed, new_rows, level: encoder.level };
    let coded = patcher.encode(&changed, lineage)?;
    drop(window);
    drop(bases);
    let proved = encoder.lay_out(batch, coded)?.prove(Some(shelf))?;
    if !is_same(batch, &proved.decoded) {
        return Err(ArchiveError::ReadBack { part: "chunk" }.into());
    }
    Ok(Some((proved, borrowed_bits < SURE_SHARE * stored_bits)))
}

fn with_plain_columns(Batch { columns, spelling }: &Batch, profile: &Profile) -> Result<Batch> {
    let unpack = |(column, array): (usize, &ArrayRef)| match profile.columns.binary_search(&column) {
        Ok(_) => plain(array, &Budget::default()),
        Err(_) => Ok(array.clone()),
    };
    let arrays = columns.columns().par_iter().enumerate().map(unpack).collect::<Result<Vec<_>>>()?;
    let fields = columns.schema_ref().fields().iter().zip(&arrays);
    let fields = fields.map(|(field, array)| field.as_ref().clone().with_data_type(array.data_type().clone()));
    let schema = Schema::new_with_metadata(Vec::from_iter(fields), columns.schema_ref().metadata().clone());
    let columns = record_batch(schema.into(), arrays, columns.num_rows()).map_err(ArchiveError::Columns)?;
    Ok(Batch { columns, spelling: spelling.clone() })
}

/// Floats bit for bit.
fn is_same(a: &Batch, b: &Batch) -> bool {
    let mut pairs = a.columns.columns().iter().zip(b.columns.columns());
    a.spelling == b.spelling && pairs.all(|(a, b)| a.to_data() == b.to_data())
}

/// The rows in which any column changes that seldom does.
fn edited_rows(changed: &[Option<Vec<u32>>], borrowed_rows: usize) -> Vec<u32> {
    let rare = changed.iter().flatten().filter(|rows| rows.len() <= borrowed_rows / ROWS_PER_RARE_CHANGE);
    let mut edited = Vec::from_iter(rare.flatten().copied());
    edited.sort_unstable();
    edited.dedup();
    edited
}

struct Patcher<'a> {
    window: &'a Window<'a>,
    /// The same runs, with the window's bases as their lenders and with those of the lineage.
    matched: &'a Origins,
    listed: &'a Origins,
    new_rows: Vec<u32>,
    level: Level,
}

impl<'a> Patcher<'a> {
    /// `changed` has the changed rows of each column that can be borrowed.
    fn encode(&self, changed: &[Option<Vec<u32>>], lineage: Lineage) -> Result<Coded> {
        let patch = |(column, rows): (usize, &Option<Vec<u32>>)| {
            rows.as_ref().map_or(Ok(None), |rows| self.patch(column, rows))
        };
        let patches = changed.par_iter().enumerate().map(patch).collect::<Result<Vec<_>>>()?;
        let (whole, patched): (Vec<usize>, Vec<usize>) = (0..patches.len()).partition(|&at| patches[at].is_none());
        let arrays = self.window.own.columns.columns();
        let of_new_rows = |&column: &usize| gather(&[&arrays[column]], &self.new_rows, &Budget::default());
        let new = patched.iter().map(of_new_rows).collect::<Result<Vec<_>>>()?;
        let (whole, patched) = rayon::join(
            || self.encode_together(&whole, &Vec::from_iter(whole.iter().map(|&column| arrays[column].clone()))),
            || self.encode_together(&patched, &new),
        );
        let mut blocks = [whole?, patched?].concat();
        blocks.sort_by_key(|(column, _)| *column);

        let spelling = self.window.own.spelling.as_ref();
        let code = |((column, mut values), patch): ((usize, Block), Option<ColumnPatch>)| {
            let streams_of = |base| {
                let own = self.window.locate(base, column).filter(|_| changed[column].is_some())?;
                self.window.batch(base).spelling.as_ref()?.columns.get(own)
            };
            let spelling = spelling.map(|own| self.encode_spelling(&own.columns[column], streams_of)).transpose()?;
            let mut start = vec![patch.is_some().into()];
            if let Some(patch) = patch {
                start.extend(patch.encode(self.listed, self.level)?);
                values.summary = format!("earlier rows, else {}", values.summary);
            }
            values.bytes.splice(..0, start);
            Ok(CodedColumn { spelling, values })
        };
        let records_of = |base| Some(&self.window.batch(base).spelling.as_ref()?.records);
        Ok(Coded {
            columns: blocks.into_par_iter().zip(patches).map(code).collect::<Result<_>>()?,
            records: spelling.map(|own| self.encode_spelling(&own.records, records_of)).transpose()?,
            origins: Some((self.listed.encode(&lineage.lenders, self.level)?, lineage)),
        })
    }

    /// Lets the `arrays` of these `columns` lean on each other.
    fn encode_together(&self, columns: &[usize], arrays: &[ArrayRef]) -> Result<Vec<(usize, Block)>> {
        Ok(columns.iter().copied().zip(encode_some_columns(arrays, columns, self.level)?).collect())
    }

    /// The smallest way to say how these `rows` changed. `None` where the column is better stored whole.
    fn patch(&self, column: usize, rows: &[u32]) -> Result<Option<ColumnPatch>> {
        let array = self.window.own.columns.column(column);
        let mut ways = vec![Some(ColumnPatch::new(array, rows, &[])?)];
        if let Some(steps) = self.steps(column, rows).filter(|steps| steps.iter().any(|&step| step != 0)) {
            ways.push(Some(ColumnPatch::new(array, rows, &steps)?));
        }
        if rows.len() > self.matched.borrowed_rows() / ROWS_PER_RARE_CHANGE {
            ways.insert(0, None);
        }
        if ways.len() == 1 {
            return Ok(ways.pop().flatten());
        }
        let size_of = |array: ArrayRef| Result::Ok(encode_columns(&[array], Level::Fast)?[0].bytes.len());
        let new_size = size_of(gather(&[array], &self.new_rows, &Budget::default())?)?;
        let size = |way: &Option<ColumnPatch>| match way {
            Some(patch) => Ok(new_size + patch.encode(self.listed, Level::Fast)?.len()),
            None => size_of(array.clone()),
        };
        let sizes = ways.iter().map(size).collect::<Result<Vec<_>>>()?;
        Ok(ways.into_iter().zip(sizes).min_by_key(|(_, size)| *size).and_then(|(way, _)| way))
    }

    /// By how many ticks each of these `rows` differs from its origin, or 0 where that cannot be said.
    fn steps(&self, column: usize, rows: &[u32]) -> Option<Vec<i64>> {
        let ticks_of = |base| ticks(self.window.array(base, column)?);
        let own = ticks_of(None)?;
        let of_bases = Vec::from_iter((0..self.window.bases.len()).map(Some).map(ticks_of));
        let mut runs = self.matched.runs.iter().peekable();
        let mut step = |row: usize| {
            while runs.next_if(|run| run.rows().end <= row).is_some() {}
            let run = runs.peek()?;
            let earlier = run.lender.map_or(Some(&own), |base| of_bases[base].as_ref())?;
            own(row)?.checked_sub(earlier(run.origin + row - run.row)?)
        };
        Some(rows.iter().map(|&row| step(row as usize).unwrap_or(0)).collect())
    }

    /// `streams_of` gives the list that matches the chunk's `own` in a base, or with `None` in the chunk.
    fn encode_spelling(
        &self,
        own: &[ArrayRef],
        streams_of: impl Fn(Option<usize>) -> Option<&'a Vec<ArrayRef>>,
    ) -> Result<Vec<u8>> {
        let patch = |(position, stream): (usize, &ArrayRef)| {
            let numbers_of =
                |base| Some(&streams_of(base)?.get(position)?.as_primitive_opt::<UInt32Type>()?.values()[..]);
            let patched =
                numbers_of(None).and_then(|own| self.patch_stream(own, |base| numbers_of(base).unwrap_or(&[])));
            patched.unwrap_or_else(|| (stream.clone(), None))
        };
        encode_spelling(&Vec::from_iter(own.iter().enumerate().map(patch)), self.listed, self.level)
    }

    /// `None` unless the stream has a number for each row, and differs from its origins less than from row to row.
    fn patch_stream(&self, own: &[u32], numbers_of: impl Fn(Option<usize>) -> &'a [u32]) -> Option<Stream> {
        let turns = own.windows(2).filter(|pair| pair[0] != pair[1]).count();
        if own.len() > self.matched.rows || turns == 0 {
            return None;
        }
        let at = |numbers: &[u32], row: usize| numbers.get(row).copied().unwrap_or(0);
        let runs = || self.matched.runs.iter().zip(&self.listed.runs);
        let mut votes = Vec::<Votes>::new();
        for (run, lender) in runs().filter_map(|(run, listed)| Some((run, listed.lender?))) {
            votes.resize_with(votes.len().max(lender + 1), Votes::default);
            let earlier = numbers_of(run.lender);
            run.origins()
                .zip(run.rows())
                .for_each(|(origin, row)| votes[lender].add(at(earlier, origin), at(own, row)));
        }
        let renumberings = votes.into_iter().map(Votes::into_renumbering).collect();
        let mut patch = StreamPatch { length: own.len(), renumberings, ..StreamPatch::default() };
        for (run, listed) in runs() {
            let earlier = numbers_of(run.lender);
            for (origin, row) in run.origins().zip(run.rows()).filter(|(_, row)| *row < own.len()) {
                let number = at(earlier, origin);
                if listed.lender.map_or(number, |lender| patch.renumber(lender, number)) != own[row] {
                    patch.rows.push(row as u32);
                    patch.replacements.push(own[row]);
                }
            }
        }
        let new = UInt32Array::from_iter_values(self.new_rows.iter().map_while(|&row| own.get(row as usize).copied()));
        (2 * patch.rows.len() < turns).then(|| (Arc::new(new) as ArrayRef, Some(patch)))
    }
}

/// For each of a lender's numbers, the one that most of its rows have now, if most agree, and its lead in the vote.
#[derive(Default)]
struct Votes(Vec<(u32, usize)>);

impl Votes {
    fn add(&mut self, earlier: u32, number: u32) {
        if earlier as usize >= MAX_RENUMBERED {
            return;
        }
        self.0.extend((self.0.len() as u32..=earlier).map(|same| (same, 0)));
        let (winner, lead) = &mut self.0[earlier as usize];
        if *lead == 0 {
            *winner = number;
        }
        *lead = if *winner == number { *lead + 1 } else { *lead - 1 };
    }

    fn into_renumbering(self) -> Vec<u32> {
        let mut numbers = Vec::from_iter(self.0.into_iter().map(|(winner, _)| winner));
        while numbers.last().is_some_and(|&last| last as usize == numbers.len() - 1) {
            numbers.pop();
        }
        numbers
    }
}
