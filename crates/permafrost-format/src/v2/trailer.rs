//! The end of a version's content: where its stripes and its catalog are.

use super::{Cursor, FrameRef, Geometry, Header, LayoutError, Put, Record, Stripe, checksum};

/// Ends the back of a version's last stripe. It is never encrypted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trailer {
    /// A copy of the header, so that the key slots outlive the loss of either end.
    pub header: Header,
    /// The parity that the writer was asked for, which an append keeps.
    pub parity_percent: u8,
    /// The stripes before the last, as runs of equal ones.
    pub runs: Vec<(u64, Geometry)>,
    /// The catalog's frame.
    pub catalog: FrameRef,
}

impl Trailer {
    /// The trailer as stored: its fields, their length and their checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = self.header.to_bytes();
        out.push(self.parity_percent);
        out.put_list(&self.runs, |(count, Geometry { front, back, shard, parity }), out| {
            out.put_varint(*count);
            [front, back, shard, parity].into_iter().for_each(|size| out.put_size(*size));
        });
        self.catalog.put(&mut out);
        let (length, checksum) = (out.len() as u32, checksum(&out));
        out.extend(length.to_le_bytes());
        out.extend(checksum);
        out
    }

    /// Reads the trailer at the end of `back`.
    pub fn parse(back: &[u8]) -> Result<Self, LayoutError> {
        let mut input = Cursor::new(Self::checked_fields(back).unwrap_or_default(), "trailer");
        let size = |input: &mut Cursor<'_>| input.varint::<u32>().map(|size| size as usize);
        Ok(Self {
            header: Header::take(&mut input)?,
            parity_percent: input.byte()?,
            runs: input.list(|input| {
                let count = input.varint()?;
                let (front, back, shard, parity) = (size(input)?, size(input)?, size(input)?, size(input)?);
                let geometry = Geometry { front, back, shard, parity };
                geometry.is_valid().then_some((count, geometry)).ok_or_else(|| input.malformed())
            })?,
            catalog: FrameRef::take(&mut input)?,
        })
    }

    fn checked_fields(back: &[u8]) -> Option<&[u8]> {
        let (rest, stored) = back.split_last_chunk()?;
        let (rest, length) = rest.split_last_chunk()?;
        let fields = &rest[rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..];
        (checksum(fields) == *stored).then_some(fields)
    }

    /// Every stripe of the version that ends with `last`. They must fill the file up to it.
    pub fn stripes(&self, last: Stripe) -> Result<Vec<Stripe>, LayoutError> {
        let add = |sum: u64, (count, geometry): &(u64, Geometry)| {
            sum.checked_add(count.checked_mul(geometry.stored_len() as u64)?)
        };
        if self.runs.iter().try_fold(0, add) != Some(last.start) {
            return Err(LayoutError::Malformed { part: "trailer" });
        }
        let geometries = self.runs.iter().flat_map(|(count, geometry)| (0..*count).map(|_| *geometry));
        let earlier = geometries.scan(0, |start, geometry| {
            let stripe = Stripe { start: *start, geometry };
            *start = stripe.end();
            Some(stripe)
        });
        Ok(earlier.chain([last]).collect())
    }
}
