//! Puts an archive through all that a user can do with it. Errors are expected, and only panics count.

use std::fs;
use std::io::{self, Write};
use std::sync::LazyLock;

use arrow_schema::{DataType, Field};
use permafrost::{
    AppendOptions, Archive, Container, DiffOptions, Format, FreezeOptions, GrepOptions, Keyring, Keys, Overwrite,
    Place, Predicate, Query, TableReader, ThawOptions, VerifyOptions,
};
use permafrost_store::StreamSink;

use crate::samples::{quick_options, text_input};

/// A few bytes can honestly hold millions of equal cells, which would only slow the search.
const MAX_CELLS: u64 = 1 << 16;
pub const MAX_OUTPUT_BYTES: usize = 1 << 20;

/// The keys of the encrypted fixtures.
pub const FORMAT_2_KEYS: [&str; 2] = [
    "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
    "pfi1-000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
];
const JAZMIN_KEYS: [&str; 2] =
    ["jzk1-Y0JxWNsozlX9bnqOwpWJxrdIIOtlq3LRdWd6Wf3Ei1tQW-sH", "jzk1-7ua8Sd5tNMyOlX2cUGSQKDp8ITdz0RWxhjieIwQzw0uwjF-i"];

static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let mut ring = Keyring::default();
    FORMAT_2_KEYS.iter().chain(&JAZMIN_KEYS).for_each(|key| ring.add_key_text(key).unwrap());
    ring.into()
});

/// Audits and verifies the archive, and does one more thing that `choice` picks. Tells whether it was verified.
pub fn exercise(bytes: &[u8], choice: u8) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("archive");
    fs::write(&path, bytes).unwrap();
    let (place, output) = (Place::from(&path), Place::from(&folder.path().join("output")));
    let is_locked = Archive::open(&place, &Keys::default()).is_ok_and(|archive| archive.summary().locked);
    let keys = if is_locked { KEYS.clone() } else { Keys::default() };
    let archive = Archive::open(&place, &keys).map(Archive::allow_partial);
    let tables = archive.as_ref().ok().and_then(|archive| archive.tables().ok()).unwrap_or_default();
    if !tables.iter().all(audit) {
        return false;
    }
    let verdict = permafrost::verify(&place, &VerifyOptions { keys: keys.clone(), ..VerifyOptions::default() });
    match (choice % 8, &archive) {
        (0 | 1, Ok(archive)) => tables.iter().for_each(|table| thaw(archive, table, choice / 8)),
        (3, Ok(archive)) if choice / 8 % 2 == 1 => ask(archive, &tables),
        (2 | 3, Ok(_)) => tables.iter().for_each(query),
        (4, Ok(_)) => convert(&place, &output, keys, choice / 8),
        (5, Ok(_)) => {
            let options = AppendOptions { keys, level: Some(permafrost::Level::Fast), ..AppendOptions::default() };
            let _ = permafrost::append(&place, vec![text_input("more.csv", b"a,n,int64\n1,2.5,x\n")], &options);
        }
        (6, Ok(archive)) if archive.jazmin().is_ok() => use_jazmin(archive, &place, &keys),
        (6, _) => drop(permafrost::repair(&place, &[], &output, Overwrite::No)),
        _ => drop(permafrost::salvage(&place, &[], &keys, &output, Overwrite::No)),
    }
    verdict.is_ok_and(|verdict| verdict.passes())
}

/// Tells whether the table is small enough to read.
fn audit(table: &TableReader) -> bool {
    let _ = table.usage();
    let width = table.table().schema.fields().len().max(1) as u64;
    let chunks = table.chunks().unwrap_or_default();
    chunks.iter().fold(0, |cells: u64, chunk| cells.saturating_add(chunk.rows.saturating_mul(width))) <= MAX_CELLS
}

fn thaw(archive: &Archive, table: &TableReader, choice: u8) {
    let formats = [Format::Csv, Format::JsonLines, Format::Json, Format::Xml, Format::Arrow, Format::ArrowStream];
    let (table, format) = (Some(table.table().name.clone()), formats.get(usize::from(choice % 8)).copied());
    let sink = Box::new(StreamSink(Drain(MAX_OUTPUT_BYTES)));
    let _ = permafrost::thaw_into(archive, sink, &ThawOptions { table, format, ..ThawOptions::default() });
}

