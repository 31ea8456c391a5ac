//! Text patterns: SQL's `LIKE`, and the substring, prefix and suffix tests.

use memchr::memmem::Finder;
use permafrost_model::Lookup;

/// Most cells of ordinary text have any given shorter piece.
const MIN_RARE_BYTES: usize = 2;

/// How letters are folded before they are matched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Case {
    Exact,
    /// One character for one, as `ILIKE` does.
    LowerEachLetter,
    /// Unicode's full mapping, which minds a final sigma, as `icontains` does.
    LowerWholeText,
}

impl Case {
    fn fold(self, text: &str) -> String {
        match self {
            Self::Exact => text.to_owned(),
            Self::LowerEachLetter => text.chars().filter_map(|letter| letter.to_lowercase().next()).collect(),
            Self::LowerWholeText => text.to_lowercase(),
        }
    }
}

/// Segments of fixed length, with any text between them.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    /// Never empty. The first is held to the start of the text, and the last to its end.
    segments: Vec<Segment>,
    case: Case,
}

impl Pattern {
    /// `None` where the pattern ends with its escape character.
    pub fn like(pattern: &str, escape: Option<char>, case: Case) -> Option<Self> {
        let (mut segments, mut pieces) = (Vec::new(), vec![String::new()]);
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape => pieces.last_mut()?.push(characters.next()?),
                '%' => segments.push(Segment::new(&std::mem::replace(&mut pieces, vec![String::new()]), case)),
                '_' => pieces.push(String::new()),
                _ => pieces.last_mut()?.push(character),
            }
        }
        segments.push(Segment::new(&pieces, case));
        Some(Self { segments, case })
    }

    pub fn containing(text: &str, case: Case) -> Self {
        Self { segments: ["", text, ""].map(|piece| Segment::new(&[piece], case)).into(), case }
    }

    pub fn starting_with(text: &str) -> Self {
        Self { segments: [text, ""].map(|piece| Segment::new(&[piece], Case::Exact)).into(), case: Case::Exact }
    }

    pub fn ending_with(text: &str) -> Self {
        Self { segments: ["", text].map(|piece| Segment::new(&[piece], Case::Exact)).into(), case: Case::Exact }
    }

    /// The bytes that every match starts with.
    pub fn prefix(&self) -> &[u8] {
        if self.case == Case::Exact { self.segments[0].head.needle() } else { &[] }
    }

    /// The longest piece that every match has just so, if it may lie anywhere and is long enough to be rare.
    pub fn inner_piece(&self) -> Option<&Finder<'static>> {
        let inner = self.segments.get(1..self.segments.len() - 1)?;
        let longest = inner.iter().map(|segment| &segment.head).max_by_key(|head| head.needle().len())?;
        (self.case == Case::Exact && longest.needle().len() >= MIN_RARE_BYTES).then_some(longest)
    }

    /// What every match has, for an index to seek.
    pub fn lookup(&self) -> Lookup {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let pieces = self.segments.iter().map(|segment| text(segment.head.needle())).collect();
        match self.case {
            _ if !self.prefix().is_empty() => Lookup::Prefix(text(self.prefix())),
            Case::Exact => Lookup::Contains(pieces),
            Case::LowerEachLetter | Case::LowerWholeText => Lookup::ContainsLowered(pieces),
        }
    }

    /// Tests UTF-8 text. `scratch` saves an allocation for each cell.
    pub fn matches(&self, text: &[u8], scratch: &mut Vec<u8>) -> bool {
        if self.case == Case::Exact {
            return self.matches_folded(text).is_some();
        }
        if text.is_ascii() {
            scratch.clear();
            scratch.extend(text.iter().map(u8::to_ascii_lowercase));
        } else {
            *scratch = self.case.fold(&String::from_utf8_lossy(text)).into_bytes();
        }
        self.matches_folded(scratch).is_some()
    }

    /// The earliest place for each segment leaves the most room for the rest, so nothing is tried twice.
    fn matches_folded(&self, text: &[u8]) -> Option<()> {
        let (first, others) = self.segments.split_first()?;
        let rest = first.strip_start(text)?;
        let Some((last, middle)) = others.split_last() else { return rest.is_empty().then_some(()) };
        middle.iter().try_fold(last.strip_end(rest)?, |rest, segment| segment.skip_past(rest)).map(drop)
    }
}

/// Pieces of text with any one character between each two.
#[derive(Clone, Debug)]
struct Segment {
    head: Finder<'static>,
    tail: Vec<Vec<u8>>,
}

impl Segment {
    fn new(pieces: &[impl AsRef<str>], case: Case) -> Self {
        let mut pieces = pieces.iter().map(|piece| case.fold(piece.as_ref()).into_bytes());
        Self { head: Finder::new(&pieces.next().unwrap_or_default()).into_owned(), tail: pieces.collect() }
    }

    fn strip_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let rest = text.strip_prefix(self.head.needle())?;
        self.tail.iter().try_fold(rest, |rest, piece| without_first_character(rest)?.strip_prefix(piece.as_slice()))
    }

    fn strip_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let strip = |rest: &'a [u8], piece: &Vec<u8>| without_last_character(rest.strip_suffix(piece.as_slice())?);
        self.tail.iter().try_rfold(text, strip)?.strip_suffix(self.head.needle())
    }

    /// What follows the segment's first occurrence.
    fn skip_past<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.head.find(text)?..];
            match self.strip_start(text) {
                Some(rest) => return Some(rest),
                None => text = without_first_character(text)?,
            }
        }
    }
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xC0 != 0x80
}

fn without_first_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    Some(&rest[rest.iter().position(starts_character).unwrap_or(rest.len())..])
}

fn without_last_character(text: &[u8]) -> Option<&[u8]> {
    Some(&text[..text.iter().rposition(starts_character)?])
}
