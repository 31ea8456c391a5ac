//! `permafrost keygen`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use permafrost::{Identity, Key, NewFile, Result, Sink};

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
        let identity = self.recipient.then(Identity::generate).transpose()?;
        let secret = match &identity {
            Some(identity) => identity.to_text(),
            None => Key::generate()?.to_hex(),
        };
        let mut file = Box::new(NewFile::create_private(&self.output, flags::overwrite(self.force))?);
        writeln!(file, "{}", secret.as_str())?;
        file.commit()?;
        context.terminal.summary(format_args!(
            "{}: keep a copy apart from the archives; without it they cannot be read",
            self.output.display()
        ));
        identity.map_or(Ok(()), |identity| context.terminal.result(identity.recipient()))
    }
}
