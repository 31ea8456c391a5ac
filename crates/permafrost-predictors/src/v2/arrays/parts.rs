//! A block whose streams are not yet encoded.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use permafrost_model::Level;
use rayon::prelude::*;

use super::build::Slots;
use super::selection::Selection;
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::limits::Budget;
use crate::v2::numbers::Numbers;
use crate::v2::plan::Plan;
use crate::v2::scope::{Parent, Scope};
use crate::v2::text::{self, Cells, dictionary, messages, template};
use crate::v2::wire::Put;

pub(crate) struct Flat<'a> {
    array: &'a ArrayRef,
    pub level: Level,
    pub(super) budget: &'a Budget,
    /// How many arrays enclose the parts that are being added.
    pub(super) depth: usize,
    parts: Vec<Part>,
    /// The column's cells, if several numbers were taken out of each, and the first of the parts that they became.
    templated: Option<(Cells, usize)>,
}

enum Part {
    Size(usize),
    /// An encoding's id and parameters.
    Form(Vec<u8>),
    /// An array that is encoded already, and its weight.
    Encoded(Vec<u8>, usize),
    /// The column's own validity.
    Flags(Numbers),
    /// The stream that stands for the column when it is a parent, and that a plan predicts.
    Lead(Numbers),
    Numbers(Numbers),
    /// The text of the column, or of its lists, which may echo a parent's.
    Prose(Cells),
    /// Where the block says so, if the entries that follow echo a parent.
    EntriesSign,
    /// The entries of the column's dictionary.
    Entries(Cells),
    Text(Cells),
}

impl<'a> Flat<'a> {
    fn new(array: &'a ArrayRef, level: Level, budget: &'a Budget) -> Self {
        Self { array, level, budget, depth: 0, parts: Vec::new(), templated: None }
    }

    pub fn of_column(array: &'a ArrayRef, level: Level, budget: &'a Budget) -> Result<Self> {
        let mut flat = Self::new(array, level, budget);
        flat.array(array, &Selection::all(array.len()))?;
        Ok(flat)
    }

    /// An array without nulls, of which the block says nothing.
    pub fn of_values(array: &'a ArrayRef, level: Level, budget: &'a Budget) -> Result<Self> {
        let (mut flat, all) = (Self::new(array, level, budget), Selection::all(array.len()));
        budget.spend_items(all.len())?;
        flat.values(array, &all, &all)?;
        Ok(flat)
    }

    pub(super) fn header(&mut self, header: Vec<u8>) {
        self.parts.push(Part::Form(header));
    }

    pub(super) fn encoded(&mut self, bytes: Vec<u8>, weight: usize) {
        self.parts.push(Part::Encoded(bytes, weight));
    }

    /// Comes before the entries of an array of a dictionary type.
    pub(super) fn begin_entries(&mut self) {
        self.parts.extend((self.depth == 1).then_some(Part::EntriesSign));
    }

    pub(super) fn size(&mut self, size: usize) {
        self.parts.push(Part::Size(size));
    }

    pub(super) fn flags(&mut self, flags: Vec<i64>) {
        self.parts.push(if self.depth == 1 { Part::Flags(flags.into()) } else { Part::Numbers(flags.into()) });
    }

    /// A number for each item that is not null.
    pub(super) fn numbers(&mut self, values: impl Into<Numbers>) {
        let leads = self.depth == 1 && self.lead().is_none();
        self.parts.push(if leads { Part::Lead(values.into()) } else { Part::Numbers(values.into()) });
    }

    pub(super) fn detached_numbers(&mut self, values: Vec<i64>) {
        self.parts.push(Part::Numbers(values.into()));
    }

