//! Takes a sound, unencrypted archive of one stripe apart.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use permafrost::{Archive, Keys};
use permafrost_format::v2::{
    BlockEntry, Catalog, ChunkEntry, ChunkHead, ChunkLayout, Cursor, Features, Fingerprint, Frame, Lender, Mark, Put,
    Record, Trailer,
};
use permafrost_predictors::v2::{Budget, decode_streams, unpack_bytes};

use super::sealing::SLOTS;
use super::{BLOCK, CATALOG, CHUNK, ENCRYPTED, KEY_SLOT, LINEAGE, NUMBERS, SPELLED_BLOCK, STREAMS, TEXTS};
use crate::parts::{join, tagged};

const MAX_UNPACKED_BYTES: usize = 1 << 20;

pub struct Contents {
    catalog: Vec<u8>,
    pub chunks: Vec<Chunk>,
}

pub struct Chunk {
    head: ChunkHead,
    fingerprint: Fingerprint,
    pub schema: SchemaRef,
    pub layout: ChunkLayout,
    blocks: Vec<Vec<u8>>,
}

impl Contents {
    pub fn of(file: &[u8]) -> Option<Self> {
        let last = file.len().checked_sub(Mark::LEN)?;
        let stripe = Mark::parse(&file[last..], last as u64).filter(|mark| mark.stripe.start == 0)?.stripe;
        let content = [&file[..stripe.geometry.front], &file[stripe.geometry.back_range()]].concat();
        let payload = |range: std::ops::Range<u64>| Frame::parse(&content[range.start as usize..range.end as usize]);
        let catalog = payload(Trailer::parse(&content).ok()?.catalog.range())?.payload;
        let catalog = unpack_bytes(catalog, MAX_UNPACKED_BYTES).ok()?;
        let archive = Archive::from_object(Arc::new(Bytes::copy_from_slice(file)), &Keys::default()).ok()?;

        let mut chunks = Vec::new();
        for (table, reader) in Catalog::parse(&catalog).ok()?.tables.iter().zip(archive.tables().ok()?) {
            for (entry, info) in ChunkEntry::parse_all(&table.chunks.inline).ok()?.iter().zip(reader.chunks().ok()?) {
                let head = ChunkHead::parse(payload(entry.head.range())?.payload).ok()?;
                let mut layout =
                    ChunkLayout::parse(&unpack_bytes(&head.packed_layout, MAX_UNPACKED_BYTES).ok()?).ok()?;
                let mut stored = &content[entry.head.range().end as usize..];
                let blocks = layout.blocks.drain(..).map(|block| match block {
                    BlockEntry::Inline(bytes) => Some(bytes),
                    BlockEntry::Stored { length, .. } => stored.split_off(..length as usize).map(Vec::from),
                });
                chunks.push(Chunk {
                    blocks: blocks.collect::<Option<_>>()?,
                    head,
                    fingerprint: entry.head.fingerprint,
                    schema: info.schema.clone(),
                    layout,
                });
            }
        }
        Some(Self { catalog, chunks })
    }

    pub fn to_input(&self, flags: u8) -> Vec<u8> {
        let mut parts = vec![vec![flags], tagged(CATALOG, &self.catalog)];
        if flags & ENCRYPTED != 0 {
            parts.extend(SLOTS.iter().rev().map(|slot| tagged(KEY_SLOT, slot)));
        }
        for chunk in &self.chunks {
            let mut head = vec![CHUNK, chunk.head.table as u8, chunk.head.source as u8];
            head.put_varint(chunk.head.first_row);
            ChunkLayout { features: Features::new(), lineage: None, ..chunk.layout.clone() }.put(&mut head);
            head.pop();
            parts.push(head);
            if let Some(mut lineage) = chunk.layout.lineage.clone() {
                for Lender { fingerprint, .. } in &mut lineage.lenders {
                    fingerprint[0] =
                        self.chunks.iter().take_while(|other| other.fingerprint != *fingerprint).count() as u8;
                }
                parts.push(tagged(LINEAGE, lineage.to_bytes()));
            }
            for (at, block) in chunk.blocks.iter().enumerate() {
                let (streams, part) = match chunk.layout.spelling.filter(|_| chunk.layout.lineage.is_none()) {
                    Some(records) if records == at => (&block[..], vec![STREAMS]),
                    Some(_) if at < chunk.layout.columns.len() => {
                        (chunk.column(at).0, tagged(SPELLED_BLOCK, chunk.column(at).1))
                    }
                    _ => (&[][..], tagged(BLOCK, block)),
                };
                parts.extend(stream_parts(streams).chain([part]));
            }
        }
        join(&parts)
    }
}

impl Chunk {
    /// A column's spelling streams and its values.
    pub fn column(&self, at: usize) -> (&[u8], &[u8]) {
        let mut block = Cursor::new(&self.blocks[at], "block");
        (self.layout.spelling.and_then(|_| block.bytes().ok()).unwrap_or_default(), block.rest())
    }
}

fn stream_parts(encoded: &[u8]) -> impl Iterator<Item = Vec<u8>> + use<> {
    decode_streams(encoded, &Budget::default()).unwrap_or_default().into_iter().map(|stream| {
        let mut part = Vec::new();
        if let Some(numbers) = stream.as_primitive_opt::<UInt32Type>() {
            part.push(NUMBERS);
            numbers.values().iter().for_each(|&number| part.put_varint(number.into()));
        } else {
            part.push(TEXTS);
            stream.as_binary::<i32>().iter().flatten().for_each(|text| part.put_bytes(text));
        }
        part
    })
}
