//! Takes rows out of stored chunks, so that nothing of them stays and every other line keeps its bytes.
//!
//! No text is parsed again, so this needs none of the options with which it was read. First a [`Cutter`] goes through a
//! source's chunks in order, and finds the text that leaves with the rows. Then [`without_rows`] edits each chunk.
//!
//! ```
//! use permafrost_tables::excision::{Categories, Cutter, Printed, without_rows};
//! use permafrost_tables::typed::ChunkLimits;
//! use permafrost_tables::{Format, Text, TextOptions, TextTable};
//!
//! let mut table = TextTable::new(TextOptions::default(), ChunkLimits::new(1000, 1 << 20));
//! table.open(0, "who.json", Format::Json, Box::new(&br#"[{"who": "Ann"}, {"who": "Bob"}]"#[..]))?;
//! let batch = table.next_task()?.unwrap().next().unwrap()?.batch;
//!
//! let rows = std::slice::from_ref(&(1..2));
//! let mut cutter = Cutter::default();
//! cutter.add(&Printed::of(&batch)?, rows)?;
//! let rest = without_rows(&batch, rows, &cutter.finish().in_chunks[0], &Categories::default())?;
//! assert_eq!(Text::of_source(&rest)?.print(0..1)?, br#"[{"who": "Ann"}]"#);
//! # Ok::<(), permafrost_model::Error>(())
//! ```

mod categories;
mod column_paths;
mod cutter;
mod listings;
mod printed;
mod records;
mod respelling;
#[cfg(test)]
mod tests;

use std::ops::Range;

use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_data::transform::MutableArrayData;
use arrow_schema::ArrowError;
use permafrost_model::ranges::outside;
use permafrost_model::{Batch, Result, record_batch};

pub use self::categories::Categories;
pub use self::column_paths::ColumnPaths;
pub use self::cutter::{Cuts, Cutter};
pub use self::printed::Printed;
use crate::TableError;

/// A chunk without the ascending `rows`. If it has a spelling, its text loses the `cuts`; if not, its dictionaries lose
/// the `categories`.
pub fn without_rows(
    batch: &Batch,
    rows: &[Range<usize>],
    cuts: &[Range<usize>],
    categories: &Categories,
) -> Result<Batch> {
    let kept = outside(rows, 0..batch.columns.num_rows());
    Ok(match batch.spelling {
        Some(_) if rows.is_empty() && cuts.is_empty() => batch.clone(),
        Some(_) => respelling::respell(batch, &kept, cuts)?,
        None => categories.remove_from(&take_rows(&batch.columns, &kept)?)?.into(),
    })
}

fn count(ranges: &[Range<usize>]) -> usize {
    ranges.iter().map(Range::len).sum()
}

fn take_rows(batch: &RecordBatch, rows: &[Range<usize>]) -> Result<RecordBatch, TableError> {
    let columns = batch.columns().iter().map(|column| take(column, rows)).collect::<Result<_, _>>()?;
    Ok(record_batch(batch.schema(), columns, count(rows))?)
}

/// Unlike Arrow's filter, this leaves no items of other rows behind in a list view.
fn take(array: &ArrayRef, rows: &[Range<usize>]) -> Result<ArrayRef, ArrowError> {
    if count(rows) == array.len() {
        return Ok(array.clone());
    }
    let data = array.to_data();
    let mut taken = MutableArrayData::new(vec![&data], false, count(rows));
    rows.iter().try_for_each(|rows| taken.try_extend(0, rows.start, rows.end))?;
    Ok(make_array(taken.freeze()))
}
