//! A filter as it was written, before it meets a table.

use std::cmp::Ordering;

use arrow_schema::Schema;
use permafrost_model::Result;

use crate::pattern::Pattern;
use crate::{Filter, FilterError, bind, json, sql};

/// The longest filter text, in bytes: room for a list of a million keys.
pub const MAX_LENGTH: usize = 32 << 20;

/// The deepest nesting of parentheses, negations and JSON objects. Chains of `AND` or `OR` do not nest.
pub const MAX_DEPTH: usize = 200;

/// A condition on rows that names its columns.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// All must hold.
    terms: Vec<Node>,
}

impl Predicate {
    /// Parses what would follow `WHERE` in SQL.
    pub fn from_sql(text: &str) -> Result<Self> {
        Self::parse(text, sql::parse)
    }

    /// Parses JAZMIN's JSON filter language.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::parse(text, json::parse)
    }

    /// Holds where `column` equals `value`, which is read as the column's type.
    pub fn equals_text(column: &str, value: &str) -> Self {
        let test = Test::OneOf(vec![Literal { kind: Kind::Quoted, text: value.to_owned() }]);
        Self { terms: vec![Node::Test(ColumnName::exact(column), test, Language::Sql)] }
    }

    /// Holds where both do.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.terms.extend(other.terms);
        self
    }

    /// Finds the columns in `schema`, and reads each literal as its column's type.
    pub fn bind(&self, schema: &Schema) -> Result<Filter> {
        bind::bind(&self.terms, schema)
    }

    fn parse(text: &str, parser: fn(&str) -> Result<Node, FilterError>) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(FilterError::TooLong.into());
        }
        Ok(Self { terms: vec![parser(text)?] })
    }
}

/// An expression that is true, false or unknown for each row.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    Constant(Option<bool>),
    And(Vec<Node>),
    Or(Vec<Node>),
    /// Leaves unknown as it is.
    Not(Box<Node>),
    /// Whether the expression is true. Never unknown.
    IsTrue(Box<Node>),
    IsNull(ColumnName),
    /// Unknown where the cell is null.
    Test(ColumnName, Test, Language),
    /// Unknown where either cell is null.
    Columns(ColumnName, Comparison, ColumnName),
}

impl Node {
    pub fn not(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn known_true(self) -> Self {
        Self::IsTrue(Box::new(self))
    }
}

/// A question about one cell.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// The cell is a boolean, and true.
    Holds,
    /// A comparison with null.
    Unknown,
    OneOf(Vec<Literal>),
    Order(Order, Literal),
    Matches(Pattern),
}

/// The languages differ on NaN, on the order of text, and on which types have an order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    Sql,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    Order(Order),
}

impl Comparison {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Order(order) => order.accepts(ordering),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Order {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }

    /// The same test with its operands swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
        }
    }
}

/// A value, kept as text so that no digit is lost before its column's type is known.
#[derive(Clone, Debug)]
pub(crate) struct Literal {
    pub kind: Kind,
    pub text: String,
}

/// What a literal's syntax says about its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A string, which takes the type of its column.
    Quoted,
    Number,
    Boolean,
    Instant,
    TimeOfDay,
    Interval,
    Hex,
}

/// A column's name, then those of the struct fields inside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ColumnName(pub Vec<Name>);

impl ColumnName {
    pub fn exact(path: &str) -> Self {
        Self(path.split('.').map(|text| Name { text: text.to_owned(), any_case: false }).collect())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub text: String,
    pub any_case: bool,
}
