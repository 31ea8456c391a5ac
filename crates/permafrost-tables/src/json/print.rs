//! Prints nested columns as JSON, as they were spelled or in the standard form.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, Fields};
use permafrost_model::Spelling;

use super::embedded::{Embedded, LineBreaks};
use super::implied::{Layouts, has_pattern};
use super::keys::OTHER;
use super::objects::{FIRST_CHILD, FOLDED_VALUE};
use super::shred::Gap;
use super::tape::Tape;
use crate::cell::Syntax;
use crate::cell::quoting::Quote;
use crate::column::printer::Printer;
use crate::column::spelling::Streams;
use crate::error::BadSpelling;
use crate::limits::may_print;
use crate::literal::Literal;

#[expect(clippy::large_enum_variant, reason = "scalars are the common case, and printed in the innermost loop")]
pub(crate) enum Node {
    Scalar(Printer),
    Embedded(Box<Printer>, Embedded),
    Object(Box<Object>),
    Array(Box<Items>),
}

pub(crate) struct Object {
    nulls: Option<NullBuffer>,
    children: Vec<Node>,
    /// The records' members whose keys are data.
    folded: Option<StringArray>,
    literals: Vec<Literal>,
    layout_list: ScalarBuffer<u32>,
    layouts: Vec<Range<usize>>,
    codes: ScalarBuffer<u32>,
}

pub(crate) struct Items {
    nulls: Option<NullBuffer>,
    offsets: OffsetBuffer<i32>,
    item: Node,
    /// For each [`Gap`].
    gaps: [Vec<Literal>; 4],
    codes: ScalarBuffer<u32>,
}

fn literals(streams: &mut Streams<'_>) -> Result<Vec<Literal>, BadSpelling> {
    Ok(streams.bytes()?.into_iter().map(Literal::new).collect())
}

impl Node {
    pub(crate) fn spelled(array: &ArrayRef, streams: &mut Streams<'_>) -> Result<Self, BadSpelling> {
        Ok(match array.data_type() {
            DataType::Struct(_) => {
                let mut object = Object::spelled(streams)?;
                let children = array.as_struct().columns().iter().map(|child| Self::spelled(child, streams));
                (object.nulls, object.children) = (array.nulls().cloned(), children.collect::<Result<_, _>>()?);
                Self::Object(object.into())
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                let gaps = [literals(streams)?, literals(streams)?, literals(streams)?, literals(streams)?];
                let (codes, item) = (streams.numbers()?, Self::spelled(list.values(), streams)?);
                Self::Array(
                    Items { nulls: list.nulls().cloned(), offsets: list.offsets().clone(), item, gaps, codes }.into(),
                )
            }
            _ => Self::Scalar(Printer::spelled(array, streams, Syntax::Json)?),
        })
    }

    /// Whole records, as their source had them.
    pub(crate) fn records(
        fields: &Fields,
        columns: &[ArrayRef],
        spelling: &Spelling,
        streams: &mut Streams<'_>,
    ) -> Result<Self, BadSpelling> {
        let children =
            columns.iter().zip(&spelling.columns).map(|(column, own)| Self::spelled(column, &mut Streams::new(own)));
        let folded = fields.find(OTHER).and_then(|(at, _)| columns[at].as_string_opt().cloned());
        let (literals, mut list, mut codes) = (literals(streams)?, streams.numbers()?, streams.numbers()?);
        if has_pattern(&list) {
            let expanded = Layouts::expanded(&list, &codes, columns).ok_or(BadSpelling)?;
            (list, codes) = (expanded.list.into(), expanded.codes.into());
        }
        let object = Object::new(literals, list, codes)?;
        Ok(Self::Object(Object { children: children.collect::<Result<_, _>>()?, folded, ..object }.into()))
    }

    /// Records of cells in any syntax, with the literals of their layouts around them.
    pub(crate) fn laid_out(cells: Vec<Printer>, streams: &mut Streams<'_>) -> Result<Self, BadSpelling> {
        let children = cells.into_iter().map(Self::Scalar).collect();
        Ok(Self::Object(Object { children, ..Object::spelled(streams)? }.into()))
    }

    /// Compact, with every key. `None` for a type that is not plain.
    pub(crate) fn standard(array: &ArrayRef, field: &Field, breaks: LineBreaks) -> Option<Self> {
        Some(match field.data_type() {
            DataType::Struct(fields) => {
                let object = Object::standard(fields, array.as_struct_opt()?.columns(), ["", ""], breaks)?;
                Self::Object(Object { nulls: array.nulls().cloned(), ..object }.into())
            }
            DataType::List(item) => {
                let list = array.as_list_opt::<i32>()?;
                let gaps = ["[]", "[", ",", "]"].map(|gap| vec![Literal::new(gap.as_bytes())]);
                let (nulls, item) = (list.nulls().cloned(), Self::standard(list.values(), item, breaks)?);
                Self::Array(
                    Items { nulls, offsets: list.offsets().clone(), item, gaps, codes: Vec::new().into() }.into(),
                )
            }
            _ => {
                let printer = Printer::standard(array, field, Syntax::Json)?;
                match Embedded::of(field, breaks) {
                    Some(embedded) => Self::Embedded(printer.into(), embedded),
                    None => Self::Scalar(printer),
                }
            }
        })
    }

    /// Compact records, each between the two texts of `frame`.
    pub(crate) fn standard_records(fields: &Fields, columns: &[ArrayRef], frame: [&str; 2]) -> Option<Self> {
        Some(Self::Object(Object::standard(fields, columns, frame, LineBreaks::Dropped)?.into()))
    }

