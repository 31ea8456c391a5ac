//! A query reads only the chunks and columns that it needs.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use permafrost::{Archive, Container, FreezeOptions, Keys, Level, Predicate, Query};
use permafrost_store::LoggedObject;

use crate::{frozen, rows_of};

const CHUNK_ROWS: i64 = 8192;
const CHUNKS: i64 = 8;

fn noise(seed: i64, row: i64) -> i64 {
    let scramble = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (scramble(scramble(scramble(seed as u64) ^ row as u64)) >> 16) as i64
}

/// For each query: the rows found, and the share of each chunk that was read.
fn run<const N: usize>(container: Container, queries: [Query; N]) -> [(usize, Vec<f64>); N] {
    let column = |value: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values((0..CHUNKS * CHUNK_ROWS).map(value)));
    let columns: [(_, ArrayRef); 4] = [
        ("id", column(|row| row)),
        ("a", column(|row| noise(1, row))),
        ("b", column(|row| noise(2, row))),
        ("c", column(|row| noise(3, row))),
    ];
    let chunk_rows = Some(CHUNK_ROWS as usize);
    let options = FreezeOptions { container, level: Level::Fast, chunk_rows, ..FreezeOptions::default() };
    let bytes = frozen(rows_of(&RecordBatch::try_from_iter(columns).unwrap()), &options).unwrap();
    queries.map(|query| {
        let object = Arc::new(LoggedObject::new(bytes.clone()));
        let table = Archive::from_object(object.clone(), &Keys::default()).unwrap().table(None).unwrap();
        assert!(object.take_reads().len() <= 2, "opening reads each end once");
        let rows = table.scan(&query).unwrap().batches().map(|batch| batch.unwrap().num_rows()).sum();
        let reads = object.take_reads();
        let share = |chunk: &Range<u64>| {
            let overlap = |read: &Range<u64>| read.end.min(chunk.end).saturating_sub(read.start.max(chunk.start));
            reads.iter().map(overlap).sum::<u64>() as f64 / (chunk.end - chunk.start) as f64
        };
        (rows, table.chunks().unwrap().iter().map(|chunk| share(&chunk.position)).collect())
    })
}

fn matching(condition: &str) -> Query {
    Query { filter: Some(Predicate::from_sql(condition).unwrap()), ..Query::default() }
}

fn chunks_above(least: f64, shares: &[f64]) -> Vec<usize> {
    (0..shares.len()).filter(|&chunk| shares[chunk] > least).collect()
}

#[test]
fn bounds_and_row_ranges_skip_chunks() {
    for container in [Container::default(), Container::V1 { codec: permafrost::Codec::Zstd, predictors: Vec::new() }] {
        let ranged = Query { rows: Some(16_000..17_000), ..Query::default() };
        let found = run(container, [matching("id BETWEEN 30000 AND 30009"), matching("id < 0"), ranged]);
        let found = found.map(|(rows, shares)| (rows, chunks_above(0.0, &shares)));
        assert_eq!(found, [(10, vec![3]), (0, vec![]), (1000, vec![1, 2])]);
    }
}

#[test]
fn one_column_of_three_takes_a_third_of_the_bytes() {
    let [(rows, shares)] = run(Container::default(), [Query { columns: Some(vec!["b".into()]), ..Query::default() }]);
    assert_eq!((rows as i64, chunks_above(0.35, &shares)), (CHUNKS * CHUNK_ROWS, vec![]));
}

#[test]
fn a_bloom_filter_skips_chunks_that_bounds_cannot() {
    let indexed = Container::V2 { parity_percent: 1, indexes: vec!["a".into()] };
    let [(rows, shares)] = run(indexed, [matching(&format!("a = {}", noise(1, 4 * CHUNK_ROWS)))]);
    assert_eq!((rows, chunks_above(0.2, &shares)), (1, vec![4]));
}

#[test]
fn a_wide_table_has_as_many_rows_in_a_chunk_as_a_narrower_one() {
    let first_chunk_rows = |width: i64| {
        let column: ArrayRef = Arc::new(Int64Array::from(vec![7; 5000]));
        let batch = RecordBatch::try_from_iter((0..width).map(|at| (format!("c{at}"), column.clone()))).unwrap();
        let bytes = frozen(rows_of(&batch), &FreezeOptions { level: Level::Fast, ..FreezeOptions::default() }).unwrap();
        Archive::from_object(Arc::new(bytes), &Keys::default()).unwrap().table(None).unwrap().chunks().unwrap()[0].rows
    };
    assert_eq!([64, 128].map(first_chunk_rows), [4096; 2]);
}

#[test]
fn other_columns_are_read_only_where_rows_remain() {
    let columns = Some(vec!["b".into(), "a".into()]);
    let query = Query { columns, ..matching(&format!("a = {}", noise(1, 7 * CHUNK_ROWS))) };
    let [(rows, shares)] = run(Container::default(), [query]);
    assert_eq!((rows, chunks_above(0.4, &shares)), (1, vec![7]));
}

#[test]
fn a_filter_is_not_read_where_bounds_show_that_every_row_passes() {
    let [(rows, shares)] = run(Container::default(), [Query { columns: Some(Vec::new()), ..matching("id >= 10000") }]);
    assert_eq!((rows as i64, chunks_above(0.0, &shares)), (CHUNKS * CHUNK_ROWS - 10_000, vec![1]));
}
