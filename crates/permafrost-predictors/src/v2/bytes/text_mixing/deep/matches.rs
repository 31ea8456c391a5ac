//! Two guesses at the next byte, each from an earlier place where the latest bytes also stood.
//!
//! A match goes on after a miss, since records that differ in one field agree again in the next.

use crate::v2::mixing::{Node, hash};

/// How many of the latest bytes must agree for each match to begin.
const ORDERS: [usize; 2] = [20, 5];
/// Bytes beyond this many are not compared when a match begins.
const MAX_COMPARED: usize = 32;
/// A match ends with more misses than this in its last 16 bytes.
const MAX_MISSES: u32 = 12;

#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    /// The position of the expected byte; 0 if nothing is expected.
    position: usize,
    /// How many bytes have agreed since the last miss.
    length: usize,
    /// A bit for each of the last bytes, the latest lowest, that is 1 for a miss.
    pub misses: u16,
    expected: u8,
    /// By how much the last byte exceeded the one that was expected.
    pub error: u8,
}

impl Match {
    /// 256 plus the expected byte, or 0.
    pub fn guess(&self) -> u64 {
        if self.position > 0 { 256 + u64::from(self.expected) } else { 0 }
    }

    /// 1 if it expects a no, 2 for a yes, and 0 if it has nothing to say to this question.
    #[inline(always)]
    pub fn vote(&self, node: Node) -> usize {
        let is_possible = (self.position > 0) & (node.first <= self.expected) & (self.expected <= node.last);
        usize::from(is_possible) * (1 + usize::from(self.expected >= node.split))
    }

    /// The length as a number below 32.
    #[inline(always)]
    pub fn grade(&self) -> usize {
        self.length.min(12 + self.length / 4).min(31)
    }

    fn advance(&mut self, past: &[u8], byte: u8) {
        if self.position == 0 {
            return;
        }
        self.error = byte.wrapping_sub(past[self.position]);
        self.position += 1;
        self.misses = self.misses << 1 | u16::from(self.error != 0);
        self.length = if self.error == 0 { self.length + 1 } else { 0 };
        if self.misses.count_ones() > MAX_MISSES {
            *self = Self::default();
        }
    }
}

pub(super) struct Matches {
    /// The position after the last occurrence of each hash, under a byte that checks it.
    seen: Vec<u32>,
    /// The sixteen bytes before the latest eight.
    older: u128,
    latest: u64,
    /// The long match, and the short one.
    pub both: [Match; 2],
}

impl Matches {
    pub fn new(bits: u32) -> Self {
        Self { seen: vec![0; 1 << bits], older: 0, latest: 0, both: Default::default() }
    }

    /// Follows `past`, which has grown by one byte since the last call.
    pub fn follow(&mut self, past: &[u8]) {
        let Some(&byte) = past.last() else { return };
        self.older = self.older << 8 | u128::from(self.latest >> 56);
        self.latest = self.latest << 8 | u64::from(byte);
        let keys = [
            hash(hash(hash(0, self.latest), self.older as u64), u64::from((self.older >> 64) as u32)),
            hash(0, self.latest & 0xff_ffff_ffff),
        ];
        for (index, found) in self.both.iter_mut().enumerate() {
            found.advance(past, byte);
            let (place, check) = (keys[index] as usize & (self.seen.len() - 1), keys[index] as u32 & 0xff00_0000);
            let position = (std::mem::replace(&mut self.seen[place], check | past.len() as u32) ^ check) as usize;
            // The long match keeps to its place while that holds. The short one always takes the latest.
            let may_move = index == 1 || found.length < ORDERS[0];
            if may_move && (1..past.len()).contains(&position) && position != found.position {
                let pairs = past[..position].iter().rev().zip(past.iter().rev()).take(MAX_COMPARED);
                let length = pairs.take_while(|(a, b)| a == b).count();
                if length >= ORDERS[index] {
                    *found = Match { position, length, ..Match::default() };
                }
            }
            found.expected = past[found.position];
        }
    }
}
