//! Refuses launches that are sure to race on a buffer.
//!
//! A [`Planner`](crate::Planner) keeps the suspects with each plan. `checker` makes no plans, and
//! gets the same verdicts from a [`RaceCheck`].

use lanefold_ir::Function;
use lanefold_passes::launch::{Items, RaceSuspects};

use crate::properties::KernelProperties;
use crate::{Passes, PlanError, Shape, pipeline};

/// The suspects of a launch in groups of `group`. `params` holds the scalars in its plan's key.
pub(crate) fn suspects(
    kernel: &Function,
    shape: &Shape,
    group: &[u64],
    subgroup_width: Option<u32>,
    params: &[Option<u64>],
) -> RaceSuspects {
    if shape.items == 0 {
        return RaceSuspects::default();
    }
    RaceSuspects::find(kernel, items(kernel, shape, group, params), subgroup_width)
}

/// Whether no launch has suspects, whatever the scalars that `params` leaves out.
pub(crate) fn are_ruled_out(
    kernel: &Function,
    shape: &Shape,
    group: &[u64],
    params: &[Option<u64>],
) -> bool {
    RaceSuspects::are_ruled_out(kernel, items(kernel, shape, group, params))
}

fn items<'a>(
    kernel: &Function,
    shape: &'a Shape,
    group: &'a [u64],
    params: &'a [Option<u64>],
) -> Items<'a> {
    Items {
        start: &shape.start,
        extents: &shape.extents,
        group,
        order: kernel.attributes.order,
        params,
    }
}

/// Checks the launches of one kernel for races, on a device that does not plan them.
#[derive(Debug)]
pub struct RaceCheck {
    kernel: Function,
    /// The parameters that a plan would depend on.
    key: Vec<usize>,
}

impl RaceCheck {
    /// Takes the kernel as it was lowered.
    pub fn new(kernel: &Function) -> Result<Self, PlanError> {
        let mut kernel = kernel.clone();
        pipeline::optimize(&mut kernel, Passes::from_environment()?)?;
        let key = KernelProperties::of(&kernel).key;
        Ok(Self { kernel, key })
    }

    /// Refuses a launch in groups of `group`, on a device that prefers subgroups of `width`, if it
    /// is sure to race.
    pub fn check(
        &self,
        shape: &Shape,
        group: &[u64],
        width: u32,
        scalars: &[u64],
    ) -> Result<(), PlanError> {
        let mut params = vec![None; scalars.len()];
        for &index in &self.key {
            params[index] = Some(scalars[index]);
        }
        let width = self.kernel.attributes.subgroup_width(width);
        let mut suspects = suspects(&self.kernel, shape, group, Some(width), &params);
        Ok(suspects.check(&self.kernel, scalars)?)
    }
}
