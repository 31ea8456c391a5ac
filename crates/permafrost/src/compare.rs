//! Whether values that went different ways are the same.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::Field;
use permafrost_model::{Batch, Result, Scalar, locate_columns};
use permafrost_tables::{TableError, standard_text};
use rayon::prelude::*;

use crate::Scan;

/// Equal in type and, floats bit for bit, in every value.
pub(crate) fn same_values(a: &ArrayRef, b: &ArrayRef) -> bool {
    a.to_data() == b.to_data()
}

/// The read-back check of a batch that has no text to compare with.
pub(crate) fn check_same_batch(given: &Batch, decoded: &Batch) -> Result<()> {
    let (a, b) = (&given.columns, &decoded.columns);
    let is_same = (a.num_rows(), a.num_columns()) == (b.num_rows(), b.num_columns())
        && given.spelling == decoded.spelling
        && a.columns().par_iter().zip(b.columns()).all(|(a, b)| same_values(a, b));
    if is_same { Ok(()) } else { Err(TableError::ReadBackDiffers.into()) }
}

/// The first way in which an archive's rows fall short of a source's. The archive may have more columns, all null.
pub(crate) fn first_difference(source: Scan, archive: Scan) -> Result<Option<String>> {
    let (source_schema, archive_schema) = (source.schema().clone(), archive.schema().clone());
    let positions = locate_columns(&source_schema, &archive_schema);
    if let Some(missing) = positions.iter().position(Option::is_none) {
        return Ok(Some(format!("the archive has no column {:?}", source_schema.field(missing).name())));
    }
    let (mut ours, mut theirs) = (Cursor::new(source.batches_in_one_job()), Cursor::new(archive.batches_in_one_job()));
    let mut first_row = 0;
    loop {
        let count = match (ours.available()?, theirs.available()?) {
            (0, 0) => return Ok(None),
            (0, _) | (_, 0) => {
                return Ok(Some(format!("one of them ends after {first_row} rows, and the other does not")));
            }
            (a, b) => a.min(b),
        };
        let (source, archive) = (ours.take(count), theirs.take(count));
        for (column, position) in positions.iter().flatten().enumerate() {
            let field = source_schema.field(column);
            if let Some(row) = differing_row(
                (source.column(column), field),
                (archive.column(*position), archive_schema.field(*position)),
            )? {
                return Ok(Some(format!("column {:?} differs in row {}", field.name(), first_row + row + 1)));
            }
        }
        first_row += count;
    }
}

/// A column of a table with several sources may have a wider type than its source, so values are compared as such.
fn differing_row((a, a_field): (&ArrayRef, &Field), (b, b_field): (&ArrayRef, &Field)) -> Result<Option<usize>> {
    if a.data_type() == b.data_type() {
        return Ok((!same_values(a, b))
            .then(|| (0..a.len()).find(|&row| !same_values(&a.slice(row, 1), &b.slice(row, 1))).unwrap_or(0)));
    }
    let (a_text, b_text) = (standard_text(a, a_field)?, standard_text(b, b_field)?);
    let (a_nulls, b_nulls) = (a.logical_nulls(), b.logical_nulls());
    let is_same = |&row: &usize| {
        let [a_is_null, b_is_null] =
            [&a_nulls, &b_nulls].map(|nulls| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)));
        let is_equal = || match Scalar::at(a, row).zip(Scalar::at(b, row)) {
            // Against a float, a long number would count as its nearest float.
            Some((Scalar::Float(_), Scalar::Number { .. }) | (Scalar::Number { .. }, Scalar::Float(_))) => {
                let trim = |text: &'_ str| {
                    if text.contains('.') {
                        text.trim_end_matches('0').trim_end_matches('.').to_owned()
                    } else {
                        text.to_owned()
                    }
                };
                trim(a_text.value(row)) == trim(b_text.value(row))
            }
            Some((a, b)) => a.compare(&b).is_some_and(|order| order.is_eq()),
            None => false,
        };
        a_is_null == b_is_null && (a_text.value(row) == b_text.value(row) || is_equal())
    };
    Ok((0..a.len()).find(|row| !is_same(row)))
}

/// Batches that can be taken a few rows at a time.
struct Cursor<I> {
    batches: I,
    rest: RecordBatch,
}

impl<I: Iterator<Item = Result<RecordBatch>>> Cursor<I> {
    fn new(batches: I) -> Self {
        Self { batches, rest: RecordBatch::new_empty(arrow_schema::Schema::empty().into()) }
    }

    fn available(&mut self) -> Result<usize> {
        if self.rest.num_rows() == 0
            && let Some(batch) = self.batches.next()
        {
            self.rest = batch?;
        }
        Ok(self.rest.num_rows())
    }

    fn take(&mut self, count: usize) -> RecordBatch {
        let taken = self.rest.slice(0, count);
        self.rest = self.rest.slice(count, self.rest.num_rows() - count);
        taken
    }
}
