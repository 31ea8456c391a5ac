//! Reed-Solomon parity: how much a stripe gets, computing it, and restoring shards from it.

use std::borrow::Cow;
use std::ops::Range;

use permafrost_format::v2::{Geometry, Mark, checksum};
use permafrost_model::Result;
use rayon::prelude::*;
use reed_solomon_simd::engine::{DefaultEngine, tables};
use reed_solomon_simd::rate::{HighRateDecoder, HighRateEncoder, RateDecoder, RateEncoder};

use super::engine::Multipliers;
use crate::v2::ArchiveError;

/// The code treats each 64 bytes of a shard alone, so coding this much of each at a time keeps its work space small.
const SLICE_LEN: usize = 512;

/// The shortest stripe with `percent` of parity that heals a burst of half that share, and of at least `burst` bytes.
pub fn plan(front: usize, back: usize, percent: u8, burst: usize) -> Option<Geometry> {
    let share = |bytes: usize, whole: u64| (bytes as u64 * u64::from(percent)).div_ceil(whole) as usize;
    let suffices =
        |geometry: &Geometry| percent == 0 || geometry.longest_burst() >= share(geometry.stored_len(), 200).max(burst);
    let smallest_with = |shard: usize| {
        let candidates =
            (share(front + back, 100).div_ceil(shard)..).map(|parity| Geometry { front, back, shard, parity });
        candidates.take_while(Geometry::is_valid).find(suffices)
    };
    let shards = (Geometry::SHARD_STEP..=Geometry::MAX_SHARD).step_by(Geometry::SHARD_STEP);
    shards.filter_map(smallest_with).min_by_key(Geometry::stored_len)
}

/// Builds the field's tables on a thread that is still idle, so that the end of the archive need not wait for them.
pub fn prepare_in_background() {
    rayon::spawn(|| _ = tables::get_skew());
}

/// All of a stripe that follows its front.
pub fn guard(mark: &Mark, data: &[u8]) -> Result<Vec<u8>> {
    let geometry = mark.stripe.geometry;
    let mut out = vec![0; geometry.stored_len() - geometry.front];
    let mut put = |range: Range<usize>, bytes: &[u8]| {
        out[range.start - geometry.front..range.end - geometry.front].copy_from_slice(bytes);
    };
    geometry.marks().into_iter().for_each(|range| put(range, &mark.to_bytes()));
    put(geometry.back_range(), &data[geometry.front..]);
    for index in 0..geometry.data_shards() {
        put(geometry.data_checksum(index), &checksum(&data[geometry.data_shard(index)]));
    }
    for (index, shard) in encode(&geometry, data).map_err(ArchiveError::Parity)?.iter().enumerate() {
        put(geometry.parity_shard(index), shard);
        put(geometry.parity_checksum(index), &checksum(shard));
    }
    Ok(out)
}

fn encode(geometry: &Geometry, data: &[u8]) -> Result<Vec<Vec<u8>>, reed_solomon_simd::Error> {
    if geometry.parity == 0 {
        return Ok(Vec::new());
    }
    let originals = geometry.data_shards();
    let multipliers = Multipliers::new(originals, geometry.parity);
    let encode_slice = |work: &mut Option<_>, slice: Range<usize>| {
        let mut encoder = HighRateEncoder::new(originals, geometry.parity, slice.len(), &multipliers, work.take())?;
        (0..originals)
            .try_for_each(|index| encoder.add_original_shard(&padded(geometry, data, index)[slice.clone()]))?;
        let parts = Vec::from_iter(encoder.encode()?.recovery_iter().map(<[u8]>::to_vec));
        *work = Some(encoder.into_parts().1);
        Ok(parts)
    };
    // Each half keeps one work space.
    let slices = Vec::from_iter(slices(geometry));
    let half = slices.len().div_ceil(2);
    let encoded = slices.into_par_iter().with_min_len(half).map_init(|| None, encode_slice);
    let encoded = encoded.collect::<Result<Vec<_>, reed_solomon_simd::Error>>()?;
    let shard = |index: usize| encoded.iter().flat_map(|parts| &parts[index]).copied().collect();
    Ok((0..geometry.parity).map(shard).collect())
}

/// `data` with the `lost` shards computed anew, if there is enough `parity`. Both lists ascend.
pub fn restore(geometry: &Geometry, data: &[u8], lost: &[usize], parity: &[(usize, &[u8])]) -> Option<Vec<u8>> {
    let parity = parity.get(..lost.len())?;
    let (mut restored, mut work) = (vec![Vec::<u8>::new(); lost.len()], None);
    for slice in slices(geometry).filter(|_| !lost.is_empty()) {
        let (originals, engine) = (geometry.data_shards(), DefaultEngine::new());
        let mut decoder = HighRateDecoder::new(originals, geometry.parity, slice.len(), engine, work).ok()?;
        for index in (0..originals).filter(|index| lost.binary_search(index).is_err()) {
            decoder.add_original_shard(index, &padded(geometry, data, index)[slice.clone()]).ok()?;
        }
        parity.iter().try_for_each(|(index, shard)| decoder.add_recovery_shard(*index, &shard[slice.clone()])).ok()?;
        let parts = decoder.decode().ok()?;
        restored.iter_mut().zip(parts.restored_original_iter()).for_each(|(shard, (_, part))| shard.extend(part));
        drop(parts);
        work = Some(decoder.into_parts().1);
    }
    let mut data = data.to_vec();
    for (&index, shard) in lost.iter().zip(&restored) {
        data[geometry.data_shard(index)].copy_from_slice(&shard[unpadded(geometry, index)]);
    }
    Some(data)
}

