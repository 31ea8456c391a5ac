//! Lets columns lean on each other.
//!
//! Columns are planned in panels of neighbours, which keeps the cost linear in their number. Each column proposes the
//! one change to its plan that saves most on a sample, and the best proposals that leave the graph acyclic and
//! shallow are accepted, round after round.

mod contexts;
mod execute;
mod fitting;
mod graph;
mod links;
mod profile;
mod proposals;
mod rating;
mod reversal;
mod summary;

use permafrost_model::Level;
use rayon::prelude::*;

use self::graph::Graph;
pub(crate) use self::links::echoing_templates;
use self::profile::Panel;
use self::proposals::Proposal;
use super::arrays::Flat;
use super::numbers::formula::Formula;
use super::scope::Parent;

const MAX_ROUNDS: usize = 16;

/// How one column is stored. Each step applies to what the one before leaves.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plan {
    formula: Formula,
    divisor: Option<usize>,
    grouping: Option<Grouping>,
    /// Parents that choose among the entropy coder's tables.
    contexts: Vec<usize>,
    /// Further parents, for the context mixer or for the column's nulls.
    hints: Vec<usize>,
    /// Parents whose text or digits the column's text resembles.
    pub echoes: Vec<usize>,
    /// If the column is the rows of a matrix, its width.
    matrix_width: Option<usize>,
    /// What the column's numbers would take with no plan, by estimate.
    plain_bits: f32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Grouping {
    keys: Vec<usize>,
    method: Method,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Method {
    Steps,
    /// Steps between ranks in the sorted list of the column's values.
    RankSteps,
    MoveToFront {
        depth: usize,
    },
}

impl Plan {
    pub fn for_matrix(width: usize) -> Self {
        Self { matrix_width: Some(width), ..Self::default() }
    }

    /// The plan for the column's text alone, with none for its numbers.
    fn bare(&self) -> Self {
        Self { echoes: self.echoes.clone(), ..Self::default() }
    }

    /// Each mention of a column, the most telling first.
    fn mentions(&mut self) -> impl Iterator<Item = &mut usize> {
        let keys = self.grouping.iter_mut().flat_map(|grouping| &mut grouping.keys);
        let terms =
            self.formula.terms.iter_mut().flat_map(|term| [&mut term.parent].into_iter().chain(&mut term.factor));
        keys.chain(&mut self.contexts)
            .chain(&mut self.hints)
            .chain(&mut self.divisor)
            .chain(terms)
            .chain(&mut self.echoes)
    }

    /// A bit for each parent.
    fn parents(&self) -> u64 {
        self.clone().mentions().fold(0, |parents, &mut parent| parents | 1 << parent)
    }

    /// The parents, and the plan with each named by its position among them.
    pub fn into_local(mut self) -> (Vec<usize>, Self) {
        let mut parents = Vec::new();
        for column in self.mentions() {
            *column = parents.iter().position(|parent| parent == column).unwrap_or_else(|| {
                parents.push(*column);
                parents.len() - 1
            });
        }
        (parents, self)
    }
}

/// How many neighbouring columns are planned together. A pair costs the same however few the rows are.
pub(crate) fn panel_width(columns: usize, rows: usize) -> usize {
    let most = if columns <= 64 { 64 } else { (rows / 512).max(2048 / columns).clamp(1, 48) };
    columns.div_ceil(columns.div_ceil(most).max(1)).max(1)
}

/// A plan for each column of a panel.
pub(crate) fn make(flats: &[Flat], columns: &[Parent]) -> Vec<Plan> {
    let mut plans = vec![Plan::default(); columns.len()];
    if columns[0].array.len() < 32 {
        return plans;
    }
    let (panel, mut graph) = (Panel::new(flats, columns), Graph::new(columns.len()));
    links::link_echoes(flats, columns, &mut plans, &mut graph);
    improve(&panel, panel.varying().collect(), &mut plans, &mut graph);
    reversal::reverse_costly_parents(&panel, &mut plans, &mut graph);
    links::link_nulls(columns, &mut plans, &mut graph);
    if flats[0].level == Level::Max {
        links::link_hints(&panel, &mut plans, &mut graph);
    }
    plans
}

/// Improves the plans of the `stale` columns.
fn improve(panel: &Panel, mut stale: Vec<usize>, plans: &mut [Plan], graph: &mut Graph) {
    let mut open: Vec<Proposal> = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let propose = |&column: &usize| proposals::best(panel, column, &plans[column], graph);
        open.extend(stale.par_iter().with_max_len(1).filter_map(propose).collect::<Vec<_>>());
        open.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        // A small gain waits, lest it block a greater one that a column will propose in the next round.
        let Some(least) = open.first().map(|best| best.gain / 3.0) else { return };
        stale.clear();
        for proposal in open.extract_if(.., |proposal| proposal.gain >= least) {
            stale.push(proposal.column);
            if graph.try_set(proposal.column, proposal.plan.parents()) {
                plans[proposal.column] = proposal.plan;
            }
        }
    }
}
