//! `permafrost restore`

use std::process::ExitCode;

use chrono::DateTime;
use clap::{Args, ValueEnum};
use permafrost::cloud::{Availability, RestoreRequest, Retrieval};
use permafrost::{Collection, Keys, Place, Result};

use crate::{Context, flags};

/// Ask S3 to bring archives back from Glacier or Deep Archive
///
/// Prints whether each archive is cold, being restored, or readable.
/// To get files out of an archive, use `thaw`.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost restore s3://vault/sales.permafrost --days 3 --tier bulk

  # Is it readable yet?
  permafrost restore s3://vault/sales.permafrost --status"
)]
pub struct Restore {
    /// The archives, prefixes or globs in S3
    #[arg(required = true, value_name = "URL", value_parser = flags::place())]
    archives: Vec<Place>,
    /// How many days the restored copy stays readable; also applies to one that is already restored [default: 7]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    days: Option<u32>,
    /// How soon it comes back; faster costs more, and speeds up a restore that is under way [default: standard]
    #[arg(long)]
    tier: Option<Tier>,
    /// Only print the state, and exit with 1 unless every archive can be read
    #[arg(long, conflicts_with_all = ["days", "tier"])]
    status: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tier {
    /// Within minutes, but not from Deep Archive
    Expedited,
    /// Within 5 hours, or 12 from Deep Archive
    Standard,
    /// Within 12 hours, or 48 from Deep Archive
    Bulk,
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (archives, mut all_pass) = (Collection::open(&self.archives, &Keys::default())?, true);
        context.terminal.notices(&archives.notices());
        for (archive, state) in archives.places().zip(archives.restore(self.request())) {
            match state {
                Ok(state) => {
                    context.terminal.result(format_args!("{archive}: {}", describe(&state)))?;
                    all_pass &= !self.status || !matches!(state, Availability::Cold | Availability::Restoring);
                }
                Err(error) if !archives.is_many() => return Err(error),
                Err(error) => {
                    context.terminal.error(&error);
                    all_pass = false;
                }
            }
        }
        Ok(if all_pass { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn request(&self) -> Option<RestoreRequest> {
        let retrieval = self.tier.map(|tier| match tier {
            Tier::Expedited => Retrieval::Expedited,
            Tier::Standard => Retrieval::Standard,
            Tier::Bulk => Retrieval::Bulk,
        });
        (!self.status).then_some(RestoreRequest { days: self.days, retrieval })
    }
}

fn describe(state: &Availability) -> String {
    match state {
        Availability::Warm => "readable; it is in no cold tier".into(),
        Availability::Cold => "cold; no restore has been asked for".into(),
        Availability::Restoring => "being restored; ask again later with --status".into(),
        Availability::Restored { until } => match until.and_then(DateTime::from_timestamp_secs) {
            Some(until) => format!("restored, and readable until {}", until.format("%Y-%m-%d %H:%M UTC")),
            None => "restored, and readable".into(),
        },
    }
}
