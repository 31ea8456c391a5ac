//! An XML table, as CSV for the text reader to type.
//!
//! It is read twice: once to find the columns, since any row may leave some out, and once to write them.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use permafrost_model::Result;
use permafrost_store::Object;

use super::rows::{Name, Rows};

const MAX_COLUMNS: usize = 1 << 15;

/// The rows as UTF-8 RFC 4180 CSV with a header. No DTD is read, and what is no row or cell is refused, not dropped.
pub fn read_xml(object: Arc<dyn Object>) -> Result<Box<dyn Read + Send>> {
    let names = survey(&mut Rows::new(object.clone())?)?;
    if names.is_empty() {
        return Ok(Box::new(io::empty()));
    }
    let header: Vec<String> = names.iter().map(|(name, _)| quoted(name)).collect();
    let line = Cursor::new((header.join(",") + "\r\n").into_bytes());
    Ok(Box::new(AsCsv { rows: Rows::new(object)?, positions: names.into_iter().zip(0..).collect(), line }))
}

/// A column that is first met in a later row goes after its neighbour in that row.
fn survey(rows: &mut Rows) -> Result<Vec<Name>> {
    // A chain, in which entry 0 is the start and each entry names the next.
    let (mut numbers, mut next) = (HashMap::<Name, usize>::new(), vec![0]);
    while let Some(cells) = rows.next()? {
        let mut before = 0;
        for (name, _) in cells {
            before = *numbers.entry(name).or_insert_with(|| {
                let number = next.len();
                let after = std::mem::replace(&mut next[before], number);
                next.push(after);
                number
            });
        }
        if numbers.len() > MAX_COLUMNS {
            return Err(rows.fault(format_args!("it has more than {MAX_COLUMNS} columns")));
        }
    }
    let mut names: HashMap<usize, Name> = numbers.into_iter().map(|(name, number)| (number, name)).collect();
    Ok(std::iter::successors(Some(next[0]), |&number| Some(next[number]))
        .map_while(|number| names.remove(&number))
        .collect())
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

struct AsCsv {
    rows: Rows,
    positions: HashMap<Name, usize>,
    line: Cursor<Vec<u8>>,
}

impl AsCsv {
    fn next_line(&mut self) -> Result<Vec<u8>> {
        let Some(cells) = self.rows.next()? else { return Ok(Vec::new()) };
        let mut fields = vec![String::new(); self.positions.len()];
        for (name, text) in cells {
            let position = self.positions.get(&name).ok_or_else(|| self.rows.fault("it changed while it was read"))?;
            let is_bare =
                !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.:".contains(&byte));
            fields[*position] = if is_bare { text } else { quoted(&text) };
        }
        Ok((fields.join(",") + "\r\n").into_bytes())
    }
}

impl Read for AsCsv {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64 {
            self.line = Cursor::new(self.next_line()?);
        }
        self.line.read(buffer)
    }
}
