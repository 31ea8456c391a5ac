//! Numbers or text that a program printed from floats, with more digits than the floats had information: `%.18e`, or
//! the shortest digits of a 32-bit float. The floats are stored, and printed again.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, Float32Array, Float64Array, PrimitiveArray, StringArray};
use arrow_buffer::i256;
use arrow_schema::DataType;

use super::decimal::{Decimal, MAX_DIGITS};
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::limits::Budget;
use crate::v2::text::CellsBuilder;
use crate::v2::wire::Reader;

/// Enough values that some have all the digits, and that a wrong guess seldom fits them all.
const SAMPLED: usize = 24;
/// With up to so many digits, a number takes no more bits as it is than as a float of each width.
const SINGLE_DIGITS: u32 = 7;
const DOUBLE_DIGITS: u32 = 15;
/// The longest text of a number: a sign, `0.000`, the digits, and `e-308`.
const MAX_TEXT: usize = MAX_DIGITS as usize + 11;

static POWERS_OF_TEN: LazyLock<Vec<i256>> =
    LazyLock::new(|| (0..).map_while(|power| i256::from_i128(10).checked_pow(power)).collect());

#[derive(Clone, Copy)]
pub(super) struct Printed {
    is_single: bool,
    /// The significant digits; 0 for as few as tell a 32-bit float from the others.
    digits: u32,
    /// Whether text is as `%g` prints it, and not as `%e` does.
    is_general: bool,
}

/// The number at a position as text, if the type is one that floats are printed to.
fn text_at(array: &dyn Array, item: usize) -> Option<String> {
    fn scaled<T: DecimalType<Native: Display>>(array: &dyn Array, item: usize, scale: i8) -> String {
        format!("{}e{}", array.as_primitive::<T>().value(item), -i32::from(scale))
    }
    Some(match *array.data_type() {
        DataType::Float64 => zmij::Buffer::new().format(array.as_primitive::<Float64Type>().value(item)).into(),
        DataType::Decimal64(_, scale) => scaled::<Decimal64Type>(array, item, scale),
        DataType::Decimal128(_, scale) => scaled::<Decimal128Type>(array, item, scale),
        DataType::Decimal256(_, scale) => scaled::<Decimal256Type>(array, item, scale),
        DataType::Utf8 => Some(array.as_string::<i32>().value(item)).filter(|text| text.len() <= MAX_TEXT)?.into(),
        _ => return None,
    })
}

fn float_at(array: &dyn Array, item: usize) -> Option<f64> {
    match array.as_primitive_opt::<Float64Type>() {
        Some(floats) => Some(floats.value(item)),
        None => text_at(array, item)?.parse().ok(),
    }
}

impl Printed {
    pub fn find(array: &dyn Array) -> Option<(Self, ArrayRef)> {
        let valid = spread(array.len(), 4 * SAMPLED).into_iter().filter(|&item| array.is_valid(item));
        let sample: Vec<usize> = valid.take(SAMPLED).collect();
        let number_at = |&item: &usize| text_at(array, item).filter(|text| text.parse::<f64>().is_ok());
        let texts: Vec<String> = sample.iter().map(number_at).collect::<Option<_>>()?;
        let fits = |guess: &Self| sample.iter().all(|&item| guess.floats_of(&array.slice(item, 1)).is_some());
        let found = Self::guesses(&texts, array.data_type()).into_iter().find(fits)?;
        Some((found, found.floats_of(array)?))
    }

