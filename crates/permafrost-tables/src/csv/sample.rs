//! A file's first lines as one separator splits them: where the header is, and how regular the rest looks.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::records::{Records, Separator, is_blank};
use crate::Header;
use crate::cell::is_null_token;
use crate::cell::number::{self, Mark};
use crate::cell::quoting::unquote;
use crate::cell::temporal::{self, DateOrder};
use crate::limits::MAX_COLUMNS;

const SAMPLE_LINES: usize = 100;
const MAX_TITLE_LINES: usize = 40;

/// A sampled record.
pub(super) struct Line<'a> {
    pub(super) cells: Vec<Cow<'a, [u8]>>,
    is_blank: bool,
    pub(super) is_quoted: bool,
    /// Whether its bare fields follow a space. Some writers leave that out before a quote.
    pub(super) is_padded: bool,
    pub(super) has_padding: bool,
    pub(super) end: usize,
}

impl Line<'_> {
    pub(super) fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| cell.trim_ascii()).filter(|cell| !cell.is_empty())
    }

    fn has_values(&self) -> bool {
        self.filled().any(is_value)
    }

    fn is_remark(&self) -> bool {
        self.filled().next().is_some_and(|cell| cell.starts_with(b"#") || cell.starts_with(b"sep="))
    }
}

pub(super) fn is_value(cell: &[u8]) -> bool {
    [Mark::Point, Mark::Comma].into_iter().any(|mark| number::parse(cell, mark).is_some())
        || [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|order| temporal::parse(cell, order).is_some())
}

/// The first lines, split by one separator.
pub(super) struct Sample<'a> {
    pub(super) separator: Separator,
    pub(super) lines: Vec<Line<'a>>,
    /// The commonest number of fields.
    pub(super) width: usize,
    pub(super) header: Option<usize>,
}

impl<'a> Sample<'a> {
    pub(super) fn take(text: &'a [u8], start: usize, separator: Separator, header: Header) -> Self {
        let (mut records, mut lines, mut filled) = (Records::new(text, start, separator), Vec::new(), 0);
        let mut fields = Vec::new();
        let skipped = if let Header::OnLine(line) = header { line.get() } else { 0 };
        while filled < SAMPLE_LINES + skipped
            && let Some(record) = records.next(&mut fields, MAX_COLUMNS)
        {
            let cells = || fields.iter().map(|field| field.of(text));
            let is_blank = is_blank(record.of(text), separator.delimiter);
            filled += usize::from(!is_blank);
            lines.push(Line {
                is_blank,
                is_quoted: cells().all(|cell| cell.trim_ascii_start().starts_with(b"\"")),
                is_padded: cells()
                    .skip(1)
                    .all(|cell| cell.starts_with(b" ") || cell.starts_with(b"\"") || cell.is_empty()),
                has_padding: cells().skip(1).any(|cell| cell.starts_with(b" ")),
                cells: cells().filter_map(|cell| Some(unquote(cell, separator.syntax())?.text)).collect(),
                end: records.position,
            });
            fields.clear();
        }
        let widths: Vec<usize> = lines.iter().filter(|line| !line.is_blank).map(|line| line.cells.len()).collect();
        let frequency = |&width: &usize| (widths.iter().filter(|&&other| other == width).count(), width);
        let width = widths.iter().copied().max_by_key(frequency).unwrap_or(0);
        let first = lines.iter().position(|line| !line.is_blank);
        let mut sample = Self { separator, lines, width, header: first };
        match header {
            Header::Find => sample.header = sample.header_below_titles().or(first),
            Header::OnLine(line) => sample.header = Some(line.get() - 1).filter(|&at| at < sample.lines.len()),
            Header::None => {}
        }
        sample
    }

    /// The first line that fills the table's width, if it reads like a header and all above it like titles.
    fn header_below_titles(&self) -> Option<usize> {
        let fills = |line: &Line<'_>| line.cells.len() >= self.width && line.filled().count() * 2 >= self.width;
        let at = self.lines.iter().take(MAX_TITLE_LINES).position(|line| fills(line) && !line.is_blank)?;
        let (above, header) = (&self.lines[..at], &self.lines[at]);
        let is_set_apart = above.last()?.is_blank || above.iter().all(|line| line.is_blank || line.is_remark());
        let most_filled = above.iter().map(|line| line.filled().count()).max()?;
        let is_header = if header.has_values() {
            // Years as column names, as in `country,2019,2020`.
            !header.filled().next().is_some_and(is_value) && most_filled <= 1 && (is_set_apart || self.width > 2)
        } else if is_set_apart {
            // Titles and export details have a cell or two; more would be another table.
            above.iter().all(|line| line.is_remark() || line.filled().count() <= 2)
        } else if self.lines[at + 1..].iter().any(Line::has_values) {
            // Names of groups of columns span the table's width.
            most_filled * 2 <= self.width
                && above.iter().all(|line| line.filled().count() <= 1 || line.cells.len() >= self.width)
        } else {
            self.width > 2 && above.iter().all(|line| line.cells.iter().skip(1).all(|cell| cell.is_empty()))
        };
        is_header.then_some(at)
    }

    pub(super) fn table(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines[self.header.unwrap_or(0)..].iter().filter(|line| !line.is_blank)
    }

    /// Spreadsheets save their unused rows as separators too. They show themselves by what the standard form never
    /// has: a byte-order mark, titles, carriage returns or another delimiter.
    pub(super) fn is_standard(&self, text: &[u8], start: usize) -> bool {
        let is_plain_line = |line: &Line<'_>| text[..line.end].ends_with(b"\n") && !text[..line.end].ends_with(b"\r\n");
        matches!(self.separator, Separator { delimiter: b',' | b'\t', padded: false })
            && (start, self.header) == (0, Some(0))
            && self.lines.first().is_some_and(is_plain_line)
    }

    pub(super) fn is_nearly_typed(&self, column: usize) -> bool {
        let cells = self.table().skip(1).filter_map(|line| Some(line.cells.get(column)?.trim_ascii()));
        let (values, others): (Vec<_>, Vec<_>) =
            cells.filter(|cell| !is_null_token(cell)).partition(|cell| is_value(cell));
        (1..values.len()).contains(&others.len())
    }

    /// How well this separator explains the sample; `None` if it does not even split the header.
    pub(super) fn score(&self) -> Option<(usize, Reverse<usize>, usize)> {
        let header_width = self.table().next().map(|header| header.cells.len()).filter(|&width| width > 1)?;
        let share =
            |width: usize| self.table().filter(|line| line.cells.len() == width).count() * 100 / self.table().count();
        let regularity = share(header_width) + if self.width > 1 { share(self.width) } else { 0 };
        let titles = self.lines.iter().filter(|line| !line.is_blank).count() - self.table().count();
        Some((regularity, Reverse(titles), header_width))
    }
}
