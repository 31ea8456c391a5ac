//! The list of files and the plain bytes, forged around the tables of a fixture.
//!
//! An input is a byte for `exercise`, a byte that chooses the fixture, and then parts. Each starts with a tag below.

mod rows;

use std::sync::{Arc, LazyLock};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use bytes::Bytes;
use permafrost::{Archive, CompactOptions, FileKind, Keyring, Keys, Level, Place, Query, StoredFile, ThawOptions};
use permafrost_format::v2::digest;
use permafrost_io::v2::files::{self, Role};
use permafrost_io::v2::{Feature, Options, Reader, Writer};
use permafrost_model::{ArchiveReader, Batch, Chunk, ChunkTask, Feed, Projection, Result, Table};
use permafrost_predictors::v2::Encoding;
use permafrost_store::MemorySink;

use crate::operations::{count, exercise, with_choices};
use crate::parts::{self, tagged};
use crate::samples::committed;

/// A row of the list, or one of the plain bytes, as [`rows`] spells them.
const ENTRY: u8 = b'E';
const BLOCK: u8 = b'B';

const FIXTURES: [&str; 8] = [
    "folder",
    "folder-hive",
    "folder-rebuilt",
    "folder-repacked",
    "folder-replaced",
    "folder-bytes-lzma2",
    "folder-bytes-bwt",
    "files-named-documents",
];

/// Each fixture's tables, with their chunks.
static SAMPLES: LazyLock<Vec<Vec<TableFeed>>> = LazyLock::new(|| {
    let tables = |reader: Reader| (0..reader.tables().unwrap().len()).map(|at| TableFeed::of(&reader, at)).collect();
    FIXTURES.map(open_fixture).map(tables).into()
});

pub fn run(input: &[u8]) -> bool {
    let [choice, fixture, input @ ..] = input else { return false };
    let Ok(file) = forge(&SAMPLES[usize::from(*fixture) % SAMPLES.len()], &parts::split(input)) else { return false };
    let archive = Archive::from_object(Arc::new(file.clone()), &Keys::default()).unwrap();
    let listed = Vec::from_iter(archive.files().into_iter().flatten());
    listed.iter().for_each(|file| thaw(&archive, file, &listed));
    for table in archive.tables().unwrap() {
        let with_paths = Query { columns: Some(vec!["_source".into()]), ..Query::default() };
        assert!(count(&table, &with_paths).is_none_or(|rows| rows == table.table().rows), "a row has no path, or two");
        count(&table, &Query { source: Some("*".into()), ..Query::default() });
    }
    if choice % 8 == 6 {
        compact(&file);
    }
    exercise(&file, *choice)
}

/// What comes back as a file's own bytes must have the listed length and digest.
fn thaw(archive: &Archive, file: &StoredFile, listed: &[StoredFile]) {
    let thawed = |path: &str| {
        let sink = MemorySink::default();
        let query = Query { source: Some(path.into()), ..Query::default() };
        let options = ThawOptions { query, ..ThawOptions::default() };
        permafrost::thaw_into(archive, Box::new(sink.clone()), &options).ok().and_then(|_| sink.committed())
    };
    let name = file.name();
    let _ = file.to_json(None, 0);
    let is_alone = listed.iter().filter(|other| other.name().starts_with(&*name)).count() == 1;
    if let Some(bytes) = thawed(&name).filter(|_| file.kind == FileKind::File && file.exact && is_alone) {
        assert_eq!((bytes.len() as u64, Some(digest(&bytes))), (file.bytes, file.sha256), "{name}");
    }
    name.strip_suffix(".gz").map(thawed);
    name.ends_with(".zip").then(|| thawed(&format!("{name}/note.txt")));
}

fn compact(file: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("archive");
    std::fs::write(&path, file).unwrap();
    let _ = permafrost::compact(&Place::from(&path), &CompactOptions::default());
}

