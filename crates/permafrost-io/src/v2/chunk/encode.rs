//! Turns a batch into a chunk that is ready to be placed. All of this runs in the workers.

use arrow_schema::{Fields, SchemaRef};
use bytes::Bytes;
use permafrost_format::v2::{BlockEntry, ChunkLayout, ColumnEntry, FrameKind, Put, Record, Usage, digest};
use permafrost_model::{Batch, Chunk, Level, Projection, Result};
use permafrost_predictors::v2::{encode_columns, encode_streams};

use super::decode;
use crate::v2::sealing::{FrameSealer, Sealer, pack};
use crate::v2::{ArchiveError, bloom, schema, statistics};

/// A block up to this long goes into the head: a digest would add a quarter to it, and a request costs more than
/// reading it unasked.
const MAX_INLINE_LEN: usize = 128;

/// What the workers share.
#[derive(Clone)]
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
    /// Each block as stored. Those that the layout calls inline do not follow the frame.
    pub blocks: Vec<Bytes>,
    pub sealer: FrameSealer,
    pub statistics: Vec<u8>,
    /// How each column is stored.
    pub usage: Vec<Usage>,
}

impl Encoder {
    /// Encodes a chunk, decodes it again and passes that to its check.
    pub fn encode(&self, Chunk { batch, source, check }: Chunk) -> Result<EncodedChunk> {
        let encoded = self.encode_batch(&batch, source)?;
        drop(batch);
        let opened =
            encoded.layout.blocks.iter().zip(&encoded.blocks).enumerate().map(|(index, (entry, block))| match entry {
                BlockEntry::Inline(bytes) => Ok(Some(Bytes::copy_from_slice(bytes))),
                BlockEntry::Stored { .. } => encoded.sealer.open_block(index, block.clone()).map(Some),
            });
        let whole = Projection { columns: (0..encoded.layout.columns.len()).collect(), spelling: true };
        check(&decode(&encoded.layout, &encoded.schema, &opened.collect::<Result<Vec<_>>>()?, &whole)?)?;
        Ok(encoded)
    }

    fn encode_batch(&self, Batch { columns: batch, spelling }: &Batch, source: usize) -> Result<EncodedChunk> {
        if spelling.as_ref().is_some_and(|spelling| spelling.columns.len() != batch.num_columns()) {
            return Err(ArchiveError::Misuse { what: "a spelling has streams for other columns than its batch" }.into());
        }
        let schema = batch.schema();
        let (rows, stored_schema) = (batch.num_rows() as u64, schema::encode(&schema)?);
        let mut layout =
            ChunkLayout { rows, schema: stored_schema, blocks: Vec::new(), spelling: None, columns: Vec::new() };
        let (mut blocks, mut encodings) = (Vec::new(), Vec::new());
        for (column, values) in encode_columns(batch.columns(), self.level)?.into_iter().enumerate() {
            let streams = spelling.as_ref().map(|spelling| encode_streams(&spelling.columns[column], self.level));
            let mut block = Vec::new();
            streams.transpose()?.iter().for_each(|streams| block.put_bytes(streams));
            block.extend_from_slice(&values.bytes);
            blocks.push(block.into());
            encodings.push(name_parents(&values.summary, &values.parents, schema.fields()));
            layout.columns.push(ColumnEntry { parents: values.parents, filter: None });
        }
        let mut add = |block: Vec<u8>| {
            blocks.push(Bytes::from(block));
            blocks.len() - 1
        };
        if let Some(spelling) = spelling {
            layout.spelling = Some(add(encode_streams(&spelling.records, self.level)?));
        }
        for ((entry, field), column) in layout.columns.iter_mut().zip(schema.fields()).zip(batch.columns()) {
            if self.indexes.contains(field.name()) {
                entry.filter = bloom::build(column).map(&mut add);
            }
        }
        let mut chunk = self.seal(source, schema, layout, blocks, statistics::measure(batch.columns()))?;
        chunk.usage.iter_mut().zip(encodings).for_each(|(usage, encoding)| usage.encoding = encoding);
        Ok(chunk)
    }

    /// Seals encoded `blocks` under a new frame key, and lists them in `layout`.
    pub fn seal(
        &self,
        source: usize,
        schema: SchemaRef,
        mut layout: ChunkLayout,
        mut blocks: Vec<Bytes>,
        statistics: Vec<u8>,
    ) -> Result<EncodedChunk> {
        let sealer = self.sealer.new_frame(FrameKind::Chunk)?;
        layout.blocks.clear();
        for (index, block) in blocks.iter_mut().enumerate() {
            layout.blocks.push(if block.len() <= MAX_INLINE_LEN {
                BlockEntry::Inline(block.to_vec())
            } else {
                *block = sealer.seal_block(index, block.clone())?;
                BlockEntry::Stored { length: block.len() as u64, digest: digest(block) }
            });
        }
        let usage_of = |block: &Bytes| Usage { encoding: String::new(), bytes: block.len() as u64 };
        let usage = blocks.iter().take(layout.columns.len()).map(usage_of).collect();
        let packed_layout = pack(&layout.to_bytes(), self.level, "chunk's head")?;
        Ok(EncodedChunk { source, schema, layout, packed_layout, blocks, sealer, statistics, usage })
    }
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
