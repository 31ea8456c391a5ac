//! Values in the form in which statistics, indexes and the sort order compare them.

use std::borrow::Cow;
use std::cmp::Ordering;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, TimestampMillisecondType};
use permafrost_model::Scalar;

use super::decimal::Decimal;
use crate::error::{Malformed, Parsed, ensure};
use crate::layout::catalog::Kind;
use crate::layout::wire::{Cursor, put_prefixed, put_signed};

const NANOS_PER_MILLISECOND: i128 = 1_000_000;

/// UTF-8 and UTF-16 disagree only on the order of two characters that both lie from here up.
pub const FIRST_REORDERED: char = '\u{E000}';

/// A value of an ordered type. Never NaN or a negative zero; decimals are reduced.
#[derive(Clone, Debug)]
pub enum KeyForm<'a> {
    Bool(bool),
    /// An integer, or an instant in milliseconds.
    Int(i64),
    Float(f64),
    Decimal(Decimal),
    /// UTF-8, ordered by its UTF-16 code units.
    Text(Cow<'a, [u8]>),
}

impl<'a> KeyForm<'a> {
    /// The key of each row of a stored column: `None` for a null, for NaN, and for types with no order.
    pub fn of_rows(kind: Kind, array: &'a dyn Array) -> Box<dyn Iterator<Item = Option<Self>> + 'a> {
        fn boxed<'a, T>(
            cells: impl Iterator<Item = Option<T>> + 'a,
            key: impl Fn(T) -> Option<KeyForm<'a>> + 'a,
        ) -> Box<dyn Iterator<Item = Option<KeyForm<'a>>> + 'a> {
            Box::new(cells.map(move |cell| cell.and_then(&key)))
        }
        match kind {
            Kind::Bool => boxed(array.as_boolean().iter(), |value| Some(Self::Bool(value))),
            Kind::Int => boxed(array.as_primitive::<Int64Type>().iter(), |value| Some(Self::Int(value))),
            Kind::Datetime => boxed(array.as_primitive::<TimestampMillisecondType>().iter(), |ms| Some(Self::Int(ms))),
            Kind::Float => boxed(array.as_primitive::<Float64Type>().iter(), Self::float),
            Kind::Decimal => {
                boxed(array.as_string::<i32>().iter(), |text| Some(Self::Decimal(Decimal::parse(text)?.reduced())))
            }
            Kind::String => boxed(array.as_string::<i32>().iter(), |text| Some(Self::Text(text.as_bytes().into()))),
            _ => Box::new((0..array.len()).map(|_| None)),
        }
    }

    fn float(value: f64) -> Option<Self> {
        (!value.is_nan()).then_some(Self::Float(value + 0.0))
    }

    /// Reads the form of an index page, in which text has a length.
    #[inline]
    pub fn read(kind: Kind, cursor: &mut Cursor<'a>) -> Parsed<Self> {
        Ok(match kind {
            Kind::Bool => {
                let byte = cursor.byte()?;
                ensure(byte <= 1, "a boolean is neither 0 nor 1").map(|()| Self::Bool(byte == 1))?
            }
            Kind::Int | Kind::Datetime => Self::Int(cursor.signed()?),
            Kind::Float => Self::float(f64::from_le_bytes(cursor.array()?)).ok_or(Malformed("a key is NaN"))?,
            Kind::Decimal => Self::Decimal(Decimal::read(cursor)?),
            Kind::String => Self::Text(cursor.prefixed()?.into()),
            _ => return Err(Malformed("a column with no order has a key")),
        })
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bool(value) => out.push((*value).into()),
            Self::Int(value) => put_signed(out, *value),
            Self::Float(value) => out.extend(value.to_le_bytes()),
            Self::Decimal(value) => value.put(out),
            Self::Text(bytes) => put_prefixed(out, bytes),
        }
    }

    /// Reads the form of the catalog, in which text has no length.
    pub fn from_bytes(kind: Kind, bytes: &'a [u8]) -> Parsed<Self> {
        if kind == Kind::String {
            return Ok(Self::Text(bytes.into()));
        }
        let mut cursor = Cursor(bytes);
        let key = Self::read(kind, &mut cursor)?;
        cursor.finish().map(|()| key)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        match self {
            Self::Text(text) => bytes.extend_from_slice(text),
            _ => self.put(&mut bytes),
        }
        bytes
    }

    pub fn into_owned(self) -> KeyForm<'static> {
        match self {
            Self::Bool(value) => KeyForm::Bool(value),
            Self::Int(value) => KeyForm::Int(value),
            Self::Float(value) => KeyForm::Float(value),
            Self::Decimal(value) => KeyForm::Decimal(value),
            Self::Text(bytes) => KeyForm::Text(bytes.into_owned().into()),
        }
    }

    /// The greatest key that is not above `scalar`, or the least of all. `None` where the types differ.
    pub fn from_scalar(kind: Kind, scalar: &'a Scalar) -> Option<Self> {
        let clamped = |value: i128| Self::Int(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        Some(match (kind, scalar) {
            (Kind::Bool, Scalar::Boolean(value)) => Self::Bool(*value),
            (Kind::Int, Scalar::Number { digits, scale: 0 }) => clamped(digits.to_i128()?),
            (Kind::Datetime, Scalar::Instant(nanos)) => clamped(nanos.div_euclid(NANOS_PER_MILLISECOND)),
            (Kind::Float, Scalar::Float(value)) => Self::float(*value)?,
            (Kind::Decimal, Scalar::Number { digits, scale }) => Self::Decimal(Decimal::from_digits(*digits, *scale)),
            (Kind::String, Scalar::Text(text)) => Self::Text(text.as_bytes().into()),
            _ => return None,
        })
    }

    pub fn to_scalar(&self, kind: Kind) -> Option<Scalar> {
        Some(match self {
            Self::Bool(value) => Scalar::Boolean(*value),
            Self::Int(ms) if kind == Kind::Datetime => Scalar::Instant(i128::from(*ms) * NANOS_PER_MILLISECOND),
            Self::Int(value) => Scalar::integer((*value).into()),
            Self::Float(value) => Scalar::Float(*value),
            Self::Decimal(value) => {
                let scale = value.scale().try_into().ok()?;
                Scalar::Number { digits: value.to_digits(scale)?, scale }
            }
            Self::Text(bytes) => Scalar::Text(str::from_utf8(bytes).ok()?.into()),
        })
    }
}

impl Ord for KeyForm<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            (Self::Decimal(a), Self::Decimal(b)) => a.compare(b),
            (Self::Text(a), Self::Text(b)) => utf16_order(a, b),
            _ => unreachable!("the keys of one column have one type"),
        }
    }
}

impl PartialOrd for KeyForm<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for KeyForm<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for KeyForm<'_> {}

/// In UTF-16, the characters that start with 0xEE or 0xEF come after those of four bytes.
fn utf16_order(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: u8| (matches!(byte, 0xEE | 0xEF), byte);
    match a.iter().zip(b).find(|(a, b)| a != b) {
        Some((a, b)) => rank(*a).cmp(&rank(*b)),
        None => a.len().cmp(&b.len()),
    }
}
