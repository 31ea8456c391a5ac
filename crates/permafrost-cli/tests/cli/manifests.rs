//! `ls --checksums` and `verify --manifest`, beside the real `sha256sum`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{CORES, Scratch, lines, noisy_table};

#[track_caller]
fn shell(scratch: &Scratch, script: &str) {
    let output = scratch.program("sh").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

fn save_manifest(scratch: &Scratch, arguments: &str) -> String {
    let printed = scratch.ok(&format!("ls --checksums {arguments}"));
    scratch.write("SUMS", &printed.stdout);
    printed.text() + &printed.stderr
}

/// Each path at fault, with its fault.
#[track_caller]
fn faults(scratch: &Scratch, arguments: &str) -> Value {
    let printed = scratch.piped(1, &format!("verify --manifest SUMS --json {arguments}"), b"").text();
    let report: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    report["faults"].as_array().unwrap().iter().map(|fault| json!([fault["path"], fault["fault"]])).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn sha256sum_and_verify_read_each_others_lists() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    for name in ["a.csv", "line\nbreak", "back\\slash", " *x (1)", "sub/a.csv", "return\r", "#hash"] {
        scratch.write(&format!("data/{name}"), format!("{CORES}5,{name:?},1,\r\n"));
    }
    fs::write(scratch.path("data").join(std::ffi::OsStr::from_bytes(b"caf\xE9")), "").unwrap();
    shell(&scratch, "ln -s sub/../a.csv data/latest.csv; gzip -k data/a.csv");
    scratch.ok("freeze data -o a");
    save_manifest(&scratch, "a");
    shell(&scratch, "sha256sum --strict -c SUMS");
    scratch.ok("verify a --manifest SUMS").says("9 files listed: 9 held byte for byte");
    for (folder, root, flags) in
        [(".", "data", ""), ("data", ".", "-b"), ("data", ".", "--tag"), (".", "$PWD/data", "")]
    {
        shell(&scratch, &format!("(cd {folder}; find {root} ! -type d -exec sha256sum {flags} {{}} +) >SUMS"));
        scratch.ok("verify a --manifest SUMS").says("10 held byte for byte");
    }
}

#[test]
fn a_lost_archive_and_an_altered_file_are_named() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("vault")).unwrap();
    for month in ["jan", "feb", "mar"] {
        scratch.write(&format!("{month}.csv"), format!("month\n{month}\n"));
        scratch.ok(&format!("freeze {month}.csv -o vault/{month}.permafrost"));
    }
    save_manifest(&scratch, "vault");
    scratch.ok("verify vault/jan.permafrost vault/feb.permafrost vault/mar.permafrost --manifest SUMS");
    assert_eq!(scratch.text("verify vault --manifest SUMS --quiet"), "");
    fs::remove_file(scratch.path("vault/feb.permafrost")).unwrap();
    scratch.write("mar.csv", "month\nMarch\n");
    scratch.ok("freeze mar.csv -o vault/mar.permafrost --force");
    assert_eq!(faults(&scratch, "vault"), json!([["feb.csv", "missing"], ["mar.csv", "differs"]]));
    scratch.piped(1, "verify vault --manifest SUMS", b"").says("SUMS: feb.csv is missing").says("FAILED");
}

#[test]
fn a_file_counts_only_once_it_has_been_decoded() {
    let scratch = Scratch::frozen(noisy_table(3000), "--parity 0 --level fast");
    let listed = save_manifest(&scratch, "t.permafrost");
    let mut bytes = scratch.read("t.permafrost");
    bytes[9000] ^= 1;
    scratch.write("t.permafrost", bytes);
    assert_eq!(save_manifest(&scratch, "t.permafrost"), listed);
    assert_eq!(faults(&scratch, "t.permafrost"), json!([["t.csv", "missing"]]));
}

#[test]
fn a_manifest_outlasts_appends_compaction_and_new_keys() {
    let scratch = Scratch::new();
    scratch.write("data/export.csv", CORES);
    scratch.write("data/notes.md", "Checked.\n");
    scratch.write("loose.csv", "n\n1\n");
    scratch.write("rows.xml", "<r><row><v>1</v></row><row><v>2</v></row></r>");
    shell(&scratch, "printf 'site\\nEsker\\n' | gzip >data/sites.csv.gz");
    scratch.ok("keygen -o old.key");
    scratch.ok("keygen -o new.key");
    scratch.ok("freeze loose.csv rows.xml -o a --key-file old.key");
    scratch.ok("append a data --key-file old.key");
    assert!(!save_manifest(&scratch, "a --key-file old.key").contains('#'));
    scratch.write("data/export.csv", CORES.replace("Esker", "Palsa"));
    for change in ["append a data --keep-versions", "compact a --level fast", "rekey a --add-key-file new.key"] {
        scratch.ok(&format!("{change} --key-file old.key"));
        scratch.ok("verify a --manifest SUMS --key-file old.key").says("5 held byte for byte");
    }
    scratch.ok("rekey a --key-file new.key --remove-slot 0 --rotate");
    scratch.ok("verify a --manifest SUMS --key-file new.key");
    scratch.fails(1, "verify a --manifest SUMS", "it is encrypted");
}

