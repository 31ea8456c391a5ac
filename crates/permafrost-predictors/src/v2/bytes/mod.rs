//! Streams of bytes.

use permafrost_model::Level;

use super::encoding::Encoding;
use super::error::{CodecError, Result, ensure};
use super::wire::{Put, Reader};

pub(crate) fn write(bytes: &[u8], level: Level, out: &mut Vec<u8>) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let frame = zstd::bulk::compress(bytes, if level == Level::Fast { 1 } else { 6 }).map_err(CodecError::library)?;
    if frame.len() + 5 < bytes.len() {
        out.put_encoding(Encoding::Zstd);
        out.put_sized(&frame);
    } else {
        out.put_encoding(Encoding::Stored);
        out.extend_from_slice(bytes);
    }
    Ok(())
}

/// Reads `length` bytes. A stream of none has no bytes.
pub(crate) fn read(reader: &mut Reader, length: usize) -> Result<Vec<u8>> {
    if length == 0 {
        return Ok(Vec::new());
    }
    reader.encoded(|reader, encoding| match encoding {
        Encoding::Stored => Ok(reader.take(length)?.to_vec()),
        Encoding::Zstd => {
            let bytes = zstd::bulk::decompress(reader.sized()?, length).unwrap_or_default();
            ensure(bytes.len() == length, "zstd refuses it").map(|()| bytes)
        }
        _ => Err(CodecError::Malformed("bytes have an encoding of another kind")),
    })
}
