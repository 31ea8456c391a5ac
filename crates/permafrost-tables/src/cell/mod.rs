//! One cell: its value, and the style that turns the value back into the very same text.

pub(crate) mod fraction;
pub(crate) mod number;
pub(crate) mod plain;
pub(crate) mod punctuation;
pub(crate) mod quoting;
pub(crate) mod short;
pub(crate) mod sql;
pub(crate) mod style;
pub(crate) mod temporal;

/// How the cells of a file are delimited and escaped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// A field of a CSV record. In a `padded` file, one space after a delimiter is no part of the cell.
    Csv { delimiter: u8, padded: bool },
    /// A field of delimited text that is no form of RFC 4180.
    Punctuated(punctuation::Punctuation),
    /// A JSON token.
    Json,
    /// A field of a log: a dash is null, and in quotes a backslash escapes.
    Log,
    /// The text alone: nothing is quoted and nothing stands for null.
    Bare,
    /// A value in a database dump. In a column that `holds_bytes`, a plain string stands for bytes.
    Sql { escapes: sql::Escapes, holds_bytes: bool },
}

impl Syntax {
    /// Whether only programs write it, so that it has one way to say null, no padding and no decimal comma.
    pub(crate) fn is_strict(self) -> bool {
        matches!(self, Self::Json | Self::Sql { .. })
    }

    /// Whether `t` and `f` are booleans.
    pub(crate) fn has_boolean_letters(self) -> bool {
        matches!(self, Self::Sql { escapes: sql::Escapes::Copy, .. })
    }
}

impl Syntax {
    /// The first byte of the delimiter, if it is delimited text.
    #[inline]
    pub(crate) fn delimiter(self) -> Option<u8> {
        match self {
            Self::Csv { delimiter, .. } => Some(delimiter),
            Self::Punctuated(punctuation) => Some(punctuation.delimiter.bytes()[0]),
            _ => None,
        }
    }
}

/// Whether trimmed text is one of the usual ways to write a missing number, date or boolean.
pub(crate) fn is_null_token(text: &[u8]) -> bool {
    const TOKENS: [&[u8]; 8] = [b"", b"NA", b"N/A", b"#N/A", b"NULL", b"NONE", b"NAN", b"\\N"];
    text.len() <= 4 && TOKENS.iter().any(|token| text.eq_ignore_ascii_case(token))
}

/// The one null token that is a value among floats.
pub(crate) fn is_nan(text: &[u8]) -> bool {
    text.eq_ignore_ascii_case(b"NAN")
}

/// Splits off the spaces around `text`, and counts them. More than a style can count stay in the text.
pub(crate) fn trim_spaces(text: &[u8]) -> (u8, &[u8], u8) {
    let lead = text.iter().take(u8::MAX.into()).take_while(|&&byte| byte == b' ').count();
    let trail = text[lead..].iter().rev().take(u8::MAX.into()).take_while(|&&byte| byte == b' ').count();
    (lead as u8, &text[lead..text.len() - trail], trail as u8)
}

/// The letter case of a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Case {
    #[default]
    Lower,
    Title,
    Upper,
}

impl Case {
    pub(crate) const ALL: [Self; 3] = [Self::Lower, Self::Title, Self::Upper];

    /// The case in which `text` spells the lower-case `word`.
    pub(crate) fn of(text: &[u8], word: &str) -> Option<Self> {
        let spells = |case: &Self| case.apply(word).eq(text.iter().copied());
        text.eq_ignore_ascii_case(word.as_bytes()).then(|| Self::ALL.into_iter().find(spells))?
    }

    pub(crate) fn apply(self, word: &str) -> impl Iterator<Item = u8> {
        word.bytes().enumerate().map(move |(at, letter)| match (self, at) {
            (Self::Upper, _) | (Self::Title, 0) => letter.to_ascii_uppercase(),
            _ => letter,
        })
    }
}

pub(crate) fn boolean_word(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

pub(crate) fn parse_boolean(text: &[u8]) -> Option<(bool, Case)> {
    [true, false].into_iter().find_map(|value| Some((value, Case::of(text, boolean_word(value))?)))
}
