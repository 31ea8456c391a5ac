//! What can go wrong with keys and ciphertexts. No message holds a secret.

use permafrost_model::{Error, ErrorKind};

/// A failure to get or use a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CryptoError {
    #[error("a key is 64 hexadecimal digits; make one with `permafrost keygen`")]
    MalformedKey,
    #[error("PERMAFROST_KEY must hold 64 hexadecimal digits or 32 Latin-1 characters")]
    MalformedVariable,
    #[error("the archive is encrypted; give its key with --key-file or PERMAFROST_KEY")]
    NoKey,
    #[error("the key is wrong; this archive needs {needed}")]
    WrongKey { needed: String },
    #[error("decryption failed: the key is wrong, or the bytes were altered")]
    NotAuthentic,
    #[error("{bytes} bytes are too many to encrypt in one piece")]
    TooLong { bytes: usize },
    #[error("the system gives no random numbers")]
    NoRandomness,
}

impl From<CryptoError> for Error {
    fn from(error: CryptoError) -> Self {
        let kind = match error {
            CryptoError::NotAuthentic => ErrorKind::Damaged,
            CryptoError::TooLong { .. } => ErrorKind::Limit,
            CryptoError::NoRandomness => ErrorKind::Io,
            _ => ErrorKind::Key,
        };
        Self::new(kind, error)
    }
}
