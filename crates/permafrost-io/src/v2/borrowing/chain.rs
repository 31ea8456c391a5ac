//! Joins the parts of a chunk and of its lenders into the chunk's rows.
//!
//! No lender's rows are built. For each chunk in turn, a number says which stored cell each row has, and only the
//! last chunk's cells are copied.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array, new_null_array};
use permafrost_format::v2::{Fingerprint, Lender};
use permafrost_model::{Batch, Projection, Result, Spelling, record_batch};
use permafrost_predictors::v2::Budget;
use rayon::prelude::*;

use super::cells::{add_ticks, gather};
use super::origins::numbers_of;
use super::part::Column;
use super::spelling::Stream;
use super::{Change, Part, inconsistent, pair_columns};
use crate::v2::ArchiveError;

/// The most rows in a chunk and its lenders together, which bounds the memory for one column.
const MAX_ROWS: usize = 1 << 26;
/// The most of those rows times the columns and streams that are borrowed, which bounds the time.
const MAX_CELLS: usize = 1 << 30;

/// A chunk, after its lenders.
pub struct Chain<'a> {
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    part: &'a Part,
    /// For each of its own lenders, the earlier member that it is. One that the last chunk does not need is none.
    lenders: Vec<Option<usize>>,
    /// For each column of the last chunk, its position here.
    columns: Vec<Option<usize>>,
}

impl<'a> Chain<'a> {
    /// `lenders` are those that `part` lists.
    pub fn new(part: &'a Part, lenders: &'a [Arc<Part>]) -> Self {
        let names = Vec::<Fingerprint>::from_iter(part.lineage.lenders.iter().map(|lender| lender.fingerprint));
        let member = |(position, own): (usize, &'a Part)| {
            let find = |lender: &Lender| {
                let found = names[..position].iter().position(|name| *name == lender.fingerprint)?;
                (lenders[found].rows == lender.rows as usize).then_some(found)
            };
            let columns = match position < lenders.len() {
                true => pair_columns(&part.schema, &own.schema),
                false => (0..part.columns.len()).map(Some).collect(),
            };
            Member { part: own, lenders: own.lineage.lenders.iter().map(find).collect(), columns }
        };
        Self { members: lenders.iter().map(Arc::as_ref).chain([part]).enumerate().map(member).collect() }
    }

