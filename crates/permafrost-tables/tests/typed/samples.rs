//! Tables of three rows in many types.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{
    Int32Builder, ListBuilder, MapBuilder, StringBuilder, StringDictionaryBuilder, UnionBuilder,
};
use arrow_array::types::*;
use arrow_array::*;
use arrow_schema::{Field, Schema};

fn table(columns: Vec<ArrayRef>) -> RecordBatch {
    let note = || HashMap::from([("note".to_owned(), "kept".to_owned())]);
    let field = |(at, column): (usize, &ArrayRef)| {
        Field::new(format!("c{at}"), column.data_type().clone(), true).with_metadata(note())
    };
    let fields: Vec<Field> = columns.iter().enumerate().map(field).collect();
    RecordBatch::try_new(Arc::new(Schema::new_with_metadata(fields, note())), columns).unwrap()
}

pub fn lists_of_categories(rows: &[&[&str]]) -> ListArray {
    let mut lists = ListBuilder::new(StringDictionaryBuilder::<Int8Type>::new());
    rows.iter().for_each(|row| lists.append_value(row.iter().map(Some)));
    lists.finish()
}

/// What every format holds as it is.
pub fn common_types() -> RecordBatch {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for present in [true, false, true] {
        maps.append(present).unwrap();
        maps.keys().append_value("k");
        maps.values().append_null();
    }
    maps.append(true).unwrap();
    table(vec![
        Arc::new(NullArray::new(3)),
        Arc::new(UInt64Array::from(vec![Some(u64::MAX), None, Some(0)])),
        Arc::new(Float64Array::from(vec![-0.0, 0.0, f64::from_bits(0x7FF8_0000_0000_0123)])),
        Arc::new(StringViewArray::from(vec![Some("longer than an inline view"), None, Some("")])),
        Arc::new(lists_of_categories(&[&["b", "a"], &[], &["a"]])),
        Arc::new(Decimal128Array::from(vec![-1, 0, 10i128.pow(37)])),
        Arc::new(TimestampNanosecondArray::from(vec![i64::MIN, 0, i64::MAX]).with_timezone("Asia/Tokyo")),
        Arc::new(Date64Array::from(vec![-86_400_000, 0, 86_400_000])),
        Arc::new(DurationSecondArray::from(vec![-1, 0, i64::MAX])),
        Arc::new(IntervalYearMonthArray::from(vec![0, 1, 14])),
        Arc::new(maps.finish().slice(1, 3)),
    ])
}

/// What only Arrow holds as it is.
pub fn arrow_types() -> RecordBatch {
    let mut union = UnionBuilder::new_dense();
    union.append::<Int32Type>("whole", 1).unwrap();
    union.append::<Float64Type>("real", 0.5).unwrap();
    union.append_null::<Int32Type>("whole").unwrap();
    let keys = || Int16Array::from(vec![Some(1), None, Some(0)]);
    table(vec![
        Arc::new(union.build().unwrap()),
        Arc::new(["a", "a", "b"].into_iter().collect::<RunArray<Int32Type>>()),
        Arc::new(DictionaryArray::new(keys(), Arc::new(lists_of_categories(&[&["x"], &["y", "x"]])))),
        Arc::new(DictionaryArray::new(keys(), Arc::new(Float64Array::from(vec![0.0, -0.0])))),
        Arc::new(IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(-1, 2, 3); 3])),
        Arc::new(StructArray::new_empty_fields(3, None)),
    ])
}
