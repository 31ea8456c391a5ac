//! Tells the lines among a table's rows that are no rows: comments, rulers, repeated headers, counts and footers.
//!
//! A line that could be data is a row. Nothing here depends on where a line is in its file or its chunk.

use std::ops::RangeInclusive;

use super::records::after_line_end;
use super::sample::{Kind, is_value};
use crate::cell::is_null_token;
use crate::cell::punctuation::Punctuation;
use crate::cell::quoting::unquote;
use crate::column::Span;

/// The most lines that a footer has after an empty line. They stay in one chunk with it.
const FOOTER_LINES: usize = 16;
/// Fewer words than this may be a name.
const SENTENCE_WORDS: usize = 4;
/// Below a first column of text, any words may be a cell, so a footer must begin with one of these.
const FOOTER_WORDS: [&str; 10] =
    ["source:", "sources:", "note:", "notes:", "generated", "exported", "printed", "downloaded", "copyright", "©"];
/// A shorter run of dashes may stand for a missing value.
const RULER_BYTES: usize = 3;

/// What a table's first lines say about the lines that are no rows.
#[derive(Clone, Debug)]
pub(crate) struct Asides {
    pub(super) punctuation: Punctuation,
    /// As the user gave it.
    pub(super) comment_prefix: Option<Vec<u8>>,
    /// Whether any line is left out by a guess.
    pub(super) guesses: bool,
    /// The header and its ruler, where no row can equal them.
    pub(super) repeats: Vec<Vec<u8>>,
    /// The numbers of fields that a row has.
    pub(super) widths: RangeInclusive<usize>,
    pub(super) has_rows_with_hash: bool,
    pub(super) first_column_is_typed: bool,
}

impl Asides {
    /// `footer_room` is 0 where a segment begins, and is kept from one record to the next.
    #[inline]
    pub(super) fn include(&self, text: &[u8], record: Span, fields: &[Span], footer_room: &mut usize) -> bool {
        let line = record.of(text);
        let is_plainly_row = *footer_room == 0
            && self.comment_prefix.is_none()
            && fields.len() == *self.widths.end()
            && line.first().is_some_and(|&first| !matches!(first, b'#' | b'(' | 0xEF))
            && !line.ends_with(b" selected.")
            && !self.repeats.iter().any(|repeat| repeat == line);
        !is_plainly_row && self.examine(text, line, fields, footer_room)
    }

    /// What [`include`](Self::include) is given after a blank record.
    pub(super) const ROOM_AFTER_BLANK: usize = FOOTER_LINES;

    #[inline(never)]
    fn examine(&self, text: &[u8], line: &[u8], fields: &[Span], footer_room: &mut usize) -> bool {
        let is_set_apart = *footer_room > 0 && is_phrase(line, self.punctuation);
        *footer_room = if is_set_apart { *footer_room - 1 } else { 0 };
        // A quote in a comment may have joined rows to it.
        if memchr::memchr2(b'\n', b'\r', line).is_some() {
            return false;
        }
        if self.comment_prefix.as_ref().is_some_and(|prefix| line.starts_with(prefix)) {
            return true;
        }
        if !self.guesses {
            return false;
        }
        let unmarked = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let fits = self.widths.contains(&fields.len());
        let is_one_column = *self.widths.end() < 2;
        if self.repeats.iter().any(|repeat| repeat == unmarked) {
            return true;
        } else if is_one_column {
            // Only a query's output has a ruler.
            return self.repeats.iter().any(|repeat| is_ruler(repeat, self.punctuation)) && is_row_count(line);
        } else if is_decoration(line, fits, self.punctuation) {
            return true;
        } else if is_code_comment(line) && fields.len() == 1 && !fits {
            return self.first_column_is_typed;
        } else if !is_set_apart && !line.starts_with(b"#") {
            return false;
        }

        let cells = fields.iter().filter_map(|field| Some(unquote(field.of(text), self.punctuation.syntax())?.text));
        let cells: Vec<_> = cells.filter(|cell| !cell.trim_ascii().is_empty()).collect();
        let has_data = cells.iter().map(|cell| cell.trim_ascii()).any(|cell| is_value(cell) || is_null_token(cell));
        let is_prose = !has_data && (cells.len() == 1 || !fits);
        let is_comment = match (line.starts_with(b"#") && self.comment_prefix.is_none(), is_sure_comment(line)) {
            (false, _) => false,
            (true, true) if !fits || self.punctuation.delimiter.is_spaces() => true,
            (true, _) if self.has_rows_with_hash => false,
            (true, true) => is_prose || (self.first_column_is_typed && !has_data),
            (true, false) => is_prose && (self.first_column_is_typed || fields.len() == 1),
        };
        let words = line.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).count();
        let is_sentence = words >= SENTENCE_WORDS || (words > 1 && line.contains(&b':'));
        let is_label = |cell: &[u8]| cell.trim_ascii().contains(&b' ') && Kind::of(cell) == Some(Kind::Text);
        let is_short = fields.len() < *self.widths.start();
        let is_footer = match self.first_column_is_typed {
            true => (is_prose || is_short) && cells.first().is_some_and(|first| is_label(first)),
            false => is_prose && is_sentence && !fits && begins_as_footer(line),
        };
        is_comment || (is_set_apart && is_footer)
    }
}

