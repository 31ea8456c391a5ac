//! Expects the byte that followed the last occurrence of the latest bytes.

use crate::v2::mixing::hash;

/// How many of the latest bytes each of the two searches goes by.
const ORDERS: [usize; 2] = [8, 4];
pub(super) const MAX_LENGTH: usize = 31;

pub(super) struct Matcher {
    /// The position after the last occurrence of each hash.
    seen: Vec<u32>,
    /// The position of the expected byte.
    position: usize,
    /// How many bytes before it agree with the latest; 0 if nothing is expected.
    pub length: usize,
}

impl Matcher {
    pub fn new(bits: u32) -> Self {
        Self { seen: vec![0; 1 << bits], position: 0, length: 0 }
    }

    /// Takes note of the last byte of `past`, whose last eight are `latest`, and tells which comes next.
    pub fn expect(&mut self, past: &[u8], latest: u64) -> Option<u8> {
        let holds = self.length > 0 && past.get(self.position) == past.last();
        (self.position, self.length) =
            if holds { (self.position + 1, (self.length + 1).min(MAX_LENGTH)) } else { (0, 0) };
        for order in ORDERS {
            let place =
                hash(order as u64, latest << (64 - 8 * order) >> (64 - 8 * order)) as usize & (self.seen.len() - 1);
            let position = std::mem::replace(&mut self.seen[place], past.len() as u32) as usize;
            if self.length < order {
                let pairs = past[..position].iter().rev().zip(past.iter().rev()).take(MAX_LENGTH);
                let length = pairs.take_while(|(a, b)| a == b).count();
                if length >= order {
                    (self.position, self.length) = (position, length);
                }
            }
        }
        past.get(self.position).copied().filter(|_| self.length > 0)
    }
}
