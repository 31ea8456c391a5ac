//! Tables to freeze, and short ways to freeze and thaw them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, UInt32Array};
use bytes::Bytes;
use permafrost_crypto::{Key, Keyring};
use permafrost_model::{
    ArchiveReader, Batch, Chunk, ChunkTask, Feed, Level, Projection, Result, Source, Spelling, Table,
};
use permafrost_store::{Appendable, MemorySink, Object, Sink};

use super::disk::Disk;
use crate::v2::{Appender, Options, Reader, Writer, repair};

/// Batches with their sources' positions.
pub struct Batches {
    pub pending: std::vec::IntoIter<(usize, Batch)>,
    pub table: Table,
}

impl Batches {
    /// A table with one source.
    pub fn new(name: &str, batches: &[Batch]) -> Self {
        let schema =
            batches.first().map_or_else(|| arrow_schema::Schema::empty().into(), |batch| batch.columns.schema());
        let (sources, losses, partitioned_by) = Default::default();
        Self::after(&Table { name: name.into(), schema, rows: 0, sources, losses, partitioned_by }, batches)
    }

    /// One more source for `table`.
    pub fn after(table: &Table, batches: &[Batch]) -> Self {
        let (mut table, source) = (table.clone(), table.sources.len());
        let rows = batches.iter().map(|batch| batch.columns.num_rows() as u64).sum();
        table.rows += rows;
        table.sources.push(Source {
            name: format!("day-{source}.csv"),
            format: "csv".into(),
            bytes: rows * 20,
            sha256: permafrost_format::v2::digest(&source.to_le_bytes()),
            rows,
            other_lines: 1,
            exact: true,
            notes: vec![1, 2, 3],
            stored: None,
        });
        Self { pending: batches.iter().map(|batch| (source, batch.clone())).collect::<Vec<_>>().into_iter(), table }
    }
}

impl Feed for Batches {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        Ok(self.pending.next().map(|(source, batch)| {
            let original = batch.clone();
            let check = Box::new(move |decoded: &Batch| {
                assert_eq!(*decoded, original);
                Ok(())
            });
            Box::new(std::iter::once(Ok(Chunk { batch, source, check }))) as ChunkTask
        }))
    }

    fn window(&self) -> usize {
        3
    }

    fn may_repeat(&self) -> bool {
        true
    }

    fn finish(&mut self) -> Result<Table> {
        Ok(self.table.clone())
    }
}

/// Numbers that do not compress.
pub fn noise(seed: u64) -> impl Iterator<Item = u64> {
    (0..).map(move |index: u64| {
        let digest = permafrost_format::v2::digest(&[seed.to_le_bytes(), index.to_le_bytes()].concat());
        u64::from_le_bytes(*digest.first_chunk().unwrap())
    })
}

/// Independent columns of about 8 bytes a row each.
pub fn numbers(seed: u64, columns: u64, rows: usize) -> Batch {
    let column = |index| Arc::new(Int64Array::from_iter_values(noise(seed << 16 | index).take(rows).map(|n| n as i64)));
    let columns = (0..columns).map(|index| (format!("reading_{index}"), column(index) as ArrayRef));
    RecordBatch::try_from_iter(columns).unwrap().into()
}

/// A stored block, an inline one and a spelling.
pub fn readings(seed: u64, rows: usize) -> Batch {
    let stations = StringArray::from_iter_values((0..rows).map(|row| ["Vostok Station", "Concordia"][row % 2]));
    let columns = [("reading", numbers(seed, 1, rows).columns.column(0).clone()), ("station_name", Arc::new(stations))];
    let stream = |value| vec![Arc::new(UInt32Array::from(vec![value])) as ArrayRef];
    let spelling = Spelling { records: stream(seed as u32), columns: vec![stream(7), Vec::new()] };
    Batch { columns: RecordBatch::try_from_iter(columns).unwrap(), spelling: Some(spelling) }
}

pub fn key(byte: u8) -> Keyring {
    Key::from_bytes([byte; 32]).into()
}

pub fn fast() -> Options {
    Options { level: Level::Fast, ..Options::default() }
}

