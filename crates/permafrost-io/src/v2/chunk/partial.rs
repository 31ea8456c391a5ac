//! Reads of part of a chunk.

use bytes::Bytes;
use permafrost_format::v2::{ChunkLayout, Cursor};
use permafrost_model::{Projection, Result, Spelling};
use permafrost_predictors::v2::decode_streams;

use super::StoredChunk;

/// For each block, whether `projection` needs it: its columns, their ancestors, the records' spelling, and the
/// origins of borrowed rows.
pub fn needed_blocks(layout: &ChunkLayout, projection: &Projection) -> Vec<bool> {
    let (mut needed, mut pending) = (vec![false; layout.blocks.len()], projection.columns.clone());
    while let Some(column) = pending.pop() {
        if !std::mem::replace(&mut needed[column], true) {
            pending.extend(&layout.columns[column].parents);
        }
    }
    layout.spelling.iter().filter(|_| projection.spelling).for_each(|block| needed[*block] = true);
    layout.lineage.iter().for_each(|_| needed[layout.columns.len()] = true);
    needed
}

/// Decodes the spelling of a chunk that borrows no rows, and no values.
pub fn decode_spelling(chunk: &StoredChunk, blocks: &[Option<Bytes>]) -> Result<Option<Spelling>> {
    let Some(records) = chunk.layout.spelling else { return Ok(None) };
    let budget = chunk.budget();
    let block = |block: usize| blocks[block].as_deref().unwrap_or_default();
    let of_column = |column: usize| decode_streams(Cursor::new(block(column), "column block").bytes()?, &budget);
    Ok(Some(Spelling {
        records: decode_streams(block(records), &budget)?,
        columns: (0..chunk.layout.columns.len()).map(of_column).collect::<Result<_>>()?,
    }))
}
