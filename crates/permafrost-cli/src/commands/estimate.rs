//! `permafrost estimate`

use std::time::Duration;

use clap::Args;
use indicatif::HumanDuration;
use permafrost::{EstimateOptions, LevelEstimate, Place, Result};

use crate::Context;
use crate::flags::{self, FolderFlags, PriceFlag, ReadFlags};
use crate::terminal::{count, money, print_json, ratio, size};
use crate::view::print_table;

/// Predict an archive's size, time and cost, without writing it
///
/// Compresses samples of the input, and prints an estimate for each --level of `freeze`.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Example:
  # With the yearly cost, at 0.023 for each GB and month
  permafrost estimate data/ --price 0.023"
)]
pub struct Estimate {
    /// The folders and files that you would give to `freeze`
    #[arg(required = true, value_name = "IN", value_parser = flags::place())]
    inputs: Vec<Place>,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cost: PriceFlag,
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    read: ReadFlags,
}

impl Estimate {
    pub fn run(self, context: &Context) -> Result<()> {
        let (terminal, price) = (&context.terminal, self.cost.price);
        let options = EstimateOptions {
            read: self.read.into(),
            folders: self.folders.into(),
            resources: context.resources.clone(),
        };
        let estimate = permafrost::estimate(&self.inputs, &options)?;
        terminal.clear_progress();
        if self.json {
            return print_json(estimate.to_json(price));
        }
        let source_bytes = estimate.source_bytes;
        let cost = price.map(|price| format!(", {} a year", money(price.yearly(source_bytes)))).unwrap_or_default();
        terminal.result(format_args!("{}, {}{cost}", count(estimate.files, "file"), size(source_bytes)))?;
        let row = |own: &LevelEstimate| {
            let gain = if source_bytes > 0 { ratio(source_bytes, own.bytes) } else { String::new() };
            let mut row = vec![own.level.name().to_owned(), size(own.bytes).to_string(), gain, duration(own.seconds)];
            row.push(size(own.sampled_bytes).to_string());
            let cost = price.map(|price| price.of_archive(own.bytes, Some(source_bytes)));
            row.extend(cost.into_iter().flat_map(|own| [Some(own.cost), own.saving]).flatten().map(money));
            row
        };
        let mut header = vec!["level", "size", "ratio", "time", "sampled"];
        header.extend(price.iter().flat_map(|_| ["yearly cost", "saving"]));
        print_table(&header, &[1, 2, 3, 4, 5, 6], estimate.levels.iter().map(row))
    }
}

fn duration(seconds: f64) -> String {
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if seconds >= 120.0 => HumanDuration(duration).to_string(),
        _ => format!("{seconds:.1} seconds"),
    }
}
