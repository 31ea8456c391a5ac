//! The columns that a table had before an append, and what the new rows make of them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use permafrost_model::{Job, Result, Source, Statistics};
use permafrost_tables::{Format, TextNotice, continue_schema, extend_schema};

use crate::TableReader;

pub(super) struct Committed {
    schema: SchemaRef,
    bounds: Vec<Statistics>,
    /// The columns in which the new text has values.
    filled: Arc<Mutex<HashSet<String>>>,
}

impl Committed {
    pub(super) fn of(stored: &TableReader) -> Result<Self> {
        let (table, mut bounds) = (stored.table(), stored.bounds()?);
        // Only in delimited text can `NA` turn out to be a null. Anywhere else it is a string for good.
        let delimited = [Format::Csv, Format::Tsv].map(|format| format.to_string());
        let is_delimited = |source: &Source| source.exact && delimited.contains(&source.format);
        if table.sources.is_empty() || !table.sources.iter().all(is_delimited) {
            let text = bounds.iter_mut().zip(table.schema.fields()).filter(|(_, field)| field.data_type().is_string());
            text.for_each(|(bounds, _)| *bounds = Statistics::default());
        }
        Ok(Self { schema: table.schema.clone(), bounds, filled: Arc::default() })
    }

    /// Each column, with the bounds of its values.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&Field, Statistics)> {
        self.schema.fields().iter().map(AsRef::as_ref).zip(self.bounds.iter().cloned())
    }

    /// Notes the columns that a job of text fills.
    pub(super) fn watch(&self, job: Job) -> Job {
        let filled = self.filled.clone();
        Box::new(job.inspect(move |chunk| {
            let fields = chunk.iter().flat_map(|chunk| chunk.batch.columns.schema_ref().fields());
            let names = fields.filter(|field| !field.data_type().is_null()).map(|field| field.name().clone());
            filled.lock().unwrap_or_else(PoisonError::into_inner).extend(names);
        }))
    }

    /// The schema after new text, whose jobs were all watched. A column that the text left empty keeps its type.
    pub(super) fn with_text(&self, text: &Schema, notices: &[TextNotice]) -> Result<Schema> {
        let filled = self.filled.lock().unwrap_or_else(PoisonError::into_inner);
        let stored: HashSet<_> = self.schema.fields().iter().map(|field| field.name()).collect();
        let fields = text.fields().iter().map(|field| match field.name() {
            name if stored.contains(name) && !filled.contains(name) => Field::new(name, DataType::Null, true).into(),
            _ => field.clone(),
        });
        continue_schema(&self.schema, &self.bounds, &Schema::new(fields.collect::<Vec<_>>()), notices)
    }

    /// The schema after rows that bring their own types.
    pub(super) fn with_typed(&self, typed: &Schema) -> Result<Schema> {
        Ok(extend_schema(&self.schema, &self.bounds, typed)?)
    }
}
