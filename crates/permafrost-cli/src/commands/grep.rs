//! `permafrost grep`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use clap::Args;
use permafrost::{Collection, Found, GrepOptions, Line, Place, Result, SearchedFile};

use crate::Context;
use crate::flags::{self, KeyFlags, PartialFlag};
use crate::terminal::{Screen, escape};

/// The exit code for a failure of a command whose 1 is an answer.
pub const TROUBLE: u8 = 2;
/// As much as a pipe takes at once.
const OUTPUT_BYTES: usize = 64 << 10;

/// Search the lines of every file in an archive
///
/// Prints PATH:LINE for each match, and also looks inside compressed and zip files.
/// Exits with 0 if a line matches, 1 if none does, and 2 on an error.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # Find a name
  permafrost grep -F 'Ann Smith' data.permafrost

  # List the files that match, in any letter case, in a folder of archives
  permafrost grep -il 'error|timed out' logs/"
)]
pub struct Grep {
    /// A regular expression, in ripgrep's syntax; if it has several lines, any of them may match
    pattern: String,
    /// Archives, folders of archives, or globs; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Treat the pattern as plain text
    #[arg(short = 'F', long)]
    fixed_strings: bool,
    /// Ignore letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Print only the path of each file that has a match
    #[arg(short = 'l', long, conflicts_with = "count")]
    files_with_matches: bool,
    /// Print only how many lines of each file match
    #[arg(short, long)]
    count: bool,
    /// Search only this file, folder or glob inside the archive
    #[arg(long, value_name = "PATH")]
    source: Option<String>,
    /// Stop after this many lines in total
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    partial: PartialFlag,
    #[command(flatten)]
    keys: KeyFlags,
}

/// Standard output. A terminal gets text in which nothing acts, and anything else the very bytes.
struct Printer {
    out: BufWriter<io::Stdout>,
    is_terminal: bool,
    names_archives: bool,
}

impl Grep {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let options = GrepOptions {
            fixed: self.fixed_strings,
            ignore_case: self.ignore_case,
            source: self.source,
            limit: self.limit,
            first_only: self.files_with_matches,
        };
        let archives = self.partial.apply(Collection::open(&self.archives, &self.keys.keys()?)?);
        let is_terminal = io::stdout().is_terminal();
        let out = BufWriter::with_capacity(OUTPUT_BYTES, io::stdout());
        let mut printer = Printer { out, is_terminal, names_archives: archives.is_many() };
        // A bar would be drawn between the lines.
        let progress = if is_terminal { Default::default() } else { context.resources.progress.clone() };
        let archives = archives.with_resources(permafrost::Resources { progress, ..context.resources.clone() });
        let report = permafrost::grep(archives, &self.pattern, &options, |file, found| {
            match found {
                Found::Line(line) if !self.count && !self.files_with_matches => printer.line(file, line)?,
                Found::Count(count) if self.count => printer.file(file, &format!(":{count}\n"))?,
                Found::Count(1..) if self.files_with_matches => printer.file(file, "\n")?,
                Found::Count(1..) if file.is_binary => {
                    let name = String::from_utf8_lossy(&printer.name(file)).into_owned();
                    context.terminal.notes([format!("{name}: this binary file matches")]);
                }
                _ => {}
            }
            Ok(())
        })?;
        printer.out.flush()?;
        context.terminal.notices(&report.notices);
        report.failures.iter().for_each(|failure| context.terminal.error(failure));
        Ok(ExitCode::from(if report.failures.is_empty() { u8::from(report.lines == 0) } else { TROUBLE }))
    }
}

impl Printer {
    fn name(&self, file: &SearchedFile) -> Vec<u8> {
        match file.archive.as_ref().filter(|_| self.names_archives) {
            Some(archive) => [format!("{archive}:").as_bytes(), &file.path].concat(),
            None => file.path.clone(),
        }
    }

    fn file(&mut self, file: &SearchedFile, after: &str) -> io::Result<()> {
        let name = self.name(file);
        if self.is_terminal {
            write!(self.out, "{}{after}", escape(&String::from_utf8_lossy(&name)))?;
            return self.out.flush();
        }
        self.out.write_all(&name)?;
        self.out.write_all(after.as_bytes())
    }

    fn line(&mut self, file: &SearchedFile, line: &Line) -> io::Result<()> {
        self.file(file, ":")?;
        if self.is_terminal {
            Screen(&mut self.out).write_all(format!("{}\n", line.text()).as_bytes())?;
            return self.out.flush();
        }
        self.out.write_all(line.bytes())?;
        self.out.write_all(b"\n")
    }
}
