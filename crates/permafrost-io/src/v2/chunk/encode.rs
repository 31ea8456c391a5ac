//! Turns a batch into a chunk that is ready to be placed. All of this runs in the workers.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use arrow_select::take::take;
use bytes::Bytes;
use permafrost_format::v2::{
    BlockEntry, ChunkLayout, ColumnEntry, Feature, Fingerprint, FrameKind, Lender, Lineage, Put, Record, Usage, digest,
};
use permafrost_model::{Batch, Check, Chunk, Level, Projection, Result, Spelling, record_batch};
use permafrost_predictors::v2::{Block, Budget, Encoding, MIN_LIKE_COLUMNS, encode_columns, encode_streams};

use super::allowance::least_stored_len;
use crate::v2::borrowing::{Chain, Part, Shelf, plain_type};
use crate::v2::files::Role;
use crate::v2::sealing::{FrameSealer, Sealer, pack};
use crate::v2::{ArchiveError, bloom, schema, statistics};

/// A block up to this long goes into the head: a digest would add a quarter to it, and a request costs more than
/// reading it unasked.
const MAX_INLINE_LEN: usize = 128;
/// So do all blocks that together are at most this long: one disk sector, which is read whole anyway. Unit tests
/// have small chunks, and need them to have stored blocks.
const MAX_INLINE_CHUNK_LEN: usize = if cfg!(test) { MAX_INLINE_LEN } else { 4096 };

/// What the workers share.
pub struct Encoder {
    pub level: Level,
    pub indexes: Vec<String>,
    pub sealer: Sealer,
}

/// A chunk that lacks only its place in the file.
pub struct EncodedChunk {
    pub source: usize,
    pub schema: SchemaRef,
    pub layout: ChunkLayout,
    pub packed_layout: Vec<u8>,
    /// The blocks that follow the frame, as stored.
    pub stored_blocks: Vec<Bytes>,
    pub sealer: FrameSealer,
    pub statistics: Vec<u8>,
    /// How each column is stored.
    pub usage: Vec<Usage>,
}

/// A batch's columns and spelling as bytes.
pub struct Coded {
    pub columns: Vec<CodedColumn>,
    /// The spelling of the records.
    pub records: Option<Vec<u8>>,
    /// For a chunk that borrows rows.
    pub origins: Option<(Vec<u8>, Lineage)>,
}

pub struct CodedColumn {
    pub spelling: Option<Vec<u8>>,
    pub values: Block,
}

/// A chunk before it is sealed. Its layout lists no blocks yet.
pub struct Plain {
    schema: SchemaRef,
    layout: ChunkLayout,
    blocks: Vec<Option<Bytes>>,
    encodings: Vec<String>,
    statistics: Vec<u8>,
}

/// The same, with what it decodes to.
pub struct Proved {
    pub plain: Plain,
    pub decoded: Batch,
}

impl Plain {
    /// The length of its blocks.
    pub fn len(&self) -> usize {
        self.blocks.iter().flatten().map(Bytes::len).sum()
    }

    /// Decodes it as a reader would, and pads it to pay for that.
    pub fn prove(mut self, shelf: Option<Shelf<'_>>) -> Result<Proved> {
        let budget = Budget::default();
        let all = Projection { columns: (0..self.layout.columns.len()).collect(), spelling: true };
        let part = Part::decode(&self.layout, &self.schema, &self.blocks, &all, &budget)?;
        let decoded = match shelf {
            Some(shelf) => shelf.resolve(&part, &all, &budget)?,
            None => Chain::new(&part, &[]).batch(&all, &budget)?,
        };
        self.layout.features.extend(budget.encodings().filter_map(feature_for));
        self.blocks.extend(padding(&self.blocks, least_stored_len(&budget)).map(Some));
        Ok(Proved { plain: self, decoded })
    }
}

impl EncodedChunk {
    /// Names its lenders by the fingerprints that they have in the archive to which it is copied.
    pub fn rename_lenders(&mut self, renamed: &HashMap<Fingerprint, Fingerprint>, level: Level) -> Result<()> {
        let Some(lineage) = &mut self.layout.lineage else { return Ok(()) };
        for Lender { fingerprint, .. } in &mut lineage.lenders {
            let missing = ArchiveError::Inconsistent { what: "a chunk borrows rows from no earlier one" };
            *fingerprint = *renamed.get(fingerprint).ok_or(missing)?;
        }
        self.packed_layout = pack(&self.layout.to_bytes(), level, "chunk's head")?;
        Ok(())
    }
}