/// Whether a line begins as no cell does: with `#` and then a space, another `#` or nothing.
pub(super) fn is_sure_comment(line: &[u8]) -> bool {
    matches!(line, [b'#'] | [b'#', b' ' | b'#', ..])
}

/// Whether a line begins as comments do in C and SQL. Dashes before anything but a word may be a missing value.
pub(super) fn is_code_comment(line: &[u8]) -> bool {
    matches!(line, [b'/', b'/', b' ', ..] | [b'-', b'-', b' ', b'A'..=b'Z' | b'a'..=b'z', ..])
}

fn begins_as_footer(line: &[u8]) -> bool {
    let first = line.strip_prefix(b"\"").unwrap_or(line).split(|&byte| byte == b' ').next().unwrap_or(line);
    FOOTER_WORDS.iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether it is a row count, or a ruler that does not have the table's width.
pub(super) fn is_decoration(line: &[u8], fits: bool, punctuation: Punctuation) -> bool {
    is_row_count(line) || (!fits && is_ruler(line, punctuation) && has_long_stroke(line))
}

pub(super) fn is_ruler(line: &[u8], punctuation: Punctuation) -> bool {
    line.iter().all(|byte| b"-=+:| ".contains(byte) || punctuation.delimiter.bytes().contains(byte))
        && line.iter().any(|byte| b"-=".contains(byte))
}

pub(super) fn has_long_stroke(line: &[u8]) -> bool {
    line.windows(RULER_BYTES).any(|run| run.iter().all(|byte| b"-=".contains(byte)))
}

/// Whether it is what database clients print after a result: `(3 rows)`, `3 rows selected.` and the like.
fn is_row_count(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let inside = line.strip_prefix(b"(").and_then(|line| line.strip_suffix(b")"));
    let mut words = inside.unwrap_or(line).split(|&byte| byte == b' ');
    let is_one_of = |word: &[u8], choices: &[&str]| choices.iter().any(|choice| word == choice.as_bytes());
    let verbs = ["affected", "selected", "selected.", "returned", "in"];
    words.next().is_some_and(|count| !count.is_empty() && count.iter().all(u8::is_ascii_digit))
        && words.next().is_some_and(|noun| is_one_of(noun, &["row", "rows", "row(s)", "record(s)"]))
        && words.next().map_or(inside.is_some(), |verb| is_one_of(verb, &verbs))
        && !line.iter().any(|byte| b",;\t|".contains(byte))
}

/// Whether a line is a label and a value, or prose, in which each delimiter has a space after it.
pub(super) fn is_phrase(line: &[u8], punctuation: Punctuation) -> bool {
    let delimiter = punctuation.delimiter.bytes();
    let end = line.iter().rposition(|byte| !delimiter.contains(byte)).map_or(0, |last| last + 1);
    let has_label = line.first().is_some_and(|first| !first.is_ascii_digit());
    let mut tight = memchr::memmem::find_iter(&line[..end], delimiter).filter(|at| line[at + delimiter.len()] != b' ');
    tight.nth(has_label.into()).is_none()
}

/// Where the record at `start` ends, line end included, and with it any footer that a blank one leads. `None` if more
/// text is needed to tell, or the text ends there.
#[inline]
pub(crate) fn record_end(punctuation: Punctuation, text: &[u8], start: usize, is_whole: bool) -> Option<usize> {
    let read = |start: usize| {
        let end = punctuation.find_line_end(text, start, is_whole).filter(|end| end + 1 < text.len());
        let rest = || (is_whole && start < text.len()).then(|| (text[start..].trim_ascii_end(), text.len()));
        end.map(|end| (&text[start..end], after_line_end(text, end))).or_else(rest)
    };
    let (line, mut end) = read(start)?;
    if punctuation.is_blank(line) {
        for _ in 0..FOOTER_LINES {
            let (line, next) = read(end)?;
            if punctuation.is_blank(line) || !is_phrase(line, punctuation) {
                break;
            }
            end = next;
        }
    }
    Some(end)
}
