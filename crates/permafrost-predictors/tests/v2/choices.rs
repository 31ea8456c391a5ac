//! Which data picks which encoding, and what it then costs.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StructArray};
use arrow_schema::Field;
use permafrost_model::Level;
use permafrost_predictors::v2::{Block, Budget, Encoding, decode_columns, encode_columns, encodings_used};

use crate::shapes::{ROWS, floats, integers, noise, sentence, text, word};
use crate::{round_trip, stored};

/// Demands that the columns use `encoding`, and take at most `bits` for each row.
#[track_caller]
fn picks_at(level: Level, encoding: Encoding, bits: f64, columns: &[ArrayRef]) -> Vec<Block> {
    let blocks = round_trip(columns, level);
    let used = encodings_used(&stored(&blocks, columns), columns[0].len()).unwrap();
    let taken = blocks.iter().map(|block| block.bytes.len()).sum::<usize>() as f64 * 8.0 / columns[0].len() as f64;
    assert!(used.contains(&encoding) && taken <= bits, "{taken} bits with {used:?}");
    blocks
}

/// Two constant columns are added, which cost next to nothing but keep the chunk from counting as tiny.
#[track_caller]
fn picks(encoding: Encoding, bits: f64, columns: &[ArrayRef]) -> Vec<String> {
    let padded = [columns, &[integers(|_| 1), integers(|_| 2)]].concat();
    picks_at(Level::Default, encoding, bits, &padded).into_iter().map(|block| block.summary).collect()
}

#[test]
fn shapes_of_numbers() {
    picks(Encoding::Constant, 0.1, &[integers(|_| 7)]);
    picks(Encoding::Packed, 8.1, &[integers(|row| noise(1, row, 256))]);
    picks(Encoding::Rans, 2.3, &[integers(|row| noise(1, row, 1 << 30).trailing_zeros().into())]);
    picks(Encoding::Runs, 0.3, &[integers(|row| noise(1, row / 100, 1000))]);
    picks(Encoding::Delta, 3.0, &[integers(|row| row * 1000 + noise(1, row, 4))]);
    picks(Encoding::Scaled, 10.1, &[integers(|row| noise(1, row, 1024) * 3600 + 17)]);
    picks(Encoding::Ranked, 4.5, &[integers(|row| noise(2, noise(1, row, 16), 1 << 40))]);
    picks(Encoding::Planes, 1.0, &[integers(|row| noise(1, row % 150, 200))]);
}

#[test]
fn shapes_of_floats() {
    picks(Encoding::FloatDecimals, 10.2, &[floats(|row| noise(1, row, 1024) as f64 / 100.0)]);
    picks(Encoding::FloatBits, 24.5, &[floats(|row| f64::from(1.0 + noise(1, row, 1 << 23) as f32 / 8_388_608.0))]);
    let clustered =
        |row| [-3e200, 1e-99, 7e50][noise(1, row, 3) as usize] * (1.0 + noise(2, row, 1 << 24) as f64 * f64::EPSILON);
    picks(Encoding::Pco, 27.5, &[floats(clustered)]);
}

#[test]
fn shapes_of_text() {
    picks(Encoding::Dictionary, 3.5, &[text(|row| word(1, noise(1, row, 8)))]);
    picks(Encoding::Template, 20.3, &[text(|row| format!("Clerk#{:09}", noise(1, row, 1 << 20)))]);
    let half = |seed, row| noise(seed, row, 1 << 48);
    picks(Encoding::Template, 96.5, &[text(|row| format!("{:012x}-{:012x}", half(1, row), half(2, row)))]);
    picks(Encoding::Bwt, 30.0, &[text(sentence)]);
    picks(Encoding::Terminated, 36.0, &[text(|row| word(1, row))]);
    let mut words: Vec<String> = (0..ROWS).map(|row| word(1, row)).collect();
    words.sort();
    picks(Encoding::Prefixed, 28.0, &[text(|row| words[row as usize].clone())]);
    picks_at(Level::Fast, Encoding::Zstd, 80.0, &[text(sentence)]);
    picks_at(Level::Fast, Encoding::Lengths, 80.0, &[text(sentence)]);
    picks_at(Level::Fast, Encoding::Stored, 64.0, &[text(|_| "ab".into()).slice(0, 1)]);
}

