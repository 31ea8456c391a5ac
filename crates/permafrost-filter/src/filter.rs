//! A predicate that is bound to a schema.

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use permafrost_model::{ArchiveReader, Result, Scalar, Statistics};

use crate::cells::Cells;
use crate::column::Column;
use crate::condition::Condition;
use crate::{FilterError, candidates, evaluate, prune};

/// What is known of a chunk without reading it. Columns are named by position in the bound schema.
pub trait ChunkFacts {
    /// The number of rows.
    fn rows(&self) -> u64;

    /// A column's bounds and counts. They may come from a narrower type, if widening it keeps order and nullness.
    fn statistics(&self, column: usize) -> Result<Statistics>;

    /// False only where an index proves that the column lacks `value`, which has the bound type's scale.
    fn may_contain(&self, column: usize, value: &Scalar) -> Result<bool>;
}

/// A test for the rows of one schema.
#[derive(Clone, Debug)]
pub struct Filter {
    condition: Condition,
    operands: Vec<Column>,
    columns: Vec<usize>,
}

impl Filter {
    pub(crate) fn new(condition: Condition, operands: Vec<Column>) -> Self {
        let mut columns: Vec<usize> = operands.iter().map(|column| column.position).collect();
        columns.sort_unstable();
        columns.dedup();
        Self { condition, operands, columns }
    }

    /// The columns that the filter reads, as ascending positions in the bound schema.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Which rows pass. `columns` is parallel to [`columns`](Self::columns).
    ///
    /// An array may differ from its bound type in layout but not in meaning: a dictionary or view of text serves for
    /// text, any integer for an integer, and a `NullArray` for anything.
    ///
    /// An ordered category must come as its dictionary, which gives the order. Comparing it fails where that lacks the
    /// value, or contradicts a dictionary that this filter or a clone of it has met.
    pub fn matches(&self, columns: &[ArrayRef], rows: usize) -> Result<BooleanBuffer> {
        if columns.len() != self.columns.len() || columns.iter().any(|array| array.len() != rows) {
            return Err(FilterError::WrongArrays.into());
        }
        let array_of = |column: &Column| &columns[self.columns.partition_point(|&other| other < column.position)];
        let operands: Option<Vec<_>> =
            self.operands.iter().map(|column| Cells::new(array_of(column), column)).collect();
        Ok(evaluate::rows_passing(&self.condition, &operands.ok_or(FilterError::WrongArrays)?, rows)?)
    }

    /// For each chunk of a table with the bound schema, whether its indexes allow a match. `None` where none helps.
    pub fn candidate_chunks(&self, archive: &dyn ArchiveReader, table: usize) -> Result<Option<BooleanBuffer>> {
        candidates::candidates(&self.condition, &self.operands, &|column, lookup| {
            archive.look_up(table, column, lookup)
        })
    }

    /// False only where no row of the chunk can pass.
    pub fn may_match(&self, chunk: &dyn ChunkFacts) -> Result<bool> {
        prune::may_match(&self.condition, &self.operands, chunk)
    }

    /// True only where every row of the chunk passes.
    pub fn must_match(&self, chunk: &dyn ChunkFacts) -> Result<bool> {
        prune::must_match(&self.condition, &self.operands, chunk)
    }
}
