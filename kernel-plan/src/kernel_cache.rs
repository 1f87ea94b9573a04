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

use std::sync::Arc;

use lanefold_ir::{Axis, Function, Id, Location, MemoryId, Op, ParamId};
use lanefold_passes::launch::{self, Items, Proof, ProofObligations, StripMining};
use lanefold_passes::optimize;
use rustc_hash::FxHashMap;

use crate::compile;
use crate::context::PlanContext;
use crate::groups::GroupSetup;
use crate::pipeline::{self, VariantKey};
use crate::{Dims, Pass, PlanError, Variant};

/// The number of proved versions of one kernel after which a launch accepts fewer guards removed,
/// rather than compile another module.
const MAX_PROOFS: usize = 3;

/// The numbers that are compiled into a kernel before anything is proved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    /// The bits of each specialised parameter.
    pub arguments: Vec<u64>,
    /// The group size of a cooperative kernel, by index.
    pub group: Option<Dims>,
    /// The subgroup width.
    pub width: Option<u32>,
}

/// A kernel with its [`Constants`] compiled in.
#[derive(Debug)]
pub(crate) struct Specialised {
    obligations: ProofObligations,
    proved: Vec<Proved>,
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
            obligations: ProofObligations::new(function),
            proved: Vec::new(),
        })
    }

    /// The kernel without the checks that this launch cannot fail.
    pub fn prove(
        &mut self,
        context: &PlanContext,
        items: Items<'_>,
    ) -> Result<&mut Proved, PlanError> {
        let mut proof = match context.passes.has(Pass::Prove) {
            true => self.obligations.prove(items),
            false => self.obligations.unproved(),
        };
        if self.proved.len() >= MAX_PROOFS {
            self.reuse_guards(&mut proof);
        }
        let is_it = |proved: &Proved| proved.proof == proof;
        if let Some(place) = self.proved.iter().position(is_it) {
            return Ok(&mut self.proved[place]);
        }
        let mut function = self.obligations.apply(&proof);
        pipeline::clean_up(&mut function, context.passes)?;
        let verdicts = self
            .obligations
            .locations()
            .zip(proof.checks.iter().copied());
        let verdicts = Arc::new(Verdicts {
            checks: verdicts.collect(),
            guards: proof.guards.iter().filter(|&&gone| gone).count(),
        });
        Ok(self.proved.push_mut(Proved {
            can_coarsen: launch::can_coarsen(&function),
            strip_mining: StripMining::of(&function),
            can_version: launch::can_version(&function),
            function,
            proof,
            verdicts,
            variants: FxHashMap::default(),
        }))
    }

    /// Reduces the guards that `proof` removes to those of the best earlier proof that it implies,
    /// so that the earlier version can be reused. If there is none, it keeps the guards that all
    /// earlier proofs share, which the next launch is likely to imply.
    fn reuse_guards(&self, proof: &mut Proof) {
        let earlier = self.proved.iter().map(|proved| &proved.proof);
        let alike =
            earlier.filter(|old| old.checks == proof.checks && old.endless == proof.endless);
        let implied = |old: &&Proof| {
            let follows = |(old, new): (&bool, &bool)| old <= new;
            old.guards.iter().zip(&proof.guards).all(follows)
        };
        let strength = |old: &&Proof| old.guards.iter().filter(|&&gone| gone).count();
        if let Some(best) = alike.clone().filter(implied).max_by_key(strength) {
            proof.guards.clone_from(&best.guards);
            return;
        }
        for old in alike {
            for (new, &old) in proof.guards.iter_mut().zip(&old.guards) {
                *new &= old;
            }
        }
    }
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

/// What a proof found, for people to read.
#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    /// The line of each check, and whether it was proved.
    pub checks: Vec<(Location, bool)>,
    /// How many of the kernel's own comparisons were removed.
    pub guards: usize,
}

/// A kernel without what a proof showed to be needless.
#[derive(Debug)]
pub(crate) struct Proved {
    proof: Proof,
    pub function: Function,
    pub verdicts: Arc<Verdicts>,
    pub can_coarsen: bool,
    pub can_version: bool,
    /// How its rows can be strip-mined, if it runs as loops.
    pub strip_mining: Option<StripMining>,
    /// The variants that have been compiled. An error is cached too, since tuning tries sizes that
    /// are too large for each new range.
    variants: FxHashMap<VariantKey, Result<Arc<Variant>, PlanError>>,
}

impl Proved {
    pub fn variant(
        &mut self,
        context: &PlanContext,
        groups: &GroupSetup,
        key: VariantKey,
    ) -> Result<Arc<Variant>, PlanError> {
        let compile = |key: &VariantKey| {
            let (function, endless) = (self.function.clone(), &self.proof.endless);
            compile::compile(context, groups, function, endless, key).map(Arc::new)
        };
        self.variants.entry(key).or_insert_with_key(compile).clone()
    }
}
