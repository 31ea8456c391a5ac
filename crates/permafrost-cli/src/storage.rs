//! What an output in an object store needs: its tier, and no parts left behind.

use clap::Args;
use permafrost::{Place, Result};

#[derive(Args)]
pub struct StorageFlags {
    /// The tier for an output in an object store, such as DEEP_ARCHIVE, COLDLINE or Cool
    #[arg(long, value_name = "CLASS")]
    storage_class: Option<String>,
}

impl StorageFlags {
    /// The output to write to.
    pub fn prepare(&self, output: Place) -> Result<Place> {
        #[cfg(unix)]
        if matches!(output, Place::Url(_)) {
            abort_uploads_on_signal()?;
        }
        match &self.storage_class {
            Some(class) => output.with_storage_class(class),
            None => Ok(output),
        }
    }
}

/// The parts of an upload that is neither completed nor aborted are unseen, yet billed for ever.
#[cfg(unix)]
fn abort_uploads_on_signal() -> std::io::Result<()> {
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
