//! Damage, as `thaw`, `verify` and `repair` meet it.

use std::ops::Range;

use crate::harness::{Scratch, noisy_table};

const ROWS: usize = 4000;

/// With four chunks.
fn frozen(flags: &str) -> Scratch {
    Scratch::frozen(noisy_table(ROWS), &format!("--level fast --chunk-rows 1000 {flags}"))
}

/// Copies `t.permafrost` to `name`, with `length` bytes spoiled inside one chunk.
fn spoil(scratch: &Scratch, name: &str, chunk: usize, length: usize) {
    let start = scratch.audit("t.permafrost --chunks")["tables"][0]["chunks"][chunk]["offset"].as_u64().unwrap();
    spoil_range(scratch, name, start as usize + 500..start as usize + 500 + length);
}

fn spoil_range(scratch: &Scratch, name: &str, range: Range<usize>) {
    let mut bytes = scratch.read("t.permafrost");
    bytes[range].iter_mut().for_each(|byte| *byte ^= 0x55);
    scratch.write(name, bytes);
}

#[test]
fn slight_damage_anywhere_heals() {
    let scratch = frozen("");
    let original = scratch.read("t.permafrost");
    for start in [0, 40, original.len() / 2, original.len() - 100, original.len() - 4] {
        spoil_range(&scratch, "hurt", start..start + 4);
        assert!(scratch.text("thaw hurt") == noisy_table(ROWS));
        scratch.fails(1, "verify hurt --against t.csv", "can be healed");
        scratch.ok("repair hurt -o mended --force");
        assert!(scratch.read("mended") == original);
    }
    spoil(&scratch, "hurt", 1, 1);
    scratch.ok("thaw hurt -o out.csv").says("healed");
}

#[test]
fn more_parity_heals_more() {
    let scratch = frozen("--parity 20");
    spoil(&scratch, "hurt", 1, 4000);
    assert!(scratch.text("thaw hurt") == noisy_table(ROWS));
}

#[test]
fn a_failed_thaw_leaves_a_correct_prefix_and_no_file() {
    for flags in ["", "--parity 0", "--format 1.3"] {
        let scratch = frozen(flags);
        spoil(&scratch, "hurt", 2, 4000);
        assert!(noisy_table(ROWS).starts_with(&scratch.piped(1, "thaw hurt", b"").says("chunk 2").text()));
        scratch.fails(1, "thaw hurt -o out.csv", "hurt");
        scratch.fails(1, "verify hurt", "DAMAGED");
        scratch.fails(1, "repair hurt -o mended", "hurt");
        scratch.fails(1, "freeze hurt -o converted", "hurt");
        assert_eq!(scratch.files(), ["hurt", "t.csv", "t.permafrost"]);
    }
}

#[test]
fn two_damaged_copies_make_a_whole_one() {
    let scratch = frozen("");
    spoil(&scratch, "one", 0, 4000);
    spoil(&scratch, "other", 2, 4000);
    scratch.ok("repair one --from other -o mended");
    assert!(scratch.read("mended") == scratch.read("t.permafrost"));
}

#[test]
fn a_salvage_names_the_lost_rows_and_stays_partial() {
    let scratch = frozen("");
    spoil(&scratch, "hurt", 1, 4000);
    scratch.ok("repair hurt --salvage -o saved").says("1000..2000");
    scratch.fails(1, "verify saved", "PARTIAL");
    scratch.fails(1, "thaw saved", "--allow-partial");
    scratch.fails(1, "freeze saved -o laundered", "salvage");
    assert_eq!(scratch.audit("saved")["partial"], true);
    let table = noisy_table(ROWS);
    let kept = table.lines().take(1001).chain(table.lines().skip(2001));
    assert!(scratch.text("thaw saved --allow-partial").lines().eq(kept));
}

#[test]
fn a_salvage_needs_no_catalog() {
    let scratch = frozen("");
    let bytes = scratch.read("t.permafrost");
    scratch.write("cut", &bytes[..bytes.len() * 6 / 10]);
    scratch.fails(1, "thaw cut", "cut");
    scratch.ok("repair cut --salvage -o saved");
    assert!(scratch.text("thaw saved --allow-partial") == noisy_table(2000));
}
