//! Parquet files, some of them made below the level of Arrow.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{Field, Schema};
use bytes::Bytes;
use parquet::data_type::{ByteArrayType, DataType, FixedLenByteArrayType, Int32Type, Int96, Int96Type};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;
use permafrost_model::ErrorKind;
use permafrost_tables::typed::{ChunkLimits, parquet_writer, read_parquet};

use crate::samples::{arrow_types, common_types};
use crate::{Format, PARQUET, single};

fn column_of(declaration: &str) -> Type {
    parse_message_type(&format!("message m {{ required {declaration}; }}")).unwrap()
}

/// A file of one column, with no Arrow schema.
fn file_of<T: DataType>(schema: Type, values: &[T::T]) -> Bytes {
    file_with::<T>(schema, values, WriterProperties::default())
}

fn with_entries(entries: &[(&str, Option<&str>)]) -> WriterProperties {
    let entries = entries.iter().map(|(key, value)| KeyValue::new((*key).to_owned(), value.map(String::from)));
    WriterProperties::builder().set_key_value_metadata(Some(entries.collect())).build()
}

/// Reads a file and writes it again. Reading that must give the same schema and rows.
fn rewritten(file: &Bytes) -> Bytes {
    let batches = PARQUET.read(file.clone()).unwrap();
    let again = PARQUET.write(&batches).unwrap();
    assert_eq!(PARQUET.read(again.clone()).unwrap(), batches);
    again
}

fn first_column(file: &Bytes) -> Type {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(file).unwrap();
    Type::clone(&metadata.file_metadata().schema().get_fields()[0])
}

/// Replaces the only such bytes in a file's footer.
fn patched(file: &[u8], old: &[u8], new: &[u8]) -> Bytes {
    let (body, tail) = file.split_last_chunk::<8>().unwrap();
    let length = u32::from_le_bytes(*tail.first_chunk().unwrap()) as usize;
    let at = body.windows(old.len()).rposition(|bytes| bytes == old).unwrap();
    let length = (length + new.len() - old.len()) as u32;
    [&body[..at], new, &body[at + old.len()..], &length.to_le_bytes(), b"PAR1"].concat().into()
}

fn file_with<T: DataType>(schema: Type, values: &[T::T], properties: WriterProperties) -> Bytes {
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), properties.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(values, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap().into()
}

#[test]
fn types_and_metadata_come_back() {
    let table = common_types();
    assert_eq!(PARQUET.round_trip(&[table.slice(0, 1), table.slice(1, 2)]), [table]);
}

#[test]
fn seconds_become_milliseconds_in_the_same_zone() {
    let seconds = single(TimestampSecondArray::from(vec![-1, 2]).with_timezone("Asia/Tokyo"));
    let millis = single(TimestampMillisecondArray::from(vec![-1000, 2000]).with_timezone("Asia/Tokyo"));
    assert_eq!(PARQUET.round_trip(&[seconds]), [millis]);
}

#[test]
fn categories_of_numbers_claim_no_ranking() {
    let ranks = DictionaryArray::new(Int8Array::from(vec![1, 0]), Arc::new(Int32Array::from(vec![5, 3])));
    let field = Field::new("x", ranks.data_type().clone(), true).with_dict_is_ordered(true);
    let table = RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![Arc::new(ranks)]).unwrap();
    assert_eq!(PARQUET.round_trip(&[table])[0].schema().field(0).dict_is_ordered(), Some(false));
}

