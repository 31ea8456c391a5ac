//! JAZMIN. An input is a whole file, whose checksums are made right here.

use std::fs;

use permafrost::jzm::{self, Codec, FileLabel, Index, IndexKind, Layout, PageForm, Rewrite, Settings};
use permafrost::{Archive, Container, Keys, Place, Predicate};
use permafrost_format::v2::checksum;

use crate::operations::{exercise, with_choices};
use crate::samples;

pub const PREAMBLE_BYTES: usize = 64;
const ENVELOPE_BYTES: usize = 16;
const TRAILER_FIELD_BYTES: usize = 36;
const MAGIC: &[u8] = b"JZM1";

pub fn run(input: &[u8]) -> bool {
    let Some((choice, file)) = input.split_first() else { return false };
    let mut file = file.to_vec();
    let mut rest = file.get_mut(PREAMBLE_BYTES..);
    while let Some(section) = rest {
        rest = mend_checksum(section);
    }
    exercise(&file, *choice)
}

/// Mends the trailer or the section at the start of `bytes`, and returns what follows it.
fn mend_checksum(bytes: &mut [u8]) -> Option<&mut [u8]> {
    if bytes.get(TRAILER_FIELD_BYTES + 4..).is_some_and(|end| end.starts_with(MAGIC)) {
        let (fields, rest) = bytes.split_at_mut(TRAILER_FIELD_BYTES);
        rest[..4].copy_from_slice(&checksum(fields));
        return Some(&mut rest[4 + MAGIC.len()..]);
    }
    let (envelope, rest) = bytes.split_at_mut_checked(ENVELOPE_BYTES)?;
    let length = u32::from_le_bytes(envelope[8..12].try_into().ok()?);
    let (payload, rest) = rest.split_at_mut_checked(length as usize)?;
    envelope[12..].copy_from_slice(&checksum(payload));
    Some(rest)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let kept = samples::kept("crates/permafrost-jazmin/src/tests/library", 8000);
    let with_index = |kind, pages| {
        samples::archives(move |column| {
            let layout = Layout { indexes: vec![Index { column: column.into(), kind }], ..Layout::default() };
            Container::Jazmin(Settings { codec: Some(Codec::None), pages, layout, ..Settings::default() })
        })
    };
    let plain = samples::archives(|_| Container::Jazmin(Settings { codec: Some(Codec::None), ..Settings::default() }));
    let indexed = [
        with_index(IndexKind::Sorted, PageForm::Plain),
        with_index(IndexKind::Sorted, PageForm::Deltas),
        with_index(IndexKind::Trigram, PageForm::Plain),
    ]
    .concat();
    let changed: Vec<_> = kept.iter().chain(indexed.iter().step_by(4)).filter_map(|file| change(file)).collect();
    with_choices([kept, plain, indexed, changed].concat())
}

/// The file without compression, and with an embedded file and a deletion appended.
fn change(file: &[u8]) -> Option<Vec<u8>> {
    let (folder, keys) = (tempfile::tempdir().ok()?, Keys::default());
    let path = folder.path().join("archive");
    let place = fs::write(&path, file).ok().map(|()| Place::from(&path))?;
    jzm::compact(&place, &keys, &Rewrite { codec: Some(Codec::None), ..Rewrite::default() }).ok()?;
    let schema = Archive::open(&place, &keys).ok()?.tables().ok()?.first()?.table().schema.clone();
    let nulls = Predicate::from_sql(&format!("\"{}\" IS NULL", schema.fields().first()?.name())).ok()?;
    let _ = jzm::delete(&place, &keys, None, &nulls);
    let label = FileLabel { path: "notes/a.txt".into(), media_type: "text/plain".into(), groups: Vec::new() };
    jzm::edit(&place, &keys, |writer| writer.add_file(label, &bytes::Bytes::from("ice"))).ok()?;
    fs::read(path).ok()
}
