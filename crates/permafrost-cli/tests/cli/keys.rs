//! Encryption: `keygen`, the key flags, `PERMAFROST_KEY` and `rekey`.

use crate::harness::{CORES, Scratch};

/// With `t.csv`, and the key files `a.key` and `b.key`.
fn with_keys() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("t.csv", CORES);
    scratch.ok("keygen -o a.key");
    scratch.ok("keygen -o b.key");
    scratch
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_a_key_file() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    scratch.write("replaced", "readable by all");
    for (name, flags) in [("key", ""), ("identity", "--recipient"), ("replaced", "--force")] {
        scratch.ok(&format!("keygen -o {name} {flags}"));
        assert_eq!(scratch.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn only_the_right_key_reads_or_appends() {
    for format in ["2", "1.3"] {
        let scratch = with_keys();
        let log = scratch.ok(&format!("freeze t.csv --format {format} --key-file a.key -vv")).stderr;
        assert!(!log.contains(String::from_utf8(scratch.read("a.key")).unwrap().trim()));
        scratch.write("more.csv", "id\n5\n");
        for command in ["thaw t.permafrost", "append t.permafrost more.csv"] {
            assert!(scratch.piped(1, command, b"").says("key").stdout.is_empty());
            assert!(scratch.piped(1, &format!("{command} --key-file b.key"), b"").says("key").stdout.is_empty());
        }
        scratch.ok("append t.permafrost more.csv --key-file a.key");
        assert_eq!(scratch.text("thaw t.permafrost --key-file a.key --columns id"), "id\n1\n2\n3\n4\n5\n");
        assert!(!scratch.ok("audit t.permafrost --chunks").text().contains("Esker"));
        scratch.ok("verify t.permafrost").says("not been shown to be authentic");
        scratch.fails(1, "verify t.permafrost --against t.csv", "key");
    }
}

#[test]
fn each_slot_opens_the_archive() {
    let scratch = with_keys();
    let public = scratch.text("keygen --recipient -o identity");
    scratch.write("password", "cold storage\n");
    scratch.ok(&format!(
        "freeze t.csv --comment classified --key-file a.key --password-file password --recipient {public}"
    ));
    scratch.write("password", "cold storage");
    for key in
        ["--key-file a.key", "--password-file password", "--key-file identity", "--key-file b.key --key-file a.key"]
    {
        assert_eq!(scratch.text(&format!("thaw t.permafrost {key}")), CORES);
    }
    let locked = scratch.audit("t.permafrost");
    assert!(locked["tables"].is_null() && locked["comment"].is_null() && locked["key_slots"][2].is_string());
}

#[test]
fn a_key_flag_is_an_error_for_a_plain_archive() {
    let scratch = with_keys();
    scratch.ok("freeze t.csv");
    scratch.write("more.csv", "id\n5\n");
    for command in ["thaw", "audit", "verify", "repair --salvage -o out", "rekey --rotate"] {
        scratch.fails(1, &format!("{command} t.permafrost --key-file a.key"), "not encrypted");
    }
    scratch.fails(1, "append t.permafrost more.csv --key-file a.key", "not encrypted");
}

#[test]
fn a_malformed_key_is_refused_and_not_shown() {
    let mut scratch = with_keys();
    scratch.write("bad.key", "hunter2");
    assert!(!scratch.piped(1, "freeze t.csv --key-file bad.key", b"").says("bad.key").stderr.contains("hunter2"));
    scratch.set("PERMAFROST_KEY", "hunter2");
    assert!(!scratch.piped(1, "freeze t.csv", b"").says("PERMAFROST_KEY").stderr.contains("hunter2"));
    assert!(!scratch.path("t.permafrost").exists());
}

#[test]
fn the_variable_counts_only_without_a_key_flag() {
    let mut scratch = with_keys();
    scratch.ok("freeze t.csv -o plain");
    scratch.set("PERMAFROST_KEY", String::from_utf8(scratch.read("a.key")).unwrap().trim());
    scratch.ok("freeze t.csv -o by-variable").says("PERMAFROST_KEY");
    for line in ["thaw plain", "thaw by-variable", "thaw by-variable --key-file a.key"] {
        assert_eq!(scratch.text(line), CORES);
    }
    scratch.fails(1, "thaw by-variable --key-file b.key", "key");
    scratch.ok("freeze t.csv -o by-flag --key-file b.key");
    scratch.fails(1, "thaw by-flag", "key");
    scratch.piped(0, "append plain -", b"id\n5\n");
    assert_eq!(scratch.audit("plain")["encrypted"], false);
}

#[test]
fn a_conversion_stays_encrypted_unless_asked() {
    let scratch = with_keys();
    scratch.ok("freeze t.csv --key-file a.key");
    scratch.fails(1, "freeze t.permafrost -o out", "key");
    for (flags, is_encrypted) in [("--level max", true), ("--format 1.3", true), ("--decrypt", false)] {
        scratch.ok(&format!("freeze t.permafrost -o out --force --key-file a.key {flags}"));
        assert_eq!(scratch.audit("out")["encrypted"], is_encrypted, "{flags}");
    }
    scratch.fails(2, "freeze t.csv -o zpaq --format 1.3 --codec zpaq --key-file a.key", "key");
}

#[test]
fn rekey_adds_removes_and_rotates() {
    let scratch = with_keys();
    let public = scratch.text("keygen --recipient -o identity");
    scratch.write("password", "cold storage");
    scratch.ok("freeze t.csv --key-file a.key");
    scratch.fails(2, "rekey t.permafrost --key-file a.key --remove-slot 0", "slot");
    scratch.fails(1, "rekey t.permafrost --key-file b.key --add-key-file b.key", "key");
    scratch.ok(&format!(
        "rekey t.permafrost --key-file a.key --add-key-file b.key --add-recipient {public} --remove-slot 0"
    ));
    scratch.fails(1, "thaw t.permafrost --key-file a.key", "key");
    let before = scratch.read("t.permafrost");
    scratch.ok("rekey t.permafrost --key-file b.key --rotate --add-password-file password");
    assert_ne!(scratch.read("t.permafrost"), before);
    for key in ["--key-file b.key", "--key-file identity", "--password-file password"] {
        assert_eq!(scratch.text(&format!("thaw t.permafrost {key}")), CORES);
    }
}
