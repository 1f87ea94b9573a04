//! Inlining: functions, methods and closures.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::access::Outline;
use super::expr::Access;
use super::value::{ClosureCode, Form};
use super::{Flow, Frame, Jump, Lowering, Place, Val};
use crate::quote::{Callee, Definition, Fact, Receiver};
use crate::tree::{Closure, Code, Expr, FactId, LocalId, Text};

/// How many references a type's name starts with, and the rest of it.
fn references(mut name: &str) -> (usize, &str) {
    let mut count: usize = 0;
    while let Some(rest) = name.strip_prefix('&') {
        (count, name) = (count + 1, rest.strip_prefix("mut ").unwrap_or(rest));
    }
    (count, name)
}

/// A path without its generic arguments.
fn bare(path: &str) -> &str {
    path.split('<').next().unwrap_or(path)
}

/// How many calls of `instance` may be open at once. Names do not tell closures apart, so with a
/// closure among the generic arguments a short repeat may not be a cycle.
fn repeats_allowed(instance: &str) -> usize {
    let name: &str = instance.trim_end_matches("::{{closure}}");
    let arguments: &str = &name[bare(name).len()..];
    if arguments.contains("{{closure}}") || arguments.contains("fn(") {
        16
    } else {
        1
    }
}

impl Frame {
    pub(super) fn new(
        text: &'static Text,
        facts: Rc<[Fact]>,
        instance: Option<&'static str>,
    ) -> Self {
        Self {
            text,
            facts,
            instance,
            locals: FxHashMap::default(),
            jumps: FxHashMap::default(),
            exit: None,
        }
    }
}

