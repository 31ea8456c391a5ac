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

    pub fn get(&self, index: usize) -> &[u8] {
        &self.data[self.offsets[index] as usize..self.offsets[index + 1] as usize]
    }

    /// A few stretches of neighbouring cells, of about `bytes` bytes in all.
    pub fn sample(&self, bytes: usize) -> Self {
        if self.bytes().len() + self.len() <= bytes {
            return self.clone();
        }
        let cells = self.sampled_items(bytes).into_iter().map(|cell| self.get(cell));
        cells.map(|cell| &cell[..cell.len().min(bytes)]).collect()
    }

    /// The positions of those cells.
    pub fn sampled_items(&self, bytes: usize) -> Vec<usize> {
        const STRETCHES: usize = 4;
        if self.bytes().len() + self.len() <= bytes || self.len() < STRETCHES {
            return (0..self.len()).collect();
        }
        let share = self.len() / STRETCHES;
        let stretch = |part: usize| {
            let start = self.offsets[part * share] as usize;
            let fits = move |&cell: &usize| self.offsets[cell] as usize - start + cell % share < bytes / STRETCHES;
            (part * share..(part + 1) * share).take_while(fits)
        };
        (0..STRETCHES).flat_map(stretch).collect()
    }

    /// A byte that no cell holds; a line feed if that is one.
    pub fn unused_byte(&self) -> Option<u8> {
        [b'\n'].into_iter().chain(0..=u8::MAX).find(|&byte| memchr::memchr(byte, self.bytes()).is_none())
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
        let mut builder = CellsBuilder::with_capacity(0, 0);
        for cell in cells {
            builder.data.extend_from_slice(cell);
            builder.end_cell();
        }
        builder.finish()
    }
}

/// Cells in the making: append a cell's bytes to `data`, then end it.
pub(crate) struct CellsBuilder {
    pub data: Vec<u8>,
    offsets: Vec<i32>,
}

impl CellsBuilder {
    pub fn with_capacity(cells: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(cells + 1);
        offsets.push(0);
        Self { data: Vec::with_capacity(bytes), offsets }
    }

    #[inline]
    pub fn end_cell(&mut self) {
        self.offsets.push(self.data.len() as i32);
    }

    pub fn finish(self) -> Cells {
        Cells::new(OffsetBuffer::new(self.offsets.into()), self.data.into())
    }
}

/// The length of what two cells start with alike.
pub(crate) fn shared_prefix(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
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
