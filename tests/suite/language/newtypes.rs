//! `Deref`, `AsRef`, `NonZero` and slices in chunks, against the host.

use std::num::{NonZero, NonZeroU32};
use std::ops::{Deref, DerefMut};

use lanefold::prelude::*;

use crate::support::{assert_error, each_device, open};

#[derive(Clone, Copy, DeviceType)]
struct Point {
    x: u32,
}

#[derive(Clone, Copy, DeviceType)]
struct Tagged<T>(T);

#[device]
impl<T> Deref for Tagged<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[device]
impl<T> DerefMut for Tagged<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[device]
struct Stack {
    items: [u32; 6],
    used: usize,
}

#[device]
impl Stack {
    fn push(&mut self, item: u32) {
        self.items[self.used] = item;
        self.used += 1;
    }

    /// It hides the slice's.
    fn first(&self) -> u32 {
        self.items[0] + 1000
    }
}

#[device]
impl Deref for Stack {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.items[..self.used]
    }
}

#[device]
impl DerefMut for Stack {
    fn deref_mut(&mut self) -> &mut [u32] {
        &mut self.items[..self.used]
    }
}

#[device]
impl AsRef<[u32]> for Point {
    fn as_ref(&self) -> &[u32] {
        &[7, 8, 9]
    }
}

#[device]
fn weighted(items: &[u32]) -> u32 {
    let mut total = if let [first, ..] = items { *first } else { 0 };
    for item in items {
        total = total * 3 + item;
    }
    total + items[items.len() - 1]
}

#[device]
fn total(items: impl AsRef<[u32]>) -> u32 {
    weighted(items.as_ref())
}

#[device]
fn bump<S: AsMut<[u32]>>(mut items: S) {
    items.as_mut()[1] += 5;
}

#[device]
fn twice(value: &u32) -> u32 {
    value + *value
}

cases! {
    against_host:

    fn numbers_and_fields(a, b) -> [u32; 5] {
        let (mut number, mut point) = (Tagged(a), Tagged(Tagged(Point { x: b })));
        *number += 1;
        point.x *= 2;
        [*number, number.pow(2), twice(&number), point.x, (**point).x]
    }

    fn slices(a, b) -> [u32; 5] {
        let mut stack = Stack { items: [0; 6], used: 0 };
        (0..=a % 5).for_each(|k| stack.push(k ^ b));
        stack[0] += 2;
        stack.reverse();
        [stack.len() as u32, stack.first(), stack.iter().sum(), weighted(&stack), stack[..1][0]]
    }

    fn borrowed(a, b) -> [u32; 4] {
        let mut items = [a, b, 3];
        bump(&mut items);
        [total(items), total(&items[1..]), total(Point { x: a }), total(&Point { x: b })]
    }

    fn nonzero(a, b) -> [u32; 5] {
        const THREE: NonZeroU32 = NonZero::new(3).unwrap();
        let divisor = NonZero::new(b).unwrap_or(NonZeroU32::MAX);
        let larger = NonZeroU32::new(a).and_then(|a| a.checked_mul(THREE)).max(Some(THREE));
        [a / divisor, a % divisor, divisor.ilog2(), larger.map_or(0, u32::from), (divisor | a).get()]
    }

    fn chunks(a, b) -> [u32; 5] {
        let mut items: [u32; 11] = std::array::from_fn(|i| i as u32 * b);
        let (pairs, rest) = items[..a as usize].as_chunks_mut::<2>();
        for [x, y] in pairs.iter_mut() {
            std::mem::swap(x, y);
        }
        let lens = (pairs.len() * 10 + rest.len()) as u32;
        let (first, triples) = items.as_rchunks::<3>();
        let last = triples.last().copied().unwrap();
        [lens, weighted(&items), weighted(first), weighted(&last), weighted(triples[1..].as_flattened())]
    }
}

#[test]
fn a_buffer_holds_a_nonzero_in_an_option() {
    each_device(|device| {
        let (step, mut x) = (NonZeroU32::MIN, device.upload(&[NonZeroU32::new(4), None])?);
        launch!(device, 2, |i| x[i] =
            x[i].map_or(Some(step), |it| it.checked_add(1)))?;
        assert_eq!(x.to_vec()?, [5, 1].map(NonZeroU32::new));
        Ok(())
    });
    assert_error(
        open("checker").zeros::<NonZeroU32>(1),
        &["put it in an `Option`"],
    );
}

#[derive(Clone, Copy, DeviceType)]
struct Tracked {
    value: u32,
    is_dirty: bool,
}

#[device]
impl Deref for Tracked {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.value
    }
}

#[device]
impl DerefMut for Tracked {
    fn deref_mut(&mut self) -> &mut u32 {
        self.is_dirty = true;
        &mut self.value
    }
}

#[test]
fn a_deref_mut_that_does_more_than_its_deref_is_refused() {
    refused!(
        |y| {
            let mut tracked = Tracked {
                value: 1,
                is_dirty: false,
            };
            *tracked += 1;
            y[0] = tracked.is_dirty as u32;
        },
        "the `Deref` of `Tracked`",
        "the same but for `mut`"
    );
}
