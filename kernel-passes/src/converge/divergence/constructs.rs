//! Finds, for each construct, the group that must enter and leave it together.
//!
//! That is the widest group of any collective inside it. A construct that holds a jump also needs
//! whatever the jump's target needs.
//!
//! ```text
//! loop L0 {                      ; needs the subgroup, for the barrier
//!   if %done { break L0 }        ; needs it too, while the `break` is a jump
//!   if %odd { store @y %i %v }   ; needs no group
//!   collective subgroup barrier
//!   continue L0
//! }
//! ```

use smallvec::SmallVec;

use super::{ConstructInfo, DivergenceAnalysis, ExitTarget, Uniformity};
use lanefold_ir::{Block, Inst, Op, Team};

impl DivergenceAnalysis {
    /// Recomputes `constructs` and `needs` from the exits that are predicated so far.
    pub(super) fn measure(&mut self, body: &Block) {
        for inst in &body.insts {
            self.gather(inst);
        }
        for (inst, rest) in body.insts.iter().zip(self.needs_of_the_rest(body)) {
            self.needs.insert(ExitTarget::Return, rest);
            self.inherit(inst);
        }
    }

    /// For each instruction of the kernel's body, what it and those after it need.
    pub(super) fn needs_of_the_rest(&self, body: &Block) -> Vec<Uniformity> {
        let mut needs = vec![Uniformity::Item; body.insts.len()];
        let mut rest = Uniformity::Item;
        for (need, inst) in needs.iter_mut().zip(&body.insts).rev() {
            rest = rest.min(self.info(inst).map_or(Uniformity::Item, |r| r.holds));
            *need = rest;
        }
        needs
    }

    fn gather(&mut self, inst: &Inst) -> Option<ConstructInfo> {
        let mut holds = match &inst.op {
            Op::Collective(collective) => {
                match (collective.team, self.config.subgroups_reconverge()) {
                    (Team::WorkGroup, _) | (_, false) => Uniformity::Group,
                    _ => Uniformity::Subgroup,
                }
            }
            Op::If { .. } | Op::Loop { .. } | Op::Scope { .. } => Uniformity::Item,
            _ => return None,
        };
        let own = match inst.op {
            Op::Loop { label, .. } | Op::Scope { label, .. } => Some(label),
            _ => None,
        };
        let mut escapes = SmallVec::new();
        let mut note = |exit: (ExitTarget, bool)| {
            if (own.is_none() || exit.0.label() != own) && !escapes.contains(&exit) {
                escapes.push(exit);
            }
        };
        for block in inst.op.blocks() {
            if let Some(target) = ExitTarget::of(&block.exit) {
                note((target, self.is_exit_predicated(block)));
            }
            for inner in block.insts.iter().filter_map(|i| self.gather(i)) {
                holds = holds.min(inner.holds);
                inner.escapes.into_iter().for_each(&mut note);
            }
        }
        let info = ConstructInfo {
            holds,
            need: holds,
            escapes,
        };
        self.constructs.insert(inst, info.clone());
        Some(info)
    }

    /// A construct that holds a jump needs whatever the jump's target needs.
    fn inherit(&mut self, inst: &Inst) {
        let Some(info) = self.constructs.get_mut(&std::ptr::from_ref(inst)) else {
            return;
        };
        for &(target, masks_off) in &info.escapes {
            if !masks_off {
                info.need = info.need.min(self.needs[&target]);
            }
        }
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
            self.needs.insert(ExitTarget::Break(label), info.need);
            self.needs.insert(ExitTarget::Continue(label), info.need);
        }
        for block in inst.op.blocks() {
            for inner in &block.insts {
                self.inherit(inner);
            }
        }
    }
}
