//! Copying code, with fresh values and labels: within a function, or from a routine into it.

use rustc_hash::FxHashMap;

use crate::{Block, Builder, Exit, Function, Label, Memory, MemoryId, Op, Space, Value, Values};

impl Builder<'_> {
    /// A copy of one of this function's blocks. It uses what `map` gives for a value from outside
    /// the block, if anything, and adds the copy of each value that the block defines to `map`.
    pub fn copy_block(&mut self, block: &Block, map: &mut FxHashMap<Value, Value>) -> Block {
        renamed(self.function, None, block, map)
    }

    /// Appends the body of `routine`, on `args`, and gives its results. It takes the current line.
    pub fn inline(&mut self, routine: &Function, args: &[Value]) -> Values {
        let function: &mut Function = self.function;
        let mut body = renamed(
            function,
            Some(routine),
            &routine.body,
            &mut FxHashMap::default(),
        );
        let (vars, sites) = (function.vars.len() as u32, function.sites.len() as u32);
        function.vars.extend_from_slice(&routine.vars);
        function.sites.extend_from_slice(&routine.sites);
        let import = |memory: &Memory| import_memory(function, memory);
        let memories: Vec<MemoryId> = routine.memories.iter().map(import).collect();
        body.visit_mut(&mut |inst| {
            inst.location = self.location;
            if let Some(memory) = inst.op.memory_mut() {
                *memory = memories[memory.index()];
            }
            match &mut inst.op {
                Op::Get(var) | Op::Set(var, _) => var.0 += vars,
                Op::Check { site, .. } | Op::Print { site, .. } => site.0 += sites,
                _ => {}
            }
        });
        bind_params(&mut body, args);
        self.insts.append(&mut body.insts);
        let Exit::Yield(results) = body.exit else {
            unreachable!("the routine `{}` does not yield", routine.name)
        };
        results
    }

    /// Gives the parameters of `body` the values `args`, and appends it as a scope.
    pub fn bound_scope(&mut self, label: Label, mut body: Block, args: &[Value], results: Values) {
        bind_params(&mut body, args);
        self.define(
            results,
            Op::Scope {
                label,
                body: Box::new(body),
            },
        )
    }
}

fn bind_params(body: &mut Block, args: &[Value]) {
    let params = std::mem::take(&mut body.params);
    let map: FxHashMap<Value, Value> = params.into_iter().zip(args.iter().copied()).collect();
    body.map_uses(&mut |value| *map.get(&value).unwrap_or(&value));
}

/// Equal tables are shared between the calls that use them.
fn import_memory(function: &mut Function, memory: &Memory) -> MemoryId {
    let shared = |other: &Memory| {
        matches!(other.space, Space::Constant { .. }) && other.space == memory.space
    };
    match function.memories.iter().position(shared) {
        Some(index) => MemoryId(index as u32),
        None => function.add_memory(memory.clone()),
    }
}

/// A copy for `function` of `block`, which belongs to `source` or else to `function` itself.
fn renamed(
    function: &mut Function,
    source: Option<&Function>,
    block: &Block,
    map: &mut FxHashMap<Value, Value>,
) -> Block {
    let mut copy = block.clone();
    let mut labels: FxHashMap<Label, Label> = FxHashMap::default();
    copy.visit_blocks_mut(&mut |block| {
        for inst in &mut block.insts {
            if let Op::Loop { label, .. } | Op::Scope { label, .. } = &mut inst.op {
                *label = *labels.entry(*label).or_insert_with(|| function.add_label());
            }
        }
        let results = block.insts.iter_mut().flat_map(|inst| &mut inst.results);
        for value in results.chain(&mut block.params) {
            let info = source.unwrap_or(function)[*value].clone();
            let fresh = function.add_value(info.ty);
            function[fresh] = info;
            map.insert(std::mem::replace(value, fresh), fresh);
        }
    });
    copy.map_uses(&mut |value| *map.get(&value).unwrap_or(&value));
    copy.visit_blocks_mut(&mut |block| {
        if let Exit::Break(label, _) | Exit::Continue(label, _) = &mut block.exit {
            *label = *labels.get(label).unwrap_or(label);
        }
    });
    copy
}
