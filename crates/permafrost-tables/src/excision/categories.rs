//! The entries of dictionaries, which would outlive the rows that had them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, BooleanArray, RecordBatch, UInt64Array, make_array};
use arrow_data::ArrayData;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use permafrost_model::ranges::outside;
use permafrost_model::{Result, record_batch};

use super::listings::{listed_columns, unlist};
use super::take_rows;
use crate::TableError;
use crate::typed::nesting::child_fields;

/// Some values of dictionaries, of any column.
///
/// Batches often share one dictionary, so a value may lie in chunks that have no row with it. Those that no row ever
/// had are part of the data, such as the full scale of an ordered category, and stay.
#[derive(Clone, Debug, Default)]
pub struct Categories(HashSet<Vec<u8>>);

impl Categories {
    /// Whether a chunk of this schema has any.
    pub fn occur_in(schema: &Schema) -> bool {
        schema.fields().iter().any(|field| has_dictionary(field.data_type())) || !listed_columns(schema).is_empty()
    }

    /// Those that some `rows` of a batch have.
    pub fn in_rows(batch: &RecordBatch, rows: &[Range<usize>]) -> Result<Self> {
        let mut found = HashSet::new();
        let mut gather = |dictionary: &dyn AnyDictionaryArray| {
            let entries = entries_of(dictionary.values())?;
            let used = entries.iter().zip(used_entries(dictionary)).filter(|(_, is_used)| *is_used);
            found.extend(used.map(|(entry, _)| entry.data().to_vec()));
            Ok(dictionary.to_data())
        };
        let batch = take_rows(batch, rows)?;
        for column in batch.columns() {
            map_dictionaries(column.to_data(), &mut gather).map_err(TableError::from)?;
        }
        let listed = listed_columns(batch.schema_ref()).into_iter().map(|column| batch.column(column));
        for column in listed.filter(|column| !has_dictionary(column.data_type())) {
            found.extend(entries_of(column).map_err(TableError::from)?.iter().map(|entry| entry.data().to_vec()));
        }
        Ok(Self(found))
    }

    /// Those that the other rows have.
    pub fn outside_rows(batch: &RecordBatch, rows: &[Range<usize>]) -> Result<Self> {
        Self::in_rows(batch, &outside(rows, 0..batch.num_rows()))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the `others`.
    pub fn add(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// Leaves out the `others`.
    pub fn subtract(&mut self, others: &Self) {
        self.0.retain(|category| !others.0.contains(category));
    }

    /// The schema without them in the lists that its metadata has.
    pub fn unlisted_in(&self, schema: &SchemaRef) -> SchemaRef {
        if self.is_empty() { schema.clone() } else { unlist(schema, self).into() }
    }

    /// For each of the `values`, whether it is none of them.
    pub(super) fn spares(&self, values: &ArrayRef) -> Result<BooleanArray, ArrowError> {
        Ok(Vec::from_iter(entries_of(values)?.iter().map(|entry| !self.0.contains(entry.data()))).into())
    }

    pub(super) fn remove_from(&self, batch: &RecordBatch) -> Result<RecordBatch, TableError> {
        if self.is_empty() {
            return Ok(batch.clone());
        }
        let mut remove = |dictionary: &dyn AnyDictionaryArray| {
            let spared = self.spares(dictionary.values())?;
            let stays = spared.values().iter().zip(used_entries(dictionary));
            keep_entries(dictionary, stays.map(|(is_spared, is_used)| is_spared || is_used).collect())
        };
        let schema = self.unlisted_in(batch.schema_ref());
        let mut columns = Vec::new();
        for (column, field) in batch.columns().iter().zip(schema.fields()) {
            // A nested field's list is a part of the column's type.
            let column = make_array(map_dictionaries(column.to_data(), &mut remove)?);
            columns.push(arrow_cast::cast(&column, field.data_type())?);
        }
        Ok(record_batch(schema, columns, batch.num_rows())?)
    }
}

/// For text, whose dictionaries only save room.
pub(super) fn without_unused_entries(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.as_any_dictionary_opt() {
        Some(dictionary) => keep_entries(dictionary, used_entries(dictionary)).map(make_array),
        None => Ok(array),
    }
}

fn has_dictionary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Dictionary(..))
        || child_fields(data_type).iter().any(|child| has_dictionary(child.data_type()))
}

/// Changes each dictionary at any depth, the outer ones first.
fn map_dictionaries(
    data: ArrayData,
    change: &mut impl FnMut(&dyn AnyDictionaryArray) -> Result<ArrayData, ArrowError>,
) -> Result<ArrayData, ArrowError> {
    if !has_dictionary(data.data_type()) {
        return Ok(data);
    }
    let data = make_array(data.clone()).as_any_dictionary_opt().map_or(Ok(data), &mut *change)?;
    let children = data.child_data().iter().map(|child| map_dictionaries(child.clone(), change));
    let children = children.collect::<Result<_, _>>()?;
    data.into_builder().child_data(children).build()
}

fn entries_of(values: &ArrayRef) -> Result<Rows, ArrowError> {
    RowConverter::new(vec![SortField::new(values.data_type().clone())])?.convert_columns(std::slice::from_ref(values))
}

fn used_entries(dictionary: &dyn AnyDictionaryArray) -> Vec<bool> {
    let mut is_used = vec![false; dictionary.values().len()];
    if !is_used.is_empty() {
        let keys = dictionary.normalized_keys().into_iter().enumerate();
        keys.filter(|(row, _)| dictionary.keys().is_valid(*row)).for_each(|(_, key)| is_used[key] = true);
    }
    is_used
}

/// The entries keep their order, which may be their rank.
fn keep_entries(dictionary: &dyn AnyDictionaryArray, stays: Vec<bool>) -> Result<ArrayData, ArrowError> {
    let positions = stays.iter().scan(0, |next, &stays| Some(std::mem::replace(next, *next + u64::from(stays))));
    let positions: ArrayRef = Arc::new(UInt64Array::from_iter_values(positions));
    let keys = arrow_select::take::take(&positions, dictionary.keys(), None)?;
    let keys = arrow_cast::cast(&keys, dictionary.keys().data_type())?.to_data();
    let values = arrow_select::filter::filter(dictionary.values(), &BooleanArray::from(stays))?.to_data();
    keys.into_builder().data_type(dictionary.data_type().clone()).child_data(vec![values]).build()
}
