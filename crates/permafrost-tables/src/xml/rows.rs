//! Walks an XML document whose root holds rows, and names each row's cells.
//!
//! A cell is an attribute or an element with text. One that lies deeper is named by its path, such as `price.unit`.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use permafrost_model::{Error, Result};
use permafrost_store::{Object, ObjectReader};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{FIELD, FIELD_NAME, XmlError};
use crate::limits::check_record_length;
use crate::source::charset::Charset;

const BUFFER_BYTES: usize = 64 << 10;
const DECLARATION_BYTES: u64 = 256;
/// Each cell repeats the names around it, so this bounds the depth and the work.
const MAX_PATH_BYTES: usize = 1 << 10;

/// A column's name, and how many before it in a row have the same.
pub(super) type Name = (String, usize);

pub(super) struct Rows {
    reader: Reader<BufReader<Metered>>,
    is_transcoded: bool,
    has_root: bool,
    is_in_root: bool,
}

/// Counts the bytes of a row, since the library buffers a text or a tag of any length.
struct Metered {
    text: Box<dyn Read + Send>,
    offset: u64,
    row_bytes: usize,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.text.read(buffer)?;
        self.row_bytes += length;
        self.offset += length as u64;
        check_record_length(self.row_bytes, self.offset - self.row_bytes as u64)?;
        Ok(length)
    }
}

/// An element that is open, from the row inwards.
#[derive(Default)]
struct Element {
    /// Empty for the row.
    path: String,
    text: String,
    has_children: bool,
    has_attributes: bool,
    is_nil: bool,
}

#[derive(Default)]
struct Row {
    open: Vec<Element>,
    cells: Vec<(Name, String)>,
    repeats: HashMap<String, usize>,
    /// The paths of the elements that held other cells.
    groups: HashSet<String>,
}

impl Rows {
    pub(super) fn new(object: Arc<dyn Object>) -> Result<Self> {
        let charset = declared_charset(&object)?;
        let text: Box<dyn Read + Send> = Box::new(Charset::transcode(ObjectReader::new(object), charset));
        let mut reader =
            Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, Metered { text, offset: 0, row_bytes: 0 }));
        reader.config_mut().expand_empty_elements = true;
        Ok(Self { reader, is_transcoded: charset.is_some(), has_root: false, is_in_root: false })
    }

    pub(super) fn fault(&self, cause: impl ToString) -> Error {
        XmlError::Unreadable { position: self.reader.buffer_position(), cause: cause.to_string() }.into()
    }

    /// The next row's cells, each with its text.
    pub(super) fn next(&mut self) -> Result<Option<Vec<(Name, String)>>> {
        let (mut row, mut buffer) = (Row::default(), Vec::new());
        self.reader.get_mut().get_mut().row_bytes = 0;
        loop {
            buffer.clear();
            let text = match self.reader.read_event_into(&mut buffer).map_err(|cause| self.fault(cause))? {
                Event::Start(element) if self.is_in_root => {
                    row.enter(&element).map_err(|cause| self.fault(cause))?;
                    continue;
                }
                Event::Start(_) if self.has_root => return Err(self.fault("it has a second root")),
                Event::Start(_) | Event::End(_) if row.open.is_empty() => {
                    (self.has_root, self.is_in_root) = (true, !self.is_in_root);
                    continue;
                }
                Event::End(_) => {
                    row.leave().map_err(|cause| self.fault(cause))?;
                    if row.open.is_empty() {
                        return self.check_decoded(row.cells).map(Some);
                    }
                    continue;
                }
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(reference) => {
                    resolve(&reference).ok_or_else(|| self.fault("it uses an unknown entity"))?
                }
                Event::DocType(_) => return Err(self.fault("it has a DTD, which is never processed")),
                Event::Eof if self.is_in_root || !self.has_root => return Err(self.fault("it ends too early")),
                Event::Eof => return Ok(None),
                _ => continue,
            };
            match row.open.last_mut() {
                Some(element) => element.text.push_str(&text),
                None if text.trim_ascii().is_empty() => {}
                None => return Err(self.fault(LOOSE_TEXT)),
            }
        }
    }

    /// The file's bytes are not kept, so none may be replaced.
    fn check_decoded(&self, cells: Vec<(Name, String)>) -> Result<Vec<(Name, String)>> {
        if self.is_transcoded && cells.iter().any(|(_, text)| text.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(self.fault("it is not in the encoding that it declares"));
        }
        Ok(cells)
    }
}