    /// The ways in which these numbers may have been printed that would save something, the best first.
    fn guesses(texts: &[String], data_type: &DataType) -> Vec<Self> {
        let counts = || texts.iter().map(|text| significant_digits(text)).filter(|&count| count > 0);
        let exceeds = |digits: u32| counts().sum::<u32>() * 4 > (digits * 4 + 1) * counts().count() as u32;
        let (digits, is_text) = (counts().max().unwrap_or(0), data_type == &DataType::Utf8);
        let mut guesses = Vec::new();
        if exceeds(SINGLE_DIGITS) {
            guesses.push(Self { is_single: true, digits: 0, is_general: false });
            // A double with all the digits of a 32-bit float is that float, and its bits are stored well as they are.
            if digits <= DOUBLE_DIGITS || !data_type.is_floating() {
                guesses.push(Self { is_single: true, digits, is_general: false });
            }
        }
        let has_exponents = is_text && digits > 0 && texts.iter().any(|text| text.contains('e'));
        if has_exponents || (exceeds(DOUBLE_DIGITS) && !data_type.is_floating()) {
            guesses.push(Self { is_single: false, digits, is_general: false });
        }
        let notations = |guess: Self| [guess, Self { is_general: is_text, ..guess }];
        guesses.into_iter().flat_map(notations).filter(|guess| guess.is_valid()).collect()
    }

    /// The floats that print as `array`, if there are such.
    fn floats_of(self, array: &dyn Array) -> Option<ArrayRef> {
        let float = |item: usize| if array.is_valid(item) { float_at(array, item) } else { Some(0.0) };
        let (doubles, nulls) = ((0..array.len()).map(float).collect::<Option<Vec<f64>>>()?, array.nulls().cloned());
        let floats: ArrayRef = match self.is_single {
            true => Arc::new(Float32Array::new(doubles.into_iter().map(narrowed).collect(), nulls)),
            false => Arc::new(Float64Array::new(doubles.into(), nulls)),
        };
        let printed = self.undo(&floats, array.data_type(), &Budget::default()).ok()?;
        (printed.to_data() == array.to_data()).then_some(floats)
    }

    fn is_valid(self) -> bool {
        (1..=MAX_DIGITS).contains(&self.digits) || (self.digits == 0 && self.is_single && !self.is_general)
    }

    pub fn float_type(self) -> DataType {
        if self.is_single { DataType::Float32 } else { DataType::Float64 }
    }

    pub fn header(self) -> Vec<u8> {
        vec![Encoding::Printed as u8, u8::from(self.is_single) | u8::from(self.is_general) << 1, self.digits as u8]
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (flags, digits) = (reader.size(3)?, reader.size(MAX_DIGITS as usize)? as u32);
        let printed = Self { is_single: flags & 1 != 0, digits, is_general: flags & 2 != 0 };
        ensure(printed.is_valid(), "floats are printed with no digits").map(|()| printed)
    }

    pub fn undo(self, floats: &dyn Array, data_type: &DataType, budget: &Budget) -> Result<ArrayRef> {
        let values: Vec<f64> = match floats.as_primitive_opt::<Float32Type>() {
            Some(singles) => singles.values().iter().map(|&single| single.into()).collect(),
            None => floats.as_primitive::<Float64Type>().values().to_vec(),
        };
        let nulls = floats.nulls().cloned();
        match *data_type {
            DataType::Float64 => {
                let reread = |value: f64| match value {
                    _ if value.is_finite() => self.decimal(value).to_f64().copysign(value),
                    // Processors differ in what they keep of a NaN.
                    _ if value.is_nan() => f64::NAN,
                    _ => value,
                };
                Ok(Arc::new(Float64Array::new(values.into_iter().map(reread).collect(), nulls)))
            }
            DataType::Decimal64(_, scale) => {
                self.decimals::<Decimal64Type>(&values, floats, data_type, scale, |wide| {
                    wide.to_i128()?.try_into().ok()
                })
            }
            DataType::Decimal128(_, scale) => {
                self.decimals::<Decimal128Type>(&values, floats, data_type, scale, i256::to_i128)
            }
            DataType::Decimal256(_, scale) => self.decimals::<Decimal256Type>(&values, floats, data_type, scale, Some),
            DataType::Utf8 => {
                budget.spend_text(values.len().saturating_mul(MAX_TEXT))?;
                let mut cells = CellsBuilder::with_capacity(values.len(), 0);
                for (item, &value) in values.iter().enumerate() {
                    if floats.is_valid(item) {
                        self.print(value, &mut cells.data).map_err(CodecError::library)?;
                    }
                    cells.end_cell();
                }
                let cells = cells.finish();
                Ok(Arc::new(StringArray::try_new(cells.offsets, cells.data, nulls)?))
            }
            _ => Err(CodecError::Malformed("floats are printed to a type that holds no such numbers")),
        }
    }

