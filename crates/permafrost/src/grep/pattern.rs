//! A regular expression, and the cheaper tests that follow from it.

use permafrost_model::Result;
use permafrost_tables::search::Sieve;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Capture, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Literal, Repetition,
};

use super::{GrepOptions, Line};
use crate::OperationError;

/// Room for a list of some hundred thousand names.
const MAX_COMPILED_BYTES: usize = 256 << 20;
/// The parser's own limit is 250, and printing an expression adds up to three levels for each.
const MAX_PRINTED_NESTING: u32 = 1000;
/// Each word costs the sieve something for each layout and style, and the more there are, the less it rules out.
const MAX_WORDS: usize = 64;

pub(super) struct Pattern {
    /// For one line by itself.
    exact: Regex,
    /// For many lines at once. It matches within each line that `exact` does, and never across lines.
    pub(super) rough: Regex,
    /// Words of which each match has one.
    pub(super) sieve: Option<Sieve>,
}

impl Pattern {
    pub(super) fn new(pattern: &str, options: &GrepOptions) -> Result<Self> {
        let refusal = |why: String| OperationError::BadRegex { pattern: pattern.to_owned(), why };
        let parse = |line: &str| {
            let mut parser = ParserBuilder::new().utf8(false).case_insensitive(options.ignore_case).build();
            parser.parse(&if options.fixed { regex::escape(line) } else { line.to_owned() }).map_err(|error| {
                // Its own message draws the place on several lines.
                refusal(match error {
                    regex_syntax::Error::Parse(error) => error.kind().to_string(),
                    regex_syntax::Error::Translate(error) => error.kind().to_string(),
                    other => other.to_string(),
                })
            })
        };
        let compile = |expression: &Hir| {
            let mut builder = RegexBuilder::new(&expression.to_string());
            builder.size_limit(MAX_COMPILED_BYTES).nest_limit(MAX_PRINTED_NESTING);
            builder.build().map_err(|error| refusal(error.to_string()))
        };
        let exact = Hir::alternation(pattern.split('\n').map(parse).collect::<Result<_, _>>()?);
        let rough = within_a_line(&exact);
        let sieve = required_words(&rough).and_then(|words| Sieve::new(&words));
        Ok(Self { exact: compile(&rebuilt(&exact, &Hir::clone))?, rough: compile(&rough)?, sieve })
    }

    /// A line matches as its bytes are, or as a person sees it.
    pub(super) fn matches(&self, line: &Line) -> bool {
        let may_differ = line.encoding.is_some() || line.bytes.ends_with(b"\r");
        self.exact.is_match(&line.bytes) || (may_differ && self.exact.is_match(line.text().as_bytes()))
    }
}

/// The expression without its anchors, and with nothing that matches a line feed.
fn within_a_line(expression: &Hir) -> Hir {
    rebuilt(expression, &|leaf| match leaf.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Literal(Literal(bytes)) if bytes.contains(&b'\n') => Hir::fail(),
        HirKind::Class(class) => {
            let mut class = class.clone();
            match &mut class {
                Class::Unicode(set) => set.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')])),
                Class::Bytes(set) => set.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')])),
            }
            Hir::class(class)
        }
        _ => leaf.clone(),
    })
}

/// The expression with each of its leaves changed, in a form that keeps its meaning when it is printed.
fn rebuilt(expression: &Hir, change: &impl Fn(&Hir) -> Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(|part| rebuilt(part, change)).collect();
    match expression.kind() {
        HirKind::Repetition(own) => {
            let mut sub = rebuilt(&own.sub, change);
            // `(?:a+)?` would be printed as `a+?`.
            if matches!(sub.kind(), HirKind::Repetition(_)) {
                sub = Hir::capture(Capture { index: 1, name: None, sub: sub.into() });
            }
            Hir::repetition(Repetition { sub: sub.into(), ..*own })
        }
        HirKind::Capture(capture) => rebuilt(&capture.sub, change),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)),
        _ => change(expression),
    }
}

