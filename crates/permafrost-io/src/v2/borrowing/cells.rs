//! The cells of the types that can be borrowed: their hashes, sizes and ticks, and copies of them.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, UInt32Type};
use arrow_array::{Array, ArrayRef, Float64Array, make_array};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_data::transform::MutableArrayData;
use arrow_schema::{DataType, FieldRef};
use foldhash::quality::FixedState;
use permafrost_model::Result;
use permafrost_predictors::v2::Budget;

use crate::v2::ArchiveError;

/// The hash of a null.
pub const NULL_HASH: u32 = 0;
/// A float counts in millionths, which holds prices, rates and coordinates.
const TICKS_PER_FLOAT: f64 = 1e6;
/// Below this, a float's ticks can be found again without doubt.
const MAX_FLOAT_TICKS: u64 = 1 << 50;
/// What an offset or a view takes at most.
const POINTER_BYTES: usize = 16;

/// Whether a column of this type can take its cells from other rows.
pub fn can_borrow(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Null | Boolean | Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => true,
        List(item) | LargeList(item) => can_borrow(item.data_type()),
        Struct(members) => members.iter().all(|member| can_borrow(member.data_type())),
        other => other.is_primitive(),
    }
}

/// The type with plain text for each dictionary of the kind in which a chunk of a text source keeps it.
pub fn plain_type(data_type: &DataType) -> DataType {
    use DataType::*;
    let plain = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(plain_type(field.data_type())));
    match data_type {
        Dictionary(keys, values) if **keys == UInt32 && **values == Utf8 => Utf8,
        List(item) => List(plain(item)),
        LargeList(item) => LargeList(plain(item)),
        Struct(members) => Struct(members.iter().map(plain).collect()),
        other => other.clone(),
    }
}

/// The array in its [`plain_type`], if that can be borrowed.
pub fn plain(array: &ArrayRef, budget: &Budget) -> Result<ArrayRef> {
    let data_type = plain_type(array.data_type());
    if data_type == *array.data_type() || !can_borrow(&data_type) {
        return Ok(array.clone());
    }
    budget.spend_text(bytes_in(array, 0..array.len()))?;
    Ok(arrow_cast::cast(array, &data_type).map_err(ArchiveError::Columns)?)
}

/// A hash of some words, which is the same in every run.
pub fn hash_of(words: impl IntoIterator<Item = u32>) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, word: u32| {
        let product = u128::from(hash ^ u64::from(word)) * u128::from(ODD);
        product as u64 ^ (product >> 64) as u64
    };
    words.into_iter().fold(ODD, mix)
}

/// The same for bytes.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    FixedState::default().hash_one(bytes) as u32
}

/// Gives the hash of the cell in a row.
pub fn hasher(array: &dyn Array) -> Box<dyn Fn(usize) -> u32 + '_> {
    use DataType::*;
    let of_value: Box<dyn Fn(usize) -> u32> = match array.data_type() {
        Boolean => Box::new(|row| 1 + u32::from(array.as_boolean().value(row))),
        Utf8 => of_bytes(array.as_string::<i32>(), |array, row| array.value(row).as_bytes()),
        LargeUtf8 => of_bytes(array.as_string::<i64>(), |array, row| array.value(row).as_bytes()),
        Utf8View => of_bytes(array.as_string_view(), |array, row| array.value(row).as_bytes()),
        Binary => of_bytes(array.as_binary::<i32>(), |array, row| array.value(row)),
        LargeBinary => of_bytes(array.as_binary::<i64>(), |array, row| array.value(row)),
        BinaryView => of_bytes(array.as_binary_view(), |array, row| array.value(row)),
        List(_) => of_items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values()),
        LargeList(_) => of_items(array.as_list::<i64>().offsets(), array.as_list::<i64>().values()),
        Struct(_) => {
            let members = Vec::from_iter(array.as_struct().columns().iter().map(|member| hasher(member)));
            Box::new(move |row| hash_of(members.iter().map(|member| member(row))) as u32)
        }
        _ if let Some(dictionary) = array.as_dictionary_opt::<UInt32Type>() => {
            let entry = hasher(dictionary.values());
            Box::new(move |row| entry(dictionary.keys().value(row) as usize))
        }
        other => {
            let Some(width) = other.primitive_width() else { return Box::new(|_| NULL_HASH) };
            let values = values_of(&array.to_data(), width);
            Box::new(move |row| hash_bytes(&values[row * width..][..width]))
        }
    };
    match array.nulls() {
        Some(nulls) => Box::new(move |row| if nulls.is_null(row) { NULL_HASH } else { of_value(row) }),
        None => of_value,
    }
}

