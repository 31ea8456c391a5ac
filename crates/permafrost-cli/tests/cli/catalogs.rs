//! `catalog` on files. The tests of object stores cover cold tiers.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{CORES, Scratch};

fn vault() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("vault")).unwrap();
    scratch
}

fn freeze(scratch: &Scratch, name: &str, text: &str, flags: &str) {
    scratch.write(&format!("{name}.csv"), text);
    scratch.ok(&format!("freeze {name}.csv -o vault/{name}.permafrost --force {flags}"));
}

/// The cells of each row, with each archive's name cut to its stem.
#[track_caller]
fn rows(scratch: &Scratch, table: &str, columns: &str, flags: &str) -> Value {
    let text = scratch.text(&format!("thaw c --table {table} --columns {columns} --to jsonl {flags}"));
    let cell = |row: &Value, column: &str| match column {
        "archive" => std::path::Path::new(row[column].as_str().unwrap()).file_stem().unwrap().to_str().into(),
        _ => row[column].clone(),
    };
    let row = |line| {
        let row = serde_json::from_str(line).unwrap();
        Value::from_iter(columns.split(',').map(|column| cell(&row, column)))
    };
    text.lines().map(row).collect()
}

#[test]
fn ranges_compare_as_times_and_numbers_in_every_container() {
    let scratch = vault();
    freeze(&scratch, "dates", "day,n\n2027-02-27,9\n2027-03-01,10\n", "");
    freeze(&scratch, "zoned", "day,n\n2027-04-01T01:00:00+02:00,100.5\n", "");
    freeze(&scratch, "april", "day,n\n2027-04-01,2\n", "");
    freeze(&scratch, "old", "day,n\n2027-03-09,-3\n2027-03-10,\n", "--format 1.3");
    freeze(&scratch, "jazmin", "day,n\n2027-03-31,11\n", "--format jzm");
    scratch.write("hive/day=2027-03-05/part.csv", "n\n1\n");
    scratch.ok("freeze hive -o vault/hive.permafrost");
    scratch.ok("catalog vault -o c").says("6 archives (6 new or changed)");
    fs::remove_dir_all(scratch.path("vault")).unwrap();
    let archives = |condition: &str| rows(&scratch, "columns", "archive", &format!("--where `{condition}`"));
    let march = archives("max_time >= '2027-03-01' AND min_time < '2027-04-01'");
    assert_eq!(march, json!([["dates"], ["hive"], ["jazmin"], ["old"], ["zoned"]]));
    assert_eq!(archives("column_name = 'n' AND max_number >= 10"), json!([["dates"], ["jazmin"], ["zoned"]]));
    assert_eq!(archives("min_number < 0 AND nulls = 1"), json!([["old"]]));
}

#[test]
fn each_archive_and_file_has_its_facts() {
    let mut scratch = vault();
    scratch.set("SOURCE_DATE_EPOCH", "86400");
    freeze(&scratch, "a", CORES, "--retention-days 2 --comment cores");
    scratch.ok("catalog vault -o c");
    let bytes = scratch.read("vault/a.permafrost").len();
    let facts = rows(&scratch, "archives", "archive,state,bytes,retention_days,comment,files,rows", "");
    assert_eq!(facts, json!([["a", "ready", bytes, 2, "cores", 1, 4]]));
    let files = rows(&scratch, "files", "path,bytes,tables", "--where `retention_end = '1970-01-04'`");
    assert_eq!(files, json!([["a.csv", CORES.len(), "a"]]));
    let site = rows(&scratch, "columns", "min_text,max_text", "--where `column_name = 'site'`");
    assert_eq!(site, json!([["Esker", "Talik"]]));
}

