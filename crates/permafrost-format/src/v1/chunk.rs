//! A chunk's frame in the file, and its columns once it is decrypted and decompressed.

use super::fields::{Fields, put_bytes, put_count};
use super::{Digest, IndexEntry, LayoutError, sha256};

/// The length before a chunk's data.
pub const LENGTH_BYTES: u64 = 4;
/// That length, and the digest after the data.
pub const FRAME_BYTES: u64 = LENGTH_BYTES + size_of::<Digest>() as u64;

/// Frames a chunk's data, and notes its length and digest in its index entry.
pub fn frame(data: &[u8], entry: &mut IndexEntry) -> Result<Vec<u8>, LayoutError> {
    let mut out = Vec::with_capacity(data.len() + FRAME_BYTES as usize);
    put_bytes::<4>(&mut out, data, "bytes in a chunk")?;
    let digest = sha256(data);
    out.extend(digest);
    (entry.byte_len, entry.sha256) = (data.len() as u32, hex::encode(digest));
    Ok(out)
}

/// The data in a frame, once it matches both the frame's digest and the index's.
pub fn unframe<'a>(frame: &'a [u8], entry: &IndexEntry) -> Result<&'a [u8], LayoutError> {
    let mut fields = Fields { part: "chunk", rest: frame };
    let (data, stored) = (fields.bytes::<4>()?, fields.array()?);
    fields.finish()?;
    let digest = sha256(data);
    if digest != stored || !hex::encode(digest).eq_ignore_ascii_case(&entry.sha256) {
        return Err(LayoutError::Checksum("chunk"));
    }
    Ok(data)
}

/// The name and the encoded values of each column: `count (2) | { length (1) | name | length (4) | values }*`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Payload<'a>(pub Vec<(&'a str, &'a [u8])>);

impl<'a> Payload<'a> {
    /// The longest name, in bytes.
    pub const MAX_NAME_BYTES: usize = u8::MAX as usize;

    /// Finds the columns, without copying them.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, LayoutError> {
        let (mut fields, mut columns) = (Fields { part: "chunk", rest: bytes }, Vec::new());
        for _ in 0..fields.count::<2>()? {
            let name = str::from_utf8(fields.bytes::<1>()?).map_err(|fault| LayoutError::malformed("chunk", fault))?;
            columns.push((name, fields.bytes::<4>()?));
        }
        fields.finish()?;
        Ok(Self(columns))
    }

    /// What the codec is given.
    pub fn to_bytes(&self) -> Result<Vec<u8>, LayoutError> {
        let length: usize = self.0.iter().map(|(name, values)| 1 + name.len() + 4 + values.len()).sum();
        let mut out = Vec::with_capacity(2 + length);
        put_count::<2>(&mut out, self.0.len(), "columns")?;
        for (name, values) in &self.0 {
            put_bytes::<1>(&mut out, name.as_bytes(), "bytes in a column's name")?;
            put_bytes::<4>(&mut out, values, "bytes in a column")?;
        }
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_payload_has_these_bytes() {
        assert_eq!(Payload(vec![("id", &[9])]).to_bytes().unwrap(), b"\0\x01\x02id\0\0\0\x01\x09");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_a_whole_payload_reads_back(
            columns in prop::collection::vec((".{0,9}", any::<Vec<u8>>()), 0..5),
            at: prop::sample::Index,
        ) {
            let payload = Payload(columns.iter().map(|(name, values)| (name.as_str(), values.as_slice())).collect());
            let bytes = payload.to_bytes().unwrap();
            prop_assert_eq!(Payload::parse(&bytes).unwrap(), payload);
            prop_assert!(Payload::parse(&bytes[..at.index(bytes.len())]).is_err());
        }

        #[test]
        fn only_an_untouched_frame_opens(data: Vec<u8>, at: prop::sample::Index) {
            let mut entry = IndexEntry::default();
            let mut bytes = frame(&data, &mut entry).unwrap();
            prop_assert_eq!(unframe(&bytes, &entry).unwrap(), data);
            *at.get_mut(&mut bytes) ^= 1;
            prop_assert!(unframe(&bytes, &entry).is_err());
        }
    }
}