impl Encoder {
    /// Encodes a chunk, decodes it again and passes that to its check.
    pub fn encode(&self, Chunk { batch, source, check }: Chunk) -> Result<EncodedChunk> {
        let plain = self.lay_out_whole(&batch)?;
        drop(batch);
        self.finish(source, plain.prove(None)?, check)
    }

    /// Seals a chunk that passes its check.
    pub fn finish(&self, source: usize, Proved { plain, decoded }: Proved, check: Check) -> Result<EncodedChunk> {
        check(&decoded)?;
        drop(decoded);
        let Plain { schema, layout, blocks, encodings, statistics } = plain;
        let mut chunk = self.seal(source, schema, layout, blocks, statistics)?;
        chunk.usage.iter_mut().zip(encodings).for_each(|(usage, encoding)| usage.encoding = encoding);
        Ok(chunk)
    }

    /// As a chunk that borrows nothing.
    pub fn lay_out_whole(&self, whole: &Batch) -> Result<Plain> {
        let plain = (self.level != Level::Fast).then(|| with_plain_text(whole)).transpose()?.flatten();
        let whole = plain.as_ref().unwrap_or(whole);
        let Batch { columns: batch, spelling } = whole;
        if spelling.as_ref().is_some_and(|spelling| spelling.columns.len() != batch.num_columns()) {
            return Err(ArchiveError::Misuse { what: "a spelling has streams for other columns than its batch" }.into());
        }
        // A block of bytes is compressed already.
        let level = if Role::of(batch.schema_ref()) == Some(Role::Bytes) { Level::Fast } else { self.level };
        let code = |(column, values): (usize, Block)| {
            let spelling = spelling.as_ref().map(|spelling| encode_streams(&spelling.columns[column], self.level));
            Ok(CodedColumn { spelling: spelling.transpose()?, values })
        };
        let columns =
            encode_columns(batch.columns(), level)?.into_iter().enumerate().map(code).collect::<Result<_>>()?;
        let records = spelling.as_ref().map(|spelling| encode_streams(&spelling.records, self.level)).transpose()?;
        self.lay_out(whole, Coded { columns, records, origins: None })
    }

    pub fn lay_out(&self, Batch { columns: batch, spelling }: &Batch, coded: Coded) -> Result<Plain> {
        let fields = batch.schema_ref().fields();
        let (rows, schema) = (batch.num_rows() as u64, schema::encode(batch.schema_ref())?);
        let (mut blocks, mut columns, mut encodings) = (Vec::new(), Vec::new(), Vec::new());
        let mut add = |block: Vec<u8>| {
            blocks.push(Some(Bytes::from(block)));
            blocks.len() - 1
        };
        let role = Role::of(batch.schema_ref());
        for CodedColumn { spelling, values } in coded.columns {
            let mut block = Vec::new();
            spelling.into_iter().for_each(|spelling| block.put_bytes(spelling));
            block.extend_from_slice(&values.bytes);
            add(block);
            encodings.push(name_parents(&values.summary, &values.parents, fields));
            columns.push(ColumnEntry { parents: values.parents, filter: None });
        }
        let for_spelling = spelling.as_ref().and_then(feature_of_spelling);
        let (origins, lineage) = coded.origins.unzip();
        let for_origins = origins.map(&mut add).map(|_| Feature::BorrowedRows);
        let spelling = coded.records.map(&mut add);
        for ((entry, field), column) in columns.iter_mut().zip(fields).zip(batch.columns()) {
            if self.indexes.contains(field.name()) {
                entry.filter = bloom::build(column).map(&mut add);
            }
        }
        let features = [role.map(|_| Feature::Files), for_spelling, for_origins].into_iter().flatten().collect();
        let layout = ChunkLayout { rows, schema, blocks: Vec::new(), spelling, columns, features, lineage };
        Ok(Plain {
            schema: batch.schema(),
            layout,
            blocks,
            encodings,
            statistics: statistics::measure(batch.columns()),
        })
    }

    /// Seals all of a chunk's `blocks` under a new frame key, and lists them in `layout`.
    pub fn seal(
        &self,
        source: usize,
        schema: SchemaRef,
        mut layout: ChunkLayout,
        blocks: Vec<Option<Bytes>>,
        statistics: Vec<u8>,
    ) -> Result<EncodedChunk> {
        let sealer = self.sealer.new_frame(FrameKind::Chunk)?;
        let (mut stored_blocks, mut usage) = (Vec::new(), Vec::new());
        let is_small = blocks.iter().flatten().map(Bytes::len).sum::<usize>() <= MAX_INLINE_CHUNK_LEN;
        layout.blocks.clear();
        for (index, block) in blocks.into_iter().map(Option::unwrap_or_default).enumerate() {
            if index < layout.columns.len() {
                usage.push(Usage { encoding: String::new(), bytes: block.len() as u64 });
            }
            if is_small || block.len() <= MAX_INLINE_LEN {
                layout.blocks.push(BlockEntry::Inline(block.into()));
            } else {
                let stored = sealer.seal_block(index, block)?;
                layout.blocks.push(BlockEntry::Stored { length: stored.len() as u64, digest: digest(&stored) });
                stored_blocks.push(stored);
            }
        }
        let packed_layout = pack(&layout.to_bytes(), self.level, "chunk's head")?;
        Ok(EncodedChunk { source, schema, layout, packed_layout, stored_blocks, sealer, statistics, usage })
    }
}

