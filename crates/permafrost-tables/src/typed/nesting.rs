//! The children of nested types and arrays, in the order that `ArrayData` keeps them.

use std::sync::Arc;

use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field};

/// The same type with each child field changed. A dictionary's values count as a child with no name.
pub(crate) fn map_children(data_type: &DataType, mut change: impl FnMut(&Field) -> Field) -> DataType {
    use DataType::*;
    let mut child = |field: &Field| Arc::new(change(field));
    match data_type {
        List(item) => List(child(item)),
        LargeList(item) => LargeList(child(item)),
        ListView(item) => ListView(child(item)),
        LargeListView(item) => LargeListView(child(item)),
        FixedSizeList(item, length) => FixedSizeList(child(item), *length),
        Map(entries, sorted) => Map(child(entries), *sorted),
        Struct(fields) => Struct(fields.iter().map(|field| child(field)).collect()),
        Union(fields, mode) => Union(fields.iter().map(|(id, field)| (id, child(field))).collect(), *mode),
        RunEndEncoded(ends, values) => RunEndEncoded(child(ends), child(values)),
        Dictionary(key, values) => {
            Dictionary(key.clone(), Box::new(child(&Field::new("", (**values).clone(), true)).data_type().clone()))
        }
        _ => data_type.clone(),
    }
}

pub(super) fn child_types(data_type: &DataType) -> Vec<DataType> {
    let mut types = Vec::new();
    map_children(data_type, |field| {
        types.push(field.data_type().clone());
        field.clone()
    });
    types
}

/// The same array around other children, whose types may differ.
pub(super) fn with_children(data: ArrayData, children: Vec<ArrayData>) -> Result<ArrayData, ArrowError> {
    let mut types = children.iter().map(ArrayData::data_type);
    let retype = |field: &Field| field.clone().with_data_type(types.next().unwrap_or(field.data_type()).clone());
    let data_type = map_children(data.data_type(), retype);
    data.into_builder().data_type(data_type).child_data(children).build()
}
