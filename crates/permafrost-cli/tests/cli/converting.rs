//! Archives as inputs, rounding, grouping, and whether an original can go.

use serde_json::json;

use crate::harness::{CORES, Scratch, lines, noise};

#[test]
fn format_2_to_format_2_keeps_everything() {
    let scratch = Scratch::frozen(CORES, "--level fast --comment first --retention-days 9");
    for flags in ["--level max", "--parity 0 --index id"] {
        scratch.ok(&format!("freeze t.permafrost -o again --force {flags}"));
        assert_eq!(scratch.text("thaw again"), CORES);
        let (before, after) = (scratch.audit("t.permafrost"), scratch.audit("again"));
        for fact in ["/comment", "/created", "/retention_days", "/tables/0/name", "/tables/0/sources"] {
            assert_eq!(before.pointer(fact).unwrap(), after.pointer(fact).unwrap());
        }
    }
    scratch.fails(2, "freeze t.permafrost -o resized --chunk-rows 1", "without losing the source's bytes");
}

#[test]
fn a_trip_through_1_3_keeps_the_values_and_says_so() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.ok("freeze t.permafrost -o old --format 1.3").says("keeps the values, but not");
    scratch.ok("freeze old -o new");
    assert_eq!(scratch.text("thaw new --to jsonl"), scratch.text("thaw t.permafrost --to jsonl"));
}

#[test]
fn a_chosen_predictor_is_used_unless_it_would_change_a_value() {
    let scratch = Scratch::frozen(CORES, "--format 1.3 --predictor id=raw_text");
    assert!(
        scratch.audit("t.permafrost")["tables"][0]["columns"][0]["encoding"].as_str().unwrap().contains("raw_text")
    );
    scratch.fails(1, "freeze t.csv -o out --format 1.3 --predictor depth=delta_zigzag", "depth");
}

#[test]
fn zpaq_is_used_where_it_is_installed_and_named_where_not() {
    let mut scratch = Scratch::frozen(CORES, "");
    if std::process::Command::new("zpaq").output().is_ok() {
        scratch.ok("freeze t.csv -o a --format 1.3 --codec zpaq");
        scratch.ok("verify a --values --against t.csv");
    } else {
        // Written directly, because the test runner hides what `eprintln!` prints.
        std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED in part: zpaq is not installed\n").unwrap();
    }
    scratch.set("PATH", "nowhere");
    scratch.fails(1, "freeze t.csv -o b --format 1.3 --codec zpaq", "zpaq");
}

#[test]
fn verify_against_passes_only_for_the_same_bytes() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.ok("verify t.permafrost --against t.csv").says("byte for byte");
    scratch.piped(0, "verify t.permafrost --against -", CORES.as_bytes());
    for other in [CORES.replace("12.50", "12.51"), CORES.replace('\r', ""), format!("{CORES}\n"), String::new()] {
        scratch.write("other.csv", other);
        scratch.fails(1, "verify t.permafrost --against t.csv other.csv", "KEEP other.csv");
    }
}

#[test]
fn where_only_values_are_kept_verify_must_be_told() {
    let scratch = Scratch::frozen(CORES, "--format 1.3");
    scratch.ok("thaw t.permafrost -o t.parquet");
    scratch.ok("freeze t.parquet -o typed").says("not its bytes");
    scratch.write("other.csv", CORES.replace("12.50", "12.51"));
    for (archive, source) in [("t.permafrost", "t.csv"), ("typed", "t.parquet")] {
        scratch.fails(1, &format!("verify {archive} --against {source}"), "--values");
        scratch.ok(&format!("verify {archive} --values --against {source}")).says("holds the values");
        scratch.fails(1, &format!("verify {archive} --values --against other.csv"), "KEEP");
    }
}

#[test]
fn quant_rounds_by_type_and_never_passes_for_the_original() {
    for format in ["2", "1.3"] {
        for (quant, row) in [("medium", "17,126,2026-01-05T10:47:00"), ("low", "17,130,2026-01-05T10:00:00")] {
            let text = "n,x,at\n17,126.4,2026-01-05T10:47:31\n";
            let scratch = Scratch::frozen(text, &format!("--format {format} --quant {quant}"));
            assert_eq!(scratch.text("thaw t.permafrost").replace(".0", ""), format!("n,x,at\n{row}\n"));
            let audit = scratch.audit("t.permafrost");
            assert!(audit["quant"] == quant && audit["tables"][0]["columns"][1]["max_error"].as_f64().unwrap() > 0.39);
            scratch.fails(1, "verify t.permafrost --values --against t.csv", "KEEP");
            scratch.ok("freeze t.permafrost -o again");
            scratch.fails(1, "verify again --values --against t.csv", "KEEP");
        }
    }
}

#[test]
fn partitioning_is_a_stable_sort_across_several_merge_passes() {
    let group = |row| noise(row) % 7;
    let line = |row| format!("{row},{}", group(row));
    let mut order = Vec::from_iter(0..700);
    order.sort_by_key(|&row| group(row));
    for format in ["2", "1.3"] {
        // 70 chunks are more than one pass merges.
        let flags = format!("--format {format} --level fast --partition-by group --chunk-rows 10");
        let scratch = Scratch::frozen(lines("row,group", 700, line), &flags);
        assert_eq!(scratch.text("thaw t.permafrost"), lines("row,group", 700, |at| line(order[at])));
        assert_eq!(scratch.audit("t.permafrost")["tables"][0]["partitioned_by"], json!(["group"]));
        scratch.fails(1, "verify t.permafrost --against t.csv", "KEEP");
    }
}

#[test]
fn partitioning_takes_several_columns_and_says_what_it_gives_up() {
    let scratch = Scratch::frozen(CORES, "");
    scratch.ok("freeze t.csv -o a -p site,depth").says("neither their order");
    assert_eq!(scratch.text("thaw a --columns id"), "id\n4\n1\n2\n3\n");
}

#[test]
fn only_the_sources_that_were_regrouped_together_are_mixed() {
    let scratch = Scratch::new();
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|name| scratch.write(&format!("{name}.csv"), format!("k,v\n2,{name}\n1,{name}\n")));
    scratch.ok("freeze a.csv b.csv -o grouped --table t --partition-by k");
    scratch.ok("freeze c.csv grouped -o joined --table t");
    scratch.ok("append joined d.csv");
    scratch.fails(2, "thaw joined --source a.csv", "regrouped");
    assert_eq!(scratch.text("thaw joined --source d.csv --where k=1"), "k,v\n1,d\n");
    scratch.ok("thaw joined -o out/");
    assert_eq!([scratch.read("out/c.csv"), scratch.read("out/d.csv")], [scratch.read("c.csv"), scratch.read("d.csv")]);
    assert_eq!(scratch.read("out/t.csv"), b"k,v\n1,a\n1,b\n2,a\n2,b\n");
}
