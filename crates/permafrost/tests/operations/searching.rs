//! `grep` finds what a plain search of the original bytes does, whatever it skips.

use std::collections::BTreeMap;
use std::path::Path;

use permafrost::{Archive, Found, FreezeOptions, GrepOptions, Keys, Level, Place, freeze, grep};
use permafrost_model::arbitrary::seeded;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use regex::bytes::RegexBuilder;

type Lines = BTreeMap<String, Vec<Vec<u8>>>;

/// Cells as they stand in CSV or a log, and in JSON.
const CELLS: [(&[u8], &str); 20] = [
    (b"Ann", r#""Ann""#),
    (b"Bob-7", r#""Bob-7""#),
    (b"ann@home.org", r#""ann\u0040home.org""#),
    (b"\"Cy, Di\"", r#""x\note""#),
    (b"\"say \"\"hi\"\"\"", r#""say \"hi\"""#),
    (b"\"two\nlines\"", r#""caf\u00e9fad""#),
    (b"\"ab\"cd", r#"["Ann",{"key":"Deep"}]"#),
    (b"back\\slash", r#""a\/b""#),
    ("Müller".as_bytes(), r#""Müller""#),
    (b"M\xFCller", r#""\ud83d\ude00dab""#),
    (b"NA", "null"),
    (b"", r#""""#),
    (b"12", "12"),
    (b"1.50", "1.50"),
    (b"1E3", "1E3"),
    (b"inf", "-0.0"),
    (b"TRUE", "true"),
    (b"2027-01-04T10:00:00Z", r#""2027-01-04T10:00:00Z""#),
    (b"04-Sep-2027", r#""3 March 2027""#),
    (b" 7 ", r#"{ "n" : 7 }"#),
];

/// A name, and its text for some rows of cells.
fn file_of(kind: usize, rows: &[[usize; 3]], end: &str) -> (&'static str, Vec<u8>) {
    let delimited = |delimiter: &[u8], before: &str| {
        let line = |row: &[usize; 3]| {
            [before.as_bytes(), &row.map(|cell| CELLS[cell].0).join(delimiter), end.as_bytes()].concat()
        };
        Vec::from_iter(rows.iter().flat_map(line))
    };
    let objects = rows
        .iter()
        .map(|row| row.map(|cell| CELLS[cell].1))
        .map(|[a, b, c]| format!(r#"{{"who":{a},"b":{b},"c":{c}}}"#));
    let objects = Vec::from_iter(objects);
    match kind {
        0 => ("t.csv", [format!("who,b,c{end}").into(), delimited(b",", "")].concat()),
        1 => {
            ("t.tsv", [format!("Title{end}{end}who\tb\tc{end}").into(), delimited(b"\t", ""), b"last".into()].concat())
        }
        2 => ("t.log", delimited(b" took=", "Jan  4 10:00:00 host sshd[12]: ")),
        3 => ("t.jsonl", objects.join(end).into()),
        4 => ("t.json", format!("[{}]", objects.join(",")).into()),
        _ => (
            "t.sql",
            [b"CREATE TABLE t (a text);\nCOPY t (a) FROM stdin;\n", &delimited(b" ", "")[..], b"\\.\n"].concat(),
        ),
    }
}

fn search(archive: &Archive, pattern: &str, options: &GrepOptions) -> Lines {
    let mut all = Lines::new();
    let report = grep(archive, pattern, options, |file, found| {
        if let Found::Line(line) = found {
            all.entry(String::from_utf8_lossy(&file.path).into()).or_default().push(line.bytes().into());
        }
        Ok(())
    });
    assert!(report.unwrap().failures.is_empty());
    all
}

fn frozen(input: &Path, chunk_rows: usize) -> Archive {
    let options = FreezeOptions { level: Level::Fast, chunk_rows: Some(chunk_rows), ..FreezeOptions::default() };
    let path = input.with_extension("permafrost");
    freeze(vec![Place::from(&input).into()], &Place::from(&path), &options).unwrap();
    Archive::open(&Place::from(&path), &Keys::default()).unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_part_of_any_line_is_found(
        kind in 0..6_usize,
        // Columns that keep to a few neighbouring cells get types.
        firsts in [0..CELLS.len(), 0..CELLS.len(), 0..CELLS.len()],
        steps in prop::collection::vec([0..2_usize, 0..3_usize, 0..CELLS.len()], 2..12),
        end in select(&["\n", "\n", "\r\n", "\r"][..]),
        is_folder: bool,
        chunk_rows in select(&[1, 3, 100][..]),
        needles in prop::collection::vec((any::<Index>(), 1..7_usize, any::<bool>()), 24),
    ) {
        let rows = Vec::from_iter(steps.iter().map(|row| [0, 1, 2].map(|at| (firsts[at] + row[at]) % CELLS.len())));
        let scratch = tempfile::tempdir()?;
        let (name, text) = file_of(kind, &rows, end);
        let mut files = vec![(name.to_owned(), text.clone())];
        if is_folder {
            let parts = rows.chunks(3).map(|rows| file_of(kind, rows, end).1);
            files = parts.enumerate().map(|(at, text)| (format!("d/{at}{name}"), text)).collect();
            std::fs::create_dir(scratch.path().join("d"))?;
        }
        files.iter().try_for_each(|(name, text)| std::fs::write(scratch.path().join(name), text))?;
        let archive = frozen(&scratch.path().join(if is_folder { "d" } else { name }), chunk_rows);

        for (start, length, ignore_case) in needles {
            let needle = text[start.index(text.len())..].iter().take(length).take_while(|byte| byte.is_ascii() && **byte != b'\n');
            let needle = String::from_iter(needle.map(|&byte| char::from(byte)));
            let plain = RegexBuilder::new(&regex::escape(&needle)).case_insensitive(ignore_case).build()?;
            let mut expected = Lines::new();
            for (name, text) in &files {
                let lines = text.split_inclusive(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line));
                lines.filter(|line| plain.is_match(line)).for_each(|line| expected.entry(name.clone()).or_default().push(line.into()));
            }
            let options = GrepOptions { fixed: true, ignore_case, ..GrepOptions::default() };
            prop_assert_eq!(search(&archive, &needle, &options), expected, "{:?} in {}", needle, text.escape_ascii());
        }
    }
}

#[test]
fn a_line_is_whole_although_the_chunks_around_its_match_are_skipped() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("t.json");
    let line = r#"{"a":"x"},{"a":"y"},{"a":"Quux"},{"a":"z"},{"a":"w"}"#;
    std::fs::write(&path, format!("[{{\"a\":\"v\"}},\n{line}\n]")).unwrap();
    let archive = frozen(&path, 1);
    assert_eq!(search(&archive, "Quux", &GrepOptions::default())["t.json"], [line.as_bytes()]);
}
