//! Lowers collectives so that they mean the same on every device, under any control flow.
//!
//! Drivers give wrong answers when a barrier or a subgroup instruction is in *divergent* control
//! flow, which only some items of its group reach. So the code around each collective is
//! *predicated*: all items reach it, and a flag says which of them are *active*. The others are
//! *masked off*.
//!
//! | Module | Job |
//! |---|---|
//! | `atomics` | expands the float atomics that the device lacks into compare-and-swap loops |
//! | `redundant_barriers` | removes subgroup barriers that order nothing |
//! | `divergence` | finds which values are uniform, and which branches and exits must be predicated |
//! | `predicate` | rewrites those, so that every item reaches every collective |
//! | `collectives` | builds each collective from the driver's instructions or from shared memory |
//! | `zeroing` | zeroes shared memory, unless `definite_init` proves that needless |

mod atomics;
mod collectives;
mod config;
mod definite_init;
mod divergence;
mod predicate;
mod redundant_barriers;
#[cfg(test)]
mod tests;
mod usage;
mod zeroing;

pub use config::{Avoid, GroupConfig, Lanes};
pub(crate) use divergence::SubgroupUniformity;
pub use usage::CollectiveUsage;

use crate::optimize;
use lanefold_ir::{Function, Inst, Op};

/// Replaces collectives, zeroed shared memory and missing atomics with what `config` has.
///
/// It takes [`Stage::Expanded`](lanefold_ir::Stage::Expanded), and leaves `Stage::Converged`.
pub fn lower(function: &mut Function, config: &GroupConfig) {
    atomics::replace_missing(function, config.features);
    let is_collective = &mut |inst: &Inst| matches!(inst.op, Op::Collective(_));
    if function.body.any(is_collective) {
        optimize::construct_ssa(function);
        redundant_barriers::remove_redundant_barriers(function);
        divergence::use_lane_builtin(function, config);
        predicate::predicate(function, config);
        optimize::simplify(function);
    }
    zeroing::zero_shared_memory(function, config);
}
