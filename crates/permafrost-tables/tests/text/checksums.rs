//! A long source of any format is cut into parts that print as they were read.

use super::*;

pub(super) const LIMITS: ChunkLimits = ChunkLimits::new(1 << 20, 1 << 25);

/// Enough of these for three parts.
pub(super) fn repeated(records: &str) -> String {
    let records = records.replace("LONG", &"x".repeat(1500));
    records.repeat(600_000 / records.len())
}

/// The number of checked parts.
pub(super) fn parts(reading: &Reading) -> usize {
    let texts = reading.chunks.iter().map(|batch| Text::of_source(batch).unwrap());
    texts.filter(Text::has_checksums).map(|text| text.parts().count()).sum()
}

fn parts_of(text: impl AsRef<[u8]>, format: Format) -> usize {
    parts(&read_in_chunks(text.as_ref(), format, &TextOptions::default(), LIMITS).unwrap())
}

#[test]
fn whatever_lies_between_rows_is_in_some_part() {
    let csv = format!("\u{feff}Title\n\na,b\n{}", repeated("1,\"LONG\n\"\r\n\n2,LONG\n\n"));
    assert_eq!(parts_of(csv, Format::Csv), 3);
    assert_eq!(parts_of(repeated(" {\"a\": \"LONG\"} \n\nLONG\n"), Format::JsonLines), 3);
    assert_eq!(parts_of(format!("[\n{} {{}}\n]\n", repeated("  {\"a\": [\"LONG\"]} ,\n")), Format::Json), 3);
    assert_eq!(parts_of(repeated("2027-01-02 03:04:05 WARN LONG\n\tat a.B(C.java:7)\n\n"), Format::Log), 3);
    assert_eq!(parts_of(repeated("LONG\n\n"), Format::Lines), 3);
}

#[test]
fn text_in_another_encoding_is_one_part() {
    let text = format!("\u{feff}a,b\n{}", repeated("é,LONG\n"));
    assert_eq!(parts_of(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), Format::Csv), 1);
    assert_eq!(parts_of([text.as_bytes(), b"\xFF,x\n"].concat(), Format::Csv), 1);
}

#[test]
fn a_short_source_has_no_checksums() {
    assert_eq!(parts_of("a,b\n1,2\n", Format::Csv), 0);
}
