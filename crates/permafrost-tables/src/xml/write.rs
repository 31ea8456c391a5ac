//! Prints rows as XML.

use arrow_array::{Array, RecordBatch};
use arrow_schema::SchemaRef;
use permafrost_model::Result;

use super::{FIELD, FIELD_NAME, XmlError};
use crate::standard_text;

/// Prints the batches of one schema, which go between [`OPENING`](Self::OPENING) and [`CLOSING`](Self::CLOSING).
pub struct XmlPrinter {
    schema: SchemaRef,
    /// The start and end tag of each column.
    tags: Vec<[String; 2]>,
}

impl XmlPrinter {
    /// What comes before the rows.
    pub const OPENING: &[u8] = b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<jazmin>\n";
    /// What comes after them.
    pub const CLOSING: &[u8] = b"</jazmin>\n";

    /// Fails for a column's name that XML cannot hold.
    pub fn new(schema: SchemaRef) -> Result<Self> {
        let tags = |name: &String| {
            if is_element_name(name) {
                return Ok([format!("<{name}>"), format!("</{name}>")]);
            }
            let mut start = format!("<{FIELD} {FIELD_NAME}=\"");
            escape(name, Context::Attribute, name, &mut start)?;
            Ok([start + "\">", format!("</{FIELD}>")])
        };
        Ok(Self { tags: schema.fields().iter().map(|field| tags(field.name())).collect::<Result<_>>()?, schema })
    }

    /// A line for each row.
    pub fn print(&self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns =
            columns.map(|(values, field)| Ok((standard_text(values, field)?, values.logical_nulls(), field.name())));
        let (columns, mut out) = (columns.collect::<Result<Vec<_>>>()?, String::new());
        for row in 0..batch.num_rows() {
            out.push_str("  <row>");
            for ((text, nulls, name), [start, end]) in columns.iter().zip(&self.tags) {
                if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    out.push_str(start);
                    escape(text.value(row), Context::Content, name, &mut out)?;
                    out.push_str(end);
                }
            }
            out.push_str("</row>\n");
        }
        Ok(out.into_bytes())
    }
}

#[derive(Clone, Copy)]
enum Context {
    Content,
    Attribute,
}

/// A parser turns a bare carriage return into a line feed, and any white space in an attribute into a space.
fn escape(text: &str, context: Context, column: &str, out: &mut String) -> Result<()> {
    for letter in text.chars() {
        match (letter, context) {
            ('&', _) => out.push_str("&amp;"),
            ('<', _) => out.push_str("&lt;"),
            ('>', _) => out.push_str("&gt;"),
            ('\r', _) | ('"' | '\t' | '\n', Context::Attribute) => out.push_str(&format!("&#{};", u32::from(letter))),
            ('\t' | '\n' | ' '..='\u{FFFD}' | '\u{10000}'.., _) => out.push(letter),
            _ => return Err(XmlError::Forbidden { column: column.into(), letter }.into()),
        }
    }
    Ok(())
}

/// A name that every edition of XML 1.0 allows, without a colon, which would make it a namespace's.
fn is_element_name(name: &str) -> bool {
    let is_start = |letter: char| matches!(letter, 'A'..='Z' | 'a'..='z' | '_' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ÿ');
    name.starts_with(is_start)
        && name.chars().all(|letter| is_start(letter) || matches!(letter, '0'..='9' | '-' | '.'))
        && !name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("xml"))
}
