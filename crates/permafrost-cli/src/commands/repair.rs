//! `permafrost repair`

use clap::Args;
use permafrost::{Place, Result};

use crate::Context;
use crate::error::FlagError;
use crate::flags::{self, KeyFlags};
use crate::output::OutputFlags;
use crate::terminal::count;

const OUTPUT_HELP: &str = "Where to write the repaired archive";

/// Write a repaired copy of a damaged archive
///
/// Rebuilds the damaged bytes from the archive's own recovery data, and from any other
/// copies that you give. Unless you add --salvage, it writes nothing if it cannot
/// restore every byte.
#[derive(Args)]
#[command(mut_arg("output", |output| output.required(true).help(OUTPUT_HELP)))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost repair sales.permafrost -o mended.permafrost

  # For worse damage, use a second copy too, and save whatever can be saved
  permafrost repair sales.permafrost --from copy.permafrost --salvage -o mended.permafrost"
)]
pub struct Repair {
    /// The damaged archive, which is left as it is
    #[arg(value_parser = flags::place())]
    archive: Place,
    #[command(flatten)]
    output: OutputFlags,
    /// Another copy of the same archive, which may be damaged in other places
    #[arg(long, value_name = "COPY", value_parser = flags::place())]
    from: Vec<Place>,
    /// If not everything can be repaired, save the rest and list what is lost; needs the key, if there is one
    #[arg(long)]
    salvage: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Repair {
    pub fn run(self, context: &Context) -> Result<()> {
        let output = &self.output.prepare_archive(None, &self.keys)?;
        let (overwrite, terminal) = (self.output.overwrite(), &context.terminal);
        if self.salvage {
            let salvage = permafrost::salvage(&self.archive, &self.from, &self.keys.keys()?, output, overwrite)?;
            terminal.notes(salvage.lost.iter().map(|lost| format!("lost: {lost}")));
            let state = if salvage.lost.is_empty() { "nothing was lost" } else { "the archive is marked as partial" };
            terminal.summary(format_args!("{output}: saved {}; {state}", count(salvage.rows, "row")));
        } else {
            if self.keys.are_given() {
                return Err(FlagError::KeyForRepair.into());
            }
            let mended = permafrost::repair(&self.archive, &self.from, output, overwrite)?;
            terminal.notes(mended.iter().map(|damage| format!("mended {}", damage.place)));
            terminal.summary(format_args!(
                "{output}: the archive's original bytes, with {} mended",
                count(mended.len() as u64, "place")
            ));
        }
        Ok(())
    }
}
