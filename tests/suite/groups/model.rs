//! What `methods` must see, from lists of items on the host.

use std::collections::HashSet;

use lanefold::prelude::*;

use super::methods::{Affine, BREAK, CALL, CONTINUE, KINDS, RETURN, ROUNDS, SKIP, Seen, compose};

/// Each kind at 5 widths and in 5 shapes, divergent or not.
pub const CASES: usize = KINDS * 5 * 5 * 2;

pub struct Case {
    pub kind: usize,
    pub width: usize,
    pub diverges: bool,
    pub range: NdRange,
    extent: Vec<usize>,
    group: Vec<usize>,
    pub values: Vec<u32>,
    pub scripts: Vec<[u8; ROUNDS]>,
}

impl Case {
    /// Any [`CASES`] numbers in a row give every combination once.
    pub fn new(number: usize) -> Self {
        let (kind, diverges) = (number % KINDS, number.is_multiple_of(2));
        let width = 4 << (number % 5);
        fn shape<const N: usize>(
            extent: [usize; N],
            group: [usize; N],
        ) -> (NdRange, Vec<usize>, Vec<usize>) {
            (
                NdRange::new(extent).group(group),
                extent.to_vec(),
                group.to_vec(),
            )
        }
        let (mut range, extent, group) = match (number + number / 5) % 5 {
            0 => shape([150], [70]),
            1 => shape([256], [128]),
            2 => shape([9, 23], [6, 12]),
            3 => shape([4, 4, 16], [2, 4, 8]),
            _ => shape([2, 3, 7, 6], [1, 3, 5, 6]),
        };
        if extent.len() == 4 {
            range = range.mapping(Mapping::Folded);
        }
        let hash = |i: usize| {
            let mixed = ((i * CASES + number) as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 36) as u32
        };
        let action = |i| [SKIP, CONTINUE, BREAK, RETURN, CALL][(hash(i) % 12).min(4) as usize];
        let items = 0..extent.iter().product();
        Self {
            kind,
            width,
            diverges,
            range,
            extent,
            group,
            values: items.clone().map(hash).collect(),
            scripts: items
                .map(|i| [1, 2, 3].map(|round| action(i + 1000 * round)))
                .collect(),
        }
    }

    /// The linear ids of an item's group, and of it in that group.
    fn place(&self, mut item: usize) -> (usize, usize) {
        let (mut group, mut local, mut groups, mut size) = (0, 0, 1, 1);
        for (&extent, &side) in self.extent.iter().zip(&self.group).rev() {
            let index = item % extent;
            (group, local) = (group + index / side * groups, local + index % side * size);
            (item, groups, size) = (item / extent, groups * extent.div_ceil(side), size * side);
        }
        (group, local)
    }

    fn calls(&self, item: usize, round: usize) -> bool {
        let script = &self.scripts[item];
        let left = script[..round]
            .iter()
            .any(|&action| action == BREAK || action == RETURN);
        !self.diverges || !left && script[round] == CALL
    }
}

#[test]
fn the_cases_are_every_combination() {
    let names: HashSet<String> = (0..CASES).map(|n| Case::new(n).to_string()).collect();
    assert_eq!(names.len(), CASES);
}

impl std::fmt::Display for Case {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            kind,
            width,
            diverges,
            extent,
            group,
            ..
        } = self;
        write!(
            out,
            "kind {kind}, width {width}, diverges {diverges}, {extent:?} in {group:?}"
        )
    }
}

pub fn expected(case: &Case) -> Vec<Seen> {
    let places: Vec<_> = (0..case.values.len())
        .map(|item| case.place(item))
        .collect();
    let seen = |k: usize| match case.calls(k / ROUNDS, k % ROUNDS) {
        true => seen(case, &places, k / ROUNDS, k % ROUNDS),
        false => Seen::default(),
    };
    (0..places.len() * ROUNDS).map(seen).collect()
}

