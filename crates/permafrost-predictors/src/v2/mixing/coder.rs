//! A binary arithmetic coder.

/// Lets one model serve both directions.
pub(crate) trait BitCoder {
    /// Codes one bit and returns it. A decoder ignores `bit`.
    fn code(&mut self, bit: bool, chance: u16) -> bool;
}

struct Interval {
    low: u32,
    high: u32,
}

impl Interval {
    const WHOLE: Self = Self { low: 0, high: u32::MAX };

    /// The last point that stands for a 1.
    #[inline(always)]
    fn split(&self, chance: u16) -> u32 {
        self.low + ((u64::from(self.high - self.low) * u64::from(chance)) >> 16) as u32
    }

    /// Keeps the part for `bit`, and hands over the leading bytes that are thereby settled.
    #[inline(always)]
    fn narrow(&mut self, split: u32, bit: bool, mut settle: impl FnMut(u8)) {
        self.high = std::hint::select_unpredictable(bit, split, self.high);
        self.low = std::hint::select_unpredictable(bit, self.low, split.wrapping_add(1));
        while (self.low ^ self.high) >> 24 == 0 {
            settle((self.low >> 24) as u8);
            (self.low, self.high) = (self.low << 8, self.high << 8 | 0xff);
        }
    }
}

pub(crate) struct BitEncoder {
    interval: Interval,
    bytes: Vec<u8>,
}

impl BitEncoder {
    pub fn new() -> Self {
        Self { interval: Interval::WHOLE, bytes: Vec::new() }
    }

    /// One more byte, and the zeros that a decoder supplies, make a point inside the interval.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push((self.interval.high >> 24) as u8);
        self.bytes
    }
}

impl BitCoder for BitEncoder {
    #[inline(always)]
    fn code(&mut self, bit: bool, chance: u16) -> bool {
        self.interval.narrow(self.interval.split(chance), bit, |byte| self.bytes.push(byte));
        bit
    }
}

pub(crate) struct BitDecoder<'a> {
    interval: Interval,
    point: u32,
    bytes: &'a [u8],
    used: usize,
}

impl<'a> BitDecoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let point = u32::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        Self { interval: Interval::WHOLE, point, bytes, used: 4 }
    }

    /// Whether more has been read than any encoder leaves out. It stops a short block from running on for long.
    pub fn is_overdrawn(&self) -> bool {
        self.used > self.bytes.len() + 3
    }
}

impl BitCoder for BitDecoder<'_> {
    #[inline(always)]
    fn code(&mut self, _: bool, chance: u16) -> bool {
        let split = self.interval.split(chance);
        let bit = self.point <= split;
        self.interval.narrow(split, bit, |_| {
            self.point = self.point << 8 | u32::from(self.bytes.get(self.used).copied().unwrap_or(0));
            self.used += 1;
        });
        bit
    }
}
