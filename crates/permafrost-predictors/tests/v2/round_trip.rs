//! Whatever goes in comes out.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, UInt32Array};
use arrow_schema::DataType;
use permafrost_model::arbitrary::{batch, seeded};
use permafrost_predictors::v2::{
    Budget, StoredColumn, decode_columns, decode_streams, encode_streams, pack_bytes, unpack_bytes,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::shapes::noise;
use crate::{LEVELS, round_trip};

#[test]
fn the_example_in_the_specification_decodes() {
    let bytes = [0x01, 0x01, 0x00, 0x01, 0x0b, 0x01, 0x14, 0x05, 0x40, 0x79];
    let column = StoredColumn { bytes: &bytes, parents: &[], data_type: &DataType::Int64 };
    let expected: ArrayRef = Arc::new(Int64Array::from(vec![Some(10), Some(20), None, Some(40)]));
    assert_eq!(decode_columns(&[Some(column)], 4, &Budget::default()).unwrap(), [Some(expected)]);
}

fn stream() -> impl Strategy<Value = ArrayRef> {
    prop_oneof![
        vec(prop_oneof![Just(0), any::<u32>()], 0..99).prop_map(|all| Arc::new(UInt32Array::from(all)) as ArrayRef),
        vec(vec(any::<u8>(), 0..9), 0..30).prop_map(|all| Arc::new(BinaryArray::from_iter_values(all)) as ArrayRef),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_columns_come_back(batch in batch(3, 40), level in select(&LEVELS)) {
        round_trip(batch.columns(), level);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
fn related_columns_with_nulls_and_extremes_come_back(seed in 0..999i64, scale: i64, rows in 32..120i64, level in select(&LEVELS[1..])) {
    let (key, amount) = (|row| noise(seed, row, 5), |row| noise(seed + 1, row, 300).wrapping_mul(scale >> (seed % 64)));
    let column = |salt: i64, value: &dyn Fn(i64) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter((0..rows).map(|row| (noise(seed + salt, row, 12) > 0).then(|| value(row)))))
    };
    let sum = column(2, &|row| amount(row).wrapping_add(key(row)));
    round_trip(&[column(2, &key), column(3, &amount), sum, column(4, &|row| amount(key(row)).wrapping_mul(amount(row)))], level);
}

#[test]
fn any_streams_come_back(streams in vec(stream(), 0..4), level in select(&LEVELS)) {
        prop_assert_eq!(decode_streams(&encode_streams(&streams, level).unwrap(), &Budget::default()).unwrap(), streams);
    }

    #[test]
    fn packed_bytes_come_back_within_their_limit(bytes in vec(0..9u8, 1..999), level in select(&LEVELS)) {
        let packed = pack_bytes(&bytes, level).unwrap();
        prop_assert!(unpack_bytes(&packed, bytes.len() - 1).is_err());
        prop_assert_eq!(unpack_bytes(&packed, bytes.len()).unwrap(), bytes);
    }
}
