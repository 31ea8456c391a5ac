//! The pco library, for wide values whose distribution has a shape of its own, such as floats.

use pco::ChunkConfig;
use pco::standalone::{simple_compress, simple_decompress_into};
use permafrost_model::Level;

use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::wire::{Put, Reader};

pub(super) fn write(values: &[i64], level: Level, out: &mut Vec<u8>) -> Result<()> {
    let config = ChunkConfig::default().with_compression_level(if level == Level::Fast { 3 } else { 8 });
    out.put_encoding(Encoding::Pco);
    out.put_sized(&simple_compress(values, &config).map_err(CodecError::library)?);
    Ok(())
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    let (file, mut values) = (reader.sized()?, vec![0; count]);
    let progress = simple_decompress_into(file, &mut values);
    ensure(progress.is_ok_and(|progress| progress.finished && progress.n_processed == count), "pco refuses it")?;
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    24,
    fn any_numbers_come_back(values in any_numbers()) {
        check_numbers(&values, &[0], |encoder, out| write(&values, encoder.level, out));
    }
}
