//! Finds the pairs of accesses that race, among those that a [`Tracer`] has recorded.
//!
//! Some unordered accesses are harmless, and are left out:
//!
//! | Access | As in |
//! |---|---|
//! | a load whose value reaches no store | a sweep that computes every cell, and stores those of one colour |
//! | a store of the value that was there | `a[i] = if red { new } else { a[i] }` |
//! | a store that may be of that value, if no other item stores there | Floyd-Warshall's `d[at] = d[at].min(..)` |
//! | stores of one value | `found[0] = true` |
//! | updates that are alike and idempotent | `flags[0] \|= 4` |
//! | a store of what the reader's own group may have stored before a barrier | a halo that two groups compute |

use super::terms::{FALSE, Kind, TRUE, Term, value};
use super::trace::{Access, Tracer};
use super::unchanged::OldValue;
use super::{Launch, RaceKind};
use lanefold_ir::Constant;

/// The most collisions to keep for one buffer, of those that depend on a scalar.
const CONDITIONAL: usize = 128;
/// The search ends with this many that do not.
const UNCONDITIONAL: usize = 4;
/// The most accesses of one item to one address that are compared.
const REPEATS: usize = 4;

/// Two accesses of different items to one address, with nothing to order them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Collision<'a> {
    pub kind: RaceKind,
    pub store: Access<'a>,
    pub other: Access<'a>,
    /// Whether both happen and do harm. It depends on nothing but scalar arguments.
    pub condition: Term,
}

/// The collisions, in order of address.
pub(super) fn find<'a>(tracer: &mut Tracer<'a>, launch: Launch<'_>) -> Vec<Collision<'a>> {
    let mut order: Vec<usize> = (0..tracer.accesses.len()).collect();
    order.sort_by_key(|&number| tracer.accesses[number].address);
    let accesses = &tracer.accesses;
    let is_contended = |run: &&[usize]| {
        accesses[run[0]].item != accesses[run[run.len() - 1]].item
            && run.iter().any(|&number| accesses[number].stored.is_some())
    };
    let runs = order.chunk_by(|&a, &b| accesses[a].address == accesses[b].address);
    let contended: Vec<&[usize]> = runs.filter(is_contended).collect();
    if contended.is_empty() {
        return Vec::new();
    }
    let mut search = Search {
        uses: uses(tracer),
        arbitrary: None,
        tracer,
        launch,
        room: 0,
        unconditional: 0,
        found: Vec::new(),
    };
    let mut buffer = None;
    for run in contended {
        let memory = search.tracer.accesses[run[0]].address.memory;
        if buffer.replace(memory) != Some(memory) {
            search.room = CONDITIONAL;
        }
        if search.address(run).is_none() {
            break;
        }
    }
    search.found
}

/// For each access, the predicate of a store that is computed from what it loads, or [`FALSE`].
fn uses(tracer: &Tracer<'_>) -> Vec<Term> {
    let mut uses = vec![FALSE; tracer.accesses.len()];
    let mut seen = vec![false; tracer.terms.len()];
    let mut waiting = Vec::new();
    for output in &tracer.outputs {
        waiting.push(output.value);
        while let Some(term) = waiting.pop() {
            let (Term::Node(number), Some(node)) = (term, tracer.terms.node(term)) else {
                continue;
            };
            match node.kind {
                _ if std::mem::replace(&mut seen[number], true) => {}
                Kind::Read(access) => uses[access] = output.predicate,
                // Which of its arms is used is not known.
                Kind::Select if tracer.terms.on_data(node.operands[0]) => {
                    waiting.push(node.operands[0]);
                }
                _ => waiting.extend(node.operands),
            }
        }
    }
    uses
}

struct Search<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    launch: Launch<'t>,
    uses: Vec<Term>,
    /// The terms' values on pseudo-random data, once they are needed.
    arbitrary: Option<Vec<Option<Constant>>>,
    /// How many more conditional collisions to keep for the current buffer.
    room: usize,
    unconditional: usize,
    found: Vec<Collision<'a>>,
}

