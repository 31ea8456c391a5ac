//! What a user should hear about how text was read. None of it affects the bytes that come back.

use std::fmt;

use crate::json::keys::{OTHER, UNPARSED};

/// A choice that the reader made. Rows count from 1, without the header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TextNotice {
    GuessedEncoding { source: String, encoding: &'static str },
    StrayBytes { source: String, encoding: &'static str, lines: u64 },
    OtherLines { source: String, titles: u64, blanks: u64 },
    EmptyRows { source: String, count: u64 },
    HeaderLooksLikeData { source: String },
    RaggedRows { source: String, count: u64, first: u64 },
    UnparsedLines { source: String, count: u64, first: u64 },
    WidenedToText { column: String, source: String, row: u64 },
    AmbiguousDates { column: String },
    AmbiguousNumbers { column: String },
    ReadLikeOtherSources { column: String, source: String, others: usize },
    KeysAreData,
}

impl fmt::Display for TextNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GuessedEncoding { source, encoding } => {
                write!(f, "{source} was read as {encoding}; if that is wrong, use --encoding")
            }
            Self::StrayBytes { source, encoding, lines } => {
                write!(f, "{source} has bytes that are not {encoding} on {lines} line(s); their cells are a best guess")
            }
            Self::OtherLines { source, titles: 0, blanks } => {
                write!(f, "{source} has {blanks} empty line(s), which are not rows")
            }
            Self::OtherLines { source, titles, blanks } => write!(
                f,
                "{source} has its header on line {}, and {} line(s) that are not rows; if that is wrong, use --header-line",
                titles + 1,
                titles + blanks
            ),
            Self::EmptyRows { source, count } => write!(f, "{source} has {count} row(s) with every cell empty"),
            Self::HeaderLooksLikeData { source } => {
                write!(f, "the header of {source} looks like data; if it is, use --no-header")
            }
            Self::RaggedRows { source, count, first } => write!(
                f,
                "{source} has {count} row(s) of another width than its header, first row {first}; \
                 short ones are padded with nulls, and long ones fill extra columns"
            ),
            Self::UnparsedLines { source, count, first } => write!(
                f,
                "{source} has {count} line(s) that are no JSON object, first row {first}; they are in column {UNPARSED:?}"
            ),
            Self::WidenedToText { column, source, row } => {
                write!(f, "column {column:?} is text because of row {row} of {source}")
            }
            Self::AmbiguousDates { column } => write!(
                f,
                "column {column:?} is text because its days and months could swap; \
                 settle that with --type {column}=day-first or month-first"
            ),
            Self::AmbiguousNumbers { column } => write!(
                f,
                "column {column:?} is text because its commas or points can be read in two ways; \
                 settle that with --type {column}=decimal-comma or decimal-point"
            ),
            Self::ReadLikeOtherSources { column, source, others } => write!(
                f,
                "column {column:?} can be read in two ways in {source}{}, and is read as in the rest of the table; \
                 if the files differ in their date order or decimal mark, freeze them apart with --type",
                if *others > 0 { format!(" and {others} more source(s)") } else { String::new() }
            ),
            Self::KeysAreData => {
                write!(f, "the records have too many distinct keys; the rare ones are in column {OTHER:?}")
            }
        }
    }
}
