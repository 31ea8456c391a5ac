//! A column's cells as fixed-size slots. A value that repeats is printed once and its slot copied.

use std::ops::Range;

use arrow_array::{Array, StringArray};
use arrow_buffer::BooleanBuffer;
use arrow_buffer::bit_iterator::BitIndexIterator;
use permafrost_model::bounds;

use super::grid::SHORT_COPY;
use crate::cell::{plain, short};
use crate::column::printer::{Printer, Values};
use crate::limits::MAX_PRINTED_BYTES;

/// A cell's text with the delimiter before it, and in the last byte its length; or where longer text is found.
pub(super) type Slot = [u8; SLOT];
pub(super) const SLOT: usize = 16;
/// A slot in the making. It stays in registers, since reading back whole what was just written in parts is slow.
type SlotBits = u128;
/// In place of a length: the text is in a buffer that the slot names.
pub(super) const LONG: u8 = 0xFF;
/// The buffer of the part being printed. Each column has another: its table's, or its own text.
pub(super) const SPILL: u32 = u32::MAX;
const TOP_BYTE: u64 = 0xFF << 56;
/// Short numbers are printed so many at once.
const SHORT_RUN: usize = 64;

/// What a slot says of text that lies in a buffer.
pub(super) struct Long {
    pub(super) start: u32,
    pub(super) length: u32,
    pub(super) buffer: u32,
    /// The delimiter and the opening quote, as far as the buffer lacks them.
    pub(super) opening: [u8; 2],
    pub(super) opening_length: u8,
    pub(super) closing_quotes: u8,
}

impl Long {
    #[inline(always)]
    fn bare(start: usize, length: usize, buffer: u32) -> Self {
        Self {
            start: start as u32,
            length: length as u32,
            buffer,
            opening: [0; 2],
            opening_length: 0,
            closing_quotes: 0,
        }
    }

    #[inline(always)]
    fn into_bits(self) -> SlotBits {
        let place = u64::from(self.start) | (u64::from(self.length) << 32);
        let around = [self.opening[0], self.opening[1], self.opening_length | (self.closing_quotes << 2), LONG];
        let rest = u64::from(self.buffer) | (u64::from(u32::from_le_bytes(around)) << 32);
        u128::from(place) | (u128::from(rest) << 64)
    }

    #[inline(always)]
    pub(super) fn of(slot: &Slot) -> Self {
        let word = |at: usize| u32::from_le_bytes(slot.as_chunks().0[at]);
        Self {
            start: word(0),
            length: word(1),
            buffer: word(2),
            opening: [slot[12], slot[13]],
            opening_length: slot[14] & 3,
            closing_quotes: (slot[14] >> 2) & 1,
        }
    }
}

pub(super) struct GridColumn {
    pub(super) printer: Printer,
    position: usize,
    null_rows: Option<BooleanBuffer>,
    /// The delimiter, in all columns but the first.
    lead: Option<u8>,
    table: Option<Table>,
    numbers: NumberSize,
}

/// What nearly all of a column's plain numbers are.
#[derive(Clone, Copy)]
enum NumberSize {
    /// [Small integers](plain::small_integer).
    Small,
    /// Of up to eight characters.
    Short {
        scale: u32,
        min_places: u32,
    },
    Any,
}

impl NumberSize {
    fn of(printer: &Printer) -> Self {
        let (Values::Scaled(values, scale), Some(min_places)) = (&printer.values, printer.plain_rule()) else {
            return Self::Any;
        };
        let sample = || values.iter().step_by(values.len() / 32 + 1);
        let scale = *scale as u32;
        if (scale, min_places) == (0, 0) && sample().all(|&value| plain::small_integer(value).is_some()) {
            return Self::Small;
        }
        let has_room = (min_places..=short::MAX_SCALE).contains(&scale);
        let is_short =
            has_room && sample().filter(|&&value| !short::fits(value, scale)).count() * 8 <= sample().count();
        if is_short { Self::Short { scale, min_places } } else { Self::Any }
    }
}

/// A slot for each integer from `first` on.
#[derive(Default)]
pub(super) struct Table {
    first: i64,
    slots: Vec<Slot>,
    pub(super) bytes: Vec<u8>,
}

