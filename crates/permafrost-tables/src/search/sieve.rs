//! Tells that a chunk's text lacks some words, without printing it and without the values of its numbers and times.
//!
//! A chunk's text is made of cells, and of the texts in its spelling. A word has no quote, backslash or space, so
//! quoting never breaks one up, and it stays within one of those pieces unless it has a byte that borders a cell.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Spelling;
use regex::bytes::{Regex, RegexBuilder};

use crate::cell::Syntax;
use crate::cell::style::{Form, Style};
use crate::cell::temporal::{Moment, SECONDS_PER_DAY};
use crate::column::spelling::Streams;
use crate::log::layout::{self, Part};
use crate::log::time;
use crate::source::charset::Charset;
use crate::source::setting::Setting;

/// What cells that hold no text print besides digits, signs and exponents.
const KEYWORDS: [&str; 5] = ["nan", "-infinity", "true", "false", "null"];
/// The hexadecimal digits of an escape such as `\u00e9`.
const ESCAPE_DIGITS: usize = 4;

/// Words of which a text must have one, in any letter case.
pub struct Sieve {
    /// In lower case.
    words: Vec<String>,
    finder: Regex,
    /// Finds what is left of each word if it begins inside an escape, as `note` does in `\note`.
    after_escapes: Regex,
}

impl Sieve {
    /// Whether a word may have this byte.
    pub fn is_word_byte(byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || b"-_.@".contains(&byte)
    }

    /// Whether this is a word, and one that no number, boolean or null prints.
    pub fn takes(word: &str) -> bool {
        let word = word.to_ascii_lowercase();
        word.bytes().all(Self::is_word_byte)
            && word.bytes().any(|byte| byte.is_ascii_alphabetic() && byte != b'e')
            && !KEYWORDS.iter().any(|keyword| keyword.contains(&word))
    }

    /// `None` unless it [`takes`](Self::takes) all the words.
    pub fn new(words: &[String]) -> Option<Self> {
        if words.is_empty() || !words.iter().all(|word| Self::takes(word)) {
            return None;
        }
        let words = Vec::from_iter(words.iter().map(|word| word.to_ascii_lowercase()));
        let finder = |part: fn(&str) -> &str| {
            let choices = Vec::from_iter(words.iter().map(|word| regex::escape(part(word))));
            RegexBuilder::new(&choices.join("|")).unicode(false).case_insensitive(true).build().ok()
        };
        Some(Self { finder: finder(|word| word)?, after_escapes: finder(after_escape)?, words })
    }

    /// Whether a text has one of the words.
    pub fn is_in(&self, text: &[u8]) -> bool {
        self.finder.is_match(text)
    }

    /// Whether [`may_be_in_values`](Self::may_be_in_values) must see a column of this type.
    pub fn needs(data_type: &DataType) -> bool {
        match data_type {
            DataType::Struct(fields) => fields.iter().any(|field| Self::needs(field.data_type())),
            DataType::List(item) => Self::needs(item.data_type()),
            DataType::Null | DataType::Boolean => false,
            other => !other.is_numeric() && !other.is_temporal(),
        }
    }

    /// False only if a chunk with this spelling can have a word nowhere but inside a cell of text.
    pub fn may_be_outside_text(&self, spelling: &Spelling) -> bool {
        let mut records = Streams::new(&spelling.records);
        let Ok(Setting { syntax, charset, patches, .. }) = Setting::read(&mut records) else { return true };
        let may_cross_cells = match syntax {
            Syntax::Csv { delimiter, .. } => self.has_byte(delimiter),
            Syntax::Punctuated(marks) => marks.delimiter.bytes().iter().any(|&byte| self.has_byte(byte)),
            Syntax::Json => false,
            Syntax::Log => records.bytes().map_or(true, |layouts| self.may_be_in_layouts(&layouts)),
            // A dump spells some text with calls and in hexadecimal.
            Syntax::Sql { .. } | Syntax::Bare => true,
        };
        // The first stream of the records begins with the names of the syntax and the encoding.
        let texts = texts_of(&spelling.records).skip(2);
        may_cross_cells
            || charset != Charset::UTF_8
            || !patches.is_empty()
            || texts
                .chain(spelling.columns.iter().flat_map(|own| texts_of(own)))
                .any(|text| self.may_be_in_stream(text))
    }

