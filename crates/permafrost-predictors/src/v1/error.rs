//! What can go wrong in a 1.x predictor or codec.

use std::io;

use permafrost_model::{Error, ErrorKind};

use super::{Codec, Predictor};

/// A failure to encode or decode.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum PredictorError {
    #[error("the predictor {0:?} is unknown; this release has {names}", names = Predictor::ALL.map(Predictor::name).join(", "))]
    UnknownPredictor(String),
    #[error("format 1.3 has no codec {0:?}; it has zstd, lzma2 and zpaq")]
    UnknownCodec(String),
    #[error("{0} cannot hold these values exactly; it takes {takes}", takes = .0.takes())]
    Inexact(Predictor),
    #[error("the values are damaged: {0}")]
    Malformed(&'static str),
    #[error("the {codec} data is damaged: {fault}")]
    Corrupt { codec: Codec, fault: String },
    #[error("it would unpack to more than the limit of {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    NoRoom(#[from] permafrost_model::NoRoom),
    #[error("the ZPAQ codec needs the `zpaq` program, which is not on the PATH; install the package of that name")]
    NoZpaq,
    #[error("the {codec} codec failed: {cause}")]
    Failed { codec: Codec, cause: io::Error },
}

impl From<PredictorError> for Error {
    fn from(error: PredictorError) -> Self {
        use PredictorError::*;
        let kind = match error {
            UnknownPredictor(_) | NoZpaq => ErrorKind::Unsupported,
            UnknownCodec(_) => ErrorKind::Usage,
            Inexact(_) => ErrorKind::Unfit,
            Malformed(_) | Corrupt { .. } => ErrorKind::Damaged,
            TooLarge(_) | NoRoom(_) => ErrorKind::Limit,
            Failed { .. } => ErrorKind::Io,
        };
        Self::new(kind, error)
    }
}

pub(super) type Result<T> = std::result::Result<T, PredictorError>;
