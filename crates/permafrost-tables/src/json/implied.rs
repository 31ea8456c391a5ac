//! Layouts that follow from which of a record's values are null, so that sparse records do not say twice which keys
//! they have.
//!
//! A *pattern* lists the keys in one order, each with its literal for the first place and for a later one. A record
//! whose layout the pattern implies has the code 0.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;

use super::objects::FIRST_CHILD;

/// With fewer layouts, their codes cost little, and printing by them is quicker.
const MIN_LAYOUTS: usize = 64;

/// The layouts of some records, each after its length, and the code of each record's.
#[derive(Default)]
pub(crate) struct Layouts {
    pub(crate) list: Vec<u32>,
    pub(crate) codes: Vec<u32>,
}

/// Whether a list of layouts starts with an empty one, and then a pattern.
pub(crate) fn has_pattern(list: &[u32]) -> bool {
    list.first() == Some(&0)
}

/// `None` if the list is cut short.
pub(crate) fn split(mut list: &[u32]) -> Option<Vec<&[u32]>> {
    let mut layouts = Vec::new();
    while let Some(&length) = list.split_off_first() {
        layouts.push(list.split_off(..length as usize)?);
    }
    Some(layouts)
}

pub(crate) fn push(layout: &[u32], list: &mut Vec<u32>) {
    list.push(layout.len() as u32);
    list.extend_from_slice(layout);
}

/// The children of a layout in its order, each with the literal before it. Folded members are left out.
pub(crate) fn members(layout: &[u32]) -> impl Iterator<Item = (u32, usize)> {
    let steps = layout.as_chunks::<2>().0.iter();
    steps.filter_map(|&[literal, slot]| Some((literal, slot.checked_sub(FIRST_CHILD)? as usize)))
}

/// An order of the children in which each comes before those that follow it in some layout, as far as there is one.
fn common_order(layouts: &[&[u32]], children: usize) -> Vec<usize> {
    let mut followers = vec![Vec::new(); children];
    for layout in layouts {
        members(layout).zip(members(layout).skip(1)).for_each(|((_, child), (_, next))| followers[child].push(next));
    }
    let (mut is_met, mut order, mut path) = (vec![false; children], Vec::new(), Vec::new());
    for start in 0..children {
        path.extend((!std::mem::replace(&mut is_met[start], true)).then_some(start));
        while let Some(&child) = path.last() {
            match followers[child].pop() {
                Some(next) => path.extend((!std::mem::replace(&mut is_met[next], true)).then_some(next)),
                None => order.extend(path.pop()),
            }
        }
    }
    order.reverse();
    order
}

/// For each child a slot, its literal as the first member, and that as a later one; then the closing literal.
fn pattern_of(layouts: &[&[u32]], children: usize) -> Vec<u32> {
    let mut literals = vec![[0; 2]; children];
    for layout in layouts.iter().rev() {
        members(layout).enumerate().for_each(|(place, (literal, child))| literals[child][place.min(1)] = literal);
    }
    let entry = |child: usize| [FIRST_CHILD + child as u32, literals[child][0], literals[child][1]];
    let closing = layouts.first().and_then(|layout| layout.last());
    common_order(layouts, children).into_iter().flat_map(entry).chain(closing.copied()).collect()
}

/// The layout that a pattern implies for each row. `None` if it names a child that there is not, or one twice.
fn implied(pattern: &[u32], columns: &[ArrayRef], rows: usize) -> Option<Vec<Vec<u32>>> {
    let (&closing, entries) = pattern.split_last()?;
    let (mut layouts, mut is_named) = (vec![Vec::new(); rows], vec![false; columns.len()]);
    for &[slot, first, later] in entries.as_chunks::<3>().0 {
        let child = slot.checked_sub(FIRST_CHILD)? as usize;
        (!std::mem::replace(is_named.get_mut(child)?, true)).then_some(())?;
        let nulls = columns[child].logical_nulls().unwrap_or_else(|| NullBuffer::new_valid(rows));
        for row in nulls.valid_indices() {
            let layout = layouts.get_mut(row)?;
            layout.extend([if layout.is_empty() { first } else { later }, slot]);
        }
    }
    layouts.iter_mut().for_each(|layout| layout.push(closing));
    Some(layouts)
}

