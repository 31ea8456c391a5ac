//! Many like columns as one array: the samples of a VCF, the dimensions of a vector, the days of a wide report.
//!
//! The first column's block holds the matrix, and each other's only names that column as its parent. So the columns
//! share one model, and a row's cells can be neighbours.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;
use hashbrown::HashMap;
use permafrost_model::Level;
use rayon::prelude::*;

use super::build::Builder;
use super::parts::Flat;
use super::recast::Recast;
use crate::v2::columns::{self, Block};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::limits::Budget;
use crate::v2::numbers;
use crate::v2::plan::Plan;
use crate::v2::wire::{Put, Reader};

/// Fewer columns cost little each on its own, and are seldom alike.
pub const MIN_LIKE_COLUMNS: usize = 64;
/// Whoever wants one column decodes all the cells of its matrix, which for this many takes some tens of milliseconds.
const MAX_CELLS: usize = 1 << 22;
/// The layouts are compared on at most this many cells.
const TRIAL_CELLS: usize = 1 << 17;
/// Columns on their own are judged by a few runs of neighbours.
const TRIAL_RUNS: usize = 3;
const TRIAL_RUN_LEN: usize = 6;
/// About what a column on its own takes outside its block, for its digest and its parents.
const BLOCK_OVERHEAD: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Columns,
    Rows,
    /// Rows, under the positional Burrows-Wheeler transform.
    SortedRows,
}

/// A column as a matrix would hold it.
struct Candidate {
    /// Its place among the columns that are being encoded, and in its chunk.
    index: usize,
    position: usize,
    /// The header of its recast, if it has one.
    header: Vec<u8>,
    values: ArrayRef,
}

fn is_supported(data_type: &DataType) -> bool {
    data_type.is_primitive() || matches!(data_type, DataType::Utf8 | DataType::Boolean)
}

/// A block for each column that is better off in a matrix.
pub(crate) fn encode_like_columns(
    columns: &[ArrayRef],
    positions: &[usize],
    level: Level,
) -> Result<Vec<Option<Block>>> {
    let (mut blocks, rows) = (vec![None; columns.len()], columns.first().map_or(0, |column| column.len()));
    if level == Level::Fast || columns.len() < MIN_LIKE_COLUMNS || !(1..=MAX_CELLS / MIN_LIKE_COLUMNS).contains(&rows) {
        return Ok(blocks);
    }
    let candidate = |(index, column): (usize, &ArrayRef)| {
        let (header, values) = match Recast::find(column, level) {
            Some((recast @ Recast::Printed(_), values)) => (recast.header(), values),
            _ => (Vec::new(), column.clone()),
        };
        Candidate { index, position: positions[index], header, values }
    };
    let candidates: Vec<Candidate> = columns.par_iter().enumerate().map(candidate).collect();
    let mut kinds = HashMap::<&DataType, Vec<&Candidate>>::new();
    for candidate in candidates.iter().filter(|candidate| is_supported(candidate.values.data_type())) {
        kinds.entry(candidate.values.data_type()).or_default().push(candidate);
    }
    let groups = kinds.values().flat_map(|kind| {
        let matrices = kind.len().div_ceil(MAX_CELLS / rows);
        kind.chunks(kind.len().div_ceil(matrices))
    });
    let groups: Vec<&[&Candidate]> = groups.filter(|group| group.len() >= MIN_LIKE_COLUMNS).collect();
    let encoded = groups.into_par_iter().map(|group| encode_group(group, level)).collect::<Result<Vec<_>>>()?;
    encoded.into_iter().flatten().for_each(|(index, block)| blocks[index] = Some(block));
    Ok(blocks)
}

/// Each column's index and block; none if they are shorter apart.
fn encode_group(group: &[&Candidate], level: Level) -> Result<Vec<(usize, Block)>> {
    let columns: Vec<ArrayRef> = group.iter().map(|candidate| candidate.values.clone()).collect();
    let Some((layout, members)) = choose(&columns)? else { return Ok(Vec::new()) };
    let (leader, columns) = (group[members[0]], Vec::from_iter(members.iter().map(|&member| columns[member].clone())));
    let distances: Vec<i64> = members.iter().map(|&member| (group[member].position - leader.position) as i64).collect();
    let mut bytes = [&leader.header[..], &[Encoding::Matrix as u8]].concat();
    bytes.put_size((layout != Layout::Columns).into());
    bytes.put_size(members.len());
    numbers::write(&distances, &Encoder::new(Level::Default), &mut bytes)?;
    write_cells(&columns, layout, level, &mut bytes)?;
    let member = |&member: &usize| {
        let bytes = [&group[member].header[..], &[Encoding::Member as u8]].concat();
        (group[member].index, Block { bytes, parents: vec![leader.position], summary: "stored with {0}".into() })
    };
    let block = Block { bytes, parents: Vec::new(), summary: "many like columns".into() };
    Ok(members[1..].iter().map(member).chain([(leader.index, block)]).collect())
}