#[test]
fn a_sum_costs_nothing() {
    let (start, duration) = (|row| noise(1, row, 1 << 20), |row| noise(2, row, 1 << 10));
    let columns = [integers(start), integers(duration), integers(|row| start(row) + duration(row))];
    let summaries = picks(Encoding::Formula, 30.5, &columns);
    assert!(summaries.iter().any(|summary| ["= {0} + {1}", "= {0} - {1}", "= {1} - {0}"].contains(&&summary[..])));
}

#[test]
fn a_rounded_product_costs_nothing() {
    let (price, rate) = (|row| 1000 + noise(1, row, 1 << 14), |row| 50 + noise(2, row, 64));
    picks(
        Encoding::Formula,
        20.5,
        &[integers(price), integers(rate), integers(|row| (price(row) * rate(row) + 50) / 100)],
    );
}

#[test]
fn a_total_is_a_quantity_times_a_price_that_is_looked_up() {
    let (product, quantity) = (|row| noise(1, row, 64), |row| 1 + noise(2, row, 32));
    let columns = [integers(product), integers(quantity), integers(|row| quantity(row) * noise(3, product(row), 9999))];
    assert_eq!(picks(Encoding::Ratio, 11.7, &columns)[2], "a multiple of {1}; looked up by {0}");
    picks(Encoding::MoveToFront, 11.7, &columns);
}

#[test]
fn interleaved_series_are_told_apart() {
    let (sensor, mut levels) = (|row| noise(1, row, 16), [0; 16]);
    let reading = |row| {
        levels[sensor(row) as usize] += noise(2, row, 512);
        levels[sensor(row) as usize]
    };
    assert_eq!(picks(Encoding::Steps, 13.5, &[integers(sensor), integers(reading)])[1], "grouped by {0}");
}

#[test]
fn text_that_repeats_a_neighbour_is_stored_once() {
    picks(Encoding::Echo, 37.0, &[text(|row| word(1, row)), text(|row| format!("to {}!", word(1, row)))]);
}

#[test]
fn nulls_in_the_same_rows_are_stored_once() {
    let column =
        |value| Arc::new(Int64Array::from_iter((0..ROWS).map(|row| (noise(1, row, 2) == 0).then_some(value)))) as _;
    picks(Encoding::Rans, 1.3, &[column(1), column(2), column(3)]);
}

#[test]
fn max_mixes_contexts() {
    picks_at(Level::Max, Encoding::DeepMixing, 36.0, &[text(sentence).slice(0, 500)]);
    picks_at(
        Level::Max,
        Encoding::NumberMixing,
        6.0,
        &[integers(|row| noise(1, row / 200, 50) + noise(2, row, 1 << 30).trailing_zeros() as i64)],
    );
}

#[test]
fn a_column_decodes_with_its_ancestors_alone_and_at_any_thread_count() {
    let columns = [integers(|row| noise(1, row, 99)), text(sentence), integers(|row| noise(1, row, 99) * 7)];
    let encode = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| encode_columns(&columns, Level::Default).unwrap())
    };
    let blocks = encode(1);
    assert_eq!(blocks, encode(3));
    let mut wanted = stored(&blocks, &columns);
    wanted[1] = None;
    let expected = [Some(columns[0].clone()), None, Some(columns[2].clone())];
    assert_eq!(decode_columns(&wanted, ROWS as usize, &Budget::default()).unwrap(), expected);
    wanted[blocks.iter().find_map(|block| block.parents.first()).copied().unwrap()] = None;
    assert!(decode_columns(&wanted, ROWS as usize, &Budget::default()).is_err());
}

/// A 32-bit float of either sign, of which 26 bits or so are noise.
fn single(seed: i64, row: i64) -> f32 {
    (noise(seed, row, 1 << 40) - (1 << 39)) as f32 / (1u64 << 43) as f32
}

