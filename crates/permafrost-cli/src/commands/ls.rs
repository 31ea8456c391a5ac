//! `permafrost ls`

use std::io::{self, BufWriter, Write};

use clap::Args;
use permafrost::audit::date;
use permafrost::{Collection, FileKind, Place, Result, StoredFile, retention};

use crate::Context;
use crate::flags::{self, KeyFlags};
use crate::output::terminal_at;
use crate::terminal::{Screen, count, escape, retention_day};

/// List the files in an archive
///
/// Prints each file's permissions, size, time and path, the tables that hold its rows,
/// and the end of its retention period, if it has one.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost ls data.permafrost

  # List the SHA-256 of every file in a folder of archives
  permafrost ls vault/ --checksums >SHA256SUMS"
)]
pub struct Ls {
    /// Archives, folders of archives, or globs; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Print a JSON object for each file, folder and link
    #[arg(long)]
    json: bool,
    /// Print each file's SHA-256, as a list that `sha256sum -c` and `verify --manifest` can check
    #[arg(long, conflicts_with = "json")]
    checksums: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Ls {
    pub fn run(self, context: &Context) -> Result<()> {
        let archives = Collection::open(&self.archives, &self.keys.keys()?)?;
        if self.checksums {
            return print_checksums(&archives, context);
        }
        let (mut out, now) = (BufWriter::new(io::stdout()), retention::now()?);
        archives.list(|archive, file| {
            let line = match archive.filter(|_| archives.is_many()) {
                _ if self.json => file.to_json(archive, now).to_string(),
                Some(archive) => format!("{archive}: {}", describe(&file, now)),
                None => describe(&file, now),
            };
            Ok(writeln!(out, "{}", escape(&line))?)
        })?;
        out.flush()?;
        context.terminal.notices(&archives.notices());
        Ok(())
    }
}

fn print_checksums(archives: &Collection, context: &Context) -> Result<()> {
    let checksums = archives.checksums()?;
    // Only a person may get anything but the very bytes of each name.
    let mut out: Box<dyn Write> = match terminal_at(&Place::Pipe) {
        Some(terminal) => Box::new(Screen(terminal)),
        None => Box::new(io::stdout()),
    };
    out.write_all(&checksums.to_text())?;
    out.flush()?;
    context.terminal.notices(&[archives.notices(), checksums.notices()].concat());
    Ok(())
}

/// Its mode, length, time and path, the tables that have its rows, and the end of its retention.
fn describe(file: &StoredFile, now: i64) -> String {
    let (kind, after) = match &file.kind {
        FileKind::Folder => ('d', "/".to_owned()),
        FileKind::Link(target) => ('l', format!(" -> {}", String::from_utf8_lossy(target))),
        FileKind::File if file.tables.is_empty() => ('-', if file.exact { "" } else { "  (repacked)" }.to_owned()),
        FileKind::File => {
            let repacked = if file.exact { "" } else { ", repacked" };
            ('-', format!("  ({} in {}{repacked})", count(file.rows, "row"), file.tables.join(", ")))
        }
    };
    let letter = |(bit, letter): (u32, char)| match file.mode {
        Some(mode) if mode & (0o400 >> bit) != 0 => letter,
        Some(_) => '-',
        None => ' ',
    };
    let mode = String::from_iter((0..).zip("rwxrwxrwx".chars()).map(letter));
    let time = date(file.modified.map_or(file.stored, |time| time.seconds)).unwrap_or_default();
    let kept = file.retention_end.map(|end| format!("  [keep until {}]", retention_day(Some(end), now)));
    let edited = if file.edited { "  [edited]" } else { "" };
    format!("{kind}{mode} {:>13} {time:20} {}{after}{edited}{}", file.bytes, file.name(), kept.unwrap_or_default())
}
