//! Merges new rows into a table that is being rewritten, in place of the old ones with the same keys.

use std::collections::BTreeSet;

use permafrost_model::{Result, SettledTable};

use super::piece::{Rows, SortKey};
use super::shape::Shape;
use super::source::Input;
use crate::JazminError;
use crate::layout::catalog::Kind;
use crate::values::column::Column;
use crate::values::key::KeyForm;

/// Rows that join a table as it is rewritten, in their place if it is sorted and at its end otherwise.
pub struct Upsert<'a> {
    /// The rows, which are held in memory.
    pub rows: &'a dyn SettledTable,
    /// The columns by which a new row replaces the old ones with the same values. With none, all are inserted.
    ///
    /// It is an error to replace a row that has a value in a column which the new rows lack.
    pub key: &'a [String],
}

/// Takes the replaced rows out of each batch, and puts in the new ones that belong there.
pub struct Merger<'a> {
    shape: &'a Shape,
    key: Vec<usize>,
    new_keys: BTreeSet<SortKey<'static>>,
    /// The columns that the new rows do not have.
    lacking: Vec<usize>,
    /// The new rows that have no place yet, in the table's order.
    pub rest: Rows,
    pub replaced: u64,
}

impl<'a> Merger<'a> {
    /// `None` where there are no new rows.
    pub fn new(shape: &'a Shape, upsert: Upsert<'_>) -> Result<Option<Self>> {
        let key = upsert.key.iter().map(|name| shape.key_column(name)).collect::<Result<Vec<_>>>()?;
        let input = Input::appended(shape, upsert.rows)?;
        let lacking = input.lacking();
        if let Some(&column) = key.iter().find(|column| lacking.contains(column) && upsert.rows.chunk_count() > 0) {
            let problem = "is a key, but the new rows do not have it";
            return Err(JazminError::BadLayout { column: shape.name(column), problem }.into());
        }
        let parts = (0..upsert.rows.chunk_count()).map(|number| input.load(number)).collect::<Result<Vec<_>>>()?;
        if parts.is_empty() {
            return Ok(None);
        }
        let rest = sorted(shape, Rows::concat(&parts)?)?;
        let owned = |key: SortKey<'_>| key.into_iter().map(|cell| cell.map(KeyForm::into_owned)).collect();
        let new_keys: BTreeSet<_> = rest.keys(shape, &key).map(owned).filter(|_| !key.is_empty()).collect();
        if !key.is_empty() && new_keys.len() < rest.count {
            return Err(JazminError::RepeatedKey.into());
        }
        Ok(Some(Self { shape, key, new_keys, lacking, rest, replaced: 0 }))
    }

    pub fn merge(&mut self, old: Rows) -> Result<Rows> {
        let (shape, new_keys): (_, &BTreeSet<SortKey<'_>>) = (self.shape, &self.new_keys);
        let kept = old.take(
            old.keys(shape, &self.key).enumerate().filter(|(_, key)| !new_keys.contains(key)).map(|(row, _)| row),
        )?;
        let values = |rows: &Rows, column: usize| rows.count - rows.columns[column].null_count();
        if let Some(&column) = self.lacking.iter().find(|&&column| values(&kept, column) < values(&old, column)) {
            return Err(JazminError::Erasure(shape.name(column)).into());
        }
        self.replaced += (old.count - kept.count) as u64;
        let Some(last) = old.keys(shape, &shape.sorted_by).last() else { return Ok(kept) };
        let due = self.rest.keys(shape, &shape.sorted_by).take_while(|key| *key < last).count();
        let merged = Rows::concat(&[kept, self.rest.slice(0..due)])?;
        self.rest = self.rest.slice(due..self.rest.count);
        sorted(shape, merged)
    }
}

/// Equal rows keep their order.
fn sorted(shape: &Shape, rows: Rows) -> Result<Rows> {
    let mut order: Vec<_> = rows.keys(shape, &shape.sorted_by).zip(0..).collect();
    order.sort();
    rows.take(order.into_iter().map(|(_, row)| row))
}

impl Shape {
    fn key_column(&self, name: &String) -> Result<usize> {
        let is_key =
            |column: &Column| column.definition.name == *name && column.kind.is_ordered() && column.kind != Kind::Float;
        let problem = "must be in the table, and hold integers, decimals, text, times or booleans, to serve as a key";
        let unfit = |problem| JazminError::BadLayout { column: name.clone(), problem };
        let position = self.columns.iter().position(is_key).ok_or_else(|| unfit(problem))?;
        if self.columns[position].is_spelled() {
            return Err(unfit("is held as text, in which equal values may differ, so it cannot serve as a key").into());
        }
        Ok(position)
    }
}
