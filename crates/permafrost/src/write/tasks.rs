//! Chunks of values that have no text to be checked against.

use arrow_array::ArrayRef;
use arrow_cast::cast;
use permafrost_model::{Batch, Chunk, ChunkTask, Result};
use permafrost_tables::TableError;
use rayon::prelude::*;

/// A task that makes one batch, which must then read back as it is.
pub(crate) fn task_of(source: usize, make: impl FnOnce() -> Result<Batch> + Send + 'static) -> ChunkTask {
    Box::new(std::iter::once_with(move || {
        let batch = make()?;
        let given = batch.clone();
        Ok(Chunk { batch, source, check: Box::new(move |decoded| check_same_batch(&given, decoded)) })
    }))
}

/// Equal in type and, floats bit for bit, in every value.
pub(crate) fn same_values(a: &ArrayRef, b: &ArrayRef) -> bool {
    a.to_data() == b.to_data()
}

fn check_same_batch(given: &Batch, decoded: &Batch) -> Result<()> {
    // A chunk that borrows rows has plain text where its source's reader made a dictionary.
    let is_same_column = |(a, b): (&ArrayRef, &ArrayRef)| match given.spelling {
        Some(_) if a.data_type() != b.data_type() => cast(a, b.data_type()).is_ok_and(|a| same_values(&a, b)),
        _ => same_values(a, b),
    };
    let is_same = given.columns.num_rows() == decoded.columns.num_rows()
        && given.columns.num_columns() == decoded.columns.num_columns()
        && given.spelling == decoded.spelling
        && given.columns.columns().par_iter().zip(decoded.columns.columns()).all(is_same_column);
    if is_same { Ok(()) } else { Err(TableError::ReadBackDiffers.into()) }
}
