//! Finds, for each construct, the group that must go through it together.

use smallvec::SmallVec;

use super::{Analysis, Level, Region, Target};
use lanefold_ir::{Block, Inst, Op, Team};

impl Analysis {
    /// Recomputes `regions` and `needs` from the exits that park so far.
    pub(super) fn measure(&mut self, body: &Block) {
        for inst in &body.insts {
            self.gather(inst);
        }
        for (inst, rest) in body.insts.iter().zip(self.needs_of_the_rest(body)) {
            self.needs.insert(Target::Return, rest);
            self.inherit(inst);
        }
    }

    /// For each instruction of the kernel's body, what it and those after it need.
    pub(super) fn needs_of_the_rest(&self, body: &Block) -> Vec<Level> {
        let mut needs = vec![Level::Item; body.insts.len()];
        let mut rest = Level::Item;
        for (need, inst) in needs.iter_mut().zip(&body.insts).rev() {
            rest = rest.min(self.region(inst).map_or(Level::Item, |r| r.holds));
            *need = rest;
        }
        needs
    }

    fn gather(&mut self, inst: &Inst) -> Option<Region> {
        let mut holds = match &inst.op {
            Op::Collective(collective) => match (collective.team, self.machine.native()) {
                (Team::WorkGroup, _) | (_, None) => Level::Group,
                _ => Level::Subgroup,
            },
            Op::If { .. } | Op::Loop { .. } | Op::Scope { .. } => Level::Item,
            _ => return None,
        };
        let own = match inst.op {
            Op::Loop { label, .. } | Op::Scope { label, .. } => Some(label),
            _ => None,
        };
        let mut escapes = SmallVec::new();
        let mut note = |exit: (Target, bool)| {
            if (own.is_none() || exit.0.label() != own) && !escapes.contains(&exit) {
                escapes.push(exit);
            }
        };
        for block in inst.op.blocks() {
            if let Some(target) = Target::of(&block.exit) {
                note((target, self.exit_parks(block)));
            }
            for inner in block.insts.iter().filter_map(|i| self.gather(i)) {
                holds = holds.min(inner.holds);
                inner.escapes.into_iter().for_each(&mut note);
            }
        }
        let region = Region {
            holds,
            need: holds,
            escapes,
        };
        self.regions.insert(inst, region.clone());
        Some(region)
    }

    /// A construct that holds a real exit needs whatever the exit's target needs.
    fn inherit(&mut self, inst: &Inst) {
        let Some(region) = self.regions.get_mut(&std::ptr::from_ref(inst)) else {
            return;
        };
        for &(target, parks) in &region.escapes {
            if !parks {
                region.need = region.need.min(self.needs[&target]);
            }
        }
        if let Op::Loop { label, .. } | Op::Scope { label, .. } = inst.op {
            self.needs.insert(Target::Break(label), region.need);
            self.needs.insert(Target::Continue(label), region.need);
        }
        for block in inst.op.blocks() {
            for inner in &block.insts {
                self.inherit(inner);
            }
        }
    }
}
