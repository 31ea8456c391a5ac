//! Whatever goes in comes back.

use std::io::Cursor;
use std::sync::Arc;

use permafrost::{Archive, Format, FreezeOptions, Input, Keys, Level, Query, ReadOptions, ThawOptions};
use permafrost_model::arbitrary::{batch, seeded};
use permafrost_store::MemorySink;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{frozen, rows_of};

/// Pieces that mean something to a parser, so that random text gets further than its first byte.
const PIECES: &[&str] = &[
    ",",
    ";",
    "\t",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "\"",
    " ",
    "\u{feff}",
    "0",
    "17",
    "-0.50",
    "1e3",
    "2,5",
    "NA",
    "true",
    "null",
    "2026-01-05",
    "03/04/2026",
    "T10:47:31Z",
    "é",
    "{\"a\":",
    "{\"b\":[",
    "]}\n",
    "}\n",
    ",\"a\":",
    "\\u00e9",
];

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let pieces = prop::collection::vec(select(PIECES), 0..60).prop_map(|pieces| pieces.concat().into_bytes());
    prop_oneof![1 => prop::collection::vec(any::<u8>(), 0..200), 3 => pieces]
}

fn options() -> impl Strategy<Value = FreezeOptions> {
    (select(&[Level::Fast, Level::Default][..]), prop::option::of(1..9_usize))
        .prop_map(|(level, chunk_rows)| FreezeOptions { level, chunk_rows, ..FreezeOptions::default() })
}

fn open(input: Input, options: &FreezeOptions) -> Archive {
    Archive::from_object(Arc::new(frozen(input, options).unwrap()), &Keys::default()).unwrap()
}

fn thawed(archive: &Archive, options: &ThawOptions) -> Vec<u8> {
    let sink = MemorySink::default();
    permafrost::thaw_into(archive, Box::new(sink.clone()), options).unwrap();
    sink.committed().unwrap().into()
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_bytes_come_back_and_their_rows_ignore_the_chunk_size(
        bytes in bytes(),
        format in select(&["csv", "jsonl"][..]),
        options in options(),
    ) {
        let read = ReadOptions { format: Some(format.parse::<Format>().unwrap()), ..ReadOptions::default() };
        let input = || Input::Stream { name: "table".into(), bytes: Box::new(Cursor::new(bytes.clone())) };
        let archive = open(input(), &FreezeOptions { read: read.clone(), ..options });
        prop_assert_eq!(&thawed(&archive, &ThawOptions::default()), &bytes);

        let one_chunk = open(input(), &FreezeOptions { read, level: Level::Fast, ..FreezeOptions::default() });
        let rows = ThawOptions { query: Query { limit: Some(999), ..Query::default() }, ..ThawOptions::default() };
        prop_assert_eq!(String::from_utf8(thawed(&archive, &rows))?, String::from_utf8(thawed(&one_chunk, &rows))?);
    }

    #[test]
    fn any_batch_comes_back(batch in batch(4, 20), options in options()) {
        let scan = open(rows_of(&batch), &options).table(None)?.scan(&Query::default())?;
        prop_assert_eq!(scan.schema(), &batch.schema());
        let mut row = 0;
        for found in scan.batches() {
            let found = found?;
            prop_assert_eq!(&found, &batch.slice(row, found.num_rows()));
            row += found.num_rows();
        }
        prop_assert_eq!(row, batch.num_rows());
    }
}
