//! Operations on scalars that fold constants, and checks.

use lanefold_ir::message::{Piece, Site};
use lanefold_ir::{
    BinaryOp, CompareOp, Constant, Op, Scalar, SiteId, UnaryOp, Value, Values, eval,
};

use super::value::RecordKind;
use super::{Flow, Lowering, Place, UNREACHABLE, Val};
use crate::types::shapes;

impl Lowering<'_> {
    /// The constant that `value` is known to be.
    pub(crate) fn known(&self, value: Value) -> Option<Constant> {
        self.known.get(value.index()).copied().flatten()
    }

    pub(crate) fn known_bits(&self, value: Value) -> Option<u64> {
        self.known(value).map(|constant| constant.bits)
    }

    /// The name of the variant that an enum is known to be.
    pub(crate) fn known_variant(&self, value: &Val) -> Option<&'static str> {
        let Val::Enum(shape, tag, _) = value else {
            return None;
        };
        Some(shape.variants[self.known_bits(*tag)? as usize].name)
    }

    /// A constant that later operations fold.
    pub(crate) fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        let value = self.b.constant(ty, bits);
        self.known.resize(value.index(), None);
        self.known.push(Some(Constant::new(ty, bits)));
        value
    }

    pub(crate) fn usize(&mut self, value: usize) -> Value {
        self.constant(Scalar::U64, value as u64)
    }

    pub(crate) fn bool(&mut self, value: bool) -> Value {
        self.constant(Scalar::Bool, value.into())
    }

    /// The number, `bool` or `char` that `value` is or refers to.
    pub(crate) fn scalar(&mut self, value: &Val) -> Flow<Value> {
        match value {
            Val::Scalar(value) => Ok(*value),
            Val::Record(RecordKind::Struct(shape), fields) if *shape == shapes::CHAR => {
                self.scalar(&fields[0])
            }
            Val::Ref(place) => {
                let value = self.read(place)?;
                self.scalar(&value)
            }
            Val::Record(RecordKind::Struct(shape), _) if shape.wide_sign().is_some() => Err(self.error(
                "a kernel cannot iterate over a range of 128-bit integers; count in `u64`, and convert",
            )),
            Val::Record(RecordKind::Struct(shape), _) if shape.deref.is_some() => {
                let target = self.through_derefs(Place::of(value.clone()))?;
                self.read_scalar(&target)
            }
            _ => Err(self.unexpected("a number")),
        }
    }

    fn fold(&mut self, ty: Scalar, op: Op) -> Value {
        match eval::op(&op, ty, |value| self.known(value)) {
            Some(constant) => self.constant(ty, constant.bits),
            None => self.b.value(ty, op),
        }
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.fold(self.b.scalar(a), Op::Unary(op, a))
    }

    pub(crate) fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, a)
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.b.scalar(a);
        for (constant, other) in [(a, b), (b, a)] {
            match (op, self.known_bits(constant)) {
                _ if ty.is_float() => {}
                (BinaryOp::Add | BinaryOp::Or, Some(0)) | (BinaryOp::Mul, Some(1)) => return other,
                (BinaryOp::And | BinaryOp::Mul, Some(0)) => return constant,
                (BinaryOp::And, Some(bits)) if bits == ty.mask() => return other,
                (BinaryOp::Or, Some(bits)) if bits == ty.mask() => return constant,
                _ => {}
            }
        }
        self.fold(ty, Op::Binary(op, a, b))
    }

    pub(crate) fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.b.scalar(a), bits);
        self.binary(op, a, b)
    }

    pub(crate) fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.fold(Scalar::Bool, Op::Compare(op, a, b))
    }

    pub(crate) fn compare_with(&mut self, op: CompareOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.b.scalar(a), bits);
        self.compare(op, a, b)
    }

    pub(crate) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known_bits(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.b.select(condition, yes, no),
        }
    }

    pub(crate) fn cast(&mut self, ty: Scalar, a: Value) -> Value {
        if self.b.scalar(a) == ty {
            return a;
        }
        self.fold(ty, Op::Cast(a))
    }

    /// `index * scale + offset`, where no index counts as 0.
    pub(super) fn scaled(&mut self, index: Option<Value>, scale: usize, offset: Value) -> Value {
        let Some(index) = index else {
            return offset;
        };
        let base = self.binary_with(BinaryOp::Mul, index, scale as u64);
        self.binary(BinaryOp::Add, base, offset)
    }

    /// Panics with `message` unless `holds`.
    pub(crate) fn check(&mut self, holds: Value, message: &str) -> Flow<()> {
        self.check_with(holds, message, &[])
    }

    /// As [`check`](Self::check), with one of `args` for each `{}`.
    pub(crate) fn check_with(&mut self, holds: Value, message: &str, args: &[Value]) -> Flow<()> {
        if self.known_bits(holds) == Some(1) {
            return Ok(());
        }
        let mut pieces = Vec::new();
        for (index, text) in message.splitn(args.len() + 1, "{}").enumerate() {
            pieces.push(Piece::Text(text.to_owned()));
            if let Some(&arg) = args.get(index) {
                let ty = self.b.scalar(arg);
                pieces.push(Piece::Arg { index, ty });
            }
        }
        self.check_pieces(holds, pieces, Values::from_slice(args))
    }

    pub(super) fn check_pieces(
        &mut self,
        holds: Value,
        pieces: Vec<Piece>,
        mut args: Values,
    ) -> Flow<()> {
        let site = self.site(pieces);
        if let Some(item) = &self.item {
            self.b.function[site].item = Some(args.len());
            args.push(item.linear);
        }
        self.b.effect(Op::Check { holds, site, args });
        match self.known_bits(holds) {
            Some(0) => Err(UNREACHABLE),
            _ => Ok(()),
        }
    }

    pub(super) fn site(&mut self, pieces: Vec<Piece>) -> SiteId {
        self.b.function.add_site(Site {
            pieces,
            ..Site::text(self.b.location, "")
        })
    }
}
