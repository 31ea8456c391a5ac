//! Fitting a predicate to a schema.

use std::collections::HashMap;

use arrow_buffer::i256;
use arrow_schema::Schema;
use permafrost_model::{Error, Result, UnknownColumn};

use crate::column::Column;
use crate::condition::{Check, Condition, Leaf};
use crate::error::excerpt;
use crate::predicate::{ColumnName, Comparison, Kind, Language, Literal, Node, Order, Test};
use crate::value::{Decimal, Domain, INFINITY_TICK, NAN_TICK, Position, parse_blob, parse_uuid};
use crate::{Filter, FilterError};

/// UTF-8 and UTF-16 disagree only on the order of two characters that both lie from here up.
const FIRST_REORDERED: char = '\u{E000}';

pub(crate) fn bind(terms: &[Node], schema: &Schema) -> Result<Filter> {
    let mut binder = Binder { schema, operands: Vec::new(), known: HashMap::new() };
    let condition = Condition::All(binder.each(terms, true)?);
    Ok(Filter::new(condition, binder.operands))
}

struct Binder<'a> {
    schema: &'a Schema,
    operands: Vec<Column>,
    known: HashMap<&'a ColumnName, usize>,
}

impl<'a> Binder<'a> {
    /// The rows for which `node` is `wanted`. Rows for which it is unknown are among neither.
    fn rows_where(&mut self, node: &'a Node, wanted: bool) -> Result<Condition> {
        match (node, wanted) {
            (Node::Constant(value), _) => Ok(Condition::constant(*value == Some(wanted))),
            (Node::And(nodes), true) | (Node::Or(nodes), false) => self.each(nodes, wanted).map(Condition::All),
            (Node::And(nodes), false) | (Node::Or(nodes), true) => self.each(nodes, wanted).map(Condition::Any),
            (Node::Not(node), _) => self.rows_where(node, !wanted),
            (Node::IsTrue(node), true) => self.rows_where(node, true),
            (Node::IsTrue(node), false) => self.rows_where(node, true).map(Condition::complement),
            (Node::IsNull(name), _) => self.null_test(name, wanted),
            (Node::Test(name, test, language), _) => self.test(name, test, *language, wanted),
            (Node::Columns(left, comparison, right), _) => {
                self.pair(left, *comparison, right, wanted).map_err(|error| suggest_quotes(error, right))
            }
        }
    }

    fn each(&mut self, nodes: &'a [Node], wanted: bool) -> Result<Vec<Condition>> {
        let mut conditions = Vec::with_capacity(nodes.len());
        for node in nodes {
            conditions.push(self.rows_where(node, wanted)?);
        }
        Ok(conditions)
    }

    fn null_test(&mut self, name: &'a ColumnName, wanted: bool) -> Result<Condition> {
        Ok(Condition::Leaf(Box::new(Leaf {
            operand: self.operand(name)?,
            check: Check::Never,
            wanted,
            on_null: wanted,
        })))
    }

    fn test(&mut self, name: &'a ColumnName, test: &Test, language: Language, wanted: bool) -> Result<Condition> {
        let operand = self.operand(name)?;
        Ok(leaf(operand, Subject { column: &self.operands[operand], language }.check(test)?, wanted))
    }

    fn pair(
        &mut self,
        a: &'a ColumnName,
        comparison: Comparison,
        b: &'a ColumnName,
        wanted: bool,
    ) -> Result<Condition> {
        let (operand, other) = (self.operand(a)?, self.operand(b)?);
        let (a, b) = (&self.operands[operand], &self.operands[other]);
        let check = match (a.domain, b.domain) {
            (Domain::Null, _) | (_, Domain::Null) => None,
            _ if a.domain.meets(b.domain) => Some(Check::Against(comparison, other)),
            _ => {
                let (left, left_type, right, right_type) = (a.name(), a.data_type(), b.name(), b.data_type());
                return Err(FilterError::WrongColumns { left, left_type, right, right_type }.into());
            }
        };
        Ok(leaf(operand, check, wanted))
    }

    fn operand(&mut self, name: &'a ColumnName) -> Result<usize> {
        if !self.known.contains_key(name) {
            self.known.insert(name, self.operands.len());
            self.operands.push(Column::find(self.schema, name)?);
        }
        Ok(self.known[name])
    }
}

/// With no check, the answer is unknown for every row.
fn leaf(operand: usize, check: Option<Check>, wanted: bool) -> Condition {
    match check {
        Some(check) => Condition::Leaf(Box::new(Leaf { operand, check, wanted, on_null: false })),
        None => Condition::constant(false),
    }
}

/// A column under test, and the rules by which literals are read for it.
struct Subject<'a> {
    column: &'a Column,
    language: Language,
}

