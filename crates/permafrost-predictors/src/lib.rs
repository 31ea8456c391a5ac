//! Arrow columns to compressed bytes and back.

pub mod quantize;
pub mod v1;
pub mod v2;
