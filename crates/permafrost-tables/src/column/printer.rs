//! Prints the cells of a column of scalars, as they were spelled or in the standard form.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::{DataType, Field, TimeUnit};

use super::reading::{Reading, is_json, ticks_per_second};
use super::spelling::Streams;
use crate::cell::number::{Mark, Number, NumberStyle};
use crate::cell::quoting::Quote;
use crate::cell::style::{Form, Style, Value};
use crate::cell::temporal::{Moment, Pattern, SECONDS_PER_DAY, Stencil};
use crate::cell::{Case, Syntax, plain};
use crate::error::BadSpelling;

/// A column's values, in the few forms that printing tells apart.
pub(crate) enum Values {
    Null,
    Booleans(BooleanBuffer),
    /// Integers and short decimals, with their scale.
    Scaled(ScalarBuffer<i64>, i8),
    Wide(Vec<i256>, i8),
    /// With the number of decimal places that suffices for most, if it is small.
    Floats(ScalarBuffer<f64>, Option<u32>),
    Days(ScalarBuffer<i64>),
    /// With the number of ticks in a second.
    Ticks(ScalarBuffer<i64>, i64),
    Text(StringArray),
    Dictionary(ScalarBuffer<u32>, StringArray),
}

impl Values {
    /// `None` for a type that no text reader makes.
    fn of(array: &dyn Array) -> Option<Self> {
        let integers = || {
            let data = array.to_data();
            match array.data_type().primitive_width() {
                Some(4) => data.buffer::<i32>(0)[..array.len()].iter().map(|&value| i64::from(value)).collect(),
                _ => ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
            }
        };
        let narrowed = |digits: Vec<i256>, scale| match digits
            .iter()
            .map(|digits| i64::try_from(digits.to_i128()?).ok())
            .collect::<Option<Vec<_>>>()
        {
            Some(digits) => Self::Scaled(digits.into(), scale),
            None => Self::Wide(digits, scale),
        };
        Some(match array.data_type() {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Booleans(array.as_boolean().values().clone()),
            DataType::Int64 => Self::Scaled(integers(), 0),
            DataType::Decimal64(_, scale) => Self::Scaled(integers(), *scale),
            DataType::Decimal128(_, scale) => narrowed(
                array.as_primitive::<Decimal128Type>().values().iter().map(|&n| i256::from_i128(n)).collect(),
                *scale,
            ),
            DataType::Decimal256(_, scale) => {
                narrowed(array.as_primitive::<Decimal256Type>().values().to_vec(), *scale)
            }
            DataType::Float64 => {
                let floats = array.as_primitive::<Float64Type>().values();
                let sample = || floats.iter().step_by(floats.len() / 64 + 1);
                let suffices = |&scale: &u32| {
                    sample().filter(|value| plain::float_digits(**value, scale).is_none()).count() * 16
                        <= sample().count()
                };
                Self::Floats(floats.clone(), [2, 4].into_iter().find(suffices))
            }
            DataType::Date32 => Self::Days(integers()),
            DataType::Timestamp(unit, _) | DataType::Time32(unit) | DataType::Time64(unit) => {
                Self::Ticks(integers(), ticks_per_second(*unit))
            }
            DataType::Utf8 => Self::Text(array.as_string().clone()),
            _ => {
                let dictionary = array.as_dictionary_opt::<UInt32Type>()?;
                Self::Dictionary(dictionary.keys().values().clone(), dictionary.values().as_string_opt()?.clone())
            }
        })
    }
}

pub(crate) struct Printer {
    pub(crate) values: Values,
    pub(crate) nulls: Option<NullBuffer>,
    /// Rows past the end have code 0.
    pub(crate) codes: ScalarBuffer<u32>,
    /// Never empty; the first is the rule.
    styles: Vec<Style>,
    /// For each style.
    shortcuts: Vec<Shortcut>,
    /// Never empty.
    null_tokens: Vec<Box<[u8]>>,
    syntax: Syntax,
    /// Whether very large and very small floats take an exponent although their style has none.
    is_standard: bool,
}

