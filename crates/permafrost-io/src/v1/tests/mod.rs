//! Whole archives, written and read.

mod conformance;
mod python;
mod round_trip;
mod support;
