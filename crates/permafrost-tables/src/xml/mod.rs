//! Tables as XML, by JAZMIN's conventions: an element for each row, and in it one for each cell that is not null.
//!
//! ```xml
//! <jazmin>
//!   <row><id>1</id><field name="first name">Ann</field></row>
//! </jazmin>
//! ```

mod read;
mod rows;
mod write;

pub use read::read_xml;
pub use write::XmlPrinter;

use permafrost_model::{Error, ErrorKind};

/// The element for a column whose name cannot be an element's, and its attribute.
const FIELD: &str = "field";
const FIELD_NAME: &str = "name";

/// A table that cannot be read from XML, or written as XML.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum XmlError {
    #[error("cannot read this as an XML table, at byte {position}: {cause}")]
    Unreadable { position: u64, cause: String },
    #[error("column {column:?} has the character {letter:?}, which XML 1.0 forbids; choose another format")]
    Forbidden { column: String, letter: char },
}

impl From<XmlError> for Error {
    fn from(error: XmlError) -> Self {
        Self::new(if matches!(error, XmlError::Forbidden { .. }) { ErrorKind::Unfit } else { ErrorKind::Input }, error)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::Arc;

    use arrow_array::{ArrayRef, RecordBatch, StringArray};
    use bytes::Bytes;
    use permafrost_model::Result;
    use proptest::prelude::*;

    use super::*;

    fn as_csv(xml: impl Into<Bytes>) -> Result<String> {
        let mut csv = String::new();
        read_xml(Arc::new(xml.into()))?.read_to_string(&mut csv)?;
        Ok(csv)
    }

    fn as_xml(name: &str, cell: &str) -> Result<Vec<u8>> {
        let batch = RecordBatch::try_from_iter([(name, Arc::new(StringArray::from(vec![cell])) as ArrayRef)]).unwrap();
        Ok([XmlPrinter::OPENING, &XmlPrinter::new(batch.schema())?.print(&batch)?, XmlPrinter::CLOSING].concat())
    }

    #[test]
    fn columns_keep_their_order_although_nulls_are_left_out() {
        let xml = "\u{feff}<t><r><a>1</a><c/></r>\n<r/>\
                   <r><a>2</a><field name='b&amp;'><![CDATA[<]]>&#233;</field><a>3</a></r></t>";
        assert_eq!(as_csv(xml).unwrap(), "\"a\",\"b&\",\"a\",\"c\"\r\n1,,,\"\"\r\n,,,\r\n2,\"<é\",3,\r\n");
    }

    #[test]
    fn attributes_and_inner_elements_are_cells() {
        let xml = "<t><r id='7' xmlns='u'><p unit='m'>1</p><at><x>2</x></at><n xsi:nil='true'/></r><r id='8'/></t>";
        assert_eq!(as_csv(xml).unwrap(), "\"id\",\"p.unit\",\"p\",\"at.x\"\r\n7,m,1,2\r\n8,,,\r\n");
    }

    #[test]
    fn the_declared_encoding_is_used() {
        let document = |label| format!("<?xml version='1.0' encoding='{label}'?><t><r><a>é</a></r></t>");
        let wide = format!("\u{feff}{}", document("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin = encoding_rs::WINDOWS_1252.encode(&document("ISO-8859-1")).0.into_owned();
        for xml in [wide, latin, document("utf-16").into_bytes()] {
            assert_eq!(as_csv(xml).unwrap(), "\"a\"\r\n\"é\"\r\n");
        }
    }

    #[test]
    fn what_would_be_dropped_or_fetched_is_refused() {
        for (xml, cause) in [
            ("<!DOCTYPE t [<!ENTITY e 'x'>]><t/>", "DTD"),
            ("<t><r><a>&e;</a></r></t>", "entity"),
            ("<t><rows><r><a>1</a></r><r><a>2</a></r></rows></t>", "root's children"),
            ("<t><r><a>1<b/></a></r></t>", "outside a cell"),
            (&"<a>".repeat(1_000), "too deeply"),
            ("<t><r>loose</r></t>", "outside a cell"),
            ("<t><r><a>1</a></r>", "ends"),
            ("<t/><t/>", "root"),
            ("<?xml version='1.0' encoding='EBCDIC'?><t/>", "no encoding"),
        ] {
            assert!(as_csv(xml.to_owned()).unwrap_err().to_string().contains(cause), "{xml}");
        }
        assert!(as_xml("a", "bell\u{7}").unwrap_err().to_string().starts_with("column \"a\""));
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn text_stays_text(
            name in "(xml|field)?[a1: \t\r\n<&\"é]{0,3}",
            cell in "[a \t\r\n<>&\"'\\]\u{85}\u{2028}]{0,8}",
        ) {
            let [header, quoted] = [&name, &cell].map(|text| format!("\"{}\"\r\n", text.replace('"', "\"\"")));
            let csv = as_csv(as_xml(&name, &cell).unwrap()).unwrap();
            prop_assert!(csv == format!("{header}{quoted}") || csv == format!("{header}{cell}\r\n"), "{csv:?}");
        }
    }
}