/// Makes a slot of what `print` appends to `buffer`, and leaves it there only if it is long.
#[inline]
fn make_slot(buffer: &mut Vec<u8>, name: u32, lead: Option<u8>, print: impl FnOnce(&mut Vec<u8>)) -> SlotBits {
    let start = buffer.len();
    if start > MAX_PRINTED_BYTES {
        return 0;
    }
    buffer.extend(lead);
    print(buffer);
    let length = buffer.len() - start;
    if length >= SLOT {
        return Long::bare(start, length, name).into_bits();
    }
    buffer.extend_from_slice(&[0; SLOT]);
    let text = buffer[start..].first_chunk().map_or(0, |text| u128::from_le_bytes(*text));
    buffer.truncate(start);
    with_length(text, length)
}

#[inline(always)]
fn with_length(text: u128, length: usize) -> SlotBits {
    (text & (u128::MAX >> 8)) | ((length as u128) << 120)
}

impl Table {
    pub(super) fn new(integers: Range<i64>, name: usize, lead: Option<u8>, print: impl Fn(i64, &mut Vec<u8>)) -> Self {
        let (first, mut bytes) = (integers.start, Vec::new());
        let slots = integers.map(|integer| make_slot(&mut bytes, name as u32, lead, |out| print(integer, out)));
        let mut slots = Vec::from_iter(slots.map(SlotBits::to_le_bytes));
        // Joining slots is quickest where each column's are all of one kind.
        if slots.iter().filter(|slot| slot[SLOT - 1] == LONG).count() * 8 > slots.len() {
            for slot in slots.iter_mut().filter(|slot| slot[SLOT - 1] != LONG) {
                let long = Long::bare(bytes.len(), slot[SLOT - 1].into(), name as u32);
                bytes.extend_from_slice(slot);
                *slot = long.into_bits().to_le_bytes();
            }
        }
        bytes.extend_from_slice(&[0; SHORT_COPY]);
        Self { first, slots, bytes }
    }

    /// The value under a null may be anything.
    #[inline]
    pub(super) fn slot(&self, integer: i64) -> Slot {
        self.slots.get(integer.wrapping_sub(self.first) as usize).copied().unwrap_or_default()
    }
}

impl GridColumn {
    pub(super) fn new(printer: Printer, position: usize, delimiter: u8) -> Self {
        let lead = (position > 0).then_some(delimiter);
        let integers = match &printer.values {
            Values::Dictionary(_, entries) => Some(0..entries.len() as i64),
            Values::Scaled(_, 0) if printer.plain_rule() == Some(0) => None,
            Values::Scaled(values, _) | Values::Days(values) | Values::Ticks(values, _) => {
                narrow_range(values, &printer)
            }
            _ => None,
        };
        let table = integers
            .map(|integers| Table::new(integers, position, lead, |integer, out| printer.print_by_rule(integer, out)));
        let numbers = NumberSize::of(&printer);
        Self { null_rows: printer.nulls.as_ref().map(|nulls| !nulls.inner()), printer, position, lead, table, numbers }
    }

    /// Where the text of its long slots lies.
    pub(super) fn buffer(&self) -> &[u8] {
        match (&self.table, &self.printer.values) {
            (Some(table), _) => &table.bytes,
            (None, Values::Text(text)) => text.value_data(),
            _ => &[],
        }
    }

    /// The slot of a number that the quick ways decline.
    #[inline(never)]
    fn other_number(&self, value: i64, spill: &mut Vec<u8>) -> SlotBits {
        make_slot(spill, SPILL, self.lead, |out| self.printer.print_by_rule(value, out))
    }

