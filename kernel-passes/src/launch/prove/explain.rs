//! Says why a check stays. The proof is run again for it, so that a launch pays nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::interval::Interval;
use super::widths::Widths;
use super::{ParamRange, ProofObligations};
use crate::launch::Items;
use crate::optimize::inputs;
use lanefold_ir::message::{Piece, Site};
use lanefold_ir::{Function, Inst, Location, Op, Role, Space, Value};

/// Follows values back to where they come from.
struct Origins<'f> {
    function: &'f Function,
    definitions: FxHashMap<Value, &'f Inst>,
}

impl ProofObligations {
    /// The line of each check in order, and why it stays unless it is `proved`.
    pub fn explain(
        &self,
        proved: &[bool],
        items: Items<'_>,
        ranges: &[ParamRange],
    ) -> Vec<(Location, Option<String>)> {
        let no_widths = Widths::default();
        let prover = self.interpret(&self.slice, &no_widths, items, ranges);
        let (mut definitions, mut checks) = (FxHashMap::default(), Vec::new());
        for inst in all_insts(&self.function) {
            definitions.extend(inst.results.iter().map(|&result| (result, inst)));
            if let Op::Check { holds, site, .. } = inst.op {
                checks.push((site.index(), holds));
            }
        }
        let origins = Origins {
            function: &self.function,
            definitions,
        };
        checks.sort_unstable();
        let explain = |(number, holds): (usize, Value)| {
            let site = &self.function[self.sites[number]];
            let reason = || match &prover {
                None => "the kernel is too long for the proof".to_owned(),
                Some(prover) if !prover.may_fail[number] => "the proof is switched off".to_owned(),
                Some(prover) => origins.reason(site, holds, prover.compared.get(&number)),
            };
            (site.location, (!proved[number]).then(reason))
        };
        checks.into_iter().map(explain).collect()
    }
}

fn all_insts(function: &Function) -> Vec<&Inst> {
    let (mut all, mut blocks) = (Vec::new(), vec![&function.body]);
    while let Some(block) = blocks.pop() {
        all.extend(&block.insts);
        blocks.extend(block.insts.iter().flat_map(|inst| inst.op.blocks()));
    }
    all
}

/// A site's message, with `_` for each value.
fn outline(site: &Site) -> String {
    let each = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        _ => "_".to_owned(),
    };
    let text: String = site.pieces.iter().map(each).collect();
    text.lines().next().unwrap_or_default().to_owned()
}

fn span(range: Interval) -> String {
    match range.single() {
        Some(only) => only.to_string(),
        None => format!("{}..={}", range.lo, range.hi),
    }
}

impl Origins<'_> {
    fn reason(&self, site: &Site, holds: Value, ranges: Option<&Vec<Interval>>) -> String {
        let message = outline(site);
        let operands = match self.definitions.get(&holds).map(|inst| &inst.op) {
            Some(&Op::Compare(_, a, b)) => ranges.map(|ranges| ([a, b], [ranges[0], ranges[1]])),
            _ => None,
        };
        let cause = self.unknown_input(holds);
        let Some(([index, len], [within, lens])) =
            operands.filter(|_| message.starts_with("index out of bounds"))
        else {
            let bounds = |(_, [a, b]): (_, [Interval; 2])| {
                format!("it compares {} with {}", span(a), span(b))
            };
            let cause = cause.map(|cause| format!("it depends on {cause}"));
            let why = cause.or(operands.map(bounds));
            let why = why.unwrap_or_else(|| "the proof cannot follow its condition".to_owned());
            return format!("\"{message}\" may happen: {why}");
        };
        let name = self.function[index]
            .name
            .as_ref()
            .map(|name| format!(" `{name}`"));
        let (name, place, lens) = (
            name.unwrap_or_default(),
            self.measured(len),
            match lens.single() {
                Some(only) => only.to_string(),
                None => "a length that varies".to_owned(),
            },
        );
        match cause {
            Some(cause) => {
                format!("the index{name}{place} must be below {lens}, and depends on {cause}")
            }
            // One that may be below 0 has wrapped, and is then very large.
            None => format!(
                "the index{name}{place} must be below {lens}, and is only known to be in {}",
                span(within)
            ),
        }
    }

    /// What `len` is the length of, as words that follow "the index".
    fn measured(&self, len: Value) -> String {
        let param = match self.definitions.get(&len).map(|inst| &inst.op) {
            Some(&Op::Param(param)) if self.function[param].role == Role::Extent => {
                &self.function[param].name
            }
            _ => return String::new(),
        };
        match param.rsplit_once(".shape.") {
            Some((view, axis)) => format!(" on axis {axis} of `{view}`"),
            None => format!(" into `{}`", param.strip_suffix(".len").unwrap_or(param)),
        }
    }

    /// Something that `value` is computed from, and that a launch does not know.
    fn unknown_input(&self, value: Value) -> Option<String> {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        let mut is_float = false;
        while let Some(value) = pending.pop() {
            let Some(inst) = self.definitions.get(&value).filter(|_| seen.insert(value)) else {
                continue;
            };
            is_float |= self.function.scalar(value).is_float();
            let memory = inst.op.memory().map(|memory| &self.function[memory]);
            match memory.filter(|memory| !matches!(memory.space, Space::Constant { .. })) {
                Some(memory) => return Some(format!("the contents of `{}`", memory.name)),
                None if matches!(inst.op, Op::Collective(_)) => {
                    return Some("other items".to_owned());
                }
                None => pending.extend(inputs(inst)),
            }
        }
        is_float.then(|| "a float".to_owned())
    }
}
