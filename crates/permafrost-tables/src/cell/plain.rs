//! The commonest cells, such as `-12` and `3.50`, read and printed eight digits at a time without loops.

use super::number::FLOAT_DIGITS;
use super::short::eight_digits;

pub(super) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
pub(super) const HIGH_BITS: u64 = u64::from_le_bytes([0x80; 8]);
/// Added to a byte, sets its high bit if it is above nine.
pub(super) const ABOVE_NINE: u64 = u64::from_le_bytes([0x76; 8]);

/// The bytes that [`parse_window`] looks at, whatever the cell's length.
pub(crate) const WINDOW: usize = 16;

/// A number without its decimal point, and the places that followed the point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plain {
    pub(crate) digits: i64,
    pub(crate) places: u8,
}

/// The number with a digit in each byte, the first in the lowest.
#[inline(always)]
pub(super) fn value_of(digits: u64) -> u32 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// Reads the first `length` bytes of `window`, if they are a plain number of up to 15 digits other than minus zero.
#[inline(always)]
pub(crate) fn parse_window(window: &[u8; WINDOW], length: usize) -> Option<Plain> {
    let negative = window[0] == b'-';
    let (start, size) = (usize::from(negative), length.wrapping_sub(negative.into()));
    let word = |at: usize| Some(u64::from_le_bytes(*window.get(at..)?.first_chunk()?));
    let first = word(start)?;
    let (number, places) = match size {
        1..=8 => parse_word(first, size)?,
        9..=FLOAT_DIGITS => match (parse_word(first, size - 8)?, parse_word(word(length - 8)?, 8)?) {
            ((high, None), (low, None)) => (high * 100_000_000 + low, None),
            ((high, None), (low, places)) => (high * 10_000_000 + low, places),
            ((high, Some(places)), (low, None)) => (high * 100_000_000 + low, Some(places + 8)),
            _ => return None,
        },
        _ => return None,
    };
    let whole = places.map_or(size, |places| size - places - 1);
    if (places == Some(0)) | (whole == 0) | ((first as u8 == b'0') & (whole > 1)) | (negative & (number == 0)) {
        return None;
    }
    Some(Plain { digits: if negative { -number } else { number }, places: places.unwrap_or(0) as u8 })
}

