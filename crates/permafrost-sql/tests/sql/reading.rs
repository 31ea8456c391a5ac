//! A query reads only what it needs, which shows when all else is damaged.

use std::fs;

use permafrost::{Archive, Container, ErrorKind, FreezeOptions, Keys, Place};

use crate::{Shelf, answer};

/// Four chunks of 1,000 rows, of which only the second is left intact.
fn damaged() -> Shelf {
    let rows = (0..4000_u64).map(|id| format!("{id},{}.{:02}\n", id * id % 7919, id % 100));
    let container = Container::V2 { parity_percent: 0, indexes: Vec::new() };
    let options = FreezeOptions { container, chunk_rows: Some(1000), ..FreezeOptions::default() };
    let shelf = Shelf::with(&[("t.csv", &format!("id,price\n{}", String::from_iter(rows)))], &options);
    let table = Archive::open(&Place::from(&shelf.archive(0)), &Keys::default()).unwrap().table(None).unwrap();
    let mut bytes = fs::read(shelf.archive(0)).unwrap();
    for chunk in [0, 2, 3] {
        let position = &table.chunks().unwrap()[chunk].position;
        bytes[position.start as usize..position.end as usize].fill(0);
    }
    fs::write(shelf.archive(0), bytes).unwrap();
    shelf
}

#[test]
fn counts_and_extremes_come_from_statistics() {
    assert_eq!(damaged().ask("SELECT count(*), count(price), min(price), max(id) FROM t"), "4000,4000,0.00,3999");
}

#[test]
fn conditions_skip_chunks() {
    let shelf = damaged();
    assert_eq!(shelf.ask("SELECT price FROM t WHERE id IN (1001, 1002) AND price > 4207.5"), "6210.02");
    assert_eq!(shelf.ask("SELECT count(*) FROM t WHERE id >= 1500"), "2500");
}

#[test]
fn damage_is_reported_as_damage() {
    let error = answer(&damaged().open(), "SELECT sum(price) FROM t").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Damaged);
    assert!(error.to_string().contains("0.permafrost: chunk"), "{error}");
}

#[test]
fn a_limit_reaches_the_scan() {
    assert!(damaged().ask("EXPLAIN SELECT id FROM t LIMIT 5").contains("columns=[id], limit=5"));
}
