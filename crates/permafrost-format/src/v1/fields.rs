//! Big-endian counts, and byte strings that follow their length.

use super::LayoutError;

/// The unread rest of one part of a file.
pub(super) struct Fields<'a> {
    pub part: &'static str,
    pub rest: &'a [u8],
}

impl<'a> Fields<'a> {
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], LayoutError> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    pub fn count<const WIDTH: usize>(&mut self) -> Result<usize, LayoutError> {
        Ok(self.array::<WIDTH>()?.iter().fold(0, |count, &byte| count << 8 | usize::from(byte)))
    }

    pub fn bytes<const WIDTH: usize>(&mut self) -> Result<&'a [u8], LayoutError> {
        let length = self.count::<WIDTH>()?;
        self.take(length)
    }

    /// Lenient, because the Python library cuts a long comment even inside a character.
    pub fn short_text(&mut self) -> Result<String, LayoutError> {
        Ok(String::from_utf8_lossy(self.bytes::<1>()?).into_owned())
    }

    pub fn finish(self) -> Result<(), LayoutError> {
        match self.rest.len() {
            0 => Ok(()),
            surplus => Err(LayoutError::malformed(self.part, format!("{surplus} bytes follow its last field"))),
        }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], LayoutError> {
        self.rest.split_off(..length).ok_or_else(|| LayoutError::malformed(self.part, "a field runs past its end"))
    }
}

pub(super) fn put_count<const WIDTH: usize>(
    out: &mut Vec<u8>,
    found: usize,
    what: &'static str,
) -> Result<(), LayoutError> {
    let most = (1 << (8 * WIDTH)) - 1;
    if found as u64 > most {
        return Err(LayoutError::NoRoom { what, found, most });
    }
    out.extend_from_slice(&(found as u64).to_be_bytes()[8 - WIDTH..]);
    Ok(())
}

pub(super) fn put_bytes<const WIDTH: usize>(
    out: &mut Vec<u8>,
    bytes: &[u8],
    what: &'static str,
) -> Result<(), LayoutError> {
    put_count::<WIDTH>(out, bytes.len(), what)?;
    out.extend_from_slice(bytes);
    Ok(())
}
