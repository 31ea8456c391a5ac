//! Taking the quotes and escapes off a cell, and putting them back.

use std::borrow::Cow;

use arrow_array::{Array, StringArray};
use memchr::{memchr, memchr_iter, memmem};

use super::Syntax;
use super::sql::{self, SqlQuote};

/// What surrounds a cell's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Quote {
    /// Nothing.
    #[default]
    Never,
    /// CSV quotes, where the text is empty or holds a delimiter, a quote or a line end.
    IfNeeded,
    /// CSV quotes.
    Always,
    /// Quotes, with nothing escaped.
    Unescaped,
    /// No quotes, and a backslash before each character that would need them.
    Backslashes,
    /// A JSON string. The bits say what is escaped beyond what JSON demands.
    Json(u8),
    /// A string in a database dump.
    Sql(SqlQuote),
}

pub(crate) const ESCAPE_NON_ASCII: u8 = 1;
const ESCAPE_SLASH: u8 = 2;
const ESCAPE_HTML: u8 = 4;
const UPPER_HEX: u8 = 8;

/// A cell without its quotes.
pub(crate) struct Unquoted<'a> {
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) quote: Quote,
    /// Whether the space of a padded file came first.
    pub(crate) after_space: bool,
    /// The spaces before and after it, where the syntax trims all.
    pub(crate) margins: (u8, u8),
    /// Whether `quote` is sure to give the cell back.
    pub(crate) is_regular: bool,
}

impl Unquoted<'_> {
    /// Whether the cell holds nothing, not even an empty string.
    pub(crate) fn is_absent(&self, syntax: Syntax) -> bool {
        let is_dash = syntax == Syntax::Log && *self.text == *b"-";
        (self.text.is_empty() || is_dash) && self.quote == Quote::Never && syntax != Syntax::Bare
    }
}

/// `None` for a JSON string whose escapes make no text.
#[inline]
pub(crate) fn unquote(cell: &[u8], syntax: Syntax) -> Option<Unquoted<'_>> {
    if let Syntax::Punctuated(punctuation) = syntax {
        return Some(punctuation.unquote(cell));
    }
    let after_space = matches!(syntax, Syntax::Csv { padded: true, .. }) && cell.starts_with(b" ");
    let cell = &cell[after_space.into()..];
    let (text, quote, is_regular) = match (syntax, cell) {
        (Syntax::Csv { delimiter, .. }, [b'"', inner @ .., b'"']) if !any_byte(inner, |byte| byte == b'"') => {
            (inner.into(), if needs_quotes(inner, delimiter) { Quote::IfNeeded } else { Quote::Always }, true)
        }
        (Syntax::Csv { delimiter, .. }, [b'"', rest @ ..]) => match closing_quote(rest) {
            // Most programs that write tabs quote nothing, so the quotes in `"Hello" she said` are part of the text.
            Some(close) if delimiter != b'\t' || rest[close + 1..].trim_ascii().is_empty() => {
                let (inner, after) = (&rest[..close], &rest[close + 1..]);
                let text = undouble_quotes(inner);
                let quote = if needs_quotes(&text, delimiter) { Quote::IfNeeded } else { Quote::Always };
                if after.is_empty() { (text, quote, true) } else { ([&text, after].concat().into(), quote, false) }
            }
            _ => (cell.into(), Quote::Never, true),
        },
        (Syntax::Json, [b'"', inner @ .., b'"']) => match any_byte(inner, |byte| byte == b'\\') {
            false => (inner.into(), Quote::Unescaped, true),
            true => (serde_json::from_slice::<String>(cell).ok()?.into_bytes().into(), json_quote(inner), false),
        },
        (Syntax::Sql { escapes, holds_bytes }, _) => return Some(sql::unquote(cell, escapes, holds_bytes)),
        (Syntax::Log, [b'"', inner @ .., b'"']) => {
            // Escapes that JSON lacks, such as `\x1b`, stay as they are.
            let unescaped = any_byte(inner, |byte| byte == b'\\').then(|| serde_json::from_slice::<String>(cell));
            match unescaped {
                Some(Ok(text)) => (text.into_bytes().into(), json_quote(inner), false),
                _ => (inner.into(), Quote::Unescaped, true),
            }
        }
        _ => (cell.into(), Quote::Never, true),
    };
    Some(Unquoted { text, quote, after_space, margins: (0, 0), is_regular })
}

/// The position of the first quote that is not doubled.
#[inline]
pub(crate) fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn undouble_quotes(inner: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'"', inner).is_none() {
        return inner.into();
    }
    let (mut text, mut from) = (Vec::with_capacity(inner.len()), 0);
    for pair in memmem::find_iter(inner, b"\"\"") {
        text.extend_from_slice(&inner[from..=pair]);
        from = pair + 2;
    }
    text.extend_from_slice(&inner[from..]);
    text.into()
}

#[inline]
fn needs_quotes(text: &[u8], delimiter: u8) -> bool {
    let is_special = |byte: u8| (byte == delimiter) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    text.is_empty() || any_byte(text, is_special)
}

