//! Files that the Python library wrote, from invented data.

use permafrost_crypto::{Key, Keyring};
use permafrost_model::ArchiveReader;

use super::support::*;
use crate::v1::Reader;

fn column_of(reader: &Reader, name: &str) -> Vec<String> {
    let chunks = read_all(reader).unwrap();
    chunks.iter().flat_map(|chunk| cells(&chunk[name])).map(|cell| cell.unwrap_or("null".into())).collect()
}

#[test]
fn a_chunk_may_lack_columns_and_reorder_others() {
    let reader = open(&include_bytes!("python/stream_ragged.permafrost")[..], &Keyring::default()).unwrap();
    assert_eq!(column_of(&reader, "b"), ["x", "y", "y", "x"]);
    assert_eq!(column_of(&reader, "c"), ["null", "null", "1.5", "2.5"]);
}

#[test]
fn json_reads_as_python_prints_it() {
    let reader = open(&include_bytes!("python/json_edges.permafrost")[..], &Keyring::default()).unwrap();
    let expected = [
        r#"{"b": 1, "a": {"z": [1, 2.5, 1000.0]}}"#,
        r#"{"a": "\u00e9\ud83d\ude00"}"#,
        r#"{"0": "zero", "7": "seven"}"#,
        "{}",
        r#"{"a": 1e-07, "b": 1e+22, "c": 12345678901234567890123}"#,
        r#"{"a": NaN, "b": -Infinity}"#,
        r#"{"a": 3, "b": 2}"#,
        r#"{"a": "tab\t\u0000/\u007f"}"#,
        r#"{"a": -0.0, "b": 0}"#,
        "not json",
        "[1,2]",
        "None",
    ];
    assert_eq!(column_of(&reader, "doc"), expected);
}

#[test]
fn format_1_2_has_narrow_timestamps() {
    let reader = open(&include_bytes!("python/v1_2_timestamps.permafrost")[..], &Keyring::default()).unwrap();
    assert_eq!(reader.summary().format, "1.2");
    assert_eq!(column_of(&reader, "at").last().unwrap(), "2021-07-10T00:19:24");
}

#[test]
fn columns_may_be_compressed_alone_and_then_encrypted() {
    let key = Key::from_hex("8df1497cdf7bde255437c866d33c9fed358a398c371507127643f18a94dd3821").unwrap();
    let reader = open(&include_bytes!("python/encrypted_per_column.permafrost")[..], &key.into()).unwrap();
    assert_eq!(reader.summary().compression, "per column");
    assert_eq!(column_of(&reader, "note").last().unwrap(), "sledge tundra #39");
}
