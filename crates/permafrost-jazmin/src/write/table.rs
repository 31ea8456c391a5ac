//! The catalog entry of one table while its version is being written.

use std::collections::{BTreeMap, BTreeSet};

use permafrost_model::Result;

use super::output::Output;
use super::shape::{self, Shape};
use crate::IndexKind;
use crate::layout::catalog::{Definitions, Group, IndexEntry, Partition, TableEntry};
use crate::layout::section::SectionId;
use crate::read::{Contents, StoredTable};
use crate::values::column::Column;

pub struct TableDraft {
    pub number: usize,
    /// Without the indexes, and without what is in `added` and `deleted`.
    pub entry: TableEntry,
    pub indexes: Vec<IndexEntry>,
    /// The directories that this version adds, once it has been given its rows.
    pub added: Option<Vec<Partition>>,
    /// Every deleted row, where this version deletes some.
    pub deleted: Option<BTreeSet<u64>>,
    pub is_nested: bool,
    pub is_typed: bool,
    /// The number of directories that each partition had before.
    pub directories: BTreeMap<Vec<u8>, usize>,
}

impl TableDraft {
    pub fn start(number: usize, name: &str, shape: &Shape, output: &mut Output) -> Result<Self> {
        let groups = shape.groups.iter().map(|group| define(number, group, shape, output)).collect::<Result<_>>()?;
        let entry = TableEntry {
            name: name.into(),
            column_count: shape.columns.len() as u32,
            groups,
            sorted_by: shape.sorted_by.iter().map(|&column| shape.name(column)).collect(),
            partition_by: shape.partition_by.map(|column| shape.name(column)).unwrap_or_default(),
            ..TableEntry::default()
        };
        Ok(Self {
            number,
            entry,
            indexes: Vec::new(),
            added: None,
            deleted: None,
            is_nested: shape.columns.iter().any(Column::is_nested),
            is_typed: shape.columns.iter().any(Column::is_typed),
            directories: BTreeMap::new(),
        })
    }

    pub fn resume(table: &StoredTable, contents: &Contents) -> Result<Self> {
        let partitions = &table.listing(&contents.sections)?.partitions;
        // An index of an unknown kind cannot be kept up to date.
        let indexes = table.indexes(&contents.sections)?.iter().filter(|index| IndexKind::named(&index.kind).is_some());
        Ok(Self {
            number: table.number,
            entry: TableEntry { indexes: Vec::new(), ..table.entry().clone() },
            indexes: indexes.cloned().collect(),
            added: None,
            deleted: None,
            is_typed: table.columns.iter().any(Column::is_typed),
            is_nested: table.columns.iter().any(Column::is_nested),
            directories: partitions.iter().map(|(id, directories)| (id.clone(), directories.len())).collect(),
        })
    }

    /// Defines anew the groups in which a column is no longer as it was `before`.
    pub fn redefine(&mut self, before: &[Column], shape: &Shape, output: &mut Output) -> Result<()> {
        for (listed, group) in self.entry.groups.iter_mut().zip(&shape.groups) {
            if group.columns.iter().any(|&at| before[at].field != shape.columns[at].field) {
                *listed = define(self.number, group, shape, output)?;
            }
        }
        Ok(())
    }
}

/// A group's entry in the header. The columns of a restricted group go into a section of their own.
fn define(table: usize, group: &shape::Group, shape: &Shape, output: &mut Output) -> Result<Group> {
    let columns: Vec<_> = group.columns.iter().map(|&column| shape.columns[column].definition.clone()).collect();
    let (name, column_count) = (group.name.clone(), columns.len() as u32);
    if !group.is_restricted() {
        return Ok(Group { name, columns, ..Group::default() });
    }
    let definitions = output.message(&SectionId::columns(table, &name), &Definitions { columns })?;
    Ok(Group { name, column_count, definitions: Some(definitions), columns: Vec::new() })
}