fn query(table: &TableReader) {
    if let Some(rows) = count(table, &Query::default()) {
        assert_eq!(rows, table.table().rows, "a scan has other rows than the audit");
    }
    for field in table.table().schema.fields().iter().take(4) {
        let columns = Some(vec![field.name().clone()]);
        count(table, &Query { columns: columns.clone(), rows: Some(1..7), limit: Some(4), ..Query::default() });
        for filter in filters(field) {
            count(table, &Query { filter: Some(filter), columns: columns.clone(), ..Query::default() });
        }
    }
}

/// Searches with a word for the sieve and without one, and compares each table with itself.
fn ask(archive: &Archive, tables: &[TableReader]) {
    for pattern in ["Ice", "[0-9]$"] {
        let options = GrepOptions { limit: Some(MAX_CELLS), ..GrepOptions::default() };
        drop(permafrost::grep(archive, pattern, &options, |_, _| Ok(())));
    }
    for table in tables {
        let options = DiffOptions { table: Some(table.table().name.clone()), ..DiffOptions::default() };
        assert!(permafrost::diff(archive, archive, &options).ok().is_none_or(|diff| diff.is_empty()));
    }
}

/// The rows that a query gives, if it succeeds. They must be valid Arrow.
pub fn count(table: &TableReader, query: &Query) -> Option<u64> {
    table.scan(query).ok()?.batches().try_fold(0, |rows, batch| {
        let batch = batch.ok()?;
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        Some(rows + batch.num_rows() as u64)
    })
}

/// Filters that ask the statistics and each kind of index.
fn filters(field: &Field) -> impl Iterator<Item = Predicate> {
    let tests: &[&str] = match field.data_type() {
        DataType::Boolean => &["= true"],
        number if number.is_numeric() => &["= 4", "> 2.5"],
        time if time.is_temporal() => &["= '1970-01-02'", "< '2024-01-01'"],
        _ => &["= 'Ice é004'", ">= 'b'", "LIKE '%ce é%'"],
    };
    let name = field.name().replace('"', "\"\"");
    tests.iter().chain(&["IS NULL"]).filter_map(move |test| Predicate::from_sql(&format!("\"{name}\" {test}")).ok())
}

fn convert(place: &Place, output: &Place, keys: Keys, choice: u8) {
    let quick = quick_options();
    let container = match choice % 4 {
        0 => Container::V1 { codec: permafrost::Codec::Zstd, predictors: Vec::new() },
        1 => Container::Jazmin(Default::default()),
        _ => quick.container.clone(),
    };
    let options = FreezeOptions { container, keys, chunk_rows: (choice % 4 == 3).then_some(1000), ..quick };
    let _ = permafrost::freeze(vec![place.clone().into()], output, &options);
}

fn use_jazmin(archive: &Archive, place: &Place, keys: &Keys) {
    let reader = archive.jazmin().unwrap();
    let _ = (reader.metadata(), reader.package(), reader.codec(), reader.grants(), reader.partitions());
    for file in reader.files().unwrap_or_default() {
        let _ = reader.read_file(&file, &mut Drain(MAX_OUTPUT_BYTES));
    }
    let schema = archive.table(None).map(|table| table.table().schema.clone());
    if let Some(filter) = schema.ok().and_then(|schema| filters(schema.fields().first()?).next()) {
        let _ = permafrost::jzm::delete(place, keys, None, &filter);
    }
    let _ = permafrost::jzm::compact(place, keys, &Default::default());
}

/// Discards so many bytes, and then fails as a full disk does.
pub struct Drain(pub usize);

impl Write for Drain {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::StorageFull)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Each input with a first byte for `exercise`, so that together they try every operation.
pub fn with_choices(inputs: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    let choices = (0..=u8::MAX).cycle().step_by(9);
    choices.zip(inputs).map(|(choice, input)| crate::parts::tagged(choice, input)).collect()
}
