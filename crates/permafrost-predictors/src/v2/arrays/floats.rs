//! Floats become short decimals where they are such, at one scale or each at its own, and otherwise integers that keep their order.

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Level;

use super::build::{Builder, Slots};
use super::decimal::Decimal;
use super::fixed;
use super::parts::Flat;
use super::selection::Selection;
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result};
use crate::v2::estimate::spread;
use crate::v2::groups::Groups;
use crate::v2::numbers::Numbers;
use crate::v2::wire::bit_width;

/// The greatest power of ten that a double holds exactly.
const MAX_PLACES: usize = 22;

enum Form {
    Bits,
    Parts,
    Decimals {
        places: usize,
    },
    /// Only a writer knows how many digits there are.
    Powers {
        digits: u32,
    },
}

/// A float travels as its bits, sign-extended to 64.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Single,
    Double,
}

impl Width {
    fn of(data_type: &DataType) -> Self {
        if data_type == &DataType::Float32 { Self::Single } else { Self::Double }
    }

    fn sign_bit(self) -> i64 {
        if self == Self::Single { i32::MIN.into() } else { i64::MIN }
    }

    /// The bits below the exponent and the first three of the fraction.
    fn low_bits(self) -> u32 {
        if self == Self::Single { 20 } else { 49 }
    }

    /// The high bits without the sign, the sign, and the low bits.
    fn split(self, bits: i64) -> [i64; 3] {
        [(bits & !self.sign_bit()) >> self.low_bits(), (bits < 0).into(), bits & !(-1 << self.low_bits())]
    }

    fn join(self, [high, sign, low]: [i64; 3]) -> i64 {
        high << self.low_bits() | sign.wrapping_mul(self.sign_bit()) | low
    }

    /// Negates the magnitude of negative floats, which keeps both order and trailing zeros. It is its own inverse.
    fn order(self, bits: i64) -> i64 {
        let sign = self.sign_bit();
        if bits < 0 && bits != sign { sign.wrapping_sub(bits) } else { bits }
    }

    #[inline]
    fn value(self, bits: i64) -> f64 {
        if self == Self::Single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }

    #[inline]
    fn bits(self, value: f64) -> i64 {
        if self == Self::Single { ((value as f32).to_bits() as i32).into() } else { value.to_bits() as i64 }
    }

    /// The digits of the nearest decimal. Any result is sound, because the correction makes up the difference.
    fn digits(self, bits: i64, scale: f64) -> i64 {
        let scaled = self.value(bits) * scale;
        if scaled.abs() < 9e15 { (scaled + 0.5f64.copysign(scaled)) as i64 } else { 0 }
    }

    /// IEEE 754 defines the conversions and the division to the last bit, so all platforms agree.
    fn nearest(self, digits: i64, scale: f64) -> i64 {
        self.bits(digits as f64 / scale)
    }

    fn nearest_power(self, digits: i64, power: i64) -> i64 {
        // Any power beyond this gives zero or infinity.
        let decimal = Decimal { digits: digits.unsigned_abs().into(), exponent: power.clamp(-999, 999) as i32 };
        self.bits(if digits < 0 { -decimal.to_f64() } else { decimal.to_f64() })
    }
}

fn scale_of(places: usize) -> f64 {
    (0..places).fold(1.0, |scale, _| scale * 10.0)
}

pub(super) fn flatten(flat: &mut Flat, array: &dyn Array, valid: &Selection) -> Result<()> {
    let (width, floats) = (Width::of(array.data_type()), fixed::split(&array.to_data(), valid)?.swap_remove(0));
    match choose_form(&floats, width, flat.level) {
        Form::Bits => {
            flat.header(vec![Encoding::FloatBits as u8]);
            flat.numbers(floats.iter().map(|&bits| width.order(bits)).collect::<Numbers>());
        }
        Form::Parts => {
            flat.header(vec![Encoding::FloatParts as u8]);
            (0..3)
                .for_each(|part| flat.numbers(floats.iter().map(|&bits| width.split(bits)[part]).collect::<Numbers>()));
        }
        Form::Decimals { places } => flatten_decimals(flat, &floats, width, places),
        Form::Powers { digits } => flatten_powers(flat, &floats, width, digits),
    }
    Ok(())
}

fn flatten_decimals(flat: &mut Flat, floats: &[i64], width: Width, places: usize) {
    let scale = scale_of(places);
    let digits: Numbers = floats.iter().map(|&bits| width.digits(bits, scale)).collect();
    let correction = |(bits, &digits): (&i64, &i64)| bits.wrapping_sub(width.nearest(digits, scale));
    let corrections: Numbers = floats.iter().zip(&digits).map(correction).collect();
    flat.header(vec![Encoding::FloatDecimals as u8, places as u8]);
    flat.numbers(digits);
    flat.numbers(corrections);
}

fn flatten_powers(flat: &mut Flat, floats: &[i64], width: Width, count: u32) {
    let mut streams = [const { Vec::new() }; 3];
    for &bits in floats {
        let value = width.value(bits);
        let decimal = if value.is_finite() { Decimal::rounded(value, count) } else { Decimal::default() };
        let (power, digits) = (decimal.exponent.into(), decimal.digits as i64 * if value < 0.0 { -1 } else { 1 });
        let correction = bits.wrapping_sub(width.nearest_power(digits, power));
        streams.iter_mut().zip([power, digits, correction]).for_each(|(stream, number)| stream.push(number));
    }
    flat.header(vec![Encoding::FloatPowers as u8]);
    streams.into_iter().for_each(|stream| flat.numbers(stream));
}

