//! Floats to decimals and back, rounded as IEEE 754 prescribes, so that all platforms agree.

use std::io::Write;

/// The most significant digits that a decimal holds.
pub(super) const MAX_DIGITS: u32 = 38;

/// The size of a number: `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Decimal {
    pub digits: u128,
    pub exponent: i32,
}

impl Decimal {
    /// Reads a number such as `-1.50e-7`, without its sign. Zeros at its end are kept.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.strip_prefix(b"-").unwrap_or(text);
        let (mantissa, power) = match text.iter().position(|&byte| byte == b'e') {
            Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let (mut digits, mut places) = (0u128, None);
        for &byte in mantissa {
            if byte == b'.' && places.is_none() {
                places = Some(0i32);
            } else {
                digits = digits.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())?;
                places = places.map(|places| places.saturating_add(1));
            }
        }
        Some(Self { digits, exponent: i32::from(power).saturating_sub(places.unwrap_or(0)) })
    }

    /// The shortest decimal that reads back as `value`, which is finite.
    pub fn shortest(value: impl zmij::Float) -> Self {
        Self::parse(zmij::Buffer::new().format(value).as_bytes()).unwrap_or_default().trimmed()
    }

    /// A finite `value` to exactly `count` digits, from 1 to [`MAX_DIGITS`], with ties to even.
    pub fn rounded(value: f64, count: u32) -> Self {
        if value == 0.0 {
            return Self::default();
        }
        Self::rounded_in_128_bits(value, count).unwrap_or_else(|| {
            let text = format!("{value:.*e}", count as usize - 1);
            Self::parse(text.as_bytes()).unwrap_or_default()
        })
    }

    /// Beyond 17 digits the standard library turns to long arithmetic, which is thirty times slower than this.
    fn rounded_in_128_bits(value: f64, count: u32) -> Option<Self> {
        let (bits, limit) = (value.to_bits(), 10u128.pow(count));
        let power_of_two = (bits >> 52 & 0x7ff) as i32 - 1023;
        let mantissa = u128::from(bits & ((1 << 52) - 1) | 1 << 52);
        // 78,913 / 2^18 is log10(2), so the first digit has this power of ten or the next.
        let magnitude = (power_of_two * 78_913) >> 18;
        let attempt = |magnitude: i32| {
            let places = count as i32 - 1 - magnitude;
            let scaled = mantissa.checked_mul(5u128.checked_pow(places.try_into().ok()?)?)?;
            let shift = 52 - power_of_two - places;
            let digits = if shift <= 0 {
                scaled.checked_mul(1u128.checked_shl(shift.unsigned_abs())?)?
            } else {
                let whole = scaled.checked_shr(shift as u32)?;
                let (rest, half) = (scaled - (whole << shift), 1 << (shift - 1));
                whole + u128::from(rest > half || (rest == half && whole % 2 == 1))
            };
            Some(Self { digits, exponent: -places })
        };
        let first = attempt(magnitude)?;
        if first.digits < limit { Some(first) } else { attempt(magnitude + 1).filter(|second| second.digits < limit) }
    }

    /// Without zeros at the end of its digits.
    pub fn trimmed(mut self) -> Self {
        while self.digits > 0 && self.digits.is_multiple_of(10) {
            self = Self { digits: self.digits / 10, exponent: self.exponent.saturating_add(1) };
        }
        self
    }

    /// How many digits it has; 0 for zero.
    pub fn len(self) -> u32 {
        self.digits.checked_ilog10().map_or(0, |last| last + 1)
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        let mut text = [0; 64];
        let mut free = &mut text[..];
        let is_written = write!(free, "{}e{}", self.digits, self.exponent).is_ok();
        let length = 64 - free.len();
        str::from_utf8(&text[..length]).ok().filter(|_| is_written).and_then(|text| text.parse().ok()).unwrap_or(0.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(permafrost_model::arbitrary::seeded(4000))]

        #[test]
        fn rounding_agrees_with_the_standard_library(
            value in prop_oneof![1e-30..1e-20, 1e-9..1e-3, 0.1..1e9, 1e15..1e25, prop::num::f64::NORMAL,
                prop::num::f64::SUBNORMAL, (1..4000).prop_map(|n| f64::from(n) / 16.0),
                (-20..20).prop_map(|power| 10f64.powi(power).next_down())],
            count in 1..=MAX_DIGITS,
        ) {
            let text = format!("{value:.*e}", count as usize - 1);
            prop_assert_eq!(Some(Decimal::rounded(value, count)), Decimal::parse(text.as_bytes()));
            prop_assert_eq!(Decimal::shortest(value).to_f64(), value.abs());
        }
    }
}