    /// A cell for each item that is not null. Text that is really numbers becomes numbers here, for plans to see.
    pub(super) fn text(&mut self, cells: Cells) {
        // Only a column says which features it needs, so a spelling's streams take none.
        if let Some(split) = (self.depth > 0).then(|| messages::split_if_shorter(&cells, self.level)).flatten() {
            self.note_templated(&cells);
            self.header(split.header);
            self.numbers(split.codes);
            self.parts.push(Part::Text(split.templates));
            split.streams.into_iter().for_each(|stream| self.detached_numbers(stream));
        } else if let Some((header, codes, distinct)) = dictionary::split(&cells, self.level)
            // Where few cells repeat, a plan does more for a template's numbers than for codes.
            && (distinct.len() * 2 <= cells.len() || template::split(&distinct).is_none())
        {
            self.dictionary(header, codes, distinct);
        } else if self.depth == 2 && self.count_entries() == Some(cells.len()) {
            self.parts.push(Part::Entries(cells));
        } else if !self.template(&cells, Self::numbers) {
            let in_rows = self.depth == 1 || (self.depth == 2 && self.count_items() == Some(cells.len()));
            self.parts.push(if in_rows { Part::Prose(cells) } else { Part::Text(cells) });
        }
    }

    fn dictionary(&mut self, header: Vec<u8>, codes: Vec<i64>, distinct: Cells) {
        self.header(header);
        self.numbers(codes);
        if self.depth == 1 {
            self.parts.extend([Part::EntriesSign, Part::Entries(distinct)]);
        } else if !self.template(&distinct, Self::detached_numbers) {
            self.parts.push(Part::Text(distinct));
        }
    }

    fn note_templated(&mut self, cells: &Cells) {
        if self.depth == 1 {
            self.templated = Some((cells.clone(), self.parts.len()));
        }
    }

    fn template(&mut self, cells: &Cells, add_field: fn(&mut Self, Vec<i64>)) -> bool {
        let Some(split) = template::split(cells) else { return false };
        if split.fields.len() > 1 {
            self.note_templated(cells);
        }
        self.header(split.header);
        let add_field = if split.misfits.is_some() { Self::detached_numbers } else { add_field };
        split.fields.into_iter().for_each(|field| add_field(self, field));
        if let Some((flags, cells)) = split.misfits {
            self.detached_numbers(flags);
            self.parts.push(Part::Text(cells));
        }
        true
    }

    /// The column's cells, if several numbers were taken out of each. A plan predicts at most one of those.
    pub fn templated(&self) -> Option<&Cells> {
        self.templated.as_ref().map(|(cells, _)| cells)
    }

    /// Stores such cells as text after all, so that they can echo other columns.
    pub fn give_up_template(&mut self) {
        if let Some((cells, first_part)) = self.templated.take() {
            self.parts.truncate(first_part);
            match dictionary::split(&cells, self.level) {
                Some((header, codes, distinct)) => {
                    self.parts.extend([Part::Form(header), Part::Lead(codes.into())]);
                    self.parts.extend([Part::EntriesSign, Part::Entries(distinct)]);
                }
                None => self.parts.push(Part::Prose(cells)),
            }
        }
    }

    /// The number of items in the column's lists, if it is a column of plain lists.
    fn count_items(&self) -> Option<usize> {
        let is_list = matches!(self.array.data_type(), DataType::List(_) | DataType::LargeList(_));
        self.lead().filter(|_| is_list).map(|lengths| lengths.iter().sum::<i64>() as usize)
    }

    /// The number of entries, if it is a column of a dictionary type.
    fn count_entries(&self) -> Option<usize> {
        self.array.as_any_dictionary_opt().map(|dictionary| dictionary.values().len())
    }

    pub fn rows(&self) -> usize {
        self.array.len()
    }

    pub fn lead(&self) -> Option<&Numbers> {
        self.parts.iter().find_map(|part| if let Part::Lead(lead) = part { Some(lead) } else { None })
    }

    /// The text whose cells belong to rows.
    pub fn prose(&self) -> Option<&Cells> {
        self.parts.iter().find_map(|part| match part {
            Part::Prose(cells) | Part::Entries(cells) => Some(cells),
            _ => None,
        })
    }

    /// The row of each cell of the prose.
    pub fn prose_rows(&self) -> Vec<usize> {
        let entries =
            self.parts.iter().find_map(|part| if let Part::Entries(cells) = part { Some(cells) } else { None });
        match (self.lead(), entries) {
            (Some(codes), Some(entries)) => {
                dictionary::first_uses(self.valid_rows().zip(codes.iter().map(|&code| code as usize)), entries.len())
            }
            (Some(lengths), None) => {
                self.valid_rows().zip(lengths).flat_map(|(row, &n)| (0..n).map(move |_| row)).collect()
            }
            (None, _) => self.valid_rows().collect(),
        }
    }

