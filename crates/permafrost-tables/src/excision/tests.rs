//! What is left of a text once some of its rows have gone.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{DictionaryArray, Int8Array, StringArray};
use arrow_schema::{DataType, Field, Schema};
use permafrost_model::ranges::join;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::typed::ChunkLimits;
use crate::{Dump, Format, Text, TextOptions, TextTable};

/// Each row that goes has this in it, and no other has.
const SECRET: &str = "Zelda";

fn chunks_of(format: Format, text: &[u8], chunk_rows: usize) -> Vec<Batch> {
    let mut table = TextTable::new(TextOptions::default(), ChunkLimits::new(chunk_rows, 1 << 20));
    let input = Box::new(Cursor::new(text.to_vec()));
    match format {
        Format::Sql => table.open_dump(0, "", &Dump::scan(text).unwrap().tables[0], input).unwrap(),
        _ => table.open(0, "", format, input).unwrap(),
    }
    std::iter::from_fn(|| table.next_task().unwrap()).flatten().map(|chunk| chunk.unwrap().batch).collect()
}

fn has_secret(text: &[u8]) -> bool {
    memchr::memmem::find(text, SECRET.as_bytes()).is_some()
}

/// In any buffer or name, whether a row refers to it or not.
fn holds_secret(data: &arrow_data::ArrayData) -> bool {
    has_secret(data.data_type().to_string().as_bytes())
        || data.buffers().iter().any(|buffer| has_secret(buffer))
        || data.child_data().iter().any(holds_secret)
}

/// The text without the rows that have the secret.
fn erased_with(mut cutter: Cutter, format: Format, text: &[u8], chunk_rows: usize) -> Vec<u8> {
    let chunks = chunks_of(format, text, chunk_rows);
    let mut going = Vec::new();
    for batch in &chunks {
        let printed = Printed::of(batch).unwrap();
        let rows = printed.rows.iter().enumerate().filter(|(_, row)| {
            let own = &printed.text[row.start..row.end];
            has_secret(own.split(|&byte| byte == b'#').next().unwrap())
        });
        let mut rows = Vec::from_iter(rows.map(|(at, _)| at..at + 1));
        join(&mut rows);
        cutter.add(&printed, &rows).unwrap();
        going.push(rows);
    }
    let cuts = cutter.finish();
    let mut left = Vec::new();
    for ((batch, rows), cuts) in chunks.iter().zip(&going).zip(&cuts.in_chunks) {
        let new = without_rows(batch, rows, cuts, &Categories::default()).unwrap();
        let Some(spelling) = &new.spelling else { panic!("the spelling is lost") };
        let mut arrays = new.columns.columns().iter().chain(&spelling.records).chain(spelling.columns.iter().flatten());
        assert!(!arrays.any(|array| holds_secret(&array.to_data())), "{new:?}");
        assert!(!format!("{:?}", new.columns.schema()).contains(SECRET));
        let printer = Text::of_source(&new).unwrap();
        printer.parts().for_each(|rows| left.extend(printer.print(rows).unwrap()));
    }
    let uncut = outside(&cuts.in_bytes, 0..text.len() as u64).into_iter();
    assert_eq!(left, Vec::from_iter(uncut.map(|part| &text[part.start as usize..part.end as usize])).concat());
    left
}

#[track_caller]
fn check(format: Format, text: impl AsRef<[u8]>, expected: impl AsRef<[u8]>) {
    for chunk_rows in [1, 2, 1000] {
        let left = erased_with(Cutter::default(), format, text.as_ref(), chunk_rows);
        assert_eq!(left.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string(), "{chunk_rows}");
    }
}

