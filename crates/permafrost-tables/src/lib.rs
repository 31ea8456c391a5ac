//! CSV, JSON, SQL dumps, Parquet, Arrow, XML and xlsx to and from Arrow batches, exactly. This crate knows no archive.
//!
//! A [`TextTable`] reads text into batches that carry their spelling, and [`Text`] prints them back byte for byte.
//! Each batch has the narrowest types that its own cells allow; a [`Conformer`] widens it to the table's. The formats
//! that bring their own types are in [`typed`].
//!
//! ```
//! use arrow_schema::DataType;
//! use permafrost_tables::typed::ChunkLimits;
//! use permafrost_tables::{Format, Text, TextOptions, TextTable};
//!
//! let csv = b"day;price\r\n31.01.2027;18,50\r\n01.02.2027;NA";
//! let mut table = TextTable::new(TextOptions::default(), ChunkLimits::new(1000, 1 << 20));
//! table.open(0, "prices.csv", Format::Csv, Box::new(&csv[..]))?;
//! let chunk = table.next_task()?.unwrap().next().unwrap()?;
//!
//! assert_eq!(Text::of_source(&chunk.batch)?.print(0..2)?, csv);
//! let schema = table.finish()?.schema;
//! assert_eq!(schema.field(0).data_type(), &DataType::Date32);
//! assert_eq!(schema.field(1).data_type(), &DataType::Decimal128(18, 2));
//! # Ok::<(), permafrost_model::Error>(())
//! ```

mod cell;
mod column;
mod conform;
mod convert;
mod csv;
pub mod deflated;
mod dump;
mod error;
pub mod excision;
mod export;
mod format;
mod join;
mod json;
mod limits;
mod literal;
mod log;
mod options;
mod pandas;
mod recompress;
pub mod search;
mod simple;
mod source;
mod standard;
mod text;
mod transcript;
pub mod typed;
mod wrapper;
mod xml;
#[cfg(feature = "xlsx")]
mod zipped;

pub use cell::punctuation::Delimiter;
pub use conform::{ChunkPlace, Conformer, Stored};
pub use convert::unpack;
pub use dump::{Dump, DumpTable};
pub use error::{BadSpelling, TableError};
pub use export::{FROM_PATH_KEY, export_schema};
pub use format::Format;
pub use join::{
    CellEvidence, SchemaUnion, has_range_index, has_source_conventions, lacks_bounds, project_schema,
    with_index_column, with_range_index, without_source_rules,
};
pub use json::keys::UNPARSED;
pub use options::{Escape, Header, QuoteMark, TextOptions, TypeHint};
pub use recompress::{write_gzip, write_zstd};
pub use source::checksums::SHORT_SOURCE_BYTES;
pub use source::notes::{
    forget_spelling, has_folded_documents, has_spelling, has_transcript, is_mixed, mark_as_mixed, unlist,
};
pub use source::notice::TextNotice;
pub use source::probe::{Alphabet, TextProbe, is_binary};
pub use source::row_counter::RowCounter;
pub use source::survey::{SourceSurvey, Survey};
pub use source::table::TextTable;
pub use standard::{display_text, standard_text};
pub use text::{Frame, Text};
pub use wrapper::Wrapper;
pub use xml::{XmlError, XmlTable, read_xml};
#[cfg(feature = "xlsx")]
pub use zipped::{ZippedFile, unzip, zipped_parts};

/// The same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