/// Words of which each match has one in some letter case, chosen for their length.
fn required_words(expression: &Hir) -> Option<Vec<String>> {
    let parts = match expression.kind() {
        HirKind::Repetition(own) if own.min > 0 => return required_words(&own.sub),
        HirKind::Capture(capture) => return required_words(&capture.sub),
        HirKind::Alternation(choices) => {
            let words = choices.iter().map(required_words).collect::<Option<Vec<_>>>()?.concat();
            return (words.len() <= MAX_WORDS).then_some(words);
        }
        HirKind::Concat(parts) => &parts[..],
        HirKind::Literal(_) => std::slice::from_ref(expression),
        _ => return None,
    };
    // What is not known stands as a space, which no word has.
    let mut known = Vec::new();
    let mut choices = Vec::new();
    for part in parts {
        match part.kind() {
            HirKind::Literal(Literal(bytes)) => known.extend_from_slice(bytes),
            HirKind::Class(class) => known.push(only_letter(class).unwrap_or(b' ')),
            _ => {
                known.push(b' ');
                choices.extend(required_words(part));
            }
        }
    }
    let words = known.split(|&byte| !Sieve::is_word_byte(byte)).filter_map(|word| str::from_utf8(word).ok());
    choices.extend(words.filter(|word| Sieve::takes(word)).map(|word| vec![word.to_owned()]));
    choices.into_iter().max_by_key(|words| words.iter().map(String::len).min())
}

/// The letter, if a class has just its two cases in ASCII.
fn only_letter(class: &Class) -> Option<u8> {
    let bytes = match class {
        Class::Unicode(set) => set.to_byte_class()?,
        Class::Bytes(set) => set.clone(),
    };
    let [upper, lower] = bytes.ranges() else { return None };
    let is_pair =
        [upper.start(), upper.end(), lower.end()].iter().all(|byte| byte.to_ascii_lowercase() == lower.start());
    is_pair.then_some(lower.start())
}

#[cfg(test)]
mod tests {
    use permafrost_model::arbitrary::seeded;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_longest_words_that_a_match_must_have_are_required() {
        let words =
            |pattern| required_words(&within_a_line(&regex_syntax::parse(pattern).unwrap())).map(|all| all.join(" "));
        assert_eq!(words(r"^12,Ann Smith\b,x").unwrap(), "Smith");
        assert_eq!(words(r"id=(INV-7|bob@home)+\d").unwrap(), "INV-7 bob@home");
        assert_eq!(words("(?i)customer").unwrap(), "tomer");
        for pattern in ["1.5e3", "true", "Ann|7", "(Ann)?", "[a-z]+", "Müß"] {
            assert_eq!(words(pattern).filter(|words| words.len() > 1), None, "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(seeded(400))]

        #[test]
        fn each_test_agrees_with_the_pattern_as_it_was_given(
            parts in prop::collection::vec(
                prop::sample::select(&[
                    "x", "y", "xy", "K", "(", "(?:", ")", ")", "|", "?", "+", "*", "{2}", "^", "$", r"\b", r"\z", "[^x]", r"\s",
                    ".", "(?:x+)?", "(?:y{2})*", r"(?-u:\xFF)", "é",
                ][..]),
                0..6,
            ),
            ignore_case: bool,
            lines in prop::collection::vec("[xyXk\u{212A}é ]{0,4}", 12),
        ) {
            let text = parts.concat();
            let pattern = Pattern::new(&text, &GrepOptions { ignore_case, ..GrepOptions::default() });
            let plain = RegexBuilder::new(&text).case_insensitive(ignore_case).build();
            prop_assert_eq!(pattern.is_ok(), plain.is_ok());
            let (Ok(pattern), Ok(plain)) = (pattern, plain) else { return Ok(()) };
            for line in lines.iter().map(String::as_bytes) {
                prop_assert_eq!(pattern.exact.is_match(line), plain.is_match(line));
                let passes = pattern.rough.is_match(line) && pattern.sieve.as_ref().is_none_or(|own| own.is_in(line));
                prop_assert!(passes || !plain.is_match(line));
            }
            prop_assert!(pattern.rough.find_iter(lines.join("\n").as_bytes()).all(|own| !own.as_bytes().contains(&b'\n')));
        }
    }
}