#[test]
fn a_row_takes_its_own_lines_and_no_others() {
    check(Format::Csv, "a,b\r\n1,Zelda\r\n\r\n2,x\r\n3,\"Zelda\nZ\"", "a,b\r\n\r\n2,x\r\n");
    check(Format::Csv, "a;b\n1,50;Zelda;more\n2\n", "a;b\n2\n");
    check(Format::JsonLines, "{\"Zelda\":1}\n\n{\"a\":{\"b\":[1, 2]}}\nZelda }, x\n", "\n{\"a\":{\"b\":[1, 2]}}\n");
    check(Format::JsonLines, "{\"a\":1}{\"a\":\"Zelda\"}\n{\"a\":\"Zelda\"}{}\n", "{\"a\":1}\n{}\n");
    check(Format::JsonLines, "{\"a\":[{\"Zelda\":1}]}\n{\"a\":[{},null]}\n", "{\"a\":[{},null]}\n");
    check(Format::Lines, "one\nZelda\n\nthree", "one\n\nthree");
    let log = |who| format!("2027-01-01 10:00:00 ERROR {who} failed\n\tat {who}.run\n");
    check(Format::Log, [log("Ann"), log(SECRET), log("Bob")].concat(), log("Ann") + &log("Bob"));
    check(Format::Log, "at=info n=1\nat=info Zelda=2\nat=warn n=3\n", "at=info n=1\nat=warn n=3\n");
}

#[test]
fn other_encodings_and_stray_bytes_keep_their_bytes() {
    check(Format::Csv, b"a,b\nJos\xe9,1\nZelda \xe9\xe8,2\nRen\xe9e,3\n", b"a,b\nJos\xe9,1\nRen\xe9e,3\n");
    check(Format::Csv, b"a\n\xc3\xa9\xc3\xa9\xc3\xa9\nZelda\xff\r\nb\xfe\n", b"a\n\xc3\xa9\xc3\xa9\xc3\xa9\nb\xfe\n");
    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    check(Format::Csv, utf_16("\u{feff}a,b\r\né,Zelda\r\n𝄞,x\r\n"), utf_16("\u{feff}a,b\r\n𝄞,x\r\n"));
}

#[test]
fn a_statement_goes_with_its_last_item() {
    let insert = |items: &str| format!("INSERT INTO t VALUES {items};\n");
    let kept = insert("(1,'a')");
    for items in ["(0,'Zelda'),(1,'a')", "(1,'a'),\n(2,'Zelda')", "(0,'Zelda'),(1,'a'),(2,'Zelda'),(3,'Zelda')"] {
        check(Format::Sql, insert(items), &kept);
    }
    check(Format::Sql, insert("(0,'Zelda'),(2,'Zelda')") + &kept, &kept);
    check(Format::Sql, format!("{kept}-- later\n{}", insert("(2,'Zelda')")), format!("{kept}-- later\n"));
}

#[test]
fn each_file_of_a_source_stays_a_whole_array() {
    let text = br#"[{"a":1}, {"a":"Zelda"},{"a":2}, {"a":3},{"a":"Zelda"}]"#;
    let left = erased_with(Cutter::for_files(vec![1, 3, 4], None), Format::Json, text, 2);
    assert_eq!(left, br#"[{"a":1},{"a":2}, {"a":3}]"#);
}

#[test]
fn a_file_takes_its_titles_and_comments_along() {
    let text = "Sales of Zelda\nday,sum\n1,Zelda\n\n2,5\n\n3,6\n4,7\n";
    let wanted = text.find("2,5").unwrap() as u64..text.len() as u64;
    let left = erased_with(Cutter::for_files(vec![0, 3], Some(vec![wanted])), Format::Csv, text.as_bytes(), 9);
    assert_eq!(left, b"day,sum\n2,5\n\n3,6\n4,7\n");
}

#[test]
fn a_category_goes_with_its_last_row_and_unused_ones_stay() {
    let batch = |keys: Vec<i8>, values: Vec<&str>| {
        let values = Arc::new(StringArray::from(values));
        let column = DictionaryArray::<Int8Type>::new(Int8Array::from(keys), values);
        RecordBatch::try_from_iter([("who", Arc::new(column) as ArrayRef)]).unwrap()
    };
    let old = batch(vec![1, 2, 2, 3], vec!["unused", SECRET, "Ann", "Bob"]);
    let rows = std::slice::from_ref(&(0..2));
    let mut categories = Categories::in_rows(&old, rows).unwrap();
    categories.subtract(&Categories::outside_rows(&old, rows).unwrap());
    let new = without_rows(&old.into(), rows, &[], &categories).unwrap().columns;
    assert_eq!(format!("{new:?}"), format!("{:?}", batch(vec![1, 2], vec!["unused", "Ann", "Bob"])));
}

fn json_value() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(vec!["1", "2.50", "null", "true", "\"a\"", "\"Zelda\"", "{}", "[]"]);
    leaf.prop_map(str::to_owned).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (prop::collection::vec(inner.clone(), 0..3), ", ?")
                .prop_map(|(items, gap)| format!("[{}]", items.join(&gap))),
            json_object(inner),
        ]
    })
}

