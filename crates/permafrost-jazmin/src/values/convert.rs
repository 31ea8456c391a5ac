//! Moves values between their own Arrow type and the one in which they are stored. Nothing is ever rounded.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, BinaryArray, Decimal256Array, Float64Array, StringArray, new_null_array};
use arrow_cast::CastOptions;
use arrow_schema::{DECIMAL256_MAX_PRECISION, DataType, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use permafrost_model::{Result, Scalar};
use serde::de::IgnoredAny;

use super::column::{Column, value_type};
use super::decimal::Decimal;
use crate::layout::catalog::Kind;

/// The furthest instant from 1970 that JAZMIN's own library reads.
const MAX_MILLISECONDS: u64 = 8_640_000_000_000_000;

/// The stored form of `values`. `text` spells them, and is called only where their type needs it.
pub fn store(column: &Column, values: &ArrayRef, text: impl FnOnce() -> Result<StringArray>) -> Result<ArrayRef> {
    let (found, stored) = (value_type(values.data_type()), column.stored.data_type());
    let unfit = || column.unfit(found);
    if values.logical_null_count() == values.len() {
        return Ok(new_null_array(stored, values.len()));
    }
    let plain = cast(values, found).ok_or_else(unfit)?;
    let spelled = || -> Result<StringArray> {
        if found.is_string() {
            return Ok(cast(&plain, &DataType::Utf8).ok_or_else(unfit)?.as_string().clone());
        }
        let (offsets, bytes, _) = text()?.into_parts();
        Ok(StringArray::new(offsets, bytes, values.logical_nulls()))
    };
    let shared = |text: StringArray| Arc::new(text) as ArrayRef;
    let converted = match column.kind {
        Kind::String => Some(shared(spelled()?)),
        Kind::Json => Some(spelled()?).filter(|text| text.iter().flatten().all(is_json_value)).map(shared),
        Kind::Decimal if found.is_numeric() && !found.is_floating() => {
            let number = |row| match Scalar::at(&plain, row)? {
                Scalar::Number { digits, scale } => Some(Decimal::from_digits(digits, scale).to_string()),
                _ => None,
            };
            Some(shared((0..plain.len()).map(number).collect()))
        }
        Kind::Decimal if found.is_floating() => {
            let floats = cast(&plain, &DataType::Float64).ok_or_else(unfit)?;
            decimals_of_floats(floats.as_primitive(), &spelled()?).map(shared)
        }
        Kind::Decimal => map_cells(&spelled()?, |text| Some(Decimal::parse(text)?.to_string())).map(shared),
        Kind::Binary if found.is_string() => {
            map_cells::<_, BinaryArray>(&spelled()?, |text| BASE64_STANDARD.decode(text).ok())
                .map(|bytes| Arc::new(bytes) as _)
        }
        Kind::Datetime => rescale(&plain, stored).filter(|instants| {
            let ticks = cast(instants, &DataType::Int64);
            ticks.is_some_and(|ticks| {
                ticks.as_primitive::<Int64Type>().iter().flatten().all(|ms| ms.unsigned_abs() <= MAX_MILLISECONDS)
            })
        }),
        // A count of ticks means nothing without its unit.
        Kind::Int
            if [found, value_type(column.field.data_type())].iter().any(|one| matches!(one, DataType::Duration(_))) =>
        {
            cast(&plain, stored).filter(|_| found == value_type(column.field.data_type()))
        }
        _ => cast_exactly(&plain, stored),
    };
    converted.ok_or_else(unfit)
}

/// What a reader returns for stored values.
pub fn restore(column: &Column, stored: &ArrayRef) -> Result<ArrayRef> {
    let (wanted, values) = (column.field.data_type(), value_type(column.field.data_type()));
    if wanted == stored.data_type() || column.is_spelled() {
        return Ok(stored.clone());
    }
    let restored = match (column.kind, values) {
        (_, DataType::Null) => (stored.null_count() == stored.len()).then(|| new_null_array(values, stored.len())),
        (Kind::Datetime, _) => rescale(stored, values),
        (
            Kind::Decimal,
            DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale)
            | DataType::Decimal256(_, scale),
        ) => decimals(stored.as_string(), *scale).and_then(|wide| cast(&wide, values)),
        (Kind::Float, _) => cast_exactly(stored, values),
        _ => cast(stored, values),
    };
    restored.and_then(|restored| cast(&restored, wanted)).ok_or_else(|| column.unfit(stored.data_type()))
}