/// What a style comes down to for one column's values.
enum Shortcut {
    None,
    Number {
        min_places: u32,
    },
    /// The text as it is, with this many quotes on each side.
    Copy {
        quotes: usize,
    },
    Moment {
        stencil: Box<Stencil>,
        quote: Option<u8>,
    },
}

impl Shortcut {
    fn of(style: &Style, values: &Values, syntax: Syntax) -> Self {
        match (style, values) {
            (
                Style { form: Form::Text, after_space: false, quote, padding: (0, 0) },
                Values::Text(text) | Values::Dictionary(_, text),
            ) => quote.constant_quotes(text, syntax).map_or(Self::None, |quotes| Self::Copy { quotes }),
            (Style { form: Form::Moment(pattern), quote, after_space: false, padding: (0, 0) }, _)
                if *quote == Quote::Never || (quote.mark().is_some() && !matches!(syntax, Syntax::Punctuated(_))) =>
            {
                Stencil::of(pattern)
                    .map_or(Self::None, |stencil| Self::Moment { stencil: stencil.into(), quote: quote.mark() })
            }
            _ => plain_places(style).map_or(Self::None, |min_places| Self::Number { min_places }),
        }
    }
}

const SHORT_TEXT: usize = 48;

/// Short text goes in one fixed move, which beats a call to `memcpy`.
#[inline(always)]
fn copy(text: &StringArray, index: usize, quotes: usize, out: &mut Vec<u8>) {
    let (start, end) = (text.value_offsets()[index] as usize, text.value_offsets()[index + 1] as usize);
    let (first, length) = (out.len() + quotes, end - start);
    match text.value_data()[start..].first_chunk::<SHORT_TEXT>() {
        Some(bytes) if length <= SHORT_TEXT => {
            out.extend_from_slice(&[b'"'; SHORT_TEXT + 2]);
            out[first..first + SHORT_TEXT].copy_from_slice(bytes);
            out[first + length] = b'"';
        }
        _ => {
            out.resize(first, b'"');
            out.extend_from_slice(&text.value_data()[start..end]);
            out.push(b'"');
        }
    }
    out.truncate(first + length + quotes);
}

impl Printer {
    /// Prints cells as their source did.
    pub(crate) fn spelled(array: &dyn Array, streams: &mut Streams<'_>, syntax: Syntax) -> Result<Self, BadSpelling> {
        let mut printer = Self::new(array, Style::default(), syntax).ok_or(BadSpelling)?;
        let (styles, null_tokens) = (streams.bytes()?, streams.bytes()?);
        if !styles.is_empty() {
            printer.styles = styles.into_iter().map(Style::from_bytes).collect::<Option<_>>().ok_or(BadSpelling)?;
        }
        if !null_tokens.is_empty() {
            printer.null_tokens = null_tokens.into_iter().map(Box::from).collect();
        }
        printer.codes = streams.numbers()?;
        let choices = |row| if printer.is_null(row) { printer.null_tokens.len() } else { printer.styles.len() };
        let is_sound = printer.codes.len() <= array.len()
            && printer.codes.iter().enumerate().all(|(row, &code)| code == 0 || (code as usize) < choices(row));
        if is_sound { Ok(printer.with_shortcuts()) } else { Err(BadSpelling) }
    }

