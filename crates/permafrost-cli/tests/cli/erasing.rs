//! `erase` and `label`.

use std::fs::{self, File};
use std::io::Read;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::folders::{check_holds_data, gzip, photo, zip};
use crate::harness::{Scratch, lines, noise};

const NOW: u64 = 1_800_000_000;
const DAY: u64 = 86_400;

fn at(time: u64) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.set("SOURCE_DATE_EPOCH", &time.to_string());
    scratch
}

/// Writes a file of the folder `data`, whose times are then the same in every run.
fn write(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) {
    let path = format!("data/{name}");
    scratch.write(&path, content);
    for path in std::path::Path::new(&path).ancestors() {
        let file = File::open(scratch.path(path.to_str().unwrap())).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000)).unwrap();
    }
}

/// Files of every kind that has rows. `who` has some in each, unless there is nobody.
fn files(who: Option<&str>) -> Vec<(&'static str, String)> {
    let own = |form: &str| who.map(|who| form.replace('@', who)).unwrap_or_default();
    let customers = |day: usize| {
        let rows = lines("id,who,noise", 300, |row| format!("{row},p{},{}", row % 9, noise(row + day * (row / 299))));
        rows + &own("300,@,7\n") + "301,p1,8\n"
    };
    vec![
        ("days/1.csv", format!("who;sum\r\nAnn;1,50\r\n{}\r\nBob;2\r\n", own("\"@\";3,125\r\n"))),
        ("days/2.csv", format!("who;sum\r\n{}", own("@;4"))),
        ("snapshots/1.csv", customers(1)),
        ("snapshots/2.csv", customers(2)),
        (
            "events.jsonl",
            own("{\"who\":\"@\",\"@\":1,\"seen\":{\"@\":[2]}}\n") + "{\"who\":\"Ann\",\"seen\":{\"a\":1}}\n",
        ),
        ("lists/1.json", format!("[\n  {{\"who\": \"Ann\", \"age\": 3}}{}\n]\n", own(",\n  {\"who\": \"@\"}"))),
        ("lists/2.json", format!("[\n  {}{{\"who\": \"Bob\", \"age\": 4}}\n]\n", own("{\"who\": \"@\"},\n  "))),
        (
            "app.log",
            lines("at=info who=Ann n=0", 9, |n| format!("at=info who=Bob n={n}")) + &own("at=warn who=@ @=1\n"),
        ),
        ("shop.sql", format!("CREATE TABLE t (who text);\nINSERT INTO t VALUES ('Ann'){};\n-- done\n", own(",('@')"))),
    ]
}

fn with_files(who: Option<&str>) -> Scratch {
    let scratch = at(NOW);
    files(who).into_iter().for_each(|(name, text)| write(&scratch, name, text));
    scratch
}

fn report(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(&scratch.text(&format!("erase {arguments} --json"))).unwrap()
}

fn paths(scratch: &Scratch) -> Vec<String> {
    let path = |line| serde_json::from_str::<Value>(line).unwrap()["path"].as_str().unwrap().to_owned();
    scratch.text("ls a --json").lines().map(path).collect()
}

#[test]
fn every_other_line_stays_and_nothing_tells_who_was_erased() {
    for level in ["fast", "default"] {
        let erased = |who: &str| {
            let scratch = with_files(Some(who));
            scratch.ok(&format!("freeze data -o a --level {level} --index who --chunk-rows 200"));
            write(&scratch, "days/3.csv", format!("who;sum\r\n{who};5\r\nCy;6\r\n"));
            scratch.ok("append a data --no-compact");
            scratch.ok(&format!("erase a --where `who = '{who}'` --yes")).says("erased");
            scratch.fails(1, "verify a --against data", "data/days/1.csv");
            scratch.read("a")
        };
        let archive = erased("Zelda");
        assert!(archive == erased("Quentin"), "{level}");
        let scratch = with_files(None);
        write(&scratch, "days/3.csv", "who;sum\r\nCy;6\r\n");
        scratch.write("a", archive);
        check_holds_data(&scratch, "a");
        assert_eq!(scratch.audit("a")["erasures"], json!([{"time": "2027-01-15T08:00:00Z", "rows": 10, "files": 0}]));
        scratch.ok("compact a");
        check_holds_data(&scratch, "a");
        assert_eq!(scratch.text("ls a").matches("[edited]").count(), 10);
    }
}