fn feature_for(encoding: Encoding) -> Option<Feature> {
    match encoding {
        Encoding::Messages => Some(Feature::MessageTemplates),
        _ => (!encoding.is_original()).then_some(Feature::MoreEncodings),
    }
}

/// The batch with plain text for its dictionaries, if it has enough columns of text to share one matrix. A chunk with
/// a spelling may have any types that print its text.
fn with_plain_text(batch: &Batch) -> Result<Option<Batch>> {
    let schema = batch.columns.schema();
    let is_text = |field: &FieldRef| plain_type(field.data_type()) == DataType::Utf8;
    if batch.spelling.is_none() || schema.fields().iter().filter(|field| is_text(field)).count() < MIN_LIKE_COLUMNS {
        return Ok(None);
    }
    let (mut fields, mut columns) = (schema.fields().to_vec(), batch.columns.columns().to_vec());
    for (field, column) in fields.iter_mut().zip(&mut columns).filter(|(field, _)| is_text(field)) {
        if let Some(dictionary) = column.as_any_dictionary_opt() {
            *column = take(dictionary.values(), dictionary.keys(), None).map_err(ArchiveError::Columns)?;
            *field = Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8));
        }
    }
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    let columns = record_batch(schema, columns, batch.columns.num_rows()).map_err(ArchiveError::Columns)?;
    Ok(Some(Batch { columns, spelling: batch.spelling.clone() }))
}

fn feature_of_spelling(spelling: &Spelling) -> Option<Feature> {
    let first_layout = || spelling.records.get(3)?.as_primitive_opt::<UInt32Type>()?.values().first();
    match syntax(spelling)? {
        b"j" => (first_layout() == Some(&0)).then_some(Feature::ImpliedLayouts),
        other => Feature::of_syntax(other),
    }
}

fn syntax(spelling: &Spelling) -> Option<&[u8]> {
    spelling.records.first()?.as_binary_opt::<i32>()?.iter().next()?
}

/// A block of zeros that brings the stored `blocks` up to `least_len`, where they fall short.
fn padding(blocks: &[Option<Bytes>], least_len: usize) -> Option<Bytes> {
    // Only stored blocks count, so a chunk that needs any must be too long to go inline.
    let least_len = if least_len > 0 { least_len.max(MAX_INLINE_CHUNK_LEN + 1) } else { 0 };
    let stored_len: usize = blocks.iter().flatten().map(Bytes::len).filter(|len| *len > MAX_INLINE_LEN).sum();
    (stored_len < least_len).then(|| vec![0; (least_len - stored_len).max(MAX_INLINE_LEN + 1)].into())
}

/// Replaces each `{n}` with the name of the `n`th parent, in one pass so that a name is never read as a placeholder.
fn name_parents(summary: &str, parents: &[usize], fields: &Fields) -> String {
    let named = |piece: &str| {
        let (number, rest) = piece.split_once('}')?;
        Some(format!("{}{rest}", fields.get(*parents.get(number.parse::<usize>().ok()?)?)?.name()))
    };
    let mut pieces = summary.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| text + &named(piece).unwrap_or_else(|| format!("{{{piece}")))
}

#[cfg(test)]
mod tests {
    use arrow_schema::{DataType, Field};

    use super::*;

    #[test]
    fn a_chunk_that_needs_stored_blocks_is_never_all_inline() {
        let blocks = [Some(Bytes::from(vec![1; 20]))];
        assert_eq!(padding(&blocks, 0), None);
        assert!(padding(&blocks, 1).unwrap().len() > MAX_INLINE_CHUNK_LEN);
    }

    #[test]
    fn a_parent_is_named_even_if_its_name_looks_like_a_placeholder() {
        let fields = ["day", "{1}"].map(|name| Field::new(name, DataType::Null, true)).to_vec().into();
        assert_eq!(name_parents("grouped by {0} and {1} {2}", &[1, 0], &fields), "grouped by {1} and day {2}");
    }
}
