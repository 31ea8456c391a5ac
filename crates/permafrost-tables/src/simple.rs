//! Every Arrow type as one that text readers make, and back, so that one printer and one parser serve for all.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryArray, Int64Array, ListArray, MapArray, StringArray, StructArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::cell::temporal::SECONDS_PER_DAY;
use crate::column::reading::ticks_per_second;
use crate::column::values::relabel;
use crate::convert::check_room_to_unpack;
use crate::error::TableError;
use crate::typed::guard::catching;

/// Fails where a value would become null.
///
/// Arrow knows zones by name only if some crate in the build asks for that, so nothing here may look one up: a time
/// that gains a zone counts as UTC.
pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let cast = |array: &dyn Array, to: &DataType| {
        // The library panics on a decimal that has more digits than its own type allows.
        catching(|| Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })))
            .unwrap_or_else(|panic| Err(ArrowError::CastError(panic.to_string())))
    };
    match to {
        DataType::Timestamp(unit, Some(_)) if array.data_type() != to => {
            cast(&cast(&cast(array, &DataType::Timestamp(*unit, None))?, &DataType::Int64)?, to)
        }
        _ => cast(array, to),
    }
}

/// Arrow's formatter would print these in some builds, and fail in others.
fn has_named_zone(array: &ArrayRef) -> bool {
    matches!(array.data_type(), DataType::Timestamp(_, Some(zone)) if !zone.starts_with(['+', '-']))
        || array.to_data().child_data().iter().any(|child| has_named_zone(&arrow_array::make_array(child.clone())))
}

/// The field whose text stands for this one's. Binary is Base64, a duration is seconds, and a map is its entries.
pub(crate) fn simple_field(field: &Field) -> Field {
    use DataType::*;
    let simple = match field.data_type() {
        UInt64 => Decimal128(20, 0),
        integer if integer.is_integer() => Int64,
        float if float.is_floating() => Float64,
        Decimal32(precision, scale) => Decimal64(*precision, *scale),
        Duration(unit) => Decimal64(18, ticks_per_second(*unit).ilog10() as i8),
        Date64 => Timestamp(TimeUnit::Millisecond, None),
        Dictionary(_, values) => return simple_field(&field.clone().with_data_type(values.as_ref().clone())),
        RunEndEncoded(_, values) => return simple_field(&field.clone().with_data_type(values.data_type().clone())),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            List(simple_field(item).into())
        }
        Struct(fields) => Struct(fields.iter().map(|field| simple_field(field)).collect()),
        kept @ (Null | Boolean | Date32 | Time32(_) | Time64(_) | Timestamp(..)) => kept.clone(),
        kept @ (Decimal64(..) | Decimal128(..) | Decimal256(..)) => kept.clone(),
        _ => Utf8,
    };
    field.clone().with_data_type(simple).with_nullable(true)
}

/// A column in its simple type. A dictionary of text stays one, since that prints faster.
pub(crate) fn simplify(array: &ArrayRef, field: &Field) -> Result<(ArrayRef, Field), TableError> {
    let simple = simple_field(field);
    if array
        .as_dictionary_opt::<UInt32Type>()
        .is_some_and(|dictionary| dictionary.values().data_type() == &DataType::Utf8)
    {
        return Ok((array.clone(), simple));
    }
    let array = to_simple(array, simple.data_type());
    Ok((array.ok_or_else(|| TableError::Unprintable { column: field.name().clone() })?, simple))
}

fn to_simple(array: &ArrayRef, simple: &DataType) -> Option<ArrayRef> {
    use DataType::*;
    Some(match (array.data_type(), simple) {
        (Dictionary(..), _) => {
            check_room_to_unpack(array).ok()?;
            let dictionary = array.as_any_dictionary();
            to_simple(&arrow_select::take::take(dictionary.values(), dictionary.keys(), None).ok()?, simple)?
        }
        (RunEndEncoded(_, values), _) => to_simple(&cast(array, values.data_type()).ok()?, simple)?,
        (Float16 | Float32, _) => {
            Arc::new(cast(array, &Float32).ok()?.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen))
        }
        (Duration(_) | Date64, _) => relabel(&integers(array)?, simple)?,
        (Time32(unit) | Time64(unit), _) => {
            let day = 0..SECONDS_PER_DAY * ticks_per_second(*unit);
            integers(array)?.iter().flatten().all(|ticks| day.contains(&ticks)).then(|| array.clone())?
        }
        (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), _) => {
            let bytes = cast(array, &Binary).ok()?;
            Arc::new(
                bytes
                    .as_binary::<i32>()
                    .iter()
                    .map(|bytes| Some(BASE64_STANDARD.encode(bytes?)))
                    .collect::<StringArray>(),
            )
        }
        (Union(..), _) if has_named_zone(array) => return None,
        (Interval(_) | Union(..), _) => {
            let (formatter, nulls) =
                (ArrayFormatter::try_new(array, &FormatOptions::new()).ok()?, array.logical_nulls());
            let cell = |row| match &nulls {
                Some(nulls) if nulls.is_null(row) => Some(None),
                _ => formatter.value(row).try_to_string().ok().map(Some),
            };
            Arc::new((0..array.len()).map(cell).collect::<Option<StringArray>>()?)
        }
        (Struct(_), Struct(fields)) => {
            let columns = array.as_struct().columns().iter().zip(fields);
            let columns = columns.map(|(column, field)| to_simple(column, field.data_type())).collect::<Option<_>>()?;
            Arc::new(
                StructArray::try_new_with_length(fields.clone(), columns, array.nulls().cloned(), array.len()).ok()?,
            )
        }
        (Map(..), List(item)) => {
            let map = array.as_map();
            let entries = to_simple(&(Arc::new(map.entries().clone()) as ArrayRef), item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), map.offsets().clone(), entries, map.nulls().cloned()).ok()?)
        }
        (List(own) | LargeList(own) | ListView(own) | LargeListView(own) | FixedSizeList(own, _), List(item)) => {
            let list = cast(array, &List(own.as_ref().clone().with_nullable(true).into())).ok()?;
            let (list, items) = (list.as_list::<i32>(), to_simple(list.as_list::<i32>().values(), item.data_type())?);
            Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), items, list.nulls().cloned()).ok()?)
        }
        _ => cast(array, simple).ok()?,
    })
}

