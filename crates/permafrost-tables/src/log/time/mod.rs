//! When a record was written, in the many ways that logs say it.
//!
//! A *format* has a letter for each part of a time, and any other byte stands for itself:
//!
//! | Part | In two digits | Unpadded | Part | Letter |
//! |---|---|---|---|---|
//! | Month | `m` | `n` | Year | `Y` |
//! | Day | `d` | `j`, or `e` after a space | Month's and weekday's short name | `b`, `a` |
//! | Hour | `H` | `k` | Seconds since 1970 | `s` |
//! | Minute | `M` | `i` | That many digits of the fraction | `1` to `9` |
//! | Second | `S` | `u` | Milliseconds, unpadded | `l` |

mod forms;
mod quantity;
mod read;

use chrono::{Datelike, NaiveDate};

pub(super) use self::forms::{Calendar, Form};
pub(super) use self::read::{Clock, Stamp};
use crate::cell::temporal::{Moment, SECONDS_PER_DAY};

const MONTHS: [&[u8; 3]; 12] =
    [b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec"];
const WEEKDAYS: [&[u8; 3]; 7] = [b"Mon", b"Tue", b"Wed", b"Thu", b"Fri", b"Sat", b"Sun"];

/// Prints a moment as a clock shows it that is `offset_minutes` ahead of UTC. `None` if its year is out of range.
#[inline]
pub(crate) fn print(format: &[u8], moment: Moment, offset_minutes: i16, out: &mut Vec<u8>) -> Option<()> {
    let local = moment.seconds.checked_add(i64::from(offset_minutes) * 60)?;
    let date = NaiveDate::from_epoch_days(local.div_euclid(SECONDS_PER_DAY).try_into().ok()?)?;
    let second = local.rem_euclid(SECONDS_PER_DAY) as u32;
    let two_digits = |number: u32| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
    let part = |letter| match letter {
        b'm' | b'n' => date.month(),
        b'd' | b'j' | b'e' => date.day(),
        b'H' | b'k' => second / 3600,
        b'M' | b'i' => second / 60 % 60,
        b'S' | b'u' => second % 60,
        _ => moment.nanos / 1_000_000,
    };
    for &letter in format {
        match letter {
            b'Y' => {
                let year = u32::try_from(date.year()).ok().filter(|&year| year < 10_000)?;
                out.extend_from_slice([two_digits(year / 100), two_digits(year % 100)].as_flattened());
            }
            b'e' if date.day() < 10 => out.extend_from_slice(&[b' ', b'0' + date.day() as u8]),
            b'm' | b'd' | b'e' | b'H' | b'M' | b'S' => out.extend_from_slice(&two_digits(part(letter))),
            b'n' | b'j' | b'k' | b'i' | b'u' | b'l' => {
                out.extend_from_slice(itoa::Buffer::new().format(part(letter)).as_bytes());
            }
            b'b' => out.extend_from_slice(MONTHS[date.month0() as usize]),
            b'a' => out.extend_from_slice(WEEKDAYS[date.weekday() as usize]),
            b's' => out.extend_from_slice(itoa::Buffer::new().format(local).as_bytes()),
            b'1'..=b'9' => {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(1_000_000_000 + moment.nanos).as_bytes();
                out.extend_from_slice(&digits[1..=usize::from(letter - b'0')]);
            }
            literal => out.push(literal),
        }
    }
    Some(())
}