fn of_bytes<'a, A>(array: &'a A, cell: impl Fn(&'a A, usize) -> &'a [u8] + 'a) -> Box<dyn Fn(usize) -> u32 + 'a> {
    Box::new(move |row| hash_bytes(cell(array, row)))
}

fn of_items<'a>(offsets: &'a [impl ArrowNativeType], items: &'a ArrayRef) -> Box<dyn Fn(usize) -> u32 + 'a> {
    let item = hasher(items);
    Box::new(move |row| hash_of(span(offsets, row..row + 1).map(&item)) as u32)
}

fn span(offsets: &[impl ArrowNativeType], rows: Range<usize>) -> Range<usize> {
    offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
}

fn values_of(data: &ArrayData, width: usize) -> Buffer {
    data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width)
}

/// About the bytes that a [`plain`] copy of these rows takes, and no fewer.
pub fn bytes_in(array: &dyn Array, rows: Range<usize>) -> usize {
    use DataType::*;
    let own = rows.len().saturating_mul(array.data_type().primitive_width().unwrap_or(size_of::<u64>()));
    let of_view = |views: &[u128], row: usize| POINTER_BYTES + views[row] as u32 as usize;
    let inside = match array.data_type() {
        Utf8 => span(array.as_string::<i32>().offsets(), rows).len(),
        LargeUtf8 => span(array.as_string::<i64>().offsets(), rows).len(),
        Utf8View => rows.map(|row| of_view(array.as_string_view().views(), row)).sum(),
        Binary => span(array.as_binary::<i32>().offsets(), rows).len(),
        LargeBinary => span(array.as_binary::<i64>().offsets(), rows).len(),
        BinaryView => rows.map(|row| of_view(array.as_binary_view().views(), row)).sum(),
        List(_) => bytes_in(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), rows)),
        LargeList(_) => bytes_in(array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets(), rows)),
        Struct(_) => {
            let members = array.as_struct().columns().iter();
            members.map(|member| bytes_in(member, rows.clone())).fold(0, usize::saturating_add)
        }
        _ if let Some(dictionary) = array.as_dictionary_opt::<UInt32Type>()
            && let Some(entries) = dictionary.values().as_string_opt::<i32>() =>
        {
            let keys = dictionary.keys().slice(rows.start, rows.len());
            keys.iter().flatten().map(|key| entries.value(key as usize).len()).fold(0, usize::saturating_add)
        }
        _ => 0,
    };
    own.saturating_add(inside)
}