impl<'a> Search<'_, 'a> {
    /// Compares the accesses to one address. It gives `None` once it has found enough.
    fn address(&mut self, run: &[usize]) -> Option<()> {
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        let accesses = &self.tracer.accesses;
        for own in run.chunk_by(|&a, &b| accesses[a].item == accesses[b].item) {
            let used = own.iter().filter(|&&number| self.uses[number] != FALSE);
            loads.extend(used.take(REPEATS).map(|&n| (accesses[n], self.uses[n])));
            let is_old = |new: Term, it: &Access<'a>| OldValue::at(self.tracer, it.address).is(new);
            let changes = |it: &Access<'a>| it.stored.is_some_and(|new| !is_old(new, it));
            let latest_first = own.iter().rev().map(|&number| accesses[number]);
            stores.extend(latest_first.filter(changes).take(REPEATS));
        }
        for store in &stores {
            let may_keep = OldValue::at(self.tracer, store.address).may_be(store.stored?);
            for (load, used) in &loads {
                match stores.iter().find(|it| it.item == load.item) {
                    _ if self.may_be_repeated(store, load) => {}
                    Some(own) if self.set_alike(own, store) => {}
                    Some(own) if may_keep => {
                        let both = self.tracer.terms.and(*used, own.predicate);
                        self.add(RaceKind::Update, store, load, both)?;
                    }
                    Some(_) => self.add(RaceKind::Update, store, load, *used)?,
                    None if may_keep => {}
                    None => self.add(RaceKind::InPlace, store, load, *used)?,
                }
            }
        }
        stores.retain(|store| !store.overwritten);
        for (place, store) in stores.iter().enumerate() {
            for other in &stores[place + 1..] {
                let differ = self.differ(store.stored?, other.stored?);
                self.add(RaceKind::Overwrite, store, other, differ)?;
            }
        }
        Some(())
    }

    /// Whether two stores update an element alike, in a way that does no more when it is repeated.
    fn set_alike(&mut self, a: &Access<'a>, b: &Access<'a>) -> bool {
        let old = OldValue::at(self.tracer, a.address);
        match [a, b].map(|it| old.idempotent_update(it.stored?)) {
            [Some(a), Some(b)] => a.0 == b.0 && self.are_equal(a.1, b.1),
            _ => false,
        }
    }

    /// Whether the group of `load` may have stored the same value itself, before a barrier. The item
    /// that did so need not be among those that were run.
    fn may_be_repeated(&self, store: &Access<'a>, load: &Access<'a>) -> bool {
        let items = [store, load].map(|access| &self.tracer.items[access.item]);
        let on_reads = |term: Term| self.tracer.terms.node(term).is_some_and(|it| it.on_reads);
        load.barriers != Some(0)
            && !self.launch.share_group(items)
            && !store.stored.is_some_and(on_reads)
    }

    /// Whether two values are the same on arbitrary data, if they depend on no racing load.
    fn are_equal(&mut self, a: Term, b: Term) -> bool {
        let terms = &self.tracer.terms;
        let values = (self.arbitrary).get_or_insert_with(|| terms.on_arbitrary_data());
        value(a, values).is_some_and(|a| Some(a) == value(b, values))
    }

    /// Whether two stored values differ. Those that depend on data do if some data makes them.
    fn differ(&mut self, a: Term, b: Term) -> Term {
        let terms = &mut self.tracer.terms;
        if !terms.on_data(a) && !terms.on_data(b) {
            return terms.differs(a, b);
        }
        let values = (self.arbitrary).get_or_insert_with(|| terms.on_arbitrary_data());
        let both = value(a, values).zip(value(b, values));
        Term::Known(Constant::bool(both.is_some_and(|(a, b)| a != b)))
    }

    /// Notes a collision that is harmful if `harms`, unless something orders the two.
    fn add(
        &mut self,
        kind: RaceKind,
        store: &Access<'a>,
        other: &Access<'a>,
        harms: Term,
    ) -> Option<()> {
        let items = [store, other].map(|access| &self.tracer.items[access.item]);
        let in_step = store.barriers.is_some() && store.barriers == other.barriers;
        let is_unordered = in_step || !self.launch.share_group(items);
        if store.item == other.item || !is_unordered || harms == FALSE {
            return Some(());
        }
        if [store.predicate, other.predicate, harms] == [TRUE; 3] {
            self.unconditional += 1;
        } else if self.room > 0 {
            self.room -= 1;
        } else {
            return Some(());
        }
        let both = self.tracer.terms.and(store.predicate, other.predicate);
        let condition = match harms == other.predicate {
            true => both,
            false => self.tracer.terms.and(both, harms),
        };
        self.found.push(Collision {
            kind,
            store: *store,
            other: *other,
            condition,
        });
        (self.unconditional < UNCONDITIONAL).then_some(())
    }
}
