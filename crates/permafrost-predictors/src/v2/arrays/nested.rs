//! Types that hold other arrays. Each `flatten_` function has its inverse beside it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    AnyDictionaryArray, Array, ArrayRef, DictionaryArray, FixedSizeListArray, GenericListArray, GenericListViewArray,
    MapArray, OffsetSizeTrait, StructArray, UnionArray, downcast_integer, make_array,
};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef, Fields, UnionFields, UnionMode};

use super::build::{Builder, Slots};
use super::fixed::{self, narrow};
use super::parts::Flat;
use super::selection::Selection;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::numbers::read_detached;
use crate::v2::text::offsets_of;

pub(super) fn flatten_list<O: ArrowNativeType>(
    flat: &mut Flat,
    offsets: &[O],
    items: &dyn Array,
    valid: &Selection,
) -> Result<()> {
    let length = |position: usize| (offsets[position + 1].as_usize() - offsets[position].as_usize()) as i64;
    flat.numbers(valid.positions().map(length).collect::<Vec<_>>());
    flat.array(items, &valid.children(offsets))
}

fn build_items<O: OffsetSizeTrait>(
    builder: &mut Builder,
    item: &FieldRef,
    slots: &Slots,
) -> Result<(OffsetBuffer<O>, ArrayRef)> {
    let offsets = offsets_of::<O>(&builder.numbers(slots)?)?;
    let items = builder.items(item.data_type(), &offsets)?;
    Ok((offsets, items))
}

pub(super) fn build_list<O: OffsetSizeTrait>(builder: &mut Builder, item: &FieldRef, slots: Slots) -> Result<ArrayRef> {
    let (offsets, items) = build_items::<O>(builder, item, &slots)?;
    Ok(Arc::new(GenericListArray::try_new(item.clone(), offsets, items, slots.nulls)?))
}

pub(super) fn build_map(builder: &mut Builder, entry: &FieldRef, sorted: bool, slots: Slots) -> Result<ArrayRef> {
    let (offsets, entries) = build_items(builder, entry, &slots)?;
    let entries =
        entries.as_struct_opt().ok_or_else(|| CodecError::InvalidType(DataType::Map(entry.clone(), sorted)))?;
    Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries.clone(), slots.nulls, sorted)?))
}

/// Views may overlap, so the span of items that they cover is stored once.
pub(super) fn flatten_list_view<O: OffsetSizeTrait>(
    flat: &mut Flat,
    lists: &GenericListViewArray<O>,
    valid: &Selection,
) -> Result<()> {
    let view = |position: usize| (lists.offsets()[position].as_usize(), lists.sizes()[position].as_usize());
    let filled = || valid.positions().map(view).filter(|&(_, size)| size > 0);
    let start = filled().map(|(offset, _)| offset).min().unwrap_or(0);
    let end = filled().map(|(offset, size)| offset + size).max().unwrap_or(0);
    flat.numbers(valid.gather(lists.sizes(), |size| size.as_usize() as i64));
    flat.numbers(valid.gather(lists.offsets(), |offset| (offset.as_usize().clamp(start, end) - start) as i64));
    flat.size(end - start);
    flat.array(lists.values(), &std::iter::once(start..end).collect())
}

pub(super) fn build_list_view<O: OffsetSizeTrait>(
    builder: &mut Builder,
    item: &FieldRef,
    slots: Slots,
) -> Result<ArrayRef> {
    let (sizes, offsets) = (builder.numbers(&slots)?, builder.numbers(&slots)?);
    let count = builder.reader.size(i32::MAX as usize)?;
    ensure(sizes.iter().chain(&offsets).all(|&number| number as u64 <= count as u64), "a list is out of range")?;
    let items = builder.array(item.data_type(), count)?;
    let [sizes, offsets] = [sizes, offsets].map(|all| all.iter().map(|&number| O::usize_as(number as usize)).collect());
    Ok(Arc::new(GenericListViewArray::<O>::try_new(item.clone(), offsets, sizes, items, slots.nulls)?))
}

pub(super) fn flatten_fixed_list(flat: &mut Flat, lists: &FixedSizeListArray, selected: &Selection) -> Result<()> {
    let size = lists.value_length() as usize;
    flat.array(lists.values(), &selected.ranges().map(|range| range.start * size..range.end * size).collect())
}

pub(super) fn build_fixed_list(builder: &mut Builder, item: &FieldRef, size: i32, slots: Slots) -> Result<ArrayRef> {
    let invalid = |_| CodecError::InvalidType(DataType::FixedSizeList(item.clone(), size));
    let items = builder.array(item.data_type(), slots.len.saturating_mul(size.try_into().map_err(invalid)?))?;
    Ok(Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), size, items, slots.nulls, slots.len)?))
}

pub(super) fn build_struct(builder: &mut Builder, fields: &Fields, slots: Slots) -> Result<ArrayRef> {
    let columns = fields.iter().map(|field| builder.array(field.data_type(), slots.len)).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), columns, slots.nulls, slots.len)?))
}