pub fn object(bytes: &[u8]) -> Arc<dyn Object> {
    Arc::new(Bytes::copy_from_slice(bytes))
}

/// What `write` commits.
pub fn committed<T>(write: impl FnOnce(Box<dyn Sink>) -> Result<T>) -> Result<(Vec<u8>, T)> {
    let sink = MemorySink::default();
    let outcome = write(Box::new(sink.clone()));
    assert_eq!(outcome.is_ok(), sink.committed().is_some());
    outcome.map(|outcome| (sink.committed().unwrap().into(), outcome))
}

pub fn write(sink: Box<dyn Sink>, batches: &[Batch], options: Options, stripe_len: Option<usize>) -> Result<u64> {
    let mut writer = Box::new(Writer::new(sink, options)?);
    stripe_len.into_iter().for_each(|length| writer.assembler.as_mut().unwrap().stripes.set_stripe_len(length));
    writer.write_table(&mut Batches::new("ice", batches))?;
    writer.finish()
}

pub fn freeze(batches: &[Batch], options: Options) -> Vec<u8> {
    let (archive, length) = committed(|sink| write(sink, batches, options, None)).unwrap();
    assert_eq!(archive.len() as u64, length);
    archive
}

/// An archive whose stripes hold only `stripe_len` bytes.
pub fn freeze_striped(batches: &[Batch], options: Options, stripe_len: usize) -> Vec<u8> {
    committed(|sink| write(sink, batches, options, Some(stripe_len))).unwrap().0
}

pub fn append_to(file: Box<dyn Appendable>, batches: &[Batch], keys: &Keyring) -> Result<u64> {
    let mut appender = Box::new(Appender::open(file, keys)?);
    appender.extend_table(0, &mut Batches::after(&appender.reader().tables()?[0], batches))?;
    appender.finish()
}

pub fn append(archive: &[u8], batches: &[Batch], keys: &Keyring) -> Vec<u8> {
    let disk = Disk::holding(archive);
    append_to(Box::new(disk.clone()), batches, keys).unwrap();
    disk.bytes()
}

/// Appends `batch` as a source with that date.
pub fn append_on(stored: Option<i64>, archive: &[u8], batch: Batch, keys: &Keyring) -> Vec<u8> {
    let disk = Disk::holding(archive);
    let mut appender = Box::new(Appender::open(Box::new(disk.clone()), keys).unwrap());
    let mut feed = Batches::after(&appender.reader().tables().unwrap()[0], &[batch]);
    feed.table.sources.last_mut().unwrap().stored = stored;
    appender.extend_table(0, &mut feed).unwrap();
    appender.finish().unwrap();
    disk.bytes()
}

pub fn repaired(archive: Arc<dyn Object>) -> Result<Vec<u8>> {
    committed(|sink| repair(archive, &[], sink)).map(|(bytes, _)| bytes)
}

/// `archive` with every bit of `range` inverted.
pub fn hurt(archive: &[u8], range: Range<usize>) -> Vec<u8> {
    let mut hurt = archive.to_vec();
    hurt[range].iter_mut().for_each(|byte| *byte = !*byte);
    hurt
}

/// Where each chunk of the first table is stored.
pub fn places(archive: &[u8], keys: &Keyring) -> Vec<Range<usize>> {
    let reader = Reader::open(object(archive), keys).unwrap();
    reader.chunks(0).unwrap().iter().map(|chunk| chunk.position.start as usize..chunk.position.end as usize).collect()
}

pub fn open(archive: &[u8]) -> Reader {
    Reader::open(object(archive), &Keyring::default()).unwrap()
}

pub fn batches_of(reader: &dyn ArchiveReader, table: usize) -> Result<Vec<Batch>> {
    let chunks = reader.chunks(table)?.iter().enumerate();
    chunks.map(|(index, chunk)| reader.read_chunk(table, index, &Projection::whole(chunk))).collect()
}

pub fn thaw(archive: &[u8], keys: &Keyring) -> Result<Vec<Batch>> {
    batches_of(crate::open(object(archive), keys)?.as_ref(), 0)
}
