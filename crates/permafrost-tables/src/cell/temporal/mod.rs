//! Dates and times in the spellings that people use, each with the pattern that prints it back.

mod scan;
mod stencil;

use chrono::{Datelike, NaiveDate};

pub(crate) use self::scan::{depends_on_order, parse};
pub(crate) use self::stencil::Stencil;
use super::Case;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
/// The calendar repeats after 400 years.
const DAYS_PER_ERA: i64 = 146_097;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

// A pattern is printable ASCII, which stands for itself, and these stored codes.
const YEAR: u8 = 1;
const MONTH: u8 = 2;
const DAY: u8 = 4;
const HOUR: u8 = 6;
const CLOCK_HOUR: u8 = 8;
/// Added to one of the four above: no leading zero.
const UNPADDED: u8 = 1;
const MINUTE: u8 = 10;
const SECOND: u8 = 11;
const UPPER_AM_PM: u8 = 12;
const LOWER_AM_PM: u8 = 13;
/// Plus the [`Case`].
const SHORT_MONTH: u8 = 14;
const LONG_MONTH: u8 = 17;
/// Plus the least number of digits, 0 to 9. With no digits there is no point either.
const FRACTION: u8 = 20;

/// Which comes first in `01/02/2024`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DateOrder {
    #[default]
    MonthFirst,
    DayFirst,
}

/// Time since 1970 in UTC, or since midnight for a time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Moment {
    pub(crate) seconds: i64,
    pub(crate) nanos: u32,
}

/// How a moment is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    /// Ends at the first zero.
    codes: [u8; 28],
    /// The text shows the time this far ahead of UTC.
    pub(crate) offset_minutes: i16,
}

/// A moment as it was found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpelledMoment {
    pub(crate) moment: Moment,
    pub(crate) pattern: Pattern,
    pub(crate) has_date: bool,
    pub(crate) has_time: bool,
    pub(crate) has_zone: bool,
    pub(crate) fraction_digits: u8,
}

impl Moment {
    /// From a count of units, of which `per_second` make a second.
    pub(crate) fn from_ticks(ticks: i64, per_second: i64) -> Self {
        let split = |per_second: i64| {
            let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
            Self { seconds: ticks.div_euclid(per_second), nanos: nanos as u32 }
        };
        // Dividing by a constant takes no division.
        match per_second {
            1 => split(1),
            1_000 => split(1_000),
            1_000_000 => split(1_000_000),
            _ => split(per_second),
        }
    }

    /// `None` if the count would be rounded or overflow.
    pub(crate) fn to_ticks(self, per_second: i64) -> Option<i64> {
        let (nanos, tick) = (i64::from(self.nanos), 1_000_000_000 / per_second);
        let ticks = i128::from(self.seconds) * i128::from(per_second) + i128::from(nanos / tick);
        i64::try_from(ticks).ok().filter(|_| nanos % tick == 0)
    }
}

impl Pattern {
    pub(crate) const ISO_DATE: &[u8] = &[YEAR, b'-', MONTH, b'-', DAY];
    pub(crate) const ISO_TIME: &[u8] = &[HOUR, b':', MINUTE, b':', SECOND, FRACTION];
    pub(crate) const ISO_MILLISECONDS: &[u8] = &[HOUR, b':', MINUTE, b':', SECOND, FRACTION + 3];

    pub(crate) fn new(codes: &[u8], offset_minutes: i16) -> Option<Self> {
        let mut pattern = Self { offset_minutes, ..Self::default() };
        pattern.codes.get_mut(..codes.len())?.copy_from_slice(codes);
        codes.iter().all(|code| matches!(code, 1..30 | b' '..=b'~')).then_some(pattern)
    }

    pub(crate) fn codes(&self) -> impl Iterator<Item = u8> {
        self.codes.into_iter().take_while(|&code| code != 0)
    }

    pub(crate) fn print(&self, moment: Moment, out: &mut Vec<u8>) {
        let local = moment.seconds.saturating_add(i64::from(self.offset_minutes) * 60);
        let (days, second) = (local.div_euclid(SECONDS_PER_DAY), local.rem_euclid(SECONDS_PER_DAY) as u32);
        // Whole eras are counted apart, since timestamps reach years that the calendar type does not.
        let date = NaiveDate::from_epoch_days(days.rem_euclid(DAYS_PER_ERA) as i32).unwrap_or_default();
        let year = i64::from(date.year()) + days.div_euclid(DAYS_PER_ERA) * 400;
        let hour = second / 3600;
        for code in self.codes() {
            match code {
                YEAR if (0..10_000).contains(&year) => {
                    out.extend_from_slice(
                        [two_digits(year as u32 / 100), two_digits(year as u32 % 100)].as_flattened(),
                    );
                }
                YEAR => out.extend_from_slice(format!("{year:+07}").as_bytes()),
                MONTH..MINUTE => {
                    let number = match code & !UNPADDED {
                        MONTH => date.month(),
                        DAY => date.day(),
                        HOUR => hour,
                        _ => (hour + 11) % 12 + 1,
                    };
                    match two_digits(number) {
                        [b'0', digit] if code & UNPADDED != 0 => out.push(digit),
                        digits => out.extend_from_slice(&digits),
                    }
                }
                MINUTE => out.extend_from_slice(&two_digits(second / 60 % 60)),
                SECOND => out.extend_from_slice(&two_digits(second % 60)),
                UPPER_AM_PM => out.extend_from_slice(if hour < 12 { b"AM" } else { b"PM" }),
                LOWER_AM_PM => out.extend_from_slice(if hour < 12 { b"am" } else { b"pm" }),
                SHORT_MONTH..FRACTION => {
                    let name = MONTHS[date.month0() as usize];
                    let case = Case::ALL[usize::from(code - SHORT_MONTH) % 3];
                    out.extend(case.apply(if code < LONG_MONTH { &name[..3] } else { name }));
                }
                FRACTION..b' ' => print_fraction(moment.nanos, (code - FRACTION).into(), out),
                literal => out.push(literal),
            }
        }
    }
}

#[inline]
fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]
}

fn print_fraction(nanos: u32, min_digits: usize, out: &mut Vec<u8>) {
    if nanos > 0 || min_digits > 0 {
        let mut buffer = itoa::Buffer::new();
        let digits = &buffer.format(1_000_000_000 + nanos)[1..];
        out.push(b'.');
        out.extend_from_slice(&digits.as_bytes()[..digits.trim_end_matches('0').len().max(min_digits)]);
    }
}
