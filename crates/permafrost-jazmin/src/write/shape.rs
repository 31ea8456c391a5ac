//! A table's layout, checked against its columns.

use arrow_schema::Schema;
use permafrost_model::{Result, find_column};

use super::Layout;
use crate::layout::EVERYONE;
use crate::layout::catalog::Kind;
use crate::locks::vault::Vault;
use crate::read::StoredTable;
use crate::values::column::Column;
use crate::{IndexKind, JazminError};

const MAX_GROUP_NAME_BYTES: usize = 64;

/// Columns are named by their position.
pub struct Shape {
    pub columns: Vec<Column>,
    /// The default group comes first, unless it has no column.
    pub groups: Vec<Group>,
    pub sorted_by: Vec<usize>,
    pub partition_by: Option<usize>,
    pub indexes: Vec<(usize, IndexKind)>,
    pub chunk_rows: Option<usize>,
}

pub struct Group {
    pub name: String,
    pub columns: Vec<usize>,
}

impl Group {
    pub fn is_restricted(&self) -> bool {
        self.name != EVERYONE
    }
}

impl Shape {
    pub fn new(columns: Vec<Column>, layout: &Layout, vault: &Vault) -> Result<Self> {
        if !vault.is_shared() && (layout.partition_by.is_some() || !layout.groups.is_empty()) {
            return Err(JazminError::NotShared.into());
        }
        let named = columns.iter().map(|column| column.stored.as_ref().clone().with_name(&column.definition.name));
        let schema = Schema::new(named.collect::<Vec<_>>());
        let mut is_restricted = vec![false; columns.len()];
        let find = |name: &String, fits: &dyn Fn(usize) -> bool, problem| -> Result<usize> {
            let position = Some(find_column(&schema, name)?).filter(|&position| fits(position));
            Ok(position.ok_or_else(|| JazminError::BadLayout { column: name.clone(), problem })?)
        };

        let mut groups = Vec::<Group>::new();
        for group in &layout.groups {
            if !is_group_name(&group.name) || groups.iter().any(|other| other.name == group.name) {
                return Err(JazminError::BadGroup(group.name.clone()).into());
            }
            let mut members = Vec::new();
            for name in &group.columns {
                let position = find(name, &|position| !is_restricted[position], "is in two column groups")?;
                is_restricted[position] = true;
                members.push(position);
            }
            members.sort_unstable();
            groups.push(Group { name: group.name.clone(), columns: members });
        }
        let open: Vec<usize> = (0..columns.len()).filter(|&position| !is_restricted[position]).collect();
        if !open.is_empty() || groups.is_empty() {
            groups.insert(0, Group { name: EVERYONE.into(), columns: open });
        }

        let kind = |position: usize| columns[position].kind;
        let sorted_by = layout.sorted_by.iter().map(|name| {
            find(
                name,
                &|at| kind(at).is_ordered() && !is_restricted[at],
                "must have an order and be in no column group, to sort by it",
            )
        });
        let partition_by = layout.partition_by.as_ref().map(|name| {
            let fits = |at| matches!(kind(at), Kind::String | Kind::Int) && !is_restricted[at];
            find(name, &fits, "must hold text or integers and be in no column group, to partition by it")
        });
        let mut indexes = Vec::new();
        for index in &layout.indexes {
            let position = match index.kind {
                IndexKind::Sorted => {
                    find(&index.column, &|at| kind(at).is_ordered(), "has no order, so it takes no sorted index")
                }
                IndexKind::Trigram => {
                    find(&index.column, &|at| kind(at) == Kind::String, "is not text, so it takes no trigram index")
                }
            };
            indexes.extend(Some((position?, index.kind)).filter(|index| !indexes.contains(index)));
        }
        let (sorted_by, partition_by) = (sorted_by.collect::<Result<_>>()?, partition_by.transpose()?);
        Ok(Self { columns, groups, sorted_by, partition_by, indexes, chunk_rows: layout.chunk_rows })
    }

    /// An append must write a part for each group that the table lists, in its order, empty ones included.
    pub fn with_groups_of(mut self, table: &StoredTable) -> Self {
        self.groups =
            table.entry().groups.iter().map(|group| Group { name: group.name.clone(), columns: Vec::new() }).collect();
        table.places.iter().enumerate().for_each(|(column, (group, _))| self.groups[*group].columns.push(column));
        self
    }

    pub fn with_chunk_rows(self, chunk_rows: Option<usize>) -> Self {
        Self { chunk_rows, ..self }
    }

    pub fn name(&self, column: usize) -> String {
        self.columns[column].definition.name.clone()
    }
}

fn is_group_name(name: &str) -> bool {
    (1..=MAX_GROUP_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