fn slices(geometry: &Geometry) -> impl Iterator<Item = Range<usize>> {
    (0..geometry.shard).step_by(SLICE_LEN).map(|start| start..geometry.shard.min(start + SLICE_LEN))
}

/// The part of a whole shard that is data.
fn unpadded(geometry: &Geometry, index: usize) -> Range<usize> {
    let start = if index == 0 { geometry.lead() } else { 0 };
    start..start + geometry.data_shard(index).len()
}

fn padded<'a>(geometry: &Geometry, data: &'a [u8], index: usize) -> Cow<'a, [u8]> {
    let bytes = &data[geometry.data_shard(index)];
    if bytes.len() == geometry.shard {
        return bytes.into();
    }
    let mut whole = vec![0; geometry.shard];
    whole[unpadded(geometry, index)].copy_from_slice(bytes);
    whole.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const CANTOR_BASIS: [u16; 16] = [
        0x0001, 0xACCA, 0x3C0E, 0x163E, 0xC582, 0xED2E, 0x914C, 0x4012, 0x6C98, 0x10D8, 0x6A72, 0xB900, 0xFDB8, 0xFB34,
        0xFF38, 0x991E,
    ];

    /// The field element that a 16-bit symbol stands for.
    fn element(symbol: usize) -> u16 {
        (0..16).filter(|bit| symbol >> bit & 1 == 1).fold(0, |sum, bit| sum ^ CANTOR_BASIS[bit])
    }

    fn times(a: u16, b: u16) -> u16 {
        (0..16).rev().fold(0, |sum: u16, bit| (sum << 1) ^ ((sum >> 15) * 0x002D) ^ ((b >> bit & 1) * a))
    }

    fn inverse(a: u16) -> u16 {
        (1..16).fold((1, a), |(product, power), _| (times(product, times(power, power)), times(power, power))).0
    }

    /// Holds the library to the formula in the specification, which a later version of it must also meet.
    #[test]
    fn parity_is_the_specified_sum() {
        for (front, parity) in [(100, 1), (1000, 3), (2500, 5), (100, 9)] {
            let geometry = Geometry { front, back: 70, shard: 128, parity };
            let data: Vec<u8> = (0..geometry.data_len()).map(|at| (at * at / 7) as u8).collect();
            let spread = parity.next_power_of_two();
            let symbol = |shard: &[u8], n: usize| {
                let at = n / 32 * 64 + n % 32;
                element(usize::from(shard[at]) | usize::from(shard[at + 32]) << 8)
            };
            for (j, shard) in encode(&geometry, &data).unwrap().iter().enumerate() {
                let factor =
                    |i: usize| (0..spread).filter(|t| *t != j).map(|t| element((spread + i) ^ t)).fold(1, times);
                let scale = inverse((1..spread).map(element).fold(1, times));
                for n in [0, 31, 63] {
                    let terms =
                        (0..geometry.data_shards()).map(|i| times(factor(i), symbol(&padded(&geometry, &data, i), n)));
                    assert_eq!((scale, terms.fold(0, |sum, term| sum ^ term)), (1, symbol(shard, n)));
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_plan_keeps_its_promises_cheaply(front in 0..64_usize << 20, shift in 0..20, back in 20..5000_usize) {
            let geometry = plan(front >> shift, back, 1, 0).unwrap();
            let (data, stored) = (geometry.data_len(), geometry.stored_len());
            prop_assert!(geometry.longest_burst() * 200 >= stored && geometry.parity * geometry.shard * 100 >= data);
            let allowed = data * if data > 2 << 20 { 13 } else { 25 } / 1000 + 700;
            prop_assert!(stored - data <= allowed, "{geometry:?}");
        }
    }

    #[test]
    fn the_costs_are_those_in_the_manual() {
        let page = include_str!("../../../../../docs/recovery.md").replace(',', "");
        for content in [2_000, 70_000, 300_000, 2_000_000, 20_000_000] {
            let burst = if content < 256 << 10 { 0 } else { 4096 };
            let geometry = plan(content - 500, 500, 1, burst).unwrap();
            let row = format!("| {content} | {} | {} |", geometry.stored_len() - content, geometry.longest_burst());
            assert!(page.contains(&row), "{row}");
        }
    }

    #[test]
    fn the_fullest_stripe_takes_the_most_parity() {
        assert!(plan(64 << 20, 6 << 20, 100, 32 << 20).is_some());
    }
}
