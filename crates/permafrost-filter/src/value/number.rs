//! Decimal numbers of any length.

use std::cmp::Ordering;

use arrow_buffer::i256;
use arrow_schema::DECIMAL256_MAX_PRECISION;

use permafrost_model::Scalar;

use super::Position;

/// No column holds a tick with more digits.
const MAX_DIGITS: usize = DECIMAL256_MAX_PRECISION as usize;

/// Zero, a point and `digits`, times ten to the power of `magnitude`.
#[derive(Clone, Debug)]
pub(crate) struct Decimal {
    negative: bool,
    /// Without zeros at either end, so empty for zero.
    digits: String,
    magnitude: i64,
}

impl Decimal {
    /// Reads `12`, `-0.5`, `.5` or `1e-7`.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        Some(Self {
            negative: mantissa.starts_with('-'),
            digits: significant.trim_end_matches('0').to_owned(),
            magnitude: significant.len() as i64 - fraction.len() as i64 + exponent,
        })
    }

    /// The position among numbers with `scale` decimal places.
    pub fn position(&self, scale: i8) -> Position {
        if self.digits.is_empty() {
            return Position::at(0);
        }
        let whole_digits = usize::try_from(self.magnitude + i64::from(scale)).unwrap_or(0);
        let unsigned = if whole_digits > MAX_DIGITS {
            Position::just_above(i256::from(10).wrapping_pow(MAX_DIGITS as u32))
        } else {
            let digits = self.digits.bytes().map(|digit| digit - b'0').chain(std::iter::repeat(0)).take(whole_digits);
            let floor = digits.fold(i256::ZERO, |number, digit| number * i256::from(10) + i256::from(i32::from(digit)));
            if self.digits.len() > whole_digits {
                Position::just_above(floor)
            } else {
                Position { floor, ceiling: floor }
            }
        };
        if self.negative { unsigned.negated() } else { unsigned }
    }

    /// `None` for what is no number.
    pub fn from_scalar(scalar: &Scalar) -> Option<Self> {
        let Scalar::Number { digits, scale } = scalar else { return None };
        Self::parse(&format!("{digits}e{}", -i32::from(*scale)))
    }

    /// `None` for a number too long or too far from one.
    pub fn to_scalar(&self) -> Option<Scalar> {
        let scale = i8::try_from(self.digits.len() as i64 - self.magnitude).ok()?;
        Some(Scalar::Number { digits: self.position(scale).tick()?, scale })
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let by_size = (self.magnitude, &self.digits).cmp(&(other.magnitude, &other.digits));
        self.sign().cmp(&other.sign()).then(match self.sign() {
            Ordering::Less => by_size.reverse(),
            Ordering::Equal => Ordering::Equal,
            Ordering::Greater => by_size,
        })
    }

    fn sign(&self) -> Ordering {
        match self.negative {
            _ if self.is_zero() => Ordering::Equal,
            true => Ordering::Less,
            false => Ordering::Greater,
        }
    }
}
