//! CSV, JSON, Parquet, Arrow and xlsx to and from Arrow batches, exactly.

pub mod typed;
