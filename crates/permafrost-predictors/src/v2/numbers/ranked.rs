//! Positions in a list of the distinct values, for values that are few but far apart or of very uneven frequency.
//!
//! The list is stored in ascending order, which is cheap, with a class for each value. Ranks count through the
//! classes in turn, so classes by frequency give the common values small ranks.

use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{Result, ensure};
use crate::v2::groups::{Groups, ranks_in};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(crate) struct Ranking {
    distinct: Vec<i64>,
    classes: Vec<i64>,
    /// The rank of each item.
    pub ranks: Vec<i64>,
}

impl Ranking {
    /// Ranks that keep the order of the values.
    pub fn by_value(groups: &Groups) -> Self {
        Self::new(groups, |_| 0)
    }

    pub fn by_frequency(groups: &Groups, sizes: &[u32]) -> Self {
        Self::new(groups, |id| sizes[id as usize].leading_zeros().into())
    }

    fn new(groups: &Groups, class_of: impl Fn(u32) -> i64) -> Self {
        let mut order = groups.ascending();
        let distinct = order.iter().map(|&id| groups.values[id as usize]).collect();
        let classes = order.iter().map(|&id| class_of(id)).collect();
        order.sort_by_key(|&id| class_of(id));
        let ranks = ranks_in(&order);
        Self { distinct, classes, ranks: groups.ids.iter().map(|&id| ranks[id as usize]).collect() }
    }

    /// Writes all but the stream of ranks, which must follow.
    pub fn write_list(&self, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        out.put_encoding(Encoding::Ranked);
        out.put_size(self.distinct.len());
        super::write(&self.distinct, &encoder.detached(), out)?;
        super::write(&self.classes, &encoder.detached(), out)
    }
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let size = reader.size(count)?;
    let (mut list, classes) = (super::read_detached(reader, size)?, super::read_detached(reader, size)?);
    if !classes.is_sorted() {
        let mut classed: Vec<(i64, i64)> = classes.into_iter().zip(list).collect();
        classed.sort_by_key(|&(class, _)| class);
        list = classed.into_iter().map(|(_, value)| value).collect();
    }
    let mut values = super::read(reader, count, scope)?;
    for value in &mut values {
        ensure((*value as u64) < size as u64, "a rank is out of range")?;
        *value = list[*value as usize];
    }
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    32,
    fn any_numbers_come_back(values in any_numbers()) {
        let groups = Groups::of(&values);
        for ranking in [Ranking::by_value(&groups), Ranking::by_frequency(&groups, &groups.sizes())] {
            check_numbers(&values, &[0], |encoder, out| {
                ranking.write_list(encoder, out)?;
                crate::v2::numbers::write(&ranking.ranks, encoder, out)
            });
        }
    }
}
