//! Arrow arrays to streams of numbers and text, and back.

mod build;
mod fixed;
mod flatten;
mod nested;
mod selection;
mod strings;

pub(crate) use self::build::{read_column, read_values};
pub(crate) use self::flatten::Flat;
