//! An XML table, as CSV for the text reader to type.
//!
//! It is read twice: once to find the columns, since any row may leave some out, and once to write them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufReader, Cursor, Read};
use std::sync::Arc;

use permafrost_model::{Error, Result};
use permafrost_store::{Object, ObjectReader};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{FIELD, FIELD_NAME, XmlError};

const BUFFER_BYTES: usize = 64 << 10;
const MAX_COLUMNS: usize = 1 << 15;

/// The depth of the elements that hold the table, a row and a cell.
const TABLE: usize = 1;
const ROW: usize = 2;
const CELL: usize = 3;

/// A column's name, and how many before it in a row have the same.
type Name = (String, usize);

/// The rows as UTF-8 RFC 4180 CSV with a header. No DTD is read, and what is no row or cell is refused, not dropped.
pub fn read_xml(object: Arc<dyn Object>) -> Result<Box<dyn Read + Send>> {
    let names = survey(&mut Rows::new(object.clone()))?;
    if names.is_empty() {
        return Ok(Box::new(io::empty()));
    }
    let header: Vec<String> = names.iter().map(|(name, _)| quoted(name)).collect();
    let line = Cursor::new((header.join(",") + "\r\n").into_bytes());
    Ok(Box::new(AsCsv { rows: Rows::new(object), positions: names.into_iter().zip(0..).collect(), line }))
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

struct Rows {
    reader: Reader<BufReader<ObjectReader>>,
    depth: usize,
    has_root: bool,
}

impl Rows {
    fn new(object: Arc<dyn Object>) -> Self {
        let mut reader = Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, ObjectReader::new(object)));
        reader.config_mut().expand_empty_elements = true;
        Self { reader, depth: 0, has_root: false }
    }

    fn fault(&self, cause: impl ToString) -> Error {
        XmlError::Unreadable { position: self.reader.buffer_position(), cause: cause.to_string() }.into()
    }

    /// The next row's cells, each with its text.
    fn next(&mut self) -> Result<Option<Vec<(Name, String)>>> {
        let (mut cells, mut repeats, mut buffer) = (Vec::<(Name, String)>::new(), HashMap::new(), Vec::new());
        loop {
            buffer.clear();
            let text = match self.reader.read_event_into(&mut buffer).map_err(|cause| self.fault(cause))? {
                Event::Start(element) => {
                    if let Some(name) = self.enter(&element)? {
                        let earlier = *repeats.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
                        cells.push(((name, earlier), String::new()));
                    }
                    continue;
                }
                Event::End(_) => {
                    self.depth -= 1;
                    if self.depth == TABLE {
                        return Ok(Some(cells));
                    }
                    continue;
                }
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(reference) => {
                    resolve(&reference).ok_or_else(|| self.fault("it uses an unknown entity"))?
                }
                Event::DocType(_) => return Err(self.fault("it has a DTD, which is never processed")),
                Event::Decl(declared)
                    if declared.encoding().is_some_and(|name| !name.is_ok_and(|name| is_utf_8(&name))) =>
                {
                    return Err(self.fault("only UTF-8 is read"));
                }
                Event::Eof if self.depth > 0 || !self.has_root => return Err(self.fault("it ends too early")),
                Event::Eof => return Ok(None),
                Event::Decl(_) | Event::Comment(_) | Event::PI(_) | Event::Empty(_) => continue,
            };
            match cells.last_mut() {
                Some((_, cell)) if self.depth == CELL => cell.push_str(&text),
                _ if text.trim_ascii().is_empty() => {}
                _ => return Err(self.fault("it has text outside a cell")),
            }
        }
    }

    /// Steps into an element, and returns its column's name if it is a cell.
    fn enter(&mut self, element: &BytesStart<'_>) -> Result<Option<String>> {
        self.depth += 1;
        let mut name = element.name().0.to_owned();
        match self.depth {
            TABLE if std::mem::replace(&mut self.has_root, true) => return Err(self.fault("it has a second root")),
            TABLE => return Ok(None),
            ROW | CELL => {}
            _ => return Err(self.fault("it has an element inside a cell")),
        }
        for attribute in element.attributes() {
            let attribute = attribute.map_err(|cause| self.fault(cause))?;
            if (self.depth, element.name().0, attribute.key.0) != (CELL, FIELD, FIELD_NAME) {
                return Err(
                    self.fault(format_args!("the attribute {:?} is no cell, and would be lost", attribute.key.0))
                );
            }
            name = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|cause| self.fault(cause))?.into_owned();
        }
        Ok((self.depth == CELL).then_some(name))
    }
}

fn resolve(reference: &BytesRef<'_>) -> Option<Cow<'static, str>> {
    match reference.resolve_char_ref().ok()? {
        Some(letter) => Some(letter.to_string().into()),
        None => resolve_xml_entity(reference).map(Cow::from),
    }
}

fn is_utf_8(encoding: &str) -> bool {
    ["utf-8", "utf8", "us-ascii"].iter().any(|name| encoding.eq_ignore_ascii_case(name))
}
