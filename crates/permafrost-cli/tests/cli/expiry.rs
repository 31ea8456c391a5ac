//! `audit` and `ls` tell when each file's retention ends.

use serde_json::{Value, json};

use crate::harness::Scratch;

/// Sets the clock to so many days after 1970 began.
fn set_day(scratch: &mut Scratch, day: u32) {
    scratch.set("SOURCE_DATE_EPOCH", &(day * 86_400).to_string());
}

#[test]
fn each_file_expires_by_itself() {
    for (first, second) in [("data/old.csv", "data/new.csv"), ("data", "data")] {
        let mut scratch = Scratch::new();
        set_day(&mut scratch, 0);
        scratch.write("data/old.csv", "n\n1\n");
        scratch.ok(&format!("freeze {first} --retention-days 10 -o a.permafrost"));
        set_day(&mut scratch, 5);
        scratch.write("data/new.csv", "n\n2\n");
        scratch.ok(&format!("append a.permafrost {second}"));
        assert!(!scratch.text("ls a.permafrost").contains("EXPIRED"));

        set_day(&mut scratch, 10);
        let listing = scratch.text("ls a.permafrost");
        let line = |name| listing.lines().find(|line| line.contains(name)).unwrap();
        assert!(line("old.csv").ends_with("[keep until 1970-01-11, EXPIRED]"), "{listing}");
        assert!(line("new.csv").ends_with("[keep until 1970-01-16]"), "{listing}");
        for file in scratch.text("ls --json a.permafrost").lines().filter(|line| line.contains(".csv")) {
            assert_eq!(serde_json::from_str::<Value>(file).unwrap()["expired"], file.contains("old.csv"));
        }
        let audit = scratch.audit("a.permafrost");
        assert_eq!([&audit["expired"], &audit["expired_files"]], [&json!(false), &json!(1)]);
        scratch.ok("audit a.permafrost").says("1 file, which ls marks");
        scratch.ok("audit .").says("1970-01-16, 1 file EXPIRED").says("1 file expired");

        set_day(&mut scratch, 15);
        scratch.ok("audit a.permafrost").says("all of it");
        scratch.ok("audit .").says("1970-01-16, EXPIRED").says("1 expired");
    }
}

#[test]
fn a_container_without_sources_expires_as_a_whole() {
    let mut scratch = Scratch::new();
    set_day(&mut scratch, 0);
    scratch.write("t.csv", "n\n1\n");
    scratch.ok("freeze t.csv --format 1.3 --retention-days 1 -o brief");
    scratch.ok("freeze t.csv --format 1.3 -o lasting");
    set_day(&mut scratch, 1);
    assert_eq!(["brief", "lasting"].map(|name| scratch.audit(name)["expired"].clone()), [true, false]);
}