/// For each item that does not return, how many such its subgroup has, or for kind 0 its work-group.
pub fn left(case: &Case) -> Vec<usize> {
    let stays = |&item: &usize| {
        let exit = case.scripts[item]
            .iter()
            .find(|&&a| a == BREAK || a == RETURN);
        !case.diverges || exit != Some(&RETURN)
    };
    let team = |item: usize| match case.place(item) {
        (group, _) if case.kind == 0 => (group, 0),
        (group, local) => (group, local / case.width),
    };
    let teams: Vec<_> = (0..case.values.len()).filter(stays).map(team).collect();
    let count = |item: usize| match (stays(&item), team(item)) {
        (true, own) => teams.iter().filter(|&&team| team == own).count(),
        (false, _) => 0,
    };
    (0..case.values.len()).map(count).collect()
}

fn seen(case: &Case, places: &[(usize, usize)], me: usize, round: usize) -> Seen {
    let (w, (group, local)) = (case.width, places[me]);
    let value = |item: usize| case.values[item] + round as u32;
    let size: usize = case.group.iter().product();
    let span = [size, w, w / 2, 2, w, w / 2, w, 4, w][case.kind];
    let sides = |item: usize| match case.kind {
        4 => (
            !case.values[item].is_multiple_of(3),
            case.values[item] % 5 < 3,
        ),
        6 => (case.calls(item, round), false),
        7 | 8 => (case.calls(item, round), value(item) % 4 != 0),
        _ => (false, false),
    };
    let near = |item: usize| places[item].0 == group && places[item].1 / span == local / span;
    let members: Vec<usize> = (0..places.len())
        .filter(|&i| near(i) && sides(i) == sides(me))
        .collect();
    let id = |item: usize| match case.kind {
        0..4 => places[item].1 % span,
        _ => members.iter().position(|&member| member == item).unwrap(),
    };
    let groups = case
        .extent
        .iter()
        .zip(&case.group)
        .map(|(e, g)| e.div_ceil(*g))
        .product();
    let parts_of = |parent: usize| {
        let lanes = (0..size).filter(|id| id / parent == local / parent);
        lanes.step_by(span).count()
    };
    let (group_id, group_range) = match case.kind {
        0 => (group, groups),
        1 => (local / w, size.div_ceil(w)),
        2 | 5 => (local % w / span, parts_of(w)),
        3 => (local % 4 / 2, parts_of(4)),
        6 => (0, 1),
        _ => (sides(me).1 as usize, 2),
    };

    let callers: Vec<usize> = members
        .iter()
        .copied()
        .filter(|&i| case.calls(i, round))
        .collect();
    let values = || callers.iter().map(|&item| value(item));
    let from = |wanted: Option<usize>, or: usize| {
        value(
            callers
                .iter()
                .copied()
                .find(|&item| Some(id(item)) == wanted)
                .unwrap_or(or),
        )
    };
    let (v, k) = (value(me), value(me) as usize);
    let before = callers.iter().position(|&item| item == me).unwrap();
    let maps = |count: usize| values().take(count).map(|v| Affine(v | 1, v));
    let chosen: Vec<usize> = callers
        .iter()
        .filter(|&&i| value(i) % 3 == 0)
        .map(|&i| id(i))
        .collect();
    Seen {
        ids: [id(me), members.len(), group_id, group_range],
        votes: [
            before == 0,
            values().any(|v| v % 7 == 0),
            values().all(|v| v % 7 != 1),
            !values().any(|v| v % 7 == 2),
        ],
        moved: (
            from(Some(1), callers[0]),
            from(Some(k % (members.len() + 2)), me),
            from(Some(id(me) ^ 3), me),
            from(id(me).checked_sub(k % 3).filter(|_| k % 11 != 0), me),
            from(Some(id(me) + 2).filter(|_| k % 11 != 1), me),
        ),
        folded: [
            maps(callers.len()).reduce(compose).unwrap(),
            maps(before + 1).reduce(compose).unwrap(),
            maps(before).fold(Affine(3, v), compose),
        ],
        simple: [
            values().max().unwrap(),
            values().take(before + 1).fold(0, |a, b| a ^ b),
            values().take(before).fold(5, u32::wrapping_add),
        ],
        ballot: match case.kind {
            0 => (0, false, 0),
            _ => (
                chosen.len(),
                chosen.contains(&(k % 6)),
                chosen.iter().map(|id| 1u64 << id).sum(),
            ),
        },
    }
}
