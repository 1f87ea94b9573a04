//! The types of values, and constants of those types.

/// The type of a value or a variable.
///
/// A pass that only moves values, as through a branch's results or a loop's parameters, works with
/// this. One that computes with them asks for [`Function::scalar`](crate::Function::scalar). A new
/// kind of number, such as a 16-bit float, is a variant of [`Scalar`]. A value that is not one
/// number, such as a matrix tile, is a variant here, and the compiler then names each place that
/// must handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One number or `bool`.
    Scalar(Scalar),
}

impl Type {
    /// The scalar that it is.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) => scalar,
        }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(out),
        }
    }
}

/// A number or a `bool`: what arithmetic works on, and what memory and parameters hold. `usize` and
/// `isize` are the 64-bit integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 11] = [
        Self::Bool,
        Self::U8,
        Self::U16,
        Self::U32,
        Self::U64,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::F32,
        Self::F64,
    ];

    /// The width in bits, which is 1 for `Bool`.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The bits that a value of this type may have set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an unsigned integer.
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is an integer, which `Bool` is not.
    pub const fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The unsigned integer of the same size in memory.
    pub const fn unsigned(self) -> Self {
        match self.bytes() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The least and the greatest value of an integer type or `Bool`.
    pub const fn range(self) -> (i128, i128) {
        let max = self.mask() as i128;
        if self.is_signed() {
            (-(max / 2) - 1, max / 2)
        } else {
            (0, max)
        }
    }

    /// The type's name in Rust.
    pub const fn name(self) -> &'static str {
        [
            "bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64",
        ][self as usize]
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

/// A value known at compile time. Equality compares bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// The type.
    pub ty: Scalar,
    /// The representation, zero-extended for every type.
    pub bits: u64,
}

impl Constant {
    /// The constant with the low bits of `bits`.
    pub const fn new(ty: Scalar, bits: u64) -> Self {
        Self {
            ty,
            bits: bits & ty.mask(),
        }
    }

    /// A `Bool`.
    pub const fn bool(value: bool) -> Self {
        Self::new(Scalar::Bool, value as u64)
    }

    /// The nearest value of the float type `ty`.
    pub const fn float(ty: Scalar, value: f64) -> Self {
        match ty {
            Scalar::F32 => Self::new(ty, (value as f32).to_bits() as u64),
            _ => Self::new(ty, value.to_bits()),
        }
    }

    /// The number that an integer or `Bool` stands for.
    pub const fn to_int(self) -> i128 {
        let unused = 64 - self.ty.bits();
        if self.ty.is_signed() {
            (((self.bits << unused) as i64) >> unused) as i128
        } else {
            self.bits as i128
        }
    }

    /// The number that a float stands for.
    pub const fn to_float(self) -> f64 {
        match self.ty {
            Scalar::F32 => f32::from_bits(self.bits as u32) as f64,
            _ => f64::from_bits(self.bits),
        }
    }
}

/// As Rust's `{:?}` writes the value.
impl std::fmt::Display for Constant {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.ty {
            Scalar::Bool => write!(out, "{}", self.bits != 0),
            Scalar::F32 => write!(out, "{:?}", self.to_float() as f32),
            Scalar::F64 => write!(out, "{:?}", self.to_float()),
            _ => write!(out, "{}", self.to_int()),
        }
    }
}
