//! Delinearisation: turns a kernel that splits its one id into a row and a column into a kernel over
//! two dimensions.
//!
//! That saves the division, and lets a group be a tile of several rows, whose accesses lie closer
//! together. It holds for a range that starts at 0 and is a whole number of rows.
//!
//! ```text
//! %i: u64 = id global.linear  =>  %i: u64 = id global.linear
//! %y: u64 = div %i %n             %y: u64 = id global.index.0
//! %x: u64 = rem %i %n             %x: u64 = id global.index.1
//! ```

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::divide::uniform_integers;
use lanefold_ir::{Axis, BinaryOp, Function, Id, IndexOrder, Op, Value};

/// If a simplified kernel takes its id modulo a number that depends only on the launch and on the
/// `known` parameters, gives that number, and the kernel over rows of that length. The launch must
/// have fewer than 2^31 items, since the kernel may do this in 32 bits.
pub fn delinearize(kernel: &Function, known: &[usize]) -> Option<(Value, Function)> {
    if kernel.attributes.rank.is_some_and(|rank| rank != 1) {
        return None;
    }
    let is_uniform = uniform_integers(kernel, known);
    let (mut ids, mut width) = (FxHashSet::default(), None);
    kernel.body.visit(&mut |inst| match inst.op {
        Op::Id(Id::Global(_)) => ids.extend(&inst.results),
        Op::Cast(id) if ids.contains(&id) => {
            let ty = kernel.scalar(inst.results[0]);
            ids.extend((ty.is_int() && ty.bits() >= 32).then_some(inst.results[0]));
        }
        Op::Binary(BinaryOp::Rem, id, by) if ids.contains(&id) && is_uniform[by.index()] => {
            width.get_or_insert(by);
        }
        _ => {}
    });
    let width = width?;
    let mut rows = kernel.clone();
    (rows.attributes.rank, rows.attributes.order) = (Some(2), IndexOrder::RowMajor);
    rows.rewrite(|b, mut inst| {
        match &mut inst.op {
            Op::Id(Id::Global(axis) | Id::GlobalRange(axis)) => *axis = Axis::Linear,
            &mut Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), id, by)
                if ids.contains(&id) && by == width =>
            {
                let own = b.id(Id::Global(Axis::Index((op == BinaryOp::Rem).into())));
                return Some(smallvec![b.cast(b.scalar(id), own)]);
            }
            _ => {}
        }
        b.insts.push(inst);
        None
    });
    Some((width, rows))
}
