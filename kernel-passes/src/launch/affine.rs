//! Affine expressions: a constant plus constant multiples of values.
//!
//! They keep the relations that intervals lose. If `i` is in `0..=9`, intervals put `(i + 1) - i`
//! in `-8..=10`, but as an affine expression it is exactly 1.

use smallvec::{SmallVec, smallvec};

use lanefold_ir::{Scalar, Value};

/// `constant + Σ factor * value`, where a value stands for the number that it holds.
///
/// Its arithmetic is modulo 2^128, which preserves congruence at any narrower width. An expression
/// that must be exact is built from factors that are too small to wrap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub constant: i128,
    /// No value appears twice, and no factor is 0.
    pub terms: SmallVec<[(Value, i128); 2]>,
}

impl Affine {
    pub fn constant(constant: i128) -> Self {
        Self {
            constant,
            terms: SmallVec::new(),
        }
    }

    pub fn of(value: Value) -> Self {
        Self {
            constant: 0,
            terms: smallvec![(value, 1)],
        }
    }

    /// The factor of `value`, which is 0 if it does not appear.
    pub fn factor(&self, value: Value) -> i128 {
        let term = self.terms.iter().find(|t| t.0 == value);
        term.map_or(0, |term| term.1)
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i128, other: &Self) -> Self {
        self.constant = self
            .constant
            .wrapping_add(factor.wrapping_mul(other.constant));
        for &(value, own) in &other.terms {
            let more = factor.wrapping_mul(own);
            let is_it = |term: &&mut (Value, i128)| term.0 == value;
            match self.terms.iter_mut().find(is_it) {
                Some(term) => term.1 = term.1.wrapping_add(more),
                None => self.terms.push((value, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// `self + constant`.
    pub fn offset(mut self, constant: i128) -> Self {
        self.constant = self.constant.wrapping_add(constant);
        self
    }

    /// `factor * self`.
    pub fn times(&self, factor: i128) -> Self {
        Self::default().plus(factor, self)
    }

    /// The affine expression with the smallest numbers that is congruent to this one at the width
    /// of `ty`.
    pub fn wrap(mut self, ty: Scalar) -> Self {
        let unused = 128 - ty.bits();
        self.constant = self.constant << unused >> unused;
        self.terms.retain(|term| {
            term.1 = term.1 << unused >> unused;
            term.1 != 0
        });
        self
    }

    /// Whether `factor` times this affine expression is far from wrapping.
    pub fn can_scale(&self, factor: i128) -> bool {
        let small = |number: i128| {
            let product = number.checked_mul(factor);
            product.is_some_and(|product| product.unsigned_abs() < 1 << 120)
        };
        small(self.constant) && self.terms.iter().all(|term| small(term.1))
    }
}
