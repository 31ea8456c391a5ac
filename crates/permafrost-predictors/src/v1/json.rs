//! The cells of `json_schema_v2`: objects without spaces, whose top-level keys are positions in a list.
//!
//! The Python library parses each stored object and prints it again, so a cell is exact only if it was spelled as
//! `json.dumps` spells. Cells that are no objects are stored as they are.

use std::fmt::Write;

use permafrost_model::check_room;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::error::Result;

/// What a cell is to this predictor.
pub(super) enum Cell {
    Object(Map<String, Value>),
    Other,
}

impl Cell {
    /// `None` where Python might not give the very text back.
    pub fn parse(cell: &str) -> Option<Self> {
        if !cell.trim_start().starts_with('{') {
            return Some(Self::Other);
        }
        let (object, mut respelled) = (serde_json::from_str(cell).ok()?, String::new());
        write_object(&object, " ", &mut respelled)?;
        (respelled == cell).then_some(Self::Object(object))
    }
}

/// Writes a cell's stored form. `keys` is sorted.
pub(super) fn compact(cell: &str, keys: &[String], out: &mut String) -> Option<()> {
    let Cell::Object(object) = Cell::parse(cell)? else { return out.write_str(cell).ok() };
    let numbered = object.into_iter().map(|(key, value)| Some((keys.binary_search(&key).ok()?.to_string(), value)));
    write_object(&numbered.collect::<Option<_>>()?, "", out)
}

/// Writes a stored cell as Python reads it, and stops once `out` has passed `limit`.
///
/// Python printed the stored form, so only keys and spaces change: numbers of any size keep their digits.
pub(super) fn expand(stored: &str, keys: &[String], limit: usize, out: &mut String) -> Result<()> {
    if !is_object(stored) {
        out.push_str(stored);
        return Ok(());
    }
    let (mut rest, mut depth) = (stored, 0usize);
    while let Some(first) = rest.chars().next().filter(|_| out.len() <= limit) {
        let token;
        (token, rest) = rest.split_at(if first == '"' { string_length(rest) } else { first.len_utf8() });
        match first {
            '"' if depth == 1 && rest.trim_start().starts_with(':') => match numbered_key(token, keys) {
                Some(key) => {
                    // A few digits stand for a key of any length.
                    if out.len() + key.len() > out.capacity() {
                        check_room(2 * (out.len() + key.len()))?;
                    }
                    write_string(key, out);
                }
                None => out.push_str(token),
            },
            ',' | ':' => out.extend([first, ' ']),
            ' ' | '\t' | '\n' | '\r' => {}
            _ => out.push_str(token),
        }
        match first {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn is_object(cell: &str) -> bool {
    let valid = |json: &str| serde_json::from_str::<IgnoredAny>(json).is_ok();
    // Inside a string the replacement is harmless, and outside one it is a value, as Python's words are.
    let strict = || cell.replace("-Infinity", "[]").replace("Infinity", "[]").replace("NaN", "[]");
    cell.trim_start().starts_with('{') && (valid(cell) || valid(&strict()))
}

/// The length of the string that `json` starts with, quotes included.
fn string_length(json: &str) -> usize {
    let mut escaped = true;
    let closing = json.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    closing.map_or(json.len(), |at| at + 1)
}

fn numbered_key<'a>(quoted: &str, keys: &'a [String]) -> Option<&'a String> {
    let digits = Some(quoted.trim_matches('"')).filter(|key| key.bytes().all(|byte| byte.is_ascii_digit()))?;
    keys.get(digits.parse::<usize>().ok()?)
}

fn write_object(object: &Map<String, Value>, space: &str, out: &mut String) -> Option<()> {
    out.push('{');
    for (position, (key, value)) in object.iter().enumerate() {
        if position > 0 {
            out.extend([",", space]);
        }
        write_string(key, out);
        out.extend([":", space]);
        write_value(value, space, out)?;
    }
    out.write_char('}').ok()
}

fn write_value(value: &Value, space: &str, out: &mut String) -> Option<()> {
    match value {
        Value::Object(object) => write_object(object, space, out)?,
        Value::Array(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    out.extend([",", space]);
                }
                write_value(item, space, out)?;
            }
            out.push(']');
        }
        Value::String(text) => write_string(text, out),
        Value::Number(number) if number.is_f64() => write_float(number.as_f64()?, out)?,
        other => write!(out, "{other}").ok()?,
    }
    Some(())
}

fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            ' '..='~' => out.push(character),
            _ => out.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    out.push('"');
}

/// As Python's `repr`. `None` where two shortest spellings are equally near, and Python might choose the other.
fn write_float(value: f64, out: &mut String) -> Option<()> {
    let shortest = format!("{value:e}");
    let (mantissa, exponent) = shortest.split_once('e')?;
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    if format!("{value:.places$e}") != shortest {
        return None;
    }
    match exponent.parse::<i32>().ok()? {
        -4..16 if value.fract() == 0.0 => write!(out, "{value}.0").ok(),
        -4..16 => write!(out, "{value}").ok(),
        exponent => write!(out, "{mantissa}e{exponent:+03}").ok(),
    }
}
