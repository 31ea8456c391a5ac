//! The flags of `freeze` that only JAZMIN has.

use clap::Args;
use permafrost::jzm::{Codec, ColumnGroup, Index, IndexKind, Layout, PageForm, Settings};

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
    /// Each flag, and whether it was given.
    pub fn given(&self) -> [(&'static str, bool); 5] {
        [
            ("--sorted-by", !self.sorted_by.is_empty()),
            ("--metadata", self.metadata.is_some()),
            ("--compact-indexes", self.compact_indexes),
            ("--shared", self.shared),
            ("--column-group", !self.column_group.is_empty()),
        ]
    }

    pub fn settings(&self, codec: Option<Codec>, indexes: &[String], chunk_rows: Option<usize>) -> Settings {
        let layout = Layout {
            indexes: flags::split_names(indexes).iter().map(|text| parse_index(text)).collect(),
            sorted_by: flags::split_names(&self.sorted_by),
            partition_by: None,
            groups: self.column_group.clone(),
            chunk_rows,
        };
        let pages = if self.compact_indexes { PageForm::Deltas } else { PageForm::Plain };
        Settings { codec, shared: self.shared, pages, layout, metadata: self.metadata.clone() }
    }
}

pub fn codec_named(name: &str) -> Option<Codec> {
    Codec::ALL.into_iter().find(|codec| codec.name().eq_ignore_ascii_case(name))
}

/// What follows a colon is part of the name, unless it is a kind.
fn parse_index(text: &str) -> Index {
    let parts = text.rsplit_once(':').and_then(|(column, kind)| Some((column, IndexKind::named(kind)?)));
    let (column, kind) = parts.unwrap_or((text, IndexKind::Sorted));
    Index { column: column.into(), kind }
}

fn parse_group(text: &str) -> Result<ColumnGroup, &'static str> {
    let (name, columns) = text.split_once('=').ok_or("write it as NAME=COLUMN,COLUMN")?;
    Ok(ColumnGroup { name: name.into(), columns: flags::split_names(&[columns.into()]) })
}
