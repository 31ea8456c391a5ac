//! `permafrost jzm delete`, `update` and `compact`

use clap::{ArgGroup, Args};
use permafrost::jzm::{self, Codec, Rewrite};
use permafrost::{AppendOptions, Input, Level, Place, Predicate, Result};

use super::Target;
use crate::Context;
use crate::flags::{self, ReadFlags};
use crate::terminal::count;

#[derive(Args)]
#[command(group = ArgGroup::new("rows").required(true))]
#[command(after_help = "Example:\n  permafrost jzm delete sales.jzm --where \"day < '2020-01-01'\"")]
pub struct Delete {
    /// Which table, if there are several
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Delete the rows that match this SQL condition
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true, group = "rows")]
    condition: Option<String>,
    /// Delete the rows that match this JSON filter
    #[arg(long, value_name = "JSON", group = "rows")]
    filter: Option<String>,
    #[command(flatten)]
    target: Target,
}

impl Delete {
    pub fn run(self, context: &Context) -> Result<()> {
        let predicate = match &self.condition {
            Some(condition) => Predicate::from_sql(condition)?,
            None => Predicate::from_json(self.filter.as_deref().unwrap_or_default())?,
        };
        let updated = jzm::delete(&self.target.archive, &self.target.keys.keys()?, self.table.as_deref(), &predicate)?;
        context.terminal.notes((updated.outcome > 0).then_some("deleted rows stay in the file until `jzm compact`"));
        self.target.report(&updated, format_args!("deleted {}", count(updated.outcome, "row")), context);
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm update sales.jzm corrections.csv --by order_id")]
pub struct Update {
    #[command(flatten)]
    target: Target,
    /// Files with the new rows, as for `freeze`; the rows are held in memory
    #[arg(required = true, value_name = "IN", value_parser = flags::place(), help_heading = None)]
    inputs: Vec<Place>,
    /// The key columns: a new row replaces the whole of each stored row with the same key [default: insert every row]
    #[arg(long, value_name = "COLUMNS", help_heading = None)]
    by: Vec<String>,
    /// Which table, if there are several
    #[arg(long, value_name = "NAME", help_heading = None)]
    table: Option<String>,
    #[command(flatten)]
    read: ReadFlags,
}

impl Update {
    pub fn run(self, context: &Context) -> Result<()> {
        let (keys, resources) = (self.target.keys.keys()?, context.resources.clone());
        let options =
            AppendOptions { table: self.table, read: self.read.into(), keys, resources, ..AppendOptions::default() };
        let update = jzm::Update { key: flags::split_names(&self.by), options };
        let updated = jzm::update(&self.target.archive, self.inputs.into_iter().map(Input::from).collect(), &update)?;
        let (added, replaced) = (count(updated.outcome.0, "row"), count(updated.outcome.1, "row"));
        self.target.report(&updated, format_args!("wrote {added} in place of {replaced}"), context);
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm compact sales.jzm --codec brotli")]
pub struct Compact {
    /// The compressor [default: the file's own]
    #[arg(short, long, value_name = "NAME", value_parser = flags::one_of(&Codec::ALL, Codec::name))]
    codec: Option<Codec>,
    /// How hard to compress
    #[arg(long, default_value = "default", value_parser = flags::level())]
    level: Level,
    /// Store at most this many rows in each chunk
    #[arg(long, value_name = "N", value_parser = flags::chunk_rows())]
    chunk_rows: Option<usize>,
    #[command(flatten)]
    target: Target,
}

impl Compact {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = Rewrite { codec: self.codec, level: self.level, chunk_rows: self.chunk_rows };
        self.target.report(
            &jzm::compact(&self.target.archive, &self.target.keys.keys()?, &options)?,
            "compacted",
            context,
        );
        Ok(())
    }
}
