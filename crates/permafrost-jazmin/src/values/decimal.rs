//! Decimal numbers of up to 256 digits, each with its own scale.

use std::cmp::Ordering;
use std::fmt;
use std::io::Write;

use arrow_buffer::i256;
use num_bigint::{BigInt, BigUint, Sign};

use crate::error::{Malformed, Parsed, ensure};
use crate::layout::wire::{Cursor, put_signed, put_varint};

const MAX_DIGITS: usize = 256;
/// The varint of 256 digits.
const MAX_BYTES: usize = 122;
const FAULT: &str = "a decimal is too long or cut short";

/// `digits` times ten to the power of minus `scale`. Compared by value.
#[derive(Clone, Debug)]
pub struct Decimal {
    digits: BigInt,
    scale: u8,
}

impl Decimal {
    pub fn from_digits(digits: i256, scale: i8) -> Self {
        let digits = BigInt::from_signed_bytes_le(&digits.to_le_bytes());
        match u8::try_from(scale) {
            Ok(scale) => Self { digits, scale },
            Err(_) => Self { digits: digits * power(scale.unsigned_abs().into()), scale: 0 },
        }
    }

    /// The digits at another scale, if they are exact and fit.
    pub fn to_digits(&self, scale: i8) -> Option<i256> {
        let shift = i32::from(scale) - i32::from(self.scale);
        let factor = power(shift.unsigned_abs());
        let digits = match shift {
            0.. => &self.digits * factor,
            _ => (&self.digits % &factor == BigInt::ZERO).then(|| &self.digits / &factor)?,
        };
        let (short, mut bytes) =
            (digits.to_signed_bytes_le(), [if digits.sign() == Sign::Minus { 0xFF } else { 0 }; 32]);
        bytes.get_mut(..short.len())?.copy_from_slice(&short);
        Some(i256::from_le_bytes(bytes))
    }

    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// Reads `-12.50`: no exponent, and a digit on both sides of a point.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = || whole.bytes().chain(fraction.bytes());
        if whole.is_empty() || unsigned.ends_with('.') || !all().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = || all().skip_while(|&digit| digit == b'0').map(|digit| digit - b'0');
        let magnitude = match significant().count() {
            ..20 => significant().fold(0, |sum, digit| sum * 10 + u64::from(digit)).into(),
            20..=MAX_DIGITS => BigUint::from_radix_be(&significant().collect::<Vec<_>>(), 10)?,
            _ => return None,
        };
        let sign = if unsigned.len() < text.len() { Sign::Minus } else { Sign::Plus };
        Some(Self { digits: BigInt::from_biguint(sign, magnitude), scale: fraction.len().try_into().ok()? })
    }

    pub fn read(cursor: &mut Cursor<'_>) -> Parsed<Self> {
        let scale = u8::try_from(cursor.varint()?).map_err(|_| Malformed(FAULT))?;
        let length = cursor.0.iter().position(|byte| *byte < 0x80).map_or(usize::MAX, |last| last + 1);
        ensure(length <= MAX_BYTES, FAULT)?;
        if length < 10 {
            return Ok(Self { digits: cursor.signed()?.into(), scale });
        }
        let groups: Vec<u8> = cursor.take(length)?.iter().map(|byte| byte & 0x7F).collect();
        let zigzag = BigInt::from_radix_le(Sign::Plus, &groups, 128).ok_or(Malformed(FAULT))?;
        Ok(Self { digits: if zigzag.bit(0) { !(zigzag >> 1_u8) } else { zigzag >> 1_u8 }, scale })
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        put_varint(out, self.scale.into());
        if let Ok(small) = i64::try_from(&self.digits) {
            return put_signed(out, small);
        }
        let doubled = &self.digits << 1_u8;
        let (_, groups) = if self.digits.sign() == Sign::Minus { !doubled } else { doubled }.to_radix_le(128);
        out.extend(
            groups.iter().enumerate().map(|(at, group)| if at + 1 < groups.len() { group | 0x80 } else { *group }),
        );
    }

    /// Appends the canonical text.
    pub fn print(&self, out: &mut Vec<u8>) {
        if self.digits.sign() == Sign::Minus {
            out.push(b'-');
        }
        let (magnitude, scale) = (self.digits.magnitude(), usize::from(self.scale));
        let written = match u64::try_from(magnitude) {
            Ok(small) => write!(out, "{small:0width$}", width = scale + 1),
            Err(_) => write!(out, "{magnitude:0width$}", width = scale + 1),
        };
        written.expect("a vector takes any bytes");
        if scale > 0 {
            out.insert(out.len() - scale, b'.');
        }
    }

    /// The same number without trailing zeros after the point.
    pub fn reduced(mut self) -> Self {
        while self.scale > 0 && &self.digits % 10_u32 == BigInt::ZERO {
            self.digits /= 10_u32;
            self.scale -= 1;
        }
        self
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match self.scale.cmp(&other.scale) {
            Ordering::Equal => self.digits.cmp(&other.digits),
            Ordering::Less => (&self.digits * power((other.scale - self.scale).into())).cmp(&other.digits),
            Ordering::Greater => other.compare(self).reverse(),
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.print(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

fn power(exponent: u32) -> BigInt {
    10_u64.checked_pow(exponent).map_or_else(|| BigInt::from(10).pow(exponent), BigInt::from)
}
