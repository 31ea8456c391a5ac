//! Answers a query, by running a task for each chunk that it may need.

use std::cell::Cell;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};
use permafrost_model::{Result, map_in_order, map_in_order_waiting};

use super::export::RowSource;
use super::plan::ScanPlan;
use super::{ScanTask, batch_of};
use crate::relay::relay;
use crate::resources::REMOTE_LANES;

/// Each task in flight may hold a file open.
const MAX_OPEN_ARCHIVES: usize = 64;

/// A query that has been checked against a table. Clones share it.
#[derive(Clone)]
pub struct Scan(pub(super) Arc<ScanPlan>);

/// Rows that match. Text may be a dictionary.
pub(super) struct Matches {
    pub(super) columns: Vec<ArrayRef>,
    pub(super) rows: usize,
}

impl Scan {
    /// The schema of its batches.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.schema
    }

    /// The rows in order, a chunk at a time. No batch is empty, and none follows an error.
    ///
    /// A few chunks are decoded ahead, on other threads, until the iterator is dropped.
    pub fn batches(self) -> impl Iterator<Item = Result<RecordBatch>> + Send {
        self.relayed(ScanPlan::to_batch)
    }

    /// Does as [`batches`](Self::batches) does, and `convert`s each on the thread that decoded it.
    ///
    /// Text that a chunk stores as a dictionary comes as one, with keys of 32 bits, so that it is not copied for each row.
    pub fn converted_batches<T: Send + 'static>(
        self,
        convert: impl Fn(RecordBatch) -> Result<T> + Send + Sync + 'static,
    ) -> impl Iterator<Item = Result<T>> + Send {
        self.relayed(move |plan, matches| convert(matches.with_dictionaries(&plan.schema)?))
    }

    fn relayed<T: Send + 'static>(
        self,
        prepare: impl Fn(&ScanPlan, &Matches) -> Result<T> + Send + Sync + 'static,
    ) -> Box<dyn Iterator<Item = Result<T>> + Send> {
        let count = self.task_count();
        let produce =
            move |send: &mut dyn FnMut(T) -> Result<()>| self.run(|matches| prepare(&self.0, matches), send).map(drop);
        if count > 1 {
            return Box::new(relay(produce));
        }
        // One chunk leaves nothing to do ahead.
        Box::new(std::iter::once(produce).filter_map(|produce| {
            let mut only = None;
            let mut keep = |item| {
                only = Some(item);
                Ok(())
            };
            produce(&mut keep).map(|()| only).transpose()
        }))
    }

    /// All the [`batches`](Self::batches) at once.
    pub fn read_all(self) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        let keep = |batch| {
            batches.push(batch);
            Ok(())
        };
        self.run(|matches| self.0.to_batch(matches), keep)?;
        Ok(batches)
    }

    /// Divides it into at most `count` scans that can run side by side, in the memory and with the threads of one.
    ///
    /// The chunks are dealt out in turn, so that each scan gets some of any stretch that a filter leaves. A scan with a
    /// limit stays whole.
    pub fn divide(&self, count: usize) -> Vec<Self> {
        let count = count.min(self.task_count());
        if count <= 1 || self.0.limit < u64::MAX {
            return vec![self.clone()];
        }
        (0..count).map(|part| Self(Arc::new(self.0.part(part, count)))).collect()
    }

    /// The one loop over tasks, with as many in flight as the memory holds.
    pub(super) fn drive<T: Send>(
        &self,
        tasks: impl Iterator<Item = Result<ScanTask>>,
        work: impl Fn(ScanTask) -> Result<T> + Sync,
        consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let ScanPlan { outlines, table_schema, columns, filter, resources, parts, .. } = &*self.0;
        let chunk_bytes = outlines.iter().map(|outline| outline.chunk_bytes).max().unwrap_or(0);
        let window = resources.window(chunk_bytes).min(if outlines.len() > 1 { MAX_OPEN_ARCHIVES } else { usize::MAX });
        if !outlines.iter().any(|outline| outline.is_remote) {
            return map_in_order(tasks, window.div_ceil(*parts), work, consume);
        }
        // A column may bring along one that it is coded by.
        let read = 2 * (columns.len() + filter.as_ref().map_or(0, |filter| filter.columns().len()));
        let all = table_schema.fields().len().max(1);
        let fitting = resources.fitting(chunk_bytes / all as u64 * read.min(all) as u64);
        map_in_order_waiting(tasks, fitting.min(REMOTE_LANES).max(window).div_ceil(*parts), work, consume)
    }

    pub(crate) fn task_count(&self) -> usize {
        self.0.shares.iter().map(|share| share.chunks.len()).sum()
    }
}

impl RowSource for &Scan {
    fn run<T: Send>(
        self,
        prepare: impl Fn(&Matches) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<u64> {
        let ScanPlan { limit, resources, .. } = &*self.0;
        let left = Cell::new(*limit);
        resources.progress.begin("thawing", Some(self.task_count() as u64));
        let read = |task: ScanTask| task.matches()?.map(|matches| Ok((prepare(&matches)?, matches))).transpose();
        let mut tasks = self.tasks();
        self.drive(std::iter::from_fn(|| (left.get() > 0).then(|| tasks.next())?), read, |found| {
            resources.progress.advance(1);
            let Some((prepared, matches)) = found.filter(|_| left.get() > 0) else { return Ok(()) };
            let rows = (matches.rows as u64).min(left.get()) as usize;
            left.set(left.get() - rows as u64);
            consume(if rows < matches.rows { prepare(&matches.first(rows))? } else { prepared })
        })?;
        Ok(limit - left.get())
    }
}

impl ScanPlan {
    pub(super) fn to_batch(&self, matches: &Matches) -> Result<RecordBatch> {
        batch_of(&self.schema, &matches.columns, matches.rows)
    }
}

impl Matches {
    fn first(&self, rows: usize) -> Self {
        Self { columns: self.columns.iter().map(|column| column.slice(0, rows)).collect(), rows }
    }

    /// A batch of these fields, except that text that came as a dictionary stays one.
    pub(super) fn with_dictionaries(&self, fields: &Schema) -> Result<RecordBatch> {
        let retyped =
            |(field, column): (&FieldRef, &ArrayRef)| Field::clone(field).with_data_type(column.data_type().clone());
        let fields = Vec::from_iter(fields.fields().iter().zip(&self.columns).map(retyped));
        batch_of(&Arc::new(Schema::new(fields)), &self.columns, self.rows)
    }
}
