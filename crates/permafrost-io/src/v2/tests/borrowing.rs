//! Chunks that repeat earlier rows are small, read as any other, and are lost only with their lenders.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, UInt32Array};
use permafrost_crypto::Keyring;
use permafrost_format::v2::{Feature, Lender, Lineage, LostRows};
use permafrost_model::arbitrary::{array_of, data_type, seeded};
use permafrost_model::{ArchiveReader, Batch, ErrorKind, Level, Projection, Spelling, thread_pool};
use permafrost_predictors::v2::Budget;
use proptest::collection::vec;
use proptest::prelude::*;

use super::support::*;
use crate::v2::borrowing::cells::gather;
use crate::v2::borrowing::{Chain, Origins, Part, Run};
use crate::v2::{Options, Reader, Rekey, Writer, rekey, salvage};

const ROWS: u64 = 300;

/// The rows with these ids as they are on a day. Each changes its name every hundred days, and its count every day.
fn rows_on(day: u64, ids: impl IntoIterator<Item = u64>) -> Batch {
    let ids = Vec::from_iter(ids);
    let random = |seed: u64, id: u64| noise(seed << 32 | id).next().unwrap();
    let name = |&id: &u64| format!("{:x}{:x}", random((day + id) / 100, id), random(999, id));
    let count = |&id: &u64| (random(1000, id) >> 40) as i64 + day as i64;
    let price = |&id: &u64| (id % 7 > 0).then(|| (random(1001, id) % 10_000 + (day + id) / 10) as f64 / 100.0);
    let columns: [(_, ArrayRef); 5] = [
        ("day", Arc::new(Int64Array::from(vec![day as i64; ids.len()]))),
        ("id", Arc::new(Int64Array::from_iter_values(ids.iter().map(|&id| id as i64)))),
        ("name", Arc::new(StringArray::from_iter_values(ids.iter().map(name)))),
        ("count", Arc::new(Int64Array::from_iter_values(ids.iter().map(count)))),
        ("price", Arc::new(Float64Array::from_iter(ids.iter().map(price)))),
    ];
    // Each day numbers its styles differently.
    let styles = UInt32Array::from_iter_values(ids.iter().map(|&id| ((random(1002, id) % 3 + day) % 3) as u32));
    let styles = vec![Arc::new(styles) as ArrayRef];
    let spelling = Spelling { records: styles.clone(), columns: vec![vec![], vec![], styles, vec![], vec![]] };
    Batch { columns: RecordBatch::try_from_iter(columns).unwrap(), spelling: Some(spelling) }
}

/// Each day loses its first row and one in the middle, and gains one.
fn snapshot(day: u64) -> Batch {
    rows_on(day, (day..day + ROWS).filter(|id| !(150..150 + day).contains(id)))
}

fn lenders(archive: &[u8], keys: &Keyring) -> Vec<Vec<usize>> {
    let reader = Reader::open(object(archive), keys).unwrap();
    let listing = reader.listing(0).unwrap();
    let find = |lender: &Lender| listing.find(lender.fingerprint).unwrap();
    let of_chunk = |chunk| reader.head(0, chunk).unwrap().layout.lenders().iter().map(find).collect();
    (0..listing.entries.len()).map(of_chunk).collect()
}

#[test]
fn a_snapshot_that_is_appended_costs_its_changes() {
    let days = Vec::from_iter((0..4).map(snapshot));
    for (keys, level) in [(Keyring::default(), Level::Default), (key(1), Level::Fast)] {
        let frozen = freeze(&days[..1], Options { keys: keys.clone(), level, ..fast() });
        let archive = append(&append(&frozen, &days[1..2], &keys), &days[2..], &keys);
        assert_eq!(thaw(&archive, &keys).unwrap(), days);
        assert_eq!(lenders(&archive, &keys), [vec![], vec![0], vec![0, 1], vec![0, 1, 2]]);
        let lengths = Vec::from_iter(places(&archive, &keys).iter().map(|place| place.len()));
        assert!(lengths[1..].iter().all(|length| 8 * length < lengths[0]), "{lengths:?}");
    }
}

