//! What can go wrong between text and batches.

use arrow_schema::{ArrowError, DataType};
use permafrost_model::{Error, ErrorKind, Remedy, Term};

use crate::TypeHint;
use crate::limits::{MAX_COLUMNS, MAX_RECORD_BYTES};

/// A failure to read, convert or print a table.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TableError {
    #[error("a record has more than {MAX_COLUMNS} fields, which is the limit")]
    TooManyColumns,
    #[error("the record at byte {offset} is longer than {} MiB, which is the limit", MAX_RECORD_BYTES >> 20)]
    RecordTooLong { offset: u64 },
    #[error("a record has about {values} values, and there is not enough memory for that")]
    CrowdedRecord { values: usize },
    #[error("one chunk would print as more text than fits in memory, or than the limit of 2 GiB")]
    TooMuchText,
    #[error("cannot decompress it: {0}")]
    Decompress(#[source] std::io::Error),
    #[error("it is not a JSON array of objects from byte {offset} on")]
    NotJsonRecords { offset: u64 },
    #[error("record {record} is not valid JSON")]
    InvalidJsonRecord { record: u64 },
    #[error("it is damaged near byte {offset}, or is not {encoding}")]
    Undecodable { encoding: &'static str, offset: u64 },
    #[error("{0:?} is no encoding that can be read; try utf-8, utf-16le, windows-1252 or shift_jis")]
    UnknownEncoding(String),
    #[error("{0:?} cannot be a delimiter; use one to five ASCII characters other than a quote or a line end")]
    BadDelimiter(String),
    #[error("its first lines do not include line {0}, which should be the header")]
    NoHeaderLine(usize),
    #[error("{given:?} is no {what}; use one of {}", choices.join(", "))]
    UnknownName { what: &'static str, given: String, choices: Vec<&'static str> },
    #[error("column {column:?} cannot be read as {hint}: {why}")]
    HintDoesNotFit { column: String, hint: TypeHint, why: String },
    #[error(
        "column {column:?} is {earlier} so far, but the new rows make it {later}, and no type holds both exactly; keep them in separate tables"
    )]
    Conflict { column: String, earlier: DataType, later: DataType },
    #[error(
        "column {column:?} has its coordinates on another map than in the rows so far; keep them in separate tables"
    )]
    MapConflict { column: String },
    #[error("column {column:?} has another extension type than in the rows so far; keep them in separate tables")]
    ExtensionConflict { column: String },
    #[error("the table's index is a range in its metadata, which more rows would void; freeze all the sources at once")]
    IndexIsRange,
    #[error("column {column:?} cannot be turned from {from} into {to} without changing a value")]
    Inconvertible { column: String, from: DataType, to: DataType },
    #[error("column {column:?} has a value that no text can show; write Arrow or Parquet instead")]
    Unprintable { column: String },
    #[error("the recipe of a compressed file does not fit its content; the archive is damaged")]
    BadRecipe,
    #[error("this build lacks the feature preflate, which rebuilds gzip and zip files; thaw what is inside instead")]
    CannotRebuild,
    #[error(
        "a row shares its line with other text, and that line has bytes which its encoding lacks; thaw the file, edit \
         it, and store it in place of the old one"
    )]
    CutInStrayBytes,
    #[error("a cell could not be stored as it is spelled; keep the original, and report this as a bug")]
    Unspellable,
    #[error("a chunk did not read back as it was given; keep the original, and report this as a bug")]
    ReadBackDiffers,
    #[error("a chunk's text does not match its checksum; the archive is damaged")]
    ChecksumDiffers,
    #[error(transparent)]
    BadSpelling(#[from] BadSpelling),
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

/// Spelling streams that no reader of text would have made.
#[derive(Debug, thiserror::Error)]
#[error("the stored spelling does not suit the stored values; the archive is damaged")]
pub struct BadSpelling;

impl TableError {
    fn remedy(&self) -> Option<Remedy> {
        Some(match self {
            Self::TooManyColumns => Remedy::Check(Term::Delimiter),
            Self::NotJsonRecords { .. } => Remedy::ReadAsJsonLines,
            _ => return None,
        })
    }
}

impl From<TableError> for Error {
    fn from(error: TableError) -> Self {
        use TableError::*;
        let kind = match error {
            TooManyColumns | RecordTooLong { .. } | CrowdedRecord { .. } | TooMuchText => ErrorKind::Limit,
            UnknownEncoding(_) | BadDelimiter(_) | UnknownName { .. } => ErrorKind::Usage,
            Conflict { .. } | MapConflict { .. } | Inconvertible { .. } | Unprintable { .. } => ErrorKind::Unfit,
            ExtensionConflict { .. } | IndexIsRange | CutInStrayBytes => ErrorKind::Unfit,
            Unspellable | ReadBackDiffers => ErrorKind::Mismatch,
            BadSpelling(_) | BadRecipe | ChecksumDiffers => ErrorKind::Damaged,
            CannotRebuild => ErrorKind::Unsupported,
            Decompress(_) | NotJsonRecords { .. } | InvalidJsonRecord { .. } | Undecodable { .. } => ErrorKind::Input,
            HintDoesNotFit { .. } | NoHeaderLine(_) | Arrow(_) => ErrorKind::Input,
        };
        let remedy = error.remedy();
        Self::new(kind, error).with_remedy(remedy)
    }
}

impl From<BadSpelling> for Error {
    fn from(error: BadSpelling) -> Self {
        TableError::from(error).into()
    }
}
