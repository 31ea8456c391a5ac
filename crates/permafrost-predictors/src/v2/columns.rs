//! A chunk's columns to blocks and back.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use permafrost_model::{Level, Result};
use rayon::prelude::*;

use super::arrays::{Flat, read_column};
use super::encoding::Encoding;
use super::error::CodecError;
use super::limits::Budget;
use super::wire::Reader;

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
    if columns.iter().any(|column| column.len() != columns[0].len()) {
        return Err(CodecError::Misuse("the columns of a chunk differ in length").into());
    }
    let budget = Budget::default();
    let encode = |column| {
        let mut bytes = Vec::new();
        Flat::of_column(column, &budget)?.write(level, &mut bytes)?;
        Ok(Block { bytes, parents: Vec::new(), summary: "plain".into() })
    };
    columns.par_iter().map(encode).collect()
}

/// Decodes, in parallel, every column that is given. The ancestors of each must be among them.
pub fn decode_columns(columns: &[Option<StoredColumn<'_>>], rows: usize) -> Result<Vec<Option<ArrayRef>>> {
    Ok(decode(columns, rows)?.into_iter().map(|column| Some(column?.0)).collect())
}

/// Decodes the columns to find which encodings their blocks use.
pub fn encodings_used(columns: &[Option<StoredColumn<'_>>], rows: usize) -> Result<BTreeSet<Encoding>> {
    Ok(decode(columns, rows)?.into_iter().flatten().flat_map(|column| column.1).collect())
}

type Decoded = (ArrayRef, Vec<Encoding>);

fn decode(columns: &[Option<StoredColumn<'_>>], rows: usize) -> Result<Vec<Option<Decoded>>> {
    let budget = Budget::default();
    let decode = |column: StoredColumn| {
        let mut reader = Reader::new(column.bytes, &budget);
        Ok((read_column(&mut reader, column.data_type, rows)?, reader.finish()?))
    };
    columns.par_iter().map(|column| column.map(decode).transpose()).collect()
}
