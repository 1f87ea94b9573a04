//! Checks the behaviour of rustc and std that lowering relies on and that Rust does not promise.
//!
//! Each check asks a question whose answer is known, of the compiler that built the program. If an
//! answer is wrong, lowering fails with an error that names the check, where it might otherwise
//! have given a kernel that differs from the host.

use std::any::{type_name, type_name_of_val};
use std::cell::Cell;
use std::sync::LazyLock;

use super::type_names::{
    array_len, constructor_path, declaring_crate, element_references, is_ambiguous, outline,
    references, split,
};

/// What is assumed, and whether it holds.
type Assumption = (&'static str, bool);

/// Fails unless names and hygiene are as all lowering expects.
pub(super) fn check() -> Result<(), String> {
    static RESULT: LazyLock<Result<(), String>> = LazyLock::new(|| require(&names()));
    RESULT.clone()
}

/// Fails unless std's `zip` advances its first iterator as the module `zip` expects.
pub(super) fn check_zip() -> Result<(), String> {
    static RESULT: LazyLock<Result<(), String>> = LazyLock::new(|| require(&zips()));
    RESULT.clone()
}

fn require(assumptions: &[Assumption]) -> Result<(), String> {
    match assumptions.iter().find(|(_, holds)| !holds) {
        Some((what, _)) => Err(format!(
            "this version of Rust has changed {what}, which lanefold relies on; \
             update lanefold, or build with an earlier Rust"
        )),
        None => Ok(()),
    }
}

/// A type whose names are known.
enum Sample<T> {
    Variant(T),
}

impl<T> Sample<T> {
    /// The name of a closure in this method, as [`Callee::instance`](super::Callee) is.
    fn instance() -> &'static str {
        type_name_of_val(&|| ())
    }
}

/// The name of a closure in a free function.
fn instance<T>(_: T) -> &'static str {
    type_name_of_val(&|| ())
}

fn names() -> [Assumption; 8] {
    let method = split(type_name_of_val(&Sample::<u8>::instance));
    let function = split(type_name_of_val(&instance::<u8>));
    let of_trait = split(type_name_of_val(&<Option<Sample<u8>> as Default>::default));
    let of_own_trait = split(type_name_of_val(
        &<u8 as crate::types::DeviceType>::__decode,
    ));
    let constructor = constructor_path(type_name_of_val(&Sample::<u8>::Variant));
    [
        (
            "how it names references",
            references(type_name::<&&mut u8>()) == (2, "u8"),
        ),
        (
            "how it names arrays, slices and tuples",
            array_len(type_name::<[[u8; 2]; 30]>()) == Some(30)
                && array_len(type_name::<[[u8; 2]]>()).is_none()
                && element_references(type_name::<&[&&u8; 2]>()) == 2
                && outline(type_name::<&[u8; 2]>()) == (1, "[;]")
                && outline(type_name::<[[u8; 2]]>()) == (0, "[]")
                && outline(type_name::<(u8, u8)>()) == (0, "()"),
        ),
        (
            "how it names structs and enums",
            split(type_name::<Sample<Option<u8>>>()) == (module_path!(), "Sample"),
        ),
        (
            "how it names functions",
            function == (module_path!(), "instance"),
        ),
        (
            "how it names methods",
            (split(method.0), method.1) == ((module_path!(), "Sample"), "instance")
                && (declaring_crate(of_trait.0), of_trait.1) == ("core", "default")
                && declaring_crate(of_own_trait.0) == "lanefold_lang"
                && declaring_crate(split(type_name_of_val(&u8::count_ones)).0) == "core",
        ),
        (
            "how it names constructors",
            (split(constructor.0).1, constructor.1) == ("Sample", "Variant"),
        ),
        (
            "how it names closures",
            instance(0u8) != instance(0i8)
                && Sample::<u8>::instance() != Sample::<i8>::instance()
                && !is_ambiguous(instance(0u8))
                && is_ambiguous(instance(|| ())),
        ),
        (
            "how a macro sees the hygiene of a name",
            lanefold_macros::hygiene_is_visible!(),
        ),
    ]
}

/// How many items `run` takes from an iterator that it maps with the given function.
fn items_taken(run: impl FnOnce(&dyn Fn(u32))) -> u32 {
    let count = Cell::new(0);
    run(&|_| count.set(count.get() + 1));
    count.get()
}

/// In each of these the second iterator has two items, and the first has more.
fn zips() -> [Assumption; 1] {
    let taken = [
        items_taken(|see| for _ in (0..5).map(see).zip(0..2u32) {}),
        items_taken(|see| for _ in (0..=4).map(see).zip(0..2u32) {}),
        items_taken(|see| (0..=4).map(see).zip(0..2u32).for_each(drop)),
        items_taken(|see| {
            (0..5)
                .map(see)
                .filter(|()| true)
                .zip(0..2u32)
                .for_each(drop)
        }),
    ];
    [(
        "how many items `zip` takes from its first iterator",
        taken == [2, 3, 2, 3],
    )]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_compiler_behaves_as_assumed() {
        assert_eq!((check(), check_zip()), (Ok(()), Ok(())));
    }

    #[test]
    fn the_error_names_what_changed() {
        let error = require(&[("this", true), ("that", false)]).unwrap_err();
        assert!(error.starts_with("this version of Rust has changed that,"));
    }
}
