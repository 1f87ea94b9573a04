//! Where a tile lies in memory, and the shared memory through which lanes exchange tiles.

use lanefold_ir::{
    Axis, BinaryOp, Builder, Collective, CollectiveOp, CompareOp, Exit, Id, Memory, MemoryId, Op,
    Scalar, Space, Team, TileType, Type, Value, Values,
};

use super::Expander;

/// A tile's place in a matrix in memory.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub memory: MemoryId,
    /// The index of the matrix's first element.
    pub first: Value,
    /// The matrix's extents, unless it is scratch memory, which fits its tile and is aligned.
    pub extents: Option<[Value; 2]>,
    pub strides: [Value; 2],
    /// The row and the column where the tile starts.
    pub at: [Value; 2],
}

impl Window {
    /// Takes the operands of a load or a store.
    pub fn new(memory: MemoryId, operands: &[Value]) -> Self {
        let pair = |at: usize| [operands[at], operands[at + 1]];
        Self {
            memory,
            first: operands[0],
            extents: Some(pair(1)),
            strides: pair(3),
            at: pair(5),
        }
    }

    /// The window that starts so many rows and columns further on. The sums wrap.
    pub fn moved(self, b: &mut Builder<'_>, by: [Value; 2]) -> Self {
        let at = [0, 1].map(|axis| b.binary(BinaryOp::Add, self.at[axis], by[axis]));
        Self { at, ..self }
    }

    /// The index in memory of the element where it starts.
    pub fn index(self, b: &mut Builder<'_>) -> Value {
        (0..2).fold(self.first, |index, axis| {
            let step = b.binary(BinaryOp::Mul, self.at[axis], self.strides[axis]);
            b.binary(BinaryOp::Add, index, step)
        })
    }

    /// Whether so many rows and columns from its start lie in the matrix.
    pub fn holds(self, b: &mut Builder<'_>, shape: [u32; 2]) -> Value {
        let Some(extents) = self.extents else {
            return b.bool(true);
        };
        // Each is a guard, which the bounds proof can decide.
        let [rows, columns] = [0, 1].map(|axis| {
            let more = u64::from(shape[axis]) - 1;
            let extent = b.binary_with(BinaryOp::Max, extents[axis], more);
            let starts = b.binary_with(BinaryOp::Sub, extent, more);
            b.compare(CompareOp::Lt, self.at[axis], starts)
        });
        b.binary(BinaryOp::And, rows, columns)
    }

    /// The element where it starts, or zero.
    pub fn read(self, b: &mut Builder<'_>, ty: Scalar) -> Value {
        let (is_inside, zero) = (self.holds(b, [1, 1]), b.constant(ty, 0));
        let load = |b: &mut Builder<'_>| {
            let index = self.index(b);
            Exit::Yield(Values::from_slice(&[b.load(ty, self.memory, index)]))
        };
        b.if_else(is_inside, load, |_| {
            Exit::Yield(Values::from_slice(&[zero]))
        })[0]
    }

    /// Sets the element where it starts, if there is one.
    pub fn write(self, b: &mut Builder<'_>, element: Value) {
        let is_inside = self.holds(b, [1, 1]);
        b.when(is_inside, |b| {
            let index = self.index(b);
            b.store(self.memory, index, element);
        });
    }
}

/// Appends a collective of the subgroup.
pub(super) fn among_lanes(b: &mut Builder<'_>, results: &[Scalar], op: CollectiveOp) -> Values {
    let results: Vec<Type> = results.iter().map(|&ty| ty.into()).collect();
    b.push(
        &results,
        Op::Collective(Box::new(Collective {
            team: Team::Subgroup,
            op,
        })),
    )
}

/// Appends `write`, which fills scratch memory, after every lane's earlier reads and before its later ones.
pub(super) fn fenced(b: &mut Builder<'_>, write: impl FnOnce(&mut Builder<'_>)) {
    among_lanes(b, &[], CollectiveOp::Barrier);
    write(b);
    among_lanes(b, &[], CollectiveOp::Barrier);
}

impl Expander<'_> {
    /// Appends to the start of the kernel.
    pub(super) fn at_start<T>(
        &mut self,
        b: &mut Builder<'_>,
        build: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        std::mem::swap(&mut b.insts, &mut self.prologue);
        let built = build(b);
        std::mem::swap(&mut b.insts, &mut self.prologue);
        built
    }

    /// The subgroup's room for some row-major tiles of one element type, until the next call.
    pub(super) fn scratch<const N: usize>(
        &mut self,
        b: &mut Builder<'_>,
        tiles: [TileType; N],
    ) -> [Window; N] {
        let (element, width) = (tiles[0].element.scalar(), self.width);
        let each: u64 = tiles.iter().map(|tile| tile.size()).sum();
        let memory = self
            .scratches
            .get(&(element, each))
            .copied()
            .unwrap_or_else(|| {
                let memory = b.function.add_memory(Memory {
                    name: "tile scratch".to_owned(),
                    space: Space::Shared {
                        element,
                        len: None,
                        zeroed: false,
                    },
                });
                self.at_start(b, |b| {
                    let items = b.id(Id::LocalRange(Axis::Linear));
                    let subgroups = b.binary_with(BinaryOp::Div, items, width);
                    let len = b.binary_with(BinaryOp::Mul, subgroups, each);
                    b.effect(Op::Allocate { memory, len });
                });
                self.scratches.insert((element, each), memory);
                memory
            });
        let mut next = b.binary_with(BinaryOp::Mul, self.subgroup, each);
        tiles.map(|tile| {
            let first = next;
            next = b.binary_with(BinaryOp::Add, first, tile.size());
            let [stride, one, zero] =
                [tile.columns.into(), 1, 0].map(|n| b.constant(Scalar::U64, n));
            Window {
                memory,
                first,
                extents: None,
                strides: [stride, one],
                at: [zero; 2],
            }
        })
    }
}