#[test]
fn a_later_run_opens_what_changed_and_reports_what_is_gone() {
    let scratch = vault();
    ["a", "b", "c", "d"].into_iter().for_each(|name| freeze(&scratch, name, CORES, ""));
    scratch.ok("catalog vault -o c").says("4 new or changed");
    scratch.ok("catalog ./vault/ -o c").says("4 archives in");
    scratch.write("more.csv", CORES.replace("Esker", "Palsa"));
    scratch.ok("append vault/a.permafrost more.csv");
    fs::remove_file(scratch.path("vault/b.permafrost")).unwrap();
    scratch.write("vault/c.permafrost", "overwritten");
    scratch.piped(1, "catalog vault -o c", b"").says("(1 new or changed, 1 unreadable, 1 MISSING)");
    scratch.fails(1, "catalog vault -o c", "b.permafrost is in the catalog, and no longer");
    let files =
        [["a.csv", "ready"], ["more.csv", "ready"], ["b.csv", "missing"], ["c.csv", "unreadable"], ["d.csv", "ready"]];
    assert_eq!(rows(&scratch, "files", "path,state", ""), json!(files));
    assert_eq!(rows(&scratch, "archives", "up_to_date", ""), json!([[true], [false], [false], [true]]));
    fs::remove_file(scratch.path("vault/c.permafrost")).unwrap();
    scratch.ok("catalog vault -o c --forget-missing").says("has forgotten").says("2 archives");
}

#[test]
fn a_catalog_replaces_nothing_else_and_may_lie_in_its_vault() {
    let scratch = vault();
    freeze(&scratch, "a", CORES, "");
    for name in ["vault/a.permafrost", "a.csv"] {
        let before = scratch.read(name);
        scratch.fails(1, &format!("catalog vault -o {name}"), name);
        assert_eq!(scratch.read(name), before);
    }
    scratch.fails(1, "catalog vault valut -o c", "valut");
    assert!(!scratch.path("c").exists());
    scratch.ok("catalog vault -o vault/c.permafrost");
    scratch.ok("catalog vault -o vault/c.permafrost").says("1 archive in");
}

#[test]
fn no_key_opens_knowledge_of_an_archive_that_it_does_not_open() {
    let scratch = vault();
    ["x", "y", "escrow"].into_iter().for_each(|name| drop(scratch.ok(&format!("keygen -o {name}"))));
    freeze(&scratch, "open", CORES, "");
    freeze(&scratch, "x", CORES, "--key-file x --key-file escrow --comment secret");
    freeze(&scratch, "y", CORES, "--key-file y --key-file escrow --comment secret");
    let paths = |key: &str| rows(&scratch, "files", "path", key);

    scratch.ok("catalog vault -o c").says("its keys do not open");
    assert_eq!(paths(""), json!([["open.csv"]]));
    scratch.fails(1, "catalog vault -o c --key-file x --key-file y", "only some of the given keys");
    scratch.ok("catalog vault -o c --key-file x");
    scratch.fails(1, "thaw c --table files", "encrypted");
    assert_eq!(paths("--key-file x"), json!([["open.csv"], ["x.csv"]]));
    let states = rows(&scratch, "archives", "state,comment", "--key-file x");
    assert_eq!(states, json!([["ready", ""], ["ready", "secret"], ["locked", null]]));

    // Nothing has changed, so what is known would be carried over without an archive being opened.
    let before = scratch.read("c");
    for keys in ["", "--key-file y", "--key-file x --key-file y"] {
        scratch.fails(1, &format!("catalog vault/x.permafrost -o c {keys}"), "c: ");
    }
    assert_eq!(scratch.read("c"), before);

    scratch.ok("rekey vault/x.permafrost --key-file escrow --remove-slot 0");
    scratch.ok("catalog vault -o c --key-file x");
    assert_eq!(paths("--key-file x"), json!([["open.csv"]]));
    fs::remove_file(scratch.path("c")).unwrap();
    scratch.ok("catalog vault -o c --key-file escrow");
    assert_eq!(paths("--key-file escrow"), json!([["open.csv"], ["x.csv"], ["y.csv"]]));
}

#[test]
#[cfg(unix)]
fn a_catalog_is_no_more_readable_than_its_archives() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = vault();
    freeze(&scratch, "a", CORES, "");
    fs::set_permissions(scratch.path("vault/a.permafrost"), fs::Permissions::from_mode(0o600)).unwrap();
    scratch.ok("catalog vault -o c");
    assert_eq!(scratch.path("c").metadata().unwrap().permissions().mode() & 0o077, 0);
}
