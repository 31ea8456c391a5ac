//! Appends, repairs and key changes that must not lose, alter or reveal what an archive holds.

use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Float32Array, Float64Array, Int64Array, RecordBatch};
use arrow_schema::DataType;
use permafrost::*;

use crate::Folder;

impl Folder {
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Place {
        fs::write(self.0.path().join(name), bytes).unwrap();
        self.place(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn archive(&self, name: &str, input: Input, keys: Keys) -> Place {
        freeze(vec![input], &self.place(name), &FreezeOptions { keys, ..FreezeOptions::default() }).unwrap();
        self.place(name)
    }
}

fn text(name: &str, text: &str) -> Input {
    Input::Stream { name: name.into(), bytes: Box::new(std::io::Cursor::new(text.to_owned())) }
}

fn typed(values: ArrayRef) -> Input {
    let batch = RecordBatch::try_from_iter([("v", values)]).unwrap();
    let rows = TypedRows { schema: batch.schema(), batches: Box::new([Ok(batch)].into_iter()) };
    Input::Rows { name: "t".into(), rows }
}

/// The type and the cells of column `v` after an append.
fn appended(first: Input, second: Input, options: &AppendOptions) -> Result<(DataType, Vec<String>)> {
    let folder = Folder::new();
    let archive = folder.archive("a", first, Keys::default());
    let before = folder.read("a");
    append(&archive, vec![second], options).inspect_err(|_| assert_eq!(folder.read("a"), before))?;
    assert!(verify(&archive, &VerifyOptions::default()).unwrap().passes());

    let scan = Archive::open(&archive, &Keys::default())?.table(None)?.scan(&Query::default())?;
    let (field, mut cells) = (scan.schema().field_with_name("v").unwrap().clone(), Vec::new());
    for batch in scan.batches() {
        let printed = standard_text(batch?.column_by_name("v").unwrap(), &field)?;
        cells.extend(printed.iter().map(|cell| cell.unwrap_or_default().to_owned()));
    }
    Ok((field.data_type().clone(), cells))
}

fn plainly(first: Input, second: Input) -> Result<(DataType, Vec<String>)> {
    appended(first, second, &AppendOptions::default())
}

fn ring(byte: u8) -> Keyring {
    Key::from_bytes([byte; 32]).into()
}

#[test]
fn a_given_type_never_rounds_committed_values() {
    let mut options = AppendOptions::default();
    options.read.text.types.insert("v".into(), TypeHint::Float);
    let as_float = |stored| appended(text("a.csv", &format!("v\n{stored}\n")), text("b.csv", "v\n1.5\n"), &options);
    for stored in ["9007199254740993", "0.12345678901234567890"] {
        assert_eq!(as_float(stored).unwrap_err().kind(), ErrorKind::Input);
    }
    assert_eq!(as_float("7").unwrap().0, DataType::Float64);
}

#[test]
fn a_column_that_new_text_lacks_or_leaves_empty_keeps_its_type() {
    let columns: [ArrayRef; 2] = [Arc::new(Float32Array::from(vec![0.1])), Arc::new(BinaryArray::from_vec(vec![b"x"]))];
    for column in columns {
        for (name, new) in [("b.csv", "w\n1\n"), ("b.csv", "v,w\n,1\n"), ("b.jsonl", "{\"v\":null,\"w\":1}\n")] {
            let forced = AppendOptions { allow_repeats: true, ..AppendOptions::default() };
            assert_eq!(&appended(typed(column.clone()), text(name, new), &forced).unwrap().0, column.data_type());
        }
    }
}

#[test]
fn a_column_of_null_tokens_takes_the_type_of_its_first_values() {
    let after = |new| plainly(text("a.csv", "k,v\na,NA\n"), text("b.csv", &format!("k,v\nb,{new}\n"))).unwrap();
    assert_eq!(after("4"), (DataType::Int64, vec![String::new(), "4".into()]));
    assert_eq!(after("2026-01-05").0, DataType::Date32);
    assert_eq!(after("US"), (DataType::Utf8, vec!["NA".into(), "US".into()]));
    let json_string = plainly(text("a.jsonl", "{\"v\":\"NA\"}\n"), text("b.csv", "v\n4\n")).unwrap();
    assert_eq!(json_string, (DataType::Utf8, vec!["NA".into(), "4".into()]));
}

#[test]
fn committed_integers_become_floats_only_if_they_all_fit() {
    let with_floats = |stored| {
        plainly(typed(Arc::new(Int64Array::from(vec![stored]))), typed(Arc::new(Float64Array::from(vec![0.5]))))
    };
    assert_eq!(with_floats(-7).unwrap().0, DataType::Float64);
    assert_eq!(with_floats(-(1 << 53) - 1).unwrap().1, ["-9007199254740993", "0.5"]);
}

#[test]
fn whole_numbers_do_not_settle_an_ambiguous_mark() {
    let outcome = plainly(text("a.csv", "k;v\na;18446744073709551615\n"), text("b.csv", "k;v\nb;1,500\n"));
    assert_eq!(outcome.unwrap().1, ["18446744073709551615", "1,500"]);
}

#[test]
fn json_of_another_kind_keeps_its_kind_unless_it_is_to_be_text() {
    let inputs = || (text("a.jsonl", "{\"v\":\"x\"}\n"), text("b.jsonl", "{\"v\":1}\n"));
    assert_eq!(plainly(inputs().0, inputs().1).unwrap().1, ["\"x\"", "1"]);
    let mut options = AppendOptions::default();
    options.read.text.types.insert("v".into(), TypeHint::Text);
    assert_eq!(appended(inputs().0, inputs().1, &options).unwrap().1, ["x", "1"]);
}

#[test]
fn an_archive_is_no_reason_to_delete_itself() {
    let folder = Folder::new();
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), Keys::default());
    let passes = |original| {
        let options = VerifyOptions { against: vec![original], values: true, ..VerifyOptions::default() };
        verify(&archive, &options).unwrap().passes()
    };
    assert!(!passes(folder.place("./a")));
    assert!(passes(folder.write("copy", folder.read("a"))));
}

