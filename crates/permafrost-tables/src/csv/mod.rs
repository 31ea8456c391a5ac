//! Delimited text: finding its dialect, reading it into batches, and printing it.

pub(crate) mod dialect;
pub(crate) mod grid;
pub(crate) mod parse;
pub(crate) mod records;
mod sample;
mod slots;
