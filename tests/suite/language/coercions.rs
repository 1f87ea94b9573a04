//! A deref coercion reads the references that it passes, which may then be pointed elsewhere.

use std::mem;

use lanefold::prelude::*;

type Row<'a> = &'a [u32];

#[device]
struct Held<'a> {
    row: Row<'a>,
}

#[device]
struct Reader<'a, 'c> {
    cursor: &'c mut Row<'a>,
}

#[device]
fn step<'a, 'c>(cursor: &'c mut Row<'a>) -> &'c mut Row<'a> {
    *cursor = &cursor[1..];
    cursor
}

#[device]
fn firsts(a: Row, b: Row) -> u32 {
    a[0] * 100 + b[0]
}

#[device]
fn tail<'a>(cursor: &mut Row<'a>) -> Row<'a> {
    cursor
}

#[device]
fn returned<'a>((cursor, early): (&mut Row<'a>, bool)) -> Row<'a> {
    if early {
        return cursor;
    }
    &[]
}

#[device]
impl<'a> std::ops::Add<Row<'a>> for Held<'a> {
    type Output = [Row<'a>; 2];

    fn add(self, other: Row<'a>) -> Self::Output {
        [self.row, other]
    }
}

/// Cases in which `$kept` takes from the cursor `$h`, which then steps. `$read` is what was kept.
macro_rules! kept {
    ($test:ident($a:ident, $h:ident, $other:ident): $($name:ident: $pattern:pat = $kept:expr => $read:expr;)*) => {
        cases! { $test: $(fn $name($a, b) -> u32 {
            let (all, mut sum) = ([$a, b + 20, 40, 50], 0);
            let $other = &all[3..];
            for $h in &mut [&all[..], &all[1..]] {
                let $pattern = $kept;
                *$h = &$h[1..];
                sum = sum * 100 + $read + $other[0];
            }
            sum
        })* }
    };
}

kept! { sites(a, h, other):
    a_variant: kept = Some::<Row>(h) => kept.unwrap()[0];
    a_field: kept = Held { row: h } => kept.row[0];
    an_alias: kept = { let kept: Row = h; kept } => kept[0];
    a_tuple: kept = { let kept: (u32, Row) = (a, h); kept } => kept.1[0];
    an_array: kept = [other, h] => kept[1][0];
    an_array_that_starts_with_it: kept = [h, other] => kept[0][0];
    a_borrowed_array: kept = { let rows: &[Row] = &[h]; rows[0] } => kept[0];
    a_repeated_element: kept = { let kept: [Row; 2] = [h; 2]; kept } => kept[1][0];
    a_cast: kept = h as &[u32] => kept[0];
    a_generic_argument: kept = None::<Row>.unwrap_or(h) => kept[0];
    a_replacement: kept = { let mut kept = other; let _ = mem::replace(&mut kept, h); kept } => kept[0];
    an_assignment: kept = { let mut kept = [other]; kept[0] = h; kept } => kept[0][0];
    a_destructuring_assignment: kept = { let (mut kept, mut n) = (other, 0); (kept, n) = (&mut *h, n + kept[0]); (kept, n) } => kept.0[0] + kept.1;
}

kept! { results(a, h, other):
    an_else: kept = if a < 5 { other } else { &mut *h } => kept[0];
    a_then: kept = if a < 5 { &mut *h } else { other } => kept[0];
    an_arm: kept = match a { 0..5 => other, _ => h } => kept[0];
    a_break: kept = 'found: { if a < 5 { break 'found other; } h } => kept[0];
    a_loop: kept = loop { if a < 5 { break other; } break h; } => kept[0];
    a_tail: kept = tail(h) => kept[0];
    a_return: kept = returned((h, true)) => kept[0];
    a_closure_s_argument: kept = (|row: Row<'static>| row)(&[1]).len() as u32 + (|row: Row| row[0])(h) => kept;
    a_closure_s_result: kept = (|| -> Row { h })() => kept[0];
    an_operand: kept = Held { row: other } + h => kept[1][0];
    a_shared_borrow: kept = Some::<Row>(&h) => kept.unwrap()[0];
    a_mutable_borrow: kept = Some::<Row>(&mut &mut *h) => kept.unwrap()[0];
    two_coercions: kept = { let shared: &Row = h; Some::<Row>(shared) } => kept.unwrap()[0];
    a_call_s_result: kept = Some::<Row>(step(h)) => kept.unwrap()[0];
    a_field_s_value: kept = Some::<Row>(Reader { cursor: h }.cursor) => kept.unwrap()[0];
    an_earlier_argument: kept = firsts(h, step(h)) => kept;
}

#[device]
struct Parser<'a> {
    rest: Row<'a>,
    seen: u32,
}

#[device]
impl Parser<'_> {
    fn before_and_after(&mut self) -> u32 {
        let first = || self.rest[0];
        self.rest = &self.rest[1..];
        first() * 100 + self.rest[0]
    }

    fn skip(&mut self, count: u32) {
        (0..count).for_each(|_| {
            self.seen += self.rest[0];
            self.rest = &self.rest[1..];
        });
    }
}

cases! { reborrows:
    fn the_best_head_is_the_one_before_the_step(a, b) -> u32 {
        let (x, y) = ([a, 20], [b, 30]);
        let (mut heads, mut best): ([&[u32]; 2], Option<&[u32]>) = ([&x, &y], None);
        for h in &mut heads {
            if best.is_none() { best = Some(h) }
            *h = &h[1..]
        }
        best.unwrap()[0] * 100 + heads[1][0]
    }
    fn a_mutable_target_stays(a, b) -> (u32, u32) {
        let (mut x, mut y) = (a, b);
        let mut inner = &mut x;
        let outer = &mut inner;
        let kept: Option<&mut u32> = Some(outer);
        *outer = &mut y;
        *kept.unwrap() += 100;
        **outer += 1000;
        (x, y)
    }
    fn a_cursor_that_is_not_coerced_moves(a, b) -> u32 {
        let (first, second) = (&a, &b);
        let mut inner: &u32 = &&first;
        let outer = Some(&mut inner);
        *outer.unwrap() = second;
        *inner
    }
    fn a_closure_captures_the_inner_reference(a, b) -> u32 {
        let (all, mut sum) = ([a, b, 20], 0);
        for h in &mut [&all[..], &all[1..]] {
            let first = || h[0];
            *h = &h[1..];
            sum = sum * 1000 + first() * 30 + h[0];
        }
        sum
    }
    fn and_one_in_a_field(a, b) -> [u32; 3] {
        let all = [a, b, 20, 30, 40];
        let mut parsers = [Parser { rest: &all, seen: 0 }, Parser { rest: &all[1..], seen: 0 }];
        let (mut lone, at) = (Parser { rest: &all, seen: 0 }, a as usize % 2);
        parsers[at].skip(b % 3);
        let chosen = if b < 6 { &mut lone } else { &mut parsers[at] };
        [chosen.before_and_after(), parsers[at].seen, parsers[at].rest[0]]
    }
}
