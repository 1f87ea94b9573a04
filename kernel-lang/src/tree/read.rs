//! Reads the text that the macros write: words in prefix order, one space after each.
//!
//! A variant is its name and then its fields. A list is its length and then its items, an option is
//! a list of at most one, and a string is its length in bytes and then those bytes.

/// The text that is still to be read.
pub(super) struct Reader(pub &'static str);

impl Reader {
    pub(super) fn word(&mut self) -> &'static str {
        let (word, rest) = self.0.split_once(' ').expect("a whole tree");
        self.0 = rest;
        word
    }
}

/// A part of a tree. The macros and this crate have one version, so bad text is a bug.
pub(super) trait Read {
    fn read(reader: &mut Reader) -> Self;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Read for $ty {
            fn read(reader: &mut Reader) -> Self {
                reader.word().parse().expect("a number")
            }
        }
    )*};
}

numbers!(u32 usize i128 bool);

impl Read for &'static str {
    fn read(reader: &mut Reader) -> Self {
        let len = usize::read(reader);
        let (text, rest) = reader.0.split_at(len);
        reader.0 = &rest[1..];
        text
    }
}

impl<T: Read> Read for Box<T> {
    fn read(reader: &mut Reader) -> Self {
        Self::new(T::read(reader))
    }
}

impl<T: Read> Read for Option<T> {
    fn read(reader: &mut Reader) -> Self {
        (usize::read(reader) == 1).then(|| T::read(reader))
    }
}

impl<T: Read> Read for Vec<T> {
    fn read(reader: &mut Reader) -> Self {
        let len = usize::read(reader);
        (0..len).map(|_| T::read(reader)).collect()
    }
}

impl<A: Read, B: Read> Read for (A, B) {
    fn read(reader: &mut Reader) -> Self {
        (A::read(reader), B::read(reader))
    }
}

/// Declares structs, each with its reader.
macro_rules! structs {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub(crate) struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl Read for $name {
            fn read(reader: &mut Reader) -> Self {
                Self { $($field: Read::read(reader),)* }
            }
        }
    )*};
}

/// Declares enums, each with its reader.
macro_rules! enums {
    ($($(#[$doc:meta])* enum $name:ident {
        $($(#[$variant_doc:meta])* $variant:ident $(($($ty:ty),*))?,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        #[allow(clippy::large_enum_variant, reason = "a tree is read once and never moved")]
        pub(crate) enum $name { $($(#[$variant_doc])* $variant $(($($ty),*))?,)* }

        impl Read for $name {
            fn read(reader: &mut Reader) -> Self {
                match reader.word() {
                    $(stringify!($variant) => Self::$variant $(($(<$ty>::read(reader)),*))?,)*
                    word => unreachable!("`{word}` is no {}", stringify!($name)),
                }
            }
        }
    )*};
}

/// Gives readers to the IR's operators.
macro_rules! operators {
    ($($name:ident: $($variant:ident)*;)*) => {$(
        impl Read for $name {
            fn read(reader: &mut Reader) -> Self {
                match reader.word() {
                    $(stringify!($variant) => Self::$variant,)*
                    word => unreachable!("`{word}` is no {}", stringify!($name)),
                }
            }
        }
    )*};
}

pub(super) use {enums, operators, structs};
