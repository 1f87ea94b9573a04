//! Tells whether a store may leave an element as it was.
//!
//! Whether it does can depend on the data, as with a minimum or a mask. An item that reads the
//! element is then not sure to race with the store.

use super::terms::{Address, Kind, Term};
use super::trace::Tracer;
use lanefold_ir::BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Sub, Xor};
use lanefold_ir::{BinaryOp, MathOp, Scalar, UnaryOp};

/// The most terms to look at for one store. Past that, it may leave the element as it was.
const BUDGET: usize = 256;

/// The value that an address had when an item loaded it.
pub(super) struct OldValue<'t, 'a> {
    tracer: &'t Tracer<'a>,
    address: Address,
    budget: usize,
}

impl<'t, 'a> OldValue<'t, 'a> {
    pub fn at(tracer: &'t Tracer<'a>, address: Address) -> Self {
        Self {
            tracer,
            address,
            budget: BUDGET,
        }
    }

    pub fn is(&self, term: Term) -> bool {
        let kind = self.tracer.terms.node(term).map(|node| node.kind);
        matches!(kind, Some(Kind::Read(load)) if self.tracer.accesses[load].address == self.address)
    }

    /// The operation and its other operand, if `term` changes it in a way that does nothing more
    /// when it is repeated, as `old | 4` does.
    pub fn idempotent_update(&self, term: Term) -> Option<(BinaryOp, Term)> {
        let node = self.tracer.terms.node(term)?;
        match (node.kind, node.operands) {
            (Kind::Binary(op @ (And | Or | Min | Max)), [a, b, _]) if self.is(a) => Some((op, b)),
            (Kind::Binary(op @ (And | Or | Min | Max)), [a, b, _]) if self.is(b) => Some((op, a)),
            _ => None,
        }
    }

    /// Whether other data can make `term` equal to it.
    pub fn may_be(mut self, term: Term) -> bool {
        self.is_kept_by(term) || self.budget == 0
    }

    fn open(&mut self, term: Term) -> Option<(Kind, [Term; 3])> {
        let node = self.tracer.terms.node(term)?;
        self.budget = self.budget.checked_sub(1)?;
        Some((node.kind, node.operands))
    }

    fn is_kept_by(&mut self, term: Term) -> bool {
        let Some((kind, [a, b, c])) = self.open(term) else {
            return false;
        };
        match kind {
            _ if self.is_recoded_by(term) => true,
            Kind::Select => self.is_kept_by(b) || self.is_kept_by(c),
            Kind::Cast | Kind::Bitcast | Kind::Unknown => self.is_kept_by(a),
            Kind::Binary(And | Or | Min | Max) => self.is_kept_by(a) || self.is_kept_by(b),
            Kind::Binary(Mul) => self.is_kept_by_product(a, b),
            Kind::Binary(Sub) => self.may_vanish(b) && self.is_kept_by(a),
            Kind::Binary(Add | Xor) => {
                (self.may_vanish(b) && self.is_kept_by(a))
                    || (self.may_vanish(a) && self.is_kept_by(b))
            }
            Kind::Math(MathOp::MulAdd) => {
                (self.product_may_vanish(a, b) && self.is_kept_by(c))
                    || (self.may_vanish(c) && self.is_kept_by_product(a, b))
            }
            _ => false,
        }
    }

    fn is_kept_by_product(&mut self, a: Term, b: Term) -> bool {
        (self.is_mask(a) && self.is_kept_by(b)) || (self.is_mask(b) && self.is_kept_by(a))
    }

    /// Whether `term` is made of it and constants with no arithmetic. A `bool` and an enum's tag go
    /// through such terms between a load and a store.
    fn is_recoded_by(&mut self, term: Term) -> bool {
        match self.open(term) {
            Some((Kind::Cast | Kind::Bitcast | Kind::Compare(_) | Kind::Select, operands)) => {
                let is_part = |it: Term| matches!(it, Term::Known(_)) || self.is_recoded_by(it);
                operands.into_iter().all(is_part)
            }
            _ => self.is(term),
        }
    }

    /// Whether a mask or a choice can make `term` zero.
    fn may_vanish(&mut self, term: Term) -> bool {
        if let Term::Known(constant) = term {
            return constant.bits == 0;
        }
        match self.open(term) {
            Some((Kind::Binary(Mul | And), [a, b, _])) => self.product_may_vanish(a, b),
            Some((Kind::Select, [_, a, b])) => self.may_vanish(a) || self.may_vanish(b),
            Some((Kind::Cast | Kind::Unary(UnaryOp::Neg) | Kind::Binary(Div), [a, ..])) => {
                self.may_vanish(a)
            }
            _ => false,
        }
    }

    fn product_may_vanish(&mut self, a: Term, b: Term) -> bool {
        [a, b]
            .into_iter()
            .any(|it| self.is_mask(it) || self.may_vanish(it))
    }

    /// Whether `term` may be a factor that the data makes 0 or 1: it comes from a `bool`, or from a
    /// buffer that the launch only reads.
    fn is_mask(&mut self, term: Term) -> bool {
        let terms = &self.tracer.terms;
        if !terms.on_data(term) {
            return false;
        }
        let is_flag = terms.node(term).is_some_and(|it| it.ty == Scalar::Bool);
        match self.open(term) {
            Some((Kind::Input(_), _)) => true,
            Some((Kind::Select, [_, a, b])) if !terms.on_data(a) && !terms.on_data(b) => true,
            Some((_, operands)) if !is_flag => {
                let is_part = |it: Term| !terms.on_data(it) || self.is_mask(it);
                operands.iter().any(|&it| terms.on_data(it)) && operands.into_iter().all(is_part)
            }
            _ => is_flag,
        }
    }
}
