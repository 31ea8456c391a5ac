//! Numbers of up to eight characters, read and printed many at once.
//!
//! Each step is arithmetic on one word with no branch, so that the compiler can put a cell in each lane of a vector.

use permafrost_model::vectorized;

use super::plain::{ABOVE_NINE, HIGH_BITS, ZEROS, value_of};

/// What a cell gets in place of its places, or of its length, if it is left to the general way.
pub(crate) const DECLINED: u8 = 0x7F;
/// What a null gets in place of its places.
pub(crate) const NULL: u8 = 0x80;
/// The most places that leave room for a digit and the point.
pub(crate) const MAX_SCALE: u32 = 6;

/// A cell's first eight bytes, the first in the lowest, and its length. What follows its end may be anything.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub(crate) bytes: u64,
    pub(crate) length: u8,
}

impl Word {
    /// It equals no cell, and is declined.
    const LONG: Self = Self { bytes: 0, length: 9 };

    /// The cell of this length that `text` begins with.
    #[inline(always)]
    pub(crate) fn of(text: &[u8], length: usize) -> Self {
        let word = |bytes: &[u8; 8]| Self { bytes: u64::from_le_bytes(*bytes), length: length.min(9) as u8 };
        text.first_chunk().map_or(Self::LONG, word)
    }
}

/// Turns the bytes and lengths of [`Word`]s into digits and places. Without `has_points`, fractions are declined.
/// Returns how many cells it declined.
pub(crate) fn parse_all(words: &mut [i64], lengths: &mut [u8], has_points: bool, null_token: Option<&[u8]>) -> usize {
    let null_token = null_token.filter(|token| token.len() < 8);
    let null = null_token.map_or(Word { bytes: 1, length: 0 }, |token| Word {
        bytes: token.iter().rev().fold(0, |bytes, &byte| (bytes << 8) | u64::from(byte)),
        length: token.len() as u8,
    });
    match has_points {
        true => vectorized!(parse_each::<true>(words, lengths, null)),
        false => vectorized!(parse_each::<false>(words, lengths, null)),
    }
}

#[inline(always)]
fn parse_each<const HAS_POINTS: bool>(words: &mut [i64], lengths: &mut [u8], null: Word) -> usize {
    let null_mask = (1 << (8 * null.length)) - 1;
    let mut declined = 0;
    for (word, length) in words.iter_mut().zip(lengths) {
        let bytes = *word as u64;
        let is_null = (*length == null.length) & (bytes & null_mask == null.bytes);
        let (digits, places, is_plain) = parse::<HAS_POINTS>(bytes, u64::from(*length));
        let otherwise = if is_null { NULL } else { DECLINED };
        *word = if is_plain { digits } else { 0 };
        *length = if is_plain { places as u8 } else { otherwise };
        declined += usize::from(!is_plain & !is_null);
    }
    declined
}

/// The digits and the places, and whether they are those of a plain number other than minus zero.
#[inline(always)]
fn parse<const HAS_POINTS: bool>(bytes: u64, length: u64) -> (i64, u64, bool) {
    const POINTS: u64 = u64::from_le_bytes([b'.' ^ b'0'; 8]);
    let is_negative = bytes & 0xFF == u64::from(b'-');
    let size = length.wrapping_sub(is_negative.into());
    let unsigned = (if is_negative { bytes >> 8 } else { bytes }) ^ ZEROS;
    // The last character moves to the top byte, and zeros fill in before the first.
    let shift = size.wrapping_mul(8).wrapping_neg() % 64;
    let mut digits = unsigned << shift;
    // The lowest bit of each byte that is no digit.
    let others = ((digits.wrapping_add(ABOVE_NINE) | digits) & HIGH_BITS) >> 7;
    let mut places = 0;
    let mut is_plain = others == 0;
    let mut has_one_whole_digit = size == 1;
    if HAS_POINTS {
        let point = (others << 8).wrapping_sub(others);
        let before = if others == 0 { 0 } else { others - 1 };
        let after = !(before | point);
        let is_one_point = (others & before == 0) & ((digits ^ POINTS) & point == 0);
        is_plain = is_one_point & (after != 0) & (others >> shift != 1);
        has_one_whole_digit |= others >> shift == 1 << 8;
        places = u64::from(after.count_ones()) / 8 % 8;
        digits = (digits & after) | ((digits & before) << 8);
    }
    let value = i64::from(value_of(digits));
    is_plain &= (length <= 8) & (size.wrapping_sub(1) < 8) & (has_one_whole_digit | (unsigned & 0xFF != 0));
    is_plain &= !is_negative | (value != 0);
    (if is_negative { -value } else { value }, places, is_plain)
}

