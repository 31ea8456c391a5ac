//! Which column depends on which. Sets of columns are bit masks.

use crate::v2::wire::members;

/// The longest chain of parents that plans may make. It bounds both a query's extra work and a decoder's waiting.
const MAX_DEPTH: usize = 5;

#[derive(Clone)]
pub(super) struct Graph {
    parents: Vec<u64>,
    pub max_depth: usize,
}

impl Graph {
    pub fn new(columns: usize) -> Self {
        Self { parents: vec![0; columns], max_depth: MAX_DEPTH }
    }

    /// The columns that `column` could take as parents.
    pub fn allowed(&self, column: usize) -> u64 {
        let (mut generation, mut descendants, mut height) = (1 << column, 0, 0);
        while generation != 0 {
            (descendants, generation, height) = (descendants | generation, self.children_of(generation), height + 1);
        }
        let all = u64::MAX >> (64 - self.parents.len());
        let too_deep = (height..=self.max_depth).fold(all, |generation, _| self.children_of(generation));
        all & !descendants & !too_deep
    }

    /// How many columns a reader decodes for one that has these `parents`, besides that one.
    pub fn ancestors(&self, parents: u64) -> u32 {
        let (mut generation, mut all) = (parents, 0);
        while generation != 0 {
            all |= generation;
            generation = members(generation).fold(0, |above, column| above | self.parents[column]) & !all;
        }
        all.count_ones()
    }

    /// Gives `column` these parents instead of its own, if it may have them.
    pub fn try_set(&mut self, column: usize, parents: u64) -> bool {
        let is_allowed = parents & !self.allowed(column) == 0;
        if is_allowed {
            self.parents[column] = parents;
        }
        is_allowed
    }

    pub fn try_add(&mut self, column: usize, parent: usize) -> bool {
        self.try_set(column, self.parents[column] | 1 << parent)
    }

    fn children_of(&self, set: u64) -> u64 {
        self.parents.iter().rev().fold(0, |children, parents| children << 1 | u64::from(parents & set != 0))
    }
}
