//! Bit fields, packed from the low end of each byte.

/// The widest field that one unaligned 8-byte access always covers.
const NARROW: u32 = 56;

#[derive(Default)]
pub(crate) struct BitWriter {
    bytes: Vec<u8>,
    /// How many of `bytes` are final.
    length: usize,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    pub fn with_capacity(bits: usize) -> Self {
        Self { bytes: vec![0; bits / 8 + 16], ..Self::default() }
    }

    /// `value` must fit in `width` bits, of which there are at most 64.
    #[inline(always)]
    pub fn put(&mut self, value: u64, width: u32) {
        if width > NARROW {
            self.put_narrow(value & 0xffff_ffff, 32);
            self.put_narrow(value >> 32, width - 32);
        } else {
            self.put_narrow(value, width);
        }
    }

    #[inline(always)]
    fn put_narrow(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.bytes.len() < self.length + 8 {
            self.bytes = grown(std::mem::take(&mut self.bytes));
        }
        self.bytes[self.length..self.length + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.length += self.pending_bits as usize / 8;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits &= 7;
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.truncate(self.length + usize::from(self.pending_bits > 0));
        self.bytes
    }
}

#[cold]
fn grown(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.resize(bytes.len() * 2 + 64, 0);
    bytes
}

/// Reads zeros past the end, so that hot loops need no error path.
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline(always)]
    pub fn get(&mut self, width: u32) -> u64 {
        if width > NARROW { self.get_narrow(32) | self.get_narrow(width - 32) << 32 } else { self.get_narrow(width) }
    }

    #[inline(always)]
    fn get_narrow(&mut self, width: u32) -> u64 {
        let value = word_at(self.bytes, self.position / 8) >> (self.position % 8);
        self.position += width as usize;
        value & ((1 << width) - 1)
    }
}

/// The 8 bytes from `start` on, low byte first, with zeros past the end.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], start: usize) -> u64 {
    match bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
        Some(word) => u64::from_le_bytes(*word),
        None => last_word(bytes, start),
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
