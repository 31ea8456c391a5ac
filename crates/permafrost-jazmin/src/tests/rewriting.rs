//! The proof of the writer: given the same rows, options and secrets, it writes the sections that the library wrote.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use bytes::Bytes;
use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Labels, Result};

use super::sections::sections;
use super::support::*;
use crate::layout::frame::{Preamble, Trailer};
use crate::{Codec, Options, Reader, Writer};

#[test]
fn the_worked_example_comes_out_byte_for_byte() {
    let (ids, names): (ArrayRef, ArrayRef) =
        (Arc::new(Int64Array::from(vec![1, 2])), Arc::new(StringArray::from(vec![Some("Ann"), None])));
    let rows = RecordBatch::try_from_iter_with_nullable([("id", ids, true), ("name", names, true)]).unwrap();
    let labels = Labels { created: 1_790_856_000, ..Labels::default() };
    let (ours, theirs) =
        (write(&rows, Options { labels, ..Options::default() }).unwrap(), library_file("appendix-a.jzm"));
    assert_eq!(ours[80..91], [0x03, 0x00, 0x02, 0x04, 0x06, 0x10, 0x02, 0x03, 0x41, 0x6E, 0x6E]);
    // Bytes 8 to 24 are the random file id.
    assert_eq!((&ours[..8], &ours[24..]), (&theirs[..8], &theirs[24..]));
}

#[test]
fn every_version_of_every_library_file_is_written_again_section_by_section() {
    let (mut different, mut compared, mut larger) = (BTreeSet::new(), 0, Vec::new());
    for case in cases() {
        let (keys, versions) = (case.opens[0].keys(), versions(&library_file(&case.file)));
        for (number, version) in versions.iter().enumerate() {
            let theirs = open(version, &keys).unwrap();
            let ours = match number {
                0 => write_again(&theirs, &case),
                _ => append_again(&versions[number - 1], &theirs, &keys),
            };
            let ours = ours.unwrap_or_else(|error| panic!("{} {number}: {error}", case.file));
            if number == 0 && ours.len() * 100 > version.len() * 102 {
                larger.push((case.file.clone(), ours.len(), version.len()));
            }
            let (ours, theirs) = (sections(&open(&ours, &keys).unwrap()), sections(&theirs));
            compared += theirs.len();
            for name in ours.keys().chain(theirs.keys()).filter(|name| ours.get(*name) != theirs.get(*name)) {
                if different.insert(format!("{} {number} {name}", case.file)) {
                    println!(
                        "{} {number} {name}\n  ours   {:?}\n  theirs {:?}",
                        case.file,
                        ours.get(name),
                        theirs.get(name)
                    );
                }
            }
        }
    }
    assert!(compared > 2000);
    assert_eq!(larger, []);
    // The library cuts the bounds of long decimals at 16 bytes, after which they do not decode. We leave them out.
    assert_eq!(Vec::from_iter(different), ["quirk-decimal-bounds.jzm 0 0/stats/*/1"]);
}

/// The file as it was after each of its complete appends.
fn versions(file: &Bytes) -> Vec<Bytes> {
    let trailers =
        file.windows(Trailer::BYTES as usize).zip(0..).filter(|(bytes, start)| Trailer::parse(bytes, *start).is_some());
    trailers.map(|(_, start)| file.slice(..(start + Trailer::BYTES) as usize)).collect()
}

/// The rows of a table's chunks from `first` on, deleted or not, and the length of the longest chunk.
fn rows_from(reader: &Reader, table: usize, first: usize) -> (RecordBatch, Option<usize>) {
    let (contents, schema) = (reader.contents().unwrap(), &reader.tables().unwrap()[table].schema);
    let (stored, columns) = (&contents.stored[table], Vec::from_iter(0..schema.fields().len()));
    let batch =
        |chunk| RecordBatch::try_new(schema.clone(), contents.read_stored(stored, chunk, &columns).unwrap()).unwrap();
    let batches: Vec<_> = stored.listing(&contents.sections).unwrap().chunks[first..].iter().map(batch).collect();
    (arrow_select::concat::concat_batches(schema, &batches).unwrap(), batches.iter().map(RecordBatch::num_rows).max())
}

fn write_again(theirs: &Reader, case: &Case) -> Result<Bytes> {
    let mut vault = theirs.contents()?.sections.vault.clone();
    vault.preamble.flags &= !Preamble::APPENDED;
    let codec = Codec::ALL.into_iter().find(|codec| codec.name() == case.codec).unwrap();
    let options = Options { labels: theirs.summary().labels.clone().unwrap(), codec, ..Options::default() };
    written(
        |sink| Writer::with_vault(sink, options, vault),
        |writer| {
            if case.file == "index-sorted.jzm" {
                writer.output.page_bytes = 256;
            }
            for (number, table) in theirs.tables()?.iter().enumerate() {
                let (rows, chunk_rows) = rows_from(theirs, number, 0);
                writer.layout = crate::Layout { chunk_rows, ..theirs.layout(number)? };
                writer.write_batch(&table.name, &rows)?;
            }
            writer.inherit(theirs, true)
        },
    )
}

fn append_again(before: &Bytes, theirs: &Reader, keys: &Keyring) -> Result<Bytes> {
    appended(before, keys, |writer| {
        let (base, after) = (writer.base()?, theirs.contents()?);
        for (number, table) in base.contents()?.stored.iter().enumerate() {
            let (old, new) =
                (table.listing(&base.contents()?.sections)?, after.stored[number].listing(&after.sections)?);
            let (rows, chunk_rows) = rows_from(theirs, number, old.chunks.len());
            writer.layout.chunk_rows = chunk_rows;
            writer.extend_with_batch(number, &rows)?;
            for (chunk, &at) in old.live.iter().enumerate() {
                let live = old.chunks[at].rows.clone().filter(|row| !old.deleted.contains(row));
                writer.delete(number, chunk, &live.map(|row| new.deleted.contains(&row)).collect())?;
            }
        }
        writer.merge_metadata(&theirs.metadata()?)?;
        theirs.grants().unwrap_or_default().into_iter().try_for_each(|grant| writer.grant(grant))?;
        if after.header.files.as_ref().is_some_and(|files| files.append == after.header.appends) {
            base.files()?.iter().try_for_each(|file| writer.remove_file(&file.path))?;
            writer.copy_files(theirs)?;
        }
        Ok(())
    })
}
