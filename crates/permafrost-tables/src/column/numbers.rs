//! The quick way for a column of plain numbers: straight from text to integers.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal64Array, Int64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DECIMAL64_MAX_PRECISION, DataType};
use permafrost_model::{bounds, vectorized};

use super::cells::{Cells, Strings};
use super::evidence::{Candidate, Digits, Evidence};
use super::spelling::{CellSpelling, Literals};
use super::{Rules, Span, TypedColumn};
use crate::cell::number::{FLOAT_DIGITS, Number, NumberStyle};
use crate::cell::plain;
use crate::cell::quoting::{Quote, unquote};
use crate::cell::short::{self, DECLINED, NULL, Word};
use crate::cell::style::{Form, Style, Value};
use crate::cell::{Syntax, is_nan, is_null_token};

// One byte notes how a cell was written. For a null, the bits below `NULL` number its token.
const PLACES: u8 = 0x0F;
const QUOTED: u8 = 0x10;
const AFTER_SPACE: u8 = 0x20;
const SIGNED_ZERO: u8 = 0x40;

/// Cells are read so many at once.
const BLOCK_CELLS: usize = 128;

/// A run of cells that are all plain numbers or nulls.
#[derive(Default)]
pub(crate) struct Numbers {
    digits: Vec<i64>,
    notes: Vec<u8>,
    null_tokens: Literals,
    expected_rows: usize,
    has_points: bool,
    /// Whether most cells of the last block were no short numbers.
    are_long: bool,
}

fn style_of(note: u8) -> Style {
    let number =
        NumberStyle { min_places: (note & PLACES).into(), signed_zero: note & SIGNED_ZERO != 0, ..Default::default() };
    Style {
        form: Form::Number(number),
        quote: if note & QUOTED != 0 { Quote::Always } else { Quote::Never },
        after_space: note & AFTER_SPACE != 0,
        padding: (0, 0),
    }
}

impl Numbers {
    pub(super) fn expecting(expected_rows: usize) -> Self {
        Self { expected_rows, ..Self::default() }
    }

    /// Takes cells up to the first that is something else, and returns how many.
    pub(super) fn extend(&mut self, text: &[u8], mut spans: impl Iterator<Item = Span>, rules: Rules) -> usize {
        let first = self.notes.len();
        let mut block = [Span::default(); BLOCK_CELLS];
        loop {
            let count = block.iter_mut().zip(&mut spans).map(|(kept, span)| *kept = span).count();
            if !self.add_block(text, &block[..count], rules) || count < BLOCK_CELLS {
                return self.notes.len() - first;
            }
        }
    }

    /// Returns whether it took them all.
    fn add_block(&mut self, text: &[u8], spans: &[Span], rules: Rules) -> bool {
        // Beside semicolons, a point may separate thousands.
        let max_places = if rules.has_semicolons() { 0 } else { PLACES };
        let first = self.notes.len();
        // Only a column whose first cells were numbers is given room for all.
        if first > 0 {
            self.digits.reserve(self.expected_rows.saturating_sub(first));
            self.notes.reserve(self.expected_rows.saturating_sub(first));
        }
        self.digits.resize(first + spans.len(), 0);
        self.notes.resize(first + spans.len(), DECLINED);
        let (digits, notes) = (&mut self.digits[first..], &mut self.notes[first..]);
        if !self.are_long {
            for ((span, bytes), length) in spans.iter().zip(&mut *digits).zip(&mut *notes) {
                let word = Word::of(&text[span.start as usize..], (span.end - span.start) as usize);
                *bytes = word.bytes as i64;
                *length = word.length;
            }
            let null_token = self.null_tokens.list().first().map(|token| &token[..]);
            if short::parse_all(digits, notes, self.has_points, null_token) == 0 {
                return true;
            }
        }
        let mut long_cells = 0;
        for (at, ((span, digits), note)) in spans.iter().zip(digits).zip(notes).enumerate() {
            if *note != DECLINED {
                continue;
            }
            let length = (span.end - span.start) as usize;
            let window = text[span.start as usize..].first_chunk();
            let found = match window.and_then(|window| plain::parse_window(window, length)) {
                Some(plain) => Some((plain.digits, plain.places)),
                None if self.null_tokens.is_first(span.of(text)) => Some((0, NULL)),
                None => read_carefully(span.of(text), rules, &mut self.null_tokens),
            };
            let Some(found) = found.filter(|found| found.1 & PLACES <= max_places || found.1 >= NULL) else {
                self.digits.truncate(first + at);
                self.notes.truncate(first + at);
                return false;
            };
            (*digits, *note) = found;
            self.has_points |= (1..=PLACES).contains(note);
            long_cells += usize::from(length > 8 || (QUOTED..NULL).contains(note));
        }
        self.are_long = long_cells * 4 > spans.len() * 3;
        true
    }

