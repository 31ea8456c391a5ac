//! Reads a date or a time, and writes down the pattern that it had.

use chrono::NaiveDate;

use super::*;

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
        let start = word.first_chunk::<3>()?.map(|letter| letter.to_ascii_lowercase());
        let (month, name) = (1..).zip(MONTHS).find(|(_, name)| name.as_bytes().starts_with(&start))?;
        let short = Case::of(word, &name[..3]).map(|case| SHORT_MONTH + case as u8);
        let code = short.or_else(|| Some(LONG_MONTH + Case::of(word, name)? as u8))?;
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
