//! A struct whose fields, at any depth, are stored as the columns of a chunk are, and so may lean on each other.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::{DataType, Fields};
use permafrost_model::Level;

use super::parts::Flat;
use crate::v2::columns::{self, StoredColumn};
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::limits::MAX_PARENTS;
use crate::v2::schedule;
use crate::v2::wire::{Put, Reader};

/// Each level of fields within lists within fields takes much of the stack.
const MAX_DEPTH: usize = 16;
/// With fewer items, a plan saves less than the fields' lengths take.
const MIN_ITEMS: usize = 64;

/// A chunk may have hundreds of structs, and planning takes as long for few items as for many. So a field is planned
/// with one neighbour for each so many items, but with a few at least.
const ITEMS_PER_NEIGHBOUR: usize = 128;
const MIN_PANEL: usize = 8;

/// Appends each struct, as its nulls alone, and then its fields.
fn collect_columns(array: &ArrayRef, columns: &mut Vec<ArrayRef>) {
    let Some(fields) = array.as_struct_opt() else { return columns.push(array.clone()) };
    columns.push(Arc::new(StructArray::new_empty_fields(array.len(), array.nulls().cloned())));
    fields.columns().iter().for_each(|field| collect_columns(field, columns));
}

/// The types of those columns.
fn collect_types(data_type: &DataType, types: &mut Vec<DataType>) {
    let DataType::Struct(fields) = data_type else { return types.push(data_type.clone()) };
    types.push(DataType::Struct(Fields::empty()));
    fields.iter().for_each(|field| collect_types(field.data_type(), types));
}

/// Whether a type is at most `depth` deep.
fn is_shallow(data_type: &DataType, depth: usize) -> bool {
    use DataType::*;
    let fits = |inner: &DataType| is_shallow(inner, depth - 1);
    depth > 0
        && match data_type {
            Struct(fields) => fields.iter().all(|field| fits(field.data_type())),
            Union(fields, _) => fields.iter().all(|(_, field)| fits(field.data_type())),
            List(item) | LargeList(item) | ListView(item) | LargeListView(item) => fits(item.data_type()),
            FixedSizeList(item, _) | Map(item, _) | RunEndEncoded(_, item) => fits(item.data_type()),
            Dictionary(_, value) => fits(value),
            _ => true,
        }
}

/// Adds a struct to `flat` if it has fields that could lean on each other, and tells whether it did.
pub(super) fn flatten(flat: &mut Flat, array: &ArrayRef) -> Result<bool> {
    if flat.level == Level::Fast || array.len() < MIN_ITEMS || !is_shallow(array.data_type(), MAX_DEPTH) {
        return Ok(false);
    }
    let (mut types, mut arrays) = (Vec::new(), Vec::new());
    collect_types(array.data_type(), &mut types);
    if types.iter().filter(|data_type| !matches!(data_type, DataType::Struct(_))).count() < 2 {
        return Ok(false);
    }
    collect_columns(array, &mut arrays);
    let mut flats = columns::flatten(&arrays, flat.level, flat.budget)?;
    let mut bytes = vec![Encoding::Fields as u8];
    for block in columns::encode_flats(&mut flats, (array.len() / ITEMS_PER_NEIGHBOUR).max(MIN_PANEL))? {
        bytes.put_size(block.parents.len());
        block.parents.iter().for_each(|&parent| bytes.put_size(parent));
        bytes.put_sized(&block.bytes);
    }
    flat.encoded(bytes, flats.iter().map(Flat::weight).sum());
    Ok(true)
}

pub(super) fn read(reader: &mut Reader, data_type: &DataType, len: usize) -> Result<ArrayRef> {
    let has_fields = matches!(data_type, DataType::Struct(fields) if !fields.is_empty());
    ensure(has_fields && is_shallow(data_type, MAX_DEPTH), "fields belong to no struct, or nest too deep")?;
    let (mut types, mut blocks) = (Vec::new(), Vec::new());
    collect_types(data_type, &mut types);
    for _ in &types {
        let parents = (0..reader.size(MAX_PARENTS)?).map(|_| reader.size(types.len())).collect::<Result<Vec<_>>>()?;
        blocks.push((parents, reader.sized()?));
    }
    let stored =
        blocks.iter().zip(&types).map(|((parents, bytes), data_type)| StoredColumn { bytes, parents, data_type });
    let decoded = schedule::decode(&stored.map(Some).collect::<Vec<_>>(), len, reader.budget)?;
    assemble(data_type, &mut decoded.into_iter().flatten().map(|column| column.array))
}

/// The inverse of [`collect_columns`].
fn assemble(data_type: &DataType, columns: &mut impl Iterator<Item = ArrayRef>) -> Result<ArrayRef> {
    let own = columns.next().ok_or(CodecError::Malformed("a field is missing"))?;
    let DataType::Struct(fields) = data_type else { return Ok(own) };
    let members = fields.iter().map(|field| assemble(field.data_type(), columns)).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), members, own.nulls().cloned(), own.len())?))
}