#[test]
fn a_file_is_not_taken_for_its_namesake_at_another_depth() {
    let scratch = Scratch::new();
    for (name, text) in [("a.csv", CORES), ("b.txt", "b"), ("c.txt", "c"), ("old/a.csv", CORES)] {
        scratch.write(&format!("data/{name}"), text);
    }
    shell(&scratch, "cd data; sha256sum *.* old/* >../SUMS; rm a.csv");
    scratch.ok("freeze data -o a");
    scratch.fails(1, "verify a --manifest SUMS", "a.csv is missing, though data/old/a.csv has the same bytes");
}

#[test]
fn a_copy_in_a_subfolder_does_not_vouch_for_an_altered_file() {
    for (listing, altered) in [("sha256sum data/*", "data/a.csv"), ("(cd data; sha256sum *)", "a.csv")] {
        let scratch = Scratch::new();
        scratch.write("data/a.csv", CORES);
        scratch.write("data/b.txt", "b");
        shell(&scratch, &format!("{listing} >SUMS; cp -r data copy; mkdir data/old; mv copy data/old/data"));
        scratch.write("data/a.csv", CORES.replace("Esker", "Palsa"));
        scratch.ok("freeze data -o a");
        assert_eq!(faults(&scratch, "a"), json!([[altered, "differs"]]));
    }
}

#[test]
fn named_files_are_found_without_their_folders_and_under_their_numbers() {
    let scratch = Scratch::new();
    scratch.write("jan/day.csv", "n\n1\n");
    scratch.write("feb/day.csv", "n\n2\n");
    shell(&scratch, r"sha256sum */day.csv | tr / '\\' >SUMS");
    scratch.ok("freeze jan/day.csv -o a");
    scratch.ok("append a feb/day.csv");
    scratch.ok("verify a --manifest SUMS").says("2 held byte for byte");
}

#[test]
fn a_suppliers_compressed_files_pass_only_as_far_as_they_come_back() {
    let scratch = Scratch::new();
    scratch.write("data/a.csv", lines("n", 500, |row| row.to_string()));
    shell(&scratch, "cd data; sha256sum a.csv >../INNER; gzip a.csv; sha256sum a.csv.gz >../SUMS");
    for (name, input) in [("kept", "data"), ("repacked", "data --repack"), ("named", "data/a.csv.gz")] {
        scratch.ok(&format!("freeze {input} -o {name}"));
        scratch.ok(&format!("verify {name} --manifest INNER"));
    }
    scratch.ok("verify kept --manifest SUMS");
    assert_eq!(faults(&scratch, "repacked"), json!([["a.csv.gz", "repacked"]]));
    scratch.ok("verify repacked --manifest SUMS --values").says("1 held without their bytes");
    assert_eq!(faults(&scratch, "named --values"), json!([["a.csv.gz", "unpacked"]]));
}

#[test]
fn what_does_not_come_back_is_marked_and_still_missed() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.write("u.csv", "x\n1.25\n");
    scratch.ok("thaw t.permafrost -o p.parquet");
    scratch.ok("freeze p.parquet");
    scratch.ok("freeze u.csv --quant medium");
    scratch.ok("freeze t.csv --format 1.3 -o old.permafrost");
    scratch.ok("freeze t.csv -o old.jzm");
    let listed = save_manifest(&scratch, ".");
    let starts = Vec::from_iter(listed.lines().filter_map(|line| line.split_once(": ")).map(|(start, _)| start));
    assert_eq!(starts[..4], ["# not covered", "# not covered", "# repacked", "# rounded"]);
    assert!(listed.contains("does not cover") && listed.contains("listed in comments"), "{listed}");
    scratch.ok("verify . --manifest SUMS").says("1 held byte for byte, 2 held without their bytes");
    scratch.ok("freeze p.parquet --quant low --force");
    fs::remove_file(scratch.path("u.permafrost")).unwrap();
    assert_eq!(faults(&scratch, ". --values"), json!([["p.parquet", "rounded"], ["u.csv", "missing"]]));
    scratch.fails(1, "ls old.jzm old.permafrost --checksums", "no file has a digest");
}

#[test]
fn a_list_that_is_empty_or_not_understood_never_passes() {
    let scratch = Scratch::frozen(CORES, "");
    let good = save_manifest(&scratch, "t.permafrost");
    for (text, words) in [("", "lists no file"), ("# none\n", "lists no file"), (&format!("{good}total 1\n"), "line 2")]
    {
        scratch.piped(1, "verify t.permafrost --manifest -", text.as_bytes()).says(words);
    }
}