/// The digits among the first `size` bytes of `word`, and the number of them after the point, if there is one.
#[inline(always)]
fn parse_word(word: u64, size: usize) -> Option<(i64, Option<usize>)> {
    // The last character moves to the top byte, and zeros fill in before the first.
    let mut digits = (word ^ ZEROS) << (64 - 8 * size);
    let others = (digits.wrapping_add(ABOVE_NINE) | digits) & HIGH_BITS;
    let mut places = None;
    if others != 0 {
        let shift = others.trailing_zeros() - 7;
        if others & (others - 1) != 0 || (digits >> shift) as u8 != b'.' ^ b'0' {
            return None;
        }
        places = Some(7 - shift as usize / 8);
        digits = (digits & (!0xFF << shift)) | ((digits & ((1 << shift) - 1)) << 8);
    }
    Some((value_of(digits).into(), places))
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

/// Prints `digits` with `scale` places, dropping trailing zeros down to `min_places`. Returns the text, its first
/// character in the lowest byte, and its length; or `None` if that could pass 14.
#[inline(always)]
pub(crate) fn print(digits: i64, scale: u32, min_places: u32) -> Option<(u128, usize)> {
    let size = digits.unsigned_abs();
    if size >= 1_000_000_000_000 || min_places > scale {
        return None;
    }
    let (text, length) = match (scale, size) {
        (0, _) => print_whole(size),
        (..=7, ..100_000_000) => {
            let raw = eight_digits(size as u32);
            let skipped = (raw.trailing_zeros() / 8).min(7 - scale);
            let whole = ((raw | ZEROS) & (u64::MAX >> (8 * scale))) >> (8 * skipped);
            with_fraction((whole.into(), 8 - scale - skipped), raw >> (64 - 8 * scale), min_places)
        }
        (..=8, _) => {
            let unit = 10_u64.pow(scale);
            with_fraction(print_whole(size / unit), eight_digits((size % unit) as u32) >> (64 - 8 * scale), min_places)
        }
        _ => return None,
    };
    let negative = digits < 0;
    Some((if negative { (text << 8) | u128::from(b'-') } else { text }, length as usize + usize::from(negative)))
}

/// The text of a small integer in the low bytes, and its length in the top byte.
#[inline(always)]
pub(crate) fn small_integer(integer: i64) -> Option<u64> {
    const LEAST: i64 = -1 << 10;
    static TEXTS: [u64; 1 << 13] = {
        let (mut texts, mut at) = ([0; 1 << 13], 0);
        while at < texts.len() {
            let integer = at as i64 + LEAST;
            let (mut rest, mut text, mut length) = (integer.unsigned_abs(), 0, 0);
            while rest > 0 || length == 0 {
                (text, rest, length) = ((text << 8) | (b'0' as u64 + rest % 10), rest / 10, length + 1);
            }
            texts[at] =
                if integer < 0 { (text << 8) | b'-' as u64 | ((length + 1) << 56) } else { text | (length << 56) };
            at += 1;
        }
        texts
    };
    TEXTS.get(usize::try_from(integer.wrapping_sub(LEAST)).ok()?).copied()
}

/// The digits of a float that is the nearest to a number with this many places, and so prints as that number.
#[inline(always)]
pub(crate) fn float_digits(value: f64, scale: u32) -> Option<i64> {
    let unit = [1.0, 10.0, 100.0, 1e3, 1e4].get(scale as usize)?;
    let digits = (value * unit + 0.5_f64.copysign(value)) as i64;
    ((digits as f64 / unit).to_bits() == value.to_bits() && digits.unsigned_abs() < 1_000_000_000_000).then_some(digits)
}

/// Appends what [`print`] made, in one fixed move.
#[inline(always)]
pub(crate) fn append(text: u128, length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(&text.to_le_bytes());
    out.truncate(end);
}

#[inline(always)]
fn print_whole(number: u64) -> (u128, u32) {
    let short = |number: u64| {
        let raw = eight_digits(number as u32);
        let skipped = (raw | (1 << 56)).trailing_zeros() / 8;
        (u128::from((raw | ZEROS) >> (8 * skipped)), 8 - skipped)
    };
    if number < 100_000_000 {
        return short(number);
    }
    let (high, length) = short(number / 100_000_000);
    (high | (u128::from(eight_digits((number % 100_000_000) as u32) | ZEROS) << (8 * length)), length + 8)
}

/// `fraction` has a digit in each byte, the first in the lowest.
#[inline(always)]
fn with_fraction((whole, length): (u128, u32), fraction: u64, min_places: u32) -> (u128, u32) {
    let places = (8 - fraction.leading_zeros() / 8).max(min_places);
    let tail = (u128::from(fraction | ZEROS) << 8) | u128::from(b'.');
    (whole | (tail << (8 * length)), length + places + u32::from(places > 0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cell::number::{self, Mark, Number, NumberStyle};

    #[test]
    fn the_table_of_small_integers_is_right() {
        for (integer, text) in
            (-2_000..9_000).filter_map(|integer| Some((integer, small_integer(integer)?.to_le_bytes())))
        {
            assert_eq!(&text[..text[7].into()], integer.to_string().as_bytes());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn the_quick_readers_agree_with_the_general_one(text in "-?[0-9]{0,4}[.,/:é-]?[0-9]{0,4}|-?[0-9]{0,12}\\.?[0-9]{0,12}|[0-9.]{9,21}") {
            let mut word = [b'7'; WINDOW];
            word.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
            let short = parse_window(&word, text.len());
            let long = parse(text.as_bytes());
            let minus_zero = long.is_some_and(|plain| plain.digits == 0) && text.starts_with('-');
            prop_assert_eq!(short, long.filter(|_| text.trim_start_matches('-').len() <= FLOAT_DIGITS && !minus_zero));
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
