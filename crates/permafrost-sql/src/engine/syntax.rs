//! From text to a statement that only reads.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CastKind, DataType, ExactNumberInfo, Expr, Ident, Query, SetExpr, SetOperator, SetQuantifier,
    Statement, TableAlias, TableFactor, TypedString, Value, Visit, VisitMut, Visitor, VisitorMut,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, Tokenizer};

use crate::SqlError;

/// Each link in a chain of operators is a level, and much of DataFusion walks those on the stack.
const MAX_DEPTH: usize = 1000;
/// Even to drop a tree takes a frame of the stack for each level, so a far deeper one is not parsed at all.
const MAX_OPERATORS: usize = 10_000;
const MICROSECOND_PLACES: u64 = 6;
const LIST_OF_TABLES: &str =
    "SELECT table_name AS name FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1";

/// The statements in `text` that a semicolon ends, and what follows those unless it is only space and comments.
pub fn split_statements(text: &str) -> (Vec<&str>, Option<&str>) {
    let mut tokens = Vec::new();
    // What cannot be read, such as text whose quote is still open, is left in the rest.
    let is_read = Tokenizer::new(&GenericDialect, text).tokenize_with_location_into_buf(&mut tokens).is_ok();
    let mut offsets = offsets(text);
    let mut statements = Vec::new();
    let mut start = 0;
    let mut has_words = false;
    for token in tokens {
        match token.token {
            Token::SemiColon => {
                let end = offsets.find(|(place, _)| *place == token.span.start).map_or(start, |(_, offset)| offset);
                statements.extend(std::mem::take(&mut has_words).then_some(&text[start..end]));
                start = text.len().min(end + 1);
            }
            Token::Whitespace(_) => {}
            _ => has_words = true,
        }
    }
    (statements, (has_words || !is_read).then_some(&text[start..]))
}

/// The line and column of each character, and its offset in bytes.
fn offsets(text: &str) -> impl Iterator<Item = (Location, usize)> {
    text.char_indices().scan(Location::new(1, 1), |next, (offset, character)| {
        let own = *next;
        *next =
            if character == '\n' { Location::new(own.line + 1, 1) } else { Location::new(own.line, own.column + 1) };
        Some((own, offset))
    })
}

pub(super) fn parse(text: &str) -> Result<Statement, SqlError> {
    let tokens = Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(ParserError::from)?;
    if tokens.iter().filter(|token| may_add_level(&token.token)).count() > MAX_OPERATORS {
        return Err(SqlError::TooDeep);
    }
    let mut statements = Parser::new(&GenericDialect).with_tokens_with_locations(tokens).parse_statements()?;
    let count = statements.len();
    let statement = statements.pop().filter(|_| count == 1).ok_or(SqlError::NotOneStatement(count))?;
    if let ControlFlow::Break(error) = Visit::visit(&statement, &mut Inspector { depth: 0 }) {
        return Err(error);
    }
    if matches!(statement, Statement::ShowTables { .. }) {
        return parse(LIST_OF_TABLES);
    }
    Ok(statement)
}

fn may_add_level(token: &Token) -> bool {
    use Token::*;
    match token {
        Word(word) => word.keyword != Keyword::NoKeyword,
        Whitespace(_) | Comma | Period | LParen | RParen | Number(..) | SingleQuotedString(_) => false,
        _ => true,
    }
}

/// Spells out what DataFusion would not assume.
pub(super) fn complete(statement: &mut Statement) {
    let ControlFlow::Continue(()) = VisitMut::visit(statement, &mut Completer { subqueries: 0 });
}

struct Completer {
    subqueries: usize,
}

impl VisitorMut for Completer {
    type Break = Infallible;

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        match expr {
            // A number with an exponent is a float, where others with a point are decimals.
            Expr::Value(literal)
                if let Value::Number(digits, _) = &literal.value
                    && digits.contains(['e', 'E']) =>
            {
                *expr = Expr::Cast {
                    kind: CastKind::Cast,
                    expr: Expr::value(Value::SingleQuotedString(digits.clone())).into(),
                    data_type: DataType::Double(ExactNumberInfo::None),
                    format: None,
                };
            }
            // Nanoseconds end in 2262, so a timestamp has them only if it is written with them.
            Expr::TypedString(TypedString { data_type: DataType::Timestamp(places @ None, _), value, .. }) => {
                let text = value.to_string();
                let fraction = text.split_once('.').map_or("", |(_, fraction)| fraction);
                let written = fraction.bytes().take_while(u8::is_ascii_digit).count() as u64;
                *places = (written <= MICROSECOND_PLACES).then_some(MICROSECOND_PLACES);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// Without a name, a subquery's columns clash with those of others.
    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Infallible> {
        if let TableFactor::Derived { alias: alias @ None, .. } = factor {
            self.subqueries += 1;
            let name = Ident::new(format!("unnamed_subquery_{}", self.subqueries));
            *alias = Some(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
        ControlFlow::Continue(())
    }
}

/// Refuses a statement that would change something, that is too deep, or that DataFusion would misread.
struct Inspector {
    depth: usize,
}

fn misread(what: &'static str, instead: &'static str) -> ControlFlow<SqlError> {
    ControlFlow::Break(SqlError::Misread { what, instead })
}

impl Visitor for Inspector {
    type Break = SqlError;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<SqlError> {
        use Statement::*;
        match statement {
            Query(_) | Explain { .. } | ExplainTable { .. } | ShowTables { .. } => ControlFlow::Continue(()),
            _ => ControlFlow::Break(SqlError::NotAQuery),
        }
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<SqlError> {
        let unions = std::iter::successors(Some(&*query.body), |body| match body {
            SetExpr::SetOperation { left, .. } => Some(left),
            _ => None,
        });
        if unions.count() > MAX_DEPTH {
            return ControlFlow::Break(SqlError::TooDeep);
        }
        let mut bodies = vec![&*query.body];
        while let Some(body) = bodies.pop() {
            let SetExpr::SetOperation { op, set_quantifier, left, right } = body else { continue };
            // DataFusion does not count how often each row occurs.
            if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
                return misread("EXCEPT ALL or INTERSECT ALL", "group each side with count(*), or compare with diff");
            }
            bodies.extend([&**left, &**right]);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<SqlError> {
        match factor {
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
                misread("TABLESAMPLE", "use a condition such as random() < 0.01")
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<SqlError> {
        if matches!(expr, Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. }) {
            return misread("the operator ^", "use power(x, y)");
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH { ControlFlow::Break(SqlError::TooDeep) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<SqlError> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
