//! The quick way for a fraction with more digits than [`plain`](super::plain) takes, as programs print floats.

use super::number::FLOAT_DIGITS;

/// No float prints longer without an exponent, and none this short is out of range.
const MAX_LENGTH: usize = 24;

/// Digits on both sides of a point, perhaps after a minus sign, and with no needless zero in front.
#[derive(Clone, Copy)]
pub(crate) struct Fraction<'a> {
    text: &'a str,
    pub(crate) whole: usize,
    pub(crate) places: usize,
}

impl<'a> Fraction<'a> {
    #[inline]
    pub(crate) fn parse(text: &'a [u8]) -> Option<Self> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let whole = unsigned.iter().position(|byte| !byte.is_ascii_digit())?;
        let [b'.', fraction @ ..] = &unsigned[whole..] else { return None };
        let is_plain = text.len() <= MAX_LENGTH
            && (whole == 1 || (whole > 1 && unsigned[0] != b'0'))
            && fraction.iter().fold(!fraction.is_empty(), |all, byte| all & byte.is_ascii_digit());
        Some(Self { text: is_plain.then(|| str::from_utf8(text).ok())??, whole, places: fraction.len() })
    }

    /// The nearest float.
    #[inline]
    pub(crate) fn value(&self) -> f64 {
        self.text.parse().unwrap_or(f64::NAN)
    }

    /// Whether the nearest float is sure to print as this number.
    #[inline]
    pub(crate) fn plainly_survives_float(&self) -> bool {
        self.whole + self.places <= FLOAT_DIGITS || zmij::Buffer::new().format_finite(self.value()) == self.text
    }

    /// Whether it is its value's text in a style that pads to this many places.
    #[inline]
    pub(crate) fn is_padded_to(&self, min_places: usize) -> bool {
        self.places == min_places || (self.places > min_places && !self.text.ends_with('0'))
    }
}
