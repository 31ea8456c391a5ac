//! The quick way for a pattern whose parts all have a fixed width: its text once, with digits to fill in.

use super::*;

/// Room for the longest text. The parts that a pattern lacks have their places after it.
const TEXT: usize = 40;
const SIZE: usize = TEXT + LACKING.len();
/// What the lacking parts read as: the year, then a month or day, then a part of the time.
const LACKING: &[u8; 8] = b"19700100";

/// Reads and prints what its [`Pattern`] does, and declines where that takes more than filling in digits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stencil {
    /// With a zero for each digit.
    text: [u8; SIZE],
    /// 9 where a digit belongs, and 0 elsewhere.
    leeway: [u8; SIZE],
    length: usize,
    /// Where the year, month, day, hour, minute and second are.
    places: [usize; 6],
    fraction_place: usize,
    fraction_digits: usize,
    offset_seconds: i64,
}

impl Stencil {
    pub(crate) fn of(pattern: &Pattern) -> Option<Self> {
        let mut stencil = Self {
            text: [0; SIZE],
            leeway: [0; SIZE],
            length: 0,
            places: [0, 4, 4, 6, 6, 6].map(|place| TEXT + place),
            fraction_place: TEXT,
            fraction_digits: 0,
            offset_seconds: i64::from(pattern.offset_minutes) * 60,
        };
        stencil.text[TEXT..].copy_from_slice(LACKING);
        for code in pattern.codes() {
            let part = [YEAR, MONTH, DAY, HOUR, MINUTE, SECOND].iter().position(|&part| part == code);
            match (part, code) {
                (Some(part), _) if stencil.places[part] >= TEXT => {
                    stencil.places[part] = stencil.length;
                    stencil.push(b'0', 9, if code == YEAR { 4 } else { 2 })?;
                }
                (_, FRACTION..b' ') if stencil.fraction_place == TEXT => {
                    stencil.fraction_digits = (code - FRACTION).into();
                    stencil.push(b'.', 0, stencil.fraction_digits.min(1))?;
                    stencil.fraction_place = stencil.length;
                    stencil.push(b'0', 9, stencil.fraction_digits)?;
                }
                (_, b' '..) => stencil.push(code, 0, 1)?,
                _ => return None,
            }
        }
        Some(stencil)
    }

    fn push(&mut self, byte: u8, leeway: u8, count: usize) -> Option<()> {
        let added = self.length..self.length + count;
        self.length = Some(added.end).filter(|&end| end < TEXT)?;
        self.text[added.clone()].fill(byte);
        self.leeway[added].fill(leeway);
        Some(())
    }

    /// The moment that the pattern prints as this text.
    #[inline]
    pub(crate) fn read(&self, text: &[u8]) -> Option<Moment> {
        let mut cell = self.text;
        cell.get_mut(..self.length).filter(|room| room.len() == text.len())?.copy_from_slice(text);
        if (0..SIZE).fold(false, |differs, at| differs | (cell[at] ^ self.text[at] > self.leeway[at])) {
            return None;
        }
        let number = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit & 0xF));
        let [century, month, day, hour, minute, second] = self.places.map(|at| number(&cell[at..at + 2]));
        let year = century * 100 + number(&cell[self.places[0] + 2..][..2]);
        let days = i64::from(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days());
        let seconds = days * SECONDS_PER_DAY + i64::from(hour * 3600 + minute * 60 + second) - self.offset_seconds;
        let nanos = number(&cell[self.fraction_place..][..self.fraction_digits]) * self.nanos_per_unit();
        (hour < 24 && minute < 60 && second < 60).then_some(Moment { seconds, nanos })
    }

    /// Prints nothing if it declines.
    #[inline]
    pub(crate) fn print(&self, moment: Moment, out: &mut Vec<u8>) -> Option<()> {
        let local = moment.seconds.checked_add(self.offset_seconds)?;
        let date = NaiveDate::from_epoch_days(local.div_euclid(SECONDS_PER_DAY).try_into().ok()?)?;
        let year = u32::try_from(date.year()).ok().filter(|&year| year < 10_000)?;
        let mut fraction = 0;
        if moment.nanos > 0 {
            fraction = moment.nanos / self.nanos_per_unit();
            (fraction * self.nanos_per_unit() == moment.nanos).then_some(())?;
        }
        let (start, second) = (out.len(), local.rem_euclid(SECONDS_PER_DAY) as u32);
        out.extend_from_slice(&self.text);
        let text = &mut out[start..];
        let parts = [year / 100, date.month(), date.day(), second / 3600, second / 60 % 60, second % 60];
        for (at, part) in self.places.into_iter().zip(parts).chain([(self.places[0] + 2, year % 100)]) {
            text[at..at + 2].copy_from_slice(&two_digits(part));
        }
        for digit in text[self.fraction_place..][..self.fraction_digits].iter_mut().rev() {
            (*digit, fraction) = (b'0' + (fraction % 10) as u8, fraction / 10);
        }
        out.truncate(start + self.length);
        Some(())
    }

    #[inline]
    fn nanos_per_unit(&self) -> u32 {
        [1_000_000_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1][self.fraction_digits]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DATE: &str = "[12][09][0-9]{2}-[01][0-9]-[0-3][0-9]|[0-3][0-9]\\.[01][0-9]\\.20[0-9]{2}";
    const TIME: &str = "[012][0-9]:[0-6][0-9](:[0-6][0-9](\\.[0-9]{1,9})?)?";

    fn spellings() -> impl Strategy<Value = String> {
        prop::string::string_regex(&format!("{TIME}|({DATE})([T ]{TIME}(Z| UTC|[+-]0[0-9]:30)?)?")).unwrap()
    }

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn it_reads_the_texts_of_its_pattern_and_no_others(text in spellings(), at in 0..40_usize, byte in b'+'..b'<') {
            let Some(found) = parse(text.as_bytes(), DateOrder::DayFirst) else { return Ok(()) };
            let (stencil, mut changed) = (Stencil::of(&found.pattern).unwrap(), text.clone().into_bytes());
            prop_assert_eq!(stencil.read(text.as_bytes()), Some(found.moment));
            changed[at % text.len()] = byte;
            let general = parse(&changed, DateOrder::DayFirst).filter(|other| other.pattern == found.pattern);
            prop_assert_eq!(stencil.read(&changed), general.map(|other| other.moment));
        }

        #[test]
        fn it_prints_what_any_pattern_does(
            codes in prop::collection::vec(prop::sample::select(vec![1, 2, 3, 4, 6, 10, 11, 20, 23, 29, b'-']), 0..8),
            offset in any::<i16>(), seconds in any::<i64>(), shift in 20..40_u32, nanos in 0..1000_u32, zeros in 0..7_u32,
        ) {
            let pattern = Pattern::new(&codes, offset).unwrap();
            let moment = Moment { seconds: seconds >> shift, nanos: nanos * 10_u32.pow(zeros) };
            let (mut quick, mut general) = (Vec::new(), Vec::new());
            if Stencil::of(&pattern).and_then(|stencil| stencil.print(moment, &mut quick)).is_some() {
                pattern.print(moment, &mut general);
            }
            prop_assert_eq!(quick, general);
        }
    }
}
