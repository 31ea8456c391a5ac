//! Reads and writes Permafrost archives.

pub mod v1;
pub mod v2;
