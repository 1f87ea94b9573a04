//! Writes CLIF for a kernel, and for the loops around it.
//!
//! ```text
//! for each row of groups, and each group along x:
//!     for each round:                  (only with barriers)
//!         for each z, each y, and each gang along x:
//!             the kernel
//! ```
//!
//! The thread's *scratch* memory holds a few staging slots, then the group's shared memory, and then
//! the gangs' *frames*. A frame holds local arrays, what waiting lanes have passed on, and the values
//! that are live across a barrier. With no barrier, one frame serves every gang in turn.

mod access;
mod arithmetic;
mod atomics;
mod blocks;
mod branches;
mod casts;
mod lanes;
mod loops;
mod masks;
mod memory;

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, UserFuncName, types};
use lanefold_ir::target::EmitOptions;
use lanefold_ir::{Block, Builtin, Exit, Function, Inst, Native, Op, Scalar, Space, Value, Values};
use smallvec::{SmallVec, smallvec};

use crate::analysis::Analysis;
use crate::clif::{self, Barriers};
use crate::machine::Entry;
use crate::{Error, Host, MAX_SCRATCH_BYTES};
use blocks::Edge;
use lanes::STAGING_BYTES;
use loops::Target;
use memory::Address;

/// A value of CLIF: one scalar or one vector.
type Reg = ir::Value;
/// The one scalar of a linear value, or the vectors of a varying one.
type Regs = SmallVec<[Reg; 4]>;

/// Any access that is made is valid, and a vector's need not be aligned.
const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The most instructions in a kernel that has a version for whole gangs.
const MAX_VERSIONED: usize = 150;

/// A kernel in CLIF, and the memory that it needs.
pub(crate) struct Translation {
    pub clif: ir::Function,
    pub tables: Vec<Vec<u64>>,
    pub frame_bytes: u64,
    pub scratch_bytes: u64,
}

struct Translator<'a> {
    host: &'a Host,
    function: &'a Function,
    options: &'a EmitOptions,
    analysis: &'a Analysis,
    /// The operation that defines each value, if it is pure.
    definitions: Vec<Option<&'a Op>>,
    pos: FuncCursor<'a>,
    /// Whether new blocks are cold.
    cold: bool,
    values: Vec<Regs>,
    params: Vec<Reg>,
    /// Where each memory starts.
    memories: Vec<Address>,
    /// How many bytes of each global memory may be read.
    lengths: Vec<Option<Reg>>,
    is_exclusive: Reg,
    tables: Vec<Vec<u64>>,
    scratch: Reg,
    frame: Address,
    /// The bytes of a frame that are taken.
    frame_bytes: u64,
    ids: Ids,
    /// The mask of all lanes. The gang is known to be whole while `mask` is this very value.
    full: Reg,
    mask: Reg,
    /// The enclosing loops and scopes, with the outermost first.
    targets: Vec<Target<'a>>,
    /// For the kernel and each enclosing construct in which lanes may wait, the open blocks that have
    /// no active lane. They go on to where that construct next looks for one.
    idle: Vec<Vec<ir::Block>>,
    /// The blocks that end at a barrier.
    barriers: Vec<ir::Block>,
}

/// The ids of a gang's first item, as `I32`s.
struct Ids {
    group: [Reg; 3],
    local: [Reg; 3],
    grid: [Reg; 3],
}

pub(crate) fn translate(
    host: &Host,
    function: &Function,
    options: &EmitOptions,
    analysis: &Analysis,
) -> Result<Translation, Error> {
    let mut clif = ir::Function::with_name_signature(UserFuncName::default(), host.signature());
    let [x, y, z] = analysis.group.map(u64::from);
    let gangs = x.div_ceil(analysis.width.into()) * y * z;
    let has_rounds = gangs > 1 && has_barrier(&function.body);
    let frames = if has_rounds { gangs } else { 1 };
    let check = |frame_bytes: u64| match frame_bytes.saturating_mul(frames) {
        needed if needed > MAX_SCRATCH_BYTES => Err(Error::Locals {
            items: frames * u64::from(analysis.width),
            needed,
        }),
        needed => Ok(needed),
    };
    let private = |space: &Space| memory::private_bytes(space, analysis.width);
    check((function.memories.iter()).fold(0, |sum, it| private(&it.space).saturating_add(sum)))?;

    let mut translator = Translator::new(host, function, options, analysis, &mut clif);
    let barriers = translator.groups(has_rounds);
    let Translator {
        tables,
        frame,
        mut frame_bytes,
        ..
    } = translator;
    let first_frame = frame.offset as u64;
    clif::remove_dead_code(&mut clif, frame.base);
    clif::hoist_and_share(&mut clif, barriers.as_ref());
    if let Some(barriers) = barriers {
        let end = clif::split_at_barriers(&mut clif, &barriers, first_frame + frame_bytes);
        frame_bytes = (end - first_frame).next_multiple_of(16);
    }
    clif::rematerialize_constants(&mut clif);
    Ok(Translation {
        clif,
        tables,
        frame_bytes,
        scratch_bytes: first_frame + check(frame_bytes)?,
    })
}

