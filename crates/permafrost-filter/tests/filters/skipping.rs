//! Chunks that statistics and indexes rule out.

use arrow_array::*;

use crate::{Measured, bound, single};

#[track_caller]
fn check(settled: &RecordBatch, stored: &RecordBatch, skipped: &[&str], read: &[&str]) {
    for (texts, expected) in [(skipped, false), (read, true)] {
        for text in texts {
            assert_eq!(bound(text, settled).unwrap().may_match(&Measured(stored)).unwrap(), expected, "{text}");
        }
    }
}

#[test]
fn bounds_counts_and_indexes_skip_numbers() {
    let chunk = single(Int64Array::from(vec![10, 20]));
    let skipped = ["x > 20", "x < 9.5", "x IN (5, 15)", "x IS NULL", "x NOT BETWEEN 10 AND 20", "x > 30 OR x < 5"];
    let read = ["x >= 20", "x IN (5, 10)", "x <> 10", "x = x"];
    check(&chunk, &chunk, &skipped, &read);
    check(&single(Float64Array::from(vec![0.0])), &chunk, &skipped, &read);
}

#[test]
fn bounds_skip_text() {
    let chunk = single(StringArray::from(vec!["fern", "moss"]));
    check(&chunk, &chunk, &["x > 'moss'", "x LIKE 'n%'", "x = 'kale'"], &["x LIKE 'f%'", "x ILIKE 'M%'"]);
}

#[test]
fn nulls_and_nan_keep_a_chunk() {
    let nulls = single(Int64Array::new_null(2));
    check(&nulls, &nulls, &["x <> 1", "x IS NOT NULL"], &["x IS NULL", r#"{"not": {"x": 1}}"#]);
    let floats = single(Float64Array::from(vec![1.0, f64::NAN]));
    check(&floats, &floats, &["x < 1", r#"{"x": {"gt": 1}}"#], &["x > 1", "x <> 1"]);
}

#[test]
fn bounds_show_that_every_row_passes_only_without_nulls_and_nan() {
    let must_match = |chunk: &RecordBatch, text| bound(text, chunk).unwrap().must_match(&Measured(chunk)).unwrap();
    let numbers = single(Float64Array::from(vec![10.0, 20.0]));
    let texts = ["x <= 20", "x BETWEEN 5 AND 25 AND x <> 30", "x < 0 OR x IS NOT NULL", "x < 20", "x > 0 AND x = 10"];
    assert_eq!(texts.map(|text| must_match(&numbers, text)), [true, true, true, false, false]);
    assert!(!must_match(&single(Float64Array::from(vec![Some(10.0), None])), "x <= 20"));
    assert!(!must_match(&single(Float64Array::from(vec![10.0, f64::NAN])), "x <= 20"));
}
