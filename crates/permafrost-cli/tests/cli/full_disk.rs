//! The disk is full at each point of a rewrite in turn: the archive stays as it was, and nothing is left beside it.

use crate::harness::{Scratch, noisy_table};

#[test]
fn a_rewrite_that_cannot_be_written_changes_nothing() {
    let scratch = Scratch::new();
    scratch.write("key", "0".repeat(64));
    for (name, rows) in [("1.csv", 100), ("2.csv", 200)] {
        scratch.write(&format!("data/{name}"), noisy_table(rows));
        scratch.ok("append a data --create --level fast --key-file key");
    }
    let (old, files) = (scratch.read("a"), scratch.files());
    let changes = ["erase a --where id=7 --yes", "erase a --source 1.csv --yes", "label a --comment x", "compact a"];
    for change in changes.into_iter().chain(["rekey a --rotate"]) {
        // A write beyond the limit fails, once its signal is ignored.
        let fits = |blocks: &usize| {
            let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {change} --key-file key");
            let run = scratch.program("sh").args(["-c", &script, env!("CARGO_BIN_EXE_permafrost")]).output().unwrap();
            assert_eq!(run.status.code(), Some(i32::from(scratch.read("a") == old)), "{change}: {run:?}");
            assert_eq!(scratch.files(), files);
            run.status.success()
        };
        assert!((0..100).find(fits).is_some_and(|blocks| blocks > 2), "{change}");
        scratch.ok("verify a --key-file key");
        scratch.write("a", &old);
    }
}
