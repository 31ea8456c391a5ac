//! A chunk's stored bytes pay for what it decodes to.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use permafrost_crypto::Keyring;
use permafrost_model::Batch;

use super::support::*;
use crate::v2::{Options, Rekey, rekey, salvage};

/// Costs 16 bytes a row.
fn nulls(rows: usize) -> [Batch; 1] {
    [RecordBatch::try_from_iter([("nothing", Arc::new(NullArray::new(rows)) as ArrayRef)]).unwrap().into()]
}

#[test]
fn only_a_chunk_that_passes_the_floor_is_padded() {
    let length = |rows| places(&freeze(&nulls(rows), fast()), &Keyring::default())[0].len();
    assert!(length(16 << 20) < 100);
    assert!((1 << 14..(1 << 14) + 150).contains(&length(17 << 20)));
}

#[test]
fn a_padded_chunk_reads_back_also_when_it_has_been_copied() {
    for batches in [nulls((16 << 20) + 1), nulls(17 << 20)] {
        let archive = freeze(&batches, Options { keys: key(1), ..fast() });
        let change = Rekey { rotate: true, ..Rekey::default() };
        let rekeyed = committed(|sink| rekey(object(&archive), &key(1), &change, sink)).unwrap().0;
        let salvaged = committed(|sink| salvage(object(&archive), &[], &key(1), sink)).unwrap().0;
        for archive in [archive, rekeyed, salvaged] {
            assert_eq!(thaw(&archive, &key(1)).unwrap(), batches);
        }
    }
}
