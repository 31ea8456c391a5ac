//! `permafrost keygen`

use std::path::PathBuf;

use clap::Args;
use permafrost::{KeyKind, Result};

use crate::{Context, flags};

/// Create a key file for encrypting archives
///
/// Keep a copy of the key away from the archives. Without it, they cannot be read.
#[derive(Args)]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost keygen -o vault.key

  # A key pair, for a job that should write archives but not read them
  permafrost keygen --recipient -o me.key"
)]
pub struct Keygen {
    /// The key file to write; only you will be able to read it
    #[arg(short, long, value_name = "FILE", value_parser = flags::local_path())]
    output: PathBuf,
    /// Make a key pair: write the secret key to the file, and print the public key for `freeze --recipient`
    #[arg(long)]
    recipient: bool,
    /// Replace the file if it exists; archives that only the old key opens are then lost
    #[arg(long)]
    force: bool,
}

impl Keygen {
    pub fn run(self, context: &Context) -> Result<()> {
        let kind = if self.recipient { KeyKind::Pair } else { KeyKind::Plain };
        let recipient = permafrost::keygen(&self.output, kind, flags::overwrite(self.force))?;
        context.terminal.summary(format_args!(
            "{}: keep a copy apart from the archives; without it they cannot be read",
            self.output.display()
        ));
        recipient.map_or(Ok(()), |recipient| context.terminal.result(recipient))
    }
}