const LOOSE_TEXT: &str = "it has text outside a cell";

impl Row {
    fn enter(&mut self, start: &BytesStart<'_>) -> Result<(), String> {
        let (mut name, mut attributes, mut element) = (start.name().0.to_owned(), Vec::new(), Element::default());
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|cause| cause.to_string())?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|cause| cause.to_string())?;
            match attribute.key.0 {
                FIELD_NAME if start.name().0 == FIELD && !self.open.is_empty() => name = value.into_owned(),
                "xsi:nil" => element.is_nil = value == "true" || value == "1",
                key if key == "xmlns" || key.starts_with("xmlns:") => {}
                key => attributes.push((key.to_owned(), value.into_owned())),
            }
        }
        if !self.open.is_empty() {
            element.path = self.path_of(&name)?;
        }
        self.open.last_mut().into_iter().for_each(|parent| parent.has_children = true);
        element.has_attributes = !attributes.is_empty();
        self.open.push(element);
        attributes.into_iter().try_for_each(|(key, value)| self.path_of(&key).map(|path| self.add(path, value)))
    }

    /// The name of a cell directly inside the innermost open element.
    fn path_of(&self, name: &str) -> Result<String, String> {
        match &self.open[..] {
            [_, .., parent] if parent.path.len() >= MAX_PATH_BYTES => Err("its cells are nested too deeply".into()),
            [_, .., parent] => Ok(format!("{}.{name}", parent.path)),
            _ => Ok(name.to_owned()),
        }
    }

    fn leave(&mut self) -> Result<(), String> {
        let Some(Element { path, text, has_children, has_attributes, is_nil }) = self.open.pop() else { return Ok(()) };
        // Numbered columns would not show which cells belong together.
        if (has_children || has_attributes) && !self.open.is_empty() && !self.groups.insert(path.clone()) {
            return Err(format!(
                "a row has several {path:?} with cells of their own; rows must be the root's children"
            ));
        }
        if has_children || self.open.is_empty() {
            return if text.trim_ascii().is_empty() { Ok(()) } else { Err(LOOSE_TEXT.into()) };
        }
        if !(text.is_empty() && (is_nil || has_attributes)) {
            self.add(path, text);
        }
        Ok(())
    }

    fn add(&mut self, path: String, text: String) {
        let earlier = *self.repeats.entry(path.clone()).and_modify(|count| *count += 1).or_insert(0);
        self.cells.push(((path, earlier), text));
    }
}

/// `None` for UTF-8. Real UTF-16 is told by its byte-order mark: programs also declare it for text that is not.
fn declared_charset(object: &Arc<dyn Object>) -> Result<Option<Charset>> {
    let mut head = Vec::new();
    ObjectReader::new(object.clone()).take(DECLARATION_BYTES).read_to_end(&mut head)?;
    let Ok(Event::Decl(declaration)) = Reader::from_reader(&head[..]).read_event() else { return Ok(None) };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(None) };
    let charset = Charset::from_label(label.as_bytes())?;
    let is_utf_8 = label.eq_ignore_ascii_case("us-ascii") || Charset::from_mark(&head).is_some();
    Ok(Some(charset).filter(|charset| *charset != Charset::UTF_8 && charset.unit() == 1 && !is_utf_8))
}

fn resolve(reference: &BytesRef<'_>) -> Option<Cow<'static, str>> {
    match reference.resolve_char_ref().ok()? {
        Some(letter) => Some(letter.to_string().into()),
        None => resolve_xml_entity(reference).map(Cow::from),
    }
}
