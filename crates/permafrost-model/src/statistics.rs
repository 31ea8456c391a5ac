//! What is known of a column in a chunk without reading it.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrowPrimitiveType, PrimitiveArray, downcast_primitive_array};
use arrow_schema::DataType;

use crate::Scalar;

/// Text bounds are cut to this many characters, so that one long cell does not swell the catalog.
const BOUND_CHARS: usize = 32;

/// Bounds and counts. `None` means unknown, and the default knows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// No value is less, NaN aside. It need not occur.
    pub min: Option<Scalar>,
    /// No value is greater, NaN aside. It need not occur.
    pub max: Option<Scalar>,
    /// The number of nulls.
    pub nulls: Option<u64>,
    /// Whether a NaN may occur although there are bounds.
    pub has_nan: bool,
}

impl Statistics {
    /// Measures a column.
    pub fn of(array: &dyn Array) -> Self {
        let bounds = downcast_primitive_array!(
            array => primitive_bounds(array),
            DataType::Boolean => {
                let array = array.as_boolean();
                let (min, max) = (array.false_count() == 0, array.true_count() > 0);
                Self { min: Some(Scalar::Boolean(min && max)), max: Some(Scalar::Boolean(max)), ..Self::default() }
            }
            DataType::Utf8 => text_bounds(array.as_string::<i32>().iter()),
            DataType::LargeUtf8 => text_bounds(array.as_string::<i64>().iter()),
            DataType::Utf8View => text_bounds(array.as_string_view().iter()),
            DataType::Dictionary(..) => Self::of(array.as_any_dictionary().values()),
            _ => Self::default(),
        );
        Self { nulls: Some(array.logical_null_count() as u64), ..bounds }
    }

    /// What is known of several runs of a column together, given each run's statistics and its number of rows.
    pub fn of_runs(runs: impl IntoIterator<Item = (Self, u64)>) -> Self {
        let mut nulls = Some(0_u64);
        let mut bounds: Option<Self> = None;
        for (run, rows) in runs {
            nulls = nulls.zip(run.nulls).and_then(|(earlier, own)| earlier.checked_add(own));
            // A run of nulls has no bounds, which must not count as unknown ones.
            if run.nulls != Some(rows) {
                bounds = Some(match bounds {
                    None => run,
                    Some(earlier) => Self {
                        min: extreme(earlier.min, run.min, Ordering::Less),
                        max: extreme(earlier.max, run.max, Ordering::Greater),
                        nulls: None,
                        has_nan: earlier.has_nan || run.has_nan,
                    },
                });
            }
        }
        Self { nulls, ..bounds.unwrap_or_default() }
    }
}

fn extreme(a: Option<Scalar>, b: Option<Scalar>, wanted: Ordering) -> Option<Scalar> {
    let (a, b) = a.zip(b)?;
    Some(if a.compare(&b)? == wanted { a } else { b })
}

fn primitive_bounds<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Statistics {
    let values = array.values();
    let (extremes, has_nan) = match array.nulls() {
        Some(nulls) => extremes(nulls.valid_indices().map(|row| values[row])),
        None => crate::vectorized!(extremes(values.iter().copied())),
    };
    let Some(extremes) = extremes else { return Statistics { has_nan, ..Statistics::default() } };
    let extremes = PrimitiveArray::<T>::from_iter_values(extremes).with_data_type(array.data_type().clone());
    Statistics { min: Scalar::at(&extremes, 0), max: Scalar::at(&extremes, 1), nulls: None, has_nan }
}

/// The least and the greatest of the values that have an order, and whether any has none.
#[inline(always)]
fn extremes<T: PartialOrd + Copy>(values: impl Iterator<Item = T>) -> (Option<[T; 2]>, bool) {
    let mut has_nan = false;
    let mut ordered = values.filter(|value| {
        let is_nan = value.partial_cmp(value).is_none();
        has_nan |= is_nan;
        !is_nan
    });
    let Some(first) = ordered.next() else { return (None, has_nan) };
    let mut min = first;
    let mut max = first;
    for value in ordered {
        min = if value < min { value } else { min };
        max = if value > max { value } else { max };
    }
    (Some([min, max]), has_nan)
}

fn text_bounds<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> Statistics {
    let mut cells = cells.flatten().map(|text| (prefix(text.as_bytes()), text));
    let Some(first) = cells.next() else { return Statistics::default() };
    let (mut min, mut max) = (first, first);
    // Most comparisons end without a call to `memcmp`.
    let is_less = |(a_prefix, a): (u64, &str), (b_prefix, b): (u64, &str)| {
        a_prefix < b_prefix || (a_prefix == b_prefix && if a.len() <= 8 { a.len() < b.len() } else { a < b })
    };
    for cell in cells {
        if is_less(cell, min) {
            min = cell;
        } else if is_less(max, cell) {
            max = cell;
        }
    }
    let min = min.1.chars().take(BOUND_CHARS).collect();
    Statistics { min: Some(Scalar::Text(min)), max: upper_bound(max.1).map(Scalar::Text), ..Statistics::default() }
}

/// The first eight bytes, padded with zeros, as a number that orders as they do.
#[inline]
fn prefix(bytes: &[u8]) -> u64 {
    let word = |four: &[u8; 4], at: usize| u64::from(u32::from_be_bytes(*four)) << (32 - 8 * at);
    let byte = |at: usize| u64::from(bytes[at]) << (56 - 8 * at);
    match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(eight), _) => u64::from_be_bytes(*eight),
        (_, Some((first, last))) => word(first, 0) | word(last, bytes.len() - 4),
        _ if bytes.is_empty() => 0,
        _ => byte(0) | byte(bytes.len() / 2) | byte(bytes.len() - 1),
    }
}

fn upper_bound(text: &str) -> Option<String> {
    let mut bound: String = text.chars().take(BOUND_CHARS).collect();
    if bound.len() < text.len() {
        let raised = std::iter::from_fn(|| bound.pop()).find_map(|last| (last..=char::MAX).nth(1))?;
        bound.push(raised);
    }
    Some(bound)
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float64Array, StringArray};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_bounds_of_any_two_texts_are_in_order() {
        let spell =
            |length: u32, bits: u32| (0..length).map(|at| ['\0', 'a'][(bits >> (at % 3) & 1) as usize]).collect();
        let texts: Vec<String> = (0..11).flat_map(|length| (0..8).map(move |bits| spell(length, bits))).collect();
        for (a, b) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
            let Statistics { min, max, .. } = text_bounds([Some(a.as_str()), Some(b)].into_iter());
            assert_eq!([min, max], [a.min(b), a.max(b)].map(|text| Some(Scalar::Text(text.clone()))));
        }
    }

    #[test]
    fn nan_is_noted_and_kept_out_of_the_bounds() {
        let found = Statistics::of(&Float64Array::from(vec![Some(f64::NAN), Some(2.5), None, Some(-1.0)]));
        let (min, max) = (Some(Scalar::Float(-1.0)), Some(Scalar::Float(2.5)));
        assert_eq!(found, Statistics { min, max, nulls: Some(1), has_nan: true });
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn cut_text_bounds_still_hold_every_value(cells in prop::collection::vec("[a\u{D7FF}\u{10FFFF}]{0,40}", 1..6)) {
            let found = Statistics::of(&StringArray::from(cells.clone()));
            for cell in cells.into_iter().map(Scalar::Text) {
                prop_assert!(found.min.as_ref().unwrap().compare(&cell).unwrap().is_le());
                prop_assert!(found.max.as_ref().is_none_or(|max| max.compare(&cell).unwrap().is_ge()));
            }
        }
    }
}
