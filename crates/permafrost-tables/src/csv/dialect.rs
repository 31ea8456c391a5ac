//! Finds a file's delimiter, its header and any title above it, from its first lines.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use super::records::{Records, Separator, is_blank};
use crate::Header;
use crate::cell::is_null_token;
use crate::cell::number::{self, Mark};
use crate::cell::quoting::unquote;
use crate::cell::temporal::{self, DateOrder};
use crate::error::TableError;
use crate::limits::MAX_COLUMNS;

/// On equal evidence the earlier wins, since commas occur inside cells more often than the others do.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];
const SAMPLE_LINES: usize = 100;
const MAX_TITLE_LINES: usize = 40;

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub(crate) separator: Separator,
    /// Distinct and not empty.
    pub(crate) names: Vec<String>,
    /// How many columns there are up to the last that the header names.
    pub(crate) named: usize,
    /// Where the first data record may begin.
    pub(crate) preamble: usize,
    /// The lines above the header.
    pub(crate) title_lines: u64,
    pub(crate) header_is_quoted: bool,
    /// Whether a quoted cell is text, as in CSV that was made from a workbook.
    pub(crate) quotes_mark_text: bool,
    pub(crate) header_looks_like_data: bool,
    /// Whether a record with the header's width and nothing in it is a row, as it is in the standard form.
    pub(crate) has_empty_rows: bool,
    /// The columns whose first cells are mostly numbers or dates, but not all.
    pub(crate) nearly_typed: HashSet<String>,
}

/// A sampled record.
struct Line<'a> {
    cells: Vec<Cow<'a, [u8]>>,
    is_blank: bool,
    is_quoted: bool,
    /// Whether its bare fields follow a space. Some writers leave that out before a quote.
    is_padded: bool,
    has_padding: bool,
    end: usize,
}

impl Line<'_> {
    fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| cell.trim_ascii()).filter(|cell| !cell.is_empty())
    }

    fn has_values(&self) -> bool {
        self.filled().any(is_value)
    }

    fn is_remark(&self) -> bool {
        self.filled().next().is_some_and(|cell| cell.starts_with(b"#") || cell.starts_with(b"sep="))
    }
}

fn is_value(cell: &[u8]) -> bool {
    [Mark::Point, Mark::Comma].into_iter().any(|mark| number::parse(cell, mark).is_some())
        || [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|order| temporal::parse(cell, order).is_some())
}

/// The first lines, split by one separator.
struct Sample<'a> {
    separator: Separator,
    lines: Vec<Line<'a>>,
    /// The commonest number of fields.
    width: usize,
    header: Option<usize>,
}

impl<'a> Sample<'a> {
    fn take(text: &'a [u8], start: usize, separator: Separator, header: Header) -> Self {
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

    fn table(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines[self.header.unwrap_or(0)..].iter().filter(|line| !line.is_blank)
    }

    /// Spreadsheets save their unused rows as separators too. They show themselves by what the standard form never
    /// has: a byte-order mark, titles, carriage returns or another delimiter.
    fn is_standard(&self, text: &[u8], start: usize) -> bool {
        let is_plain_line = |line: &Line<'_>| text[..line.end].ends_with(b"\n") && !text[..line.end].ends_with(b"\r\n");
        matches!(self.separator, Separator { delimiter: b',' | b'\t', padded: false })
            && (start, self.header) == (0, Some(0))
            && self.lines.first().is_some_and(is_plain_line)
    }

    fn is_nearly_typed(&self, column: usize) -> bool {
        let cells = self.table().skip(1).filter_map(|line| Some(line.cells.get(column)?.trim_ascii()));
        let (values, others): (Vec<_>, Vec<_>) =
            cells.filter(|cell| !is_null_token(cell)).partition(|cell| is_value(cell));
        (1..values.len()).contains(&others.len())
    }

    /// How well this separator explains the sample; `None` if it does not even split the header.
    fn score(&self) -> Option<(usize, Reverse<usize>, usize)> {
        let header_width = self.table().next().map(|header| header.cells.len()).filter(|&width| width > 1)?;
        let share =
            |width: usize| self.table().filter(|line| line.cells.len() == width).count() * 100 / self.table().count();
        let regularity = share(header_width) + if self.width > 1 { share(self.width) } else { 0 };
        let titles = self.lines.iter().filter(|line| !line.is_blank).count() - self.table().count();
        Some((regularity, Reverse(titles), header_width))
    }
}

impl Dialect {
    /// `usual` is the delimiter that the file's name suggests.
    pub(crate) fn sniff(
        text: &[u8],
        start: usize,
        given: Option<u8>,
        usual: u8,
        wanted: Header,
    ) -> Result<Self, TableError> {
        let sample = |delimiter| {
            let padded = Sample::take(text, start, Separator { delimiter, padded: true }, wanted);
            let is_padded = delimiter != b' ' && padded.width > 1 && padded.table().all(|line| line.is_padded);
            if is_padded && padded.table().next().is_some_and(|first| first.has_padding) {
                return padded;
            }
            Sample::take(text, start, Separator { delimiter, padded: false }, wanted)
        };
        let best = given.map(sample).unwrap_or_else(|| {
            let rank = |sample: &Sample<'_>| {
                let is_usual = sample.separator.delimiter == usual;
                // With nothing to split the header, the delimiter is one that splits nothing else either.
                let is_unused = sample.table().all(|line| line.cells.len() == 1);
                (sample.score(), is_unused, is_usual && (is_unused || usual == b'\t'))
            };
            let [first, others @ ..] = DELIMITERS.map(sample);
            others.into_iter().fold(first, |best, other| if rank(&other) > rank(&best) { other } else { best })
        });
        if best.lines.iter().any(|line| line.cells.len() > MAX_COLUMNS) {
            return Err(TableError::TooManyColumns);
        }

