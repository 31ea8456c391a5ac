//! Bytes as a zstd frame.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};

use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::wire::{Put, Reader};

// Setting up a context costs more than coding a short stream.
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) fn write(bytes: &[u8], effort: i32, out: &mut Vec<u8>) -> Result<()> {
    let frame = COMPRESSOR.with_borrow_mut(|context| {
        context.set_compression_level(effort)?;
        context.compress(bytes)
    });
    out.put_encoding(Encoding::Zstd);
    out.put_sized(&frame.map_err(CodecError::library)?);
    Ok(())
}

pub(super) fn read(reader: &mut Reader, length: usize) -> Result<Vec<u8>> {
    let frame = reader.sized()?;
    let bytes = DECOMPRESSOR.with_borrow_mut(|context| context.decompress(frame, length)).unwrap_or_default();
    ensure(bytes.len() == length, "zstd refuses it").map(|()| bytes)
}
