//! What is refused, what shrinks to fit, and what the cache keeps.

use lanefold_ir::parse;

use super::*;
use crate::PlanError;

/// A shared slice of `$each` words for each item, and a private array of `words`.
fn hungry(words: u64) -> Function {
    let text = format!(
        "fn hungry
        param $each: u64 specialized
        param $scale: u32
        memory @out: global 0 mut
        memory @tile: shared u32 ? zeroed
        memory @own: private u32 {words}
        {{
          %each: u64 = param $each
          %size: u64 = id local_range.linear
          %len: u64 = mul %each %size
          allocate @tile %len
          %l: u64 = id local.linear
          %scale: u32 = param $scale
          store @own %l %scale
          %v: u32 = load @tile %l
          %k: u64 = cast %v
          %w: u32 = load @own %k
          store @out %l %w
          return
        }}"
    );
    parse(&text).unwrap()
}

fn plan(planner: &mut Planner, range: NdRange, scalars: [u64; 2]) -> Result<Plan, PlanError> {
    planner
        .plan(&range, &scalars, &[BufferFacts::default()])
        .cloned()
}

#[test]
fn a_tuned_group_shrinks_to_fit_shared_memory_and_a_given_one_is_refused() {
    let planner = &mut planner(&hungry(300), &Profile::vulkan(), Passes::default());
    assert_eq!(
        plan(planner, 4096.into(), [100, 0]).unwrap().group_size(),
        [64]
    );
    let limit = 48 << 10;
    let error = plan(planner, NdRange::new(4096).group(128), [100, 0]).unwrap_err();
    assert_eq!(
        error,
        PlanError::SharedMemory {
            needed: 51_200,
            limit
        }
    );
    let error = plan(planner, 4096.into(), [20_000, 0]).unwrap_err();
    assert_eq!(
        error,
        PlanError::SharedMemory {
            needed: 80_000,
            limit
        }
    );
}

#[test]
fn a_tuned_group_shrinks_to_fit_the_stack_and_a_given_one_is_refused() {
    let profile = weakly_vectorising_cpu();
    let limit = crate::drivers::of(&profile).stack_bytes.unwrap();
    let planner = &mut planner(&hungry(limit / 4 / 100), &profile, Passes::default());
    assert_eq!(
        plan(planner, 4096.into(), [1, 0]).unwrap().group_size(),
        [64]
    );
    let error = plan(planner, NdRange::new(4096).group(1024), [1, 0]).unwrap_err();
    assert!(matches!(error, PlanError::Stack { items: 1024, needed, .. } if needed > 10 * limit));
}

#[test]
fn a_limit_from_the_driver_holds_for_later_plans_that_choose_their_group() {
    let planner = &mut planner(&hungry(300), &Profile::vulkan(), Passes::default());
    assert_eq!(
        plan(planner, 4096.into(), [1, 0]).unwrap().group_size(),
        [256]
    );
    planner.limit_group(100);
    assert_eq!(
        plan(planner, 4096.into(), [1, 0]).unwrap().group_size(),
        [64]
    );
    let given = plan(planner, NdRange::new(4096).group(128), [1, 0]).unwrap();
    assert_eq!(given.group_size(), [128]);
}

#[test]
fn a_plan_is_kept_unless_an_argument_that_matters_changes() {
    let planner = &mut planner(&hungry(300), &Profile::vulkan(), Passes::default());
    let [first, same, other] =
        [[1, 5], [1, 6], [2, 5]].map(|args| plan(planner, 64.into(), args).unwrap());
    assert!(Arc::ptr_eq(&first.details, &same.details));
    assert_ne!(
        first.dispatches()[0].variant.id,
        other.dispatches()[0].variant.id
    );
    assert!(
        same.dispatches()[0]
            .params(&[1, 6])
            .any(|param| param.bits == 6)
    );
}
