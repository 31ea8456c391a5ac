//! Finds formulas that may predict a column: plain sums and differences, products, and least-squares fits.

use super::Plan;
use super::profile::Panel;
use super::rating::Rater;
use crate::v2::estimate::eliminate;
use crate::v2::numbers::formula::{Formula, MAX_TERMS, Term};
use crate::v2::wire::bit_width;
use crate::v2::wire::members;

/// The binary places of a coefficient that is no integer.
const SHIFT: u32 = 40;
/// So many rows tell a sum or a product from chance.
const FEW: usize = 24;

pub(super) fn formulas(panel: &Panel, column: usize, plan: &Plan, allowed: u64) -> Vec<Formula> {
    if !panel[column].is_quantity {
        return Vec::new();
    }
    let parents: Vec<usize> = members(allowed).filter(|&parent| panel[parent].is_quantity).collect();
    let mut formulas = sums(panel, column, plan, &parents);
    if plan.formula.terms.is_empty() {
        formulas.extend(product(panel, column, plan, &parents));
    }
    formulas.extend(panel.covariances.iter().flat_map(|covariances| covariances.fits(column, allowed)));
    formulas.retain(|formula| formula != &plan.formula);
    formulas
}

/// The plan's formula with the one or two further parents, added or subtracted, that leave the least spread.
fn sums(panel: &Panel, column: usize, plan: &Plan, parents: &[usize]) -> Vec<Formula> {
    let rater = Rater::new(panel, column, plan, usize::MAX);
    // Each sampled row is set against another: the last of its group, if the plan has groups.
    let key = plan.grouping.as_ref().and_then(|grouping| grouping.keys.first());
    let pair_at = |place: usize| {
        let other =
            key.map_or(panel.sample[(place + 1) % panel.sample.len()], |&key| panel[key].trails[place][0] as usize);
        let is_telling = other < panel.rows && panel[column].is_valid(other);
        is_telling.then_some((panel.sample[place], other)).filter(|&(a, b)| rater.residual(a) != rater.residual(b))
    };
    let pairs: Vec<(usize, usize)> = rater.places().filter_map(pair_at).take(FEW).collect();
    if pairs.len() < FEW || plan.formula.terms.len() + 2 > MAX_TERMS {
        return Vec::new();
    }
    let gaps = |value: &dyn Fn(usize) -> i64| -> [i64; FEW] {
        std::array::from_fn(|pair| value(pairs[pair].0).wrapping_sub(value(pairs[pair].1)))
    };
    let signed = |&parent: &usize| {
        [1, -1].map(|sign| ((parent, sign), gaps(&|row| panel[parent].numbers[row].wrapping_mul(sign))))
    };
    let (target, terms): (_, Vec<_>) = (gaps(&|row| rater.residual(row)), parents.iter().flat_map(signed).collect());
    let less = |a: &[i64; FEW], b: &[i64; FEW]| -> [i64; FEW] { std::array::from_fn(|at| a[at].wrapping_sub(b[at])) };
    let spread = |gaps: [i64; FEW]| gaps.into_iter().map(|gap| bit_width(gap.unsigned_abs() | 1)).sum::<u32>();
    let (mut singles, mut best_pair, bar) = (Vec::new(), None, spread(target));
    let mut least = bar * 7 / 8;
    for (index, (first, first_gaps)) in terms.iter().enumerate() {
        let rest = less(&target, first_gaps);
        singles.push((spread(rest), vec![*first]));
        for (second, second_gaps) in &terms[(index | 1) + 1..] {
            let left = spread(less(&rest, second_gaps));
            if left < least {
                (least, best_pair) = (left, Some(vec![*first, *second]));
            }
        }
    }
    singles.sort_by_key(|&(left, _)| left);
    let singles = singles.into_iter().take(2).filter(|&(left, _)| left < bar).map(|(_, terms)| terms);
    let extended = |terms: Vec<(usize, i64)>| {
        let mut formula = plan.formula.clone();
        let term = |(parent, sign)| Term { coefficient: sign << plan.formula.shift, parent, factor: None };
        formula.terms.extend(terms.into_iter().map(term));
        formula
    };
    singles.chain(best_pair).map(extended).collect()
}

