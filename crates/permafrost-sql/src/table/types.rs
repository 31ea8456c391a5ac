//! The types that columns have in SQL, where DataFusion is slow or means something else with their own.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::{CastOptions, cast_with_options, take};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType, Field, Float32Type, Float64Type, SchemaRef};
use datafusion::arrow::error::ArrowError;
use permafrost_model::record_batch;

pub(super) fn sql_field(field: &Field) -> Field {
    let data_type = sql_type(field.data_type());
    // A chunk may lack any column.
    Field::new(field.name(), data_type, true).with_metadata(field.metadata().clone())
}

fn sql_type(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        // Views share the bytes of a chunk's dictionary, and serve as well for a chunk that has none.
        Utf8 | LargeUtf8 => Utf8View,
        Dictionary(_, values) => sql_type(values),
        RunEndEncoded(_, values) => sql_type(values.data_type()),
        // Sums and products would soon overflow these.
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Float16 => Float32,
        // A time without an offset then means what it does in a filter.
        Timestamp(unit, Some(_)) => Timestamp(*unit, Some("UTC".into())),
        other => other.clone(),
    }
}

/// A scan's batch in the `schema` of its SQL types.
pub(super) fn sql_batch(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().zip(schema.fields());
    let columns = columns.map(|(column, field)| sql_array(column, field.data_type()));
    record_batch(schema.clone(), columns.collect::<Result<_, _>>()?, batch.num_rows())
}

fn sql_array(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return take(&sql_array(dictionary.values(), data_type)?, dictionary.keys(), None);
    }
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, data_type, &strictly).map(with_one_nan)
}

/// DataFusion tells NaNs apart by their bits, and puts those with a sign below every number.
pub(crate) fn with_one_nan(array: ArrayRef) -> ArrayRef {
    fn replace<T: ArrowPrimitiveType>(array: ArrayRef, is_nan: impl Fn(T::Native) -> bool, nan: T::Native) -> ArrayRef {
        let floats = array.as_primitive::<T>();
        // Without an early exit, this is a loop of vector instructions.
        if !floats.values().iter().fold(false, |is_any, &value| is_any | is_nan(value)) {
            return array;
        }
        Arc::new(floats.unary::<_, T>(|value| if is_nan(value) { nan } else { value }))
    }
    match array.data_type() {
        DataType::Float32 => replace::<Float32Type>(array, f32::is_nan, f32::NAN),
        DataType::Float64 => replace::<Float64Type>(array, f64::is_nan, f64::NAN),
        _ => array,
    }
}
