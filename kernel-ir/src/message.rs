//! The text of panics and prints. A device reports a site and bits, and the host writes the words.

use std::fmt::{Binary, Debug, Display, LowerExp, LowerHex, Octal};

use crate::{Constant, Location, Scalar};

/// A place in the source that can panic or print.
#[derive(Clone, Debug)]
pub struct Site {
    /// Where it is.
    pub location: Location,
    /// What it says.
    pub pieces: Vec<Piece>,
    /// The argument that holds the linear id to report, where one item runs several of a reduction's.
    pub item: Option<usize>,
    /// Whether it prints to standard error.
    pub is_stderr: bool,
}

/// A part of a message. An `index` is that of an argument of the instruction.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Piece {
    /// Fixed text.
    Text(String),
    /// An argument, as `{:?}` writes it.
    Arg { index: usize, ty: Scalar },
    /// An argument, as a format string asks for it.
    Styled {
        index: usize,
        ty: Scalar,
        style: Style,
    },
    /// An integer of 128 bits, whose high and low word are two arguments.
    Wide {
        words: [usize; 2],
        is_signed: bool,
        style: Style,
    },
    /// The option that an argument selects.
    Choice {
        index: usize,
        options: Vec<Vec<Piece>>,
    },
}

impl Site {
    /// A site with a fixed message.
    pub fn text(location: Location, text: impl Into<String>) -> Self {
        Self {
            location,
            pieces: vec![Piece::Text(text.into())],
            item: None,
            is_stderr: false,
        }
    }

    /// The message, given the bits of each argument.
    pub fn render(&self, args: &[u64]) -> String {
        render(&self.pieces, args)
    }
}

fn render(pieces: &[Piece], args: &[u64]) -> String {
    let each = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Arg { index, ty } => Constant::new(*ty, args[*index]).to_string(),
        Piece::Styled { index, ty, style } => style.value(Constant::new(*ty, args[*index])),
        Piece::Wide {
            words,
            is_signed,
            style,
        } => {
            let bits = u128::from(args[words[0]]) << 64 | u128::from(args[words[1]]);
            style.number(style.radix(bits).unwrap_or_else(|| match is_signed {
                true => style.decimal(bits as i128),
                false => style.decimal(bits),
            }))
        }
        Piece::Choice { index, options } => options
            .get(args[*index] as u32 as usize)
            .map_or_else(|| "?".to_owned(), |option| render(option, args)),
    };
    pieces.iter().map(each).collect()
}

/// What follows the colon in a format string's braces.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// The type that an integer's bits stand for: `char`, `f16` or `bf16`.
    pub encoding: Option<&'static str>,
    fill: Option<char>,
    align: Option<char>,
    plus: bool,
    alternate: bool,
    zeros: bool,
    width: usize,
    precision: Option<usize>,
    /// One of `?xXobeE`.
    kind: Option<char>,
}

impl Style {
    /// The style, unless it has a part that is not known until run time, or is `#?`.
    pub fn parse(mut spec: &str) -> Option<Self> {
        let mut style = Self::default();
        let is_align = |c: &char| "<^>".contains(*c);
        if let Some(align) = spec.chars().nth(1).filter(is_align) {
            (style.fill, style.align) = (spec.chars().next(), Some(align));
        } else {
            style.align = spec.chars().next().filter(is_align);
        }
        spec = &spec[style
            .fill
            .into_iter()
            .chain(style.align)
            .map(char::len_utf8)
            .sum::<usize>()..];
        let mut eat = |flag: char| spec.strip_prefix(flag).map(|rest| spec = rest).is_some();
        (style.plus, style.alternate, style.zeros) = (eat('+'), eat('#'), eat('0'));
        let numbers = spec.trim_end_matches(['?', 'x', 'X', 'o', 'b', 'e', 'E']);
        style.kind = spec[numbers.len()..].chars().next();
        let (width, precision) = numbers
            .split_once('.')
            .map_or((numbers, None), |(a, b)| (a, Some(b)));
        style.width = if width.is_empty() {
            0
        } else {
            width.parse().ok()?
        };
        style.precision = precision.map(str::parse).transpose().ok()?;
        (!(style.alternate && spec.ends_with('?'))).then_some(style)
    }

    /// A string in this style.
    pub fn text(&self, text: &str) -> String {
        match self.kind {
            Some('?') => format!("{text:?}"),
            _ => self.pad(
                text.chars()
                    .take(self.precision.unwrap_or(usize::MAX))
                    .collect(),
                '<',
            ),
        }
    }

