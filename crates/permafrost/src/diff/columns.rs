//! Pairs up the columns of two tables.

use std::collections::HashSet;
use std::fmt;

use arrow_schema::{DataType, SchemaRef};
use permafrost_model::{Result, find_column, locate_columns};

use super::{Change, Side};
use crate::tree::is_from_path;
use crate::{CollectionTable, OperationError, Scan};

/// A column that one side lacks, or has in another type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnChange {
    /// Its name.
    pub name: String,
    /// Its type on the old side.
    pub old: Option<DataType>,
    /// Its type on the new side.
    pub new: Option<DataType>,
}

/// What is read and compared. Columns go by their positions in the one schema that both scans have.
pub(super) struct Plan {
    pub(super) scans: [Scan; 2],
    /// About how large the source of the largest chunk is.
    pub(super) chunk_bytes: u64,
    /// Empty where whole rows are compared.
    pub(super) key: Vec<usize>,
    /// The other columns, and whether each side has them.
    pub(super) others: Vec<(usize, [bool; 2])>,
    pub(super) changes: Vec<ColumnChange>,
}

impl Plan {
    pub(super) fn new(sides: &[Side; 2], tables: [CollectionTable; 2], key: &[String]) -> Result<Self> {
        let own_schemas = tables.each_ref().map(CollectionTable::schema);
        let (tables, joined) = CollectionTable::in_common_types(tables)?;
        let scans = [tables[0].scan(&sides[0].query())?, tables[1].scan(&sides[1].query())?];
        let types_of = |side: usize| {
            let lacking = sides[side].source.as_ref().map(|_| lacking(&tables[side], &scans[side], &joined));
            let lacking = lacking.transpose()?.unwrap_or_default();
            let positions = locate_columns(&joined, &own_schemas[side]).into_iter().enumerate();
            let types = positions.map(|(column, own)| {
                Some(own_schemas[side].field(own?).data_type()).filter(|_| !lacking.contains(&column))
            });
            Ok::<_, permafrost_model::Error>(Vec::from_iter(types))
        };
        let (old, new) = (types_of(0)?, types_of(1)?);

        let mut plan = Self {
            chunk_bytes: tables
                .iter()
                .flat_map(|table| table.outlines.iter())
                .map(|own| own.chunk_bytes)
                .max()
                .unwrap_or(0),
            key: Vec::new(),
            others: Vec::new(),
            changes: Vec::new(),
            scans,
        };
        for name in key {
            let column = find_column(&joined, name)?;
            if old[column].is_none() != new[column].is_none() {
                let side = if old[column].is_none() { "old" } else { "new" };
                return Err(OperationError::KeyOnOneSide { column: name.clone(), side }.into());
            }
            plan.key.extend(Some(column).filter(|column| !plan.key.contains(column)));
        }
        let has_source = sides.iter().any(|side| side.source.is_some());
        for (column, field) in joined.fields().iter().enumerate() {
            // The keys in the paths of two snapshots are what tells them apart, and are in neither.
            if has_source && is_from_path(field) {
                continue;
            }
            let (old, new) = (old[column], new[column]);
            if old != new {
                plan.changes.push(ColumnChange { name: field.name().clone(), old: old.cloned(), new: new.cloned() });
            }
            if !plan.key.contains(&column) {
                // A column that neither has by name may still be made for both, as that of a range index is.
                plan.others.push((column, [old.is_some() || new.is_none(), new.is_some() || old.is_none()]));
            }
        }
        let sides_with_rows = plan.scans.iter().filter(|scan| scan.task_count() > 0).count();
        let is_comparable = sides_with_rows == 0 || (sides_with_rows == 1 && !plan.others.is_empty());
        if plan.key.is_empty() && plan.shared().is_empty() && !is_comparable {
            return Err(OperationError::NothingToCompare.into());
        }
        Ok(plan)
    }

    /// The columns that both sides have, without the key.
    pub(super) fn shared(&self) -> Vec<usize> {
        self.others.iter().filter(|(_, sides)| *sides == [true; 2]).map(|(column, _)| *column).collect()
    }
}

/// The columns of a table that only its other sources have.
fn lacking(table: &CollectionTable, scan: &Scan, joined: &SchemaRef) -> Result<HashSet<usize>> {
    let needed = scan.needed_chunks()?;
    let mut lacking = HashSet::from_iter((0..joined.fields().len()).filter(|_| !needed.is_empty()));
    for chunks in needed.chunk_by(|(a, _), (b, _)| a == b) {
        let reader = table.outlines[chunks[0].0].open()?.widened(joined);
        for &(_, chunk) in chunks {
            let conformer = reader.chunk(chunk)?.conformer;
            lacking.retain(|&column| {
                !is_from_path(joined.field(column)) && conformer.projection(&[column]).columns.is_empty()
            });
        }
    }
    Ok(lacking)
}

impl ColumnChange {
    /// [`Change::Changed`] if both sides have it.
    pub fn change(&self) -> Change {
        Change::between(self.old.as_ref(), self.new.as_ref())
    }
}

impl fmt::Display for ColumnChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.old, &self.new) {
            (Some(old), Some(new)) => write!(f, "column {:?} was {old}, and is {new}", self.name),
            _ => write!(f, "column {:?} was {}, so it is not compared", self.name, self.change().name()),
        }
    }
}