    /// `None` if the spelling does not suit the values, or the text passes its limit.
    #[inline(always)]
    pub(crate) fn print(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let is_null = |nulls: &Option<NullBuffer>| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        match self {
            Self::Scalar(printer) => printer.print(row, out),
            Self::Embedded(printer, embedded) if !printer.is_null(row) => {
                let start = out.len();
                printer.print(row, out);
                embedded.confine(start, out);
            }
            Self::Object(object) if !is_null(&object.nulls) => object.print(row, out)?,
            Self::Array(items) if !is_null(&items.nulls) => items.print(row, out)?,
            _ => out.extend_from_slice(b"null"),
        }
        may_print(out, 0).then_some(())
    }
}

impl Object {
    fn spelled(streams: &mut Streams<'_>) -> Result<Self, BadSpelling> {
        Self::new(literals(streams)?, streams.numbers()?, streams.numbers()?)
    }

    fn new(
        literals: Vec<Literal>,
        layout_list: ScalarBuffer<u32>,
        codes: ScalarBuffer<u32>,
    ) -> Result<Self, BadSpelling> {
        let (mut layouts, mut at) = (Vec::new(), 0);
        while let Some(&length) = layout_list.get(at) {
            layouts.push(at + 1..at + 1 + length as usize);
            at += 1 + length as usize;
        }
        // A child that is printed twice at each level would take for ever, even if it printed nothing.
        let is_sound = |layout: &Range<usize>| {
            let slots = layout_list.get(layout.clone()).unwrap_or_default().iter().skip(1).step_by(2);
            let mut children: Vec<_> = slots.filter(|slot| **slot >= FIRST_CHILD).collect();
            children.sort_unstable();
            children.is_sorted_by(|a, b| a < b)
        };
        if !layouts.iter().all(is_sound) {
            return Err(BadSpelling);
        }
        Ok(Self { nulls: None, children: Vec::new(), folded: None, literals, layout_list, layouts, codes })
    }

    fn standard(fields: &Fields, columns: &[ArrayRef], [before, after]: [&str; 2], breaks: LineBreaks) -> Option<Self> {
        let (mut literals, mut layout, mut text) = (Vec::new(), Vec::new(), format!("{before}{{").into_bytes());
        for (at, field) in (0..).zip(fields) {
            text.extend((at > 0).then_some(b','));
            Quote::Json(0).print(field.name().as_bytes(), Syntax::Json, &mut text);
            text.push(b':');
            literals.push(Literal::new(&std::mem::take(&mut text)));
            layout.extend([at, FIRST_CHILD + at]);
        }
        layout.push(literals.len() as u32);
        literals.push(Literal::new(&[&text[..], b"}", after.as_bytes()].concat()));
        Some(Self {
            nulls: None,
            children: columns
                .iter()
                .zip(fields)
                .map(|(column, field)| Node::standard(column, field, breaks))
                .collect::<Option<_>>()?,
            folded: None,
            literals,
            layouts: std::iter::once(0..layout.len()).collect(),
            layout_list: layout.into(),
            codes: Vec::new().into(),
        })
    }

    #[inline(never)]
    fn print(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let code = self.codes.get(row).map_or(0, |&code| code as usize);
        let (steps, last) = self.layout_list.get(self.layouts.get(code)?.clone())?.as_chunks::<2>();
        let mut folded = self.folded.as_ref().map(|folded| keys_and_values(folded.value(row).as_bytes()).into_iter());
        for &[literal, slot] in steps {
            self.literals.get(literal as usize)?.print(out);
            match slot {
                ..=FOLDED_VALUE => out.extend_from_slice(folded.as_mut()?.next()?),
                _ => self.children.get((slot - FIRST_CHILD) as usize)?.print(row, out)?,
            }
        }
        self.literals.get(*last.first()? as usize)?.print(out);
        Some(())
    }
}

fn keys_and_values(object: &[u8]) -> Vec<&[u8]> {
    let mut tape = Tape::new(object);
    match tape.read_value(0..object.len()) {
        Some(_) => tape.members(0).flat_map(|(key, value)| [key.of(object), tape.span(value).of(object)]).collect(),
        None => Vec::new(),
    }
}

impl Items {
    #[inline(never)]
    fn print(&self, row: usize, out: &mut Vec<u8>) -> Option<()> {
        let first = self.offsets[row] as usize;
        let count = self.offsets[row + 1] as usize - first;
        // Nearly always, every gap is the usual one.
        if self.codes.is_empty() && count > 1 {
            let mut gap = self.gaps[Gap::Opening as usize].first()?;
            let between = self.gaps[Gap::Between as usize].first()?;
            for item in first..first + count {
                std::mem::replace(&mut gap, between).print(out);
                self.item.print(item, out)?;
            }
            self.gaps[Gap::Closing as usize].first()?.print(out);
            return Some(());
        }
        for at in 0..=count {
            let code = self.codes.get(first + row + at).map_or(0, |&code| code as usize);
            self.gaps[Gap::before(at, count) as usize].get(code)?.print(out);
            if at < count {
                self.item.print(first + at, out)?;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::UInt32Array;

    use super::*;
    use crate::column::spelling::byte_stream;

    #[test]
    fn a_layout_prints_each_child_at_most_once() {
        let is_accepted = |[first, second]: [u32; 2]| {
            let streams = [byte_stream([""]), Arc::new(UInt32Array::from(vec![5, 0, first, 0, second, 0]))];
            Object::spelled(&mut Streams::new(&streams)).is_ok()
        };
        assert_eq!([[3, 2], [FOLDED_VALUE; 2], [2, 2]].map(is_accepted), [true, true, false]);
    }
}
