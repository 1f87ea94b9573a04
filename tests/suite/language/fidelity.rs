//! Corners of Rust where a translation most easily computes something else than the host.

use std::ops::{AddAssign, Deref, Index, IndexMut};

use lanefold::prelude::*;

#[device]
fn tick(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter
}

#[device]
fn bounded<T: Copy + AddAssign + From<u32>>(mut list: [T; 3], mut n: u32) -> [T; 3] {
    list[tick(&mut n) as usize % 3] += T::from(tick(&mut n));
    list
}

#[device]
fn mixed<T: Int>(mut list: [T; 3], mut plain: [u32; 3], mut n: u32) -> ([T; 3], [u32; 3]) {
    list[tick(&mut n) as usize % 3] ^= T::from_u64(tick(&mut n).into());
    plain[tick(&mut n) as usize % 3] ^= tick(&mut n);
    (list, plain)
}

#[device]
fn by_generic<T: From<u32>>(mut list: [u32; 3], mut n: u32) -> [u32; 3]
where
    u32: AddAssign<T> + AddAssign,
{
    list[tick(&mut n) as usize % 3] += T::from(tick(&mut n));
    list
}

#[device]
fn opaque(n: u32) -> impl Int {
    n
}

/// Counts how often it is borrowed to be written.
#[derive(Clone, Copy, DeviceType)]
struct Counted(u32, u32);

#[device]
impl Index<usize> for Counted {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.0
    }
}

#[device]
impl IndexMut<usize> for Counted {
    fn index_mut(&mut self, _: usize) -> &mut u32 {
        self.1 += 1;
        &mut self.0
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceType)]
#[repr(u64)]
enum Wide {
    Low = 0,
    High = u64::MAX,
}

#[derive(Clone, Copy, Debug, DeviceType)]
struct Twice(u32);

#[device]
impl PartialEq for Twice {
    #[cfg(test)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 * 2
    }

    #[cfg(not(test))]
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Meters(u32);

impl Deref for Meters {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.0
    }
}

#[device]
impl Meters {
    fn plus(&self, other: &Self) -> u32 {
        self.0 + other.0
    }
}

#[derive(Clone, Copy, DeviceType)]
enum Side {
    Port(u32),
    Starboard(u32),
}

#[device]
trait Weigh<T, const N: usize = 2>: Copy
where
    T: Copy + Into<u32>,
    Self: PartialEq,
{
    type Unit: Int;

    fn weigh(mut self, by: [T; N], other: &Self, unit: impl Fn() -> Self::Unit) -> u64 {
        let old = std::mem::replace(&mut self, *other);
        (old == self) as u64 + unit().to_u64() * by[N - 1].into() as u64
    }
}

#[device]
impl Weigh<u8> for u32 {
    type Unit = u16;
}

