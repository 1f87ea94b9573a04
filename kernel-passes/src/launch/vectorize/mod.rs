//! Load and store vectorisation: joins one item's accesses to adjacent elements into one *wide*
//! access, where the launch aligns them. Its switch in `LANEFOLD_DISABLE` is `widen`.
//!
//! The accesses that become one are a *pack*. If `%i` is even and `@x` is aligned:
//!
//! ```text
//! %a: f32 = load @x %i   =>  %a: f32, %b: f32 = load @x %i
//! %j: u64 = add %i %one
//! %b: f32 = load @x %j
//! ```
//!
//! [`find_packs`] needs the launch's numbers, since a stride decides both what is adjacent and what
//! is aligned. [`vectorize_accesses`] needs only the list of packs, so launches with the same list
//! share a variant.

mod alignment;
mod words;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::alignment::Alignments;
use self::words::{WORD_BYTES, Words, narrow_element};
use super::affine::Affine;
use super::{Items, wide_count};
use lanefold_ir::{
    BinaryOp, Binding, Block, Builder, Function, MemoryId, Op, Scalar, Space, Value, Values,
};

/// From 2 to 16 loads or stores in one block, in order of address. Each is named by its number among
/// the kernel's loads and stores.
pub type Pack = SmallVec<[u32; 4]>;

/// Finds the packs of one launch. `address` gives the address of each argument buffer, modulo 16.
/// With `as_words`, it also finds the packs of narrow elements that must move as words.
pub fn find_packs(
    function: &Function,
    items: Items<'_>,
    as_words: bool,
    address: &dyn Fn(usize) -> u64,
) -> Vec<Pack> {
    let alignments = Alignments::of(function, items);
    let mut finder = PackFinder {
        alignments: &alignments,
        address,
        as_words,
        accesses: 0,
        packs: Vec::new(),
    };
    finder.block(&function.body);
    let mut packs = finder.packs;
    // A shared memory becomes an array of words as a whole, or not at all.
    let (accesses, packed) = (accesses(function), FxHashSet::from_iter(packs.concat()));
    let is_split = |&(number, &(memory, _)): &(u32, &(MemoryId, Value))| {
        narrow_element(function, memory).is_some() && !packed.contains(&number)
    };
    let split = (0..).zip(&accesses).filter(is_split);
    let split: FxHashSet<MemoryId> = split.map(|(_, access)| access.0).collect();
    packs.retain(|pack| !split.contains(&accesses[pack[0] as usize].0));
    packs.sort_unstable();
    packs
}

/// The memory of each load and store, and the value that it moves.
fn accesses(function: &Function) -> Vec<(MemoryId, Value)> {
    let mut all = Vec::new();
    function.body.visit(&mut |inst| match &inst.op {
        Op::Load { memory, .. } => all.push((*memory, inst.results[0])),
        Op::Store { memory, values, .. } => all.push((*memory, values[0])),
        _ => {}
    });
    all
}

/// Makes each pack one access. A wide load goes where the first load was, and a wide store where
/// the last store was. Every index into a buffer fits the type `index`.
pub fn vectorize_accesses(function: &mut Function, packs: &[Pack], index: Scalar) {
    let (memories, moved): (Vec<MemoryId>, Vec<Value>) = accesses(function).into_iter().unzip();
    let packed = Vec::from_iter(packs.iter().map(|pack| memories[pack[0] as usize]));
    let mut words = Words::new(function, &packed, index);
    let mut body = function.take_body();
    let mut members = vec![None; moved.len()];
    for pack in packs {
        for &number in pack {
            members[number as usize] = Some(pack);
        }
    }
    join(
        &mut Builder::new(function),
        &mut body,
        &moved,
        &mut words,
        &mut (0..).zip(members),
    );
    function.body = body;
}

fn join<'a>(
    b: &mut Builder<'_>,
    block: &mut Block,
    moved: &[Value],
    words: &mut Words,
    accesses: &mut impl Iterator<Item = (u32, Option<&'a Pack>)>,
) {
    let outer = std::mem::take(&mut b.insts);
    for mut inst in std::mem::take(&mut block.insts) {
        for nested in inst.op.blocks_mut() {
            join(b, nested, moved, words, accesses);
        }
        let stores = matches!(inst.op, Op::Store { .. });
        if let Op::Load { index, .. } | Op::Store { index, .. } = &mut inst.op
            && let Some((number, Some(pack))) = accesses.next()
        {
            let stays = |&other: &u32| {
                if stores {
                    other <= number
                } else {
                    other >= number
                }
            };
            if !pack.iter().all(stays) {
                continue;
            }
            let place = pack.iter().take_while(|&&other| other != number).count();
            b.location = inst.location;
            *index = b.binary_with(BinaryOp::Sub, *index, place as u64);
            let all: Values = pack.iter().map(|&n| moved[n as usize]).collect();
            match &mut inst.op {
                Op::Store { values, .. } => *values = all,
                _ => inst.results = all,
            }
        }
        words.push(b, inst);
    }
    block.insts = std::mem::replace(&mut b.insts, outer);
}

