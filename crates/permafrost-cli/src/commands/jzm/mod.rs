//! `permafrost jzm`: the commands that only JAZMIN files have.

mod files;
mod freeze;
mod grants;
mod rows;

use std::fmt::Display;

use clap::{Args, Subcommand};
use permafrost::jzm::Updated;
use permafrost::{Archive, Place, Result};

pub use self::freeze::JzmFlags;
use crate::Context;
use crate::flags::{self, KeyFlags};
use crate::terminal::size;

#[derive(Subcommand)]
pub enum Jzm {
    /// Delete the rows that match a filter
    Delete(rows::Delete),
    /// Insert rows, replacing those that have the same key; the sort order is kept
    Update(rows::Update),
    /// Rewrite the file so that deleted rows and earlier versions are really gone
    Compact(rows::Compact),
    /// Set the file's metadata, or its settings for JAZMIN's viewers
    Set(files::Set),
    /// List the embedded files
    #[command(after_help = "Example:\n  permafrost jzm files sales.jzm")]
    Files(Listing),
    /// Embed other files, such as images or documents
    Add(files::Add),
    /// Save embedded files into a folder
    Extract(files::Extract),
    /// Remove embedded files; their bytes stay until `jzm compact`
    Remove(files::Remove),
    /// Give someone a key to some rows and columns of a file made with `freeze --shared`
    Grant(grants::Give),
    /// List who has been granted what
    #[command(after_help = "Example:\n  permafrost jzm grants sales.jzm --key-file owner.key --json")]
    Grants(Listing),
    /// Take access away, and encrypt the file again with new secrets
    Revoke(grants::Revoke),
    /// Write the unlock token of a grant made with --online again
    Token(grants::Token),
    /// Create a key file in the `jzk1-` form, which JAZMIN's own libraries read
    Key(grants::MakeKey),
}

impl Jzm {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Delete(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Compact(command) => command.run(context),
            Self::Set(command) => command.run(context),
            Self::Files(listing) => files::list(listing),
            Self::Add(command) => command.run(context),
            Self::Extract(command) => command.run(context),
            Self::Remove(command) => command.run(context),
            Self::Grant(command) => command.run(context),
            Self::Grants(listing) => grants::list(listing),
            Self::Revoke(command) => command.run(context),
            Self::Token(command) => command.run(),
            Self::Key(command) => command.run(),
        }
    }

    /// Whether it only prints.
    pub fn is_listing(&self) -> bool {
        matches!(self, Self::Files(_) | Self::Grants(_))
    }
}

#[derive(Args)]
pub struct Listing {
    /// Print one line of JSON for each entry
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

/// The file that a command works on, and its keys.
#[derive(Args)]
struct Target {
    /// The JAZMIN file
    #[arg(value_parser = flags::place())]
    archive: Place,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Target {
    fn open(&self) -> Result<Archive> {
        Archive::open(&self.archive, &self.keys.keys()?)
    }

    fn report<T>(&self, updated: &Updated<T>, what: impl Display, context: &Context) {
        context.terminal.notices(&updated.notices);
        context.terminal.summary(format_args!("{}: {what}; now {}", self.archive, size(updated.archive_bytes)));
    }
}
