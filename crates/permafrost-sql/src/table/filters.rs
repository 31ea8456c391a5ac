//! Turns DataFusion's conditions into a scan's, where the two mean exactly the same.

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator as SqlOperator};
use permafrost::{MAX_FILTER_DEPTH, Operator, Predicate, Scalar, Value};

/// A scan's own filter has the other half, since some conditions take two levels there.
const MAX_DEPTH: usize = MAX_FILTER_DEPTH / 2 - 1;

/// `None` for a condition that DataFusion must test itself. `own` has the table's columns in their stored types.
pub(super) fn predicate(condition: &Expr, schema: &Schema, own: &Schema) -> Option<Predicate> {
    Translator { schema, own }.condition(condition, 0)
}

/// Whether a column's values compare as those of its SQL type do. An extension or a category may have its own order.
fn is_plain(field: &Field) -> bool {
    use DataType::*;
    let is_ordered = match field.data_type() {
        Dictionary(_, values) => values.is_string() && field.dict_is_ordered() != Some(true),
        // A filter rounds a value to the column's own precision.
        Float16 => false,
        Boolean | Date32 | Date64 | Timestamp(..) | Time32(_) | Time64(_) => true,
        other => other.is_numeric() || other.is_string(),
    };
    is_ordered && field.extension_type_name().is_none()
}

struct Translator<'a> {
    schema: &'a Schema,
    own: &'a Schema,
}

impl Translator<'_> {
    fn condition(&self, condition: &Expr, depth: usize) -> Option<Predicate> {
        let inner = |part| if depth < MAX_DEPTH { self.condition(part, depth + 1) } else { None };
        let negated_if = |is_negated, predicate: Predicate| if is_negated { !predicate } else { predicate };
        Some(match condition {
            Expr::BinaryExpr(BinaryExpr { left, op: SqlOperator::And, right }) => inner(left)?.and(inner(right)?),
            Expr::BinaryExpr(BinaryExpr { left, op: SqlOperator::Or, right }) => inner(left)?.or(inner(right)?),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.comparison(left, *op, right).or_else(|| self.comparison(right, op.swap()?, left))?
            }
            Expr::Not(part) => !inner(part)?,
            Expr::IsTrue(part) => inner(part)?.is_true(),
            Expr::IsNotTrue(part) => !inner(part)?.is_true(),
            Expr::IsNull(column) => Predicate::is_null(self.field(column)?.name().as_str()),
            Expr::IsNotNull(column) => Predicate::is_not_null(self.field(column)?.name().as_str()),
            Expr::Column(_) => {
                let field = self.field(condition).filter(|field| *field.data_type() == DataType::Boolean)?;
                Predicate::compare(field.name().as_str(), Operator::Equal, true)
            }
            Expr::InList(InList { expr, list, negated }) => {
                let field = self.field(expr)?;
                let values = list.iter().map(|item| value(item, field)).collect::<Option<Vec<_>>>()?;
                negated_if(*negated, Predicate::is_in(field.name().as_str(), values))
            }
            Expr::Like(Like { negated, expr, pattern, escape_char: None, case_insensitive: false }) => {
                let field = self.field(expr).filter(|field| *field.data_type() == DataType::Utf8View)?;
                // To DataFusion a backslash is an escape.
                let pattern = pattern.as_literal()?.try_as_str()??;
                let predicate = (!pattern.contains('\\')).then(|| Predicate::like(field.name().as_str(), pattern))?;
                negated_if(*negated, predicate)
            }
            _ => return None,
        })
    }

    fn comparison(&self, column: &Expr, operator: SqlOperator, other: &Expr) -> Option<Predicate> {
        let field = self.field(column)?;
        let name = field.name().as_str();
        let operator = match operator {
            SqlOperator::Eq => Operator::Equal,
            SqlOperator::NotEq => Operator::NotEqual,
            SqlOperator::Lt => Operator::Less,
            SqlOperator::LtEq => Operator::AtMost,
            SqlOperator::Gt => Operator::Greater,
            SqlOperator::GtEq => Operator::AtLeast,
            _ => return None,
        };
        match self.field(other).filter(|other| other.data_type() == field.data_type()) {
            Some(other) => Some(Predicate::compare_columns(name, operator, other.name().as_str())),
            None => Some(Predicate::compare(name, operator, value(other, field)?)),
        }
    }

    fn field(&self, column: &Expr) -> Option<&Field> {
        let (position, field) = self.schema.column_with_name(column.try_as_col()?.name())?;
        // Only `_source` is not among the table's own columns.
        self.own.fields().get(position).is_none_or(|own| is_plain(own)).then_some(field)
    }
}

/// A literal that has the column's own type, so that no conversion can round either.
fn value(literal: &Expr, column: &Field) -> Option<Value> {
    let literal = literal.as_literal().filter(|literal| literal.data_type() == *column.data_type())?;
    if literal.is_null() {
        return Some(Value::NULL);
    }
    match Scalar::at(&literal.to_array().ok()?, 0)? {
        // DataFusion puts this one below every number.
        Scalar::Float(float) if float.is_nan() && float.is_sign_negative() => None,
        scalar => Some(scalar.into()),
    }
}
