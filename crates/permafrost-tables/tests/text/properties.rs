//! Any bytes come back, and give the same table at any chunk size. Reading demands both.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, UInt32Array};
use permafrost_tables::typed::ChunkLimits;
use permafrost_tables::{Format, Text, TextOptions};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{read, read_in_chunks, read_with};

const CELLS: [&str; 12] = [
    "-?[0-9]{1,3}|NA|NaN|",
    "-?[01]?[0-9]?(\\.[0-9]{0,3})?|NA|",
    "-?[1-9](\\.[05]{1,3})?([eE][+-]?[0-3]{1,2})?|inf|-0|nan",
    "[1-9][0-9]{0,22}(\\.[0-9]{1,19})?",
    "\"?[1-9]([.,][0-9]{3}){0,2}([.,]5)?\"?",
    "[1-9]([.,][0-9]{3})?|0,5",
    "[01]?[1-3]/[01]?[1-3]/2027| ?null",
    "2027-01-0[12]([T ]10:00(:00(\\.[05]{1,7})?)?)?",
    "2027-01-02T10:00:00(Z|\\+01:00)",
    "true|FALSE|\"True\"|\"\"|",
    " ?[1-3] ?|\"[1-3]\"",
    "[a,\" é\n]{0,4}",
];

fn csv() -> impl Strategy<Value = String> {
    let column = prop::sample::select(&CELLS[..]).prop_flat_map(|cells| vec(cells, 6));
    (vec(column, 2..4), "[,;\t]|, ", vec("\n|\n|\n|\r\n|\n\n", 6)).prop_map(|(columns, delimiter, ends)| {
        let row =
            |row: usize| columns.iter().map(|column| &*column[row]).collect::<Vec<_>>().join(&delimiter) + &ends[row];
        ["a", "b", "c"][..columns.len()].join(&delimiter) + "\n" + &(0..6).map(row).collect::<String>()
    })
}

/// Lines of every kind that a dialect treats apart, in any order.
fn exports() -> impl Strategy<Value = String> {
    let line = prop_oneof![
        6 => r#"([0-9]|\+1\.50|-2| [0-9] ?|a|'a,?'|"a\\?"?"|\\,|NA|true)(,([0-9]|b|'b|"b,\\""|b\\| "b" |2027-01-05)){2}"#,
        3 => "a,b,c|# note|#1,2,3|---,---,---|\\(2 rows\\)|||,,|Made by us|sep=,|é",
    ];
    (vec(line, 0..12), ",|\\|\\|| |  | , |\t", "\r?\n")
        .prop_map(|(lines, delimiter, end)| lines.join(&end).replace(',', &delimiter))
}

fn json_lines() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        4 => "null|-?[0-9](\\.[05]{1,2})?(e-?1)?|NaN|9007199254740993",
        1 => r#"true|"(a|é|\\u00e9|\\n|\\/|\\ud800){0,2}"|"[01]3/01/2027""#,
    ];
    let object = |value: BoxedStrategy<String>| {
        vec(("\"(a|b|_other)\": ?", value), 0..3).prop_map(|members| {
            format!("{{{}}}", members.into_iter().map(|(key, value)| key + &value).collect::<Vec<_>>().join(","))
        })
    };
    let value = scalar.prop_recursive(3, 8, 3, move |inner| {
        let array = (vec(inner.clone(), 0..3), ", ?").prop_map(|(items, comma)| format!("[{}]", items.join(&comma)));
        prop_oneof![array, object(inner)]
    });
    vec(object(value.boxed()), 0..5).prop_map(|lines| lines.join("\n"))
}

fn any_bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![5 => prop::sample::select(&b",;'#|\"\"\n\n\r {}[]:\\01a.-\0"[..]), 1 => any::<u8>()];
    let mark = prop::sample::select(vec![&b""[..], b"", b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"]);
    (mark, vec(byte, 0..50)).prop_map(|(mark, bytes)| [mark, &bytes].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_come_back(bytes in any_bytes()) {
        read(&bytes, Format::Csv);
        read(&bytes, Format::JsonLines);
        drop(read_with(&bytes, Format::Json, &Default::default()));
    }

    #[test]
    fn csv_types_do_not_depend_on_chunks(text in csv()) {
        read(text, Format::Csv);
    }

    #[test]
    fn no_dialect_depends_on_chunks(
        text in exports(),
        quote in "double|single|none|guess",
        escape in "doubled|backslash|guess",
        trim in any::<Option<bool>>(),
    ) {
        read(&text, Format::Csv);
        let options = TextOptions { quote: quote.parse().ok(), escape: escape.parse().ok(), trim, ..Default::default() };
        read_with(text, Format::Csv, &options).unwrap();
    }

    #[test]
    fn json_types_do_not_depend_on_chunks(text in json_lines()) {
        read(text, Format::JsonLines);
    }

    #[test]
    fn json_gives_one_table_however_it_is_laid_out(text in json_lines(), gap in ",|, |\r\n,\t") {
        let table = read(&text, Format::JsonLines).table;
        prop_assert_eq!(&read(text.replace('\n', ""), Format::JsonLines).table, &table);
        prop_assert_eq!(&read(format!("[{}]", text.replace('\n', &gap)), Format::Json).table, &table);
    }

    #[test]
    fn forged_spellings_never_panic(
        (text, format) in prop_oneof![(csv(), Just(Format::Csv)), (exports(), Just(Format::Csv)), (json_lines(), Just(Format::JsonLines))],
        place in any::<Index>(),
        numbers in vec(prop_oneof![0..4_u32, any::<u32>()], 0..9),
        texts in vec(vec(0..5_u8, 0..9), 0..3),
    ) {
        for mut batch in read(text, format).chunks {
            let forged: [ArrayRef; 2] = [Arc::new(UInt32Array::from(numbers.clone())), Arc::new(BinaryArray::from_iter_values(&texts))];
            let spelling = batch.spelling.as_mut().unwrap();
            let mut lists: Vec<_> = spelling.columns.iter_mut().chain([&mut spelling.records]).collect();
            let streams = place.get_mut(&mut lists);
            let at = (numbers.len() + texts.len()) % (streams.len() + 1);
            let is_numeric = streams.get(at).is_none_or(|stream| stream.data_type().is_numeric());
            streams.splice(at..streams.len().min(at + 1), [forged[usize::from(!is_numeric)].clone()]);
            if let Ok(text) = Text::of_source(&batch) {
                text.parts().for_each(|rows| drop(text.print(rows)));
            }
        }
    }
}

#[test]
fn very_wide_rows_come_back_though_some_are_short() {
    let cell = |row: usize, column: usize| match column % 4 {
        0 => (row * column).to_string(),
        1 => format!("\"{}, {row}\"", "long".repeat(column % 30)),
        2 => format!("0.{}", (row + 1).pow(9)),
        _ => String::new(),
    };
    // With 576 columns, the line's end has a tile to itself.
    for columns in [576, 600] {
        let mut text = Vec::from_iter((0..columns).map(|column| format!("c{column}"))).join(",") + "\n";
        for row in 0..70 {
            let width = if row % 7 == 6 { columns - row * 8 } else { columns };
            text += &Vec::from_iter((0..width).map(|column| cell(row, column))).join(",");
            text += if row % 5 == 4 { "\r\n" } else { "\n" };
        }
        let limits = ChunkLimits::new(1 << 20, 1 << 25);
        let reading = read_in_chunks(text.as_bytes(), Format::Csv, &TextOptions::default(), limits).unwrap();
        assert_eq!((reading.table.num_rows(), reading.table.num_columns()), (70, columns));
    }
}
