//! A chance that learns, fast at first and then ever more slowly.

const MAX_COUNT: u32 = 1023;

/// 65,536 / (count + 1.5).
static RATES: [u16; MAX_COUNT as usize + 1] = {
    let (mut rates, mut count) = ([0; MAX_COUNT as usize + 1], 0);
    while count < rates.len() {
        rates[count] = ((1 << 17) / (2 * count + 3)) as u16;
        count += 1;
    }
    rates
};

/// The probability less one half, in the top 22 bits, and a count in the other 10. So zero is a fresh counter.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Counter(i32);

impl Counter {
    /// A counter that starts at `chance`, as if it had seen one bit.
    pub fn leaning(chance: u16) -> Self {
        Self((i32::from(chance) - 0x8000) << 16 | 1)
    }

    #[inline(always)]
    pub fn chance(self) -> u16 {
        ((self.0 >> 16) + 0x8000) as u16
    }

    #[inline(always)]
    pub fn count(self) -> u32 {
        self.0 as u32 & MAX_COUNT
    }

    #[inline(always)]
    pub fn learn(&mut self, bit: bool) {
        let (count, target) = (self.count(), (i64::from(bit) * ((1 << 22) - 1)) - (1 << 21));
        let step = ((target - i64::from(self.0 >> 10)) * i64::from(RATES[count as usize])) >> 16;
        self.0 = self.0.wrapping_add((step << 10) as i32) + i32::from(count < MAX_COUNT);
    }
}
