//! The types and traits that Permafrost's crates share. This crate knows no file format.
//!
//! A table travels as [`Batch`]es. A writer draws them from a [`Feed`], and an [`ArchiveReader`] gives
//! them back, with the [`Statistics`] that let a query skip some.
//!
//! ```
//! use arrow_array::Int64Array;
//! use permafrost_model::{Scalar, Statistics};
//!
//! let statistics = Statistics::of(&Int64Array::from(vec![Some(7), None, Some(-2)]));
//! assert_eq!(statistics.min, Some(Scalar::integer(-2)));
//! assert_eq!(statistics.nulls, Some(1));
//! ```

#[cfg(feature = "arbitrary")]
pub mod arbitrary;
mod backlog;
mod batch;
mod cancel;
mod columns;
mod error;
mod lookup;
mod memory;
mod nesting;
mod period;
mod pipeline;
pub mod ranges;
mod ranking;
mod reader;
mod recent;
mod remedy;
mod scalar;
mod statistics;
mod table;
mod types;
pub mod varint;
mod vectors;
mod widening;
mod writer;

pub use batch::{Batch, Spelling, record_batch};
pub use cancel::{Cancel, Cancelled};
pub use columns::{DECIMAL_TEXT, UnknownColumn, find_column, locate_columns};
pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use fearless_simd;
pub use lookup::Lookup;
pub use memory::{NoRoom, check_room};
pub use nesting::map_children;
pub use period::{Frequency, PERIOD};
pub use pipeline::{Jobs, default_window, map_in_order, map_in_order_waiting, map_in_order_within, thread_pool};
pub use ranking::{unranked_field, unranked_schema};
pub use reader::{ArchiveReader, ChunkInfo, ColumnUsage, Damage, Projection, Summary};
pub use recent::Recent;
pub use remedy::{Remedy, Term, Wording, word_message};
pub use scalar::Scalar;
pub use statistics::Statistics;
pub use table::{Erasure, Labels, Level, Loss, Quant, Source, Table, total_bytes};
pub use types::{NoNulls, is_valid_type, null_array};
pub use vectors::bounds;
pub use widening::{keeps_order, widen, widen_ranked};
pub use writer::{Check, Chunk, ChunkTask, Feed, SettledChunk, SettledTable};
