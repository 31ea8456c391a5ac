//! Asks for memory before a size that a file states is believed, since a failed allocation ends the process.

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;

use crate::{Error, ErrorKind};

/// Less than this is not worth asking about.
const LEAST_CHECKED_BYTES: usize = 16 << 20;

/// A size that the system has no memory for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it claims {0} bytes, and there is not enough memory for that")]
pub struct NoRoom(pub usize);

impl From<NoRoom> for Error {
    fn from(error: NoRoom) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}

/// Fails unless there is now room for so many bytes and for one copy of them. It touches no memory.
pub fn check_room(bytes: usize) -> Result<(), NoRoom> {
    if bytes < LEAST_CHECKED_BYTES { Ok(()) } else { try_to_reserve(bytes) }
}

fn try_to_reserve(bytes: usize) -> Result<(), NoRoom> {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes.saturating_mul(2));
    // The compiler may otherwise take an unused allocation to succeed.
    std::hint::black_box(&mut probe);
    outcome.map_err(|_| NoRoom(bytes))
}

/// A column of nulls. They take no bytes in a file, but each takes its type's whole width in memory.
pub fn null_array(data_type: &DataType, rows: usize) -> Result<ArrayRef, NoRoom> {
    // Even small ones are checked, since a schema can list thousands.
    try_to_reserve(null_width(data_type).saturating_mul(rows.max(1)))?;
    Ok(new_null_array(data_type, rows))
}

/// At least the bytes that one null takes.
fn null_width(data_type: &DataType) -> usize {
    const VIEW_BYTES: usize = 16;
    match data_type {
        DataType::FixedSizeBinary(size) => *size as usize,
        DataType::FixedSizeList(item, size) => null_width(item.data_type()).saturating_mul(*size as usize),
        DataType::Struct(fields) => {
            fields.iter().fold(1, |sum, field| null_width(field.data_type()).saturating_add(sum))
        }
        DataType::Union(fields, _) => {
            fields.iter().fold(VIEW_BYTES, |sum, (_, field)| null_width(field.data_type()).saturating_add(sum))
        }
        DataType::RunEndEncoded(_, values) => null_width(values.data_type()),
        other => other.primitive_width().unwrap_or(VIEW_BYTES),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nulls_that_no_memory_could_hold_are_refused() {
        let wide = DataType::new_fixed_size_list(DataType::FixedSizeBinary(i32::MAX), i32::MAX, true);
        assert!(null_array(&wide, 1).is_err());
        assert_eq!(null_array(&DataType::Int64, 1 << 59).unwrap_err(), NoRoom(1 << 62));
        assert_eq!(null_array(&DataType::Int64, 3 << 20).unwrap().null_count(), 3 << 20);
    }
}
