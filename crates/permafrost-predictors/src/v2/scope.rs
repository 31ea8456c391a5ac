//! What a stream may lean on: the parent columns, and the row that each of its items belongs to.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use arrow_array::{Array, ArrayRef};

use super::arrays::matrix::Matrix;
use super::arrays::{CellGetter, text_of_rows};
use super::error::{CodecError, Result};
use super::groups::Groups;
use super::numbers::Numbers;
use super::wire::Reader;

/// A column as its children see it.
pub(crate) struct Parent {
    pub array: ArrayRef,
    /// The column's lead stream, spread over the rows.
    lead: OnceLock<Numbers>,
    groups: OnceLock<Groups>,
    /// The matrix of which it is the first column.
    pub matrix: Option<Matrix>,
}

impl Parent {
    pub fn new(array: ArrayRef, lead: Option<Numbers>) -> Self {
        Self { array, lead: lead.map_or_else(OnceLock::new, OnceLock::from), groups: OnceLock::new(), matrix: None }
    }

    /// A number for each row: zero where the row is null, or the column has no lead stream.
    pub fn numbers(&self) -> &[i64] {
        self.lead.get_or_init(|| vec![0; self.array.len()].into())
    }

    pub fn groups(&self) -> &Groups {
        self.groups.get_or_init(|| Groups::of(self.numbers()))
    }
}

/// The default scope has no parents.
#[derive(Clone, Default)]
pub(crate) struct Scope<'a> {
    pub parents: &'a [&'a Parent],
    /// The row of each item, unless item and row are one.
    rows: Option<Arc<Vec<u32>>>,
}

impl<'a> Scope<'a> {
    pub fn new(parents: &'a [&'a Parent]) -> Self {
        Self { parents, rows: None }
    }

    /// The scope of a stream whose items stand for the given items of this one.
    pub fn select<I: IntoIterator<Item = usize>>(&self, items: impl FnOnce() -> I) -> Self {
        if self.parents.is_empty() {
            return Self::default();
        }
        let rows = items().into_iter().map(|item| self.row(item) as u32).collect();
        Self { parents: self.parents, rows: Some(Arc::new(rows)) }
    }

    pub fn row(&self, item: usize) -> usize {
        self.rows.as_ref().map_or(item, |rows| rows[item] as usize)
    }

    /// The row of an item whose number comes from a block, and so may be out of range.
    pub fn checked_row(&self, item: usize) -> Option<usize> {
        match &self.rows {
            Some(rows) => rows.get(item).map(|&row| row as usize),
            None => (item < self.parents.first()?.array.len()).then_some(item),
        }
    }

    /// Reads the position of a parent.
    pub fn read_parent(&self, reader: &mut Reader) -> Result<usize> {
        let last = self.parents.len().checked_sub(1).ok_or(CodecError::Malformed("a stream names a missing parent"))?;
        reader.size(last)
    }

    /// A parent's number for each item.
    pub fn numbers(&self, parent: usize) -> Cow<'a, [i64]> {
        self.gather(self.parents[parent].numbers())
    }

    /// Each item's group among those that the parents `keys` tell apart, and a bound on the groups' ids.
    pub fn groups(&self, keys: &[usize], count: usize) -> (Cow<'a, [u32]>, usize) {
        let by_one = |&key: &usize| {
            let groups = self.parents[key].groups();
            (self.gather(&groups.ids), groups.len())
        };
        let by_both = |(left, _): (Cow<[u32]>, usize), (right, bound): (Cow<[u32]>, usize)| {
            let pair = |(&left, &right)| i64::from(left) * bound as i64 + i64::from(right);
            let groups = Groups::of(&left.iter().zip(right.iter()).map(pair).collect::<Vec<_>>());
            let bound = groups.len();
            (Cow::Owned(groups.ids), bound)
        };
        keys.iter().map(by_one).reduce(by_both).unwrap_or_else(|| (vec![0; count].into(), 1))
    }

    /// A parent's cell for each row.
    pub fn text(&self, parent: usize) -> Result<CellGetter<'a>> {
        text_of_rows(&self.parents[parent].array).ok_or(CodecError::Malformed("a parent holds no text"))
    }

    fn gather<T: Copy>(&self, by_row: &'a [T]) -> Cow<'a, [T]> {
        match &self.rows {
            Some(rows) => rows.iter().map(|&row| by_row[row as usize]).collect(),
            None => by_row.into(),
        }
    }
}
