//! Streams of 64-bit integers. All arithmetic on them wraps.
//!
//! Each encoding has a file with its `write` and its `read`. A transform hands the streams that it makes back to
//! [`write`], which chooses among those that need no plan.

pub(crate) mod buckets;
mod choose;
mod delta;
pub(crate) mod formula;
pub(crate) mod fresh;
mod grouping;
mod linear;
pub(crate) mod move_to_front;
pub(crate) mod number_mixing;
mod packed;
mod pco;
mod planes;
pub(crate) mod positional;
pub(crate) mod ranked;
pub(crate) mod rans;
pub(crate) mod ratio;
pub(crate) mod runs;
mod scaled;
pub(crate) mod steps;
mod thresholds;
mod tokens;

use arrow_buffer::ScalarBuffer;

pub(crate) use self::choose::write;
pub(crate) use self::tokens::count as count_bytes;
use super::encoding::Encoding;
use super::error::{CodecError, Result};
use super::scope::Scope;
use super::wire::Reader;

pub(crate) type Numbers = ScalarBuffer<i64>;

/// Reads `count` numbers. A stream of none has no bytes.
pub(crate) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    reader.budget.spend_items(count)?;
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Constant => Ok(vec![reader.signed()?; count]),
        Encoding::Packed => packed::read(reader, count),
        Encoding::Rans => rans::read(reader, count, scope),
        Encoding::Pco => pco::read(reader, count),
        Encoding::NumberMixing => number_mixing::read(reader, count, scope),
        Encoding::Planes => planes::read(reader, count),
        Encoding::Runs => runs::read(reader, count),
        Encoding::Delta => delta::read(reader, count, scope),
        Encoding::Scaled => scaled::read(reader, count, scope),
        Encoding::Ranked => ranked::read(reader, count, scope),
        Encoding::Formula => formula::read(reader, count, scope),
        Encoding::Ratio => ratio::read(reader, count, scope),
        Encoding::Steps => steps::read(reader, count, scope),
        Encoding::MoveToFront => move_to_front::read(reader, count, scope),
        Encoding::Fresh => fresh::read(reader, count, scope),
        Encoding::Linear => linear::read(reader, count, scope),
        Encoding::Positional => positional::read(reader, count),
        _ => Err(CodecError::Malformed("numbers have an encoding of another kind")),
    })
}

/// Reads numbers that belong to no rows.
pub(crate) fn read_detached(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    read(reader, count, &Scope::default())
}
