//! `diff` finds what a comparison in memory does, in any memory and for any type.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    ArrayRef, Decimal128Array, Float32Array, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray,
    UInt32Array,
};
use arrow_select::take::take_record_batch;
use permafrost::{Archive, Counts, Diff, DiffOptions, FreezeOptions, Keys, Level, Resources, Result, diff};
use permafrost_model::arbitrary::{batch, seeded};
use proptest::prelude::*;

use crate::{frozen, rows_of};

fn archive_of(batch: &RecordBatch, chunk_rows: usize) -> Archive {
    let options = FreezeOptions { level: Level::Fast, chunk_rows: Some(chunk_rows), ..FreezeOptions::default() };
    Archive::from_object(Arc::new(frozen(rows_of(batch), &options).unwrap()), &Keys::default()).unwrap()
}

fn compare(old: &Archive, new: &Archive, key: &[&str]) -> Result<Diff> {
    diff(old, new, &DiffOptions { key: key.iter().map(|name| name.to_string()).collect(), ..DiffOptions::default() })
}

/// Each change with the number in its second column.
fn changes_of(diff: &Diff) -> Vec<(String, Option<i64>)> {
    let rows = |batch: RecordBatch| {
        let changes = batch.column(0).as_string::<i32>().iter().flatten().map(str::to_owned);
        Vec::from_iter(changes.zip(batch.column(1).as_primitive::<Int64Type>()))
    };
    diff.changes().unwrap().read_all().unwrap().into_iter().flat_map(rows).collect()
}

fn numbers(rows: &[(Option<i64>, Option<i64>)]) -> RecordBatch {
    let (keys, values): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
    let column = |values| Arc::new(Int64Array::from(values)) as ArrayRef;
    RecordBatch::try_from_iter_with_nullable([("k", column(keys), true), ("v", column(values), true)]).unwrap()
}

#[test]
fn tables_beyond_the_memory_are_compared_and_their_keys_checked() {
    let table = |keys: &mut dyn Iterator<Item = i64>, odd: i64| {
        let keys = Int64Array::from_iter_values(keys);
        let texts = StringArray::from_iter_values(keys.values().iter().map(|&key| format!("{:>200}", key == odd)));
        let batch = RecordBatch::try_from_iter([("k", Arc::new(keys) as ArrayRef), ("text", Arc::new(texts))]).unwrap();
        archive_of(&batch, 500).with_resources(Resources { memory: Some(1), ..Resources::default() })
    };
    // A megabyte a side, which takes four runs.
    let old = table(&mut (0..5000).map(|row| row * 7 % 5000), -1);
    let found = compare(&old, &table(&mut (1..5001).rev(), 2500), &["k"]).unwrap();
    assert_eq!(found.counts, Counts { added: 1, removed: 1, changed: 1, unchanged: 4998 });
    assert_eq!(
        changes_of(&found),
        [("removed", 0), ("changed", 2500), ("added", 5000)].map(|(a, b)| (a.into(), Some(b)))
    );
    let error = compare(&old, &table(&mut (0..5000).chain([17]), -1), &["k"]).err().unwrap();
    assert!(error.to_string().starts_with("several rows of the new table have k = \"17\""), "{error}");
}