    /// Prints ISO dates, shortest floats and quotes where they are needed. `None` for a type that is not plain.
    pub(crate) fn standard(array: &dyn Array, field: &Field, syntax: Syntax) -> Option<Self> {
        let reading = Reading::from_field(field);
        // Bare text is read again by its field's conventions, so it keeps to them.
        let mark = if syntax == Syntax::Bare { reading.mark } else { Mark::Point };
        let number = |min_places| Form::Number(NumberStyle { min_places, mark, ..NumberStyle::default() });
        let moment = |parts: &[&[u8]]| Pattern::new(&parts.concat(), 0).map(Form::Moment);
        let form = match array.data_type() {
            DataType::Boolean => Form::Boolean(Case::Lower),
            DataType::Int64 => number(0),
            DataType::Float64 => number((!reading.bare_wholes).into()),
            DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => {
                number(u16::try_from(*scale).unwrap_or(0))
            }
            DataType::Date32 => moment(&[Pattern::ISO_DATE])?,
            DataType::Time32(_) | DataType::Time64(_) => moment(&[Pattern::ISO_TIME])?,
            DataType::Timestamp(_, None) => moment(&[Pattern::ISO_DATE, b"T", Pattern::ISO_TIME])?,
            // The form that JavaScript and JAZMIN write.
            DataType::Timestamp(TimeUnit::Millisecond, Some(_)) => {
                moment(&[Pattern::ISO_DATE, b"T", Pattern::ISO_MILLISECONDS, b"Z"])?
            }
            DataType::Timestamp(_, Some(_)) => moment(&[Pattern::ISO_DATE, b"T", Pattern::ISO_TIME, b"Z"])?,
            _ => Form::Text,
        };
        let quote = match (&form, syntax) {
            (Form::Text, Syntax::Csv { .. }) => Quote::IfNeeded,
            (Form::Text, Syntax::Json) if field.extension_type_name() == Some(permafrost_model::DECIMAL_TEXT) => {
                Quote::Never
            }
            (Form::Text, Syntax::Json) if !is_json(field) => Quote::Json(0),
            (Form::Moment(_), Syntax::Json) => Quote::Unescaped,
            _ => Quote::Never,
        };
        Some(Self { is_standard: true, ..Self::new(array, Style { quote, ..form.into() }, syntax)?.with_shortcuts() })
    }

    fn new(array: &dyn Array, rule: Style, syntax: Syntax) -> Option<Self> {
        let null_token: &[u8] = if syntax == Syntax::Json { b"null" } else { b"" };
        Some(Self {
            values: Values::of(array)?,
            nulls: array.logical_nulls(),
            codes: Vec::new().into(),
            styles: vec![rule],
            shortcuts: Vec::new(),
            null_tokens: vec![null_token.into()],
            syntax,
            is_standard: false,
        })
    }

    /// Only the first few styles are worth a look at all the text.
    fn with_shortcuts(self) -> Self {
        Self {
            shortcuts: self.styles.iter().take(4).map(|style| Shortcut::of(style, &self.values, self.syntax)).collect(),
            ..self
        }
    }

    #[inline]
    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub(crate) fn usual_null_token(&self) -> &[u8] {
        &self.null_tokens[0]
    }

    /// The least number of places, if the rule is to print numbers and nothing else.
    pub(crate) fn plain_rule(&self) -> Option<u32> {
        plain_places(&self.styles[0])
    }

