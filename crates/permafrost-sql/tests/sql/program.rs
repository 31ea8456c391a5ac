//! The program's arguments, outputs and exit codes.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use permafrost::{ContainerChoice, FreezeOptions, KeyKind, Overwrite, Place, SecretFiles, keygen};

use crate::{SALES, Shelf};

/// The exit code, and what was printed on standard output and standard error.
fn run(shelf: &Shelf, arguments: &[&str], input: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_permafrost-sql"));
    command.args(arguments).env_clear().current_dir(&shelf.0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

#[test]
fn an_output_has_the_format_of_its_name_and_replaces_nothing_unasked() {
    let shelf = Shelf::of(&[("sales.csv", SALES)]);
    let arguments = ["SELECT day, 'http://a' AS link FROM sales WHERE price > 10", ".", "-o", "dear.jsonl"];
    assert_eq!(run(&shelf, &arguments, ""), (0, String::new(), "dear.jsonl: 1 row\n".to_owned()));
    let written = fs::read_to_string(shelf.0.path().join("dear.jsonl")).unwrap();
    assert_eq!(written, "{\"day\":\"2027-01-04\",\"link\":\"http://a\"}\n");
    assert!(run(&shelf, &arguments, "").2.contains("--force"));
    assert_eq!(run(&shelf, &["SELECT 1", ".", "-o", "0.permafrost", "--force"], "").0, 2);
}

#[test]
fn a_script_runs_until_its_first_error() {
    let shelf = Shelf::of(&[("sales.csv", SALES)]);
    let script =
        "\u{feff}SELECT max(price) AS a\r\nFROM sales;\nSELECT day FROM sales WHERE false; SELECT nope; SELECT 4";
    let (code, stdout, _) = run(&shelf, &["0.permafrost"], script);
    assert_eq!((code, stdout.as_str()), (2, "a\n12.50\nday\n"));
    assert!(run(&shelf, &["SELECT 1; SELECT 2", ".", "-o", "two.csv"], "").2.contains("one statement"));
    assert!(run(&shelf, &["SELECT 1"], "").2.contains("name the archives"));
}

#[test]
fn every_container_opens_with_its_key_alone() {
    for format in ["2", "1.3", "jzm"] {
        let folder = tempfile::tempdir().unwrap();
        let key = folder.path().join("key");
        keygen(&key, KeyKind::Plain, Overwrite::No).unwrap();
        let keys = SecretFiles { keys: vec![key.clone()], ..SecretFiles::default() }.keyring().unwrap();
        let choice = ContainerChoice { format: Some(format.to_owned()), ..ContainerChoice::default() };
        let (container, level) = choice.resolve(&Place::Pipe).unwrap();
        let shelf = Shelf::with(
            &[("sales.csv", SALES)],
            &FreezeOptions { container, level, keys: keys.into(), ..Default::default() },
        );
        let question = ["SELECT sum(count) AS n FROM archive", "0.permafrost"];
        assert!(run(&shelf, &question, "").2.contains("--key-file"), "{format}");
        let unlocked = [&question[..], &["--key-file", key.to_str().unwrap(), "-o", "n.csv"]].concat();
        assert_eq!(run(&shelf, &unlocked, "").0, 0, "{format}");
        let written = shelf.0.path().join("n.csv");
        assert_eq!(fs::read_to_string(&written).unwrap(), "n\n9\n");
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&written.metadata().unwrap()) & 0o77, 0);
    }
}

/// The main program's tests cannot count on this one, so the page's examples run here.
#[cfg(unix)]
#[test]
fn the_examples_of_the_manual_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let page = fs::read_to_string(root.join("docs/sql.md")).unwrap();
    let examples = Vec::from_iter(page.lines().filter(|line| line.contains("permafrost sql ")));
    assert!(!examples.is_empty());
    let shelf = Shelf::of(&[("stations.csv", &fs::read_to_string(root.join("samples/stations.csv")).unwrap())]);
    fs::rename(shelf.archive(0), shelf.0.path().join("stations.permafrost")).unwrap();
    for example in examples {
        let mut shell = Command::new("sh");
        shell.args(["-c", &example.replace("permafrost sql ", "\"$0\" "), env!("CARGO_BIN_EXE_permafrost-sql")]);
        let output = shell.env_clear().current_dir(&shelf.0).output().unwrap();
        assert!(output.status.success(), "{example}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}