/// A product of two parents to which the column is proportional.
fn product(panel: &Panel, column: usize, plan: &Plan, parents: &[usize]) -> Option<Formula> {
    let (rater, values) = (Rater::new(panel, column, plan, usize::MAX), &panel[column].sampled);
    let places: Vec<usize> = rater.places().filter(|&place| values[place].unsigned_abs() >= 50).take(FEW).collect();
    let pairs = parents.iter().enumerate().flat_map(|(index, &a)| parents[index..].iter().map(move |&b| (a, b)));
    pairs.filter(|_| places.len() == FEW).find_map(|(parent, factor)| {
        let product = |place: usize| panel[parent].sampled[place] as f64 * panel[factor].sampled[place] as f64;
        let ratio = |place: usize| values[place] as f64 / product(place);
        let is_steady = places.iter().all(|&place| (ratio(place) / ratio(places[0]) - 1.0).abs() < 0.03);
        let mean = || places.iter().map(|&place| ratio(place)).sum::<f64>() / FEW as f64;
        is_steady.then(|| formula_of(vec![(mean(), parent, Some(factor))])).flatten()
    })
}

/// Rounds each coefficient to few digits where it is close to such a number.
fn formula_of(terms: Vec<(f64, usize, Option<usize>)>) -> Option<Formula> {
    let rounded = |coefficient: f64| {
        let scales = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(10);
        let mut near = scales.map(|scale| (coefficient * scale).round() / scale);
        near.find(|near| (near - coefficient).abs() <= coefficient.abs() * 2e-3).unwrap_or(coefficient)
    };
    let shift = if terms.iter().all(|term| rounded(term.0).fract() == 0.0) { 0 } else { SHIFT };
    let term = |(coefficient, parent, factor)| {
        let scaled = (rounded(coefficient) * (1u64 << shift) as f64).ceil();
        (scaled.abs() < 9e18).then_some(Term { coefficient: scaled as i64, parent, factor })
    };
    Some(Formula { terms: terms.into_iter().map(term).collect::<Option<_>>()?, shift })
}

/// How the panel's quantities vary together.
pub(super) struct Covariances {
    columns: Vec<usize>,
    matrix: Vec<Vec<f64>>,
}

impl Covariances {
    /// Those of the numbers themselves, and those of their changes from the row before.
    pub fn of(panel: &Panel) -> Vec<Self> {
        let is_filled = |column: usize| panel[column].nulls.is_none_or(|nulls| nulls.null_count() * 4 < panel.rows);
        let columns: Vec<usize> =
            panel.varying().filter(|&column| panel[column].is_quantity && is_filled(column)).collect();
        let is_whole = |row: usize| columns.iter().all(|&column| panel[column].is_valid(row));
        let rows: Vec<usize> =
            panel.sample.iter().copied().filter(|&row| is_whole(row) && is_whole(row - 1)).take(512).collect();
        if rows.len() < FEW {
            return Vec::new();
        }
        let against = |base_of: &dyn Fn(usize) -> usize| {
            let centred = |&column: &usize| {
                let numbers = panel[column].numbers;
                let series: Vec<f64> =
                    rows.iter().map(|&row| numbers[row].wrapping_sub(numbers[base_of(row)]) as f64).collect();
                let mean = series.iter().sum::<f64>() / rows.len() as f64;
                series.into_iter().map(|value| value - mean).collect()
            };
            let series: Vec<Vec<f64>> = columns.iter().map(centred).collect();
            let products = |a: &Vec<f64>| series.iter().map(|b| a.iter().zip(b).map(|(a, b)| a * b).sum()).collect();
            Self { columns: columns.clone(), matrix: series.iter().map(products).collect() }
        };
        vec![against(&|_| rows[0]), against(&|row| row - 1)]
    }

    /// The least-squares fits of `column` on the best parent, and on all that each explain a good part more.
    fn fits(&self, column: usize, allowed: u64) -> Vec<Formula> {
        let Some(target) = self.columns.iter().position(|&other| other == column) else { return Vec::new() };
        let (mut matrix, mut chosen, mut fits) = (self.matrix.clone(), Vec::new(), Vec::new());
        while chosen.len() < MAX_TERMS - 2 && matrix[target][target] > self.matrix[target][target] * 1e-13 {
            let is_open = |&at: &usize| {
                allowed >> self.columns[at] & 1 == 1
                    && !chosen.contains(&at)
                    && matrix[at][at] > self.matrix[at][at] * 1e-9
            };
            let explained = |at: usize| matrix[at][target] * matrix[at][target] / matrix[at][at];
            let best = (0..matrix.len()).filter(is_open).max_by(|&a, &b| explained(a).total_cmp(&explained(b)));
            let Some(pivot) = best.filter(|&best| explained(best) > 0.15 * matrix[target][target]) else { break };
            eliminate(&mut matrix, pivot);
            chosen.push(pivot);
            let matters =
                |&&at: &&usize| matrix[at][target].powi(2) * self.matrix[at][at] > self.matrix[target][target] * 1e-12;
            fits.truncate(1);
            fits.extend(formula_of(
                chosen.iter().filter(matters).map(|&at| (matrix[at][target], self.columns[at], None)).collect(),
            ));
        }
        fits
    }
}
