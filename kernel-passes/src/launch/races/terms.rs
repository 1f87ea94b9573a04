//! Terms: the values of a kernel that is run without its data.
//!
//! A term is a constant, or a node of an expression graph. The graph's leaves are the scalar
//! arguments that the run was not given, and the elements that it loads.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use lanefold_ir::{BinaryOp, CompareOp, Constant, MathOp, MemoryId, Op, Scalar, UnaryOp, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Known(Constant),
    Node(usize),
}

pub(super) const TRUE: Term = Term::Known(Constant::bool(true));
pub(super) const FALSE: Term = Term::Known(Constant::bool(false));

/// A place in a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Address {
    pub memory: MemoryId,
    /// In bytes.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The scalar argument at this position.
    Param(usize),
    /// An element of a buffer that the launch cannot write.
    Input(Address),
    /// What the access with this number reads, from a buffer that the launch writes.
    Read(usize),
    /// Some value, which is computed from the operands.
    Unknown,
    /// Whether two values have different bits.
    Differs,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Select,
    Cast,
    Bitcast,
    Math(MathOp),
}

impl Kind {
    /// The kind of an operation that depends only on its operands.
    pub fn of(op: &Op) -> Option<Self> {
        Some(match *op {
            Op::Unary(op, _) => Self::Unary(op),
            Op::Binary(op, ..) => Self::Binary(op),
            Op::Compare(op, ..) => Self::Compare(op),
            Op::Select(..) => Self::Select,
            Op::Cast(_) => Self::Cast,
            Op::Bitcast(_) => Self::Bitcast,
            Op::Math(op, _) => Self::Math(op),
            _ => return None,
        })
    }

