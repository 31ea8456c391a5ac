//! Invented tables that conversions tend to alter. Format 2 gives their bytes back, and both formats their values.

use crate::harness::{Scratch, lines};

/// As a query, the table is printed from its values and not from its spelling.
const VALUES: &str = "--rows 0..99";

/// Each query's result must be as stated, in both formats.
#[track_caller]
fn check(name: &str, source: &[u8], queries: &[(&str, &str)]) {
    let scratch = Scratch::new();
    scratch.write(name, source);
    for format in ["2", "1.3"] {
        scratch.ok(&format!("freeze {name} -o {format} --format {format} --level fast --chunk-rows 5000"));
        scratch.ok(&format!("verify {format} --values --against {name}"));
        for (query, expected) in queries {
            assert_eq!(scratch.text(&format!("thaw {format} {query}")), *expected, "{query} in format {format}");
        }
    }
    assert!(scratch.ok("thaw 2").stdout == source);
}

#[test]
fn codes_keep_their_zeros_and_signs() {
    let source = include_str!("traps/zero_padded_codes.csv");
    check("t.csv", source.as_bytes(), &[(VALUES, &source.replace('"', ""))]);
}

#[test]
fn long_integers_keep_every_digit() {
    let source = include_str!("traps/long_integers.csv");
    check("t.csv", source.as_bytes(), &[(VALUES, source)]);
}

#[test]
fn text_that_looks_like_a_null_is_text() {
    let source = include_str!("traps/null_lookalikes.csv");
    check(
        "t.csv",
        source.as_bytes(),
        &[(VALUES, &source.replace('"', "")), ("--where `marker IS NULL` --columns sample", "sample\n6\n")],
    );
}

#[test]
fn decimals_keep_every_digit() {
    check(
        "t.csv",
        include_bytes!("traps/exact_decimals.csv"),
        &[
            ("--columns entry --where balance=73400000000000419.47", "entry\n4\n"),
            ("--columns amount,rate --rows 1..2", "amount,rate\n200.00,0.1234567890123456789012\n"),
        ],
    );
}

#[test]
fn an_empty_string_is_not_a_null() {
    let source = include_str!("traps/empty_versus_null.csv");
    check("t.csv", source.as_bytes(), &[(VALUES, &source.replace("\" \"", " "))]);
}

#[test]
fn windows_1252_with_semicolons_is_decoded() {
    check(
        "t.csv",
        include_bytes!("traps/windows1252_semicolons.csv"),
        &[("--to jsonl --limit 1", "{\"Artikel\":\"Türgriff\",\"Größe\":\"groß\",\"Preis\":\"12,40 €\"}\n")],
    );
}

#[test]
fn json_values_of_mixed_types_stay_distinct() {
    let readings = ["17", "\"17\"", "17.0", "true", r#"{"low":3,"high":9}"#, "null"];
    let rows = readings.map(|reading| format!("{{\"reading\":{reading}}}\n")).concat();
    check("t.jsonl", include_bytes!("traps/mixed_value_types.jsonl"), &[("--to jsonl --columns reading", &rows)]);
}

#[test]
fn a_late_value_widens_its_column() {
    let source = lines("qty,shipped", 24_000, |row| match row {
        23_500 => "6.75,2019-04-01".into(),
        23_700 => "0042,2019-04-01".into(),
        23_900 => "5,2019-04-01 17:45:10".into(),
        _ => format!("{},2019-04-{:02}", row % 9, 1 + row % 28),
    });
    let queries = [
        ("--columns qty --rows 23499..23501", "qty\n0\n6.75\n"),
        ("--columns qty --where qty='0042'", "qty\n0042\n"),
        ("--columns shipped --rows 23900..23901", "shipped\n2019-04-01T17:45:10\n"),
    ];
    check("t.csv", source.as_bytes(), &queries);
}

#[test]
fn a_late_key_becomes_a_column() {
    let fault = |row| if [21_000, 21_999].contains(&row) { ",\"fault\":\"stuck\"" } else { "" };
    let source: String = (0..22_000).map(|row| format!("{{\"n\":{row}{}}}\n", fault(row))).collect();
    check(
        "t.jsonl",
        source.as_bytes(),
        &[("--to csv --where `fault IS NOT NULL`", "n,fault\n21000,stuck\n21999,stuck\n")],
    );
}
