//! The names that the output uses, and what the spelling of a user's name says.
//!
//! Spelling chooses an expansion only where a wrong choice fails to compile.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Ident, Path, Type};

use crate::survey::CrateSurvey;

/// Whether the crate being compiled is the one that defines the language.
pub fn in_library() -> bool {
    std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "lanefold_lang")
}

/// The name that the user's `Cargo.toml` gives lanefold.
pub fn crate_name_here() -> String {
    let found = |package: &str| match crate_name(package).ok()? {
        FoundCrate::Name(name) => Some(name),
        FoundCrate::Itself => Some(package.replace('-', "_")),
    };
    let name = found("lanefold").or_else(|| found("lanefold-lang"));
    name.unwrap_or_else(|| "lanefold".to_owned())
}

/// The path of the support module, `__private`, which holds all that the output names.
pub fn support() -> TokenStream {
    let name = format_ident!("{}", crate_name_here());
    quote!(::#name::__private)
}

/// Whether a crate, or a type that rustc reserves, has this name.
pub fn is_dependency(name: &Ident) -> bool {
    is_among(name, "core std f16") || crate_name(&name.to_string()).is_ok()
}

/// Whether a call of `name` may be a mistake: the crate neither defines nor imports such a function.
pub fn is_unknown_function(name: &Ident) -> bool {
    // The macro that silences an unknown name would be ambiguous with an attribute of that name.
    const ATTRIBUTES: &str = "allow cold coverage deny deprecated doc expect feature forbid \
        fundamental ignore inline lang link linkage marker naked optimize path repr sanitize stable \
        unstable used warn";
    case(name) == Case::Lower
        && !is_among(name, ATTRIBUTES)
        && !is_in_prelude(name)
        && CrateSurvey::current().is_some_and(|survey| !survey.mentions(name))
}

/// Whether lanefold's prelude has a function of this name.
pub fn is_in_prelude(name: &Ident) -> bool {
    const PRELUDE: &str = "global_id local_id group_id global_range local_range group_range \
        global_linear_id local_linear_id group_linear_id global_linear_range local_linear_range \
        group_linear_range shared shared_slice barrier fence work_group subgroup opportunistic_group";
    is_among(name, PRELUDE)
}

/// Whether `name` is one of the words in `list`.
pub fn is_among(name: &(impl ToString + ?Sized), list: &str) -> bool {
    let name = name.to_string();
    list.split_whitespace().any(|word| word == name)
}

/// Whether `attribute` is `#[device]`.
pub fn is_mark(attribute: &Attribute) -> bool {
    let last = attribute.path().segments.last();
    last.is_some_and(|last| last.ident == "device")
}

/// `tokens`, all at `span`, so that an error about them points there.
pub fn respanned(tokens: &TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    tokens.clone().into_iter().map(respan).collect()
}

/// Silences every lint on generated code. The user's own code is linted where it stands.
pub fn quiet() -> TokenStream {
    quote!(#[allow(warnings, unused, nonstandard_style, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// A variable that user code cannot name.
pub fn hidden(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// The companion function of a method, named so that rustc's "no method named" error says what to do.
pub fn companion(method: &Ident) -> Ident {
    format_ident!("{}_marked_as_device", method.unraw(), span = method.span())
}

/// What the letter case of a name says it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    /// A variable, a function or a module.
    Lower,
    /// A type or a variant.
    Camel,
    /// A constant, or a short name for a type or a variant.
    Upper,
}

pub fn case(name: &Ident) -> Case {
    let name = name.unraw().to_string();
    match name.trim_start_matches('_').chars().next() {
        Some(first) if first.is_uppercase() && name.contains(char::is_lowercase) => Case::Camel,
        Some(first) if first.is_uppercase() => Case::Upper,
        _ => Case::Lower,
    }
}

pub fn is_primitive(name: &Ident) -> bool {
    const PRIMITIVES: &str =
        "bool char u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f16 bf16 f32 f64";
    is_among(name, PRIMITIVES)
}

/// Whether a path segment before the last names a type or a trait, and not a module.
pub fn is_type(name: &Ident) -> bool {
    case(name) != Case::Lower || is_primitive(name)
}

/// The type inside any parentheses, and inside the groups that macros leave.
pub fn unwrapped_type(mut ty: &Type) -> &Type {
    loop {
        ty = match ty {
            Type::Group(inner) => &inner.elem,
            Type::Paren(inner) => &inner.elem,
            _ => return ty,
        };
    }
}

/// The traits of the `num-traits` crate that have mirror traits.
const NUM_TRAITS: &str = if cfg!(feature = "num-traits") {
    "Float Zero One"
} else {
    ""
};

/// Whether the calling file imports `name` from `num-traits`, or from `num`, which re-exports it.
fn imports_from_num_traits(name: &str) -> bool {
    CrateSurvey::current().is_some_and(|survey| survey.caller_imports(name, "num_traits num"))
}

/// Imports the mirror traits that the calling file's numbers get their `zero` and `one` from. They are not
/// always in scope, since many crates have traits of their own with those methods.
pub fn imported_mirrors(support: &TokenStream) -> TokenStream {
    let is_wanted = |name: &&str| *name != "Float" && imports_from_num_traits(name);
    let names = NUM_TRAITS.split_whitespace().filter(is_wanted);
    let mirrors = names.map(|name| format_ident!("Device{name}"));
    quote!(#(use #support::#mirrors as _;)*)
}

/// The name of the item of std that the first `len` segments of `path` may mean. A trait of `num-traits`
/// counts too, and its name starts with `num_traits::`.
pub fn std_name(path: &Path, len: usize) -> Option<String> {
    const MODULES: &str =
        "std core alloc ops cmp convert iter default clone vec boxed string rc sync collections";
    let is_std = |segment: &syn::PathSegment| is_among(&segment.ident, MODULES);
    let last = path.segments.iter().nth(len.checked_sub(1)?)?;
    if is_among(&last.ident, NUM_TRAITS) {
        let is_that_crates = match len {
            1 => imports_from_num_traits(&last.ident.to_string()),
            _ => is_among(&path.segments[0].ident, "num_traits num"),
        };
        return is_that_crates.then(|| format!("num_traits::{}", last.ident));
    }
    path.segments
        .iter()
        .take(len - 1)
        .all(is_std)
        .then(|| last.ident.to_string())
}

/// The traits of std's binary operators.
const BINARY: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";

/// The trait in `std::ops` whose method has this name, and that name.
pub fn operator_of(method: &str) -> Option<(String, String)> {
    let (stem, suffix) = match method.strip_suffix("_assign") {
        Some(stem) => (stem, "Assign"),
        None => (method, ""),
    };
    let mut names = BINARY.split(' ').chain(["Neg", "Not"]);
    let name = names
        .find(|name| name.eq_ignore_ascii_case(stem))?
        .to_owned()
        + suffix;
    let method = mirror(&name)?.method.filter(|own| own == method)?;
    Some((name, method))
}

/// What lets a kernel use an impl of one of std's traits.
pub struct Mirror {
    pub name: Ident,
    /// The method that the mirror trait's constant describes. Without one, the mirror trait has
    /// companion functions.
    pub method: Option<String>,
}

/// The mirror trait of the trait of std with this name.
pub fn mirror(name: &str) -> Option<Mirror> {
    if let Some(name) = name.strip_prefix("num_traits::") {
        let name = format_ident!("Device{name}");
        return Some(Mirror { name, method: None });
    }
    let is_binary = |name: &str| is_among(name, BINARY);
    let method = match name {
        "Neg" | "Not" | "Index" | "From" | "Into" => Some(name.to_lowercase()),
        "AsRef" => Some("as_ref".to_owned()),
        "AsMut" => Some("as_mut".to_owned()),
        "TryFrom" => Some("try_from".to_owned()),
        "TryInto" => Some("try_into".to_owned()),
        "IndexMut" => Some("index_mut".to_owned()),
        "PartialEq" => Some("eq".to_owned()),
        "PartialOrd" => Some("partial_cmp".to_owned()),
        "Ord" => Some("cmp".to_owned()),
        "Sum" | "Product" => None,
        _ if is_binary(name) => Some(name.to_lowercase()),
        _ => Some(
            name.strip_suffix("Assign")
                .filter(|name| is_binary(name))?
                .to_lowercase()
                + "_assign",
        ),
    };
    let name = format_ident!("Device{name}");
    Some(Mirror { name, method })
}
