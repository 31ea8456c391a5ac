//! Floats as ticks, in SQL's order: the two zeros are equal, and NaN is above infinity and equal to itself.

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::Float16Type;
use arrow_buffer::i256;

use super::{Decimal, Position};

type Half = <Float16Type as ArrowPrimitiveType>::Native;

pub(crate) const INFINITY_TICK: i64 = f64::INFINITY.to_bits() as i64;
pub(crate) const NAN_TICK: i64 = INFINITY_TICK + 1;

pub(crate) fn float_tick(value: f64) -> i64 {
    let size = value.abs().to_bits() as i64;
    match size {
        NAN_TICK.. => NAN_TICK,
        _ if value < 0.0 => -size,
        _ => size,
    }
}

pub(super) fn float_at(tick: i64) -> f64 {
    f64::from_bits(tick.unsigned_abs()).copysign(tick as f64)
}

/// The precision of a float column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Width {
    Half,
    Single,
    Double,
}

impl Width {
    /// The nearest float of this width, so that `0.1` finds the cell that prints as `0.1`. A value that would
    /// overflow or vanish stays as it is, and equals no cell.
    pub fn round(self, value: f64) -> f64 {
        let rounded = match self {
            Self::Half => Half::from_f64(value).to_f64(),
            Self::Single => f64::from(value as f32),
            Self::Double => value,
        };
        if rounded.is_normal() { rounded } else { value }
    }

    /// Reads a number, `NaN` or `Infinity`.
    pub(super) fn position(self, text: &str) -> Option<Position> {
        let value: f64 = text.parse().ok()?;
        let beyond_doubles = !value.is_normal() && Decimal::parse(text).is_some_and(|number| !number.is_zero());
        let unsigned = match value.abs() {
            0.0 if beyond_doubles => Position::just_above(i256::ZERO),
            f64::INFINITY if beyond_doubles => Position::just_above(i256::from(INFINITY_TICK - 1)),
            _ => return Some(Position::at(float_tick(self.round(value)))),
        };
        Some(if value.is_sign_negative() { unsigned.negated() } else { unsigned })
    }
}
