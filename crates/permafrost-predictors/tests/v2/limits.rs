//! Extremes of size, and blocks that are damaged or hostile.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, UInt32Array};
use arrow_schema::DataType;
use permafrost_model::arbitrary::{batch, seeded};
use permafrost_model::{ErrorKind, Level};
use permafrost_predictors::v2::{
    Budget, Encoding, StoredColumn, decode_columns, decode_streams, encode_streams, pack_bytes, unpack_bytes,
};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::shapes::noise;
use crate::{LEVELS, round_trip, stored};

fn failure(bytes: &[u8], parents: &[usize], data_type: &DataType, rows: usize) -> ErrorKind {
    decode_columns(&[Some(StoredColumn { bytes, parents, data_type })], rows, &Budget::default()).unwrap_err().kind()
}

#[test]
fn noise_grows_by_a_few_bytes() {
    let numbers: Vec<i64> = (0..1500).map(|row| noise(1, row, 1 << 32) << 32 | noise(2, row, 1 << 32)).collect();
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let columns: [ArrayRef; 2] =
        [Arc::new(Int64Array::from(numbers)), Arc::new(BinaryArray::from_iter_values(bytes.chunks(8)))];
    for level in LEVELS {
        assert!(round_trip(&columns, level).iter().all(|block| block.bytes.len() <= bytes.len() + 13));
        assert!(pack_bytes(&bytes, level).unwrap().len() <= bytes.len() + 6);
    }
}

#[test]
fn trivial_streams_take_a_few_bytes() {
    assert_eq!(encode_streams(&[], Level::Default).unwrap(), [0]);
    assert_eq!(encode_streams(&[Arc::new(UInt32Array::from(vec![3; 100_000]))], Level::Default).unwrap().len(), 6);
}

#[test]
fn no_columns_no_rows_and_ten_thousand_columns_all_work() {
    let column =
        |seed, rows| Arc::new(Int64Array::from_iter_values((0..rows).map(|row| noise(seed, row, 9)))) as ArrayRef;
    for (columns, rows) in [(0, 0), (3, 0), (10_000, 3), (70, 130)] {
        round_trip(&(0..columns).map(|seed| column(seed, rows)).collect::<Vec<_>>(), Level::Default);
    }
}

#[test]
fn a_tiny_block_cannot_demand_unbounded_memory() {
    assert_eq!(failure(&[0, 0, 2], &[], &DataType::Int64, 1 << 40), ErrorKind::Limit);
    // 2^31 - 1 as the constant length of lists and of cells, then as the length of a stream.
    let length = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    let list = DataType::new_list(DataType::Int64, true);
    assert_eq!(failure(&[&[0, 0][..], &length, &[0, 0, 0]].concat(), &[], &list, 1), ErrorKind::Limit);
    assert_eq!(failure(&[&[0, 32, 0][..], &length].concat(), &[], &DataType::Binary, 2), ErrorKind::Damaged);
    assert_eq!(
        decode_streams(&[&[1][..], &length, &[0, 0]].concat(), &Budget::default()).unwrap_err().kind(),
        ErrorKind::Limit
    );
    let deltas_of_deltas = [7, 0].repeat(999);
    assert_eq!(failure(&[&[0][..], &deltas_of_deltas].concat(), &[], &DataType::Int64, 1), ErrorKind::Limit);
}

#[test]
fn every_stream_within_a_stream_is_paid_for() {
    let spent = |bytes: &[u8]| {
        let (budget, data_type) = (Budget::default(), &DataType::Int64);
        decode_columns(&[Some(StoredColumn { bytes, parents: &[], data_type })], 1000, &budget).unwrap();
        budget.spent()
    };
    let (constant, runs) = (Encoding::Constant as u8, Encoding::Runs as u8);
    assert_eq!(spent(&[0, constant, 2]), 3 * 8000);
    assert_eq!(spent(&[0, runs, 0xe8, 7, constant, 2, constant, 2]), 5 * 8000);
}

#[test]
fn metadata_that_shrinks_too_much_is_padded_and_refused_without_that() {
    let packed = pack_bytes(&[7; 128_000], Level::Fast).unwrap();
    assert_eq!((packed.len(), unpack_bytes(&packed, 1 << 30).unwrap()), (1000, vec![7; 128_000]));
    assert_eq!(unpack_bytes(&packed[..999], 1 << 30).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn unknown_encodings_and_circles_are_refused() {
    assert_eq!(failure(&[0, 63], &[], &DataType::Int64, 1), ErrorKind::Unsupported);
    assert_eq!(failure(&[0, 0, 2], &[0], &DataType::Int64, 1), ErrorKind::Damaged);
    assert_eq!(failure(&[0, 0, 2], &[7], &DataType::Int64, 1), ErrorKind::Damaged);
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn damaged_blocks_give_an_error_or_a_valid_array(batch in batch(2, 40), changes: [(Index, Index, u8); 8]) {
        let blocks = round_trip(batch.columns(), Level::Fast);
        for (column, place, byte) in changes.into_iter().filter(|_| !blocks.is_empty()) {
            let mut blocks = blocks.clone();
            let bytes = &mut column.get_mut(&mut blocks).bytes;
            if !bytes.is_empty() {
                *place.get_mut(bytes) = byte;
            }
            for array in decode_columns(&stored(&blocks, batch.columns()), batch.num_rows(), &Budget::default()).into_iter().flatten().flatten() {
                prop_assert!(array.len() == batch.num_rows() && array.to_data().validate_full().is_ok());
            }
        }
    }
}