    /// The same cells as text again.
    pub(super) fn into_cells(self, syntax: Syntax) -> Cells {
        let mut text = Strings::default();
        for (&digits, &note) in self.digits.iter().zip(&self.notes) {
            if note >= NULL {
                text.push(&self.null_tokens.list()[usize::from(note - NULL)]);
            } else if let Some((printed, length)) = plain::print(digits, note.into(), note.into()) {
                plain::append(printed, length, &mut text.bytes);
                text.end_string();
            } else {
                let number = Number::from_scaled(itoa::Buffer::new().format(digits), (note & PLACES) as i8);
                style_of(note).print(&Value::Number(number), syntax, &mut text.bytes);
                text.end_string();
            }
        }
        Cells::interned(&text)
    }

    /// Joins consecutive runs of rows.
    pub(super) fn join(parts: Vec<Self>) -> Self {
        let rows: usize = parts.iter().map(|part| part.notes.len()).sum();
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        whole.digits.reserve_exact(rows - whole.digits.len());
        for part in parts {
            let mut renumbered: [u8; 256] = std::array::from_fn(|note| note as u8);
            for (note, token) in renumbered[NULL.into()..].iter_mut().zip(part.null_tokens.list()) {
                *note = NULL + whole.null_tokens.number(token) as u8;
            }
            whole.digits.extend_from_slice(&part.digits);
            whole.notes.extend(part.notes.iter().map(|&note| renumbered[usize::from(note)]));
        }
        whole
    }

    /// Gives itself back where the cells need the general way after all: none is a number, or they have too many
    /// digits between them.
    pub(super) fn finish(mut self, rules: Rules) -> Result<TypedColumn, Box<Self>> {
        let mut is_used = [false; 256];
        for run in self.notes.chunks(64) {
            let is_uniform = run.iter().fold(true, |is_uniform, &note| is_uniform & (note == run[0]));
            run[..if is_uniform { 1 } else { run.len() }].iter().for_each(|&note| is_used[usize::from(note)] = true);
        }
        let used: Vec<u8> = (0..NULL).filter(|&note| is_used[usize::from(note)]).collect();
        let places = || used.iter().map(|note| note & PLACES);
        let (Some(fewest), Some(scale)) = (places().min(), places().max()) else { return Err(self.into()) };

        let factors: [i64; 16] =
            std::array::from_fn(|places| 10_i64.pow(u32::from(scale).saturating_sub(places as u32)));
        let scaled = |(&digits, note): (&i64, &u8)| digits.saturating_mul(factors[usize::from(note & PLACES)]);
        let rescaled: Option<Vec<i64>> =
            (fewest < scale).then(|| self.digits.iter().zip(&self.notes).map(scaled).collect());
        let (least, most) = bounds(rescaled.as_ref().unwrap_or(&self.digits));
        let largest = least.unsigned_abs().max(most.unsigned_abs());
        let whole = (largest.checked_ilog10().unwrap_or(0) + 1).saturating_sub(scale.into()).max(1);
        if scale > 0 && whole as usize + usize::from(scale) > FLOAT_DIGITS {
            return Err(self.into());
        }

        let evidence = self.evidence(whole, (fewest, scale), least < 0, rules);
        let spelling = self.spelling(&used);
        let nulls = (!spelling.null_tokens.list().is_empty())
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(self.notes.len(), |row| self.notes[row] < NULL)));
        let digits = rescaled.unwrap_or(self.digits).into();
        let values: ArrayRef = match scale {
            0 => Arc::new(Int64Array::new(digits, nulls)),
            _ => Arc::new(
                Decimal64Array::new(digits, nulls)
                    .with_data_type(DataType::Decimal64(DECIMAL64_MAX_PRECISION, scale as i8)),
            ),
        };
        Ok(TypedColumn { values, spelling, evidence })
    }

    /// What [`Evidence::observe`] would have found.
    fn evidence(&self, whole: u32, (fewest, most): (u8, u8), has_negative: bool, rules: Rules) -> Evidence {
        let first_row = |test: fn(&u8) -> bool| self.notes.iter().position(test).unwrap_or(0) as u64;
        let first = first_row(|&note| note < NULL);
        let is_sure_fraction = |(digits, &note): (&i64, &u8)| {
            note < NULL
                && note & PLACES > 0
                && (note & PLACES != 3 || !(1_000..1_000_000).contains(&digits.unsigned_abs()))
        };
        let digits = Digits {
            whole,
            places: Some((fewest.into(), most.into())),
            has_fraction: most > 0,
            has_sure_fraction: most > 0 && self.digits.iter().zip(&self.notes).any(is_sure_fraction),
            has_negative,
            exceeds_float: whole as usize > FLOAT_DIGITS,
            ..Digits::default()
        };
        let mut evidence =
            Evidence { first_value: Some(first), is_filled: true, digits: [digits; 2], ..Evidence::new(rules) };
        for candidate in [Candidate::Boolean, Candidate::MonthFirstDate, Candidate::DayFirstDate, Candidate::Time] {
            evidence.rule_out(candidate, first);
        }
        if most > 0 {
            evidence.rule_out(Candidate::CommaNumber, first_row(|&note| note < NULL && note & PLACES > 0));
        }
        evidence
    }

    fn all_fit(&self, rule: u8) -> bool {
        vectorized!({
            let mut all_fit = true;
            for (&digits, &note) in self.digits.iter().zip(&self.notes) {
                all_fit &= (note >= NULL) | fits(rule, digits, note);
            }
            all_fit
        })
    }

    fn spelling(&mut self, used: &[u8]) -> CellSpelling {
        let cells = || self.digits.iter().zip(&self.notes);
        let rule = match used {
            [only] => *only,
            _ => {
                let sample = || cells().step_by(self.notes.len() / 512 + 1);
                let score = |&rule: &u8| sample().filter(|(digits, note)| fits(rule, **digits, **note)).count();
                used.iter().copied().rev().max_by_key(score).unwrap_or(0)
            }
        };
        let (mut spelling, mut styles) = (CellSpelling::default(), vec![rule]);
        if (used.len() > 1 && !self.all_fit(rule)) || self.null_tokens.list().len() > 1 {
            for (row, (&digits, &note)) in cells().enumerate() {
                if note >= NULL {
                    spelling.codes.set(row, (note - NULL).into());
                } else if !fits(rule, digits, note) {
                    let code = styles.iter().position(|&style| style == note).unwrap_or_else(|| {
                        styles.push(note);
                        styles.len() - 1
                    });
                    spelling.codes.set(row, code as u32);
                }
            }
        }
        spelling.styles = styles.into_iter().map(style_of).collect();
        spelling.null_tokens = std::mem::take(&mut self.null_tokens);
        spelling
    }
}

