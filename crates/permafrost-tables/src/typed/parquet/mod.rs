//! Parquet. The library does the coding; these modules close the gaps where it would change or drop a value.

mod categories;
mod column;
mod coverage;
mod entries;
mod footer;
mod groups;
mod hint;
mod int96;
mod logical;
mod places;
mod read;
mod recode;
mod source;
mod storable;
mod thrift;
mod write;

pub use self::read::{count_parquet_rows, read_parquet};
pub use self::write::parquet_writer;

const FORMAT: &str = "Parquet";