fn has_barrier(block: &Block) -> bool {
    block.any(&mut |inst| matches!(inst.op, Op::Native(Native::GroupBarrier, _)))
}

impl<'a> Translator<'a> {
    fn new(
        host: &'a Host,
        function: &'a Function,
        options: &'a EmitOptions,
        analysis: &'a Analysis,
        clif: &'a mut ir::Function,
    ) -> Self {
        let start = clif.dfg.make_block();
        let [_, scratch] = [(); 2].map(|()| clif.dfg.append_block_param(start, types::I64));
        let mut pos = FuncCursor::new(clif);
        pos.insert_block(start);
        let full = pos.ins().iconst(types::I32, (1 << analysis.width) - 1);
        let zero = pos.ins().iconst(types::I32, 0);
        Self {
            host,
            function,
            options,
            analysis,
            definitions: vec![None; function.values.len()],
            pos,
            cold: false,
            values: vec![Regs::new(); function.values.len()],
            params: Vec::new(),
            memories: Vec::new(),
            lengths: Vec::new(),
            is_exclusive: zero,
            tables: Vec::new(),
            scratch,
            frame: Address::at(scratch, STAGING_BYTES),
            frame_bytes: 0,
            ids: Ids {
                group: [zero; 3],
                local: [zero; 3],
                grid: [zero; 3],
            },
            full,
            mask: full,
            targets: Vec::new(),
            idle: Vec::new(),
            barriers: Vec::new(),
        }
    }

    /// Reads the arguments, and writes the loop over rows of groups.
    fn groups(&mut self, has_rounds: bool) -> Option<Barriers> {
        let entry = self.pos.func.dfg.block_params(self.current())[0];
        let mut field =
            |ty: ir::Type, offset: usize| self.pos.ins().load(ty, FLAGS, entry, offset as i32);
        let words = field(types::I64, offset_of!(Entry, words));
        let frame_bytes = field(types::I64, offset_of!(Entry, frame_bytes));
        let count = field(types::I64, offset_of!(Entry, groups));
        let [group, grid] = [offset_of!(Entry, first), offset_of!(Entry, grid)]
            .map(|offset| [0, 4, 8].map(|axis| field(types::I32, offset + axis)));
        self.is_exclusive = field(types::I32, offset_of!(Entry, is_exclusive));
        self.ids.grid = grid;
        let mut words = Address::at(words, 0);
        self.place_memories(&mut words);
        for param in &self.function.params {
            let value = self.load_scalar(param.ty, words);
            self.params.push(value);
            words = words.plus(8);
        }

        let row = self.enter(&[group[0], group[1], group[2], count]);
        let (header, [x, y, z, left]) = (self.current(), [row[0], row[1], row[2], row[3]]);
        self.ids.group = [x, y, z];
        let rest = self.pos.ins().isub(grid[0], x);
        let rest = self.pos.ins().uextend(types::I64, rest);
        let taken = self.pos.ins().umin(rest, left);
        let end = self.pos.ins().ireduce(types::I32, taken);
        let end = self.pos.ins().iadd(x, end);
        let barriers = self.row(end, has_rounds.then_some(frame_bytes));

        let left = self.pos.ins().isub(left, taken);
        let finished = self.fork(left);
        let (zero, y, beyond) = (self.int(types::I32, 0), self.plus(y, 1), self.plus(z, 1));
        let wraps = self.pos.ins().icmp(IntCC::Equal, y, grid[1]);
        let y = self.pos.ins().select(wraps, zero, y);
        let z = self.pos.ins().select(wraps, beyond, z);
        self.jump(header, &[zero, y, z, left]);
        self.pos.goto_bottom(finished);
        self.pos.ins().return_(&[]);
        barriers
    }

