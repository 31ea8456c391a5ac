//! `permafrost thaw`

use std::io::Write;
use std::ops::Range;

use clap::Args;
use permafrost::{Collection, Format, Place, Predicate, Query, Result, ThawOptions};

use crate::error::FlagError;
use crate::flags::{self, KeyFlags, PartialFlag};
use crate::output::{OutputFlags, terminal_at};
use crate::terminal::{Screen, count};
use crate::{Context, view};

const OUTPUT_HELP: &str =
    "A file, whose extension picks the format, or FOLDER/ to restore files into [default: standard output]";

/// Restore files, or export the rows of a table
///
/// With `-o FOLDER/`, restores the files. With --source and one file, gives that file.
/// Otherwise writes a table's rows, which you can filter and convert to another format.
/// The archive is never changed. `unfreeze` is another name for this command.
#[derive(Args)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # Restore every file
  permafrost thaw data.permafrost -o restored/

  # Print one file
  permafrost thaw data.permafrost --source data/notes.txt

  # Print some rows and columns
  permafrost thaw sales.permafrost --where \"day >= '2027-01-01' AND price > 10\" --columns day,price

  # Export a table as Parquet
  permafrost thaw data.permafrost --table sales -o sales.parquet"
)]
pub struct Thaw {
    /// Archives, folders of archives, or globs; several are read as one table, and `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    #[command(flatten)]
    output: OutputFlags,
    /// The output's format: csv, tsv, jsonl, json, xml, parquet, arrow (IPC file) or arrows (IPC stream)
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Which table, if there are several
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Only this file, folder or glob inside the archive; a single file comes back as it was stored
    #[arg(long, value_name = "PATH")]
    source: Option<String>,
    /// Only the rows that match this SQL condition, such as "price > 10"
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Only the rows that match this JSON filter, such as '{"price": {"gt": 10}}'
    #[arg(long, value_name = "JSON")]
    filter: Option<String>,
    /// Only the rows in which this column has the value of --filter-val
    #[arg(long, value_name = "COLUMN", requires = "filter_val")]
    filter_col: Option<String>,
    /// The value for --filter-col
    #[arg(long, value_name = "VALUE", requires = "filter_col", allow_hyphen_values = true)]
    filter_val: Option<String>,
    /// Only these columns, in this order
    #[arg(long, value_name = "A,B")]
    columns: Vec<String>,
    /// Only the rows from A up to but not including B, counted from 0 before any filter
    #[arg(long, value_name = "A..B", value_parser = flags::parse_rows)]
    rows: Option<Range<u64>>,
    /// At most this many rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    partial: PartialFlag,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Thaw {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = ThawOptions {
            query: self.query()?,
            table: self.table,
            format: self.to,
            overwrite: self.output.overwrite(),
        };
        let output = self.output.prepare(Some(Place::Pipe), &self.keys)?;
        let archives = self.partial.apply(Collection::open(&self.archives, &self.keys.keys()?)?);
        if let Some(terminal) = terminal_at(&output) {
            return show(&archives, &options, terminal, context);
        }
        let report = permafrost::thaw(archives.with_resources(context.resources.clone()), &output, &options)?;
        context.terminal.notices(&report.notices);
        if output != Place::Pipe {
            let files = if report.outputs > 1 {
                format!(" in {}", count(report.outputs as u64, "file"))
            } else {
                String::new()
            };
            let exact = if report.exact_outputs == report.outputs { ", byte for byte" } else { "" };
            context.terminal.summary(format_args!("{output}: {}{files}{exact}", count(report.rows, "row")));
        }
        Ok(())
    }

    fn query(&self) -> Result<Query> {
        let predicates = [
            self.condition.as_deref().map(Predicate::from_sql).transpose()?,
            self.filter.as_deref().map(Predicate::from_json).transpose()?,
            self.filter_col
                .as_deref()
                .zip(self.filter_val.as_deref())
                .map(|(column, value)| Predicate::equals_text(column, value)),
        ];
        Ok(Query {
            source: self.source.clone(),
            rows: self.rows.clone(),
            filter: predicates.into_iter().flatten().reduce(Predicate::and),
            limit: self.limit,
            columns: (!self.columns.is_empty()).then(|| flags::split_names(&self.columns)),
        })
    }
}

/// In a terminal a query is a table to read, and other text has its control characters escaped.
fn show(
    archives: &Collection,
    options: &ThawOptions,
    mut terminal: Box<dyn Write + Send>,
    context: &Context,
) -> Result<()> {
    match options.format {
        Some(format) if !format.is_text() => return Err(FlagError::BinaryToTerminal.into()),
        None if !options.query.is_whole() => {
            let most = options.query.limit.map_or(view::SCREEN_ROWS, |limit| limit.try_into().unwrap_or(usize::MAX));
            let scan = archives.table_for(options)?.scan(&options.query)?;
            let has_more = view::print_rows(&scan.schema().clone(), scan.batches(), most, &mut terminal)?;
            context
                .terminal
                .notes(has_more.then(|| format!("these are the first {most} rows; for more, use --limit, --to or -o")));
            context.terminal.notices(&archives.notices());
        }
        _ => {
            let report = permafrost::thaw_into(archives, Box::new(Screen(terminal)), options)?;
            context.terminal.notices(&report.notices);
        }
    }
    Ok(())
}
