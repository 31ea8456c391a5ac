//! `estimate` beside real freezes, and `--price`.

use serde_json::Value;

use crate::harness::{CORES, Scratch, lines, noise, noisy_table};

/// Checks the size at these levels against a real freeze, and returns the estimate.
#[track_caller]
fn check(scratch: &Scratch, inputs: &str, levels: &[&str]) -> Value {
    let estimate: Value = serde_json::from_slice(&scratch.ok(&format!("estimate {inputs} --json")).stdout).unwrap();
    for level in levels {
        scratch.ok(&format!("freeze {inputs} --level {level} -o real --force"));
        let ratio = estimate["bytes"][level].as_f64().unwrap() / scratch.read("real").len() as f64;
        assert!((0.8..=1.2).contains(&ratio), "{level} is {ratio} times the real size: {estimate}");
    }
    estimate
}

fn noisy_bytes(seed: usize, words: usize) -> Vec<u8> {
    (0..words).flat_map(|word| noise(seed * words + word).to_le_bytes()).collect()
}

#[test]
fn a_long_table_is_sampled_for_the_slowest_level() {
    let scratch = Scratch::new();
    scratch.write("t.csv", lines("id,noise,note", 50_000, |row| format!("{row},{},{:80}", noise(row), "")));
    let estimate = check(&scratch, "t.csv", &["fast", "default", "max"]);
    assert_eq!(estimate["sampled_bytes"]["default"], estimate["source_bytes"]);
    assert!(estimate["sampled_bytes"]["max"].as_u64() < estimate["source_bytes"].as_u64());
}

#[test]
fn copies_count_once_and_what_is_excluded_not_at_all() {
    let scratch = Scratch::new();
    (0..40).for_each(|file| scratch.write(&format!("data/{file}.jpg"), noisy_bytes(file % 10, 25_000)));
    scratch.write("data/t.csv", noisy_table(2000));
    scratch.write("data/big.tmp", noisy_bytes(99, 250_000));
    assert_eq!(check(&scratch, "data --exclude *.tmp", &["fast", "max"])["files"], 41);
}

#[test]
fn many_small_files_are_scaled_up_from_some() {
    let scratch = Scratch::new();
    (0..6000)
        .for_each(|file| scratch.write(&format!("data/{file}.csv"), format!("id,noise\n{file},{}\n", noise(file))));
    let estimate = check(&scratch, "data", &["fast"]);
    assert!(estimate["sampled_bytes"]["fast"].as_u64() < estimate["source_bytes"].as_u64());
}

#[test]
#[cfg(unix)]
fn files_that_cannot_be_cut_anywhere_are_sampled_too() {
    let scratch = Scratch::frozen(noisy_table(110_000), "--level fast");
    std::fs::create_dir(scratch.path("data")).unwrap();
    scratch.ok("thaw t.permafrost -o data/t.parquet");
    assert!(scratch.program("gzip").arg("t.csv").status().unwrap().success());
    for input in ["t.csv.gz", "data/t.parquet", "data"] {
        let estimate = check(&scratch, input, &["max"]);
        assert!(estimate["sampled_bytes"]["max"].as_u64() < estimate["source_bytes"].as_u64(), "{input}");
    }
}

#[test]
fn nothing_is_left_behind_and_a_pipe_is_refused() {
    let mut scratch = Scratch::new();
    std::fs::create_dir(scratch.path("empty")).unwrap();
    scratch.write("t.csv", CORES);
    let folder = scratch.path("");
    scratch.set("TMPDIR", folder.to_str().unwrap());
    check(&scratch, "empty", &["default"]);
    check(&scratch, "t.csv", &["default"]);
    assert_eq!(scratch.files(), ["empty", "real", "t.csv"]);
    scratch.fails(2, "estimate -", "cannot be sampled");
    scratch.fails(1, "estimate none.csv", "none.csv");
}

#[test]
fn a_price_gives_the_yearly_cost_and_the_saving() {
    // At this price, a byte costs 12 a year.
    let (scratch, price) = (Scratch::frozen(noisy_table(2000), ""), "--price 1073741824");
    let [source, archive] = ["t.csv", "t.permafrost"].map(|name| 12.0 * scratch.read(name).len() as f64);
    let audit = scratch.audit(&format!("t.permafrost {price}"));
    assert_eq!([&audit["yearly_cost"], &audit["yearly_saving"]], [archive, source - archive]);
    let words = format!("{archive:.2} a year, saving {:.2}", source - archive);
    scratch.ok(&format!("audit t.permafrost {price}")).says(&words);
    scratch.ok(&format!("audit . {price}")).says(&words).says("yearly cost");
    let estimate = check(&scratch, &format!("t.csv {price}"), &[]);
    let cost = 12.0 * estimate["bytes"]["max"].as_f64().unwrap();
    assert_eq!([&estimate["yearly_cost"]["max"], &estimate["yearly_saving"]["max"]], [cost, source - cost]);
    scratch.ok(&format!("estimate t.csv {price}")).says(&format!("{source:.2} a year"));
    assert!(scratch.audit("t.permafrost").get("yearly_cost").is_none());
    scratch.fails(2, "audit t.permafrost --price 0,023", "such as 0.023");
}
