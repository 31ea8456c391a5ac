//! Bloom filters over the width-free form of values, so that they stay right when a column widens.

use arrow_array::Array;
use permafrost_format::v2::digest;
use permafrost_model::Scalar;

use super::statistics::{INSTANT, NUMBER, TEXT, TIME_OF_DAY};

/// With these, about one absent value in 120 gets a "maybe".
const BITS_PER_VALUE: usize = 10;
const PROBES: u8 = 7;

/// The class of the values, the number of probes, and the bits. `None` for a column with nothing to look up.
pub fn build(column: &dyn Array) -> Option<Vec<u8>> {
    let nulls = column.logical_nulls();
    let rows = (0..column.len()).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    let mut keys = rows.map(|row| key(&Scalar::at(column, row)?)).collect::<Option<Vec<_>>>()?;
    keys.sort_unstable();
    keys.dedup();
    let mut bits = vec![0; (keys.len() * BITS_PER_VALUE).div_ceil(8).max(8)];
    for (_, hash) in &keys {
        probes(*hash, PROBES, bits.len()).for_each(|(byte, mask)| bits[byte] |= mask);
    }
    Some([&[keys.first()?.0, PROBES][..], &bits].concat())
}

/// False only if no value of the column compares equal to `value`. A value of another class proves nothing, because
/// the column may have been widened to that class.
pub fn may_contain(filter: &[u8], value: &Scalar) -> bool {
    match (filter, key(value)) {
        ([class, count, bits @ ..], Some((wanted, hash))) if *class == wanted && !bits.is_empty() => {
            probes(hash, *count, bits.len()).all(|(byte, mask)| bits[byte] & mask != 0)
        }
        _ => true,
    }
}

fn probes([first, step]: [u64; 2], count: u8, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    let bits = (0..count.into()).map(move |probe| first.wrapping_add(step.wrapping_mul(probe)) % (bytes as u64 * 8));
    bits.map(|bit| ((bit / 8) as usize, 1 << (bit % 8)))
}

/// A value's class and hash. Equal numbers have the same nearest float, so that stands for them all.
fn key(value: &Scalar) -> Option<(u8, [u64; 2])> {
    let (class, hash) = match value {
        Scalar::Boolean(_) => return None,
        Scalar::Instant(nanos) => (INSTANT, digest(&nanos.to_le_bytes())),
        Scalar::TimeOfDay(nanos) => (TIME_OF_DAY, digest(&nanos.to_le_bytes())),
        Scalar::Text(text) => (TEXT, digest(text.as_bytes())),
        Scalar::Number { .. } | Scalar::Float(_) => (NUMBER, digest(&canonical_bits(value)?.to_le_bytes())),
    };
    let (words, _) = hash.as_chunks();
    Some((class, [words[0], words[1]].map(u64::from_le_bytes)))
}

fn canonical_bits(number: &Scalar) -> Option<u64> {
    let float = match number {
        Scalar::Number { digits, scale: 0 } if let Some(whole) = digits.to_i128() => whole as f64,
        _ => number.to_f64()?,
    };
    // Adding zero turns -0.0 into 0.0.
    Some(if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() })
}

#[cfg(test)]
mod tests {
    use arrow_array::{Decimal128Array, Float64Array, Int64Array};
    use arrow_buffer::i256;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn most_absent_values_are_ruled_out_but_none_of_another_class() {
        let filter = build(&Int64Array::from_iter_values(0..1000)).unwrap();
        assert!((1000..3000).filter(|n| may_contain(&filter, &Scalar::integer(*n))).count() < 40);
        assert!(may_contain(&filter, &Scalar::Text("5000".into())));
    }

    #[test]
    fn both_zeros_and_all_nans_are_one_value() {
        let filter = build(&Float64Array::from(vec![Some(-0.0), None, Some(-f64::NAN)])).unwrap();
        assert!(may_contain(&filter, &Scalar::integer(0)) && may_contain(&filter, &Scalar::Float(f64::NAN)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_number_is_found_at_any_scale_and_as_a_float(digits: i64, scale in -3..6_i8, extra in 0..9_u32) {
            let column = Decimal128Array::from(vec![i128::from(digits)]).with_precision_and_scale(38, scale).unwrap();
            let filter = build(&column).unwrap();
            let digits = i256::from_i128(i128::from(digits) * 10_i128.pow(extra));
            let wider = Scalar::Number { digits, scale: scale + extra as i8 };
            prop_assert!(may_contain(&filter, &wider));
            prop_assert!(may_contain(&filter, &Scalar::Float(wider.to_f64().unwrap())));
        }
    }
}
