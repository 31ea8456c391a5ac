//! When two values are the same.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, RecordBatch, StringArray, make_array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, Field, Schema};
use permafrost_model::{DECIMAL_TEXT, Result, record_batch};

use crate::error::arrow;

/// Makes bytes of some columns of each row, which are equal and in order as the values are.
pub(super) struct Encoder {
    columns: Vec<usize>,
    converter: RowConverter,
}

impl Encoder {
    pub(super) fn new(schema: &Schema, columns: Vec<usize>) -> Result<Self> {
        let types = columns.iter().map(|&column| schema.field(column).data_type().clone());
        // Rows without columns are all alike, and must still be counted.
        let types = types.chain(columns.is_empty().then_some(DataType::Null));
        Ok(Self { converter: RowConverter::new(types.map(SortField::new).collect()).map_err(arrow)?, columns })
    }

    pub(super) fn encode(&self, batch: &RecordBatch) -> Result<Rows> {
        let filler = self.columns.is_empty().then(|| arrow_array::new_null_array(&DataType::Null, batch.num_rows()));
        let columns = Vec::from_iter(self.columns.iter().map(|&column| batch.column(column).clone()).chain(filler));
        self.converter.convert_columns(&columns).map_err(arrow)
    }
}

/// The batch with one form for the values that are equal in several: zeros, NaNs, and decimals that are held as text.
pub(super) fn canonical(batch: &RecordBatch) -> Result<RecordBatch> {
    let column = |(values, field): (&ArrayRef, &Arc<Field>)| match values.as_string_opt::<i32>() {
        Some(texts) if field.extension_type_name() == Some(DECIMAL_TEXT) => {
            Ok(Arc::new(StringArray::from_iter(texts.iter().map(|text| text.map(shortest_decimal)))) as ArrayRef)
        }
        _ => Ok(canonical_floats(values)?.unwrap_or_else(|| values.clone())),
    };
    let columns = batch.columns().iter().zip(batch.schema_ref().fields()).map(column).collect::<Result<_>>()?;
    record_batch(batch.schema(), columns, batch.num_rows()).map_err(arrow)
}

fn shortest_decimal(text: &str) -> &str {
    let is_plain_fraction = text.contains('.') && !text.contains(['e', 'E']);
    match if is_plain_fraction { text.trim_end_matches('0').trim_end_matches('.') } else { text } {
        "-0" => "0",
        shortest => shortest,
    }
}

/// `None` if there are no floats at any depth.
fn canonical_floats(values: &ArrayRef) -> Result<Option<ArrayRef>> {
    fn floats<T: ArrowPrimitiveType>(values: &ArrayRef, nan: T::Native) -> ArrayRef {
        let canonical = |value: T::Native| match value.partial_cmp(&T::Native::ZERO) {
            None => nan,
            Some(std::cmp::Ordering::Equal) => T::Native::ZERO,
            Some(_) => value,
        };
        Arc::new(values.as_primitive::<T>().unary::<_, T>(canonical))
    }
    Ok(Some(match values.data_type() {
        DataType::Float16 => floats::<Float16Type>(values, <Float16Type as ArrowPrimitiveType>::Native::NAN),
        DataType::Float32 => floats::<Float32Type>(values, f32::NAN),
        DataType::Float64 => floats::<Float64Type>(values, f64::NAN),
        _ => {
            let data = values.to_data();
            let mut children = data.child_data().to_vec();
            let mut has_floats = false;
            for child in &mut children {
                if let Some(changed) = canonical_floats(&make_array(child.clone()))? {
                    *child = changed.into_data();
                    has_floats = true;
                }
            }
            if !has_floats {
                return Ok(None);
            }
            make_array(data.into_builder().child_data(children).build().map_err(arrow)?)
        }
    }))
}
