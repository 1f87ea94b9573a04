//! Reproducers of faults in barriers and shared memory.

use lanefold_ir::Scalar::U32;

use super::{HASHES, SMALL};
use crate::reproducers::kernel::{Module, Reproducer};

pub const VOLATILE_LOADS: &[Reproducer] = &[Reproducer {
    fault: "it repeats a load after a barrier instead of keeping its value",
    module: Module::Alone,
    inputs: HASHES,
    result: U32,
    ir: "
            memory @cells: shared u32 32
            %last: u64 = const 31
            %local: u64 = id local.linear
            %opposite: u64 = sub %last %local
            store @cells %local %x
            collective work_group barrier
            %held: u32 = load @cells %opposite
            collective work_group barrier
            store @cells %local %held
            collective work_group barrier
            %r: u32 = load @cells %local",
}];

pub const FENCE_SHARED_ATOMICS: &[Reproducer] = &[Reproducer {
    fault: "it takes an atomic access to shared memory that acquires or releases for a barrier",
    module: Module::Alone,
    inputs: SMALL,
    result: U32,
    ir: "
            memory @count: shared u32 1 zeroed
            %eight: u64 = const 8
            %one: u64 = const 1
            %unit: u32 = const 1
            %local: u64 = id local.linear
            %rounds: u64 = div %local %eight
            loop L0 %first (%round: u64) {
              %done: bool = ge %round %rounds
              if %done {
                break L0
              }
              %before: u32 = atomic add acq_rel @count %first %unit
              %next: u64 = add %round %one
              continue L0 %next
            }
            collective work_group barrier
            %r: u32 = atomic load relaxed @count %first",
}];
