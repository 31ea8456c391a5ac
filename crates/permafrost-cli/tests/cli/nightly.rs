//! An archive that follows a folder: `append --create`, `--replace` and `compact`.

use std::fs;

use crate::folders::{check_holds_data, photo};
use crate::harness::{Scratch, lines};

fn day(number: usize) -> String {
    lines("day,visits", 2, |row| format!("{number},{row}"))
}

/// With three days and a photo in `data`, stored in `a`.
fn begun() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.key", "0".repeat(64));
    scratch.write("b.key", "1".repeat(64));
    (1..4).for_each(|number| scratch.write(&format!("data/{number}.csv"), day(number)));
    scratch.write("data/photo.jpg", photo(0, 2000));
    scratch.ok("append a data --create --level fast");
    scratch
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn a_rerun_changes_no_byte_and_a_new_file_is_added() {
    let scratch = begun();
    let before = scratch.read("a");
    scratch.write("data/1.csv", day(1));
    scratch.ok("append a data --create").says("passed over 4 files");
    assert!(scratch.read("a") == before);
    scratch.write("data/4.csv", day(4));
    scratch.ok("append a data/ --create").says("added 1 file with 2 rows");
    assert_eq!(scratch.text("thaw a --columns day --where `visits = 1`"), "day\n1\n2\n3\n4\n");
    check_holds_data(&scratch, "a");
    fs::remove_file(scratch.path("data/1.csv")).unwrap();
    scratch.ok("append a data --replace");
    assert_eq!(scratch.text("thaw a --source 1.csv"), day(1));
    scratch.fails(1, "append b data", "b");
}

#[test]
fn a_changed_file_is_refused_with_all_that_is_new() {
    let scratch = begun();
    let before = scratch.read("a");
    scratch.write("data/0.csv", day(0));
    scratch.write("data/2.csv", day(7));
    for flags in ["", "--force"] {
        scratch.piped(1, &format!("append a data {flags}"), b"").says("data/2.csv").says("--replace");
        assert!(scratch.read("a") == before);
    }
}

#[test]
fn the_rows_of_a_replaced_file_leave_no_trace() {
    // The first shares a source with others, the second has its own, and the third has its own table.
    let cases = [
        ["day,visits\n2,Esker\n", "day,visits\n2,0.5\n7,\n"],
        ["day,visits,remark\n2,1,Esker\n", "day,depth,visits\n1,2,3\n"],
        ["name,role\nEsker,a\n", "site,depth\nPingo,1\nTalik,2\n"],
    ];
    for (name, mistakes) in ["0.csv", "2.csv"].into_iter().flat_map(|name| cases.map(|case| (name, case))) {
        let mut scratch = begun();
        scratch.set("SOURCE_DATE_EPOCH", "1800000000");
        let path = format!("data/{name}");
        let archives = ["a", "b"];
        for (archive, mistake) in archives.into_iter().zip(mistakes) {
            scratch.write(&path, mistake);
            scratch.ok(&format!("freeze data -o {archive} --force --level fast"));
        }
        scratch.write(&path, day(9));
        for archive in archives {
            scratch.ok(&format!("append {archive} data --replace")).says("replacing 1");
        }
        assert!(scratch.read("a") == scratch.read("b"), "{name} {mistakes:?}\n{}", scratch.text("audit a b --json"));
        let last = scratch.text("thaw a --columns day,_source --where `day > 3 AND visits = 0`");
        assert_eq!(last, format!("day,_source\n9,{path}\n"));
        check_holds_data(&scratch, "a");
    }
}

#[test]
fn the_bytes_of_a_replaced_file_go_with_the_next_compaction() {
    let scratch = begun();
    let old = &photo(0, 2000)[1000..1016];
    assert!(contains(&scratch.read("a"), old));
    scratch.write("data/photo.jpg", photo(1, 2000));
    scratch.ok("append a data --replace").says("replacing 1");
    check_holds_data(&scratch, "a");
    scratch.ok("compact a");
    assert!(!contains(&scratch.read("a"), old));
    check_holds_data(&scratch, "a");
}

