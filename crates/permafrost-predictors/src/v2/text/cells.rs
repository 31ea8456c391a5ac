//! A run of cells in memory.

use arrow_array::OffsetSizeTrait;
use arrow_buffer::{Buffer, OffsetBuffer};

use crate::v2::error::{Result, ensure};

/// Strings of bytes, end to end. Whoever makes them has checked that they fit in `MAX_TEXT_BYTES`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    pub offsets: OffsetBuffer<i32>,
    pub data: Buffer,
}

impl Cells {
    pub fn new(offsets: OffsetBuffer<i32>, data: Buffer) -> Self {
        Self { offsets, data }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        let data = self.data.as_slice();
        self.offsets.windows(2).map(move |ends| &data[ends[0] as usize..ends[1] as usize])
    }

    pub fn lengths(&self) -> Vec<i64> {
        self.offsets.windows(2).map(|ends| i64::from(ends[1] - ends[0])).collect()
    }

    /// The bytes of all the cells.
    pub fn bytes(&self) -> &[u8] {
        &self.data[self.offsets[0] as usize..self.offsets[self.len()] as usize]
    }
}

impl<'a> FromIterator<&'a [u8]> for Cells {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(cells: I) -> Self {
        let (mut offsets, mut data) = (vec![0], Vec::new());
        for cell in cells {
            data.extend_from_slice(cell);
            offsets.push(data.len() as i32);
        }
        Self::new(OffsetBuffer::new(offsets.into()), data.into())
    }
}

/// The running totals of decoded `lengths`, which must be sound.
pub(crate) fn offsets_of<O: OffsetSizeTrait>(lengths: &[i64]) -> Result<OffsetBuffer<O>> {
    let (mut offsets, mut total, mut all_bits) = (Vec::with_capacity(lengths.len() + 1), 0u64, 0);
    offsets.push(O::usize_as(0));
    offsets.extend(lengths.iter().map(|&length| {
        all_bits |= length as u64;
        total = total.wrapping_add(length as u64);
        O::usize_as(total as usize)
    }));
    ensure((all_bits | total) <= i32::MAX as u64, "lengths are negative or too large")?;
    Ok(OffsetBuffer::new(offsets.into()))
}
