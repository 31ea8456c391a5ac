//! Chooses the style in which each cell is printed back.

use hashbrown::HashMap;

use super::spelling::Codes;
use crate::cell::Syntax;
use crate::cell::quoting::{Quote, Unquoted};
use crate::cell::style::{Form, Style, Value};

/// Picks a style for each cell, changing as seldom as it can.
#[derive(Default)]
pub(super) struct Stylist {
    pub(super) styles: Vec<Style>,
    numbers: HashMap<Style, usize>,
    uses: Vec<usize>,
    /// The style to try first: the last one used, unless a rule was given.
    favourite: usize,
    has_rule: bool,
    printed: Vec<u8>,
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
            let code = self.number(own);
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

    /// The favourite style's code, if that is sure to print this text.
    #[inline(always)]
    pub(super) fn repeat(&mut self, cell: &Unquoted<'_>) -> Option<u32> {
        let style = self.styles.get(self.favourite).filter(|style| matches!(style.form, Form::Text))?;
        let is_same = style.quote == cell.quote || (style.quote, cell.quote) == (Quote::Always, Quote::IfNeeded);
        (cell.is_regular && is_same && style.after_space == cell.after_space).then(|| {
            self.uses[self.favourite] += 1;
            self.favourite as u32
        })
    }

    pub(super) fn most_used(&self) -> Option<usize> {
        (0..self.uses.len()).rev().max_by_key(|&code| self.uses[code])
    }
}
