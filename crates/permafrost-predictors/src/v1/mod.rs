//! The predictors and codecs of formats 1.1 to 1.3.
//!
//! A survey of every chunk ([`NumberSurvey`], [`TextSurvey`]) finds an [`Encoding`] that is exact for a whole column.
//! The encoding turns each chunk of the column into bytes, and a [`Codec`] compresses those.

mod codec;
mod encoding;
mod error;
mod json;
mod numbers;
mod predictor;
mod steps;
mod survey;
mod text;
mod xz;
mod zpaq;

pub use codec::Codec;
pub use encoding::Encoding;
pub use error::PredictorError;
pub use predictor::Predictor;
pub use survey::{NumberSurvey, TextSurvey};

#[cfg(test)]
mod tests;
