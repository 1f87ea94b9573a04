//! Closures: what they capture, and their calls.
//!
//! Without `move`, Rust may still capture `*r` in place of `r`, or move a value that is not `Copy`.
//! The variable can then be assigned while the closure lives, and the closure must not notice. The
//! tree names only whole variables. So a closure works on its own copy of each part that could be
//! captured in those ways, and what it writes there is mirrored to the variable. The same goes for a
//! reference that it reaches through another, as in `self.data[0]`.

use std::rc::Rc;

use lanefold_ir::Value;
use lanefold_tree::{Closure, LocalId};

use super::access::Structure;
use super::storage::{Content, NodeId};
use super::value::{Address, ClosureCode, RecordKind, StorageRegion};
use super::{CallFrame, Flow, Lowering, Place, Val};
use crate::types::Origin;

/// Whether a record of this form may be moved, and not copied.
fn may_move(form: &RecordKind) -> bool {
    match form {
        RecordKind::Struct(shape) => match shape.origin {
            Origin::Builtin => shape.name.starts_with("Range"),
            origin => origin == Origin::Marked,
        },
        RecordKind::Closure(_) | RecordKind::Iterator(_) => true,
        RecordKind::Tuple | RecordKind::Function(_) | RecordKind::Text(_) => false,
    }
}

impl Lowering<'_> {
    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Val> {
        let capture = |&local: &LocalId| match self.local(local)? {
            place if closure.moves => self.read(&place),
            Place::At(Address {
                region: StorageRegion::Node(node),
                index: None,
            }) => {
                let seen = self.as_captured(node, false)?;
                Ok(Val::reference(Place::At(Address::of(seen, None))))
            }
            place => self.behind_references(&Val::reference(place)),
        };
        let captures = closure.captures.iter().map(capture).collect::<Flow<_>>()?;
        let code = ClosureCode {
            closure,
            text: self.frame().text,
            facts: self.frame().facts.clone(),
        };
        Ok(Val::Record(RecordKind::Closure(Rc::new(code)), captures))
    }

    /// The node that a new closure sees for `node`, which is part of something that may be `moved`.
    fn as_captured(&mut self, node: NodeId, moved: bool) -> Flow<NodeId> {
        match self.storage.content(node) {
            Content::Record(form, fields) => {
                let moved = moved || may_move(&form);
                let part = |&field: &NodeId| self.as_captured(field, moved);
                let parts = fields.iter().map(part).collect::<Flow<_>>()?;
                return Ok(match parts == fields {
                    true => node,
                    false => self.storage.add("".into(), Content::Record(form, parts)),
                });
            }
            Content::Var(_) if moved => {}
            Content::Enum { .. } | Content::Ref(..) => {}
            _ => return Ok(node),
        }
        self.mirror(node, None)
    }

    /// A copy of a node, whose writes go to the node too.
    fn mirror(&mut self, node: NodeId, index: Option<Value>) -> Flow<NodeId> {
        let (copy, value) = (self.node(""), self.read_node(node, index)?);
        let value = self.behind_references(&value)?;
        self.write_node(copy, None, &value)?;
        self.storage.mirrors.insert(copy, Address::of(node, index));
        Ok(copy)
    }

    /// `value` as a new closure sees it: with a copy of each reference that it leads to.
    fn behind_references(&mut self, value: &Val) -> Flow<Val> {
        Ok(match value {
            Val::Record(form @ (RecordKind::Tuple | RecordKind::Struct(_)), fields) => {
                let fields = fields.iter().map(|field| self.behind_references(field));
                Val::Record(form.clone(), fields.collect::<Flow<_>>()?)
            }
            Val::Ref(target) if self.may_hold_references(target) => {
                self.each_option(target, &mut |cx, target| {
                    Ok(Val::reference(match *target {
                        Place::Value(ref value) => Place::Value(cx.behind_references(value)?),
                        Place::At(Address {
                            region: StorageRegion::Node(node),
                            index,
                        }) => Place::At(Address::of(cx.as_reached(node, index)?, index)),
                        _ => target.clone(),
                    }))
                })?
            }
            _ => value.clone(),
        })
    }

    /// Whether `place`, or a field of it, is a reference.
    fn may_hold_references(&self, place: &Place) -> bool {
        let holds = |place: &Place| self.may_hold_references(place);
        match place {
            Place::Value(Val::Ref(_)) => true,
            Place::Value(Val::Record(_, fields)) => fields
                .iter()
                .cloned()
                .map(Place::of)
                .any(|field| holds(&field)),
            &Place::At(Address {
                region: StorageRegion::Node(node),
                ..
            }) => match self.storage.content(node) {
                Content::Ref(..) => true,
                Content::Record(_, fields) => {
                    (fields.iter()).any(|&field| holds(&Place::At(Address::of(field, None))))
                }
                _ => false,
            },
            Place::Choice(_, options) => options.iter().any(holds),
            _ => false,
        }
    }

    /// The node that a new closure sees for `node`, which it reaches through a reference.
    fn as_reached(&mut self, node: NodeId, index: Option<Value>) -> Flow<NodeId> {
        match self.storage.content(node) {
            Content::Record(form @ (RecordKind::Tuple | RecordKind::Struct(_)), fields) => {
                let part = |&field: &NodeId| self.as_reached(field, index);
                let parts = fields.iter().map(part).collect::<Flow<_>>()?;
                Ok(match parts == fields {
                    true => node,
                    false => self.storage.add("".into(), Content::Record(form, parts)),
                })
            }
            Content::Ref(..) if !self.storage.look(node).frozen => self.mirror(node, index),
            _ => Ok(node),
        }
    }

    /// Writes to a node, and to the variables that it holds a closure's copies of.
    pub(super) fn write_mirrored(&mut self, to: Address, node: NodeId, value: &Val) -> Flow<()> {
        // They are taken out meanwhile, so that a copy is mirrored only when it is whole.
        let mut mirrors = Vec::new();
        if !self.storage.mirrors.is_empty() {
            self.storage.take_mirrors(node, &mut mirrors);
        }
        let written = self.write_node(node, to.index, value);
        self.storage.mirrors.extend(mirrors.iter().copied());
        written?;
        for (copy, original) in mirrors {
            let value = self.read_node(copy, None)?;
            self.write(&Place::At(original), &value)?;
        }
        Ok(())
    }

    /// Calls a closure or a function value.
    pub(crate) fn call(&mut self, callee: &Val, args: Vec<Val>) -> Flow<Val> {
        self.apply(Place::of(callee.clone()), args)
    }

    /// `callee`, in a form that keeps its state from one [`call`](Self::call) to the next.
    pub(crate) fn callable(&mut self, callee: &Val) -> Flow<Val> {
        match callee {
            Val::Record(RecordKind::Closure(code), _) if code.has_state() => {
                self.variable("", callee).map(Val::reference)
            }
            _ => Ok(callee.clone()),
        }
    }

    pub(crate) fn apply(&mut self, callee: Place, args: Vec<Val>) -> Flow<Val> {
        let mut callee = self.peel(callee, 0)?;
        let code = match self.outline(&callee)? {
            Structure::Record(RecordKind::Closure(code), _) => code,
            Structure::Record(RecordKind::Function(function), len) => {
                // A `device_fn!` takes its captures before its arguments.
                let mut all = Vec::new();
                for capture in 0..len {
                    let capture = self.project(&callee, 0, capture)?;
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
        let mut frame = CallFrame::new(code.text, code.facts.clone(), None);
        for (position, &local) in code.closure.captures.iter().enumerate() {
            let field = self.project(&callee, 0, position)?;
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
