//! Odd but ordinary Rust, near the places where the copy of a body differs from the body.

use std::cmp::Ordering::{self, *};
use std::cmp::Reverse;
use std::convert::Infallible;
use std::num::Wrapping;

use lanefold::prelude::*;

#[device]
fn stop() -> ! {
    panic!("stopped")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Span {
    min: u32,
    max: u32,
}

#[device]
impl Span {
    fn max(&self) -> u32 {
        self.max
    }

    fn r#type(&self) -> u32 {
        self.max() - self.min.min(self.max)
    }
}

#[derive(Clone, Copy, DeviceType)]
enum Mode {
    None,
    Some(u32),
    Both(u32, u32),
}

#[device]
fn first<'a, T>(rows: &[&'a [T]]) -> &'a T {
    &rows[0][0]
}

#[device]
fn widened(n: u32) -> Result<u64, Infallible> {
    Ok(n.into())
}

cases! { odd:
    fn branches_that_never_end(a, b) -> u32 {
        let Some(n) = a.checked_add(b) else { stop() };
        let m = if n < 99 { n.pow(2) } else { stop() };
        let pick = |k: u32| match k { 0..99 => k.isqrt(), _ => stop() };
        m + pick(b)
    }
    fn arrays_that_unsize(a, b) -> u32 {
        let (short, long) = ([a], [b, a, 3]);
        let rest = &long[1..];
        let (given, found): (&[&[u32]], _) = (&[&short, &long], [&short, rest]);
        let pair: &[u32; 2] = &&[a, b];
        let chosen: &[u32] = if a < b { &short } else { &long };
        first(given) + first(&[&long, &short]) + found[1][0] + pair[1] + chosen[0]
    }
    fn a_getter_beside_ord(a, b) -> [u32; 3] {
        let (span, other) = (Span { min: a, max: b }, Span { min: b, max: a });
        [span.r#type(), (&span).max(), span.max(other).min]
    }
    fn variants_named_as_stds(a, b) -> u32 {
        use Mode::*;
        match [None, Some(a), Both(a, b)][b as usize % 3] { None => 1, Some(n) => n + 2, Both(.., n) => n + 20 }
    }
    fn stds_other_patterns(a, b) -> [u32; 4] {
        let order: Ordering = a.cmp(&b);
        let Ok(wide) = widened(a);
        let only = match widened(b) { Ok(n) => n };
        let wrapped = match (Wrapping(a), Reverse(b)) { (Wrapping(0), Reverse(n)) | (Wrapping(n), _) => n };
        [match order { Less => 1, Equal => 2, Greater => 3 }, wide as u32, only as u32, wrapped]
    }
    fn a_type_that_the_pattern_settles(a, b) -> u32 {
        let mut best = None;
        for n in [a, b, 4] {
            best = match best { Some((most, at)) if most >= n => Some((most, at + 1)), _ => Some((n, 0u32)) };
        }
        best.map_or(0, |(most, at)| most * 10 + at)
    }
    fn receivers_behind_many_references(a, b) -> [u32; 5] {
        let mut all = [a, b, 3];
        let deep = &&&&all;
        let (len, most) = (deep.len() as u32, all.iter().max_by(|x, y| x.cmp(y)).unwrap().pow(2));
        let mut lent = &mut all;
        (&mut lent).reverse();
        [len, most, lent.iter().filter(|n| n.is_power_of_two()).count() as u32, "ab".len() as u32, all[0]]
    }
    fn a_function_in_a_function(a, b) -> u32 {
        #[device] fn inner(n: u32) -> u32 { [n, 1].iter().sum::<u32>().max(3) }
        const LEAST: u32 = 2u32.pow(2);
        inner(a).max(LEAST) + u32::max(b, const { 3u32.pow(2) })
    }
    fn closures_beside_a_swap_of_references(a, b) -> [u32; 4] {
        let (mut x, mut y) = (a, b);
        let mut pair = (&mut x, &mut y);
        let both = &mut pair;
        let mut raise = || { *both.0 += 100; std::mem::swap(&mut both.0, &mut both.1); };
        for _ in 0..b % 4 { raise(); }
        let seen = [*pair.0, *pair.1];
        [seen[0], seen[1], x, y]
    }
    fn a_closure_in_a_loop_over_cursors(a, b) -> u32 {
        let all = [a, b, 3, 4, 5, 6];
        let (mut state, mut sum) = ((&all[..], 0), 0);
        let lent = &mut state;
        while !lent.0.is_empty() {
            let mut take = |n: usize| { let (head, rest) = lent.0.split_at(n.min(lent.0.len())); lent.0 = rest; head };
            let (one, more) = (take(1), take(b as usize % 3));
            lent.1 += 1;
            sum = sum * 7 + one[0] + more.iter().sum::<u32>();
        }
        sum + state.1
    }
    fn a_cursor_through_patterns_and_adaptors(a, b) -> u32 {
        let all = [a, b, 3, 4];
        let mut heads = [&all[..], &all[1..]];
        let olds = heads.each_mut().map(|h| { let [first, ..] = h else { stop() }; let first: &u32 = first; let old = h.iter(); *h = &h[2..]; (*first, old) });
        olds.into_iter().map(|(first, old)| first * 50 + old.sum::<u32>()).sum::<u32>() + heads[1][0]
    }
    fn a_reference_that_walks_in_a_loop(a, b) -> u32 {
        let all = [a, b, 3, 4, 5];
        let mut cursor = &all[..];
        let (h, mut seen) = (&mut cursor, [&all[..]; 3]);
        for at in 0..b as usize % 4 { seen[at] = if at % 2 == 0 { &mut *h } else { seen[0] }; *h = &h[1..]; }
        seen.iter().fold(0, |sum, row| sum * 20 + row[0])
    }
}
