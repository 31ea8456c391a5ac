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

// A command's help is the comment on its flags, and `overview` gives it its place in the list.
#[derive(Subcommand)]
pub enum Command {
    Freeze(Box<freeze::Freeze>),
    Estimate(estimate::Estimate),
    #[command(visible_alias = "unfreeze")]
    Thaw(thaw::Thaw),
    Sql(sql::Sql),
    Ls(ls::Ls),
    Grep(grep::Grep),
    Diff(diff::Diff),
    Audit(audit::Audit),
    Catalog(catalog::Catalog),
    Verify(verify::Verify),
    Repair(repair::Repair),
    Append(append::Append),
    Compact(compact::Compact),
    Erase(erase::Erase),
    Label(label::Label),
    Restore(restore::Restore),
    Keygen(keygen::Keygen),
    Rekey(rekey::Rekey),
    /// Edit, share or embed files in JAZMIN (.jzm) archives
    ///
    /// JAZMIN is another project's file format for tables. `freeze`, `thaw`, `append`, `audit`
    /// and `verify` work on it as on any archive. These commands do what only JAZMIN can.
    #[command(subcommand, verbatim_doc_comment, after_help = "Example:\n  permafrost jzm compact sales.jzm")]
    Jzm(jzm::Jzm),
    /// Print a tab-completion script for your shell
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
