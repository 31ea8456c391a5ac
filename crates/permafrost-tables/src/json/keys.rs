//! Which of the records' keys become columns.

use std::collections::HashSet;

use super::frames::Arrangement;
use super::tape::Tape;
use crate::cell::Syntax;
use crate::cell::quoting::unquote;

/// The column that holds, as one JSON object, the members whose keys are data.
pub(crate) const OTHER: &str = "_other";
/// The column that holds the lines that are no JSON object.
pub const UNPARSED: &str = "_unparsed";

/// A table may always have this many keys as columns.
pub(crate) const MIN_KEY_LIMIT: usize = 1_000;
const SAMPLE_RECORDS: usize = 1_000;
/// Ends the sample early, so that its tokens take some tens of megabytes at most.
const SAMPLE_VALUES: usize = 4 << 20;
/// Bounds the memory for counting. A key that most records have is met before this many others.
const MAX_COUNTED_KEYS: usize = 4 * crate::limits::MAX_COLUMNS;

/// Fixed by a table's first records, so that it is the same for every chunk.
#[derive(Clone, Debug)]
pub(crate) struct KeyPlan {
    /// With more distinct keys than this, the keys are data.
    pub(crate) limit: usize,
    /// The keys that stay columns even then.
    pub(crate) steady: HashSet<String>,
}

impl KeyPlan {
    /// The `columns` that the table has already stay columns.
    pub(crate) fn sniff(text: &[u8], start: usize, arrangement: Arrangement, columns: &HashSet<String>) -> Self {
        let end = arrangement.record_ends(text, start).nth(SAMPLE_RECORDS).unwrap_or(text.len());
        let end = memchr::memchr_iter(b',', &text[..end]).nth(SAMPLE_VALUES).unwrap_or(end);
        let mut tape = Tape::new(text);
        let (mut lines, _) = tape.read_records(start..end, arrangement);
        lines.retain(|line| line.is_object);
        let mut counts = hashbrown::HashMap::<&[u8], usize>::new();
        for (key, _) in lines.iter().flat_map(|line| tape.members(line.token)) {
            if counts.len() < MAX_COUNTED_KEYS || counts.contains_key(key.of(text)) {
                *counts.entry(key.of(text)).or_default() += 1;
            }
        }
        counts.retain(|_, count| *count * 10 >= lines.len() && *count >= lines.len().min(2));
        let limit = MIN_KEY_LIMIT.max(counts.len() * 2).min(crate::limits::MAX_COLUMNS);
        let mut steady =
            if counts.len() > limit { HashSet::new() } else { counts.keys().map(|key| column_name(key)).collect() };
        steady.extend(columns.iter().cloned());
        Self { limit, steady }
    }

    /// For a table whose keys are already known to be data.
    pub(crate) fn folding_all_but(steady: HashSet<String>) -> Self {
        Self { limit: MIN_KEY_LIMIT.max(steady.len() * 2), steady }
    }

    /// Whether a column stays one when keys are data.
    pub(crate) fn keeps(&self, name: &str) -> bool {
        name == UNPARSED || self.steady.contains(name)
    }
}

/// The text of a quoted key.
pub(super) fn field_name(key: &[u8]) -> String {
    let text = unquote(key, Syntax::Json).map_or(key.into(), |key| key.text);
    String::from_utf8_lossy(&text).into_owned()
}

/// The same, kept clear of the names that the reader's own columns take.
pub(super) fn column_name(key: &[u8]) -> String {
    let name = field_name(key);
    if [OTHER, UNPARSED].contains(&name.trim_end_matches('_')) { name + "_" } else { name }
}