#[test]
fn a_compressed_original_is_not_said_to_come_back_as_it_is() {
    // A zstd frame with one raw block of four bytes.
    const PACKED: &[u8] = b"\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00v\n1\n";
    let folder = Folder::new();
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), Keys::default());
    let against = vec![folder.write("a.csv.zst", PACKED), folder.write("a.csv", "v\n1\n")];
    let verdict = verify(&archive, &VerifyOptions { against, ..VerifyOptions::default() }).unwrap();
    assert_eq!(verdict.originals, [Ok(Held::Unpacked), Ok(Held::Bytes)]);
}

#[test]
fn a_second_copy_shows_that_a_file_without_records_is_cut() {
    let folder = Folder::new();
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), Keys::default());
    let first_length = folder.read("a").len();
    append(&archive, vec![text("b.csv", "v\n2\n")], &AppendOptions::default()).unwrap();
    let mut cut = folder.read("a")[..first_length].to_vec();
    cut[..64].fill(0);
    repair(&folder.write("cut", cut), &[archive], &folder.place("mended"), Overwrite::No).unwrap();
    assert_eq!(folder.read("mended"), folder.read("a"));
}

#[test]
fn no_key_gets_a_second_slot() {
    let (folder, mut recipient) = (Folder::new(), Keyring::default());
    recipient.add_recipient(Identity::generate().unwrap().recipient());
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), ring(1).into());
    let add = |add| rekey(&archive, &ring(1).into(), &Rekey { add, ..Rekey::default() });
    assert_eq!(add(recipient.clone()).unwrap().len(), 2);
    for repeated in [ring(1), recipient] {
        assert!(add(repeated).unwrap_err().to_string().contains("has a slot already"));
    }
}

#[test]
fn a_recipient_in_a_key_file_is_named_as_such() {
    let text = Identity::generate().unwrap().recipient().to_string();
    assert!(Keyring::default().add_key_text(&text).unwrap_err().to_string().contains("public recipient"));
}

