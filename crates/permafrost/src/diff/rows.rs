//! Sorts the rows of both sides, and walks them together to find the partner of each.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_row::{OwnedRow, Rows};
use permafrost_model::{ChunkTask, Feed, Result, map_in_order};
use permafrost_tables::display_text;
use permafrost_tables::typed::ChunkLimits;

use super::Counts;
use super::changes::{Layout, Pair, bare_table, park};
use super::columns::Plan;
use super::values::{Encoder, canonical};
use crate::relay::relay;
use crate::write::{Budget, sort};
use crate::{OperationError, Progress, Resources, Scan, ScanTask, TableReader};

/// Sorted rows come in batches that keep all threads busy, and of which several fit in a cache.
const BATCH_ROWS: usize = 1 << 14;
const BATCH_BYTES: usize = 4 << 20;

/// The sorted rows of one side, and how far they have been walked.
struct Cursor {
    batches: Box<dyn Iterator<Item = Result<(RecordBatch, Rows)>>>,
    /// `None` at the end.
    current: Option<(RecordBatch, Rows)>,
    row: usize,
    /// The columns that must not repeat, if any.
    key: Vec<usize>,
    last_key: Option<OwnedRow>,
    side: &'static str,
}

/// Returns the table of changes.
pub(super) fn compare(plan: Plan, resources: &Resources) -> Result<(TableReader, Counts)> {
    let schema = plan.scans[0].schema().clone();
    // With no shared column, one side has no rows.
    let choices = [plan.key.clone(), plan.shared(), Vec::from_iter(0..schema.fields().len())];
    let by = choices.into_iter().find(|columns| !columns.is_empty()).unwrap_or_default();
    let keys = Arc::new(Encoder::new(&schema, by.clone())?);
    let layout = Arc::new(Layout::new(&schema, &plan.key, &plan.others)?);

    let tasks = plan.scans.iter().map(Scan::task_count).sum::<usize>();
    resources.progress.begin("comparing", Some(tasks as u64));
    let cursor = |scan: &Scan, side| Cursor {
        batches: Box::new(sorted(scan.clone(), by.clone(), keys.clone(), plan.chunk_bytes, resources.clone())),
        current: None,
        row: 0,
        key: plan.key.clone(),
        last_key: None,
        side,
    };
    let mut old = cursor(&plan.scans[0], "old");
    let mut new = cursor(&plan.scans[1], "new");
    old.load()?;
    new.load()?;
    let empty = RecordBatch::new_empty(schema);
    let next = || {
        if old.current.is_none() && new.current.is_none() {
            return Ok(None);
        }
        let starts = [old.row, new.row];
        let pairs = pair_up(&mut old, &mut new);
        let batches = [old.walked(starts[0], &empty)?, new.walked(starts[1], &empty)?];
        let layout = layout.clone();
        Ok(Some(Box::new(move || layout.changes(&batches, pairs)) as _))
    };
    park(layout.schema.clone(), next, resources.window(BATCH_BYTES as u64 * 2), resources)
}

/// The rows of a side in order, with their keys. Each side may take half the memory.
fn sorted(
    scan: Scan,
    by: Vec<usize>,
    keys: Arc<Encoder>,
    chunk_bytes: u64,
    resources: Resources,
) -> impl Iterator<Item = Result<(RecordBatch, Rows)>> {
    relay(move |send| {
        let progress = resources.progress.clone();
        let mut resources =
            Resources { memory: resources.memory.map(|all| all / 2), progress: Progress::default(), ..resources };
        let limits = ChunkLimits::new(BATCH_ROWS, resources.chunk_bytes(BATCH_BYTES));
        let room = resources.set_aside(limits.bytes);
        let window = resources.window(chunk_bytes);
        let budget = Budget { resources, limits };
        let load = move |task: ScanTask| {
            progress.advance(1);
            task.read()?.as_ref().map(canonical).transpose()
        };
        let mut sorted = sort(scan.tasks(), load, window, bare_table(scan.schema().clone()), by, room, &budget)?;
        let window = sorted.window();
        let with_keys = |batch: RecordBatch| keys.encode(&batch).map(|keys| (batch, keys));
        let run = |task: ChunkTask| task.map(|chunk| with_keys(chunk?.batch.columns)).collect::<Result<Vec<_>>>();
        let tasks = std::iter::from_fn(|| sorted.next_task().transpose());
        map_in_order(tasks, window, run, |batches| batches.into_iter().try_for_each(&mut *send))
    })
}

/// Walks on until a side's batch ends. The rows count from where the walk began.
fn pair_up(old: &mut Cursor, new: &mut Cursor) -> Vec<Pair> {
    let starts = [old.row, new.row];
    let mut pairs = Vec::new();
    while !old.is_spent() && !new.is_spent() {
        let order = match (&old.current, &new.current) {
            (Some((_, before)), Some((_, after))) => before.row(old.row).cmp(&after.row(new.row)),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        pairs.push([order.is_le().then(|| old.step() - starts[0]), order.is_ge().then(|| new.step() - starts[1])]);
    }
    pairs
}

impl Cursor {
    fn step(&mut self) -> usize {
        self.row += 1;
        self.row - 1
    }

    fn is_spent(&self) -> bool {
        self.current.as_ref().is_some_and(|(batch, _)| self.row == batch.num_rows())
    }

    /// The rows from `start` up to where it stands. If those end a batch, it goes on to the next.
    fn walked(&mut self, start: usize, empty: &RecordBatch) -> Result<RecordBatch> {
        let walked =
            self.current.as_ref().map_or_else(|| empty.clone(), |(batch, _)| batch.slice(start, self.row - start));
        if self.is_spent() {
            self.load()?;
        }
        Ok(walked)
    }

    fn load(&mut self) -> Result<()> {
        self.row = 0;
        self.current = self.batches.next().transpose()?;
        let Some((batch, keys)) = self.current.as_ref().filter(|_| !self.key.is_empty()) else { return Ok(()) };
        let mut last = self.last_key.as_ref().map(OwnedRow::row);
        let Some(row) = keys.iter().position(|key| last.replace(key) == Some(key)) else {
            self.last_key = last.map(|key| key.owned());
            return Ok(());
        };
        let mut parts = Vec::new();
        for &column in &self.key {
            let (field, cell) = (batch.schema_ref().field(column), batch.column(column).slice(row, 1));
            let text = display_text(&cell, field)?;
            parts.push(match cell.logical_null_count() {
                0 => format!("{} = {:?}", field.name(), text.value(0)),
                _ => format!("{} = null", field.name()),
            });
        }
        Err(OperationError::RepeatedKey { key: parts.join(", "), side: self.side }.into())
    }
}
