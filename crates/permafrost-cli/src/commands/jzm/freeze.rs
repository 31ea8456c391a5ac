//! The flags of `freeze` that only JAZMIN has.

use clap::Args;
use permafrost::ContainerChoice;
use permafrost::jzm::ColumnGroup;

use crate::flags;

#[derive(Args)]
#[command(next_help_heading = "JAZMIN output (--format jzm)")]
pub struct JzmFlags {
    /// Declare that the rows are sorted by these columns; rows out of order are refused, in appends too
    #[arg(long, value_name = "COLUMNS")]
    sorted_by: Vec<String>,
    /// A JSON object to store with the file
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
    /// Make sorted indexes smaller; readers must support the JAZMIN feature `index-deltas`
    #[arg(long)]
    compact_indexes: bool,
    /// Make a shared file: with `jzm grant`, its key can let others read some partitions (--partition-by) and columns
    #[arg(long)]
    shared: bool,
    /// In a shared file, name a group of columns that needs a grant of its own
    #[arg(long, value_name = "NAME=COLUMNS", value_parser = parse_group)]
    column_group: Vec<ColumnGroup>,
}

impl JzmFlags {
    pub fn choice(&self) -> ContainerChoice {
        ContainerChoice {
            sorted_by: flags::split_names(&self.sorted_by),
            metadata: self.metadata.clone(),
            compact_indexes: self.compact_indexes,
            shared: self.shared,
            column_groups: self.column_group.clone(),
            ..ContainerChoice::default()
        }
    }
}

fn parse_group(text: &str) -> Result<ColumnGroup, &'static str> {
    let (name, columns) = text.split_once('=').ok_or("write it as NAME=COLUMN,COLUMN")?;
    Ok(ColumnGroup { name: name.into(), columns: flags::split_names(&[columns.into()]) })
}
