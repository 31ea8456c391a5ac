//! A chunk's columns to blocks and back.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use permafrost_model::{Level, Result};
use rayon::prelude::*;

use super::arrays::{Flat, matrix};
use super::encoding::Encoding;
use super::error::{self, CodecError};
use super::limits::Budget;
use super::plan::{self, Plan};
use super::schedule::decode;

/// A chunk of at most this many numbers and bytes of text takes only milliseconds at `max`, and stored tables would
/// be much of its size, so `default` treats it as `max` does.
const TINY_CHUNK: usize = 1 << 13;

/// One encoded column of a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The bytes to store.
    pub bytes: Vec<u8>,
    /// The columns that must be decoded first. Their order matters.
    pub parents: Vec<usize>,
    /// The plan in words, in which `{n}` stands for the name of `parents[n]`. It holds no cell's value.
    pub summary: String,
}

/// A block as a container hands it back.
#[derive(Clone, Copy, Debug)]
pub struct StoredColumn<'a> {
    /// [`Block::bytes`].
    pub bytes: &'a [u8],
    /// [`Block::parents`].
    pub parents: &'a [usize],
    /// The type of the array that was encoded.
    pub data_type: &'a DataType,
}

/// Encodes columns of equal length, in parallel. The bytes do not depend on the number of threads.
pub fn encode_columns(columns: &[ArrayRef], level: Level) -> Result<Vec<Block>> {
    encode_some_columns(columns, &Vec::from_iter(0..columns.len()), level)
}

/// The same for some of a chunk's columns, which have these ascending `positions` in it.
pub fn encode_some_columns(columns: &[ArrayRef], positions: &[usize], level: Level) -> Result<Vec<Block>> {
    if positions.len() != columns.len() || !positions.is_sorted_by(|a, b| a < b) {
        return Err(CodecError::Misuse("the columns of a chunk are out of order").into());
    }
    if columns.iter().any(|column| column.len() != columns[0].len()) {
        return Err(CodecError::Misuse("the columns of a chunk differ in length").into());
    }
    let (mut blocks, budget) = (matrix::encode_like_columns(columns, positions, level)?, Budget::default());
    let others: Vec<usize> = (0..columns.len()).filter(|&column| blocks[column].is_none()).collect();
    let mut flats = flatten(others.iter().map(|&column| &columns[column]), level, &budget)?;
    if level == Level::Default && flats.iter().map(Flat::weight).sum::<usize>() <= TINY_CHUNK {
        flats.iter_mut().for_each(|flat| flat.level = Level::Max);
    }
    for (&column, mut block) in others.iter().zip(encode_flats(&mut flats, usize::MAX)?) {
        block.parents.iter_mut().for_each(|parent| *parent = positions[others[*parent]]);
        blocks[column] = Some(block);
    }
    Ok(blocks.into_iter().flatten().collect())
}

pub(super) fn flatten<'a>(
    columns: impl IntoIterator<Item = &'a ArrayRef>,
    level: Level,
    budget: &'a Budget,
) -> error::Result<Vec<Flat<'a>>> {
    Vec::from_iter(columns).into_par_iter().map(|column| Flat::of_column(column, level, budget)).collect()
}

/// A block for each column, which may lean on its neighbours in a panel of at most `widest`.
pub(super) fn encode_flats(flats: &mut [Flat], widest: usize) -> error::Result<Vec<Block>> {
    let panel = plan::panel_width(flats.len(), flats.first().map_or(0, Flat::rows)).min(widest);
    let panels = flats.par_chunks_mut(panel).enumerate().map(|(index, flats)| encode_panel(flats, index * panel));
    Ok(panels.collect::<error::Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Encodes neighbouring columns that may lean on each other, of which the first is column `first` of the chunk.
fn encode_panel(flats: &mut [Flat], first: usize) -> error::Result<Vec<Block>> {
    let (mut columns, mut plans) = (Vec::new(), vec![Plan::default(); flats.len()]);
    if flats.len() > 1 && flats[0].level != Level::Fast {
        columns = flats.par_iter().map(Flat::as_parent).collect();
        for column in plan::echoing_templates(flats, &columns) {
            flats[column].give_up_template();
            columns[column] = flats[column].as_parent();
        }
        plans = plan::make(flats, &columns);
    }
    let encode = |(flat, plan): (&Flat, Plan)| {
        let (parents, plan) = plan.into_local();
        let mut bytes = Vec::new();
        flat.write(&plan, &parents.iter().map(|&parent| &columns[parent]).collect::<Vec<_>>(), &mut bytes)?;
        let summary = plan.summary().unwrap_or_else(|| flat.summary().into());
        Ok(Block { bytes, parents: parents.into_iter().map(|parent| first + parent).collect(), summary })
    };
    flats.par_iter().zip(plans).with_max_len(1).map(encode).collect()
}

/// Decodes, in parallel, every column that is given. The ancestors of each must be among them.
pub fn decode_columns(
    columns: &[Option<StoredColumn<'_>>],
    rows: usize,
    budget: &Budget,
) -> Result<Vec<Option<ArrayRef>>> {
    Ok(decode(columns, rows, budget)?.into_iter().map(|column| Some(column?.array)).collect())
}

/// Decodes the columns to find which encodings their blocks use.
pub fn encodings_used(columns: &[Option<StoredColumn<'_>>], rows: usize) -> Result<BTreeSet<Encoding>> {
    let budget = Budget::default();
    decode(columns, rows, &budget)?;
    Ok(budget.encodings().collect())
}
