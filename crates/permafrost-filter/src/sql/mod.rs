//! SQL conditions.
//!
//! `sqlparser` supplies the tokens, but the grammar is here. The library's own builds a chain of `OR`s as a tree as
//! deep as the chain is long, and takes column names such as `interval` or `case` for the start of other syntax.

mod operand;
mod tokens;

use sqlparser::tokenizer::Token;

use self::operand::{Operand, compare, is_null, one_of};
use self::tokens::Tokens;
use crate::pattern::{Case, Pattern};
use crate::predicate::{Comparison, Language, Node, Order, Test};
use crate::{FilterError, MAX_DEPTH};

type Parsed<T> = Result<T, FilterError>;

pub(crate) fn parse(text: &str) -> Parsed<Node> {
    let mut parser = Parser { tokens: Tokens::new(text)?, depth: 0 };
    let node = parser.disjunction()?.into_node()?;
    parser.tokens.expect(&Token::EOF, "AND, OR or the end")?;
    Ok(node)
}

/// Parentheses may hold either, and only what follows them tells which is needed.
enum Term {
    Value(Operand),
    Condition(Node),
}

impl Term {
    fn into_node(self) -> Parsed<Node> {
        match self {
            Self::Value(operand) => operand.into_node(),
            Self::Condition(node) => Ok(node),
        }
    }
}

struct Parser {
    tokens: Tokens,
    depth: usize,
}

impl Parser {
    fn disjunction(&mut self) -> Parsed<Term> {
        self.chain("OR", Self::conjunction, Node::Or)
    }

    fn conjunction(&mut self) -> Parsed<Term> {
        self.chain("AND", Self::negation, Node::And)
    }

    fn chain(&mut self, word: &str, link: fn(&mut Self) -> Parsed<Term>, join: fn(Vec<Node>) -> Node) -> Parsed<Term> {
        let first = link(self)?;
        if !self.tokens.next_is_word(word) {
            return Ok(first);
        }
        let mut nodes = vec![first.into_node()?];
        while self.tokens.take_word(word) {
            nodes.push(link(self)?.into_node()?);
        }
        Ok(Term::Condition(join(nodes)))
    }

    fn negation(&mut self) -> Parsed<Term> {
        if self.tokens.take_word("NOT") {
            return Ok(Term::Condition(self.nested(Self::negation)?.into_node()?.not()));
        }
        let first = if self.tokens.take(&Token::LParen) {
            let inner = self.nested(Self::disjunction)?;
            self.tokens.expect(&Token::RParen, "AND, OR or a closing parenthesis")?;
            inner
        } else {
            Term::Value(Operand::parse(&mut self.tokens)?)
        };
        let term = self.comparison(first)?;
        if self.tokens.take_word("IS") { self.is(term).map(Term::Condition) } else { Ok(term) }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed<Term>) -> Parsed<Term> {
        if self.depth == MAX_DEPTH {
            return Err(FilterError::TooDeep);
        }
        self.depth += 1;
        let term = rule(self);
        self.depth -= 1;
        term
    }

    /// The operator and right side that follow `first`, if any do.
    fn comparison(&mut self, first: Term) -> Parsed<Term> {
        let Term::Value(left) = first else { return Ok(first) };
        if let Some(comparison) = self.comparison_sign() {
            return compare(left, comparison, self.operand()?).map(Term::Condition);
        }
        if self.tokens.take(&Token::Neq) {
            return Ok(Term::Condition(compare(left, Comparison::Equal, self.operand()?)?.not()));
        }
        let negated = self.tokens.take_word("NOT");
        let node = if self.tokens.take_word("IN") {
            one_of(left, self.list()?)?
        } else if self.tokens.take_word("BETWEEN") {
            let low = compare(left.clone(), Comparison::Order(Order::AtLeast), self.operand()?)?;
            self.tokens.expect_word("AND")?;
            Node::And(vec![low, compare(left, Comparison::Order(Order::AtMost), self.operand()?)?])
        } else if self.tokens.take_word("LIKE") {
            self.like(left, Case::Exact)?
        } else if self.tokens.take_word("ILIKE") {
            self.like(left, Case::LowerEachLetter)?
        } else if negated {
            return Err(self.tokens.unexpected("IN, BETWEEN, LIKE or ILIKE"));
        } else {
            return Ok(Term::Value(left));
        };
        Ok(Term::Condition(if negated { node.not() } else { node }))
    }

    fn comparison_sign(&mut self) -> Option<Comparison> {
        let comparison = match self.tokens.peek() {
            Token::Eq | Token::DoubleEq => Comparison::Equal,
            Token::Lt => Comparison::Order(Order::Less),
            Token::LtEq => Comparison::Order(Order::AtMost),
            Token::Gt => Comparison::Order(Order::Greater),
            Token::GtEq => Comparison::Order(Order::AtLeast),
            _ => return None,
        };
        self.tokens.advance();
        Some(comparison)
    }

    /// What follows `IS`.
    fn is(&mut self, term: Term) -> Parsed<Node> {
        let negated = self.tokens.take_word("NOT");
        let node = match term {
            _ if self.tokens.take_word("TRUE") => term.into_node()?.known_true(),
            _ if self.tokens.take_word("FALSE") => term.into_node()?.not().known_true(),
            Term::Value(operand) if self.tokens.take_word("NULL") => is_null(operand),
            Term::Value(left) if self.tokens.take_word("DISTINCT") => {
                self.tokens.expect_word("FROM")?;
                let right = self.operand()?;
                let both_null = Node::And(vec![is_null(left.clone()), is_null(right.clone())]);
                Node::Or(vec![compare(left, Comparison::Equal, right)?.known_true(), both_null]).not()
            }
            Term::Value(_) => return Err(self.tokens.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")),
            Term::Condition(_) => return Err(self.tokens.unexpected("TRUE or FALSE")),
        };
        Ok(if negated { node.not() } else { node })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let mut open = 0;
        while self.tokens.take(&Token::LParen) {
            open += 1;
        }
        let operand = Operand::parse(&mut self.tokens)?;
        (0..open).try_for_each(|_| self.tokens.expect(&Token::RParen, "a closing parenthesis"))?;
        Ok(operand)
    }

    fn list(&mut self) -> Parsed<Vec<Operand>> {
        self.tokens.expect(&Token::LParen, "a list in parentheses")?;
        let mut items = vec![self.operand()?];
        while self.tokens.take(&Token::Comma) && self.tokens.peek() != &Token::RParen {
            items.push(self.operand()?);
        }
        self.tokens.expect(&Token::RParen, "a comma or a closing parenthesis")?;
        Ok(items)
    }

    fn like(&mut self, left: Operand, case: Case) -> Parsed<Node> {
        let Operand::Column(column) = left else {
            return Err(FilterError::Sql("LIKE needs a column on its left".into()));
        };
        if self.tokens.take_word("NULL") {
            return Ok(Node::Test(column, Test::Unknown, Language::Sql));
        }
        let pattern = self.tokens.expect_string("a pattern in single quotes")?;
        let escape = match self.tokens.take_word("ESCAPE") {
            true => self.tokens.expect_string("a character in single quotes")?,
            false => String::new(),
        };
        if escape.chars().count() > 1 {
            return Err(FilterError::Sql("ESCAPE takes one character".into()));
        }
        let pattern = Pattern::like(&pattern, escape.chars().next(), case)
            .ok_or_else(|| FilterError::Sql("a LIKE pattern cannot end with its escape character".into()))?;
        Ok(Node::Test(column, Test::Matches(pattern), Language::Sql))
    }
}
