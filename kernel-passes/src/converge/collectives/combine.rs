//! Inlines a fold's operator.
//!
//! The operator is the user's code. Unless it can be executed speculatively, it runs only in active
//! items, and only on values that members gave.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CollectiveLowering, and, select_each};
use crate::converge::divergence::Uniformity;
use lanefold_ir::{Block, Builder, Exit, Fold, Inst, Op, Value, Values};

/// A speculatable operator up to this size is computed whether or not it is needed.
const CHEAP: usize = 16;

/// Whether the operator can stop its item.
pub(super) fn may_fail(fold: &Fold) -> bool {
    let mut returns = false;
    let mut note = |block: &Block| returns |= block.exit == Exit::Return;
    fold.combine.visit_blocks(&mut note);
    returns
}

impl CollectiveLowering<'_> {
    fn is_speculatable(&self, b: &Builder<'_>, fold: &Fold) -> bool {
        let speculatable = |inst: &Inst| self.analysis.is_speculatable(b.function, inst);
        !may_fail(fold) && fold.combine.insts.iter().all(speculatable)
    }

    /// Whether any item, active or not, may apply the operator on behalf of another: it is
    /// speculatable, and all that it captures is uniform in the work-group.
    pub(super) fn can_run_on_any_item(&self, b: &Builder<'_>, fold: &Fold) -> bool {
        let mut own: FxHashSet<Value> = fold.combine.params.iter().copied().collect();
        let mut used = Vec::new();
        fold.combine.visit_blocks(&mut |block| {
            for inst in &block.insts {
                let operands = inst.op.operands();
                // An id differs between items with no operand that does.
                if !operands.is_empty() || !inst.op.is_pure() {
                    own.extend(&inst.results);
                }
                used.extend(operands);
            }
            used.extend(block.exit.values());
        });
        let same =
            |value: &Value| own.contains(value) || self.analysis.level(*value) == Uniformity::Group;
        self.is_speculatable(b, fold) && used.iter().all(same)
    }

    /// The operator on `earlier` and `later` if `wanted`, else `otherwise`.
    pub(super) fn combine_if(
        &self,
        b: &mut Builder<'_>,
        fold: &Fold,
        wanted: Value,
        [earlier, later, otherwise]: [&[Value]; 3],
    ) -> Values {
        if fold.combine.size() <= CHEAP && self.is_speculatable(b, fold) {
            let combined = self.apply(b, fold, earlier, later);
            return select_each(b, wanted, &combined, otherwise);
        }
        let active = b.get(self.active);
        let wanted = and(b, Some(active), wanted);
        b.if_else(
            wanted,
            |b| Exit::Yield(self.apply(b, fold, earlier, later)),
            |_| Exit::Yield(Values::from_slice(otherwise)),
        )
    }

    /// The operator on `earlier` and `later`, whether or not the item is active.
    pub(super) fn apply(
        &self,
        b: &mut Builder<'_>,
        fold: &Fold,
        earlier: &[Value],
        later: &[Value],
    ) -> Values {
        let mut template = fold.combine.clone();
        let args = earlier.iter().chain(later).copied();
        let mut map: FxHashMap<Value, Value> = template.params.drain(..).zip(args).collect();
        let mut body = b.copy_block(&template, &mut map);
        let label = b.function.add_label();
        body.visit_blocks_mut(&mut |block| {
            if block.exit == Exit::Return {
                let stop = b.block(Values::new(), |b| {
                    let no = b.bool(false);
                    b.set(self.active, no);
                    Exit::Break(label, Values::from_slice(earlier))
                });
                block.insts.extend(stop.insts);
                block.exit = stop.exit;
            }
        });
        let types = b.types(earlier);
        let body = Box::new(body);
        b.push(&types, Op::Scope { label, body })
    }
}
