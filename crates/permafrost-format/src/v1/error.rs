//! What can be wrong with a 1.x layout.

use permafrost_model::{Error, ErrorKind};

use super::Version;

/// Bytes that are not a 1.x file, or a value that the layout has no room for.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LayoutError {
    #[error("this is no Permafrost archive: it does not start with PRMS")]
    Foreign,
    #[error(
        "the header says format {0}, whose layout is specified nowhere; freeze it again with the program that made it"
    )]
    TooOld(Version),
    #[error("the header says format {0}, which is newer than 1.3; use a later release, unless the header is damaged")]
    TooNew(Version),
    #[error("the header has the unknown flags {0:#06x}; a later release may read them")]
    UnknownFlags(u16),
    #[error("the header has the unknown quantization level {0}; a later release may read it")]
    UnknownQuant(u8),
    #[error("the file does not end with SMRP; it is cut short, or its footer is damaged")]
    Cut,
    #[error("the {0} is damaged: it does not match its SHA-256")]
    Checksum(&'static str),
    #[error("the {part} is damaged: {fault}")]
    Malformed { part: &'static str, fault: String },
    #[error("the {part} takes {bytes} bytes, and the limit is {}", super::MAX_METADATA_BYTES)]
    Oversized { part: &'static str, bytes: u64 },
    #[error("format 1.3 has room for {most} {what}, not {found}")]
    NoRoom { what: &'static str, found: usize, most: u64 },
}

impl LayoutError {
    /// Says that `part` has the right digest but makes no sense.
    pub fn malformed(part: &'static str, fault: impl ToString) -> Self {
        Self::Malformed { part, fault: fault.to_string() }
    }

    pub(super) fn check_size(part: &'static str, bytes: u64) -> Result<(), Self> {
        if bytes > super::MAX_METADATA_BYTES { Err(Self::Oversized { part, bytes }) } else { Ok(()) }
    }
}

impl From<LayoutError> for Error {
    fn from(error: LayoutError) -> Self {
        use LayoutError::*;
        let kind = match error {
            Foreign | TooOld(_) | TooNew(_) | UnknownFlags(_) | UnknownQuant(_) => ErrorKind::Unsupported,
            Cut | Checksum(_) | Malformed { .. } => ErrorKind::Damaged,
            Oversized { .. } => ErrorKind::Limit,
            NoRoom { .. } => ErrorKind::Unfit,
        };
        Self::new(kind, error)
    }
}
