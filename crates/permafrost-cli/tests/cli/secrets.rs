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

/// Runs a command under `script`, which gives it a terminal, and answers each prompt once it shows.
#[cfg(target_os = "linux")]
fn at_a_terminal(scratch: &Scratch, line: &str, answers: &[&str]) -> String {
    use std::io::{BufRead, BufReader, Read, Write};

    let line = format!("'{}' {line} --ask-password --quiet", env!("CARGO_BIN_EXE_permafrost"));
    let mut child = scratch.program("script").args(["-qc", &line, "/dev/null"]).spawn().unwrap();
    let (mut keyboard, mut screen) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let mut shown = Vec::new();
    for answer in answers {
        screen.read_until(b':', &mut shown).unwrap();
        keyboard.write_all(format!("{answer}\n").as_bytes()).unwrap();
    }
    screen.read_to_end(&mut shown).unwrap();
    child.wait().unwrap();
    String::from_utf8_lossy(&shown).into_owned()
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_password_is_typed_twice_and_opens_like_one_in_a_file() {
    let scratch = with_key();
    assert!(at_a_terminal(&scratch, "freeze in.csv -o locked", &["pingo", "bingo"]).contains("differ"));
    assert!(!scratch.path("locked").exists());
    at_a_terminal(&scratch, "freeze in.csv -o locked", &["pingo", "pingo"]);
    assert!(at_a_terminal(&scratch, "thaw locked", &["pingo"]).contains("1,2"));
    scratch.write("password", "pingo\n");
    assert_eq!(scratch.text("thaw locked --password-file password"), "a,b\n1,2\n");
}