    /// False only if no cell of a column prints a word.
    pub fn may_be_in_values(&self, values: &dyn Array, spelling: &Spelling) -> bool {
        let syntax = Setting::read(&mut Streams::new(&spelling.records)).map(|setting| setting.syntax);
        let has_letter_escapes = !matches!(syntax, Ok(Syntax::Csv { .. } | Syntax::Punctuated(_)));
        may_hold(values, if has_letter_escapes { &self.after_escapes } else { &self.finder })
    }

    fn has_byte(&self, byte: u8) -> bool {
        self.words.iter().any(|word| word.as_bytes().contains(&byte.to_ascii_lowercase()))
    }

    /// Any text of a spelling may be printed as it is, or be a style.
    fn may_be_in_stream(&self, text: &[u8]) -> bool {
        self.is_in(text)
            || Style::from_bytes(text).is_some_and(|style| match style.form {
                Form::Moment(pattern) => self.may_be_in_moments(|moment, out| pattern.print(moment, out)),
                Form::Text | Form::Verbatim(_) | Form::Number(_) | Form::Boolean(_) | Form::BooleanLetter => false,
            })
    }

    fn may_be_in_layouts(&self, layouts: &[&[u8]]) -> bool {
        let is_border = |byte: Option<&u8>| byte.is_some_and(|&byte| !self.has_byte(byte));
        let are_apart = |pair: &[Part<&[u8]>]| match pair {
            [Part::Literal(before), _] => is_border(before.last()),
            [_, Part::Literal(after)] => is_border(after.first()),
            _ => false,
        };
        let mut formats = HashSet::new();
        for layout in layouts {
            let Some(parts) = layout::read(layout).filter(|parts| parts.windows(2).all(are_apart)) else { return true };
            formats.extend(parts.into_iter().filter_map(|part| match part {
                Part::Time { format, .. } => Some(format),
                Part::Literal(_) | Part::Cell { .. } => None,
            }));
        }
        formats
            .into_iter()
            .any(|format| self.may_be_in_moments(|moment, out| time::print(format, moment, 0, out).unwrap_or_default()))
    }

    /// The letters of a printed moment depend only on its month, its weekday and its half of the day.
    fn may_be_in_moments(&self, print: impl Fn(Moment, &mut Vec<u8>)) -> bool {
        let mut samples = Vec::new();
        let days = (0..12).flat_map(|month| (10..17).map(move |day| month * 30 + day));
        for seconds in days.flat_map(|day| [day * SECONDS_PER_DAY, day * SECONDS_PER_DAY + SECONDS_PER_DAY / 2]) {
            // A fraction may be printed or left out, which parts or joins the letters around it.
            for nanos in [0, 1] {
                print(Moment { seconds, nanos }, &mut samples);
                samples.push(b'\n');
            }
        }
        let samples = String::from_utf8_lossy(&samples).to_ascii_lowercase();
        let is_no_letter = |character: char| !character.is_ascii_alphabetic();
        self.words.iter().any(|word| word.split(is_no_letter).all(|letters| samples.contains(letters)))
    }
}

fn texts_of(streams: &[ArrayRef]) -> impl Iterator<Item = &[u8]> {
    streams.iter().filter_map(|stream| stream.as_binary_opt::<i32>()).flatten().flatten()
}

/// A word in lower case, without the longest start that could be the end of a JSON escape.
fn after_escape(word: &str) -> &str {
    let digits = word.strip_prefix('u').unwrap_or(word);
    let count = digits.bytes().take(ESCAPE_DIGITS).take_while(u8::is_ascii_hexdigit).count();
    word.strip_prefix(['n', 'r', 't']).unwrap_or(&digits[count..])
}

