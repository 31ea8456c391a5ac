//! A plan in words.

use super::{Method, Plan};
use crate::v2::numbers::formula::Term;

impl Plan {
    /// `None` if the column leans on no other. Coefficients are left out, because they come from the values.
    pub fn summary(&self) -> Option<String> {
        let names = |parents: &mut dyn Iterator<Item = &usize>| {
            parents.map(|parent| format!("{{{parent}}}")).collect::<Vec<_>>().join(", ")
        };
        let mut clauses = Vec::new();
        if !self.formula.terms.is_empty() {
            let mut terms = self.formula.terms.clone();
            terms.sort_by_key(|term| term.coefficient < 0);
            let sum: String = terms.iter().map(|term| self.term_in_words(term)).collect();
            clauses.push(format!("={}", sum.strip_prefix(" +").unwrap_or(&sum)));
        }
        clauses.extend(self.divisor.map(|divisor| format!("a multiple of {{{divisor}}}")));
        if let Some(grouping) = self.grouping.as_ref().filter(|grouping| !grouping.keys.is_empty()) {
            let verb = if matches!(grouping.method, Method::MoveToFront { .. }) { "looked up" } else { "grouped" };
            clauses.push(format!("{verb} by {}", names(&mut grouping.keys.iter())));
        }
        if !self.echoes.is_empty() {
            clauses.push(format!("echoes {}", names(&mut self.echoes.iter())));
        }
        if !self.contexts.is_empty() || !self.hints.is_empty() {
            let hints = self.hints.iter().filter(|hint| !self.contexts.contains(hint));
            clauses.push(format!("given {}", names(&mut self.contexts.iter().chain(hints))));
        }
        (!clauses.is_empty()).then(|| clauses.join("; "))
    }

    fn term_in_words(&self, term: &Term) -> String {
        let sign = if term.coefficient < 0 { '-' } else { '+' };
        let scale = if term.coefficient.unsigned_abs() == 1 << self.formula.shift { "" } else { "k * " };
        let factor = term.factor.map(|factor| format!(" * {{{factor}}}")).unwrap_or_default();
        format!(" {sign} {scale}{{{}}}{factor}", term.parent)
    }
}
