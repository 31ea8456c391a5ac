//! Folders, as `freeze`, `ls`, `thaw` and `verify` meet them.

use std::fs::{self, Permissions};
use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::harness::{CORES, Scratch, lines, noise, noisy_table};

const FIRST_DAY: &str = "day,visits\r\n1,10\r\n1,11";
const SECOND_DAY: &str = "\u{feff}day,visits\n2,20\n";

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Bytes that do not compress.
pub fn photo(seed: usize, length: usize) -> Vec<u8> {
    (0..length).map(|at| noise(seed << 24 | at) as u8).collect()
}

fn levels() -> String {
    lines("well,level", 400, |row| format!("{row},{}", row % 7))
}

/// With the folder `data`, frozen with these flags as `a`.
fn messy(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("data/days/1.csv", FIRST_DAY);
    scratch.write("data/days/2.csv", SECOND_DAY);
    scratch.write("data/wells.csv.gz", gzip(&levels()));
    scratch.write("data/bundle.zip", zip(&[("in/noise.csv", &noisy_table(50)), ("readme", "Read me.\n")]));
    scratch.write("data/photo.jpg", photo(0, 3000));
    scratch.write("data/broken/a.json", "[{\"a\": 1}, {\"a\"");
    scratch.write("data/broken/b.parquet", "PAR1 and no more");
    scratch.write("data/broken/c.csv.gz", &gzip(&levels())[..200]);
    scratch.write("data/nothing.csv", "");
    scratch.write("cores.csv", CORES);
    scratch.ok("freeze cores.csv");
    scratch.ok("thaw cores.permafrost -o data/cores.parquet");
    fs::create_dir(scratch.path("data/empty")).unwrap();
    symlink("days/2.csv", scratch.path("data/latest")).unwrap();
    fs::set_permissions(scratch.path("data/photo.jpg"), Permissions::from_mode(0o640)).unwrap();
    scratch.ok(&format!("freeze data -o a --level fast {flags}"));
    scratch
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The archive must give back all that `data` has, and nothing else.
#[track_caller]
pub fn check_holds_data(scratch: &Scratch, archive: &str) {
    scratch.ok(&format!("verify {archive} --against data"));
    scratch.ok(&format!("thaw {archive} -o copy/"));
    let outcome = scratch.program("diff").args(["-r", "data", "copy/data"]).output().unwrap();
    assert!(outcome.status.success(), "{outcome:?}");
    assert_eq!(fs::read_dir(scratch.path("copy")).unwrap().count(), 1);
    fs::remove_dir_all(scratch.path("copy")).unwrap();
}

#[test]
fn a_messy_folder_comes_back_at_every_level() {
    let scratch = messy("");
    check_holds_data(&scratch, "a");
    for level in ["default", "max"] {
        scratch.ok(&format!("freeze data -o {level} --level {level}"));
        check_holds_data(&scratch, level);
    }
    scratch.write("piped", scratch.ok("freeze data -o -").stdout);
    check_holds_data(&scratch, "piped");
}

#[test]
fn equal_files_are_stored_once_also_across_appends() {
    let scratch = Scratch::new();
    scratch.write("data/a.jpg", photo(0, 100_000));
    scratch.write("data/copies/a.bak", photo(0, 100_000));
    scratch.ok("freeze data -o a --level fast");
    scratch.write("data/later.jpg", photo(0, 100_000));
    scratch.ok("append a data --no-compact");
    assert!(scratch.read("a").len() < 120_000);
    check_holds_data(&scratch, "a");
}

#[test]
fn ls_tells_what_each_path_became() {
    let scratch = messy("");
    let listing = scratch.ok("ls a");
    listing.says("data/days/1.csv  (2 rows in days)").says("data/latest -> days/2.csv").says("data/empty/\n");
    listing.says("-rw-r-----          3000 ");
    let files = json_lines(&scratch.text("ls a --json"));
    let facts = |path: &str, keys: &[&str]| {
        let file = files.iter().find(|file| file["path"] == path).unwrap();
        Value::from_iter(keys.iter().map(|key| file[key].clone()))
    };
    assert_eq!(files.len(), 15);
    assert_eq!(facts("data/photo.jpg", &["type", "bytes", "mode", "tables"]), json!(["file", 3000, "0640", []]));
    assert_eq!(facts("data/latest", &["type", "target", "sha256"]), json!(["link", "days/2.csv", null]));
    assert_eq!(facts("data/cores.parquet", &["exact", "tables", "rows"]), json!([true, ["cores"], 4]));
    assert_eq!(facts("data/broken/a.json", &["exact", "tables"]), json!([true, []]));
    scratch.ok("ls a cores.permafrost").says("cores.permafrost: -").says("a: d");
}

#[test]
fn ls_prints_no_control_character_and_its_json_still_parses() {
    let scratch = Scratch::new();
    let name = "data/a\u{1b}[2J\n\u{7f}\u{9b}\u{202e}b";
    scratch.write(name, "x");
    scratch.ok("freeze data -o a");
    let listing = scratch.text("ls a");
    assert!(listing.lines().count() == 2 && !listing.contains(['\u{1b}', '\u{9b}']), "{listing}");
    assert_eq!(json_lines(&scratch.text("ls a --json"))[1]["path"], name);
}

#[test]
fn one_file_is_thawed_by_its_path_its_name_or_a_glob() {
    let scratch = messy("");
    for source in ["data/days/2.csv", "./data/days/2.csv", "2.csv", "days/2.*"] {
        assert_eq!(scratch.text(&format!("thaw a --source {source}")), SECOND_DAY, "{source}");
    }
    for name in ["photo.jpg", "wells.csv.gz", "bundle.zip", "cores.parquet", "nothing.csv", "broken/a.json"] {
        let own = scratch.read(&format!("data/{name}"));
        assert!(scratch.ok(&format!("thaw a --source data/{name}")).stdout == own, "{name}");
    }
    assert_eq!(scratch.text("thaw a --source data/days"), "day,visits\n1,10\n1,11\n2,20\n");
    assert_eq!(scratch.text("thaw a --source 1.csv --where `visits > 10`"), "day,visits\n1,11\n");
    assert_eq!(scratch.text("thaw a --source 2.csv --to jsonl"), "{\"day\":2,\"visits\":20}\n");
    scratch.fails(2, "thaw a --source data/broken", "3 files");
    scratch.fails(2, "thaw a --source data/latest", "link");
    scratch.fails(2, "thaw a --source photo.jpg --to csv", "no rows");
    scratch.fails(2, "thaw a --source 3.csv", "no file");
}

#[test]
fn what_is_inside_gzip_and_zip_is_thawed_by_itself() {
    let scratch = messy("");
    assert!(scratch.text("thaw a --source data/wells.csv") == levels());
    assert!(scratch.text("thaw a --source data/bundle.zip/in/noise.csv") == noisy_table(50));
    assert_eq!(scratch.text("thaw a --source data/bundle.zip/readme"), "Read me.\n");
    scratch.fails(2, "thaw a --source data/bundle.zip/other", "no file");
}

#[test]
fn what_is_inside_gzip_takes_a_query_or_another_format() {
    let scratch = messy("");
    assert_eq!(scratch.text("thaw a --source data/wells.csv.gz --limit 1"), "well,level\n0,0\n");
    let rows = scratch.text("thaw a --source data/wells.csv.gz --to jsonl");
    assert!(rows.starts_with("{\"well\":0,\"level\":0}\n"));
    // The inner file's own bytes are no answer to a request for another format.
    scratch.fails(2, "thaw a --source data/wells.csv --to jsonl", "data/wells.csv.gz");
    scratch.fails(2, "thaw a --source data/wells.csv -o wells.parquet", "data/wells.csv.gz");
    scratch.ok("thaw a --source data/wells.csv -o wells.csv");
    assert!(scratch.read("wells.csv") == levels().as_bytes());
}

#[test]
fn some_files_are_thawed_into_a_folder() {
    let scratch = messy("");
    scratch.ok("thaw a --source days/*.csv -o out/");
    assert_eq!(scratch.read("out/data/days/1.csv"), FIRST_DAY.as_bytes());
    assert_eq!(fs::read_dir(scratch.path("out/data")).unwrap().count(), 1);
    scratch.ok("thaw a --table wells -o wells/");
    assert!(scratch.read("wells/data/wells.csv.gz") == scratch.read("data/wells.csv.gz"));
}

#[test]
fn nothing_is_thawed_unless_every_name_is_free() {
    let scratch = messy("");
    scratch.write("out/data/photo.jpg", "mine");
    scratch.fails(1, "thaw a -o out/", "--force");
    assert_eq!(scratch.read("out/data/photo.jpg"), b"mine");
    assert_eq!(fs::read_dir(scratch.path("out/data")).unwrap().count(), 1);
    for _ in 0..2 {
        scratch.ok("thaw a -o out/ --force");
        scratch.ok("verify a --against out/data");
    }
}

#[test]
fn paths_are_columns_in_one_archive_and_across_several() {
    let scratch = Scratch::new();
    scratch.write("one/sales/year=2026/shop=a%20b/0.csv", "id,price\n1,5\n2,6\n");
    scratch.write("one/sales/year=2027/shop=__HIVE_DEFAULT_PARTITION__/0.csv", "id,price\n3,7\n");
    scratch.write("two/sales/year=unknown/0.csv", "id,price\n4,8\n");
    scratch.ok("freeze one -o a");
    scratch.ok("freeze two -o b");
    assert_eq!(scratch.text("thaw a"), "id,price,year,shop\n1,5,2026,a b\n2,6,2026,a b\n3,7,2027,\n");
    assert_eq!(scratch.text("thaw a --columns id --where `year > 2026`"), "id\n3\n");
    assert_eq!(scratch.text("thaw a --columns id --where `shop IS NULL OR price = 5`"), "id\n1\n3\n");
    assert_eq!(scratch.text("thaw a --columns _source --rows 1..2"), "_source\none/sales/year=2026/shop=a%20b/0.csv\n");
    assert_eq!(
        scratch.text("thaw a b --columns id,year,shop"),
        "id,year,shop\n1,2026,a b\n2,2026,a b\n3,2027,\n4,unknown,\n"
    );
    assert_eq!(scratch.text("thaw a b --columns id --where `year IN ('2027', 'unknown')`"), "id\n3\n4\n");
    assert_eq!(scratch.text("thaw a b --columns id --where `_source LIKE 'two/%'`"), "id\n4\n");
    assert_eq!(scratch.text("thaw a b --columns id --source year=2027/*/*"), "id\n3\n");
    scratch.ok("freeze a -o flat --format 1.3");
    assert_eq!(scratch.text("thaw flat"), scratch.text("thaw a"));
}

#[test]
fn a_file_that_two_archives_hold_counts_once() {
    let scratch = Scratch::new();
    scratch.write("data/1.csv", FIRST_DAY);
    scratch.ok("freeze data -o a --table days");
    scratch.write("data/2.csv", SECOND_DAY);
    scratch.ok("freeze data -o b --table days");
    assert_eq!(scratch.text("thaw a b --columns visits"), "visits\n10\n11\n20\n");
    scratch.ok("thaw a b -o both/").says("in 2 files");
    scratch.fails(1, "freeze a b -o joined --table days", "data/1.csv");
}

#[test]
fn files_with_one_path_in_two_archives_are_both_thawed() {
    let scratch = Scratch::new();
    for (path, text) in [("1/data/a.txt", "1"), ("2/data/a.txt", "2"), ("1/data/b", "3"), ("2/data/b/c", "4")] {
        scratch.write(path, text);
    }
    scratch.ok("freeze 1/data -o one");
    scratch.ok("freeze 2/data -o two");
    scratch.ok("thaw one two -o out/");
    let texts = ["a.txt", "a_2.txt", "b_2", "b/c"].map(|name| scratch.read(&format!("out/data/{name}")));
    assert_eq!(texts.concat(), b"1234");
    scratch.fails(1, "append one two", "two different files");
}

#[test]
fn what_is_excluded_is_not_held() {
    let scratch = messy("--exclude broken --exclude *.jpg");
    let listing = scratch.text("ls a");
    assert!(!listing.contains("broken") && !listing.contains("photo") && listing.contains("1.csv"));
    scratch.fails(1, "verify a --against data", "data/photo.jpg is missing");
    scratch.ok("verify a --against data --exclude broken/ --exclude *.jpg");
    scratch.fails(2, "freeze data -o b --exclude [a", "no valid glob");
}

#[test]
fn a_socket_fails_a_freeze_unless_it_is_excluded() {
    let scratch = messy("");
    let _socket = std::os::unix::net::UnixListener::bind(scratch.path("data/socket")).unwrap();
    scratch.fails(1, "freeze data -o b", "--exclude");
    scratch.ok("freeze data -o b --exclude socket");
    scratch.fails(1, "verify b --against data", "data/socket is a socket");
}

#[test]
fn repacked_files_pass_only_by_their_values() {
    let scratch = messy("--repack");
    let refusal = scratch.piped(1, "verify a --against data", b"");
    refusal.says("data/cores.parquet is repacked").says("data/wells.csv.gz is repacked").says("--values");
    for _ in 0..2 {
        scratch.ok("verify a --against data --values").says("but not its bytes");
        scratch.ok("thaw a -o out/ --force");
        assert!(scratch.read("out/data/broken/c.csv.gz") == scratch.read("data/broken/c.csv.gz"));
        scratch.ok("freeze out/data/cores.parquet out/data/wells.csv.gz -o again --force");
        assert!(scratch.text("thaw again --table wells") == levels());
        assert_eq!(scratch.text("thaw again --table cores"), scratch.text("thaw a --table cores"));
        scratch.ok("compact a");
    }
    scratch.ok("append a data --repack").says("passed over 10 files");
    scratch.write("data/wells.csv.gz", gzip("well,level\n1,2\n"));
    scratch.fails(1, "verify a --against data --values", "data/wells.csv.gz differs");
}

#[test]
fn verify_counts_the_files_that_were_named_beside_a_folder() {
    let scratch = Scratch::new();
    scratch.write("data/1.csv", "a\n1\n");
    scratch.write("2.csv", "a\n2\n");
    scratch.ok("freeze data -o a");
    scratch.ok("append a 2.csv");
    scratch.ok("verify a").says("2 files, 2 rows");
}

#[test]
fn verify_names_each_path_that_would_be_lost() {
    let scratch = messy("");
    fs::remove_file(scratch.path("data/photo.jpg")).unwrap();
    fs::rename(scratch.path("data"), scratch.path("renamed")).unwrap();
    scratch.ok("verify a --against renamed renamed/days/1.csv");
    fs::rename(scratch.path("renamed"), scratch.path("data")).unwrap();
    scratch.ok("verify a --against data/days");
    scratch.write("data/days/1.csv", FIRST_DAY.replace("11", "12"));
    scratch.write("data/days/3.csv", SECOND_DAY);
    fs::create_dir(scratch.path("data/new")).unwrap();
    fs::remove_file(scratch.path("data/latest")).unwrap();
    symlink("days/1.csv", scratch.path("data/latest")).unwrap();
    scratch.piped(1, "verify a --against data", b"").says("data/days/3.csv is missing").says("KEEP data");
    let verdict = &json_lines(&scratch.piped(1, "verify a --against data --json", b"").text())[0];
    let faults = [("days/1.csv", "differs"), ("days/3.csv", "missing"), ("latest", "differs"), ("new", "missing")];
    let faults = faults.map(|(path, fault)| json!({ "path": format!("data/{path}"), "fault": fault }));
    assert_eq!((&verdict["ok"], &verdict["originals"][0]["faults"]), (&json!(false), &json!(faults)));
}

#[test]
fn a_folder_with_the_archive_in_it_must_be_kept() {
    let scratch = messy("");
    for _ in 0..2 {
        scratch.ok("append data/self.permafrost data --create");
        assert!(!scratch.text("ls data/self.permafrost").contains("self"));
    }
    symlink("data", scratch.path("alias")).unwrap();
    for line in ["data/self.permafrost --against data", "alias/self.permafrost --against data", "data --against alias"]
    {
        scratch.fails(1, &format!("verify {line}"), "the archive lies in it");
    }
}

#[test]
fn a_vault_holds_a_folder_between_its_archives() {
    let scratch = messy("");
    fs::create_dir(scratch.path("vault")).unwrap();
    scratch.ok("freeze data -o vault/1.permafrost --exclude days --repack");
    scratch.fails(1, "verify vault --against data", "data/days/1.csv is missing");
    scratch.ok("freeze data -o vault/2.permafrost --exclude *.parquet --exclude *.gz");
    scratch.fails(1, "verify vault --against data", "data/cores.parquet is repacked");
    scratch.ok("verify vault --against data --values").says("but not its bytes");
    scratch.ok("freeze data -o vault/1.permafrost --exclude days --force");
    check_holds_data(&scratch, "vault");
    scratch.fails(1, "verify vault/1.permafrost vault/2.permafrost --against data", "KEEP");
}

#[test]
fn a_conversion_keeps_every_file_or_refuses() {
    let scratch = messy("");
    scratch.ok("keygen -o a.key");
    scratch.ok("keygen -o b.key");
    scratch.ok("freeze a -o locked --level max --key-file a.key");
    scratch.ok("rekey locked --key-file a.key --add-key-file b.key --remove-slot 0 --rotate");
    check_holds_data(&scratch, "locked --key-file b.key");
    scratch.ok("verify locked --key-file b.key --against a");
    scratch.fails(1, "append cores.permafrost locked --key-file b.key", "encrypted");
    scratch.fails(1, "verify cores.permafrost --against a", "data/photo.jpg is missing");

    scratch.write("small/1.csv", FIRST_DAY);
    scratch.write("small/photo.jpg", photo(1, 100));
    scratch.ok("freeze small -o small.permafrost");
    for flags in ["--format 1.3", "--format jzm", "--quant low", "--partition-by day"] {
        scratch.fails(1, &format!("freeze small.permafrost -o lossy {flags}"), "would be lost");
        scratch.fails(2, &format!("freeze small -o lossy {flags}"), "name the files");
        assert!(!scratch.path("lossy").exists());
    }
    for format in ["1.3", "jzm"] {
        scratch.ok(&format!("freeze small.permafrost -o rows --force --format {format} --drop-files"));
        scratch.fails(1, "verify rows --against small.permafrost --values", "KEEP");
        scratch.fails(1, "append rows small.permafrost --force", "would be lost");
    }
    scratch.ok("append a small.permafrost --table days");
    scratch.ok("verify a --against data small small.permafrost");
}

#[test]
fn an_archive_with_many_tables_is_appended_whole() {
    let scratch = messy("");
    scratch.ok("freeze data -o b --exclude days --exclude *.jpg");
    scratch.ok("freeze data -o rest --exclude broken --exclude *.gz --exclude *.zip --exclude *.parquet");
    scratch.ok("append rest b --table all");
    check_holds_data(&scratch, "rest");
}

#[test]
fn parity_heals_a_folder() {
    let scratch = messy("");
    let whole = scratch.read("a");
    for start in (0..whole.len()).step_by(whole.len() / 6) {
        let mut hurt = whole.clone();
        hurt[start] ^= 0x55;
        scratch.write("hurt", hurt);
        scratch.ok("thaw hurt -o out/ --force");
        scratch.ok("verify a --against out/data");
        scratch.fails(1, "verify hurt --against data", "KEEP");
        scratch.ok("repair hurt -o mended --force");
        assert!(scratch.read("mended") == whole);
    }
}

#[test]
fn a_salvage_gives_the_whole_files_and_names_the_others() {
    let scratch = Scratch::new();
    scratch.write("data/big/1.csv", noisy_table(1000));
    scratch.write("data/big/2.csv", noisy_table(1001));
    scratch.write("data/days/1.csv", FIRST_DAY);
    scratch.write("data/days/2.csv", SECOND_DAY);
    scratch.write("data/photo.jpg", photo(0, 20_000));
    scratch.ok("freeze data -o a --level fast --parity 0");
    let whole = scratch.read("a");
    let offset = scratch.audit("a --chunks")["tables"][0]["chunks"][0]["offset"].as_u64().unwrap() as usize;
    let mut hurt = whole.clone();
    hurt[offset + 500..offset + 2500].fill(0);
    let cases = [
        (&hurt[..], &["big/1.csv", "big/2.csv"][..]),
        // A header that differs from the first of its kind lies among the plain bytes, which come last.
        (&whole[..whole.len() - 10_000], &["days/2.csv", "photo.jpg"]),
        (&hurt[..whole.len() - 10_000], &["big/1.csv", "big/2.csv", "days/2.csv", "photo.jpg"]),
    ];
    for (number, (bytes, lost)) in cases.into_iter().enumerate() {
        scratch.write("hurt", bytes);
        scratch.fails(1, "thaw hurt -o failed/ --force", "hurt");
        scratch.ok("repair hurt --salvage -o saved --force");
        scratch.fails(1, "verify saved --against data", "KEEP");
        scratch.fails(1, "compact saved", "salvage");
        let printed = scratch.ok(&format!("thaw saved --allow-partial -o {number}/"));
        for name in ["big/1.csv", "big/2.csv", "days/1.csv", "days/2.csv", "photo.jpg"] {
            let path = format!("data/{name}");
            let expected = (!lost.contains(&name)).then(|| scratch.read(&path));
            assert_eq!(printed.stderr.contains(&path), expected.is_none(), "{number} {name}: {}", printed.stderr);
            assert!(fs::read(scratch.path(&format!("{number}/{path}"))).ok() == expected, "{number} {name}");
        }
    }
}

#[test]
fn encryption_hides_paths_and_times() {
    const SECONDS: u64 = 1_234_567_891;
    let scratch = Scratch::new();
    scratch.ok("keygen -o key");
    scratch.write("data/dismissals.csv", CORES);
    let file = fs::File::open(scratch.path("data/dismissals.csv")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(SECONDS)).unwrap();
    file.set_permissions(Permissions::from_mode(0o600)).unwrap();
    fs::set_permissions(scratch.path("data"), Permissions::from_mode(0o750)).unwrap();
    for line in ["append a data --create", "append a data", "compact a"] {
        scratch.write(&format!("data/{line}"), "dismissals");
        scratch.ok(&format!("{line} --key-file key"));
        let bytes = scratch.read("a");
        for secret in [&b"dismissals"[..], b"data/", b"/files", &SECONDS.to_le_bytes()[..4], b"1234567891"] {
            assert!(!bytes.windows(secret.len()).any(|window| window == secret), "{line}");
        }
    }
    assert!(scratch.piped(1, "ls a", b"").says("key").stdout.is_empty());
    scratch.ok("thaw a --key-file key -o out/");
    scratch.ok("thaw a --key-file key --source dismissals.csv -o one.csv");
    let mode = |name| scratch.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["out", "out/data", "out/data/dismissals.csv", "one.csv"].map(mode), [0o700, 0o750, 0o600, 0o600]);
}

#[test]
fn parts_with_no_header_are_told_of() {
    let scratch = Scratch::new();
    scratch.write("data/day=1/part-0.csv", "Esker,north\nPingo,south\n");
    scratch.write("data/day=2/part-0.csv", "Talik,east\nPalsa,west\n");
    scratch.ok("freeze data -o a").says("--no-header");
    scratch.ok("freeze data -o b --no-header");
    assert_eq!(scratch.text("thaw b --columns column_1"), "column_1\nEsker\nPingo\nTalik\nPalsa\n");
}
