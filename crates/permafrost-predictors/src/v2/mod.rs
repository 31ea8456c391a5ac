//! Format 2: Arrow columns to column blocks and back. `docs/encodings.md` describes the bytes.
//!
//! An array is taken apart into streams of numbers and of text (`arrays`), and each stream gets a tree of encodings
//! (`numbers`, `text`, `bytes`). Above `fast`, a column may lean on others in its chunk (`plan`), and at `max` the
//! leaves of the trees are context mixers (`mixing`).
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow_array::{ArrayRef, Int64Array};
//! use permafrost_model::Level;
//! use permafrost_predictors::v2::{Budget, StoredColumn, decode_columns, encode_columns};
//!
//! let column: ArrayRef = Arc::new(Int64Array::from_iter_values(0..1000));
//! let blocks = encode_columns(&[column.clone()], Level::Default)?;
//! let stored = StoredColumn { bytes: &blocks[0].bytes, parents: &blocks[0].parents, data_type: column.data_type() };
//! assert_eq!(decode_columns(&[Some(stored)], 1000, &Budget::default())?, [Some(column.clone())]);
//! # Ok::<(), permafrost_model::Error>(())
//! ```

mod arrays;
mod bits;
mod bytes;
mod columns;
mod encoder;
mod encoding;
mod error;
mod estimate;
mod file_bytes;
mod groups;
mod limits;
mod mixing;
mod numbers;
mod plan;
mod schedule;
mod scope;
mod streams;
#[cfg(test)]
mod testing;
mod text;
mod weights;
mod wire;

pub use arrays::matrix::MIN_LIKE_COLUMNS;
pub use columns::{Block, StoredColumn, decode_columns, encode_columns, encode_some_columns, encodings_used};
pub use encoding::Encoding;
pub use error::CodecError;
pub use file_bytes::{MAX_FILE_BYTES, compress_file_bytes, decompress_file_bytes};
pub use limits::{Budget, MAX_DECODED_BYTES, MAX_ITEMS, MAX_NESTING, MAX_TEXT_BYTES};
pub use streams::{decode_streams, encode_streams, pack_bytes, unpack_bytes};