#[test]
fn a_file_may_become_a_folder_but_a_full_folder_no_file() {
    let scratch = begun();
    fs::remove_file(scratch.path("data/1.csv")).unwrap();
    scratch.write("data/1.csv/part.csv", day(1));
    scratch.ok("append a data --replace");
    check_holds_data(&scratch, "a");
    fs::remove_dir_all(scratch.path("data/1.csv")).unwrap();
    scratch.write("data/1.csv", day(1));
    scratch.fails(1, "append a data --replace", "stored as a folder");
}

#[test]
fn a_named_file_is_replaced_too() {
    let scratch = Scratch::frozen(day(1), "");
    scratch.write("more.csv", day(2));
    for _ in 0..2 {
        scratch.ok("append t.permafrost more.csv");
    }
    scratch.write("t.csv", day(3));
    scratch.ok("append t.permafrost t.csv --replace").says("in place of 1 file");
    assert_eq!(scratch.text("thaw t.permafrost --columns day"), "day\n2\n2\n3\n3\n");
    scratch.ok("verify t.permafrost --against t.csv more.csv");
}

#[test]
fn a_file_that_was_named_does_not_count_again_in_its_folder() {
    let scratch = Scratch::new();
    (1..3).for_each(|number| scratch.write(&format!("data/{number}.csv"), day(number)));
    scratch.ok("freeze data/1.csv -o a");
    scratch.write("b", scratch.read("a"));
    scratch.piped(1, "append a data", b"").says("stored by itself as 1.csv").says("--replace");
    scratch.ok("append a data --replace");
    assert_eq!(scratch.text("thaw a --columns day"), "day\n1\n1\n2\n2\n");
    check_holds_data(&scratch, "a");
    scratch.ok("append b data --force");
    scratch.ok("append b data").says("passed over 2 files");
    assert_eq!(scratch.audit("b")["rows"], 6);
}

#[test]
fn a_file_that_was_named_is_the_same_beside_a_folder() {
    let scratch = begun();
    scratch.write("4.csv", day(4));
    scratch.ok("append a 4.csv");
    scratch.ok("append a 4.csv data").says("passed over 5 files");
    scratch.write("4.csv", day(5));
    scratch.fails(1, "append a 4.csv data", "--replace");
    scratch.ok("append a 4.csv data --replace");
    assert_eq!(scratch.text("thaw a --columns day --where `day > 3`"), "day\n5\n5\n");
}

#[test]
fn a_document_and_a_dump_are_replaced_among_their_like() {
    let scratch = Scratch::new();
    let document = |id| format!("<cores><core><id>{id}</id></core><core><id>{id}0</id></core></cores>");
    let dump = |id| format!("CREATE TABLE wells (well int);\nINSERT INTO wells VALUES ({id});\n");
    for id in 1..4 {
        scratch.write(&format!("data/cores/{id}.xml"), document(id));
        scratch.write(&format!("data/{id}.sql"), dump(id));
    }
    scratch.ok("append a data --create");
    scratch.write("data/cores/2.xml", document(7));
    scratch.write("data/2.sql", dump(7));
    scratch.ok("append a data --replace");
    assert_eq!(scratch.text("thaw a --table cores"), "id\n1\n10\n3\n30\n7\n70\n");
    assert_eq!(scratch.text("thaw a --table wells"), "well\n1\n3\n7\n");
    check_holds_data(&scratch, "a");
}

#[test]
fn a_replaced_parquet_file_takes_its_columns_and_types_along() {
    for flags in ["", "--repack"] {
        let scratch = Scratch::frozen(day(0), "");
        let put = |number: usize, text: &str| {
            scratch.write("t.csv", text);
            scratch.ok("freeze t.csv --force");
            scratch.write(&format!("data/k={number}/0.parquet"), scratch.ok("thaw t.permafrost --to parquet").stdout);
        };
        put(1, &day(1));
        put(2, "day,visits,remark\n2,many,a\n");
        put(3, &day(3));
        scratch.ok(&format!("append a data --create {flags}"));
        put(2, &day(2));
        scratch.ok(&format!("append a data --replace {flags}"));
        let rows = scratch.text("thaw a --to jsonl --where `k = 2`");
        assert_eq!(rows, "{\"day\":2,\"visits\":0,\"k\":2}\n{\"day\":2,\"visits\":1,\"k\":2}\n");
        scratch.ok("verify a --against data --values");
    }
}