cases! { order:
    fn defaults_see_all_their_traits_parameters(a, b) -> u64 { a.weigh([1, 9], &b, || 300) }
    fn generic_assignments_find_their_place_first(a, b) -> ([u32; 3], ([u8; 3], [u32; 3]), [u32; 3]) {
        (bounded([0, 1, b], a), mixed([0, 1, 2], [b; 3], a), by_generic::<u32>([b; 3], a))
    }
    fn so_do_those_of_references_and_opaque_types(a, b) -> ([u32; 3], [u32; 3]) {
        let (mut n, mut list, mut hidden) = (a, [b; 3], [opaque(b); 3]);
        list[tick(&mut n) as usize % 3] += &tick(&mut n);
        hidden[tick(&mut n) as usize % 3] += opaque(tick(&mut n));
        (list, hidden.map(|n| n.to_u64() as u32))
    }
    fn those_of_literals_find_it_last(a, _b) -> [i32; 3] {
        let (mut n, mut list) = (a, [0; 3]);
        list[tick(&mut n) as usize % 3] += { n += 1; 5 };
        list
    }
    fn ref_mut_borrows_mutably(a, b) -> (u32, u32) {
        let mut counted = Counted(a, 0);
        let ref mut first = counted[0];
        *first += b;
        match counted[0] { ref mut n @ 0..9 => *n *= 2, _ => {} }
        (counted.0, counted.1)
    }
    fn ref_mut_to_a_temporary_changes_nothing_else(a, b) -> [u32; 4] {
        const TABLE: [u32; 6] = [1, 2, 3, 4, 5, 6];
        let (kept, at) = ([a, b, a, b, a, b], a as usize % 5);
        let ref mut copy = std::convert::identity(kept);
        let [_, ref mut rest @ ..] = { TABLE };
        (copy[at], rest[at]) = (70, 80);
        let before = *copy;
        copy[at] += 1;
        [kept[at], TABLE[at + 1] + rest[at], before[at], copy[at]]
    }
    fn temporaries_and_constants_are_fresh_each_time(a, b) -> u32 {
        const START: [u32; 5] = [1, 2, 3, 4, 5];
        let mut total = 0;
        for i in 0..a {
            let counts = &mut { START };
            counts[i as usize % 5] += b;
            total += counts.iter().sum::<u32>() + tick(&mut 0);
        }
        total
    }
    fn a_guard_sees_and_a_binding_keeps(a, b) -> (u32, u32) {
        let mut pair = (a, Some(b));
        let seen = match pair { (n, Some(m)) if n > m => { pair.0 = 50; n } (_, whole @ Some(1..5)) => { pair.1 = None; whole.unwrap() } _ => 0 };
        if let (n, Some(m)) = &mut pair { std::mem::swap(n, m); }
        (seen, pair.0)
    }
    fn a_cast_types_the_literal_that_ends_a_block(a, b) -> (u64, u32) {
        let mut n = a;
        ({ n += b; 5_000_000_000 } as u64 + !{ n += 1; 7 } as u8 as u64, n)
    }
    fn wide_discriminants_keep_their_order(a, b) -> bool {
        (if a < b { Wide::Low } else { Wide::High }) < Wide::High
    }
    fn conditions_choose_an_operator(a, b) -> bool { Twice(a) == Twice(b) }
    fn the_rest_of_an_array_is_an_array(a, b) -> [u32; 3] {
        let mut all = [a, b, 3];
        let [first, rest @ ..] = &mut all;
        let copy = *rest;
        *rest = [copy[1] + *first, copy[0]];
        all
    }
    fn a_type_with_a_deref_has_its_own_methods(a, b) -> u32 { Meters(a).plus(&Meters(b)) }
    fn variants_are_known_through_their_renames(a, b) -> u32 {
        use Side::{Port as Left, Starboard as Right};
        match if a < b { Left(a) } else { Right(b) } { Side::Port(n) => n, Right(n) => n + 50 }
    }
    fn a_use_that_hides_no_variable_changes_nothing(array, b) -> [u32; 2] {
        use std::array;
        array::from_fn(|i| array + b * i as u32)
    }
    fn a_chain_leaves_its_first_part_alone_once_that_ends(a, b) -> (u32, u32) {
        let mut rest = (0..a).filter(|n| n % 5 != 4);
        let pairs = rest.by_ref().zip((0..b).filter(|n| n % 2 == 0));
        (pairs.map(|(x, y)| x + y).chain(0..3).sum(), rest.sum())
    }
    fn long_steps_are_taken_at_once(a, b) -> [u64; 4] {
        let (start, step) = (a as u64, (b as usize + 1) << 60);
        [
            (start..=u64::MAX).step_by(step).fold(0, |all, n| all ^ n),
            (start..).step_by(step / 16).take(3).fold(0, |all, n| all ^ n),
            (start..=u64::MAX).rev().nth(step).unwrap_or(0),
            (0..=a as u8).enumerate().skip(b as usize).map(|(i, n)| i as u64 * n as u64).sum(),
        ]
    }
}

#[device]
struct Token(u32);

#[device]
fn spend(token: Token) -> u32 {
    token.0
}

cases! { captures:
    fn a_reference_is_captured_by_its_target(a, b) -> [u32; 3] {
        let all = [a, b, 7, 8];
        let (mut one, mut rest) = (&a, &all[..]);
        let read = |i: usize| *one * 100 + rest[i];
        (one, rest) = (&b, &rest[2..]);
        [read(0), read(1), *one + rest[0]]
    }
    fn so_is_one_that_is_written_through(a, b) -> (u32, u32) {
        let (mut x, mut y) = (a, b);
        let mut cursor = &mut x;
        let mut raise = || *cursor += 10;
        cursor = &mut y;
        raise();
        *cursor *= 2;
        (x, y)
    }
    fn fields_are_captured_apart(a, b) -> (u32, u32) {
        let mut state = (0, &a);
        let mut add = || state.0 += *state.1;
        for _ in 0..b { add(); state.1 = &b; }
        (state.0, *state.1)
    }
    fn what_is_used_up_is_moved(a, b) -> [u32; 4] {
        let (mut token, mut range) = (Token(a), 0..a);
        let both = || (spend(token), range.sum::<u32>());
        (token, range) = (Token(b), 0..b);
        let (spent, sum) = both();
        [spent, sum, spend(token), range.sum()]
    }
    fn what_a_closure_writes_is_seen_after_it(a, b) -> [u32; 4] {
        let all = [a, b, 3, 4, 5];
        let (mut rest, mut best, mut token, mut kept) = (&all[..], None, Token(0), None);
        (0..b % 5).for_each(|i| {
            let mut inner = || { token.0 += rest[0]; rest = &rest[1..]; };
            inner();
            match &mut best { Some(n) => *n += i, None => best = Some(a) }
            kept.get_or_insert([i; 6])[i as usize] += 9;
        });
        [rest[0], best.unwrap_or(99), token.0, kept.map_or(0, |kept| kept.iter().sum())]
    }
}
