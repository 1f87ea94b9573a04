//! Inlining: functions and methods.

use std::rc::Rc;

use lanefold_tree::{Callable, Expr, MethodName};
use rustc_hash::FxHashMap;

use super::expr::AccessMode;
use super::type_names::{is_ambiguous, references};
use super::{
    CallFrame, Callee, Definition, Fact, Flow, Lowering, Place, QuotedFunction, Receiver, Val,
};
use crate::quote::MAX_REFERENCES;
use crate::types::TypeShape;

/// How many calls of `instance` may be open at once. Names do not tell closures apart, so with a
/// closure among the generic arguments a short repeat may not be a cycle.
fn repeats_allowed(instance: &str) -> usize {
    if is_ambiguous(instance) { 16 } else { 1 }
}

impl CallFrame {
    pub(super) fn new(
        text: &'static QuotedFunction,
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
    pub(crate) fn call_fact(&mut self, fact: Fact, args: Vec<Val>) -> Flow<Val> {
        let callee = self.callee(fact)?();
        self.inline(callee, args)
    }

    pub(super) fn inline(&mut self, callee: Callee, args: Vec<Val>) -> Flow<Val> {
        let (text, facts) = match callee.definition {
            Definition::Intrinsic(lower) => return lower(self, &args),
            Definition::Quoted(text, facts) => (text, facts),
        };
        let same = |frame: &CallFrame| {
            std::ptr::eq(frame.text, text) && frame.instance == Some(callee.instance)
        };
        if self.frames.iter().filter(|frame| same(frame)).count()
            >= repeats_allowed(callee.instance)
        {
            let start = self.frames.iter().rposition(same).unwrap_or(0);
            let callers = self.frames[start..]
                .iter()
                .filter(|frame| frame.instance.is_some());
            let names = callers.map(|frame| frame.text.name).chain([text.name]);
            return Err(self.error(format!(
                "a kernel cannot use recursion: {}; write a loop instead",
                names.collect::<Vec<&str>>().join(" -> ")
            )));
        }
        self.run(
            CallFrame::new(text, facts.flatten(), Some(callee.instance)),
            &text.body().code,
            args,
        )
    }

    pub(super) fn run(
        &mut self,
        frame: CallFrame,
        code: &'static Callable,
        args: Vec<Val>,
    ) -> Flow<Val> {
        self.frames.push(frame);
        let result = match code.returns {
            true => self.scope(|cx, jump| {
                cx.frame_mut().exit = Some(jump);
                cx.enter(code, args)
            }),
            false => self.enter(code, args),
        };
        self.frames.pop();
        result
    }

    /// Runs `code` in the current frame.
    pub(super) fn enter(&mut self, code: &'static Callable, args: Vec<Val>) -> Flow<Val> {
        for (param, arg) in code.params.iter().zip(args) {
            self.bind(param, &Place::of(arg))?;
        }
        self.expr(&code.expr)
    }

    pub(super) fn method(
        &mut self,
        fact: Fact,
        written: Option<&MethodName>,
        receiver: &'static Expr,
        args: &'static [Expr],
    ) -> Flow<Val> {
        let (fact, concrete) = match fact {
            Fact::Method(&fact, concrete) => (fact, concrete),
            fact => (fact, None),
        };
        let callee = self.callee(fact)?();
        let (depth, self_type) = references(callee.owner);
        let mutable = callee.receiver == Receiver::Mutable;
        let place = self.place(receiver, AccessMode::of(mutable))?;
        if written.is_some() && self.depth_of(&place)? > depth + MAX_REFERENCES {
            return Err(self.error(format!(
                "a method call in a kernel follows at most {MAX_REFERENCES} references; write `*` \
                 before the receiver for each further one"
            )));
        }
        let pass = |cx: &Self, shape: &TypeShape| cx.refuse_unmarked(shape, written);
        let place = self.peel_past(place, depth, self_type, &pass)?;
        if let (Some(written), Some(ty)) = (written, concrete) {
            self.refuse_hidden(&place, ty(), written, &callee)?;
        }
        let value = match callee.receiver {
            // With `Self = &T`, a `T` is borrowed to make the receiver.
            Receiver::Value if self.depth_of(&place)? == depth => self.read(&place)?,
            Receiver::Value => Val::reference(place),
            _ => self.borrow(place, mutable)?,
        };
        let mut values = vec![value];
        values.extend(self.exprs(args)?);
        self.inline(callee, values)
    }
}