/// The shortest digits of a narrow float, not those of its exact value.
fn widen(value: f32) -> f64 {
    match value.is_finite() {
        true => zmij::Buffer::new().format_finite(value).parse().unwrap_or(value.into()),
        false => value.into(),
    }
}

/// The inverse. Digits may round to a wide float that lies midway between two narrow ones, and mean the odd one.
fn narrow(value: f64) -> f32 {
    const EXTRA_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let even = value as f32;
    if value.to_bits().trailing_zeros() != EXTRA_BITS - 1 {
        return even;
    }
    [even.next_down(), even.next_up()].into_iter().find(|&odd| widen(odd) == value).unwrap_or(even)
}

/// The integers in which a column is stored.
fn integers(array: &ArrayRef) -> Option<Int64Array> {
    let stored = if array.data_type().primitive_width()? == 4 { DataType::Int32 } else { DataType::Int64 };
    let data = array.to_data().into_builder().data_type(stored).build().ok()?;
    Some(cast(&arrow_array::make_array(data), &DataType::Int64).ok()?.as_primitive().clone())
}

/// The inverse of [`simplify`].
pub(crate) fn from_simple(array: &ArrayRef, target: &DataType) -> Option<ArrayRef> {
    use DataType::*;
    Some(match target {
        _ if array.data_type() == target => array.clone(),
        Dictionary(_, values) => cast(&from_simple(array, values)?, target).ok()?,
        RunEndEncoded(_, values) => cast(&from_simple(array, values.data_type())?, target).ok()?,
        Float32 if array.data_type() == &Float64 => {
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float32Type>(narrow))
        }
        Duration(_) | Date64 => relabel(&integers(array)?, target)?,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            let text = cast(array, &Utf8).ok()?;
            let cells =
                text.as_string::<i32>().iter().map(|cell| cell.map(|cell| BASE64_STANDARD.decode(cell)).transpose());
            cast(&cells.collect::<Result<BinaryArray, _>>().ok()?, target).ok()?
        }
        Struct(fields) => {
            let columns = array.as_struct_opt()?.columns().iter().zip(fields);
            let columns =
                columns.map(|(column, field)| from_simple(column, field.data_type())).collect::<Option<_>>()?;
            Arc::new(
                StructArray::try_new_with_length(fields.clone(), columns, array.nulls().cloned(), array.len()).ok()?,
            )
        }
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            let list = array.as_list_opt::<i32>()?;
            let (offsets, items, nulls) =
                (list.offsets().clone(), from_simple(list.values(), item.data_type())?, list.nulls().cloned());
            match target {
                Map(_, sorted) => Arc::new(
                    MapArray::try_new(item.clone(), offsets, items.as_struct_opt()?.clone(), nulls, *sorted).ok()?,
                ),
                _ => cast(&ListArray::try_new(item.clone(), offsets, items, nulls).ok()?, target).ok()?,
            }
        }
        _ => cast(array, target).ok()?,
    })
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float32Array, TimestampSecondArray, UnionArray};
    use arrow_schema::UnionFields;

    use super::*;
    use crate::standard_text;

    #[test]
    fn a_narrow_float_is_not_rounded_twice() {
        let floats = [0x15AE_43FD, 0x15AE_43FE, 0x95AE_43FD, 1].map(f32::from_bits);
        let floats: ArrayRef = Arc::new(Float32Array::from(floats.to_vec()));
        let (simple, _) = simplify(&floats, &Field::new("f", DataType::Float32, true)).unwrap();
        assert_eq!(&from_simple(&simple, &DataType::Float32).unwrap(), &floats);
    }

    #[test]
    fn no_result_depends_on_knowing_a_zone() {
        let (naive, zoned) =
            (TimestampSecondArray::from(vec![7]), TimestampSecondArray::from(vec![7]).with_timezone("Asia/Tokyo"));
        assert_eq!(cast(&naive, zoned.data_type()).unwrap().as_primitive(), &zoned);

        let fields = UnionFields::try_new([0], [Field::new("at", zoned.data_type().clone(), true)]).unwrap();
        let union: ArrayRef =
            Arc::new(UnionArray::try_new(fields, vec![0].into(), None, vec![Arc::new(zoned)]).unwrap());
        assert!(standard_text(&union, &Field::new("u", union.data_type().clone(), true)).is_err());
    }
}
