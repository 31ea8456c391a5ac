//! Positions in a list of the distinct cells, which is in order of first appearance.

use hashbrown::HashMap;
use permafrost_model::Level;

use super::cells::{Cells, CellsBuilder};
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::numbers;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// The header, the codes and the list, in the order of the block; `None` unless most cells repeat another.
pub(crate) fn split(cells: &Cells, level: Level) -> Option<(Vec<u8>, Vec<i64>, Cells)> {
    // Among n cells that each occur twice, a sample of k holds about k * k / 2n ties.
    let sample = spread(cells.len(), cells.len().isqrt() * 8);
    let ties = sample.len() - number(sample.iter().map(|&item| cells.get(item)), usize::MAX)?.1.len();
    if cells.len() < 8 || ties * cells.len() * if level == Level::Fast { 1 } else { 4 } < sample.len().pow(2) {
        return None;
    }
    let (codes, distinct) = number(cells.iter(), cells.len() / 2)?;
    // Where what repeats is only a few short cells among long ones, the codes would save nothing.
    if distinct.iter().map(|cell| cell.len()).sum::<usize>() * 4 > cells.bytes().len() * 3 {
        return None;
    }
    let mut header = Vec::new();
    header.put_encoding(Encoding::Dictionary);
    header.put_size(distinct.len());
    Some((header, codes, distinct.into_iter().collect()))
}

/// Each cell's code and the distinct cells, unless those are more than `most`.
fn number<'a>(cells: impl Iterator<Item = &'a [u8]>, most: usize) -> Option<(Vec<i64>, Vec<&'a [u8]>)> {
    let (mut known, mut codes, mut distinct) = (HashMap::new(), Vec::with_capacity(cells.size_hint().0), Vec::new());
    for cell in cells {
        codes.push(*known.entry(cell).or_insert_with(|| {
            distinct.push(cell);
            distinct.len() as i64 - 1
        }));
        if distinct.len() > most {
            return None;
        }
    }
    Some((codes, distinct))
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<(Cells, Vec<i64>)> {
    let size = reader.size(count)?;
    let (codes, distinct) = (numbers::read(reader, count, scope)?, super::read_detached(reader, size)?);
    ensure(codes.iter().all(|&code| (code as u64) < size as u64), "a code is out of range")?;
    let distinct: Vec<&[u8]> = distinct.iter().collect();
    let length = codes.iter().fold(0usize, |sum, &code| sum.saturating_add(distinct[code as usize].len()));
    reader.budget.spend_text(length)?;
    let mut cells = CellsBuilder::with_capacity(count, length);
    for &code in &codes {
        cells.data.extend_from_slice(distinct[code as usize]);
        cells.end_cell();
    }
    Ok((cells.finish(), codes))
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn cells_that_repeat_come_back(cells in any_cells()) {
        let cells: Cells = cells.iter().cycle().take(cells.len() * 9).chain([&b"x"[..]; 9]).collect();
        let (header, codes, distinct) = split(&cells, Level::Default).unwrap();
        check_text(&cells, |encoder, out| {
            out.extend(header);
            numbers::write(&codes, encoder, out)?;
            crate::v2::text::write(&distinct, None, encoder, out)
        });
    }
}
