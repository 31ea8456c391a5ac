//! The questions that find a symbol. Each halves the weight that is left, so common symbols take few.

use crate::v2::error::{Result, ensure};
use crate::v2::weights;
use crate::v2::wire::{Put, Reader};

pub(crate) struct Tree {
    root: Node,
    /// The two parts of the node that splits at each symbol.
    parts: [[Node; 2]; 256],
}

/// Is a symbol that lies in `first..=last` at least `split`?
#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    pub first: u8,
    pub split: u8,
    pub last: u8,
}

impl Tree {
    /// `counts` say how often each symbol occurs. They only shape the tree, so they are stored roughly.
    pub fn write(counts: &[u32], out: &mut Vec<u8>) -> Self {
        let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        let rough =
            |&count: &u32| weights::root_of((u64::from(count) * (total / 8).clamp(1, 2048)).div_ceil(total) as u32);
        let roots: Vec<u32> = counts.iter().map(rough).collect();
        out.put_sized(&weights::write(&roots));
        Self::new(&roots)
    }

    pub fn read(reader: &mut Reader, symbols: usize) -> Result<Self> {
        let roots = weights::read(reader.sized()?, symbols)?;
        ensure(roots.iter().any(|&root| root > 0), "no symbol has a weight").map(|()| Self::new(&roots))
    }

    fn new(roots: &[u32]) -> Self {
        let leaves = (0..=u8::MAX).zip(roots).filter(|&(_, &root)| root > 0);
        let leaves: Vec<(u8, u64)> = leaves.map(|(symbol, &root)| (symbol, u64::from(root).pow(2))).collect();
        let mut tree = Self { root: Node::default(), parts: [[Node::default(); 2]; 256] };
        tree.root = tree.grow(&leaves);
        tree
    }

    fn grow(&mut self, leaves: &[(u8, u64)]) -> Node {
        let (total, mut below) = (leaves.iter().map(|leaf| leaf.1).sum::<u64>(), 0);
        let imbalance = |&at: &usize| {
            below += leaves[at - 1].1;
            below.abs_diff(total - below)
        };
        let at = (1..leaves.len()).min_by_key(imbalance).unwrap_or(0);
        if at > 0 {
            self.parts[usize::from(leaves[at].0)] = [self.grow(&leaves[..at]), self.grow(&leaves[at..])];
        }
        Node { first: leaves[0].0, split: leaves[at].0, last: leaves[leaves.len() - 1].0 }
    }

    /// Finds the symbol that `ask`'s answers lead to.
    #[inline(always)]
    pub fn find(&self, mut ask: impl FnMut(Node) -> bool) -> u8 {
        let mut node = self.root;
        while node.first < node.last {
            node = self.parts[usize::from(node.split)][usize::from(ask(node))];
        }
        node.first
    }
}