    /// The number of quotes on each side of this cell, if the rule otherwise prints it as it is.
    #[inline(always)]
    pub(crate) fn plain_quotes(&self, cell: &[u8]) -> Option<usize> {
        match (self.shortcuts.first()?, &self.styles[0], self.syntax) {
            (Shortcut::Copy { quotes }, ..) => Some(*quotes),
            (_, Style { form: Form::Text, after_space: false, quote, .. }, Syntax::Csv { delimiter, .. }) => {
                quote.plain_quotes(cell, delimiter)
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn print(&self, row: usize, out: &mut Vec<u8>) {
        let code = self.codes.get(row).map_or(0, |&code| code as usize);
        match (&self.values, self.shortcuts.get(code).filter(|_| !self.is_null(row))) {
            (Values::Scaled(values, scale), Some(&Shortcut::Number { min_places })) => {
                if let Some((text, length)) = plain::print(values[row], *scale as u32, min_places) {
                    return plain::append(text, length, out);
                }
            }
            (Values::Floats(values, Some(scale)), Some(&Shortcut::Number { min_places })) => {
                if let Some((text, length)) =
                    plain::float_digits(values[row], *scale).and_then(|digits| plain::print(digits, *scale, min_places))
                {
                    return plain::append(text, length, out);
                }
            }
            (Values::Text(text), Some(&Shortcut::Copy { quotes })) => return copy(text, row, quotes, out),
            (Values::Dictionary(keys, text), Some(&Shortcut::Copy { quotes })) => {
                return copy(text, keys[row] as usize, quotes, out);
            }
            _ => {}
        }
        self.print_in_style(row, code, out);
    }

    fn print_in_style(&self, row: usize, code: usize, out: &mut Vec<u8>) {
        if self.is_null(row) {
            return out.extend_from_slice(&self.null_tokens[code]);
        }
        let style = &self.styles[code];
        match &self.values {
            Values::Null => {}
            Values::Text(text) => style.print_text(text.value(row).as_bytes(), self.syntax, out),
            Values::Dictionary(keys, _) => self.print_integer(keys[row].into(), code, out),
            Values::Scaled(values, _) | Values::Days(values) | Values::Ticks(values, _) => {
                self.print_integer(values[row], code, out);
            }
            Values::Booleans(values) => style.print(&Value::Boolean(values.value(row)), self.syntax, out),
            Values::Floats(values, _) => self.print_float(values[row], style, out),
            Values::Wide(values, scale) => {
                style.print(&Value::Number(Number::from_scaled(&values[row].to_string(), *scale)), self.syntax, out);
            }
        }
    }

    /// Prints by the rule what `integer` stands for in this column: digits, days, ticks, a float's bits or a key.
    pub(crate) fn print_by_rule(&self, integer: i64, out: &mut Vec<u8>) {
        self.print_integer(integer, 0, out);
    }

    #[inline]
    fn print_integer(&self, integer: i64, code: usize, out: &mut Vec<u8>) {
        let style = &self.styles[code];
        let value = match &self.values {
            Values::Dictionary(_, text) => {
                return style.print_text(text.value(integer as usize).as_bytes(), self.syntax, out);
            }
            Values::Floats(..) => return self.print_float(f64::from_bits(integer as u64), style, out),
            Values::Days(_) => {
                return self.print_moment(
                    Moment { seconds: integer.saturating_mul(SECONDS_PER_DAY), nanos: 0 },
                    code,
                    out,
                );
            }
            Values::Ticks(_, per_second) => {
                return self.print_moment(Moment::from_ticks(integer, *per_second), code, out);
            }
            Values::Scaled(_, scale) => {
                match plain_places(style).and_then(|min| plain::print(integer, *scale as u32, min)) {
                    Some((text, length)) => return plain::append(text, length, out),
                    None => Value::Number(Number::from_scaled(itoa::Buffer::new().format(integer), *scale)),
                }
            }
            _ => return,
        };
        style.print(&value, self.syntax, out);
    }

    #[inline]
    fn print_moment(&self, moment: Moment, code: usize, out: &mut Vec<u8>) {
        if let Some(Shortcut::Moment { stencil, quote }) = self.shortcuts.get(code) {
            let (start, quote) = (out.len(), *quote);
            out.extend(quote);
            match stencil.print(moment, out) {
                Some(()) => return out.extend(quote),
                None => out.truncate(start),
            }
        }
        self.styles[code].print(&Value::Moment(moment), self.syntax, out);
    }

    fn print_float(&self, value: f64, style: &Style, out: &mut Vec<u8>) {
        if let Some(min_places) = plain_places(style).filter(|_| value.is_finite()) {
            let mut buffer = zmij::Buffer::new();
            let text = buffer.format_finite(value);
            if self.is_standard || !text.bytes().rev().take("e-308".len()).any(|byte| byte == b'e') {
                let text = text.strip_suffix(".0").filter(|_| min_places == 0).unwrap_or(text);
                out.extend_from_slice(text.as_bytes());
                if min_places > 1 {
                    let places = text.bytes().rev().take_while(|&byte| byte != b'.').count();
                    out.resize(out.len() + (min_places as usize).saturating_sub(places), b'0');
                }
                return;
            }
        }
        if self.is_standard && self.syntax == Syntax::Json && !value.is_finite() {
            // JSON has no such numbers, and `null` would lose the value.
            return Style { quote: Quote::Unescaped, ..style.clone() }.print(
                &Value::NonFinite(value),
                self.syntax,
                out,
            );
        }
        style.print(&Number::from_f64(value).map_or(Value::NonFinite(value), Value::Number), self.syntax, out);
    }
}

#[inline]
fn plain_places(style: &Style) -> Option<u32> {
    match style {
        Style { form: Form::Number(number), quote: Quote::Never, after_space: false, padding: (0, 0) } => {
            number.plain_places()
        }
        _ => None,
    }
}
