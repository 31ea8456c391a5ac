//! What can go wrong between a column and its block.

use arrow_schema::{ArrowError, DataType};
use permafrost_model::{Cancel, Cancelled, Error, ErrorKind};

pub(crate) type Result<T, E = CodecError> = std::result::Result<T, E>;

/// Why a column block cannot be written or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    /// The bytes break the format's rules.
    #[error("the block is malformed: {0}")]
    Malformed(&'static str),
    /// The decoded parts make no valid Arrow array.
    #[error("the block is malformed: {0}")]
    InvalidArray(#[from] ArrowError),
    /// A later release wrote the block.
    #[error("the block uses encoding {0}, which this release does not know; upgrade Permafrost")]
    UnknownEncoding(u8),
    /// Arrow itself defines no arrays of this type.
    #[error("{0} is not a valid Arrow type")]
    InvalidType(DataType),
    /// A stated limit on size is passed.
    #[error("{what} passes the limit of {limit} bytes; store fewer rows in each chunk")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// The limit, in bytes.
        limit: u64,
    },
    /// The system lacks the memory for what the block claims.
    #[error(transparent)]
    NoRoom(#[from] permafrost_model::NoRoom),
    /// The stated limit on nesting is passed.
    #[error("types or encodings nest more than {0} deep")]
    TooDeep(usize),
    /// The caller broke a function's contract.
    #[error("{0}")]
    Misuse(&'static str),
    /// A compression library failed, as it may when memory runs out.
    #[error("compression failed: {0}")]
    Library(String),
    /// The caller asked the work on this thread to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl CodecError {
    pub(crate) fn library(cause: impl std::fmt::Debug) -> Self {
        Self::Library(format!("{cause:?}"))
    }
}

/// Fails with [`CodecError::Malformed`] unless `holds`.
pub(crate) fn ensure(holds: bool, fault: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(CodecError::Malformed(fault)) }
}

/// For the loops of context mixing, which run for seconds: fails at some of their `step`s once a stop is requested.
#[inline]
pub(crate) fn heed_cancel(step: usize) -> Result<()> {
    if step.is_multiple_of(1 << 14) { Ok(Cancel::check_thread()?) } else { Ok(()) }
}

impl From<CodecError> for Error {
    fn from(error: CodecError) -> Self {
        let kind = match error {
            CodecError::Malformed(_) | CodecError::InvalidArray(_) => ErrorKind::Damaged,
            CodecError::UnknownEncoding(_) | CodecError::InvalidType(_) => ErrorKind::Unsupported,
            CodecError::TooLarge { .. } | CodecError::NoRoom(_) | CodecError::TooDeep(_) => ErrorKind::Limit,
            CodecError::Misuse(_) => ErrorKind::Usage,
            CodecError::Library(_) => ErrorKind::Io,
            CodecError::Cancelled(_) => ErrorKind::Cancelled,
        };
        Self::new(kind, error)
    }
}
