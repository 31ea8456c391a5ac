//! Reading the footer. The library builds the schema by recursion without a limit, so its depth is measured first.

use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};
use permafrost_model::varint;
use permafrost_store::Object;

use crate::typed::guard::Attempt;

/// Levels of groups. A list takes two, and Arrow's own encoding of schemas stops at about 60.
const MAX_DEPTH: usize = 128;

/// Field numbers in Parquet's `FileMetaData` and `SchemaElement`.
const SCHEMA_FIELD: i64 = 2;
const CHILD_COUNT_FIELD: i64 = 5;

/// Type codes of Thrift's compact protocol.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

pub(super) fn read_footer(object: &dyn Object) -> Attempt<ParquetMetaData> {
    let end = object.size().checked_sub(FOOTER_SIZE as u64).ok_or("it is too short")?;
    let tail = FooterTail::try_new(object.read(end..object.size())?[..].try_into()?)?;
    if tail.is_encrypted_footer() {
        return Err("it is encrypted; decrypt it first".into());
    }
    let start = end.checked_sub(tail.metadata_length() as u64).ok_or("its footer is longer than the file")?;
    let footer = object.read(start..end)?;
    if schema_depth(&mut Thrift(&footer)).ok_or("its footer is damaged")? > MAX_DEPTH {
        return Err(format!("its columns are nested more than {MAX_DEPTH} levels deep").into());
    }
    Ok(ParquetMetaDataReader::decode_metadata(&footer)?)
}

/// The schema is a tree written as a list, each element with its number of children.
fn schema_depth(thrift: &mut Thrift) -> Option<usize> {
    let mut field = 0;
    loop {
        let kind = thrift.field(&mut field)??;
        if field == SCHEMA_FIELD {
            break;
        }
        thrift.skip(kind, 0)?;
    }
    let (mut awaited, mut deepest) = (Vec::<i64>::new(), 0);
    for _ in 0..thrift.list()?.0 {
        let (mut field, mut children) = (0, 0);
        while let Some(kind) = thrift.field(&mut field)? {
            match field {
                CHILD_COUNT_FIELD => children = thrift.signed()?,
                _ => thrift.skip(kind, 0)?,
            }
        }
        if let Some(siblings) = awaited.last_mut() {
            *siblings -= 1;
        }
        awaited.push(children.max(0));
        deepest = deepest.max(awaited.len());
        while awaited.pop_if(|children| *children == 0).is_some() {}
    }
    Some(deepest)
}

/// Just enough of Thrift's compact protocol to step over values. `None` means damage.
struct Thrift<'a>(&'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn unsigned(&mut self) -> Option<u64> {
        varint::read(&mut self.0)
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(varint::unzigzag)
    }

    /// Advances `number` to a struct's next field and gives its type, or `Some(None)` at the struct's end.
    fn field(&mut self, number: &mut i64) -> Option<Option<u8>> {
        let header = self.byte()?;
        *number = match header >> 4 {
            _ if header == 0 => return Some(None),
            0 => self.signed()?,
            step => number.checked_add(step.into())?,
        };
        Some(Some(header & 0x0F))
    }

    /// A list's length, and the type of its items.
    fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        Some((if header >> 4 == 0x0F { self.unsigned()? } else { (header >> 4).into() }, header & 0x0F))
    }

    fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
        let length = match kind {
            _ if depth > MAX_DEPTH => return None,
            TRUE | FALSE => 0,
            BYTE => 1,
            DOUBLE => 8,
            BINARY => self.unsigned()?.try_into().ok()?,
            I16 | I32 | I64 => return self.unsigned().map(drop),
            LIST | SET => {
                let (length, item) = self.list()?;
                // A boolean takes a byte only in a list.
                let item = if matches!(item, TRUE | FALSE) { BYTE } else { item };
                return (0..length).try_for_each(|_| self.skip(item, depth + 1));
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                0
            }
            _ => return None,
        };
        self.0.split_off(..length).map(drop)
    }
}
