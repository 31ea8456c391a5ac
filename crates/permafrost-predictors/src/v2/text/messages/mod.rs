//! Messages as templates and numbers: `Got task 17` is the template `Got task #` and a 17.
//!
//! Numbers are grouped by the text before them, so that a counter is one smooth stream whichever messages mention it.

mod scan;
mod slots;

use hashbrown::{HashMap, HashSet};
use permafrost_model::Level;

use self::scan::scan;
use self::slots::{MARKER, Slot, Templates};
use super::cells::{Cells, CellsBuilder};
use super::dictionary;
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::estimate::spread;
use crate::v2::limits::MAX_TEXT_BYTES;
use crate::v2::numbers;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// A group with fewer numbers would not repay a stream's header, and shares one with the others like it.
const MIN_STREAM_LEN: usize = 32;
/// Fewer or shorter cells have too little to gain.
const MIN_CELLS: usize = 64;
const MIN_MEAN_BYTES: usize = 16;
/// The cells that are looked at before any are encoded.
const GLANCE_CELLS: usize = 256;
/// Both ways are tried on this share of the text, within these sizes.
const TRIAL_SHARE: usize = 16;
const TRIAL_BYTES: std::ops::RangeInclusive<usize> = 1 << 16..=1 << 19;

/// The parts of a block, in their order.
pub(crate) struct Split {
    pub header: Vec<u8>,
    pub codes: Vec<i64>,
    pub templates: Cells,
    pub streams: Vec<Vec<i64>>,
}

/// `None` unless a sample gets shorter this way. It does not where the same long ids recur in many places.
pub(crate) fn split_if_shorter(cells: &Cells, level: Level) -> Option<Split> {
    let length = cells.bytes().len();
    let may_pay = level != Level::Fast && cells.len() >= MIN_CELLS && length >= cells.len() * MIN_MEAN_BYTES;
    (may_pay && has_few_templates(cells)).then_some(())?;
    let sample = cells.sample((length / TRIAL_SHARE).clamp(*TRIAL_BYTES.start(), *TRIAL_BYTES.end()));
    let (encoder, mut whole, mut apart) = (Encoder::new(Level::Default), Vec::new(), Vec::new());
    match dictionary::split(&sample, encoder.level) {
        Some((header, codes, templates)) => {
            Split { header, codes, templates, streams: Vec::new() }.write(&encoder, &mut whole)
        }
        None => super::write(&sample, &[], &encoder, &mut whole),
    }
    .ok()?;
    split(&sample)?.write(&encoder, &mut apart).ok()?;
    (apart.len() * 20 < whole.len() * 19).then(|| split(cells))?
}

/// Whether the cells are phrases that differ mostly in their numbers.
fn has_few_templates(cells: &Cells) -> bool {
    let glance: HashSet<&[u8]> = spread(cells.len(), GLANCE_CELLS).into_iter().map(|item| cells.get(item)).collect();
    let phrases = glance.iter().filter(|cell| memchr::memchr(b' ', cell).is_some()).count();
    let template = |cell: &&[u8]| {
        let mut template = Vec::new();
        scan(cell, &mut template, &mut Vec::new());
        template
    };
    phrases * 2 > glance.len() && glance.iter().map(template).collect::<HashSet<_>>().len() * 4 <= glance.len() * 3
}

/// `None` if a cell holds the marker, as no UTF-8 does, or if the templates could outgrow an array.
fn split(cells: &Cells) -> Option<Split> {
    (cells.bytes().len() <= MAX_TEXT_BYTES / 2 && memchr::memchr(MARKER, cells.bytes()).is_none()).then_some(())?;
    let (mut known, mut list) = (HashMap::<Vec<u8>, i64>::new(), CellsBuilder::with_capacity(0, 0));
    let (mut codes, mut values, mut template) = (Vec::with_capacity(cells.len()), Vec::new(), Vec::new());
    for cell in cells.iter() {
        template.clear();
        scan(cell, &mut template, &mut values);
        let next = known.len() as i64;
        codes.push(*known.entry_ref(&template[..]).or_insert_with(|| {
            list.data.extend_from_slice(&template);
            list.end_cell();
            next
        }));
    }
    let list = list.finish();
    let templates = Templates::parse(&list).ok()?;
    let sizes = templates.group_sizes(&codes);
    let mut groups: Vec<Vec<i64>> = sizes.into_iter().map(Vec::with_capacity).collect();
    let slots = codes.iter().flat_map(|&code| templates.get(code).0);
    let slot_groups =
        slots.filter_map(|(_, slot)| if let Slot::Number { group, .. } = slot { Some(*group) } else { None });
    slot_groups.zip(values).for_each(|(group, value)| groups[group].push(value));
    let (large, small): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.len() >= MIN_STREAM_LEN);
    let mut header = Vec::new();
    header.put_encoding(Encoding::Messages);
    header.put_size(list.len());
    let streams = [small.concat()].into_iter().chain(large).collect();
    Some(Split { header, codes, templates: list.clone(), streams })
}

