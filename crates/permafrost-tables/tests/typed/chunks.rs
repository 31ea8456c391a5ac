//! Joining and splitting batches.

use arrow_array::*;
use permafrost_tables::typed::{ChunkLimits, TypedRows, rechunk};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::samples::{arrow_types, common_types};
use crate::single;

fn chunks(batches: Vec<RecordBatch>, rows: usize, bytes: usize) -> Vec<RecordBatch> {
    let source = TypedRows { schema: batches[0].schema(), batches: Box::new(batches.into_iter().map(Ok)) };
    rechunk(source, ChunkLimits::new(rows, bytes)).batches.map(Result::unwrap).collect()
}

fn lengths(batches: &[RecordBatch]) -> Vec<usize> {
    batches.iter().map(RecordBatch::num_rows).collect()
}

#[test]
fn many_tiny_batches_fill_whole_chunks() {
    assert_eq!(lengths(&chunks(vec![single(Int8Array::from(vec![1])); 5000], 3000, usize::MAX)), [3000, 2000]);
}

#[test]
fn a_long_cell_stands_alone() {
    let long = "x".repeat(10_000);
    let cells = vec!["a", "b", &long, "c", "d", "e"];
    for table in [single(StringArray::from(cells.clone())), single(StringViewArray::from(cells))] {
        assert_eq!(lengths(&chunks(vec![table], 100, 1000)), [2, 1, 3]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn rows_are_kept_in_order(
        table in prop::sample::select(vec![common_types(), arrow_types()]),
        starts in prop::collection::vec(0..=3usize, 1..6),
        (rows, bytes) in (1..8usize, 0..2000usize),
    ) {
        let each_row = |batches: &[RecordBatch]| -> Vec<RecordBatch> {
            batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1))).collect()
        };
        let batches: Vec<_> = starts.into_iter().map(|start| table.slice(start, 3 - start)).collect();
        let found = chunks(batches.clone(), rows, bytes);
        prop_assert!(lengths(&found).iter().all(|length| (1..=rows).contains(length)));
        prop_assert_eq!(each_row(&found), each_row(&batches));
    }
}