#[test]
fn named_files_lose_their_rows_and_their_digests() {
    let erased = |who: &str, flags: &str| {
        let scratch = at(NOW);
        let table = |own: &str| lines("id,who", 9000, |row| format!("{row},{}", if row == 7 { own } else { "Ann" }));
        scratch.write("t.csv", table(who));
        scratch.ok("freeze t.csv --level fast");
        scratch.ok("thaw t.permafrost -o u.parquet");
        scratch.ok(&format!("freeze t.csv u.parquet --table t -o a --level fast {flags}"));
        assert_eq!(report(&scratch, &format!("a --where `who = '{who}'` --yes"))["rows"], 2);
        scratch.ok("verify a");
        scratch.piped(1, "verify a --against u.parquet --values", b"");
        assert_eq!(scratch.text("thaw a --columns id --where `id IN (7, 8)`"), "id\n8\n8\n");
        if flags.is_empty() {
            assert_eq!(scratch.text("thaw a --source t.csv"), table("").replace("\n7,\n", "\n"));
        }
        scratch.read("a")
    };
    for flags in ["", "--partition-by id"] {
        assert!(erased("Zelda", flags) == erased("Quentin", flags), "{flags}");
    }
}

#[test]
fn compressed_files_and_copies_lose_their_rows_too() {
    let table = |own: &str| lines("id,who", 400, |row| format!("{row},p{}", row % 7)) + own;
    let erased = |who: &str| {
        let scratch = at(NOW);
        let text = table(&format!("400,{who}\n"));
        scratch.write("t.csv", &text);
        scratch.ok("freeze t.csv");
        write(&scratch, "a.csv.gz", gzip(&text));
        write(&scratch, "a.bak", &text);
        write(&scratch, "b.parquet", scratch.ok("thaw t.permafrost --to parquet").stdout);
        write(&scratch, "photo.jpg", photo(0, 100));
        write(&scratch, "other.csv", "x,y,z\n1,2,3\n");
        write(&scratch, "bundle.zip", zip(&[("in.csv", &table("")), ("readme", "Read me.\n")]));
        scratch.ok("freeze data -o a --level fast");
        let done = report(&scratch, &format!("a --where `who = '{who}'` --yes"));
        let fates = done["files"].as_array().unwrap().iter().map(|file| format!("{} {}", file["path"], file["fate"]));
        assert_eq!(
            Vec::from_iter(fates).join(", ").replace('"', ""),
            "data/a.bak edited, data/a.csv.gz repacked, data/b.parquet repacked"
        );
        assert_eq!(done["unsearched"], json!(["data/bundle.zip/readme", "data/other.csv", "data/photo.jpg"]));
        scratch.ok("thaw a -o out/");
        let mut unpacked = String::new();
        flate2::read::GzDecoder::new(&scratch.read("out/data/a.csv.gz")[..]).read_to_string(&mut unpacked).unwrap();
        assert!(unpacked == table("") && scratch.read("out/data/a.bak") == table("").as_bytes());
        scratch.ok("freeze out/data/b.parquet -o b");
        assert_eq!(scratch.text("thaw b"), table(""));
        scratch.read("a")
    };
    assert!(erased("Zelda") == erased("Quentin"));
}

#[test]
fn bytes_that_cannot_be_edited_stop_it_until_they_go() {
    let rows = lines("who,n", 400, |row| format!("p{row},1"));
    let xml = "<t><r><who>p7</who></r><r><who>Ann</who></r></t>";
    for (name, bytes) in [("a.zip", zip(&[("in.csv", &rows)])), ("a.xml", xml.into())] {
        let scratch = with_files(Some("p7"));
        write(&scratch, name, bytes);
        scratch.ok("freeze data -o a --level fast");
        let before = scratch.read("a");
        scratch.ok("erase a --where `who = 'p7'`").says(&format!("uneditable    data/{name}"));
        scratch.fails(1, "erase a --where `who = 'p7'` --yes", &format!("data/{name}, which cannot be edited"));
        assert!(scratch.read("a") == before);
        scratch.ok(&format!("erase a --source {name} --yes"));
        scratch.ok("erase a --where `who = 'p7'` --yes");
        scratch.fails(1, "grep p7 a", "");
    }
}

#[test]
fn a_table_with_only_some_of_the_columns_is_not_passed_over() {
    let scratch = with_files(Some("Zelda"));
    scratch.ok("freeze data -o a --level fast");
    scratch.fails(2, "erase a --where `who = 'Zelda' OR age = 3` --yes", "--table");
    scratch.fails(2, "erase a --where `whom = 'Zelda'` --yes", "whom");
    assert_eq!(report(&scratch, "a --where `who = 'Zelda' OR age = 3` --table data")["rows"], 5);
    let before = scratch.read("a");
    scratch.ok("erase a --where `who = 'Nobody'` --yes").says("nothing to erase");
    scratch.fails(2, "erase a --source nothing.csv --yes", "no file");
    assert!(scratch.read("a") == before);
}

