//! Context mixing over text, a bit at a time.

mod contexts;
mod deep;
mod history;
mod matcher;
mod predictor;

use self::contexts::Contexts;
use self::deep::Models;
use super::{Lines, segments};
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure, heed_cancel};
use crate::v2::mixing::{BitCoder, BitDecoder, BitEncoder, Tree};
use crate::v2::numbers::count_bytes;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

/// Longer segments would overfill the model's table.
pub(crate) const SEGMENT: usize = 12 << 20;

/// Gives the parent's cell for each line of a stream.
type Sources<'a> = dyn Fn(usize) -> &'a [u8] + Sync + 'a;

fn sources<'a>(parent: usize, scope: &'a Scope) -> Result<Box<Sources<'a>>> {
    let cell = scope.text(parent)?;
    Ok(Box::new(move |line| scope.checked_row(line).map_or(&[], &cell)))
}

/// Which model predicts the bytes.
enum Predictor<'s, 'a> {
    Basic(Box<predictor::Predictor<'s, 'a>>),
    Deep(Box<deep::Predictor<'s, 'a>>),
}

impl<'s, 'a> Predictor<'s, 'a> {
    fn new(tree: &'s Tree, length: usize, contexts: Contexts<'s, 'a>, models: Option<Models>) -> Self {
        match models {
            None => Self::Basic(predictor::Predictor::new(tree, length, contexts).into()),
            Some(models) => Self::Deep(deep::Predictor::new(tree, length, contexts, models).into()),
        }
    }

    fn code(&mut self, past: &[u8], byte: u8, coder: &mut impl BitCoder) -> u8 {
        match self {
            Self::Basic(predictor) => predictor.code(past, byte, coder),
            Self::Deep(predictor) => predictor.code(past, byte, coder),
        }
    }
}

/// `encoding` is the strongest of the two that mix bytes that may be used.
pub(super) fn write(bytes: &[u8], encoding: Encoding, lines: Lines, scope: &Scope, out: &mut Vec<u8>) -> Result<()> {
    write_in_segments(bytes, encoding, SEGMENT, lines, scope, out)
}

fn write_in_segments(
    bytes: &[u8],
    encoding: Encoding,
    segment: usize,
    lines: Lines,
    scope: &Scope,
    out: &mut Vec<u8>,
) -> Result<()> {
    let counts = count_bytes(bytes);
    let models = (encoding == Encoding::DeepMixing).then(|| Models::choose(&counts, lines.echo.is_some())).flatten();
    out.put_encoding(if models.is_some() { Encoding::DeepMixing } else { Encoding::TextMixing });
    models.into_iter().for_each(|models| models.write(out));
    out.push(lines.terminator);
    out.put_size(lines.echo.map_or(0, |parent| parent + 1));
    let sources = lines.echo.map(|parent| sources(parent, scope)).transpose()?;
    let tree = Tree::write(&counts, out);
    segments::write(bytes.len(), segment, out, |range, out| {
        let line = memchr::memchr_iter(lines.terminator, &bytes[..range.start]).count();
        let (bytes, mut coder) = (&bytes[range], BitEncoder::new());
        let contexts = Contexts::new(lines.terminator, sources.as_deref(), line);
        let mut predictor = Predictor::new(&tree, bytes.len(), contexts, models);
        for (position, &byte) in bytes.iter().enumerate() {
            heed_cancel(position)?;
            predictor.code(&bytes[..position], byte, &mut coder);
        }
        out.put_size(line);
        out.put_sized(&coder.finish());
        Ok(())
    })
}

pub(super) fn read(reader: &mut Reader, encoding: Encoding, length: usize, scope: &Scope) -> Result<Vec<u8>> {
    let models = (encoding == Encoding::DeepMixing).then(|| Models::read(reader)).transpose()?;
    let (terminator, echo) = (reader.byte()?, reader.size(scope.parents.len())?.checked_sub(1));
    let sources = echo.map(|parent| sources(parent, scope)).transpose()?;
    let tree = Tree::read(reader, 256)?;
    segments::read(reader, length, |bytes, reader| {
        let contexts = Contexts::new(terminator, sources.as_deref(), reader.size(length)?);
        let mut predictor = Predictor::new(&tree, bytes.len(), contexts, models);
        let mut coder = BitDecoder::new(reader.sized()?);
        for position in 0..bytes.len() {
            heed_cancel(position)?;
            bytes[position] = predictor.code(&bytes[..position], 0, &mut coder);
            ensure(!coder.is_overdrawn(), "it ends too soon")?;
        }
        Ok(())
    })
}

#[cfg(test)]
crate::v2::testing::property! {
    24,
    fn any_bytes_come_back(values in any_numbers(), terminator in 0..4u8, is_deep: bool) {
        let bytes: Vec<u8> = values.iter().map(|&value| value as u8).collect();
        let encoding = if is_deep { Encoding::DeepMixing } else { Encoding::TextMixing };
        let lines = Lines { terminator, echo: None };
        check_bytes(&bytes, |encoder, out| write_in_segments(&bytes, encoding, 200, lines, &encoder.scope, out));
    }
}
