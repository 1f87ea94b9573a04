//! Collectives of subgroups and their parts, from ballots and shuffles.

use super::exchange::{has_bits, holds, native_shuffle, shift};
use super::{CollectiveLowering, Extent, Participants, and, number, select_each};
use lanefold_ir::{BinaryOp, Builder, CompareOp, Fold, Native, Scalar, Team, Value, Values};

impl CollectiveLowering<'_> {
    /// The size of the aligned run of lanes that holds the team.
    pub(super) fn span(&self, team: Team) -> u32 {
        match team {
            Team::Chunk(n) => n,
            _ => self.width(),
        }
    }

    /// The lanes of `mask` that are in the team.
    pub(super) fn within(&self, b: &mut Builder<'_>, team: Team, mask: Value) -> Value {
        let span = self.span(team);
        let first = self.first_lane(b, span);
        let lanes = match team {
            Team::Lanes(lanes) => {
                let lanes = b.cast(self.mask_type(), lanes);
                shift(b, BinaryOp::Shl, lanes, first)
            }
            _ if span == self.mask_type().bits() => return mask,
            _ => self.run_mask(b, first, span),
        };
        b.binary(BinaryOp::And, mask, lanes)
    }

    /// The lanes that take part, unless those are the whole run.
    pub(super) fn members(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
    ) -> Option<Value> {
        let active = match (participants.active, self.members, participants.team) {
            (Some(_), Some(mask), _) => mask,
            (Some(active), None, _) => {
                let mask = self.ballot(b, active);
                *self.members.insert(mask)
            }
            (None, _, Team::Lanes(_)) => b.constant(self.mask_type(), u64::MAX),
            (None, ..) => return None,
        };
        Some(self.within(b, participants.team, active))
    }

    pub(super) fn lane_ballot(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        p: Value,
    ) -> Value {
        let mask = if self.analysis.is_true(p) {
            let members = self.members(b, participants);
            let span = self.span(participants.team);
            let first = self.first_lane(b, span);
            members.unwrap_or_else(|| self.run_mask(b, first, span))
        } else {
            let p = and(b, participants.active, p);
            let mask = self.ballot(b, p);
            self.within(b, participants.team, mask)
        };
        let first = self.first_lane(b, self.width());
        let mask = shift(b, BinaryOp::Shr, mask, first);
        b.cast(Scalar::U64, mask)
    }

    pub(super) fn lane_any(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        p: Value,
    ) -> Value {
        if participants.team == Team::Subgroup && self.config.native() == Some(self.width()) {
            return self.any(b, super::Uniformity::Subgroup, p);
        }
        let mask = self.ballot(b, p);
        let mask = self.within(b, participants.team, mask);
        b.compare_with(CompareOp::Ne, mask, 0)
    }

    /// The lowest lane that takes part.
    pub(super) fn leading_lane(
        &self,
        b: &mut Builder<'_>,
        team: Team,
        members: Option<Value>,
    ) -> Value {
        match members {
            Some(mask) => self.lowest(b, mask),
            None => self.first_lane(b, self.span(team)),
        }
    }

    pub(super) fn lane_leader(&mut self, b: &mut Builder<'_>, participants: Participants) -> Value {
        let members = self.members(b, participants);
        let leader = self.leading_lane(b, participants.team, members);
        let lane = self.lane(b);
        b.compare(CompareOp::Eq, lane, leader)
    }

    pub(super) fn lane_shuffle(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        values: &[Value],
        from: Value,
        or_leader: bool,
    ) -> Values {
        let members = self.members(b, participants);
        let (lane, first) = (self.lane(b), self.first_lane(b, self.width()));
        let mut present = b.compare_with(CompareOp::Lt, from, self.width().into());
        let source = b.cast(Scalar::U32, from);
        let source = b.binary(BinaryOp::Or, source, first);
        let span = self.span(participants.team);
        if let Some(mask) = members {
            let member = holds(b, mask, source);
            present = b.binary(BinaryOp::And, present, member);
        } else if span < self.width() {
            let apart = b.binary(BinaryOp::Xor, source, lane);
            let near = b.compare_with(CompareOp::Lt, apart, span.into());
            present = b.binary(BinaryOp::And, present, near);
        }
        let fallback = match or_leader {
            true => self.leading_lane(b, participants.team, members),
            false => lane,
        };
        let source = b.select(present, source, fallback);
        self.shuffle(b, values, source)
    }

    pub(super) fn lane_fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        extent: Extent<'_>,
    ) -> Values {
        if self.config.native().is_none() {
            return self.serial_lane_fold(b, participants, fold, extent);
        }
        if let Some(results) = self.native_fold(b, participants, fold, extent) {
            return results;
        }
        let Extent::Exclusive(init) = extent else {
            return self.tree_fold(b, participants, fold, extent == Extent::All);
        };
        let inclusive = self.lane_fold(b, participants, fold, Extent::Inclusive);
        self.make_exclusive(b, participants, fold, init, &inclusive)
    }

    /// `init`, and then the `inclusive` scan of the member before the caller.
    pub(super) fn make_exclusive(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        init: &[Value],
        inclusive: &[Value],
    ) -> Values {
        let (follows, source) = match self.members(b, participants) {
            Some(mask) => {
                let before = self.below(b, mask);
                (
                    b.compare_with(CompareOp::Ne, before, 0),
                    self.highest(b, before),
                )
            }
            None => {
                let lane = self.lane(b);
                let source = b.binary_with(BinaryOp::Sub, lane, 1);
                let source = b.binary_with(BinaryOp::And, source, (self.step() - 1).into());
                (
                    has_bits(b, lane, (self.span(participants.team) - 1).into()),
                    source,
                )
            }
        };
        let before = self.shuffle(b, inclusive, source);
        self.combine_if(b, fold, follows, [init, &before, init])
    }

    /// Doubles the blocks that are done, from single lanes up. The highest member of a block holds
    /// its total, so holes need no identity, and the lower block is always the left operand.
    fn tree_fold(
        &mut self,
        b: &mut Builder<'_>,
        participants: Participants,
        fold: &Fold,
        reduces: bool,
    ) -> Values {
        let members = self.members(b, participants);
        let lane = self.lane(b);
        let mut own = fold.values.clone();
        for size in (0..self.span(participants.team).ilog2()).map(|k| 1 << k) {
            let upper = has_bits(b, lane, size.into());
            let start = self.first_lane(b, size);
            let sibling = b.binary_with(BinaryOp::Xor, start, size.into());
            let (exists, other) = if let Some(mask) = members {
                let block = self.run_mask(b, sibling, size);
                let block = b.binary(BinaryOp::And, block, mask);
                let source = self.highest(b, block);
                (
                    b.compare_with(CompareOp::Ne, block, 0),
                    self.shuffle(b, &own, source),
                )
            } else if reduces {
                let by = number(b, size);
                (
                    b.bool(true),
                    native_shuffle(b, Native::ShuffleXor, &own, by),
                )
            } else {
                let source = b.binary_with(BinaryOp::Or, sibling, (size - 1).into());
                (b.bool(true), self.shuffle(b, &own, source))
            };
            own = if reduces {
                let earlier = select_each(b, upper, &other, &own);
                let later = select_each(b, upper, &own, &other);
                self.combine_if(b, fold, exists, [&earlier, &later, &own])
            } else {
                let wanted = b.binary(BinaryOp::And, exists, upper);
                self.combine_if(b, fold, wanted, [&other, &own, &own])
            };
        }
        own
    }
}
