//! The table of changes: its columns, its rows, and where it waits.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::interleave::interleave;
use arrow_select::take::take;
use permafrost_model::{ChunkTask, Feed, Result, Source, Table, null_array, record_batch};

use super::values::Encoder;
use super::{Change, Counts};
use crate::error::arrow;
use crate::write::{spool, task_of};
use crate::{Resources, TableReader};

const PREFIXES: [&str; 2] = ["old_", "new_"];

/// The position of a row on the old side, and that of its partner on the new. One of them may be missing.
pub(super) type Pair = [Option<usize>; 2];

/// Makes some rows of the table of changes, and counts the rows that it compares.
pub(super) type Task = Box<dyn FnOnce() -> Result<(RecordBatch, Counts)> + Send>;

/// How pairs of rows become the table of changes.
pub(super) struct Layout {
    pub(super) schema: SchemaRef,
    columns: Vec<Column>,
    /// All the columns whose values may differ within a pair.
    compared: Encoder,
    /// Each of those by itself, with its name.
    each_compared: Vec<(String, Encoder)>,
}

enum Column {
    Change,
    ChangedNames,
    /// A column's values from whichever side has the row.
    Either(usize),
    OneSide {
        column: usize,
        side: usize,
    },
}

impl Layout {
    /// `others` are the columns beside the key, and whether each side has them.
    pub(super) fn new(schema: &Schema, key: &[usize], others: &[(usize, [bool; 2])]) -> Result<Self> {
        let own = |column: usize| schema.field(column).clone().with_nullable(true);
        let either = |column: usize| (Column::Either(column), own(column));
        let mut columns = vec![(Column::Change, Field::new("_change", DataType::Utf8, false))];
        let mut compared = Vec::new();
        if key.is_empty() {
            columns.extend(others.iter().map(|(column, _)| either(*column)));
        } else {
            columns.extend(key.iter().copied().map(either));
            columns
                .push((Column::ChangedNames, Field::new("_columns", DataType::new_list(DataType::Utf8, true), true)));
            for &(column, sides) in others {
                let name = |side: usize| [PREFIXES[side], schema.field(column).name()].concat();
                let field = |side| (Column::OneSide { column, side }, own(column).with_name(name(side)));
                columns.extend((0..2).filter(|&side| sides[side]).map(field));
                compared.extend((sides == [true; 2]).then_some(column));
            }
        }
        let (columns, mut fields): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        // The tables may be tables of changes themselves.
        let mut names = HashSet::new();
        for field in &mut fields {
            while !names.insert(field.name().clone()) {
                field.set_name(format!("{}_", field.name()));
            }
        }
        let by_itself =
            |&column: &usize| Ok((schema.field(column).name().clone(), Encoder::new(schema, vec![column])?));
        Ok(Self {
            schema: Schema::new(fields).into(),
            columns,
            each_compared: compared.iter().map(by_itself).collect::<Result<_>>()?,
            compared: Encoder::new(schema, compared)?,
        })
    }

    /// A row for each pair that differs.
    pub(super) fn changes(&self, sides: &[RecordBatch; 2], mut pairs: Vec<Pair>) -> Result<(RecordBatch, Counts)> {
        let all = pairs.len();
        let (old, new) = (self.compared.encode(&sides[0])?, self.compared.encode(&sides[1])?);
        pairs.retain(|[before, after]| {
            before.zip(*after).is_none_or(|(before, after)| old.row(before) != new.row(after))
        });
        let mut counts = Counts { unchanged: (all - pairs.len()) as u64, ..Counts::default() };
        let changes = Vec::from_iter(pairs.iter().map(|&[before, after]| Change::between(before, after)));
        changes.iter().for_each(|&change| counts.count(change));

        let positions = [0, 1].map(|side| UInt64Array::from_iter(pairs.iter().map(|pair| Some(pair[side]? as u64))));
        let either = Vec::from_iter(pairs.iter().filter_map(|pair| (0..2).find_map(|side| Some((side, pair[side]?)))));
        let values = |column: &Column| match *column {
            Column::Change => {
                Ok(Arc::new(StringArray::from_iter_values(changes.iter().map(|own| own.name()))) as ArrayRef)
            }
            Column::ChangedNames => self.changed_names(sides, &pairs),
            Column::Either(column) => {
                interleave(&[sides[0].column(column), sides[1].column(column)], &either).map_err(arrow)
            }
            // Arrow looks at the first row even for a null.
            Column::OneSide { column, side } if sides[side].num_rows() == 0 => {
                Ok(null_array(sides[side].column(column).data_type(), pairs.len())?)
            }
            Column::OneSide { column, side } => take(sides[side].column(column), &positions[side], None).map_err(arrow),
        };
        if pairs.is_empty() {
            return Ok((RecordBatch::new_empty(self.schema.clone()), counts));
        }
        let columns = self.columns.iter().map(values).collect::<Result<_>>()?;
        Ok((record_batch(self.schema.clone(), columns, pairs.len()).map_err(arrow)?, counts))
    }

