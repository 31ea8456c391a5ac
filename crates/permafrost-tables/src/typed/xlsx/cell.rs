//! A cell as a CSV field.
//!
//! Excel keeps a date or time as a number of days, and a column shows all of them in the one form that loses nothing.

use std::io::{self, Write};
use std::ops::Range;

use calamine::{CellErrorType, DataRef};
use chrono::{Datelike, NaiveDate};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Days saved with 15 digits miss their moment by some microseconds. Within this many, a millisecond was meant.
const NOISE_MICROS: f64 = 20.0;

/// Numbers of these sizes are written without an exponent.
const PLAIN_NUMBERS: Range<f64> = 1e-7..1e21;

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

    /// `None` for a number that is no moment of the calendar.
    fn moment(self, days: f64, calendar: Calendar) -> Option<String> {
        let micros = micros(days)?;
        let (day, time) = (micros / MICROS_PER_DAY, micros % MICROS_PER_DAY);
        match calendar.date(day).filter(|_| self.date) {
            Some(date) if self.time => Some(format!("{date}T{}", self.clock(time))),
            Some(date) => Some(date.to_string()),
            None => (day == 0).then(|| self.clock(time)),
        }
    }

    /// Hours, minutes and seconds, where the hours may pass 24.
    fn elapsed(self, days: f64) -> Option<String> {
        Some(format!("{}{}", if days < 0.0 { "-" } else { "" }, self.clock(micros(days.abs())?)))
    }

    fn clock(self, micros: i64) -> String {
        let seconds = micros / 1_000_000;
        let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        match self.decimals as usize {
            0 => whole,
            decimals => format!("{whole}.{}", &format!("{:06}", micros % 1_000_000)[..decimals]),
        }
    }
}

fn micros(days: f64) -> Option<i64> {
    let within_day = days.fract() * MICROS_PER_DAY as f64;
    let nearest_milli = (within_day / 1000.0).round() * 1000.0;
    let within_day =
        if (within_day - nearest_milli).abs() <= NOISE_MICROS { nearest_milli } else { within_day.round() };
    (0.0..DAYS_LIMIT).contains(&days).then(|| days as i64 * MICROS_PER_DAY + within_day as i64)
}

pub(super) fn write_cell(csv: &mut impl Write, value: &DataRef, calendar: Calendar, form: DateForm) -> io::Result<()> {
    match value {
        DataRef::Empty => Ok(()),
        DataRef::Bool(value) => write!(csv, "{value}"),
        DataRef::Int(value) => write!(csv, "{value}"),
        DataRef::Float(value) => write_number(csv, *value),
        DataRef::String(text) => write_quoted(csv, text),
        DataRef::SharedString(text) => write_quoted(csv, text),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => write_bare(csv, text),
        // The library prints this one in words of its own.
        DataRef::Error(CellErrorType::GettingData) => write_bare(csv, "#GETTING_DATA"),
        DataRef::Error(error) => write_bare(csv, &error.to_string()),
        DataRef::DateTime(moment) => {
            let days = moment.as_f64();
            match if moment.is_duration() { form.elapsed(days) } else { form.moment(days, calendar) } {
                Some(text) => write_bare(csv, &text),
                None => write_number(csv, days),
            }
        }
    }
}

fn write_number(csv: &mut impl Write, value: f64) -> io::Result<()> {
    if value == 0.0 || PLAIN_NUMBERS.contains(&value.abs()) { write!(csv, "{value}") } else { write!(csv, "{value:e}") }
}

fn write_quoted(csv: &mut impl Write, text: &str) -> io::Result<()> {
    write!(csv, "\"{}\"", text.replace('"', "\"\""))
}

/// A damaged workbook may hold any text where an error or a date belongs.
fn write_bare(csv: &mut impl Write, text: &str) -> io::Result<()> {
    if text.contains([',', '"', '\r', '\n']) { write_quoted(csv, text) } else { csv.write_all(text.as_bytes()) }
}
