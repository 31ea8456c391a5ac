//! What is left after subtracting a sum of parents and of products of parents, as in `end = start + duration`.

use permafrost_model::vectorized;

use crate::v2::encoding::Encoding;
use crate::v2::error::Result;
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

pub(crate) const MAX_TERMS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub terms: Vec<Term>,
    /// The sum is divided by 2 to this power, and rounded.
    pub shift: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub coefficient: i64,
    pub parent: usize,
    /// A second parent that multiplies the first.
    pub factor: Option<usize>,
}

impl Formula {
    /// The formula's value for one item, given that item's number in each parent.
    #[inline]
    pub fn value(&self, number: impl Fn(usize) -> i64) -> i64 {
        let sum = self.terms.iter().fold((1i128 << self.shift) >> 1, |sum, term| {
            let product = number(term.parent).wrapping_mul(term.factor.map_or(1, &number));
            sum.wrapping_add(i128::from(term.coefficient) * i128::from(product))
        });
        (sum >> self.shift) as i64
    }

    /// Replaces each value with `combine` of it and the formula's value.
    fn apply(&self, values: &mut [i64], scope: &Scope, combine: impl Fn(i64, i64) -> i64) {
        // A sum with whole coefficients wraps alike in 64 bits, so it can be taken a term at a time, in vectors.
        if self.shift == 0 && self.terms.iter().all(|term| term.factor.is_none()) {
            for term in &self.terms {
                let numbers = scope.numbers(term.parent);
                vectorized!(for (value, &number) in values.iter_mut().zip(&*numbers) {
                    *value = combine(*value, number.wrapping_mul(term.coefficient));
                });
            }
            return;
        }
        let parents: Vec<&[i64]> = scope.parents.iter().map(|parent| parent.numbers()).collect();
        for (item, value) in values.iter_mut().enumerate() {
            let row = scope.row(item);
            *value = combine(*value, self.value(|parent| parents[parent][row]));
        }
    }

    /// Writes all but the stream of residuals, which is returned and must follow.
    pub fn write(&self, values: &[i64], scope: &Scope, out: &mut Vec<u8>) -> Vec<i64> {
        out.put_encoding(Encoding::Formula);
        out.put_varint(self.shift.into());
        out.put_size(self.terms.len());
        for term in &self.terms {
            out.put_signed(term.coefficient);
            out.put_size(term.parent);
            out.put_size(term.factor.map_or(0, |factor| factor + 1));
        }
        let mut residuals = values.to_vec();
        self.apply(&mut residuals, scope, i64::wrapping_sub);
        residuals
    }
}

pub(super) fn read(reader: &mut Reader, count: usize, scope: &Scope) -> Result<Vec<i64>> {
    let mut formula = Formula { shift: reader.size(63)? as u32, terms: Vec::new() };
    for _ in 0..reader.size(MAX_TERMS)? {
        let (coefficient, parent) = (reader.signed()?, scope.read_parent(reader)?);
        formula.terms.push(Term { coefficient, parent, factor: reader.size(scope.parents.len())?.checked_sub(1) });
    }
    let mut values = super::read(reader, count, scope)?;
    formula.apply(&mut values, scope, i64::wrapping_add);
    Ok(values)
}

#[cfg(test)]
crate::v2::testing::property! {
    48,
    fn any_numbers_come_back(values in any_numbers(), other in any_numbers(), coefficient: i64, shift in 0..64u32) {
        let terms = [None, Some(0), Some(1)].map(|factor| Term { coefficient, parent: 0, factor }).into();
        check_numbers(&values, &other, |encoder, out| {
            let residuals = Formula { terms, shift }.write(&values, &encoder.scope, out);
            crate::v2::numbers::write(&residuals, encoder, out)
        });
    }

    #[test]
    fn a_sum_taken_by_terms_is_the_formulas_value(values in any_numbers(), coefficients: [i64; 2]) {
        let array = std::sync::Arc::new(arrow_array::Int64Array::from(values.clone()));
        let parent = crate::v2::scope::Parent::new(array, Some(values.clone().into()));
        let terms = coefficients.map(|coefficient| Term { coefficient, parent: 0, factor: None }).into();
        let formula = Formula { terms, shift: 0 };
        let residuals = formula.write(&values, &Scope::new(&[&parent]), &mut Vec::new());
        let expected = values.iter().map(|&value| value.wrapping_sub(formula.value(|_| value)));
        assert_eq!(residuals, Vec::from_iter(expected));
    }
}
