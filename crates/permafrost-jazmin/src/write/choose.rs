//! Chooses the names and JAZMIN types of a new table's columns.

use std::collections::HashSet;

use arrow_schema::Schema;
use permafrost_model::{ErrorKind, Result, SettledTable, Table, map_in_order};

use crate::values::column::{Column, kinds_for};
use crate::values::convert::store;

/// Gives each column the best type that holds all of its values, which may take a pass over them.
pub fn choose_columns(rows: &dyn SettledTable, window: usize) -> Result<Vec<Column>> {
    let Table { schema, losses, .. } = rows.table();
    let names = unique_names(schema);
    let define = |position: usize, choice: usize| {
        let field = schema.field(position);
        let max_error = losses.iter().find(|loss| loss.column == *field.name()).map(|loss| loss.max_error);
        Column::define(field, kinds_for(field)[choice], names[position].clone(), position, max_error)
    };
    let mut columns = (0..names.len()).map(|position| define(position, 0)).collect::<Result<Vec<_>>>()?;
    let doubtful: Vec<usize> =
        (0..names.len()).filter(|&at| kinds_for(schema.field(at))[1] != columns[at].kind).collect();
    let survey = |number| {
        let (chunk, mut unfit) = (rows.chunk(number)?, Vec::new());
        for &position in &doubtful {
            match store(&columns[position], chunk.columns().column(position), || chunk.text(position)) {
                Err(error) if error.kind() == ErrorKind::Unfit => unfit.push(position),
                outcome => drop(outcome?),
            }
        }
        Ok(unfit)
    };
    let (chunks, mut unfit) = (if doubtful.is_empty() { 0 } else { rows.chunk_count() }, HashSet::new());
    map_in_order((0..chunks).map(Ok), window, survey, |found| {
        unfit.extend(found);
        Ok(())
    })?;
    for position in unfit {
        columns[position] = define(position, 1)?;
    }
    Ok(columns)
}

/// JAZMIN's names are neither empty nor repeated.
fn unique_names(schema: &Schema) -> Vec<String> {
    let all: HashSet<&String> = schema.fields().iter().map(|field| field.name()).collect();
    let mut seen = HashSet::new();
    let name = |(position, field): (usize, &arrow_schema::FieldRef)| {
        let mut name = field.name().clone();
        while name.is_empty() || !seen.insert(name.clone()) || (name != *field.name() && all.contains(&name)) {
            name = format!("{name}_{}", position + 1);
        }
        name
    };
    schema.fields().iter().enumerate().map(name).collect()
}
