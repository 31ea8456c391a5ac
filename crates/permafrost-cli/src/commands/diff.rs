//! `permafrost diff`

use std::io::Write;
use std::process::ExitCode;

use clap::Args;
use permafrost::{Collection, Counts, DiffOptions, ErrorKind, Format, Place, Result, Side};

use crate::Context;
use crate::error::FlagError;
use crate::flags::{self, KeyFlags, PartialFlag};
use crate::output::{OutputFlags, terminal_at};
use crate::terminal::{Screen, list_counts};
use crate::view::{self, SCREEN_ROWS};

/// The other files that get a note each.
const LISTED_FILES: usize = 20;
const OUTPUT_HELP: &str =
    "A file for the table of changes, whose extension picks the format [default: standard output]";

/// Compare two archives, or two files in one
///
/// Writes a table of the rows that were added, removed or changed.
/// Exits with 0 if nothing differs, 1 if something does, and 2 on an error.
#[derive(Args)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # Match the rows of two archives by their id
  permafrost diff january.permafrost february.permafrost --key id

  # Compare two files in one archive
  permafrost diff days.permafrost --old-source monday.csv --new-source tuesday.csv -o changes.csv"
)]
pub struct Diff {
    /// The old side: an archive, a folder of archives, or a glob
    #[arg(value_parser = flags::place())]
    old: Place,
    /// The new side; may be left out if both --old-source and --new-source are given
    #[arg(value_parser = flags::place(), required_unless_present_all = ["old_source", "new_source"])]
    new: Option<Place>,
    /// Match rows by these columns, such as an id [default: whole rows are compared, in any order]
    #[arg(long, value_name = "A,B")]
    key: Vec<String>,
    /// Which table, if there are several
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Compare only this file, folder or glob inside the old side
    #[arg(long, value_name = "PATH")]
    old_source: Option<String>,
    /// Compare only this file, folder or glob inside the new side
    #[arg(long, value_name = "PATH")]
    new_source: Option<String>,
    /// List the files that differ, instead of rows; the default if there are several tables and none is chosen
    #[arg(long, conflicts_with_all = ["key", "table"])]
    files: bool,
    #[command(flatten)]
    output: OutputFlags,
    /// The output's format: csv, tsv, jsonl, json, xml, parquet, arrow (IPC file) or arrows (IPC stream)
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    #[command(flatten)]
    partial: PartialFlag,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let output = self.output.prepare(Some(Place::Pipe), &self.keys)?;
        let terminal = terminal_at(&output);
        if terminal.is_some() && self.to.is_some_and(|format| !format.is_text()) {
            return Err(FlagError::BinaryToTerminal.into());
        }
        let keys = self.keys.keys()?;
        let open = |place: &Place| {
            let archives =
                Collection::open(std::slice::from_ref(place), &keys)?.with_resources(context.resources.clone());
            Result::<_>::Ok(self.partial.apply(archives))
        };
        let old = Side { archives: open(&self.old)?, source: self.old_source };
        let new = self.new.as_ref().filter(|new| **new != self.old).map_or_else(|| Ok(old.archives.clone()), open)?;
        let new = Side { archives: new, source: self.new_source };
        let options = DiffOptions { table: self.table, key: flags::split_names(&self.key), files: self.files };
        let diff = permafrost::diff(old, new, &options)?;

        context.terminal.clear_progress();
        match terminal {
            Some(terminal) => show(&diff, self.to, terminal, context)?,
            None => match diff.export(&output, self.to, self.output.overwrite()) {
                // The answer stands, whoever reads it.
                Err(error) if error.kind() == ErrorKind::ClosedPipe => {}
                outcome => outcome?,
            },
        }
        context.terminal.notices(&diff.notices);
        context.terminal.notes(&diff.columns);
        context.terminal.notes(diff.other_files.iter().take(LISTED_FILES));
        let unlisted = diff.other_files.len().saturating_sub(LISTED_FILES);
        context.terminal.notes((unlisted > 0).then(|| format!("{unlisted} more files differ; --files lists all")));
        let Counts { added, removed, changed, unchanged } = diff.counts;
        let counts =
            list_counts([(added, "added"), (removed, "removed"), (changed, "changed"), (unchanged, "unchanged")]);
        let noun = if diff.is_of_files { "files" } else { "rows" };
        context.terminal.summary(format_args!("{noun}: {}", if counts.is_empty() { "none" } else { &counts }));
        Ok(ExitCode::from(u8::from(!diff.is_empty())))
    }
}

fn show(
    diff: &permafrost::Diff,
    format: Option<Format>,
    mut terminal: Box<dyn Write + Send>,
    context: &Context,
) -> Result<()> {
    let Counts { added, removed, changed, .. } = diff.counts;
    match format {
        Some(format) => drop(diff.changes()?.export(format, Box::new(Screen(terminal)))?),
        None if added + removed + changed == 0 => {}
        None => {
            let scan = diff.changes()?;
            let has_more = view::print_rows(&scan.schema().clone(), scan.batches(), SCREEN_ROWS, &mut terminal)?;
            let note = has_more.then(|| format!("these are the first {SCREEN_ROWS} changes; for all, use --to or -o"));
            context.terminal.notes(note);
        }
    }
    Ok(())
}