fn forge(tables: &[TableFeed], parts: &[&[u8]]) -> Result<Bytes> {
    let with_tag = |tag: u8| parts.iter().filter_map(move |part| part.strip_prefix(&[tag]));
    let sink = MemorySink::default();
    let options = Options { level: Level::Fast, parity_percent: 0, ..Options::default() };
    let mut writer = Writer::new(Box::new(sink.clone()), options)?;
    for feed in tables {
        writer.write_table(&mut match Role::of(&feed.table.schema) {
            Some(Role::List) => feed.with_chunks(vec![rows::list(&Vec::from_iter(with_tag(ENTRY)))]),
            Some(Role::Bytes) => feed.with_chunks(with_tag(BLOCK).map(rows::block).collect()),
            None => feed.clone(),
        })?;
    }
    writer.declare(Feature::Files);
    writer.finish()?;
    Ok(sink.committed().unwrap())
}

/// A table, and the chunks that are still to be written, each with its source.
#[derive(Clone)]
struct TableFeed {
    table: Table,
    chunks: std::vec::IntoIter<(Batch, usize)>,
}

impl TableFeed {
    fn of(reader: &Reader, table: usize) -> Self {
        let chunks = reader.chunks(table).unwrap().iter().enumerate().map(|(at, chunk)| {
            let whole = Projection { columns: (0..chunk.schema.fields().len()).collect(), spelling: true };
            (reader.read_chunk(table, at, &whole).unwrap(), chunk.source)
        });
        Self { table: reader.tables().unwrap()[table].clone(), chunks: Vec::from_iter(chunks).into_iter() }
    }

    fn with_chunks(&self, chunks: Vec<RecordBatch>) -> Self {
        let mut table = Table { rows: chunks.iter().map(|chunk| chunk.num_rows() as u64).sum(), ..self.table.clone() };
        table.sources.iter_mut().for_each(|source| source.rows = table.rows);
        Self { table, chunks: Vec::from_iter(chunks.into_iter().map(|chunk| (chunk.into(), 0))).into_iter() }
    }
}

impl Feed for TableFeed {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        let chunk = self.chunks.next().map(|(batch, source)| Chunk { batch, source, check: Box::new(|_| Ok(())) });
        Ok(chunk.map(|chunk| Box::new(std::iter::once(Ok(chunk))) as ChunkTask))
    }

    fn window(&self) -> usize {
        1
    }

    fn finish(&mut self) -> Result<Table> {
        Ok(self.table.clone())
    }
}

fn open_fixture(name: &str) -> Reader {
    let file = Bytes::from(committed(&format!("fixtures/2/{name}.permafrost")));
    Reader::open(Arc::new(file), &Keyring::default()).unwrap()
}

/// A fixture's own list and blocks. Blocks that are `unpacked` let mutations reach the recipes in them.
fn seed(fixture: usize, unpacked: bool) -> Vec<u8> {
    let reader = open_fixture(FIXTURES[fixture]);
    let mut entries = Vec::new();
    let mut parts = Vec::new();
    for (table, feed) in SAMPLES[fixture].iter().enumerate() {
        for (chunk, (batch, _)) in feed.chunks.clone().enumerate() {
            match Role::of(&feed.table.schema) {
                Some(Role::List) => entries.extend(files::from_batch(&batch.columns).unwrap()),
                Some(Role::Bytes) => {
                    let place = files::locate_block(&reader, table, chunk).unwrap();
                    let plain = files::read_block(&reader, table, chunk, &place).unwrap();
                    let stored = [&[0, Encoding::Stored as u8], &plain[..]].concat();
                    let packed = if unpacked { &stored } else { batch.columns["packed"].as_binary::<i32>().value(0) };
                    parts.push(tagged(BLOCK, rows::spell_block(place, packed)));
                }
                None => {}
            }
        }
    }
    parts.extend(rows::spell_list(&entries).into_iter().map(|row| tagged(ENTRY, row)));
    tagged(fixture as u8, parts::join(&parts))
}

pub fn seeds() -> Vec<Vec<u8>> {
    with_choices([false, true].into_iter().flat_map(|unpacked| (0..FIXTURES.len()).map(move |at| seed(at, unpacked))))
}