/// The form that makes a sample shortest.
fn choose_form(floats: &[i64], width: Width, level: Level) -> Form {
    let count = if level == Level::Fast { (floats.len() / 32).clamp(16, 128) } else { 128 };
    let sample: Vec<i64> = spread(floats.len(), count).into_iter().map(|item| floats[item]).collect();
    let error = |bits: i64, scale| bits.abs_diff(width.nearest(width.digits(bits, scale), scale));
    let cost = |&places: &usize| {
        let scale = scale_of(places);
        let cost =
            |&bits: &i64| bit_width(width.digits(bits, scale).unsigned_abs()) + 2 * bit_width(error(bits, scale));
        sample.iter().map(cost).sum::<u32>()
    };
    // More places than those that are exact only cost more.
    let is_exact = |&places: &usize| sample.iter().all(|&bits| error(bits, scale_of(places)) == 0);
    let places = (0..=(0..MAX_PLACES).find(is_exact).unwrap_or(MAX_PLACES)).min_by_key(cost).unwrap_or(0);
    let zeros = sample.iter().fold(0, |all, bits| all | bits).trailing_zeros();
    let fraction = if width == Width::Single { 23u32 } else { 52 }.saturating_sub(zeros);
    let as_bits = sample.iter().filter(|&&bits| bits != 0).count() as u32 * (fraction + 2);
    let inexact = sample.iter().filter(|&&bits| error(bits, scale_of(places)) > 0).count();
    // A list of the distinct floats would pay for each correction only once.
    let suits_a_list = inexact * 32 > sample.len() && Groups::of(&sample).len() * 4 < sample.len() * 3;
    let (as_decimals, may_try) = (cost(&places), level != Level::Fast && !suits_a_list && sample.len() >= 32);
    match may_try.then(|| cost_as_powers(&sample, width)).flatten() {
        Some((cost, digits)) if cost < as_decimals.min(as_bits) => Form::Powers { digits },
        // The estimate for decimals leaves out their signs, and flatters corrections that are noise.
        _ if may_try && inexact > 0 && as_decimals * 8 > as_bits * 7 && is_signed_noise(floats, width) => Form::Parts,
        _ if as_decimals <= as_bits && !suits_a_list => Form::Decimals { places },
        _ => Form::Bits,
    }
}

/// Whether floats of both signs follow each other with no order, and seldom recur. As integers, they are two clusters
/// far apart, which tokens around one centre fit badly.
fn is_signed_noise(floats: &[i64], width: Width) -> bool {
    let items = spread(floats.len() - 1, 128);
    let flips = items.iter().filter(|&&item| (floats[item] < 0) != (floats[item + 1] < 0)).count();
    // The first six of the low bits take most of their values, unless the floats lie in a few tight clusters.
    let starts = Vec::from_iter(items.iter().map(|&item| width.split(floats[item])[2] >> (width.low_bits() - 6)));
    flips * 5 > items.len()
        && Groups::of(&starts).len() * 5 > items.len()
        && Groups::of(floats).len() * 10 > floats.len() * 9
}

/// The bits that a sample takes with a power of ten for each float, and the digits that it then needs.
fn cost_as_powers(sample: &[i64], width: Width) -> Option<(u32, u32)> {
    /// What a power takes, and what the slower form must save.
    const POWER_BITS: u32 = 8;
    let values = || sample.iter().map(|&bits| width.value(bits)).filter(|value| value.is_normal());
    let shortest =
        |value| if width == Width::Single { Decimal::shortest(value as f32) } else { Decimal::shortest(value) };
    let digits = values().map(|value| shortest(value).len()).max()?;
    Some((values().count() as u32 * (digits * 10 / 3 + POWER_BITS), digits))
}

pub(super) fn build(builder: &mut Builder, data_type: &DataType, slots: Slots) -> Result<ArrayRef> {
    let width = Width::of(data_type);
    let form = builder.reader.encoded(|reader, encoding| match encoding {
        Encoding::FloatBits => Ok(Form::Bits),
        Encoding::FloatDecimals => Ok(Form::Decimals { places: reader.size(MAX_PLACES)? }),
        Encoding::FloatParts => Ok(Form::Parts),
        Encoding::FloatPowers => Ok(Form::Powers { digits: 0 }),
        _ => Err(CodecError::Malformed("floats have an encoding of another kind")),
    })?;
    let lead = builder.numbers(&slots)?;
    let floats: Numbers = match form {
        Form::Bits => lead.iter().map(|&ordered| width.order(ordered)).collect(),
        Form::Decimals { places } => {
            let scale = scale_of(places);
            let float = |(&digits, &correction): (&i64, &i64)| width.nearest(digits, scale).wrapping_add(correction);
            lead.iter().zip(&builder.numbers(&slots)?).map(float).collect()
        }
        Form::Parts => {
            let (signs, rests) = (builder.numbers(&slots)?, builder.numbers(&slots)?);
            (0..slots.len).map(|item| width.join([lead[item], signs[item], rests[item]])).collect()
        }
        Form::Powers { .. } => {
            let (digits, corrections) = (builder.numbers(&slots)?, builder.numbers(&slots)?);
            let float = |item: usize| width.nearest_power(digits[item], lead[item]).wrapping_add(corrections[item]);
            (0..slots.len).map(float).collect()
        }
    };
    fixed::join(data_type, &slots, || Ok(floats.clone()))
}
