//! Widens the Arrow types of a table's columns for new rows. Their JAZMIN types, and so the stored values, stay.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, TimeUnit};
use permafrost_model::{Result, SettledTable, map_in_order};

use super::source::positions_in;
use crate::values::column::Column;
use crate::values::convert::{restore, store};

/// The columns, each with the narrowest of its types that the new values fit. Where none does, it is left as it is.
pub fn widened(columns: &[Column], rows: &dyn SettledTable, window: usize) -> Result<Vec<Column>> {
    let (schema, mut doubtful) = (&rows.table().schema, Vec::new());
    for (at, (column, position)) in columns.iter().zip(positions_in(columns, schema)?).enumerate() {
        let Some(position) = position.filter(|_| column.is_typed() && !column.is_spelled()) else { continue };
        let given = schema.field(position);
        if given.data_type() != column.field.data_type() {
            doubtful.push((at, position, choices(column, given)?));
        }
    }
    let survey = |number| {
        let chunk = rows.chunk(number)?;
        let first_fit = |(at, position, choices): &(usize, usize, Vec<Column>)| {
            let stored = store(&columns[*at], chunk.columns().column(*position), || chunk.text(*position))?;
            Ok(choices.iter().position(|choice| restore(choice, &stored).is_ok()).unwrap_or(0))
        };
        doubtful.iter().map(first_fit).collect::<Result<Vec<_>>>()
    };
    let (chunks, mut needed) = (if doubtful.is_empty() { 0 } else { rows.chunk_count() }, vec![0; doubtful.len()]);
    map_in_order((0..chunks).map(Ok), window, survey, |fits| {
        needed.iter_mut().zip(fits).for_each(|(most, fit)| *most = fit.max(*most));
        Ok(())
    })?;
    let mut columns = columns.to_vec();
    for ((at, _, mut choices), choice) in doubtful.into_iter().zip(needed) {
        columns[at] = choices.swap_remove(choice);
    }
    Ok(columns)
}

/// The column itself, and then its wider forms.
fn choices(column: &Column, given: &Field) -> Result<Vec<Column>> {
    let mut choices = vec![column.clone()];
    for data_type in wider_types(column.field.data_type()) {
        let mut field = column.field.as_ref().clone().with_data_type(data_type);
        // The metadata says how text of this type is spelled.
        if given.data_type() == field.data_type() {
            for (key, text) in given.metadata().iter() {
                field.metadata_mut().insert(key.clone(), text.clone());
            }
        }
        let (name, position) = (column.definition.name.clone(), column.definition.position as usize);
        choices.push(Column::define(&field, column.kind, name, position, column.max_error)?);
    }
    Ok(choices)
}

/// The types that hold whatever a column of this type has stored, narrowest first.
fn wider_types(data_type: &DataType) -> Vec<DataType> {
    use DataType::*;
    match data_type {
        Date32 => vec![Timestamp(TimeUnit::Second, None), Timestamp(TimeUnit::Millisecond, None)],
        Date64 => vec![Timestamp(TimeUnit::Millisecond, None)],
        Timestamp(TimeUnit::Second, zone) => vec![Timestamp(TimeUnit::Millisecond, zone.clone())],
        Float16 | Float32 => vec![Float64],
        Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 => vec![Int64],
        Decimal32(precision, scale) | Decimal64(precision, scale) | Decimal128(precision, scale) => {
            let spare = DECIMAL128_MAX_PRECISION.saturating_sub(*precision);
            let scales = (0..=spare).map_while(|more| scale.checked_add_unsigned(more));
            scales.map(|scale| Decimal128(DECIMAL128_MAX_PRECISION, scale)).collect()
        }
        _ => Vec::new(),
    }
}
