//! What `docs/format-2.md` shows and promises is true.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int8Array, RecordBatch};
use permafrost_crypto::Keyring;
use permafrost_format::v2::{Mark, PREAMBLE_LEN, digest};
use permafrost_model::{ArchiveReader, ErrorKind, Statistics};

use super::support::*;
use crate::v2::stripes::guard;

/// The bytes of the worked example. Each of its lines has an offset, bytes, and after a `|` their meaning.
fn example() -> Vec<u8> {
    let page = include_str!("../../../../../docs/format-2.md");
    let lines = page.split_once("```hex\n").unwrap().1.lines().take_while(|line| *line != "```");
    lines.fold(Vec::new(), |mut bytes, line| {
        let mut words = line.split('|').next().unwrap().split_whitespace();
        assert_eq!(words.next().unwrap().parse(), Ok(bytes.len()));
        bytes.extend(words.flat_map(|word| hex::decode(word).unwrap()));
        bytes
    })
}

#[test]
fn the_worked_example_is_an_intact_archive_of_three_sevens() {
    let (reader, sevens) = (open(&example()), Arc::new(Int8Array::from(vec![7; 3])) as ArrayRef);
    assert_eq!(reader.find_damage().unwrap(), []);
    assert_eq!(
        (&reader.tables().unwrap()[0].name[..], reader.statistics(0, 0, 0).unwrap()),
        ("t", Statistics::of(&sevens))
    );
    assert_eq!(batches_of(&reader, 0).unwrap(), [RecordBatch::try_from_iter([("n", sevens)]).unwrap().into()]);
}

/// The example as a writer of another version would have stored it.
fn with_version(version: [u8; 2]) -> Vec<u8> {
    let (example, reader) = (example(), open(&example()));
    let mut data = reader.content.read_healed(&(0..reader.content.length())).unwrap().to_vec();
    data[4..6].copy_from_slice(&version);
    let stripe = reader.version.stripes[0];
    let guard = guard(&Mark { stripe, digest: digest(&data) }, &data).unwrap();
    [&data[..6], &example[6..PREAMBLE_LEN], &data[PREAMBLE_LEN..stripe.geometry.front], &guard].concat()
}

#[test]
fn a_later_minor_version_is_read_and_a_later_major_version_refused() {
    let none = Keyring::default();
    assert_eq!(thaw(&with_version([2, 9]), &none).unwrap(), thaw(&example(), &none).unwrap());
    let error = thaw(&with_version([3, 0]), &none).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("format 3"));
}

#[test]
fn a_version_byte_that_rotted_to_1_is_not_believed() {
    let mut rotten = example();
    rotten[4..6].copy_from_slice(&[1, 3]);
    assert_eq!(thaw(&rotten, &Keyring::default()).unwrap(), thaw(&example(), &Keyring::default()).unwrap());
}
