//! The flags that name a command's output, and what an output in an object store needs.

use std::io::{self, IsTerminal, Write};

use clap::Args;
use permafrost::{Overwrite, Place, Result};

use crate::error::FlagError;
use crate::flags::{self, KeyFlags};

#[derive(Args)]
pub struct OutputFlags {
    // Each command gives it a help of its own.
    #[arg(short, long, value_name = "OUT", value_parser = flags::place())]
    output: Option<Place>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// The storage class of an output in S3, Google Cloud or Azure, such as DEEP_ARCHIVE, COLDLINE or Cool
    #[arg(long, value_name = "CLASS")]
    storage_class: Option<String>,
}

impl OutputFlags {
    pub fn is_given(&self) -> bool {
        self.output.is_some()
    }

    pub fn overwrite(&self) -> Overwrite {
        flags::overwrite(self.force)
    }

    /// The output to write to, which is none of the files with secrets.
    pub fn prepare(&self, default: Option<Place>, keys: &KeyFlags) -> Result<Place> {
        let output = self.output.clone().or(default).ok_or(FlagError::NoOutput)?;
        keys.check_apart_from(&output)?;
        #[cfg(unix)]
        if matches!(output, Place::Url(_)) {
            abort_uploads_on_signal()?;
        }
        match &self.storage_class {
            Some(class) => output.with_storage_class(class),
            None => Ok(output),
        }
    }

    /// The output for an archive, which a terminal cannot take.
    pub fn prepare_archive(&self, default: Option<Place>, keys: &KeyFlags) -> Result<Place> {
        match self.prepare(default, keys)? {
            output if terminal_at(&output).is_some() => Err(FlagError::BinaryToTerminal.into()),
            output => Ok(output),
        }
    }
}

/// The output, opened, if it is a terminal: standard output, or a device such as `/dev/tty`.
pub fn terminal_at(output: &Place) -> Option<Box<dyn Write + Send>> {
    match output {
        Place::Pipe if io::stdout().is_terminal() => Some(Box::new(io::stdout())),
        // A named pipe is not opened, since its reader would take the closing for the end.
        #[cfg(unix)]
        Place::File(path) if std::os::unix::fs::FileTypeExt::is_char_device(&path.metadata().ok()?.file_type()) => {
            let device = std::fs::File::options().write(true).open(path).ok()?;
            device.is_terminal().then(|| Box::new(device) as _)
        }
        _ => None,
    }
}

/// The parts of an upload that is neither completed nor aborted are unseen, yet billed for ever.
#[cfg(unix)]
fn abort_uploads_on_signal() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let die = |signal| drop(signal_hook::low_level::emulate_default_handler(signal));
    std::thread::Builder::new().spawn(move || {
        for (index, signal) in signals.forever().enumerate() {
            // A second signal does not wait for a network that is down.
            if index > 0 {
                die(signal);
            }
            std::thread::spawn(move || {
                permafrost::cloud::abort_uploads();
                die(signal);
            });
        }
    })?;
    Ok(())
}