    pub fn valid_rows(&self) -> impl Iterator<Item = usize> {
        let nulls = self.array.nulls();
        (0..self.array.len()).filter(move |&row| nulls.is_none_or(|nulls| nulls.is_valid(row)))
    }

    /// How much there is to encode, in numbers and bytes of text.
    pub fn weight(&self) -> usize {
        let weight = |part: &Part| match part {
            Part::Size(_) | Part::Form(_) | Part::EntriesSign => 0,
            Part::Flags(values) | Part::Lead(values) | Part::Numbers(values) => values.len(),
            Part::Encoded(_, weight) => *weight,
            Part::Prose(cells) | Part::Entries(cells) | Part::Text(cells) => cells.len() + cells.bytes().len(),
        };
        self.parts.iter().map(weight).sum()
    }

    /// Whether some stream was split by this encoding.
    pub fn has_form(&self, encoding: Encoding) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Form(header) if header[0] == encoding as u8))
    }

    /// What kind of block this is, if it leans on no other.
    pub fn summary(&self) -> &'static str {
        match self.lead() {
            _ if self.array.logical_null_count() == self.array.len() => "no values",
            _ if matches!(self.array.data_type(), DataType::Dictionary(..)) => "dictionary",
            _ if self.array.data_type().is_nested() => "nested",
            _ if self.has_form(Encoding::Printed) => "printed floats",
            _ if self.has_form(Encoding::Clock) => "clock times",
            _ if self.has_form(Encoding::Messages) => "templates and numbers",
            _ if self.has_form(Encoding::Dictionary) => "dictionary",
            _ if self.has_form(Encoding::Template) => "numbers in a template",
            _ if self.has_form(Encoding::FloatDecimals) || self.has_form(Encoding::FloatPowers) => "decimals",
            Some(_) => "numbers",
            None => "text",
        }
    }

    /// The column as a decoder will hand it to its children.
    pub fn as_parent(&self) -> Parent {
        let slots = Slots::of(self.array);
        Parent::new(self.array.clone(), self.lead().map(|lead| slots.spread(lead.clone())))
    }

    pub fn write_alone(&self, out: &mut Vec<u8>) -> Result<()> {
        self.write(&Plan::default(), &[], out)
    }

    /// `plan` names columns by their positions in `parents`.
    pub fn write(&self, plan: &Plan, parents: &[&Parent], out: &mut Vec<u8>) -> Result<()> {
        let (alone, all) = (Encoder::new(self.level), Scope::new(parents));
        let within = |scope| Encoder { scope, ..Encoder::new(self.level) };
        let in_rows = || if plan.echoes.is_empty() { alone.clone() } else { within(all.select(|| self.prose_rows())) };
        let write = |part: &Part| {
            let mut out = Vec::new();
            match part {
                Part::Size(size) => out.put_size(*size),
                Part::Form(bytes) | Part::Encoded(bytes, _) => out.extend(bytes),
                Part::Flags(flags) => Plan::default().write(flags, &within(all.clone()), &mut out)?,
                Part::Lead(lead) if self.array.null_count() == 0 => plan.write(lead, &within(all.clone()), &mut out)?,
                Part::Lead(lead) => plan.write(lead, &within(all.select(|| self.valid_rows())), &mut out)?,
                Part::Numbers(values) => Plan::default().write(values, &alone, &mut out)?,
                Part::Prose(cells) => text::write(cells, &plan.echoes, &in_rows(), &mut out)?,
                Part::EntriesSign => out.extend((!plan.echoes.is_empty()).then_some(Encoding::Entries as u8)),
                Part::Entries(cells) => text::write_entries(cells, &plan.echoes, &in_rows(), &mut out)?,
                Part::Text(cells) => text::write(cells, &[], &alone, &mut out)?,
            }
            Ok(out)
        };
        // Handing a little work to another thread costs more than doing it.
        let written: Result<Vec<Vec<u8>>> = match self.weight() < 1 << 16 {
            true => self.parts.iter().map(write).collect(),
            false => self.parts.par_iter().map(write).collect(),
        };
        written?.iter().for_each(|part| out.extend_from_slice(part));
        Ok(())
    }
}
