//! Format 1.x. An input is a whole file, or the parts of one, which get their lengths, positions and digests here.

use permafrost::{Codec, Container};
use permafrost_format::v1::{Footer, Header, Index, IndexEntry, LENGTH_BYTES, frame, unframe};
use permafrost_format::v2::digest;

use crate::operations::{exercise, with_choices};
use crate::{parts, samples};

/// The header's fields before its schema.
const FIXED_BYTES: usize = 16;

pub fn run(input: &[u8]) -> bool {
    let Some((choice, input)) = input.split_first() else { return false };
    match parts::split(input)[..] {
        [fixed, schema, manifest, labels, index, ref chunks @ ..] => {
            exercise(&assemble([fixed, schema, manifest, labels, index], chunks), *choice)
        }
        _ => exercise(input, *choice),
    }
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

pub fn assemble([fixed, schema, manifest, labels, index]: [&[u8]; 5], chunks: &[&[u8]]) -> Vec<u8> {
    let mut file = [fixed, &counted(schema), &counted(manifest), labels].concat();
    file.extend(digest(&file));
    let Ok(mut entries) = serde_json::from_slice::<Vec<IndexEntry>>(index) else { return file };
    for (entry, chunk) in entries.iter_mut().zip(chunks) {
        entry.byte_offset = file.len() as u64 + LENGTH_BYTES;
        file.extend(frame(chunk, entry).unwrap());
    }
    file.extend(Index(entries).to_bytes().unwrap());
    file
}

pub fn seeds() -> Vec<Vec<u8>> {
    let folders = ["fixtures/1.3", "fixtures/kept", "crates/permafrost-io/src/v1/tests/python"];
    let mut files: Vec<_> = folders.iter().flat_map(|folder| samples::kept(folder, 8000)).collect();
    let whole = files[..4].to_vec();
    files.extend(samples::archives(|_| Container::V1 { codec: Codec::Zstd, predictors: Vec::new() }));
    with_choices(files.iter().filter_map(|file| take_apart(file)).chain(whole))
}

/// The chunks are left uncompressed, unless they are encrypted.
fn take_apart(file: &[u8]) -> Option<Vec<u8>> {
    let slice = |range: std::ops::Range<u64>| &file[range.start as usize..range.end as usize];
    let footer = Footer::parse(&file[file.len() - Footer::BYTES as usize..], file.len() as u64).ok()?;
    let Index(mut entries) = Index::parse(slice(footer.index.clone()), &footer).ok()?;
    let (mut header, _) = Header::parse(slice(0..Index(entries.clone()).header_bytes(&footer))).ok()?;
    let codec = header.encryption.is_none().then(|| Codec::from_id(std::mem::take(&mut header.codec))).flatten();
    let mut chunks = Vec::new();
    for entry in &mut entries {
        let stored = unframe(slice(entry.frame()), entry).ok()?;
        chunks.push(codec.map_or(Ok(stored.to_vec()), |codec| codec.decompress(stored, 1 << 20)).ok()?);
        entry.sha256.clear();
    }
    let (stored, manifest) = (header.to_bytes().ok()?, header.manifest.to_json());
    let labels = FIXED_BYTES + counted(&header.schema).len() + counted(&manifest).len()..stored.len() - 32;
    let index = serde_json::to_vec(&entries).ok()?;
    let head = [stored[..FIXED_BYTES].to_vec(), header.schema, manifest, stored[labels].to_vec(), index];
    Some(parts::join(&[&head[..], &chunks].concat()))
}
