//! Single values, free of the width and unit of their column so that they stay true when it widens.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_integer_array};
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};

const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// A value of an ordered type. Values of different variants have no order, except numbers with floats.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    /// A boolean.
    Boolean(bool),
    /// An integer or a decimal: `digits` times ten to the power of minus `scale`.
    Number {
        /// The value without its decimal point.
        digits: i256,
        /// The number of decimal places.
        scale: i8,
    },
    /// A float of any width.
    Float(f64),
    /// A date (its midnight) or a timestamp, in nanoseconds since 1970. Zoned ones count in UTC.
    Instant(i128),
    /// Nanoseconds since midnight.
    TimeOfDay(i128),
    /// Text, ordered by its UTF-8 bytes.
    Text(String),
}

impl Scalar {
    /// A whole number.
    pub fn integer(value: i128) -> Self {
        Self::Number { digits: i256::from_i128(value), scale: 0 }
    }

    /// The value in a row; `None` for a null and for types with no scalar form.
    pub fn at(array: &dyn Array, row: usize) -> Option<Self> {
        if array.is_null(row) {
            return None;
        }
        fn tick<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, row: usize) -> i128 {
            array.as_primitive::<T>().value(row).into()
        }
        let decimal = |digits, scale: &i8| Self::Number { digits: i256::from_i128(digits), scale: *scale };
        Some(downcast_integer_array!(
            array => Self::integer(array.value(row).into()),
            DataType::Boolean => Self::Boolean(array.as_boolean().value(row)),
            DataType::Float16 => Self::Float(array.as_primitive::<Float16Type>().value(row).into()),
            DataType::Float32 => Self::Float(array.as_primitive::<Float32Type>().value(row).into()),
            DataType::Float64 => Self::Float(array.as_primitive::<Float64Type>().value(row)),
            DataType::Decimal32(_, scale) => decimal(tick::<Decimal32Type>(array, row), scale),
            DataType::Decimal64(_, scale) => decimal(tick::<Decimal64Type>(array, row), scale),
            DataType::Decimal128(_, scale) => decimal(tick::<Decimal128Type>(array, row), scale),
            DataType::Decimal256(_, scale) => {
                Self::Number { digits: array.as_primitive::<Decimal256Type>().value(row), scale: *scale }
            }
            DataType::Date32 => Self::Instant(tick::<Date32Type>(array, row) * NANOS_PER_DAY),
            DataType::Date64 => Self::Instant(tick::<Date64Type>(array, row) * 1_000_000),
            DataType::Timestamp(unit, _) => Self::Instant(match unit {
                TimeUnit::Second => tick::<TimestampSecondType>(array, row) * 1_000_000_000,
                TimeUnit::Millisecond => tick::<TimestampMillisecondType>(array, row) * 1_000_000,
                TimeUnit::Microsecond => tick::<TimestampMicrosecondType>(array, row) * 1_000,
                TimeUnit::Nanosecond => tick::<TimestampNanosecondType>(array, row),
            }),
            DataType::Time32(TimeUnit::Second) => Self::TimeOfDay(tick::<Time32SecondType>(array, row) * 1_000_000_000),
            DataType::Time32(_) => Self::TimeOfDay(tick::<Time32MillisecondType>(array, row) * 1_000_000),
            DataType::Time64(TimeUnit::Nanosecond) => Self::TimeOfDay(tick::<Time64NanosecondType>(array, row)),
            DataType::Time64(_) => Self::TimeOfDay(tick::<Time64MicrosecondType>(array, row) * 1_000),
            DataType::Utf8 => Self::Text(array.as_string::<i32>().value(row).to_owned()),
            DataType::LargeUtf8 => Self::Text(array.as_string::<i64>().value(row).to_owned()),
            DataType::Utf8View => Self::Text(array.as_string_view().value(row).to_owned()),
            DataType::Dictionary(..) => {
                let dictionary = array.as_any_dictionary();
                let Self::Number { digits, .. } = Self::at(dictionary.keys(), row)? else { return None };
                return Self::at(dictionary.values(), usize::try_from(digits.to_i128()?).ok()?);
            }
            _ => return None,
        ))
    }

    /// The nearest float to a number.
    pub fn to_f64(&self) -> Option<f64> {
        match self {
            Self::Number { digits, scale } => format!("{digits}e{}", -i32::from(*scale)).parse().ok(),
            Self::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// Compares by value, so `1.50` equals `1.5`. Against a float, a number counts as its nearest float.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => Some(a.cmp(b)),
            (Self::Instant(a), Self::Instant(b)) | (Self::TimeOfDay(a), Self::TimeOfDay(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            (Self::Number { scale: a, .. }, Self::Number { scale: b, .. }) if a > b => {
                other.compare(self).map(Ordering::reverse)
            }
            (Self::Number { digits: a, scale: coarse }, Self::Number { digits: b, scale: fine }) => {
                let scaled = (*coarse..*fine).try_fold(*a, |digits, _| digits.checked_mul(i256::from_i128(10)));
                // What overflows is beyond any other number, so its sign decides.
                Some(scaled.map_or_else(|| a.cmp(&i256::ZERO), |a| a.cmp(b)))
            }
            _ => self.to_f64()?.partial_cmp(&other.to_f64()?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(digits: i128, scale: i8) -> Scalar {
        Scalar::Number { digits: i256::from_i128(digits), scale }
    }

    #[test]
    fn numbers_compare_by_value_at_any_scale() {
        assert_eq!(number(150, 2).compare(&number(15, 1)), Some(Ordering::Equal));
        assert_eq!(number(-7, -70).compare(&number(1, 70)), Some(Ordering::Less));
        assert_eq!(number(35, 2).compare(&Scalar::Float(0.35)), Some(Ordering::Equal));
        assert_eq!(number(1, 0).compare(&Scalar::Text("1".into())), None);
    }
}
