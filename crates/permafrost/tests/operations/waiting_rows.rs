//! The jobs whose rows must wait for the end of the input: grouping, rounding, and writing 1.3 or JAZMIN.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Int64Array, RecordBatch};
use bytes::Bytes;
use permafrost::{
    Archive, Codec, Container, FreezeOptions, Input, Keys, Level, Place, Quant, Query, Resources, TypedRows, freeze,
};

use crate::frozen;

fn csv(name: &str, text: &str) -> Input {
    Input::Stream { name: name.into(), bytes: Box::new(Cursor::new(text.to_owned())) }
}

fn batches_in(archive: Bytes) -> Vec<RecordBatch> {
    let archive = Archive::from_object(Arc::new(archive), &Keys::default()).unwrap();
    archive.table(None).unwrap().scan(&Query::default()).unwrap().batches().map(Result::unwrap).collect()
}

fn grouped_by(column: &str) -> FreezeOptions {
    FreezeOptions { partition_by: vec![column.into()], level: Level::Fast, ..FreezeOptions::default() }
}

#[test]
fn an_empty_string_stays_one_when_grouped_with_a_source_that_quotes_its_nulls() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("archive");
    let inputs = vec![csv("a.csv", "\"k\",\"s\"\n\"b\",\"\"\n\"d\",\"x\"\n"), csv("b.csv", "k,s\na,\"\"\nc,\n")];
    freeze(inputs, &Place::from(&path), &FreezeOptions { table: Some("t".into()), ..grouped_by("k") }).unwrap();
    let found = batches_in(std::fs::read(path).unwrap().into());
    assert_eq!(Vec::from_iter(found[0].column(1).as_string::<i32>()), [Some(""), None, None, Some("x")]);
}

#[test]
fn rows_are_grouped_although_their_dictionaries_cannot_be_joined() {
    let batch = |first: i64| {
        let words: Vec<_> = (first..first + 100).map(|row| row.to_string()).collect();
        let words: ArrayRef = Arc::new(DictionaryArray::<Int8Type>::from_iter(words.iter().map(String::as_str)));
        let keys: ArrayRef = Arc::new(Int64Array::from_iter_values((first..first + 100).map(|row| row % 3)));
        RecordBatch::try_from_iter([("key", keys), ("word", words)]).unwrap()
    };
    let rows = TypedRows { schema: batch(0).schema(), batches: Box::new([0, 100].map(batch).map(Ok).into_iter()) };
    let archive = frozen(Input::Rows { name: "table".into(), rows }, &grouped_by("key")).unwrap();
    let words = |batch: &RecordBatch| {
        let text = permafrost::standard_text(batch.column(1), batch.schema().field(1)).unwrap();
        text.iter().map(|word| word.unwrap().parse::<i64>().unwrap()).collect::<Vec<_>>()
    };
    let mut expected = Vec::from_iter(0..200);
    expected.sort_by_key(|row| row % 3);
    assert_eq!(batches_in(archive).iter().flat_map(words).collect::<Vec<_>>(), expected);
}

#[test]
fn rows_that_outgrow_their_memory_give_the_same_values_and_bytes_at_any_thread_count() {
    let row = |row: u32| format!("{},{row}.25,{}\n", row % 5, if row == 5_999 { "x".into() } else { row.to_string() });
    let text = format!("key,price,late\n{}", (0..6_000).map(row).collect::<String>());
    let old = Container::V1 { codec: Codec::Zstd, predictors: Vec::new() };
    for options in [
        FreezeOptions { container: old, level: Level::Fast, ..FreezeOptions::default() },
        FreezeOptions { quant: Quant::Medium, ..grouped_by("key") },
    ] {
        let frozen_in = |memory, threads| {
            let resources = Resources { memory, ..Resources::default() };
            let options = FreezeOptions { resources, chunk_rows: Some(500), created: Some(0), ..options.clone() };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| frozen(csv("table.csv", &text), &options)).unwrap()
        };
        // The least chunk takes 1.5 MiB, which leaves this for about a third of the rows.
        let tight = Some((3 << 19) + 60_000);
        let archive = frozen_in(tight, 1);
        assert_eq!(archive, frozen_in(tight, 3));
        assert_eq!(batches_in(archive), batches_in(frozen_in(None, 2)));
    }
}
