//! An index of pandas that counts its rows, and so is stored as a start and a step in the metadata, not as a column.
//!
//! That is only true of one source's rows in their order. A table of several has a column for it, which no chunk
//! holds: its values are computed from each chunk's own metadata.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use permafrost_model::Result;
use serde_json::Value;

use super::pandas::{self, PandasUnion};
use crate::column::reading::{with_words, words};
use crate::{ChunkPlace, TableError};

/// The name that pandas gives the column of an index which has none.
pub(super) const UNNAMED: &str = "__index_level_0__";
/// The word that marks such a column.
const WORD: &str = "range-index";

pub(crate) struct RangeIndex {
    /// Its name in pandas, or null.
    pub(super) label: Value,
    column: String,
    start: i64,
    step: i64,
}

impl RangeIndex {
    /// The index of a source with this schema, if it has one that fits its number of `rows`.
    pub(crate) fn of(schema: &Schema, rows: u64) -> Option<Self> {
        let description = pandas::description(schema)?;
        let [range] = description["index_columns"].as_array()?.as_slice() else { return None };
        let start = range["start"].as_i64().filter(|_| range["kind"] == "range")?;
        let step = range["step"].as_i64().filter(|step| *step != 0)?;
        let span = (i128::from(range["stop"].as_i64()?) - i128::from(start)) * i128::from(step.signum());
        if span.max(0).unsigned_abs().div_ceil(step.unsigned_abs().into()) != u128::from(rows) {
            return None;
        }
        let name = range["name"].as_str().filter(|name| schema.fields().find(name).is_none());
        Some(Self { label: range["name"].clone(), column: name.unwrap_or(UNNAMED).to_owned(), start, step })
    }

    /// The index, unless it only counts the rows from 0.
    pub(super) fn worth_keeping(schema: &Schema, rows: u64) -> Option<Self> {
        let says_more = |index: &Self| !index.label.is_null() || index.start != 0 || index.step != 1;
        Self::of(schema, rows).filter(says_more).filter(|index| schema.fields().find(&index.column).is_none())
    }

    pub(crate) fn field(&self) -> Field {
        marked(&Field::new(&self.column, DataType::Int64, false))
    }

    /// Its values for `rows` rows from `first_row` on.
    pub(crate) fn values(&self, first_row: u64, rows: usize) -> Int64Array {
        // Each lies between the start and the stop, so only a step on the way can wrap.
        let value = |row: u64| self.start.wrapping_add((row as i64).wrapping_mul(self.step));
        Int64Array::from_iter_values((0..rows as u64).map(|row| value(first_row.wrapping_add(row))))
    }
}

/// A table's schema with a column for the index of its `sources`, each given with its rows, if it lacks one.
///
/// With `needs_name`, an index that has no name gets none.
pub fn with_range_index(table: &Schema, sources: &[(SchemaRef, u64)], needs_name: bool) -> Option<Schema> {
    let mut fields = Vec::from_iter(table.fields().iter().map(|field| field.as_ref().clone()));
    let indexes = sources.iter().filter_map(|(schema, rows)| RangeIndex::worth_keeping(schema, *rows));
    for index in indexes.filter(|index| !(needs_name && index.label.is_null())) {
        if fields.iter().all(|field| *field.name() != index.column) {
            fields.push(index.field().with_nullable(sources.len() > 1));
        }
    }
    if fields.len() == table.fields().len() {
        return None;
    }
    let mut frames = PandasUnion::default();
    for (schema, rows) in sources {
        frames.add(schema, *rows);
    }
    let mut metadata = table.metadata().clone();
    metadata.insert(pandas::KEY.to_owned(), frames.settle(&fields)?);
    Some(Schema::new(fields).with_metadata(metadata))
}

/// A chunk at this `place` with its source's index as a column, if the `table` has one for that. The range holds only
/// for as long as the source has all its rows.
pub fn with_index_column(chunk: RecordBatch, place: ChunkPlace, table: &Schema) -> Result<RecordBatch> {
    let own = chunk.schema();
    let is_shown = |index: &RangeIndex| table.field_with_name(&index.column).is_ok_and(is_marked);
    let index = RangeIndex::of(&own, place.source_rows).filter(is_shown);
    let Some(index) = index.filter(|index| own.fields().find(&index.column).is_none()) else { return Ok(chunk) };
    let described = with_range_index(&own, &[(own.clone(), place.source_rows)], false);
    let fields = Vec::from_iter(own.fields().iter().cloned().chain([unmarked(&index.field()).into()]));
    let schema = Schema::new_with_metadata(fields, described.as_ref().unwrap_or(&own).metadata().clone());
    let values: ArrayRef = Arc::new(index.values(place.first_row, chunk.num_rows()));
    Ok(RecordBatch::try_new(schema.into(), [chunk.columns(), &[values]].concat()).map_err(TableError::from)?)
}

pub(crate) fn is_marked(field: &Field) -> bool {
    words(field).any(|word| word == WORD)
}

pub(super) fn marked(field: &Field) -> Field {
    with_words(field.clone(), words(field).filter(|word| *word != WORD).chain([WORD]))
}

pub(super) fn unmarked(field: &Field) -> Field {
    with_words(field.clone(), words(field).filter(|word| *word != WORD))
}
