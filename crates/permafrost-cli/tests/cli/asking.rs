//! `grep` and `diff`.

use crate::folders::{gzip, zip};
use crate::harness::{CORES, Scratch, lines, noise};

/// The lines of a command's output, sorted.
#[track_caller]
fn sorted(scratch: &Scratch, code: i32, line: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(scratch.piped(code, line, b"").text().lines().map(str::to_owned));
    lines.sort();
    lines
}

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn grep_looks_inside_whatever_holds_text() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.ok("thaw t.permafrost -o t.parquet");
    scratch.write("d/t.parquet", scratch.read("t.parquet"));
    scratch.write("d/a.csv", CORES);
    scratch.write("d/b.csv.gz", gzip("id,site\n9,Talik Gz\n"));
    scratch.write("d/c.zip", zip(&[("in/x.csv", "id,site\n8,Talik Zip"), ("readme", "See Talik.\n")]));
    scratch.write("d/e.md.zst", zstd::encode_all(&gzip("# Talik twice packed")[..], 1).unwrap());
    scratch.write("d/f.bin", b"\0\x01Talik\0\x02");
    scratch.write("d/g.md", utf_16("no\nTalik wide\n"));
    scratch.write("d/h.old", gzip("Talik under any name\n"));
    scratch.write("d/empty", "");
    for flags in ["", "--repack"] {
        scratch.ok(&format!("freeze d -o a --force {flags}"));
        let expected = [
            "d/a.csv:3,Talik,NA,2026-03-20",
            "d/b.csv.gz:9,Talik Gz",
            "d/c.zip/in/x.csv:8,Talik Zip",
            "d/c.zip/readme:See Talik.",
            "d/e.md.zst:# Talik twice packed",
            "d/g.md:Talik wide",
            "d/h.old:Talik under any name",
            "d/t.parquet:3,Talik,,2026-03-20",
        ];
        assert_eq!(sorted(&scratch, 0, "grep Talik a"), expected);
    }
    scratch.ok("grep -i TALIK a").says("d/f.bin: this binary file matches").says("searched as CSV: d/t.parquet");
    assert_eq!(sorted(&scratch, 0, "grep -l Talik.[GZ]|\\x01 a"), ["d/b.csv.gz", "d/c.zip/in/x.csv", "d/f.bin"]);
    assert_eq!(sorted(&scratch, 0, "grep -c Esker a --source d/[ae]*"), ["d/a.csv:2", "d/e.md.zst:0", "d/empty:0"]);
    assert_eq!(sorted(&scratch, 0, "grep . a --limit 2").len(), 2);
}

#[test]
fn grep_reads_text_as_its_writer_meant_it_and_prints_its_bytes() {
    let scratch = Scratch::new();
    scratch.write("a.csv", b"id;name\r\n1;M\xFCller\r\n2;Gr\xF6\xDFe\r\n");
    scratch.write("b.csv", utf_16("id,name\r\n3,Müller\r\n4,x\r\n"));
    scratch.ok("freeze a.csv b.csv -o a");
    assert_eq!(
        scratch.ok("grep -i MÜLLER$ a").stdout,
        [&b"a.csv:1;M\xFCller\r\n"[..], "b.csv:3,Müller\r\n".as_bytes()].concat()
    );
    assert_eq!(scratch.text("grep -c (?-u:\\xF6) a"), "a.csv:1\nb.csv:0\n");
}

#[test]
fn grep_prints_only_the_chunks_that_may_match() {
    let scratch = Scratch::frozen(lines("n,who", 40, |row| format!("{row},w{row}x")), "--chunk-rows 10");
    let printed = scratch.ok("grep W25X -i t.permafrost -vv");
    assert_eq!((printed.text().as_str(), printed.stderr.matches("ruled out").count()), ("t.csv:25,w25x\n", 3));
}

#[test]
fn grep_takes_every_container_and_exits_as_its_namesake() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.ok("freeze t.csv -o old.permafrost --format 1.3");
    scratch.ok("freeze t.csv -o t.jzm");
    scratch.write("note", "Pingo, again\n");
    scratch.ok("jzm add t.jzm note");
    let found = sorted(&scratch, 0, "grep -F Pingo t.permafrost old.permafrost t.jzm");
    let found = Vec::from_iter(found.iter().map(|line| line.split(',').next().unwrap()));
    assert_eq!(found, ["old.permafrost:old.permafrost:2", "t.jzm:note:Pingo", "t.jzm:t:2", "t.permafrost:t.csv:2"]);

    assert_eq!(scratch.piped(1, "grep -F . t.permafrost --source t.csv --limit 0", b"").text(), "");
    assert_eq!(scratch.piped(1, "grep -F P.ngo t.permafrost", b"").text(), "");
    scratch.fails(2, "grep ( t.permafrost", "unclosed group");
    scratch.fails(2, "grep x t.permafrost --source u.csv", "there is no file");
    scratch.piped(2, "grep Talik t.csv t.permafrost", b"").says("error: t.csv").says("t.csv:3,Talik");

    scratch.ok("keygen -o key");
    scratch.ok("freeze t.csv -o locked --key-file key");
    scratch.fails(2, "grep Talik locked", "encrypted");
    scratch.ok("grep Talik locked --key-file key").says("3,Talik");
}

#[test]
fn grep_goes_on_after_a_broken_file() {
    let scratch = Scratch::new();
    let packed = gzip(&lines("id", 400, |row| format!("row {row}")));
    scratch.write("d/cut.gz", &packed[..packed.len() - 9]);
    scratch.write("d/whole.md", "row 7\n");
    scratch.ok("freeze d -o a");
    scratch
        .piped(2, "grep `row 7$` a", b"")
        .says("d/cut.gz: cannot decompress")
        .says("d/whole.md:row 7")
        .says("d/cut.gz:row 7");
}

