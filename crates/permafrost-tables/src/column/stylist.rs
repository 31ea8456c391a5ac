//! Chooses the style in which each cell is printed back.

use hashbrown::HashMap;

use super::spelling::Codes;
use crate::cell::Syntax;
use crate::cell::fraction::Fraction;
use crate::cell::number::NumberStyle;
use crate::cell::quoting::{Quote, Unquoted};
use crate::cell::style::{Form, Style, Value};
use crate::cell::temporal::{Moment, Stencil};

const MAX_STENCILS: usize = 8;

/// Picks a style for each cell, changing as seldom as it can.
#[derive(Default)]
pub(super) struct Stylist {
    pub(super) styles: Vec<Style>,
    numbers: HashMap<Style, usize>,
    uses: Vec<usize>,
    /// For each of the first few styles, where it has one.
    stencils: Vec<Option<Stencil>>,
    /// The style to try first: the last one used, unless a rule was given.
    favourite: usize,
    has_rule: bool,
    printed: Vec<u8>,
}

/// A value that took no general parser to read.
pub(super) enum Plainly<'a> {
    Text(&'a [u8]),
    Fraction(Fraction<'a>),
    Moment(Moment),
}

fn unpadded(style: &Style) -> Option<Style> {
    let Form::Number(number @ NumberStyle { min_places: 2.., .. }) = style.form else { return None };
    Some(Style { form: Form::Number(NumberStyle { min_places: 1, ..number }), ..*style })
}

impl Stylist {
    pub(super) fn new(rule: Option<Style>) -> Self {
        let mut stylist = Self { has_rule: rule.is_some(), ..Self::default() };
        rule.map(|rule| stylist.number(rule));
        stylist
    }

    fn number(&mut self, style: Style) -> usize {
        *self.numbers.entry(style).or_insert_with_key(|style| {
            self.styles.push(style.clone());
            self.uses.push(0);
            if let (Form::Moment(pattern), true) = (&style.form, self.styles.len() <= MAX_STENCILS) {
                self.stencils.resize(self.styles.len() - 1, None);
                self.stencils.push(Stencil::of(pattern));
            }
            self.styles.len() - 1
        })
    }

    #[inline]
    #[expect(clippy::too_many_arguments, reason = "a struct for one call would only rename them")]
    pub(super) fn choose(
        &mut self,
        at: usize,
        cell: &[u8],
        value: &Value<'_>,
        own: Style,
        is_sure: bool,
        syntax: Syntax,
        codes: &mut Codes,
    ) {
        let mut prints = |style: &Style| {
            (is_sure && *style == own) || {
                self.printed.clear();
                style.print(value, syntax, &mut self.printed);
                self.printed == cell
            }
        };
        let code = if self.styles.get(self.favourite).is_some_and(&mut prints) {
            self.favourite
        } else if prints(&own) {
            // Where only the places fell, they are likely to vary, and one style that pads least prints them all.
            let unpadded = self.styles.get(self.favourite).and_then(unpadded).filter(&mut prints);
            let code = self.number(unpadded.unwrap_or(own));
            // Escaping is slower to print than copying, so it takes over only once it proves common.
            let is_rare_escape = matches!(self.styles[code].quote, Quote::Json(_)) && self.uses[code] * 256 < at;
            self.favourite = if self.has_rule || is_rare_escape { 0 } else { code };
            code
        } else {
            self.number(Style::verbatim(cell))
        };
        self.uses[code] += 1;
        codes.set(at, code as u32);
    }

    /// What a cell says, if the favourite style is plainly its own.
    #[inline(always)]
    pub(super) fn read_as_favourite<'a>(&self, cell: &'a Unquoted<'_>) -> Option<Plainly<'a>> {
        let style = self.styles.get(self.favourite)?;
        let is_same = style.quote == cell.quote || (style.quote, cell.quote) == (Quote::Always, Quote::IfNeeded);
        (cell.is_regular && is_same && style.after_space == cell.after_space && style.padding == (0, 0))
            .then_some(())?;
        match &style.form {
            Form::Text => Some(Plainly::Text(&cell.text)),
            Form::Number(number) => {
                let (min_places, found) = (number.plain_places()?, Fraction::parse(&cell.text)?);
                found.is_padded_to(min_places as usize).then_some(Plainly::Fraction(found))
            }
            _ => self.stencils.get(self.favourite)?.as_ref()?.read(&cell.text).map(Plainly::Moment),
        }
    }

    /// Counts one more use of the favourite style, and returns its code.
    #[inline(always)]
    pub(super) fn repeat(&mut self) -> u32 {
        self.uses[self.favourite] += 1;
        self.favourite as u32
    }

    pub(super) fn most_used(&self) -> Option<usize> {
        (0..self.uses.len()).rev().max_by_key(|&code| self.uses[code])
    }
}
