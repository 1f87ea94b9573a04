//! Dead code elimination: removes the instructions, results and loop parameters that no effect
//! depends on.
//!
//! It marks and sweeps. A dependence graph has a *root* that needs every effect and every exit
//! other than a yield, and whatever the root cannot reach is dead. So a cycle, such as a counter
//! that only feeds itself, is removed too. A store to a private array is live only if a load from
//! that array is.
//!
//! ```text
//! %a: u32, %b: u32 = if %c {  =>  %a: u32 = if %c {
//!   %p: u32 = mul %x %x             yield %x
//!   yield %x %p                   } else {
//! } else {                          yield %n
//!   yield %n %n                   }
//! }                               store @y %i %a
//! store @y %i %a
//! ```

use rustc_hash::FxHashMap;

use lanefold_ir::Native;
use lanefold_ir::{
    Block, CollectiveOp, Exit, Function, Inst, Label, MatrixOp, Op, Space, TileOp, Value, Values,
};

pub(super) fn remove(function: &mut Function) {
    let mut body = function.take_body();
    let first_inst = function.values.len() + function.memories.len() + 1;
    let mut graph = DependenceGraph {
        function,
        heads: vec![NONE; first_inst],
        edges: Vec::new(),
        labels: FxHashMap::default(),
    };
    let root = first_inst - 1;
    graph.block(&body, root, None);
    let mut sweeper = Sweeper {
        live: graph.reachable(root),
        next: first_inst,
        labels: graph.labels,
    };
    sweeper.block(&mut body, None);
    function.body = body;
}

/// A node of the graph. Values are numbered first, then memories, the root, and the instructions in
/// order.
type Node = usize;

const NONE: u32 = u32::MAX;

/// The values that a loop or scope defines, and that exits to its label pass values to.
struct LabelDefinitions {
    results: Values,
    params: Values,
}

/// An edge says that one node needs another.
struct DependenceGraph<'f> {
    function: &'f Function,
    /// Each node's last edge.
    heads: Vec<u32>,
    /// For each edge, the node that is needed and the previous edge from the same node.
    edges: Vec<(u32, u32)>,
    labels: FxHashMap<Label, LabelDefinitions>,
}

/// The values that receive what `exit` passes. `None` means that all it passes is needed.
fn receivers<'a>(
    exit: &Exit,
    labels: &'a FxHashMap<Label, LabelDefinitions>,
    yields: Option<&'a [Value]>,
) -> Option<&'a [Value]> {
    match exit {
        Exit::Break(label, _) => Some(&labels[label].results),
        Exit::Continue(label, _) => Some(&labels[label].params),
        _ => yields,
    }
}

