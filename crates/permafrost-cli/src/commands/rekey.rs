//! `permafrost rekey`

use std::path::PathBuf;

use clap::Args;
use permafrost::{Place, Result};

use crate::Context;
use crate::error::FlagError;
use crate::flags::{self, KeyFlags, Purpose};
use crate::output::OutputFlags;

const OUTPUT_HELP: &str = "Write a copy here, and leave the archive as it is";

/// Add or remove the keys that open an encrypted archive
///
/// An archive has a numbered key slot for each key that opens it, which `audit` lists.
/// Give a key that opens it now, and the slots to add or remove.
#[derive(Args)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
#[command(mut_arg("force", |force| force.requires("output")))]
#[command(
    verbatim_doc_comment,
    after_help = "Example:
  # Replace the first key with a new one
  permafrost rekey sales.permafrost --key-file old.key --add-key-file new.key --remove-slot 0"
)]
pub struct Rekey {
    /// The archive; unless -o is given, it is replaced after the new version has been checked
    #[arg(value_parser = flags::place())]
    archive: Place,
    #[command(flatten)]
    output: OutputFlags,
    /// Add this key file
    #[arg(long, value_name = "FILE", value_parser = flags::local_path())]
    add_key_file: Vec<PathBuf>,
    /// Add the password in this file
    #[arg(long, value_name = "FILE", value_parser = flags::local_path())]
    add_password_file: Vec<PathBuf>,
    /// Add a password that you type at the terminal
    #[arg(long)]
    add_password: bool,
    /// Add this public key
    #[arg(long, value_name = "KEY")]
    add_recipient: Vec<String>,
    /// Add this key in AWS KMS or Google Cloud KMS, named as for --kms
    #[arg(long, value_name = "URI")]
    add_kms: Vec<String>,
    /// Remove the key slot with this number, as `audit` shows it
    #[arg(long, value_name = "N")]
    remove_slot: Vec<usize>,
    /// Also re-encrypt the data under a new data key, in case the holder of a removed key has kept the old one
    #[arg(long)]
    rotate: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Rekey {
    pub fn run(self, context: &Context) -> Result<()> {
        let keys = self.keys.keys()?;
        let added = KeyFlags::new(self.add_key_file, self.add_password_file, self.add_password).with_kms(self.add_kms);
        let change = permafrost::Rekey {
            add: added.keyring(&self.add_recipient, Purpose::Lock)?,
            remove: self.remove_slot,
            rotate: self.rotate,
        };
        if change.add.is_empty() && change.remove.is_empty() && !change.rotate {
            return Err(FlagError::NoChange.into());
        }
        let output = self.output.prepare_archive(Some(self.archive.clone()), &self.keys)?;
        let slots = if self.output.is_given() {
            added.check_apart_from(&output)?;
            permafrost::rekey_to(&self.archive, &keys, &change, &output, self.output.overwrite())?
        } else {
            permafrost::rekey(&self.archive, &keys, &change)?
        };
        for (number, slot) in slots.iter().enumerate() {
            context.terminal.summary(format_args!("{output}: slot {number}: {slot}"));
        }
        Ok(())
    }
}
