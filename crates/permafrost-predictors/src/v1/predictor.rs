//! The eight predictors, by name.

use std::fmt;
use std::str::FromStr;

use arrow_schema::{DataType, TimeUnit};

use super::PredictorError;

/// A way to turn a column into bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predictor {
    /// Steps between integers.
    Delta,
    /// Steps between numbers that a scale makes whole.
    Lag1,
    /// Steps between seconds since 1970.
    Seconds,
    /// A byte that picks one of the manifest's texts.
    Category,
    /// Texts with NUL between them.
    RawText,
    /// 32-bit floats.
    Float32,
    /// 16-bit floats.
    Float16,
    /// JSON objects whose keys are numbered.
    Json,
}

impl Predictor {
    /// In the specification's order.
    pub const ALL: [Self; 8] = [
        Self::Delta,
        Self::Lag1,
        Self::Seconds,
        Self::Category,
        Self::RawText,
        Self::Float32,
        Self::Float16,
        Self::Json,
    ];

    /// The name in manifests and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delta => "delta_zigzag",
            Self::Lag1 => "lag1_zigzag",
            Self::Seconds => "ts_delta_s",
            Self::Category => "category_u8",
            Self::RawText => "raw_text",
            Self::Float32 => "float32_quantized",
            Self::Float16 => "float16_quantized",
            Self::Json => "json_schema_v2",
        }
    }

    /// The type that the Python library reads.
    pub fn plain_type(self) -> DataType {
        match self {
            Self::Delta => DataType::Int64,
            Self::Lag1 | Self::Float32 | Self::Float16 => DataType::Float64,
            Self::Seconds => DataType::Timestamp(TimeUnit::Second, None),
            Self::Category | Self::RawText | Self::Json => DataType::Utf8,
        }
    }

    /// Whether it stores text.
    pub fn is_text(self) -> bool {
        self.plain_type() == DataType::Utf8
    }

    pub(super) fn takes(self) -> &'static str {
        match self {
            Self::Delta => "whole numbers without nulls, whose steps from zero on fit 32 bits",
            Self::Lag1 => "numbers of up to 15 digits without nulls, whose steps from zero on fit 32 bits",
            Self::Seconds => "whole seconds from 1678 to 2261, without nulls or a time zone",
            Self::Category => "up to 256 different short texts",
            Self::RawText => "text without the NUL character",
            Self::Float32 => "numbers without nulls that a 32-bit float represents",
            Self::Float16 => "numbers without nulls that a 16-bit float represents",
            Self::Json => "JSON objects spelled as Python's json.dumps spells them",
        }
    }
}

impl FromStr for Predictor {
    type Err = PredictorError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|predictor| predictor.name() == name);
        known.ok_or_else(|| PredictorError::UnknownPredictor(name.into()))
    }
}

impl fmt::Display for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
