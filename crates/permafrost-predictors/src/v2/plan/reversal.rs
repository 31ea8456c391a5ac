//! Turns dependencies round. Rounds of greedy choices may derive two cheap columns from a costly one, where deriving it
//! from them would have cost less in all: a temperature and a dew point from a humidity.

use super::graph::Graph;
use super::profile::Panel;
use super::{Plan, improve, proposals};

/// Each trial costs a good part of the planning, and only the costliest columns have much to gain.
const MAX_TRIALS: usize = 3;
/// A column that takes less than this share of the panel is not worth a trial.
const MIN_SHARE: f32 = 0.12;
/// A trial goes on only if the column's former children save this share of it.
const MIN_SAVING: f32 = 0.4;
/// Enough changes to find a formula, or a pair of keys and a context.
const OWN_STEPS: usize = 3;

pub(super) fn reverse_costly_parents(panel: &Panel, plans: &mut Vec<Plan>, graph: &mut Graph) {
    let cost = |column: usize, plans: &[Plan]| proposals::bits(panel, column, &plans[column]);
    let mut costs: Vec<(f32, usize)> = panel.varying().map(|column| (cost(column, plans), column)).collect();
    let least = MIN_SHARE * costs.iter().map(|&(bits, _)| bits).sum::<f32>();
    costs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for &(_, column) in costs.iter().filter(|&&(bits, _)| bits > least).take(MAX_TRIALS) {
        let is_child = |&child: &usize| (plans[child].parents() & !plans[child].bare().parents()) >> column & 1 == 1;
        let children: Vec<usize> = panel.varying().filter(is_child).collect();
        // Columns that owe it little would tell little about it.
        let saved = |&child: &usize| plans[child].plain_bits - cost(child, plans);
        if children.iter().map(saved).sum::<f32>() < MIN_SAVING * cost(column, plans) {
            continue;
        }
        let (mut new_plans, mut new_graph) = (plans.clone(), graph.clone());
        let changed: Vec<usize> = children.iter().copied().chain([column]).collect();
        for &other in &changed {
            new_plans[other] = new_plans[other].bare();
            new_graph.try_set(other, new_plans[other].parents());
        }
        for _ in 0..OWN_STEPS {
            let Some(proposal) = proposals::best(panel, column, &new_plans[column], &new_graph) else {
                break;
            };
            new_graph.try_set(column, proposal.plan.parents());
            new_plans[column] = proposal.plan;
        }
        if cost(column, &new_plans) > (1.0 - MIN_SAVING) * cost(column, plans) {
            continue;
        }
        improve(panel, children, &mut new_plans, &mut new_graph);
        let total = |plans: &[Plan]| changed.iter().map(|&other| cost(other, plans)).sum::<f32>();
        if total(&new_plans) < total(plans) {
            (*plans, *graph) = (new_plans, new_graph);
        }
    }
}
