//! Reads lines that are not UTF-8 as their writer meant them.

use permafrost_model::{Batch, Result};

use crate::column::spelling::Streams;
use crate::error::BadSpelling;
use crate::source::charset::Charset;
use crate::source::setting::Setting;

/// Enough to tell an encoding by. Guessing is slow.
const SAMPLE_BYTES: usize = 4 << 10;

/// The encoding of some text that is not all UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    charset: Charset,
    is_guess: bool,
}

impl Encoding {
    /// That of the text which a chunk spells, unless it is declared as UTF-8.
    pub fn of_chunk(batch: &Batch) -> Result<Option<Self>> {
        let records = &batch.spelling.as_ref().ok_or(BadSpelling)?.records;
        let charset = Setting::read(&mut Streams::new(records))?.charset;
        Ok((charset != Charset::UTF_8).then_some(Self { charset, is_guess: false }))
    }

    /// UTF-16, if a file begins so.
    pub fn of_wide_file(head: &[u8]) -> Option<Self> {
        Charset::from_mark(head).map(|(charset, _)| Self { charset, is_guess: false }).filter(|own| own.is_wide())
    }

    /// The likeliest for some lines, unless they are UTF-8.
    pub fn guess(text: &[u8]) -> Option<Self> {
        let fault = simdutf8::compat::from_utf8(text).err()?.valid_up_to();
        let line = &text[memchr::memrchr(b'\n', &text[..fault]).map_or(0, |end| end + 1)..];
        Some(Self { charset: Charset::guess(&line[..line.len().min(SAMPLE_BYTES)]), is_guess: true })
    }

    /// Whether it is UTF-16, in which not even line ends look like ASCII.
    pub fn is_wide(self) -> bool {
        self.charset.unit() > 1
    }

    /// Whole characters as UTF-8, unless they are that already.
    pub fn decode(self, text: &[u8]) -> Option<String> {
        let is_ready = if self.is_guess { str::from_utf8(text).is_ok() } else { !self.is_wide() && text.is_ascii() };
        (!is_ready).then(|| self.charset.decode_lossily(text).into_owned())
    }

    /// Turns each block of a stream into UTF-8, wherever they are cut. An empty block ends the stream.
    pub fn decoder(self) -> impl FnMut(&[u8]) -> String {
        let mut decoder = self.charset.decoder();
        move |block| {
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(block.len()).unwrap_or(0));
            // With that much room it takes all of the block.
            let _ = decoder.decode_to_string(block, &mut text, block.is_empty());
            text
        }
    }
}
