//! The evidence that a stored column stands for, when more rows are added to it.

use arrow_schema::{DataType, Field, TimeUnit};
use permafrost_model::{Scalar, Statistics};

use super::evidence::{Candidate, Clock, Digits, Evidence};
use super::reading::{Reading, is_json, ticks_per_second};
use super::shape::{Shape, kind};
use crate::cell::is_null_token;
use crate::cell::number::{FLOAT_DIGITS, Mark};
use crate::cell::temporal::{self, DateOrder};

impl Shape {
    /// Claims the most that the column could hold, where `bounds` do not say less.
    pub(crate) fn of_stored(field: &Field, bounds: &Statistics) -> Self {
        let child = |field: &Field| (field.name().clone(), Self::of_stored(field, &Statistics::default()));
        let (kinds, children) = match field.data_type() {
            _ if is_json(field) => (kind::OPAQUE, Vec::new()),
            DataType::Struct(fields) => (kind::OBJECT, fields.iter().map(|field| child(field)).collect()),
            DataType::List(item) => (kind::ARRAY, vec![child(item)]),
            DataType::Null => return Self::default(),
            DataType::Utf8 if is_one_null_token(bounds) => {
                let mut cells = Evidence { is_filled: true, ..Evidence::default() };
                cells.rule_out(Candidate::Boolean, 0);
                return Self::of_csv(cells);
            }
            DataType::Boolean => (kind::BOOLEAN, Vec::new()),
            numeric if numeric.is_numeric() => (kind::NUMBER, Vec::new()),
            _ => (kind::STRING, Vec::new()),
        };
        Self { kinds, cells: evidence(&Reading::from_field(field), bounds), children }
    }
}

/// A column of nothing but `NA` is text only for want of a value.
fn is_one_null_token(bounds: &Statistics) -> bool {
    bounds.min == bounds.max && matches!(&bounds.min, Some(Scalar::Text(text)) if is_null_token(text.as_bytes()))
}

/// Whether a float holds every value of a stored numeric column.
pub(crate) fn fits_float(field: &Field, bounds: &Statistics) -> bool {
    !evidence(&Reading::from_field(field), bounds).digits[0].exceeds_float
}

fn evidence(reading: &Reading, bounds: &Statistics) -> Evidence {
    use Candidate::*;
    let largest = bounds
        .min
        .as_ref()
        .zip(bounds.max.as_ref())
        .and_then(|(min, max)| Some(min.to_f64()?.abs().max(max.to_f64()?.abs())));
    let exact = |most_whole: u32, places: u32| {
        let whole = largest.map_or(most_whole, |largest| most_whole.min((largest.max(1.0).log10() + 1.0) as u32));
        let exceeds_float = (whole + places) as usize > FLOAT_DIGITS;
        Digits {
            whole,
            places: Some((places, places)),
            has_fraction: places > 0,
            has_sure_fraction: places > 0,
            has_sure_groups: true,
            exceeds_float,
            ..Digits::default()
        }
    };
    let by_mark = |places: i8| -> &[_] {
        match reading.mark {
            Mark::Comma => &[CommaNumber],
            // The point is the default, so whole numbers say nothing by it.
            Mark::Point if places == 0 => &[PointNumber, CommaNumber],
            Mark::Point => &[PointNumber],
        }
    };
    let by_order: &[_] = match reading.order {
        Some(DateOrder::DayFirst) => &[DayFirstDate],
        Some(DateOrder::MonthFirst) => &[MonthFirstDate],
        None => &[MonthFirstDate, DayFirstDate],
    };
    let (mut digits, mut clock) = (Digits::default(), Clock::default());
    let allowed: &[Candidate] = match &reading.data_type {
        DataType::Boolean => &[Boolean],
        integer if integer.is_integer() => {
            digits = Digits { exceeds_integer: *integer == DataType::UInt64, ..exact(20, 0) };
            by_mark(0)
        }
        // The digits of stored floats are unknown, so only a float can hold them.
        float if float.is_floating() => {
            digits = Digits { has_non_finite: true, has_fraction: true, ..exact(1, (!reading.bare_wholes).into()) };
            by_mark(1)
        }
        DataType::Decimal64(precision, scale @ 0..)
        | DataType::Decimal128(precision, scale @ 0..)
        | DataType::Decimal256(precision, scale @ 0..) => {
            digits =
                Digits { exceeds_integer: true, ..exact(precision.saturating_sub(*scale as u8).into(), *scale as u32) };
            by_mark(*scale)
        }
        DataType::Date32 => {
            clock = Clock { has_zoneless: true, exceeds_nanoseconds: exceeds_nanoseconds(bounds), ..clock };
            by_order
        }
        DataType::Timestamp(unit, zone) => {
            clock = Clock {
                has_time: true,
                fraction_digits: ticks_per_second(*unit).ilog10() as u8,
                offsets: zone.as_deref().map(offset_minutes).map(|offset| (offset, offset)),
                has_zoneless: zone.is_none(),
                exceeds_nanoseconds: *unit != TimeUnit::Nanosecond && exceeds_nanoseconds(bounds),
            };
            by_order
        }
        DataType::Time32(unit) | DataType::Time64(unit) => {
            clock.fraction_digits = ticks_per_second(*unit).ilog10() as u8;
            &[Time]
        }
        _ => &[],
    };
    let mut evidence =
        Evidence { first_value: Some(0), is_filled: true, digits: [digits; 2], clock, ..Evidence::default() };
    // The marks in the stored dates are unknown, so their order holds for all.
    evidence.settling_dates = if reading.order.is_some() { u8::MAX } else { 0 };
    for candidate in [Boolean, PointNumber, CommaNumber, MonthFirstDate, DayFirstDate, Time] {
        if !allowed.contains(&candidate) {
            evidence.rule_out(candidate, 0);
        }
    }
    evidence
}

fn exceeds_nanoseconds(bounds: &Statistics) -> bool {
    let fits = |bound: &Option<Scalar>| matches!(bound, Some(Scalar::Instant(nanos)) if i64::try_from(*nanos).is_ok());
    !fits(&bounds.min) || !fits(&bounds.max)
}

/// 0 for a named zone.
fn offset_minutes(zone: &str) -> i16 {
    let found = temporal::parse(format!("2000-01-01T00:00{zone}").as_bytes(), DateOrder::default());
    found.map_or(0, |found| found.pattern.offset_minutes)
}
