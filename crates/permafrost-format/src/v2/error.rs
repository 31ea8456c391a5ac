//! Bytes that do not follow format 2.

use permafrost_model::{Error, ErrorKind};

/// A failure to parse part of a format 2 archive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LayoutError {
    #[error("the {part} is malformed; the archive is damaged")]
    Malformed { part: &'static str },
    #[error("the archive needs the reader feature {name:?}, which this release lacks; use a newer release")]
    UnknownFeature { name: String },
}

impl From<LayoutError> for Error {
    fn from(error: LayoutError) -> Self {
        let kind = match error {
            LayoutError::Malformed { .. } => ErrorKind::Damaged,
            LayoutError::UnknownFeature { .. } => ErrorKind::Unsupported,
        };
        Self::new(kind, error)
    }
}
