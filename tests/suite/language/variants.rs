//! A variant is the one that its name means, whatever renamed it.

use lanefold::prelude::*;

#[derive(Clone, Copy, DeviceType)]
enum Turn {
    Left(u32),
    Right(u32),
    Here { by: u32 },
    There { by: u32 },
    Stop,
    Wait,
}

#[device]
fn code(turn: Turn) -> u32 {
    match turn {
        Turn::Left(n) => n,
        Turn::Right(n) => n + 100,
        Turn::Here { by } => by + 200,
        Turn::There { by } => by + 300,
        Turn::Stop => 400,
        Turn::Wait => 500,
    }
}

#[device]
fn turn(kind: u32, n: u32) -> Turn {
    [
        Turn::Left(n),
        Turn::Right(n),
        Turn::Here { by: n },
        Turn::There { by: n },
        Turn::Stop,
        Turn::Wait,
    ][kind as usize % 6]
}

#[device]
#[allow(dead_code)]
enum Source<'a, I: Iterator> {
    Own(I, u32),
    Lent(I, u32),
    Rows { data: &'a [u32] },
    Columns { data: &'a [u32] },
    Near { to: &'a u32 },
    Far { to: &'a u32 },
}

/// No `use` in the source shows these renames.
macro_rules! swap {
    ($holder:ident: $($a:ident $b:ident),*) => {$(#[allow(unused_imports)] use $holder::{$a as $b, $b as $a};)*};
}

swap!(Turn: Left Right, Here There, Stop Wait);
swap!(Source: Own Lent, Rows Columns, Near Far);
swap!(Result: Ok Err);

#[device]
fn of_parameter<I: Iterator>(
    (Ok((n, _)) | Err((_, n))): Result<(u32, u32), (u32, u32)>,
    _: I,
) -> u32 {
    n
}

cases! { swapped:
    fn constructors(a, b) -> [u32; 4] {
        [Left(a), Here { by: b }, Stop, [a].map(Right)[0]].map(code)
    }
    fn arms(a, b) -> u32 {
        match turn(a, b) { Left(n) => n, Right(n) => n + 20, Here { by } => by + 40, There { .. } => 60, Stop => 70, Wait => 80 }
    }
    fn parts_of_patterns(a, b) -> [u32; 4] {
        let mut pair = (a, [Some(turn(a, b)), Some(turn(b, a))]);
        let first = if let (_, [Some(Left(n) | There { by: n }), ..]) = &mut pair { *n } else { 99 };
        let last = match pair.1[..] { [ref _rest @ .., Some(Right(n))] if matches!(turn(n, 0), Stop) => n, _ => 98 };
        let mut count = 0;
        while let &Here { by: 0..3 } = &turn(a, count) { count += 1; }
        let Wait = turn(a, b) else { return [first, last, count, 0] };
        [first, last, count, 1]
    }
    fn patterns_that_always_match(a, b) -> [u32; 4] {
        let either = if a < b { Result::Ok((a, b)) } else { Result::Err((a, b)) };
        let (Ok((n, _)) | Err((_, n))) = either;
        let mut sum = 0;
        for Ok((n, _)) | Err((_, n)) in [either] { sum += n; }
        [n, sum, [either].map(|(Ok((n, _)) | Err((_, n)))| n)[0], of_parameter(either, 0..1)]
    }
    fn a_generic_enum_that_holds_references(a, b) -> u32 {
        let data = [a, b];
        let source = match a % 3 { 0 => Own(0..b, 1), 1 => Source::Own(0..b, 2), _ => Rows { data: &data } };
        match source {
            Source::Own(items, n) => items.sum::<u32>() + n,
            Own(_, n) => n + 100,
            Columns { data } => data[0] + 200,
            Source::Columns { data } => data[1] + 300,
            _ => 0,
        }
    }
    fn a_range_is_a_struct(a, b) -> u32 {
        match (std::ops::Range { start: a, end: b }) { std::ops::Range { start: 0, end } => end, range => range.sum() }
    }
}

#[test]
fn a_variant_that_has_no_sample_is_refused() {
    refused!(
        |y| y[0] = matches!(near(), Far { .. }) as u32,
        "which variant `Far` is",
        "`Source::`"
    );
    refused!(
        |y| y[0] = {
            let _: Source<std::ops::Range<u32>> = Near { to: &1 };
            0
        },
        "which variant `Near` is"
    );
}

#[device]
fn near() -> Source<'static, std::ops::Range<u32>> {
    Source::Near { to: &1 }
}
