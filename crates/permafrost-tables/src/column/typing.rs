//! The general way from cells to an Arrow array and the styles that print it back.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, NullArray, PrimitiveArray, StringArray,
    UInt32Array,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer, i256};
use arrow_schema::DataType;
use hashbrown::HashMap;

use super::cells::{Cells, Strings};
use super::evidence::Evidence;
use super::reading::{Reading, ticks_per_second};
use super::spelling::{CellSpelling, Codes};
use super::{Rules, TypedColumn};
use crate::cell::quoting::{Quote, Unquoted, unquote};
use crate::cell::style::{Form, Style, Value};
use crate::cell::temporal::{self, SECONDS_PER_DAY};
use crate::cell::{Syntax, is_nan, is_null_token, number, parse_boolean, trim_spaces};

/// Types cells by their own evidence. `None` if a JSON string has escapes that make no text.
pub(super) fn infer(cells: &Cells, rules: Rules) -> Option<TypedColumn> {
    let mut evidence = Evidence::new(rules);
    for (row, cell) in cells.first_appearances() {
        evidence.observe(&unquote(cell, rules.syntax)?, row as u64, rules);
        if evidence.is_text_for_good() {
            break;
        }
    }
    let (values, spelling) = read_as(cells, rules.syntax, &evidence.for_chunk(rules.hint))?;
    Some(TypedColumn { values, spelling, evidence })
}

/// Reads cells as a given type. Text that repeats comes as a dictionary. `None` if some cell is not of that type.
pub(crate) fn read_as(cells: &Cells, syntax: Syntax, reading: &Reading) -> Option<(ArrayRef, CellSpelling)> {
    let mut entries = Entries::read(&cells.entries, syntax, reading, None)?;
    let Some(keys) = &cells.keys else { return Some((entries.values, entries.spelling)) };
    // The early entries may have come before the style that suits them all, and each recurs in many rows.
    if let Some(rule) = entries.better_rule.take() {
        entries = Entries::read(&cells.entries, syntax, reading, Some(rule))?;
    }
    let Entries { values, mut spelling, .. } = entries;
    if !spelling.codes.is_all_zero() {
        let entry_codes = std::mem::take(&mut spelling.codes);
        keys.iter().enumerate().for_each(|(row, &key)| spelling.codes.set(row, entry_codes.get(key as usize)));
    }
    let values = match values.data_type() {
        DataType::Utf8 => dictionary(keys, &values)?,
        _ => arrow_select::take::take(&values, &UInt32Array::from(keys.clone()), None).ok()?,
    };
    Some((values, spelling))
}

/// Moves the nulls from the entries to the keys.
fn dictionary(keys: &[u32], entries: &ArrayRef) -> Option<ArrayRef> {
    let (keys, entries) = match entries.nulls() {
        None => (UInt32Array::from(keys.to_vec()), entries.clone()),
        Some(nulls) => {
            let mut renumbered = vec![0; entries.len()];
            nulls.valid_indices().zip(0..).for_each(|(entry, number)| renumbered[entry] = number);
            let keys = arrow_select::take::take(
                &UInt32Array::new(renumbered.into(), Some(nulls.clone())),
                &UInt32Array::from(keys.to_vec()),
                None,
            );
            let present = BooleanArray::new(nulls.inner().clone(), None);
            (UInt32Array::from(keys.ok()?.to_data()), arrow_select::filter::filter(entries, &present).ok()?)
        }
    };
    Some(Arc::new(DictionaryArray::try_new(keys, entries).ok()?))
}

struct Entries {
    values: ArrayRef,
    spelling: CellSpelling,
    better_rule: Option<Style>,
}

impl Entries {
    fn read(entries: &Strings, syntax: Syntax, reading: &Reading, rule: Option<Style>) -> Option<Self> {
        let mut stylist = Stylist::new(rule);
        let mut spelling = CellSpelling::default();
        let mut nulls = NullBufferBuilder::new(entries.len());
        let mut values = Values::new(&reading.data_type, entries);
        let has_null_tokens = matches!(syntax, Syntax::Csv { .. }) && reading.data_type != DataType::Utf8;
        let stands_for_null = |text: &[u8]| is_null_token(text) && !(is_nan(text) && reading.data_type.is_floating());
        for (at, cell) in entries.iter().enumerate() {
            let unquoted = unquote(cell, syntax)?;
            // Most cells of text are in the style of the one before, and need only be copied.
            if let Values::Text(strings) = &mut values
                && !unquoted.is_absent(syntax)
                && let Some(code) = stylist.repeat(&unquoted)
            {
                nulls.append(true);
                strings.push(&unquoted.text);
                spelling.codes.set(at, code);
                continue;
            }
            let is_null =
                unquoted.is_absent(syntax) || (has_null_tokens && stands_for_null(trim_spaces(&unquoted.text).1));
            nulls.append(!is_null);
            if is_null {
                values.push_null();
                spelling.codes.set(at, spelling.null_tokens.number(cell));
            } else {
                let (value, style, is_sure) = read_cell(&unquoted, reading)?;
                values.push(&value, &reading.data_type)?;
                stylist.choose(at, cell, &value, style, is_sure, syntax, &mut spelling.codes);
            }
        }
        let better_rule = stylist.most_used().filter(|&code| code > 0).map(|code| stylist.styles[code].clone());
        spelling.styles = stylist.styles;
        Some(Self { values: values.finish(&reading.data_type, nulls.finish())?, spelling, better_rule })
    }
}

