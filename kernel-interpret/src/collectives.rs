//! Group operations as the language defines them, among whichever items are running.

use crate::InterpretError;
use crate::interpreter::{Interpreter, ItemList};
use crate::registers::Words;
use lanefold_ir::{Collective, CollectiveOp, Fold, Inst, Team, Value};

/// The most values that a fold combines one after another.
const FAN_OUT: usize = 16;

impl<'f> Interpreter<'f, '_> {
    /// Runs `collective`. An item that fails a check in a fold is stopped, but stays in `items`.
    pub(super) fn collective(
        &mut self,
        inst: &Inst,
        collective: &'f Collective,
        items: &[usize],
    ) -> Result<(), InterpretError> {
        // Positions count from an aligned run of this many items.
        let span = match collective.team {
            Team::WorkGroup => self.geometry.items,
            _ => self.geometry.width,
        };
        for team in self.teams(inst, collective.team, items)? {
            let holds =
                |interpreter: &Self, p: Value, item: usize| interpreter.registers.get(p, item) != 0;
            match &collective.op {
                CollectiveOp::Barrier if collective.team == Team::WorkGroup => {
                    self.group_barrier(inst.location, &team);
                }
                CollectiveOp::Barrier => self.lane_barrier(&team),
                CollectiveOp::Ballot(p) => self.give(inst, &team, &[self.ballot(*p, &team, span)]),
                CollectiveOp::Leader => {
                    self.give(inst, &team, &[0]);
                    self.give(inst, &team[..1], &[1]);
                }
                CollectiveOp::Any(p) => {
                    let any = team.iter().any(|&item| holds(self, *p, item));
                    self.give(inst, &team, &[any.into()]);
                }
                CollectiveOp::All(p) => {
                    let all = team.iter().all(|&item| holds(self, *p, item));
                    self.give(inst, &team, &[all.into()]);
                }
                CollectiveOp::Shuffle { values, from }
                | CollectiveOp::Broadcast { values, from } => {
                    let shuffles = matches!(collective.op, CollectiveOp::Shuffle { .. });
                    for &item in &team {
                        let fallback = if shuffles { item } else { team[0] };
                        let position = self.registers.get(*from, item);
                        let source = find(&team, span, position).unwrap_or(fallback);
                        self.give(inst, &[item], &self.registers.get_all(values, source));
                    }
                }
                CollectiveOp::Reduce(fold) => {
                    let total = self.total(fold, &team)?;
                    self.give(inst, &team, &total);
                }
                CollectiveOp::InclusiveScan(fold) => {
                    for (&item, prefix) in team.iter().zip(self.prefixes(fold, &team)?) {
                        self.give(inst, &[item], &prefix);
                    }
                }
                CollectiveOp::ExclusiveScan { fold, init } => {
                    self.exclusive_scan(inst, fold, init, &team)?;
                }
                CollectiveOp::Tile(..) | CollectiveOp::Matrix(..) => {
                    return Err(InterpretError::not_plain());
                }
            }
        }
        Ok(())
    }

    /// Sorts `items` into those that take part together.
    fn teams(
        &self,
        inst: &Inst,
        team: Team,
        items: &[usize],
    ) -> Result<Vec<ItemList>, InterpretError> {
        let width = self.geometry.width;
        let length = match team {
            Team::WorkGroup => self.geometry.items,
            Team::Subgroup | Team::Lanes(_) => width,
            Team::Chunk(lanes) if lanes.is_power_of_two() && lanes as usize <= width => {
                lanes as usize
            }
            Team::Chunk(lanes) => {
                let what = format!("uses a chunk of {lanes} in a subgroup of {width}");
                return Err(self.fault(inst.location, items[0], what));
            }
        };
        let Team::Lanes(mask) = team else {
            return Ok(runs(items, length).map(<[usize]>::to_vec).collect());
        };
        let mask = |item: usize| self.registers.get(mask, item);
        let mut teams = Vec::new();
        for subgroup in runs(items, length) {
            let first = teams.len();
            for &item in subgroup {
                if mask(item) >> (item % width) & 1 == 0 {
                    let what = format!("is not in its own lane mask {:#x}", mask(item));
                    return Err(self.fault(inst.location, item, what));
                }
                let same = |team: &&mut ItemList| mask(team[0]) == mask(item);
                match teams[first..].iter_mut().find(same) {
                    Some(team) => team.push(item),
                    None => teams.push(vec![item]),
                }
            }
        }
        Ok(teams)
    }

    /// Gives each of `items` the same results.
    pub(super) fn give(&mut self, inst: &Inst, items: &[usize], bits: &[u64]) {
        for (&result, &bits) in inst.results.iter().zip(bits) {
            for &item in items {
                self.registers.set(result, item, bits);
            }
        }
    }

    /// A bit for each of `team` for which `p` holds.
    pub(super) fn ballot(&self, p: Value, team: &[usize], width: usize) -> u64 {
        let bit = |&item: &usize| self.registers.get(p, item) << (item % width % 64);
        team.iter().map(bit).fold(0, std::ops::BitOr::bitor)
    }

    /// Has `item` combine two sets of values. If it fails a check, the earlier ones stand.
    fn apply(
        &mut self,
        fold: &'f Fold,
        item: usize,
        earlier: &[u64],
        later: &[u64],
    ) -> Result<Words, InterpretError> {
        let (left, right) = fold.combine.params.split_at(earlier.len());
        self.registers.set_all(left, item, earlier);
        self.registers.set_all(right, item, later);
        if !self.is_live(item) || self.block(&fold.combine, vec![item], &[])?.is_empty() {
            return Ok(Words::from_slice(earlier));
        }
        Ok(self.registers.get_all(fold.combine.exit.values(), item))
    }

    /// The combination of the values of `team`. It is grouped as a tree, so that a float's error
    /// grows as the logarithm of the team's size.
    fn total(&mut self, fold: &'f Fold, team: &[usize]) -> Result<Words, InterpretError> {
        if let [item] = *team {
            return Ok(self.registers.get_all(&fold.values, item));
        }
        let size = child_size(team);
        let mut total = self.total(fold, &team[..size])?;
        for child in team[size..].chunks(size) {
            let own = self.total(fold, child)?;
            total = self.apply(fold, child[0], &total, &own)?;
        }
        Ok(total)
    }

    /// For each of `team`, the combination of the values up to and including its own, grouped as in
    /// [`total`](Self::total).
    fn prefixes(&mut self, fold: &'f Fold, team: &[usize]) -> Result<Vec<Words>, InterpretError> {
        if let [item] = *team {
            return Ok(vec![self.registers.get_all(&fold.values, item)]);
        }
        let mut prefixes: Vec<Words> = Vec::with_capacity(team.len());
        for child in team.chunks(child_size(team)) {
            let before = prefixes.last().cloned();
            for (&item, own) in child.iter().zip(self.prefixes(fold, child)?) {
                prefixes.push(match &before {
                    Some(before) => self.apply(fold, item, before, &own)?,
                    None => own,
                });
            }
        }
        Ok(prefixes)
    }

    fn exclusive_scan(
        &mut self,
        inst: &Inst,
        fold: &'f Fold,
        init: &[Value],
        team: &[usize],
    ) -> Result<(), InterpretError> {
        self.give(inst, &team[..1], &self.registers.get_all(init, team[0]));
        let prefixes = self.prefixes(fold, &team[..team.len() - 1])?;
        for (&item, prefix) in team[1..].iter().zip(prefixes) {
            let init = self.registers.get_all(init, item);
            let result = self.apply(fold, item, &init, &prefix)?;
            self.give(inst, &[item], &result);
        }
        Ok(())
    }
}

/// How many of `team` each child of the root of a fold's tree takes.
fn child_size(team: &[usize]) -> usize {
    FAN_OUT.pow(team.len().saturating_sub(1).max(1).ilog(FAN_OUT))
}

/// Splits `items` where they cross a multiple of `length`.
pub(super) fn runs(items: &[usize], length: usize) -> impl Iterator<Item = &[usize]> {
    items.chunk_by(move |a, b| a / length == b / length)
}

/// The member of `team` at `position` in their aligned run of `span` items.
pub(super) fn find(team: &[usize], span: usize, position: u64) -> Option<usize> {
    let item = (position < span as u64).then(|| team[0] / span * span + position as usize)?;
    team.binary_search(&item).is_ok().then_some(item)
}
