//! Streams of cells, each a string of bytes.

mod cells;
pub(crate) mod dictionary;
mod digits;
pub(crate) mod echo;
pub(crate) mod excerpt;
mod lengths;
pub(crate) mod messages;
mod prefixed;
pub(crate) mod template;
mod terminated;

use permafrost_model::Level;

pub(crate) use self::cells::{Cells, CellsBuilder, offsets_of, shared_prefix};
use super::encoder::{Encoder, Shortest};
use super::encoding::Encoding;
use super::error::{CodecError, Result};
use super::scope::Scope;
use super::wire::Reader;

/// Ways to write cells are compared on this much of them.
const SAMPLE_BYTES: usize = 1 << 15;

/// Writes cells that are no dictionary, template or messages. `echoes` are parents whose text or digits they resemble.
pub(crate) fn write(cells: &Cells, echoes: &[usize], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    if cells.len() == 0 {
        return Ok(());
    }
    if let Some((&parent, others)) = echoes.split_first()
        && let Some(marker) = cells.unused_byte()
    {
        return write_echoing(cells, parent, others, marker, encoder, out);
    }
    let sample = cells.sample(SAMPLE_BYTES);
    if prefixed::may_pay(&sample) {
        let (mut whole, mut cut) = (Vec::new(), Vec::new());
        write_whole(&sample, None, &encoder.detached(), &mut whole)?;
        prefixed::write(&sample, &encoder.detached(), &mut cut)?;
        if cut.len() * 20 < whole.len() * 19 {
            return prefixed::write(cells, encoder, out);
        }
    }
    write_whole(cells, None, encoder, out)
}

/// Lets the parent's whole cells stand in the text or guide the mixer, or takes parts of them, as a sample suggests.
fn write_echoing(
    cells: &Cells,
    parent: usize,
    others: &[usize],
    marker: u8,
    encoder: &Encoder,
    out: &mut Vec<u8>,
) -> Result<()> {
    let by_parts = |cells: &Cells, encoder: &Encoder, out: &mut Vec<u8>| {
        excerpt::write(cells, parent, others, marker, encoder, out)
    };
    let by_cells = |cells: &Cells, encoder: &Encoder, out: &mut Vec<u8>| match encoder.level {
        _ if encoder.scope.text(parent).is_err() => write(cells, others, encoder, out),
        Level::Max => write_whole(cells, Some(parent), encoder, out),
        _ => echo::write(cells, parent, marker, encoder, out),
    };
    let items = cells.sampled_items(SAMPLE_BYTES);
    let sample: Cells = items.iter().map(|&item| cells.get(item)).collect();
    let trial = Encoder { scope: encoder.scope.select(|| items), ..encoder.clone() };
    let (mut parts, mut whole) = (Vec::new(), Vec::new());
    by_parts(&sample, &trial, &mut parts)?;
    by_cells(&sample, &trial, &mut whole)?;
    // The mixer goes on learning from the parent long after a sample has ended.
    let share = if encoder.level == Level::Max && sample.len() < cells.len() { 0.9 } else { 0.99 };
    match ((parts.len() as f32) < share * whole.len() as f32, sample.len() == cells.len()) {
        (true, true) => out.extend(parts),
        (false, true) => out.extend(whole),
        (true, false) => by_parts(cells, encoder, out)?,
        (false, false) => by_cells(cells, encoder, out)?,
    }
    Ok(())
}

/// Writes a dictionary's entries, which may be numbers in a template.
pub(crate) fn write_entries(cells: &Cells, echoes: &[usize], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (template, mut shortest) = (template::split(cells), Shortest::default());
    if let Some(template) = &template {
        shortest.offer(|out| template.write(&encoder.detached(), out))?;
    }
    if template.is_none() || !echoes.is_empty() {
        shortest.offer(|out| write(cells, echoes, encoder, out))?;
    }
    shortest.finish(out);
    Ok(())
}

fn write_whole(cells: &Cells, echo: Option<usize>, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let terminator = (encoder.level != Level::Fast && cells.len() > 1).then(|| cells.unused_byte()).flatten();
    let Some(terminator) = terminator else { return lengths::write(cells, encoder, out) };
    let mut shortest = Shortest::default();
    shortest.offer(|out| terminated::write(cells, terminator, echo, encoder, out))?;
    if shortest.len() < 64 || shortest.len() > cells.bytes().len() * 9 / 10 {
        shortest.offer(|out| lengths::write(cells, encoder, out))?;
    }
    shortest.finish(out);
    Ok(())
}

/// Reads `count` cells that belong to no rows. A stream of none has no bytes.
fn read_detached(reader: &mut Reader, count: usize) -> Result<Cells> {
    Ok(read_with_lead(reader, count, &Scope::default())?.0)
}

/// Reads `count` cells, and the numbers that stand for them if their encoding has such.
pub(crate) fn read_with_lead(reader: &mut Reader, count: usize, scope: &Scope) -> Result<(Cells, Option<Vec<i64>>)> {
    if count == 0 {
        return Ok((Cells::default(), None));
    }
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Lengths => Ok((lengths::read(reader, count)?, None)),
        Encoding::Terminated => Ok((terminated::read(reader, count, scope)?, None)),
        Encoding::Dictionary => dictionary::read(reader, count, scope).map(|(cells, codes)| (cells, Some(codes))),
        Encoding::Template => template::read(reader, count, scope),
        Encoding::Prefixed => Ok((prefixed::read(reader, count)?, None)),
        Encoding::Echo => Ok((echo::read(reader, count, scope)?, None)),
        Encoding::Messages => messages::read(reader, count, scope).map(|(cells, codes)| (cells, Some(codes))),
        Encoding::Excerpt => Ok((excerpt::read(reader, count, scope)?, None)),
        _ => Err(CodecError::Malformed("text has an encoding of another kind")),
    })
}
