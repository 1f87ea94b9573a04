//! Expressions and statements.

use std::rc::Rc;

use lanefold_ir::{Exit, Value, Values};
use lanefold_tree::{Condition, Expr, ExprKind, FactId, JumpId, Pattern, Stmt};

use super::access::Structure;
use super::operators::{binary_op, compare_op, unary_op};
use super::type_names::{element_references, references};
use super::value::{Address, RecordKind};
use super::{Fact, Flow, Lowering, Place, Stop, Val};
use crate::types::{TypeShape, VariantShape, shapes};

/// What a place is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AccessMode {
    Read,
    Write,
}

impl AccessMode {
    pub(super) fn of(mutable: bool) -> Self {
        if mutable { Self::Write } else { Self::Read }
    }
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &'static Expr) -> Flow<Val> {
        self.at(expr.line, |cx| cx.evaluate(expr))
    }

    pub(super) fn exprs(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Val>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn condition(&mut self, expr: &'static Expr) -> Flow<Value> {
        let value = self.expr(expr)?;
        self.scalar(&value)
    }

    fn optional(&mut self, expr: Option<&'static Expr>) -> Flow<Val> {
        expr.map_or_else(|| Ok(Val::unit()), |expr| self.expr(expr))
    }

    fn evaluate(&mut self, expr: &'static Expr) -> Flow<Val> {
        match &expr.kind {
            ExprKind::Literal(literal, typing) => Ok(self.literal(literal, typing)),
            ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index(..)
            | ExprKind::Deref(..)
            | ExprKind::Coerced(..)
            | ExprKind::CoercedElement(..) => {
                let place = self.locate(expr, AccessMode::Read)?;
                self.read(&place)
            }
            ExprKind::Constant(fact) => self.named_constant(*fact),
            ExprKind::Function(fact) => Ok(Val::Record(
                RecordKind::Function(self.callee(self.fact(*fact))?),
                Rc::new([]),
            )),
            ExprKind::Tuple(fields) => self.exprs(fields).map(Val::tuple),
            ExprKind::Array(elements) => self.exprs(elements).map(Val::array),
            ExprKind::Repeat(element, len) => {
                let Fact::Len(len) = self.fact(*len) else {
                    unreachable!("an array's slot gives its length");
                };
                Ok(Val::Repeat(Rc::new(self.expr(element)?), len))
            }
            ExprKind::Construct(ty, name, fields, base) => {
                self.construct(*ty, name, fields, base.as_deref())
            }
            ExprKind::Range(start, end, inclusive) => {
                self.range(start.as_deref(), end.as_deref(), *inclusive)
            }
            ExprKind::Borrow(mutable, operand) => {
                let place = self.place(operand, AccessMode::of(*mutable))?;
                self.borrow(place, *mutable)
            }
            ExprKind::Unary(op, fact, operand) => {
                let operand = self.expr(operand)?;
                let fact = fact.map_or(Fact::Builtin, |fact| self.fact(fact));
                self.unary_operator(unary_op(*op), fact, operand)
            }
            ExprKind::Binary(op, fact, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.binary_operator(binary_op(*op), self.fact(*fact), left, right)
            }
            ExprKind::Compare(op, fact, left, right) => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                self.comparison(compare_op(*op), self.fact(*fact), &left, &right)
                    .map(Val::Scalar)
            }
            ExprKind::And(left, right) => {
                let left = self.condition(left)?;
                self.and_then(left, |cx| cx.condition(right))
                    .map(Val::Scalar)
            }
            ExprKind::Or(left, right) => {
                let left = self.condition(left)?;
                let yes = |cx: &mut Self| Ok(Val::Scalar(cx.bool(true)));
                self.branch(left, yes, |cx| cx.expr(right))
            }
            ExprKind::Cast(ty, operand) => {
                let operand = self.expr(operand)?;
                self.convert(self.primitive(*ty), &operand)
            }
            ExprKind::Assign(to, value) => {
                let value = self.expr(value)?;
                self.assign(to, &value).map(|()| Val::unit())
            }
            ExprKind::Discard => Ok(Val::unit()),
            ExprKind::CompoundAssign(op, fact, to, value) => {
                self.compound_assign(binary_op(*op), self.fact(*fact), to, value)
            }
            ExprKind::Call(fact, args) => {
                let args = self.exprs(args)?;
                self.call_fact(self.fact(*fact), args)
            }
            ExprKind::Method(fact, written, receiver, args) => {
                self.method(self.fact(*fact), written.as_deref(), receiver, args)
            }
            ExprKind::Apply(callee, args) => {
                let callee = self.place(callee, AccessMode::Read)?;
                let args = self.exprs(args)?;
                self.apply(callee, args)
            }
            ExprKind::Closure(closure) => self.closure(closure),
            ExprKind::Block(stmts, tail) => {
                stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
                self.optional(tail.as_deref())
            }
            ExprKind::Labelled(id, body) => self.scope(|cx, jump| {
                cx.frame_mut().jumps.insert(*id, jump);
                cx.expr(body)
            }),
            ExprKind::If(arms) => self.arms(None, arms),
            ExprKind::Match(scrutinee, arms) => {
                let scrutinee = self.scrutinee(scrutinee)?;
                self.arms(Some(&scrutinee), arms)
            }
            ExprKind::Loop(id, conditions, body) => self.while_loop(*id, conditions, body),
            ExprKind::For(id, pattern, iterable, body) => {
                self.for_loop(*id, pattern, iterable, body)
            }
            ExprKind::Break(id, value) => {
                let value = self.optional(value.as_deref())?;
                self.leave(self.frame().jumps[id], &value)
            }
            ExprKind::Continue(id) => Err(Stop::Exit(Exit::Continue(
                self.frame().jumps[id].label,
                Values::new(),
            ))),
            ExprKind::Return(value) => {
                let value = self.optional(value.as_deref())?;
                self.exit(&value)
            }
            ExprKind::Try(conversion, operand) => self.question_mark(*conversion, operand),
            ExprKind::Panic(message) => self.panic(message),
            ExprKind::Assert(condition, message) => self.assert(condition, message),
            ExprKind::AssertCompare(op, fact, left, right, message) => self.assert_compare(
                compare_op(*op),
                self.fact(*fact),
                [left, right],
                message.as_ref(),
            ),
            ExprKind::Print(is_stderr, message) => self.print(*is_stderr, message),
        }
    }

    /// The place that an expression names, or a temporary that holds its value.
    pub(super) fn place(&mut self, expr: &'static Expr, access: AccessMode) -> Flow<Place> {
        self.at(expr.line, |cx| cx.locate(expr, access))
    }

    fn locate(&mut self, expr: &'static Expr, access: AccessMode) -> Flow<Place> {
        match &expr.kind {
            ExprKind::Local(local) => self.local(*local),
            ExprKind::Field(ty, base, name) => {
                let base = self.place(base, access)?;
                let base = self.peel_to(base, 0, references(self.type_name(*ty)).1)?;
                let base = self.holder_of_field(base, name)?;
                self.named_field(base, name)
            }
            ExprKind::Index(fact, mutable, base, index) => {
                let base = self.place(base, access)?;
                let index = self.expr(index)?;
                match self.fact(*fact) {
                    Fact::Builtin => self.index(base, &index),
                    _ if access == AccessMode::Write && !mutable => Err(self.error(
                        "a kernel cannot tell that this needs `IndexMut`; write `(&mut a[i])` in place of `a[i]`",
                    )),
                    fact => {
                        let base = Val::reference(self.follow(base, 0)?);
                        let element = self.call_fact(fact, vec![base, index])?;
                        self.deref(&Place::Value(element))
                    }
                }
            }
            ExprKind::Deref(ty, operand) => {
                let operand = self.place(operand, access)?;
                let (depth, name) = references(self.type_name(*ty));
                self.explicit_deref(operand, depth, name)
            }
            ExprKind::Coerced(ty, value) => {
                let value = self.place(value, access)?;
                self.coerce(value, references(self.type_name(*ty)).0)
            }
            ExprKind::CoercedElement(ty, value) => {
                let value = self.place(value, access)?;
                self.coerce(value, element_references(self.type_name(*ty)))
            }
            _ => match self.evaluate(expr)? {
                value @ Val::Ref(_) => Ok(Place::Value(value)),
                value if access == AccessMode::Write => self.variable("", &value),
                value => Ok(Place::of(value)),
            },
        }
    }

    /// The deref coercion of what `place` holds to a type that starts with `depth` references. It reads
    /// the references that it passes, which may be pointed elsewhere while its result lives.
    fn coerce(&mut self, place: Place, depth: usize) -> Flow<Place> {
        match depth {
            0 => Ok(place),
            _ => self.follow(place, depth),
        }
    }

    /// The place that patterns are tested on.
    pub(super) fn scrutinee(&mut self, expr: &'static Expr) -> Flow<Place> {
        self.place(expr, AccessMode::Read)
    }

    /// An operand that is borrowed. A number is read at once, as the other operand may change it.
    pub(super) fn operand(&mut self, expr: &'static Expr) -> Flow<Place> {
        let place = self.place(expr, AccessMode::Read)?;
        match self.outline(&place)? {
            Structure::Scalar | Structure::Ref => self.read(&place).map(Place::Value),
            Structure::Record(RecordKind::Struct(shape), _)
                if shape == shapes::CHAR || shape.wide_sign().is_some() =>
            {
                self.read(&place).map(Place::Value)
            }
            _ => Ok(place),
        }
    }

    fn assign(&mut self, to: &'static Expr, value: &Val) -> Flow<()> {
        let parts: Vec<(&'static Expr, Val)> = match (&to.kind, value) {
            (ExprKind::Discard, _) => return Ok(()),
            (ExprKind::Coerced(ty, to), _) => {
                let depth = references(self.type_name(*ty)).0;
                let value = self.coerce(Place::of(value.clone()), depth)?;
                vec![(to, self.read(&value)?)]
            }
            (ExprKind::Tuple(parts), Val::Record(_, values)) => {
                parts.iter().zip(values.iter().cloned()).collect()
            }
            (ExprKind::Array(parts), _) => {
                let values = self.elements(&Place::of(value.clone()), parts.len())?;
                parts.iter().zip(values).collect()
            }
            _ => {
                let place = self.place(to, AccessMode::Write)?;
                return self.write(&place, value);
            }
        };
        parts
            .iter()
            .try_for_each(|(to, value)| self.assign(to, value))
    }

    fn stmt(&mut self, stmt: &'static Stmt) -> Flow<()> {
        match stmt {
            Stmt::Expr(expr) => self.expr(expr).map(drop),
            Stmt::Declare(locals) => {
                for &local in locals {
                    let node = self.node(&self.frame().text.body().locals[local].name);
                    self.frame_mut()
                        .locals
                        .insert(local, Place::At(Address::of(node, None)));
                }
                Ok(())
            }
            Stmt::Let(pattern, value, otherwise) => self.at(value.line, |cx| {
                let place = cx.locate(value, AccessMode::Read)?;
                if let Some(otherwise) = otherwise {
                    let matches = cx.test(pattern, &place)?;
                    cx.unless(matches, |cx| cx.expr(otherwise).map(drop))?;
                }
                cx.bind(pattern, &place)
            }),
        }
    }

    fn construct(
        &mut self,
        ty: FactId,
        name: &str,
        fields: &'static [(String, Expr)],
        base: Option<&'static Expr>,
    ) -> Flow<Val> {
        let Fact::Shape(shape, _) = self.fact(ty) else {
            unreachable!("a constructor's slot gives a shape");
        };
        let fits = |variant: &VariantShape| {
            let has = |(name, _): &(String, Expr)| variant.position(name).is_some();
            variant.fields.len() == fields.len() && fields.iter().all(has)
        };
        let position = self.find_variant(shape, name, Some(ty), fits)?;
        let variant: &VariantShape = &shape.variants[position];
        let mut values = vec![None; variant.fields.len()];
        for (name, value) in fields {
            values[variant.position(name).expect("rustc checked the fields")] =
                Some(self.expr(value)?);
        }
        if let Some(base) = base {
            let base = self.place(base, AccessMode::Read)?;
            for (field, value) in values.iter_mut().enumerate() {
                if value.is_none() {
                    let field = self.project(&base, 0, field)?;
                    *value = Some(self.read(&field)?);
                }
            }
        }
        Ok(self.variant(shape, position, values.into_iter().flatten()))
    }

    /// The variant that is spelled `name`. If that may be a `use`'s name for it, `fact` says which
    /// variants it can be, and among those it is known by its fields.
    pub(super) fn find_variant(
        &self,
        shape: &TypeShape,
        name: &str,
        fact: Option<FactId>,
        fits: impl Fn(&VariantShape) -> bool,
    ) -> Flow<usize> {
        if !shape.is_enum {
            return Ok(0);
        }
        let named = (shape.variants.iter()).position(|variant| variant.name == name);
        let mut candidates = match (fact.map(|fact| self.fact(fact)), named) {
            (Some(Fact::Shape(_, Some(variants))), _) => variants(),
            (_, Some(named)) => vec![named],
            _ => (0..shape.variants.len()).collect(),
        };
        candidates.retain(|&at| fits(&shape.variants[at]));
        match candidates[..] {
            [only] => Ok(only),
            _ => Err(self.error(format!(
                "a kernel cannot tell which variant `{name}` is, as a `use` may rename one; write `{}::` and its own name",
                shape.name
            ))),
        }
    }

    fn range(
        &mut self,
        start: Option<&'static Expr>,
        end: Option<&'static Expr>,
        inclusive: bool,
    ) -> Flow<Val> {
        let bounds = start.into_iter().chain(end);
        let mut fields: Vec<Val> = bounds.map(|bound| self.expr(bound)).collect::<Flow<_>>()?;
        let shape = match (start.is_some(), end.is_some(), inclusive) {
            (true, true, false) => shapes::RANGE,
            (true, true, true) => {
                fields.push(Val::Scalar(self.bool(false)));
                shapes::RANGE_INCLUSIVE
            }
            (true, false, _) => shapes::RANGE_FROM,
            (false, true, false) => shapes::RANGE_TO,
            (false, true, true) => shapes::RANGE_TO_INCLUSIVE,
            (false, false, _) => shapes::RANGE_FULL,
        };
        Ok(Val::record(shape, fields))
    }

    fn while_loop(
        &mut self,
        id: JumpId,
        conditions: &'static [Condition],
        body: &'static Expr,
    ) -> Flow<Val> {
        self.repeat(|cx, jump| {
            cx.frame_mut().jumps.insert(id, jump);
            for condition in conditions {
                let (holds, bindings) = cx.holds(condition, None)?;
                cx.leave_unless(holds, jump)?;
                cx.bind_pending(&bindings)?;
            }
            cx.expr(body).map(drop)
        })
    }

    fn for_loop(
        &mut self,
        id: JumpId,
        pattern: &'static Pattern,
        iterable: &'static Expr,
        body: &'static Expr,
    ) -> Flow<Val> {
        let iterable = self.expr(iterable)?;
        self.for_each(&iterable, |cx, jump, item| {
            cx.frame_mut().jumps.insert(id, jump);
            cx.bind(pattern, &Place::of(item))?;
            cx.expr(body).map(drop)
        })
    }

    /// `return value`.
    fn exit<T>(&mut self, value: &Val) -> Flow<T> {
        match self.frame().exit {
            Some(jump) => self.leave(jump, value),
            None => Err(Stop::Exit(Exit::Return)),
        }
    }

    fn question_mark(&mut self, conversion: FactId, operand: &'static Expr) -> Flow<Val> {
        let operand = Place::of(self.expr(operand)?);
        let is_option =
            matches!(self.outline(&operand)?, Structure::Enum(shape) if shape == shapes::OPTION);
        let success: usize = is_option.into();
        let succeeded = self.is_variant(&operand, success)?;
        self.unless(succeeded, |cx| {
            let failure = if is_option {
                cx.variant(shapes::OPTION, 0, [])
            } else {
                let error = cx.project(&operand, 1, 0)?;
                let error = cx.read(&error)?;
                let error = cx.call_fact(cx.fact(conversion), vec![error])?;
                cx.variant(shapes::RESULT, 1, [error])
            };
            cx.exit(&failure)
        })?;
        let value = self.project(&operand, success, 0)?;
        self.read(&value)
    }
}
