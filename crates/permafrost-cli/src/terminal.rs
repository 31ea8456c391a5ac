//! Messages and progress for people. Whatever comes from a file is shown as text, never obeyed as a control code.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};
use permafrost::{Error, Notice, Progress, Result, Sink, Step};

use crate::wording::command_line;

pub struct Terminal {
    is_quiet: bool,
    bar: Option<ProgressBar>,
}

impl Terminal {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, bar: (!is_quiet && io::stderr().is_terminal()).then(ProgressBar::no_length) }
    }

    pub fn is_quiet(&self) -> bool {
        self.is_quiet
    }

    pub fn progress(&self) -> Progress {
        let Some(bar) = self.bar.clone() else { return Progress::default() };
        Progress::new(move |step| match step {
            Step::Begin { stage, total } => {
                let template = if total.is_some() {
                    "{msg} {wide_bar} {percent}% {eta}"
                } else {
                    "{msg} {spinner} {decimal_bytes}"
                };
                bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
                bar.reset();
                bar.set_length(total.unwrap_or(u64::MAX));
                bar.set_message(stage);
            }
            Step::Advance(amount) => bar.inc(amount),
        })
    }

    pub fn clear_progress(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// There is nowhere left to report a failure to write to standard error.
    fn say(&self, line: impl Display) {
        self.clear_progress();
        let _ = writeln!(io::stderr(), "{}", escape(&line.to_string()));
    }

    pub fn summary(&self, line: impl Display) {
        if !self.is_quiet {
            self.say(line);
        }
    }

    pub fn notes(&self, notes: impl IntoIterator<Item: Display>) {
        notes.into_iter().for_each(|note| self.say(format_args!("note: {note}")));
    }

    pub fn notices(&self, notices: &[Notice]) {
        self.notes(notices.iter().map(|notice| notice.worded(command_line)));
    }

    pub fn error(&self, error: &Error) {
        self.say(format_args!("error: {}", error.worded(command_line)));
    }

    /// A line of a command's result, on standard output.
    pub fn result(&self, line: impl Display) -> Result<()> {
        self.clear_progress();
        Ok(writeln!(io::stdout(), "{}", escape(&line.to_string()))?)
    }
}

/// Prints a line of compact JSON, whose value escaping does not change.
pub fn print_json(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escape(&line.to_string()))?)
}

/// Control characters, and those that reorder or break a line, as visible escapes. They are spelled as in JSON, so
/// that a JSON string keeps its value.
pub fn escape(text: &str) -> String {
    escape_except(text, &[])
}

fn escape_except(text: &str, allowed: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            _ if !is_obeyed(letter) || allowed.contains(&letter) => escaped.push(letter),
            '\n' | '\r' | '\t' => escaped.extend(letter.escape_default()),
            _ => escaped += &format!("\\u{:04x}", u32::from(letter)),
        }
    }
    escaped
}

fn is_obeyed(letter: char) -> bool {
    // Unicode's property Bidi_Control.
    let is_bidi =
        matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    letter.is_control() || is_bidi || matches!(letter, '\u{2028}' | '\u{2029}')
}

/// A stream that a person reads, in which only line ends and tabs act. Each write must be of whole lines.
pub struct Screen<W>(pub W);

impl<W: Write> Write for Screen<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        self.0.write_all(escape_except(&text, &['\n', '\t']).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write + Send> Sink for Screen<W> {
    fn commit(mut self: Box<Self>) -> Result<()> {
        Ok(self.flush()?)
    }
}

/// Such as `1 row` and `1,200 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// Such as `1,200 ok, 2 partial`, without those of which there are none.
pub fn list_counts<const N: usize>(counts: [(u64, &str); N]) -> String {
    let present = counts.iter().filter(|(number, _)| *number > 0);
    present.map(|(number, label)| format!("{} {label}", indicatif::HumanCount(*number))).collect::<Vec<_>>().join(", ")
}

pub fn size(bytes: u64) -> impl Display {
    indicatif::DecimalBytes(bytes)
}

/// The date of a time in seconds since 1970, in UTC.
pub fn day(seconds: i64) -> String {
    let instant = permafrost::audit::date(seconds).unwrap_or_default();
    instant.split('T').next().unwrap_or_default().to_owned()
}

/// The day on which a retention ends, with a mark if it has by `now`.
pub fn retention_day(end: Option<i64>, now: i64) -> String {
    let mark = if permafrost::retention::has_expired(end, now) { ", EXPIRED" } else { "" };
    end.map_or("for ever".to_owned(), day) + mark
}

/// With two decimals, or with as many as it takes to show two digits.
pub fn money(amount: f64) -> String {
    let decimals = if amount == 0.0 { 2.0 } else { (1.0 - amount.abs().log10().floor()).clamp(2.0, 9.0) };
    format!("{amount:.*}", decimals as usize)
}

/// Such as `0.28 a year, saving 2.76`.
pub fn yearly(cost: permafrost::YearlyCost) -> String {
    let saving = cost.saving.map(|saving| format!(", saving {}", money(saving)));
    format!("{} a year{}", money(cost.cost), saving.unwrap_or_default())
}

/// Such as `12.3x smaller`.
pub fn ratio(source_bytes: u64, archive_bytes: u64) -> String {
    match source_bytes as f64 / archive_bytes as f64 {
        ratio @ 1.0.. => format!("{ratio:.1}x smaller"),
        ratio => format!("{:.1}x larger", ratio.recip()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn json_keeps_its_value_on_a_screen() {
        let every_character: String = ('\0'..=char::MAX).collect();
        let value = Value::from(every_character);
        let mut screen = Screen(Vec::new());
        screen.write_all(value.to_string().as_bytes()).unwrap();
        let shown = String::from_utf8(screen.0).unwrap();
        assert!(!shown.contains(is_obeyed));
        assert!(serde_json::from_str::<Value>(&shown).unwrap() == value);
    }
}
