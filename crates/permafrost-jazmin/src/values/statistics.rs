//! A chunk's bounds, as they are stored and as a filter needs them.

use arrow_array::Array;
use permafrost_model::{Scalar, Statistics};

use super::key::{FIRST_REORDERED, KeyForm};
use crate::layout::catalog::{ColumnStatistics, Kind};

/// Text bounds have at most this many UTF-16 code units.
const BOUND_UNITS: usize = 64;
/// A longer decimal bound is left out.
const DECIMAL_BOUND_BYTES: usize = 16;

/// The statistics of one chunk's column.
pub struct Measured {
    nulls: u32,
    min: Vec<u8>,
    max: Vec<u8>,
}

impl Measured {
    pub fn of(kind: Kind, array: &dyn Array) -> Self {
        let mut measured = Self { nulls: array.null_count() as u32, min: Vec::new(), max: Vec::new() };
        let Some([min, max]) = extremes(kind, array) else { return measured };
        if [&min, &max].iter().any(|key| matches!(key, KeyForm::Float(value) if value.is_infinite())) {
            return measured;
        }
        let bytes = |key: &KeyForm<'_>| match key {
            KeyForm::Decimal(_) if key.to_bytes().len() > DECIMAL_BOUND_BYTES => Vec::new(),
            KeyForm::Text(text) => shortened(text).to_vec(),
            _ => key.to_bytes(),
        };
        measured.min = bytes(&min);
        if !matches!(&max, KeyForm::Text(text) if shortened(text).len() < text.len()) {
            measured.max = bytes(&max);
        }
        measured
    }

    pub fn add_to(self, column: &mut ColumnStatistics) {
        column.nulls.push(self.nulls);
        column.min.push(self.min);
        column.max.push(self.max);
    }
}

fn extremes(kind: Kind, array: &dyn Array) -> Option<[KeyForm<'_>; 2]> {
    // Numbers have the usual order, in which they are measured much faster.
    if matches!(kind, Kind::Int | Kind::Datetime | Kind::Float) {
        let Statistics { min, max, .. } = Statistics::of(array);
        let key = |bound: Option<Scalar>| KeyForm::from_scalar(kind, &bound?).map(KeyForm::into_owned);
        return Some([key(min)?, key(max)?]);
    }
    let mut keys = KeyForm::of_rows(kind, array).flatten();
    let mut min = keys.next()?;
    let mut max = min.clone();
    for key in keys {
        if key < min {
            min = key;
        } else if key > max {
            max = key;
        }
    }
    Some([min, max])
}

fn shortened(text: &[u8]) -> &[u8] {
    let mut units = 0;
    let is_beyond = |byte: &u8| {
        units += usize::from(byte & 0xC0 != 0x80) + usize::from(*byte >= 0xF0);
        units > BOUND_UNITS
    };
    &text[..text.iter().position(is_beyond).unwrap_or(text.len())]
}

/// The statistics of chunk `at`. A bound that does not decode is unknown: JAZMIN 1.0.0 cuts long decimals short.
pub fn read(kind: Kind, column: &ColumnStatistics, at: usize) -> Statistics {
    let bound = |bytes: &[u8]| KeyForm::from_bytes(kind, bytes).ok().filter(|_| !bytes.is_empty())?.to_scalar(kind);
    let (mut min, mut max) = (bound(&column.min[at]), bound(&column.max[at]));
    // A filter compares text by its UTF-8 bytes.
    let is_reordered = |letter| letter >= FIRST_REORDERED;
    if let Some(Scalar::Text(text)) = &mut min {
        text.truncate(text.find(is_reordered).unwrap_or(text.len()));
    }
    max.take_if(|max| matches!(max, Scalar::Text(text) if text.contains(is_reordered)));
    Statistics { min, max, nulls: Some(column.nulls[at].into()), has_nan: kind == Kind::Float }
}