/// A float keeps the places that it was spelled with, unless that spelling reads as another number here, as `1.234`
/// does where the point groups thousands.
fn decimals_of_floats(floats: &Float64Array, spellings: &StringArray) -> Option<StringArray> {
    let decimal = |float: f64, spelling: &str| {
        let as_spelled = Decimal::parse(spelling).filter(|_| spelling.parse() == Ok(float));
        Some(as_spelled.or_else(|| Decimal::parse(&float.to_string()))?.to_string())
    };
    let cells = floats.iter().zip(spellings).map(|(float, spelling)| float.zip(spelling));
    cells.map(|cell| cell.map_or(Some(None), |(float, spelling)| decimal(float, spelling).map(Some))).collect()
}

fn is_json_value(text: &str) -> bool {
    text.trim() != "null" && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// `None` where a cell cannot be mapped.
fn map_cells<T, A: FromIterator<Option<T>>>(cells: &StringArray, map: impl Fn(&str) -> Option<T>) -> Option<A> {
    cells.iter().map(|cell| cell.map_or(Some(None), |text| map(text).map(Some))).collect()
}

fn decimals(text: &StringArray, scale: i8) -> Option<Decimal256Array> {
    let digits: Decimal256Array = map_cells(text, |text| Decimal::parse(text)?.to_digits(scale))?;
    digits.with_precision_and_scale(DECIMAL256_MAX_PRECISION, scale).ok()
}

/// Fails on overflow, but may round.
fn cast(values: &dyn Array, to: &DataType) -> Option<ArrayRef> {
    arrow_cast::cast_with_options(values, to, &CastOptions { safe: false, ..CastOptions::default() }).ok()
}

/// Converts within a family of types, where converting back gives the same bits.
fn cast_exactly(values: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let from = values.data_type();
    if from == to {
        return Some(values.clone());
    }
    let is_binary = |one: &DataType| {
        matches!(one, DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_))
    };
    let families: [&dyn Fn(&DataType) -> bool; 3] = [&DataType::is_numeric, &DataType::is_nested, &is_binary];
    let converted =
        (families.iter().any(|has| has(from) && has(to)) && has_names_of(from, to)).then(|| cast(values, to))??;
    (*cast(&converted, from)? == **values).then_some(converted)
}

/// Whether each field of `to`, at any depth, is in `from`. Arrow pairs fields by position where names do not match.
fn has_names_of(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (value_type(from), to) {
        (Struct(given), Struct(wanted)) => wanted.iter().all(|wanted| {
            given.find(wanted.name()).is_some_and(|(_, given)| has_names_of(given.data_type(), wanted.data_type()))
        }),
        (
            List(given) | LargeList(given) | ListView(given) | LargeListView(given) | FixedSizeList(given, _),
            List(wanted),
        ) => has_names_of(given.data_type(), wanted.data_type()),
        _ => true,
    }
}

/// Converts dates and timestamps by their ticks alone, so that no time zone moves them.
fn rescale(values: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let (from_step, to_step) = (nanos_per_tick(values.data_type())?, nanos_per_tick(to)?);
    let ticks = cast(values, &DataType::Int64)?;
    let convert = |tick: i64| match from_step >= to_step {
        true => tick.checked_mul(from_step / to_step).ok_or(()),
        false => (tick % (to_step / from_step) == 0).then(|| tick / (to_step / from_step)).ok_or(()),
    };
    cast(&ticks.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(convert).ok()?, to)
}

fn nanos_per_tick(data_type: &DataType) -> Option<i64> {
    Some(match data_type {
        DataType::Date32 => 86_400_000_000_000,
        DataType::Timestamp(TimeUnit::Second, _) => 1_000_000_000,
        DataType::Date64 | DataType::Timestamp(TimeUnit::Millisecond, _) => 1_000_000,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 1_000,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 1,
        _ => return None,
    })
}
