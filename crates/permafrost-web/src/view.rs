//! The rows that the grid scrolls through, of which only those in sight are decoded.

use std::ops::Range;

use arrow_array::{Array, RecordBatch};
use permafrost::{Predicate, Query, Result, Scan, ScanTask, TableReader, display_text};
use permafrost_model::{Recent, find_column};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{ViewerError, problem};

/// A chunk is decoded in bands of this many columns, since a sparse table with thousands would not fit in memory.
const BAND_COLUMNS: usize = 16;
/// Enough for a screen across the border of two chunks, in any two or three bands.
const KEPT_BANDS: usize = 6;

/// Some rows of a table.
#[derive(Deserialize)]
pub(crate) struct Selection {
    pub(crate) table: usize,
    /// A condition as `--where` takes it.
    condition: Option<String>,
    /// The path of the file that the rows come from.
    source: Option<String>,
}

/// The cells that the page asks for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Window {
    first: u64,
    count: usize,
    columns: Vec<usize>,
    /// Longer cells are cut, and end in an ellipsis.
    most_chars: usize,
}

impl Selection {
    /// A scan of the columns at these positions, or else of all.
    pub(crate) fn scan(&self, table: &TableReader, columns: Option<&[usize]>) -> Result<Scan> {
        let names = columns.map(|columns| columns.iter().map(|&column| name_of(table, column)).collect());
        table.scan(&Query { columns: names.transpose()?, ..self.query()? })
    }

    fn query(&self) -> Result<Query> {
        let filter = self.condition.as_deref().map(Predicate::from_sql).transpose()?;
        Ok(Query { filter, source: self.source.clone(), ..Query::default() })
    }
}

/// The name by which a query gets this column. It fails where that would get an earlier one.
fn name_of(table: &TableReader, column: usize) -> Result<String> {
    let schema = &table.table().schema;
    let name = schema.fields().get(column).ok_or(ViewerError::NoSuch("column"))?.name().clone();
    if find_column(schema, &name)? == column { Ok(name) } else { Err(ViewerError::SharedName(name).into()) }
}

pub(crate) struct View {
    table: TableReader,
    query: Query,
    /// One for each chunk. They read only what the condition needs.
    counters: Vec<ScanTask>,
    /// The number of selected rows up to the end of each chunk that has been counted.
    ends: Vec<u64>,
    /// By chunk and first column.
    bands: Recent<(usize, usize), RecordBatch>,
}

impl View {
    /// Reads no rows, so those that match a condition have yet to be counted.
    pub(crate) fn new(table: TableReader, selection: &Selection) -> Result<Self> {
        let query = selection.query()?;
        let counters = selection.scan(&table, Some(&[]))?.tasks().collect::<Result<_>>()?;
        let mut view = Self { table, query, counters, ends: Vec::new(), bands: Recent::new(KEPT_BANDS) };
        if view.query.filter.is_none() {
            for chunk in 0..view.counters.len() {
                view.add_count(view.counters[chunk].rows());
            }
        }
        Ok(view)
    }

    /// The rows so far, and how far counting has come.
    pub(crate) fn tally(&self) -> Value {
        json!({ "rows": self.counted_rows(), "counted": self.ends.len(), "chunks": self.counters.len() })
    }

    /// Counts on until one chunk has been read, so that the page can ask for rows in between.
    pub(crate) fn count_more(&mut self) -> Result<Value> {
        while let Some(task) = self.counters.get(self.ends.len()) {
            if task.may_match()? {
                let rows = task.read()?.map_or(0, |batch| batch.num_rows());
                self.add_count(rows);
                break;
            }
            self.add_count(0);
        }
        Ok(self.tally())
    }

    fn counted_rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    fn add_count(&mut self, rows: usize) {
        self.ends.push(self.counted_rows().saturating_add(rows as u64));
    }

    /// The window's cells by column, as far as its first row's chunk goes. A chunk that cannot be read gives a
    /// `problem` in their place, which leaves the other chunks in sight.
    pub(crate) fn rows(&self, window: &Window) -> Result<Value> {
        let chunk = self.ends.partition_point(|&end| end <= window.first);
        let end = *self.ends.get(chunk).ok_or(ViewerError::NoSuch("row"))?;
        let start = chunk.checked_sub(1).map_or(0, |before| self.ends[before]);
        let first = (window.first - start) as usize;
        let count = window.count.min((end - window.first) as usize);
        let read = |&column: &usize| self.cells(chunk, column, first..first + count, window.most_chars);
        Ok(match window.columns.iter().map(read).collect::<Result<Value>>() {
            Ok(columns) => json!({ "count": count, "columns": columns }),
            Err(error) => json!({ "count": count, "problem": problem(&error) }),
        })
    }

    fn cells(&self, chunk: usize, column: usize, rows: Range<usize>, most_chars: usize) -> Result<Value> {
        let first_column = column - column % BAND_COLUMNS;
        let band = self.bands.get_or_load((chunk, first_column), || self.read_band(chunk, first_column))?;
        let values = band.columns().get(column - first_column).filter(|values| rows.end <= values.len());
        let values = values.ok_or(ViewerError::NoSuch("cell"))?.slice(rows.start, rows.len());
        let text = display_text(&values, band.schema_ref().field(column - first_column))?;
        let nulls = values.logical_nulls();
        let is_present = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        Ok((0..rows.len()).map(|row| is_present(row).then(|| cut(text.value(row), most_chars))).collect())
    }

    fn read_band(&self, chunk: usize, first_column: usize) -> Result<RecordBatch> {
        let end = self.table.table().schema.fields().len().min(first_column + BAND_COLUMNS);
        let columns = Vec::from_iter(first_column..end);
        // Columns that share a name can be had only with all others.
        let names = columns.iter().map(|&column| name_of(&self.table, column).ok()).collect::<Option<_>>();
        let query = Query { columns: names, ..self.query.clone() };
        let task = self.table.scan(&query)?.tasks().nth(chunk).ok_or(ViewerError::NoSuch("chunk"))??;
        let batch = task.read()?.ok_or(ViewerError::NoSuch("row"))?;
        match query.columns {
            Some(_) => Ok(batch),
            None => Ok(batch.project(&columns).map_err(|_| ViewerError::NoSuch("column"))?),
        }
    }
}

fn cut(text: &str, most_chars: usize) -> String {
    text.char_indices().nth(most_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