    fn last(&self) -> &'a Part {
        self.members[self.members.len() - 1].part
    }

    /// For each lender, whether any of the chunk's rows comes through it. Fails if one comes through another chunk.
    pub fn needed_lenders(&self) -> Result<Vec<bool>> {
        if self.rows() > MAX_ROWS {
            return Err(ArchiveError::TooLarge { part: "number of rows that a chunk borrows from" }.into());
        }
        let mut needed = Vec::from_iter(self.members.iter().map(|member| vec![false; member.part.rows]));
        needed[self.members.len() - 1].fill(true);
        for (position, member) in self.members.iter().enumerate().rev() {
            let (earlier, own) = needed.split_at_mut(position);
            let own = &mut own[0];
            for run in member.part.origins.iter().flat_map(|origins| origins.runs.iter().rev()) {
                match run.lender.map(|lender| member.lenders[lender]) {
                    None => run.origins().zip(run.rows()).rev().for_each(|(origin, row)| own[origin] |= own[row]),
                    Some(Some(lender)) => {
                        let origins = earlier[lender][run.origins()].iter_mut();
                        origins.zip(&own[run.rows()]).for_each(|(origin, is_needed)| *origin |= is_needed);
                    }
                    Some(None) if own[run.rows()].contains(&true) => {
                        return Err(inconsistent("a chunk borrows rows from one that it does not list"));
                    }
                    Some(None) => {}
                }
            }
        }
        Ok(needed[..self.members.len() - 1].iter().map(|rows| rows.contains(&true)).collect())
    }

    fn rows(&self) -> usize {
        self.members.iter().map(|member| member.part.rows).fold(0, usize::saturating_add)
    }

    /// The `projection` for which the parts were decoded.
    pub fn batch(&self, projection: &Projection, budget: &Budget) -> Result<Batch> {
        let part = self.last();
        if part.origins.is_some() {
            self.check_limits(projection)?;
        }
        let present = || projection.columns.par_iter().filter_map(|&at| Some((at, part.columns.get(at)?.as_ref()?)));
        let arrays = present().map(|(position, column)| self.values(position, column, budget));
        let schema = Arc::new(part.schema.project(&projection.columns).map_err(ArchiveError::Columns)?);
        let columns = record_batch(schema, arrays.collect::<Result<_>>()?, part.rows).map_err(ArchiveError::Columns)?;
        let spelling = |records: &Vec<Stream>| -> Result<Spelling> {
            let of_column = |(position, column): (usize, &Column)| {
                self.spelling(&column.spelling, |member| Some(&member.column(position)?.spelling), budget)
            };
            Ok(Spelling {
                records: self.spelling(records, |member| member.part.records.as_ref(), budget)?,
                columns: present().map(of_column).collect::<Result<_>>()?,
            })
        };
        Ok(Batch {
            columns,
            spelling: part.records.as_ref().filter(|_| projection.spelling).map(spelling).transpose()?,
        })
    }

    fn check_limits(&self, projection: &Projection) -> Result<()> {
        let part = self.last();
        let columns = || part.columns_in(projection);
        let streams = columns().flat_map(|column| &column.spelling).chain(part.records.iter().flatten());
        let borrowed = columns().filter(|column| column.patch.is_some()).count()
            + streams.filter(|(_, patch)| patch.is_some()).count();
        if self.rows().saturating_mul(borrowed) > MAX_CELLS {
            return Err(ArchiveError::TooLarge { part: "number of cells that a chunk borrows from" }.into());
        }
        self.needed_lenders().map(drop)
    }

    fn values(&self, position: usize, own: &Column, budget: &Budget) -> Result<ArrayRef> {
        if own.patch.is_none() {
            return Ok(own.values.clone());
        }
        let data_type = own.values.data_type();
        let columns = Vec::from_iter(self.members.iter().map(|member| member.column(position)));
        // Cell 0 is for the rows of a lender that lacks the column.
        let null = new_null_array(data_type, 1);
        let mut arrays = vec![&null];
        let mut count = 1;
        let mut add = |array: &'a ArrayRef| {
            arrays.push(array);
            count += array.len() as u32;
            count - array.len() as u32..count
        };
        let mut cells: Vec<Vec<u32>> = Vec::new();
        for (member, column) in self.members.iter().zip(&columns) {
            let stored = column.map_or(0..0, |column| add(&column.values));
            cells.push(match column.and_then(|column| column.patch.as_ref()).zip(member.part.origins.as_ref()) {
                None => stored.collect(),
                Some((patch, origins)) => {
                    let first = add(&patch.replacements).start;
                    origins.fill(stored, member.lend(&cells), &patch.rows, |index, cell| {
                        if let Change::Replaced(replacement) = patch.changes[index] {
                            *cell = first + replacement;
                        }
                    })
                }
            });
        }
        let values = gather(&arrays, &cells.into_iter().last().unwrap_or_default(), budget)?;
        if !columns.iter().flatten().flat_map(|column| &column.patch).any(|patch| patch.has_steps()) {
            return Ok(values);
        }
        add_ticks(&values, &self.steps(&columns)).ok_or_else(|| inconsistent("a column steps that holds no numbers"))
    }

    /// For each row, the sum of the steps since its cell was stored.
    fn steps(&self, columns: &[Option<&Column>]) -> Vec<i64> {
        let mut sums: Vec<Vec<i64>> = Vec::new();
        for (member, column) in self.members.iter().zip(columns) {
            sums.push(match column.and_then(|column| column.patch.as_ref()).zip(member.part.origins.as_ref()) {
                None => Vec::new(),
                Some((patch, origins)) => {
                    origins.fill(std::iter::repeat(0), member.lend(&sums), &patch.rows, |index, sum| {
                        *sum = match patch.changes[index] {
                            Change::Replaced(_) => 0,
                            Change::Stepped(step) => step.wrapping_add(*sum),
                        }
                    })
                }
            });
        }
        sums.pop().unwrap_or_default()
    }

    /// `streams_of` finds the list of a member that matches the chunk's `own`.
    fn spelling(
        &self,
        own: &[Stream],
        streams_of: impl Fn(&Member<'a>) -> Option<&'a Vec<Stream>>,
        budget: &Budget,
    ) -> Result<Vec<ArrayRef>> {
        let resolve = |(position, (stream, patch)): (usize, &Stream)| {
            let Some(patch) = patch else { return Ok(stream.clone()) };
            budget.spend_text(patch.length * size_of::<u64>())?;
            let mut numbers: Vec<Vec<u32>> = Vec::new();
            for member in &self.members {
                let stream = streams_of(member).and_then(|streams| streams.get(position));
                let stored = stream.and_then(|(stream, _)| numbers_of(stream)).map_or(&[][..], |stored| stored);
                let lender = |lender: usize| member.lenders[lender].map_or(&[][..], |lender| &numbers[lender]);
                numbers.push(match stream.and_then(|(_, patch)| patch.as_ref()).zip(member.part.origins.as_ref()) {
                    None => stored[..stored.len().min(member.part.rows)].to_vec(),
                    Some((patch, origins)) => patch.apply(origins, stored, lender),
                });
            }
            Ok(Arc::new(UInt32Array::from(numbers.pop().unwrap_or_default())) as ArrayRef)
        };
        own.iter().enumerate().map(resolve).collect()
    }
}

impl<'a> Member<'a> {
    /// What it has for a column of the last chunk.
    fn column(&self, position: usize) -> Option<&'a Column> {
        self.part.columns[self.columns[position]?].as_ref()
    }

    /// Copies from the values of the `earlier` members, where an empty list stands for zeros.
    fn lend<T: Copy + Default>(&self, earlier: &[Vec<T>]) -> impl Fn(usize, Range<usize>, &mut Vec<T>) {
        move |lender, rows, out| match self.lenders[lender].and_then(|lender| earlier[lender].get(rows.clone())) {
            Some(values) => out.extend_from_slice(values),
            None => out.resize(out.len() + rows.len(), T::default()),
        }
    }
}
