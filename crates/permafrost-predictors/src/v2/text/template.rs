//! Numbers printed between fixed pieces: `Clerk#000000951`, UUIDs, hex digests, IP addresses.

use super::cells::{Cells, CellsBuilder};
use super::digits::{ALPHABETS, DIGIT_VALUES, Digits, MAX_DIGITS, NO_DIGIT};
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::numbers;
use crate::v2::plan::Plan;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

const MAX_FIELDS: usize = 16;

struct Template<'a> {
    fields: Vec<Field<'a>>,
    ending: &'a [u8],
}

struct Field<'a> {
    before: &'a [u8],
    alphabet: usize,
    /// Zeros pad the number to this many digits.
    least: usize,
    /// Parsing stops after this many. A block does not hold it.
    most: usize,
}

/// The parts of a block, in their order.
pub(crate) struct Split {
    pub header: Vec<u8>,
    pub fields: Vec<Vec<i64>>,
    /// A flag for each cell that is 1 where the template does not fit, and those cells.
    pub misfits: Option<(Vec<i64>, Cells)>,
}

impl Split {
    pub fn write(&self, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&self.header);
        let flags = self.misfits.as_ref().map(|(flags, _)| flags);
        self.fields.iter().chain(flags).try_for_each(|stream| Plan::default().write(stream, encoder, out))?;
        self.misfits.iter().try_for_each(|(_, cells)| super::write(cells, &[], encoder, out))
    }
}

/// `None` unless one template fits nearly all the cells.
pub(crate) fn split(cells: &Cells) -> Option<Split> {
    let sample: Vec<&[u8]> = spread(cells.len(), 64).into_iter().map(|item| cells.get(item)).collect();
    if sample.len() < 16 {
        return None;
    }
    let fits = |template: &Template| {
        let fitting = || sample.iter().filter(|cell| template.parse(cell, &mut [0; MAX_FIELDS]).is_some());
        (1..=MAX_FIELDS).contains(&template.fields.len()) && fitting().count() * 8 >= sample.len() * 7
    };
    let template = sample[..3].iter().flat_map(|cell| [by_runs(cell, &sample), by_places(cell, &sample)]).find(fits)?;
    let mut fields = vec![Vec::with_capacity(cells.len()); template.fields.len()];
    let (mut flags, mut misfits, mut values) = (vec![0; cells.len()], Vec::new(), [0; MAX_FIELDS]);
    for (cell, flag) in cells.iter().zip(&mut flags) {
        if template.parse(cell, &mut values).is_some() {
            fields.iter_mut().zip(values).for_each(|(field, value)| field.push(value));
        } else {
            *flag = 1;
            misfits.push(cell);
        }
    }
    let header = template.header(misfits.len());
    Some(Split { header, fields, misfits: (!misfits.is_empty()).then(|| (flags, misfits.into_iter().collect())) })
}

/// What follows `piece` in a cell that starts with it. Pieces are short or empty, and a call to `memcmp` takes longest
/// for an empty one.
#[inline]
fn after<'a>(piece: &[u8], cell: &'a [u8]) -> Option<&'a [u8]> {
    let (start, rest) = cell.split_at_checked(piece.len())?;
    start.iter().zip(piece).all(|(a, b)| a == b).then_some(rest)
}

fn runs_of_digits(cell: &[u8]) -> impl Iterator<Item = &[u8]> {
    cell.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
}

/// A decimal field for each run of digits in `model`, as wide as the narrowest like it in the sample.
fn by_runs<'a>(model: &'a [u8], sample: &[&[u8]]) -> Template<'a> {
    let mut template = Template { fields: Vec::new(), ending: &[] };
    for (index, run) in runs_of_digits(model).enumerate().take(2 * MAX_FIELDS + 2) {
        if run[0].is_ascii_digit() {
            let alike = sample.iter().filter_map(|cell| runs_of_digits(cell).nth(index));
            let padded = alike.clone().filter(|run| run[0] == b'0').map(<[u8]>::len).min();
            // A stray zero in front of a number is a misfit, and no rule.
            let is_rule = |&width: &usize| alike.clone().filter(|run| run.len() < width).count() * 16 < sample.len();
            let least = padded.filter(is_rule).unwrap_or(1);
            template.fields.push(Field { before: std::mem::take(&mut template.ending), alphabet: 0, least, most: 18 });
        } else {
            template.ending = run;
        }
    }
    template
}

/// Fields of a fixed width for the places at which sampled cells as long as `model` differ from it.
fn by_places<'a>(model: &'a [u8], sample: &[&[u8]]) -> Template<'a> {
    let alike: Vec<&[u8]> = sample.iter().copied().filter(|cell| cell.len() == model.len()).collect();
    let holds_at = |alphabet: usize, place: usize| {
        alike.iter().filter(|cell| DIGIT_VALUES[alphabet][usize::from(cell[place])] == NO_DIGIT).count() * 16
            < alike.len()
    };
    let (mut fields, mut start, mut place) = (Vec::new(), 0, 0);
    while place < model.len().min(512) {
        let varies = alike.iter().any(|cell| cell[place] != model[place]);
        let reach = |alphabet: usize| (place..model.len()).take(16).take_while(|&at| holds_at(alphabet, at)).count();
        let widths = [2, 1, 0].into_iter().filter(|_| varies).map(|alphabet| (alphabet, reach(alphabet)));
        match widths.max_by_key(|&(_, width)| width) {
            Some((alphabet, width @ 1..)) => {
                fields.push(Field { before: &model[start..place], alphabet, least: width, most: width });
                (start, place) = (place + width, place + width);
            }
            _ => place += 1,
        }
    }
    Template { fields, ending: &model[start..] }
}