impl Subject<'_> {
    fn check(&self, test: &Test) -> Result<Option<Check>, FilterError> {
        let (column, data_type) = (self.column.name(), self.column.data_type());
        Ok(Some(match (test, self.column.domain) {
            (Test::Unknown, _) | (_, Domain::Null) => return Ok(None),
            _ if !self.is_ordered() => return Err(FilterError::Unordered { column, data_type }),
            (Test::Holds, Domain::Boolean) => Check::TickSet(vec![i256::ONE]),
            (Test::Holds, _) => return Err(FilterError::NotBoolean { column, data_type }),
            (Test::Matches(pattern), Domain::Text) => Check::Pattern(pattern.clone()),
            (Test::Matches(_), _) => return Err(FilterError::NotText { column, data_type }),
            (Test::OneOf(literals), Domain::DecimalText) => {
                let mut set = literals.iter().map(|literal| self.decimal(literal)).collect::<Result<Vec<_>, _>>()?;
                set.sort_unstable_by(Decimal::compare);
                set.dedup_by(|a, b| a.compare(b).is_eq());
                Check::DecimalSet(set)
            }
            (Test::Order(order, literal), Domain::DecimalText) => Check::DecimalOrder(*order, self.decimal(literal)?),
            (Test::OneOf(literals), Domain::Text | Domain::Binary) => {
                Check::ByteSet(set(literals.iter().map(|literal| self.bytes(literal)))?)
            }
            (Test::OneOf(literals), _) => {
                let tick = |literal| Ok(self.position(literal)?.and_then(Position::tick));
                Check::TickSet(set(literals.iter().map(tick).filter_map(Result::transpose))?)
            }
            (Test::Order(order, literal), Domain::Text | Domain::Binary) => self.byte_order(*order, literal)?,
            (Test::Order(order, literal), _) => self.tick_order(*order, literal)?,
        }))
    }

    fn is_ordered(&self) -> bool {
        match (self.column.domain, self.language) {
            (Domain::Unordered, _) => false,
            (Domain::Binary, Language::Json) => self.column.is_extension("arrow.uuid"),
            (Domain::Text, Language::Json) => !self.column.is_extension("arrow.json"),
            _ => true,
        }
    }

    fn nan_is_unordered(&self) -> bool {
        self.language == Language::Json && matches!(self.column.domain, Domain::Float(_))
    }

    fn tick_order(&self, order: Order, literal: &Literal) -> Result<Check, FilterError> {
        let Some(position) = self.position(literal)? else { return Ok(Check::Never) };
        let (low, high) = position.ticks(order).into_inner();
        Ok(Check::TickRange(low..=if self.nan_is_unordered() { high.min(INFINITY_TICK.into()) } else { high }))
    }

    fn byte_order(&self, order: Order, literal: &Literal) -> Result<Check, FilterError> {
        let bytes = self.bytes(literal)?;
        let by_utf16 = self.language == Language::Json && literal.text.chars().any(|letter| letter >= FIRST_REORDERED);
        Ok(if by_utf16 { Check::Utf16Order(order, literal.text.clone()) } else { Check::ByteOrder(order, bytes) })
    }

    /// `None` for a value that is neither equal to, below nor above any other.
    fn position(&self, literal: &Literal) -> Result<Option<Position>, FilterError> {
        let domain = self.column.domain;
        let position = domain.position_of_literal(literal).ok_or_else(|| self.misfit(literal, domain.expected()))?;
        Ok((!self.nan_is_unordered() || position.floor != NAN_TICK.into()).then_some(position))
    }

    fn decimal(&self, literal: &Literal) -> Result<Decimal, FilterError> {
        let number =
            Decimal::parse(literal.text.trim()).filter(|_| matches!(literal.kind, Kind::Quoted | Kind::Number));
        number.ok_or_else(|| self.misfit(literal, self.column.domain.expected()))
    }

    fn bytes(&self, literal: &Literal) -> Result<Vec<u8>, FilterError> {
        let (bytes, expected) = match (self.column.domain, literal.kind) {
            (Domain::Text, Kind::Quoted) => return Ok(literal.text.clone().into_bytes()),
            (Domain::Text, _) => return Err(self.unquoted(literal)),
            (_, Kind::Quoted) if self.column.is_extension("arrow.uuid") => (parse_uuid(&literal.text), "a UUID"),
            (domain, Kind::Quoted) => (parse_blob(&literal.text), domain.expected()),
            (domain, Kind::Hex) => (hex::decode(&literal.text).ok(), domain.expected()),
            (domain, _) => (None, domain.expected()),
        };
        bytes.ok_or_else(|| self.misfit(literal, expected))
    }

    fn misfit(&self, literal: &Literal, expected: &'static str) -> FilterError {
        let (column, data_type) = (self.column.name(), self.column.data_type());
        FilterError::WrongLiteral { column, data_type, literal: excerpt(&literal.text), expected }
    }

    fn unquoted(&self, literal: &Literal) -> FilterError {
        let kind = match literal.kind {
            Kind::Number => "a number",
            Kind::Boolean => "a boolean",
            Kind::Instant | Kind::TimeOfDay | Kind::Interval => "a date or time",
            Kind::Hex | Kind::Quoted => "binary",
        };
        let literal = excerpt(&literal.text).escape_debug().to_string();
        let quote = if self.language == Language::Sql { '\'' } else { '"' };
        FilterError::UnquotedText {
            column: self.column.name(),
            quoted: format!("{quote}{literal}{quote}"),
            literal,
            kind,
        }
    }
}

fn set<T: Ord>(items: impl Iterator<Item = Result<T, FilterError>>) -> Result<Vec<T>, FilterError> {
    let mut items = items.collect::<Result<Vec<_>, _>>()?;
    items.sort_unstable();
    items.dedup();
    Ok(items)
}

/// An unknown name after a comparison is more often text in the wrong quotes than a misspelt column.
fn suggest_quotes(error: Error, ColumnName(right): &ColumnName) -> Error {
    match (error.downcast_ref::<UnknownColumn>(), &right[..]) {
        (Some(UnknownColumn { name, nearest: Some(nearest) }), [only]) if *name == only.text => {
            FilterError::TextAsName { name: name.clone(), nearest: nearest.clone() }.into()
        }
        _ => error,
    }
}
