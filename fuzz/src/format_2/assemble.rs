//! Builds a file of one stripe, without parity, around whatever the parts hold.

use std::iter::from_fn;
use std::mem::take;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, UInt32Array};
use permafrost::Level;
use permafrost_crypto::FrameCipher;
use permafrost_format::v2::{
    BlockEntry, COMMIT_RECORDS, Catalog, ChunkEntry, ChunkHead, Commit, Cursor, Feature, Frame, FrameKind, FrameRef,
    Geometry, Lender, Lineage, Log, Mark, PREAMBLE_LEN, Page, Put, Record, SIGNATURE, Stripe, TableEntry, Trailer,
    checksum, digest,
};
use permafrost_predictors::v2::{Encoding, encode_streams};

use super::sealing::Sealing;
use super::{
    BLOCK, CATALOG, CHUNK, ENCRYPTED, KEY_SLOT, LINEAGE, NUMBERS, SPELLED_BLOCK, STREAMS, TEXTS, UNMATCHED_CATALOG,
    WITH_PAGES, WITHOUT_END,
};

/// A chunk that has been written, with its table and its schema.
type Placed = (usize, ChunkEntry, Vec<u8>);

pub fn assemble(flags: u8, parts: &[&[u8]]) -> Vec<u8> {
    let sealing = if flags & ENCRYPTED == 0 { Sealing::Plain } else { Sealing::Encrypted };
    let header = sealing.header(parts.iter().filter_map(|part| part.strip_prefix(&[KEY_SLOT])));
    let mut content = SIGNATURE.to_vec();
    content.resize(PREAMBLE_LEN, 0);
    header.put(&mut content);
    let chunks = parts.chunk_by(|_, next| next.first() != Some(&CHUNK));
    let mut placed = Vec::new();
    for parts in chunks {
        placed.extend(put_chunk(&mut content, sealing, parts, &placed));
    }

    let mut stored = parts.iter().find_map(|part| part.strip_prefix(&[CATALOG])).unwrap_or_default().to_vec();
    if let Ok(mut catalog) = Catalog::parse(&stored) {
        for (number, table) in catalog.tables.iter_mut().enumerate() {
            let own = placed.iter().filter(|chunk| chunk.0 == number);
            if flags & UNMATCHED_CATALOG == 0 {
                list_chunks(table, own)
            } else {
                point_to_chunks(table, own)
            }
            let logs = [&mut table.chunk_schemas, &mut table.sources, &mut table.chunks, &mut table.statistics];
            for log in logs.into_iter().filter(|_| flags & WITH_PAGES != 0) {
                let frame = put_metadata(&mut content, sealing, FrameKind::Page, &take(&mut log.inline));
                log.pages.push(Page { count: take(&mut log.inline_count), frame });
            }
        }
        stored = catalog.to_bytes();
    }
    let front = content.len();
    let catalog = put_metadata(&mut content, sealing, FrameKind::Catalog, &stored);
    content.extend(Trailer { header, parity_percent: 0, runs: Vec::new(), catalog }.to_bytes());
    let mut file = stripe(&content, front);
    file.truncate(if flags & WITHOUT_END == 0 { file.len() } else { front });
    file
}

fn put_chunk(content: &mut Vec<u8>, sealing: Sealing, parts: &[&[u8]], earlier: &[Placed]) -> Option<Placed> {
    let mut input = Cursor::new(parts[0].strip_prefix(&[CHUNK])?, "chunk");
    let ([table, source], first_row) = (input.array().ok()?.map(usize::from), input.varint().ok()?);
    let (mut layout, mut blocks) = (input.rest().to_vec(), blocks(&parts[1..]));
    let cipher = sealing.cipher(FrameKind::Chunk);
    if let Some(cipher) = &cipher {
        blocks.iter_mut().enumerate().for_each(|(index, block)| *block = cipher.seal_block(index, block).unwrap());
    }
    let (rows, schema) = (input.varint().ok()?, input.bytes().ok()?.to_vec());
    layout.put_list(&blocks, |block, out| {
        BlockEntry::Stored { length: block.len() as u64, digest: digest(block) }.put(out);
    });
    if let Some(mut lineage) = parts.iter().find_map(|part| Lineage::parse(part.strip_prefix(&[LINEAGE])?).ok()) {
        for Lender { fingerprint, .. } in &mut lineage.lenders {
            *fingerprint =
                earlier.get(usize::from(fingerprint[0])).map_or(*fingerprint, |chunk| chunk.1.head.fingerprint);
        }
        layout.push(b'F');
        layout.put_list(&[Feature::BorrowedRows], |feature, out| out.put_bytes(feature.name()));
        lineage.put(&mut layout);
    }
    let head = ChunkHead { offset: content.len() as u64, table, source, first_row, packed_layout: packed(&layout) };
    let (head, blocks) = (put_frame(content, cipher, FrameKind::Chunk, head.to_bytes()), blocks.concat());
    content.extend(&blocks);
    Some((table, ChunkEntry { head, blocks_len: blocks.len() as u64, rows, source, schema: 0 }, schema))
}

