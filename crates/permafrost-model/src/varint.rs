//! Unsigned LEB128 integers of at most 64 bits, and the zigzag form that lets them hold signed ones.

/// Appends `value` in as few bytes as hold it.
#[inline]
pub fn write(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Takes a varint off the start of `bytes`. `None` if it is cut short, or has more than 64 bits.
#[inline]
pub fn read(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return (shift < 63 || byte < 2).then_some(value);
        }
    }
    None
}

/// Numbers 0, -1, 1, -2 and so on from 0, so that a small magnitude makes a short varint.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// The inverse of [`zigzag`].
#[inline]
pub fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_tenth_byte_holds_one_bit() {
        let ending_in = |last: &[u8]| read(&mut &[&[0xff; 9], last].concat()[..]);
        assert_eq!([ending_in(&[1]), ending_in(&[2]), ending_in(&[0x81, 0])], [Some(u64::MAX), None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_number_comes_back_unless_it_is_cut(bits: i64, shift in 0..64) {
            let mut bytes = Vec::new();
            write(zigzag(bits >> shift), &mut bytes);
            prop_assert_eq!(read(&mut &bytes[..]).map(unzigzag), Some(bits >> shift));
            prop_assert_eq!(read(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
