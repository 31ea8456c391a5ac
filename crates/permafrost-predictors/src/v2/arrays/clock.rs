//! Times of day that are written as integers, such as 1330 or 133005. As minutes or seconds, they add up.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::DataType;

use super::build::Slots;
use super::fixed;
use super::selection::Selection;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::groups::{Groups, bounds};
use crate::v2::wire::Reader;

#[derive(Clone, Copy)]
pub(super) struct Clock {
    has_seconds: bool,
}

fn is_supported(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Int16 | DataType::Int32 | DataType::Int64)
}

impl Clock {
    pub fn find(array: &dyn Array) -> Option<(Self, ArrayRef)> {
        is_supported(array.data_type()).then_some(())?;
        let values = fixed::split(&array.to_data(), &Selection::all(array.len())).ok()?.swap_remove(0);
        let sampled = spread(values.len(), 64).into_iter().filter(|&item| array.is_valid(item));
        let sample: Vec<i64> = sampled.map(|item| values[item]).collect();
        let (min, max) = bounds(&sample);
        let clock = Self { has_seconds: max > 2400 };
        // Years, round numbers and small counts also end in digits below 60, but over less than six hours.
        let hour = if clock.has_seconds { 10_000 } else { 100 };
        let endings = Groups::of(&sample.iter().map(|value| value % 100).collect::<Vec<_>>()).len();
        let fits = |value: i64| clock.digits_of(clock.count_of(value)) == value && (0..=24 * hour).contains(&value);
        (endings >= 8 && max.abs_diff(min) >= 6 * hour as u64 && sample.iter().all(|&value| fits(value)))
            .then_some(())?;
        let counts: Vec<i64> = values.iter().map(|&value| clock.count_of(value)).collect();
        let is_exact = |item: usize| clock.digits_of(counts[item]) == values[item] || array.is_null(item);
        let is_exact = (0..values.len()).all(is_exact);
        is_exact.then(|| (clock, Arc::new(Int64Array::new(counts.into(), array.nulls().cloned())) as ArrayRef))
    }

    #[inline]
    fn count_of(self, digits: i64) -> i64 {
        let upper = if self.has_seconds { digits / 10_000 * 60 + digits / 100 % 100 } else { digits / 100 };
        upper * 60 + digits % 100
    }

    #[inline]
    fn digits_of(self, count: i64) -> i64 {
        let upper = if self.has_seconds { count / 3600 * 100 + count / 60 % 60 } else { count / 60 };
        upper.wrapping_mul(100).wrapping_add(count % 60)
    }

    pub fn header(self) -> Vec<u8> {
        vec![Encoding::Clock as u8, self.has_seconds.into()]
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self { has_seconds: reader.size(1)? == 1 })
    }

    pub fn undo(self, counts: &dyn Array, data_type: &DataType) -> Result<ArrayRef> {
        ensure(is_supported(data_type), "clock times are no integers")?;
        let (counts, slots) = (counts.as_primitive::<Int64Type>(), Slots::of(counts));
        fixed::join(data_type, &slots, || Ok(counts.values().iter().map(|&count| self.digits_of(count)).collect()))
    }
}