#[test]
fn what_parquet_cannot_hold_is_refused_by_name() {
    let mut tables = vec![
        single(TimestampSecondArray::from(vec![i64::MAX])),
        single(Date64Array::from(vec![1])),
        single(IntervalYearMonthArray::from(vec![-1])),
        single(Decimal128Array::from(vec![1 << 40]).with_precision_and_scale(5, 0).unwrap()),
        single(Decimal128Array::from(vec![1]).with_precision_and_scale(5, -1).unwrap()),
    ];
    tables.extend([0, 4, 5].map(|column| single(arrow_types().column(column).clone())));
    for table in tables {
        let error = PARQUET.write(&[table]).unwrap_err();
        assert!(error.kind() == ErrorKind::Unfit && error.to_string().contains(r#"column "x""#), "{error}");
    }
}

#[test]
fn int96_takes_a_unit_that_holds_every_value() {
    const DAY_MICROS: i64 = 86_400_000_000;
    const EPOCH: i64 = 2_440_588;
    let read = |values: &[(i64, i64)]| {
        let int96 = |&(day, nanos): &(i64, i64)| Int96::from(vec![nanos as u32, (nanos >> 32) as u32, day as u32]);
        let file = file_of::<Int96Type>(column_of("int96 x"), &Vec::from_iter(values.iter().map(int96)));
        PARQUET.read(file.clone()).map(|batches| batches[0].column(0).to_data()).inspect(|_| drop(rewritten(&file)))
    };
    let (fine, far) = ((EPOCH, 1), (EPOCH + 1_000_000, 1000));
    assert_eq!(read(&[fine]).unwrap(), TimestampNanosecondArray::from(vec![1]).to_data());
    assert_eq!(read(&[far]).unwrap(), TimestampMicrosecondArray::from(vec![1_000_000 * DAY_MICROS + 1]).to_data());
    assert!(read(&[fine, far]).unwrap_err().to_string().contains(r#"column "x""#));

    let by_spark = i64::MAX.wrapping_add(EPOCH * DAY_MICROS);
    let overflowed = (by_spark / DAY_MICROS, by_spark % DAY_MICROS * 1000);
    assert_eq!(read(&[overflowed]).unwrap(), TimestampMicrosecondArray::from(vec![i64::MAX]).to_data());
}

#[test]
fn logical_types_are_written_again() {
    let fixed =
        |declaration, length| file_of::<FixedLenByteArrayType>(column_of(declaration), &[vec![7; length].into()]);
    let bytes = |declaration| file_of::<ByteArrayType>(column_of(declaration), &["{}".into()]);
    let files = [
        fixed("fixed_len_byte_array(16) x (UUID)", 16),
        fixed("fixed_len_byte_array(12) x (INTERVAL)", 12),
        bytes("binary x (JSON)"),
        bytes("binary x (BSON)"),
        bytes("binary x (ENUM)"),
        bytes("binary x (GEOMETRY)"),
        file_of::<Int32Type>(column_of("int32 x (TIME(MILLIS,true))"), &[1]),
        file_of::<Int32Type>(column_of("int32 x (TIME(MILLIS,false))"), &[1]),
    ];
    for file in files {
        assert_eq!(first_column(&rewritten(&file)), first_column(&file));
    }
}

#[test]
fn a_nested_variant_stays_one() {
    let message = "message m { required group x { required group v (VARIANT) { required binary metadata; } } }";
    let file = file_of::<ByteArrayType>(parse_message_type(message).unwrap(), &["a".into()]);
    let variant = first_column(&rewritten(&file)).get_fields()[0].get_basic_info().logical_type_ref().cloned();
    assert!(matches!(variant, Some(parquet::basic::LogicalType::Variant(_))), "{variant:?}");
}

#[test]
fn an_unknown_logical_type_is_written_again() {
    // The converted type DATE and the logical type 6, then the logical type 100 with a member of its own.
    let date = [0x25, 12, 0x4C, 0x6C, 0, 0];
    let unknown = [0x6C, 0x0C, 0xC8, 0x01, 0x15, 14, 0, 0];
    let file = patched(&file_of::<Int32Type>(column_of("int32 x (DATE)"), &[7]), &date, &unknown);
    assert!(rewritten(&file).windows(unknown.len()).any(|bytes| bytes == unknown));
}

#[test]
fn a_field_of_another_type_than_the_format_gives_is_passed_over() {
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let file = file_with::<Int32Type>(column_of("int32 x"), &[7], properties);
    // After the data page's offset: a dictionary at 0, a list for a Bloom filter's length, and the statistics again.
    let stray = patched(&file, &[0x26, 8, 0x3C], &[0x26, 8, 0x26, 0, 0x49, 0x1C, 0x15, 2, 0, 0x0C, 24]);
    assert_eq!(PARQUET.read(stray).unwrap(), PARQUET.read(file).unwrap());
}

#[test]
fn padding_and_bloom_filters_are_accounted_for() {
    let properties = WriterProperties::builder().set_bloom_filter_enabled(true).set_bloom_filter_max_ndv(10).build();
    let file = file_with::<Int32Type>(column_of("int32 x"), &[7], properties);
    let footer = file.len() - 8 - u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap()) as usize;
    let padded = |padding: &[u8]| PARQUET.read([&file[..footer], padding, &file[footer..]].concat());
    assert_eq!(padded(&[0; 100]).unwrap(), PARQUET.read(file.clone()).unwrap());
    assert!(padded(b"more rows").unwrap_err().to_string().contains(&format!("from {footer} on")));
}

#[test]
fn footer_keys_may_repeat_or_have_no_value() {
    let entries = with_entries(&[("bare", None), ("twice", Some("1")), ("twice", Some("2"))]);
    let file = rewritten(&file_with::<Int32Type>(column_of("int32 x"), &[7], entries.clone()));
    let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    assert_eq!(footer.file_metadata().key_value_metadata().unwrap()[..3], entries.key_value_metadata().unwrap()[..]);
}

#[test]
fn sparks_timestamps_are_instants_and_stay_int96() {
    let entries = with_entries(&[("org.apache.spark.sql.parquet.row.metadata", Some("{}"))]);
    let file = file_with::<Int96Type>(column_of("int96 x"), &[Int96::from(vec![1000, 0, 2_440_587])], entries);
    let instant = TimestampMicrosecondArray::from(vec![1 - 86_400_000_000]).with_timezone("UTC");
    assert_eq!(PARQUET.read(file.clone()).unwrap()[0].column(0).to_data(), instant.to_data());
    assert_eq!(first_column(&rewritten(&file)), first_column(&file));
}

#[test]
fn an_interval_keeps_its_months() {
    let bytes = [1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0];
    let file =
        file_of::<FixedLenByteArrayType>(column_of("fixed_len_byte_array(12) x (INTERVAL)"), &[bytes.to_vec().into()]);
    let expected = FixedSizeBinaryArray::try_from_iter([bytes].into_iter()).unwrap();
    assert_eq!(PARQUET.read(file).unwrap()[0].column(0).to_data(), expected.to_data());
}

#[test]
fn endless_nesting_is_refused() {
    // In Thrift: a list of 2^14 schema elements, each a group with no name and one child.
    let footer = [&[0x29, 0xFC, 0x80, 0x80, 0x01][..], &[0x35, 0, 0x18, 0, 0x15, 2, 0].repeat(1 << 14)].concat();
    let file = [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    assert!(PARQUET.read(file).unwrap_err().to_string().contains("levels deep"));
}

#[test]
fn a_wide_table_is_cut_into_groups_that_fit_the_memory() {
    let column = |at: i64| (format!("c{at}"), Arc::new(Int64Array::from_iter_values(at..at + 2_000)) as ArrayRef);
    let table = RecordBatch::try_from_iter((0..300).map(column)).unwrap();
    let small = Format { writer: |sink, schema| parquet_writer(sink, schema, 2 << 20), ..PARQUET };
    let file = small.write(&[0, 500, 1_000, 1_500].map(|first| table.slice(first, 500))).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    assert_eq!(footer.row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(), [1_000; 2]);
    assert_eq!(PARQUET.read(file).unwrap(), [table]);
}

#[test]
fn only_values_that_repeat_get_a_dictionary() {
    let has_dictionary = |distinct: i64| {
        let file = PARQUET.write(&[single(Int64Array::from_iter_values((0..2_000).map(|row| row % distinct)))]);
        let footer = ParquetMetaDataReader::new().parse_and_finish(&file.unwrap()).unwrap();
        footer.row_group(0).column(0).dictionary_page_offset().is_some()
    };
    assert_eq!([500, 2_000].map(has_dictionary), [true, false]);
}

#[test]
fn keys_widen_only_where_the_dictionaries_together_need_it() {
    let batch = |values: std::ops::Range<i32>| {
        let keys = Int8Array::from_iter_values(0..values.len() as i8);
        single(DictionaryArray::new(keys, Arc::new(StringArray::from_iter_values(values.map(|n| n.to_string())))))
    };
    for (end, key_bytes) in [(127, 1), (128, 4), (200, 4)] {
        let read = PARQUET.round_trip(&[batch(0..100), batch(100..end)]);
        let found = cast::AsArray::as_any_dictionary(read[0].column(0));
        assert_eq!((found.keys().data_type().primitive_width(), found.values().len()), (Some(key_bytes), end as usize));
    }
}

#[test]
fn groups_keep_their_order_whether_or_not_they_are_decoded_ahead() {
    let numbers = Int64Array::from_iter_values(0..9_000);
    let whole = RecordBatch::try_from_iter([("n", Arc::new(numbers) as _)]).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), whole.schema(), None).unwrap();
    let mut first = 0;
    for rows in [100, 200, 5_000, 1, 300, 2_999, 100, 100, 200] {
        writer.write(&whole.slice(first, rows)).unwrap();
        writer.flush().unwrap();
        first += rows;
    }
    let file = Bytes::from(writer.into_inner().unwrap());
    for chunk_bytes in [500, 4_000, 1 << 20] {
        let rows = read_parquet(Arc::new(file.clone()), ChunkLimits::new(1 << 20, chunk_bytes)).unwrap();
        let batches = Vec::from_iter(rows.batches.map(Result::unwrap));
        assert_eq!(arrow_select::concat::concat_batches(&rows.schema, &batches).unwrap().columns(), whole.columns());
    }
}
