//! One kernel on one device: its IR, its planner, and the programs that the driver has made of it.

use std::fmt::Display;
use std::sync::Arc;

use lanefold_ir::{Binding, Function, Memory, Space};
use lanefold_lang::{BufferSignature, Source};
use lanefold_plan::{
    BufferFacts, NdRange, Plan, PlanError, Planner, Profile, RaceCheck, Shape, with_plain_tiles,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::autotune::Search;
use super::programs::Urgency;
use crate::backend::Program;
use crate::call::Call;
use crate::schedule::CostClass;
use crate::{Error, Result};

/// A variant's id, and the group size if a program serves only one.
pub(crate) type ProgramKey = (u64, [u32; 3]);

pub(crate) struct Kernel {
    pub(super) function: Arc<Function>,
    /// The buffers that it uses, by number, and whether it can write each.
    buffers: Vec<(usize, bool)>,
    /// How each buffer must be bound. IR that was built by hand does not say.
    signatures: Option<Vec<BufferSignature>>,
    /// Made when first needed, since `checker` runs without one.
    pub(super) planner: Option<Planner>,
    /// What `checker` has in place of a planner. It too is made when first needed.
    interpreted: Option<Interpreted>,
    /// The most items in a group, as far as the driver has said.
    group_limit: u64,
    pub(super) programs: FxHashMap<ProgramKey, Program>,
    /// The programs that another thread is compiling, or has failed to.
    pub(super) coming: FxHashMap<ProgramKey, Urgency>,
    /// The autotuner's state for each class of launch.
    pub(super) searches: FxHashMap<CostClass, Search>,
}

pub(super) struct Interpreted {
    pub function: Arc<Function>,
    pub races: RaceCheck,
}

/// The error for a launch that cannot be made.
pub(super) fn refusal(call: &Call<'_>, device: &dyn Display, reason: impl Display) -> Error {
    Error::InvalidLaunch {
        kernel: call.source.name().to_owned(),
        device: device.to_string(),
        reason: reason.to_string(),
    }
}

/// The bytes of the private arrays that each item has.
pub(super) fn private_bytes(function: &Function) -> u64 {
    let bytes = |memory: &Memory| match memory.space {
        Space::Private { element, len } => len.saturating_mul(element.bytes().into()),
        _ => 0,
    };
    (function.memories.iter().map(bytes)).fold(0, u64::saturating_add)
}

impl Kernel {
    pub fn lower(source: Source) -> Result<Self> {
        let lowered = source.lower().map_err(|error| Error::InvalidKernel {
            kernel: source.name().to_owned(),
            file: error.location.file,
            line: error.location.line,
            message: error.message,
        })?;
        let (function, signatures) = lowered.into_parts();
        let buffer = |memory: &Memory| match memory.space {
            Space::Global {
                binding: Binding::Argument(number),
                writable,
            } => Some((number, writable)),
            _ => None,
        };
        Ok(Self {
            buffers: function.memories.iter().filter_map(buffer).collect(),
            signatures,
            function: Arc::new(function),
            planner: None,
            interpreted: None,
            group_limit: u64::MAX,
            programs: FxHashMap::default(),
            coming: FxHashMap::default(),
            searches: FxHashMap::default(),
        })
    }

    /// Checks that the call's arguments match the IR's parameters. A call that the macros made
    /// always passes. Memory safety rests on this, since safe code can bind a call by hand.
    pub fn check(&self, call: &Call<'_>, device: &dyn Display) -> Result<()> {
        let is_bound = |&(number, writes): &(usize, bool)| {
            number < call.buffers.len() && (call.buffers[number].writable || !writes)
        };
        if call.scalars.len() == self.function.params.len()
            && self.buffers.iter().all(is_bound)
            && self.fits_signatures(call)
        {
            return Ok(());
        }
        let reason = "its arguments do not match its parameters";
        Err(refusal(call, device, reason))
    }

    /// Whether each length and stride is that of its buffer, and each scalar fits its type.
    fn fits_signatures(&self, call: &Call<'_>) -> bool {
        let Some(signatures) = &self.signatures else {
            return true;
        };
        let mut scalars = call.scalars.iter().zip(&self.function.params);
        (call.buffers.iter().map(|it| &it.signature)).eq(signatures)
            && scalars.all(|(bits, param)| bits & !param.ty.mask() == 0)
    }

    pub fn plan(
        &mut self,
        profile: &Arc<Profile>,
        device: &dyn Display,
        range: &NdRange,
        call: &Call<'_>,
        buffers: &[BufferFacts],
    ) -> Result<&Plan> {
        let refuse = |error: PlanError| refusal(call, device, error);
        let planner = match &mut self.planner {
            Some(planner) => planner,
            none => {
                none.insert(Planner::new(self.function.clone(), profile.clone()).map_err(refuse)?)
            }
        };
        (planner.plan(range, &call.scalars, buffers)).map_err(refuse)
    }

    /// The kernel as `checker` runs it, if that prefers subgroups of `width`.
    pub(super) fn interpreted(&mut self, width: u32) -> Result<&Interpreted, PlanError> {
        Ok(match &mut self.interpreted {
            Some(interpreted) => interpreted,
            none => {
                let function = with_plain_tiles(&self.function, width)?;
                let races = RaceCheck::new(&function)?;
                none.insert(Interpreted { function, races })
            }
        })
    }

    /// Whether the group size is the planner's to choose.
    pub(super) fn tunes_group(&self, range: &NdRange) -> bool {
        Shape::new(range, &self.function.attributes).is_ok_and(|it| it.group.is_none())
    }

    /// Keeps later plans to groups of `items`. It returns whether the limit became lower.
    pub(super) fn limit_group(&mut self, items: u64) -> bool {
        let lower = items < self.group_limit;
        if let (true, Some(planner)) = (lower, &mut self.planner) {
            self.group_limit = items;
            planner.limit_group(items);
        }
        lower
    }

    /// Makes later plans emulate subgroups, and not use the driver's.
    pub(super) fn emulate_subgroups(&mut self) {
        self.planner.iter_mut().for_each(Planner::emulate_subgroups);
    }

    pub(super) fn variants_compiled(&self) -> usize {
        let ids: FxHashSet<u64> = self.programs.keys().map(|key| key.0).collect();
        ids.len()
    }
}