impl DependenceGraph<'_> {
    fn needs(&mut self, node: Node, needed: Node) {
        self.edges.push((needed as u32, self.heads[node]));
        self.heads[node] = self.edges.len() as u32 - 1;
    }

    fn root(&self) -> Node {
        self.function.values.len() + self.function.memories.len()
    }

    fn block(&mut self, block: &Block, parent: Node, yields: Option<&[Value]>) {
        for inst in &block.insts {
            self.inst(inst, parent);
        }
        if !matches!(block.exit, Exit::Yield(_)) {
            self.needs(self.root(), parent);
        }
        let receivers = receivers(&block.exit, &self.labels, yields).map(Values::from);
        for (at, value) in block.exit.values().iter().enumerate() {
            let receiver = receivers
                .as_ref()
                .map_or(parent, |values| values[at].index());
            self.needs(receiver, value.index());
        }
    }

    fn inst(&mut self, inst: &Inst, parent: Node) {
        let node = self.heads.len();
        self.heads.push(NONE);
        self.needs(node, parent);
        for result in &inst.results {
            self.needs(result.index(), node);
        }
        if let Op::Loop { init, body, .. } = &inst.op {
            for (param, value) in body.params.iter().zip(init) {
                self.needs(param.index(), value.index());
            }
        } else {
            inst.op
                .for_each_operand(|value| self.needs(node, value.index()));
        }
        // A store to a private array is needed only if a load from it is.
        let contents = |memory: lanefold_ir::MemoryId| self.function.values.len() + memory.index();
        match inst.op {
            Op::Store { memory, .. }
                if matches!(self.function[memory].space, Space::Private { .. }) =>
            {
                self.needs(contents(memory), node);
            }
            Op::Load { memory, .. } => self.needs(node, contents(memory)),
            Op::Atomic { memory, .. } => {
                self.needs(node, contents(memory));
                self.needs(self.root(), node);
            }
            ref op if has_effect(op) => self.needs(self.root(), node),
            _ => {}
        }
        if let Op::Loop { label, body, .. } | Op::Scope { label, body } = &inst.op {
            let (results, params) = (inst.results.clone(), body.params.clone());
            self.labels
                .insert(*label, LabelDefinitions { results, params });
        }
        let yields: Option<&[Value]> = is_region(&inst.op).then_some(&inst.results);
        for block in inst.op.blocks() {
            self.block(block, node, yields);
        }
    }

    fn reachable(&self, root: Node) -> Vec<bool> {
        let mut live = vec![false; self.heads.len()];
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut live[node], true) {
                continue;
            }
            let mut edge = self.heads[node];
            while let Some(&(needed, before)) = self.edges.get(edge as usize) {
                pending.push(needed as Node);
                edge = before;
            }
        }
        live
    }
}

fn is_region(op: &Op) -> bool {
    matches!(op, Op::If { .. } | Op::Loop { .. } | Op::Scope { .. })
}

fn has_effect(op: &Op) -> bool {
    match op {
        Op::Collective(collective) => match collective.op {
            CollectiveOp::Tile(op, _) => matches!(op, TileOp::Store(..) | TileOp::Set(_)),
            CollectiveOp::Matrix(op, _) => !matches!(op, MatrixOp::IsAligned(_)),
            ref op => matches!(op, CollectiveOp::Barrier),
        },
        Op::Native(native, _) => !matches!(
            native,
            Native::Ballot
                | Native::Any
                | Native::Shuffle
                | Native::ShuffleXor
                | Native::Combine { .. }
        ),
        op => !op.is_pure() && !is_region(op),
    }
}

struct Sweeper {
    live: Vec<bool>,
    next: Node,
    labels: FxHashMap<Label, LabelDefinitions>,
}

impl Sweeper {
    /// Keeps those of `values` whose receivers are live.
    fn filtered(&self, values: &[Value], receivers: &[Value]) -> Values {
        let live =
            |(&value, receiver): (&Value, &Value)| self.live[receiver.index()].then_some(value);
        values.iter().zip(receivers).filter_map(live).collect()
    }

    fn block(&mut self, block: &mut Block, yields: Option<&[Value]>) {
        block.insts.retain_mut(|inst| self.inst(inst));
        if let Some(receivers) = receivers(&block.exit, &self.labels, yields)
            && let Exit::Yield(values) | Exit::Break(_, values) | Exit::Continue(_, values) =
                &mut block.exit
        {
            *values = self.filtered(values, receivers);
        }
    }

    /// Sweeps inside `inst`, and returns whether it stays.
    fn inst(&mut self, inst: &mut Inst) -> bool {
        let node = self.next;
        self.next += 1;
        let yields: Option<&[Value]> = is_region(&inst.op).then_some(&inst.results);
        for block in inst.op.blocks_mut() {
            self.block(block, yields);
        }
        if yields.is_some() {
            inst.results = self.filtered(&inst.results, &inst.results);
        }
        if let Op::Loop { init, body, .. } = &mut inst.op {
            *init = self.filtered(init, &body.params);
            body.params = self.filtered(&body.params, &body.params);
        }
        self.live[node]
    }
}
