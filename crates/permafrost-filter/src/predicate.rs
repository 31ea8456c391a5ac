//! A filter as it was written, before it meets a table.

use std::cmp::Ordering;

use arrow_schema::Schema;
use permafrost_model::{Result, UnknownColumn};

use crate::column::Column;
use crate::literal::Literal;
use crate::pattern::Pattern;
use crate::{Filter, FilterError, bind, json, sql};

/// The longest filter text, in bytes: room for a list of a million keys.
pub const MAX_LENGTH: usize = 32 << 20;

/// The deepest nesting of parentheses, negations and JSON objects. Chains of `AND` or `OR` do not nest.
pub const MAX_DEPTH: usize = 200;

/// A condition on rows that names its columns. It is parsed from text, or built from values: see [`compare`](Self::compare).
#[derive(Clone, Debug)]
pub struct Predicate {
    pub(crate) node: Node,
    /// The levels that constructors have added. A parser counts its own.
    pub(crate) depth: usize,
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

    /// Finds the columns in `schema`, and reads each literal as its column's type.
    pub fn bind(&self, schema: &Schema) -> Result<Filter> {
        bind::bind(&self.node, schema)
    }

    /// Whether `schema` has any of the columns that it names.
    pub fn concerns(&self, schema: &Schema) -> bool {
        self.node.names_any(&|name| match Column::find(schema, name) {
            Err(error) => error.downcast_ref::<UnknownColumn>().is_none(),
            Ok(_) => true,
        })
    }

    fn parse(text: &str, parser: fn(&str) -> Result<Node, FilterError>) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            return Err(FilterError::TooLong.into());
        }
        Ok(Self::new(parser(text)?))
    }

    pub(crate) fn new(node: Node) -> Self {
        Self { node, depth: 0 }
    }

    /// A tree that is too deep is let go at once, since even dropping it would soon overflow the stack.
    pub(crate) fn nested(node: Node, depth: usize) -> Self {
        if depth > MAX_DEPTH { Self::new(Node::TooDeep) } else { Self { node, depth } }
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
    /// Stands for what was built beyond [`MAX_DEPTH`], and fails when it is bound.
    TooDeep,
}

impl Node {
    pub fn not(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn known_true(self) -> Self {
        Self::IsTrue(Box::new(self))
    }

    fn names_any(&self, passes: &impl Fn(&ColumnName) -> bool) -> bool {
        match self {
            Self::Constant(_) | Self::TooDeep => false,
            Self::And(nodes) | Self::Or(nodes) => nodes.iter().any(|node| node.names_any(passes)),
            Self::Not(node) | Self::IsTrue(node) => node.names_any(passes),
            Self::IsNull(name) | Self::Test(name, ..) => passes(name),
            Self::Columns(left, _, right) => passes(left) || passes(right),
        }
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

/// A column, or a struct field inside one. Text converts to the column of just that name, as in SQL's double quotes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ColumnName(pub(crate) Vec<Name>);

impl ColumnName {
    /// `self."name"`: a field of this struct.
    #[must_use]
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.0.push(Name::exact(name));
        self
    }

    /// Names in their exact case, with dots between them.
    pub(crate) fn dotted(path: &str) -> Self {
        Self(path.split('.').map(Name::exact).collect())
    }
}

impl From<&str> for ColumnName {
    fn from(name: &str) -> Self {
        Self(vec![Name::exact(name)])
    }
}

impl From<String> for ColumnName {
    fn from(name: String) -> Self {
        Self(vec![Name::exact(name)])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name {
    pub text: String,
    pub any_case: bool,
}

impl Name {
    fn exact(text: impl Into<String>) -> Self {
        Self { text: text.into(), any_case: false }
    }
}
