//! Walking an Arrow schema and a Parquet schema side by side. Their leaves correspond in order.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::logical::Annotation;
use crate::typed::nesting::map_children;

/// The same fields with each leaf changed. A dictionary or run of values is one leaf, seen as its values' type.
pub(super) fn map_leaves(fields: &Fields, mut change: impl FnMut(Field) -> Field) -> Fields {
    fields.iter().map(|field| map_field(field, &mut change)).collect()
}

fn map_field(field: &Field, change: &mut dyn FnMut(Field) -> Field) -> Field {
    let retyped = |data_type| field.clone().with_data_type(data_type);
    match field.data_type() {
        DataType::Dictionary(key, values) => {
            let leaf = map_field(&retyped((**values).clone()), change);
            let data_type = DataType::Dictionary(key.clone(), Box::new(leaf.data_type().clone()));
            leaf.with_data_type(data_type)
        }
        DataType::RunEndEncoded(_, values) => map_field(&retyped(values.data_type().clone()), change),
        nested if nested.is_nested() => retyped(map_children(nested, |child| map_field(child, change))),
        _ => change(field.clone()),
    }
}

pub(super) fn leaves(fields: &Fields) -> Vec<Field> {
    let mut leaves = Vec::new();
    map_leaves(fields, |leaf| {
        leaves.push(leaf.clone());
        leaf
    });
    leaves
}

/// The same fields, with no claim that a dictionary's order is a ranking unless its values' type `keeps_order`.
/// Where the library builds a dictionary anew, it orders the values by their first appearance.
pub(super) fn unranked(fields: &Fields, keeps_order: fn(&DataType) -> bool) -> Fields {
    fn unrank(field: &Field, keeps_order: fn(&DataType) -> bool) -> Field {
        let field = field.clone().with_data_type(map_children(field.data_type(), |child| unrank(child, keeps_order)));
        match field.data_type() {
            DataType::Dictionary(_, values) if !keeps_order(values) => field.with_dict_is_ordered(false),
            _ => field,
        }
    }
    fields.iter().map(|field| unrank(field, keeps_order)).collect()
}

/// The same schema with other annotations, where they are given: one for each top-level group, and one for each leaf.
pub(super) fn annotated(
    schema: &SchemaDescriptor,
    groups: impl IntoIterator<Item = Option<Annotation>>,
    leaves: impl IntoIterator<Item = Option<Annotation>>,
) -> Result<SchemaDescriptor> {
    let (root, mut groups, mut leaves) = (schema.root_schema(), groups.into_iter(), leaves.into_iter());
    let columns = root.get_fields().iter().map(|column| annotate(column, groups.next().flatten(), &mut leaves));
    let root = Type::group_type_builder(root.name()).with_fields(columns.collect::<Result<_>>()?).build()?;
    Ok(SchemaDescriptor::new(Arc::new(root)))
}

fn annotate(
    node: &TypePtr,
    own: Option<Annotation>,
    leaves: &mut dyn Iterator<Item = Option<Annotation>>,
) -> Result<TypePtr> {
    let info = node.get_basic_info();
    let id = info.has_id().then(|| info.id());
    Ok(Arc::new(match &**node {
        Type::PrimitiveType { physical_type, type_length, .. } => {
            let Some((logical, converted)) = leaves.next().flatten() else { return Ok(node.clone()) };
            Type::primitive_type_builder(info.name(), *physical_type)
                .with_repetition(info.repetition())
                .with_length(*type_length)
                .with_id(id)
                .with_logical_type(logical)
                .with_converted_type(converted)
                .build()?
        }
        Type::GroupType { fields, .. } => {
            let (logical, converted) = own.unwrap_or((info.logical_type_ref().cloned(), info.converted_type()));
            Type::group_type_builder(info.name())
                .with_repetition(info.repetition())
                .with_fields(fields.iter().map(|child| annotate(child, None, leaves)).collect::<Result<_>>()?)
                .with_id(id)
                .with_logical_type(logical)
                .with_converted_type(converted)
                .build()?
        }
    }))
}