#[test]
fn an_append_compacts_once_half_is_overhead_unless_told_not_to() {
    let scratch = begun();
    scratch.write("b", scratch.read("a"));
    let mut was_compacted = false;
    for number in 4..30 {
        scratch.write(&format!("data/{number}.csv"), day(number));
        assert!(!scratch.ok("append b data --no-compact").stderr.contains("compacted"));
        was_compacted = scratch.ok("append a data").stderr.contains("was compacted");
        if was_compacted {
            break;
        }
    }
    assert!(was_compacted && 2 * scratch.read("a").len() < scratch.read("b").len());
    check_holds_data(&scratch, "a");
    scratch.ok("compact b");
    scratch.ok("freeze data -o once --level fast");
    assert!(scratch.read("b").len() <= scratch.read("once").len() * 105 / 100);
    assert_eq!(scratch.text("thaw b --source *.csv --columns visits"), scratch.text("thaw once --columns visits"));
}

#[test]
fn compacting_keeps_the_labels_and_every_key_slot() {
    let scratch = begun();
    scratch.ok("freeze data -o a --force --key-file a.key --key-file b.key --comment visits --retention-days 9");
    scratch.write("data/2.csv", day(7));
    scratch.ok("append a data --replace --despite-retention --key-file b.key");
    let before = scratch.audit("a --key-file a.key");
    scratch.fails(1, "compact a", "key");
    for level in ["max", "fast", "default"] {
        scratch.ok(&format!("compact a --level {level} --key-file a.key"));
        check_holds_data(&scratch, "a --key-file b.key");
        let after = scratch.audit("a --key-file a.key");
        for fact in ["key_slots", "comment", "created", "retention_days"] {
            assert!(!before[fact].is_null() && after[fact] == before[fact], "{fact}");
        }
    }
}

#[test]
fn many_named_files_still_come_back_once_they_share_chunks() {
    let scratch = Scratch::new();
    let names = Vec::from_iter((10..50).map(|number| format!("{number}.csv")));
    names.iter().zip(10..).for_each(|(name, number)| scratch.write(name, day(number)));
    scratch.ok(&format!("append a {} --create --level fast", names[..20].join(" ")));
    scratch.ok(&format!("append a {} --no-compact", names.join(" "))).says("passed over 20 files");
    let rows = scratch.text("thaw a --columns day,_source");
    let before = scratch.read("a").len();
    scratch.ok("compact a");
    assert!(scratch.read("a").len() < before / 2);
    assert_eq!(scratch.text("thaw a --columns day,_source"), rows);
    scratch.ok(&format!("append a {}", names.join(" "))).says("passed over 40 files");
    scratch.write("20.csv", day(99));
    scratch.ok("append a 20.csv --replace");
    assert_eq!(scratch.text("thaw a --columns day --where `day IN (20, 99)`"), "day\n99\n99\n");
    scratch.ok(&format!("verify a --against {}", names.join(" ")));
}

#[test]
fn a_type_that_the_user_chose_outlives_a_replacement() {
    let scratch = begun();
    scratch.ok("freeze data -o a --force --type day=text --type visits=float");
    scratch.write("data/2.csv", day(7));
    scratch.ok("append a data --replace");
    let columns = &scratch.audit("a")["tables"][0]["columns"];
    assert_eq!([&columns[0]["type"], &columns[1]["type"]], ["Utf8", "Float64"]);
}

#[test]
fn text_that_needed_options_keeps_its_values_without_them() {
    let scratch = Scratch::new();
    for number in 1..3 {
        scratch.write(&format!("data/{number}.csv"), day(number));
        scratch.ok("append a data --create --no-header");
    }
    let rows = scratch.text("thaw a");
    scratch.ok("compact a");
    assert_eq!(scratch.text("thaw a"), rows);
    scratch.write("data/1.csv", day(3));
    scratch.ok("append a data --replace --no-header");
    assert_eq!(scratch.text("thaw a").lines().count(), 7);
    check_holds_data(&scratch, "a");
}

