//! A small file that claims a huge size, or nests without end, is refused under a memory cap of 1 GiB.

use std::process::Command;

use crate::harness::{Scratch, lines};

/// Runs the binary with 1 GiB of address space. It must exit with `code`, and print `words`.
#[track_caller]
fn capped(scratch: &Scratch, code: i32, arguments: &[&str], words: &str) {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -v 1048576 && exec "$@" --threads 2"#, "sh", env!("CARGO_BIN_EXE_permafrost")]);
    let output = command.args(arguments).env_clear().current_dir(scratch.path("")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    assert!(output.status.code() == Some(code) && said.contains(words), "{}, {words:?}: {said:.300}", output.status);
}

#[track_caller]
fn freezes(code: i32, name: &str, content: impl AsRef<[u8]>, words: &str) {
    let scratch = Scratch::new();
    scratch.write(name, content);
    capped(&scratch, code, &["freeze", name, "-o", "t.permafrost"], words);
}

/// A CSV file's table in another format.
fn exported(csv: &str, format: &str) -> Vec<u8> {
    Scratch::frozen(csv, "").ok(&format!("thaw t.permafrost --to {format}")).stdout
}

/// `bytes` with every `old` replaced. There must be one.
fn replaced(mut bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        out.extend([&bytes[..at], new].concat());
        bytes = &bytes[at + old.len()..];
    }
    assert!(!out.is_empty());
    [&out, bytes].concat()
}

/// Zstandard for `start` and then 2 GiB of `byte`.
fn endless(start: &str, byte: u8) -> Vec<u8> {
    let block_of_128_kib = [2, 0, 0x10, byte];
    let opening = [0x28, 0xB5, 0x2F, 0xFD, 0, 0x58, (start.len() << 3) as u8, 0, 0];
    [&opening, start.as_bytes(), &block_of_128_kib.repeat(1 << 14)].concat()
}

#[test]
fn archives() {
    let scratch = Scratch::new();
    for (archive, words) in permafrost_fuzz::huge_claims() {
        scratch.write("forged", archive);
        capped(&scratch, 1, &["thaw", "forged"], words);
        capped(&scratch, 1, &["thaw", "forged", "--to", "jsonl"], words);
    }
}

#[test]
fn compressed_text() {
    let frame = |header: &[u8]| [&[0x28, 0xB5, 0x2F, 0xFD], header, &[9, 0, 0, b'a']].concat();
    freezes(1, "window.csv.zst", frame(&[0, 0xA8]), "cannot decompress");
    freezes(1, "size.csv.zst", frame(&[0xE0, 0, 0, 0, 0, 0, 1, 0, 0]), "cannot decompress");
    freezes(1, "size.csv.gz", b"\x1F\x8B\x08\0\0\0\0\0\0\0\x03\0\0\0\0\0\xFF\xFF\xFF\xFF", "cannot decompress");
    freezes(1, "commas.csv.zst", endless("a", b','), "not enough memory");
    freezes(1, "brackets.jsonl.zst", endless("{\"a\":", b'['), "not enough memory");
}

#[test]
fn nested_text() {
    let (opening, closing) = ("{\"a\":[".repeat(50_000), "]}".repeat(50_000));
    freezes(0, "closed.jsonl", format!("{opening}{closing}\n"), "1 row");
    freezes(0, "closed.json", format!("[{opening}{closing}]"), "1 row");
    freezes(1, "open.json", format!("[{opening}"), "not a JSON array");
    freezes(1, "deep.xml", "<a>".repeat(100_000), "XML");
    freezes(1, "entities.xml", r#"<!DOCTYPE t [<!ENTITY x "a"><!ENTITY y "&x;&x;">]><t><r><c>&y;</c></r></t>"#, "DTD");
}

#[test]
fn nested_filters() {
    let scratch = Scratch::frozen("a\n1\n", "");
    for (flag, level) in [("--where", "("), ("--where", "NOT "), ("--where", "- "), ("--filter", "{\"not\":")] {
        capped(&scratch, 2, &["thaw", "t.permafrost", &format!("{flag}={}a", level.repeat(15_000))], "error: ");
    }
}

#[test]
fn arrow() {
    let rows = 12_345_u64;
    for format in ["arrow", "arrows"] {
        let claim =
            |csv: &str, old: u64, new: u64| replaced(&exported(csv, format), &old.to_le_bytes(), &new.to_le_bytes());
        let nulls = claim(&lines("a,b", rows as usize, |_| ",".into()), rows, 1 << 50);
        freezes(1, &format!("nulls.{format}"), nulls, "cannot read");
        let numbers = claim(&lines("a", rows as usize, |row| row.to_string()), rows * 8, 1 << 40);
        freezes(1, &format!("numbers.{format}"), numbers, "cannot read");
    }
}

#[test]
fn parquet() {
    // In Thrift's compact form: the first page is a dictionary of 8 bytes, with 1 value.
    let (file, most) = (exported("a\n7\n", "parquet"), b"\xFE\xFF\xFF\xFF\x0F");
    let page_size = replaced(&file, b"PAR1\x15\x04\x15\x10", &[&b"PAR1\x15\x04\x15"[..], most].concat());
    freezes(1, "page.parquet", page_size, "not enough memory");
    let values = replaced(&file, b"\x15\x02\x15\x00\x12", &[&b"\x15"[..], most, b"\x15\x00\x12"].concat());
    freezes(1, "dictionary.parquet", values, "not enough memory");
}
