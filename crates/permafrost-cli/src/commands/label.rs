//! `permafrost label`

use clap::{ArgGroup, Args};
use permafrost::{LabelOptions, Place, Result};

use crate::Context;
use crate::flags::{self, KeyFlags};
use crate::terminal::count;

#[derive(Args)]
#[command(group(ArgGroup::new("labels").required(true).multiple(true)))]
#[command(after_help = "Example:\n  permafrost label sales.permafrost --retention-days 3650 --comment \"Tax audit\"")]
pub struct Label {
    /// The archive, which is replaced only once the new one has been read back
    #[arg(value_parser = flags::place())]
    archive: Place,
    /// The new comment; an empty one is none
    #[arg(long, value_name = "TEXT", group = "labels")]
    comment: Option<String>,
    /// Keep each file for this many days after it was stored; 0 states no retention
    #[arg(long, value_name = "N", group = "labels")]
    retention_days: Option<u32>,
    /// Allow a retention to be shortened, or taken back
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
