//! Archives that were typed alone, read as one table.

use std::fs;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, DictionaryArray, Float32Array, Float64Array, Int8Array, Int64Array,
    RecordBatch, StringArray,
};
use permafrost::{
    Collection, ContainerChoice, ErrorKind, Format, FreezeOptions, Input, Keys, Place, Predicate, Query, Result,
    Scalar, Statistics, ThawOptions, append, thaw_into,
};
use permafrost_store::MemorySink;
use proptest::prelude::*;
use tempfile::TempDir;

use crate::{frozen, rows_of};

/// A folder of archives, with a chunk for each row.
struct Shelf(TempDir, usize);

impl Shelf {
    fn of(extension: &str, texts: &[impl AsRef<[u8]>]) -> Self {
        let mut shelf = Self(TempDir::new().unwrap(), 0);
        for text in texts {
            let source = shelf.0.path().join("source").with_extension(extension);
            fs::write(&source, text).unwrap();
            shelf.add(Place::from(&source).into());
        }
        shelf
    }

    fn add(&mut self, input: Input) {
        let options = FreezeOptions { chunk_rows: Some(1), ..FreezeOptions::default() };
        fs::write(self.archive(self.1), frozen(input, &options).unwrap()).unwrap();
        self.1 += 1;
    }

    fn with(mut self, column: ArrayRef) -> Self {
        self.add(rows_of(&RecordBatch::try_from_iter([("v", column)]).unwrap()));
        self
    }

    fn archive(&self, number: usize) -> std::path::PathBuf {
        self.0.path().join(format!("{number:03}.permafrost"))
    }

    fn open(&self) -> Collection {
        Collection::open(&[Place::from(&self.0.path())], &Keys::default()).unwrap()
    }

    /// The values of the column `v` in JSON, with a space between them.
    fn values(&self, condition: Option<&str>) -> Result<String> {
        let (sink, query) = (MemorySink::default(), Query { columns: Some(vec!["v".into()]), ..matching(condition) });
        let options = ThawOptions { query, format: Some(Format::JsonLines), ..ThawOptions::default() };
        thaw_into(self.open(), Box::new(sink.clone()), &options)?;
        let text = String::from_utf8(sink.committed().unwrap().into()).unwrap();
        Ok(text.lines().map(|line| &line["{\"v\":".len()..line.len() - 1]).collect::<Vec<_>>().join(" "))
    }
}

fn matching(condition: Option<&str>) -> Query {
    Query { filter: condition.map(|text| Predicate::from_sql(text).unwrap()), ..Query::default() }
}

fn cells(columns: &[&[&str]]) -> Shelf {
    let text = |cells: &&[&str]| cells.iter().fold("k;v\n".to_owned(), |text, cell| format!("{text}a;{cell}\n"));
    Shelf::of("csv", &columns.iter().map(text).collect::<Vec<_>>())
}

