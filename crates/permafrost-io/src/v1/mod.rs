//! Permafrost 1.x.