impl Template<'_> {
    /// Succeeds only if printing the `values` gives the cell back.
    fn parse(&self, mut cell: &[u8], values: &mut [i64; MAX_FIELDS]) -> Option<()> {
        for (field, value) in self.fields.iter().zip(values) {
            cell = after(field.before, cell)?;
            let (radix, mut length) = (ALPHABETS[field.alphabet].len() as i64, 0);
            let digits = cell.iter().take(field.most).map(|&byte| DIGIT_VALUES[field.alphabet][usize::from(byte)]);
            *value = digits.take_while(|&digit| digit != NO_DIGIT).fold(0, |value: i64, digit| {
                length += 1;
                value.wrapping_mul(radix).wrapping_add(digit.into())
            });
            if length < field.least || (length > field.least && cell[0] == b'0') {
                return None;
            }
            cell = &cell[length..];
        }
        after(self.ending, cell)?.is_empty().then_some(())
    }

    fn header(&self, misfits: usize) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_encoding(Encoding::Template);
        out.put_size(self.fields.len());
        for field in &self.fields {
            out.put_sized(field.before);
            out.put_size(field.alphabet);
            out.put_size(field.least);
        }
        out.put_sized(self.ending);
        out.put_size(misfits);
        out
    }
}

impl Field<'_> {
    fn digits(&self) -> Digits {
        Digits { alphabet: self.alphabet, least: self.least }
    }

    fn print(&self, value: i64, out: &mut Vec<u8>) {
        out.extend_from_slice(self.before);
        self.digits().print(value, out);
    }
}

/// Also gives the first field's numbers, if every cell fits.
pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<(Cells, Option<Vec<i64>>)> {
    let mut fields = Vec::new();
    for _ in 0..reader.size(MAX_FIELDS)? {
        let (before, alphabet, least) = (reader.sized()?, reader.size(2)?, reader.size(MAX_DIGITS)?);
        fields.push(Field { before, alphabet, least, most: MAX_DIGITS });
    }
    let (ending, misfit_count) = (reader.sized()?, reader.size(count)?);
    let (fitting, scope) = (count - misfit_count, if misfit_count == 0 { scope } else { &Scope::default() });
    let (mut streams, mut length) = (Vec::new(), fitting.saturating_mul(ending.len()));
    for field in &fields {
        let stream = numbers::read(reader, fitting, scope)?;
        let bytes = stream
            .iter()
            .fold(0usize, |sum, &value| sum.saturating_add(field.before.len() + field.digits().length(value)));
        // Spending as each field arrives keeps sixteen streams from being held for text that is then refused.
        reader.budget.spend_text(bytes)?;
        length = length.saturating_add(bytes);
        streams.push(stream);
    }
    let flags = if misfit_count == 0 { vec![0; count] } else { numbers::read_detached(reader, count)? };
    ensure(flags.iter().filter(|&&flag| flag != 0).count() == misfit_count, "the misfits are miscounted")?;
    let misfits = super::read_detached(reader, misfit_count)?;
    reader.budget.spend_text(length.saturating_add(misfits.bytes().len()))?;
    let (mut cells, mut fitted) = (CellsBuilder::with_capacity(count, length), 0);
    for (item, flag) in flags.into_iter().enumerate() {
        if flag == 0 {
            fields.iter().zip(&streams).for_each(|(field, stream)| field.print(stream[fitted], &mut cells.data));
            cells.data.extend_from_slice(ending);
            fitted += 1;
        } else {
            cells.data.extend_from_slice(misfits.get(item - fitted));
        }
        cells.end_cell();
    }
    Ok((cells.finish(), streams.into_iter().next().filter(|_| misfit_count == 0)))
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn printed_numbers_come_back_among_misfits(values in any_numbers(), odd in any_cells(), style in 0..4) {
        let print = |value: &i64| match style {
            0 => format!("id-{:05}", value.unsigned_abs() % 1_000_000),
            1 => format!("{}.{}/", *value as u8, *value as u16),
            2 => format!("{value:016x}-{:04x}", *value as u16),
            _ => format!("#{:08X}", *value as u32),
        };
        let printed: Vec<String> = values.iter().copied().chain((1..200).map(|n| n * 0x1_2345_6789_abcd)).map(|n| print(&n)).collect();
        let near_misses = [&b"id-000001"[..], b"id-1", b"01.2/", b"#0000000g"];
        let cells: Cells = printed.iter().map(String::as_bytes).chain(odd.iter().take(2)).chain(near_misses).collect();
        let parts = split(&cells).unwrap();
        assert!(parts.misfits.is_some());
        check_text(&cells, |encoder, out| parts.write(&encoder.detached(), out));
    }
}
