//! Matrices that a subgroup holds together, in two forms.
//!
//! The front end makes [`TileOp`]s, in which a `U32` value, its *handle*, stands for a tile. Handles
//! pass through branches, loops and private arrays as any number does, and nothing computes with them.
//! One pass replaces them all with plain code, or with [`MatrixOp`]s on a driver's cooperative
//! matrices. Those live in the function's [`MatrixArray`]s and never in values, so no later pass
//! has to know of them.

use crate::{IndexOrder, MatrixId, MemoryId, Scalar};

/// What a tile holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Element {
    F16,
    Bf16,
    Number(Scalar),
}

impl Element {
    /// The type that has its bits, in values and in memory.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::F16 | Self::Bf16 => Scalar::U16,
            Self::Number(scalar) => scalar,
        }
    }
}

/// The element and the shape of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct TileType {
    pub element: Element,
    pub rows: u32,
    pub columns: u32,
}

impl TileType {
    /// The types of `a`, `b` and `c` in `a b + c`, where `a` is `m` by `k` and `b` is `k` by `n`.
    pub fn of_product(factor: Element, sum: Element, [m, k, n]: [u32; 3]) -> [Self; 3] {
        [(factor, m, k), (factor, k, n), (sum, m, n)].map(|(element, rows, columns)| Self {
            element,
            rows,
            columns,
        })
    }

    /// How many elements it has.
    pub const fn size(self) -> u64 {
        self.rows as u64 * self.columns as u64
    }
}

/// An operation on tiles. All but `Get` and `Set` fail unless every lane takes part, with the same operands.
///
/// A *window* is seven `U64`s: the index of a matrix's first element in its memory, and then in
/// pairs the matrix's extents, its strides, and the row and column where the tile starts. Elements of
/// the tile that lie outside the matrix are zero to a load, and a store skips them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileOp {
    /// Takes an element, and gives a tile full of it.
    Splat(TileType),
    /// Takes a window, and gives a tile.
    Load(TileType, MemoryId),
    /// Takes a tile and a window.
    Store(TileType, MemoryId),
    /// Takes `a`, `b` and `c` of these types, and gives `a b + c`.
    MulAdd([TileType; 3]),
    /// Takes a tile and gives an equal one, which may be held in another way.
    Copy(TileType),
    /// Takes a tile and a `U64` `k`, and gives element `k * W + lane` in row-major order.
    Get(TileType),
    /// Takes the same and a value, and changes that element. The tile is the result of a `Splat`, and
    /// has no other use before its last `Set`.
    Set(TileType),
}

impl TileOp {
    /// The types of the tiles that it takes, which are its first operands.
    pub fn inputs(&self) -> &[TileType] {
        match self {
            Self::Splat(_) | Self::Load(..) => &[],
            Self::MulAdd(types) => types,
            Self::Store(ty, _) | Self::Copy(ty) | Self::Get(ty) | Self::Set(ty) => {
                std::slice::from_ref(ty)
            }
        }
    }

    /// The type of its result, if that is a tile.
    pub const fn output(self) -> Option<TileType> {
        match self {
            Self::Splat(ty) | Self::Load(ty, _) | Self::Copy(ty) | Self::MulAdd([_, _, ty]) => {
                Some(ty)
            }
            Self::Store(..) | Self::Get(_) | Self::Set(_) => None,
        }
    }
}

/// Which operand of a product a cooperative matrix can be. Each has its own layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum MatrixUse {
    A,
    B,
    Accumulator,
}

/// Some cooperative matrices that each subgroup has. They must be written before they are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct MatrixArray {
    pub ty: TileType,
    pub used_as: MatrixUse,
    pub len: u64,
}

/// An instruction on cooperative matrices. Its first operands are an index into each array that it
/// names. All but `Copy` need every lane, with the same operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOp {
    /// Also takes an element.
    Splat(MatrixId),
    /// Copies the caller's part of the second to the first.
    Copy([MatrixId; 2]),
    /// Also takes the index of the first element, and the stride between rows, or between columns in
    /// column-major order. Both are multiples of [`MATRIX_ALIGNMENT`], or of a shorter row's or column's size.
    /// They count the elements of a shared memory, which may be wider than the matrix's.
    Load(MatrixId, MemoryId, IndexOrder),
    /// Has the operands of `Load`.
    Store(MatrixId, MemoryId, IndexOrder),
    /// Sets the first to `a b + c`, which are the others.
    MulAdd([MatrixId; 4]),
    /// Gives whether a buffer's address is a multiple of [`MATRIX_ALIGNMENT`]. Each variant has the answer compiled in.
    IsAligned(MemoryId),
}

/// The bytes to which a driver needs the rows of a matrix in memory aligned.
pub const MATRIX_ALIGNMENT: u64 = 16;

impl MatrixOp {
    /// The arrays that it names.
    pub fn arrays(&self) -> &[MatrixId] {
        match self {
            Self::Splat(id) | Self::Load(id, ..) | Self::Store(id, ..) => std::slice::from_ref(id),
            Self::Copy(ids) => ids,
            Self::MulAdd(ids) => ids,
            Self::IsAligned(_) => &[],
        }
    }
}