/// A cell's value as its type will hold it, its own style, and whether that is sure to print it back.
#[inline]
fn read_cell<'a>(cell: &'a Unquoted<'_>, reading: &Reading) -> Option<(Value<'a>, Style, bool)> {
    let mut style = Style { quote: cell.quote, after_space: cell.after_space, ..Style::default() };
    if reading.data_type == DataType::Utf8 {
        return Some((Value::Text(&cell.text), style, cell.is_regular));
    }
    let (lead, text, trail) = trim_spaces(&cell.text);
    let (value, form, is_sure) = match &reading.data_type {
        DataType::Boolean => {
            parse_boolean(text).map(|(value, case)| (Value::Boolean(value), Form::Boolean(case), true))?
        }
        numeric if numeric.is_numeric() => match number::parse(text, reading.mark) {
            Some(mut found) => {
                found.number.negative &= numeric.is_floating() || !found.style.signed_zero;
                (
                    Value::Number(found.number),
                    Form::Number(found.style),
                    !found.is_code && found.style.exponent.is_none(),
                )
            }
            None => (Value::NonFinite(number::parse_non_finite(text)?), Form::Number(Default::default()), false),
        },
        _ => temporal::parse(text, reading.order.unwrap_or_default())
            .map(|found| (Value::Moment(found.moment), Form::Moment(found.pattern), true))?,
    };
    (style.form, style.padding) = (form, (lead, trail));
    Some((value, style, is_sure && cell.is_regular))
}

/// Picks a style for each cell, changing as seldom as it can.
#[derive(Default)]
struct Stylist {
    styles: Vec<Style>,
    numbers: HashMap<Style, usize>,
    uses: Vec<usize>,
    /// The style to try first: the last one used, unless a rule was given.
    favourite: usize,
    has_rule: bool,
    printed: Vec<u8>,
}

impl Stylist {
    fn new(rule: Option<Style>) -> Self {
        let mut stylist = Self { has_rule: rule.is_some(), ..Self::default() };
        rule.map(|rule| stylist.number(rule));
        stylist
    }

    fn number(&mut self, style: Style) -> usize {
        *self.numbers.entry(style).or_insert_with_key(|style| {
            self.styles.push(style.clone());
            self.uses.push(0);
            self.styles.len() - 1
        })
    }

    #[inline]
    #[expect(clippy::too_many_arguments, reason = "a struct for one call would only rename them")]
    fn choose(
        &mut self,
        at: usize,
        cell: &[u8],
        value: &Value<'_>,
        own: Style,
        is_sure: bool,
        syntax: Syntax,
        codes: &mut Codes,
    ) {
        let mut prints = |style: &Style| {
            (is_sure && *style == own) || {
                self.printed.clear();
                style.print(value, syntax, &mut self.printed);
                self.printed == cell
            }
        };
        let code = if self.styles.get(self.favourite).is_some_and(&mut prints) {
            self.favourite
        } else if prints(&own) {
            let code = self.number(own);
            // Escaping is slower to print than copying, so it takes over only once it proves common.
            let is_rare_escape = matches!(self.styles[code].quote, Quote::Json(_)) && self.uses[code] * 256 < at;
            self.favourite = if self.has_rule || is_rare_escape { 0 } else { code };
            code
        } else {
            self.number(Style::verbatim(cell))
        };
        self.uses[code] += 1;
        codes.set(at, code as u32);
    }

    /// The favourite style's code, if that is sure to print this text.
    #[inline(always)]
    fn repeat(&mut self, cell: &Unquoted<'_>) -> Option<u32> {
        let style = self.styles.get(self.favourite).filter(|style| matches!(style.form, Form::Text))?;
        let is_same = style.quote == cell.quote || (style.quote, cell.quote) == (Quote::Always, Quote::IfNeeded);
        (cell.is_regular && is_same && style.after_space == cell.after_space).then(|| {
            self.uses[self.favourite] += 1;
            self.favourite as u32
        })
    }

