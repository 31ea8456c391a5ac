//! What can go wrong with a key service. A service's own message is never shown: it may quote the request.

use permafrost_model::{Error, ErrorKind};
use permafrost_store::cloud::Response;

/// A failure to name or use a key in a key service.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum KmsError {
    #[error("a key service's URI begins with aws-kms:// or gcp-kms://")]
    UnknownService,
    #[error("an AWS key is aws-kms:// and then the key's id, alias/NAME, or the ARN of either")]
    MalformedAwsKey,
    #[error("a Google key is gcp-kms://projects/P/locations/L/keyRings/R/cryptoKeys/K, with no version")]
    MalformedGoogleKey,
    #[error("{refusal} ({code})")]
    Refused { refusal: Refusal, code: String },
    #[error("the key service's answer is malformed or damaged; try again, and check its endpoint")]
    MalformedAnswer,
}

/// Why a service turned a call down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Refusal {
    #[error("it does not open the data key; if an alias was moved, name the key that it had, and check your access")]
    OtherKey,
    #[error("there is no such key; check its name, its account or project, and its region")]
    NoSuchKey,
    #[error("the key is disabled, or is to be deleted; enable or restore it")]
    Disabled,
    #[error("the key cannot wrap data keys; use a symmetric encryption key")]
    UnfitKey,
    #[error("these credentials may not use the key; they need {0}")]
    Denied(&'static str),
    #[error("the key service does not accept the credentials; renew them, and check the clock")]
    Credentials,
    #[error("the key service is busy or unavailable; try again later")]
    Unavailable,
    #[error("the key service refused the call")]
    Other,
}

impl Refusal {
    pub(super) fn of(self, response: &Response) -> Error {
        let code =
            if response.code().is_empty() { format!("HTTP {}", response.status) } else { response.code().into() };
        KmsError::Refused { refusal: self, code }.into()
    }
}

impl From<KmsError> for Error {
    fn from(error: KmsError) -> Self {
        let kind = match error {
            KmsError::UnknownService | KmsError::MalformedAwsKey | KmsError::MalformedGoogleKey => ErrorKind::Usage,
            KmsError::MalformedAnswer | KmsError::Refused { refusal: Refusal::Unavailable, .. } => ErrorKind::Io,
            KmsError::Refused { .. } => ErrorKind::Key,
        };
        Self::new(kind, error)
    }
}
