//! The cache of a kernel's partly compiled versions, so that a new launch repeats as few passes as
//! it can.
//!
//! It is a tree with three levels. Each version holds the versions that were made from it.
//!
//! | Level | Keyed by |
//! |---|---|
//! | [`Specialised`] | [`Constants`]: specialised arguments, the group size and the subgroup width |
//! | [`Proved`] | [`Proof`]: which checks and guards are removed |
//! | [`Variant`] | [`VariantKey`]: the layout, unit strides and packs |

use std::cmp::Reverse;
use std::sync::Arc;

use lanefold_ir::{Axis, Function, Id, Location, MemoryId, Op, ParamId};
use lanefold_passes::launch::{
    self, Coarsening, Items, ParamRange, Proof, ProofObligations, StripMining,
};
use lanefold_passes::optimize;
use rustc_hash::FxHashMap;

use crate::compile;
use crate::context::PlanContext;
use crate::groups::GroupSetup;
use crate::pipeline::{self, VariantKey};
use crate::tiling::{Tiler, Tiling};
use crate::{Dims, Pass, PlanError, Variant};

/// The number of proved versions of one kernel after which a launch accepts fewer guards and bounds,
/// rather than compile another module.
const MAX_PROOFS: usize = 3;

/// The numbers that are compiled into a kernel before anything is proved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    /// The bits of each specialised parameter.
    pub arguments: Vec<u64>,
    /// The group size of a cooperative kernel, by index.
    pub group: Option<Dims>,
    /// Whether it is the kernel's form over rows.
    pub is_delinearized: bool,
    /// The subgroup width.
    pub width: Option<u32>,
}

/// A kernel with its [`Constants`] compiled in.
#[derive(Debug)]
pub(crate) struct Specialised {
    obligations: Arc<ProofObligations>,
    proved: Vec<Proved>,
}

impl Constants {
    /// Those of a launch of `items` by `tiler`. `flat` is the kernel as it was written.
    pub fn of(flat: &PlanContext, tiler: Tiler<'_>, items: Items<'_>) -> Self {
        let properties = &tiler.context.properties;
        let bits = |&at: &usize| items.params[at];
        Self {
            arguments: properties.specialized.iter().filter_map(bits).collect(),
            group: properties.cooperative.then(|| items.group.into()),
            is_delinearized: !std::ptr::eq(tiler.context, flat),
            width: tiler.groups.width(),
        }
    }
}

impl Specialised {
    pub fn new(context: &PlanContext, constants: &Constants) -> Result<Self, PlanError> {
        let argument = |param: ParamId| {
            let is_it = |&index: &usize| index == param.index();
            Some(constants.arguments[context.properties.specialized.iter().position(is_it)?])
        };
        let known = |op: &Op| match (op, &constants.group) {
            (&Op::Param(param), _) => argument(param),
            (Op::Id(Id::SubgroupWidth), _) => constants.width.map(u64::from),
            (Op::Id(Id::LocalRange(Axis::Linear)), Some(group)) => Some(group.iter().product()),
            (&Op::Id(Id::LocalRange(Axis::Index(axis))), Some(group)) => {
                Some(group[usize::from(axis)])
            }
            _ => None,
        };
        let mut function = context.kernel.clone();
        if launch::substitute(&mut function, known) {
            pipeline::optimize(&mut function, context.passes)?;
        }
        if context.properties.cooperative {
            let lengths = shared_lengths(context, &function)?;
            launch::set_shared_lengths(&mut function, &lengths);
        }
        Ok(Self {
            obligations: Arc::new(ProofObligations::new(function, context.narrowing())),
            proved: Vec::new(),
        })
    }

    /// How many versions at the last level it holds, counting one for each that has none.
    pub fn versions(&self) -> usize {
        let variants = |proved: &Proved| proved.variants.len().max(1);
        self.proved.iter().map(variants).sum::<usize>().max(1)
    }

    fn proof(&self, context: &PlanContext, items: Items<'_>, ranges: &[ParamRange]) -> Proof {
        match context.passes.has(Pass::Prove) {
            true => self.obligations.prove(items, ranges),
            false => self.obligations.unproved(),
        }
    }

    /// The versions made so far that are right for a launch, from the one with the most proved.
    pub fn serving(
        &self,
        context: &PlanContext,
        items: Items<'_>,
        ranges: &[ParamRange],
    ) -> Vec<&Proved> {
        let proof = self.proof(context, items, ranges);
        let mut all = Vec::from_iter(self.proved.iter().filter(|it| proof.implies(&it.proof)));
        let count = |list: &[bool]| list.iter().filter(|&&holds| holds).count();
        all.sort_by_key(|it| {
            Reverse([&it.proof.checks, &it.proof.guards, &it.proof.bounds].map(|it| count(it)))
        });
        all
    }

