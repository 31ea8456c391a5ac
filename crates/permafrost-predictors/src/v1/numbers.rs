//! Exact conversions between Arrow's types and the three that numeric predictors hold: integers, floats and seconds.
//!
//! Each function returns `None` rather than change a value. A decimal counts as the float that prints as it does.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float16Type, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, Float16Array, Float32Array, Float64Array, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use half::f16;

/// Below this, every decimal has a float of its own, and multiplying that by its scale rounds back to its digits.
pub(super) const DIGITS_LIMIT: i64 = 10i64.pow(15);
/// NumPy divides by the scale as a 64-bit integer.
pub(super) const MAX_PLACES: u32 = 18;
/// pandas counts nanoseconds in 64 bits.
const SECONDS_LIMIT: i128 = i64::MAX as i128 / NANOS_PER_SECOND;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub(super) fn to_integers(array: &dyn Array) -> Option<Vec<i64>> {
    match array.data_type().is_integer() {
        true => map_stored(array, |value| value.try_into().ok()),
        false => map_all(&to_floats(array)?, |value| scaled(value, 1.0)),
    }
}

pub(super) fn from_integers(values: &[i64], data_type: &DataType) -> Option<ArrayRef> {
    match data_type.is_integer() {
        true => store(values, |value| Some(value.into()), data_type),
        false => from_floats(map_all(values, |value| decimal_to_float(value.into(), 0))?, data_type),
    }
}

pub(super) fn to_floats(array: &dyn Array) -> Option<Vec<f64>> {
    match array.data_type() {
        _ if array.null_count() > 0 => None,
        DataType::Float64 => Some(array.as_primitive::<Float64Type>().values().to_vec()),
        // Widening quiets a signalling NaN.
        DataType::Float32 => map_all(array.as_primitive::<Float32Type>().values(), |value| {
            (!value.is_nan() || value.to_bits() & 1 << 22 != 0).then_some(value.into())
        }),
        DataType::Float16 => map_all(array.as_primitive::<Float16Type>().values(), |value| {
            (!value.is_nan() || value.to_bits() & 1 << 9 != 0).then_some(value.into())
        }),
        other => {
            let places = decimal_places(other)?;
            map_stored(array, |digits| decimal_to_float(digits, places))
        }
    }
}

pub(super) fn from_floats(values: Vec<f64>, data_type: &DataType) -> Option<ArrayRef> {
    Some(match data_type {
        DataType::Float64 => Arc::new(Float64Array::from(values)),
        DataType::Float32 => Arc::new(Float32Array::from(map_all(&values, to_f32)?)),
        DataType::Float16 => Arc::new(Float16Array::from(map_all(&values, to_f16)?)),
        other => {
            let places = decimal_places(other)?;
            store(&values, |value| float_to_decimal(value, places), data_type)?
        }
    })
}

pub(super) fn to_seconds(array: &dyn Array) -> Option<Vec<i64>> {
    let (seconds, ticks) = seconds_per_ticks(array.data_type())?;
    map_stored(array, |value| {
        let value = divide_exactly(value, ticks)? * seconds;
        (value.abs() <= SECONDS_LIMIT).then_some(value as i64)
    })
}

pub(super) fn from_seconds(values: &[i64], data_type: &DataType) -> Option<ArrayRef> {
    let (seconds, ticks) = seconds_per_ticks(data_type)?;
    store(values, |value| Some(divide_exactly(value.into(), seconds)? * ticks), data_type)
}

pub(super) fn to_f32(value: f64) -> Option<f32> {
    Some(value as f32).filter(|narrow| f64::from(*narrow).to_bits() == value.to_bits())
}

pub(super) fn to_f16(value: f64) -> Option<f16> {
    Some(f16::from_f64(value)).filter(|narrow| narrow.to_f64().to_bits() == value.to_bits())
}

/// The integer that gives the very bits of `value` when divided by `scale`.
pub(super) fn scaled(value: f64, scale: f64) -> Option<i64> {
    let digits = (value * scale + 0.5f64.copysign(value)) as i64;
    let exact = (digits as f64 / scale).to_bits() == value.to_bits();
    (exact && digits.unsigned_abs() < DIGITS_LIMIT as u64).then_some(digits)
}

pub(super) fn power_of_ten(places: u32) -> f64 {
    10u64.pow(places) as f64
}