impl Layouts {
    /// The same with a pattern, if that makes many of them needless.
    pub(crate) fn condensed(&self, columns: &[ArrayRef]) -> Option<Self> {
        let (layouts, rows) = (split(&self.list).filter(|all| all.len() >= MIN_LAYOUTS)?, columns.first()?.len());
        let pattern = pattern_of(&layouts, columns.len());
        let (mut condensed, mut new_codes) = (Self { list: vec![0], codes: Vec::new() }, vec![None; layouts.len()]);
        push(&pattern, &mut condensed.list);
        let mut count = 2;
        for (row, implied) in implied(&pattern, columns, rows)?.into_iter().enumerate() {
            let code = self.codes.get(row).map_or(0, |&code| code as usize);
            let keep = || {
                push(layouts[code], &mut condensed.list);
                count += 1;
                count - 1
            };
            condensed.codes.push(if implied == layouts[code] { 0 } else { *new_codes[code].get_or_insert_with(keep) });
        }
        (count as usize * 2 < layouts.len()).then_some(condensed)
    }

    /// Spells out the layouts that a pattern implies. `None` if it does not suit the columns.
    pub(crate) fn expanded(list: &[u32], codes: &[u32], columns: &[ArrayRef]) -> Option<Self> {
        let (layouts, rows) = (split(list)?, columns.first()?.len());
        let mut expanded = Self { list: Vec::new(), codes: Vec::with_capacity(rows) };
        // The first two keep their places, so that the other codes hold.
        layouts.iter().enumerate().for_each(|(code, &own)| push(if code < 2 { &[] } else { own }, &mut expanded.list));
        for (row, implied) in implied(layouts.get(1)?, columns, rows)?.into_iter().enumerate() {
            push(&implied, &mut expanded.list);
            let stated = codes.get(row).copied().filter(|&code| code > 0);
            expanded.codes.push(stated.unwrap_or((layouts.len() + row) as u32));
        }
        Some(expanded)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::Int64Array;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn each_row_keeps_its_layout(sets in prop::collection::vec((1..4096u32, 0..12u8), 200..300)) {
            // One row in twelve has a key whose value is null.
            let layout_of = |&(set, oddity): &(u32, u8)| {
                let keys: Vec<u32> = (0..12).filter(|key| set >> key & 1 == 1 || (oddity, *key) == (1, 5)).collect();
                let steps = keys.into_iter().zip(0..).flat_map(|(key, place)| [1 + key * 2 + place.min(1), FIRST_CHILD + key]);
                Vec::from_iter(steps.chain([0]))
            };
            let column = |key: u32| Int64Array::from_iter(sets.iter().map(|(set, _)| (set >> key & 1 == 1).then_some(1)));
            let columns = Vec::from_iter((0..12).map(|key| Arc::new(column(key)) as ArrayRef));
            let mut layouts = Layouts { list: Vec::new(), codes: (0..sets.len() as u32).collect() };
            sets.iter().for_each(|set| push(&layout_of(set), &mut layouts.list));

            let condensed = layouts.condensed(&columns).unwrap();
            prop_assert!(has_pattern(&condensed.list) && condensed.list.len() * 2 < layouts.list.len());
            let expanded = Layouts::expanded(&condensed.list, &condensed.codes, &columns).unwrap();
            let found = split(&expanded.list).unwrap();
            for (set, code) in sets.iter().zip(expanded.codes) {
                prop_assert_eq!(found[code as usize], layout_of(set));
            }
        }

        #[test]
        fn any_list_is_refused_or_gives_each_row_a_code(list in prop::collection::vec(0..6u32, 0..16)) {
            let columns: [ArrayRef; 2] = [vec![Some(1), None], vec![Some(1); 2]].map(|values| Arc::new(Int64Array::from(values)) as _);
            prop_assert!(Layouts::expanded(&list, &[], &columns).is_none_or(|layouts| layouts.codes.len() == 2));
        }
    }
}
