//! Makes an operation on tiles fail if a lane is missing or has other operands than the rest. It checks
//! only what the divergence analysis cannot show to hold.

use lanefold_ir::{Builder, CollectiveOp, CompareOp, Function, Op, Scalar, TileOp, Value, Values};

use lanefold_ir::message::Site;

use super::tile_op;
use super::window::among_lanes;
use crate::converge::SubgroupUniformity;

const MISSING: &str = "every lane of a subgroup must reach an operation on a `Tile` together";
const DIFFERENT: &str =
    "every lane of a subgroup must give an operation on a `Tile` the same arguments";

pub(super) fn add_checks(function: &mut Function, width: u32) {
    let mut body = function.take_body();
    let uniformity = SubgroupUniformity::of(function, &body, width);
    let mut doubts = Vec::new();
    body.visit_blocks_mut(&mut |block| {
        for inst in &block.insts {
            if let Some((op, operands)) = tile_op(inst) {
                let is_shared = !matches!(op, TileOp::Get(_) | TileOp::Set(_));
                let differs = |&value: &Value| is_shared && !uniformity.is_uniform(value);
                let varying: Values = operands.iter().copied().filter(differs).collect();
                doubts.push((is_shared && !uniformity.all_reach(inst), varying));
            }
        }
    });
    function.body = body;
    // This visits the instructions in the same order.
    let mut doubts = doubts.into_iter();
    function.rewrite(|b, inst| {
        if let Some((may_lack_lanes, varying)) = tile_op(&inst).and_then(|_| doubts.next()) {
            if may_lack_lanes {
                let yes = b.bool(true);
                let present = among_lanes(b, &[Scalar::U64], CollectiveOp::Ballot(yes))[0];
                let holds = b.compare_with(CompareOp::Eq, present, u64::MAX >> (64 - width));
                check(b, holds, MISSING);
            }
            varying
                .into_iter()
                .for_each(|value| check_agreement(b, value));
        }
        b.insts.push(inst);
        None
    });
}

fn check_agreement(b: &mut Builder<'_>, value: Value) {
    let ty = b.scalar(value).unsigned();
    let (own, from) = (b.bitcast(ty, value), b.constant(Scalar::U64, 0));
    let values = Values::from_slice(&[own]);
    let first = among_lanes(b, &[ty], CollectiveOp::Broadcast { values, from })[0];
    let agrees = b.compare(CompareOp::Eq, own, first);
    let holds = among_lanes(b, &[Scalar::Bool], CollectiveOp::All(agrees))[0];
    check(b, holds, DIFFERENT);
}

fn check(b: &mut Builder<'_>, holds: Value, message: &str) {
    let site = b.function.add_site(Site::text(b.location, message));
    b.effect(Op::Check {
        holds,
        site,
        args: Values::new(),
    });
}
