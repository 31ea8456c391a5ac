//! Reader features: the names of whatever a reader must understand, or else refuse.
//!
//! To add one, give it a variant and a name here. Then put it in the [`ChunkLayout`](super::ChunkLayout) of each chunk
//! that needs it, or derive it in [`Catalog::features`](super::Catalog::features). The writer gathers both into the
//! trailer, also when it appends, rekeys or salvages.

use std::collections::BTreeSet;

use super::{Cursor, LayoutError, Put};

/// Tells a frame's list of features from the further fields that a reader may ignore.
const FEATURES_FOLLOW: u8 = b'F';

/// A reader feature, in the order in which they are listed. Encryption is a [`Lock`](super::Lock) instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// The archive is a salvage that lacks rows.
    Partial,
    /// The catalog says when some sources were stored.
    SourceDates,
    /// Some column's sources differ in their decimal mark or their order of dates.
    SourceConventions,
    /// Some column is computed from the range index of pandas that each source describes.
    RangeIndex,
    /// The archive has a list of files, and a table of their bytes.
    Files,
    /// Some chunk is spelled as a log.
    LogSpelling,
    /// Some chunk is spelled as the rows of a SQL dump.
    SqlSpelling,
    /// Some chunk is delimited text in another dialect than RFC 4180.
    Dialects,
    /// Some column's text is stored as templates and numbers.
    MessageTemplates,
    /// Some chunk repeats earlier rows, and stores only what differs.
    BorrowedRows,
    /// Some block uses another encoding that release 0.1.0 lacks.
    MoreEncodings,
    /// Some chunk of JSON has records whose layouts follow from their nulls.
    ImpliedLayouts,
    /// The catalog says when rows or files were erased.
    Erasures,
}

/// The features that an archive, or one frame of it, needs.
pub type Features = BTreeSet<Feature>;

impl Feature {
    const ALL: [Self; 13] = [
        Self::Partial,
        Self::SourceDates,
        Self::SourceConventions,
        Self::RangeIndex,
        Self::Files,
        Self::LogSpelling,
        Self::SqlSpelling,
        Self::Dialects,
        Self::MessageTemplates,
        Self::BorrowedRows,
        Self::MoreEncodings,
        Self::ImpliedLayouts,
        Self::Erasures,
    ];

    /// The name as stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Partial => "partial",
            Self::SourceDates => "source-dates",
            Self::SourceConventions => "source-conventions",
            Self::RangeIndex => "range-index",
            Self::Files => "files",
            Self::LogSpelling => "log-spelling",
            Self::SqlSpelling => "sql-spelling",
            Self::Dialects => "dialects",
            Self::MessageTemplates => "message-templates",
            Self::BorrowedRows => "borrowed-rows",
            Self::MoreEncodings => "more-encodings",
            Self::ImpliedLayouts => "implied-layouts",
            Self::Erasures => "erasures",
        }
    }

    /// What it takes to print a chunk whose spelling has this syntax, the first of its texts.
    pub fn of_syntax(syntax: &[u8]) -> Option<Self> {
        match syntax {
            b"l" => Some(Self::LogSpelling),
            [b's', _] => Some(Self::SqlSpelling),
            [b'P', ..] => Some(Self::Dialects),
            _ => None,
        }
    }

    pub(super) fn named(name: String) -> Result<Self, LayoutError> {
        Self::ALL.into_iter().find(|feature| feature.name() == name).ok_or(LayoutError::UnknownFeature { name })
    }
}

/// Ends the fields of a frame with the features that it needs, so that it can be understood without the trailer.
pub(super) fn put_frame_features(features: &Features, out: &mut Vec<u8>) {
    if !features.is_empty() {
        out.push(FEATURES_FOLLOW);
        out.put_list(&Vec::from_iter(features), |feature, out| out.put_bytes(feature.name()));
    }
}

pub(super) fn take_frame_features(input: &mut Cursor<'_>) -> Result<Features, LayoutError> {
    if input.rest().first() != Some(&FEATURES_FOLLOW) {
        return Ok(Features::new());
    }
    input.byte()?;
    input.list(Cursor::text)?.into_iter().map(Feature::named).collect()
}
