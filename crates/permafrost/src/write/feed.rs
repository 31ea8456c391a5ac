//! Hands rows to a container's writer, after parking them if it needs their final types.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use permafrost_io::v2;
use permafrost_model::{ArchiveWriter, Batch, Chunk, Feed, Job, Level, Result, SettledTable, Table};
use permafrost_tables::typed::ChunkLimits;

use super::parked::Parked;
use super::settled::Settled;
use crate::compare::check_same_batch;
use crate::spool::Spool;
use crate::{Archive, Keys, Progress, Resources, TableReader};

/// However few its rows, a column in flight takes about the memory that this much source does.
const COLUMN_BYTES: usize = 3 << 10;

/// One table's rows, in a single pass.
pub(crate) trait Rows {
    fn next_job(&mut self) -> Result<Option<Job>>;

    /// The number of columns for which the last job was cut.
    fn width(&self) -> usize;

    /// The table as a whole, once every job has run.
    fn finish(&mut self) -> Result<Table>;
}

pub(crate) struct Feeder<'a> {
    rows: &'a mut dyn Rows,
    resources: Resources,
    limits: ChunkLimits,
    /// The greatest width so far.
    width: usize,
    chunks: Arc<AtomicUsize>,
}

impl<'a> Feeder<'a> {
    pub(crate) fn new(rows: &'a mut dyn Rows, resources: &Resources, limits: ChunkLimits) -> Self {
        Self { rows, resources: resources.clone(), limits, width: 0, chunks: Arc::default() }
    }

    /// How many chunks the writer has been handed.
    pub(crate) fn chunks(&self) -> usize {
        self.chunks.load(Ordering::Relaxed)
    }
}

impl Feed for Feeder<'_> {
    fn next_job(&mut self) -> Result<Option<Job>> {
        self.resources.cancel.check()?;
        let job = self.rows.next_job()?;
        self.width = self.width.max(self.rows.width());
        let chunks = self.chunks.clone();
        let count = move |_: &Result<Chunk>| _ = chunks.fetch_add(1, Ordering::Relaxed);
        Ok(job.map(|job| Box::new(job.inspect(count)) as Job))
    }

    fn window(&self) -> usize {
        self.resources.window(self.limits.bytes_for(self.width).max(self.width * COLUMN_BYTES) as u64)
    }

    fn finish(&mut self) -> Result<Table> {
        self.rows.finish()
    }

    fn settle(&mut self) -> Result<Box<dyn SettledTable>> {
        let room = self.resources.set_aside(self.limits.bytes);
        let parked = Parked::new(self.rows, room, &self.resources, self.limits)?;
        let table = Settled::new(parked, self.resources.progress.clone());
        self.chunks.store(table.chunk_count(), Ordering::Relaxed);
        Ok(Box::new(table))
    }
}

/// Stores rows in a temporary archive, from which they can be read in their final types and in any order.
pub(crate) fn spool(rows: &mut dyn Rows, resources: &Resources, limits: ChunkLimits) -> Result<TableReader> {
    let object = Spool::capture(|sink| {
        let options = v2::Options { level: Level::Fast, parity_percent: 0, ..v2::Options::default() };
        let mut writer = Box::new(v2::Writer::new(sink, options)?);
        writer.write_table(&mut Feeder::new(rows, resources, limits))?;
        writer.finish().map(drop)
    })?;
    let resources = Resources { progress: Progress::default(), ..resources.clone() };
    Archive::from_object(object, &Keys::default())?.with_resources(resources).table(None)
}

/// A job that makes one batch, which must then read back as it is.
pub(crate) fn job_of(source: usize, make: impl FnOnce() -> Result<Batch> + Send + 'static) -> Job {
    Box::new(std::iter::once_with(move || {
        let batch = make()?;
        let given = batch.clone();
        Ok(Chunk { batch, source, check: Box::new(move |decoded| check_same_batch(&given, decoded)) })
    }))
}