        if let (Header::OnLine(line), None) = (wanted, best.header) {
            return Err(TableError::NoHeaderLine(line.get()));
        }

        let has_header = wanted != Header::None;
        let header = best.header.filter(|_| has_header).map(|at| &best.lines[at]);
        let titles: Vec<String> = match header {
            Some(header) => header.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect(),
            None => vec![String::new(); best.width],
        };
        let names = distinct_names(&titles, titles.len());
        let nearly_typed = names.iter().enumerate().filter(|(column, _)| best.is_nearly_typed(*column));
        Ok(Self {
            nearly_typed: nearly_typed.map(|(_, name)| name.clone()).collect(),
            separator: best.separator,
            named: titles.iter().rposition(|title| !title.is_empty() || !has_header).map_or(0, |last| last + 1),
            names,
            preamble: header.map_or(start, |header| header.end),
            title_lines: best.header.filter(|_| has_header).unwrap_or(0) as u64,
            quotes_mark_text: false,
            header_is_quoted: header.is_none_or(|header| header.is_quoted),
            header_looks_like_data: header.is_some_and(|header| header.filled().all(is_value)),
            has_empty_rows: best.is_standard(text, start),
        })
    }
}

/// Names `count` columns. One with no title is `column_N`, and a repeated title gets `_2`, `_3` and so on.
pub(crate) fn distinct_names(titles: &[String], count: usize) -> Vec<String> {
    let given: HashSet<&String> = titles.iter().collect();
    let (mut taken, mut repeats) = (HashSet::new(), hashbrown::HashMap::<String, usize>::new());
    let name = |at: usize| {
        let title = titles.get(at).filter(|title| !title.is_empty());
        let stem = title.cloned().unwrap_or_else(|| format!("column_{}", at + 1));
        let mut name = stem.clone();
        while (title != Some(&name) && given.contains(&name)) || !taken.insert(name.clone()) {
            let repeat = repeats.entry_ref(&stem).or_insert(1);
            *repeat += 1;
            name = format!("{stem}_{repeat}");
        }
        name
    };
    (0..count).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, delimiter: char, names: &[&str]) {
        let dialect = Dialect::sniff(text.as_bytes(), 0, None, b',', Header::Find).unwrap();
        assert_eq!(dialect.names, names, "{text:?}");
        assert_eq!(char::from(dialect.separator.delimiter), delimiter, "{text:?}");
    }

    #[test]
    fn the_delimiter_is_the_one_that_explains_the_header() {
        check("a;b\n1,5;2,5\n3,5;4,5\n", ';', &["a", "b"]);
        check("net, total;count\n1,5;2\n", ';', &["net, total", "count"]);
        check("a,b\nx;y;z,1\nx;y;z,2\n", ',', &["a", "b"]);
        check("a, \"b, c\"\n1, 2\n", ',', &["a", "b, c"]);
        check("name\nSmith, Jo\nKay, Al\n", '\t', &["name"]);
        check("a,b,c\n1\n2\n3\n", ',', &["a", "b", "c"]);
    }

    #[test]
    fn titles_are_passed_over() {
        check("Sales, by shop\n\nshop;sold;day\nA;1;x\nB;2;y\n", ';', &["shop", "sold", "day"]);
        check("Report,,\nshop,sold,day\nA,1,x\n", ',', &["shop", "sold", "day"]);
        check("sep=;\r\na;b;c\r\nx;y;z\r\n", ';', &["a", "b", "c"]);
        check("By,me\nOn,Monday\n\nland,a,b\nx,1,2\ny,3,4\n", ',', &["land", "a", "b"]);
        check("Harvest\nland,2019,2020\nx,1,2\n", ',', &["land", "2019", "2020"]);
    }

    #[test]
    fn a_short_header_is_no_title() {
        check("a,b\n1,2,3,4\n5,6,7,8\n", ',', &["a", "b"]);
        check("a,b\nr,x,y\ns,x,y\n", ',', &["a", "b"]);
        check(",value\nx,y\n", ',', &["column_1", "value"]);
        check(",,total\nAnn,x,y\nBob,p,q\n", ',', &["column_1", "column_2", "total"]);
        check("id,tags\nfoo,a,b,c\nbar,1,2,3\nbaz,4,5,6\n", ',', &["id", "tags"]);
        check("a,b,c\n1,2,3\n\nw,x,y,z\nq,r,s,t\nq,r,s,t\n", ',', &["a", "b", "c"]);
    }

    #[test]
    fn names_become_distinct_without_displacing_any() {
        check("a,a, a_2 ,,column_4\n", ',', &["a", "a_3", "a_2", "column_4_2", "column_4"]);
    }
}
