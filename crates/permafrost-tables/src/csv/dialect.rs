//! Finds a file's delimiter, its header and any title above it, from its first lines.

use std::collections::HashSet;

use super::records::Separator;
use super::sample::{Sample, is_value};
use crate::Header;
use crate::error::TableError;
use crate::limits::MAX_COLUMNS;

/// On equal evidence the earlier wins, since commas occur inside cells more often than the others do.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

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