impl Lowering<'_> {
    /// How many references the type that a fact names starts with.
    pub(super) fn references_in(&self, ty: FactId) -> usize {
        let Fact::Name(name) = self.fact(ty) else {
            unreachable!("the witness gives a type's name");
        };
        references(name()).0
    }

    pub(super) fn callee(&self, fact: Fact) -> Flow<fn() -> Callee> {
        match fact {
            Fact::Callee(callee) => Ok(callee),
            Fact::Paired(named, &Fact::Callee(callee)) => {
                let (named, found): (&str, Callee) = (bare(named()), callee());
                if found.receiver == Receiver::Free && named != bare(found.owner) {
                    return Err(self.error(format!(
                        "`{named}` is not a `#[device]` function; mark it `#[device]`"
                    )));
                }
                Ok(callee)
            }
            _ => Err(self.error("this function cannot be called in a kernel")),
        }
    }

    pub(crate) fn call_fact(&mut self, fact: Fact, args: Vec<Val>) -> Flow<Val> {
        let callee: Callee = self.callee(fact)?();
        self.inline(callee, args)
    }

    fn inline(&mut self, callee: Callee, args: Vec<Val>) -> Flow<Val> {
        let (text, facts): (&'static Text, Fact) = match callee.definition {
            Definition::Intrinsic(lower) => return lower(self, &args),
            Definition::Quoted(text, facts) => (text, facts),
        };
        let same = |frame: &Frame| {
            std::ptr::eq(frame.text, text) && frame.instance == Some(callee.instance)
        };
        if self
            .frames
            .iter()
            .filter(|frame: &&Frame| same(frame))
            .count()
            >= repeats_allowed(callee.instance)
        {
            let start: usize = self.frames.iter().rposition(same).unwrap_or(0);
            let callers = self.frames[start..]
                .iter()
                .filter(|frame: &&Frame| frame.instance.is_some());
            let names = callers
                .map(|frame: &Frame| frame.text.name)
                .chain([text.name]);
            return Err(self.error(format!(
                "a kernel cannot use recursion: {}; write a loop instead",
                names.collect::<Vec<&str>>().join(" -> ")
            )));
        }
        self.run(
            Frame::new(text, facts.flatten(), Some(callee.instance)),
            &text.body().code,
            args,
        )
    }

    fn run(&mut self, frame: Frame, code: &'static Code, args: Vec<Val>) -> Flow<Val> {
        self.frames.push(frame);
        let result: Flow<Val> = match code.returns {
            true => self.scope(|cx: &mut Self, jump: Jump| {
                cx.frame_mut().exit = Some(jump);
                cx.enter(code, args)
            }),
            false => self.enter(code, args),
        };
        self.frames.pop();
        result
    }

    /// Runs `code` in the current frame.
    pub(super) fn enter(&mut self, code: &'static Code, args: Vec<Val>) -> Flow<Val> {
        for (param, arg) in code.params.iter().zip(args) {
            self.bind(param, &Place::of(arg))?;
        }
        self.expr(&code.expr)
    }

    pub(super) fn method(
        &mut self,
        fact: Fact,
        receiver: &'static Expr,
        args: &'static [Expr],
    ) -> Flow<Val> {
        let callee: Callee = self.callee(fact)?();
        let (kind, self_type): (Receiver, &str) = (callee.receiver, callee.owner);
        let (depth, self_type): (usize, &str) = references(self_type);
        let mutable: bool = kind == Receiver::Mutable;
        let place: Place = self.place(receiver, Access::of(mutable))?;
        let place: Place = self.peel(place, depth)?;
        if let (0, Definition::Quoted(..)) = (depth, callee.definition)
            && let Outline::Record(Form::Struct(shape), _) | Outline::Enum(shape) =
                self.outline(&place)?
            && bare(self_type).rsplit("::").next() != Some(shape.name)
        {
            return Err(self.unexpected(&format!("a `{self_type}`")));
        }
        let value: Val = match kind {
            // With `Self = &T`, a `T` is borrowed to make the receiver.
            Receiver::Value if self.depth_of(&place)? == depth => self.read(&place)?,
            Receiver::Value => Val::reference(place),
            _ => self.borrow(place, mutable)?,
        };
        let mut values: Vec<Val> = vec![value];
        values.extend(self.exprs(args)?);
        self.inline(callee, values)
    }

    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Val> {
        let capture = |&local: &LocalId| {
            let place: Place = self.local(local)?;
            match closure.moves {
                true => self.read(&place),
                false => Ok(Val::reference(place)),
            }
        };
        let captures: Rc<[Val]> = closure.captures.iter().map(capture).collect::<Flow<_>>()?;
        let code: ClosureCode = ClosureCode {
            closure,
            text: self.frame().text,
            facts: self.frame().facts.clone(),
        };
        Ok(Val::Record(Form::Closure(Rc::new(code)), captures))
    }

    /// Calls a closure or a function value.
    pub fn call(&mut self, callee: &Val, args: Vec<Val>) -> Flow<Val> {
        self.apply(Place::of(callee.clone()), args)
    }

    /// `callee`, in a form that keeps its state from one [`call`](Self::call) to the next.
    pub fn callable(&mut self, callee: &Val) -> Flow<Val> {
        match callee {
            Val::Record(Form::Closure(code), _) if code.has_state() => {
                self.variable("", callee).map(Val::reference)
            }
            _ => Ok(callee.clone()),
        }
    }

    pub(crate) fn apply(&mut self, callee: Place, args: Vec<Val>) -> Flow<Val> {
        let mut callee: Place = self.peel(callee, 0)?;
        let code: Rc<ClosureCode> = match self.outline(&callee)? {
            Outline::Record(Form::Closure(code), _) => code,
            Outline::Record(Form::Function(function), len) => {
                // A `device_fn!` takes its captures before its arguments.
                let mut all: Vec<Val> = Vec::new();
                for capture in 0..len {
                    let capture: Place = self.project(&callee, 0, capture)?;
                    all.push(self.read(&capture)?);
                }
                all.extend(args);
                return self.inline(function(), all);
            }
            _ => return Err(self.unexpected("a closure or a function")),
        };
        if let (Place::Value(value), true) = (&callee, code.has_state()) {
            callee = self.variable("", value)?;
        }
        let mut frame: Frame = Frame::new(code.text, code.facts.clone(), None);
        for (position, &local) in code.closure.captures.iter().enumerate() {
            let field: Place = self.project(&callee, 0, position)?;
            frame.locals.insert(
                local,
                if code.closure.moves {
                    field
                } else {
                    self.deref(&field)?
                },
            );
        }
        self.run(frame, &code.closure.code, args)
    }
}

impl ClosureCode {
    /// Whether a call may change the closure itself.
    fn has_state(&self) -> bool {
        let mutable = |&local: &LocalId| self.text.body().locals[local].mutable;
        self.closure.moves && self.closure.captures.iter().any(mutable)
    }
}