/// A rule with fewer places prints a cell too, unless the cell ends in a zero.
#[inline(always)]
fn fits(rule: u8, digits: i64, note: u8) -> bool {
    let has_more_places = (note & !PLACES == rule & !PLACES) & (note > rule);
    // A multiple of five times the inverse of five is its fifth. The compiler puts no remainder into a vector.
    let tenth = digits.unsigned_abs().wrapping_mul(0xCCCC_CCCC_CCCC_CCCD).rotate_right(1);
    (note == rule) | (has_more_places & (tenth > u64::MAX / 10))
}

/// The digits and note of a cell that is long, quoted, padded, minus zero or null.
#[inline(never)]
fn read_carefully(cell: &[u8], rules: Rules, null_tokens: &mut Literals) -> Option<(i64, u8)> {
    let syntax = rules.syntax;
    let unquoted = unquote(cell, syntax).filter(|unquoted| unquoted.is_regular)?;
    let (text, is_csv) = (&*unquoted.text, syntax.delimiter().is_some());
    // Tokens in mixed case go the general way, so that fewer than 128 can occur here.
    let is_usual_token = || matches!(text, b"" | b"None" | b"null") || !text.iter().any(u8::is_ascii_lowercase);
    let is_null =
        if matches!(syntax, Syntax::Sql { .. } | Syntax::Log) { unquoted.is_absent(syntax) } else { cell.is_empty() };
    if is_null || (is_csv && is_null_token(text) && !is_nan(text) && is_usual_token()) {
        return Some((0, NULL + null_tokens.number(cell) as u8));
    }
    let plain = plain::parse(text)?;
    let quoted = match unquoted.quote {
        Quote::Never => 0,
        Quote::Always if !rules.quotes_mark_text => QUOTED,
        _ => return None,
    };
    let after_space = if unquoted.after_space { AFTER_SPACE } else { 0 };
    let signed_zero = if plain.digits == 0 && text.starts_with(b"-") { SIGNED_ZERO } else { 0 };
    Some((plain.digits, plain.places | quoted | after_space | signed_zero))
}
