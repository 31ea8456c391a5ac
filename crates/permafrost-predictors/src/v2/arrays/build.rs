//! Builds an array from the streams of its block.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, NullArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use permafrost_model::vectorized;

use super::flatten::has_validity;
use super::matrix::Matrix;
use super::recast::Recast;
use super::{fields, fixed, floats, nested, strings};
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::limits::MAX_NESTING;
use crate::v2::numbers::{self, Numbers};
use crate::v2::scope::{Parent, Scope};
use crate::v2::text::dictionary::first_uses;
use crate::v2::text::{self, Cells};
use crate::v2::wire::Reader;

/// `distance` is how far the column lies after its first parent.
pub(crate) fn read_column(
    reader: &mut Reader,
    data_type: &DataType,
    rows: usize,
    parents: &[&Parent],
    distance: Option<usize>,
) -> Result<Parent> {
    reader.budget.spend_items(rows)?;
    let (mut builder, mut matrix) = (Builder::new(reader), None);
    let array = builder.recast(data_type, |builder, data_type| {
        if has_validity(data_type) && builder.reader.accept(Encoding::Matrix) {
            matrix.insert(Matrix::read(builder.reader, data_type, rows)?).column(0, data_type)
        } else if has_validity(data_type) && builder.reader.accept(Encoding::Member) {
            let found = parents.first().and_then(|parent| parent.matrix.as_ref()).zip(distance);
            let (matrix, distance) = found.ok_or(CodecError::Malformed("a column's parent holds no matrix"))?;
            matrix.column(distance, data_type)
        } else {
            builder.array_as_stored(Scope::new(parents), data_type, rows)
        }
    })?;
    let mut column = Parent::new(array, builder.lead);
    column.matrix = matrix;
    Ok(column)
}

/// The inverse of `Flat::of_values`.
pub(crate) fn read_values(reader: &mut Reader, data_type: &DataType, len: usize) -> Result<ArrayRef> {
    reader.budget.spend_items(len)?;
    Builder::new(reader).values(data_type, Slots { len, nulls: None })
}

/// The items of an array that is being built.
#[derive(Clone)]
pub(super) struct Slots {
    pub len: usize,
    pub nulls: Option<NullBuffer>,
}

impl Slots {
    pub fn of(array: &dyn Array) -> Self {
        Self { len: array.len(), nulls: array.nulls().cloned() }
    }

    pub fn valid(&self) -> usize {
        self.len - self.nulls.as_ref().map_or(0, NullBuffer::null_count)
    }

    /// Puts each of `values` in the next slot that is not null, and zeros in the others.
    pub fn spread(&self, values: Numbers) -> Numbers {
        let Some(nulls) = &self.nulls else { return values };
        let (mut spread, mut used) = (vec![0; self.len], 0);
        for (start, end) in nulls.valid_slices() {
            spread[start..end].copy_from_slice(&values[used..used + end - start]);
            used += end - start;
        }
        spread.into()
    }
}

pub(super) struct Builder<'a, 'b> {
    pub reader: &'a mut Reader<'b>,
    depth: usize,
    /// The scope of the current array's slots, and of those that are not null.
    slots_scope: Scope<'a>,
    scope: Scope<'a>,
    lead: Option<Numbers>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub fn new(reader: &'a mut Reader<'b>) -> Self {
        Self { reader, depth: 0, slots_scope: Scope::default(), scope: Scope::default(), lead: None }
    }

    /// A number for each slot: the stream's for those that are not null, and zero for the others.
    pub fn numbers(&mut self, slots: &Slots) -> Result<Numbers> {
        let numbers = slots.spread(numbers::read(self.reader, slots.valid(), &self.scope)?.into());
        if self.depth == 1 {
            self.lead.get_or_insert_with(|| numbers.clone());
        }
        Ok(numbers)
    }

    /// A cell for each slot that is not null.
    pub fn text(&mut self, slots: &Slots) -> Result<Cells> {
        let (cells, lead) = text::read_with_lead(self.reader, slots.valid(), &self.scope)?;
        if self.depth == 1 {
            self.lead = lead.map(|lead| slots.spread(lead.into()));
        }
        Ok(cells)
    }

    /// The items of the current array's lists, which belong to their lists' rows.
    pub fn items<O: ArrowNativeType>(&mut self, data_type: &DataType, offsets: &OffsetBuffer<O>) -> Result<ArrayRef> {
        let len = offsets[offsets.len() - 1].as_usize();
        self.reader.budget.spend_items(len)?;
        let owners = || offsets.lengths().enumerate().flat_map(|(slot, length)| std::iter::repeat_n(slot, length));
        self.array_in(self.slots_scope.select(owners), data_type, len)
    }

