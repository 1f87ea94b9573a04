//! Views: their extents, their elements and their layers.

use lanefold_ir::{BinaryOp, CompareOp, Value};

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
