//! Turns a chunk's blocks into a batch.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use permafrost_format::v2::{ChunkLayout, Cursor};
use permafrost_model::{Batch, Projection, Result, Spelling, record_batch};
use permafrost_predictors::v2::{Budget, StoredColumn, decode_columns, decode_streams};

use crate::v2::ArchiveError;

/// For each block, whether `projection` needs it: its columns, their ancestors, and the records' spelling.
pub fn needed_blocks(layout: &ChunkLayout, projection: &Projection) -> Vec<bool> {
    let (mut needed, mut pending) = (vec![false; layout.blocks.len()], projection.columns.clone());
    while let Some(column) = pending.pop() {
        if !std::mem::replace(&mut needed[column], true) {
            pending.extend(&layout.columns[column].parents);
        }
    }
    layout.spelling.iter().filter(|_| projection.spelling).for_each(|block| needed[*block] = true);
    needed
}

/// Decodes all of a chunk.
pub fn decode_whole(
    layout: &ChunkLayout,
    schema: &SchemaRef,
    blocks: &[Option<Bytes>],
    budget: &Budget,
) -> Result<Batch> {
    decode(layout, schema, blocks, &Projection { columns: (0..layout.columns.len()).collect(), spelling: true }, budget)
}

/// Decodes `projection` from the opened `blocks`, which include all that it needs.
pub fn decode(
    layout: &ChunkLayout,
    schema: &SchemaRef,
    blocks: &[Option<Bytes>],
    projection: &Projection,
    budget: &Budget,
) -> Result<Batch> {
    let mut values = Vec::new();
    for ((entry, field), block) in layout.columns.iter().zip(schema.fields()).zip(blocks) {
        let mut input = Cursor::new(block.as_deref().unwrap_or_default(), "column block");
        if layout.spelling.is_some() && block.is_some() {
            // The column's spelling comes first.
            input.bytes()?;
        }
        let column = StoredColumn { bytes: input.rest(), parents: &entry.parents, data_type: field.data_type() };
        values.push(block.is_some().then_some(column));
    }
    let rows = usize::try_from(layout.rows).map_err(|_| ArchiveError::TooLarge { part: "chunk" })?;
    let decoded = decode_columns(&values, rows, budget)?;
    let arrays = projection.columns.iter().filter_map(|column| decoded.get(*column)?.clone()).collect();
    let projected = Arc::new(schema.project(&projection.columns).map_err(ArchiveError::Columns)?);
    let columns = record_batch(projected, arrays, rows);
    Ok(Batch {
        columns: columns.map_err(ArchiveError::Columns)?,
        spelling: decode_spelling(layout, blocks, projection, budget)?,
    })
}

/// Decodes the spelling of `projection`, and no values.
pub fn decode_spelling(
    layout: &ChunkLayout,
    blocks: &[Option<Bytes>],
    projection: &Projection,
    budget: &Budget,
) -> Result<Option<Spelling>> {
    let Some(records) = layout.spelling.filter(|_| projection.spelling) else { return Ok(None) };
    let block = |block: usize| blocks[block].as_deref().unwrap_or_default();
    let of_column = |&column: &usize| decode_streams(Cursor::new(block(column), "column block").bytes()?, budget);
    Ok(Some(Spelling {
        records: decode_streams(block(records), budget)?,
        columns: projection.columns.iter().map(of_column).collect::<Result<_>>()?,
    }))
}
