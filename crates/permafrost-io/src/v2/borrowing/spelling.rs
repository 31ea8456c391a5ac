//! The spelling of a chunk that borrows rows. A stream with a number for each row can be borrowed like a column.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::ScalarBuffer;
use permafrost_format::v2::{Cursor, Lineage, Put};
use permafrost_model::{Level, Result};
use permafrost_predictors::v2::{Budget, decode_streams, encode_streams};

use super::origins::numbers_of;
use super::{Origins, inconsistent};

/// How a stream differs from the same stream of the rows that are borrowed.
#[derive(Clone, Debug, Default)]
pub struct StreamPatch {
    /// The length of the whole stream.
    pub length: usize,
    /// Ascending.
    pub rows: Vec<u32>,
    /// One for each of those.
    pub replacements: Vec<u32>,
    /// For each lender, what its first numbers become here, since each chunk numbers its styles as they come.
    pub renumberings: Vec<Vec<u32>>,
}

/// A whole stream, or with a patch the numbers of the new rows.
pub type Stream = (ArrayRef, Option<StreamPatch>);

impl StreamPatch {
    /// A number for each row, from those of the `new` rows and of each lender.
    pub(super) fn apply<'a>(&self, origins: &Origins, new: &[u32], lender: impl Fn(usize) -> &'a [u32]) -> Vec<u32> {
        let lend = |position: usize, rows: Range<usize>, out: &mut Vec<u32>| {
            let numbers = lender(position);
            out.extend(rows.map(|row| self.renumber(position, numbers.get(row).copied().unwrap_or(0))));
        };
        let new = new.iter().copied().chain(std::iter::repeat(0));
        let mut numbers = origins.fill(new, lend, &self.rows, |index, number| *number = self.replacements[index]);
        numbers.truncate(self.length);
        numbers
    }

    pub fn renumber(&self, lender: usize, number: u32) -> u32 {
        self.renumberings.get(lender).and_then(|numbers| numbers.get(number as usize)).copied().unwrap_or(number)
    }
}

/// Encodes the streams of one column, or those of the records.
pub fn encode_spelling(streams: &[Stream], origins: &Origins, level: Level) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    out.put_bytes(encode_streams(&Vec::from_iter(streams.iter().map(|(stream, _)| stream.clone())), level)?);
    for (position, (_, patch)) in streams.iter().enumerate() {
        let Some(StreamPatch { length, rows, replacements, renumberings }) = patch else { continue };
        out.put_size(position);
        out.put_size(*length);
        let count = renumberings.iter().rposition(|numbers| !numbers.is_empty()).map_or(0, |last| last + 1);
        let counted = |numbers: &Vec<u32>| [&[numbers.len() as u32], &numbers[..]].concat();
        let renumberings = renumberings[..count].iter().flat_map(counted).collect();
        origins.put_changes(rows, [replacements.clone(), renumberings], level, &mut out)?;
    }
    Ok(out)
}

pub(super) fn decode_spelling(bytes: &[u8], origins: Option<&Origins>, budget: &Budget) -> Result<Vec<Stream>> {
    let whole = |bytes| Result::Ok(Vec::from_iter(decode_streams(bytes, budget)?.into_iter().map(|own| (own, None))));
    let Some(origins) = origins else { return whole(bytes) };
    let unfit = || inconsistent("a borrowed spelling does not fit its rows");
    let mut input = Cursor::new(bytes, "borrowed spelling");
    let mut streams = whole(input.bytes()?)?;
    while !input.rest().is_empty() {
        let (stream, patch) = streams.get_mut(input.varint::<usize>()?).ok_or_else(unfit)?;
        let length = input.varint()?;
        let (rows, [replacements, renumberings]) = origins.take_changes(&mut input, budget)?;
        if numbers_of(stream).is_none() || length > origins.rows || replacements.len() != rows.len() {
            return Err(unfit());
        }
        let renumberings = split_counted(&renumberings).ok_or_else(unfit)?;
        *patch = Some(StreamPatch { length, rows, replacements: replacements.to_vec(), renumberings });
    }
    Ok(streams)
}

fn split_counted(numbers: &ScalarBuffer<u32>) -> Option<Vec<Vec<u32>>> {
    let mut lists = Vec::new();
    let mut rest = &numbers[..];
    while let Some((count, after)) = rest.split_first() {
        let (list, after) = after.split_at_checked(*count as usize).filter(|_| lists.len() < Lineage::MAX_LENDERS)?;
        lists.push(list.to_vec());
        rest = after;
    }
    Some(lists)
}
