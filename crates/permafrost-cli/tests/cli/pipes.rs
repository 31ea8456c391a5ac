//! Standard input and output.

use crate::harness::{CORES, Scratch, noisy_table};

#[test]
fn text_goes_through_pipes_and_comes_back() {
    let scratch = Scratch::new();
    for text in [CORES, "{\"a\": 1}\n{\"b\":[2.50]}\n"] {
        let archive = scratch.piped(0, "freeze - -o -", text.as_bytes()).stdout;
        assert_eq!(scratch.piped(0, "thaw -", &archive).text(), text);
        scratch.piped(0, "verify -", &archive).says("ok");
        scratch.piped(0, "audit -", &archive).says("Int64");
    }
    assert!(scratch.files().is_empty());
}

#[test]
fn every_format_is_recognised_in_a_pipe() {
    let scratch = Scratch::frozen("id,site\n1,Esker\n2,Pingo\n", "");
    for format in ["csv", "tsv", "jsonl", "json", "parquet", "arrow", "arrows"] {
        let table = scratch.ok(&format!("thaw t.permafrost --to {format}")).stdout;
        for container in ["2", "1.3"] {
            let archive = scratch.piped(0, &format!("freeze - -o - --format {container}"), &table).stdout;
            let rows = scratch.piped(0, "thaw - --to csv --where id>1", &archive).text();
            assert_eq!(rows, "id,site\n2,Pingo\n", "{format} in {container}");
        }
    }
}

#[test]
fn a_pipe_needs_an_output_and_is_read_once() {
    Scratch::new().fails(2, "freeze -", "-o");
    Scratch::new().fails(2, "freeze - - -o t.permafrost", "only once");
}

#[test]
fn a_closed_pipe_ends_thaw_quietly_but_fails_freeze() {
    let scratch = Scratch::frozen(noisy_table(100), "");
    for (line, code) in [
        ("thaw t.permafrost", 0),
        ("thaw t.permafrost --to parquet", 0),
        ("thaw t.permafrost --to arrow", 0),
        ("thaw t.permafrost --to jsonl", 0),
        ("audit t.permafrost", 0),
        ("freeze t.csv -o -", 1),
        ("repair t.permafrost -o -", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch.command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(code), code == 0), "{line}");
    }
}
