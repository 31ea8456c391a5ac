//! String and binary types: each value becomes a cell.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteArrayType;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BinaryViewArray, FixedSizeBinaryArray, GenericByteArray, LargeBinaryArray,
    LargeStringArray, StringArray, StringViewArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;

use super::build::{Builder, Slots};
use super::parts::Flat;
use super::selection::Selection;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::text::{Cells, CellsBuilder, offsets_of};

pub(super) fn flatten(flat: &mut Flat, array: &dyn Array, valid: &Selection) -> Result<()> {
    if let DataType::FixedSizeBinary(width) = array.data_type() {
        flat.budget.spend_bytes(array.null_count().saturating_mul(*width as usize))?;
    }
    let shared = match array.data_type() {
        DataType::Utf8 => share(array.as_string::<i32>(), valid),
        DataType::Binary => share(array.as_binary::<i32>(), valid),
        DataType::LargeUtf8 => share_large(array.as_string::<i64>(), valid),
        _ => None,
    };
    let cells = match shared {
        Some(cells) => flat.budget.spend_text(cells.bytes().len()).map(|()| cells)?,
        None => {
            let cell = cell_getter(array).ok_or_else(|| CodecError::InvalidType(array.data_type().clone()))?;
            let length = valid.positions().map(|position| cell(position).len()).sum();
            flat.budget.spend_text(length)?;
            let mut cells = CellsBuilder::with_capacity(valid.len(), length);
            for position in valid.positions() {
                cells.data.extend_from_slice(cell(position));
                cells.end_cell();
            }
            cells.finish()
        }
    };
    flat.text(cells);
    Ok(())
}

/// The cells without a copy of their bytes, if those lie end to end.
fn share<T: ByteArrayType<Offset = i32>>(array: &GenericByteArray<T>, valid: &Selection) -> Option<Cells> {
    let offsets = array.offsets();
    if let Some(range) = valid.contiguous() {
        return Some(Cells::new(offsets.slice(range.start, range.len()), array.values().clone()));
    }
    let mut ends = vec![offsets[valid.positions().next()?]];
    for range in valid.ranges() {
        if ends.last() != Some(&offsets[range.start]) {
            return None;
        }
        ends.extend_from_slice(&offsets[range.start + 1..=range.end]);
    }
    Some(Cells::new(OffsetBuffer::new(ends.into()), array.values().clone()))
}

/// The same for the long offsets that pandas uses, where the array's own bytes are few enough for short ones.
fn share_large(array: &LargeStringArray, valid: &Selection) -> Option<Cells> {
    let range = valid.contiguous()?;
    let offsets = &array.offsets()[range.start..=range.end];
    let length = i32::try_from(offsets[range.len()] - offsets[0]).ok()?;
    let short = offsets.iter().map(|offset| (offset - offsets[0]) as i32).collect();
    Some(Cells::new(OffsetBuffer::new(short), array.values().slice_with_length(offsets[0] as usize, length as usize)))
}

pub(crate) type CellGetter<'a> = Box<dyn Fn(usize) -> &'a [u8] + Send + Sync + 'a>;

/// Gives each row's cell of a column of text, or of a dictionary of text. A null is empty.
pub(crate) fn text_of_rows(array: &dyn Array) -> Option<CellGetter<'_>> {
    let Some(dictionary) = array.as_any_dictionary_opt() else {
        let (cell, nulls) = (cell_getter(array)?, array.nulls());
        return Some(Box::new(move |row| if nulls.is_some_and(|nulls| nulls.is_null(row)) { &[] } else { cell(row) }));
    };
    let cell = text_of_rows(dictionary.values())?;
    let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
    Some(Box::new(move |row| if array.is_null(row) { &[] } else { cell(keys[row]) }))
}

/// Gives the bytes at a position of any string or binary array.
fn cell_getter(array: &dyn Array) -> Option<CellGetter<'_>> {
    macro_rules! getter {
        ($array:expr) => {{
            let array = $array;
            Some(Box::new(move |position| array.value(position).as_ref()))
        }};
    }
    match array.data_type() {
        DataType::Utf8 => getter!(array.as_string::<i32>()),
        DataType::LargeUtf8 => getter!(array.as_string::<i64>()),
        DataType::Utf8View => getter!(array.as_string_view()),
        DataType::Binary => getter!(array.as_binary::<i32>()),
        DataType::LargeBinary => getter!(array.as_binary::<i64>()),
        DataType::BinaryView => getter!(array.as_binary_view()),
        DataType::FixedSizeBinary(_) => getter!(array.as_fixed_size_binary()),
        _ => None,
    }
}

pub(super) fn build(builder: &mut Builder, data_type: &DataType, slots: Slots) -> Result<ArrayRef> {
    let cells = builder.text(&slots)?;
    if let DataType::FixedSizeBinary(width) = *data_type {
        return build_fixed(builder, cells, width, slots);
    }
    let offsets =
        if slots.nulls.is_some() { offsets_of(&slots.spread(cells.lengths().into()))? } else { cells.offsets };
    let wide = || OffsetBuffer::new(offsets.iter().map(|&offset| i64::from(offset)).collect());
    let (data, nulls) = (cells.data, slots.nulls);
    Ok(match data_type {
        DataType::Utf8 => Arc::new(StringArray::try_new(offsets, data, nulls)?),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::try_new(wide(), data, nulls)?),
        DataType::Utf8View => Arc::new(StringViewArray::from(&StringArray::try_new(offsets, data, nulls)?)),
        DataType::LargeBinary => Arc::new(LargeBinaryArray::try_new(wide(), data, nulls)?),
        DataType::BinaryView => Arc::new(BinaryViewArray::from(&BinaryArray::try_new(offsets, data, nulls)?)),
        _ => Arc::new(BinaryArray::try_new(offsets, data, nulls)?),
    })
}

fn build_fixed(builder: &mut Builder, cells: Cells, width: i32, slots: Slots) -> Result<ArrayRef> {
    let size = usize::try_from(width).map_err(|_| CodecError::InvalidType(DataType::FixedSizeBinary(width)))?;
    ensure(cells.iter().all(|cell| cell.len() == size), "a cell is not of its type's size")?;
    let mut data = cells.data.clone();
    if let Some(nulls) = &slots.nulls {
        builder.reader.budget.spend_bytes(nulls.null_count().saturating_mul(size))?;
        let mut spread = vec![0; slots.len * size];
        for (slot, cell) in nulls.valid_indices().zip(cells.iter()) {
            spread[slot * size..][..size].copy_from_slice(cell);
        }
        data = spread.into();
    }
    Ok(Arc::new(FixedSizeBinaryArray::try_new_with_len(width, data, slots.nulls, slots.len)?))
}