#[test]
fn any_columns_can_be_read_alone() {
    let days = Vec::from_iter((0..3).map(snapshot));
    let archive = freeze(&days, Options::default());
    assert!(open(&archive).version.trailer.header.features.contains(&Feature::BorrowedRows));
    let shared = open(&archive);
    for (columns, spelling) in [(vec![2], false), (vec![0, 3], false), (vec![], true), (vec![2, 4], true)] {
        let whole = days[2].spelling.as_ref().unwrap();
        let streams = columns.iter().map(|&column| whole.columns[column].clone()).collect();
        let expected = Batch {
            columns: days[2].columns.project(&columns).unwrap(),
            spelling: spelling.then(|| Spelling { records: whole.records.clone(), columns: streams }),
        };
        let projection = Projection { columns, spelling };
        assert_eq!(open(&archive).read_chunk(0, 2, &projection).unwrap(), expected);
        assert_eq!(shared.read_chunk(0, 2, &projection).unwrap(), expected);
    }
}

#[test]
fn chains_stay_short_and_end() {
    let days = Vec::from_iter((0..66).map(|day| rows_on(day / 8, 0..100)));
    let archive = freeze(&days, fast());
    assert_eq!(thaw(&archive, &Keyring::default()).unwrap(), days);
    let lenders = lenders(&archive, &Keyring::default());
    assert_eq!(lenders[18], [0, 8, 16, 17]);
    assert_eq!(lenders.iter().map(Vec::len).max(), Some(14));
    assert_eq!(lenders[64..], [vec![], vec![64]]);
}

#[test]
fn a_snapshot_of_several_chunks_borrows_across_their_ends_whatever_the_threads() {
    let chunks_of =
        |day: u64| (0..4).map(move |chunk| rows_on(day, (0..ROWS).map(|row| 40 * day + chunk * ROWS + row)));
    let days = Vec::from_iter((0..3).map(|day| Vec::from_iter(chunks_of(day))));
    let none = Keyring::default();
    let write = || days[1..].iter().fold(freeze(&days[0], fast()), |archive, day| append(&archive, day, &none));
    let archive = thread_pool(1, None).unwrap().install(write);
    assert_eq!(archive, thread_pool(4, None).unwrap().install(write));
    assert_eq!(thaw(&archive, &none).unwrap(), days.concat());
    let lenders = lenders(&archive, &none);
    assert_eq!(lenders[4..8], [vec![0, 1], vec![1, 2], vec![2, 3], vec![3]]);
    // Chunk 5 borrows from chunk 2, but none of the rows that chunk 8 repeats.
    assert_eq!(lenders[8], [0, 1, 4, 5]);
}

#[test]
fn an_append_finds_the_start_of_a_snapshot_whose_chunks_have_like_bounds() {
    let chunks_of = |day| Vec::from_iter((0..4).map(|chunk| rows_on(day, (0..ROWS).map(|row| row * 4 + chunk))));
    let none = Keyring::default();
    let archive = append(&freeze(&chunks_of(0), fast()), &chunks_of(1), &none);
    assert_eq!(lenders(&archive, &none)[4..], [[0], [1], [2], [3]]);
}

#[test]
fn rows_in_another_order_and_rows_of_the_same_chunk_are_found() {
    let shuffled = (0..ROWS).map(|row| row * row * 30 + row * 7).map(|id| id % ROWS);
    let days = [rows_on(0, (0..ROWS).cycle().take(5 * ROWS as usize)), rows_on(0, shuffled)];
    let archive = freeze(&days, fast());
    assert_eq!(thaw(&archive, &Keyring::default()).unwrap(), days);
    let alone = places(&freeze(&[rows_on(0, 0..ROWS)], fast()), &Keyring::default())[0].len();
    let places = places(&archive, &Keyring::default());
    assert!(places[0].len() < alone + 200 && places[1].len() < alone / 6, "{alone} {places:?}");
}

