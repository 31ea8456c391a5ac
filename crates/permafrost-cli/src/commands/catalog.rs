//! `permafrost catalog`

use std::process::ExitCode;

use clap::Args;
use permafrost::catalog::{CatalogOptions, catalog};
use permafrost::{Place, Result};

use crate::Context;
use crate::error::FlagError;
use crate::flags::{self, KeyFlags};
use crate::output::terminal_at;
use crate::terminal::{count, list_counts, size};

/// Build a small, searchable index of many archives
///
/// The index is itself an archive, with the tables `archives`, `files` and `columns`.
/// It tells you which archive has a file or a range of dates, even once the archives
/// are in cold storage. Run it again to bring it up to date.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Example:
  permafrost catalog s3://vault/ -o catalog.permafrost

  # Which archive has this file?
  permafrost thaw catalog.permafrost --table files --where \"path LIKE '%sales.csv'\" --columns archive,path"
)]
pub struct Catalog {
    /// Archives, folders of archives, or globs
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// The catalog to create or update
    #[arg(short, long, value_name = "OUT", value_parser = flags::place())]
    output: Place,
    /// Remove archives that no longer exist from the catalog; without this, they are reported as failures
    #[arg(long)]
    forget_missing: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Catalog {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let Self { archives, output, forget_missing, keys } = self;
        if terminal_at(&output).is_some() {
            return Err(FlagError::BinaryToTerminal.into());
        }
        let options = CatalogOptions { keys: keys.keys()?, forget_missing, resources: context.resources.clone() };
        let (report, terminal) = (catalog(&archives, &output, &options)?, &context.terminal);
        terminal.notices(&report.notices);
        report.unreadable.iter().for_each(|(_, error)| terminal.error(error));
        report.missing.iter().for_each(|name| terminal.error(&FlagError::ArchiveMissing(name.clone()).into()));
        let counts = list_counts([
            (report.opened, "new or changed"),
            (report.cold, "cold"),
            (report.unreadable.len() as u64, "unreadable"),
            (report.missing.len() as u64, "MISSING"),
        ]);
        let counts = if counts.is_empty() { counts } else { format!(" ({counts})") };
        let archives = count(report.archives, "archive");
        terminal.summary(format_args!("{output}: {archives}{counts} in {}", size(report.catalog_bytes)));
        Ok(if report.is_whole() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