    fn most_used(&self) -> Option<usize> {
        (0..self.uses.len()).rev().max_by_key(|&code| self.uses[code])
    }
}

/// Values on their way into an array.
enum Values {
    Text(Strings),
    Floats(Vec<f64>),
    Wide(Vec<i256>),
    /// Booleans, integers, short decimals, days and ticks.
    Integers(Vec<i64>),
}

impl Values {
    fn new(data_type: &DataType, entries: &Strings) -> Self {
        match data_type {
            DataType::Utf8 => {
                Self::Text(Strings { bytes: Vec::with_capacity(entries.bytes.len()), ..Strings::default() })
            }
            DataType::Float64 => Self::Floats(Vec::with_capacity(entries.len())),
            DataType::Decimal128(..) | DataType::Decimal256(..) => Self::Wide(Vec::with_capacity(entries.len())),
            _ => Self::Integers(Vec::with_capacity(entries.len())),
        }
    }

    fn push_null(&mut self) {
        match self {
            Self::Text(strings) => strings.end_string(),
            Self::Floats(floats) => floats.push(0.0),
            Self::Wide(decimals) => decimals.push(i256::ZERO),
            Self::Integers(integers) => integers.push(0),
        }
    }

    /// `None` rather than round.
    #[inline]
    fn push(&mut self, value: &Value<'_>, data_type: &DataType) -> Option<()> {
        use DataType::*;
        let narrow = |digits: i256| i64::try_from(digits.to_i128()?).ok();
        match (self, value, data_type) {
            (Self::Text(strings), Value::Text(text), _) => strings.push(text),
            (Self::Floats(floats), Value::Number(number), _) => floats.push(number.to_f64()),
            (Self::Floats(floats), Value::NonFinite(value), _) => floats.push(*value),
            (Self::Wide(decimals), Value::Number(number), Decimal128(_, scale) | Decimal256(_, scale)) => {
                decimals.push(number.scaled(*scale)?);
            }
            (Self::Integers(integers), value, _) => integers.push(match (value, data_type) {
                (Value::Boolean(value), Boolean) => (*value).into(),
                (Value::Number(number), Int64) => narrow(number.scaled(0)?)?,
                (Value::Number(number), Decimal64(_, scale)) => narrow(number.scaled(*scale)?)?,
                (Value::Moment(moment), Date32) => {
                    moment.to_ticks(1).filter(|at| at % SECONDS_PER_DAY == 0)? / SECONDS_PER_DAY
                }
                (Value::Moment(moment), Timestamp(unit, _) | Time32(unit) | Time64(unit)) => {
                    moment.to_ticks(ticks_per_second(*unit))?
                }
                _ => return None,
            }),
            _ => return None,
        }
        Some(())
    }

    fn finish(self, data_type: &DataType, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        Some(match (self, data_type) {
            (Self::Text(strings), _) => Arc::new(string_array(strings, nulls)?),
            (Self::Floats(floats), _) => Arc::new(Float64Array::new(floats.into(), nulls)),
            (Self::Wide(decimals), DataType::Decimal256(..)) => Arc::new(
                PrimitiveArray::<Decimal256Type>::new(decimals.into(), nulls).with_data_type(data_type.clone()),
            ),
            (Self::Wide(decimals), _) => {
                let decimals = decimals.into_iter().map(i256::to_i128).collect::<Option<Vec<_>>>()?;
                Arc::new(
                    PrimitiveArray::<Decimal128Type>::new(decimals.into(), nulls).with_data_type(data_type.clone()),
                )
            }
            (Self::Integers(integers), DataType::Null) => Arc::new(NullArray::new(integers.len())),
            (Self::Integers(bits), DataType::Boolean) => {
                Arc::new(BooleanArray::new(bits.iter().map(|&bit| bit == 1).collect(), nulls))
            }
            (Self::Integers(integers), _) => relabel(&Int64Array::new(integers.into(), nulls), data_type)?,
        })
    }
}

pub(crate) fn string_array(strings: Strings, nulls: Option<NullBuffer>) -> Option<StringArray> {
    StringArray::try_new(OffsetBuffer::new(strings.offsets.into()), strings.bytes.into(), nulls).ok()
}

/// The same integers as another type that is stored as integers.
pub(crate) fn relabel(integers: &Int64Array, data_type: &DataType) -> Option<ArrayRef> {
    let data = match data_type.primitive_width()? {
        4 => integers.try_unary::<_, Int32Type, _>(i32::try_from).ok()?.into_data(),
        _ => integers.to_data(),
    };
    Some(arrow_array::make_array(data.into_builder().data_type(data_type.clone()).build().ok()?))
}