    /// Writes the loop over groups along x, up to `end`. With `frame_bytes`, a group runs in rounds.
    fn row(&mut self, end: Reg, frame_bytes: Option<Reg>) -> Option<Barriers> {
        let mut barriers = None;
        self.repeat(self.ids.group[0], |this, x| {
            this.ids.group[0] = x;
            if frame_bytes.is_some() {
                let start = this.int(types::I32, 0);
                this.repeat(start, |this, round| {
                    let (dispatch, latch) = this.gangs(frame_bytes);
                    barriers = Some(Barriers {
                        dispatch,
                        round,
                        latch,
                        frame: this.frame.base,
                        places: std::mem::take(&mut this.barriers),
                    });
                    let next = this.pos.func.dfg.block_params(latch)[0];
                    (next, next)
                });
            } else {
                this.gangs(None);
            }
            let next = this.pos.ins().iadd_imm_s(x, 1);
            (next, this.pos.ins().icmp(IntCC::NotEqual, next, end))
        });
        barriers
    }

    /// Writes the loops over a group's gangs, each of which has a frame of `frame_bytes` if that is
    /// given. Returns a gang's first and last blocks.
    fn gangs(&mut self, frame_bytes: Option<Reg>) -> (ir::Block, ir::Block) {
        let mut ends = None;
        self.along(2, 1, |this| {
            this.along(1, 1, |this| {
                this.along(0, this.analysis.width, |this| {
                    ends = Some(this.gang(frame_bytes));
                });
            });
        });
        ends.expect("the loops have a body")
    }

    /// A loop over one local id.
    fn along(&mut self, axis: usize, step: u32, body: impl FnOnce(&mut Self)) {
        let size = self.analysis.group[axis];
        if size <= step {
            return body(self);
        }
        self.repeat(self.ids.local[axis], |this, id| {
            this.ids.local[axis] = id;
            body(this);
            let next = this.pos.ins().iadd_imm_s(id, i64::from(step));
            let more = (this.pos.ins()).icmp_imm_u(IntCC::UnsignedLessThan, next, i64::from(size));
            (next, more)
        });
    }

    fn gang(&mut self, frame_bytes: Option<Reg>) -> (ir::Block, ir::Block) {
        let ([columns, rows, _], width) = (self.analysis.group, self.analysis.width);
        let [x, y, z] = self.ids.local;
        if let Some(frame_bytes) = frame_bytes {
            let row = self.pos.ins().imul_imm_u(z, i64::from(rows));
            let row = self.pos.ins().iadd(row, y);
            let before = (self.pos.ins()).imul_imm_u(row, i64::from(columns.div_ceil(width)));
            let column = self.pos.ins().ushr_imm_u(x, i64::from(width.ilog2()));
            let gang = self.pos.ins().iadd(before, column);
            let gang = self.pos.ins().uextend(types::I64, gang);
            let offset = self.pos.ins().imul(gang, frame_bytes);
            self.frame.base = self.pos.ins().iadd(self.scratch, offset);
        }
        if !columns.is_multiple_of(width) {
            let (last, lanes) = (columns - columns % width, columns % width);
            let is_last = self.pos.ins().icmp_imm_u(IntCC::Equal, x, i64::from(last));
            let some = self.int(types::I32, (1 << lanes) - 1);
            self.mask = self.pos.ins().select(is_last, some, self.full);
        }
        let dispatch = self.step();
        self.idle.push(Vec::new());
        self.kernel();
        let latch = self.new_block(&[types::I32]);
        for end in self.idle.pop().into_iter().flatten() {
            self.pos.goto_bottom(end);
            let finished = self.int(types::I32, 0);
            self.jump(latch, &[finished]);
        }
        self.pos.goto_bottom(latch);
        (dispatch, latch)
    }

