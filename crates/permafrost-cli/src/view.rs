//! Tables for people to read.

use std::io::{self, Write};

use arrow_array::{Array, RecordBatch};
use arrow_schema::Schema;
use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, ContentArrangement, Table};
use permafrost::{Result, display_text};

use crate::terminal::{escape, print_json};

/// The rows that a query shows in a terminal, unless it has a limit of its own.
pub const SCREEN_ROWS: usize = 100;
const MAX_CELL_CHARS: usize = 60;
const MIN_COLUMN_CHARS: usize = 10;

/// Prints rows under a header, with the columns at the positions in `right` aligned as numbers.
pub fn print_table(header: &[&str], right: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", lay_out(header, right, rows))?)
}

fn lay_out(header: &[&str], right: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    // Squeezed much further than this, wrapped cells are harder to read than long lines.
    let has_room = table.width().is_some_and(|width| usize::from(width) >= header.len() * MIN_COLUMN_CHARS);
    table.load_style(NOTHING).set_content_arrangement(if has_room {
        ContentArrangement::Dynamic
    } else {
        ContentArrangement::Disabled
    });
    table.set_header(header.iter().map(|name| escape(name)));
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| escape(cell)).collect::<Vec<_>>()));
    for (_, column) in table.column_iter_mut().enumerate().filter(|(at, _)| right.contains(at)) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

/// Prints up to `most` rows of a query, and tells whether there are more.
pub fn print_rows(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    most: usize,
    out: &mut dyn Write,
) -> Result<bool> {
    let mut rows = Vec::<Vec<String>>::new();
    for batch in batches {
        let batch = batch?;
        let (first, count) = (rows.len(), batch.num_rows().min(most.saturating_add(1) - rows.len()));
        rows.resize(first + count, Vec::new());
        for (column, field) in batch.slice(0, count).columns().iter().zip(schema.fields()) {
            let (text, nulls) = (display_text(column, field)?, column.logical_nulls());
            for (at, row) in rows[first..].iter_mut().enumerate() {
                row.push(if nulls.as_ref().is_some_and(|nulls| nulls.is_null(at)) {
                    "∅".to_owned()
                } else {
                    shorten(text.value(at))
                });
            }
        }
        if rows.len() > most {
            break;
        }
    }
    let header: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let right: Vec<usize> = (0..header.len()).filter(|&at| schema.field(at).data_type().is_numeric()).collect();
    let has_more = rows.len() > most;
    writeln!(out, "{}", lay_out(&header, &right, rows.into_iter().take(most)))?;
    Ok(has_more)
}

/// Prints a value on each line.
pub fn print_json_lines(values: impl IntoIterator<Item = serde_json::Value>) -> Result<()> {
    values.into_iter().try_for_each(print_json)
}

pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_CELL_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