/// Copies `cells`, which are numbered through arrays of one type.
pub fn gather(arrays: &[&ArrayRef], cells: &[u32], budget: &Budget) -> Result<ArrayRef> {
    let ends = Vec::from_iter(arrays.iter().scan(0, |end, array| {
        *end += array.len();
        Some(*end)
    }));
    let mut stretches = Vec::new();
    for neighbours in cells.chunk_by(|a, b| a + 1 == *b) {
        let mut rest = neighbours[0] as usize..neighbours[0] as usize + neighbours.len();
        while !rest.is_empty() {
            let array = ends.partition_point(|&end| end <= rest.start);
            let first = ends[array] - arrays[array].len();
            let end = rest.end.min(ends[array]);
            stretches.push((array, rest.start - first..end - first));
            rest.start = end;
        }
    }
    let sizes = stretches.iter().map(|(array, rows)| bytes_in(arrays[*array], rows.clone()));
    budget.spend_text(sizes.fold(0, usize::saturating_add))?;
    let data = Vec::from_iter(arrays.iter().map(|array| array.to_data()));
    let mut copy = MutableArrayData::new(data.iter().collect(), false, cells.len());
    for (array, rows) in stretches {
        copy.try_extend(array, rows.start, rows.end).map_err(ArchiveError::Columns)?;
    }
    Ok(make_array(copy.freeze()))
}

/// The width of a type whose values are integers that may change by steps.
fn integer_width(data_type: &DataType) -> Option<usize> {
    use DataType::*;
    match data_type {
        Int32 | Date32 | Time32(_) | Decimal32(..) => Some(4),
        Int64 | Date64 | Time64(_) | Duration(_) | Timestamp(..) | Decimal64(..) => Some(8),
        Decimal128(..) => Some(16),
        _ => None,
    }
}

/// Gives the value in a row as a whole number, where it is one.
pub type Ticks<'a> = Box<dyn Fn(usize) -> Option<i64> + 'a>;

/// `None` for a type whose values do not change by steps.
pub fn ticks(array: &dyn Array) -> Option<Ticks<'_>> {
    let of_value: Ticks<'_> = if let Some(floats) = array.as_primitive_opt::<Float64Type>() {
        Box::new(|row| {
            let ticks = ticks_of_float(floats.value(row));
            let is_exact = float_of_ticks(ticks).to_bits() == floats.value(row).to_bits();
            (is_exact && ticks.unsigned_abs() < MAX_FLOAT_TICKS).then_some(ticks)
        })
    } else {
        let width = integer_width(array.data_type())?;
        let values = values_of(&array.to_data(), width);
        Box::new(move |row| match width {
            4 => Some(values.typed_data::<i32>()[row].into()),
            8 => Some(values.typed_data::<i64>()[row]),
            _ => values.typed_data::<i128>()[row].try_into().ok(),
        })
    };
    Some(Box::new(move |row| array.is_valid(row).then(|| of_value(row))?))
}

fn ticks_of_float(value: f64) -> i64 {
    (value * TICKS_PER_FLOAT).round_ties_even() as i64
}

fn float_of_ticks(ticks: i64) -> f64 {
    ticks as f64 / TICKS_PER_FLOAT
}

/// Adds so many ticks to each row's value. `None` for a type that has none.
pub fn add_ticks(array: &ArrayRef, steps: &[i64]) -> Option<ArrayRef> {
    if let Some(floats) = array.as_primitive_opt::<Float64Type>() {
        let add = |(&value, &step): (&f64, &i64)| match step {
            0 => value,
            _ => float_of_ticks(ticks_of_float(value).wrapping_add(step)),
        };
        let values = floats.values().iter().zip(steps).map(add).collect();
        return Some(Arc::new(Float64Array::new(values, floats.nulls().cloned())));
    }
    fn added<T: ArrowNativeType>(values: &Buffer, steps: &[i64], add: impl Fn(T, i64) -> T) -> Buffer {
        values.typed_data::<T>().iter().zip(steps).map(|(&value, &step)| add(value, step)).collect()
    }
    let width = integer_width(array.data_type())?;
    let data = array.to_data();
    let values = values_of(&data, width);
    let sums = match width {
        4 => added(&values, steps, |value: i32, step| value.wrapping_add(step as i32)),
        8 => added(&values, steps, i64::wrapping_add),
        _ => added(&values, steps, |value: i128, step| value.wrapping_add(step.into())),
    };
    data.into_builder().offset(0).buffers(vec![sums]).build().ok().map(make_array)
}
