//! The types of generated programs, and their literals.

use std::fmt;

use super::Writer;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Int(&'static str),
    Float(&'static str),
    Bool,
    Pair,
    Nest,
    Shape,
    Level,
    Option(Box<Ty>),
    Tuple(Box<Ty>, Box<Ty>),
    Array(Box<Ty>, usize),
}

const INTS: [&str; 10] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
];
pub const USIZE: Ty = Ty::Int("usize");
pub const U64: Ty = Ty::Int("u64");
pub const U32: Ty = Ty::Int("u32");

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(name) | Self::Float(name) => out.write_str(name),
            Self::Bool => out.write_str("bool"),
            Self::Option(inner) => write!(out, "Option<{inner}>"),
            Self::Tuple(a, b) => write!(out, "({a}, {b})"),
            Self::Array(element, len) => write!(out, "[{element}; {len}]"),
            _ => write!(out, "{self:?}"),
        }
    }
}

impl Ty {
    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Int(name) if name.starts_with('i'))
    }

    /// Its fields, each with the text that selects it. `[#n]` stands for an index below `n`.
    pub fn parts(&self) -> Vec<(String, Ty)> {
        let field = |name: &str, ty| (format!(".{name}"), ty);
        match self {
            Self::Pair => vec![field("a", Ty::Int("i16")), field("b", U64)],
            Self::Nest => vec![
                field("pair", Ty::Pair),
                field("x", Ty::Float("f32")),
                field("bytes", Ty::Array(Box::new(Ty::Int("u8")), 3)),
                field("on", Ty::Bool),
            ],
            Self::Tuple(a, b) => vec![field("0", *a.clone()), field("1", *b.clone())],
            Self::Array(element, len) => vec![(format!("[#{len}]"), *element.clone())],
            _ => Vec::new(),
        }
    }

    /// Its variants, with `#` for each field, and the fields' types.
    pub fn variants(&self) -> Vec<(String, Vec<Ty>)> {
        let variant = |text: &str, fields: &[Ty]| (text.to_owned(), fields.to_vec());
        match self {
            Self::Shape => vec![
                variant("Shape::Line(#)", &[Ty::Int("i32")]),
                variant("Shape::Dot", &[]),
                variant(
                    "Shape::Rect { h: #, w: # }",
                    &[Ty::Int("i64"), Ty::Int("u8")],
                ),
                variant("Shape::Both(#, #)", &[Ty::Pair, Ty::Bool]),
            ],
            Self::Level => ["Low", "Middle", "High"]
                .map(|v| (format!("Level::{v}"), vec![]))
                .into(),
            Self::Option(inner) => vec![
                variant("Some(#)", &[*inner.clone()]),
                variant(&format!("None::<{inner}>"), &[]),
            ],
            Self::Pair => vec![variant("Pair { b: #, a: # }", &[U64, Ty::Int("i16")])],
            Self::Nest => {
                let fields = self.parts().into_iter().map(|part| part.1).collect();
                vec![("Nest { pair: #, x: #, bytes: #, on: # }".into(), fields)]
            }
            Self::Tuple(a, b) => vec![variant("(#, #)", &[*a.clone(), *b.clone()])],
            Self::Array(element, len) => {
                vec![(
                    format!("[{}]", vec!["#"; *len].join(", ")),
                    vec![*element.clone(); *len],
                )]
            }
            _ => Vec::new(),
        }
    }
}

/// Fills each `#` of `form` in turn.
pub fn fill(form: &str, mut field: impl FnMut(usize) -> String) -> String {
    let mut pieces = form.split('#');
    let first = pieces.next().unwrap().to_owned();
    pieces
        .enumerate()
        .fold(first, |text, (n, piece)| text + &field(n) + piece)
}

impl Writer {
    pub fn int_type(&mut self) -> Ty {
        Ty::Int(self.random.pick(&INTS))
    }

    pub fn number_type(&mut self) -> Ty {
        match self.random.percent(80) {
            true => self.int_type(),
            false => Ty::Float(self.random.pick(&["f32", self.widest])),
        }
    }

    pub fn any_type(&mut self, depth: usize) -> Ty {
        let inner = |w: &mut Self| Box::new(w.any_type(depth - 1));
        match self.random.below(if depth == 0 { 13 } else { 20 }) {
            0..9 => self.number_type(),
            9 => Ty::Bool,
            10..13 => self
                .random
                .pick(&[Ty::Pair, Ty::Pair, Ty::Shape, Ty::Shape, Ty::Level]),
            13 => Ty::Nest,
            14 | 15 => Ty::Option(inner(self)),
            16 => Ty::Tuple(inner(self), inner(self)),
            _ => Ty::Array(inner(self), self.random.between(1, 4)),
        }
    }

    /// A value of an integer type, often a small one or one at an edge.
    pub fn number(&mut self, ty: &Ty) -> i128 {
        let unused = 64 - ty.to_string()[1..].parse().unwrap_or(64);
        let word = self.random.word() << unused;
        match ty.is_signed() {
            true => (word as i64 >> unused).into(),
            false => (word >> unused).into(),
        }
    }

    pub fn scalar_literal(&mut self, ty: &Ty) -> String {
        let text = match ty {
            Ty::Bool => return self.random.percent(50).to_string(),
            Ty::Float(name) => {
                let x = self.random.float();
                match *name {
                    _ if x.is_nan() => format!("{ty}::NAN"),
                    _ if x.abs() > 3e38 => format!("{ty}::INFINITY"),
                    "f32" => format!("{:?}f32", x as f32),
                    _ => format!("{x:?}f64"),
                }
            }
            _ if self.random.percent(10) => format!("{ty}::{}", self.random.pick(&["MIN", "MAX"])),
            _ => format!("{}{ty}", self.number(ty)),
        };
        if text.starts_with('-') {
            format!("({text})")
        } else {
            text
        }
    }
}
