//! A catalog's three tables. Each row begins with where its archive is now, and goes on with what was learnt of it.

use std::collections::{BTreeMap, HashMap};
use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use permafrost_model::Result;

use super::Known;
use super::description::{Column, Description, VERSION, counts, flags, seconds, texts};
use super::visit::Visit;
use crate::error::arrow;
use crate::{Archive, Input, OperationError, Query, TypedRows};

const TABLES: [&str; 3] = ["archives", "files", "columns"];
/// In each table's metadata, so that no other archive is ever replaced as a catalog.
const MARK: (&str, &str) = ("permafrost.catalog", "1");
const ARCHIVE: &str = "archive";

pub(super) fn to_inputs(visits: &BTreeMap<String, Visit>) -> Result<Vec<Input>> {
    let to_input = |(table, name): (usize, &str)| {
        let schema = schema_of(table);
        let mut batches = Vec::new();
        for (archive, visit) in visits {
            for learnt in &visit.description.rows[table] {
                let columns = present_columns(table, archive, visit, learnt.num_rows()).into_iter();
                let columns = columns.map(|(_, column)| column).chain(learnt.columns().iter().cloned());
                batches.push(Ok(RecordBatch::try_new(schema.clone(), columns.collect()).map_err(arrow)?));
            }
        }
        Ok(Input::Rows { name: name.to_owned(), rows: TypedRows { schema, batches: Box::new(batches.into_iter()) } })
    };
    TABLES.into_iter().enumerate().map(to_input).collect()
}

/// The columns that each run writes anew.
fn present_columns(table: usize, archive: &str, visit: &Visit, rows: usize) -> Vec<Column> {
    let mut columns = vec![
        (ARCHIVE, texts(repeat_n(Some(archive), rows))),
        ("state", texts(repeat_n(Some(visit.state.name()), rows))),
        ("storage_class", texts(repeat_n(visit.outside.storage_class.as_ref(), rows))),
    ];
    if table == 0 {
        columns.extend([
            ("bytes", counts(repeat_n(visit.outside.bytes, rows))),
            ("modified", seconds(repeat_n(visit.outside.modified, rows))),
            ("up_to_date", flags(repeat_n(Some(visit.is_current()), rows))),
        ]);
    }
    columns
}

fn schema_of(table: usize) -> SchemaRef {
    let blank = Visit::missing(Description::unknown());
    let present = present_columns(table, "", &blank, 0).into_iter();
    let present = present.map(|(name, column)| Arc::new(Field::new(name, column.data_type().clone(), true)));
    let fields = Vec::from_iter(present.chain(blank.description.rows[table][0].schema_ref().fields().iter().cloned()));
    Schema::new_with_metadata(fields, HashMap::from([(MARK.0.to_owned(), MARK.1.to_owned())])).into()
}

/// What an earlier run wrote.
pub(super) fn read(catalog: &Archive) -> Result<Known> {
    let no_catalog = || catalog.locate(OperationError::NoCatalog);
    let readers = catalog.tables()?;
    let is_own =
        |table: usize| readers[table].table().name == TABLES[table] && readers[table].schema == schema_of(table);
    if readers.len() != TABLES.len() || !(0..TABLES.len()).all(is_own) || catalog.has_tree()? {
        return Err(no_catalog());
    }
    let (mut known, blank) = (Known::new(), Description::unknown());
    for (table, reader) in readers.iter().enumerate() {
        let width = reader.schema.fields().len();
        let learnt_columns = Vec::from_iter(width - blank.rows[table][0].num_columns()..width);
        for batch in reader.scan(&Query::default())?.batches() {
            let batch = batch?;
            let learnt = batch.project(&learnt_columns).map_err(arrow)?;
            let names = Vec::from_iter(batch.column(0).as_string::<i32>());
            let mut start = 0;
            for run in names.chunk_by(|a, b| a == b) {
                let (name, rows) = (run[0].ok_or_else(no_catalog)?, learnt.slice(start, run.len()));
                start += run.len();
                if let Some(versions) = rows.column_by_name(VERSION) {
                    let version = versions.as_string::<i32>().iter().next().flatten().map(str::to_owned);
                    known.insert(name.to_owned(), Description { version, rows: Default::default() });
                }
                known.get_mut(name).ok_or_else(no_catalog)?.rows[table].push(rows);
            }
        }
    }
    Ok(known)
}