    fn value(&self, value: Constant) -> String {
        let bits = value.bits as u32;
        let digits: String = match (self.encoding, value.ty) {
            (Some("char"), _) => {
                let c = char::from_u32(bits).unwrap_or(char::REPLACEMENT_CHARACTER);
                return match self.kind {
                    Some('?') => format!("{c:?}"),
                    _ => self.text(&c.to_string()),
                };
            }
            (_, Scalar::Bool) => return self.pad(value.to_string(), '<'),
            (Some("f16"), _) => self.decimal(widen_f16(bits)),
            (Some(_), _) => self.decimal(f32::from_bits(bits << 16)),
            (_, Scalar::F32) => self.decimal(f32::from_bits(bits)),
            (_, Scalar::F64) => self.decimal(value.to_float()),
            _ => self
                .radix(value.bits)
                .unwrap_or_else(|| self.decimal(value.to_int())),
        };
        self.number(digits)
    }

    /// Adds the sign, the prefix and the padding to a number.
    fn number(&self, digits: String) -> String {
        let (sign, digits): (&str, &str) = match digits.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None => (
                if self.plus && digits != "NaN" {
                    "+"
                } else {
                    ""
                },
                &digits,
            ),
        };
        let prefix = match self.kind {
            Some(kind @ ('x' | 'X' | 'o' | 'b')) if self.alternate => {
                format!("{sign}0{}", kind.to_ascii_lowercase())
            }
            _ => sign.to_owned(),
        };
        match self.zeros {
            true => format!(
                "{prefix}{digits:0>0$}",
                self.width.saturating_sub(prefix.len())
            ),
            false => self.pad(prefix + digits, '>'),
        }
    }

    fn radix(&self, bits: impl LowerHex + Octal + Binary) -> Option<String> {
        Some(match self.kind? {
            'x' => format!("{bits:x}"),
            'X' => format!("{bits:x}").to_uppercase(),
            'o' => format!("{bits:o}"),
            'b' => format!("{bits:b}"),
            _ => return None,
        })
    }

    fn decimal(&self, number: impl Display + Debug + LowerExp) -> String {
        let text = match (self.kind, self.precision) {
            (Some('e' | 'E'), None) => format!("{number:e}"),
            (Some('e' | 'E'), Some(digits)) => format!("{number:.digits$e}"),
            (_, Some(digits)) => format!("{number:.digits$}"),
            (Some(_), None) => format!("{number:?}"),
            (None, None) => format!("{number}"),
        };
        if self.kind == Some('E') {
            text.replace('e', "E")
        } else {
            text
        }
    }

    fn pad(&self, text: String, default: char) -> String {
        let missing = self.width.saturating_sub(text.chars().count());
        let before = match self.align.unwrap_or(default) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        let fill = |count: usize| self.fill.unwrap_or(' ').to_string().repeat(count);
        fill(before) + &text + &fill(missing - before)
    }
}

fn widen_f16(bits: u32) -> f32 {
    let magnitude = (bits & 0x7fff) << 13;
    let value = match bits & 0x7c00 {
        0x7c00 => f32::from_bits(magnitude | 0x7f80_0000),
        _ => f32::from_bits(magnitude) * 2f32.powi(112),
    };
    if bits & 0x8000 == 0 { value } else { -value }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! same_as_std {
        ($constant:expr, $value:expr, $($spec:literal)*) => {$(
            let style = Style::parse($spec).unwrap();
            assert_eq!(style.value($constant), format!(concat!("{:", $spec, "}"), $value));
        )*};
    }

    #[test]
    fn styles_write_what_std_writes() {
        same_as_std!(Constant::new(Scalar::I16, -42i64 as u64), -42i16,
            "" "?" "6" "<6" "*^7" "06" "x" "#X" "#020b" "o" "e" "+");
        same_as_std!(Constant::new(Scalar::U8, 7), 7u8, "+" "+04" "#06x" "é>3");
        for value in [1.0f32, -0.0, 1e-9, 1234.567, f32::NAN, f32::INFINITY] {
            same_as_std!(Constant::float(Scalar::F32, value.into()), value,
                "" "?" ".2" "9.3" "+.1?" "e" ".2E" "08.2");
        }
        same_as_std!(Constant::bool(true), true, "" "?" "6" ">6");
        assert_eq!(
            [0x3c00, 0xc100, 1].map(widen_f16),
            [1.0, -2.5, 2f32.powi(-24)]
        );
        assert!(Style::parse("1$").is_none() && Style::parse("#?").is_none());
    }
}