    /// Null for a row without a partner.
    fn changed_names(&self, sides: &[RecordBatch; 2], pairs: &[Pair]) -> Result<ArrayRef> {
        let is_whole = |pair: &Pair| pair.iter().all(Option::is_some);
        let changed = |side: usize| {
            let rows = pairs.iter().filter(|pair| is_whole(pair)).filter_map(|pair| Some(pair[side]? as u64));
            arrow_select::take::take_record_batch(&sides[side], &UInt64Array::from_iter_values(rows)).map_err(arrow)
        };
        let (old, new) = (changed(0)?, changed(1)?);
        let mut names = vec![Vec::new(); old.num_rows()];
        for (name, encoder) in &self.each_compared {
            let (before, after) = (encoder.encode(&old)?, encoder.encode(&new)?);
            (0..names.len())
                .filter(|&row| before.row(row) != after.row(row))
                .for_each(|row| names[row].push(Some(name)));
        }
        let mut names = names.into_iter();
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(pairs.iter().map(|pair| is_whole(pair).then(|| names.next())?));
        Ok(Arc::new(lists.finish()))
    }
}

/// The table of a temporary archive.
pub(super) fn bare_table(schema: SchemaRef) -> Table {
    let sources = vec![Source::default()];
    Table { name: "changes".to_owned(), schema, rows: 0, sources, losses: Vec::new(), partitioned_by: Vec::new() }
}

/// Runs the tasks that `next` gives, `window` at a time, and keeps their rows in a temporary archive.
pub(super) fn park(
    schema: SchemaRef,
    next: impl FnMut() -> Result<Option<Task>>,
    window: usize,
    resources: &Resources,
) -> Result<(TableReader, Counts)> {
    let mut feed = ChangeFeed { next, schema, window, counts: Arc::default() };
    Ok((spool(&mut feed, resources)?, feed.counts()))
}

struct ChangeFeed<F> {
    next: F,
    schema: SchemaRef,
    window: usize,
    counts: Arc<Mutex<Counts>>,
}

impl<F> ChangeFeed<F> {
    fn counts(&self) -> Counts {
        *self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F: FnMut() -> Result<Option<Task>>> Feed for ChangeFeed<F> {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        let Some(task) = (self.next)()? else { return Ok(None) };
        let counts = self.counts.clone();
        let run = move || {
            let (batch, own) = task()?;
            let mut all = counts.lock().unwrap_or_else(PoisonError::into_inner);
            all.added += own.added;
            all.removed += own.removed;
            all.changed += own.changed;
            all.unchanged += own.unchanged;
            Ok((batch.num_rows() > 0).then_some(batch))
        };
        let batches = std::iter::once_with(run).filter_map(Result::transpose);
        Ok(Some(Box::new(batches.flat_map(|batch: Result<RecordBatch>| task_of(0, || Ok(batch?.into()))))))
    }

    fn window(&self) -> usize {
        self.window
    }

    fn finish(&mut self) -> Result<Table> {
        let Counts { added, removed, changed, .. } = self.counts();
        let mut table = bare_table(self.schema.clone());
        table.rows = added + removed + changed;
        table.sources[0].rows = table.rows;
        Ok(table)
    }
}
