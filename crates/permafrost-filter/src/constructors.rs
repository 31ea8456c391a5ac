//! Predicates from values, for callers that have no text to parse. Each means what its SQL form means.

use std::ops::Not;

use crate::Value;
use crate::pattern::{Case, Pattern};
use crate::predicate::{ColumnName, Comparison, Language, Node, Order, Predicate, Test};

/// The sign in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `>`
    Greater,
    /// `>=`
    AtLeast,
}

impl Operator {
    /// Builds the node for this sign from those for equality and order.
    fn node(self, compare: impl FnOnce(Comparison) -> Node) -> Node {
        match self {
            Self::Equal => compare(Comparison::Equal),
            Self::NotEqual => compare(Comparison::Equal).not(),
            Self::Less => compare(Comparison::Order(Order::Less)),
            Self::AtMost => compare(Comparison::Order(Order::AtMost)),
            Self::Greater => compare(Comparison::Order(Order::Greater)),
            Self::AtLeast => compare(Comparison::Order(Order::AtLeast)),
        }
    }
}

impl Predicate {
    /// `column < value`, or the like. Unknown where either is null.
    ///
    /// ```
    /// use permafrost_filter::{Operator, Predicate};
    ///
    /// // delay > 60 AND NOT (origin IN ('JFK', 'LGA') OR remark LIKE '100!%%' ESCAPE '!')
    /// let excused = Predicate::is_in("origin", ["JFK", "LGA"]).or(Predicate::starts_with("remark", "100%"));
    /// let late = Predicate::compare("delay", Operator::Greater, 60).and(!excused);
    /// ```
    pub fn compare(column: impl Into<ColumnName>, operator: Operator, value: impl Into<Value>) -> Self {
        let Value(literal) = value.into();
        Self::new(operator.node(|comparison| match (comparison, literal) {
            (_, None) => test(column, Test::Unknown),
            (Comparison::Equal, Some(literal)) => test(column, Test::OneOf(vec![literal])),
            (Comparison::Order(order), Some(literal)) => test(column, Test::Order(order, literal)),
        }))
    }

    /// `left < right`, or the like, for two columns.
    pub fn compare_columns(left: impl Into<ColumnName>, operator: Operator, right: impl Into<ColumnName>) -> Self {
        Self::new(operator.node(|comparison| Node::Columns(left.into(), comparison, right.into())))
    }

    /// `column IN (values)`. A null among them makes every miss unknown. With no values it is false, even for null.
    pub fn is_in(column: impl Into<ColumnName>, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        let values: Vec<Value> = values.into_iter().map(Into::into).collect();
        if values.is_empty() {
            // The column must still exist.
            return Self::constant(false).and(Self::is_null(column));
        }
        let has_null = values.iter().any(|Value(literal)| literal.is_none());
        let literals = values.into_iter().filter_map(|Value(literal)| literal).collect();
        let found = test(column, Test::OneOf(literals));
        Self::new(if has_null { Node::Or(vec![Node::Constant(None), found]) } else { found })
    }

    /// `column BETWEEN low AND high`, which includes both.
    pub fn between(column: impl Into<ColumnName>, low: impl Into<Value>, high: impl Into<Value>) -> Self {
        let column = column.into();
        Self::compare(column.clone(), Operator::AtLeast, low).and(Self::compare(column, Operator::AtMost, high))
    }

    /// `column IS NULL`.
    pub fn is_null(column: impl Into<ColumnName>) -> Self {
        Self::new(Node::IsNull(column.into()))
    }

    /// `column IS NOT NULL`.
    pub fn is_not_null(column: impl Into<ColumnName>) -> Self {
        !Self::is_null(column)
    }

    /// `column LIKE 'pattern'`, where `%` stands for any text and `_` for any one character.
    pub fn like(column: impl Into<ColumnName>, pattern: &str) -> Self {
        // Only an escape character can leave a pattern unfinished.
        Self::new(test(column, Pattern::like(pattern, None, Case::Exact).map_or(Test::Unknown, Test::Matches)))
    }

    /// `column LIKE 'text%'`, where no character of `text` is special.
    pub fn starts_with(column: impl Into<ColumnName>, text: &str) -> Self {
        Self::new(test(column, Test::Matches(Pattern::starting_with(text))))
    }

    /// `column LIKE '%text'`, where no character of `text` is special.
    pub fn ends_with(column: impl Into<ColumnName>, text: &str) -> Self {
        Self::new(test(column, Test::Matches(Pattern::ending_with(text))))
    }

    /// `column LIKE '%text%'`, where no character of `text` is special.
    pub fn contains(column: impl Into<ColumnName>, text: &str) -> Self {
        Self::new(test(column, Test::Matches(Pattern::containing(text, Case::Exact))))
    }

    /// Holds where `column` equals `value`, which is read as the column's type. A dot in `column` may reach a field.
    pub fn equals_text(column: &str, value: &str) -> Self {
        Self::compare(ColumnName::dotted(column), Operator::Equal, value)
    }

    /// `TRUE` or `FALSE`, for every row.
    pub fn constant(holds: bool) -> Self {
        Self::new(Node::Constant(Some(holds)))
    }

    /// `self AND other`.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        self.chained(other, Node::And, |node| match node {
            Node::And(links) => Ok(links),
            node => Err(node),
        })
    }

    /// `self OR other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.chained(other, Node::Or, |node| match node {
            Node::Or(links) => Ok(links),
            node => Err(node),
        })
    }

    /// `(self) IS TRUE`, which is false where `self` is unknown.
    #[must_use]
    pub fn is_true(self) -> Self {
        Self::nested(self.node.known_true(), self.depth + 1)
    }

    /// A side that is such a chain already is lengthened, so that a chain of any length is one level.
    fn chained(self, other: Self, join: fn(Vec<Node>) -> Node, split: fn(Node) -> Result<Vec<Node>, Node>) -> Self {
        let as_chain = |side: Self| match split(side.node) {
            Ok(links) => (links, side.depth),
            Err(node) => (vec![node], side.depth + 1),
        };
        let (mut links, left_depth) = as_chain(self);
        let (more, right_depth) = as_chain(other);
        links.extend(more);
        Self::nested(join(links), left_depth.max(right_depth))
    }
}

/// `NOT self`, which leaves unknown as it is.
impl Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self::nested(self.node.not(), self.depth + 1)
    }
}

fn test(column: impl Into<ColumnName>, test: Test) -> Node {
    Node::Test(column.into(), test, Language::Sql)
}
