//! `permafrost compact`

use clap::Args;
use permafrost::{CompactOptions, Level, Place, Result};

use crate::Context;
use crate::flags::{self, KeyFlags, ReadFlags};
use crate::terminal::size;

/// Shrink an archive that has had many appends, or change its level
///
/// Rewrites the archive as if all its files had been frozen at once. Needs disk space
/// for a second copy while it works.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Example:
  permafrost compact inbox.permafrost --level max"
)]
pub struct Compact {
    /// The archive; it is replaced only after the new version has been checked
    #[arg(value_parser = flags::place())]
    archive: Place,
    /// How hard to compress [default: the archive's own]
    #[arg(long, value_parser = flags::level())]
    level: Option<Level>,
    /// Store at most this many rows in each chunk, the unit that a query reads or skips
    #[arg(long, value_name = "N", value_parser = flags::chunk_rows())]
    chunk_rows: Option<usize>,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Compact {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = CompactOptions {
            level: self.level,
            chunk_rows: self.chunk_rows,
            read: self.read.into(),
            keys: self.keys.keys()?,
            resources: context.resources.clone(),
        };
        let report = permafrost::compact(&self.archive, &options)?;
        context.terminal.notices(&report.notices);
        let (before, after) = (size(report.bytes_before), size(report.archive_bytes));
        context.terminal.summary(format_args!("{}: {before} to {after}", self.archive));
        Ok(())
    }
}
