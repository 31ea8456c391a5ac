//! `permafrost label`

use clap::{ArgGroup, Args};
use permafrost::{LabelOptions, Place, Result};

use crate::Context;
use crate::flags::{self, KeyFlags};
use crate::terminal::count;

/// Change an archive's comment or retention period
///
/// The retention period is how long each file must be kept after it was stored.
/// Nothing is deleted until you run `erase --expired`.
#[derive(Args)]
#[command(group(ArgGroup::new("labels").required(true).multiple(true)))]
#[command(
    verbatim_doc_comment,
    after_help = "Example:
  # Keep each file for ten years
  permafrost label sales.permafrost --retention-days 3650 --comment \"Tax audit\""
)]
pub struct Label {
    /// The archive; it is replaced only after the new version has been checked
    #[arg(value_parser = flags::place())]
    archive: Place,
    /// The new comment; an empty one removes it
    #[arg(long, value_name = "TEXT", group = "labels")]
    comment: Option<String>,
    /// Keep each file for this many days after it was stored; 0 removes the retention period
    #[arg(long, value_name = "N", group = "labels")]
    retention_days: Option<u32>,
    /// Allow the retention period to be shortened or removed
    #[arg(long)]
    despite_retention: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Label {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { archive, comment, retention_days, despite_retention, keys } = self;
        let options = LabelOptions { comment, retention_days, despite_retention, keys: keys.keys()? };
        let report = permafrost::label(&archive, &options)?;
        context.terminal.notices(&report.notices);
        let retention = match report.labels.retention_days {
            0 => "no retention".to_owned(),
            days => format!("a retention of {}", count(days.into(), "day")),
        };
        let when = if report.has_changed { "now" } else { "already" };
        context
            .terminal
            .summary(format_args!("{archive}: {when} has {retention} and the comment {:?}", report.labels.comment));
        Ok(())
    }
}
