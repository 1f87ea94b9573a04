//! Views: their extents, their elements and their layers.

use lanefold_ir::{BinaryOp, CompareOp, MemoryId, Space, Value};

use super::access::{Structure, reachable};
use super::value::Address;
use super::{Flow, Lowering, Place, Val};

impl Lowering<'_> {
    /// A view's extents.
    pub(crate) fn extents(&mut self, place: &Place) -> Flow<Vec<Value>> {
        let extents = self.each_option(place, &mut |cx, place| match place {
            Place::View(_, axes) => Ok(Val::tuple(
                axes[..axes.len() / 2].iter().copied().map(Val::Scalar),
            )),
            _ => Err(cx.unexpected("a view")),
        })?;
        let Val::Record(_, extents) = extents else {
            unreachable!("each option gives a tuple");
        };
        extents.iter().map(|extent| self.scalar(extent)).collect()
    }

    pub(crate) fn view_element(&mut self, place: &Place, index: &Val) -> Flow<Place> {
        let extents = self.extents(place)?;
        let mut indices = Vec::new();
        for (index, extent) in self
            .elements(&Place::of(index.clone()), extents.len())?
            .iter()
            .zip(extents)
        {
            let index = self.scalar(index)?;
            self.check_index(index, extent)?;
            indices.push(index);
        }
        self.map_options(place, &mut |cx, place| {
            let Place::View(address, axes) = place else {
                return Err(cx.unexpected("a view"));
            };
            let mut offset = cx.usize(0);
            for (&index, &stride) in indices.iter().zip(&axes[indices.len()..]) {
                let step = cx.binary(BinaryOp::Mul, index, stride);
                offset = cx.binary(BinaryOp::Add, offset, step);
            }
            cx.element_at(*address, offset).map(Place::At)
        })
    }

    /// The view of the elements at `index` along `axis`.
    pub(crate) fn view_layer(&mut self, place: &Place, axis: Value, index: Value) -> Flow<Place> {
        let extents = self.extents(place)?;
        let rank = extents.len();
        let exists = self.compare_with(CompareOp::Lt, axis, rank as u64);
        let message = format!("there is no axis {{}} in a view of rank {rank}");
        self.check_with(exists, &message, &[axis])?;
        let extent = self.along(&extents, axis);
        self.check_index(index, extent)?;
        self.map_options(place, &mut |cx, place| {
            let Place::View(address, axes) = place else {
                return Err(cx.unexpected("a view"));
            };
            let stride = cx.along(&axes[rank..], axis);
            let offset = cx.binary(BinaryOp::Mul, index, stride);
            let first = Address {
                index: cx.element_at(*address, offset)?.index,
                ..*address
            };
            let mut others = Vec::new();
            for list in axes.chunks(rank) {
                for (position, pair) in list.windows(2).enumerate() {
                    let is_before = cx.compare_with(CompareOp::Gt, axis, position as u64);
                    others.push(cx.select(is_before, pair[0], pair[1]));
                }
            }
            Ok(Place::View(first, others.into()))
        })
    }

    /// Runs `access` on the memory of the matrix that `reference` refers to, and on the index of its first
    /// number, its extents and its strides. It is a view, or else has rows of so many `columns`.
    pub(crate) fn with_matrix(
        &mut self,
        reference: &Val,
        columns: Option<usize>,
        mut access: impl FnMut(&mut Self, MemoryId, [Value; 5]) -> Flow<Val>,
    ) -> Flow<Val> {
        const ELSEWHERE: &str = "a `Tile`'s matrix must be in a buffer or in shared memory, and its arrays cannot be empty";
        let place = self.target(reference)?;
        self.each_option(&place, &mut |cx, place| {
            let (zero, one) = (cx.usize(0), cx.usize(1));
            let (mut first, axes) = match (place, columns) {
                (Place::View(address, axes), _) => (
                    Place::At(cx.element_at(*address, zero)?),
                    [0, 1, 2, 3].map(|k| axes[k]),
                ),
                (_, Some(columns)) => {
                    let (rows, columns) = (cx.len(place)?, cx.usize(columns));
                    let first = cx
                        .element(place, zero)
                        .and_then(|row| cx.element(&row, zero));
                    let first = reachable(first)?.ok_or_else(|| cx.error(ELSEWHERE))?;
                    (first, [rows, columns, columns, one])
                }
                _ => return Err(cx.unexpected("a view")),
            };
            // A 16-bit float is a struct of its bits.
            if let Structure::Record(..) = cx.outline(&first)? {
                first = cx.project(&first, 0, 0)?;
            }
            cx.with_address(
                &Val::reference(first),
                ELSEWHERE,
                |cx, memory, index| match cx.b.function[memory].space {
                    Space::Global { .. } | Space::Shared { .. } => {
                        access(cx, memory, [index, axes[0], axes[1], axes[2], axes[3]])
                    }
                    _ => Err(cx.error(ELSEWHERE)),
                },
            )
        })
    }

    /// The one of `numbers` that belongs to `axis`, which exists.
    fn along(&mut self, numbers: &[Value], axis: Value) -> Value {
        let mut found = numbers[0];
        for (position, &number) in numbers.iter().enumerate().skip(1) {
            let is_it = self.compare_with(CompareOp::Eq, axis, position as u64);
            found = self.select(is_it, number, found);
        }
        found
    }
}
