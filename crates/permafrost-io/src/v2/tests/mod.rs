//! Whole archives, one file for each promise.

mod allowance;
mod appending;
mod borrowing;
mod damage;
mod disk;
mod encryption;
mod faults;
mod features;
mod reads;
mod round_trip;
mod salvaging;
mod shifts;
mod specification;
mod support;
