//! The questions that find a token. Each halves the weight that is left, so common tokens take few.

use crate::v2::numbers::tokens::{MAX_TOKENS, Span, Tokens};

pub(super) struct Tree {
    /// The tokens that occur, and their spans.
    pub leaves: Vec<(u8, Span)>,
    /// The first leaf of the root's upper part.
    pub root: usize,
    /// For the question that splits before each leaf, the splits of its lower and upper parts.
    pub next: [[u8; 2]; MAX_TOKENS],
}

impl Tree {
    pub fn new(tokens: &Tokens, roots: &[u32]) -> Self {
        let (spans, mut leaves, mut totals) = (tokens.spans(), Vec::new(), vec![0]);
        for (token, &root) in roots.iter().enumerate().filter(|&(_, &root)| root > 0) {
            totals.push(totals[leaves.len()] + u64::from(root) * u64::from(root));
            leaves.push((token as u8, spans[token]));
        }
        let mut tree = Self { leaves, root: 0, next: [[0; 2]; MAX_TOKENS] };
        tree.root = tree.split(&totals, 0, tree.leaves.len());
        tree
    }

    fn split(&mut self, totals: &[u64], start: usize, end: usize) -> usize {
        let imbalance = |&at: &usize| (totals[at] - totals[start]).abs_diff(totals[end] - totals[at]);
        let Some(at) = (start + 1..end).min_by_key(imbalance) else { return 0 };
        self.next[at] = [self.split(totals, start, at) as u8, self.split(totals, at, end) as u8];
        at
    }
}
