//! Writes the making of groups, and their collectives.

use super::Writer;
use super::types::{Ty, U64, USIZE};

/// A group in scope.
#[derive(Clone)]
pub struct Group {
    pub text: String,
    /// Whether it is a `LaneGroup`.
    pub lanes: bool,
    /// The largest chunk that it can be split into, or 0.
    pub largest_chunk: usize,
}

/// The groups that every function can name.
pub fn everywhere() -> Vec<Group> {
    let group = |text: &str, largest_chunk| Group {
        text: text.into(),
        lanes: largest_chunk > 0,
        largest_chunk,
    };
    vec![
        group("work_group()", 0),
        group("subgroup()", 8),
        group("subgroup()", 4),
    ]
}

impl Writer {
    pub fn group_statement(&mut self) -> String {
        let parent = self.random.recent(&self.groups);
        let (text, largest_chunk) = match self.random.below(8) {
            0 if parent.largest_chunk > 0 => {
                let lanes =
                    parent.largest_chunk >> self.random.below(2).min(parent.largest_chunk - 1);
                (
                    format!("{}.chunked_partition::<{lanes}>()", parent.text),
                    lanes,
                )
            }
            1 | 2 if parent.lanes => (
                format!("{}.binary_partition({})", parent.text, self.condition(1)),
                0,
            ),
            3 => ("subgroup().entangle()".into(), 0),
            // A function's `return` does not stop its item, which would then skip the barrier.
            4 if self.depth == 1 && !self.has_returned => {
                let value = self.purely(|w| w.expression(&U64, 1));
                return format!("see(exchange({value}, {}), h);", self.random.between(1, 9));
            }
            _ => {
                let ty = self.any_type(1);
                return format!("see({}, h);", self.collective(&ty, 1));
            }
        };
        let name = self.name("g");
        self.groups.push(Group {
            text: name.clone(),
            lanes: true,
            largest_chunk,
        });
        format!("let {name} = {text}; see({name}.local_id(), h);")
    }

    /// A call of a group's method that gives a `ty`.
    pub fn collective(&mut self, ty: &Ty, depth: usize) -> String {
        let Group {
            text: group, lanes, ..
        } = self.random.recent(&self.groups);
        match (ty, self.random.below(10)) {
            (Ty::Bool, 0) => format!("{group}.leader()"),
            (Ty::Bool, 1) if lanes => format!(
                "{group}.ballot({}).contains({})",
                self.condition(depth),
                self.random.below(5)
            ),
            (Ty::Bool, 1..7) => format!(
                "{group}.{}({})",
                self.random.pick(&["any", "all", "none"]),
                self.condition(depth)
            ),
            (Ty::Int(_), 0) => {
                let method =
                    self.random
                        .pick(&["local_id", "local_range", "group_id", "group_range"]);
                format!("({group}.{method}() as {ty})")
            }
            (Ty::Int(_), 1) if lanes => format!(
                "({group}.ballot({}).count() as {ty})",
                self.condition(depth)
            ),
            (_, 0..5) => {
                let methods = [
                    "shuffle",
                    "shuffle_xor",
                    "shuffle_up",
                    "shuffle_down",
                    "broadcast",
                ];
                let (method, value) = (self.random.pick(&methods), self.expression(ty, depth));
                let id = match self.random.percent(60) {
                    true => self.random.below(5).to_string(),
                    false => format!("{} % 9", self.expression(&USIZE, 0)),
                };
                format!("{group}.{method}({value}, {id})")
            }
            _ => {
                let combined = match ty {
                    Ty::Int(_) => self.random.pick(&[
                        "p + q", "p + q", "p * q", "p ^ q", "p.min(q)", "p.max(q)", "p",
                    ]),
                    Ty::Bool => self.random.pick(&["p ^ q", "p && q"]),
                    Ty::Option(_) => "if q.is_some() { q } else { p }",
                    Ty::Pair => "Pair { a: p.a, b: p.b + q.b }",
                    _ => self.random.pick(&["p", "q"]),
                };
                let call = self.random.pick(&[
                    "reduce(#",
                    "reduce(#",
                    "inclusive_scan(#",
                    "exclusive_scan(#, #",
                ]);
                format!(
                    "{group}.{}, |p: {ty}, q: {ty}| {combined})",
                    self.form(call, ty, depth)
                )
            }
        }
    }
}
