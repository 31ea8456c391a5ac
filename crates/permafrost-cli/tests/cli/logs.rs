//! Logs are told by their names and content, and can be queried by time.

use crate::harness::Scratch;

fn request(minute: u32) -> String {
    let status = if minute % 10 == 7 { 500 } else { 200 };
    format!("10.0.0.{minute} - - [31/Jan/2027:10:{minute:02}:00 +0100] \"GET /{minute} HTTP/1.1\" {status} 12\n")
}

#[test]
fn a_filter_on_the_time_reads_only_its_chunks() {
    let (scratch, log) = (Scratch::new(), String::from_iter((0..60).map(request)));
    scratch.write("access.log-20270201", &log);
    scratch.ok("freeze access.log-20270201 -o a --chunk-rows 10");
    assert_eq!(scratch.text("thaw a"), log);
    let printed = scratch.ok("thaw a -vv --columns path --where time>='2027-01-31T09:50:00Z'AND(status=500)");
    assert_eq!(printed.text(), "path\n/57\n");
    assert!(printed.stderr.split(" read ").skip(1).map(|rest| &rest[..8]).eq(["chunk=5 "; 2]), "{}", printed.stderr);
    scratch.fails(2, "thaw a --limit 1 --to log", "log");
}

#[test]
fn an_appended_log_joins_the_table_in_another_zone() {
    let scratch = Scratch::new();
    scratch.write("app.log.1", "2027-01-31T10:00:00+01:00 INFO up\n");
    scratch.write("app.log", "2027-07-31T10:00:00.5+02:00 WARN 7\n");
    scratch.ok("freeze app.log.1 -o a");
    scratch.ok("append a app.log");
    let rows = "time,level,message\n2027-01-31T09:00:00.000Z,INFO,up\n2027-07-31T08:00:00.500Z,WARN,7\n";
    assert_eq!(scratch.text("thaw a --to csv"), rows);
}

#[test]
fn an_option_of_csv_reads_a_log_as_csv() {
    let scratch = Scratch::new();
    scratch.write("app.log", "INFO up\nWARN slow\n");
    for (flags, row) in [
        ("", r#"{"level":"INFO","message":"up"}"#),
        ("--input-format lines", r#"{"line":"INFO up"}"#),
        ("--delimiter ,", r#"{"INFO up":"WARN slow"}"#),
    ] {
        scratch.ok(&format!("freeze app.log -o a --force {flags}"));
        assert_eq!(scratch.text("thaw a --to jsonl --limit 1").trim_end(), row);
    }
}
