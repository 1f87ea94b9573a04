//! The ASCII methods of `u8` and `char`, and the bytes of a string.

use std::str::Bytes;

use super::retyped;
use crate::device;
use crate::lower::{Datum, Flow, Lowering, Place, Val};

/// The bit that ASCII's lower case has and its upper case lacks.
const LOWER: u8 = 0x20;

#[device]
fn within<T: Copy + Into<u32>>(character: &T, first: u8, last: u8) -> bool {
    let code: u32 = (*character).into();
    code.wrapping_sub(first as u32) <= (last - first) as u32
}

/// `character`, in the other case if `flips`.
#[device]
fn flipped<T: Copy + Into<u32> + From<u8>>(character: &T, flips: bool) -> T {
    let code: u32 = (*character).into();
    if flips {
        T::from(code as u8 ^ LOWER)
    } else {
        *character
    }
}

/// The companion functions of the methods that `u8` and `char` share.
#[device(foreign)]
pub trait Ascii: Copy + PartialEq + Into<u32> + From<u8> {
    fn is_ascii(&self) -> bool {
        within(self, 0, 127)
    }

    fn is_ascii_digit(&self) -> bool {
        within(self, b'0', b'9')
    }

    fn is_ascii_lowercase(&self) -> bool {
        within(self, b'a', b'z')
    }

    fn is_ascii_uppercase(&self) -> bool {
        within(self, b'A', b'Z')
    }

    fn is_ascii_alphabetic(&self) -> bool {
        self.is_ascii_lowercase() | self.is_ascii_uppercase()
    }

    fn is_ascii_alphanumeric(&self) -> bool {
        self.is_ascii_alphabetic() | self.is_ascii_digit()
    }

    fn is_ascii_hexdigit(&self) -> bool {
        self.is_ascii_digit() | within(self, b'a', b'f') | within(self, b'A', b'F')
    }

    fn is_ascii_graphic(&self) -> bool {
        within(self, b'!', b'~')
    }

    fn is_ascii_punctuation(&self) -> bool {
        self.is_ascii_graphic() & !self.is_ascii_alphanumeric()
    }

    fn is_ascii_control(&self) -> bool {
        self.is_ascii() & !within(self, b' ', b'~')
    }

    fn is_ascii_whitespace(&self) -> bool {
        matches!(Into::<u32>::into(*self), 9 | 10 | 12 | 13 | 32)
    }

    fn to_ascii_lowercase(&self) -> Self {
        flipped(self, self.is_ascii_uppercase())
    }

    fn to_ascii_uppercase(&self) -> Self {
        flipped(self, self.is_ascii_lowercase())
    }

    fn eq_ignore_ascii_case(&self, other: &Self) -> bool {
        self.to_ascii_lowercase() == other.to_ascii_lowercase()
    }
}

impl Ascii for u8 {}
impl Ascii for char {}

/// The `char` with a code that is valid.
#[device]
#[intrinsic(|cx, args| cx.convert(<char as crate::DeviceType>::__TYPE, &args[0]))]
fn character(_code: u32) -> char {
    unreachable!("only companions call it")
}

#[device(foreign = CharMethods)]
impl char {
    fn from_u32(code: u32) -> Option<char> {
        matches!(code, 0..0xD800 | 0xE000..0x11_0000).then_some(character(code))
    }

    fn from_digit(digit: u32, radix: u32) -> Option<char> {
        assert!(radix <= 36, "from_digit: radix is too high (maximum 36)");
        let zero = if digit < 10 { b'0' } else { b'a' - 10 };
        (digit < radix).then_some(character(zero as u32 + digit))
    }

    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!(
            matches!(radix, 2..=36),
            "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive"
        );
        let zero = if self.is_ascii_digit() {
            b'0'
        } else {
            b'a' - 10
        };
        let digit = self.to_ascii_lowercase() as u32 - zero as u32;
        (self.is_ascii_alphanumeric() & (digit < radix)).then_some(digit)
    }

    fn is_digit(self, radix: u32) -> bool {
        self.to_digit(radix).is_some()
    }
}

#[device(foreign = StrMethods)]
impl str {
    #[intrinsic(as_bytes)]
    fn as_bytes(&self) -> &[u8] {}

    fn bytes(&self) -> Bytes<'_> {
        retyped(self.as_bytes().iter().copied())
    }

    fn len(&self) -> usize {
        self.as_bytes().len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

fn as_bytes(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let string = cx.target(&args[0])?;
    cx.each_text(&string, |cx, text| {
        let bytes = Datum::Array(text.as_bytes().iter().map(Datum::of).collect());
        Val::reference(Place::of(cx.emit(&bytes)))
    })
}