#[test]
fn diff_tells_the_old_and_the_new_values() {
    let scratch = Scratch::frozen("id,site,depth,gone\n1,Esker,12.5,x\n2,Pingo,3,x\n3,Talik,,x\n", "");
    scratch.write("u.csv", "depth;id;site\nNA;3;Talik\n3,25;2;Pingo\n1,00;4;Palsa\n");
    scratch.ok("freeze u.csv");
    let printed = scratch.piped(1, "diff t.permafrost u.permafrost --key id", b"");
    let expected = "_change,id,_columns,old_site,new_site,old_depth,new_depth,old_gone\n\
                    removed,1,,Esker,,12.5,,x\n\
                    changed,2,\"[\"\"depth\"\"]\",Pingo,Pingo,3.0,3.25,x\n\
                    added,4,,,Palsa,,1.0,\n";
    assert_eq!(printed.text(), expected);
    printed.says("column \"gone\" was removed").says("rows: 1 added, 1 removed, 1 changed, 1 unchanged");
    scratch.fails(2, "diff t.permafrost u.permafrost --key gone", "the new table has no column \"gone\"");
    scratch.fails(2, "diff t.permafrost t.permafrost --key gone", "several rows of the old table have gone = \"x\"");
    scratch.fails(2, "diff t.permafrost missing", "missing");
    scratch.fails(2, "diff t.permafrost u.permafrost -o u.permafrost --force --to csv", "never overwritten");
}

#[test]
fn diff_finds_the_same_rows_in_every_container_and_spelling() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.write("u.jsonl", scratch.text("thaw t.permafrost --to jsonl").lines().rev().collect::<Vec<_>>().join("\n"));
    scratch.ok("thaw t.permafrost -o v.parquet");
    for made in ["t.csv --format 1.3", "t.csv --format jzm", "u.jsonl", "v.parquet"] {
        scratch.ok(&format!("freeze {made} -o other --force"));
        assert_eq!(scratch.text("diff t.permafrost other"), "_change,id,site,depth,day\n", "{made}");
    }
}

#[test]
fn diff_tells_when_only_a_title_differs() {
    let scratch = Scratch::frozen("# approved by Ann\nid,n\n1,5\n2,6\n", "");
    scratch.write("u.csv", "# approved by Bob\nid,n\n1,5\n2,6\n");
    scratch.ok("freeze u.csv");
    scratch.ok("diff t.permafrost u.permafrost").says("the rows are the same, but not the files");
    assert!(!scratch.ok("diff t.permafrost t.permafrost").stderr.contains("note"));
}

#[test]
fn diff_compares_two_sources_of_one_archive() {
    let scratch = Scratch::new();
    scratch.write("d/day=1/t.csv", "id,n\n1,5\n2,6\n2,6\n");
    scratch.write("d/day=2/t.csv", "id,n,note\n2,6,x\n1,5,y\n");
    scratch.ok("freeze d -o a");
    let printed = scratch.piped(1, "diff a --old-source d/day=1 --new-source d/day=2", b"");
    assert_eq!(printed.says("column \"note\" was added").text(), "_change,id,n,note\nremoved,2,6,\n");
    scratch.fails(2, "diff a --old-source d/day=1", "<NEW>");
}

#[test]
fn diff_takes_a_folder_of_archives_whose_files_have_one_name() {
    let scratch = Scratch::frozen("id\n1\n2\n", "");
    std::fs::create_dir(scratch.path("days")).unwrap();
    for id in [2, 1] {
        scratch.write("t.csv", format!("id\n{id}\n"));
        scratch.ok(&format!("freeze t.csv -o days/{id}.permafrost"));
    }
    scratch.ok("diff t.permafrost days --key id").says("2 unchanged");
}

#[test]
fn a_snapshot_that_borrows_its_rows_is_searched_and_compared() {
    let day = |odd| lines("id,code", 2000, |row| format!("{row},x{:x}", noise(if row == odd { 5000 } else { row })));
    let scratch = Scratch::frozen(day(2000), "");
    let alone = scratch.read("t.permafrost").len();
    scratch.write("u.csv", day(7));
    scratch.ok("append t.permafrost u.csv");
    assert!(scratch.read("t.permafrost").len() < alone * 3 / 2);
    let code = format!("x{:x}", noise(9));
    assert_eq!(scratch.text(&format!("grep {code} t.permafrost")), format!("t.csv:9,{code}\nu.csv:9,{code}\n"));
    let compared = "diff t.permafrost --old-source t.csv --new-source u.csv --key id";
    scratch.piped(1, compared, b"").says("\nchanged,7,").says("1 changed, 1,999 unchanged");
}

#[test]
fn diff_tells_of_files() {
    let scratch = Scratch::new();
    for (folder, photo) in [("monday", b"\0a"), ("tuesday", b"\0b")] {
        scratch.write(&format!("{folder}/t.csv"), CORES);
        scratch.write(&format!("{folder}/photo"), photo);
        scratch.ok(&format!("freeze {folder}"));
    }
    scratch.fails(1, "diff monday.permafrost tuesday.permafrost", "photo was changed");
    scratch.ok("diff monday.permafrost tuesday.permafrost --table t");

    scratch.write("tuesday/wind.jsonl", "{\"knots\": 7}\n");
    scratch.ok("freeze tuesday --force");
    let found = sorted(&scratch, 1, "diff monday.permafrost tuesday.permafrost");
    let found = Vec::from_iter(found.iter().map(|line| line.split(',').take(2).collect::<Vec<_>>().join(" ")));
    assert_eq!(found, ["_change path", "added wind.jsonl", "changed photo"]);
    scratch.ok("diff tuesday.permafrost tuesday.permafrost --files").says("files: 4 unchanged");
}
