//! Cells in which a marker stands for a part of a parent's cell or number, as when an address differs from another in
//! its start, holds an id, or has more digits than a rounding beside it.

use std::ops::Range;

use super::cells::{Cells, CellsBuilder, shared_prefix};
use super::digits::Digits;
use super::echo::{self, Marker};
use crate::v2::arrays::{CellGetter, text_of_rows};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::numbers;
use crate::v2::scope::{Parent, Scope};
use crate::v2::wire::{Put, Reader};

/// A shorter part costs less than saying where it lies, and is often there by chance.
const ANCHOR: usize = 5;

/// A parent as text: its cells, or else the digits of its numbers.
pub(crate) struct Sources<'a> {
    parent: &'a Parent,
    cells: Option<CellGetter<'a>>,
    digits: Vec<u8>,
}

impl<'a> Sources<'a> {
    pub fn of(parent: &'a Parent) -> Self {
        Self { parent, cells: text_of_rows(&parent.array), digits: Vec::new() }
    }

    pub fn is_text(&self) -> bool {
        self.cells.is_some()
    }

    pub fn get(&mut self, row: usize) -> &[u8] {
        if let Some(cells) = &self.cells {
            return cells(row);
        }
        self.digits.clear();
        Digits { alphabet: 0, least: 1 }.print(self.parent.numbers()[row].wrapping_abs(), &mut self.digits);
        &self.digits
    }
}

/// A long part that `cell` shares with `source`: where it starts in the cell, and where it lies in the source.
pub(crate) fn find(cell: &[u8], source: &[u8]) -> Option<(usize, Range<usize>)> {
    let Some(last) = source.len().checked_sub(ANCHOR) else {
        return echo::find(cell, source).map(|start| (start, 0..source.len()));
    };
    let mut longest: Option<(usize, Range<usize>)> = None;
    for anchor in [last / 2, last, 0] {
        if longest.as_ref().is_some_and(|(_, part)| part.contains(&anchor)) {
            continue;
        }
        let wanted = source[anchor..].first_chunk::<ANCHOR>();
        let Some(at) = cell.windows(ANCHOR).position(|window| window.first_chunk() == wanted) else { continue };
        let before = cell[..at].iter().rev().zip(source[..anchor].iter().rev()).take_while(|(a, b)| a == b).count();
        let part = anchor - before..anchor + shared_prefix(&cell[at..], &source[anchor..]);
        if longest.as_ref().is_none_or(|(_, other)| part.len() > other.len()) {
            longest = Some((at - before, part));
        }
    }
    longest
}

/// What is left of the cells may echo `others`.
pub(super) fn write(
    cells: &Cells,
    parent: usize,
    others: &[usize],
    marker: u8,
    encoder: &Encoder,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (mut sources, mut marked) = (Sources::of(encoder.scope.parents[parent]), CellsBuilder::with_capacity(0, 0));
    let (mut heads, mut tails) = (Vec::new(), Vec::new());
    for (item, mut cell) in cells.iter().enumerate() {
        let source = sources.get(encoder.scope.row(item));
        if let Some((start, part)) = find(cell, source) {
            heads.push(part.start as i64);
            tails.push((source.len() - part.end) as i64);
            marked.data.extend_from_slice(&cell[..start]);
            marked.data.push(marker);
            cell = &cell[start + part.len()..];
        }
        marked.data.extend_from_slice(cell);
        marked.end_cell();
    }
    out.put_encoding(Encoding::Excerpt);
    out.put_size(parent);
    out.push(marker);
    super::write(&marked.finish(), others, &encoder.inner(), out)?;
    numbers::write(&heads, &encoder.detached(), out)?;
    numbers::write(&tails, &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Cells> {
    let (mut sources, marker) = (Sources::of(scope.parents[scope.read_parent(reader)?]), reader.byte()?);
    let (marked, _) = super::read_with_lead(reader, count, scope)?;
    let place_in = |(item, cell)| Some((item, memchr::memchr(marker, cell)?));
    let places: Vec<(usize, usize)> = marked.iter().enumerate().filter_map(place_in).collect();
    let (heads, tails) = (numbers::read_detached(reader, places.len())?, numbers::read_detached(reader, places.len())?);
    let (mut parts, mut length) = (Vec::with_capacity(places.len()), marked.bytes().len());
    for ((item, at), (head, tail)) in places.into_iter().zip(heads.into_iter().zip(tails)) {
        let whole = sources.get(scope.row(item)).len();
        ensure((head as u64).saturating_add(tail as u64) <= whole as u64, "an excerpt is longer than its source")?;
        let part = head as usize..whole - tail as usize;
        length = length.saturating_add(part.len());
        parts.push(Marker { item, at, meaning: part });
    }
    reader.budget.spend_text(length)?;
    Ok(echo::replace_markers(&marked, parts, length, |part, text| {
        text.extend_from_slice(&sources.get(scope.row(part.item))[part.meaning]);
    }))
}

#[cfg(test)]
crate::v2::testing::property! {
    64,
    fn any_part_that_is_found_is_shared(cells in any_cells(), cell in "[ab]{0,30}", source in "[ab]{0,12}") {
        check_text(&cells, |encoder, out| write(&cells, 0, &[0], 1, encoder, out));
        if let Some((start, part)) = find(cell.as_bytes(), source.as_bytes()) {
            assert_eq!(cell[start..start + part.len()], source[part]);
        }
    }
}
