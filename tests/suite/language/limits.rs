//! What rustc accepts but no device can run is an error at the user's line.

use lanefold::prelude::*;

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[device]
fn nest(n: u32, f: &impl Fn(u32) -> u32) -> u32 {
    if n == 0 { f(n) } else { nest(n - 1, f) }
}

#[test]
fn recursion_names_the_cycle() {
    refused!(
        |y| y[0] = is_even(y[0]) as u32,
        "recursion: is_even -> is_odd -> is_even"
    );
    refused!(|y| y[0] = nest(y[0], &|n| n), "recursion: nest -> nest");
}

/// Functions that each call the next in `$body`.
macro_rules! tower {
    ($n:ident, $next:ident => $body:expr; $name:ident $callee:ident $($rest:ident)*) => {
        #[device]
        fn $name($n: u32) -> u32 {
            let $next = |n: u32| $callee(n);
            $body
        }
        tower!($n, $next => $body; $callee $($rest)*);
    };
    ($n:ident, $next:ident => $body:expr; $name:ident) => {
        #[device]
        fn $name(n: u32) -> u32 {
            n ^ 1
        }
    };
}

tower!(n, f => f(f(f(f(f(f(f(f(n)))))))); wide w1 w2 w3 w4 w5 w6 w7 w8 w9 w10);
tower!(n, f => match n { 0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6, 6 => 7, 7 => 8, 8 => 9, 9 => 0, _ => f(n) };
    deep d1 d2 d3 d4 d5 d6 d7 d8 d9 d10 d11 d12 d13);
tower!(n, f => !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!
    !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!f(n);
    long l1 l2 l3 l4 l5 l6 l7 l8 l9 l10 l11 l12 l13);

#[test]
fn size_and_nesting_have_limits() {
    refused!(|y| y[0] = wide(y[0]), "more than 1000000 operations");
    refused!(|y| y[0] = long(y[0]), "nest more than 2048 deep");
    refused!(|y| y[0] = deep(y[0]), "nest more than 128 deep");
    refused!(
        |y| y[0] = {
            let mut big = [0u32; 1 << 30];
            big[y[0] as usize] = 1;
            big[3]
        },
        "1073741824 elements"
    );
}

#[test]
fn nesting_within_the_limit_runs() {
    crate::support::each_device(|device| {
        let mut y = device.upload(&[4u32, 50])?;
        let launched = launch!(device, 2, |i| y[i] = d1(y[i]));
        // Only `simplify` makes these branches few enough for a driver with a lower limit.
        let off = std::env::var("LANEFOLD_DISABLE").unwrap_or_default();
        let is_raw = off == "all" || off.contains("simplify");
        if is_raw && crate::groups::workarounds::has(device, "ShallowBranches") {
            crate::support::assert_error(launched, &["123 deep", "takes 76"]);
            return Ok(());
        }
        launched?;
        assert_eq!(y.to_vec()?, [d1(4), d1(50)]);
        Ok(())
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Inner(u32);

#[device]
impl Inner {
    fn get(&self) -> u32 {
        self.0
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Outer(u32, Inner);

impl std::ops::Deref for Outer {
    type Target = Inner;

    fn deref(&self) -> &Inner {
        &self.1
    }
}

impl Iterator for Inner {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }
}

/// Hides the prelude's function, and std's.
fn local_linear_id() -> usize {
    9
}

fn min(a: u32, b: u32) -> u32 {
    a + b
}

#[device]
struct Owned(u32);

impl Clone for Owned {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
struct Counter<T>(T);

#[device]
impl<T: Copy> Iterator for Counter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        Some(self.0)
    }
}

/// An iterator whose `&` gives other items than its `&mut`.
#[device]
struct Lender(u32);

#[device]
impl Iterator for Lender {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }
}

impl IntoIterator for &Lender {
    type Item = u32;
    type IntoIter = std::ops::Range<u32>;

    fn into_iter(self) -> Self::IntoIter {
        0..self.0
    }
}

#[allow(non_snake_case)]
fn Doubled(n: u32) -> Inner {
    Inner(2 * n)
}

#[test]
fn code_that_the_device_cannot_see_is_never_guessed() {
    refused!(|y| y[0] = Outer(1, Inner(2)).get(), "Deref");
    refused!(
        |y| for n in Inner(1) {
            y[0] = n
        },
        "Iterator"
    );
    refused!(
        |y| y[0] = local_linear_id() as u32,
        "local_linear_id",
        "#[device]"
    );
    refused!(|y| y[0] = (&Owned(1)).clone().0, "clone", "Owned");
    refused!(
        |y| y[0] = [Some(Owned(1))].iter().cloned().count() as u32,
        "clone `Owned`"
    );
    refused!(
        |y| y[0] = Counter(1).next().unwrap(),
        "`Counter` the same bounds"
    );
    refused!(
        |y| for n in &Lender(2) {
            y[0] = n
        },
        "`IntoIterator`"
    );
    refused!(|y| y[0] = [1].map(Doubled)[0].0, "Doubled", "lower case");
    refused!(|y| y[0] = min(y[0], 1), "min", "#[device]");
    refused!(
        |y| y[0] = (if y[0] > 0 {
            u32::count_ones
        } else {
            u32::leading_zeros
        })(y[0]),
        "chosen at run time"
    );
    refused!(
        |y| y[0] = (global_id::<1>()[0] + global_id::<2>()[0]) as u32,
        "rank 2",
        "rank 1"
    );
}

#[device]
fn first(inner: &Inner) -> u32 {
    inner.0
}

#[device]
fn unpacked(inner: &Inner) -> u32 {
    let Inner(n) = inner;
    *n
}

/// Has the name and the fields of std's.
#[derive(Clone, Copy, DeviceType)]
struct Range {
    start: u32,
    end: u32,
}

impl Iterator for Range {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        None
    }
}

#[test]
fn one_type_is_never_taken_for_another() {
    let outer = Outer(1, Inner(2));
    refused!(
        |y| y[0] = first(&outer),
        "the `Deref` of `Outer`; mark its impl"
    );
    refused!(|y| y[0] = unpacked(&outer), "`Outer` has a `Deref`");
    refused!(|y| y[0] = Range { start: 1, end: 3 }.sum(), "Iterator");
}