#[test]
fn text_is_typed_as_if_it_were_frozen_together_but_read_by_its_own_conventions() {
    let cases: [(&[&[&str]], &str); 10] = [
        (&[&["7", "NA"], &["007"]], r#""7" "NA" "007""#),
        (&[&["1.10", "2.5"], &["x"]], r#""1.10" "2.5" "x""#),
        (&[&["1"], &["2.5"], &[""]], "1 2.5 null"),
        (&[&["9007199254740993"], &["0.5"]], "9007199254740993.0 0.5"),
        (&[&["NA"], &["3"]], "null 3"),
        (&[&["NaN"], &["3"]], r#""NaN" 3"#),
        (&[&["1,250", "2,5"], &["1.250", "2.5"]], "1.25 2.5 1.25 2.5"),
        (
            &[&["01/02/2026", "13/02/2026"], &["01/02/2026", "01/13/2026"]],
            r#""2026-02-01" "2026-02-13" "2026-01-02" "2026-01-13""#,
        ),
        (&[&["2026-01-02"], &["2026-01-02 03:04:05"]], r#""2026-01-02T00:00:00" "2026-01-02T03:04:05""#),
        (&[&["true"], &["1"]], r#""true" "1""#),
    ];
    for (columns, expected) in cases {
        assert_eq!(cells(columns).values(None).unwrap(), expected, "{columns:?}");
    }
}

#[test]
fn json_keeps_its_kinds_and_gains_members() {
    let values = |texts: [&str; 2]| Shelf::of("jsonl", &texts).values(None).unwrap();
    assert_eq!(values([r#"{"v":7}"#, r#"{"v":"7"}"#]), r#"7 "7""#);
    assert_eq!(values([r#"{"v":{"a":1}}"#, r#"{"v":{"b":true}}"#]), r#"{"a":1,"b":null} {"a":null,"b":true}"#);
    assert_eq!(values([r#"{"other":1}"#, r#"{"v":[2]}"#]), "null [2]");
}

#[test]
fn typed_columns_widen_or_are_refused() {
    let (small, large) = (Arc::new(Int64Array::from(vec![3])), Arc::new(Int64Array::from(vec![(1 << 53) + 1])));
    let (float, text) = (Arc::new(Float32Array::from(vec![0.5])), Arc::new(StringArray::from(vec!["007"])));
    assert_eq!(cells(&[]).with(small.clone()).with(float.clone()).values(None).unwrap(), "3.0 0.5");
    assert_eq!(cells(&[&["1.10"]]).with(text.clone()).values(None).unwrap(), r#""1.10" "007""#);
    assert_eq!(cells(&[]).with(float).with(large).values(None).unwrap(), r#""0.5" "9007199254740993""#);
    let error = cells(&[]).with(small).with(Arc::new(BinaryArray::from_vec(vec![b"x"]))).values(None).unwrap_err();
    assert!(error.kind() == ErrorKind::Unfit && error.to_string().contains("001.permafrost"), "{error}");
}

#[test]
fn a_narrow_float_widens_to_its_exact_value_in_every_container() {
    for format in ["2", "1.3", "jzm"] {
        let choice = ContainerChoice { format: Some(format.into()), ..ContainerChoice::default() };
        let (container, _) = choice.resolve(&Place::Pipe).unwrap();
        let shelf = cells(&[&["0.1e0"]]);
        let narrow = RecordBatch::try_from_iter([("v", Arc::new(Float32Array::from(vec![0.1, 0.3])) as _)]).unwrap();
        let options = FreezeOptions { container, chunk_rows: Some(1), ..FreezeOptions::default() };
        fs::write(shelf.archive(1), frozen(rows_of(&narrow), &options).unwrap()).unwrap();
        assert_eq!(shelf.values(None).unwrap(), "0.1 0.10000000149011612 0.30000001192092896", "{format}");
        assert_eq!(shelf.values(Some("v > 0.1 AND v < 0.2")).unwrap(), "0.10000000149011612", "{format}");

        // A JAZMIN file keeps its types in an append.
        if format != "jzm" {
            let wide = RecordBatch::try_from_iter([("v", Arc::new(Float64Array::from(vec![0.7])) as _)]).unwrap();
            append(&Place::from(&shelf.archive(1)), vec![rows_of(&wide)], &Default::default()).unwrap();
            assert_eq!(shelf.values(None).unwrap(), "0.1 0.10000000149011612 0.30000001192092896 0.7", "{format}");
        }
    }
}

#[test]
fn text_that_is_all_null_takes_the_type_of_the_other_archives() {
    let blank = || Arc::new(StringArray::new_null(1));
    assert_eq!(cells(&[&["7", "12"]]).with(blank()).values(Some("v > 10 OR v IS NULL")).unwrap(), "12 null");
    let dates = Arc::new(Date32Array::from(vec![1]));
    assert_eq!(cells(&[]).with(blank()).with(dates).with(blank()).values(None).unwrap(), r#"null "1970-01-02" null"#);
    let scan = cells(&[&[""]]).with(blank()).open().table(None).unwrap().scan(&Query::default()).unwrap();
    assert_eq!(scan.schema().field(1).data_type(), &arrow_schema::DataType::Utf8);
}

#[test]
fn lone_sources_that_are_alike_may_be_two_files() {
    let shelf = cells(&[&["1"], &["2"], &["1"]]);
    assert_eq!(shelf.values(None).unwrap(), "1 2 1");
    let notices = shelf.open().table(None).unwrap().collection().notices();
    assert!(notices.iter().any(|notice| notice.to_string().ends_with("count too: source.csv")));

    let same = Arc::new(Int64Array::from(vec![3]));
    assert_eq!(cells(&[]).with(same.clone()).with(same).values(None).unwrap(), "3 3");
}

#[test]
fn an_archive_that_cannot_match_is_not_opened_again_and_one_that_changed_is_an_error() {
    let shelf = Shelf::of("csv", &(0..40).map(|number| format!("v\n{number}\n")).collect::<Vec<_>>());
    let table = shelf.open().table(None).unwrap();
    let rows = |condition| -> Result<usize> {
        table.scan(&matching(Some(condition)))?.batches().map(|batch| Ok(batch?.num_rows())).sum()
    };
    fs::rename(shelf.archive(37), shelf.archive(38)).unwrap();
    assert_eq!(rows("v IN (1, 39) OR v IS NULL").unwrap(), 2);
    assert!(rows("v = 38").unwrap_err().to_string().contains("it changed while it was read"));
}

#[test]
fn a_run_is_read_in_the_schema_of_all_without_the_other_archives() {
    let shelf = cells(&[&["1.10", "2.5", "3"], &["x"]]);
    let table = shelf.open().table(None).unwrap();
    let schema = table.split_schema().clone();
    let rows = |condition, bytes| -> Vec<_> {
        table.splits(matching(condition).filter, bytes).unwrap().into_iter().map(|run| run.rows).collect()
    };
    assert_eq!(rows(None, u64::MAX), [0..3, 0..1]);
    assert_eq!(rows(None, 1), [0..1, 1..2, 2..3, 0..1]);
    assert_eq!(rows(Some("k = 'b'"), 1), []);

    let run = &table.splits(None, 1).unwrap()[0];
    let open = || run.open(&Keys::default(), schema.clone(), Default::default());
    let other = shelf.0.path().join("moved");
    fs::rename(shelf.archive(1), &other).unwrap();
    let scan = open().unwrap().scan(&Query { rows: Some(run.rows.clone()), ..Query::default() }).unwrap();
    let columns: Vec<_> = scan.batches().map(|batch| batch.unwrap().column(1).clone()).collect();
    assert_eq!(columns, [Arc::new(StringArray::from(vec!["1.10"])) as ArrayRef]);
    fs::rename(other, shelf.archive(0)).unwrap();
    assert!(open().is_err_and(|error| error.to_string().contains("it changed")));
}

#[test]
fn nested_dates_are_read_by_notes_that_no_scan_shows() {
    let shelf = Shelf::of("jsonl", &["{\"v\":{\"on\":[\"01/02/2027\"]}}\n{\"v\":{\"on\":[\"31/01/2027\"]}}\n"]);
    let table = shelf.open().table(None).unwrap();
    let run =
        table.splits(None, 1).unwrap()[0].open(&Keys::default(), table.split_schema().clone(), Default::default());
    for table in [table, run.unwrap()] {
        let batch = table.scan(&Query::default()).unwrap().batches().next().unwrap().unwrap();
        assert_eq!(batch.column(0).data_type().to_string(), r#"Struct("on": List(Date32))"#);
        let text = permafrost::standard_text(batch.column(0), batch.schema_ref().field(0)).unwrap();
        assert_eq!(text.value(0), r#"{"on":["2027-02-01"]}"#);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn skipping_archives_loses_no_row(
        columns in prop::collection::vec(prop::collection::vec("|NA|NaN|[0-9]|[0-9]\\.5|1\\.25|x", 1..3), 2..4),
        test in prop::sample::select(vec!["IS NULL", "IS NOT NULL", "> '4'", "<> '1.25'", "= '2.5'"]),
    ) {
        let columns: Vec<Vec<&str>> = columns.iter().map(|cells| cells.iter().map(String::as_str).collect()).collect();
        let shelf = cells(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>());
        // No statistics can say that a column never differs from itself.
        let unskipped = shelf.values(Some(&format!("v {test} OR k <> k")))?;
        prop_assert_eq!(shelf.values(Some(&format!("v {test}")))?, unskipped);
    }
}

#[test]
fn the_parts_of_a_scan_have_each_row_once() {
    let shelf = cells(&[&["1", "2", "3"], &["4"], &["5", "6", "7"]]);
    let table = shelf.open().table(None).unwrap();
    let scan = table.scan(&Query { columns: Some(vec!["v".into()]), ..matching(Some("v <> 2")) }).unwrap();
    let first_value = |batch: Result<RecordBatch>| batch.unwrap().column(0).as_primitive::<Int64Type>().value(0);
    let parts = scan.divide(3).into_iter().map(|part| Vec::from_iter(part.batches().map(first_value)));
    assert_eq!(Vec::from_iter(parts), [vec![1, 4, 7], vec![5], vec![3, 6]]);
}

#[test]
fn an_overview_is_exact_only_for_whole_tables() {
    let shelf = cells(&[&["1", ""], &["2.5"]]);
    let table = shelf.open().table(None).unwrap();
    let columns = Some(vec!["v".into(), "_source".into()]);
    let overview = |query| table.scan(&Query { columns: columns.clone(), ..query }).unwrap().overview().unwrap();
    let whole = overview(Query::default());
    let [values, sources] = &whole.columns[..] else { panic!("there are two columns") };
    let bounds = [&values.min, &values.max].map(|bound| bound.as_ref().and_then(Scalar::to_f64));
    assert_eq!((whole.rows, whole.is_exact, values.nulls, bounds), (3, true, Some(1), [Some(1.0), Some(2.5)]));
    assert_eq!(*sources, Statistics::default());
    assert!(!overview(matching(Some("v > 1"))).is_exact);
    assert!(!overview(Query { limit: Some(1), ..Query::default() }).is_exact);
}

#[test]
fn the_bounds_of_a_category_are_not_exact() {
    let unused_least = DictionaryArray::new(Int8Array::from(vec![1]), Arc::new(Int64Array::from(vec![1, 2])));
    let shelf = Shelf::of("csv", &[""; 0]).with(Arc::new(unused_least));
    assert!(!shelf.open().table(None).unwrap().scan(&Query::default()).unwrap().overview().unwrap().is_exact);
}