    fn apply(self, ty: Scalar, operands: [Constant; 3]) -> Option<Constant> {
        let [a, b, c] = operands;
        Some(match self {
            Self::Differs => Constant::bool(a != b),
            Self::Unary(op) => eval::unary(op, a),
            Self::Binary(op) => eval::binary(op, a, b)?,
            Self::Compare(op) => Constant::bool(eval::compare(op, a, b)),
            Self::Select if a.bits != 0 => b,
            Self::Select => c,
            Self::Cast => eval::cast(ty, a),
            Self::Bitcast => Constant::new(ty, a.bits),
            Self::Math(op) => eval::math(op, &operands),
            Self::Param(_) | Self::Input(_) | Self::Read(_) | Self::Unknown => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub kind: Kind,
    pub ty: Scalar,
    /// Those that the kind does not take are [`FALSE`].
    pub operands: [Term; 3],
    /// Whether the launch's numbers leave it open.
    on_data: bool,
    /// Whether it depends on a [`Kind::Read`].
    pub on_reads: bool,
}

/// An expression graph, in which a node comes after its operands.
#[derive(Debug, Default)]
pub(super) struct Terms {
    nodes: Vec<Node>,
}

impl Terms {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, term: Term) -> Option<&Node> {
        match term {
            Term::Known(_) => None,
            Term::Node(number) => Some(&self.nodes[number]),
        }
    }

    /// Whether the range and all the scalar arguments are too little to give `term`'s value.
    pub fn on_data(&self, term: Term) -> bool {
        self.node(term).is_some_and(|node| node.on_data)
    }

    fn push(&mut self, kind: Kind, ty: Scalar, operands: [Term; 3], on_data: bool) -> Term {
        let reads = |&term: &Term| self.node(term).is_some_and(|node| node.on_reads);
        let on_reads = matches!(kind, Kind::Read(_)) || operands.iter().any(reads);
        self.nodes.push(Node {
            kind,
            ty,
            operands,
            on_data,
            on_reads,
        });
        Term::Node(self.nodes.len() - 1)
    }

    pub fn leaf(&mut self, kind: Kind, ty: Scalar) -> Term {
        self.push(kind, ty, [FALSE; 3], !matches!(kind, Kind::Param(_)))
    }

    /// Some value that is computed from `source`.
    pub fn unknown_from(&mut self, source: Term, ty: Scalar) -> Term {
        self.push(Kind::Unknown, ty, [source, FALSE, FALSE], true)
    }

    /// An operation of the kernel. `reads_floats` says that it makes an integer or a `bool` of
    /// floats. Devices differ in a float's last bits, so such a result counts as data.
    pub fn operation(
        &mut self,
        kind: Kind,
        ty: Scalar,
        operands: [Term; 3],
        reads_floats: bool,
    ) -> Term {
        if let ([Term::Known(a), Term::Known(b), Term::Known(c)], false) = (operands, reads_floats)
            && let Some(result) = kind.apply(ty, [a, b, c])
        {
            return Term::Known(result);
        }
        if let Some(term) = simplified(kind, operands) {
            return term;
        }
        let on_data = reads_floats || operands.iter().any(|&term| self.on_data(term));
        self.push(kind, ty, operands, on_data)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.logic(Kind::Binary(BinaryOp::And), a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.logic(Kind::Binary(BinaryOp::Or), a, b)
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.logic(Kind::Unary(UnaryOp::Not), a, FALSE)
    }

    pub fn differs(&mut self, a: Term, b: Term) -> Term {
        self.logic(Kind::Differs, a, b)
    }

    fn logic(&mut self, kind: Kind, a: Term, b: Term) -> Term {
        self.operation(kind, Scalar::Bool, [a, b, FALSE], false)
    }

    /// Sets `values` to the value of each node that has one, given that of each leaf.
    pub fn evaluate(
        &self,
        leaf: impl Fn(Kind, Scalar) -> Option<Constant>,
        values: &mut Vec<Option<Constant>>,
    ) {
        values.clear();
        for node in &self.nodes {
            let value = match (node.kind, node.operands.map(|term| value(term, values))) {
                (Kind::Param(_) | Kind::Input(_), _) => leaf(node.kind, node.ty),
                (kind, [Some(a), Some(b), Some(c)]) => kind.apply(node.ty, [a, b, c]),
                _ => None,
            };
            values.push(value);
        }
    }

    /// The value of each node that has one, with pseudo-random inputs and arguments.
    pub fn on_arbitrary_data(&self) -> Vec<Option<Constant>> {
        let arbitrary = |kind: Kind, ty: Scalar| {
            let number = match kind {
                Kind::Param(position) => FxBuildHasher.hash_one(position + 1),
                Kind::Input(address) => FxBuildHasher.hash_one(address),
                _ => return None,
            } % 251;
            Some(match ty.is_float() {
                true => Constant::float(ty, (number as f64 - 125.5) / 16.0),
                false => Constant::new(ty, number),
            })
        };
        let mut values = Vec::with_capacity(self.len());
        self.evaluate(arbitrary, &mut values);
        values
    }

    /// The positions of the scalar arguments in it.
    pub fn params(&self) -> Vec<usize> {
        let position = |node: &Node| match node.kind {
            Kind::Param(position) => Some(position),
            _ => None,
        };
        self.nodes.iter().filter_map(position).collect()
    }

    /// A graph of only what `roots` depend on. They are changed to refer to it.
    pub fn extract(&self, roots: &mut [Term]) -> Self {
        let mut needed = vec![false; self.len()];
        let mut waiting = roots.to_vec();
        while let Some(term) = waiting.pop() {
            if let Term::Node(number) = term
                && !std::mem::replace(&mut needed[number], true)
            {
                waiting.extend(self.nodes[number].operands);
            }
        }
        let kept: Vec<usize> = (0..self.len()).filter(|&number| needed[number]).collect();
        let renumber = |term: Term| match term {
            Term::Node(number) => Term::Node(kept.partition_point(|&other| other < number)),
            known => known,
        };
        for root in roots {
            *root = renumber(*root);
        }
        let copy = |&number: &usize| Node {
            operands: self.nodes[number].operands.map(renumber),
            ..self.nodes[number]
        };
        Self {
            nodes: kept.iter().map(copy).collect(),
        }
    }
}

/// The value of `term`, among those that [`Terms::evaluate`] gave.
pub(super) fn value(term: Term, values: &[Option<Constant>]) -> Option<Constant> {
    match term {
        Term::Known(constant) => Some(constant),
        Term::Node(number) => values[number],
    }
}

/// The operand that an operation gives, if a constant decides that.
///
/// A float is taken to be finite, so that a sweep may mask its update with a factor of 0 or 1. No
/// float decides a path or an index here, so that can only hide a race.
fn simplified(kind: Kind, [a, b, c]: [Term; 3]) -> Option<Term> {
    let is = |term: Term, number: u8| match term {
        Term::Known(constant) if constant.ty.is_float() => constant.to_float() == number.into(),
        Term::Known(constant) => constant.bits == number.into(),
        Term::Node(_) => false,
    };
    let commuted = |op: BinaryOp, constant: Term, other: Term| match op {
        BinaryOp::Mul | BinaryOp::And if is(constant, 0) => Some(constant),
        BinaryOp::Add | BinaryOp::Or | BinaryOp::Xor if is(constant, 0) => Some(other),
        BinaryOp::Mul if is(constant, 1) => Some(other),
        BinaryOp::And if constant == TRUE => Some(other),
        BinaryOp::Or if constant == TRUE => Some(TRUE),
        _ => None,
    };
    match kind {
        Kind::Select if a == TRUE || b == c => Some(b),
        Kind::Select if a == FALSE => Some(c),
        Kind::Binary(BinaryOp::Sub | BinaryOp::Shl | BinaryOp::Shr) if is(b, 0) => Some(a),
        Kind::Binary(BinaryOp::Div) if is(a, 0) || is(b, 1) => Some(a),
        Kind::Math(MathOp::MulAdd) if is(a, 0) || is(b, 0) => Some(c),
        Kind::Math(MathOp::MulAdd) if is(a, 1) && is(c, 0) => Some(b),
        Kind::Math(MathOp::MulAdd) if is(b, 1) && is(c, 0) => Some(a),
        Kind::Binary(op) => commuted(op, a, b).or_else(|| commuted(op, b, a)),
        _ => None,
    }
}
