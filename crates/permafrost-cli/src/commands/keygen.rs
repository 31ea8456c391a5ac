//! `permafrost keygen`

use std::path::PathBuf;

use clap::Args;
use permafrost::{KeyKind, Result};

use crate::{Context, flags};

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost keygen -o vault.key")]
pub struct Keygen {
    /// The key file, which only its owner can read
    #[arg(short, long, value_name = "FILE", value_parser = flags::local_path())]
    output: PathBuf,
    /// Make a key pair, and print the public half, with which others can encrypt but not read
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
