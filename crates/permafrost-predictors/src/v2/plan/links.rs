//! Parents that serve something other than a column's numbers: its text, its nulls, or the context mixer.

use arrow_array::Array;
use permafrost_model::Level;
use rayon::prelude::*;

use super::Plan;
use super::contexts::ContextRater;
use super::graph::Graph;
use super::profile::Panel;
use super::proposals::regroupings;
use super::rating::rate;
use crate::v2::arrays::Flat;
use crate::v2::estimate::{entropy, spread};
use crate::v2::scope::Parent;
use crate::v2::text::excerpt::{self, Sources};
use crate::v2::text::{Cells, shared_prefix};
use crate::v2::wire::members;

/// A gain, a column and its would-be parent.
type Link = (f32, usize, usize);

/// Makes the links in order of gain, where `wants` says that a plan still needs one and the graph allows it.
fn link(
    mut links: Vec<Link>,
    graph: &mut Graph,
    plans: &mut [Plan],
    wants: impl Fn(&Plan) -> bool,
    add: impl Fn(&mut Plan, usize),
) {
    links.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, column, parent) in links {
        if wants(&plans[column]) && graph.try_add(column, parent) {
            add(&mut plans[column], parent);
        }
    }
}

/// Links text to the columns whose cells or numbers it often holds, whole or in part.
pub(super) fn link_echoes(flats: &[Flat], columns: &[Parent], plans: &mut [Plan], graph: &mut Graph) {
    const MAX_ECHOES: usize = 2;
    let links_of = |(column, flat): (usize, &Flat)| {
        let Some(cells) = flat.prose() else { return Vec::new() };
        let gains = echo_gains(cells, &flat.prose_rows(), column, columns, flat.level).into_iter();
        let pays = |&(gain, _): &(f32, usize)| gain > (cells.bytes().len() as f32 / 32.0).max(64.0);
        gains.filter(pays).map(|(gain, parent)| (gain, column, parent)).collect()
    };
    let links = flats.par_iter().enumerate().flat_map_iter(links_of).collect();
    link(links, graph, plans, |plan| plan.echoes.len() < MAX_ECHOES, |plan, parent| plan.echoes.push(parent));
}

/// The columns that are templates of several numbers, and of whose digits a good part is in columns of numbers.
pub(crate) fn echoing_templates(flats: &[Flat], columns: &[Parent]) -> Vec<usize> {
    let echoes = |&column: &usize| {
        let (flat, Some(cells)) = (&flats[column], flats[column].templated()) else { return false };
        let gains = echo_gains(cells, &Vec::from_iter(flat.valid_rows()), column, columns, flat.level);
        // Text that holds the same digits can echo the template instead.
        let counts = |parent: usize| !Sources::of(&columns[parent]).is_text();
        let gain: f32 = gains.into_iter().filter(|&(_, parent)| counts(parent)).map(|(gain, _)| gain).sum();
        gain * 4.0 > cells.bytes().iter().filter(|byte| byte.is_ascii_digit()).count() as f32
    };
    (0..flats.len()).filter(echoes).collect()
}

/// How many bytes of a column's `cells`, which lie in these `rows`, each other column holds, and that column.
fn echo_gains(cells: &Cells, rows: &[usize], column: usize, columns: &[Parent], level: Level) -> Vec<(f32, usize)> {
    let sample: Vec<_> = spread(cells.len(), 256).into_iter().map(|item| (cells.get(item), rows[item])).collect();
    let gain_from = |parent: usize| {
        let mut sources = Sources::of(&columns[parent]);
        (echoed(&sample[..sample.len().min(24)], &mut sources, level) > 0).then_some(())?;
        Some(((echoed(&sample, &mut sources, level) * cells.len()) as f32 / sample.len() as f32, parent))
    };
    (0..columns.len()).filter(|&parent| parent != column).filter_map(gain_from).collect()
}