#[test]
fn a_new_text_column_needs_no_explanation() {
    let folder = Folder::new();
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), Keys::default());
    let report = append(&archive, vec![text("b.csv", "v,site\n2,Esker\n")], &AppendOptions::default()).unwrap();
    assert_eq!(report.notices, []);
}

#[test]
fn a_conversion_tells_of_the_damage_that_it_heals() {
    let folder = Folder::new();
    let archive = folder.archive("a", text("a.csv", "v\n1\n"), Keys::default());
    let table = Archive::open(&archive, &Keys::default()).unwrap().table(None).unwrap();
    let mut bytes = folder.read("a");
    bytes[table.chunks().unwrap()[0].position.start as usize + 20] ^= 1;
    let report = freeze(vec![folder.write("hurt", bytes).into()], &folder.place("b"), &FreezeOptions::default());
    assert!(matches!(report.unwrap().notices[..], [Notice::Healed(_)]));
}

#[test]
fn a_second_salvage_counts_rows_as_the_original_did() {
    let folder = Folder::new();
    let rows: String = (0..60).map(|row| format!("{row}\n")).collect();
    let container = Container::V2 { parity_percent: 0, indexes: Vec::new() };
    let options = FreezeOptions { chunk_rows: Some(10), container, ..FreezeOptions::default() };
    freeze(vec![text("a.csv", &format!("v\n{rows}"))], &folder.place("a"), &options).unwrap();
    let lose = |chunk: usize| {
        let table = Archive::open(&folder.place("a"), &Keys::default()).unwrap().table(None).unwrap();
        let (position, mut bytes) = (table.chunks().unwrap()[chunk].position.clone(), folder.read("a"));
        bytes[position.start as usize..position.end as usize].fill(0);
        salvage(&folder.write("hurt", bytes), &[], &Keys::default(), &folder.place("a"), Overwrite::Yes).unwrap().lost
    };
    assert_eq!(lose(1), ["rows 10..20"]);
    assert_eq!(lose(3), ["rows 10..20", "rows 40..50"]);
    assert_eq!(lose(1), ["rows 10..30", "rows 40..50"]);
}

#[test]
fn salvaged_text_keeps_the_columns_and_types_of_its_later_rows() {
    let folder = Folder::new();
    let records =
        [r#"{"v":1}"#, r#"{"v":7}"#, r#"{"v":2.5,"w":"late"}"#].map(|record| format!("{record}\n").repeat(10));
    fs::create_dir(folder.0.path().join("in")).unwrap();
    folder.write("in/a.jsonl", records.concat());
    let container = Container::V2 { parity_percent: 0, indexes: Vec::new() };
    let options = FreezeOptions { chunk_rows: Some(10), container, ..FreezeOptions::default() };
    let open = |name| Archive::open(&folder.place(name), &Keys::default()).unwrap().allow_partial();
    let hurt = |input: &str, cuts_off_catalog: bool| {
        freeze(vec![folder.place(input).into()], &folder.place("a"), &options).unwrap();
        let table = open("a").table(None).unwrap();
        let (chunks, mut bytes) = (table.chunks().unwrap(), folder.read("a"));
        bytes[chunks[1].position.start as usize..chunks[1].position.end as usize].fill(0);
        if cuts_off_catalog {
            bytes.truncate(chunks[2].position.end as usize);
        }
        drop(table);
        fs::remove_file(folder.0.path().join("a")).unwrap();
        folder.write("hurt", bytes)
    };
    for (input, cuts_off_catalog) in [("in", false), ("in/a.jsonl", false), ("in/a.jsonl", true)] {
        let saved = salvage(&hurt(input, cuts_off_catalog), &[], &Keys::default(), &folder.place("b"), Overwrite::Yes);
        assert_eq!(saved.unwrap().rows, 20);
        let options = ThawOptions { overwrite: Overwrite::Yes, ..ThawOptions::default() };
        thaw(&open("b"), &folder.place("out.csv"), &options).unwrap();
        let rows = String::from_utf8(folder.read("out.csv")).unwrap();
        assert!(rows.starts_with("v,w\n") && rows.ends_with(&"2.5,late\n".repeat(10)), "{rows}");
    }
}
