//! The trigram index: for every three UTF-16 code units in a row, with ASCII in lower case, the rows that have them.

use arrow_array::StringArray;
use hashbrown::HashMap;

use super::postings::{PLAIN, Postings, PostingsBuilder, plain_section};
use crate::error::Parsed;
use crate::layout::wire::put_varint;

pub type Gram = [u16; 3];

/// The two letters beyond ASCII whose lower case starts with an ASCII one: the Kelvin sign and the dotted I.
const LOWERS_TO_ASCII: [(u8, u16); 2] = [(b'k', 0x212A), (b'i', 0x0130)];

fn grams(text: &str) -> impl Iterator<Item = Gram> {
    let folded =
        text.encode_utf16().map(|unit| u8::try_from(unit).map_or(unit, |byte| byte.to_ascii_lowercase().into()));
    let windows = folded.scan([0; 3], |gram, unit| {
        *gram = [gram[1], gram[2], unit];
        Some(*gram)
    });
    windows.skip(2)
}

#[derive(Default)]
pub struct TrigramBuilder(HashMap<Gram, PostingsBuilder>);

impl TrigramBuilder {
    pub fn add(&mut self, cells: &StringArray, first_row: u64) {
        for (row, cell) in (first_row..).zip(cells) {
            grams(cell.unwrap_or_default()).for_each(|gram| self.0.entry(gram).or_default().push(row));
        }
    }

    pub fn into_payload(self) -> Vec<u8> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|(gram, _)| *gram);
        let mut payload = vec![PLAIN];
        put_varint(&mut payload, entries.len() as u64);
        for (gram, rows) in entries {
            payload.extend(gram.map(u16::to_le_bytes).as_flattened());
            rows.put(&mut payload);
        }
        payload
    }
}

/// What a row must have: one gram of each list.
pub struct Query(Vec<Vec<Gram>>);

impl Query {
    /// `None` where the pieces are too short to have a gram.
    pub fn exact(pieces: &[String]) -> Option<Self> {
        Self::new(pieces.iter().flat_map(|piece| grams(piece)).map(|gram| vec![gram]).collect())
    }

    /// For text that holds the pieces once it is in lower case. Only grams of ASCII, which the index folds, count.
    pub fn lowered(pieces: &[String]) -> Option<Self> {
        let ascii = pieces.iter().flat_map(|piece| grams(piece)).filter(|gram| gram.iter().all(|unit| *unit < 0x80));
        let spellings = |unit: u16| {
            let others = LOWERS_TO_ASCII.into_iter().filter(move |(lower, _)| unit == u16::from(*lower));
            others.map(|(_, other)| other).chain([unit])
        };
        let variants = |[a, b, c]: Gram| {
            spellings(a).flat_map(|a| spellings(b).flat_map(move |b| spellings(c).map(move |c| [a, b, c]))).collect()
        };
        Self::new(ascii.map(variants).collect())
    }

    fn new(mut lists: Vec<Vec<Gram>>) -> Option<Self> {
        lists.sort_unstable();
        lists.dedup();
        (!lists.is_empty()).then_some(Self(lists))
    }

    /// The rows that may match, ascending.
    pub fn rows(&self, payload: &[u8]) -> Parsed<Vec<u64>> {
        let index = parse(payload)?;
        let mut found: Option<Vec<u64>> = None;
        for list in &self.0 {
            let mut rows = Vec::new();
            for row in list.iter().filter_map(|gram| index.get(gram)).flat_map(|postings| postings.rows()) {
                let row = row?;
                if found.as_ref().is_none_or(|found| found.binary_search(&row).is_ok()) {
                    rows.push(row);
                }
            }
            rows.sort_unstable();
            found = Some(rows);
        }
        Ok(found.unwrap_or_default())
    }
}

fn parse(payload: &[u8]) -> Parsed<HashMap<Gram, Postings<'_>>> {
    let (mut cursor, mut index) = (plain_section(payload)?, HashMap::new());
    for _ in 0..cursor.count()? {
        let gram = [cursor.array()?, cursor.array()?, cursor.array()?].map(u16::from_le_bytes);
        index.insert(gram, Postings::read(&mut cursor, None)?);
    }
    cursor.finish().map(|()| index)
}