#[test]
fn printed_floats_cost_what_the_floats_do() {
    let parsed = |number: String| number.parse::<f64>().unwrap();
    picks(Encoding::FloatParts, 26.5, &[floats(|row| single(1, row).into())]);
    picks(Encoding::Printed, 26.5, &[floats(|row| parsed(single(1, row).to_string()))]);
    picks(Encoding::Printed, 26.5, &[floats(|row| parsed(format!("{:.8e}", single(1, row))))]);
    let savetxt = |row| format!("{:.18e}", single(1, row)).replace("e-", "e-0");
    picks(Encoding::Printed, 26.5, &[text(|row| if row % 500 == 0 { "nan".into() } else { savetxt(row) })]);
    let p_value = |row| format!("{}e-{}", 100 + noise(1, row, 900), noise(2, row, 128));
    picks(Encoding::FloatPowers, 17.5, &[floats(|row| parsed(p_value(row)))]);
}

#[test]
fn one_number_that_no_float_prints_as_keeps_its_digits() {
    let printed = |row| format!("{:.18e}", single(1, row)).replace("e-", "e-0");
    let odd = text(|row| if row == ROWS - 2 { "1.000000000000000001e-01".into() } else { printed(row) });
    let blocks = round_trip(&[odd], Level::Default);
    assert_ne!(blocks[0].summary, "printed floats");
}

#[test]
fn clock_times_add_up() {
    let (start, length) = (|row| noise(1, row, 1024), |row| noise(2, row, 256));
    let clock = |minutes: i64| minutes / 60 * 100 + minutes % 60;
    let columns =
        [integers(|row| clock(start(row))), integers(length), integers(|row| clock(start(row) + length(row)))];
    picks(Encoding::Clock, 18.6, &columns);
}

#[test]
fn a_period_is_predicted() {
    picks(Encoding::Linear, 4.5, &[integers(|row| noise(1, row % 24, 4000) + row * 3 + noise(2, row, 4))]);
}

#[test]
fn a_new_entry_needs_no_code() {
    picks(Encoding::Fresh, 22.5, &[text(|row| word(1, noise(1, row, ROWS / 2)))]);
}

#[test]
fn text_that_nearly_repeats_others_costs_little() {
    let (name, id) = (|row| word(1, row) + &word(2, row), |row| 1_000_000 + noise(3, row, 1 << 20));
    let alone = [text(|row| format!("http://{}", name(row))), integers(id)];
    let size = round_trip(&alone, Level::Default).iter().map(|block| block.bytes.len()).sum::<usize>();
    let link = text(|row| format!("https://{}/{}", name(row), id(row)));
    picks(Encoding::Excerpt, size as f64 * 8.0 / ROWS as f64 * 1.08, &[&alone[..], &[link]].concat());
}

#[test]
fn fields_of_a_struct_lean_on_each_other() {
    let field = |name: &str, array: ArrayRef| (Arc::new(Field::new(name, array.data_type().clone(), true)), array);
    let inner = StructArray::from(vec![field("twice", integers(|row| 2 * noise(1, row, 1 << 16)))]);
    let outer = vec![field("once", integers(|row| noise(1, row, 1 << 16))), field("inner", Arc::new(inner))];
    picks(Encoding::Fields, 16.3, &[Arc::new(StructArray::from(outer))]);
}

#[test]
fn like_columns_share_a_matrix_and_others_stay_apart() {
    let genotype = |row, sample| ["0|0", "0|0", "0|1", "1|1"][noise(noise(1, sample, 8) + 2, row, 4) as usize].into();
    let mut columns = Vec::from_iter((0..200).map(|sample| text(|row| genotype(row, sample)).slice(0, 300)));
    columns.insert(7, text(sentence).slice(0, 300));
    let blocks = picks_at(Level::Default, Encoding::Positional, 110.0, &columns);
    assert_eq!((&blocks[7].parents[..], &blocks[8].parents[..]), (&[][..], &[0][..]));
}

#[test]
fn a_costly_column_is_derived_from_the_cheap_ones_that_settle_it() {
    let walk = |seed| move |row: i64| (0..8).map(|back| noise(seed, row - back, 3)).sum::<i64>() + row / 200 % 9;
    let humidity = |row| noise(3, walk(1)(row) * 64 + walk(2)(row), 1 << 14);
    let summaries = picks(Encoding::MoveToFront, 6.5, &[integers(walk(1)), integers(walk(2)), integers(humidity)]);
    assert!(summaries[2].contains("looked up by {0}, {1}"), "{summaries:?}");
}
