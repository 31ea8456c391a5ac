//! Chunks that borrow rows, as `docs/borrowed-rows.md` specifies them.
//!
//! Such a chunk stores the [`Origins`] of its rows, its new rows, and the cells that changed. What a chunk stores is
//! its [`Part`], and a [`Shelf`] joins it with the parts of its lenders. Finding what to borrow is left to `repeats`.

pub mod cells;
mod chain;
mod column;
mod origins;
mod part;
mod shelf;
mod spelling;

pub use cells::plain_type;
pub use chain::Chain;
pub use column::{Change, ColumnPatch};
pub use origins::{Origins, Run};
pub use part::Part;
pub use shelf::{Chunks, Opened, PartCache, Shelf};
pub use spelling::{Stream, StreamPatch, encode_spelling};

use arrow_schema::Schema;
use permafrost_model::{Error, locate_columns};

use super::ArchiveError;

/// For each column of a chunk, the lender's that it can borrow from: the one with its name, if that has its type.
pub fn pair_columns(own: &Schema, lender: &Schema) -> Vec<Option<usize>> {
    let fits = |column: usize, other: usize| {
        let data_type = cells::plain_type(own.field(column).data_type());
        data_type == cells::plain_type(lender.field(other).data_type()) && cells::can_borrow(&data_type)
    };
    let columns = locate_columns(own, lender).into_iter().enumerate();
    columns.map(|(column, other)| other.filter(|&other| fits(column, other))).collect()
}

fn inconsistent(what: &'static str) -> Error {
    ArchiveError::Inconsistent { what }.into()
}
