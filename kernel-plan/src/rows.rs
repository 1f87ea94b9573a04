//! Chooses when a kernel that splits its one id into rows runs over two dimensions instead.

use std::sync::Arc;

use lanefold_ir::Value;
use lanefold_passes::launch::{self, Items};
use smallvec::smallvec;

use crate::context::PlanContext;
use crate::{Pass, PlanError, Shape, pipeline};

/// The fewest rows and columns that fill a tile.
const FEWEST: u64 = 32;

/// A kernel's form over two dimensions.
#[derive(Debug)]
pub(crate) struct RowForm {
    /// The value of the original kernel that is the length of a row.
    width: Value,
    context: Arc<PlanContext>,
}

impl RowForm {
    pub fn of(flat: &PlanContext) -> Result<Option<Self>, PlanError> {
        let is_free = flat.passes.has(Pass::Delinearize) && !flat.properties.sees_groups;
        let rows = is_free.then(|| launch::delinearize(&flat.kernel, &flat.properties.key));
        let Some((width, mut kernel)) = rows.flatten() else {
            return Ok(None);
        };
        pipeline::optimize(&mut kernel, flat.passes)?;
        let mut context = PlanContext::new(kernel, Arc::clone(&flat.profile), flat.passes);
        context.properties.key.clone_from(&flat.properties.key);
        let context = Arc::new(context);
        Ok(Some(Self { width, context }))
    }

    /// The kernel and the range to plan, if the launch is a large one of whole rows.
    pub fn for_launch(
        &self,
        flat: &PlanContext,
        shape: &Shape,
        params: &[Option<u64>],
    ) -> Option<(Arc<PlanContext>, Shape)> {
        let is_plain = shape.start[..] == [0] && shape.group.is_none() && shape.mapping.is_none();
        if !is_plain || !flat.is_filled_by(shape.items) || shape.items > i32::MAX as u64 {
            return None;
        }
        let items = Items {
            start: &shape.start,
            extents: &shape.extents,
            group: &[1],
            order: flat.kernel.attributes.order,
            params,
        };
        let width = launch::uniform_values(&flat.kernel, items).remove(&self.width)?;
        let width = u64::try_from(width.to_int())
            .ok()
            .filter(|&it| it >= FEWEST)?;
        let rows = Shape {
            start: smallvec![0, 0],
            extents: smallvec![shape.items / width, width],
            ..shape.clone()
        };
        (shape.items.is_multiple_of(width) && rows.extents[0] >= FEWEST)
            .then(|| (Arc::clone(&self.context), rows))
    }
}
