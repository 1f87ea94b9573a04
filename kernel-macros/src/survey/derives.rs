//! Finds which of std's traits a type derives.
//!
//! A kernel compares a type field by field only if its `PartialEq` is derived: one that is written
//! by hand may do anything. rustc hides the list that names `DeviceType` from the derive, so that
//! list is read from the source. If it cannot be, nothing is assumed, and a comparison in a kernel
//! fails to compile, with the advice to put `#[device]` above the list.

use syn::punctuated::Punctuated;
use syn::{Attribute, Path, Token};

use crate::names::std_name;

/// The paths in the attributes `#[name(..)]`.
pub fn listed(attributes: &[Attribute], name: &str) -> Vec<Path> {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident(name));
    let parse = |list: &Attribute| {
        list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
            .ok()
    };
    lists.filter_map(parse).flatten().collect()
}

/// The names of std's traits among `paths`.
pub fn std_names(paths: &[Path]) -> Vec<String> {
    paths
        .iter()
        .filter_map(|path| std_name(path, path.segments.len()))
        .collect()
}

/// The paths in the `derive` that invoked this macro, and in those just before it.
pub fn around_the_call() -> Vec<Path> {
    let read = || {
        let span = proc_macro::Span::call_site();
        let source = std::fs::read_to_string(span.local_file()?).ok()?;
        let line: usize = source
            .split_inclusive('\n')
            .take(span.line().checked_sub(1)?)
            .map(str::len)
            .sum();
        let column: usize = source[line..]
            .chars()
            .take(span.column().checked_sub(1)?)
            .map(char::len_utf8)
            .sum();
        let found = source[line + column..].starts_with(&span.source_text()?);
        found.then(|| around(&source, line + column))
    };
    proc_macro::is_available()
        .then(read)
        .flatten()
        .unwrap_or_default()
}

fn around(source: &str, offset: usize) -> Vec<Path> {
    let in_list = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_:,$".contains(c);
    let end = source.len() - source[offset..].trim_start_matches(in_list).len();
    let (mut paths, mut text) = (Vec::new(), &source[..end]);
    loop {
        let before = text.trim_end_matches(in_list);
        let own_line = |earlier: &&str| {
            !earlier
                .rsplit('\n')
                .next()
                .is_some_and(|line| line.contains("//"))
        };
        let Some(earlier) = before.strip_suffix("#[derive(").filter(own_line) else {
            return paths;
        };
        paths.extend(
            text[before.len()..]
                .split(',')
                .filter_map(|path| syn::parse_str::<Path>(path).ok()),
        );
        match earlier.trim_end().strip_suffix(")]") {
            Some(list) => text = list,
            None => return paths,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(source: &str) -> Vec<String> {
        std_names(&around(source, source.find("DeviceType").unwrap()))
    }

    #[test]
    fn the_list_and_those_before_it_are_read() {
        assert_eq!(
            names("#[derive(Eq)]\n#[derive(Copy,\n DeviceType, std::cmp::PartialEq)] struct A;"),
            ["Copy", "DeviceType", "PartialEq", "Eq"]
        );
    }

    #[test]
    fn comments_conditions_and_other_crates_are_not_trusted() {
        assert_eq!(
            names("// #[derive(PartialEq)]\n#[derive(DeviceType)]"),
            ["DeviceType"]
        );
        assert_eq!(
            names("#[cfg_attr(test, derive(PartialEq))] #[derive(DeviceType, other::Ord)]"),
            ["DeviceType"]
        );
    }
}
