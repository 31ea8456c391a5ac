//! A module for each command: its flags, the call that they make, and what it prints.

mod append;
mod audit;
mod catalog;
mod compact;
mod diff;
mod erase;
mod estimate;
mod freeze;
mod grep;
mod jzm;
mod keygen;
mod label;
mod ls;
mod manuals;
mod rekey;
mod repair;
mod restore;
pub mod sql;
mod thaw;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;
use permafrost::Result;

use crate::Context;

#[derive(Subcommand)]
pub enum Command {
    /// Store folders or tables in a new archive
    Freeze(Box<freeze::Freeze>),
    /// Tell from samples what a freeze would take at each level
    Estimate(estimate::Estimate),
    /// Get files back, or query a table
    #[command(visible_alias = "unfreeze")]
    Thaw(thaw::Thaw),
    /// Ask archives a question in SQL
    Sql(sql::Sql),
    /// List the files in archives
    Ls(ls::Ls),
    /// Print the lines that match a pattern, from every file
    Grep(grep::Grep),
    /// Tell which rows, columns and files differ between two archives or sources
    Diff(diff::Diff),
    /// Describe archives without reading their rows
    Audit(audit::Audit),
    /// Describe many archives in one small one, which answers while they are cold
    Catalog(catalog::Catalog),
    /// Check archives for damage, and whether an original can go
    Verify(verify::Verify),
    /// Restore a damaged archive's bytes, or save what is left of it
    Repair(repair::Repair),
    /// Add what is new to an archive
    Append(append::Append),
    /// Rewrite an archive as one freeze would have made it
    Compact(compact::Compact),
    /// Remove rows, files, or what has expired, and leave no trace
    Erase(erase::Erase),
    /// Change an archive's comment or retention
    Label(label::Label),
    /// Ask S3 to bring archives back from a cold tier, and tell their state
    Restore(restore::Restore),
    /// Make a key file
    Keygen(keygen::Keygen),
    /// Change which keys open an archive
    Rekey(rekey::Rekey),
    /// Delete, update, share and embed in JAZMIN files
    #[command(subcommand, after_help = "Example:\n  permafrost jzm compact sales.jzm")]
    Jzm(jzm::Jzm),
    /// Print a shell's completion script
    Completions(manuals::Completions),
    /// Write the man pages into a folder
    Man(manuals::ManPages),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Audit(audit) => return audit.run(context),
            Self::Verify(verify) => return verify.run(context),
            Self::Catalog(catalog) => return catalog.run(context),
            Self::Grep(grep) => return grep.run(context),
            Self::Diff(diff) => return diff.run(context),
            Self::Restore(restore) => return restore.run(context),
            Self::Sql(_) => return sql::hand_over(),
            Self::Freeze(freeze) => freeze.run(context)?,
            Self::Estimate(estimate) => estimate.run(context)?,
            Self::Thaw(thaw) => thaw.run(context)?,
            Self::Repair(repair) => repair.run(context)?,
            Self::Append(append) => append.run(context)?,
            Self::Compact(compact) => compact.run(context)?,
            Self::Erase(erase) => erase.run(context)?,
            Self::Label(label) => label.run(context)?,
            Self::Ls(ls) => ls.run(context)?,
            Self::Keygen(keygen) => keygen.run(context)?,
            Self::Jzm(jzm) => jzm.run(context)?,
            Self::Rekey(rekey) => rekey.run(context)?,
            Self::Completions(completions) => completions.run()?,
            Self::Man(pages) => pages.run(context)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The exit code for a failure.
    pub fn failure(&self) -> u8 {
        if matches!(self, Self::Grep(_) | Self::Diff(_)) { grep::TROUBLE } else { 1 }
    }

    /// Whether it has done its job if the reader of its output goes away.
    pub fn may_lose_its_reader(&self) -> bool {
        matches!(self, Self::Thaw(_) | Self::Ls(_) | Self::Grep(_) | Self::Audit(_) | Self::Completions(_))
            || matches!(self, Self::Jzm(jzm) if jzm.is_listing())
    }
}
