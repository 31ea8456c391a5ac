//! Cuts rows into chunks, and encodes, compresses and checks each. This is the work that runs on every core.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, UInt64Array};
use permafrost_model::{Error, Level, Result};
use rayon::prelude::*;

use super::shape::Shape;
use crate::layout::EVERYONE;
use crate::layout::envelope::Packed;
use crate::read::MAX_CHUNK_ROWS;
use crate::values::key::KeyForm;
use crate::values::statistics::Measured;
use crate::values::{decode, encode};
use crate::{Codec, JazminError};

pub const CHUNK_ROWS: usize = 4096;
const CHUNK_BYTES: usize = 1 << 20;

/// The values of a row's sort columns. Nulls come first.
pub type SortKey<'a> = Vec<Option<KeyForm<'a>>>;

/// Rows of a table, in their stored types.
#[derive(Clone)]
pub struct Rows {
    pub columns: Vec<ArrayRef>,
    pub count: usize,
}

impl Rows {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            columns: self.columns.iter().map(|values| values.slice(rows.start, rows.len())).collect(),
            count: rows.len(),
        }
    }

    /// `parts` is not empty.
    pub fn concat(parts: &[Self]) -> Result<Self> {
        let column = |at: usize| {
            let arrays: Vec<&dyn Array> = parts.iter().map(|part| part.columns[at].as_ref()).collect();
            arrow_select::concat::concat(&arrays)
        };
        let columns = (0..parts[0].columns.len()).map(column).collect::<Result<_, _>>().map_err(JazminError::from)?;
        Ok(Self { columns, count: parts.iter().map(|part| part.count).sum() })
    }

    pub fn take(&self, rows: impl IntoIterator<Item = usize>) -> Result<Self> {
        let rows = UInt64Array::from_iter_values(rows.into_iter().map(|row| row as u64));
        let columns = arrow_select::take::take_arrays(&self.columns, &rows, None).map_err(JazminError::from)?;
        Ok(Self { columns, count: rows.len() })
    }

    /// Each row's values in some ordered columns.
    pub fn keys<'a>(&'a self, shape: &Shape, columns: &[usize]) -> impl Iterator<Item = SortKey<'a>> + use<'a> {
        let mut cells: Vec<_> =
            columns.iter().map(|&at| KeyForm::of_rows(shape.columns[at].kind, &self.columns[at])).collect();
        (0..self.count).map(move |_| cells.iter_mut().map(|cells| cells.next().flatten()).collect())
    }
}

/// Chunks that lack only their place in the file, on which their encryption depends.
pub struct Piece {
    pub rows: Rows,
    pub chunks: Vec<EncodedChunk>,
}

pub struct EncodedChunk {
    pub rows: u32,
    pub partition: String,
    /// One for each group.
    pub parts: Vec<Packed>,
    /// One for each column.
    pub statistics: Vec<Measured>,
}

impl Piece {
    pub fn encode(shape: &Shape, rows: Rows, compression: (Codec, Level)) -> Result<Self> {
        let has_nan = |&at: &usize| {
            let values = &rows.columns[at];
            KeyForm::of_rows(shape.columns[at].kind, values).filter(Option::is_none).count() > values.null_count()
        };
        if !shape.sorted_by.is_empty()
            && (shape.sorted_by.iter().any(has_nan) || !rows.keys(shape, &shape.sorted_by).is_sorted())
        {
            return Err(out_of_order(shape));
        }
        let chunks = cuts(shape, &rows).into_par_iter().map(|cut| encode_chunk(shape, &rows.slice(cut), compression));
        Ok(Self { chunks: chunks.collect::<Result<_>>()?, rows })
    }
}

pub fn out_of_order(shape: &Shape) -> Error {
    let name = |&column: &usize| {
        let how = if shape.columns[column].is_spelled() { " as text, since JAZMIN lacks its type" } else { "" };
        format!("{:?}{how}", shape.name(column))
    };
    let names: Vec<String> = shape.sorted_by.iter().map(name).collect();
    JazminError::OutOfOrder(names.join(", ")).into()
}

/// A chunk ends when it is full, and where the partition changes.
fn cuts(shape: &Shape, rows: &Rows) -> Vec<Range<usize>> {
    let most_rows = shape.chunk_rows.unwrap_or(CHUNK_ROWS).clamp(1, MAX_CHUNK_ROWS);
    let offsets: Vec<&[i32]> = (rows.columns.iter())
        .filter_map(|values| {
            values
                .as_string_opt()
                .map(|text| text.value_offsets())
                .or(values.as_binary_opt().map(|bytes| bytes.value_offsets()))
        })
        .filter(|_| shape.chunk_rows.is_none())
        .collect();
    let is_full = |cut: Range<usize>| {
        offsets.iter().map(|ends| (ends[cut.end] - ends[cut.start]) as usize).sum::<usize>() >= CHUNK_BYTES
    };
    let (mut cuts, mut start) = (Vec::new(), 0);
    while start < rows.count {
        let (limit, partition) = (rows.count.min(start + most_rows), partition_of(shape, rows, start));
        let may_end_early = shape.partition_by.is_some() || is_full(start..limit);
        let ends_before = |&row: &usize| is_full(start..row) || partition_of(shape, rows, row) != partition;
        let end = may_end_early.then(|| (start + 1..limit).find(ends_before)).flatten().unwrap_or(limit);
        cuts.push(std::mem::replace(&mut start, end)..end);
    }
    cuts
}

fn partition_of<'a>(shape: &Shape, rows: &'a Rows, row: usize) -> Cow<'a, str> {
    match shape.partition_by.map(|column| &rows.columns[column]) {
        None => EVERYONE.into(),
        Some(values) if values.is_null(row) => "".into(),
        Some(values) => match values.as_string_opt::<i32>() {
            Some(text) => text.value(row).into(),
            None => values.as_primitive::<Int64Type>().value(row).to_string().into(),
        },
    }
}

fn encode_chunk(shape: &Shape, rows: &Rows, (codec, level): (Codec, Level)) -> Result<EncodedChunk> {
    let mut parts = Vec::new();
    for group in &shape.groups {
        let mut raw = Vec::new();
        group.columns.iter().try_for_each(|&at| encode::encode(&shape.columns[at], &rows.columns[at], &mut raw))?;
        for (&at, stream) in group.columns.iter().zip(decode::split(&raw, group.columns.len())?) {
            if *decode::decode(&shape.columns[at], stream, rows.count)? != *rows.columns[at] {
                return Err(JazminError::Mismatch.into());
            }
        }
        parts.push(Packed::new(&raw, codec, level)?);
    }
    let statistics =
        shape.columns.iter().zip(&rows.columns).map(|(column, values)| Measured::of(column.kind, values)).collect();
    Ok(EncodedChunk { rows: rows.count as u32, partition: partition_of(shape, rows, 0).into(), parts, statistics })
}
