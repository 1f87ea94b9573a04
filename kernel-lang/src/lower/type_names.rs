//! Takes apart the names that `std::any::type_name` gives to types and functions.
//!
//! A type parameter with no bounds has no associated constants, and a function item cannot be given
//! any, so the name is all that stable Rust says of them. std does not promise its format. Only this
//! file reads that format, and `assumptions` tries each function here on known names before any
//! kernel is lowered.

/// How many references a type's name starts with, and the rest of it.
pub(crate) fn references(mut name: &str) -> (usize, &str) {
    let mut count = 0;
    while let Some(rest) = name.strip_prefix('&') {
        (count, name) = (count + 1, rest.strip_prefix("mut ").unwrap_or(rest));
    }
    (count, name)
}

/// How many references the elements start with, in the name of an array or of a reference to one.
pub(super) fn element_references(name: &str) -> usize {
    let elements = references(name).1.strip_prefix('[');
    elements.map_or(0, |elements| references(elements).0)
}

/// The length in the name of an array's type.
pub(super) fn array_len(name: &str) -> Option<usize> {
    let inside = name.strip_prefix('[')?.strip_suffix(']')?;
    inside.rsplit_once("; ")?.1.parse().ok()
}

/// Where `pattern` last stands in `name` outside all angle brackets.
fn outermost(name: &str, pattern: &str) -> Option<usize> {
    let (bytes, mut depth): (&[u8], usize) = (name.as_bytes(), 0);
    (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'>' if !bytes[..at].ends_with(b"-") => depth += 1,
            b'<' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && bytes[at..].starts_with(pattern.as_bytes())
    })
}

/// What comes before the last segment of a path, and that segment without its generic arguments.
pub(super) fn split(path: &str) -> (&str, &str) {
    let (holder, last) = match outermost(path, "::") {
        Some(at) => (&path[..at], &path[at + 2..]),
        None => ("", path),
    };
    (holder, last.split('<').next().unwrap_or(last))
}

/// The crate that declares the methods of `holder`, which is a type or `<Type as Trait>`.
pub(super) fn declaring_crate(holder: &str) -> &str {
    let qualified = |rest: &str| outermost(rest.strip_suffix('>')?, " as ");
    let start = match holder.strip_prefix('<').and_then(qualified) {
        Some(at) => "<".len() + at + " as ".len(),
        None => 0,
    };
    holder[start..].split("::").next().unwrap_or("")
}

/// How many references a type's name starts with, and the word that the macros have for the rest.
pub(super) fn outline(name: &str) -> (usize, &str) {
    let (depth, name) = references(name);
    let word = match name.as_bytes() {
        [b'(', ..] => "()",
        [b'[', ..]
            if name[..name.len() - 1]
                .trim_end_matches(char::is_numeric)
                .ends_with("; ") =>
        {
            "[;]"
        }
        [b'[', ..] => "[]",
        _ => split(name).1,
    };
    (depth, word)
}

/// As [`split`], for the function that constructs a tuple struct or a variant.
pub(crate) fn constructor_path(name: &str) -> (&str, &str) {
    split(name.trim_end_matches("::{{constructor}}"))
}

/// Whether two instantiations may share the name `instance`, which is that of a closure in a
/// function. They may if a closure or a function is among the function's generic arguments.
pub(super) fn is_ambiguous(instance: &str) -> bool {
    let name = instance.trim_end_matches("::{{closure}}");
    let arguments = name.split_once('<').unwrap_or_default().1;
    arguments.contains("{{closure}}") || arguments.contains("fn(")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_taken_apart_outside_their_brackets() {
        let (holder, last) =
            split("<a::P<fn() -> b::Q> as core::ops::Add<<c::R as c::S>::T>>::add<d::U>");
        assert_eq!((declaring_crate(holder), last), ("core", "add"));
        assert_eq!(
            split("a::P<_>::get::Local<b::Q>"),
            ("a::P<_>::get", "Local")
        );
        assert_eq!(declaring_crate("core::f32::<impl f32>"), "core");
    }
}