#[test]
fn chunks_that_share_only_their_keys_borrow_nothing() {
    let with_ids = |seed| {
        let ids = Arc::new(Int64Array::from_iter_values(0..500)) as ArrayRef;
        let readings = numbers(seed, 1, 500).columns.column(0).clone();
        Batch::from(RecordBatch::try_from_iter([("id", ids), ("reading", readings)]).unwrap())
    };
    assert!(open(&freeze(&[0, 1, 2].map(with_ids), fast())).version.trailer.header.features.is_empty());
}

#[test]
fn a_lost_chunk_takes_along_those_that_borrow_from_it_and_no_others() {
    let days = Vec::from_iter((0..10).map(snapshot));
    let rows_before = |day: usize| days[..day].iter().map(|batch| batch.columns.num_rows() as u64).sum();
    for keys in [Keyring::default(), key(1)] {
        let archive = freeze(&days, Options { keys: keys.clone(), parity_percent: 0, ..fast() });
        let places = places(&archive, &keys);
        let wreck = hurt(&archive, places[5].clone());
        let reader = Reader::open(object(&wreck), &keys).unwrap();
        let read = |chunk: usize| reader.read_chunk(0, chunk, &Projection::whole(&reader.chunks(0).unwrap()[chunk]));
        let error = read(7).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
        assert!(error.to_string().contains("rows borrowed from chunk 5"), "{error}");
        assert_eq!(read(9).unwrap(), days[9]);

        for wreck in [&wreck[..], &wreck[..places[9].end]] {
            let (saved, report) = committed(|sink| salvage(object(wreck), &[], &keys, sink)).unwrap();
            assert_eq!(report.lost[0], LostRows { table: 0, start: rows_before(5), end: Some(rows_before(8)) });
            assert_eq!(thaw(&saved, &keys).unwrap(), [&days[..5], &days[8..]].concat());
        }
    }
}

#[test]
fn a_table_borrows_from_those_before_it_and_is_lost_with_them() {
    let days = [snapshot(0), numbers(1, 1, 100), snapshot(1)];
    let write = |sink| {
        let mut writer = Writer::new(sink, Options { parity_percent: 0, ..fast() })?;
        for (name, batch) in ["a", "b", "c"].into_iter().zip(&days) {
            writer.write_table(&mut Batches::new(name, std::slice::from_ref(batch)))?;
        }
        writer.finish()
    };
    let archive = committed(write).unwrap().0;
    let none = Keyring::default();
    let salvaged = |wreck: &[u8]| committed(|sink| salvage(object(wreck), &[], &none, sink)).unwrap();
    assert_eq!(batches_of(&open(&salvaged(&archive).0), 2).unwrap(), days[2..]);
    let (_, report) = salvaged(&hurt(&archive, places(&archive, &none)[0].clone()));
    assert_eq!(Vec::from_iter(report.lost.iter().map(|lost| lost.table)), [0, 2]);
}

#[test]
fn an_append_does_not_lean_on_a_damaged_chunk() {
    let none = Keyring::default();
    let archive = freeze(&[snapshot(0), numbers(1, 1, 20_000)], Options { parity_percent: 0, ..fast() });
    let middle = places(&archive, &none)[0].end - 100;
    let grown = open(&append(&hurt(&archive, middle..middle + 1), &[snapshot(1)], &none));
    assert_eq!(grown.read_chunk(0, 2, &Projection::whole(&grown.chunks(0).unwrap()[2])).unwrap(), snapshot(1));
}

#[test]
fn a_rekey_keeps_the_lenders() {
    let days = Vec::from_iter((0..3).map(snapshot));
    let archive = freeze(&days, Options { keys: key(1), ..fast() });
    let change = Rekey { add: key(2), remove: vec![0], rotate: true };
    let (rekeyed, _) = committed(|sink| rekey(object(&archive), &key(1), &change, sink)).unwrap();
    assert_eq!(thaw(&rekeyed, &key(2)).unwrap(), days);
}

