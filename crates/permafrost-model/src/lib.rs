//! The types and traits that Permafrost's crates share.
