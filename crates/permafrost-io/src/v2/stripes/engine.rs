//! The arithmetic with which parity is computed.
//!
//! The library's vector engine first fills 8 MiB of tables, one for every multiplier, which takes longer than coding
//! most archives. This one makes only those that a stripe needs.

use fearless_simd::{Level, dispatch, prelude::*, u8x32};
use reed_solomon_simd::engine::{Engine, GF_MODULUS, GfElement, Naive, ShardsRefMut, tables, utils};

/// 32 symbols: their low bytes, then their high ones.
type Block = [u8; 64];

/// For each of a symbol's four nibbles, the low and the high bytes of its 16 products.
struct Multiplier([[[u8; 16]; 2]; 4]);

/// The multipliers of the transform's butterflies, in the library's order. `None` stands for zero.
pub struct Multipliers(Vec<Option<Multiplier>>);

impl Multipliers {
    /// Enough for coding so many shards.
    pub fn new(data_shards: usize, parity_shards: usize) -> Self {
        let spread = parity_shards.next_power_of_two();
        let logarithms = tables::get_skew().iter().take(data_shards.next_multiple_of(spread) + spread);
        Self(logarithms.map(|&log| (log != GF_MODULUS).then(|| Multiplier::new(log))).collect())
    }

    /// Applies `butterfly` to each pair of shards that are `distance` apart, among those that `layer` spans.
    #[inline(always)]
    fn each_pair(
        &self,
        data: &mut ShardsRefMut<'_>,
        layer: Layer,
        mut butterfly: impl FnMut(&mut [Block], &mut [Block], Option<&Multiplier>),
    ) {
        let Layer { first, used, skew, distance } = layer;
        for start in (0..used).step_by(2 * distance) {
            let multiplier = self.0[start + distance + skew - 1].as_ref();
            for shard in start..start + distance {
                let (left, right) = data.dist2_mut(first + shard, distance);
                butterfly(left, right, multiplier);
            }
        }
    }
}

/// One step of a transform.
struct Layer {
    first: usize,
    /// How many shards from `first` on matter.
    used: usize,
    skew: usize,
    distance: usize,
}

impl Engine for &Multipliers {
    fn fft(&self, data: &mut ShardsRefMut<'_>, first: usize, size: usize, used: usize, skew: usize) {
        for distance in (0..size.ilog2()).rev().map(|level| 1 << level) {
            self.each_pair(data, Layer { first, used, skew, distance }, |left, right, multiplier| {
                multiplier.inspect(|multiplier| multiplier.add_products(right, left));
                utils::xor(right, left);
            });
        }
    }

    fn ifft(&self, data: &mut ShardsRefMut<'_>, first: usize, size: usize, used: usize, skew: usize) {
        for distance in (0..size.ilog2()).map(|level| 1 << level) {
            self.each_pair(data, Layer { first, used, skew, distance }, |left, right, multiplier| {
                utils::xor(right, left);
                multiplier.inspect(|multiplier| multiplier.add_products(right, left));
            });
        }
    }

    fn mul(&self, blocks: &mut [Block], log: GfElement) {
        Naive::new().mul(blocks, log);
    }
}

impl Multiplier {
    fn new(log: GfElement) -> Self {
        let field = tables::get_exp_log();
        Self(std::array::from_fn(|nibble| {
            // Multiplication is linear, so the products of single bits give all others.
            let mut products = [0; 16];
            for bit in 0..4 {
                let product = tables::mul(1 << (4 * nibble + bit), log, &field.exp, &field.log);
                (0..1 << bit).for_each(|lower| products[(1 << bit) + lower] = products[lower] ^ product);
            }
            [products.map(|product| product as u8), products.map(|product| (product >> 8) as u8)]
        }))
    }

    fn add_products(&self, factors: &[Block], sums: &mut [Block]) {
        dispatch!(Level::new(), simd => self.add_products_with(simd, factors, sums));
    }

    #[inline(always)]
    fn add_products_with<S: Simd>(&self, simd: S, factors: &[Block], sums: &mut [Block]) {
        let mut tables = [[u8x32::splat(simd, 0); 2]; 4];
        for (table, products) in tables.as_flattened_mut().iter_mut().zip(self.0.as_flattened()) {
            *table = u8x32::block_splat((*products).simd_into(simd));
        }
        for (factor, sum) in factors.iter().zip(sums) {
            let low = u8x32::from_slice(simd, &factor[..32]);
            let high = u8x32::from_slice(simd, &factor[32..]);
            let nibbles = [low & 15, low >> 4, high & 15, high >> 4];
            for (half, sum) in sum.as_chunks_mut::<32>().0.iter_mut().enumerate() {
                let mut total = u8x32::from_slice(simd, sum);
                for (table, nibble) in tables.iter().zip(nibbles) {
                    total ^= table[half].swizzle_dyn_within_blocks(nibble);
                }
                total.store_slice(sum);
            }
        }
    }
}
