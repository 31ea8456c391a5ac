//! Finds the columns that one source leaves ambiguous, and that only the table's other sources can settle.

use std::collections::HashMap;

use crate::column::shape::{Marks, Shape, Untyped, merge_by_name};

/// For each such column, the positions of those sources.
pub(super) type Doubters = HashMap<String, Vec<usize>>;

/// Holds the evidence of one source at a time, since a table may have thousands.
#[derive(Clone, Default)]
pub(super) struct Doubts {
    source: usize,
    shapes: Vec<(String, Shape)>,
    doubters: Doubters,
}

impl Doubts {
    /// Adds a chunk's columns. Chunks come in the order of their sources.
    pub(super) fn add(&mut self, source: usize, shapes: Vec<(String, Shape)>) {
        if source != self.source {
            self.end_source();
            self.source = source;
        }
        merge_by_name(&mut self.shapes, shapes, 0);
    }

    fn end_source(&mut self) {
        let marks = Marks::of(&self.shapes);
        for (name, shape) in self.shapes.drain(..) {
            if let Err(Untyped::AmbiguousDates | Untyped::AmbiguousNumbers) = shape.cells.settle(None, marks) {
                self.doubters.entry(name).or_default().push(self.source);
            }
        }
    }

    pub(super) fn finish(mut self) -> Doubters {
        self.end_source();
        self.doubters
    }
}
