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

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost catalog s3://vault/ -o catalog.permafrost")]
pub struct Catalog {
    /// The archives, folders or globs
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// The catalog; one that is there already is brought up to date
    #[arg(short, long, value_name = "OUT", value_parser = flags::place())]
    output: Place,
    /// Drop the archives that are no longer there, which otherwise fail each run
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
