//! The general way from cells to an Arrow array and the styles that print it back.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, DictionaryArray, UInt32Array};
use arrow_buffer::NullBufferBuilder;
use arrow_schema::DataType;

use super::cells::{Cells, Strings};
use super::evidence::Evidence;
use super::reading::Reading;
use super::spelling::CellSpelling;
use super::stylist::Stylist;
use super::values::Values;
use super::{Rules, TypedColumn};
use crate::cell::quoting::{Unquoted, unquote};
use crate::cell::style::{Form, Style, Value};
use crate::cell::temporal::{self};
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