    fn fill_small<'a>(&self, slots: impl Iterator<Item = &'a mut Slot>, values: &[i64], spill: &mut Vec<u8>) {
        let (shift, lead) = self.lead.map_or((0, 0), |lead| (8, u64::from(lead) | (1 << 56)));
        for (slot, &value) in slots.zip(values) {
            let bits = match plain::small_integer(value) {
                // Only the top byte of the upper half counts, which is the length.
                Some(text) => u128::from((text << shift) | lead) | (u128::from(text + (lead & TOP_BYTE)) << 64),
                None => self.other_number(value, spill),
            };
            *slot = bits.to_le_bytes();
        }
    }

    fn fill_short<'a>(
        &self,
        mut slots: impl Iterator<Item = &'a mut Slot>,
        values: &[i64],
        (scale, min_places): (u32, u32),
        spill: &mut Vec<u8>,
    ) {
        let lead_length = u8::from(self.lead.is_some());
        let lead = self.lead.unwrap_or(0);
        let mut texts = [0; SHORT_RUN];
        let mut lengths = [0; SHORT_RUN];
        for values in values.chunks(SHORT_RUN) {
            short::print_all(values, scale, min_places, &mut texts, &mut lengths);
            for (((value, text), &length), slot) in values.iter().zip(&texts).zip(&lengths).zip(&mut slots) {
                slot[0] = lead;
                slot[lead_length.into()..][..8].copy_from_slice(&text.to_le_bytes());
                slot[SLOT - 1] = length + lead_length;
                if length == short::DECLINED {
                    *slot = self.other_number(*value, spill).to_le_bytes();
                }
            }
        }
    }

    /// Text that needs no escapes stays where it is until it is joined.
    fn fill_text<'a>(
        &self,
        slots: impl Iterator<Item = &'a mut Slot>,
        rows: Range<usize>,
        text: &StringArray,
        spill: &mut Vec<u8>,
    ) {
        let opening = [self.lead.unwrap_or(b'"'), b'"'];
        let (offsets, bytes) = (&text.value_offsets()[rows.start..], text.value_data());
        for ((slot, row), ends) in slots.zip(rows).zip(offsets.windows(2)) {
            let cell = ends[0] as usize..ends[1] as usize;
            let bits = match self.printer.plain_quotes(&bytes[cell.clone()]) {
                Some(quotes) => Long {
                    opening,
                    opening_length: u8::from(self.lead.is_some()) + quotes as u8,
                    closing_quotes: quotes as u8,
                    ..Long::bare(cell.start, cell.len(), self.position as u32)
                }
                .into_bits(),
                None => make_slot(spill, SPILL, self.lead, |out| self.printer.print(row, out)),
            };
            *slot = bits.to_le_bytes();
        }
    }

    #[inline(always)]
    fn number_slot(&self, digits: i64, scale: u32, min_places: u32) -> Option<SlotBits> {
        let (text, length) = plain::print(digits, scale, min_places)?;
        let (text, length) = self.lead.map_or((text, length), |lead| ((text << 8) | u128::from(lead), length + 1));
        Some(with_length(text, length))
    }

    /// Fills the slot at `place` in each row of `stride` slots.
    #[inline(never)]
    pub(super) fn fill(
        &self,
        rows: Range<usize>,
        slots: &mut [Slot],
        place: usize,
        stride: usize,
        spill: &mut Vec<u8>,
        recent: &mut Recent,
    ) {
        let printer = &self.printer;
        let targets = slots.chunks_exact_mut(stride).map(move |row| &mut row[place]);
        match (&printer.values, &self.table, printer.plain_rule()) {
            (Values::Dictionary(keys, _), Some(table), _) => {
                targets.zip(&keys[rows.clone()]).for_each(|(slot, &key)| *slot = table.slot(key.into()));
            }
            (Values::Scaled(values, _) | Values::Days(values) | Values::Ticks(values, _), Some(table), _) => {
                targets.zip(&values[rows.clone()]).for_each(|(slot, &value)| *slot = table.slot(value));
            }
            (Values::Scaled(values, _), ..) if let NumberSize::Small = self.numbers => {
                self.fill_small(targets, &values[rows.clone()], spill);
            }
            (Values::Scaled(values, _), ..) if let NumberSize::Short { scale, min_places } = self.numbers => {
                self.fill_short(targets, &values[rows.clone()], (scale, min_places), spill);
            }
            (Values::Text(text), ..) => self.fill_text(targets, rows.clone(), text, spill),
            (Values::Scaled(values, _) | Values::Days(values) | Values::Ticks(values, _), None, rule) => {
                let scale = if let Values::Scaled(_, scale) = printer.values { Some(scale as u32) } else { None };
                recent.fill(targets, values[rows.clone()].iter().copied(), |value| {
                    let quick =
                        scale.zip(rule).and_then(|(scale, min_places)| self.number_slot(value, scale, min_places));
                    quick.unwrap_or_else(|| self.other_number(value, spill))
                });
            }
            (Values::Floats(values, scale), _, rule) => {
                recent.fill(targets, values[rows.clone()].iter().map(|value| value.to_bits() as i64), |bits| {
                    let quick = scale.zip(rule).and_then(|(scale, min_places)| {
                        self.number_slot(plain::float_digits(f64::from_bits(bits as u64), scale)?, scale, min_places)
                    });
                    quick.unwrap_or_else(|| self.other_number(bits, spill))
                });
            }
            _ => {
                let slot_of = |(slot, row): (&mut Slot, _)| {
                    *slot = make_slot(spill, SPILL, self.lead, |out| printer.print(row, out)).to_le_bytes()
                };
                return targets.zip(rows).for_each(slot_of);
            }
        }
        let mut slot_of = |print: &dyn Fn(&mut Vec<u8>)| make_slot(spill, SPILL, self.lead, print).to_le_bytes();
        if let Some(nulls) = &self.null_rows {
            let null = slot_of(&|out| out.extend_from_slice(printer.usual_null_token()));
            BitIndexIterator::new(nulls.values(), nulls.offset() + rows.start, rows.len())
                .for_each(|at| slots[at * stride + place] = null);
        }
        for (at, _) in exceptions(&printer.codes, &rows) {
            slots[at * stride + place] = slot_of(&|out| printer.print(rows.start + at, out));
        }
    }
}

