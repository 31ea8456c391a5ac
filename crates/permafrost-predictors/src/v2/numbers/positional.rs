//! The positional Burrows-Wheeler transform, for a matrix whose columns resemble each other in stretches, as the
//! genotypes of relatives do. Each row is stored with its columns sorted by the rows above, the nearest first, which
//! brings like values into runs.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::wire::{Put, Reader};

/// Sorts `order` by `row`, which is in that order, and keeps ties as they are.
fn resort(order: &mut [u32], row: &[i64]) {
    // Most of a row is usually its least value, which needs no sorting.
    let least = row.iter().copied().min().unwrap_or(0);
    let (mut others, mut kept) = (Vec::new(), 0);
    for (place, &value) in row.iter().enumerate() {
        if value == least {
            order[kept] = order[place];
            kept += 1;
        } else {
            others.push((value, order[place]));
        }
    }
    others.sort_by_key(|&(value, _)| value);
    order[kept..].iter_mut().zip(others).for_each(|(column, (_, other))| *column = other);
}

/// `width` must divide the number of values.
pub(crate) fn write(values: &[i64], width: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    let (mut order, mut sorted) = (Vec::from_iter(0..width as u32), Vec::with_capacity(values.len()));
    for row in values.chunks(width) {
        sorted.extend(order.iter().map(|&column| row[column as usize]));
        resort(&mut order, &sorted[sorted.len() - width..]);
    }
    out.put_encoding(Encoding::Positional);
    out.put_size(width);
    super::write(&sorted, &encoder.detached(), out)
}

pub(super) fn read(reader: &mut Reader, count: usize) -> Result<Vec<i64>> {
    let width = reader.size(count)?;
    ensure(count.is_multiple_of(width), "a matrix has a partial row")?;
    let mut values = super::read_detached(reader, count)?;
    let (mut order, mut sorted) = (Vec::from_iter(0..width as u32), vec![0; width]);
    for row in values.chunks_mut(width) {
        sorted.copy_from_slice(row);
        order.iter().zip(&sorted).for_each(|(&column, &value)| row[column as usize] = value);
        resort(&mut order, &sorted);
    }
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_matrix_comes_back(values in any_numbers(), width in 1..9usize) {
        let values = values.repeat(width);
        check_numbers(&values, &[0], |encoder, out| write(&values, width, encoder, out));
    }
}