fn blocks(parts: &[&[u8]]) -> Vec<Vec<u8>> {
    let (mut blocks, mut streams) = (Vec::new(), Vec::<ArrayRef>::new());
    let encoded = |streams: &mut Vec<_>| encode_streams(&take(streams), Level::Fast).unwrap();
    for (tag, bytes) in parts.iter().filter_map(|part| part.split_first()) {
        let mut input = Cursor::new(bytes, "stream");
        match *tag {
            NUMBERS => streams.push(Arc::new(UInt32Array::from_iter_values(from_fn(|| input.varint().ok())))),
            TEXTS => streams.push(Arc::new(from_fn(|| input.bytes().ok().map(Some)).collect::<BinaryArray>())),
            BLOCK => blocks.push(bytes.to_vec()),
            SPELLED_BLOCK => blocks.push([&Record::to_bytes(&encoded(&mut streams)), bytes].concat()),
            STREAMS => blocks.push(encoded(&mut streams)),
            _ => {}
        }
    }
    blocks
}

/// Makes a table's entry agree with its chunks in every way.
fn list_chunks<'a>(table: &mut TableEntry, chunks: impl Iterator<Item = &'a Placed>) {
    (table.rows, table.chunks, table.chunk_schemas) = Default::default();
    for (number, (_, entry, schema)) in chunks.enumerate() {
        table.rows = table.rows.wrapping_add(entry.rows);
        table.chunks.push(&ChunkEntry { schema: number, ..*entry });
        table.chunk_schemas.push(schema);
    }
}

/// Mends only the references.
fn point_to_chunks<'a>(table: &mut TableEntry, chunks: impl Iterator<Item = &'a Placed>) {
    let claimed = ChunkEntry::parse_all(&table.chunks.inline).unwrap_or_default();
    let mut log = Log::default();
    claimed
        .iter()
        .zip(chunks)
        .for_each(|(claimed, (_, real, _))| log.push(&ChunkEntry { head: real.head, ..*claimed }));
    table.chunks.inline = log.inline;
}

/// Packed metadata that is stored as it is.
fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_size(bytes.len());
    out.push(Encoding::Stored as u8);
    out.extend(bytes);
    out
}

fn put_metadata(content: &mut Vec<u8>, sealing: Sealing, kind: FrameKind, bytes: &[u8]) -> FrameRef {
    put_frame(content, sealing.cipher(kind), kind, packed(bytes))
}

fn put_frame(content: &mut Vec<u8>, cipher: Option<FrameCipher>, kind: FrameKind, mut payload: Vec<u8>) -> FrameRef {
    if let Some(cipher) = cipher {
        payload = cipher.seal_payload(&payload).unwrap();
    }
    let (stored, frame) = Frame::build(kind, &payload, content.len() as u64);
    content.extend(stored);
    frame
}

fn stripe(content: &[u8], front: usize) -> Vec<u8> {
    let geometry = Geometry { front, back: content.len() - front, shard: Geometry::MAX_SHARD, parity: 0 };
    let mark = Mark { stripe: Stripe { start: 0, geometry }, digest: digest(content) }.to_bytes();
    let mut file = content[..front].to_vec();
    file.resize(geometry.stored_len(), 0);
    file[COMMIT_RECORDS].copy_from_slice(&Commit::Empty.to_bytes().repeat(2));
    file[geometry.back_range()].copy_from_slice(&content[front..]);
    geometry.marks().into_iter().for_each(|range| file[range].copy_from_slice(&mark));
    for shard in 0..geometry.data_shards() {
        file[geometry.data_checksum(shard)].copy_from_slice(&checksum(&content[geometry.data_shard(shard)]));
    }
    file
}
