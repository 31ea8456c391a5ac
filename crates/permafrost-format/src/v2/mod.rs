//! Format 2.
