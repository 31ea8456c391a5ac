//! `permafrost audit`

mod overview;
mod text;

use std::process::ExitCode;

use clap::Args;
use permafrost::audit::Totals;
use permafrost::{Collection, ErrorKind, Place, Result};

use crate::Context;
use crate::flags::{self, KeyFlags, PriceFlag};
use crate::terminal::print_json;

/// Show an archive's tables, columns, sizes, keys and retention
///
/// Reads only the archive's description, so it is quick. To check for damage, use `verify`.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost audit sales.permafrost

  # A row for each archive in a folder, with totals and the yearly cost
  permafrost audit vault/ --price 0.023"
)]
pub struct Audit {
    /// Archives, folders of archives, or globs; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Print one line of JSON for each archive, then one of totals if there are several
    #[arg(long)]
    json: bool,
    /// Describe each archive in full, and list its chunks of rows
    #[arg(long)]
    chunks: bool,
    #[command(flatten)]
    cost: PriceFlag,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (archives, terminal) = (Collection::open(&self.archives, &self.keys.keys()?)?, &context.terminal);
        let (mut totals, mut rows) = (Totals::default(), Vec::new());
        let price = self.cost.price;
        for (place, audit) in archives.places().zip(archives.audits()) {
            let shown = audit.and_then(|audit| {
                if self.json {
                    print_json(audit.to_json(self.chunks, price)?)?;
                } else if archives.is_many() && !self.chunks {
                    rows.push(overview::row(place, &audit, price));
                } else {
                    text::print(place, &audit, self.chunks, price, terminal)?;
                    archives.is_many().then(|| terminal.result("")).transpose()?;
                }
                totals.add(&audit);
                Ok(())
            });
            match shown {
                Err(error) if error.kind() != ErrorKind::ClosedPipe => {
                    terminal.error(&error);
                    totals.unreadable += 1;
                }
                outcome => outcome?,
            }
        }
        if archives.is_many() && self.json {
            print_json(totals.to_json(price))?;
        } else if archives.is_many() {
            overview::print(rows, &totals, price, terminal)?;
        }
        terminal.notices(&archives.notices());
        Ok(if totals.unreadable == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