/// Prints each of `numbers` with `scale` places, dropping trailing zeros down to `min_places`. A text has its first
/// character in the lowest byte. Neither `min_places` nor [`MAX_SCALE`] may be passed.
pub(crate) fn print_all(numbers: &[i64], scale: u32, min_places: u32, texts: &mut [u64], lengths: &mut [u8]) {
    match scale {
        0 => vectorized!(print_each::<false>(numbers, 0, 0, texts, lengths)),
        _ => vectorized!(print_each::<true>(numbers, scale.into(), min_places.into(), texts, lengths)),
    }
}

#[inline(always)]
fn print_each<const HAS_POINT: bool>(numbers: &[i64], scale: u64, min: u64, texts: &mut [u64], lengths: &mut [u8]) {
    let whole_bytes = u64::MAX >> (8 * scale);
    let units_shift = 8 * (7 - scale);
    for ((&number, text), length) in numbers.iter().zip(texts).zip(lengths) {
        let digits = eight_digits(number.unsigned_abs() as u32);
        let skipped = u64::from((digits | (1 << units_shift)).trailing_zeros()) / 8;
        let mut printed = digits | ZEROS;
        let mut count = 8 - scale - skipped;
        if HAS_POINT {
            // The whole digits move into the place of a leading zero, to make room for the point.
            printed = ((printed & whole_bytes) >> 8) | (u64::from(b'.') << units_shift) | (printed & !whole_bytes);
            let places = scale.saturating_sub(u64::from(digits.leading_zeros()) / 8).max(min);
            count += places + u64::from(places > 0);
        }
        printed >>= 8 * (skipped.wrapping_sub(HAS_POINT.into()) % 8);
        *text = if number < 0 { (printed << 8) | u64::from(b'-') } else { printed };
        count += u64::from(number < 0);
        *length = if fits(number, scale as u32) & (count <= 8) { count as u8 } else { DECLINED };
    }
}

/// Whether its digits and any point take at most eight characters.
#[inline(always)]
pub(crate) fn fits(number: i64, scale: u32) -> bool {
    number.unsigned_abs() < if scale == 0 { 100_000_000 } else { 10_000_000 }
}

/// The digits of a number below 10^8, the first in the lowest byte. Any other number gives something.
#[inline(always)]
pub(super) fn eight_digits(number: u32) -> u64 {
    let high = (u64::from(number) * 0xD1B7_1759) >> 45;
    let fours = high | ((u64::from(number) - high * 10_000) << 32);
    let hundreds = (fours.wrapping_mul(10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours.wrapping_sub(hundreds * 100) << 16);
    let tens = (pairs.wrapping_mul(103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs.wrapping_sub(tens * 10) << 8)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cell::number::{Number, NumberStyle};
    use crate::cell::plain;

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn it_reads_every_short_plain_number_and_no_other_text(
            text in "-?[0-9]{0,4}[.,/:é-]?[0-9]{0,5}|[-.01]{0,9}|NA?",
            after in "[-.0-9]{8}",
            has_points in any::<bool>(),
            null_token in prop::option::of("NA|"),
        ) {
            let word = Word::of(format!("{text}{after}").as_bytes(), text.len());
            let (mut digits, mut places) = ([word.bytes as i64], [word.length]);
            let declined = parse_all(&mut digits, &mut places, has_points, null_token.as_ref().map(String::as_bytes));
            let expected = match plain::parse(text.as_bytes()).filter(|_| text.len() <= 8) {
                _ if null_token.as_ref() == Some(&text) => (0, NULL),
                Some(plain) if plain.digits == 0 && text.starts_with('-') => (0, DECLINED),
                Some(plain) if has_points || plain.places == 0 => (plain.digits, plain.places),
                _ => (0, DECLINED),
            };
            prop_assert_eq!((digits[0], places[0]), expected);
            prop_assert_eq!(declined, usize::from(expected.1 == DECLINED));
        }

        #[test]
        fn it_prints_what_the_general_way_does(
            digits in any::<i64>(), shift in prop_oneof![0..64_u32, 35..64_u32], zeros in 0..4_u32,
            scale in 0..=MAX_SCALE, min_places in 0..=MAX_SCALE,
        ) {
            let number = (digits >> shift).wrapping_mul(10_i64.pow(zeros));
            let style = NumberStyle { min_places: min_places.min(scale) as u16, ..NumberStyle::default() };
            let (mut text, mut length, mut expected) = ([0], [0], Vec::new());
            print_all(&[number], scale, style.min_places.into(), &mut text, &mut length);
            Number::from_scaled(&number.to_string(), scale as i8).print(&style, &mut expected);
            let expected = Some(&expected[..]).filter(|text| text.len() <= 8 && fits(number, scale));
            let text = text[0].to_le_bytes();
            prop_assert_eq!(text.get(..length[0].into()), expected);
        }
    }
}
