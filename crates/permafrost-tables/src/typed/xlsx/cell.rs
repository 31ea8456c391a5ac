//! A cell as a CSV field.
//!
//! Excel keeps a date or time as a number of days, and a column shows all of them in the one form that loses nothing.

use std::ops::Range;

use calamine::{CellErrorType, DataRef};
use chrono::{Datelike, NaiveDate};

use crate::transcript::push_quoted;

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Days saved with 15 digits miss their moment by some microseconds. Within this many, a millisecond was meant.
const NOISE_MICROS: f64 = 20.0;

/// Numbers of these sizes are written without an exponent.
const PLAIN_NUMBERS: Range<f64> = 1e-7..1e21;
/// Those that the faster library writes so too.
const FAST_NUMBERS: Range<f64> = 1e-4..1e15;

/// Excel's calendar ends with the year 9999, before this many days.
const DAYS_LIMIT: f64 = 3e6;

/// Where a workbook counts its days from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Calendar {
    From1900,
    From1904,
}

impl Calendar {
    fn date(self, day: i64) -> Option<NaiveDate> {
        let days_before_1970 = match (self, day) {
            (Self::From1904, _) => 24_107,
            // Day 0 marks a bare time, and day 60 is a 29 February that 1900 did not have.
            (Self::From1900, 0 | 60) => return None,
            (Self::From1900, ..60) => 25_568,
            (Self::From1900, _) => 25_569,
        };
        NaiveDate::from_epoch_days((day - days_before_1970).try_into().ok()?).filter(|date| date.year() <= 9999)
    }
}

/// The parts that a column's dates and times need.
#[derive(Clone, Copy, Default)]
pub(super) struct DateForm {
    date: bool,
    time: bool,
    decimals: u32,
}

impl DateForm {
    pub fn admit(&mut self, value: &DataRef) {
        let DataRef::DateTime(moment) = value else { return };
        let Some(micros) = micros(moment.as_f64().abs()) else { return };
        self.date |= moment.is_datetime() && micros >= MICROS_PER_DAY;
        self.time |= micros % MICROS_PER_DAY != 0;
        let decimals = [0, 3].into_iter().find(|decimals| micros % 10i64.pow(6 - decimals) == 0).unwrap_or(6);
        self.decimals = self.decimals.max(decimals);
    }

    /// A number that is no moment of the calendar stays a number.
    pub fn write_moment(self, csv: &mut Vec<u8>, days: f64, calendar: Calendar) {
        let Some(micros) = micros(days) else { return write_number(csv, days) };
        let (day, time) = (micros / MICROS_PER_DAY, micros % MICROS_PER_DAY);
        match calendar.date(day).filter(|_| self.date) {
            Some(date) => {
                write_padded(csv, "", date.year().into(), 4);
                write_padded(csv, "-", date.month().into(), 2);
                write_padded(csv, "-", date.day().into(), 2);
                if self.time {
                    self.write_clock(csv, "T", time);
                }
            }
            None if day == 0 => self.write_clock(csv, "", time),
            None => write_number(csv, days),
        }
    }

    /// Hours, minutes and seconds, where the hours may pass 24.
    pub fn write_elapsed(self, csv: &mut Vec<u8>, days: f64) {
        match micros(days.abs()) {
            Some(micros) => self.write_clock(csv, if days < 0.0 { "-" } else { "" }, micros),
            None => write_number(csv, days),
        }
    }

    fn write_clock(self, csv: &mut Vec<u8>, before: &str, micros: i64) {
        let seconds = micros / 1_000_000;
        write_padded(csv, before, seconds / 3600, 2);
        write_padded(csv, ":", seconds / 60 % 60, 2);
        write_padded(csv, ":", seconds % 60, 2);
        if self.decimals > 0 {
            write_padded(csv, ".", micros % 1_000_000 / 10i64.pow(6 - self.decimals), self.decimals as usize);
        }
    }
}

fn write_padded(csv: &mut Vec<u8>, before: &str, number: i64, width: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    csv.extend(
        before.bytes().chain(std::iter::repeat_n(b'0', width.saturating_sub(digits.len()))).chain(digits.bytes()),
    );
}

fn micros(days: f64) -> Option<i64> {
    let within_day = days.fract() * MICROS_PER_DAY as f64;
    let nearest_milli = (within_day / 1000.0).round() * 1000.0;
    let within_day =
        if (within_day - nearest_milli).abs() <= NOISE_MICROS { nearest_milli } else { within_day.round() };
    (0.0..DAYS_LIMIT).contains(&days).then(|| days as i64 * MICROS_PER_DAY + within_day as i64)
}

/// Without its column's form, a date is its number of days.
pub(super) fn write_cell(csv: &mut Vec<u8>, value: &DataRef) {
    match value {
        DataRef::Empty => {}
        DataRef::Bool(value) => write_bare(csv, if *value { "true" } else { "false" }),
        DataRef::Int(value) => write_padded(csv, "", *value, 0),
        DataRef::Float(value) => write_number(csv, *value),
        DataRef::DateTime(moment) => write_number(csv, moment.as_f64()),
        DataRef::String(text) => push_quoted(csv, text.as_bytes()),
        DataRef::SharedString(text) => push_quoted(csv, text.as_bytes()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => write_bare(csv, text),
        // The library prints this one in words of its own.
        DataRef::Error(CellErrorType::GettingData) => write_bare(csv, "#GETTING_DATA"),
        DataRef::Error(error) => write_bare(csv, &error.to_string()),
    }
}

fn write_number(csv: &mut Vec<u8>, value: f64) {
    if FAST_NUMBERS.contains(&value.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(value);
        csv.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    } else if value == 0.0 || PLAIN_NUMBERS.contains(&value.abs()) {
        csv.extend(value.to_string().bytes());
    } else {
        csv.extend(format!("{value:e}").bytes());
    }
}

/// A damaged workbook may hold any text where an error or a date belongs.
fn write_bare(csv: &mut Vec<u8>, text: &str) {
    if text.contains([',', '"', '\r', '\n']) { push_quoted(csv, text.as_bytes()) } else { csv.extend(text.bytes()) }
}