    /// A child whose items belong to no rows.
    pub fn array(&mut self, data_type: &DataType, len: usize) -> Result<ArrayRef> {
        self.reader.budget.spend_items(len)?;
        self.array_in(Scope::default(), data_type, len)
    }

    /// The entries of the current array's dictionary, which may belong to the rows of the `keys` that first use them.
    pub fn entries(&mut self, data_type: &DataType, len: usize, keys: &Numbers, slots: &Slots) -> Result<ArrayRef> {
        self.reader.budget.spend_items(len)?;
        let is_valid = |&(slot, _): &(usize, usize)| slots.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(slot));
        let uses = || first_uses(keys.iter().map(|&key| key as usize).enumerate().filter(is_valid), len);
        let is_attached = has_validity(data_type) && slots.len > 0 && self.reader.accept(Encoding::Entries);
        self.array_in(if is_attached { self.slots_scope.select(uses) } else { Scope::default() }, data_type, len)
    }

    fn array_in(&mut self, scope: Scope<'a>, data_type: &DataType, len: usize) -> Result<ArrayRef> {
        self.recast(data_type, |builder, data_type| builder.array_as_stored(scope, data_type, len))
    }

    /// Lets `read` read an array of this type, or the one that it was recast as.
    fn recast(
        &mut self,
        data_type: &DataType,
        read: impl FnOnce(&mut Self, &DataType) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        match has_validity(data_type).then(|| Recast::read(self.reader)).transpose()?.flatten() {
            Some(recast) => recast.undo(&read(self, &recast.inner_type())?, data_type, self.reader.budget),
            None => read(self, data_type),
        }
    }

    fn array_as_stored(&mut self, scope: Scope<'a>, data_type: &DataType, len: usize) -> Result<ArrayRef> {
        if self.depth == MAX_NESTING {
            return Err(CodecError::TooDeep(MAX_NESTING));
        }
        if has_validity(data_type) && self.reader.accept(Encoding::Fields) {
            return fields::read(self.reader, data_type, len);
        }
        let mut slots = Slots { len, nulls: None };
        self.scope = scope.clone();
        if has_validity(data_type) && self.reader.size(1)? == 1 {
            let nulls = NullBuffer::new(bitmap_of(&numbers::read(self.reader, len, &scope)?)?);
            self.scope = scope.select(|| nulls.valid_indices());
            slots.nulls = Some(nulls);
        }
        self.slots_scope = scope;
        self.depth += 1;
        let array = self.values(data_type, slots);
        self.depth -= 1;
        array
    }

    fn values(&mut self, data_type: &DataType, slots: Slots) -> Result<ArrayRef> {
        use DataType::*;
        match data_type {
            Null => Ok(Arc::new(NullArray::new(slots.len))),
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                strings::build(self, data_type, slots)
            }
            List(item) => nested::build_list::<i32>(self, item, slots),
            LargeList(item) => nested::build_list::<i64>(self, item, slots),
            Map(entry, sorted) => nested::build_map(self, entry, *sorted, slots),
            ListView(item) => nested::build_list_view::<i32>(self, item, slots),
            LargeListView(item) => nested::build_list_view::<i64>(self, item, slots),
            FixedSizeList(item, size) => nested::build_fixed_list(self, item, *size, slots),
            Struct(fields) => nested::build_struct(self, fields, slots),
            Union(fields, mode) => nested::build_union(self, fields, *mode, slots),
            Dictionary(key, value) => nested::build_dictionary(self, key, value, slots),
            RunEndEncoded(ends, value) => nested::build_runs(self, ends, value, slots),
            Float32 | Float64 => floats::build(self, data_type, slots),
            _ => fixed::build(self, data_type, slots),
        }
    }
}

pub(super) fn bitmap_of(flags: &[i64]) -> Result<BooleanBuffer> {
    let mut words = vec![0; flags.len().div_ceil(64)];
    let mut all_bits = 0;
    vectorized!(for (word, flags) in words.iter_mut().zip(flags.chunks(64)) {
        let mut bits = 0;
        for (at, &flag) in flags.iter().enumerate() {
            bits |= (flag as u64) << (at % 64);
            all_bits |= flag as u64;
        }
        *word = bits.to_le();
    });
    ensure(all_bits <= 1, "a flag is neither 0 nor 1")?;
    Ok(BooleanBuffer::new(words.into(), 0, flags.len()))
}