pub(super) fn flatten_union(flat: &mut Flat, union: &UnionArray, selected: &Selection) -> Result<()> {
    flat.numbers(selected.gather(union.type_ids(), i64::from));
    for (id, _) in union.fields().iter() {
        let dense = union.offsets().map(|offsets| {
            let members = selected.positions().filter(|&position| union.type_id(position) == id);
            members.map(|position| offsets[position] as usize..offsets[position] as usize + 1).collect()
        });
        flat.array(union.child(id), dense.as_ref().unwrap_or(selected))?;
    }
    Ok(())
}

pub(super) fn build_union(
    builder: &mut Builder,
    fields: &UnionFields,
    mode: UnionMode,
    slots: Slots,
) -> Result<ArrayRef> {
    if fields.iter().any(|(id, _)| id < 0) {
        return Err(CodecError::InvalidType(DataType::Union(fields.clone(), mode)));
    }
    let ids = narrow::<i8>(&builder.numbers(&slots)?)?;
    let mut counts = [0; 256];
    let next_offset = |&id: &i8| {
        counts[usize::from(id as u8)] += 1;
        counts[usize::from(id as u8)] - 1
    };
    let offsets = (mode == UnionMode::Dense).then(|| ids.iter().map(next_offset).collect());
    let child = |(id, field): (i8, &FieldRef)| {
        builder.array(field.data_type(), if offsets.is_some() { counts[id as usize] as usize } else { slots.len })
    };
    let children = fields.iter().map(child).collect::<Result<_>>()?;
    Ok(Arc::new(UnionArray::try_new(fields.clone(), ids, offsets, children)?))
}

pub(super) fn flatten_dictionary(flat: &mut Flat, array: &dyn AnyDictionaryArray, valid: &Selection) -> Result<()> {
    fixed::flatten(flat, array.keys(), valid)?;
    flat.size(array.values().len());
    flat.begin_entries();
    flat.array(array.values(), &Selection::all(array.values().len()))
}

pub(super) fn build_dictionary(
    builder: &mut Builder,
    key: &DataType,
    value: &DataType,
    slots: Slots,
) -> Result<ArrayRef> {
    if !key.is_dictionary_key_type() {
        return Err(CodecError::InvalidType(DataType::Dictionary(key.clone().into(), value.clone().into())));
    }
    let (numbers, count) = (builder.numbers(&slots)?, builder.reader.size(usize::MAX)?);
    let values = builder.entries(value, count, &numbers, &slots)?;
    let keys = fixed::join(key, &slots, || Ok(numbers.clone()))?;
    macro_rules! dictionary {
        ($key:ty) => {
            Ok(Arc::new(DictionaryArray::try_new(keys.as_primitive::<$key>().clone(), values)?))
        };
    }
    downcast_integer! {
        key => (dictionary),
        _ => Err(CodecError::InvalidType(DataType::Dictionary(key.clone().into(), value.clone().into()))),
    }
}

pub(super) fn flatten_runs(flat: &mut Flat, array: &dyn Array, selected: &Selection) -> Result<()> {
    let data = array.to_data();
    let (ends, values) = (&data.child_data()[0], make_array(data.child_data()[1].clone()));
    let ends = fixed::split(ends, &Selection::all(ends.len()))?.swap_remove(0);
    let (mut lengths, mut runs) = (Vec::new(), Selection::default());
    for range in selected.ranges() {
        let (mut start, end) = ((data.offset() + range.start) as i64, (data.offset() + range.end) as i64);
        let mut run = ends.partition_point(|&run_end| run_end <= start);
        while start < end {
            lengths.push(ends[run].min(end) - start);
            runs.push(run..run + 1);
            (start, run) = (ends[run], run + 1);
        }
    }
    flat.size(lengths.len());
    flat.detached_numbers(lengths);
    flat.array(&values, &runs)
}

pub(super) fn build_runs(builder: &mut Builder, end: &FieldRef, value: &FieldRef, slots: Slots) -> Result<ArrayRef> {
    let data_type = DataType::RunEndEncoded(end.clone(), value.clone());
    if !end.data_type().is_run_ends_type() {
        return Err(CodecError::InvalidType(data_type));
    }
    let runs = Slots { len: builder.reader.size(slots.len)?, nulls: None };
    let offsets = offsets_of::<i64>(&read_detached(builder.reader, runs.len)?)?;
    ensure(offsets[runs.len] as usize == slots.len, "the runs do not cover the array")?;
    let ends = fixed::join(end.data_type(), &runs, || Ok(offsets.inner().slice(1, runs.len)))?;
    let children = vec![ends.to_data(), builder.array(value.data_type(), runs.len)?.to_data()];
    Ok(make_array(ArrayData::builder(data_type).len(slots.len).child_data(children).build()?))
}
