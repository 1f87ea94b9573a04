//! A switch for each optimisation, for finding the one at fault and for measuring what it gains.

use std::sync::OnceLock;

/// Names the passes to leave out, separated by commas, or is `all`.
const VARIABLE: &str = "LANEFOLD_DISABLE";

/// An optimisation. None changes a result, but for how tiles and functions of constants are rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Fold constants, share expressions, drop dead code and keep small arrays in registers.
    Simplify,
    /// Unroll small loops.
    Unroll,
    /// Remove the checks that the launch proves needless.
    Prove,
    /// Merge dimensions, and drop those of extent 1.
    Merge,
    /// Run a kernel that divides its one id into rows over two dimensions.
    Delinearize,
    /// Compile unit strides in, and let views with equal strides share them.
    Strides,
    /// Run the interior of a ragged range unmasked, and its edges apart.
    Split,
    /// On a CPU, run each group as loops in one hardware item.
    Loops,
    /// In those loops, evaluate the unproved checks first, and run a version without them.
    Versioning,
    /// In those loops, strip-mine short rows into vectors, or compile a tiny row's length in.
    Rows,
    /// Run all of a short kernel that updates a buffer atomically in one such hardware item.
    Serialize,
    /// On a CPU, run a group's items inside a loop that they share, and not around it.
    Interchange,
    /// On a GPU, run several items in one hardware item.
    Coarsen,
    /// Vectorise loads and stores of adjacent elements.
    Widen,
    /// Compute integers in 32 bits where they fit.
    Narrow,
    /// Divide by an argument through a multiplier.
    Divide,
    /// On a GPU, make one computation of a branch whose arms compute alike.
    Meld,
    /// On a GPU, move invariant loads out of loops.
    Hoist,
    /// On a GPU, issue the loads of several iterations together.
    Batch,
    /// On a GPU, take the constant and the uniform part out of each index.
    Offsets,
    /// Compute the products of tiles on tensor cores.
    Matrices,
    /// Compile a variant that is only faster on another thread, and meanwhile run one that exists.
    Background,
    /// Time the launches of a hot kernel under other settings, and keep the fastest.
    Autotune,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Self; 23] = [
        Self::Simplify,
        Self::Unroll,
        Self::Prove,
        Self::Merge,
        Self::Delinearize,
        Self::Strides,
        Self::Split,
        Self::Loops,
        Self::Versioning,
        Self::Rows,
        Self::Serialize,
        Self::Interchange,
        Self::Coarsen,
        Self::Widen,
        Self::Narrow,
        Self::Divide,
        Self::Meld,
        Self::Hoist,
        Self::Batch,
        Self::Offsets,
        Self::Matrices,
        Self::Background,
        Self::Autotune,
    ];

    /// Its name in `LANEFOLD_DISABLE`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The passes that run. The default is all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    off: u32,
}

impl Passes {
    /// Whether `pass` runs.
    pub const fn has(self, pass: Pass) -> bool {
        self.off >> pass as u32 & 1 == 0
    }

    /// These, less `pass`.
    #[must_use]
    pub const fn without(self, pass: Pass) -> Self {
        Self {
            off: self.off | 1 << pass as u32,
        }
    }

    /// All but those that `LANEFOLD_DISABLE` named when this was first called.
    pub fn from_environment() -> Result<Self, crate::PlanError> {
        static PASSES: OnceLock<Result<Passes, crate::PlanError>> = OnceLock::new();
        let read = || Self::all_but(&std::env::var(VARIABLE).unwrap_or_default());
        PASSES.get_or_init(read).clone()
    }

    fn all_but(names: &str) -> Result<Self, crate::PlanError> {
        let mut passes = Self::default();
        for name in names.split(',').map(str::trim) {
            let is_named = |pass: &Pass| name == "all" || name == pass.name();
            if !name.is_empty() && !Pass::ALL.iter().any(is_named) {
                return Err(crate::PlanError::UnknownPass {
                    name: name.to_owned(),
                    known: Pass::ALL.map(Pass::name).join(", "),
                });
            }
            passes = Pass::ALL
                .into_iter()
                .filter(is_named)
                .fold(passes, Self::without);
        }
        Ok(passes)
    }
}

#[cfg(test)]
mod tests {
    use super::{Pass, Passes};

    #[test]
    fn passes_are_switched_off_by_name() {
        let off = |names| {
            let passes = Passes::all_but(names).unwrap();
            Vec::from_iter(Pass::ALL.into_iter().filter(|&pass| !passes.has(pass)))
        };
        assert_eq!(off(""), []);
        assert_eq!(off("merge, prove"), [Pass::Prove, Pass::Merge]);
        assert_eq!(off("all"), Pass::ALL);
        let error = Passes::all_but("merge,fuse").unwrap_err().to_string();
        assert!(
            error.contains("`fuse`") && error.contains("coarsen"),
            "{error}"
        );
    }
}
