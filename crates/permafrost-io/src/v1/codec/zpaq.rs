//! ZPAQ through the system's `zpaq` program: `plain length (8, big-endian) | archive of one file`.
//!
//! The program reads and writes only files, so each call has a private folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, SystemTime};

use permafrost_model::Level;
use tempfile::TempDir;

use super::error::Result;
use super::{Codec, CodecError};

const ARCHIVE: &str = "chunk.zpaq";
/// The Python library looks for this extension.
const MEMBER: &str = "data.bin";
const EXTRACTED: &str = "out";
/// An archive records two dates; fixed ones keep the output repeatable.
const DATE: (&str, Duration) = ("2000-01-01", Duration::from_secs(946_684_800));

pub(super) fn compress(plain: &[u8], level: Level) -> Result<Vec<u8>> {
    let folder = private_folder().map_err(failed)?;
    write_member(&folder.path().join(MEMBER), plain).map_err(failed)?;
    let method = if level == Level::Fast { "-m3" } else { "-m5" };
    let output = run(&folder, &["add", ARCHIVE, MEMBER, method, "-until", DATE.0])?;
    if !output.status.success() {
        return Err(failed(io::Error::other(complaint(&output))));
    }
    let archive = fs::read(folder.path().join(ARCHIVE)).map_err(failed)?;
    Ok([&(plain.len() as u64).to_be_bytes()[..], &archive].concat())
}

pub(super) fn plain_length(packed: &[u8]) -> Option<u64> {
    packed.first_chunk().copied().map(u64::from_be_bytes)
}

/// `length` is what [`plain_length`] found.
pub(super) fn decompress(packed: &[u8], length: usize) -> Result<Vec<u8>> {
    // WebAssembly has neither folders nor programs.
    if cfg!(target_family = "wasm") {
        return Err(CodecError::NoZpaq);
    }
    let folder = private_folder().map_err(failed)?;
    fs::write(folder.path().join(ARCHIVE), &packed[size_of::<u64>()..]).map_err(failed)?;
    let read = |arguments: &[&str]| match run(&folder, arguments)? {
        output if output.status.success() => Ok(output.stdout),
        output => Err(Codec::Zpaq.corrupt(complaint(&output))),
    };
    check_listing(&String::from_utf8_lossy(&read(&["list", ARCHIVE])?), length)?;
    read(&["extract", ARCHIVE, "-to", EXTRACTED])?;
    read_sole_file(&folder.path().join(EXTRACTED), length).map_err(|fault| Codec::Zpaq.corrupt(fault))
}

/// The program puts each stored path under the target folder, and makes no links, so only `..` could lead out.
fn check_listing(listing: &str, length: usize) -> Result<()> {
    if listing.contains("..") {
        return Err(Codec::Zpaq.corrupt("it holds a path with `..`"));
    }
    // A name can imitate the summary, but cannot come after it.
    let summary = listing.lines().rfind(|line| line.ends_with(" shown")).unwrap_or_default();
    let megabytes = format!("{}.{:06} MB", length / 1_000_000, length % 1_000_000);
    if summary != format!("{megabytes} of {megabytes} (1 files) shown") {
        return Err(Codec::Zpaq.corrupt("it does not hold one file of the length that it says"));
    }
    Ok(())
}

fn read_sole_file(folder: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut path = folder.to_owned();
    while path.is_dir() {
        path = path.read_dir()?.next().ok_or(io::ErrorKind::NotFound)??.path();
    }
    if path.metadata()?.len() != length as u64 {
        return Err(io::Error::other("it is not as long as it says"));
    }
    fs::read(path)
}

fn write_member(path: &Path, plain: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(plain)?;
    file.set_modified(SystemTime::UNIX_EPOCH + DATE.1)
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("permafrost-").tempdir()
}

fn run(folder: &TempDir, arguments: &[&str]) -> Result<Output> {
    let mut command = Command::new("zpaq");
    command.args(arguments).args(["-noattributes", "-threads", "1"]).current_dir(folder).stdin(Stdio::null());
    command.output().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => CodecError::NoZpaq,
        _ => failed(cause),
    })
}

/// Escaped, because it may quote the archive.
fn complaint(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let first_line: String = errors.lines().next().unwrap_or_default().chars().take(200).collect();
    format!("zpaq ended with {} and said {first_line:?}", output.status)
}

fn failed(cause: io::Error) -> CodecError {
    CodecError::Failed { codec: Codec::Zpaq, cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(name: &str, summary: &str) -> String {
        format!("chunk.zpaq: 1 versions\n\n- 2000-01-01 00:00:00 3685 {name}\n\n{summary}\n  -> 0.002 MB compressed.\n")
    }

    #[test]
    fn only_one_file_of_the_right_length_inside_the_folder_is_extracted() {
        let one = "0.003685 MB of 0.003685 MB (1 files) shown";
        assert!(check_listing(&listing("/tmp/x/data.bin", one), 3685).is_ok());
        assert!(check_listing(&listing("/tmp/x/data.bin", one), 3684).is_err());
        assert!(check_listing(&listing("a/../../data.bin", one), 3685).is_err());
        let two = "9.000000 MB of 9.000000 MB (2 files) shown";
        assert!(check_listing(&listing(&format!("a\n{one}"), two), 3685).is_err());
    }
}