#[test]
fn values_are_the_same_in_whatever_type_and_form() {
    let decimals = |digits: [i128; 3], scale| {
        Arc::new(Decimal128Array::from(digits.to_vec()).with_precision_and_scale(9, scale).unwrap())
    };
    let table = |columns: [ArrayRef; 4]| {
        archive_of(&RecordBatch::try_from_iter(["k", "f", "d", "n"].into_iter().zip(columns)).unwrap(), 2)
    };
    let old = table([
        Arc::new(Int32Array::from(vec![Some(1), None, Some(3)])),
        Arc::new(Float32Array::from(vec![f32::NAN, -0.0, 0.5])),
        decimals([15, 20, 1], 1),
        Arc::new(Int32Array::from(vec![None, Some(2), None])),
    ]);
    let new = table([
        Arc::new(Int64Array::from(vec![Some(1), None, Some(3)])),
        Arc::new(Float64Array::from(vec![-f64::NAN, 0.0, 0.5])),
        decimals([1500, 2000, 101], 3),
        Arc::new(Float64Array::from(vec![None, Some(2.0), Some(f64::NAN)])),
    ]);
    let found = compare(&old, &new, &["k"]).unwrap();
    assert_eq!((found.counts.changed, found.counts.unchanged, found.columns.len()), (1, 2, 4));
    let names = found.changes().unwrap().read_all().unwrap()[0].column(2).as_list::<i32>().value(0);
    assert_eq!(Vec::from_iter(names.as_string::<i32>().iter().flatten()), ["d", "n"]);
    assert_eq!(compare(&old, &new, &[]).unwrap().counts, Counts { added: 1, removed: 1, changed: 0, unchanged: 2 });
}

fn rows() -> impl Strategy<Value = Vec<(Option<i64>, Option<i64>)>> {
    prop::collection::vec((prop::option::of(0..8_i64), prop::option::of(0..2_i64)), 0..12)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn whole_rows_count_as_often_as_they_occur(old in rows(), new in rows(), chunk_rows in 1..6_usize) {
        let mut surplus = BTreeMap::<_, isize>::new();
        old.iter().for_each(|row| *surplus.entry(row).or_default() -= 1);
        new.iter().for_each(|row| *surplus.entry(row).or_default() += 1);
        let expected = surplus.iter().flat_map(|(row, &count)| {
            vec![(if count > 0 { "added" } else { "removed" }.to_owned(), row.0); count.unsigned_abs()]
        });
        let found = compare(&archive_of(&numbers(&old), chunk_rows), &archive_of(&numbers(&new), 4), &[])?;
        prop_assert_eq!(changes_of(&found), Vec::from_iter(expected));
    }

    #[test]
    fn rows_pair_up_by_their_key(old in rows(), new in rows()) {
        let [old, new] = [old, new].map(BTreeMap::from_iter);
        let mut expected = BTreeMap::from_iter(old.keys().map(|key| (*key, "removed")));
        for (key, value) in &new {
            match old.get(key) {
                Some(before) if before == value => expected.remove(key),
                before => expected.insert(*key, if before.is_some() { "changed" } else { "added" }),
            };
        }
        let [old, new] = [old, new].map(|rows| archive_of(&numbers(&Vec::from_iter(rows.into_iter().rev())), 3));
        let expected = expected.into_iter().map(|(key, change)| (change.to_owned(), key));
        prop_assert_eq!(changes_of(&compare(&old, &new, &["k"])?), Vec::from_iter(expected));
    }

    #[test]
    fn a_row_of_any_type_is_found_wherever_it_has_moved(values in batch(3, 8)) {
        let rows = values.num_rows() as u32;
        prop_assume!(rows > 0);
        let key: ArrayRef = Arc::new(UInt32Array::from_iter_values(0..rows));
        let field = arrow_schema::Field::new("the key", key.data_type().clone(), false);
        let schema = arrow_schema::Schema::new([&[field.into()], &values.schema().fields()[..]].concat());
        let old = RecordBatch::try_new(schema.into(), [&[key], values.columns()].concat())?;
        let new = archive_of(&take_record_batch(&old, &UInt32Array::from_iter_values((1..rows).rev()))?, 3);
        for key in [&["the key"][..], &[]] {
            let found = compare(&archive_of(&old, 2), &new, key)?;
            prop_assert_eq!(found.counts, Counts { removed: 1, unchanged: u64::from(rows) - 1, ..Counts::default() });
            prop_assert_eq!(found.changes()?.read_all()?[0].num_rows(), 1);
        }
    }
}
