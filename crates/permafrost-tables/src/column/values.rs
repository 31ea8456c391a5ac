//! Parsed values on their way into an Arrow array, which refuses any that it would round.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, PrimitiveArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_schema::DataType;

use super::cells::Strings;
use super::reading::{Reading, ticks_per_second};
use super::stylist::Plainly;
use crate::cell::number::Mark;
use crate::cell::style::Value;
use crate::cell::temporal::SECONDS_PER_DAY;

pub(super) enum Values {
    Text(Strings),
    Floats(Vec<f64>),
    Wide(Vec<i256>),
    /// Booleans, integers, short decimals, days and ticks.
    Integers(Vec<i64>),
}

impl Values {
    pub(super) fn new(data_type: &DataType, entries: &Strings) -> Self {
        match data_type {
            DataType::Utf8 => {
                Self::Text(Strings { bytes: Vec::with_capacity(entries.bytes.len()), ..Strings::default() })
            }
            DataType::Float64 => Self::Floats(Vec::with_capacity(entries.len())),
            DataType::Decimal128(..) | DataType::Decimal256(..) => Self::Wide(Vec::with_capacity(entries.len())),
            _ => Self::Integers(Vec::with_capacity(entries.len())),
        }
    }

    pub(super) fn push_null(&mut self) {
        match self {
            Self::Text(strings) => strings.end_string(),
            Self::Floats(floats) => floats.push(0.0),
            Self::Wide(decimals) => decimals.push(i256::ZERO),
            Self::Integers(integers) => integers.push(0),
        }
    }

    /// `None` where the value needs [`push`](Self::push) after all.
    #[inline(always)]
    pub(super) fn push_plainly(&mut self, value: Plainly<'_>, reading: &Reading) -> Option<()> {
        match (self, value) {
            (Self::Text(strings), Plainly::Text(text)) => strings.push(text),
            (Self::Floats(floats), Plainly::Fraction(fraction)) if reading.mark == Mark::Point => {
                floats.push(fraction.value())
            }
            (values, Plainly::Moment(moment)) => values.push(&Value::Moment(moment), &reading.data_type)?,
            _ => return None,
        }
        Some(())
    }

    /// `None` rather than round.
    #[inline]
    pub(super) fn push(&mut self, value: &Value<'_>, data_type: &DataType) -> Option<()> {
        use DataType::*;
        let narrow = |digits: i256| i64::try_from(digits.to_i128()?).ok();
        match (self, value, data_type) {
            (Self::Text(strings), Value::Text(text), _) => strings.push(text),
            (Self::Floats(floats), Value::Number(number), _) => floats.push(number.to_f64()),
            (Self::Floats(floats), Value::NonFinite(value), _) => floats.push(*value),
            (Self::Wide(decimals), Value::Number(number), Decimal128(_, scale) | Decimal256(_, scale)) => {
                decimals.push(number.scaled(*scale)?);
            }
            (Self::Integers(integers), value, _) => integers.push(match (value, data_type) {
                (Value::Boolean(value), Boolean) => (*value).into(),
                (Value::Number(number), Int64) => narrow(number.scaled(0)?)?,
                (Value::Number(number), Decimal64(_, scale)) => narrow(number.scaled(*scale)?)?,
                (Value::Moment(moment), Date32) => {
                    moment.to_ticks(1).filter(|at| at % SECONDS_PER_DAY == 0)? / SECONDS_PER_DAY
                }
                (Value::Moment(moment), Timestamp(unit, _) | Time32(unit) | Time64(unit)) => {
                    moment.to_ticks(ticks_per_second(*unit))?
                }
                _ => return None,
            }),
            _ => return None,
        }
        Some(())
    }

    pub(super) fn finish(self, data_type: &DataType, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        Some(match (self, data_type) {
            (Self::Text(strings), _) => Arc::new(string_array(strings, nulls)?),
            (Self::Floats(floats), _) => Arc::new(Float64Array::new(floats.into(), nulls)),
            (Self::Wide(decimals), DataType::Decimal256(..)) => Arc::new(
                PrimitiveArray::<Decimal256Type>::new(decimals.into(), nulls).with_data_type(data_type.clone()),
            ),
            (Self::Wide(decimals), _) => {
                let decimals = decimals.into_iter().map(i256::to_i128).collect::<Option<Vec<_>>>()?;
                Arc::new(
                    PrimitiveArray::<Decimal128Type>::new(decimals.into(), nulls).with_data_type(data_type.clone()),
                )
            }
            (Self::Integers(integers), DataType::Null) => Arc::new(NullArray::new(integers.len())),
            (Self::Integers(bits), DataType::Boolean) => {
                Arc::new(BooleanArray::new(bits.iter().map(|&bit| bit == 1).collect(), nulls))
            }
            (Self::Integers(integers), _) => relabel(&Int64Array::new(integers.into(), nulls), data_type)?,
        })
    }
}

pub(crate) fn string_array(strings: Strings, nulls: Option<NullBuffer>) -> Option<StringArray> {
    StringArray::try_new(OffsetBuffer::new(strings.offsets.into()), strings.bytes.into(), nulls).ok()
}

/// The same integers as another type that is stored as integers.
pub(crate) fn relabel(integers: &Int64Array, data_type: &DataType) -> Option<ArrayRef> {
    let data = match data_type.primitive_width()? {
        4 => integers.try_unary::<_, Int32Type, _>(i32::try_from).ok()?.into_data(),
        _ => integers.to_data(),
    };
    Some(arrow_array::make_array(data.into_builder().data_type(data_type.clone()).build().ok()?))
}
