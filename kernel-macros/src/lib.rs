//! The procedural macros of lanefold. Use them through the `lanefold` crate.
//!
//! A macro sees no types, so each emits the user's code as it is, for rustc to check. Beside it go the
//! code's syntax tree and a *dead copy* of the code, which never runs and has rustc infer what the
//! tree lacks (`body`). What rustc cannot be asked is looked up in the crate's source (`survey`).
//!
//! - A *companion function* is a hidden function beside a `#[device]` one, with the same parameters.
//!   Its return type leads to the tree, and the dead copy calls it in place of the original.
//! - A *mirror trait*, such as `DeviceAdd`, stands beside one of std's traits, which cannot be given
//!   companion functions. An impl of it says that the impl of std's trait can run on a device.
//! - A *decoy* is a trait that gives every type a method of some name. rustc prefers an inherent
//!   method to it, and finds another trait's ambiguous. That shows a method with no companion function
//!   that the host calls where the dead copy finds another. Such a call is refused.
//! - A *plain copy* is one more copy of a body, with no slots. If it has a type error, the *gate* in
//!   front of the dead copy closes, so that rustc does not report the error a second time.

#![forbid(unsafe_code)]

mod body;
mod bounds;
mod chunks;
mod closure;
mod conditional;
mod derive;
mod device;
mod fragments;
mod function;
#[cfg(test)]
mod fuzz;
mod inherent_methods;
mod kernel;
mod names;
mod passing;
mod refuse;
mod returns;
mod std_methods;
mod survey;
mod watch;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;

/// Runs `expand`. If it fails, `fallback` is emitted with the error, so that the IDE keeps working.
fn run(
    input: TokenStream,
    fallback: impl FnOnce(Tokens) -> Tokens,
    expand: impl FnOnce(Tokens) -> syn::Result<Tokens>,
) -> TokenStream {
    let input: Tokens = input.into();
    let failed = |error: syn::Error, rest: Tokens| {
        error.into_compile_error().into_iter().chain(rest).collect()
    };
    let output = match refuse::deep_tokens(input.clone()) {
        Err(error) => failed(error, Tokens::new()),
        Ok(()) => expand(fragments::parenthesize(input.clone()))
            .unwrap_or_else(|error| failed(error, fallback(input))),
    };
    output.into()
}

/// Runs the attribute macro `name`.
fn on_item(
    name: &str,
    [options, item]: [TokenStream; 2],
    fallback: fn(Tokens) -> Tokens,
    expand: fn(Tokens, Tokens) -> syn::Result<Tokens>,
) -> TokenStream {
    let options: Tokens = options.into();
    run(item, fallback, |item| {
        match (!names::in_library()).then(|| conditional::split_item(name, &options, &item)) {
            Some(Some(both)) => Ok(both),
            _ => expand(options, item),
        }
    })
}

/// Runs the macro `name`, which takes a closure.
fn on_closure(
    name: &str,
    input: TokenStream,
    expand: fn(Tokens) -> syn::Result<Tokens>,
) -> TokenStream {
    run(input, nothing, |input| {
        conditional::split_call(name, &input).map_or_else(|| expand(input), Ok)
    })
}

fn nothing(_: Tokens) -> Tokens {
    Tokens::new()
}

/// Makes a function a kernel. On the host, calling it binds its arguments for `Device::launch`.
///
/// | Option | Meaning |
/// |---|---|
/// | `group = [16, 16]` | fixes the work-group's size |
/// | `subgroup_size = 32` | fixes the subgroup's width, on every device |
/// | `column_major` | makes the first index the fastest |
/// | `fast_math` | lets floats be fused and reordered |
///
/// A parameter marked `#[specialize]` is compiled in, with one variant for each value.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    on_item("kernel", [options, item], kernel::plain, kernel::expand)
}

/// Lets kernels use a function, an `impl`, a trait, a type that holds references or closures, or all
/// of those in a module. The item stays ordinary Rust, which the host can use too.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    on_item("device", [options, item], |item| item, device::expand)
}

/// Launches a closure: `launch!(device, range, |i| ...)`, or `|[i, j]|` over an N-d range.
///
/// It captures variables and field paths that hold values, buffers, slices or views. Memory is
/// borrowed mutably if the closure assigns through it, or writes `&mut y`. It is atomic if the closure
/// calls an atomic method on an element.
#[proc_macro]
pub fn launch(input: TokenStream) -> TokenStream {
    on_closure("launch", input, closure::launch)
}

/// Makes a closure that can be passed to a kernel's `impl Fn` parameter. It may capture values,
/// and memory that it only reads.
#[proc_macro]
pub fn device_fn(input: TokenStream) -> TokenStream {
    on_closure("device_fn", input, closure::device_fn)
}

/// Combines a value from each item of a range: `reduce!(device, range, identity, op, closure)`.
///
/// The closure is one that `launch!` takes, but gives a value. It runs once for each item, and may
/// write. `op` is an associative closure or `device_fn!`. The result is `identity` and then the values,
/// combined in the order of `global_linear_id()`, and grouped the same on each run.
#[proc_macro]
pub fn reduce(input: TokenStream) -> TokenStream {
    on_closure("reduce", input, closure::reduce)
}

/// As [`reduce!`], into a buffer of one element and without waiting:
/// `reduce_into!(device, range, &mut out, identity, op, closure)`.
#[proc_macro]
pub fn reduce_into(input: TokenStream) -> TokenStream {
    on_closure("reduce_into", input, closure::reduce_into)
}

/// Lets a kernel take a struct of slices, views and whatever else a parameter can be, by value.
///
/// The host passes `Name::bind(..)`, which takes an argument for each field in order.
#[proc_macro_derive(KernelArg, attributes(__device_derives))]
pub fn derive_kernel_arg(item: TokenStream) -> TokenStream {
    run(item, nothing, derive::kernel_arg::expand)
}

/// Lets a `Copy` struct or enum be used in kernels, passed to them, and held in buffers.
#[proc_macro_derive(DeviceType, attributes(__device_derives))]
pub fn derive_device_type(item: TokenStream) -> TokenStream {
    run(item, nothing, derive::expand)
}

/// The fact of a `#[device]` function, to lower it alone.
#[doc(hidden)]
#[proc_macro]
pub fn callee(path: TokenStream) -> TokenStream {
    run(path, nothing, body::callee)
}

/// Whether the macros can see the hygiene of names with this compiler, as a `bool`.
///
/// Lowering checks it, and the macros do not, because an IDE that expands them cannot see it.
#[doc(hidden)]
#[proc_macro]
pub fn hygiene_is_visible(_: TokenStream) -> TokenStream {
    let visible = body::hygiene_is_visible();
    quote::quote!(#visible).into()
}
