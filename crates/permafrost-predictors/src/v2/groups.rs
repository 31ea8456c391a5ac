//! Numbers the distinct values of a stream in order of first appearance.

use hashbrown::HashMap;
pub(crate) use permafrost_model::bounds;

pub(crate) struct Groups {
    /// The group of each item.
    pub ids: Vec<u32>,
    /// The value of each group.
    pub values: Vec<i64>,
}

impl Groups {
    pub fn of(items: &[i64]) -> Self {
        let (min, max) = bounds(items);
        let mut values = Vec::new();
        let mut open_group = |value| {
            values.push(value);
            values.len() as u32 - 1
        };
        let ids = if max.abs_diff(min) < 4 * items.len() as u64 {
            let mut table = vec![u32::MAX; max.abs_diff(min) as usize + 1];
            let id_of = |&item: &i64| {
                let id = &mut table[item.wrapping_sub(min) as usize];
                if *id == u32::MAX {
                    *id = open_group(item);
                }
                *id
            };
            items.iter().map(id_of).collect()
        } else {
            // Most tables grow to this size anyway, and growing moves every entry.
            let mut table = HashMap::with_capacity((items.len() / 16).min(1 << 12));
            items.iter().map(|&item| *table.entry(item).or_insert_with(|| open_group(item))).collect()
        };
        Self { ids, values }
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The number of items in each group.
    pub fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.len()];
        self.ids.iter().for_each(|&id| sizes[id as usize] += 1);
        sizes
    }

    /// The groups in the order of their values.
    pub fn ascending(&self) -> Vec<u32> {
        let mut pairs: Vec<(i64, u32)> = self.values.iter().copied().zip(0..).collect();
        pairs.sort_unstable_by_key(|&(value, _)| value);
        pairs.into_iter().map(|(_, id)| id).collect()
    }
}

/// The position of each id in `order`.
pub(crate) fn ranks_in(order: &[u32]) -> Vec<i64> {
    let mut ranks = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&id, rank)| ranks[id as usize] = rank);
    ranks
}