    /// The size of a finite value as it was printed.
    fn decimal(self, value: f64) -> Decimal {
        if self.digits == 0 { Decimal::shortest(value as f32) } else { Decimal::rounded(value, self.digits) }
    }

    fn decimals<T: DecimalType>(
        self,
        values: &[f64],
        floats: &dyn Array,
        data_type: &DataType,
        scale: i8,
        narrow: impl Fn(i256) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let scaled = |&value: &f64| {
            let mut decimal = self.decimal(Some(value).filter(|value| value.is_finite())?);
            if decimal.exponent + i32::from(scale) < 0 {
                decimal = decimal.trimmed();
            }
            let zeros = if decimal.digits == 0 { 0 } else { decimal.exponent + i32::from(scale) };
            let size =
                i256::from_parts(decimal.digits, 0).checked_mul(*POWERS_OF_TEN.get(usize::try_from(zeros).ok()?)?)?;
            narrow(if value < 0.0 { size.wrapping_neg() } else { size })
        };
        let values: Option<Vec<T::Native>> = values.iter().map(scaled).collect();
        let values = values.ok_or(CodecError::Malformed("a float does not fit its decimal type"))?;
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), floats.nulls().cloned()).with_data_type(data_type.clone())))
    }

    /// As C's `printf` does.
    fn print(self, value: f64, out: &mut Vec<u8>) -> std::io::Result<()> {
        if value.is_nan() {
            return out.write_all(b"nan");
        }
        out.extend(value.is_sign_negative().then_some(b'-'));
        if value.is_infinite() {
            return out.write_all(b"inf");
        }
        let decimal = if self.is_general { self.decimal(value).trimmed() } else { self.decimal(value) };
        let power = if decimal.digits == 0 { 0 } else { decimal.exponent + decimal.len() as i32 - 1 };
        let is_plain = self.is_general && (-4..self.digits as i32).contains(&power);
        // The digits, with the zeros that must stand before and after them.
        let (start, whole) = (out.len(), if is_plain { power.max(0) as usize + 1 } else { 1 });
        out.resize(start + if is_plain { (-power).max(0) as usize } else { 0 }, b'0');
        write!(out, "{}", decimal.digits)?;
        let least = if self.is_general { whole } else { self.digits as usize };
        out.resize(out.len().max(start + least), b'0');
        if out.len() > start + whole {
            out.insert(start + whole, b'.');
        }
        if is_plain { Ok(()) } else { write!(out, "e{power:+03}") }
    }
}

/// The nearest 32-bit float, and one NaN for all.
fn narrowed(double: f64) -> f32 {
    if double.is_nan() { f32::NAN } else { double as f32 }
}

/// The digits of a number from the first to the last that is not zero.
fn significant_digits(text: &str) -> u32 {
    let mantissa = text.split('e').next().unwrap_or_default();
    mantissa.trim_matches(|mark: char| !matches!(mark, '1'..='9')).bytes().filter(u8::is_ascii_digit).count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_that_of_printf() {
        let values =
            [0.0, -0.0, 100.0, 1234567.0, 0.000123456, 0.0000999999999, 5e-324, -1.5, f64::NAN, -f64::INFINITY];
        let printed = |is_general: bool| {
            let (printed, mut out) = (Printed { is_single: false, digits: 6, is_general }, Vec::new());
            for value in values {
                printed.print(value, &mut out).unwrap();
                out.push(b' ');
            }
            String::from_utf8(out).unwrap()
        };
        assert_eq!(printed(true), "0 -0 100 1.23457e+06 0.000123456 0.0001 4.94066e-324 -1.5 nan -inf ");
        assert_eq!(
            printed(false),
            "0.00000e+00 -0.00000e+00 1.00000e+02 1.23457e+06 1.23456e-04 1.00000e-04 4.94066e-324 -1.50000e+00 nan -inf "
        );
    }
}
