//! Rows that wait for their table's final types: in memory while there is room, and then in a temporary archive.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use arrow_schema::SchemaRef;
use permafrost_model::{Batch, Cancel, Chunk, Feed, Job, Projection, Result, Source, Table, map_in_order_within};
use permafrost_tables::typed::{ChunkLimits, size_of_rows};
use permafrost_tables::{Conformer, Stored};

use super::feed::{Feeder, Rows, job_of, spool};
use crate::read::batch_of;
use crate::{Resources, TableReader};

/// What an array takes in memory beside its values, which counts where chunks are tiny.
const BYTES_PER_ARRAY: usize = 256;

/// A table that has been read to its end.
pub(super) struct Parked {
    pub(super) table: Arc<Table>,
    /// Those that have rows.
    pub(super) chunks: Vec<ParkedChunk>,
}

/// Its memory is free again once it is dropped.
pub(super) struct ParkedChunk {
    table: Arc<Table>,
    cancel: Cancel,
    /// Its position among the table's sources.
    pub(super) source: usize,
    /// Its own, which may lack columns of the table's.
    pub(super) schema: SchemaRef,
    place: Place,
}

enum Place {
    Memory(Batch),
    Disk(TableReader, usize),
}

/// A chunk's values in the table's types, and the way to how they were spelled.
pub(super) struct Conformed {
    pub(super) columns: RecordBatch,
    conformer: Conformer,
    projection: Projection,
    batch: Batch,
}

impl Parked {
    /// Keeps the first chunks in `room` bytes of memory. Which those are does not depend on the threads.
    pub(super) fn new(rows: &mut dyn Rows, room: usize, resources: &Resources, limits: ChunkLimits) -> Result<Self> {
        let (mut held, mut surplus, used) = (Vec::new(), Vec::new(), Cell::new(0_usize));
        let feed = RefCell::new(Feeder::new(rows, resources, limits));
        let jobs = std::iter::from_fn(|| (used.get() <= room).then(|| feed.borrow_mut().next_job().transpose())?);
        let run = |job: Job| job.map(|chunk| checked(chunk?)).collect::<Result<Vec<_>>>();
        map_in_order_within(
            jobs,
            || feed.borrow().window(),
            run,
            |chunks| {
                for (source, batch) in chunks {
                    used.set(used.get().saturating_add(size_in_memory(&batch)));
                    if used.get() <= room { &mut held } else { &mut surplus }.push((source, batch));
                }
                Ok(())
            },
        )?;

        let held_rows = held.iter().map(|(_, batch)| batch.columns.num_rows() as u64).sum();
        let (table, disk) = if surplus.is_empty() {
            (Arc::new(rows.finish()?), None)
        } else {
            let disk = spool(&mut Rest { surplus: surplus.into_iter(), rows, held_rows }, resources, limits)?;
            (Arc::new(Table { rows: held_rows + disk.table().rows, ..disk.table().clone() }), Some(disk))
        };
        let mut chunks = Vec::new();
        let mut add = |source, schema, place| {
            chunks.push(ParkedChunk { table: table.clone(), cancel: resources.cancel.clone(), source, schema, place });
        };
        for (source, batch) in held.into_iter().filter(|(_, batch)| batch.columns.num_rows() > 0) {
            add(source, batch.columns.schema(), Place::Memory(batch));
        }
        if let Some(disk) = disk {
            for (index, chunk) in disk.chunks()?.iter().enumerate().filter(|(_, chunk)| chunk.rows > 0) {
                add(chunk.source, chunk.schema.clone(), Place::Disk(disk.clone(), index));
            }
        }
        Ok(Self { table, chunks })
    }
}

/// A batch that stays in memory is not encoded, but must still give back its source.
fn checked(Chunk { batch, source, check }: Chunk) -> Result<(usize, Batch)> {
    check(&batch).map(|()| (source, batch))
}

fn size_in_memory(batch: &Batch) -> usize {
    let streams = batch.spelling.iter().flat_map(|spelling| spelling.columns.iter().flatten().chain(&spelling.records));
    let spelling: usize =
        streams.map(|stream| BYTES_PER_ARRAY + stream.to_data().get_slice_memory_size().unwrap_or(0)).sum();
    size_of_rows(&batch.columns).saturating_add(spelling + (batch.columns.num_columns() + 1) * BYTES_PER_ARRAY)
}

/// The rows for which there was no room.
struct Rest<'a> {
    /// Those that had been read by then.
    surplus: std::vec::IntoIter<(usize, Batch)>,
    rows: &'a mut dyn Rows,
    held_rows: u64,
}

impl Rows for Rest<'_> {
    fn next_job(&mut self) -> Result<Option<Job>> {
        match self.surplus.next() {
            Some((source, batch)) => Ok(Some(job_of(source, || Ok(batch)))),
            None => self.rows.next_job(),
        }
    }

    fn width(&self) -> usize {
        self.rows.width()
    }

    fn finish(&mut self) -> Result<Table> {
        self.rows.finish().map(|table| Table { rows: table.rows - self.held_rows, ..table })
    }
}

impl ParkedChunk {
    pub(super) fn load(&self) -> Result<Conformed> {
        self.cancel.check()?;
        let stored = match &self.place {
            Place::Memory(batch) => batch.clone(),
            Place::Disk(disk, index) => disk.read_whole(*index)?,
        };
        Conformed::new(stored, &self.table.schema, self.table.sources.get(self.source))
    }
}

impl Conformed {
    pub(super) fn new(batch: Batch, schema: &SchemaRef, source: Option<&Source>) -> Result<Self> {
        let conformer = Conformer::new(schema.clone(), batch.columns.schema(), source);
        let projection = Projection { columns: (0..batch.columns.num_columns()).collect(), spelling: true };
        let all = Vec::from_iter(0..schema.fields().len());
        let columns = conformer.columns(&Stored { projection: &projection, batch: &batch }, &all)?;
        Ok(Self { columns: batch_of(schema, &columns, batch.columns.num_rows())?, conformer, projection, batch })
    }

    /// A column's cells as their source spelled them, if that is known.
    pub(super) fn spelled(&self, column: usize) -> Result<Option<StringArray>> {
        self.conformer.spelled(&Stored { projection: &self.projection, batch: &self.batch }, column)
    }
}
