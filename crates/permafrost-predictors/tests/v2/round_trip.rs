//! Whatever goes in comes out.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, UInt32Array};
use permafrost_model::arbitrary::{batch, seeded};
use permafrost_predictors::v2::{decode_streams, encode_streams, pack_bytes, unpack_bytes};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{LEVELS, round_trip};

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
    fn any_streams_come_back(streams in vec(stream(), 0..4), level in select(&LEVELS)) {
        prop_assert_eq!(decode_streams(&encode_streams(&streams, level).unwrap()).unwrap(), streams);
    }

    #[test]
    fn packed_bytes_come_back_within_their_limit(bytes in vec(0..9u8, 1..999), level in select(&LEVELS)) {
        let packed = pack_bytes(&bytes, level).unwrap();
        prop_assert!(unpack_bytes(&packed, bytes.len() - 1).is_err());
        prop_assert_eq!(unpack_bytes(&packed, bytes.len()).unwrap(), bytes);
    }
}