#[test]
fn rows_may_not_come_through_a_chunk_that_is_not_listed() {
    let lender = |name: u8| Lender { fingerprint: [name; 8], rows: 4 };
    let borrowing = |name: u8, origin: usize| {
        let runs = vec![Run { row: 0, length: 2, lender: Some(0), origin }];
        Part::outline(Origins { rows: 4, runs, edited: vec![] }, Lineage { generation: 1, lenders: vec![lender(name)] })
    };
    let listed = [Arc::new(borrowing(9, 0))];
    assert_eq!(Chain::new(&borrowing(1, 2), &listed).needed_lenders().unwrap(), [true]);
    assert_eq!(Chain::new(&borrowing(1, 1), &listed).needed_lenders().unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn one_long_cell_cannot_be_borrowed_without_end() {
    let cell = Arc::new(StringArray::from(vec!["x".repeat(1 << 20)])) as ArrayRef;
    assert_eq!(gather(&[&cell], &[0; 1 << 16], &Budget::new(256 << 20)).unwrap_err().kind(), ErrorKind::Limit);
}

/// For each of some days, the id of each row, and which of `values` it has in a further column.
fn histories(values: usize) -> impl Strategy<Value = Vec<Vec<(u64, usize)>>> {
    let edits = vec((0..4_u8, any::<prop::sample::Index>(), 0..values), 0..12);
    vec(edits, 1..4).prop_map(move |days| {
        let mut rows = Vec::from_iter((0..80).map(|id| (id, id as usize % values)));
        let mut history = vec![rows.clone()];
        for edits in days {
            for (kind, at, value) in edits {
                let at = at.index(rows.len());
                match kind {
                    0 => drop(rows.remove(at)),
                    1 => rows.insert(at, (1000 + at as u64, value)),
                    2 => rows.swap(at, value),
                    _ => rows[at].1 = value,
                }
            }
            history.push(rows.clone());
        }
        history
    })
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_history_of_any_type_comes_back(values in data_type().prop_flat_map(|kind| array_of(kind, 6)), days in histories(6)) {
        let batch = |(day, rows): (usize, &Vec<(u64, usize)>)| {
            let known = rows_on(day as u64, rows.iter().map(|(id, _)| *id)).columns;
            let picks = UInt32Array::from_iter_values(rows.iter().map(|(_, value)| *value as u32));
            let further = arrow_select::take::take(&values, &picks, None).ok().filter(|own| own.len() == rows.len())?;
            let columns = [("id", known.column(1).clone()), ("name", known.column(2).clone()), ("any", further)];
            Some(Batch::from(RecordBatch::try_from_iter(columns).ok()?))
        };
        let Some(days) = days.iter().enumerate().map(batch).collect::<Option<Vec<_>>>() else { return Ok(()) };
        let archive = freeze(&days, fast());
        prop_assert_eq!(thaw(&archive, &Keyring::default()).unwrap(), days);
        prop_assert!(lenders(&archive, &Keyring::default())[1].contains(&0));
    }

    #[test]
    fn origins_come_back_and_no_change_to_them_panics(
        shapes in vec((0..3_usize, 1..5_usize, 0..3_usize, any::<prop::sample::Index>()), 0..12),
        (at, byte) in (any::<prop::sample::Index>(), any::<u8>()),
    ) {
        let lenders = [Lender { fingerprint: [1; 8], rows: 40 }; 2];
        let mut origins = Origins { rows: 1, edited: vec![0], ..Origins::default() };
        for (new_rows, length, owner, origin) in shapes {
            let row = origins.rows + new_rows;
            let lender = (owner < 2).then_some(owner);
            origins.runs.push(Run { row, length, lender, origin: origin.index(lender.map_or(row, |_| 41 - length)) });
            origins.rows = row + length;
        }
        let mut bytes = origins.encode(&lenders, Level::Fast).unwrap();
        let decode = |bytes: &[u8]| Origins::decode(bytes, origins.rows, &lenders, &Budget::new(1 << 20));
        prop_assert_eq!(&decode(&bytes).unwrap(), &origins);
        *at.get_mut(&mut bytes) = byte;
        if let Ok(changed) = decode(&bytes) {
            let lend = |_, rows, out: &mut Vec<usize>| out.extend_from_slice(&[0; 40][rows]);
            prop_assert_eq!(changed.fill(0.., lend, &changed.edited, |_, _| ()).len(), origins.rows);
        }
    }
}
