//! The file that was chosen and the one that is being saved, both of which JavaScript holds.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use permafrost::{Error, Object, Result, Sink};
use permafrost_model::check_room;
use permafrost_store::StreamSink;
use wasm_bindgen::prelude::wasm_bindgen;

use crate::error::ViewerError;

/// Each write becomes a piece of the saved file, and a browser keeps a record for each.
const PIECE_BYTES: usize = 8 << 20;

#[wasm_bindgen(raw_module = "../src/host.ts")]
extern "C" {
    fn read(start: f64, into: &mut [u8]) -> bool;
    fn write(bytes: &[u8]) -> bool;
    #[wasm_bindgen(js_name = reportPanic)]
    pub(crate) fn report_panic(message: &str);
}

pub(crate) struct Input {
    pub(crate) size: u64,
}

impl Object for Input {
    fn size(&self) -> u64 {
        self.size
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let length = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
        check_room(length)?;
        let mut bytes = vec![0; length];
        if read(range.start as f64, &mut bytes) { Ok(bytes.into()) } else { Err(ViewerError::Unreadable.into()) }
    }
}

/// The page hands what is written to the user only if the request succeeds.
pub(crate) fn output() -> Box<dyn Sink> {
    Box::new(StreamSink(io::BufWriter::with_capacity(PIECE_BYTES, Output)))
}

struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if write(bytes) { Ok(bytes.len()) } else { Err(Error::from(ViewerError::NoRoom).into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
