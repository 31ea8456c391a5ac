//! A predictor with its parameters: one chunk of a column to bytes and back.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use half::f16;

use super::error::Result;
use super::numbers::{self, map_all};
use super::{Predictor, PredictorError, json, steps, text};

/// All that a manifest says about a column's bytes. No encoding has nulls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// `delta_zigzag`.
    Delta,
    /// `lag1_zigzag`, with its scale.
    Lag1(u64),
    /// `ts_delta_s`.
    Seconds,
    /// `ts_delta_s` before format 1.3, when a step had 32 bits.
    NarrowSeconds,
    /// `category_u8`, with its categories.
    Category(Vec<String>),
    /// `raw_text`.
    RawText,
    /// `float32_quantized`.
    Float32,
    /// `float16_quantized`.
    Float16,
    /// `json_schema_v2`, with its sorted keys.
    Json(Vec<String>),
}

impl Encoding {
    /// The predictor that it is a case of.
    pub fn predictor(&self) -> Predictor {
        match self {
            Self::Delta => Predictor::Delta,
            Self::Lag1(_) => Predictor::Lag1,
            Self::Seconds | Self::NarrowSeconds => Predictor::Seconds,
            Self::Category(_) => Predictor::Category,
            Self::RawText => Predictor::RawText,
            Self::Float32 => Predictor::Float32,
            Self::Float16 => Predictor::Float16,
            Self::Json(_) => Predictor::Json,
        }
    }

    /// Fails rather than change a value. A text predictor takes a `Utf8` array, and stores the text under a null too.
    pub fn encode(&self, array: &dyn Array) -> Result<Vec<u8>> {
        self.try_encode(array).ok_or(PredictorError::Inexact(self.predictor()))
    }

    fn try_encode(&self, array: &dyn Array) -> Option<Vec<u8>> {
        match self {
            Self::Delta => steps::encode::<4>(&numbers::to_integers(array)?),
            Self::Lag1(scale) => steps::encode::<4>(&map_all(&numbers::to_floats(array)?, |value| {
                numbers::scaled(value, *scale as f64)
            })?),
            Self::Seconds => steps::encode::<8>(&numbers::to_seconds(array)?),
            Self::NarrowSeconds => steps::encode::<4>(&numbers::to_seconds(array)?),
            Self::Float32 => map_all(&numbers::to_floats(array)?, |value| numbers::to_f32(value).map(f32::to_le_bytes))
                .map(Vec::into_flattened),
            Self::Float16 => map_all(&numbers::to_floats(array)?, |value| numbers::to_f16(value).map(f16::to_le_bytes))
                .map(Vec::into_flattened),
            Self::Category(categories) => text::to_codes(array.as_string_opt()?, categories),
            Self::RawText => text::join(array.as_string_opt()?, |cell, out| out.write_str(cell).ok()),
            Self::Json(keys) => text::join(array.as_string_opt()?, |cell, out| json::compact(cell, keys, out)),
        }
    }

    /// Decodes exactly `rows` values. Numbers come as `data_type`; text comes as `Utf8`, of at most `limit` bytes.
    pub fn decode(&self, bytes: &[u8], rows: usize, data_type: &DataType, limit: usize) -> Result<ArrayRef> {
        let limit = limit.min(i32::MAX as usize);
        let array: Option<ArrayRef> = match self {
            Self::Delta => numbers::from_integers(&steps::decode::<4>(bytes, rows)?, data_type),
            Self::Lag1(0) => return Err(PredictorError::Malformed("their scale is zero")),
            Self::Lag1(scale) => {
                // Multiplying by the inverse would give other bits.
                let values = steps::decode::<4>(bytes, rows)?.into_iter().map(|sum| sum as f64 / *scale as f64);
                numbers::from_floats(values.collect(), data_type)
            }
            Self::Seconds => numbers::from_seconds(&steps::decode::<8>(bytes, rows)?, data_type),
            Self::NarrowSeconds => numbers::from_seconds(&steps::decode::<4>(bytes, rows)?, data_type),
            Self::Float32 => {
                let values = steps::words(bytes, rows)?.iter().map(|word| f64::from(f32::from_le_bytes(*word)));
                numbers::from_floats(values.collect(), data_type)
            }
            Self::Float16 => {
                let values = steps::words(bytes, rows)?.iter().map(|word| f64::from(f16::from_le_bytes(*word)));
                numbers::from_floats(values.collect(), data_type)
            }
            Self::Category(categories) => Some(Arc::new(text::from_codes(bytes, rows, limit, categories)?)),
            Self::RawText => Some(Arc::new(text::split(bytes, rows, limit, |cell, out| {
                out.push_str(cell);
                Ok(())
            })?)),
            Self::Json(keys) => {
                Some(Arc::new(text::split(bytes, rows, limit, |cell, out| json::expand(cell, keys, limit, out))?))
            }
        };
        array.ok_or(PredictorError::Malformed("one does not fit the column's type"))
    }
}
