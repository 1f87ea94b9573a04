//! An inherent method that no source file shows is never taken for a trait's.

use half::f16;
use lanefold::prelude::*;

#[device]
trait Weigh: Copy {
    fn weight(&self) -> u32;

    fn doubled(self) -> u32 {
        self.weight() * 2
    }
}

#[device]
trait Tagged: Copy {
    fn tag(self) -> u32 {
        1
    }

    fn to_f32_const(self) -> f32 {
        2.0
    }

    fn is_normalized(self) -> bool {
        true
    }
}

#[device]
impl<T: DeviceType> Tagged for T {}

/// Takes the keywords as arguments, so that its rules show no more than another crate's macro does.
macro_rules! unseen {
    ($impl:tt $fn:tt [$($generics:tt)*] $ty:ty: $($name:ident $params:tt -> $result:ty $body:block)*) => {
        #[allow(dead_code)]
        $impl<$($generics)*> $ty { $($fn $name $params -> $result $body)* }
    };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Plain(u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Generic<T, const N: usize>([T; N]);

unseen! { impl fn [] Plain:
    max(self, other: Self) -> Self { Self(self.0 + other.0) }
    min(&self) -> u32 { 0 }
    weight(&self) -> u32 { 50 }
    doubled(self) -> u32 { 60 }
    tag(self) -> u32 { 70 }
}

unseen! { impl fn [T: Ord, const N: usize] Generic<T, N>:
    max(self, _other: Self) -> Self { self }
}

#[device]
impl Weigh for Plain {
    fn weight(&self) -> u32 {
        self.0
    }
}

#[test]
fn one_that_a_macro_writes_is_refused() {
    refused!(
        |y| y[0] = Plain(1).max(Plain(2)).0,
        "`Plain` has a method `max`"
    );
    refused!(
        |y| y[0] = Plain(1).weight(),
        "`Plain` has a method `weight`"
    );
    refused!(
        |y| y[0] = (&Plain(1)).doubled(),
        "`Plain` has a method `doubled`"
    );
    refused!(|y| y[0] = Plain(1).tag(), "`Plain` has a method `tag`");
    refused!(
        |y| y[0] = Generic([1u32, 2]).max(Generic([3, 4])).0[0],
        "`Generic` has a method `max`"
    );
}

#[device]
#[allow(dead_code)]
trait Exact {
    fn to_f64_const(self) -> f64;
}

#[device]
impl Exact for f16 {
    fn to_f64_const(self) -> f64 {
        3.0
    }
}

#[test]
fn one_of_another_crate_is_refused() {
    refused!(
        |y| y[0] = f16::ONE.to_f32_const() as u32,
        "f16` has its own `to_f32_const`"
    );
    refused!(
        |y| y[0] = f16::ONE.to_f64_const() as u32,
        "f16` has its own `to_f64_const`"
    );
    #[cfg(feature = "glam")]
    refused!(
        |y| y[0] = glam::Vec3::ONE.is_normalized() as u32,
        "Vec3` has its own `is_normalized`"
    );
}

#[device]
fn through_bounds<T: Weigh + Ord + DeviceType>(a: T, b: T) -> [u32; 3] {
    [a.max(b).weight(), a.doubled(), b.tag()]
}

cases! { not_hidden:
    fn a_type_parameter_has_the_traits(a, b) -> [u32; 3] { through_bounds(Plain(a), Plain(b)) }
    fn one_that_takes_self_later_hides_nothing(a, b) -> u32 { Plain(a).min(Plain(b)).0 }
    fn other_types_have_the_traits(a, _b) -> (f32, bool) { (a.to_f32_const(), a.is_normalized()) }
}

/// Its methods are generic, so that only the survey finds them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, DeviceType)]
struct Far(u32);

mod inline {
    mod nested;
}

include!(concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/suite/language/hidden_methods/included.rs"
));

#[test]
fn one_in_a_nested_module_or_an_included_file_is_refused() {
    refused!(|y| y[0] = Far(1).max(Far(2)).0, "`Far` has a method `max`");
    refused!(|y| y[0] = Far(1).min(Far(2)).0, "`Far` has a method `min`");
}

/// Impls beside which the question to rustc must still compile.
mod asked_in_vain {
    use super::*;

    #[device]
    trait Special: Sized {
        /// std has an unstable one.
        fn erf(self) -> u32 {
            1
        }

        fn clamp(self) -> u32 {
            2
        }
    }

    #[device]
    #[derive(Clone, Copy)]
    struct Wrapper<T>(T);

    impl<T> Wrapper<T> {
        #[allow(dead_code)]
        fn clamp<U>(self, other: U) -> U {
            other
        }
    }

    #[device]
    impl Special for f32 {}

    #[device]
    impl Special for Wrapper<&u32> {}

    cases! { others:
        fn the_traits_method_is_found(a, _b) -> [u32; 2] {
            [Special::erf(a as f32), Wrapper(&a).erf() + Special::clamp(Wrapper(&a))]
        }
    }
}

#[test]
fn a_call_behind_more_references_than_are_checked_is_refused() {
    refused!(
        |y| y[0] = (&&&&&y[0]).count_ones(),
        "follows at most 4 references"
    );
}
