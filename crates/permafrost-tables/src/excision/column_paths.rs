//! Tells which columns only the rows that are gone had. A key of JSON may itself name a person.

use std::collections::HashSet;

use arrow_schema::{DataType, Field, Fields, Schema};

use crate::json::keys::OTHER;

/// The columns of some chunks, and the members inside those, each by the names that lead to it.
#[derive(Debug, Default)]
pub struct ColumnPaths(HashSet<Vec<String>>);

impl ColumnPaths {
    /// Adds those of one chunk.
    pub fn add(&mut self, chunk: &Schema) {
        self.add_fields(chunk.fields(), &[]);
    }

    fn add_fields(&mut self, fields: &Fields, outer: &[String]) {
        for field in fields {
            let path = [outer, std::slice::from_ref(field.name())].concat();
            match field.data_type() {
                DataType::Struct(members) => self.add_fields(members, &path),
                DataType::List(item) => self.add_fields(&Fields::from([item.clone()]), &path),
                _ => {}
            }
            self.0.insert(path);
        }
    }

    /// A `table`'s schema without what these chunks had, and those that are `left` lack.
    pub fn prune(&self, table: &Schema, left: &Self) -> Schema {
        // The rare keys of one chunk are columns in another.
        let gone = self.0.difference(&left.0).filter(|path| **path != [OTHER]).collect();
        Schema::new_with_metadata(without(table.fields(), &[], &gone), table.metadata().clone())
    }
}

fn without(fields: &Fields, outer: &[String], gone: &HashSet<&Vec<String>>) -> Fields {
    let prune = |field: &Field| {
        let path = [outer, std::slice::from_ref(field.name())].concat();
        let data_type = match field.data_type() {
            _ if gone.contains(&path) => return None,
            DataType::Struct(members) => DataType::Struct(without(members, &path, gone)),
            DataType::List(item) => {
                DataType::List(without(&Fields::from([item.clone()]), &path, gone).first().unwrap_or(item).clone())
            }
            other => other.clone(),
        };
        Some(field.clone().with_data_type(data_type))
    };
    fields.iter().filter_map(|field| prune(field)).collect()
}
