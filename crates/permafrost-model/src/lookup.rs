//! Questions that an index can answer.

use crate::Scalar;

/// The cells that are sought in one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    /// Nulls.
    Null,
    /// Any of these values.
    OneOf(Vec<Scalar>),
    /// Values from the first to the second, both included, NaN aside. `None` leaves that side open.
    Between(Option<Scalar>, Option<Scalar>),
    /// Text that starts so.
    Prefix(String),
    /// Text that holds all of these pieces.
    Contains(Vec<String>),
    /// Text that holds all of these pieces once it is in lower case.
    ContainsLowered(Vec<String>),
}
