//! Operators, control flow and patterns.

use lanefold::prelude::*;

const LIMIT: u32 = 7;

#[device]
fn bump(counter: &mut u32, by: u32) -> u32 {
    *counter = *counter * 3 + by;
    *counter
}

#[device]
fn halve(n: u32) -> Option<u32> {
    (n % 2 == 0).then_some(n / 2)
}

/// The macro's `x` and the caller's are different variables.
macro_rules! hygienic {
    ($name:ident($x:ident) $value:expr) => {
        #[device]
        fn $name($x: u32) -> u32 {
            let x = 100;
            $value * 2 + x
        }
    };
}
hygienic!(outer_name(x) x + 1);

cases! { operators:
    fn literals_take_their_type_from_later_use(a, b) -> (u8, f32, u64) {
        let (mut small, mut sum) = (200, 0.1);
        small += a as u8;
        sum *= b as f32;
        (small, sum, 3_000_000_000 as u64 + { 5_000_000_000 } as u64)
    }
    fn casts(a, b) -> (i8, u64, f64, u8, u32, i64) {
        let c = (a as u8 + b'a') as char;
        let bits = !0 as u64 ^ (-1i8 as u64 >> b);
        (-128 + a as i8, bits, 0.1 as f32 as f64, (a < b) as u8, c as u32, (-2.7 * b as f64) as i64)
    }
    fn shifts_of_mixed_types(a, b) -> (u64, i16, u8) {
        let mut x = 1u8;
        x <<= (a % 8) as i64;
        (1 << (a + 40) as u8, -512i16 >> b as usize, x)
    }
    fn operands_run_in_order(a, b) -> [u32; 4] {
        let (mut n, mut list) = (a, [0; 4]);
        list[0] = n + bump(&mut n, b) * 2 + n;
        n += bump(&mut n, 1);
        list[bump(&mut n, 1) as usize % 2 + 1] = bump(&mut n, 2);
        list[3] = (n < { n += 1; n }) as u32 + n;
        list
    }
    fn bools(a, b) -> (bool, bool, u32) {
        let mut n = 0;
        let either = a > 5 || bump(&mut n, 1) > b;
        ((a < 3) ^ (b < 3) | !(a == b) & either, (a < 5) < (b < 5), n)
    }
    fn references_as_operands(a, b) -> u32 {
        let mut total = &a + b * &a;
        total += &b;
        total + (&&a == &&b) as u32
    }
    fn assignments_take_apart(a, b) -> (u32, u32, u32) {
        let (mut x, mut y, z);
        (x, y) = (a, b);
        (x, y) = (y, x + y);
        [z, _] = [x * y, 0];
        (x, y, z)
    }
    fn names_are_hygienic(a, _b) -> u32 { outer_name(a) }
}

cases! { flow:
    fn labelled_loops(a, b) -> u32 {
        let mut total = 0;
        'rows: for i in 0..a {
            let mut j = 0;
            while j < b {
                j += 1;
                if j == 3 { continue; }
                if i + j == 9 { continue 'rows; }
                if i * j > 40 { break 'rows; }
                total += i * j;
            }
            total += 1000;
        }
        total
    }
    fn loops_and_blocks_have_values(a, b) -> (u32, (u32, bool)) {
        let mut n = a + 1;
        let steps = loop {
            if n == 1 { break b; }
            if n > 30 { break n; }
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        };
        let found = 'search: {
            for i in 0..a { if i * i > b { break 'search (i, true); } }
            (0, false)
        };
        (steps, found)
    }
    fn early_returns(a, b) -> u32 {
        let Some(half) = halve(a) else { return 99 };
        for i in 0..b { if i == half { return i; } }
        let late;
        if b > 3 { late = 1 } else { late = 2 }
        late + 50
    }
    fn let_chains(a, b) -> u32 {
        let mut n = a * 8;
        while let Some(half) = halve(n) && half > b { n = half; }
        if let Some(x) = halve(a) && x > 1 && let Some(y) = halve(b + x) { n + x * y } else if a > b { n } else { 0 }
    }
    fn numbers_match(a, b) -> i32 {
        match a as i32 - b as i32 {
            ..-5 => 1,
            -5 | -3 => 2,
            n @ -2..=2 if b > 4 => n,
            0 => 3,
            n @ (3 | 4) => n * 10,
            i32::MAX => 4,
            _ => match b { LIMIT => 5, 0..LIMIT => 6, _ => 7 },
        }
    }
    fn a_long_match(a, b) -> u32 {
        match a * 3 + b {
            0 => 9, 1 => 8, 2 => return 70, 3 => 6, 4 => 5, 5 => 4, 6 => 3, 7 => 2, 8 => 1, 9 => 0,
            10 => 19, 11 => 18, 12 => 17, 13 if a > 2 => 16, 14 => 15, 15 => b, 16 => 13,
            other => other,
        }
    }
    fn a_guard_tries_each_alternative(a, b) -> (u32, u32) {
        let mut tries = 0;
        let picked = match (a, b) {
            (x, _) | (_, x) if bump(&mut tries, x) % 2 == 1 => x,
            (0, x) | (x, 0) => x + 20,
            _ => 40,
        };
        (picked, tries)
    }
    fn slices_match(a, b) -> u32 {
        let all = [a, b, 3, a * b, 5, 6];
        let [first, middle @ .., last] = all;
        first + middle[2] + last + match &all[..a as usize % 5] {
            [] => 100,
            [only] => *only,
            [_, 3] => 200,
            [x, rest @ .., y] => x + y + rest.len() as u32,
        }
    }
    fn chars_and_floats_match(a, b) -> (bool, u32) {
        let letter = matches!((a as u8 * 9 + 40) as char, 'a'..='z' | 'C');
        (letter, match b as f32 / 2.0 { 0.0 => 1, 1.0..3.0 => 2, _ => 3 })
    }
}
