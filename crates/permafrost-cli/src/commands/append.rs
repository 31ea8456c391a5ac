//! `permafrost append`

use clap::Args;
use permafrost::{AppendOptions, Input, Level, Place, Result};

use crate::Context;
use crate::flags::{self, FolderFlags, KeyFlags, ReadFlags};
use crate::terminal::{count, size};

/// Add new files to an archive
///
/// Files that are already stored are skipped, so the same command can run every night.
/// If a file in a folder has changed since it was stored, nothing is added unless you
/// give --replace or --keep-versions.
///
/// Archives in format 1.3 or JAZMIN do not record their files, so there a second run
/// adds the same rows again.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # A nightly job: store whatever is new in the folder
  permafrost append inbox.permafrost inbox/ --create

  # Add one file's rows to a table
  permafrost append sales.permafrost february.csv"
)]
pub struct Append {
    /// The archive to add to
    #[arg(value_parser = flags::place())]
    archive: Place,
    /// Folders or files, as for `freeze`
    #[arg(required = true, value_name = "IN", value_parser = flags::place())]
    inputs: Vec<Place>,
    /// Which table to add to, if there are several; a new name starts a new table
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Create the archive if it does not exist
    #[arg(long)]
    create: bool,
    /// If a file has changed, store the new version and discard the old one
    #[arg(long)]
    replace: bool,
    /// Replace even a file whose retention period has not ended
    #[arg(long, requires = "replace")]
    despite_retention: bool,
    /// If a file in a folder has changed, keep both versions: the old a.csv becomes a~1.csv
    #[arg(long, conflicts_with = "replace")]
    keep_versions: bool,
    /// Do not run `compact`, which otherwise happens once more than half of the archive is overhead
    #[arg(long)]
    no_compact: bool,
    /// Add a file even if the same bytes are already stored, or it shares no column with the table
    #[arg(long)]
    force: bool,
    /// How hard to compress [default: the archive's own]
    #[arg(long, value_parser = flags::level())]
    level: Option<Level>,
    /// Store at most this many rows in each chunk, the unit that a query reads or skips
    #[arg(long, value_name = "N", value_parser = flags::chunk_rows())]
    chunk_rows: Option<usize>,
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Append {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = AppendOptions {
            table: self.table,
            read: self.read.into(),
            folders: self.folders.into(),
            create: self.create,
            replace: self.replace,
            despite_retention: self.despite_retention,
            keep_versions: self.keep_versions,
            never_compact: self.no_compact,
            level: self.level,
            chunk_rows: self.chunk_rows,
            allow_repeats: self.force,
            stored: None,
            keys: self.keys.keys()?,
            resources: context.resources.clone(),
        };
        let report = permafrost::append(&self.archive, self.inputs.into_iter().map(Input::from).collect(), &options)?;
        context.terminal.notices(&report.notices);
        let archive = size(report.archive_bytes);
        let passed_over = match report.unchanged_files {
            0 => String::new(),
            files => format!(", and passed over {} stored already", count(files, "file")),
        };
        let added = match (report.files, report.replaced_files) {
            (0, 0) => count(report.rows, "row"),
            (0, replaced) => format!("{} in place of {}", count(report.rows, "row"), count(replaced, "file")),
            (files, 0) => format!("{} with {}", count(files, "file"), count(report.rows, "row")),
            (files, replaced) => {
                format!("{} with {}, replacing {replaced}", count(files, "file"), count(report.rows, "row"))
            }
        };
        let now = match &report.tables[..] {
            [only] if report.files == 0 => format!("{} in {archive}", count(only.rows, "row")),
            _ => archive.to_string(),
        };
        let source = size(report.source_bytes);
        context.terminal.summary(format_args!("{}: added {added} from {source}{passed_over}; now {now}", self.archive));
        Ok(())
    }
}
