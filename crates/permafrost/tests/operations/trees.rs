//! Any tree of files comes back, however it got into its archive.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use permafrost::{
    AppendOptions, Archive, CompactOptions, Format, FreezeOptions, Keys, Level, Notice, Place, Query, ThawOptions,
    VerifyOptions,
};
use permafrost_model::arbitrary::seeded;
use permafrost_store::MemorySink;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;
use walkdir::WalkDir;

const FOLDERS: &[&[u8]] = &[b"", b"", b"a/", b"a-b/", b"a/b c/", b"\xff\xfe/", b"k=1/", b"k=x/m=02/"];
const STEMS: &[&[u8]] = &[b"x", b"X", b"y", b"caf\xe9", b"caf\xe8", b"[*]", b".h", b"a\\b", b"-\n"];
const ENDINGS: &[&str] = &[".csv", ".csv", ".csv", ".jsonl", ".jsonl", ".json", ".parquet", ".gz", ".xml", ".sql", ""];
const CSV_HEADERS: &[&str] = &["id,site", "id,site", "id,site,depth", "site,id", "id;site", "# cores\nid,site"];
const CSV_ROWS: &[&str] =
    &["1,Esker", "02,\"Pingo\"", "3.50,\"a\nb\"", "4,5\" core", "5,\"open", ",", "", "6", "7,Talik,1.0", "8,é"];
