//! Parents that serve something other than a column's numbers: its text, its nulls, or the context mixer.

use arrow_array::Array;
use permafrost_model::Level;
use rayon::prelude::*;

use super::Plan;
use super::graph::Graph;
use super::profile::Panel;
use super::proposals::{rate, regroupings};
use super::rating::ContextRater;
use crate::v2::arrays::{Flat, text_of_rows};
use crate::v2::estimate::{entropy, spread};
use crate::v2::scope::Parent;
use crate::v2::text::{echo, shared_prefix};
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

/// Links text to a column whose cells it often holds.
pub(super) fn link_echoes(flats: &[Flat], columns: &[Parent], plans: &mut [Plan], graph: &mut Graph) {
    let mut links = Vec::new();
    let sources =
        std::cell::LazyCell::new(|| columns.iter().map(|column| text_of_rows(&column.array)).collect::<Vec<_>>());
    for (column, flat) in flats.iter().enumerate() {
        let Some(cells) = flat.prose() else { continue };
        let (rows, sample) = (flat.prose_rows(), spread(cells.len(), 256));
        let total: usize = sample.iter().map(|&item| cells.get(item).len()).sum();
        for (parent, source_of) in sources.iter().enumerate().filter(|&(parent, _)| parent != column) {
            let Some(source_of) = source_of else { continue };
            let echoed = |&item: &usize| {
                let (cell, source) = (cells.get(item), source_of(rows[item]));
                let shared = if flat.level == Level::Max { shared_prefix(cell, source) } else { 0 };
                echo::find(cell, source).map_or(shared, |_| source.len()).saturating_sub(2)
            };
            let echoed: usize = sample.iter().map(echoed).sum();
            if echoed * 32 > total {
                links.push(((echoed * cells.len()) as f32 / sample.len() as f32, column, parent));
            }
        }
    }
    link(links, graph, plans, |plan| plan.echo.is_none(), |plan, parent| plan.echo = Some(parent));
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
