//! What `thaw` and `audit` print.

use serde_json::json;

use crate::harness::{CORES, Scratch};

#[test]
fn queries_give_the_same_rows_in_each_format() {
    for flags in ["--chunk-rows 2 --index site", "--chunk-rows 2 --format 1.3"] {
        let scratch = Scratch::frozen(CORES, flags);
        for (query, ids) in [
            ("--where `depth > 3.25`", "1 4"),
            ("--where `depth IS NULL OR site LIKE 'P%'`", "2 3"),
            ("--where `day BETWEEN '2026-02-11' AND '2026-03-31'`", "2 3"),
            ("--where `NOT site IN ('Esker', 'Talik')`", "2"),
            ("--where `site = 'Esker'` --limit 1", "1"),
            ("--where `site = 'Esker'` --rows 1..", "4"),
            ("--where `site = 'Tarn'`", ""),
            (r#"--filter {"id":{"gte":2}} --where id<4"#, "2 3"),
            ("--rows 1..3", "2 3"),
            ("--rows 9..", ""),
            ("--limit 0", ""),
        ] {
            let printed = scratch.text(&format!("thaw t.permafrost --columns id {query}"));
            assert_eq!(printed.lines().skip(1).collect::<Vec<_>>().join(" "), ids, "{query} with {flags}");
        }
        assert_eq!(scratch.text("thaw t.permafrost --columns day,id --limit 1"), "day,id\n2026-01-05,1\n");
    }
}

#[test]
fn an_outputs_extension_picks_its_format_unless_a_flag_does() {
    let scratch = Scratch::frozen(CORES, "");
    for (output, start) in [
        ("out.csv", CORES),
        ("out.tsv", "id\tsite\t"),
        ("out.jsonl", "{\"id\":1,"),
        ("out.json", "["),
        ("out.parquet", "PAR1"),
        ("out.arrow", "ARROW1"),
    ] {
        scratch.ok(&format!("thaw t.permafrost -o {output}"));
        assert!(scratch.read(output).starts_with(start.as_bytes()), "{output}");
    }
    scratch.ok("thaw t.permafrost -o other.csv --to jsonl");
    assert_eq!(scratch.read("other.csv"), scratch.read("out.jsonl"));
}

#[test]
fn audit_shows_labels_columns_and_chunks() {
    for format in ["2", "1.3"] {
        let mut scratch = Scratch::new();
        scratch.set("SOURCE_DATE_EPOCH", "86400");
        scratch.write("t.csv", CORES);
        scratch
            .ok(&format!("freeze t.csv --format {format} --chunk-rows 3 --comment `cold\x1b[2J` --retention-days 30"));
        let audit = scratch.audit("t.permafrost --chunks");
        let facts = ["format", "rows", "comment", "created", "retention_end"].map(|name| &audit[name]);
        assert_eq!(json!(facts), json!([format, 4, "cold\x1b[2J", "1970-01-02T00:00:00Z", "1970-02-01T00:00:00Z"]));
        assert_eq!(audit["bytes"], scratch.read("t.permafrost").len());
        assert_eq!(audit["tables"][0]["columns"][3]["type"], "Date32");
        assert_eq!(audit["tables"][0]["chunks"][1]["first_row"], 3);
        let printed = scratch.ok("audit t.permafrost --chunks");
        assert!(!printed.says("cold").says("depth").stdout.contains(&0x1b));
        assert_eq!(scratch.text("audit --json t.permafrost t.permafrost").lines().count(), 2);
    }
}
