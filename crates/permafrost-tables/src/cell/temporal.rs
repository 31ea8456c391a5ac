//! Dates and times in the spellings that people use, each with the pattern that prints it back.

use chrono::{Datelike, NaiveDate};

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
        let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
        Self { seconds: ticks.div_euclid(per_second), nanos: nanos as u32 }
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
        let two = |number: u32| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
        for code in self.codes() {
            match code {
                YEAR if (0..10_000).contains(&year) => {
                    out.extend_from_slice([two(year as u32 / 100), two(year as u32 % 100)].as_flattened());
                }
                YEAR => out.extend_from_slice(format!("{year:+07}").as_bytes()),
                MONTH..MINUTE => {
                    let number = match code & !UNPADDED {
                        MONTH => date.month(),
                        DAY => date.day(),
                        HOUR => hour,
                        _ => (hour + 11) % 12 + 1,
                    };
                    match two(number) {
                        [b'0', digit] if code & UNPADDED != 0 => out.push(digit),
                        digits => out.extend_from_slice(&digits),
                    }
                }
                MINUTE => out.extend_from_slice(&two(second / 60 % 60)),
                SECOND => out.extend_from_slice(&two(second % 60)),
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

fn print_fraction(nanos: u32, min_digits: usize, out: &mut Vec<u8>) {
    if nanos > 0 || min_digits > 0 {
        let mut buffer = itoa::Buffer::new();
        let digits = &buffer.format(1_000_000_000 + nanos)[1..];
        out.push(b'.');
        out.extend_from_slice(&digits.as_bytes()[..digits.trim_end_matches('0').len().max(min_digits)]);
    }
}

/// Whether [`parse`] can give different results for the two orders.
pub(crate) fn depends_on_order(text: &[u8]) -> bool {
    matches!(text, [_, b'/' | b'.' | b'-', ..] | [_, _, b'/' | b'.' | b'-', ..])
}

/// Reads a date, a time or both. Its pattern prints it back. A year has four digits, since a century would be a guess.
pub(crate) fn parse(text: &[u8], order: DateOrder) -> Option<SpelledMoment> {
    let mut scanner = Scanner { text, pattern: Pattern::default(), length: 0 };
    let has_date = !matches!(text, [_, b':', ..] | [_, _, b':', ..]);
    let mut moment = Moment { seconds: if has_date { scanner.date(order)? * SECONDS_PER_DAY } else { 0 }, nanos: 0 };
    let has_time = !scanner.text.is_empty();
    let (mut fraction_digits, mut has_zone) = (0, false);
    if has_time {
        if has_date {
            scanner.literal(&[b"T", b" ", b", ", b":"])?;
        }
        let time;
        (time, fraction_digits) = scanner.time()?;
        has_zone = has_date && !scanner.text.is_empty();
        if has_zone {
            scanner.pattern.offset_minutes = scanner.zone()?;
        }
        let seconds = moment.seconds + time.seconds - i64::from(scanner.pattern.offset_minutes) * 60;
        moment = Moment { seconds, nanos: time.nanos };
    }
    // `1:30` alone is as often a score or a duration.
    let is_doubtful = !has_date && text.len() == 4;
    let found = SpelledMoment { moment, pattern: scanner.pattern, has_date, has_time, has_zone, fraction_digits };
    (scanner.text.is_empty() && !is_doubtful).then_some(found)
}

/// Consumes text and writes down its pattern.
struct Scanner<'a> {
    text: &'a [u8],
    pattern: Pattern,
    length: usize,
}

impl Scanner<'_> {
    #[inline(always)]
    fn note(&mut self, code: u8) -> Option<()> {
        *self.pattern.codes.get_mut(self.length)? = code;
        self.length += 1;
        Some(())
    }

    #[inline(always)]
    fn literal(&mut self, choices: &[&'static [u8]]) -> Option<&'static [u8]> {
        let found = choices
            .iter()
            .find(|choice| choice.len() <= self.text.len() && choice.iter().zip(self.text).all(|(a, b)| a == b))?;
        self.text = &self.text[found.len()..];
        found.iter().try_for_each(|&byte| self.note(byte)).map(|()| *found)
    }

    fn count_digits(&self) -> usize {
        self.text.iter().take(10).take_while(|byte| byte.is_ascii_digit()).count()
    }

    #[inline(always)]
    fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.text.split_at_checked(count)?;
        self.text = rest;
        digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u32::from(digit - b'0')))
    }

    #[inline(always)]
    fn fixed(&mut self, code: u8, count: usize) -> Option<u32> {
        self.note(code)?;
        self.digits(count)
    }

    #[inline(always)]
    fn one_or_two(&mut self, code: u8) -> Option<u32> {
        match self.text {
            [_, b'0'..=b'9', ..] => self.fixed(code, 2),
            _ => self.fixed(code + UNPADDED, 1),
        }
    }

    fn month_name(&mut self) -> Option<u32> {
        let (word, rest) =
            self.text.split_at(self.text.iter().take(10).take_while(|b| b.is_ascii_alphabetic()).count());
        let (month, code) = (1..).zip(MONTHS).find_map(|(month, name)| {
            let short = Case::of(word, &name[..3]).map(|case| SHORT_MONTH + case as u8);
            Some((month, short.or_else(|| Some(LONG_MONTH + Case::of(word, name)? as u8))?))
        })?;
        self.text = rest;
        self.note(code).map(|()| month)
    }

    /// Days since 1970.
    fn date(&mut self, order: DateOrder) -> Option<i64> {
        const SEPARATORS: &[&[u8]] = &[b"-", b"/", b"."];
        let (year, month, day);
        let leading = self.count_digits();
        if leading == 4 {
            year = self.fixed(YEAR, 4)?;
            let separator = self.literal(SEPARATORS)?;
            month = self.one_or_two(MONTH)?;
            self.literal(&[separator])?;
            day = self.one_or_two(DAY)?;
        } else if leading == 0 {
            month = self.month_name()?;
            self.literal(&[b" ", b". ", b"-"])?;
            day = self.one_or_two(DAY)?;
            self.literal(&[b", ", b" ", b"-"])?;
            year = self.fixed(YEAR, 4)?;
        } else if self.text.get(leading + 1)?.is_ascii_alphabetic() {
            day = self.one_or_two(DAY)?;
            let separator = self.literal(&[b" ", b"-", b"/"])?;
            month = self.month_name()?;
            self.literal(&[separator])?;
            year = self.fixed(YEAR, 4)?;
        } else {
            let day_first = order == DateOrder::DayFirst;
            let first = self.one_or_two(if day_first { DAY } else { MONTH })?;
            let separator = self.literal(SEPARATORS)?;
            let second = self.one_or_two(if day_first { MONTH } else { DAY })?;
            self.literal(&[separator])?;
            (month, day) = if day_first { (second, first) } else { (first, second) };
            year = self.fixed(YEAR, 4)?;
        }
        Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days().into())
    }

    /// The time of day, and the number of digits in its fraction.
    fn time(&mut self) -> Option<(Moment, u8)> {
        let hour_code = self.length;
        let mut hour = self.one_or_two(HOUR)?;
        self.literal(&[b":"])?;
        let minute = self.fixed(MINUTE, 2)?;
        let (mut second, mut nanos, mut count) = (0, 0, 0);
        if self.literal(&[b":"]).is_some() {
            second = self.fixed(SECOND, 2)?;
            if let Some(rest) = self.text.strip_prefix(b".") {
                self.text = rest;
                count = Some(self.count_digits()).filter(|count| (1..=9).contains(count))?;
                nanos = self.fixed(FRACTION + count as u8, count)? * 10_u32.pow(9 - count as u32);
            }
        }
        if let [half @ (b'A' | b'P'), b'M', rest @ ..] | [half @ (b'a' | b'p'), b'm', rest @ ..] =
            self.text.strip_prefix(b" ").unwrap_or(self.text)
        {
            self.literal(&[b" ", b""])?;
            self.note(if half.is_ascii_uppercase() { UPPER_AM_PM } else { LOWER_AM_PM })?;
            self.text = rest;
            self.pattern.codes[hour_code] += CLOCK_HOUR - HOUR;
            hour = (1..=12)
                .contains(&hour)
                .then_some(hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 })?;
        }
        let moment = Moment { seconds: (hour * 3600 + minute * 60 + second).into(), nanos };
        (hour < 24 && minute < 60 && second < 60).then_some((moment, count as u8))
    }

    /// Minutes ahead of UTC. The zone's text goes into the pattern as it is.
    fn zone(&mut self) -> Option<i16> {
        if self.literal(&[b"Z", b" UTC", b" GMT"]).is_some() {
            return Some(0);
        }
        let sign = self.literal(&[b"+", b"-", b" +", b" -"])?;
        let spelled = self.text;
        let hours = self.digits(2)?;
        let minutes = match self.text {
            [] => 0,
            rest => {
                self.text = rest.strip_prefix(b":").unwrap_or(rest);
                self.digits(2)?
            }
        };
        spelled.iter().try_for_each(|&byte| self.note(byte))?;
        let size = (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) as i16)?;
        Some(if sign.ends_with(b"-") { -size } else { size })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn seconds(text: &str) -> Option<i64> {
        Some(parse(text.as_bytes(), DateOrder::DayFirst)?.moment.seconds)
    }

    #[test]
    fn spellings_of_one_moment_agree() {
        for text in ["2024-01-31", "2024/1/31", "31.01.2024", "31 Jan 2024", "January 31, 2024", "31-JAN-2024"] {
            assert_eq!(seconds(text), Some(1_706_659_200), "{text}");
        }
        for text in ["2024-01-31T13:05:00Z", "31/Jan/2024:06:05:00 -0700", "31/1/2024 1:05 PM", "2024-01-31 14:05+01"] {
            assert_eq!(seconds(text), Some(1_706_706_300), "{text}");
        }
    }

    #[test]
    fn impossible_and_doubtful_ones_are_none() {
        for text in ["2023-02-29", "8/20/17", "1:30", "24:00", "13:00 PM", "2024-01-31T23:59:60", "2024-01/31", "May"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn whatever_is_read_prints_back(
            text in "(20[0-9]{2}-[01]?[0-9]-[0-3]?[0-9]|[0-3]?[0-9][/ ]([01]?[0-9]|May|MARCH|dec)[/ ]0?19[0-9]{1,2})?\
                     ([T ]?[012]?[0-9]:[0-5][0-9](:[0-6][0-9](\\.[0-9]{0,10})?)?( ?[AP]M|pm)?(Z| UTC| ?[+-][01][0-9]:?(30)?)?)?",
        ) {
            for order in [DateOrder::DayFirst, DateOrder::MonthFirst] {
                if let Some(found) = parse(text.as_bytes(), order) {
                    let mut out = Vec::new();
                    found.pattern.print(found.moment, &mut out);
                    prop_assert_eq!(str::from_utf8(&out).unwrap(), &text);
                }
            }
        }
    }
}
