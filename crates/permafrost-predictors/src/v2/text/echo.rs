//! Cells in which a marker stands for a parent's cell of the same row, as when an address repeats a name.

use super::cells::{Cells, CellsBuilder};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// Where `cell` first holds `source`, unless that is too short to be worth a marker.
pub(crate) fn find(cell: &[u8], source: &[u8]) -> Option<usize> {
    match cell.len().checked_sub(source.len()).filter(|_| source.len() >= 3)? {
        spare @ 0..32 => (0..=spare).find(|&start| cell[start] == source[0] && cell[start..].starts_with(source)),
        _ => memchr::memmem::find(cell, source),
    }
}

pub(super) fn write(cells: &Cells, parent: usize, marker: u8, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (source_of, mut marked) = (encoder.scope.text(parent)?, CellsBuilder::with_capacity(cells.len(), 0));
    for (item, cell) in cells.iter().enumerate() {
        let source = source_of(encoder.scope.row(item));
        match find(cell, source) {
            Some(start) => {
                marked.data.extend_from_slice(&cell[..start]);
                marked.data.push(marker);
                marked.data.extend_from_slice(&cell[start + source.len()..]);
            }
            None => marked.data.extend_from_slice(cell),
        }
        marked.end_cell();
    }
    out.put_encoding(Encoding::Echo);
    out.put_size(parent);
    out.push(marker);
    super::write(&marked.finish(), &[], &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Cells> {
    let (source_of, marker) = (scope.text(scope.read_parent(reader)?)?, reader.byte()?);
    let marked = super::read_detached(reader, count)?;
    let (mut echoes, mut item, mut length) = (Vec::<Marker<&[u8]>>::new(), 0, marked.bytes().len());
    for at in memchr::memchr_iter(marker, marked.bytes()) {
        while marked.offsets[item + 1] as usize <= at {
            item += 1;
        }
        if echoes.last().is_none_or(|echo| echo.item != item) {
            let source = source_of(scope.row(item));
            echoes.push(Marker { item, at: at - marked.offsets[item] as usize, meaning: source });
            length = (length - 1).saturating_add(source.len());
        }
    }
    reader.budget.spend_text(length)?;
    Ok(replace_markers(&marked, echoes, length, |echo, text| text.extend_from_slice(echo.meaning)))
}

/// The first marker of a cell, at a place within that cell.
pub(super) struct Marker<T> {
    pub item: usize,
    pub at: usize,
    pub meaning: T,
}

/// The cells with what `spell` writes in place of each marker, which come to about `length` bytes.
pub(super) fn replace_markers<T>(
    marked: &Cells,
    markers: Vec<Marker<T>>,
    length: usize,
    mut spell: impl FnMut(Marker<T>, &mut Vec<u8>),
) -> Cells {
    let (mut cells, mut markers) = (CellsBuilder::with_capacity(marked.len(), length), markers.into_iter().peekable());
    for (item, mut cell) in marked.iter().enumerate() {
        if let Some(marker) = markers.next_if(|marker| marker.item == item) {
            cells.data.extend_from_slice(&cell[..marker.at]);
            cell = &cell[marker.at + 1..];
            spell(marker, &mut cells.data);
        }
        cells.data.extend_from_slice(cell);
        cells.end_cell();
    }
    cells.finish()
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn any_cells_come_back(cells in any_cells()) {
        check_text(&cells, |encoder, out| write(&cells, 0, 1, encoder, out));
    }
}
