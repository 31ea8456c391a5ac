//! Floats become short decimals where they are such, and otherwise integers that keep their order.

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Level;

use super::build::{Builder, Slots};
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

    /// Negates the magnitude of negative floats, which keeps both order and trailing zeros. It is its own inverse.
    fn order(self, bits: i64) -> i64 {
        let sign = if self == Self::Single { i32::MIN.into() } else { i64::MIN };
        if bits < 0 && bits != sign { sign.wrapping_sub(bits) } else { bits }
    }

    /// The digits of the nearest decimal. Any result is sound, because the correction makes up the difference.
    fn digits(self, bits: i64, scale: f64) -> i64 {
        let value = if self == Self::Single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
        let scaled = value * scale;
        if scaled.abs() < 9e15 { (scaled + 0.5f64.copysign(scaled)) as i64 } else { 0 }
    }

    /// IEEE 754 defines the conversions and the division to the last bit, so all platforms agree.
    fn nearest(self, digits: i64, scale: f64) -> i64 {
        let value = digits as f64 / scale;
        if self == Self::Single { ((value as f32).to_bits() as i32).into() } else { value.to_bits() as i64 }
    }
}

fn scale_of(places: usize) -> f64 {
    (0..places).fold(1.0, |scale, _| scale * 10.0)
}

pub(super) fn flatten(flat: &mut Flat, array: &dyn Array, valid: &Selection) -> Result<()> {
    let (width, floats) = (Width::of(array.data_type()), fixed::split(&array.to_data(), valid)?.swap_remove(0));
    let Some(places) = choose_places(&floats, width, flat.level) else {
        flat.header(vec![Encoding::FloatBits as u8]);
        flat.numbers(floats.iter().map(|&bits| width.order(bits)).collect::<Numbers>());
        return Ok(());
    };
    let scale = scale_of(places);
    let digits: Numbers = floats.iter().map(|&bits| width.digits(bits, scale)).collect();
    let correction = |(bits, &digits): (&i64, &i64)| bits.wrapping_sub(width.nearest(digits, scale));
    let corrections: Numbers = floats.iter().zip(&digits).map(correction).collect();
    flat.header(vec![Encoding::FloatDecimals as u8, places as u8]);
    flat.numbers(digits);
    flat.numbers(corrections);
    Ok(())
}

/// The number of decimal places that makes a sample shortest, if any beats its bits.
fn choose_places(floats: &[i64], width: Width, level: Level) -> Option<usize> {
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
    let places = (0..=(0..MAX_PLACES).find(is_exact).unwrap_or(MAX_PLACES)).min_by_key(cost)?;
    let zeros = sample.iter().fold(0, |all, bits| all | bits).trailing_zeros();
    let fraction = if width == Width::Single { 23u32 } else { 52 }.saturating_sub(zeros);
    let as_bits = sample.iter().filter(|&&bits| bits != 0).count() as u32 * (fraction + 2);
    let inexact = sample.iter().filter(|&&bits| error(bits, scale_of(places)) > 0).count();
    // A list of the distinct floats would pay for each correction only once.
    let suits_a_list = inexact * 32 > sample.len() && Groups::of(&sample).len() * 4 < sample.len() * 3;
    (cost(&places) <= as_bits && !suits_a_list).then_some(places)
}

pub(super) fn build(builder: &mut Builder, data_type: &DataType, slots: Slots) -> Result<ArrayRef> {
    let width = Width::of(data_type);
    let places = builder.reader.encoded(|reader, encoding| match encoding {
        Encoding::FloatBits => Ok(None),
        Encoding::FloatDecimals => reader.size(MAX_PLACES).map(Some),
        _ => Err(CodecError::Malformed("floats have an encoding of another kind")),
    })?;
    let lead = builder.numbers(&slots)?;
    let floats: Numbers = match places.map(scale_of) {
        Some(scale) => {
            let float = |(&digits, &correction): (&i64, &i64)| width.nearest(digits, scale).wrapping_add(correction);
            lead.iter().zip(&builder.numbers(&slots)?).map(float).collect()
        }
        None => lead.iter().map(|&ordered| width.order(ordered)).collect(),
    };
    fixed::join(data_type, &slots, || Ok(floats.clone()))
}
