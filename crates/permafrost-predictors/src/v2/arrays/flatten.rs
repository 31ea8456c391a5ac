//! Takes an array apart into the streams of its block.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use permafrost_model::Level;

use super::parts::Flat;
use super::recast::Recast;
use super::selection::Selection;
use super::{fields, fixed, floats, nested, strings};
use crate::v2::error::{CodecError, Result};
use crate::v2::limits::MAX_NESTING;

impl Flat<'_> {
    pub(super) fn array(&mut self, array: &dyn Array, selected: &Selection) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(CodecError::TooDeep(MAX_NESTING));
        }
        if let Some(range) = selected.contiguous().filter(|_| self.level != Level::Fast) {
            let part = array.slice(range.start, range.len());
            if let Some((recast, inner)) = Recast::find(&part, self.level) {
                self.header(recast.header());
                return self.array_as_it_is(&inner, &Selection::all(inner.len()));
            }
            if matches!(part.data_type(), DataType::Struct(_)) && fields::flatten(self, &part)? {
                return Ok(());
            }
        }
        self.array_as_it_is(array, selected)
    }

    fn array_as_it_is(&mut self, array: &dyn Array, selected: &Selection) -> Result<()> {
        self.budget.spend_items(selected.len())?;
        self.depth += 1;
        let valid = self.validity(array, selected);
        self.values(array, selected, valid.as_ref().unwrap_or(selected))?;
        self.depth -= 1;
        Ok(())
    }

    /// Returns the items that are not null, unless all are.
    fn validity(&mut self, array: &dyn Array, selected: &Selection) -> Option<Selection> {
        if !has_validity(array.data_type()) {
            return None;
        }
        let split = array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| selected.without(nulls));
        let split = split.filter(|(valid, _)| valid.len() < selected.len());
        self.size(split.is_some().into());
        let (valid, flags) = split?;
        self.flags(flags);
        Some(valid)
    }

    pub(super) fn values(&mut self, array: &dyn Array, selected: &Selection, valid: &Selection) -> Result<()> {
        use DataType::*;
        match array.data_type() {
            Null => Ok(()),
            Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
                strings::flatten(self, array, valid)
            }
            List(_) => {
                nested::flatten_list(self, array.as_list::<i32>().offsets(), array.as_list::<i32>().values(), valid)
            }
            LargeList(_) => {
                nested::flatten_list(self, array.as_list::<i64>().offsets(), array.as_list::<i64>().values(), valid)
            }
            Map(..) => nested::flatten_list(self, array.as_map().offsets(), array.as_map().entries(), valid),
            ListView(_) => nested::flatten_list_view(self, array.as_list_view::<i32>(), valid),
            LargeListView(_) => nested::flatten_list_view(self, array.as_list_view::<i64>(), valid),
            FixedSizeList(..) => nested::flatten_fixed_list(self, array.as_fixed_size_list(), selected),
            Struct(_) => array.as_struct().columns().iter().try_for_each(|field| self.array(field, selected)),
            Union(..) => nested::flatten_union(self, array.as_union(), selected),
            Dictionary(..) => nested::flatten_dictionary(self, array.as_any_dictionary(), valid),
            RunEndEncoded(..) => nested::flatten_runs(self, array, selected),
            Float32 | Float64 => floats::flatten(self, array, valid),
            _ => fixed::flatten(self, array, valid),
        }
    }
}

/// Whether Arrow gives arrays of this type a validity bitmap.
pub(super) fn has_validity(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Null | DataType::Union(..) | DataType::RunEndEncoded(..))
}
