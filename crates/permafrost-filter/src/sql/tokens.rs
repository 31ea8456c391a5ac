//! A cursor over SQL tokens, and the message for one that does not belong.

use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::Parsed;
use crate::FilterError;
use crate::error::excerpt;

pub(super) struct Tokens {
    /// In reverse, without spaces and comments.
    remaining: Vec<TokenWithSpan>,
}

impl Tokens {
    pub fn new(text: &str) -> Parsed<Self> {
        let mut remaining = Tokenizer::new(&DuckDbDialect, text)
            .tokenize_with_location()
            .map_err(|error| FilterError::Sql(error.to_string().replace(char::is_control, " ")))?;
        remaining.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        remaining.reverse();
        Ok(Self { remaining })
    }

    pub fn peek(&self) -> &Token {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> &Token {
        self.remaining.iter().nth_back(ahead).map_or(&Token::EOF, |token| &token.token)
    }

    pub fn advance(&mut self) {
        self.remaining.pop();
    }

    /// Whether the next token is `word`, unquoted and in any case.
    pub fn next_is_word(&self, word: &str) -> bool {
        matches!(self.peek(), Token::Word(next) if next.quote_style.is_none() && next.value.eq_ignore_ascii_case(word))
    }

    pub fn take(&mut self, token: &Token) -> bool {
        self.advance_if(self.peek() == token)
    }

    pub fn take_word(&mut self, word: &str) -> bool {
        self.advance_if(self.next_is_word(word))
    }

    fn advance_if(&mut self, found: bool) -> bool {
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, token: &Token, expected: &str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.take_word(word) { Ok(()) } else { Err(self.unexpected(word)) }
    }

    pub fn expect_string(&mut self, expected: &str) -> Parsed<String> {
        let Token::SingleQuotedString(text) = self.peek().clone() else { return Err(self.unexpected(expected)) };
        self.advance();
        Ok(text)
    }

    pub fn unexpected(&self, expected: &str) -> FilterError {
        FilterError::Sql(match self.remaining.last() {
            None => format!("expected {expected}, but it ends"),
            Some(TokenWithSpan { token, span }) => {
                let (found, start) = (excerpt(&token.to_string()), span.start);
                let line = if start.line > 1 { format!(" of line {}", start.line) } else { String::new() };
                format!("expected {expected}, but found {found:?} at character {}{line}", start.column)
            }
        })
    }
}
