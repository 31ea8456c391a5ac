//! Finds the one change to a column's plan that saves most.

use super::contexts::ContextRater;
use super::graph::Graph;
use super::profile::Panel;
use super::rating::{GLANCE, Rater, rate};
use super::{Grouping, Method, Plan, fitting};
use crate::v2::numbers::formula::Formula;
use crate::v2::wire::members;

const MAX_CONTEXTS: usize = 3;
const FINALISTS: usize = 3;

pub(super) struct Proposal {
    pub column: usize,
    pub plan: Plan,
    /// In bits.
    pub gain: f32,
}

/// What a column takes under a plan, contexts and all.
pub(super) fn bits(panel: &Panel, column: usize, plan: &Plan) -> f32 {
    let rating = rate(panel, column, &mut plan.clone(), usize::MAX);
    rating.bits - ContextRater::new(panel, &rating, &plan.contexts).gain
}

/// The change that saves most, once a reader's time for the further columns that it must decode is counted.
pub(super) fn best(panel: &Panel, column: usize, plan: &Plan, graph: &Graph) -> Option<Proposal> {
    let allowed = panel.varying().fold(0, |varying, other| varying | 1 << other) & graph.allowed(column);
    let rating = rate(panel, column, &mut plan.clone(), usize::MAX);
    let contexts = ContextRater::new(panel, &rating, &plan.contexts);
    let bits = rating.bits - contexts.gain;
    let least_gain = 0.015 * bits + 0.01 * panel.rows as f32 + 96.0;
    let plan = &Plan { plain_bits: if plan.plain_bits == 0.0 { bits } else { plan.plain_bits }, ..plan.clone() };
    if bits < least_gain {
        return None;
    }
    let mut proposals = Vec::new();
    for mut plan in finalists(panel, column, plan, allowed) {
        let rating = rate(panel, column, &mut plan, usize::MAX);
        let gain = bits - rating.bits + ContextRater::new(panel, &rating, &plan.contexts).gain;
        proposals.push(Proposal { column, plan, gain });
    }
    if plan.contexts.len() < MAX_CONTEXTS {
        for parent in members(allowed).filter(|parent| !plan.contexts.contains(parent)) {
            let mut plan = plan.clone();
            plan.contexts.push(parent);
            proposals.push(Proposal { column, plan, gain: contexts.added_gain(parent) });
        }
    }
    let toll = |plan: &Plan| graph.ancestors(plan.parents()) as f32 * panel.toll * panel.rows as f32;
    proposals.iter_mut().for_each(|proposal| proposal.gain -= toll(&proposal.plan) - toll(plan));
    proposals.into_iter().filter(|proposal| proposal.gain > least_gain).max_by(|a, b| a.gain.total_cmp(&b.gain))
}

/// The other formulas, divisors and groupings that look best at a glance.
fn finalists(panel: &Panel, column: usize, plan: &Plan, allowed: u64) -> Vec<Plan> {
    let mut candidates = regroupings(panel, column, plan, allowed);
    for formula in fitting::formulas(panel, column, plan, allowed) {
        candidates.extend(with_formula(plan, formula));
    }
    for divisor in members(allowed).filter(|&divisor| plan.divisor.is_none() && divides(panel, column, plan, divisor)) {
        let mut divided = Plan { divisor: Some(divisor), ..plan.clone() };
        divided.grouping.take_if(|grouping| grouping.method == Method::RankSteps);
        candidates.extend(regroupings(panel, column, &divided, allowed));
        candidates.push(divided);
    }
    let bar = rate(panel, column, &mut plan.clone(), GLANCE).bits * 1.03;
    let glance = |mut plan: Plan| (rate(panel, column, &mut plan, GLANCE).bits, plan);
    let mut rated: Vec<(f32, Plan)> = candidates.into_iter().map(glance).filter(|&(bits, _)| bits < bar).collect();
    rated.sort_by(|a, b| a.0.total_cmp(&b.0));
    rated.into_iter().take(FINALISTS).map(|(_, plan)| plan).collect()
}

/// The plan with another formula, both with its grouping and without.
fn with_formula(plan: &Plan, formula: Formula) -> Vec<Plan> {
    let mut grouped = Plan { formula, divisor: None, ..plan.clone() };
    let Some(grouping) = &mut grouped.grouping else { return vec![grouped] };
    if grouping.method == Method::RankSteps {
        grouping.method = Method::Steps;
    }
    vec![Plan { grouping: None, ..grouped.clone() }, grouped]
}

/// The plan grouped by each other key, or by its own key and one more.
pub(super) fn regroupings(panel: &Panel, column: usize, plan: &Plan, allowed: u64) -> Vec<Plan> {
    let has_ranks = panel[column].ranks.is_some() && plan.formula.terms.is_empty() && plan.divisor.is_none();
    let methods = [if has_ranks { Method::RankSteps } else { Method::Steps }, Method::MoveToFront { depth: 1 }];
    let keys = members(allowed).filter(|&key| panel[key].is_key());
    let singles = keys.clone().map(|key| vec![key]).chain([vec![]]);
    let mut groupings: Vec<Grouping> = match &plan.grouping {
        None => singles.flat_map(|keys| methods.map(|method| Grouping { keys: keys.clone(), method })).collect(),
        // Single keys were all tried when this one was chosen, unless the values have changed since.
        Some(own) if plan.formula.terms.is_empty() && plan.divisor.is_none() => {
            methods.map(|method| Grouping { keys: own.keys.clone(), method }).into()
        }
        Some(own) => singles.map(|keys| Grouping { keys, method: own.method }).collect(),
    };
    if let Some(Grouping { keys: own, method }) = &plan.grouping
        && let [own] = own[..]
    {
        for key in keys.filter(|&key| key != own) {
            // The key with the smaller groups goes first, because its trails reach further back.
            let keys = if panel[key].groups.len() > panel[own].groups.len() { vec![key, own] } else { vec![own, key] };
            groupings.push(Grouping { keys, method: *method });
        }
    }
    groupings.into_iter().map(|grouping| Plan { grouping: Some(grouping), ..plan.clone() }).collect()
}

/// Whether `divisor` goes evenly into most of what the plan's formula leaves, more often than by chance.
fn divides(panel: &Panel, column: usize, plan: &Plan, divisor: usize) -> bool {
    let (rater, divisors) = (Rater::new(panel, column, plan, GLANCE), &panel[divisor].sampled);
    let pairs = rater.places().map(|place| (rater.residual(panel.sample[place]), divisors[place]));
    let even: Vec<bool> = pairs.filter(|&(a, b)| a != 0 && b > 1).map(|(a, b)| a % b == 0).take(24).collect();
    panel[column].is_quantity && even.len() >= 12 && even.iter().filter(|&&even| even).count() * 4 >= even.len() * 3
}
