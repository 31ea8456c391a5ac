//! Damage is reported and never read as data; what this release does not know is refused by name.

use bytes::Bytes;
use permafrost_crypto::{Key, Keyring};
use permafrost_model::arbitrary::seeded;
use permafrost_model::{ArchiveReader, Result};
use proptest::prelude::*;

use super::support::*;
use crate::layout::catalog::{Header, Reference};
use crate::layout::envelope::Envelope;
use crate::layout::frame::{Preamble, Trailer};
use crate::{Codec, IndexKind, Layout, Options, Writer};

fn patched(file: &Bytes, at: usize, patch: &[u8]) -> Bytes {
    [&file[..at], patch, &file[at + patch.len()..]].concat().into()
}

fn indexed(keys: &Keyring, codec: Codec) -> Bytes {
    let indexes = vec![index("id", IndexKind::Sorted), index("note", IndexKind::Trigram)];
    write(
        &trays(0..6),
        Options { keys: keys.clone(), codec, layout: Layout { indexes, ..Layout::default() }, ..Options::default() },
    )
    .unwrap()
}

#[test]
fn a_flipped_bit_or_a_cut_is_always_found() {
    for keys in [no_keys(), Key::from_bytes([1; 32]).into()] {
        let file = indexed(&keys, Codec::Deflate);
        let is_found = |hurt: &Bytes| -> Result<bool> {
            let reader = open(hurt, &keys)?;
            assert_eq!(read_all(&reader, 0)?, trays(0..6));
            Ok(!reader.find_damage()?.is_empty())
        };
        for at in Preamble::BYTES as usize..file.len() {
            assert!(is_found(&patched(&file, at, &[file[at] ^ 1 << (at % 8)])).unwrap_or(true), "byte {at}");
            assert!(open(&file.slice(..at), &keys).is_err());
        }
    }
}

#[test]
fn unknown_flags_drafts_and_features_are_refused_by_name() {
    let file = indexed(&no_keys(), Codec::None);
    assert!(refusal(open(&patched(&file, 3, b"N"), &no_keys())).contains("JZMN"));
    assert!(refusal(open(&patched(&file, 4, &[0x10]), &no_keys())).contains("0x0010"));
    let with = |announce: fn(&mut Writer)| {
        written(
            |sink| Writer::new(sink, Options::default()),
            |writer| writer.write_batch("", &trays(0..2)).map(|()| announce(writer)),
        )
        .unwrap()
    };
    assert!(
        refusal(open(&with(|writer| writer.header.reader_features.push("roaring".into())), &no_keys()))
            .contains("roaring")
    );
    let file = with(|writer| writer.header.writer_features.push("audit-log".into()));
    let reader = open(&file, &no_keys()).unwrap();
    assert_eq!(read_all(&reader, 0).unwrap(), trays(0..2));
    assert!(refusal(appended(&file, &no_keys(), |_| Ok(()))).contains("audit-log"));
    assert!(
        refusal(written(|sink| Writer::replacing(sink, &reader, &no_keys(), None, Default::default()), |_| Ok(())))
            .contains("audit-log")
    );
}

#[test]
fn a_password_may_not_demand_hours() {
    let case = cases().into_iter().find(|case| case.file == "password.jzm").unwrap();
    let file = patched(&library_file(&case.file), 56, &u32::MAX.to_le_bytes());
    assert!(refusal(open(&file, &case.opens[0].keys())).contains("iterations"));
}

/// Changes a byte of a section's payload and mends its checksum, as only a deliberate change would.
pub fn forged(file: &Bytes, at: usize, byte: u8) -> Option<Bytes> {
    let (mut start, file) = (Preamble::BYTES as usize, patched(file, at, &[byte]));
    while start < file.len() - Trailer::BYTES as usize && start + Envelope::BYTES <= at {
        if Trailer::parse(&file[start..][..Trailer::BYTES as usize], start as u64).is_some() {
            start += Trailer::BYTES as usize;
            continue;
        }
        let end = start + Envelope::stated_length(&file[start..]).unwrap() as usize;
        if at < end {
            return Some(patched(
                &file,
                start + 12,
                &crc32fast::hash(&file[start + Envelope::BYTES..end]).to_le_bytes(),
            ));
        }
        start = end;
    }
    None
}

#[test]
fn a_forged_section_of_a_shared_file_is_found() {
    let keys = Keyring::from(Key::from_bytes([2; 32]));
    let file = write(&trays(0..6), Options { keys: keys.clone(), shared: true, ..Options::default() }).unwrap();
    let forgeries: Vec<Bytes> = (90..file.len()).step_by(61).filter_map(|at| forged(&file, at, !file[at])).collect();
    assert!(forgeries.len() > 8);
    for forgery in forgeries {
        let checked = open(&forgery, &keys).and_then(|reader| read_all(&reader, 0).and_then(|_| reader.find_damage()));
        assert!(checked.map_or(true, |damage| !damage.is_empty()));
    }
}

/// A plain file with one more version, whose header is changed.
fn with_header(file: &Bytes, change: impl FnOnce(&mut Header)) -> Bytes {
    let mut header = Header::clone(&open(file, &no_keys()).unwrap().contents().unwrap().header);
    change(&mut header);
    let payload = prost::Message::encode_to_vec(&header);
    let envelope = Envelope { codec: Codec::None, is_encrypted: false, raw_length: payload.len() as u32 };
    let section = envelope.wrap(&payload).unwrap();
    let trailer = Trailer { header: Reference::new(file.len() as u64, section.len() as u32), ..Trailer::default() };
    [&file[..], &section, &trailer.to_bytes()].concat().into()
}

#[test]
fn a_section_is_not_read_many_times_over() {
    let changes: [fn(&mut Header); 2] = [
        |header| header.tables[0].partitions[0].segments.extend_from_within(..),
        |header| header.deltas = vec![header.tables[0].partitions[0].segments[0].clone(); 2],
    ];
    for change in changes {
        let file = with_header(&indexed(&no_keys(), Codec::None), change);
        assert!(refusal(open(&file, &no_keys()).and_then(|reader| read_all(&reader, 0))).contains("a section twice"));
    }
}

#[test]
fn metadata_may_not_repeat_a_name() {
    let outcome = appended(&indexed(&no_keys(), Codec::None), &no_keys(), |writer| {
        writer.merge_metadata(r#"{"a": [{"b": 1, "\u0062": 2}]}"#)
    });
    assert!(refusal(outcome).contains("no name repeats"));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_forged_plain_file_never_panics(at: prop::sample::Index, byte: u8) {
        static FILE: std::sync::LazyLock<Bytes> = std::sync::LazyLock::new(|| indexed(&no_keys(), Codec::None));
        if let Some(Ok(reader)) = forged(&FILE, at.index(FILE.len()), byte).map(|file| open(&file, &no_keys())) {
            let predicate = permafrost_filter::Predicate::from_sql("id > 2 OR note LIKE '%te 1%'").unwrap();
            drop((reader.find_damage(), query(&reader, 0, &predicate), reader.usage(0)));
            if let Ok(rows) = read_all(&reader, 0) {
                prop_assert_eq!(rows.num_rows() as u64, reader.tables().unwrap()[0].rows);
            }
        }
    }
}
