//! Tokens: up to 256 ranges of values, in ascending order, that grow wider with their distance from a centre.

use crate::v2::error::{Result, ensure};
use crate::v2::wire::{Put, Reader, bit_width};

pub(super) const MAX_TOKENS: usize = 256;
pub(super) const MAX_PRECISION: u32 = 7;

#[derive(Clone, Copy)]
pub(super) struct Tokens {
    centre: i64,
    /// A token fixes this many bits of a distance after its leading one.
    pub precision: u32,
    /// How many tokens lie below the centre.
    below: usize,
    pub len: usize,
}

/// The values that a token stands for: `low` plus any number of `width` bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub low: i64,
    pub width: u32,
}

impl Tokens {
    /// The finest tokens, up to `precision`, that cover `min..=max`, between which `centre` lies.
    pub fn covering(min: i64, centre: i64, max: i64, precision: u32) -> Self {
        let precision = precision.min(MAX_PRECISION);
        let below = if min < centre { step_of(centre.abs_diff(min) - 1, precision) + 1 } else { 0 };
        let len = below + step_of(max.abs_diff(centre), precision) + 1;
        match len {
            0..=MAX_TOKENS => Self { centre, precision, below, len },
            _ => Self::covering(min, centre, max, precision - 1),
        }
    }

    /// The least value, if each token stands for one value alone.
    pub fn exact_from(&self) -> Option<i64> {
        let exact = self.below.max(self.len - self.below) <= 2 << self.precision;
        exact.then(|| self.centre.wrapping_sub(self.below as i64))
    }

    #[inline(always)]
    pub fn of(&self, value: i64) -> u8 {
        let side = -i64::from(value < self.centre);
        let step = step_of((value.wrapping_sub(self.centre) ^ side) as u64, self.precision);
        (self.below as i64 + (step as i64 ^ side)) as u8
    }

    /// How many tokens lie from the centre's to this one.
    pub fn distance(&self, token: usize) -> u64 {
        token.abs_diff(self.below) as u64
    }

    /// The token of each of `values`, which lie in `min..=max`.
    pub fn of_all(&self, values: &[i64], (min, max): (i64, i64)) -> Vec<u8> {
        if let Some(least) = self.exact_from() {
            return values.iter().map(|value| value.wrapping_sub(least) as u8).collect();
        }
        if max.abs_diff(min) > 8 * values.len() as u64 {
            return values.iter().map(|&value| self.of(value)).collect();
        }
        let mut table = Vec::with_capacity(max.abs_diff(min) as usize + 1);
        for (token, next) in (0..=u8::MAX).zip(&self.spans()[1..self.len]) {
            table.resize(next.low.abs_diff(min) as usize, token);
        }
        table.resize(max.abs_diff(min) as usize + 1, (self.len - 1) as u8);
        values.iter().map(|value| table[value.wrapping_sub(min) as usize]).collect()
    }

    pub fn spans(&self) -> [Span; MAX_TOKENS] {
        let mut spans = [Span::default(); MAX_TOKENS];
        for (token, span) in spans.iter_mut().enumerate().take(self.len) {
            let step = token.checked_sub(self.below).unwrap_or_else(|| self.below - 1 - token);
            let width = (step >> self.precision).saturating_sub(1);
            let distance = ((step - (width << self.precision)) as i64) << width;
            let offset = if token < self.below { (!distance).wrapping_sub(!(-1 << width)) } else { distance };
            *span = Span { low: self.centre.wrapping_add(offset), width: width as u32 };
        }
        spans
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_signed(self.centre);
        out.put_size(self.below * 8 + self.precision as usize);
        out.push((self.len - 1) as u8);
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (centre, shape) = (reader.signed()?, reader.size(MAX_TOKENS * 8)?);
        let (below, precision, len) = (shape / 8, shape as u32 % 8, usize::from(reader.byte()?) + 1);
        let most = step_of(u64::MAX, precision) + 1;
        ensure(below < len && below.max(len - below) <= most, "the tokens are out of range")?;
        Ok(Self { centre, precision, below, len })
    }
}

/// How many tokens lie between the centre and the one that holds `distance`.
#[inline(always)]
fn step_of(distance: u64, precision: u32) -> usize {
    let width = bit_width(distance >> precision | 1) - 1;
    ((width as usize) << precision) + (distance >> width) as usize
}

/// How often each token occurs.
pub(crate) fn count(tokens: &[u8]) -> [u32; MAX_TOKENS] {
    // Four tallies keep a run of one token from waiting on one counter.
    let (mut tallies, (quads, rest)) = ([[0; MAX_TOKENS]; 4], tokens.as_chunks::<4>());
    for quad in quads {
        (0..4).for_each(|lane| tallies[lane][usize::from(quad[lane])] += 1);
    }
    rest.iter().for_each(|&token| tallies[0][usize::from(token)] += 1);
    std::array::from_fn(|token| tallies.iter().map(|tally| tally[token]).sum())
}
