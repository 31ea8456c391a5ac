//! Parquet. The library does the coding; these modules close the gaps where it would change or drop a value.

mod column;
mod footer;
mod hint;
mod int96;
mod logical;
mod read;
mod schema;
mod source;
mod storable;
mod thrift;
mod write;

pub use self::read::read_parquet;
pub use self::write::parquet_writer;

const FORMAT: &str = "Parquet";
