//! Arrow arrays to streams of numbers and text, and back.

mod build;
mod clock;
mod decimal;
mod fields;
mod fixed;
mod flatten;
mod floats;
pub(crate) mod matrix;
mod nested;
mod parts;
mod printed;
mod recast;
mod selection;
mod strings;

pub(crate) use self::build::{read_column, read_values};
pub(crate) use self::parts::Flat;
pub(crate) use self::strings::{CellGetter, text_of_rows};
