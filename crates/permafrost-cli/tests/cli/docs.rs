//! Runs the `sh` blocks of the README and of docs/: each page's in order, in a folder of its own.
//!
//! A block that needs a cloud or installs something is left out, as is one that opens with `sh no_run`.

use std::fs;
use std::path::Path;

use crate::harness::Scratch;

const BEYOND_THIS_MACHINE: [&str; 4] = ["://", "--kms", "pip ", "maturin "];

fn script_of(page: &str) -> String {
    let blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.filter(|block| !BEYOND_THIS_MACHINE.iter().any(|sign| block.contains(sign))).collect()
}

#[test]
fn the_shell_examples_run() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages =
        root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|end| end == "md"));
    let scripts = pages.map(|page| (script_of(&fs::read_to_string(&page).unwrap()), page));
    let scripts: Vec<_> = scripts.filter(|(script, _)| !script.is_empty()).collect();
    assert!(!scripts.is_empty());
    for (script, page) in scripts {
        let scratch = Scratch::new();
        scratch.write("samples/stations.csv", fs::read(root.join("samples/stations.csv")).unwrap());
        let mut shell = scratch.program("bash");
        shell.args(["-c", &[include_str!("docs.sh"), &script].concat()]);
        let output = shell.env("BINARY", env!("CARGO_BIN_EXE_permafrost")).output().unwrap();
        assert!(output.status.success(), "{}\n{}", page.display(), String::from_utf8_lossy(&output.stderr));
    }
}