/// The range of the values, if it is so narrow that printing all of it costs less than printing each row.
fn narrow_range(values: &[i64], printer: &Printer) -> Option<Range<i64>> {
    let widen = |(least, most): (i64, i64), value: i64| (least.min(value), most.max(value));
    let is_narrow = |&(least, most): &(i64, i64)| {
        most.abs_diff(least) < values.len() as u64 / if printer.plain_rule().is_some() { 12 } else { 2 }
    };
    let sample = (0..values.len()).step_by(values.len() / 16 + 1).filter(|&row| !printer.is_null(row));
    Some(sample.map(|row| values[row]).fold((i64::MAX, i64::MIN), widen))
        .filter(|ends| ends.0 > ends.1 || is_narrow(ends))?;
    let ends = match &printer.nulls {
        Some(nulls) => nulls.valid_indices().map(|row| values[row]).fold((i64::MAX, i64::MIN), widen),
        None => bounds(values),
    };
    Some(ends.0..ends.1.checked_add(1)?).filter(|_| is_narrow(&ends))
}

/// The slots of the values that a column printed last.
#[derive(Clone)]
pub(super) struct Recent {
    slots: Vec<(i64, Slot)>,
    /// A power of two.
    size: usize,
}

impl Recent {
    /// A part of a wide table has few rows, and gets as little.
    pub(super) fn for_rows(rows: usize) -> Self {
        Self { slots: Vec::new(), size: (rows / 4).clamp(1, 256).next_power_of_two() }
    }

    /// Prints only the values that were not seen a moment ago.
    #[inline(always)]
    fn fill<'a>(
        &mut self,
        slots: impl Iterator<Item = &'a mut Slot>,
        values: impl Iterator<Item = i64> + Clone,
        mut print: impl FnMut(i64) -> SlotBits,
    ) {
        if let Some(first) = values.clone().next().filter(|_| self.slots.is_empty()) {
            self.slots.resize(self.size, (first, print(first).to_le_bytes()));
        }
        let recent = &mut self.slots[..];
        let Some(last) = recent.len().checked_sub(1) else { return };
        for (slot, value) in slots.zip(values) {
            let known = &mut recent[((value as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize & last];
            if known.0 == value {
                *slot = known.1;
            } else {
                *slot = print(value).to_le_bytes();
                *known = (value, *slot);
            }
        }
    }
}

/// The codes other than zero among `rows`, with their positions there.
pub(super) fn exceptions<'a>(codes: &'a [u32], rows: &Range<usize>) -> impl Iterator<Item = (usize, usize)> + use<'a> {
    let codes = codes.get(rows.start..rows.end.min(codes.len())).unwrap_or_default();
    codes.iter().enumerate().filter(|(_, code)| **code != 0).map(|(at, &code)| (at, code as usize))
}
