//! Takes an array apart into the streams of its block.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Level;

use super::selection::Selection;
use super::{fixed, nested, strings};
use crate::v2::error::{CodecError, Result};
use crate::v2::limits::{Budget, MAX_NESTING};
use crate::v2::numbers::{self, Numbers};
use crate::v2::text::{self, Cells};
use crate::v2::wire::Put;

/// A block whose streams are not yet encoded.
pub(crate) struct Flat<'a> {
    parts: Vec<Part>,
    pub(super) budget: &'a Budget,
    depth: usize,
}

enum Part {
    Size(usize),
    Numbers(Numbers),
    Text(Cells),
}

impl<'a> Flat<'a> {
    pub fn of_column(array: &ArrayRef, budget: &'a Budget) -> Result<Self> {
        let mut flat = Self { parts: Vec::new(), budget, depth: 0 };
        flat.array(array, &Selection::all(array.len()))?;
        Ok(flat)
    }

    /// An array without nulls, of which the block says nothing.
    pub fn of_values(array: &ArrayRef, budget: &'a Budget) -> Result<Self> {
        let (mut flat, all) = (Self { parts: Vec::new(), budget, depth: 0 }, Selection::all(array.len()));
        budget.spend_items(all.len())?;
        flat.values(array, &all, &all)?;
        Ok(flat)
    }

    pub fn write(&self, level: Level, out: &mut Vec<u8>) -> Result<()> {
        for part in &self.parts {
            match part {
                Part::Size(size) => out.put_size(*size),
                Part::Numbers(values) => numbers::write(values, level, out)?,
                Part::Text(cells) => text::write(cells, level, out)?,
            }
        }
        Ok(())
    }

    pub(super) fn size(&mut self, size: usize) {
        self.parts.push(Part::Size(size));
    }

    pub(super) fn numbers(&mut self, values: impl Into<Numbers>) {
        self.parts.push(Part::Numbers(values.into()));
    }

    pub(super) fn text(&mut self, cells: Cells) {
        self.parts.push(Part::Text(cells));
    }

    pub(super) fn array(&mut self, array: &dyn Array, selected: &Selection) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(CodecError::TooDeep(MAX_NESTING));
        }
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
        self.numbers(flags);
        Some(valid)
    }

    fn values(&mut self, array: &dyn Array, selected: &Selection, valid: &Selection) -> Result<()> {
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
            _ => fixed::flatten(self, array, valid),
        }
    }
}

/// Whether Arrow gives arrays of this type a validity bitmap.
pub(super) fn has_validity(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Null | DataType::Union(..) | DataType::RunEndEncoded(..))
}