fn json_object(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let member = ("a|b|c|d|e|f|Zelda", value).prop_map(|(key, value)| format!("\"{key}\":{value}"));
    prop::collection::vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(",")))
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn a_category_leaves_the_lists_in_the_metadata(others in prop::collection::vec("[0-9;é]{0,3}", 0..4), junk in ".{0,9}") {
        let schema = |names: &[&str], junk: Option<&str>| {
            let as_enum = String::from_iter(names.iter().map(|name| format!("{};{name}", name.len())));
            let later = [junk.map(|junk| json!({"arrow": junk}))];
            let dtype = json!({"kind": "category", "categories": {"objects": names}, "later_categories": later});
            let who = Field::new("who", DataType::Utf8, true).with_metadata([("_PL_ENUM_VALUES2", as_enum)]);
            let notes = json!({"dtypes": {"who": dtype}}).to_string();
            Arc::new(Schema::new_with_metadata(vec![who], [("permafrost.pandas", notes)]))
        };
        let staying = Vec::from_iter(others.iter().map(String::as_str));
        let all = [&[SECRET][..], &staying].concat();
        let old = RecordBatch::try_new(schema(&all, Some(&junk)), vec![Arc::new(StringArray::from(vec![SECRET]))])?;
        let rows = std::slice::from_ref(&(0..1));
        let new = without_rows(&old.clone().into(), rows, &[], &Categories::in_rows(&old, rows)?)?.columns;
        prop_assert_eq!(new.schema(), schema(&staying, None));
    }

    #[test]
    fn any_json_keeps_just_its_other_records(
        records in prop::collection::vec(json_object(json_value()), 1..200),
        chunk_rows in prop::sample::select(vec![3, 1000]),
    ) {
        let others = Vec::from_iter(records.iter().filter(|record| !record.contains(SECRET)).cloned());
        let lines = |records: &[String]| String::from_iter(records.iter().map(|record| format!("{record}\n")));
        let array = |records: &[String]| format!("[\n  {}\n]\n", records.join(",\n  "));
        for (format, spell) in [(Format::JsonLines, &lines as &dyn Fn(&[String]) -> String), (Format::Json, &array)] {
            let left = erased_with(Cutter::default(), format, spell(&records).as_bytes(), chunk_rows);
            prop_assert_eq!(String::from_utf8(left).unwrap(), spell(&others));
        }
    }

    #[test]
    fn any_csv_keeps_just_its_other_lines(
        lines in prop::collection::vec("[0-9]{1,3},(Zelda|\"Zelda\"|x|\"y,\"|NA|),(1\\.50?|-0|NA|)\r?\n", 0..30),
        chunk_rows in 1..40_usize,
    ) {
        let others = String::from_iter(lines.iter().filter(|line| !line.contains(SECRET)).cloned());
        let left = erased_with(Cutter::default(), Format::Csv, format!("a,b,c\n{}", lines.concat()).as_bytes(), chunk_rows);
        prop_assert_eq!(String::from_utf8(left).unwrap(), format!("a,b,c\n{others}"));
    }
}
