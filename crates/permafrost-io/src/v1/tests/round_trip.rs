//! What the writer keeps, and what it refuses. The test feed checks every chunk's values as it is written.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use permafrost_crypto::Keyring;
use permafrost_model::ErrorKind::{Unfit, Usage};
use permafrost_model::{ArchiveReader, Labels, Loss, Projection, Quant, Scalar, Statistics};
use permafrost_store::MemorySink;

use super::support::*;
use crate::v1::{Codec, Options, Predictor, Reader, Writer};

fn reopen(rows: &Rows, options: Options) -> Reader {
    let keys = options.keys.clone();
    open(rows.freeze(options).unwrap(), &keys).unwrap()
}

fn encodings(reader: &Reader) -> Vec<String> {
    reader.usage(0).unwrap().into_iter().map(|usage| usage.encoding).collect()
}

fn one(array: impl Array + 'static) -> Rows {
    Rows::new(&batch([("x", column(array))]), 2)
}

fn forcing(predictor: Predictor) -> Options {
    Options { predictors: vec![("x".into(), predictor)], ..zstd() }
}

#[test]
fn the_last_row_decides_the_predictor_as_much_as_the_first() {
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1)]), Some(vec![]), None]);
    let cases = [
        (column(Int8Array::from(vec![1, -2, 3])), "delta_zigzag"),
        (column(Int64Array::from(vec![1, 2, 1_700_000_000_000])), "raw_text"),
        (column(Int64Array::from(vec![Some(1), Some(2), None])), "raw_text, nulls"),
        (column(Float64Array::from(vec![0.35, 2.0, 1.23456])), "lag1_zigzag, scale 100000"),
        (column(Float64Array::from(vec![0.5, 2.0, -0.0])), "float16_quantized"),
        (column(Float32Array::from(vec![0.5, 2.0, 0.1])), "float32_quantized"),
        (column(Float64Array::from(vec![0.35, 2.0, -0.0])), "raw_text"),
        (column(Date32Array::from(vec![0, -1, 20_000])), "ts_delta_s"),
        (column(TimestampMillisecondArray::from(vec![0, 1000, 1001])), "raw_text"),
        (column(StringArray::from(vec![Some("NA"), Some(""), None])), "raw_text, nulls"),
        (column(StringArray::from(vec!["a", "b", "c\0"])), "category_u8"),
        (column(StringArray::from(vec![r#"{"a": 1}"#, "{}", "x"])), "json_schema_v2"),
        (column(StringArray::from(vec![r#"{"a": 1}"#, "{}", r#"{"a":1}"#])), "raw_text"),
        (column(DictionaryArray::<Int8Type>::from_iter([Some("a"), None, Some("a")])), "raw_text, nulls"),
        (column(NullArray::new(3)), "raw_text, nulls"),
        (column(list), "raw_text, nulls"),
    ];
    for (array, expected) in cases {
        let rows = Rows::new(&batch([("x", array.clone())]), 2);
        let reader = reopen(&rows, Options::default());
        assert_eq!(encodings(&reader), [expected], "{array:?}");
        assert_eq!(reader.tables().unwrap(), [rows.table]);
        let chunks = read_all(&reader).unwrap();
        assert_eq!(chunks[1].schema(), reader.chunks(0).unwrap()[1].schema);
        assert_eq!(chunks.iter().flat_map(|chunk| cells(chunk.column(0))).collect::<Vec<_>>(), cells(&array));
    }
}

#[test]
fn all_that_describes_the_table_comes_back() {
    let note = |text: &str| HashMap::from([("note".to_owned(), text.to_owned())]);
    let fields = vec![
        Field::new("b", DataType::Boolean, false).with_metadata(note("field")),
        Field::new("", DataType::Float64, true),
    ];
    let columns = vec![column(BooleanArray::from(vec![true])), column(Float64Array::from(vec![20.0]))];
    let schema = Arc::new(Schema::new(fields).with_metadata(note("table")));
    let mut rows = Rows::new(&RecordBatch::try_new(schema, columns).unwrap(), 2);
    rows.table.losses = vec![Loss { column: String::new(), max_error: 4.25 }];
    rows.table.partitioned_by = vec![String::new(), "b".into()];
    let labels =
        Labels { created: -1, comment: "é".repeat(127), retention_days: 9, quant: Quant::Low, ..Labels::default() };
    let reader = reopen(&rows, Options { labels: labels.clone(), ..zstd() });
    assert_eq!((reader.tables().unwrap(), &reader.summary().labels), (&[rows.table][..], &Some(labels)));
}

#[test]
fn tables_without_rows_or_columns_come_back() {
    let no_rows = one(Int64Array::from(Vec::<i64>::new()));
    let options = RecordBatchOptions::new().with_row_count(Some(3));
    let no_columns =
        Rows::new(&RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &options).unwrap(), 2);
    for rows in [no_rows, no_columns] {
        let reader = reopen(&rows, Options { keys: key(1), ..zstd() });
        assert_eq!(
            read_all(&reader).unwrap().iter().map(|chunk| chunk.num_rows() as u64).sum::<u64>(),
            rows.table.rows
        );
        assert_eq!(reader.tables().unwrap(), [rows.table]);
    }
}

#[test]
fn a_projection_has_only_its_columns() {
    let source =
        batch([("a", column(Int64Array::from(vec![None, Some(1)]))), ("b", column(Int8Array::from(vec![7, 8])))]);
    let reader = reopen(&Rows::new(&source, 2), zstd());
    for columns in [vec![], vec![1]] {
        let read = reader.read_chunk(0, 0, &Projection { columns: columns.clone(), spelling: false }).unwrap();
        assert_eq!(read.columns, source.project(&columns).unwrap());
    }
}

#[test]
fn any_exact_predictor_can_be_forced() {
    for predictor in Predictor::ALL {
        let rows = match predictor {
            Predictor::Seconds => one(TimestampSecondArray::from(vec![5, -5, 0])),
            _ => one(Int64Array::from(vec![5, -5, 0])),
        };
        assert!(encodings(&reopen(&rows, forcing(predictor)))[0].starts_with(predictor.name()));
    }
}

#[test]
fn a_forced_predictor_never_rounds() {
    let rows = one(Float64Array::from(vec![1.0, 2.0, 0.1]));
    for predictor in [Predictor::Delta, Predictor::Seconds, Predictor::Float32, Predictor::Float16] {
        assert_fails(rows.freeze(forcing(predictor)), Unfit, &format!("column \"x\": {predictor} cannot hold"));
    }
    let misspelled = Options { predictors: vec![("y".into(), Predictor::Delta)], ..zstd() };
    assert_fails(rows.freeze(misspelled), Usage, "did you mean \"x\"");
}

#[test]
fn what_the_format_cannot_hold_is_refused() {
    let named = |names: &[&str]| Rows::new(&batch(names.iter().map(|name| (*name, column(NullArray::new(1))))), 1);
    assert_fails(named(&["__x"]).freeze(zstd()), Unfit, "column \"__x\"");
    assert_fails(named(&["a", "b", "a"]).freeze(zstd()), Unfit, "column \"a\"");
    assert_fails(named(&[&"é".repeat(128)]).freeze(zstd()), Unfit, "longer than 255 bytes");
    let nuls = one(StringArray::from_iter_values((0..257).map(|number| format!("{number}\0"))));
    assert_fails(nuls.freeze(zstd()), Unfit, "column \"x\": format 1.3 stores the NUL");
    assert_fails(Rows::new(&batch([("x", column(NullArray::new(65_536)))]), 1).freeze(zstd()), Unfit, "65535 chunks");
    assert_fails(named(&["a"; 65_536]).freeze(zstd()), Unfit, "65535 columns");
    let labels = Labels { comment: "é".repeat(128), ..Labels::default() };
    assert_fails(named(&["a"]).freeze(Options { labels, ..zstd() }), Usage, "comment of 255 bytes");
    assert_fails(named(&["a"]).freeze(Options { codec: Codec::Zpaq, keys: key(1), ..zstd() }), Usage, "ZPAQ");
}

#[test]
fn only_one_whole_table_is_committed() {
    let (sink, rows) = (MemorySink::default(), one(Int64Array::from(vec![1])));
    let mut failed = Box::new(Writer::new(Box::new(sink.clone()), forcing(Predictor::Seconds)).unwrap());
    assert!(failed.write_table(&rows, 2).is_err());
    assert!(failed.finish().is_err() && sink.committed().is_none());
    let mut writer = Writer::new(Box::new(sink), zstd()).unwrap();
    writer.write_table(&rows, 2).unwrap();
    assert_fails(writer.write_table(&rows, 2), Unfit, "exactly one table");
}

#[test]
fn the_index_has_typed_bounds_and_keys_for_text_alone() {
    let numbers = column(Int64Array::from(vec![Some(9), Some(10), None]));
    let mut rows = Rows::new(&batch([("n", numbers), ("t", column(StringArray::from(vec!["a-b", "c", ""])))]), 2);
    rows.table.partitioned_by = vec!["n".into(), "t".into()];
    let archive = rows.freeze(zstd()).unwrap();
    let index = Parts::of(&archive).index.0;
    assert_eq!([index[0].key("n"), index[0].key("t"), index[1].key("t")], [None, Some("a-c"), None]);
    let reader = open(archive, &Keyring::default()).unwrap();
    let (min, max) = (Some(Scalar::integer(9)), Some(Scalar::integer(10)));
    assert_eq!(reader.statistics(0, 0, 0).unwrap(), Statistics { min, max, nulls: Some(0), has_nan: false });
    assert_eq!(reader.statistics(0, 1, 0).unwrap(), Statistics { nulls: Some(1), ..Statistics::default() });
}

#[test]
fn an_encrypted_archive_shows_no_value() {
    let repeated = |text| column(StringArray::from(vec![text; 40]));
    let mut rows = Rows::new(&batch([("x", repeated("secret")), ("j", repeated(r#"{"secret": 1}"#))]), 20);
    rows.table.partitioned_by = vec!["x".into()];
    rows.table.losses = vec![Loss { column: "x".into(), max_error: 0.4321 }];
    let archive = rows.freeze(Options { keys: key(1), ..zstd() }).unwrap();
    assert!(!["secret", "0.4321"].iter().any(|value| String::from_utf8_lossy(&archive).contains(value)));
    assert_fails(
        rows.freeze(Options { keys: key(1), ..forcing(Predictor::Category) }),
        Usage,
        "would show cell values",
    );
}
