//! How C spells types, literals and names.

use std::collections::HashMap;
use std::fmt::{self, Display};

use lanefold_ir::{Constant, Scalar};

/// The C type.
pub(crate) fn type_name(ty: Scalar) -> &'static str {
    match ty {
        Scalar::Bool => "bool",
        Scalar::U8 => "uchar",
        Scalar::U16 => "ushort",
        Scalar::U32 => "uint",
        Scalar::U64 => "ulong",
        Scalar::I8 => "char",
        Scalar::I16 => "short",
        Scalar::I32 => "int",
        Scalar::I64 => "long",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

/// An expression with exactly its value's type, except that a `bool` may be an `int` of 0 or 1.
/// `Display` writes it as an operand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Expression {
    pub text: String,
    /// Whether it needs parentheses to be an operand.
    is_loose: bool,
}

impl Expression {
    /// A name, a literal, a call or a cast.
    pub fn tight(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_loose: false,
        }
    }

    /// An operator with its operands.
    pub fn loose(text: String) -> Self {
        Self {
            text,
            is_loose: true,
        }
    }

    pub fn call(name: &str, arguments: &[&Self]) -> Self {
        let texts: Vec<&str> = arguments.iter().map(|argument| &*argument.text).collect();
        Self::tight(format!("{name}({})", texts.join(", ")))
    }

    pub fn cast(&self, ty: Scalar) -> Self {
        Self::tight(format!("({}){self}", type_name(ty)))
    }

    pub fn bitcast(&self, ty: Scalar) -> Self {
        Self::call(&format!("as_{}", type_name(ty)), &[self])
    }

    pub fn literal(constant: Constant) -> Self {
        let ty = constant.ty;
        let suffix = match ty {
            Scalar::F32 | Scalar::F64 if !constant.to_float().is_finite() => {
                let suffix = if ty == Scalar::F32 { "u" } else { "ul" };
                return Self::tight(format!("{:#x}{suffix}", constant.bits)).bitcast(ty);
            }
            // The digits of these, without the sign, do not fit the type.
            Scalar::I32 if constant.bits == 1 << 31 => return Self::tight("INT_MIN"),
            Scalar::I64 if constant.bits == 1 << 63 => return Self::tight("LONG_MIN"),
            Scalar::U8 | Scalar::U16 | Scalar::I8 | Scalar::I16 => {
                return Self::tight(constant.to_string()).cast(ty);
            }
            Scalar::U32 => "u",
            Scalar::U64 => "ul",
            Scalar::I64 => "l",
            Scalar::F32 => "f",
            Scalar::Bool | Scalar::I32 | Scalar::F64 => "",
        };
        let text = format!("{constant}{suffix}");
        Self {
            is_loose: text.starts_with('-'),
            text,
        }
    }
}

impl Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_loose {
            write!(out, "({})", self.text)
        } else {
            out.write_str(&self.text)
        }
    }
}

/// Hands out distinct identifiers. Each is in lower case and ends in a number, so none is a
/// keyword, a built-in function or a macro.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, u32>);

impl Names {
    pub fn fresh(&mut self, wish: &str) -> String {
        let mut stem = wish
            .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            .to_ascii_lowercase();
        stem.truncate(48);
        if stem.is_empty() {
            stem.push('t');
        }
        let count = self.0.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }
}