    /// The kernel without the checks that this launch cannot fail. Unless it `may_compile`, it is
    /// an error if that has not been made before.
    pub fn prove(
        &mut self,
        context: &PlanContext,
        items: Items<'_>,
        ranges: &[ParamRange],
        may_compile: bool,
    ) -> Result<&mut Proved, PlanError> {
        let mut proof = self.proof(context, items, ranges);
        if self.proved.len() >= MAX_PROOFS {
            self.reuse(&mut proof);
        }
        let is_it = |proved: &Proved| *proved.proof == proof;
        if let Some(place) = self.proved.iter().position(is_it) {
            return Ok(&mut self.proved[place]);
        }
        if !may_compile {
            return Err(PlanError::NotCompiled);
        }
        let mut function = self.obligations.apply(&proof);
        pipeline::clean_up(context, &mut function)?;
        Ok(self.proved.push_mut(Proved {
            coarsening: Coarsening::of(&function)
                .filter(|_| context.is_gpu() && context.passes.has(Pass::Coarsen)),
            strip_mining: StripMining::of(&function),
            can_version: launch::can_version(&function),
            function: Arc::new(function),
            proof: Arc::new(proof),
            obligations: Arc::clone(&self.obligations),
            variants: FxHashMap::default(),
            uses: Vec::new(),
        }))
    }

    /// Reduces the guards and bounds of `proof` to those of the best earlier proof that it implies,
    /// so that the earlier version can be reused. If there is none, it keeps those that all earlier
    /// proofs share, which the next launch is likely to imply.
    fn reuse(&self, proof: &mut Proof) {
        let earlier = self.proved.iter().map(|proved| &*proved.proof);
        let (checks, endless) = (proof.checks.clone(), proof.endless.clone());
        let alike = earlier.filter(|old| old.checks == checks && old.endless == endless);
        let implied = |old: &&Proof| proof.implies(old);
        let strength = |old: &&Proof| optional(old).filter(|&holds| holds).count();
        if let Some(best) = alike.clone().filter(implied).max_by_key(strength) {
            proof.clone_from(best);
            return;
        }
        for old in alike {
            let new = proof.guards.iter_mut().chain(&mut proof.bounds);
            new.zip(optional(old)).for_each(|(new, old)| *new &= old);
        }
    }
}

/// The parts of a proof that a launch can do without, at a small cost.
fn optional(proof: &Proof) -> impl Iterator<Item = bool> {
    proof.guards.iter().chain(&proof.bounds).copied()
}

fn shared_lengths(
    context: &PlanContext,
    function: &Function,
) -> Result<Vec<(MemoryId, u64)>, PlanError> {
    let folded = (!context.passes.has(Pass::Simplify)).then(|| {
        let mut copy = function.clone();
        optimize::simplify(&mut copy);
        optimize::unroll(&mut copy);
        copy
    });
    let function = folded.as_ref().unwrap_or(function);
    let constant = |(memory, location, len): (MemoryId, Location, Option<u64>)| match len {
        Some(len) => Ok((memory, len)),
        None => Err(PlanError::SharedLength {
            name: function[memory].name.clone(),
            location,
        }),
    };
    launch::shared_lengths(function)
        .into_iter()
        .map(constant)
        .collect()
}

/// A kernel without what a proof showed to be needless.
#[derive(Debug)]
pub(crate) struct Proved {
    pub obligations: Arc<ProofObligations>,
    pub proof: Arc<Proof>,
    pub function: Arc<Function>,
    pub coarsening: Option<Coarsening>,
    pub can_version: bool,
    /// How its rows can be strip-mined, if it runs as loops.
    pub strip_mining: Option<StripMining>,
    /// The variants that have been compiled. An error is cached too, since tuning tries sizes that
    /// are too large for each new range.
    variants: FxHashMap<VariantKey, Result<Arc<Variant>, PlanError>>,
    /// Each variant with each hardware group that it has been planned for.
    pub uses: Vec<VariantUse>,
}

/// A variant, and the tiling of a launch that it was planned for.
#[derive(Debug)]
pub(crate) struct VariantUse {
    pub key: VariantKey,
    pub variant: Arc<Variant>,
    pub tiling: Tiling,
}

impl Proved {
    pub fn variant(
        &mut self,
        context: &PlanContext,
        groups: &GroupSetup,
        key: &VariantKey,
        tiling: &Tiling,
        may_compile: bool,
    ) -> Result<Arc<Variant>, PlanError> {
        if !may_compile && !self.variants.contains_key(key) {
            return Err(PlanError::NotCompiled);
        }
        let compile = |key: &VariantKey| {
            let (function, endless) = ((*self.function).clone(), &self.proof.endless);
            compile::compile(context, groups, function, endless, key).map(Arc::new)
        };
        let variant = (self.variants.entry(key.clone()).or_insert_with_key(compile)).clone()?;
        let is_it = |it: &VariantUse| it.variant.id == variant.id && it.tiling.size == tiling.size;
        if !self.uses.iter().any(is_it) {
            self.uses.push(VariantUse {
                key: key.clone(),
                variant: Arc::clone(&variant),
                tiling: tiling.clone(),
            });
        }
        Ok(variant)
    }
}
