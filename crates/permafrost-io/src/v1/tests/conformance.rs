//! The specification's checklist, and files that must be refused.

use std::sync::Arc;

use arrow_array::{Float64Array, Int64Array};
use permafrost_crypto::Keyring;
use permafrost_format::v1::Version;
use permafrost_model::ArchiveReader;
use permafrost_model::ErrorKind::{Damaged, Key, Limit, Unsupported};
use permafrost_store::LoggedObject;

use super::support::*;
use crate::v1::Reader;

fn plain() -> Vec<u8> {
    tiny(Keyring::default()).to_vec()
}

fn flipped(at: usize) -> Vec<u8> {
    let mut archive = plain();
    archive[at] ^= 1;
    archive
}

#[test]
fn must_verify_the_magic_before_reading_any_other_field() {
    let object = Arc::new(LoggedObject::new(bytes::Bytes::from(flipped(0))));
    assert_fails(Reader::open(object.clone(), &Keyring::default()), Unsupported, "does not start with PRMS");
    assert!(object.take_reads().iter().all(|read| read.end <= Version::PREFIX_BYTES));
}

#[test]
fn must_verify_the_eof_magic_before_declaring_the_file_intact() {
    assert_fails(open(flipped(plain().len() - 1), &Keyring::default()), Damaged, "does not end with SMRP");
}

#[test]
fn must_verify_the_header_sha256_before_using_any_header_field() {
    let (flags, schema_length) = (6, 16);
    for at in [flags, schema_length] {
        assert_fails(thaw(flipped(at)), Damaged, "the header is damaged: it does not match its SHA-256");
    }
}

#[test]
fn must_verify_each_chunk_sha256_before_decompressing_that_chunk() {
    let entry = &Parts::of(&plain()).index.0[1];
    let place = format!("chunk 1 (bytes {} to {})", entry.frame().start, entry.frame().end);
    let reader = open(flipped(entry.byte_offset as usize), &Keyring::default()).unwrap();
    assert_fails(read_all(&reader), Damaged, &format!("{place}: the chunk is damaged: it does not match its SHA-256"));
    assert_eq!(reader.find_damage().unwrap().into_iter().map(|damage| damage.place).collect::<Vec<_>>(), [place]);
}

#[test]
fn must_verify_the_index_sha256_before_using_the_sparse_index() {
    assert_fails(thaw(flipped(plain().len() - 41)), Damaged, "the index is damaged: it does not match its SHA-256");
}

#[test]
fn must_use_the_manifests_from_the_header_when_decoding_chunks() {
    let mut parts = Parts::of(&plain());
    let entry = &mut parts.header.manifest.columns[0];
    (entry.predictor, entry.scale, entry.typed) = ("lag1_zigzag".into(), Some(4), false);
    assert_eq!(thaw(parts.join()).unwrap()[0].column(0), &column(Float64Array::from(vec![0.25, 0.5])));
}

#[test]
fn should_audit_by_reading_only_the_header_and_footer() {
    let names: Vec<_> = (0..1000).map(|number| format!("{number:0>200}")).collect();
    let wide = batch(names.iter().map(|name| (name.as_str(), column(Int64Array::from(vec![1, 2])))));
    let object = Arc::new(LoggedObject::new(Rows::new(&wide, 1).freeze(zstd()).unwrap()));
    let reader = Reader::open(object.clone(), &Keyring::default()).unwrap();
    assert_eq!(reader.usage(0).unwrap().len(), 1000);
    let (chunks, reads) = (reader.chunks(0).unwrap(), object.take_reads());
    assert!(chunks[0].position.start > 500_000 && reads.len() == 4);
    assert!(reads.iter().all(|read| read.end <= chunks[0].position.start || read.start >= chunks[1].position.end));
}

