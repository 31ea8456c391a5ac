//! An XML table, as CSV for the text reader to type.
//!
//! It is read twice: once to find the columns, since any row may leave some out, and once to write them.

use std::io::{self, Read};
use std::sync::Arc;

use hashbrown::HashMap;
use permafrost_model::Result;
use permafrost_store::Object;

use super::cells::{Cells, Column, Name, check_column_count};
use super::document::Document;
use crate::transcript::{Blocks, CsvLines, push_quoted};

/// Each stretch names its columns anew, so it should have many rows even of a wide table.
const STRETCH_BYTES: usize = 1 << 20;
/// An empty row takes four bytes of XML, and one of CSV for each column.
const STRETCH_FIELDS: usize = 4 << 20;

/// The rows as UTF-8 RFC 4180 CSV with a header. No DTD is read, and what is no row or cell is refused, not dropped.
pub fn read_xml(object: Arc<dyn Object>) -> Result<Box<dyn Read + Send>> {
    read_in_stretches(object, STRETCH_BYTES)
}

pub(super) fn read_in_stretches(object: Arc<dyn Object>, stretch_bytes: usize) -> Result<Box<dyn Read + Send>> {
    let names = survey(&mut Document::open(object.clone(), stretch_bytes)?)?;
    if names.is_empty() {
        return Ok(Box::new(io::empty()));
    }
    let mut header = CsvLines::new(names.len());
    names.iter().enumerate().for_each(|(position, (name, _))| push_quoted(header.field(position), name.as_bytes()));
    header.end_row();

    let positions: HashMap<Name, usize> = names.into_iter().zip(0..).collect();
    let mut document = Document::open(object, stretch_bytes)?;
    let rows = Blocks::new(move || {
        let blocks = document.next(STRETCH_FIELDS / positions.len(), |cells| as_csv(&cells, &positions))?;
        blocks.into_iter().collect::<Option<_>>().ok_or_else(|| document.fault("it changed while it was read"))
    });
    Ok(Box::new(io::Cursor::new(header.text).chain(rows)))
}

/// A column that is first met in a later row goes after its neighbour in that row.
fn survey(document: &mut Document) -> Result<Vec<Name>> {
    // A chain, in which entry 0 is the start and each entry names the next.
    let (mut numbers, mut next) = (HashMap::<Name, usize>::new(), vec![0]);
    while let stretches = document.next(STRETCH_FIELDS, |cells| cells.columns)?
        && !stretches.is_empty()
    {
        for columns in stretches {
            let mut own = Vec::new();
            for Column { name, follows } in columns {
                let (before, number) = (follows.map_or(0, |column| own[column as usize]), next.len());
                own.push(*numbers.entry(name).or_insert_with(|| {
                    let after = std::mem::replace(&mut next[before], number);
                    next.push(after);
                    number
                }));
            }
        }
        check_column_count(numbers.len()).map_err(|cause| document.fault(cause))?;
    }
    let mut names: HashMap<usize, Name> = numbers.into_iter().map(|(name, number)| (number, name)).collect();
    Ok(std::iter::successors(Some(next[0]), |&number| Some(next[number]))
        .map_while(|number| names.remove(&number))
        .collect())
}

/// `None` if a column has no position.
fn as_csv(cells: &Cells, positions: &HashMap<Name, usize>) -> Option<Vec<u8>> {
    let own: Vec<usize> =
        cells.columns.iter().map(|column| positions.get(&column.name).copied()).collect::<Option<_>>()?;
    let (mut csv, mut fields) = (CsvLines::new(positions.len()), Vec::new());
    csv.text.reserve(cells.text.len() * 3 / 2);
    for row in cells.rows() {
        fields.extend(row.iter().map(|&(column, span)| (own[column as usize], span)));
        fields.sort_unstable_by_key(|&(position, _)| position);
        for (position, span) in fields.drain(..) {
            let text = span.of(&cells.text);
            let is_plain = |byte: &u8| matches!(byte, b'0'..=b':' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | b'-' | b'.');
            if !text.is_empty() && text.iter().all(is_plain) {
                csv.field(position).extend_from_slice(text);
            } else {
                push_quoted(csv.field(position), text);
            }
        }
        csv.end_row();
    }
    Some(csv.text)
}
