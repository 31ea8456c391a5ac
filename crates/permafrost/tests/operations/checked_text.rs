//! Text that would come back wrong is never written.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::BinaryArray;
use permafrost::{Archive, ErrorKind, FreezeOptions, Input, Keyring, Keys, Level, Result, Table};
use permafrost_io::v2::{Options, Reader, Writer};
use permafrost_model::{ArchiveReader, Batch, Chunk, ChunkTask, Feed, Projection, Spelling};
use permafrost_store::MemorySink;

use crate::frozen;

const HEADER: &str = "n,half\n";
const CHUNK_ROWS: usize = 5_000;

struct Chunks(std::vec::IntoIter<Batch>, Table);

impl Feed for Chunks {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        let chunk = self.0.next().map(|batch| Chunk { batch, source: 0, check: Box::new(|_| Ok(())) });
        Ok(chunk.map(|chunk| Box::new(std::iter::once(Ok(chunk))) as ChunkTask))
    }

    fn window(&self) -> usize {
        1
    }

    fn finish(&mut self) -> Result<Table> {
        Ok(self.1.clone())
    }
}

fn csv(rows: usize) -> String {
    HEADER.to_owned() + &String::from_iter((0..rows).map(|row| format!("{row},{}\n", row / 2)))
}

/// What comes back of `text` once `forge` has changed the spelling of each chunk, and how that ends.
fn restored(text: &str, forge: impl Fn(usize, &mut Spelling)) -> (String, Result<(), ErrorKind>) {
    let input = Input::Stream { name: "a.csv".into(), bytes: Box::new(Cursor::new(text.to_owned())) };
    let options = FreezeOptions { level: Level::Fast, chunk_rows: Some(CHUNK_ROWS), ..FreezeOptions::default() };
    let reader = Reader::open(Arc::new(frozen(input, &options).unwrap()), &Keyring::default()).unwrap();
    let batches = Vec::from_iter(reader.chunks(0).unwrap().iter().enumerate().map(|(index, chunk)| {
        let mut batch = reader.read_chunk(0, index, &Projection::whole(chunk)).unwrap();
        forge(index, batch.spelling.as_mut().unwrap());
        batch
    }));
    let sink = MemorySink::default();
    let mut writer = Writer::new(Box::new(sink.clone()), Options { level: Level::Fast, ..Options::default() }).unwrap();
    writer.write_table(&mut Chunks(batches.into_iter(), reader.tables().unwrap()[0].clone())).unwrap();
    writer.finish().unwrap();

    let archive = Archive::from_object(Arc::new(sink.committed().unwrap()), &Keys::default()).unwrap();
    let mut out = Vec::new();
    let outcome = archive.table(None).unwrap().restore(0, &mut out);
    (String::from_utf8(out).unwrap(), outcome.map_err(|error| error.kind()))
}

fn change_line_ends(spelling: &mut Spelling) {
    spelling.records[2] = Arc::new(BinaryArray::from_iter_values(["\r"]));
}

fn drop_checksums(spelling: &mut Spelling) {
    spelling.records.truncate(5);
}

#[test]
fn a_long_source_ends_before_its_first_wrong_part() {
    let found = restored(&csv(3 * CHUNK_ROWS), |chunk, spelling| {
        if chunk == 1 {
            change_line_ends(spelling);
        }
    });
    assert_eq!(found, (csv(CHUNK_ROWS), Err(ErrorKind::Damaged)));
}

#[test]
fn nothing_is_written_of_a_short_source_that_is_wrong() {
    assert_eq!(restored(&csv(9), |_, spelling| change_line_ends(spelling)), (String::new(), Err(ErrorKind::Damaged)));
}

#[test]
fn the_digest_stands_in_for_any_checksums_that_are_missing() {
    let text = csv(2 * CHUNK_ROWS);
    for lacking in [0..1, 1..2, 0..2] {
        let outcome = |is_wrong: bool| {
            restored(&text, |chunk, spelling| {
                if lacking.contains(&chunk) {
                    drop_checksums(spelling);
                }
                if is_wrong && chunk == lacking.start {
                    change_line_ends(spelling);
                }
            })
        };
        assert_eq!(outcome(false), (text.clone(), Ok(())));
        assert_eq!(outcome(true).1, Err(ErrorKind::Damaged));
    }
}