const JSON_ROWS: &[&str] =
    &[r#"{"id":1,"site":"Esker"}"#, r#"{"id": 2.0, "site": null}"#, r#"{"id":"x","tags":[1]}"#, r#"{"id":"#, "", "{}"];

#[derive(Clone, Debug)]
enum Node {
    File { bytes: Vec<u8>, mode: u32, seconds: i32 },
    Folder,
    Link(&'static str),
}

/// A table as people save it.
fn saved(lines: impl Strategy<Value = Vec<String>>) -> impl Strategy<Value = Vec<u8>> {
    let form = (select(&["", "", "\u{feff}"][..]), select(&["\n", "\n", "\r\n"][..]), any::<bool>());
    (lines, form).prop_map(|(lines, (mark, line_end, is_closed))| {
        format!("{mark}{}{}", lines.join(line_end), if is_closed { line_end } else { "" }).into_bytes()
    })
}

fn content(ending: &str) -> BoxedStrategy<Vec<u8>> {
    let csv = (select(CSV_HEADERS), vec(select(CSV_ROWS), 0..5));
    let csv = saved(csv.prop_map(|(header, rows)| [header].into_iter().chain(rows).map(String::from).collect()));
    let objects = || vec(select(JSON_ROWS).prop_map(String::from), 0..4);
    let compress = |(text, cut): (Vec<u8>, usize)| {
        let mut packed = Vec::new();
        permafrost_tables::write_gzip(&mut &text[..], &mut packed).unwrap();
        packed[..packed.len() - cut].to_vec()
    };
    let any_of = |texts: &'static [&str]| select(texts).prop_map(|text| text.as_bytes().to_vec()).boxed();
    let fitting = match ending {
        ".jsonl" => saved(objects()).boxed(),
        ".json" => saved(objects().prop_map(|objects| vec![format!("[{}]", objects.join(","))])).boxed(),
        ".gz" => (csv, select(&[0, 0, 3][..])).prop_map(compress).boxed(),
        ".parquet" => any_of(&["PAR1", "PAR1 torn\x04\0\0\0PAR1"]),
        ".xml" => any_of(&["<r><c><id>1</id></c><c><id>2</id></c></r>", "<r><c id='3'/><c id='4'/></r>", "<r><c>"]),
        ".sql" => any_of(&["CREATE TABLE t (id int);\nINSERT INTO t VALUES (1),(2);\n", "INSERT INTO t VALUES (1,'"]),
        _ => csv.boxed(),
    };
    prop_oneof![9 => fitting, 1 => vec(any::<u8>(), 0..20)].boxed()
}

fn file(bytes: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Node> {
    let mode = select(&[0o644, 0o600, 0o755, 0o444][..]);
    (bytes, mode, any::<i32>()).prop_map(|(bytes, mode, seconds)| Node::File { bytes, mode, seconds })
}

fn messy_tree() -> impl Strategy<Value = Vec<(Vec<u8>, Node)>> {
    let item = (select(FOLDERS), select(STEMS), select(ENDINGS)).prop_flat_map(|(folder, stem, ending)| {
        let link = select(&["x.csv", "..", "nowhere"][..]).prop_map(Node::Link);
        let node = prop_oneof![12 => file(content(ending)), 1 => Just(Node::Folder), 1 => link];
        let ending = if ending == ".gz" { ".csv.gz" } else { ending };
        (Just([folder, stem, ending.as_bytes()].concat()), node)
    });
    vec(item, 0..12)
}

/// A folder `data`, and its archive.
struct Site(tempfile::TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("data")).unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn place(&self, name: &str) -> Place {
        Place::from(&self.path(name))
    }

    /// Puts it in place of whatever has its path.
    fn put(&self, path: &[u8], node: &Node) {
        let path = self.path("data").join(OsStr::from_bytes(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if let Ok(old) = path.symlink_metadata() {
            if old.is_dir() { fs::remove_dir(&path) } else { fs::remove_file(&path) }.unwrap();
        }
        match node {
            Node::Folder => fs::create_dir(path).unwrap(),
            Node::Link(target) => symlink(target, path).unwrap(),
            Node::File { bytes, mode, seconds } => {
                fs::write(&path, bytes).unwrap();
                let earliest = SystemTime::UNIX_EPOCH - Duration::from_secs(1 << 20);
                let time = earliest + Duration::new(seconds.unsigned_abs().into(), 7);
                File::open(&path).unwrap().set_modified(time).unwrap();
                fs::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
            }
        }
    }

    fn freeze(&self, input: &str, output: &str) {
        let options = FreezeOptions { level: Level::Fast, ..FreezeOptions::default() };
        permafrost::freeze(vec![self.place(input).into()], &self.place(output), &options).unwrap();
    }

    fn append(&self, archive: &str) -> Vec<Notice> {
        let options = AppendOptions { create: true, replace: true, level: Some(Level::Fast), ..Default::default() };
        permafrost::append(&self.place(archive), vec![self.place("data").into()], &options).unwrap().notices
    }

    fn compact(&self, archive: &str) -> Vec<Notice> {
        permafrost::compact(&self.place(archive), &CompactOptions::default()).unwrap().notices
    }

    fn open(&self, archive: &str) -> Archive {
        Archive::open(&self.place(archive), &Keys::default()).unwrap()
    }

    /// The archive must give back just what the folder has, and say so.
    fn check(&self, archive: &str) -> Result<(), TestCaseError> {
        let out = tempfile::tempdir().unwrap();
        permafrost::thaw(&self.open(archive), &Place::File(out.path().into()), &ThawOptions::default()).unwrap();
        prop_assert_eq!(fs::read_dir(&out).unwrap().count(), 1);
        prop_assert_eq!(snapshot(&out.path().join("data")), snapshot(&self.path("data")));
        let options = VerifyOptions { against: vec![self.place("data")], ..VerifyOptions::default() };
        let verdict = permafrost::verify(&self.place(archive), &options).unwrap();
        prop_assert!(verdict.passes(), "{verdict:?}");
        let listed: u64 = self.open(archive).files().unwrap().map(|file| file.rows).sum();
        prop_assert_eq!(self.rows(archive).len() as u64, listed);
        Ok(())
    }

    /// The rows of all tables, sorted, each with its file and without its nulls.
    fn rows(&self, archive: &str) -> Vec<String> {
        let archive = self.open(archive);
        let mut rows = Vec::new();
        for table in archive.tables().unwrap() {
            let names = table.table().schema.fields().iter().map(|field| field.name().clone());
            let query = Query { columns: Some(names.chain(["_source".into()]).collect()), ..Query::default() };
            let table = Some(table.table().name.clone());
            let options = ThawOptions { table, query, format: Some(Format::JsonLines), ..ThawOptions::default() };
            let sink = MemorySink::default();
            permafrost::thaw_into(&archive, Box::new(sink.clone()), &options).unwrap();
            for row in serde_json::Deserializer::from_slice(&sink.committed().unwrap()).into_iter() {
                let mut cells: BTreeMap<String, Value> = row.unwrap();
                cells.retain(|_, cell| !cell.is_null());
                rows.push(serde_json::to_string(&cells).unwrap());
            }
        }
        rows.sort();
        rows
    }
}

/// Each path with its kind and mode, its time, and its bytes or its target.
fn snapshot(root: &Path) -> Vec<String> {
    let describe = |found: walkdir::Result<walkdir::DirEntry>| {
        let path = found.unwrap().into_path();
        let metadata = path.symlink_metadata().unwrap();
        let bytes = if metadata.is_file() { fs::read(&path).unwrap() } else { Vec::new() };
        let facts = (path.strip_prefix(root), metadata.mode(), metadata.modified().unwrap(), path.read_link().ok());
        format!("{facts:?} {}", bytes.escape_ascii())
    };
    WalkDir::new(root).sort_by_file_name().into_iter().map(describe).collect()
}

/// Files whose cells have one type in each column, so that their rows do not depend on what is stored beside them.
fn tidy_files() -> impl Strategy<Value = BTreeMap<(&'static str, u8), (Vec<u8>, &'static str)>> {
    let path = (select(&["", "s/k=1/", "s/k=2/"][..]), 0..3_u8);
    btree_map(path, (vec(any::<u8>(), 1..4), select(&["\n", "\r\n"][..])), 1..4)
}

fn tidy_file(number: u8, ids: &[u8], line_end: &str) -> (String, Node) {
    let (name, header, row): (_, _, fn(&u8) -> String) = match number {
        0 => ("a.csv", Some("id,site"), |id| format!("{id},site {id}")),
        1 => ("b.csv", Some("id,site"), |id| format!("{id},\"site, {id}\"")),
        _ => ("c.jsonl", None, |id| format!("{{\"id\":{id},\"depth\":{id}}}")),
    };
    let lines = Vec::from_iter(header.map(String::from).into_iter().chain(ids.iter().map(row)));
    (name.into(), Node::File { bytes: lines.join(line_end).into(), mode: 0o644, seconds: 0 })
}

/// The export of a day, which has lost a row, gained one, and changed another since the day before.
fn export(day: u64, remark: &str) -> Node {
    let row = |id: u64| {
        let code = (id + u64::from(id < 500 + day)).pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        format!(
            "2027-01-0{day},{id},{},{code:x},{}\n",
            ["Esker", "\"Pingo\""][(code >> 63) as usize],
            code % 1000 + day
        )
    };
    let rows: String = (day..day + 2000).map(row).collect();
    let bytes = format!("day,id,site,code,depth\n{rows}2027-01-0{day},0,{remark},x,0\n").into();
    Node::File { bytes, mode: 0o644, seconds: 0 }
}

#[test]
fn nightly_snapshots_cost_their_changes_and_outlive_the_one_that_they_repeat() -> Result<(), TestCaseError> {
    let site = Site::new();
    let size = |archive: &str| site.open(archive).summary().bytes;
    site.put(b"2027-01-01.csv", &export(1, "mistaken"));
    site.append("grown");
    let first = size("grown");
    for day in 2..5 {
        site.put(format!("2027-01-0{day}.csv").as_bytes(), &export(day, "Talik"));
        site.append("grown");
    }
    assert!(size("grown") < first * 3 / 2, "{} after {first}", size("grown"));
    site.check("grown")?;
    site.freeze("grown", "copied");
    site.check("copied")?;
    assert!(size("copied") < size("grown"));

    site.put(b"2027-01-01.csv", &export(1, "corrected"));
    site.append("grown");
    site.check("grown")?;
    site.compact("grown");
    site.check("grown")?;
    site.freeze("data", "frozen");
    assert_eq!(site.rows("grown"), site.rows("frozen"));
    assert!(size("grown").max(size("frozen")) < first * 5 / 4, "{} after {first}", size("grown"));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_tree_comes_back_also_when_converted(tree in messy_tree()) {
        let site = Site::new();
        tree.iter().for_each(|(path, node)| site.put(path, node));
        site.freeze("data", "frozen");
        site.check("frozen")?;
        site.freeze("frozen", "converted");
        site.check("converted")?;
        let options = VerifyOptions { against: vec![site.place("frozen")], ..VerifyOptions::default() };
        prop_assert!(permafrost::verify(&site.place("converted"), &options).unwrap().passes());
        prop_assert_eq!(site.rows("converted"), site.rows("frozen"));
    }

    #[test]
    fn any_history_gives_the_latest_files(
        nights in vec((messy_tree(), vec(option::of(file(content(".csv"))), 0..4), any::<bool>()), 1..4),
    ) {
        let site = Site::new();
        let mut paths = Vec::<Vec<u8>>::new();
        for (new, corrections, compacts) in nights {
            for (path, node) in paths.iter().rev().zip(corrections) {
                node.iter().for_each(|node| site.put(path, node));
            }
            new.iter().for_each(|(path, node)| site.put(path, node));
            paths.extend(new.into_iter().map(|(path, _)| path));
            site.append("grown");
            if compacts {
                let rows = site.rows("grown");
                site.compact("grown");
                prop_assert_eq!(site.rows("grown"), rows);
            }
        }
        site.check("grown")?;
    }

    #[test]
    fn any_history_gives_the_rows_of_one_freeze(nights in vec((tidy_files(), any::<bool>()), 1..5)) {
        let site = Site::new();
        for (files, compacts) in nights {
            for ((folder, number), (ids, line_end)) in files {
                let (name, node) = tidy_file(number, &ids, line_end);
                site.put(format!("{folder}{name}").as_bytes(), &node);
            }
            let mut notices = site.append("grown");
            notices.extend(compacts.then(|| site.compact("grown")).into_iter().flatten());
            prop_assert!(!notices.iter().any(|notice| matches!(notice, Notice::ChunksKept { .. })), "{notices:?}");
        }
        site.check("grown")?;
        site.freeze("data", "frozen");
        prop_assert_eq!(site.rows("grown"), site.rows("frozen"));
    }
}
