//! The flags of `freeze` that only JAZMIN has.

use clap::Args;
use permafrost::ContainerChoice;
use permafrost::jzm::ColumnGroup;

use crate::flags;

#[derive(Args)]
#[command(next_help_heading = "Format jzm")]
pub struct JzmFlags {
    /// Declare that the rows ascend by these columns; rows that do not are refused, in appends too
    #[arg(long, value_name = "COLUMNS")]
    sorted_by: Vec<String>,
    /// A JSON object to store with the file
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
    /// Make sorted indexes smaller, for readers that know the feature `index-deltas`
    #[arg(long)]
    compact_indexes: bool,
    /// Make the key an owner key, which can grant access to the partitions of --partition-by and to column groups
    #[arg(long)]
    shared: bool,
    /// In a shared file, columns that are granted apart from the others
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
