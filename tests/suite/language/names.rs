//! A name means in a kernel what it means on the host, or the launch is an error.

use lanefold::prelude::*;

use crate::support::open;

#[device]
trait Size {
    fn size(&self) -> u32 {
        1
    }

    #[allow(dead_code)]
    fn map_twice(self, f: impl Fn(u32) -> u32) -> u32
    where
        Self: Sized,
    {
        f(f(0))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Hider(u32);

#[device]
impl Size for Hider {}

/// Each of these hides a method that has a companion function.
impl Hider {
    fn max(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn default() -> Self {
        Self(5)
    }

    fn size(&self) -> u32 {
        2
    }

    fn map_twice(self, f: impl Fn(u32) -> u32) -> u32 {
        f(self.0)
    }
}

fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    std::array::from_fn(|_| element(0))
}

#[test]
fn an_unmarked_function_is_never_taken_for_a_marked_one() {
    refused!(
        |y| y[0] = Hider(1).max(Hider(2)).0,
        "`Hider` has a method `max`"
    );
    refused!(
        |y| y[0] = [Hider(1)].iter().map(|h| h.size()).sum(),
        "`Hider` has a method `size`"
    );
    refused!(
        |y| y[0] = Hider::max(Hider(1), Hider(2)).0,
        "Hider::max",
        "#[device]"
    );
    refused!(|y| y[0] = Hider::default().0, "Hider::default", "#[device]");
    refused!(
        |y| y[0] = Hider::map_twice(Hider(1), |n| n),
        "Hider::map_twice",
        "#[device]"
    );
    refused!(
        |y| y[0] = from_fn::<_, 2, _>(|i| i as u32)[1],
        "names::from_fn",
        "#[device]"
    );

    let device = open("checker");
    let mut y = device.zeros::<u32>(1).unwrap();
    launch!(device, 1, |_| y[0] =
        Ord::max(Hider(1), Hider(2)).0 * 10 + Size::size(&Hider(0)))
    .unwrap();
    assert_eq!(y.to_vec().unwrap(), [21]);
}

/// Types whose `max` hides `Ord`'s from a place where no mark is plainly missing.
mod hidden_at_a_distance {
    use super::*;

    macro_rules! types {
        ($($name:ident)*) => {$(
            #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
            struct $name(u32);
        )*};
    }

    macro_rules! adding {
        ($ty:ident, $method:ident) => {
            impl $ty {
                fn $method(self, other: Self) -> Self {
                    Self(self.0 + other.0)
                }
            }
        };
    }

    macro_rules! forwarded {
        ($ty:ident) => {
            adding!($ty, max);
        };
    }

    macro_rules! marked {
        ($item:item) => {
            #[device]
            $item
        };
    }

    types!(Written Conditional Aliased Wrapped Plain);
    forwarded!(Written);

    #[cfg(test)]
    impl Conditional {
        fn max(self, _: Self) -> Self {
            self
        }
    }

    type Alias = Aliased;

    impl Alias {
        fn max(self, _: Self) -> Self {
            self
        }
    }

    marked! {
        impl Wrapped {
            fn max(self, other: Self) -> Self {
                Self(self.0 + other.0)
            }
        }
    }

    #[test]
    fn macros_conditions_and_aliases_hide_nothing() {
        refused!(
            |y| y[0] = Written(1).max(Written(2)).0,
            "`Written` has a method `max`"
        );
        refused!(
            |y| y[0] = Conditional(1).max(Conditional(2)).0,
            "`Conditional` has a method `max`"
        );
        refused!(
            |y| y[0] = Aliased(1).max(Aliased(2)).0,
            "`Aliased` has a method `max`"
        );
    }

    cases! { others:
        fn a_macro_may_mark_an_impl(a, b) -> u32 { Wrapped(a).max(Wrapped(b)).0 }
        fn a_macro_touches_only_its_arguments(a, b) -> u32 { Plain(a).max(Plain(b)).0 }
    }
}

/// Traits whose methods have the names of std's own.
mod like_std {
    use super::*;

    #[device]
    trait Real: Copy {
        fn to_bits(self) -> u32;
        fn from_le_bytes(bytes: [u8; 4]) -> Self;
        fn isqrt(self) -> Self;
        fn midpoint(self, other: Self) -> Self;
        fn strict_add(self, other: Self) -> Self;
    }

    macro_rules! reals {
        ($($ty:ty: $bits:expr, $root:expr;)*) => {$(
            #[device]
            impl Real for $ty {
                fn to_bits(self) -> u32 { $bits(self) }
                fn from_le_bytes(bytes: [u8; 4]) -> Self { <$ty>::from_le_bytes(bytes) + 1 as Self }
                fn isqrt(self) -> Self { $root(self) }
                fn midpoint(self, other: Self) -> Self { Self::midpoint(self, other) + self.midpoint(other) }
                fn strict_add(self, other: Self) -> Self { self - other }
            }
        )*};
    }

    reals! {
        f32: f32::to_bits, (|x: f32| x * 0.5);
        i32: i32::count_ones, (|x: i32| x.isqrt() + 1);
    }

    #[device]
    fn generic<T: Real>(a: T, b: T) -> [T; 4] {
        [
            a.midpoint(b),
            a.isqrt(),
            a.strict_add(b),
            T::from_le_bytes([1, 0, 0, 0]),
        ]
    }

    #[device]
    trait Store {
        fn len(&self) -> usize;
        fn join(&self, by: &u32) -> u32;
    }

    #[device]
    impl Store for [u32] {
        fn len(&self) -> usize {
            Self::len(self) + <[u32]>::len(self)
        }

        fn join(&self, by: &u32) -> u32 {
            self[0] + by
        }
    }

    #[device]
    trait Ends {
        fn repeat(&self, times: usize) -> usize;
    }

    #[device]
    impl Ends for [u8] {
        fn repeat(&self, times: usize) -> usize {
            times
        }
    }

    #[device]
    impl Ends for [u8; 3] {
        fn repeat(&self, times: usize) -> usize {
            times * 3
        }
    }

    cases! { inherent_first:
        fn a_number_has_stds(a, b) -> (f32, i32, i32, [f32; 2]) {
            let (x, n) = (a as f32, a as i32);
            (x.midpoint(b as f32), n.isqrt(), i32::from_le_bytes([b as u8; 4]), [x, 1.0].map(f32::abs))
        }
        fn the_traits_fills_its_gaps(a, b) -> (f32, f32, usize) {
            ((a as f32).isqrt(), (a as f32).strict_add(b as f32), [0u8; 3].repeat(b as usize))
        }
        fn a_literal_keeps_its_type_open(a, b) -> (f64, u64) {
            let (mut most, mut power) = (0.5, 3);
            most = most.max(a as f64);
            power = power.pow(b);
            (most, power)
        }
        fn a_parameter_has_the_traits(a, b) -> ([f32; 4], [i32; 4]) {
            (generic(a as f32, b as f32), generic(a as i32, b as i32))
        }
        fn so_has_a_path_through_it(a, b) -> (u32, usize, u32) {
            (Real::to_bits(a as f32), Store::len(&[a, b][..]), Store::join(&[a][..], &b))
        }
    }

    #[test]
    fn a_method_of_std_that_no_kernel_has_is_not_replaced() {
        refused!(
            |y| y[0] = (y[0] as i32).strict_add(1) as u32,
            "`i32` has its own `strict_add`"
        );
        refused!(
            |y| drop([y[0] as u8; 2].repeat(2)),
            "`[u8]` has its own `repeat`"
        );
    }
}

/// `add` and its kin mean std's operators only where those are in scope.
mod operators_by_name {
    use lanefold::ops::DeviceAdd;

    use super::*;

    #[device]
    trait Modular {
        fn add(self, other: Self) -> Self;
        fn neg(&self) -> Self;
    }

    #[device]
    impl Modular for i32 {
        fn add(self, other: i32) -> i32 {
            (self + other) % 7
        }

        fn neg(&self) -> i32 {
            7 - self
        }
    }

    #[derive(Clone, Copy, DeviceType)]
    struct Pair(u32, u32);

    #[device]
    impl Pair {
        fn mul(&self, by: u32) -> u32 {
            self.0 * by
        }
    }

    #[device]
    impl std::ops::Mul<u32> for Pair {
        type Output = u32;

        fn mul(self, by: u32) -> u32 {
            self.1 * by
        }
    }

    #[device]
    fn bounded<T: std::ops::Add<Output = T> + DeviceAdd + Copy>(a: T, b: T) -> T {
        std::ops::Add::add(T::add(a.add(b), b), a)
    }

    #[derive(Clone, Copy, DeviceType)]
    enum Axis {
        Y = 1,
    }

    #[device]
    impl std::ops::Index<Axis> for [u32; 2] {
        type Output = u32;

        fn index(&self, axis: Axis) -> &u32 {
            &self[axis as usize]
        }
    }

    cases! { scopes:
        fn another_trait_may_have_the_name(a, b) -> [i32; 3] {
            let (a, b) = (a as i32, b as i32);
            [a.add(b), i32::add(b, 5), a.neg()]
        }
        fn a_bound_needs_no_import(a, b) -> i32 { bounded(a as i32, b as i32) }
        fn an_import_holds_in_its_block(a, b) -> [u32; 4] {
            use std::ops::SubAssign as _;
            let (pair, mut n) = (Pair(a, b), a);
            n.sub_assign(b);
            let inside = { use std::ops::*; [pair.mul(3), u32::shl(a.not(), 2)] };
            [pair.mul(3), inside[0], inside[1], n]
        }
        fn an_array_takes_an_index_of_ones_own(a, b) -> u32 { [a, b][Axis::Y] }
    }
}

/// Traits for the host alone, on types of std. `tests/ui` has those that the host prefers.
mod unmarked_traits {
    use super::*;

    #[allow(dead_code)]
    trait Cyclic {
        fn is_empty(&self) -> bool {
            true
        }
    }

    impl Cyclic for [i16; 2] {}

    #[allow(dead_code)]
    trait Loose: Sized {
        fn is_some(self) -> bool {
            true
        }

        fn leading_ones(&self) -> u32 {
            9
        }
    }

    impl<T: Copy> Loose for T {}

    cases! { later:
        fn one_that_comes_later_changes_nothing(a, b) -> (u32, bool) {
            ((!a).leading_ones(), [1i16, 2][..b as usize % 2].is_empty())
        }
    }
}

/// A user's traits may name their items as they like, beside any of lanefold's.
mod beside_hidden_items {
    use lanefold::algo::SortKey;

    use super::*;

    #[device]
    trait Tree: Copy {
        type Plain: Default;

        const TYPE: u32 = 1;
        const KIND: u32 = 2;
        const LAST: u32 = 3;
        const SCALAR: u32 = 4;

        fn decode(bytes: &[u8]) -> u32 {
            bytes[0].into()
        }

        fn team() -> u32 {
            6
        }

        fn leaves(&self) -> u32 {
            7
        }

        fn digit(&self, place: u32) -> u32 {
            place
        }

        fn position_of(&self, id: u32) -> u32 {
            id
        }

        fn mask_of(&self, lanes: u32) -> u32 {
            lanes
        }
    }

    #[device]
    impl<T: Copy> Tree for T {
        type Plain = u32;
    }

    #[device]
    fn of_element<T: Tree + SortKey + AtomicElement + Shareable>(x: T) -> [u32; 6] {
        let _: Option<T::Plain> = None;
        [
            T::TYPE,
            T::LAST,
            T::SCALAR,
            T::decode(&[5]),
            x.leaves(),
            x.digit(8),
        ]
    }

    #[device]
    fn of_group<G: Tree + LaneGroup>(group: G) -> [u32; 3] {
        [G::team(), group.position_of(9), group.mask_of(10)]
    }

    trait Named {
        fn as_call(&self) -> u32 {
            11
        }

        fn bind_captures(&self) -> u32 {
            12
        }
    }

    impl<T> Named for T {}

    #[kernel]
    fn names(y: &mut [([u32; 6], [u32; 3], u32)]) {
        y[0] = (
            of_element(0u32),
            of_group(subgroup()),
            f32::TYPE + 1u8.leaves(),
        );
    }

    fn of_function<F: DeviceFn<(u32,), u32>>(function: F) -> [u32; 2] {
        [F::KIND, function.bind_captures()]
    }

    #[test]
    fn the_users_items_are_found() -> lanefold::Result<()> {
        let device = open("checker");
        let mut y = device.zeros(1)?;
        let call = names(&mut y);
        assert_eq!(call.as_call(), 11);
        device.launch(1, call)?;
        assert_eq!(y.to_vec()?, [([1, 3, 4, 5, 7, 8], [6, 9, 10], 8)]);
        assert_eq!(of_function(device_fn!(|n: u32| n)), [2, 12]);
        Ok(())
    }
}

/// A marked function hides a glob's, or an outer block's, as any function does.
mod hiding {
    use std::cmp::*;

    use self::imported::*;
    use super::*;

    mod imported {
        #[lanefold::device]
        pub fn lifted(n: u32) -> u32 {
            n + 1
        }

        #[lanefold::device]
        pub fn spread(n: u32) -> u32 {
            n + 2
        }
    }

    #[device]
    fn spread(n: u32) -> u32 {
        n * 30
    }

    cases! { inner_first:
        fn in_a_module(a, b) -> [u32; 4] { [hiding::spread(a), imported::spread(a), lifted(b), min(a, b)] }
        fn in_a_body(a, b) -> [u32; 3] {
            #[device] fn lifted(n: u32) -> u32 { n * 2 }
            #[device] fn min(a: u32, b: u32) -> u32 { a * b }
            [lifted(a), [b].map(lifted)[0], min(a, b)]
        }
    }

    #[test]
    fn in_the_function_around_a_launch() -> lanefold::Result<()> {
        #[device]
        fn spread(n: u32) -> u32 {
            n * 7
        }

        let mut y = open("checker").upload(&[3u32])?;
        launch!(y.device(), 1, |i| y[i] = spread(y[i]))?;
        assert_eq!(y.to_vec()?, [21]);
        Ok(())
    }

    #[test]
    fn an_unmarked_one_is_refused() {
        fn spread(n: u32) -> u32 {
            n
        }

        refused!(|y| y[0] = spread(1), "spread", "not a `#[device]` function");
    }
}

/// A private field gives way to one of its name behind a `Deref`.
mod private_fields {
    use super::*;

    mod units {
        use super::*;

        #[derive(Clone, Copy, DeviceType)]
        pub struct Inner {
            pub own: u32,
            pub near: u32,
            pub far: u32,
        }

        #[derive(Clone, Copy, DeviceType)]
        pub struct Outer {
            own: u32,
            pub(super) near: u32,
            pub(in crate::language) far: u32,
            inner: Inner,
        }

        impl std::ops::Deref for Outer {
            type Target = Inner;

            fn deref(&self) -> &Inner {
                &self.inner
            }
        }

        #[device]
        pub fn outer(n: u32) -> (Outer, u32) {
            let inner = Inner {
                own: 1,
                near: 2,
                far: 3,
            };
            let outer = Outer {
                own: n,
                near: n + 10,
                far: n + 20,
                inner,
            };
            (outer, outer.own)
        }
    }

    #[test]
    fn one_out_of_reach_is_refused() {
        refused!(
            |y| y[0] = units::outer(5).0.own,
            "`own` of `Outer` is private here"
        );
    }

    cases! { within_reach:
        fn the_types_own_come_first(a, _b) -> [u32; 3] {
            let (outer, own) = units::outer(a);
            [own, outer.near, outer.far]
        }
    }
}
