//! From a column's stored Arrow form to its stream, in the encoding that the specification advises.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use arrow_array::{Array, BooleanArray, StringArray};
use arrow_buffer::BooleanBuffer;
use hashbrown::HashMap;
use permafrost_model::Result;

use super::column::Column;
use super::decimal::Decimal;
use super::{BITMAP, DELTA, DICTIONARY, HAS_NULLS, MAX_SCALED, NESTED, PLAIN, POWERS, SCALED, UNSCALED};
use crate::JazminError;
use crate::layout::catalog::Kind;
use crate::layout::wire::{put_prefixed, put_signed, put_varint, signed_length};

/// Floats with more decimal places are not short.
const MAX_SCALE: usize = 15;

/// Appends the stream, after its length.
pub fn encode(column: &Column, array: &dyn Array, out: &mut Vec<u8>) -> Result<()> {
    let mut stream = vec![0];
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        if column.definition.required {
            return Err(JazminError::Required(column.field.name().clone()).into());
        }
        stream[0] = HAS_NULLS;
        put_bits(&mut stream, nulls.iter().map(|is_valid| !is_valid));
    }
    let body = &mut stream;
    let encoding = match column.kind {
        Kind::Bool => {
            put_bits(body, array.as_boolean().iter().flatten());
            BITMAP
        }
        Kind::Int => integers(array.as_primitive::<Int64Type>().iter().flatten().collect(), body),
        Kind::Datetime => integers(array.as_primitive::<TimestampMillisecondType>().iter().flatten().collect(), body),
        Kind::Float => floats(array.as_primitive::<Float64Type>().iter().flatten().collect(), body),
        Kind::String => texts(array.as_string(), body, |text, out| {
            put_prefixed(out, text.as_bytes());
            Ok(())
        })?,
        Kind::Decimal => texts(array.as_string(), body, |text, out| {
            Decimal::parse(text).map(|number| number.put(out)).ok_or_else(|| column.unfit(array.data_type()))
        })?,
        Kind::Json => plain(array.as_string::<i32>().iter().flatten().map(str::as_bytes), body),
        Kind::Binary => plain(array.as_binary::<i32>().iter().flatten(), body),
        Kind::List | Kind::Object | Kind::Unknown => nested(column, array, body)?,
    };
    stream[0] |= encoding;
    put_prefixed(out, &stream);
    Ok(())
}

fn put_bits(out: &mut Vec<u8>, bits: impl Iterator<Item = bool>) {
    let bits = BooleanBuffer::from_iter(bits);
    out.extend_from_slice(&bits.values()[..bits.len().div_ceil(8)]);
}

fn plain<'a>(cells: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) -> u8 {
    cells.for_each(|cell| put_prefixed(out, cell));
    PLAIN
}

fn integers(values: Vec<i64>, out: &mut Vec<u8>) -> u8 {
    let previous = std::iter::once(&0).chain(&values);
    let steps: Option<Vec<i64>> = values.iter().zip(previous).map(|(value, last)| value.checked_sub(*last)).collect();
    let length = |values: &[i64]| values.iter().copied().map(signed_length).sum::<usize>();
    let steps = steps.filter(|steps| length(steps) < length(&values));
    steps.as_ref().unwrap_or(&values).iter().for_each(|value| put_signed(out, *value));
    if steps.is_some() { DELTA } else { PLAIN }
}

fn floats(values: Vec<f64>, out: &mut Vec<u8>) -> u8 {
    let start = out.len();
    for &value in &values {
        match scaled(value) {
            Some((scale, whole)) => {
                out.push(scale);
                put_signed(out, whole);
            }
            None => {
                out.push(UNSCALED);
                out.extend(value.to_le_bytes());
            }
        }
    }
    if out.len() - start < size_of_val(&values[..]) {
        return SCALED;
    }
    out.truncate(start);
    values.iter().for_each(|value| out.extend(value.to_le_bytes()));
    PLAIN
}

/// The fewest decimal places, and the whole number, that give back the very bits.
fn scaled(value: f64) -> Option<(u8, i64)> {
    let wholes = POWERS[..=MAX_SCALE].iter().map(|power| ((value * power).round() as i64, power));
    (0..).zip(wholes.take_while(|(whole, _)| whole.unsigned_abs() < MAX_SCALED)).find_map(|(scale, (whole, power))| {
        ((whole as f64 / power).to_bits() == value.to_bits()).then_some((scale, whole))
    })
}

fn texts(array: &StringArray, out: &mut Vec<u8>, put: impl Fn(&str, &mut Vec<u8>) -> Result<()>) -> Result<u8> {
    let Some((entries, indexes)) = dictionary(array) else {
        return array.iter().flatten().try_for_each(|text| put(text, out)).map(|()| PLAIN);
    };
    put_varint(out, entries.len() as u64);
    entries.into_iter().try_for_each(|text| put(text, out))?;
    indexes.into_iter().for_each(|index| put_varint(out, index as u64));
    Ok(DICTIONARY)
}

/// The distinct values as they first appear, and each value's place among them, if at most half are distinct.
fn dictionary(array: &StringArray) -> Option<(Vec<&str>, Vec<usize>)> {
    let most = (array.len() - array.null_count()) / 2;
    let (mut places, mut entries, mut indexes) = (HashMap::new(), Vec::new(), Vec::with_capacity(array.len()));
    for text in array.iter().flatten() {
        indexes.push(*places.entry(text).or_insert_with(|| {
            entries.push(text);
            entries.len() - 1
        }));
        if entries.len() > most {
            return None;
        }
    }
    (!entries.is_empty()).then_some((entries, indexes))
}

fn nested(column: &Column, array: &dyn Array, out: &mut Vec<u8>) -> Result<u8> {
    let present = BooleanArray::from_iter((0..array.len()).map(|row| Some(array.is_valid(row))));
    let array = arrow_select::filter::filter(array, &present).map_err(JazminError::from)?;
    if let Some(list) = array.as_list_opt::<i32>() {
        let mut lengths = vec![0];
        lengths[0] = integers(list.offsets().lengths().map(|length| length as i64).collect(), &mut lengths);
        put_prefixed(out, &lengths);
        let (start, end) = (list.offsets()[0] as usize, list.offsets()[list.len()] as usize);
        encode(&column.children[0], &list.values().slice(start, end - start), out)?;
    } else {
        let mut fields = column.children.iter().zip(array.as_struct().columns());
        fields.try_for_each(|(field, values)| encode(field, values, out))?;
    }
    Ok(NESTED)
}