#[test]
fn a_file_takes_its_path_title_and_columns_along() {
    let erased = |who: &str, flags: &str| {
        let scratch = at(NOW);
        write(&scratch, &format!("days/0-{who}.csv"), format!("Sales of {who}\n\nday,who,sum\n1,{who},2\n1,{who},3\n"));
        write(&scratch, "days/1.csv", "Sales of Ann\n\nday,who,sum\n2,Ann,3\n2,Ann,4\n");
        write(&scratch, &format!("logs/0-{who}.jsonl"), format!("{{\"a\":1,\"b\":2,\"{who}\":3}}\n"));
        write(&scratch, "logs/1.jsonl", "{\"a\":4,\"b\":5}\n");
        write(&scratch, &format!("{who}/photo.jpg"), photo(who.len(), 99));
        scratch.ok(&format!("freeze data -o a --level fast {flags}"));
        scratch.ok(&format!("erase a --source 0-* --source data/{who} --yes")).says("erased 3 files with");
        for name in [format!("days/0-{who}.csv"), format!("logs/0-{who}.jsonl")] {
            fs::remove_file(scratch.path(&format!("data/{name}"))).unwrap();
        }
        fs::remove_dir_all(scratch.path(&format!("data/{who}"))).unwrap();
        check_holds_data(&scratch, "a");
        scratch.read("a")
    };
    // With a flag that is not given again, the text would read differently.
    for flags in ["", "--delimiter ;"] {
        assert!(erased("Zelda", flags) == erased("Quentin", flags), "{flags}");
    }
}

#[test]
fn only_what_has_expired_goes_without_the_second_flag() {
    let mut scratch = at(NOW);
    write(&scratch, "old/1.csv", "day,who\n1,Ann\n");
    write(&scratch, "mixed/2.csv", "day,who\n2,Ann\n");
    scratch.ok("freeze data -o a --retention-days 10");
    scratch.set("SOURCE_DATE_EPOCH", &(NOW + 5 * DAY).to_string());
    write(&scratch, "mixed/3.csv", "day,who\n3,Ann\n");
    scratch.ok("append a data");
    scratch.ok("erase a --expired --yes").says("nothing to erase");
    scratch.set("SOURCE_DATE_EPOCH", &(NOW + 10 * DAY).to_string());
    for target in ["--source 3.csv", "--where `who = 'Ann'`"] {
        scratch.ok(&format!("erase a {target}")).says("add --yes and --despite-retention");
        scratch.piped(1, &format!("erase a {target} --yes"), b"").says("3.csv must be kept until 2027-01-30");
    }
    scratch.ok("erase a --where `day = 1` --yes");
    scratch.ok("erase a --expired --yes");
    assert_eq!(paths(&scratch), ["data", "data/mixed", "data/mixed/3.csv"]);
    scratch.ok("erase a --source data --yes --despite-retention");
    assert_eq!((paths(&scratch).len(), scratch.audit("a")["erasures"].as_array().unwrap().len()), (0, 3));
    scratch.ok("append a data");
    check_holds_data(&scratch, "a");
}

#[test]
fn a_namesake_in_another_table_stays() {
    for change in ["erase a --expired --yes", "append a t.csv --table old --replace"] {
        let mut scratch = at(NOW);
        scratch.write("t.csv", "x\n1\n");
        scratch.ok("freeze t.csv -o a --table old --retention-days 1");
        scratch.set("SOURCE_DATE_EPOCH", &(NOW + DAY).to_string());
        scratch.write("t.csv", "y\n2\n");
        scratch.ok("append a t.csv --table new");
        scratch.write("t.csv", "x\n3\n");
        scratch.ok(change);
        assert_eq!(scratch.text("thaw a --table new"), "y\n2\n");
    }
}

#[test]
fn the_nightly_job_does_not_bring_erased_rows_back() {
    let scratch = with_files(Some("Zelda"));
    scratch.ok("freeze data -o a --level fast");
    scratch.ok("freeze data/days/1.csv -o b");
    for archive in ["a", "b"] {
        scratch.ok(&format!("erase {archive} --where `who = 'Zelda'` --yes"));
    }
    let before = scratch.read("a");
    for flags in ["", "--replace", "--keep-versions"] {
        scratch.ok(&format!("append a data {flags}")).says("data/days/1.csv still has rows that were erased");
        assert!(scratch.read("a") == before);
    }
    scratch.fails(1, "append b data/days/1.csv", "bring them back");
}

