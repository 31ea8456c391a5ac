//! Guards against the types and lengths on which Arrow's kernels panic.

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit;

use crate::memory::try_to_reserve;
use crate::{Error, ErrorKind, NoRoom};

/// The most that a null of any other flat type takes.
const VIEW_BYTES: usize = 16;

/// Whether Arrow has arrays of a type that a file names.
pub fn is_valid_type(data_type: &DataType) -> bool {
    let is_valid_itself = match data_type {
        Time32(unit) => *unit <= TimeUnit::Millisecond,
        Time64(unit) => *unit >= TimeUnit::Microsecond,
        FixedSizeBinary(size) | FixedSizeList(_, size) => *size >= 0,
        Map(entries, _) => {
            !entries.is_nullable()
                && matches!(entries.data_type(), Struct(pair) if pair.len() == 2 && !pair[0].is_nullable())
        }
        Union(fields, _) => fields.iter().all(|(id, _)| id >= 0),
        Dictionary(keys, _) => keys.is_dictionary_key_type(),
        RunEndEncoded(ends, _) => ends.data_type().is_run_ends_type() && !ends.is_nullable(),
        _ => true,
    };
    is_valid_itself && children(data_type).into_iter().all(is_valid_type)
}

fn children(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item.data_type()],
        FixedSizeList(item, _) | Map(item, _) | RunEndEncoded(_, item) => vec![item.data_type()],
        Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        Union(fields, _) => fields.iter().map(|(_, field)| field.data_type()).collect(),
        Dictionary(_, values) => vec![values],
        _ => Vec::new(),
    }
}

/// Why a column that a chunk lacks cannot be filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum NoNulls {
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    #[error("a chunk lacks a column whose type cannot hold {0} nulls; leave that column out")]
    TooMany(usize),
}

impl From<NoNulls> for Error {
    fn from(error: NoNulls) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}

/// A column of nulls. They take no bytes in a file, but each takes its type's whole width in memory.
pub fn null_array(data_type: &DataType, rows: usize) -> Result<ArrayRef, NoNulls> {
    // Even small ones are checked, since a schema can list thousands.
    try_to_reserve(null_bytes(data_type, rows).ok_or(NoNulls::TooMany(rows))?)?;
    Ok(new_null_array(data_type, rows))
}

/// About the bytes that so many nulls take, if the type can hold them.
fn null_bytes(data_type: &DataType, rows: usize) -> Option<usize> {
    let of_children = |rows| {
        let mut children = children(data_type).into_iter();
        children.try_fold(rows, |sum: usize, child| sum.checked_add(null_bytes(child, rows)?))
    };
    match data_type {
        FixedSizeBinary(size) => rows.checked_mul(*size as usize + 1),
        FixedSizeList(_, size) => of_children(rows.checked_mul(*size as usize)?)?.checked_add(rows),
        Union(fields, _) if rows > if fields.is_empty() { 0 } else { i32::MAX as usize } => None,
        Struct(_) | Union(..) => of_children(rows),
        RunEndEncoded(ends, _) if rows as u64 >> (8 * ends.data_type().primitive_width()? - 1) > 0 => None,
        RunEndEncoded(..) => of_children(rows.min(1)),
        other => rows.checked_mul(other.primitive_width().unwrap_or(VIEW_BYTES)),
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::{Field, UnionFields, UnionMode};

    use super::*;

    #[test]
    fn nulls_that_no_memory_could_hold_are_refused() {
        let wide = DataType::new_fixed_size_list(FixedSizeBinary(i32::MAX), i32::MAX, true);
        assert!(null_array(&wide, 1).is_err());
        assert_eq!(null_array(&Int64, 1 << 59).unwrap_err(), NoRoom(1 << 62).into());
        assert_eq!(null_array(&Int64, 3 << 20).unwrap().null_count(), 3 << 20);
    }

    #[test]
    fn nulls_that_a_type_cannot_count_are_refused() {
        let runs = RunEndEncoded(Field::new("ends", Int16, false).into(), Field::new("values", Utf8, true).into());
        assert_eq!(null_array(&runs, 32_767).unwrap().len(), 32_767);
        assert_eq!(null_array(&DataType::new_fixed_size_list(runs, 2, true), 16_384), Err(NoNulls::TooMany(16_384)));
        assert_eq!(null_array(&Union(UnionFields::empty(), UnionMode::Dense), 1), Err(NoNulls::TooMany(1)));
    }

    #[test]
    fn a_forbidden_type_is_found_at_any_depth() {
        let map = |are_keys_nullable, are_entries_nullable| {
            let pair = vec![Field::new("key", Utf8, are_keys_nullable), Field::new("value", Utf8, true)];
            Map(Field::new_struct("entries", pair, are_entries_nullable).into(), false)
        };
        let flat = [FixedSizeBinary(-1), Time32(TimeUnit::Nanosecond), Dictionary(Utf8.into(), Utf8.into())];
        for forbidden in flat.into_iter().chain([map(true, false), map(false, true)]) {
            assert!(!is_valid_type(&DataType::new_list(Dictionary(Int8.into(), forbidden.into()), true)));
        }
        assert!(is_valid_type(&DataType::new_list(Dictionary(Int8.into(), map(false, false).into()), true)));
    }
}
