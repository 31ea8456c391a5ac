//! One table's columns and indexes, as far as a key sees them.

use std::sync::{Arc, OnceLock};

use arrow_schema::{Schema, SchemaRef};
use permafrost_model::Result;

use super::cached;
use super::listing::Listing;
use super::sections::Sections;
use crate::error::ensure;
use crate::layout::catalog::{Definitions, Header, IndexEntry, OwnerCatalog, TableEntry};
use crate::layout::section::{Lock, SectionId};
use crate::layout::{EVERYONE, NESTED_COLUMNS};
use crate::values::column::{Column, are_distinct};
use crate::{ColumnGroup, Index, IndexKind, Layout};

pub struct StoredTable {
    pub number: usize,
    pub header: Arc<Header>,
    /// The visible columns, in the order of their positions.
    pub columns: Vec<Column>,
    /// For each visible column, its group and its stream's place in that group's parts.
    pub places: Vec<(usize, usize)>,
    /// The number of visible columns in each group.
    pub group_sizes: Vec<usize>,
    pub chunk_schema: SchemaRef,
    listing: OnceLock<Listing>,
    indexes: OnceLock<Vec<IndexEntry>>,
}

impl StoredTable {
    /// `is_typed` says whether the Arrow fields in the columns' notes still hold.
    pub fn open(sections: &Sections, header: Arc<Header>, number: usize, is_typed: bool) -> Result<Self> {
        let entry = &header.tables[number];
        let (mut found, mut group_sizes) = (Vec::new(), Vec::new());
        for (at, group) in entry.groups.iter().enumerate() {
            let mut definitions = match &group.definitions {
                _ if !sections.vault.sees(&Lock::Columns(group.name.clone())) => Vec::new(),
                Some(section) => {
                    sections.message::<Definitions>(&SectionId::columns(number, &group.name), section)?.columns
                }
                None => group.columns.clone(),
            };
            definitions.sort_by_key(|definition| definition.position);
            group_sizes.push(definitions.len());
            for (stream, definition) in definitions.iter().enumerate() {
                let column = Column::read(definition)?;
                found.push((if column.is_typed() && !is_typed { column.untyped()? } else { column }, (at, stream)));
            }
        }
        found.sort_by_key(|(column, _)| column.definition.position);
        let (columns, places): (Vec<Column>, _) = found.into_iter().unzip();
        let positions = columns.iter().map(|column| column.definition.position).chain([entry.column_count]);
        let is_sound = positions.is_sorted_by(|a, b| a < b)
            && (columns.len() == entry.column_count as usize || !sections.vault.sees(&Lock::Owner))
            && are_distinct(columns.iter().map(|column| &column.definition.name));
        ensure(is_sound, "a table's columns repeat or are missing")?;
        let is_flat = columns.iter().all(|column| column.children.is_empty());
        ensure(
            is_flat || header.reader_features.iter().any(|name| name == NESTED_COLUMNS),
            "a nested column is not announced",
        )?;
        ensure(entry.deleted_rows <= entry.rows, "a table has more deleted rows than rows")?;
        let chunk_schema = Schema::new(columns.iter().map(Column::chunk_field).collect::<Vec<_>>()).into();
        Ok(Self {
            number,
            header,
            columns,
            places,
            group_sizes,
            chunk_schema,
            listing: OnceLock::new(),
            indexes: OnceLock::new(),
        })
    }

    pub fn entry(&self) -> &TableEntry {
        &self.header.tables[self.number]
    }

    /// The rows that are not deleted, hidden ones included.
    pub fn live_rows(&self) -> u64 {
        self.entry().rows - self.entry().deleted_rows
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.definition.name == name)
    }

    pub fn listing(&self, sections: &Sections) -> Result<&Listing> {
        cached(&self.listing, || Listing::load(self, sections))
    }

    /// Every segment of every index. An access key has none.
    pub fn indexes(&self, sections: &Sections) -> Result<&[IndexEntry]> {
        let Some(sharing) = &self.header.sharing else { return Ok(&self.entry().indexes) };
        let Some(section) = sharing.catalog.as_ref().filter(|_| sections.vault.sees(&Lock::Owner)) else {
            return Ok(&[]);
        };
        let load = || {
            let OwnerCatalog { tables } = sections.message(&SectionId::owner_catalog(), section)?;
            Ok(tables
                .into_iter()
                .filter(|table| table.table as usize == self.number)
                .flat_map(|table| table.indexes)
                .collect())
        };
        cached(&self.indexes, load).map(Vec::as_slice)
    }

    pub fn layout(&self, sections: &Sections) -> Result<Layout> {
        let (entry, mut indexes) = (self.entry(), Vec::new());
        for index in self.indexes(sections)? {
            let index = IndexKind::named(&index.kind).map(|kind| Index { column: index.column.clone(), kind });
            indexes.extend(index.filter(|index| !indexes.contains(index)));
        }
        let mut groups: Vec<_> =
            entry.groups.iter().map(|group| ColumnGroup { name: group.name.clone(), columns: Vec::new() }).collect();
        for (column, (group, _)) in self.columns.iter().zip(&self.places) {
            groups[*group].columns.push(column.definition.name.clone());
        }
        groups.retain(|group| group.name != EVERYONE && !group.columns.is_empty());
        let partition_by = Some(entry.partition_by.clone()).filter(|name| !name.is_empty());
        let sorted_by = entry.sorted_by.iter().take_while(|name| self.position_of(name).is_some()).cloned().collect();
        Ok(Layout { indexes, sorted_by, partition_by, groups, chunk_rows: None })
    }
}
