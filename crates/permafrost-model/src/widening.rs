//! Types that hold every value of other types.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType};

/// Every number with this many digits is told apart from its neighbours by a 64-bit float.
const FLOAT_DIGITS: i16 = 15;

/// The narrowest type that holds every value of both, judged by the types alone.
pub fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => widen(values, other)?,
        _ if a.is_string() && b.is_string() => LargeUtf8,
        (Binary | LargeBinary | BinaryView, Binary | LargeBinary | BinaryView) => LargeBinary,
        _ if a.is_floating() && b.is_floating() => Float64,
        _ if a.is_floating() || b.is_floating() => {
            let (whole, places) = digits(a).or(digits(b))?;
            (whole + places <= FLOAT_DIGITS).then_some(Float64)?
        }
        _ if a.is_unsigned_integer() && b.is_unsigned_integer() => UInt64,
        _ if a.is_integer() && b.is_integer() && *a != UInt64 && *b != UInt64 => Int64,
        _ => {
            let (a, b) = (digits(a)?, digits(b)?);
            let places = a.1.max(b.1);
            let (precision, scale) = (u8::try_from(a.0.max(b.0) + places).ok()?, i8::try_from(places).ok()?);
            match precision {
                ..=DECIMAL128_MAX_PRECISION => Decimal128(precision, scale),
                _ => (precision <= DECIMAL256_MAX_PRECISION).then_some(Decimal256(precision, scale))?,
            }
        }
    })
}

/// The digits before and after the point of an exact numeric type.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    use DataType::*;
    Some(match *data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => (i16::from(precision) - i16::from(scale), scale.into()),
        _ => return None,
    })
}

/// Whether values stored as `stored` keep their order, equality and nullness when read as `settled`, so that their
/// statistics may prune.
pub fn keeps_order(stored: &DataType, settled: &DataType) -> bool {
    use DataType::*;
    match (stored, settled) {
        _ if stored == settled => true,
        (Dictionary(_, values), _) => keeps_order(values, settled),
        (_, Dictionary(_, values)) => keeps_order(stored, values),
        (Date32 | Timestamp(..), Timestamp(..)) | (Time32(_) | Time64(_), Time32(_) | Time64(_)) => true,
        // A float and the decimal that it was spelled as differ in their last digits.
        _ if stored.is_floating() => settled.is_floating(),
        _ => (stored.is_numeric() && settled.is_numeric()) || (stored.is_string() && settled.is_string()),
    }
}

#[cfg(test)]
mod tests {
    use DataType::*;

    use super::*;

    #[test]
    fn no_widening_can_round() {
        assert_eq!(widen(&Int32, &Float32), Some(Float64));
        assert_eq!(widen(&Int64, &Float64), None);
        assert_eq!(widen(&Int8, &UInt64), Some(Decimal128(20, 0)));
        assert_eq!(widen(&Decimal128(38, 2), &Decimal64(9, 6)), Some(Decimal256(42, 6)));
        assert_eq!(widen(&Boolean, &Int8), None);
    }

    #[test]
    fn numbers_read_as_text_lose_their_order() {
        assert!(keeps_order(&Int64, &Float64));
        assert!(!keeps_order(&Int64, &Utf8));
        assert!(!keeps_order(&Utf8, &Date32));
    }
}
