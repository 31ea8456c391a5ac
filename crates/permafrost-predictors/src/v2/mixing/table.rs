//! A hash table that forgets: a slot holds the state of the last few decisions under one context.

/// Folds one more value into a hash.
#[inline(always)]
pub(crate) fn hash(seed: u64, value: u64) -> u64 {
    let product = (seed ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product.rotate_left(32)
}

/// A check and `N` states, of which the first is that of the first decision.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(crate) struct Slot<T, C, const N: usize> {
    check: C,
    pub states: [T; N],
}

pub(crate) struct Table<T, C, const N: usize> {
    pub slots: Vec<Slot<T, C, N>>,
}

impl<T: Copy + Default, C: Copy + Default + PartialEq, const N: usize> Table<T, C, N> {
    pub fn new(bits: u32) -> Self {
        Self { slots: vec![Slot { check: C::default(), states: [T::default(); N] }; 1 << bits] }
    }

    /// The slots of `keys`. Each key may lie in either of a pair; a new key evicts the one of less `worth`.
    #[inline(always)]
    pub fn find(&mut self, keys: &[u64], found: &mut [usize], check_of: impl Fn(u64) -> C, worth: impl Fn(T) -> u32) {
        let mask = self.slots.len() - 1;
        // Touching all the slots first lets their cache misses overlap.
        let touched = keys.iter().fold(0, |sum, &key| sum ^ worth(self.slots[key as usize & mask].states[0]));
        std::hint::black_box(touched);
        for (&key, found) in keys.iter().zip(found) {
            let (first, check) = (key as usize & mask, check_of(key));
            let (one, other) = (&self.slots[first], &self.slots[first ^ 1]);
            *found = if one.check == check {
                first
            } else if other.check == check {
                first ^ 1
            } else {
                let victim = first ^ usize::from(worth(other.states[0]) < worth(one.states[0]));
                self.slots[victim] = Slot { check, states: [T::default(); N] };
                victim
            };
        }
    }
}
