//! Dates, times and intervals, in nanoseconds. Unlike the usual parsers, these take any year and any fraction.

use chrono::NaiveDate;

use super::{Decimal, Position};

pub(super) const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
pub(super) const DAY: i64 = 24 * HOUR;

/// The calendar repeats every 400 years.
const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i128 = 146_097;

const UNITS: [(&str, i64); 8] = [
    ("nanosecond", 1),
    ("microsecond", 1_000),
    ("millisecond", 1_000_000),
    ("second", SECOND),
    ("minute", MINUTE),
    ("hour", HOUR),
    ("day", DAY),
    ("week", 7 * DAY),
];

/// The days from 1970 to `2024-01-31`. A year has at least four digits, so `01-02-03` is never guessed at.
pub(crate) fn parse_date(text: &str) -> Option<i128> {
    let mut parts = text.rsplitn(3, '-');
    let (day, month, year) = (short_number(parts.next()?)?, short_number(parts.next()?)?, parts.next()?);
    let year: i64 = year.parse().ok().filter(|_| year.trim_start_matches(['+', '-']).len() >= 4)?;
    let date = NaiveDate::from_ymd_opt(year.rem_euclid(CYCLE_YEARS) as i32, month.into(), day.into())?;
    Some(i128::from(date.to_epoch_days()) + i128::from(year.div_euclid(CYCLE_YEARS)) * CYCLE_DAYS)
}

/// A date, then perhaps a time and an offset from UTC.
pub(super) fn parse_instant(text: &str) -> Option<Position> {
    let (date, rest) = text.split_once(['T', 't', ' ']).unwrap_or((text, "00:00"));
    let (time, zone) = rest.split_at(rest.find(['Z', 'z', 'U', '+', '-']).unwrap_or(rest.len()));
    let midnight = parse_date(date)?.checked_mul(DAY.into())?.checked_sub(parse_offset(zone)?.into())?;
    Some(parse_time(time.trim())?.plus(midnight))
}

fn parse_offset(zone: &str) -> Option<i64> {
    if matches!(zone, "" | "Z" | "z" | "UTC") {
        return Some(0);
    }
    let digits = zone.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match digits.len() {
        ..=2 => (digits, "0"),
        4 if !digits.contains(':') => digits.split_at_checked(2)?,
        _ => digits.split_once(':')?,
    };
    let offset = below(24, hours)? * HOUR + below(60, minutes)? * MINUTE;
    Some(if zone.starts_with('-') { -offset } else { offset })
}

/// `13:05`, `13:05:09` or `13:05:09.25`, up to `24:00`.
pub(super) fn parse_time(text: &str) -> Option<Position> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let (seconds, fraction) = seconds.split_once('.').unwrap_or((seconds, "0"));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let whole = below(25, hours)? * HOUR + below(60, minutes)? * MINUTE + below(60, seconds)? * SECOND;
    let time = Decimal::parse(&format!(".{fraction}"))?.position(9).plus(whole.into());
    (time.ceiling <= DAY.into()).then_some(time)
}

/// `90 minutes`, `1 day 2 hours` or `01:30:00`.
pub(super) fn parse_interval(text: &str) -> Option<Position> {
    if text.contains(':') {
        return parse_time(text);
    }
    let lowered = text.to_ascii_lowercase();
    let words: Vec<&str> = lowered.split_whitespace().collect();
    let (pairs @ [_, ..], []) = words.as_chunks::<2>() else { return None };
    // Counts have up to nine decimal places, so the sum is in billionths of a nanosecond.
    let billionths = pairs.iter().try_fold(0i128, |sum, [count, unit]| {
        let (_, length) = UNITS.into_iter().find(|(name, _)| *name == unit.strip_suffix('s').unwrap_or(unit))?;
        sum.checked_add(Decimal::parse(count)?.position(9).tick()?.to_i128()?.checked_mul(length.into())?)
    })?;
    Some(Position::at(billionths).coarsened(SECOND))
}

fn below(limit: u8, text: &str) -> Option<i64> {
    short_number(text).filter(|number| *number < limit).map(i64::from)
}

fn short_number(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| text.len() <= 2 && !text.starts_with('+'))
}