impl Split {
    fn write(&self, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&self.header);
        numbers::write(&self.codes, encoder, out)?;
        super::write(&self.templates, &[], encoder, out)?;
        self.streams.iter().try_for_each(|stream| numbers::write(stream, &encoder.detached(), out))
    }
}

/// Also gives each cell's template's code.
pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<(Cells, Vec<i64>)> {
    /// Text is paid for in steps of this size, since its length is known only once it is printed.
    const STEP_BYTES: usize = 1 << 16;
    let size = reader.size(count)?;
    let (codes, list) = (numbers::read(reader, count, scope)?, super::read_detached(reader, size)?);
    ensure(codes.iter().all(|&code| (code as u64) < size as u64), "a code is out of range")?;
    let templates = Templates::parse(&list)?;
    let sizes = templates.group_sizes(&codes);
    let mut values = numbers::read_detached(reader, sizes.iter().filter(|&&size| size < MIN_STREAM_LEN).sum())?;
    // Where each group's next number is.
    let (mut places, mut shared) = (Vec::with_capacity(sizes.len()), 0);
    for size in sizes {
        if size < MIN_STREAM_LEN {
            places.push(shared);
            shared += size;
        } else {
            places.push(values.len());
            values.extend(numbers::read_detached(reader, size)?);
        }
    }
    let (mut cells, mut printed, mut paid) = (CellsBuilder::with_capacity(count, 0), Vec::new(), 0);
    for &code in &codes {
        let (slots, ending) = templates.get(code);
        printed.clear();
        for (before, slot) in slots {
            cells.data.extend_from_slice(before);
            match *slot {
                Slot::Number { digits, group } => {
                    let start = cells.data.len();
                    digits.print(values[places[group]], &mut cells.data);
                    places[group] += 1;
                    printed.push(start..cells.data.len());
                }
                Slot::Repeat { back } => cells.data.extend_from_within(printed[printed.len() - back].clone()),
            }
        }
        cells.data.extend_from_slice(ending);
        if cells.data.len() - paid >= STEP_BYTES {
            ensure(cells.data.len() <= MAX_TEXT_BYTES - STEP_BYTES, "the messages are too long")?;
            reader.budget.spend_text(cells.data.len() - std::mem::replace(&mut paid, cells.data.len()))?;
        }
        cells.end_cell();
    }
    reader.budget.spend_text(cells.data.len() - paid)?;
    Ok((cells.finish(), codes))
}

#[cfg(test)]
crate::v2::testing::property! {
    200,
    fn any_messages_come_back(
        messages in proptest::collection::vec("([ :x-]|0x|0|00|1234|9{5,22}|[0-9]{1,4}|[0-9a-f]{4,20}|[0-9A-F]{8}|é){0,9}", 1..12),
        copies in 1..40usize,
    ) {
        let cells: Cells = messages.iter().cycle().take(messages.len() * copies).map(String::as_bytes).collect();
        check_text(&cells, |encoder, out| split(&cells).unwrap().write(encoder, out));
    }
}

#[cfg(test)]
mod choice_tests {
    use super::*;

    fn choice(message: impl Fn(u64) -> String) -> Option<Split> {
        let messages: Vec<String> = (0..2000).map(message).collect();
        split_if_shorter(&messages.iter().map(String::as_bytes).collect(), Level::Default)
    }

    #[test]
    fn a_counter_is_one_stream_across_templates() {
        let split =
            choice(|row| format!("{} the run of task {}", ["Began", "Ended"][row as usize % 2], 100 + row)).unwrap();
        assert_eq!(split.templates.len(), 2);
        assert_eq!(split.streams, [Vec::new(), Vec::from_iter(100..2100)]);
    }

    #[test]
    fn ids_that_recur_in_many_places_stay_text() {
        let id = |row: u64| (row / 8).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let scrambled = |row| (id(row) ^ (id(row) >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 4;
        assert!(
            choice(|row| format!("Sent a block to {} {}", char::from(b'g' + row as u8 % 8), scrambled(row))).is_none()
        );
    }
}
