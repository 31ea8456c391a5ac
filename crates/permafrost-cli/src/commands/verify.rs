//! `permafrost verify`

use std::process::ExitCode;

use clap::Args;
use permafrost::{Held, Place, Result, Verdict, VerifyOptions};

use crate::Context;
use crate::flags::{self, KeyFlags, ReadFlags};
use crate::terminal::count;

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost verify sales.permafrost --against sales.csv && rm sales.csv")]
pub struct Verify {
    /// The archives; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Pass only if these files come back from the archive byte for byte
    #[arg(long, value_name = "SOURCE", num_args = 1.., value_parser = flags::place())]
    against: Vec<Place>,
    /// Where a source's bytes are not kept, compare its values
    #[arg(long, requires = "against")]
    values: bool,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (keys, resources) = (self.keys.keys()?, context.resources.clone());
        let options =
            VerifyOptions { against: self.against, values: self.values, read: self.read.into(), keys, resources };
        let mut all_pass = true;
        for archive in &self.archives {
            match permafrost::verify(archive, &options) {
                Ok(verdict) => {
                    describe(&verdict, &options.against)
                        .iter()
                        .try_for_each(|line| context.terminal.result(format_args!("{archive}: {line}")))?;
                    all_pass &= verdict.passes();
                }
                Err(error) => {
                    context.terminal.error(error);
                    all_pass = false;
                }
            }
        }
        Ok(if all_pass { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(verdict: &Verdict, originals: &[Place]) -> Vec<String> {
    let outlook = |healable| if healable { "can be healed" } else { "cannot be healed" };
    let mut lines: Vec<String> = verdict
        .damage
        .iter()
        .map(|damage| format!("damage at {}: {}", damage.place, outlook(damage.healable)))
        .collect();
    lines.push(match verdict.rows {
        _ if verdict.torn => {
            "TORN: thaw reads the last complete version, and the next append or `jzm compact` mends it".into()
        }
        _ if verdict.damage.iter().any(|damage| !damage.healable) => {
            "DAMAGED beyond its parity; restore it from a copy, or see repair --help".into()
        }
        _ if !verdict.damage.is_empty() => "DAMAGED; repair restores it".into(),
        _ if verdict.partial => "PARTIAL: a salvage that lacks rows, which audit lists".into(),
        Some(rows) => format!("ok, {}", count(rows, "row")),
        None => "undamaged; without its key it has not been shown to be authentic".into(),
    });
    let is_sound = verdict.damage.is_empty();
    lines.extend(originals.iter().zip(&verdict.originals).map(|(original, outcome)| match outcome {
        Ok(_) if !is_sound => format!("KEEP {original} until the archive is repaired"),
        Ok(Held::Bytes) => format!("holds {original} byte for byte"),
        Ok(Held::Unpacked) => format!("holds what {original} unpacks to byte for byte, but not its compression"),
        Ok(Held::Values) => format!("holds the values of {original}, but not its bytes"),
        Err(why) => format!("KEEP {original}: {why}"),
    }));
    lines
}
