//! Gathers a column's cells while its text is scanned.

use super::cells::Cells;
use super::numbers::Numbers;
use super::{Rules, Span, TypedColumn, typing};

/// Holds cells as numbers for as long as they are plain ones.
pub(crate) enum Collector {
    Numbers(Numbers),
    Cells(Cells),
}

impl Collector {
    pub(crate) fn new(rules: Rules, expected_rows: usize) -> Self {
        if rules.hint.is_some() { Self::Cells(Cells::new()) } else { Self::Numbers(Numbers::expecting(expected_rows)) }
    }

    pub(crate) fn extend(&mut self, text: &[u8], spans: impl ExactSizeIterator<Item = Span> + Clone, rules: Rules) {
        match self {
            Self::Cells(cells) => cells.extend(text, spans),
            Self::Numbers(numbers) => {
                let taken = numbers.extend(text, spans.clone(), rules);
                if taken < spans.len() {
                    let mut cells = std::mem::take(numbers).into_cells(rules.syntax);
                    cells.extend(text, spans.skip(taken));
                    *self = Self::Cells(cells);
                }
            }
        }
    }

    /// Types the cells of consecutive runs of rows. `None` if a JSON string has escapes that make no text.
    pub(crate) fn finish(parts: Vec<Self>, rules: Rules) -> Option<TypedColumn> {
        let cells = if parts.iter().all(|part| matches!(part, Self::Numbers(_))) {
            let numbers = parts.into_iter().filter_map(|part| match part {
                Self::Numbers(numbers) => Some(numbers),
                Self::Cells(_) => None,
            });
            match Numbers::join(numbers.collect()).finish(rules) {
                Ok(column) => return Some(column),
                Err(numbers) => vec![numbers.into_cells(rules.syntax)],
            }
        } else {
            let cells = parts.into_iter().map(|part| match part {
                Self::Numbers(numbers) => numbers.into_cells(rules.syntax),
                Self::Cells(cells) => cells,
            });
            cells.collect()
        };
        typing::infer(&Cells::join(cells), rules)
    }
}
