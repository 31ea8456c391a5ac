//! `permafrost erase`

use clap::{ArgGroup, Args};
use permafrost::audit::date;
use permafrost::{EraseOptions, EraseReport, EraseTarget, ErasedFile, Fate, Place, Predicate, Result};

use crate::Context;
use crate::flags::{self, KeyFlags};
use crate::terminal::{Terminal, count, size};

/// Of each list, so that the summary stays in sight.
const MAX_LISTED: usize = 40;

/// Permanently remove rows, files, or files that have expired
///
/// Without --yes, only reports what would be removed. With it, the archive is rewritten
/// so that it keeps no trace of the data. Backups, other copies and the original files
/// still have it.
#[derive(Args)]
#[command(group(ArgGroup::new("target").required(true)))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # See what would go, then erase it
  permafrost erase shop.permafrost --where \"email = 'ann@example.com'\"
  permafrost erase shop.permafrost --where \"email = 'ann@example.com'\" --yes

  # Erase the files whose retention period has ended
  permafrost erase shop.permafrost --expired --yes"
)]
pub struct Erase {
    /// The archive; it is replaced only after the new version has been checked
    #[arg(value_parser = flags::place())]
    archive: Place,
    /// Erase the rows that match this SQL condition, in every table that has its columns
    #[arg(long = "where", value_name = "SQL", group = "target")]
    condition: Option<String>,
    /// Apply --where only to this table
    #[arg(long, value_name = "NAME", conflicts_with_all = ["source", "expired"])]
    table: Option<String>,
    /// Erase this file, folder or glob inside the archive
    #[arg(long, value_name = "GLOB", group = "target")]
    source: Vec<String>,
    /// Erase the files whose retention period has ended
    #[arg(long, group = "target")]
    expired: bool,
    /// Really erase; without this, nothing is changed
    #[arg(long)]
    yes: bool,
    /// Erase even from files whose retention period has not ended
    #[arg(long)]
    despite_retention: bool,
    /// Print the report as JSON, with every path
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Erase {
    pub fn run(self, context: &Context) -> Result<()> {
        let target = match self.condition {
            Some(sql) => EraseTarget::Rows { filter: Predicate::from_sql(&sql)?, table: self.table },
            None if self.expired => EraseTarget::Expired,
            None => EraseTarget::Files(self.source),
        };
        let options = EraseOptions {
            confirmed: self.yes,
            despite_retention: self.despite_retention,
            time: None,
            keys: self.keys.keys()?,
            resources: context.resources.clone(),
        };
        let report = permafrost::erase(&self.archive, &target, &options)?;
        let terminal = &context.terminal;
        terminal.notices(&report.notices);
        if self.json {
            return terminal.result(report.to_json());
        }
        print_list(report.files.iter().map(describe), terminal)?;
        print_list(report.unsearched.iter().map(|path| format!("not searched  {path}")), terminal)?;
        terminal.result(format_args!("{}: {}", self.archive, summary(&report, self.despite_retention)))
    }
}

fn print_list(lines: impl ExactSizeIterator<Item = String>, terminal: &Terminal) -> Result<()> {
    let others = lines.len().saturating_sub(MAX_LISTED);
    lines.take(MAX_LISTED).try_for_each(|line| terminal.result(line))?;
    if others > 0 { terminal.result(format_args!("and {others} more, which --json lists")) } else { Ok(()) }
}

fn describe(file: &ErasedFile) -> String {
    let rows = if file.rows > 0 { format!(", {}", count(file.rows, "row")) } else { String::new() };
    let kept = file.retained_until.and_then(date).map(|end| format!("  [keep until {end}]"));
    format!("{:12}  {}{rows}{}", file.fate.name(), file.path, kept.unwrap_or_default())
}

fn summary(report: &EraseReport, despite_retention: bool) -> String {
    let what = match &report.tables[..] {
        _ if report.files.is_empty() => return "nothing to erase".to_owned(),
        [] => format!("{} with {}", count(report.removed_files(), "file"), count(report.rows, "row")),
        tables => {
            let each = tables.iter().map(|(name, rows)| format!("{} of table {name}", count(*rows, "row")));
            Vec::from_iter(each).join(", ")
        }
    };
    if report.is_done {
        return format!("erased {what}; it is now {}", size(report.archive_bytes));
    }
    let is_retained = !despite_retention && report.files.iter().any(|file| file.retained_until.is_some());
    let step = match report.files.iter().any(|file| file.fate == Fate::Uneditable) {
        true => "first replace each uneditable file with an edited one, or erase it whole",
        false if is_retained => "add --yes and --despite-retention",
        false => "add --yes",
    };
    format!("nothing was changed; to erase {what}, {step}")
}