    /// A short kernel that masks off the items past its range is written twice from there on, so that
    /// whole gangs need no mask.
    fn kernel(&mut self) {
        let body = &self.function.body;
        let is_short = body.size() <= MAX_VERSIONED && !has_barrier(body);
        for (at, inst) in body.insts.iter().enumerate() {
            if let Op::If {
                condition,
                then,
                otherwise,
            } = &inst.op
                && is_short
                && self.is_full()
                && then.exit == Exit::Return
                && otherwise.insts.is_empty()
                && otherwise.exit == Exit::Yield(Values::new())
                && self.has_bound(*condition, masks::DEPTH)
            {
                let others = self.unless_any(*condition, true, masks::DEPTH);
                self.sequence(&body.insts[at + 1..], &body.exit);
                self.gather(others);
                self.mask = self.full;
                self.sequence(&body.insts[at..], &body.exit);
                return;
            }
            if self.inst(inst).is_none() {
                return;
            }
        }
        self.exit(&body.exit);
    }

    /// Translates a block. If some lanes may reach its `Yield`, it gives that exit's values, and the
    /// current block is open. Otherwise there is no current block.
    fn block(&mut self, block: &'a Block) -> Option<&'a [Value]> {
        self.sequence(&block.insts, &block.exit)
    }

    fn sequence(&mut self, insts: &'a [Inst], exit: &'a Exit) -> Option<&'a [Value]> {
        for inst in insts {
            self.inst(inst)?;
        }
        self.exit(exit)
    }

    /// It gives `None` if no lane can come out of `inst`.
    fn inst(&mut self, inst: &'a Inst) -> Option<()> {
        match &inst.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => return self.branch(&inst.results, *condition, [then, otherwise]),
            Op::Loop { label, init, body } => {
                return self.construct(&inst.results, *label, Some(init), body);
            }
            Op::Scope { label, body } => return self.construct(&inst.results, *label, None, body),
            Op::Load { memory, index, .. } => self.load(&inst.results, *memory, *index),
            Op::Store {
                memory,
                index,
                values,
            } => self.store(values, *memory, *index),
            Op::Atomic { .. } => self.atomic(inst),
            Op::Fence(_) => _ = self.pos.ins().fence(),
            Op::Native(Native::GroupBarrier, _) => {
                let before = self.step();
                self.barriers.push(before);
            }
            op => {
                let result = inst.results[0];
                self.definitions[result.index()] = Some(op);
                self.values[result.index()] = self.pure(op, result);
            }
        }
        Some(())
    }

    /// The built-in id of the gang's first item.
    fn builtin(&mut self, id: Builtin, ty: Scalar) -> Reg {
        let get = |this: &mut Self, ids: [Reg; 3], axis: u8| match ty.bits() {
            64 => this.pos.ins().uextend(types::I64, ids[usize::from(axis)]),
            _ => ids[usize::from(axis)],
        };
        let size = |axis: u8| self.analysis.group[usize::from(axis)];
        match id {
            Builtin::LocalId(axis) => get(self, self.ids.local, axis),
            Builtin::GroupId(axis) => get(self, self.ids.group, axis),
            Builtin::GroupCount(axis) => get(self, self.ids.grid, axis),
            Builtin::GroupSize(axis) => self.int(lanes::scalar_type(ty), size(axis).into()),
            Builtin::GlobalId(axis) => {
                let size = i64::from(size(axis));
                let [group, local] = [self.ids.group, self.ids.local].map(|it| get(self, it, axis));
                let first = self.pos.ins().imul_imm_u(group, size);
                self.pos.ins().iadd(first, local)
            }
            Builtin::SubgroupId | Builtin::Lane => unreachable!("the device offers no subgroups"),
        }
    }

    /// The current block, left open, with the mask and then `given` in the shapes of `receivers`.
    fn edge(&mut self, given: &[Value], receivers: &[Value]) -> Edge {
        let mut values: Regs = smallvec![self.mask];
        for (&value, &receiver) in given.iter().zip(receivers) {
            values.extend(self.shaped_as(value, receiver));
        }
        self.open(values)
    }

    /// Goes on from where `edges` meet, which were made by [`edge`](Self::edge).
    fn arrive(&mut self, edges: Vec<Edge>, receivers: &[Value]) -> Option<()> {
        let values = self.merge(edges)?;
        self.mask = values[0];
        self.bind(receivers, &values[1..]);
        Some(())
    }

    /// Gives each of `receivers` its share of `regs`.
    fn bind(&mut self, receivers: &[Value], mut regs: &[Reg]) {
        for &receiver in receivers {
            let own;
            (own, regs) = regs.split_at(self.types_of(receiver).len());
            self.values[receiver.index()] = own.into();
        }
    }
}