/// How many more bytes some cells share with the sources of their own rows than with those of others.
fn echoed(sample: &[(&[u8], usize)], sources: &mut Sources, level: Level) -> usize {
    let guides_mixer = level == Level::Max && sources.is_text();
    let mut shared = |cell: &[u8], row: usize| {
        let source = sources.get(row);
        let start = if guides_mixer { shared_prefix(cell, source) } else { 0 };
        excerpt::find(cell, source).map_or(0, |(_, part)| part.len()).max(start).saturating_sub(2)
    };
    let own: usize = sample.iter().map(|&(cell, row)| shared(cell, row)).sum();
    let strangers = sample.iter().zip(sample.iter().skip(1)).filter(|_| own > 0);
    own.saturating_sub(strangers.map(|(&(cell, _), &(_, row))| shared(cell, row)).sum())
}

/// Links a column to one that is null in much the same rows, unless its nulls come in runs, which cost little.
pub(super) fn link_nulls(columns: &[Parent], plans: &mut [Plan], graph: &mut Graph) {
    let rows = columns[0].array.len();
    let masks =
        || columns.iter().enumerate().filter_map(|(index, column)| Some((index, column.array.nulls()?.inner())));
    let mut links = Vec::new();
    for (column, mask) in masks() {
        let changes = (&mask.slice(1, rows - 1) ^ &mask.slice(0, rows - 1)).count_set_bits() as u32;
        let (rows, valid) = (rows as u32, mask.count_set_bits() as u32);
        let alone = entropy(&[changes, rows - changes]).min(entropy(&[valid, rows - valid]));
        for (parent, other) in masks().filter(|&(parent, _)| parent != column && alone > 512.0) {
            let (both, other_valid) = ((mask & other).count_set_bits() as u32, other.count_set_bits() as u32);
            let given =
                entropy(&[both, other_valid - both]) + entropy(&[valid - both, rows - other_valid - (valid - both)]);
            if alone - given > 0.3 * alone + 0.01 * rows as f32 + 256.0 {
                links.push((alone - given, column, parent));
            }
        }
    }
    link(links, graph, plans, |plan| plan.hints.is_empty(), |plan, parent| plan.hints.push(parent));
}

/// Gives the context mixer the parents that would each have helped on their own. It can weigh many at once.
pub(super) fn link_hints(panel: &Panel, plans: &mut [Plan], graph: &mut Graph) {
    const MAX_HINTED_PARENTS: u32 = 6;
    graph.max_depth *= 2;
    let varying: Vec<usize> = panel.varying().collect();
    let links_of = |&column: &usize| {
        let plan = &plans[column];
        let others = varying.iter().fold(0, |all, other| all | 1 << other) & graph.allowed(column) & !plan.parents();
        let mut bare = Plan { formula: plan.formula.clone(), divisor: plan.divisor, ..Plan::default() };
        let (rating, planned) =
            (rate(panel, column, &mut bare, usize::MAX), rate(panel, column, &mut plan.clone(), usize::MAX));
        let contexts = ContextRater::new(panel, &planned, &plan.contexts[..plan.contexts.len().min(1)]);
        let link_to = |parent: usize| {
            let keyed = regroupings(panel, column, &bare, 1 << parent)
                .into_iter()
                .filter(|plan| plan.parents() >> parent & 1 == 1);
            let best = keyed.map(|mut plan| rate(panel, column, &mut plan, 1024).bits).fold(rating.bits, f32::min);
            let as_key = (1.0 - best / rating.bits.max(1.0)) * planned.bits / 2.0;
            (contexts.added_gain(parent).max(as_key), column, parent)
        };
        members(others).map(link_to).filter(|link| link.0 > 0.002 * panel.rows as f32 + 128.0).collect::<Vec<_>>()
    };
    let links = varying.par_iter().flat_map_iter(links_of).collect();
    link(
        links,
        graph,
        plans,
        |plan| plan.parents().count_ones() < MAX_HINTED_PARENTS,
        |plan, parent| plan.hints.push(parent),
    );
}