#[test]
fn a_changed_file_can_keep_its_earlier_versions() {
    let scratch = begun();
    for number in [7, 8] {
        scratch.write("data/1.csv", day(number));
        scratch.fails(1, "append a data", "--keep-versions");
        scratch.ok("append a data --keep-versions");
        scratch.ok("verify a --against data");
    }
    let rows = "thaw a --columns _source,day --where `visits = 1`";
    let expected = "_source,day\ndata/1~1.csv,1\ndata/2.csv,2\ndata/3.csv,3\ndata/1~2.csv,7\ndata/1.csv,8\n";
    assert_eq!(scratch.text(rows), expected);
    scratch.ok("compact a");
    assert_eq!(scratch.text(rows), expected);
    assert_eq!(scratch.text("thaw a --source 1~1.csv"), day(1));
}

#[test]
fn a_moved_file_takes_its_rows_along() {
    let scratch = begun();
    fs::rename(scratch.path("data/1.csv"), scratch.path("data/done.csv")).unwrap();
    assert!(scratch.program("gzip").arg("data/2.csv").status().unwrap().success());
    scratch.ok("append a data").says("its rows are not added again");
    let rows = "thaw a --columns _source --where `visits = 1`";
    assert_eq!(scratch.text(rows), "_source\ndata/done.csv\ndata/2.csv.gz\ndata/3.csv\n");
    scratch.write("data/1.csv", day(9));
    scratch.write("data/3.csv", day(8));
    scratch.ok("append a data --replace");
    assert_eq!(scratch.text("thaw a --columns day --where `visits = 1`"), "day\n1\n2\n9\n8\n");
    assert_eq!(scratch.text("thaw a --source data/2.csv"), day(2));
    scratch.ok("verify a --against data");
}

#[test]
fn what_lies_in_a_stored_folder_keeps_its_path_when_it_is_named() {
    let scratch = begun();
    scratch.write("data/1.csv", day(9));
    scratch.ok("append a data/1.csv --replace");
    scratch.write("data/later/4.csv", day(4));
    scratch.ok("append a data/later");
    assert_eq!(scratch.text("thaw a --columns day --where `visits = 1`"), "day\n2\n3\n9\n4\n");
    scratch.ok("verify a --against data");
}

#[test]
fn a_series_may_gain_columns_and_other_files_are_other_tables() {
    let scratch = begun();
    scratch.write("data/4.csv", "day,visits,sales,returns\n4,1,5,0\n");
    scratch.write("data/goals.csv", "day,visits,goal\n5,1,9\n");
    scratch.write("data/_temporary/5.csv", day(5));
    scratch.ok("append a data");
    assert_eq!(scratch.text("thaw a --table data --columns day --where `visits = 1`"), "day\n1\n2\n3\n4\n");
    assert_eq!(scratch.text("thaw a --table goals --columns goal"), "goal\n9\n");
    scratch.ok("thaw a -o restored");
    assert_eq!(scratch.read("restored/data/_temporary/5.csv"), day(5).as_bytes());
}

#[cfg(unix)]
#[test]
fn an_encrypted_folder_is_private_in_a_folder_that_others_can_read() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = begun();
    let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode() & 0o777;
    scratch.ok("freeze data -o locked --key-file a.key");
    scratch.write("shared/other.txt", "");
    scratch.ok("thaw locked --key-file a.key -o shared/");
    assert_eq!((mode("shared/data"), mode("shared/data/1.csv")), (0o700, mode("data/1.csv")));
}

#[test]
fn a_log_that_cannot_be_opened_gives_a_note_and_no_rows() {
    let scratch = begun();
    scratch.write("data/app.log.1.xz", [&b"\xfd7zXZ\0"[..], &photo(1, 500)].concat());
    scratch.ok("append a data").says("its rows are in no table");
    assert_eq!(scratch.text("thaw a --columns day --where `visits = 1`"), "day\n1\n2\n3\n");
}
