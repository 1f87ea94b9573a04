//! Hands a call to the interpreter.

use std::error::Error;
use std::slice;

use lanefold_interpret::{self as interpret, BufferBytes, Hazard, ItemMessage, LaunchInputs};
use lanefold_ir::MAX_RANK;
use lanefold_ir::report::PRINT_BYTES;
use lanefold_ir::{Function, Location, MemoryId};
use lanefold_plan::{NdRange, PlanError, RaceCheck, Shape};

use super::{Checker, GROUP_ITEMS, SHARED_BYTES};
use crate::KernelFailure;
use crate::call::{BufferArgument, Call};
use crate::context::Line;

/// What a launch did, apart from writing memory.
pub(crate) struct RunReport {
    pub failure: Option<KernelFailure>,
    pub lines: Vec<Line>,
    pub dropped_lines: u64,
}

impl Checker {
    /// The group size. One that the launch leaves open shrinks until its shared memory fits.
    fn group(
        &self,
        kernel: &Function,
        shape: &Shape,
        scalars: &[u64],
    ) -> Result<Vec<u64>, PlanError> {
        let mut group = (shape.plain_group(&kernel.attributes, GROUP_ITEMS as u64)?).to_vec();
        let open = |(memory, location): (MemoryId, Location)| PlanError::SharedLength {
            name: kernel[memory].name.clone(),
            location,
        };
        loop {
            let needed = lanefold_passes::launch::shared_bytes(kernel, scalars, &group, self.width)
                .map_err(open)?;
            let limit = SHARED_BYTES;
            match group.iter_mut().max() {
                _ if needed <= limit => return Ok(group),
                Some(size) if *size > 1 && shape.group.is_none() => *size /= 2,
                _ => return Err(PlanError::SharedMemory { needed, limit }),
            }
        }
    }

    /// `range`, with the group size that it would run in.
    pub fn grouped(
        &self,
        kernel: &Function,
        range: &NdRange,
        scalars: &[u64],
    ) -> Result<NdRange, PlanError> {
        fn with<const N: usize>(range: NdRange, group: &[u64]) -> NdRange {
            range.group(std::array::from_fn::<usize, N, _>(|k| group[k] as usize))
        }
        const BY_RANK: [fn(NdRange, &[u64]) -> NdRange; MAX_RANK] = [
            with::<1>, with::<2>, with::<3>, with::<4>, with::<5>, with::<6>, with::<7>, with::<8>,
        ];
        let shape = Shape::new(range, &kernel.attributes)?;
        let group = self.group(kernel, &shape, scalars)?;
        Ok(BY_RANK[group.len() - 1](*range, &group))
    }

    /// Runs a launch to its end. It gives `None` for an empty range.
    pub fn run(
        &mut self,
        kernel: &Function,
        races: &RaceCheck,
        range: &NdRange,
        call: &Call<'_>,
    ) -> Result<Option<RunReport>, Box<dyn Error>> {
        let shape = Shape::new(range, &kernel.attributes)?;
        shape.check_tiles(
            &kernel.attributes,
            kernel.attributes.subgroup_width(self.width),
        )?;
        let group = self.group(kernel, &shape, &call.scalars)?;
        races.check(&shape, &group, self.width, &call.scalars)?;
        let items = interpret::LaunchShape::Range {
            offset: shape.start.to_vec(),
            extent: shape.extents.to_vec(),
            group,
        };
        if shape.items == 0 {
            return Ok(None);
        }
        let borrow = |argument: &BufferArgument| {
            let Some(bound) = &argument.memory else {
                return BufferBytes::Shared(&[]);
            };
            let start = self.address(bound.pointer, argument.bytes);
            // SAFETY: `address` has checked the range, and `&mut self` keeps the blocks for this
            // launch alone. Ranges may overlap, as those of a view's left and right halves do.
            BufferBytes::Shared(unsafe {
                slice::from_raw_parts(start.cast(), argument.bytes as usize)
            })
        };
        let buffers: Vec<BufferBytes<'_>> = call.buffers.iter().map(borrow).collect();
        let mut launch = LaunchInputs::new(items, &call.scalars, buffers);
        launch.subgroup_width = self.width;
        launch.print_limit = PRINT_BYTES / 8;
        let outcome = interpret::run(kernel, launch)?;
        let text = |message: &ItemMessage| kernel[message.site].render(&message.args);
        let line = |it: &ItemMessage| Line::new(&kernel[it.site], &it.args);
        let failure = |location: Location, item: &[u64], message: String| {
            KernelFailure::new(call.source.name(), location, item, message)
        };
        let panic = |it: &ItemMessage| failure(kernel[it.site].location, &it.item, text(it));
        let hazard = |it: &Hazard| failure(it.location(), it.item(), it.to_string());
        Ok(Some(RunReport {
            failure: (outcome.failures.first().map(panic)).or(outcome.hazard.as_ref().map(hazard)),
            lines: outcome.prints.iter().map(line).collect(),
            dropped_lines: outcome.dropped_prints,
        }))
    }
}