#[test]
fn should_expose_the_real_version() {
    for minor in 1..=3 {
        let reader = open(Parts::of(&plain()).join_with(|header| header[5] = minor), &Keyring::default()).unwrap();
        assert_eq!(reader.summary().format, format!("1.{minor}"));
        assert_eq!(read_all(&reader).unwrap(), thaw(plain()).unwrap());
    }
}

#[test]
fn should_decrypt_with_the_right_key_alone() {
    let locked = open(tiny(key(1)), &Keyring::default()).unwrap();
    assert!(locked.summary().locked && locked.find_damage().unwrap().is_empty());
    assert_eq!(locked.tables().unwrap()[0].rows, 4);
    assert_fails(read_all(&locked), Key, "the archive is encrypted");
    assert_fails(open(tiny(key(1)), &key(2)), Key, "the key is wrong");
    assert_eq!(read_all(&open(tiny(key(1)), &key(1)).unwrap()).unwrap(), thaw(plain()).unwrap());
}

#[test]
fn encrypted_chunks_are_tied_to_their_header_and_position() {
    type Edit = fn(&mut Parts);
    let edits: [(Edit, &str); 3] = [
        (|parts| parts.chunks.swap(0, 1), "belongs to another place"),
        (|parts| parts.header.manifest.columns[0].typed = false, "the header was altered"),
        (|parts| parts.chunks[0][12] ^= 1, "decryption failed"),
    ];
    for (edit, words) in edits {
        let mut parts = Parts::of(&tiny(key(1)));
        edit(&mut parts);
        assert_fails(read_all(&open(parts.join(), &key(1)).unwrap()), Damaged, words);
    }
    let mut parts = Parts::of(&tiny(key(1)));
    parts.index.0.pop();
    assert_fails(open(parts.join(), &key(1)), Damaged, "disagree");
}

#[test]
fn what_is_unknown_is_refused_by_name() {
    let cases =
        [(5, 0, "format 1.0"), (5, 4, "format 1.4"), (4, 3, "format 3.3"), (6, 1, "flags 0x0100"), (9, 4, "level 4")];
    for (at, byte, name) in cases {
        assert_fails(thaw(Parts::of(&plain()).join_with(|header| header[at] = byte)), Unsupported, name);
    }
    let mut parts = Parts::of(&plain());
    parts.header.manifest.columns[0].predictor = "wavelet".into();
    assert_fails(thaw(parts.join()), Unsupported, r#"column "n": the predictor "wavelet" is unknown"#);
}

#[test]
fn a_row_count_is_not_believed_before_the_values_bear_it_out() {
    for (row_end, kind, words) in [(4, Damaged, "not one for each row"), (1 << 40, Limit, "the limit")] {
        let mut parts = Parts::of(&plain());
        (parts.index.0[1].row_end, parts.header.rows) = (row_end, row_end as u64 + 1);
        assert_fails(thaw(parts.join()), kind, words);
    }
}

#[test]
fn a_cut_at_any_length_is_damage() {
    let archive = tiny(Keyring::default());
    for length in 0..archive.len() {
        assert_fails(thaw(archive.slice(..length)), Damaged, "cut short");
    }
}

#[test]
fn every_flipped_bit_is_noticed() {
    let archive = plain();
    for bit in 0..archive.len() * 8 {
        let mut hurt = archive.clone();
        hurt[bit / 8] ^= 1 << (bit % 8);
        if let Ok(reader) = open(hurt, &Keyring::default()) {
            assert!(read_all(&reader).is_err() && reader.find_damage().unwrap().len() == 1, "bit {bit}");
        }
    }
}

#[test]
fn a_changed_header_with_a_right_digest_never_changes_the_row_count() {
    let archive = plain();
    for at in 0..Parts::of(&archive).header.to_bytes().unwrap().len() - 32 {
        for mask in [0x01, 0xFF] {
            if let Ok(chunks) = thaw(Parts::of(&archive).join_with(|header| header[at] ^= mask)) {
                assert!(chunks.iter().all(|chunk| chunk.num_rows() == 2));
            }
        }
    }
}
