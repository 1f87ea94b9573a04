//! A function: its tables, the handles into them, and its body.

use std::sync::Arc;

use crate::message::Site;
use crate::{Block, Exit, Location, MatrixArray, Memory, Scalar, Table, Type};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $(=> $table:ident: $entry:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in its table.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(impl std::ops::Index<$name> for Function {
            type Output = $entry;

            fn index(&self, handle: $name) -> &$entry {
                &self.$table[handle.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Function {
            fn index_mut(&mut self, handle: $name) -> &mut $entry {
                &mut self.$table[handle.index()]
            }
        })?
    )*};
}

handles! {
    /// An SSA value. It is visible in the rest of its block, and in the blocks nested there.
    Value => values: ValueInfo;
    /// A mutable variable of one item, zero until set. SSA construction turns all into values.
    Var => vars: ValueInfo;
    /// A scalar that the host passes to a kernel.
    ParamId => params: Param;
    /// A region of memory.
    MemoryId => memories: Memory;
    /// An array of cooperative matrices.
    MatrixId => matrices: MatrixArray;
    /// A place in the source that can panic or print.
    SiteId => sites: Site;
    /// The name of one loop or scope, for `Break` and `Continue`.
    Label;
}

/// What is known of a value or variable.
#[derive(Clone, Debug)]
pub struct ValueInfo {
    /// The type.
    pub ty: Type,
    /// The name in the Rust source, for people who read the output.
    pub name: Option<Arc<str>>,
}

/// A scalar that the host passes to a kernel.
#[derive(Clone, Debug)]
pub struct Param {
    /// The name in the Rust source, such as `x.len`.
    pub name: String,
    /// The type.
    pub ty: Scalar,
    /// Where it comes from.
    pub role: Role,
}

/// Where a parameter comes from. `Extent` and `Stride` are only hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An argument passed by value, or something that the planner adds.
    Value,
    /// A `#[specialize]` argument: its value is compiled in.
    Specialized,
    /// A slice's length, or a view's extent along one axis.
    Extent,
    /// A view's stride along one axis, in elements.
    Stride,
    /// Always 0. Workarounds hide values from a driver with it.
    Zero,
}

/// Which index of a range is the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum IndexOrder {
    /// The last.
    #[default]
    RowMajor,
    /// The first.
    ColumnMajor,
}

/// The most dimensions that a range may have.
pub const MAX_RANK: usize = 8;

impl IndexOrder {
    /// The indices of a range of this rank, from the fastest to the slowest.
    pub fn fastest_first(self, rank: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..rank).map(move |place| match self {
            Self::RowMajor => rank - 1 - place,
            Self::ColumnMajor => place,
        })
    }
}

/// What a kernel asks of its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// The rank of the range, if the kernel asks for ids by axis.
    pub rank: Option<usize>,
    /// Which index is the fastest.
    pub order: IndexOrder,
    /// The group size that the kernel fixes, by index.
    pub group: Option<Vec<usize>>,
    /// The subgroup width that the kernel fixes.
    pub subgroup_size: Option<u32>,
    /// The largest chunk that the kernel makes, or 0. The subgroup width is at least this.
    pub largest_chunk: u32,
    /// Whether it uses tiles, which need every subgroup to be full.
    pub has_tiles: bool,
    /// Whether floats may be fused and reordered.
    pub fast_math: bool,
}

impl Attributes {
    /// The subgroup width that the kernel sees on a device that prefers `preferred`.
    pub fn subgroup_width(&self, preferred: u32) -> u32 {
        (self.subgroup_size).unwrap_or(preferred.max(self.largest_chunk))
    }
}

/// A kernel, or a routine to inline into one.
///
/// A kernel reads `params`, and its body ends in [`Exit::Return`]. A routine takes the parameters
/// of its body, which ends in [`Exit::Yield`].
#[derive(Clone, Debug)]
pub struct Function {
    /// The name in the Rust source.
    pub name: String,
    /// Where it is defined.
    pub location: Location,
    /// What it asks of its launches.
    pub attributes: Attributes,
    /// The scalars from the host, in the order in which a call binds them.
    pub params: Vec<Param>,
    /// All the memory that it can reach.
    pub memories: Vec<Memory>,
    /// Its arrays of cooperative matrices.
    pub matrices: Vec<MatrixArray>,
    /// The constant tables that have been moved to buffers.
    pub tables: Vec<Table>,
    /// The messages of its checks and prints. Passes only append, so ids hold in every variant.
    pub sites: Vec<Site>,
    /// Its variables.
    pub vars: Vec<ValueInfo>,
    /// Its values, including those that passes have dropped.
    pub values: Vec<ValueInfo>,
    /// How many labels have been handed out.
    pub labels: u32,
    /// How many inexact float functions of constants the host has computed. A device may round those otherwise.
    pub folded_functions: u32,
    /// The code.
    pub body: Block,
}

impl Function {
    /// A kernel that does nothing.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            location: Location::UNKNOWN,
            attributes: Attributes::default(),
            params: Vec::new(),
            memories: Vec::new(),
            matrices: Vec::new(),
            tables: Vec::new(),
            sites: Vec::new(),
            vars: Vec::new(),
            values: Vec::new(),
            labels: 0,
            folded_functions: 0,
            body: Block::empty(Exit::Return),
        }
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self[value].ty
    }

    /// The type of a value that is used as a number or a `bool`.
    pub fn scalar(&self, value: Value) -> Scalar {
        self.ty(value).scalar()
    }

    /// A fresh value, which the caller defines.
    pub fn add_value(&mut self, ty: impl Into<Type>) -> Value {
        let ty = ty.into();
        Value(push(&mut self.values, ValueInfo { ty, name: None }))
    }

    /// A fresh variable.
    pub fn add_var(&mut self, ty: impl Into<Type>) -> Var {
        let ty = ty.into();
        Var(push(&mut self.vars, ValueInfo { ty, name: None }))
    }

    /// Appends a parameter.
    pub fn add_param(&mut self, name: impl Into<String>, ty: Scalar, role: Role) -> ParamId {
        let name: String = name.into();
        ParamId(push(&mut self.params, Param { name, ty, role }))
    }

    /// Appends a memory.
    pub fn add_memory(&mut self, memory: Memory) -> MemoryId {
        MemoryId(push(&mut self.memories, memory))
    }

    /// Appends an array of cooperative matrices.
    pub fn add_matrices(&mut self, array: MatrixArray) -> MatrixId {
        MatrixId(push(&mut self.matrices, array))
    }

    /// Appends a site.
    pub fn add_site(&mut self, site: Site) -> SiteId {
        SiteId(push(&mut self.sites, site))
    }

    /// A fresh label.
    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Moves the body out, so that a pass can rewrite it while it adds to the tables.
    pub fn take_body(&mut self) -> Block {
        std::mem::replace(&mut self.body, Block::empty(Exit::Return))
    }
}

fn push<T>(table: &mut Vec<T>, entry: T) -> u32 {
    table.push(entry);
    (table.len() - 1) as u32
}