#[test]
fn the_record_and_the_keys_outlast_later_changes() {
    let scratch = with_files(Some("Zelda"));
    scratch.write("key", "0".repeat(64));
    scratch.write("other", "1".repeat(64));
    scratch.ok("freeze data/days/1.csv data/events.jsonl -o a --key-file key --key-file other");
    scratch.fails(1, "erase a --where `who = 'Zelda'` --yes", "encrypted");
    fs::hard_link(scratch.path("a"), scratch.path("link")).unwrap();
    scratch.ok("erase a --where `who = 'Zelda'` --yes --key-file key").says("hard links");
    for change in ["append a data/days/2.csv --table 1", "label a --comment x", "compact a", "freeze a -o b"] {
        scratch.ok(&format!("{change} --key-file other"));
    }
    let audit = scratch.audit("b --key-file other");
    assert_eq!(audit["erasures"].as_array().unwrap().len(), 1);
    assert_eq!([0, 1].map(|source| &audit["tables"][0]["sources"][source]["edited"]), [true, false]);
}

#[test]
fn a_label_changes_nothing_else_and_a_retention_only_grows() {
    let mut scratch = with_files(None);
    scratch.ok("freeze data -o a --level fast --comment Zelda --retention-days 10");
    scratch.ok("freeze data -o b --level fast --comment new --retention-days 20");
    for days in [9, 0] {
        scratch.fails(1, &format!("label a --retention-days {days}"), "--despite-retention");
    }
    scratch.ok("label a --comment new");
    scratch.ok("label a --retention-days 20");
    assert!(scratch.read("a") == scratch.read("b"));
    scratch.set("SOURCE_DATE_EPOCH", &(NOW + 5 * DAY).to_string());
    scratch.ok("label a --retention-days 5 --despite-retention").says("9 file(s) are now past their retention");
    scratch.fails(2, "label a", "--comment");
}

#[test]
fn a_slip_in_a_name_erases_nothing() {
    let scratch = at(NOW);
    ["r[1].txt", "r1.txt"].into_iter().for_each(|name| write(&scratch, name, name));
    scratch.ok("freeze data -o a");
    scratch.ok("erase a --source r[1].txt --yes");
    for name in ["``", "/", "./", "r[1].txt"] {
        scratch.fails(2, &format!("erase a --source {name} --yes"), "no file");
    }
    assert_eq!(paths(&scratch), ["data", "data/r1.txt"]);
}

#[test]
fn what_the_condition_could_not_reach_is_listed() {
    let scratch = at(NOW);
    write(&scratch, "sales/1.csv", "id,who,city,sum\n1,Ann,Rome,3\n");
    write(&scratch, "sales/2.csv", "id,Who,city,sum\n2,Ann,Rome,3\n");
    write(&scratch, "events.jsonl", "{\"who\":\"Bob\"}\n".repeat(30) + "{\"who\":\"Ann\n");
    write(
        &scratch,
        "shop.sql",
        "CREATE TABLE t (who text);\nINSERT INTO t VALUES ('Ann');\nUPDATE t SET who = 'Ann';\n",
    );
    scratch.ok("freeze data -o a");
    assert_eq!(
        report(&scratch, "a --where `who = 'Ann'`")["unsearched"],
        json!([
            "data/events.jsonl, 1 line(s) in column _unparsed",
            "data/sales/2.csv",
            "data/shop.sql, apart from table t"
        ])
    );
}

#[test]
fn a_file_takes_its_nested_keys_along() {
    let scratch = at(NOW);
    scratch.write("a.jsonl", "{\"id\":1,\"seen\":{\"Zelda\":1}}\n");
    scratch.write("b.jsonl", "{\"id\":2,\"seen\":{\"Bob\":1}}\n");
    scratch.ok("freeze a.jsonl b.jsonl --table t -o a");
    scratch.ok("erase a --source a.jsonl --yes");
    assert_eq!(scratch.text("thaw a --rows 0.."), "{\"id\":2,\"seen\":{\"Bob\":1}}\n");
}

#[test]
fn an_append_takes_nothing_from_a_retention() {
    for input in ["data", "data/t.csv"] {
        let scratch = at(NOW);
        write(&scratch, "t.csv", "n\n1\n");
        scratch.ok(&format!("freeze {input} -o a --retention-days 10"));
        scratch.write("u.csv", "n\n2\n");
        scratch.ok("freeze u.csv");
        scratch.ok("append a u.permafrost");
        assert_eq!(scratch.audit("a")["retention_days"], 10);

        write(&scratch, "t.csv", "n\n3\n");
        scratch.fails(1, &format!("append a {input} --replace"), "t.csv must be kept until 2027-01-25");
        scratch.ok(&format!("append a {input} --replace --despite-retention"));
        assert_eq!(scratch.text("thaw a --source t.csv"), "n\n3\n");
    }
}
