//! Whole archives, one file for each promise.

mod reads;
mod round_trip;
mod support;
