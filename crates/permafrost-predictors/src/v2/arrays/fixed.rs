//! Types of a fixed width: each value becomes one number, or one for each of its limbs or fields.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, IntervalDayTime, IntervalMonthDayNano, ScalarBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use super::build::{Builder, Slots, bitmap_of};
use super::parts::Flat;
use super::selection::Selection;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::numbers::Numbers;

/// How a type's values lie in memory.
#[derive(Clone, Copy)]
enum Storage {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    I128,
    I256,
    DayTime,
    MonthDayNano,
}

fn storage_of(data_type: &DataType) -> Result<Storage> {
    use DataType::*;
    Ok(match data_type {
        Int8 => Storage::I8,
        Int16 | Float16 => Storage::I16,
        Int32 | Float32 | Date32 | Decimal32(..) | Interval(IntervalUnit::YearMonth) => Storage::I32,
        Time32(TimeUnit::Second | TimeUnit::Millisecond) => Storage::I32,
        Int64 | UInt64 | Float64 | Date64 | Decimal64(..) | Timestamp(..) | Duration(_) => Storage::I64,
        Time64(TimeUnit::Microsecond | TimeUnit::Nanosecond) => Storage::I64,
        UInt8 => Storage::U8,
        UInt16 => Storage::U16,
        UInt32 => Storage::U32,
        Decimal128(..) => Storage::I128,
        Decimal256(..) => Storage::I256,
        Interval(IntervalUnit::DayTime) => Storage::DayTime,
        Interval(IntervalUnit::MonthDayNano) => Storage::MonthDayNano,
        _ => return Err(CodecError::InvalidType(data_type.clone())),
    })
}

pub(super) fn flatten(flat: &mut Flat, array: &dyn Array, valid: &Selection) -> Result<()> {
    if let Some(booleans) = array.as_boolean_opt() {
        flat.numbers(valid.positions().map(|position| i64::from(booleans.value(position))).collect::<Vec<_>>());
        return Ok(());
    }
    split(&array.to_data(), valid)?.into_iter().for_each(|stream| flat.numbers(stream));
    Ok(())
}

pub(super) fn split(data: &ArrayData, valid: &Selection) -> Result<Vec<Numbers>> {
    fn field<T: ArrowNativeType>(data: &ArrayData, valid: &Selection, get: impl Fn(T) -> i64) -> Numbers {
        valid.gather(data.buffer::<T>(0), get).into()
    }
    Ok(match storage_of(data.data_type())? {
        Storage::I8 => vec![field::<i8>(data, valid, i64::from)],
        Storage::I16 => vec![field::<i16>(data, valid, i64::from)],
        Storage::I32 => vec![field::<i32>(data, valid, i64::from)],
        Storage::I64 => vec![match valid.contiguous() {
            Some(range) => Numbers::new(data.buffers()[0].clone(), data.offset() + range.start, range.len()),
            None => field::<i64>(data, valid, i64::from),
        }],
        Storage::U8 => vec![field::<u8>(data, valid, i64::from)],
        Storage::U16 => vec![field::<u16>(data, valid, i64::from)],
        Storage::U32 => vec![field::<u32>(data, valid, i64::from)],
        Storage::I128 => (0..2).map(|at| field(data, valid, |value| limb(i256::from_i128(value), at))).collect(),
        Storage::I256 => (0..4).map(|at| field(data, valid, |value| limb(value, at))).collect(),
        Storage::DayTime => vec![
            field(data, valid, |value: IntervalDayTime| value.days.into()),
            field(data, valid, |value: IntervalDayTime| value.milliseconds.into()),
        ],
        Storage::MonthDayNano => vec![
            field(data, valid, |value: IntervalMonthDayNano| value.months.into()),
            field(data, valid, |value: IntervalMonthDayNano| value.days.into()),
            field(data, valid, |value: IntervalMonthDayNano| value.nanoseconds),
        ],
    })
}

/// A 64-bit limb, XORed with the sign of the limb below, so that the upper limbs of a small value are zeros.
fn limb(value: i256, index: usize) -> i64 {
    let (low, high) = value.to_parts();
    let limbs = [0, low as i64, (low >> 64) as i64, high as i64, (high >> 64) as i64];
    limbs[index + 1] ^ (limbs[index] >> 63)
}

/// The inverse of [`limb`] for the next 128 bits, given the limb `below` them.
fn join_limbs(below: i64, low: i64, high: i64) -> i128 {
    let low = low ^ (below >> 63);
    i128::from(high ^ (low >> 63)) << 64 | i128::from(low as u64)
}

pub(super) fn build(builder: &mut Builder, data_type: &DataType, slots: Slots) -> Result<ArrayRef> {
    if data_type == &DataType::Boolean {
        return Ok(Arc::new(BooleanArray::new(bitmap_of(&builder.numbers(&slots)?)?, slots.nulls)));
    }
    join(data_type, &slots, || builder.numbers(&slots))
}

/// The inverse of [`split`], whose streams `next` gives in turn.
pub(super) fn join(data_type: &DataType, slots: &Slots, mut next: impl FnMut() -> Result<Numbers>) -> Result<ArrayRef> {
    fn collect<T: ArrowNativeType>(len: usize, value: impl Fn(usize) -> T) -> Buffer {
        Buffer::from_vec((0..len).map(value).collect())
    }
    let values = match storage_of(data_type)? {
        Storage::I8 => narrow::<i8>(&next()?)?.into_inner(),
        Storage::I16 => narrow::<i16>(&next()?)?.into_inner(),
        Storage::I32 => narrow::<i32>(&next()?)?.into_inner(),
        Storage::I64 => next()?.into_inner(),
        Storage::U8 => narrow::<u8>(&next()?)?.into_inner(),
        Storage::U16 => narrow::<u16>(&next()?)?.into_inner(),
        Storage::U32 => narrow::<u32>(&next()?)?.into_inner(),
        Storage::I128 => {
            let (low, high) = (next()?, next()?);
            collect(slots.len, |slot| join_limbs(0, low[slot], high[slot]))
        }
        Storage::I256 => {
            let limbs = [next()?, next()?, next()?, next()?];
            collect(slots.len, |slot| {
                let low = join_limbs(0, limbs[0][slot], limbs[1][slot]);
                i256::from_parts(low as u128, join_limbs((low >> 64) as i64, limbs[2][slot], limbs[3][slot]))
            })
        }
        Storage::DayTime => {
            let (days, milliseconds) = (narrow(&next()?)?, narrow(&next()?)?);
            collect(slots.len, |slot| IntervalDayTime::new(days[slot], milliseconds[slot]))
        }
        Storage::MonthDayNano => {
            let (months, days, nanoseconds) = (narrow(&next()?)?, narrow(&next()?)?, next()?);
            collect(slots.len, |slot| IntervalMonthDayNano::new(months[slot], days[slot], nanoseconds[slot]))
        }
    };
    let data = ArrayData::builder(data_type.clone()).len(slots.len).nulls(slots.nulls.clone()).add_buffer(values);
    Ok(make_array(data.build()?))
}

pub(super) fn narrow<T: ArrowNativeType + Into<i64>>(numbers: &[i64]) -> Result<ScalarBuffer<T>> {
    let mut lost = 0;
    let narrowed = numbers.iter().map(|&number| {
        let narrowed = T::usize_as(number as usize);
        lost |= narrowed.into() ^ number;
        narrowed
    });
    let narrowed: Vec<T> = narrowed.collect();
    ensure(lost == 0, "a number does not fit its type")?;
    Ok(narrowed.into())
}
