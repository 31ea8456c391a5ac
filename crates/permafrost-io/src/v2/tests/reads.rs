//! A query fetches only what it needs.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use bytes::Bytes;
use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Batch, Level, Projection, Scalar, Statistics};
use permafrost_store::LoggedObject;

use super::support::*;
use crate::v2::Options;

const BLOCK_LEN: u64 = 16_000;

/// Three chunks, the first of which lies outside the cached tail.
fn logged(first: Batch, options: Options) -> (Arc<LoggedObject<Bytes>>, Box<dyn ArchiveReader>) {
    let archive = freeze(&[numbers(1, 1, 1000), first, numbers(2, 8, 2000)], options);
    let object = Arc::new(LoggedObject::new(Bytes::from(archive)));
    (object.clone(), crate::open(object, &Keyring::default()).unwrap())
}

/// The length of each read, in whole blocks.
fn blocks_read(object: &LoggedObject<Bytes>) -> Vec<u64> {
    object.take_reads().iter().map(|range| (range.end - range.start) / BLOCK_LEN).collect()
}

#[test]
fn decoding_and_finding_damage_can_share_one_download() {
    let batches = Vec::from_iter((0..12).map(|seed| numbers(seed, 4, 2000)));
    let whole = freeze_striped(&batches, Options { parity_percent: 10, ..fast() }, 100_000);
    for archive in [hurt(&whole, 250_000..250_010), whole] {
        let expected = open(&archive).find_damage().unwrap();
        for decoded in [0, 5, batches.len()] {
            let object = Arc::new(LoggedObject::new(Bytes::from(archive.clone())));
            let reader = crate::open(object.clone(), &Keyring::default()).unwrap();
            object.take_reads();
            assert!(reader.find_damage_on_the_way());
            for (index, chunk) in reader.chunks(0).unwrap().iter().enumerate().take(decoded) {
                assert_eq!(reader.read_chunk(0, index, &Projection::whole(chunk)).unwrap(), batches[index]);
            }
            assert_eq!(reader.find_damage().unwrap(), expected);
            let fetched: u64 = object.take_reads().iter().map(|range| range.end - range.start).sum();
            assert!(fetched <= archive.len() as u64, "{fetched} of {}", archive.len());
        }
    }
}

#[test]
fn an_audit_takes_two_requests_however_much_parity_there_is() {
    let (object, reader) = logged(numbers(3, 5, 2000), Options { parity_percent: 60, ..fast() });
    assert_eq!((reader.chunks(0).unwrap().len(), reader.usage(0).unwrap().len()), (3, 1));
    assert_eq!(reader.statistics(0, 1, 4).unwrap().nulls, Some(0));
    assert_eq!(object.take_reads().len(), 2);
}

#[test]
fn the_statistics_of_many_chunks_are_read_only_on_demand() {
    let batches: Vec<_> = (0..60).map(|seed| numbers(seed, 200, 1)).collect();
    let object = Arc::new(LoggedObject::new(Bytes::from(freeze(&batches, fast()))));
    let reader = crate::open(object.clone(), &Keyring::default()).unwrap();
    assert_eq!((reader.chunks(0).unwrap().len(), object.take_reads().len()), (60, 2));
    for (chunk, batch) in batches.iter().enumerate() {
        assert_eq!(reader.statistics(0, chunk, 199).unwrap(), Statistics::of(batch.columns.column(199)));
    }
    assert_eq!(object.take_reads().len(), 1, "the one page that is not in the tail");
}

#[test]
fn neighbouring_blocks_share_a_request_and_no_others_are_read() {
    let batch = numbers(3, 5, 2000);
    let (object, reader) = logged(batch.clone(), fast());
    let read = |columns: &[usize]| {
        object.take_reads();
        let read = reader.read_chunk(0, 1, &Projection { columns: columns.to_vec(), spelling: false }).unwrap();
        assert_eq!(read.columns, batch.columns.project(columns).unwrap());
        blocks_read(&object)
    };
    assert_eq!(read(&[]), [0; 0]);
    assert_eq!(read(&[0, 1, 3]), [0, 2, 1], "the head, then two runs");
    assert_eq!(read(&[4]), [1], "the head is remembered");
    assert_eq!(read(&[0, 1, 2, 3, 4]), [5]);
}

#[test]
fn a_column_that_leans_on_others_can_be_read_alone() {
    let values: Vec<_> = noise(1).take(6000).map(|n| (n >> 8) as i64).collect();
    let (a, b) = values.split_at(3000);
    let column = |values: Vec<i64>| Arc::new(Int64Array::from(values)) as ArrayRef;
    let sums = a.iter().zip(b).map(|(a, b)| a + b).collect();
    let batch =
        RecordBatch::try_from_iter([("a", column(a.into())), ("b", column(b.into())), ("sum", column(sums))]).unwrap();
    let reader = open(&freeze(&[batch.clone().into()], Options { level: Level::Default, ..fast() }));
    for column in 0..3 {
        let read = reader.read_chunk(0, 0, &Projection { columns: vec![column], spelling: true }).unwrap();
        assert_eq!(read.columns, batch.project(&[column]).unwrap());
    }
}

#[test]
fn an_index_rules_a_chunk_out_without_reading_its_columns() {
    let batch = numbers(3, 5, 2000);
    let (object, reader) = logged(batch.clone(), Options { indexes: vec!["reading_0".into()], ..fast() });
    object.take_reads();
    let present = |row| Scalar::at(batch.columns.column(0), row).unwrap();
    assert!((0..2000).all(|row| reader.may_contain(0, 1, 0, &present(row)).unwrap()));
    assert!(!reader.may_contain(0, 1, 0, &Scalar::integer(7)).unwrap());
    assert!(reader.may_contain(0, 1, 1, &Scalar::integer(7)).unwrap(), "this column has no index");
    assert_eq!(blocks_read(&object), [0, 0], "the head and the filter");
}
