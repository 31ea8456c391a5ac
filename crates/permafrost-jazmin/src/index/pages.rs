//! The pages of a sorted index: ascending keys, each with its rows.

use super::postings::{PLAIN, Postings, PostingsBuilder};
use crate::error::{Malformed, Parsed, ensure};
use crate::layout::catalog::Kind;
use crate::layout::wire::{Cursor, put_prefixed, put_varint};
use crate::values::key::KeyForm;

/// The first byte of a page in the form of `index-deltas`.
const DELTAS: u8 = 1;

/// How pages hold their entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PageForm {
    /// Each entry in full, which every JAZMIN 1.0 reader understands.
    #[default]
    Plain,
    /// As differences from the entry before: smaller, but it needs the reader feature `index-deltas`.
    Deltas,
}

/// Hands each entry to `visit` until that returns false. `newest` is the latest form that the file announces.
pub fn scan(
    page: &[u8],
    kind: Kind,
    entries: u32,
    newest: PageForm,
    mut visit: impl FnMut(&KeyForm<'_>, Postings<'_>) -> Parsed<bool>,
) -> Parsed<()> {
    let mut cursor = Cursor(page);
    let has_deltas = match (cursor.byte()?, newest) {
        (PLAIN, _) => false,
        (DELTAS, PageForm::Deltas) => true,
        _ => return Err(Malformed("an index page has an encoding that the file does not announce")),
    };
    ensure(cursor.varint()? == u64::from(entries), "an index page has another number of entries than its directory")?;
    let (mut text, mut number, mut first_row) = (Vec::new(), None::<i64>, 0);
    for _ in 0..entries {
        let key = match (kind, number) {
            (Kind::String, _) if has_deltas => {
                let shared = usize::try_from(cursor.varint()?).ok().filter(|&shared| shared <= text.len());
                text.truncate(shared.ok_or(Malformed("an index key shares more than there is"))?);
                text.extend_from_slice(cursor.prefixed()?);
                KeyForm::Text(text.as_slice().into())
            }
            (_, Some(previous)) if has_deltas => {
                let next = previous.checked_add_unsigned(cursor.varint()?).filter(|next| *next > previous);
                KeyForm::Int(next.ok_or(Malformed("index keys do not ascend"))?)
            }
            _ => KeyForm::read(kind, &mut cursor)?,
        };
        if let KeyForm::Int(value) = key {
            number = Some(value);
        }
        let postings = Postings::read(&mut cursor, has_deltas.then_some(first_row))?;
        first_row = postings.first;
        if !visit(&key, postings)? {
            return Ok(());
        }
    }
    cursor.finish()
}

/// A page that is being filled.
#[derive(Default)]
pub struct PageBuilder {
    pub first_key: Vec<u8>,
    pub entries: u32,
    /// Pages of either form end where the plain form is full, so that a lookup decodes as many entries.
    plain: Vec<u8>,
    deltas: Vec<u8>,
    previous: Option<(KeyForm<'static>, u64)>,
}

impl PageBuilder {
    pub fn push(&mut self, key: KeyForm<'static>, rows: &PostingsBuilder, form: PageForm) {
        if self.entries == 0 {
            self.first_key = key.to_bytes();
        }
        self.entries += 1;
        key.put(&mut self.plain);
        rows.put(&mut self.plain);
        if form == PageForm::Plain {
            return;
        }
        let (previous, previous_first) = self.previous.take().unzip();
        match (&key, previous) {
            (KeyForm::Int(value), Some(KeyForm::Int(previous))) => {
                put_varint(&mut self.deltas, value.abs_diff(previous))
            }
            (KeyForm::Text(text), previous) => {
                let previous = previous.map(|key| key.to_bytes()).unwrap_or_default();
                let shared = text.iter().zip(previous).take_while(|(a, b)| *a == b).count();
                put_varint(&mut self.deltas, shared as u64);
                put_prefixed(&mut self.deltas, &text[shared..]);
            }
            _ => key.put(&mut self.deltas),
        }
        rows.put_after(previous_first.unwrap_or(0), &mut self.deltas);
        self.previous = Some((key, rows.first));
    }

    pub fn plain_bytes(&self) -> usize {
        self.plain.len()
    }

    pub fn to_payload(&self, form: PageForm) -> Vec<u8> {
        let (encoding, body) = if form == PageForm::Deltas { (DELTAS, &self.deltas) } else { (PLAIN, &self.plain) };
        let mut payload = vec![encoding];
        put_varint(&mut payload, self.entries.into());
        payload.extend_from_slice(body);
        payload
    }
}
