//! Running code as an item of another range than the launch's, as the tiles of a reduction do.

use lanefold_ir::{Axis, BinaryOp, Block, Id, Inst, MAX_RANK, Op, Space, Value};

use super::{Flow, Lowering, Stop, Val};

/// The most loads that are issued together. More would take too many registers.
const INTERLEAVED_LOADS: usize = 64;
/// The most instructions that interleaved copies may have in all, before any is optimised.
const INTERLEAVED_SIZE: usize = 4096;

/// An item, and the range that it belongs to. The lists have the fastest index first.
#[derive(Clone, Debug)]
pub(crate) struct InnerItem {
    pub start: [Value; MAX_RANK],
    pub extents: [Value; MAX_RANK],
    pub items: Value,
    pub linear: Value,
    /// `linear`, divided by the fastest extent.
    pub row: Value,
    /// The remainder of that.
    pub column: Value,
}

impl Lowering<'_> {
    /// An id of the current item. One by index belongs to a range of `rank`.
    pub(crate) fn id(&mut self, id: Id, rank: usize) -> Value {
        let Some(item) = self.item.clone() else {
            return self.b.id(id);
        };
        let place = |axis: u8| rank - 1 - usize::from(axis);
        match id {
            Id::Global(Axis::Linear) => item.linear,
            Id::GlobalRange(Axis::Linear) => item.items,
            Id::GlobalRange(Axis::Index(axis)) => item.extents[place(axis)],
            Id::Global(Axis::Index(axis)) => {
                let offset = self.offset(&item, place(axis), rank);
                self.binary(BinaryOp::Add, item.start[place(axis)], offset)
            }
            // A closure that sees its groups is run by the launch's own items.
            _ => self.b.id(id),
        }
    }

    /// How far `item` lies along the index that is at `place` from the fastest.
    fn offset(&mut self, item: &InnerItem, place: usize, rank: usize) -> Value {
        if place == 0 {
            return if rank == 1 { item.linear } else { item.column };
        }
        let mut rest = item.row;
        for &extent in &item.extents[1..place] {
            rest = self.quotient(BinaryOp::Div, rest, extent);
        }
        match place + 1 == rank {
            true => rest,
            false => self.quotient(BinaryOp::Rem, rest, item.extents[place]),
        }
    }

    /// Divides by an extent, which is not 0 in a range that has an item.
    fn quotient(&mut self, op: BinaryOp, number: Value, extent: Value) -> Value {
        let extent = self.binary_with(BinaryOp::Max, extent, 1);
        self.binary(op, number, extent)
    }

    /// Calls `body` with each number below `count`, which is a power of two, in no particular order.
    ///
    /// A short body is copied, and the copies are interleaved instruction by instruction, as in thread
    /// coarsening. That puts all their loads before their stores, which no driver would dare.
    pub(crate) fn interleave(&mut self, count: usize, body: &Val) -> Flow<()> {
        let any = self.usize(0);
        let sample = self.block(Default::default(), |cx| {
            cx.call(body, vec![Val::Scalar(any)])?;
            Ok(Default::default())
        })?;
        let is_load = |inst: &Inst| matches!(inst.op, Op::Load { memory, .. } if matches!(self.b.function[memory].space, Space::Global { .. }));
        let has_load = |block: &Block| block.any(&mut |inst| is_load(inst));
        // The loads of a loop cannot be issued with those of another.
        let loops =
            sample.any(&mut |inst| matches!(&inst.op, Op::Loop { body, .. } if has_load(body)));
        let (mut loads, size) = (0, sample.size());
        sample.visit(&mut |inst| loads += usize::from(is_load(inst)));
        let fitting = (INTERLEAVED_LOADS / loads.max(1)).min(INTERLEAVED_SIZE / size.max(1));
        let copies: usize = match loops {
            true => 1,
            false => 1 << fitting.clamp(1, count).ilog2(),
        };
        let rounds = self.usize(count / copies);
        self.count(rounds, |cx, round| {
            let first = cx.binary_with(BinaryOp::Mul, round, copies as u64);
            let (mut lists, mut outcome) = (Vec::new(), Ok(()));
            for copy in 0..copies {
                let (insts, result) = cx.apart(Vec::new(), |cx| {
                    let step = cx.usize(copy);
                    let number = cx.b.binary(BinaryOp::Add, first, step);
                    cx.call(body, vec![Val::Scalar(number)])
                })?;
                lists.push(insts.into_iter());
                outcome = outcome.and(result.map(drop));
            }
            while lists.iter().any(|list| list.len() > 0) {
                (cx.b.insts).extend(lists.iter_mut().filter_map(Iterator::next));
            }
            outcome.map_err(Stop::Exit)
        })
    }
}
