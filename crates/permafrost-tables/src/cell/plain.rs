//! The commonest cells, such as `-12` and `3.50`, read and printed eight digits at a time without loops.

use super::number::FLOAT_DIGITS;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
/// Added to a byte, sets its high bit if it is above nine.
const ABOVE_NINE: u64 = u64::from_le_bytes([0x76; 8]);

/// A number without its decimal point, and the places that followed the point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plain {
    pub(crate) digits: i64,
    pub(crate) places: u8,
}

/// Reads the first `length` bytes of `word`, if they are a plain number other than minus zero.
#[inline(always)]
pub(crate) fn parse_word(word: u64, length: usize) -> Option<Plain> {
    let negative = word as u8 == b'-';
    let (word, size) = (word >> (8 * u32::from(negative)), length.wrapping_sub(negative.into()));
    if length > 8 || size.wrapping_sub(1) >= 8 {
        return None;
    }
    // The last character moves to the top byte, and zeros fill in before the first.
    let mut digits = (word ^ ZEROS) << (64 - 8 * size);
    let others = (digits.wrapping_add(ABOVE_NINE) | digits) & HIGH_BITS;
    let (mut places, mut whole) = (0, size);
    if others != 0 {
        let shift = others.trailing_zeros() - 7;
        places = 7 - shift as usize / 8;
        whole = size - places - 1;
        if !others.is_power_of_two() || (digits >> shift) as u8 != b'.' ^ b'0' || places == 0 || whole == 0 {
            return None;
        }
        digits = (digits & (u64::MAX << (shift + 8))) | ((digits & ((1 << shift) - 1)) << 8);
    }
    if ((word as u8 == b'0') & (whole > 1)) | (negative & (digits == 0)) {
        return None;
    }
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    let size = i64::from((fours.wrapping_mul(10_000) + (fours >> 32)) as u32);
    Some(Plain { digits: if negative { -size } else { size }, places: places as u8 })
}

/// Reads a 64-bit integer, or a fraction with no more digits than a float holds. Minus zero reads as zero.
#[inline]
pub(crate) fn parse(text: &[u8]) -> Option<Plain> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.len() > 19 {
        return None;
    }
    let (mut size, mut whole) = (0_u64, unsigned.len());
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => size = size * 10 + u64::from(byte - b'0'),
            b'.' if whole == unsigned.len() && at + 1 < whole && whole <= FLOAT_DIGITS + 1 => whole = at,
            _ => return None,
        }
    }
    if whole == 0 || (whole > 1 && unsigned[0] == b'0') {
        return None;
    }
    let size = i64::try_from(size).ok()?;
    let places = unsigned.len().saturating_sub(whole + 1) as u8;
    Some(Plain { digits: if unsigned.len() < text.len() { -size } else { size }, places })
}

/// The eight digits of a number below 10^8, the first in the lowest byte.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((pairs - tens * 10) << 8)
}

/// Prints `digits` with `scale` places, dropping trailing zeros down to `min_places`. Returns the text, its first
/// character in the lowest byte, and its length; or `None` if that could pass 14.
#[inline(always)]
pub(crate) fn print(digits: i64, scale: u32, min_places: u32) -> Option<(u128, usize)> {
    let size = digits.unsigned_abs();
    if size >= 1_000_000_000_000 || scale > 11 || min_places > scale {
        return None;
    }
    let raw = if size < 100_000_000 {
        u128::from(eight_digits(size)) << 64
    } else {
        u128::from(eight_digits(size / 100_000_000)) | (u128::from(eight_digits(size % 100_000_000)) << 64)
    };
    let skipped = (raw.trailing_zeros() / 8).min(15 - scale);
    let mut length = 16 - scale - skipped;
    let mut text = (raw | (u128::from(ZEROS) << 64) | u128::from(ZEROS)) >> (8 * skipped);
    if scale > 0 {
        let whole_mask = (1 << (8 * length)) - 1;
        text = (text & whole_mask) | (u128::from(b'.') << (8 * length)) | ((text & !whole_mask) << 8);
        let places = scale.saturating_sub(raw.leading_zeros() / 8).max(min_places);
        length += places + u32::from(places > 0);
    }
    let negative = digits < 0;
    Some((if negative { (text << 8) | u128::from(b'-') } else { text }, length as usize + usize::from(negative)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cell::number::{self, Mark, Number, NumberStyle};

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn both_quick_readers_agree_with_the_general_one(text in "-?[0-9]{0,4}[.,/:é-]?[0-9]{0,4}|-?[0-9.]{9,21}") {
            let mut word = [b'7'; 8];
            word.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
            let short = parse_word(u64::from_le_bytes(word), text.len());
            let long = parse(text.as_bytes());
            let minus_zero = long.is_some_and(|plain| plain.digits == 0) && text.starts_with('-');
            prop_assert_eq!(short, long.filter(|_| text.len() <= 8 && !minus_zero));
            if let Some(plain) = long {
                let general = number::parse(text.as_bytes(), Mark::Point).unwrap();
                prop_assert!(!general.is_code && general.places == u32::from(plain.places));
                prop_assert_eq!(general.number.scaled(plain.places as i8).unwrap().as_i128(), plain.digits.into());
            }
        }

        #[test]
        fn the_quick_printer_agrees_with_the_general_one(
            digits in any::<i64>(), shift in 20..64_u32, zeros in 0..4_u32, scale in 0..13_u32, min_places in 0..4_u16,
        ) {
            let digits = (digits >> shift) * 10_i64.pow(zeros);
            if let Some((text, length)) = print(digits, scale, min_places.into()) {
                let (style, mut expected) = (NumberStyle { min_places, ..NumberStyle::default() }, Vec::new());
                Number::from_scaled(&digits.to_string(), scale as i8).print(&style, &mut expected);
                prop_assert!(length <= 14);
                prop_assert_eq!(&text.to_le_bytes()[..length], expected);
            }
        }
    }
}
