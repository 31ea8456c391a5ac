//! Just enough of Thrift's compact protocol to step over values.

use permafrost_model::varint;

/// Bounds the recursion of skipping.
const MAX_DEPTH: usize = 128;

/// Type codes.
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

/// The unread bytes. `None` from a method means damage.
pub(super) struct Thrift<'a>(pub &'a [u8]);

impl Thrift<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn unsigned(&mut self) -> Option<u64> {
        varint::read(&mut self.0)
    }

    pub fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(varint::unzigzag)
    }

    /// Advances `number` to a struct's next field and gives its type, or `Some(None)` at the struct's end.
    pub fn field(&mut self, number: &mut i64) -> Option<Option<u8>> {
        let header = self.byte()?;
        *number = match header >> 4 {
            _ if header == 0 => return Some(None),
            0 => self.signed()?,
            step => number.checked_add(step.into())?,
        };
        Some(Some(header & 0x0F))
    }

    /// A list's length, and the type of its items.
    pub fn list(&mut self) -> Option<(u64, u8)> {
        let header = self.byte()?;
        Some((if header >> 4 == 0x0F { self.unsigned()? } else { (header >> 4).into() }, header & 0x0F))
    }

    pub fn skip(&mut self, kind: u8, depth: usize) -> Option<()> {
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