pub(super) fn map_all<T: Copy, U>(values: &[T], convert: impl Fn(T) -> Option<U>) -> Option<Vec<U>> {
    let mut out = Vec::with_capacity(values.len());
    for &value in values {
        out.push(convert(value)?);
    }
    Some(out)
}

fn decimal_to_float(mut digits: i128, mut places: u32) -> Option<f64> {
    while digits.unsigned_abs() >= DIGITS_LIMIT as u128 || places > MAX_PLACES {
        (digits, places) = (divide_exactly(digits, 10)?, places.checked_sub(1)?);
    }
    Some(digits as i64 as f64 / power_of_ten(places))
}

fn float_to_decimal(value: f64, places: u32) -> Option<i128> {
    (0..=places.min(MAX_PLACES)).rev().find_map(|fewer| {
        let digits = i128::from(scaled(value, power_of_ten(fewer))?);
        if digits == 0 || fewer == places {
            Some(digits)
        } else {
            digits.checked_mul(10i128.checked_pow(places - fewer)?)
        }
    })
}

fn divide_exactly(value: i128, divisor: i128) -> Option<i128> {
    let quotient = if divisor == 1 { value } else { value / divisor };
    (quotient * divisor == value).then_some(quotient)
}

fn decimal_places(data_type: &DataType) -> Option<u32> {
    use DataType::*;
    match *data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            scale.try_into().ok()
        }
        _ => data_type.is_integer().then_some(0),
    }
}

/// So many seconds are so many of the type's ticks.
fn seconds_per_ticks(data_type: &DataType) -> Option<(i128, i128)> {
    Some(match data_type {
        DataType::Date32 => (86_400, 1),
        DataType::Timestamp(TimeUnit::Second, None) => (1, 1),
        DataType::Timestamp(TimeUnit::Millisecond, None) | DataType::Date64 => (1, 1_000),
        DataType::Timestamp(TimeUnit::Microsecond, None) => (1, 1_000_000),
        DataType::Timestamp(TimeUnit::Nanosecond, None) => (1, NANOS_PER_SECOND),
        _ => return None,
    })
}

/// Calls `$narrow::<T, _>` with the integer that `$data_type` is stored as, or evaluates `$wide` for 256 bits.
macro_rules! by_storage {
    ($data_type:expr, $narrow:ident $arguments:tt, $wide:expr) => {
        match ($data_type.primitive_width()?, $data_type.is_unsigned_integer()) {
            (1, true) => $narrow::<u8, _> $arguments,
            (2, true) => $narrow::<u16, _> $arguments,
            (4, true) => $narrow::<u32, _> $arguments,
            (8, true) => $narrow::<u64, _> $arguments,
            (1, _) => $narrow::<i8, _> $arguments,
            (2, _) => $narrow::<i16, _> $arguments,
            (4, _) => $narrow::<i32, _> $arguments,
            (8, _) => $narrow::<i64, _> $arguments,
            (16, _) => $narrow::<i128, _> $arguments,
            _ => $wide,
        }
    };
}

/// Converts the integers behind an array of integers, decimals or times.
fn map_stored<U>(array: &dyn Array, convert: impl Fn(i128) -> Option<U>) -> Option<Vec<U>> {
    fn widen<T: ArrowNativeType + Into<i128>, U>(
        data: &ArrayData,
        convert: impl Fn(i128) -> Option<U>,
    ) -> Option<Vec<U>> {
        map_all(&data.buffer::<T>(0)[..data.len()], |value| convert(value.into()))
    }
    let data = (array.null_count() == 0).then(|| array.to_data())?;
    let wide = || map_all(&data.buffer::<i256>(0)[..data.len()], |value| convert(value.to_i128()?));
    by_storage!(array.data_type(), widen(&data, &convert), wide())
}

/// The array behind which are the integers that `convert` makes.
fn store<V: Copy>(values: &[V], convert: impl Fn(V) -> Option<i128>, data_type: &DataType) -> Option<ArrayRef> {
    fn narrow<T: ArrowNativeType + TryFrom<i128>, V: Copy>(
        values: &[V],
        convert: impl Fn(V) -> Option<i128>,
    ) -> Option<Buffer> {
        map_all(values, |value| T::try_from(convert(value)?).ok()).map(Buffer::from_vec)
    }
    let wide = || map_all(values, |value| convert(value).map(i256::from_i128)).map(Buffer::from_vec);
    let buffer = by_storage!(data_type, narrow(values, &convert), wide())?;
    ArrayData::builder(data_type.clone()).len(values.len()).add_buffer(buffer).build().ok().map(make_array)
}