/// The layout that suits a sample best, and the columns that belong in it; `None` if they are shorter apart.
fn choose(columns: &[ArrayRef]) -> Result<Option<(Layout, Vec<usize>)>> {
    let members = alike(columns);
    if members.len() < MIN_LIKE_COLUMNS {
        return Ok(None);
    }
    let (rows, budget) = (columns[0].len(), Budget::default());
    let width = members.len().min(TRIAL_CELLS / rows.min(256));
    let (height, neighbours) = (rows.min(TRIAL_CELLS / width), &members[(members.len() - width) / 2..][..width]);
    let sample = Vec::from_iter(neighbours.iter().map(|&member| columns[member].slice((rows - height) / 2, height)));
    let cost = |layout: Layout| {
        let mut bytes = Vec::new();
        write_cells(&sample, layout, Level::Default, &mut bytes).map(|()| (bytes.len(), layout))
    };
    let costs = [Layout::Columns, Layout::Rows, Layout::SortedRows].into_par_iter().map(cost);
    let best = costs.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(|&(bytes, _)| bytes);
    let Some((together, layout)) = best else { return Ok(None) };
    let mut apart = 0;
    for start in spread(width - TRIAL_RUN_LEN, TRIAL_RUNS) {
        let run = neighbours[start..start + TRIAL_RUN_LEN].iter().map(|&member| &columns[member]);
        // The first of a run has no neighbour to lean on, as nearly every column would.
        let blocks = columns::encode_flats(&mut columns::flatten(run, Level::Default, &budget)?, TRIAL_RUN_LEN)?;
        let sizes = || blocks.iter().map(|block| block.bytes.len() + BLOCK_OVERHEAD);
        apart += sizes().sum::<usize>() - sizes().max().unwrap_or(0);
    }
    let apart = apart as f32 / (TRIAL_RUNS * (TRIAL_RUN_LEN - 1) * rows) as f32;
    let together = together as f32 / (width * height) as f32;
    Ok((together < 0.98 * apart).then_some((layout, members)))
}

/// Leaves out the few columns, such as a key, whose cells are much longer than those of the others.
fn alike(columns: &[ArrayRef]) -> Vec<usize> {
    let size = |column: &ArrayRef| match column.as_string_opt::<i32>() {
        Some(text) => (text.value_offsets()[text.len()] - text.value_offsets()[0]) as usize / text.len(),
        None => 0,
    };
    let sizes: Vec<usize> = columns.iter().map(size).collect();
    let usual = *sizes.clone().select_nth_unstable(sizes.len() / 2).1;
    (0..columns.len()).filter(|&column| sizes[column] <= 2 * usual + 2).collect()
}

fn write_cells(columns: &[ArrayRef], layout: Layout, level: Level, out: &mut Vec<u8>) -> Result<()> {
    let mut cells = concat(&columns.iter().map(Arc::as_ref).collect::<Vec<_>>())?;
    if layout != Layout::Columns {
        cells = transposed(&cells, columns.len())?;
    }
    let plan = if layout == Layout::SortedRows { Plan::for_matrix(columns.len()) } else { Plan::default() };
    Flat::of_column(&cells, level, &Budget::default())?.write(&plan, &[], out)
}

/// The cells of a matrix that has `lines` lines, with its lines turned into columns.
fn transposed(cells: &dyn Array, lines: usize) -> Result<ArrayRef> {
    let length = cells.len() / lines;
    let places = (0..length).flat_map(|place| (0..lines).map(move |line| (line * length + place) as u32));
    Ok(take(cells, &UInt32Array::from_iter_values(places), None)?)
}

/// A decoded matrix.
pub(crate) struct Matrix {
    /// Column after column.
    cells: ArrayRef,
    /// How far each column lies from the first in the chunk.
    distances: Vec<i64>,
}

impl Matrix {
    pub(super) fn read(reader: &mut Reader, data_type: &DataType, rows: usize) -> Result<Self> {
        let (by_rows, width) = (reader.size(1)? == 1, reader.size(usize::MAX)?);
        ensure(is_supported(data_type) && rows > 0 && width > 0, "a matrix is empty or of a nested type")?;
        let distances = numbers::read_detached(reader, width)?;
        ensure(distances.is_sorted_by(|a, b| a < b), "the columns of a matrix are out of order")?;
        let cells = Builder::new(reader).array(data_type, rows.saturating_mul(width))?;
        Ok(Self { cells: if by_rows { transposed(&cells, rows)? } else { cells }, distances })
    }

    pub(super) fn column(&self, distance: usize, data_type: &DataType) -> Result<ArrayRef> {
        let place =
            self.distances.binary_search(&(distance as i64)).ok().filter(|_| self.cells.data_type() == data_type);
        let rows = self.cells.len() / self.distances.len();
        Ok(self.cells.slice(place.ok_or(CodecError::Malformed("a column is not in its matrix"))? * rows, rows))
    }
}