/// Accesses whose indices differ only by a constant, and that may be reordered among themselves.
struct AccessClass {
    memory: MemoryId,
    ty: Scalar,
    /// Their index, less the constant.
    base: Affine,
    /// The constant and the number of each load, and of each store.
    members: [Vec<(i128, u32)>; 2],
}

struct PackFinder<'a> {
    alignments: &'a Alignments<'a>,
    address: &'a dyn Fn(usize) -> u64,
    as_words: bool,
    accesses: u32,
    packs: Vec<Pack>,
}

impl PackFinder<'_> {
    fn block(&mut self, block: &Block) {
        let mut open = Vec::new();
        for inst in &block.insts {
            match inst.op {
                Op::Load {
                    memory,
                    volatile: true,
                    ..
                } => {
                    self.accesses += 1;
                    self.close(&mut open, |class| class.memory == memory);
                }
                Op::Load { memory, index, .. } => {
                    self.access(&mut open, memory, index, inst.results[0], false);
                }
                Op::Store {
                    memory,
                    index,
                    ref values,
                } => self.access(&mut open, memory, index, values[0], true),
                ref op if op.is_pure() => {}
                ref op => {
                    self.close(&mut open, |_| true);
                    for nested in op.blocks() {
                        self.block(nested);
                    }
                }
            }
        }
        self.close(&mut open, |_| true);
    }

    fn access(
        &mut self,
        open: &mut Vec<AccessClass>,
        memory: MemoryId,
        index: Value,
        moved: Value,
        stores: bool,
    ) {
        let function = self.alignments.function;
        let number = self.accesses;
        self.accesses += 1;
        let writable = match function[memory].space {
            Space::Global { writable, .. } => writable,
            _ if self.as_words && narrow_element(function, memory).is_some() => true,
            _ => return,
        };
        let (ty, mut base) = (function.scalar(moved), self.alignments.affine(index));
        let constant = std::mem::take(&mut base.constant);
        base.terms.sort_unstable();
        let is_own =
            |class: &AccessClass| (class.memory, class.ty, &class.base) == (memory, ty, &base);
        // Loads move up and stores down, but not past what may touch the same element.
        self.close(open, |class| {
            let rewrites = |store: &(i128, u32)| store.0 == constant;
            let clashes = !is_own(class) || class.members[1].iter().any(rewrites);
            writable && class.memory == memory && clashes
        });
        let class = match open.iter().position(is_own) {
            Some(place) => &mut open[place],
            None => open.push_mut(AccessClass {
                memory,
                ty,
                base,
                members: Default::default(),
            }),
        };
        class.members[usize::from(stores)].push((constant, number));
    }

    /// Ends the open classes that `which` picks, so that no later access joins them, and collects
    /// their packs.
    fn close(&mut self, open: &mut Vec<AccessClass>, which: impl Fn(&AccessClass) -> bool) {
        for mut class in open.extract_if(.., |class| which(class)) {
            for mut members in std::mem::take(&mut class.members) {
                members.sort_unstable();
                members.dedup_by_key(|member| member.0);
                self.cut(&class, &members);
            }
        }
    }

    /// Takes the aligned packs out of `members`, which are in ascending order of address.
    fn cut(&mut self, class: &AccessClass, mut members: &[(i128, u32)]) {
        let size: u64 = class.ty.bytes().into();
        // The address of the memory, and the fewest and the most elements of a pack.
        let (address, fewest, most) = match self.alignments.function[class.memory].space {
            Space::Global {
                binding: Binding::Argument(buffer),
                ..
            } => match (self.address)(buffer) {
                address if self.as_words && address.is_multiple_of(WORD_BYTES) => {
                    (address, 2, 16 / size)
                }
                address => (address, 2, wide_count(class.ty)),
            },
            Space::Shared { .. } => (0, WORD_BYTES / size, 16 / size),
            _ => return,
        };
        let zeros = self.alignments.term_zeros(&class.base);
        while let [(first, _), ..] = *members {
            let start = address.wrapping_add((first as u64).wrapping_mul(size));
            let fits = |&count: &u64| {
                let last = members.get(count as usize - 1);
                (fewest..=most).contains(&count)
                    && last.is_some_and(|last| last.0 - first == i128::from(count) - 1)
                    && zeros >= count.ilog2()
                    && start.is_multiple_of(count * size)
            };
            let count = [16, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
            let [pack, rest]: [&[(i128, u32)]; 2] = members.split_at(count as usize).into();
            if count > 1 {
                let numbers = pack.iter().map(|member| member.1);
                self.packs.push(numbers.collect());
            }
            members = rest;
        }
    }
}