fn may_hold(values: &dyn Array, finder: &Regex) -> bool {
    match values.data_type() {
        DataType::Utf8 => finder.is_match(values.as_string::<i32>().value_data()),
        DataType::Dictionary(..) => may_hold(values.as_any_dictionary().values(), finder),
        DataType::List(_) => may_hold(values.as_list::<i32>().values(), finder),
        DataType::Struct(_) => values.as_struct().columns().iter().any(|member| may_hold(member, finder)),
        other => Sieve::needs(other),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::typed::ChunkLimits;
    use crate::{Format, TextOptions, TextTable};

    /// Tells whether a word passes the sieve for the first chunk of a text.
    fn sieve_of(format: Format, text: &str) -> impl Fn(&str) -> bool + use<> {
        let mut table = TextTable::new(TextOptions::default(), ChunkLimits::new(1000, 1 << 20));
        table.open(0, "", format, Box::new(std::io::Cursor::new(text.to_owned()))).unwrap();
        let batch = table.next_task().unwrap().unwrap().next().unwrap().unwrap().batch;
        move |word| {
            let spelling = batch.spelling.as_ref().unwrap();
            let mut columns = batch.columns.columns().iter().filter(|column| Sieve::needs(column.data_type()));
            Sieve::new(&[word.to_owned()]).is_none_or(|sieve| {
                sieve.may_be_outside_text(spelling) || columns.any(|column| sieve.may_be_in_values(column, spelling))
            })
        }
    }

    /// Each part of each word in the text must pass.
    fn check(format: Format, text: &str) {
        let passes = sieve_of(format, text);
        let words = text.split(|character| !u8::try_from(character).is_ok_and(Sieve::is_word_byte));
        for word in HashSet::<&str>::from_iter(words) {
            for part in (0..word.len()).flat_map(|start| [&word[start..], &word[..=start]]) {
                assert!(passes(part), "{part:?} in {text}");
            }
        }
    }

    const SAMPLES: [(Format, &str); 6] = [
        (Format::Csv, "Title\n\nn,x,ok,day,who\n1,inf,TRUE,3 March 2027,\"A\"\"b\"\nN/A,1E5,None,04-Sep-2027,\"c\"d\n"),
        (Format::Csv, "at,n\n2027-01-04T10:00:00Z,NULL\n2027-01-04 03:00 PM UTC,+5\n# remark\n"),
        (
            Format::JsonLines,
            "{\"a\":\"x\\note\\u00e9t\\tab\",\"b\":[{\"key\":\"deep\"},null]}\nno json\n{\"c\":false}\n",
        ),
        (Format::Json, "[{\"when\": \"2027-01-04T10:00:00Z\", \"k\\u0065y\": \"\\ud83d\\ude00fed\"}, {}]"),
        (Format::Log, "[Mon Jan 04 10:00:00 2027] [error] up\n[Tue Feb 02 10:00:01 2027] [notice] down\n\tat deep.x\n"),
        (Format::Log, "time=2027-01-04T10:00:00Z took=12ms msg=\"a\\nb\"\ntime=2027-01-04T10:00:01Z took=7ms msg=c\n"),
    ];

    #[test]
    fn each_word_of_a_text_passes_and_others_do_not() {
        for (format, text) in SAMPLES {
            check(format, text);
            assert!(!sieve_of(format, text)("Quux-7"), "{text}");
        }
    }

    #[test]
    fn a_word_that_has_the_delimiter_may_span_cells() {
        let options = TextOptions { delimiter: Some("@".parse().unwrap()), ..TextOptions::default() };
        let mut table = TextTable::new(options, ChunkLimits::new(1000, 1 << 20));
        table.open(0, "", Format::Csv, Box::new(&b"a@b\nann@home\n"[..])).unwrap();
        let spelling = table.next_task().unwrap().unwrap().next().unwrap().unwrap().batch.spelling.unwrap();
        let passes = |word: &str| Sieve::new(&[word.to_owned()]).unwrap().may_be_outside_text(&spelling);
        assert_eq!([passes("ann@home"), passes("home")], [true, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn each_word_of_a_changed_text_passes(
            (format, text) in prop::sample::select(&SAMPLES[..]).prop_filter("it may break", |own| own.0 != Format::Json),
            at in any::<prop::sample::Index>(),
            added in "[kqx1.\",\\\\ \n-]{1,3}",
        ) {
            let (before, after) = text.split_at(at.index(text.len()));
            check(format, &[before, &added, after].concat());
        }
    }
}
