//! The file that each row of a table came from, and the columns that follow from its path.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Schema};
use permafrost_model::{Batch, Projection, Result, Table};
use permafrost_tables::{ChunkPlace, Conformer, FROM_PATH_KEY, Stored, is_mixed};

use super::hive::{is_from_path, key_values};
use super::{Entry, Tree, shown};
use crate::error::arrow;
use crate::{OperationError, Place, TableReader};

/// The hidden column of every table.
pub const SOURCE_COLUMN: &str = "_source";
/// Its mark, by which it is told from a real column of that name.
const WHOLE_PATH: &str = "path";

pub(crate) fn source_field() -> Field {
    let mark = HashMap::from([(FROM_PATH_KEY.to_owned(), WHOLE_PATH.to_owned())]);
    Field::new(SOURCE_COLUMN, DataType::Utf8, true).with_metadata(mark)
}

/// For each source of a table, the files that its rows came from.
pub(crate) struct Owners {
    table: Arc<Table>,
    tree: Arc<Tree>,
    /// In order, each with the position of its entry. Empty for a source that goes by its own name.
    runs: Vec<Vec<(Range<u64>, usize)>>,
    /// Stands for the source of a table that records none.
    archive_name: String,
}

/// Some rows of a source, and their file.
pub(crate) struct Run<'a> {
    pub(crate) source: usize,
    pub(crate) rows: Range<u64>,
    pub(crate) path: Cow<'a, str>,
    /// `None` where the source is a file by itself.
    pub(crate) entry: Option<&'a Entry>,
}

impl Owners {
    pub(crate) fn read(reader: &TableReader) -> Result<Self> {
        let table = reader.shared_table().clone();
        // A salvage may have lost the marks of its sources.
        let has_files = table.sources.iter().any(|source| source.is_listed()) || reader.archive.summary().partial;
        let tree = if has_files { reader.archive.tree()? } else { Arc::default() };
        let mut runs = vec![Vec::new(); table.sources.len()];
        for (position, entry) in tree.entries.iter().enumerate() {
            for span in entry.rows.iter().filter(|span| span.source.table as usize == reader.index()) {
                let rows = span.first_row..span.first_row.saturating_add(span.rows);
                runs.get_mut(span.source.source as usize)
                    .into_iter()
                    .for_each(|runs| runs.push((rows.clone(), position)));
            }
        }
        for (runs, source) in runs.iter_mut().zip(&table.sources) {
            runs.sort_unstable_by_key(|(rows, _)| (rows.start, rows.end));
            // After a salvage the rows that are left have other numbers, unless their source is whole.
            let end = runs.iter().try_fold(0, |end, (rows, _)| (rows.start == end).then_some(rows.end));
            match &mut runs[..] {
                _ if end == Some(source.rows) => {}
                [(only, entry)] if source.name == shown(&tree.entries[*entry].path) => *only = 0..source.rows,
                _ => runs.clear(),
            }
        }
        let archive_name = reader.archive.place().map(Place::base_name).unwrap_or_default();
        Ok(Self { table, tree, runs, archive_name })
    }

    /// All of the table, in order.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.table.sources.iter().enumerate().flat_map(|(source, own)| self.runs_in(source, 0..own.rows))
    }

    /// The runs that touch some rows of a source, cut to those.
    pub(crate) fn runs_in(&self, source: usize, rows: Range<u64>) -> impl Iterator<Item = Run<'_>> {
        let runs = self.runs.get(source).map_or(&[][..], Vec::as_slice);
        let name = self.table.sources.get(source).map_or(&self.archive_name, |source| &source.name);
        let whole = runs.is_empty().then(|| Run { source, rows: rows.clone(), path: name.into(), entry: None });
        let Range { start, end } = rows;
        let touched = runs[runs.partition_point(|(own, _)| own.end < start)..].iter();
        let listed = touched.take_while(move |(own, _)| own.start <= end).map(move |(own, position)| {
            let entry = &self.tree.entries[*position];
            Run { source, rows: own.start.max(start)..own.end.min(end), path: shown(&entry.path), entry: Some(entry) }
        });
        whole.into_iter().chain(listed)
    }

    /// The table's own field for a column that comes from the paths, if it does.
    pub(crate) fn own_field(table: &Table, wanted: &Field) -> Option<Field> {
        if wanted.metadata().get(FROM_PATH_KEY).is_some_and(|mark| mark == WHOLE_PATH) {
            return Some(source_field());
        }
        let mut keys = table.schema.fields().iter().rev().take_while(|field| is_from_path(field));
        keys.find(|key| key.name() == wanted.name()).map(|key| key.as_ref().clone())
    }

    /// The values of such a column in a chunk, as `wanted`: one for each run, and the number of rows of each.
    pub(crate) fn values(&self, wanted: &Field, own: &Field, place: ChunkPlace, rows: u64) -> Result<PathColumn> {
        if self.table.sources.get(place.source).is_some_and(is_mixed) {
            return Err(OperationError::SourcesAreMixed.into());
        }
        let runs = self.runs_in(place.source, place.first_row..place.first_row.saturating_add(rows));
        let runs = Vec::from_iter(runs.filter(|run| !run.rows.is_empty()));
        let paths = runs.iter().map(|run| run.path.as_ref());
        let values = match *own == source_field() {
            true => Arc::new(StringArray::from_iter_values(paths)),
            false => key_values(own, paths),
        };
        let lengths = runs.iter().map(|run| (run.rows.end - run.rows.start) as usize).collect();
        Ok(PathColumn { values: conform(values, wanted)?, lengths })
    }
}

/// Among several archives, a key may have a wider type than in its own.
fn conform(values: ArrayRef, wanted: &Field) -> Result<ArrayRef> {
    if values.data_type() == wanted.data_type() {
        return Ok(values);
    }
    let batch = Batch::from(RecordBatch::try_from_iter([(wanted.name(), values)]).map_err(arrow)?);
    let conformer = Conformer::new(Schema::new(vec![wanted.clone()]).into(), batch.columns.schema(), None);
    let projection = Projection { columns: vec![0], spelling: false };
    Ok(conformer.columns(&Stored { projection: &projection, batch: &batch }, &[0])?.remove(0))
}

/// A column that changes only from one file to the next.
pub(crate) struct PathColumn {
    pub(crate) values: ArrayRef,
    pub(crate) lengths: Vec<usize>,
}

impl PathColumn {
    /// With a cell for each row. Text comes as a dictionary.
    pub(crate) fn spread(self) -> Result<ArrayRef> {
        let runs = (0..).zip(self.lengths).flat_map(|(run, length)| std::iter::repeat_n(run, length));
        if *self.values.data_type() == DataType::Utf8 && self.values.null_count() == 0 {
            let keys = arrow_array::Int32Array::from_iter_values(runs.map(|run: u32| run as i32));
            return Ok(Arc::new(arrow_array::DictionaryArray::try_new(keys, self.values).map_err(arrow)?));
        }
        arrow_select::take::take(&self.values, &UInt32Array::from_iter_values(runs), None).map_err(arrow)
    }
}
