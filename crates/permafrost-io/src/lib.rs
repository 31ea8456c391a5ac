//! Reads and writes Permafrost archives.

mod open;
pub mod v1;
pub mod v2;

pub use open::open;
