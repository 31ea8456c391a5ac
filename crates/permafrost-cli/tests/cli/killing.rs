//! The process is killed at random moments, fifty times in each test: the old version or the new one remains.

use std::time::Instant;

use permafrost::{Keyring, Place, VerifyOptions};

use crate::harness::{Scratch, noise, noisy_table};

const KILLS: usize = 50;

/// Runs `line`, which changes `t.permafrost`, and shows each outcome other than the old bytes to `is_acceptable`.
fn kill_often(scratch: &Scratch, line: &str, is_acceptable: impl Fn() -> bool) {
    let (old, start) = (scratch.read("t.permafrost"), Instant::now());
    scratch.ok(line);
    let mut span = start.elapsed();
    assert!(scratch.read("t.permafrost") != old && is_acceptable());
    let mut kills = 0;
    for attempt in 0.. {
        scratch.write("t.permafrost", &old);
        let mut child = scratch.command(line).spawn().unwrap();
        std::thread::sleep(span * (noise(attempt) % 1000) as u32 / 1000);
        child.kill().unwrap();
        // The span settles a little above the time that a run takes, however busy the machine is.
        if child.wait().unwrap().success() {
            span = span * 3 / 4;
        } else {
            (span, kills) = (span * 21 / 20, kills + 1);
        }
        assert!(scratch.read("t.permafrost") == old || is_acceptable(), "attempt {attempt}");
        if kills == KILLS {
            break;
        }
    }
}

/// Whether `t.permafrost` is undamaged, has `rows` rows, and holds the `sources`.
fn holds(scratch: &Scratch, keys: &Keyring, rows: u64, sources: &[&str]) -> bool {
    let against = sources.iter().map(|name| Place::from(&scratch.path(name))).collect();
    let options = VerifyOptions { against, keys: keys.clone().into(), ..VerifyOptions::default() };
    permafrost::verify(&Place::from(&scratch.path("t.permafrost")), &options)
        .is_ok_and(|verdict| verdict.passes() && verdict.rows == Some(rows))
}

fn with_two_tables() -> Scratch {
    let scratch = Scratch::frozen(noisy_table(300), "--level fast");
    scratch.write("more.csv", noisy_table(500));
    scratch
}

#[test]
fn during_freeze() {
    let scratch = with_two_tables();
    let line = "freeze more.csv -o t.permafrost --force --level fast --chunk-rows 200";
    kill_often(&scratch, line, || holds(&scratch, &Keyring::default(), 500, &["more.csv"]));
}

#[test]
fn during_append() {
    let (scratch, keys) = (with_two_tables(), Keyring::default());
    let line = "append t.permafrost more.csv --chunk-rows 200";
    kill_often(&scratch, line, || {
        // The old version may be followed by an abandoned append, which a retry must get past.
        if holds(&scratch, &keys, 300, &["t.csv"]) {
            scratch.ok(line);
        }
        holds(&scratch, &keys, 800, &["t.csv", "more.csv"])
    });
}

#[test]
fn during_repair() {
    let scratch = with_two_tables();
    let whole = scratch.ok("freeze more.csv -o - --level fast").stdout;
    let mut hurt = whole.clone();
    hurt[1000] ^= 1;
    scratch.write("hurt", &hurt);
    kill_often(&scratch, "repair hurt -o t.permafrost --force", || scratch.read("t.permafrost") == whole);
    assert!(scratch.read("hurt") == hurt);
}

#[test]
fn during_rekey() {
    let (scratch, mut new) = (with_two_tables(), Keyring::default());
    scratch.write("old.key", "0".repeat(64));
    scratch.write("new.key", "1".repeat(64));
    new.add_key_text(&"1".repeat(64)).unwrap();
    scratch.ok("freeze t.csv --force --level fast --key-file old.key");
    let line = "rekey t.permafrost --key-file old.key --add-key-file new.key --remove-slot 0 --rotate";
    kill_often(&scratch, line, || holds(&scratch, &new, 300, &["t.csv"]));
}

/// With the folder `data` in `t.permafrost`, grown by an append, and a copy of it as `old`.
fn with_a_folder() -> Scratch {
    let scratch = Scratch::new();
    for (name, rows) in [("1.csv", 100), ("2.csv", 200)] {
        scratch.write(&format!("data/{name}"), noisy_table(rows));
        scratch.write(&format!("old/{name}"), noisy_table(rows));
        scratch.ok("append t.permafrost data --create --level fast");
    }
    scratch
}

#[test]
fn during_compact() {
    let scratch = with_a_folder();
    kill_often(&scratch, "compact t.permafrost", || holds(&scratch, &Keyring::default(), 300, &["data"]));
}

#[test]
fn during_erase() {
    let scratch = with_a_folder();
    let line = "erase t.permafrost --where `id >= 100` --yes";
    kill_often(&scratch, line, || holds(&scratch, &Keyring::default(), 200, &["data/1.csv"]));
}

#[test]
fn during_label() {
    let scratch = with_a_folder();
    kill_often(&scratch, "label t.permafrost --comment new", || {
        holds(&scratch, &Keyring::default(), 300, &["data"]) && scratch.audit("t.permafrost")["comment"] == "new"
    });
}

#[test]
fn during_replace() {
    let scratch = with_a_folder();
    scratch.write("data/1.csv", noisy_table(50));
    let line = "append t.permafrost data --replace";
    kill_often(&scratch, line, || holds(&scratch, &Keyring::default(), 250, &["data"]));
}

#[test]
fn during_an_append_that_compacts() {
    let scratch = with_a_folder();
    let keys = Keyring::default();
    // Once it is replaced, its bytes are most of the archive.
    scratch.write("data/photo.jpg", Vec::from_iter((0..40_000).map(|at| noise(at) as u8)));
    scratch.ok("append t.permafrost data");
    scratch.write("data/photo.jpg", [0]);
    scratch.write("data/3.csv", noisy_table(10));
    let line = "append t.permafrost data --replace";
    let old = scratch.read("t.permafrost");
    scratch.ok(line).says("was compacted");
    scratch.write("t.permafrost", old);
    kill_often(&scratch, line, || {
        if holds(&scratch, &keys, 300, &["old"]) {
            scratch.ok(line);
        }
        holds(&scratch, &keys, 310, &["data"])
    });
}
