//! Damage to blocks in the encodings that only columns of a certain shape get.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Decimal128Array, DictionaryArray, Int32Array, StructArray};
use arrow_select::nullif::nullif;
use permafrost_model::Level;
use permafrost_predictors::v2::{Budget, Encoding, decode_columns, encodings_used};

use crate::shapes::{ROWS, floats, integers, noise, sentence, text, word};
use crate::{round_trip, stored};

/// The first rows of a column, a few of them null.
fn with_nulls(column: ArrayRef, rows: usize) -> ArrayRef {
    let mask = BooleanArray::from_iter((0..rows).map(|row| Some(row % 23 == 5)));
    nullif(&column.slice(0, rows), &mask).unwrap()
}

/// Damages one of the first `targets` blocks again and again, and demands an error or valid arrays.
#[track_caller]
fn survives(level: Level, encodings: &[Encoding], columns: &[ArrayRef], targets: usize) {
    let (intact, rows) = (round_trip(columns, level), columns[0].len());
    let used = encodings_used(&stored(&intact, columns), rows).unwrap();
    assert!(BTreeSet::from_iter(encodings.iter().copied()).is_subset(&used), "{used:?}");
    // Mixing decodes far more slowly than anything else.
    let trials = if level == Level::Max { 16 } else { 400 };
    for trial in 0..trials {
        let mut blocks = intact.clone();
        let bytes = &mut blocks[trial as usize % targets].bytes;
        // Ids and sizes gather at the start of a block.
        let reach = if noise(1, trial, 2) == 0 { bytes.len().min(24) } else { bytes.len() };
        let place = noise(2, trial, reach as i64) as usize;
        match noise(3, trial, 4) {
            0 => drop(bytes.splice(place..=place, [0xff; 9].into_iter().chain([1]))),
            1 => bytes[place] = noise(4, trial, 256) as u8,
            2 => bytes[place] = noise(4, trial, 64) as u8,
            _ => bytes[place] = noise(4, trial, 4) as u8,
        }
        let decoded = decode_columns(&stored(&blocks, columns), rows, &Budget::new(1 << 22));
        for array in decoded.into_iter().flatten().flatten() {
            assert_eq!(array.len(), rows);
            array.to_data().validate_full().unwrap();
        }
    }
}

#[test]
fn damaged_floats_and_clock_times() {
    let single = |row| (noise(1, row, 1 << 40) - (1 << 39)) as f32 / (1u64 << 43) as f32;
    let scaled = |row| i128::from(noise(1, row, 1 << 20)) * 5i128.pow(20);
    let decimals = Decimal128Array::from_iter_values((0..ROWS).map(scaled));
    let columns = [
        floats(|row| single(row).into()),
        floats(|row| single(row).to_string().parse().unwrap()),
        text(|row| format!("{:.18e}", single(row)).replace("e-", "e-0")),
        Arc::new(decimals.with_precision_and_scale(38, 20).unwrap()),
        floats(|row| format!("{}e-{}", 100 + noise(1, row, 900), noise(2, row, 128)).parse().unwrap()),
        integers(|row| noise(1, row, 24) * 100 + noise(2, row, 60)),
    ];
    let encodings = [Encoding::FloatParts, Encoding::Printed, Encoding::FloatPowers, Encoding::Clock];
    survives(Level::Default, &encodings, &columns.map(|column| with_nulls(column, 64)), 6);
}

#[test]
fn damaged_fields_and_excerpts() {
    let name = |row| word(1, row) + &word(2, row);
    let id = |row| 1_000_000 + noise(3, row, 1 << 20);
    let links = text(|row| format!("https://{}/{}", name(row), id(row))).slice(0, 120);
    let keys = Int32Array::from_iter_values((0..100).map(|row| if row % 9 == 8 { 0 } else { row }));
    let columns = [
        text(|row| format!("http://{}", name(row))),
        integers(id),
        links.clone(),
        Arc::new(DictionaryArray::<Int32Type>::new(keys, links)),
    ];
    let fields = ["name", "id", "link", "entry"].into_iter().zip(columns.map(|column| with_nulls(column, 100)));
    let record = Arc::new(StructArray::try_from(Vec::from_iter(fields)).unwrap());
    let encodings = [Encoding::Fields, Encoding::Excerpt, Encoding::Entries];
    survives(Level::Default, &encodings, &[with_nulls(record, 100)], 1);
}

#[test]
fn damaged_series_and_codes() {
    let series = integers(|row| noise(1, row % 24, 4000) + row * 3 + noise(2, row, 4));
    let words = text(|row| word(1, noise(1, row, ROWS / 2)));
    survives(Level::Default, &[Encoding::Linear, Encoding::Fresh], &[series, words], 2);
}

#[test]
fn damaged_matrices() {
    let genotype = |row, sample| ["0|0", "0|0", "0|1", "1|1"][noise(noise(1, sample, 8) + 2, row, 4) as usize].into();
    let columns = Vec::from_iter((0..100).map(|sample| text(|row| genotype(row, sample)).slice(0, 100)));
    survives(Level::Default, &[Encoding::Matrix, Encoding::Positional], &columns, 2);
}

#[test]
fn damaged_mixing() {
    survives(Level::Max, &[Encoding::DeepMixing], &[text(sentence).slice(0, 160)], 1);
}
