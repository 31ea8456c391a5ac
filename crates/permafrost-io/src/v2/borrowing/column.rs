//! How a column differs from the rows that its chunk borrows.

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::DataType;
use permafrost_format::v2::{Cursor, Put};
use permafrost_model::varint::{unzigzag, zigzag};
use permafrost_model::{Level, Result};
use permafrost_predictors::v2::{Budget, StoredColumn, decode_columns, encode_columns};

use super::cells::{can_borrow, gather};
use super::{Origins, inconsistent};

/// What became of a borrowed cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It has the value that is at this position among the replacements.
    Replaced(u32),
    /// It has grown by so many ticks.
    Stepped(i64),
}

/// The changed cells of a column.
pub struct ColumnPatch {
    /// Ascending.
    pub rows: Vec<u32>,
    /// One for each of those.
    pub changes: Vec<Change>,
    pub replacements: ArrayRef,
}

impl ColumnPatch {
    /// For these `rows` of a column. Each has grown by its step, or is replaced where that is 0 or missing.
    pub fn new(column: &ArrayRef, rows: &[u32], steps: &[i64]) -> Result<Self> {
        let unit = unit_of(steps);
        let mut replaced = Vec::new();
        let change = |(index, &row)| match steps.get(index) {
            Some(&step) if code_of(step, unit) != 0 => Change::Stepped(step),
            _ => {
                replaced.push(row);
                Change::Replaced(replaced.len() as u32 - 1)
            }
        };
        let changes = rows.iter().enumerate().map(change).collect();
        Ok(Self { rows: rows.to_vec(), changes, replacements: gather(&[column], &replaced, &Budget::default())? })
    }

    /// Returns the block of the replacements too, which tells what a reader must know.
    pub fn encode(&self, origins: &Origins, level: Level) -> Result<Vec<u8>> {
        let steps = Vec::from_iter(self.changes.iter().map(|change| match change {
            Change::Replaced(_) => 0,
            Change::Stepped(step) => *step,
        }));
        let unit = unit_of(&steps);
        let codes = if unit == 0 { Vec::new() } else { steps.iter().map(|&step| code_of(step, unit)).collect() };
        let mut out = Vec::new();
        origins.put_changes(&self.rows, [codes, Vec::new()], level, &mut out)?;
        out.put_varint(unit);
        if !self.replacements.is_empty() {
            out.put_bytes(&encode_columns(std::slice::from_ref(&self.replacements), level)?[0].bytes);
        }
        Ok(out)
    }

    pub fn decode(input: &mut Cursor<'_>, origins: &Origins, data_type: &DataType, budget: &Budget) -> Result<Self> {
        if !can_borrow(data_type) {
            return Err(inconsistent("a column is borrowed whose type cannot be"));
        }
        let (rows, [codes, _]) = origins.take_changes(input, budget)?;
        let unit: u64 = input.varint()?;
        let mut count = 0;
        let change = |index: usize| match codes.get(index) {
            Some(&code) if code != 0 => Change::Stepped(unzigzag(code.into()).wrapping_mul(unit as i64)),
            _ => {
                count += 1;
                Change::Replaced(count - 1)
            }
        };
        let changes = (0..rows.len()).map(change).collect();
        let mut replacements = None;
        if count > 0 {
            let column = StoredColumn { bytes: input.bytes()?, parents: &[], data_type };
            replacements = decode_columns(&[Some(column)], count as usize, budget)?.pop().flatten();
        }
        Ok(Self { rows, changes, replacements: replacements.unwrap_or_else(|| new_empty_array(data_type)) })
    }

    pub fn has_steps(&self) -> bool {
        self.replacements.len() < self.changes.len()
    }
}

/// The greatest common divisor.
fn unit_of(steps: &[i64]) -> u64 {
    steps.iter().fold(0, |unit, step| num_integer::gcd(unit, step.unsigned_abs()))
}

/// 0 for a step that is too long for a stream.
fn code_of(step: i64, unit: u64) -> u32 {
    step.checked_div(unit as i64).and_then(|units| zigzag(units).try_into().ok()).unwrap_or(0)
}
