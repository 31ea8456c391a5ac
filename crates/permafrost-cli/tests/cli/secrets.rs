//! A key is never overwritten, echoed or silently ignored.

use crate::harness::Scratch;

fn with_key() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.csv", "a,b\n1,2\n");
    scratch.ok("keygen -o key");
    scratch
}

#[test]
fn an_output_never_replaces_its_key_file() {
    let scratch = with_key();
    scratch.ok("freeze in.csv -o locked --key-file key");
    for line in ["freeze in.csv", "thaw locked", "repair locked --salvage"] {
        scratch.fails(1, &format!("{line} -o key --key-file key --force"), "never overwritten");
    }
    assert_eq!(scratch.text("thaw locked --key-file key"), "a,b\n1,2\n");
}

#[test]
fn an_identity_given_as_a_recipient_is_not_echoed() {
    let scratch = with_key();
    scratch.ok("keygen --recipient -o identity");
    let secret = String::from_utf8(scratch.read("identity")).unwrap();
    let printed = scratch.piped(2, &format!("freeze in.csv -o out --recipient {}", secret.trim()), b"");
    assert!(!printed.says("recipient").stderr.contains(secret.trim()));
}

#[test]
fn a_key_that_would_do_nothing_is_an_error() {
    let scratch = with_key();
    scratch.ok("freeze in.csv -o plain");
    scratch.fails(1, "freeze plain -o out --key-file key --decrypt", "not encrypted");
    scratch.fails(2, "repair plain -o out --key-file key", "checks no key");
}