#[inline]
fn needs_escapes(text: &[u8]) -> bool {
    any_byte(text, |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

/// Tests whole vectors, the last of which overlaps, so that no loop runs over a remainder.
#[inline(always)]
pub(super) fn any_byte(text: &[u8], test: impl Fn(u8) -> bool + Copy) -> bool {
    let any = |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | test(byte));
    match (text.last_chunk::<16>(), text.first_chunk::<8>().zip(text.last_chunk::<8>())) {
        (Some(last), _) => text.as_chunks::<16>().0.iter().any(|block| any(block)) || any(last),
        (None, Some((first, last))) => any([*first, *last].as_flattened()),
        (None, None) => any(text),
    }
}

/// The likeliest habits of the program that wrote these escapes.
fn json_quote(inner: &[u8]) -> Quote {
    let habits = memchr_iter(b'\\', inner).map(|at| match &inner[at + 1..] {
        [b'/', ..] => ESCAPE_SLASH,
        [b'u', rest @ ..] => {
            let hex = &rest[..rest.len().min(4)];
            let case = if hex.iter().any(u8::is_ascii_uppercase) { UPPER_HEX } else { 0 };
            case | match hex {
                [b'0', b'0', b'0' | b'1', _] => 0,
                [b'0', b'0', b'2' | b'3', _] => ESCAPE_HTML,
                _ => ESCAPE_NON_ASCII,
            }
        }
        _ => 0,
    });
    Quote::Json(habits.fold(0, |all, habit| all | habit))
}

impl Quote {
    /// The mark that it puts on each side of a number or a date, if it does just that.
    pub(crate) fn mark(self) -> Option<u8> {
        match self {
            Self::Always | Self::Unescaped => Some(b'"'),
            Self::Sql(quote) if quote.only_quotes() => Some(b'\''),
            _ => None,
        }
    }

    /// The number of quotes on each side of a CSV field, if nothing in it is escaped.
    #[inline]
    pub(crate) fn plain_quotes(self, text: &[u8], delimiter: u8) -> Option<usize> {
        match self {
            Self::IfNeeded if !needs_quotes(text, delimiter) => Some(0),
            Self::IfNeeded | Self::Always => (!any_byte(text, |byte| byte == b'"')).then_some(1),
            _ => None,
        }
    }

    /// The number of quotes on each side, if it is the same for all these texts and nothing in them is escaped.
    pub(crate) fn constant_quotes(self, texts: &StringArray, syntax: Syntax) -> Option<usize> {
        let offsets = texts.value_offsets();
        let mut blocks = texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize].chunks(1 << 12);
        match (self, syntax) {
            (Self::Never, _) => Some(0),
            (_, Syntax::Punctuated(_)) => None,
            (Self::Unescaped, _) => Some(1),
            (Self::Always, _) => blocks.all(|block| memchr(b'"', block).is_none()).then_some(1),
            (Self::Json(0), _) => (!blocks.any(needs_escapes)).then_some(1),
            (Self::IfNeeded, Syntax::Csv { delimiter, .. }) => {
                let is_bare =
                    !blocks.any(|block| needs_quotes(block, delimiter)) && !texts.iter().any(|text| text == Some(""));
                is_bare.then_some(0)
            }
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn print(self, text: &[u8], syntax: Syntax, out: &mut Vec<u8>) {
        match (self, syntax) {
            (Self::IfNeeded, Syntax::Csv { delimiter, .. }) if needs_quotes(text, delimiter) => print_csv(text, out),
            (quoting, Syntax::Punctuated(punctuation)) if quoting != Self::Never => {
                punctuation.print(quoting, text, out)
            }
            (Self::Never | Self::IfNeeded | Self::Backslashes, _) => out.extend_from_slice(text),
            (Self::Always, _) => print_csv(text, out),
            (Self::Unescaped, _) => {
                out.push(b'"');
                out.extend_from_slice(text);
                out.push(b'"');
            }
            (Self::Json(habits), _) => print_json(text, habits, out),
            (Self::Sql(quote), _) => quote.print(text, out),
        }
    }
}

fn print_csv(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while let Some(quote) = memchr(b'"', text) {
        out.extend_from_slice(&text[..=quote]);
        out.push(b'"');
        text = &text[quote + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

#[inline]
fn print_json(text: &[u8], habits: u8, out: &mut Vec<u8>) {
    out.push(b'"');
    if habits == 0 && !needs_escapes(text) {
        out.extend_from_slice(text);
    } else {
        String::from_utf8_lossy(text).chars().for_each(|character| print_json_character(character, habits, out));
    }
    out.push(b'"');
}

fn print_json_character(character: char, habits: u8, out: &mut Vec<u8>) {
    let has = |habit: u8| habits & habit != 0;
    let letter = match character {
        '"' | '\\' => character as u8,
        '/' if has(ESCAPE_SLASH) => b'/',
        '\n' => b'n',
        '\r' => b'r',
        '\t' => b't',
        '\u{8}' => b'b',
        '\u{c}' => b'f',
        ..' ' => b'u',
        '<' | '>' | '&' if has(ESCAPE_HTML) => b'u',
        '\u{80}'.. if has(ESCAPE_NON_ASCII) => b'u',
        _ => return out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    };
    if letter != b'u' {
        return out.extend_from_slice(&[b'\\', letter]);
    }
    let digits = if has(UPPER_HEX) { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
    for &mut unit in character.encode_utf16(&mut [0; 2]) {
        out.extend_from_slice(b"\\u");
        out.extend([12, 8, 4, 0].map(|shift| digits[usize::from((unit >> shift) & 15)]));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn quoted_text_reads_back(text in "[a,\"\\\\/<\n\u{1}é😀]{0,8}", habits in 0..16_u8) {
            let csv = Syntax::Csv { delimiter: b',', padded: false };
            for (quote, syntax) in [(Quote::IfNeeded, csv), (Quote::Always, csv), (Quote::Json(habits), Syntax::Json)] {
                let mut cell = Vec::new();
                quote.print(text.as_bytes(), syntax, &mut cell);
                prop_assert_eq!(&*unquote(&cell, syntax).unwrap().text, text.as_bytes());
            }
        }
    }
}
