//! Which rows pass, type by type.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::{DataType, Field, Schema};
use permafrost_filter::Predicate;

use crate::{bound, passing, single, table};

#[track_caller]
fn check(table: &RecordBatch, cases: &[(&str, &[usize])]) {
    for (text, rows) in cases {
        let filter = bound(text, table).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(passing(&filter, table), *rows, "{text}");
    }
}

#[test]
fn nulls_follow_each_language() {
    let cases: &[(&str, &[usize])] = &[
        ("NOT x = 1", &[2]),
        ("x NOT IN (1, NULL)", &[]),
        ("x IN (1, NULL)", &[0]),
        ("x = NULL OR x IS NULL", &[1]),
        ("(x = 1) IS NOT TRUE", &[1, 2]),
        ("x IS DISTINCT FROM 1", &[1, 2]),
        ("1 = 1 AND (x) > (1)", &[2]),
        (r#"{"not": {"x": 1}}"#, &[1, 2]),
        (r#"{"x": {"ne": 1}}"#, &[2]),
        (r#"{"x": {"ne": null}}"#, &[0, 2]),
        (r#"{"x": {"gte": 2}, "x": {"lt": "9"}}"#, &[2]),
        (r#"{"or": []}"#, &[]),
        ("{}", &[0, 1, 2]),
    ];
    check(&single(Int8Array::from(vec![Some(1), None, Some(2)])), cases);
    check(&single(NullArray::new(2)), &[("x > 'a' OR NOT x = 1", &[]), (r#"{"not": {"x": 1}}"#, &[0, 1])]);
}

#[test]
fn long_numbers_keep_every_digit() {
    let cases: &[(&str, &[usize])] = &[
        (r#"{"x": 18446744073709551614}"#, &[1]),
        ("x > 18446744073709551614.000000000000000000000000000000000000000000000000000000000000000000000000001", &[2]),
        ("x < 1e999999 AND x > -1e-999999", &[0, 1, 2]),
    ];
    check(&single(UInt64Array::from(vec![0, u64::MAX - 1, u64::MAX])), cases);
    let longest = i256::from_string(&"9".repeat(76)).unwrap();
    let decimals = Decimal256Array::from(vec![-longest, longest]).with_precision_and_scale(76, 76).unwrap();
    check(&single(decimals), &[(&format!("x = -0.{longest}"), &[0]), ("x < 1", &[0, 1])]);
    let hundreds = Decimal32Array::from(vec![1, 2]).with_precision_and_scale(3, -2).unwrap();
    check(&single(hundreds), &[("x = 200", &[1]), ("x <= 199", &[0])]);
}

#[test]
fn floats_follow_each_language() {
    let cases: &[(&str, &[usize])] = &[
        ("x = 0.1", &[0]),
        ("x = 0", &[1]),
        ("x > 1e300", &[2, 3]),
        ("x = 1e999 OR x = 1e-999 OR x = 1e-60", &[]),
        ("x = 'nan'::DOUBLE", &[2]),
        (r#"{"x": {"gt": 1e300}}"#, &[3]),
        (r#"{"x": {"ne": 0}}"#, &[0, 2, 3]),
        (r#"{"x": "NaN"}"#, &[]),
    ];
    check(&single(Float32Array::from(vec![0.1, -0.0, -f32::NAN, f32::INFINITY])), cases);
}

#[test]
fn dates_and_times_compare_exactly() {
    let cases: &[(&str, &[usize])] = &[
        ("x = DATE '1970-01-01'", &[1]),
        ("x < '1970-01-01 00:00:00.0000000001'", &[0, 1]),
        ("x = TIMESTAMP '1969-12-31 12:00'", &[]),
        ("x = '+5881580-07-11'", &[2]),
    ];
    check(&single(Date32Array::from(vec![-1, 0, i32::MAX])), cases);
    let cases: &[(&str, &[usize])] = &[
        ("x = '1970-01-01T01:00:00'", &[1]),
        ("x = TIMESTAMP WITH TIME ZONE '1970-01-01 05:30:00+05:30'", &[0]),
        (r#"{"x": {"gt": "1969-12-31T23:59:59.5-0100"}}"#, &[1]),
        ("x >= CAST('1970-01-01 00:00:00.001Z' AS TIMESTAMP)", &[1]),
    ];
    check(&single(TimestampSecondArray::from(vec![0, 3600]).with_timezone("Asia/Tokyo")), cases);
    check(&single(Time32MillisecondArray::from(vec![0, 60_500])), &[("x > TIME '00:01:00.4999'", &[1])]);
    let cases: &[(&str, &[usize])] = &[("x = INTERVAL 90 MINUTE", &[1]), ("x < '1 hour 0.5 seconds'", &[0])];
    check(&single(DurationSecondArray::from(vec![3600, 5400])), cases);
}

#[test]
fn text_is_searched_and_ordered() {
    let cases: &[(&str, &[usize])] = &[
        ("x LIKE 'Caf_'", &[0]),
        ("x ILIKE '%FÉ'", &[0]),
        ("x LIKE '%!%' ESCAPE '!'", &[1]),
        (r"x LIKE '%\%'", &[]),
        ("x > '\u{FF5E}'", &[3]),
        ("{\"x\": {\"gt\": \"\u{1F33F}\"}}", &[2]),
        (r#"{"x": {"icontains": "CAFÉ"}}"#, &[0]),
        (r#"{"x": {"startsWith": "5%"}}"#, &[1]),
    ];
    let cells = vec!["Café", "5%", "\u{FF5E}", "\u{1F33F}"];
    check(&single(StringViewArray::from(cells.clone())), cases);
    check(&single(LargeStringArray::from(cells.clone())), cases);
    check(&single(cells.into_iter().collect::<RunArray<Int16Type>>()), cases);
}

#[test]
fn bytes_and_uuids_have_literals() {
    check(&single(BinaryArray::from_vec(vec![b"a\0", b"\xff"])), &[(r"x = 'a\x00'", &[0]), ("x > X'fe'", &[1])]);
    let field = Field::new("x", DataType::FixedSizeBinary(16), true)
        .with_metadata(std::collections::HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]));
    let ids = FixedSizeBinaryArray::try_from_iter([[0; 16], [0xAB; 16]].into_iter()).unwrap();
    let ids = RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(ids)]).unwrap();
    check(&ids, &[("x = 'abababab-abab-abab-abab-ABABABABABAB'", &[1])]);
}

#[test]
fn a_dictionary_serves_for_a_column_bound_as_text() {
    let filter = bound("x <> 'a'", &single(StringArray::from(vec![""]))).unwrap();
    let keys = Int8Array::from(vec![Some(0), Some(1), None, Some(2)]);
    let values = Arc::new(StringArray::from(vec![Some("a"), None, Some("b")]));
    assert_eq!(passing(&filter, &single(DictionaryArray::new(keys, values))), [3]);
    let empty = DictionaryArray::new(Int8Array::new_null(2), new_empty_array(&DataType::Utf8));
    assert_eq!(passing(&filter, &single(empty)), [0usize; 0]);
    assert!(filter.matches(&[Arc::new(Int8Array::from(vec![1]))], 1).is_err());
}

#[test]
fn names_reach_fields_keywords_and_other_cases() {
    let numbers: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let fields = vec![Field::new("Zip", DataType::Int32, false)];
    let address = StructArray::new(fields.into(), vec![numbers.clone()], Some(vec![true, false].into()));
    let columns = vec![
        ("address", Arc::new(address) as ArrayRef),
        ("a.b", numbers.clone()),
        ("Interval", numbers),
        ("date", Arc::new(BooleanArray::from(vec![false, true]))),
    ];
    let cases: &[(&str, &[usize])] = &[
        ("address.zip > 0", &[0]),
        (r#"{"address.Zip": null}"#, &[1]),
        ("a.b = 2 AND \"a.b\" = 2", &[1]),
        ("interval<-1 OR NOT date", &[0]),
    ];
    check(&table(columns), cases);
}

#[test]
fn columns_of_different_units_compare() {
    let columns: Vec<(&str, ArrayRef)> = vec![
        ("day", Arc::new(Date32Array::from(vec![1, 1]))),
        ("at", Arc::new(TimestampMillisecondArray::from(vec![86_400_000, 86_400_001]))),
    ];
    check(&table(columns), &[("day = at", &[0]), ("at > day", &[1])]);
}

#[test]
fn a_flag_value_is_read_as_its_column() {
    let years = single(Int64Array::from(vec![2023, 2024, 2025]));
    let both = Predicate::equals_text("x", "2024").and(Predicate::from_sql("x > 0").unwrap());
    assert_eq!(passing(&both.bind(&years.schema()).unwrap(), &years), [1]);
}

#[test]
fn periods_are_given_as_they_print() {
    let extension = [("ARROW:extension:name", "pandas.period"), ("ARROW:extension:metadata", r#"{"freq":"Y-DEC"}"#)];
    let field = arrow_schema::Field::new("p", arrow_schema::DataType::Int64, true).with_metadata(extension);
    let years = std::sync::Arc::new(arrow_array::Int64Array::from(vec![50, 51, 52]));
    let table = arrow_array::RecordBatch::try_new(arrow_schema::Schema::new(vec![field]).into(), vec![years]).unwrap();
    for (text, expected) in [("p = '2021'", &[1][..]), ("p >= 2021", &[1, 2]), (r#"{"p":"2020"}"#, &[0])] {
        assert_eq!(crate::passing(&crate::bound(text, &table).unwrap(), &table), expected, "{text}");
    }
    for text in ["p = 51", "p < '2021-06'"] {
        assert!(crate::bound(text, &table).unwrap_err().to_string().contains("a period as the column prints it"));
    }
}

#[test]
fn a_piece_of_a_pattern_is_not_found_across_two_cells() {
    let cells = StringArray::from(vec!["abab", "xa", "", "bab", "a", "b", "", "xxab", "ab"]);
    let table = single(cells).slice(1, 7);
    assert_eq!(passing(&bound("x LIKE '%ab%'", &table).unwrap(), &table), [2, 6]);
}
