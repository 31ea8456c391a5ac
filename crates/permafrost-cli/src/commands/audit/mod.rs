//! `permafrost audit`

mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use permafrost::{Archive, ErrorKind, Keys, Place, Result, audit};

use crate::Context;
use crate::flags::{self, KeyFlags};

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost audit sales.permafrost --chunks")]
pub struct Audit {
    /// The archives; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Print one line of JSON for each archive
    #[arg(long)]
    json: bool,
    /// Also list the chunks
    #[arg(long)]
    chunks: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (keys, mut code) = (self.keys.keys()?, ExitCode::SUCCESS);
        for (number, place) in self.archives.iter().enumerate() {
            if number > 0 && !self.json {
                writeln!(io::stdout())?;
            }
            match self.audit(place, &keys, context) {
                Err(error) if error.kind() != ErrorKind::ClosedPipe => {
                    context.terminal.error(error);
                    code = ExitCode::FAILURE;
                }
                outcome => outcome?,
            }
        }
        Ok(code)
    }

    fn audit(&self, place: &Place, keys: &Keys, context: &Context) -> Result<()> {
        let audit = audit::Audit::of(Archive::open(place, keys)?)?;
        if self.json {
            writeln!(io::stdout(), "{}", audit.to_json(self.chunks)?)?
        } else {
            text::print(place, &audit, self.chunks, &context.terminal)?
        }
        context.terminal.notes(audit.archive.healed().into_iter().map(permafrost::Notice::Healed));
        Ok(())
    }
}
