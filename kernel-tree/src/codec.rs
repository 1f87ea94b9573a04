//! The text form of a tree: words in prefix order, with one space after each.
//!
//! A struct is its fields, and a variant is its name and then its fields. A list is its length and
//! then its items, an option is a list of at most one, and a string is its length in bytes and then
//! those bytes. The expression `-x` on a function's third line, with its operator's fact 4, is:
//!
//! ```text
//! 2 Unary Neg 1 4 2 Local 0
//! ```

/// A part of a tree. One version of this crate writes and reads the text, so bad text is a bug.
pub trait Codec {
    /// Appends this value to `out`.
    fn write(&self, out: &mut String);

    /// Takes a value from the start of `text`.
    fn read(text: &mut &str) -> Self;
}

pub fn write_word(word: &str, out: &mut String) {
    out.push_str(word);
    out.push(' ');
}

pub fn read_word<'t>(text: &mut &'t str) -> &'t str {
    let (word, rest) = text.split_once(' ').expect("a whole tree");
    *text = rest;
    word
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Codec for $ty {
            fn write(&self, out: &mut String) {
                write_word(&self.to_string(), out);
            }

            fn read(text: &mut &str) -> Self {
                read_word(text).parse().expect("a number")
            }
        }
    )*};
}

numbers!(u32 usize i128 bool);

impl Codec for String {
    fn write(&self, out: &mut String) {
        self.len().write(out);
        write_word(self, out);
    }

    fn read(text: &mut &str) -> Self {
        let len = usize::read(text);
        let (string, rest) = text.split_at(len);
        *text = &rest[1..];
        string.to_owned()
    }
}

impl<T: Codec> Codec for Box<T> {
    fn write(&self, out: &mut String) {
        T::write(self, out);
    }

    fn read(text: &mut &str) -> Self {
        Self::new(T::read(text))
    }
}

impl<T: Codec> Codec for Option<T> {
    fn write(&self, out: &mut String) {
        usize::from(self.is_some()).write(out);
        if let Some(value) = self {
            value.write(out);
        }
    }

    fn read(text: &mut &str) -> Self {
        match usize::read(text) {
            0 => None,
            _ => Some(T::read(text)),
        }
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn write(&self, out: &mut String) {
        self.len().write(out);
        for item in self {
            item.write(out);
        }
    }

    fn read(text: &mut &str) -> Self {
        let len = usize::read(text);
        let mut items = Self::with_capacity(len);
        for _ in 0..len {
            items.push(T::read(text));
        }
        items
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    fn write(&self, out: &mut String) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(text: &mut &str) -> Self {
        (A::read(text), B::read(text))
    }
}

/// Declares structs, each with its [`Codec`].
macro_rules! structs {
    ($($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Debug, PartialEq)]
        pub struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl Codec for $name {
            fn write(&self, out: &mut String) {
                $(self.$field.write(out);)*
            }

            fn read(text: &mut &str) -> Self {
                Self { $($field: Codec::read(text),)* }
            }
        }
    )*};
}

/// Writes the fields of `$value` if it is a `$variant`. Each step of the recursion names one field,
/// and hygiene keeps the names apart.
macro_rules! write_fields {
    ($value:ident, $out:ident, $variant:ident, [$($named:ident)*] $first:ty, $($rest:ty,)*) => {
        codec::write_fields!($value, $out, $variant, [$($named)* field] $($rest,)*)
    };
    ($value:ident, $out:ident, $variant:ident, [$($named:ident)*]) => {
        if let Self::$variant($($named),*) = $value {
            $($named.write($out);)*
        }
    };
}

/// Declares enums, each with its [`Codec`].
macro_rules! enums {
    ($($(#[$meta:meta])* enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $(($($ty:ty),*))?,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Debug, PartialEq)]
        #[allow(missing_docs, reason = "most variants are named as Rust names its syntax")]
        #[allow(clippy::large_enum_variant, reason = "a tree is built once and then only read")]
        pub enum $name { $($(#[$doc])* $variant $(($($ty),*))?,)* }

        impl Codec for $name {
            fn write(&self, out: &mut String) {
                match self {$(
                    Self::$variant { .. } => {
                        codec::write_word(stringify!($variant), out);
                        $(codec::write_fields!(self, out, $variant, [] $($ty,)*);)?
                    }
                )*}
            }

            fn read(text: &mut &str) -> Self {
                match codec::read_word(text) {
                    $(stringify!($variant) => Self::$variant $(($(<$ty>::read(text)),*))?,)*
                    word => unreachable!("`{word}` is no {}", stringify!($name)),
                }
            }
        }
    )*};
}

pub(crate) use {enums, structs, write_fields};

#[cfg(test)]
mod tests {
    use crate::*;

    #[test]
    fn a_tree_survives_the_round_trip() {
        let expr = |kind| Expr { line: 2, kind };
        let literal = |value| expr(ExprKind::Literal(value, LiteralType::Inferred(7)));
        let fields = vec![
            (String::new(), literal(Literal::Int(i128::MIN))),
            (
                "3 é \n".to_owned(),
                literal(Literal::Text(" 1 ".to_owned())),
            ),
        ];
        let base = Some(Box::new(expr(ExprKind::Range(None, None, true))));
        let body = Body {
            locals: vec![Local {
                name: "x".to_owned(),
                mutable: true,
                ty: Some(0),
            }],
            code: Callable {
                params: vec![Pattern::Bind(
                    0,
                    BindingMode::RefMut,
                    Box::new(Pattern::Wild),
                )],
                returns: false,
                expr: expr(ExprKind::Construct(1, "A B".to_owned(), fields, base)),
            },
        };
        assert_eq!(Body::decode(&body.encode()), body);
    }
}
