//! Arrow arrays to streams of numbers and text, and back.

mod build;
mod fixed;
mod flatten;
mod floats;
mod nested;
mod parts;
mod selection;
mod strings;

pub(crate) use self::build::{read_column, read_values};
pub(crate) use self::parts::Flat;
pub(crate) use self::strings::{CellGetter, text_of_rows};
