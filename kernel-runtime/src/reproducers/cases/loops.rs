//! Reproducers of faults in loops.

use lanefold_ir::Scalar::{F32, U32};

use super::{FRACTIONS, HASHES, SMALL};
use crate::reproducers::kernel::{Module, Reproducer};

pub const IDLE_EXITS: &[Reproducer] = &[Reproducer {
    fault: "it loses a value loaded in a loop, for an item that leaves before others",
    module: Module::Items,
    inputs: SMALL,
    result: U32,
    ir: "
            %zero: u32 = const 0
            %one: u32 = const 1
            %seven: u32 = const 7
            %rounds: u32 = and %x %seven
            ; A loop that is not proved to end gets a second exit, which hides the fault.
            %kept: u32 = loop L0 %zero (%round: u32) {
              %value: u32 = load @out %i
              %done: bool = ge %round %rounds
              if %done {
                break L0 %value
              }
              %raised: u32 = add %value %seven
              store @out %i %raised
              %next: u32 = add %round %one
              continue L0 %next
            }
            %r: u32 = add %kept %one",
}];

pub const GUARD_LOOPS: &[Reproducer] = &[Reproducer {
    fault: "it ends a long loop early",
    module: Module::Items,
    inputs: HASHES,
    result: U32,
    ir: "
            %steps: u32 = const 66000
            %zero: u32 = const 0
            %one: u32 = const 1
            %three: u32 = const 3
            %works: bool = eq %i %first
            %count: u32 = select %works %steps %zero
            %r: u32 = loop L0 %count %x (%left: u32, %state: u32) {
              %done: bool = eq %left %zero
              if %done {
                break L0 %state
              }
              %tripled: u32 = mul %state %three
              %mixed: u32 = xor %tripled %left
              %fewer: u32 = sub %left %one
              continue L0 %fewer %mixed
            }",
}];

pub const UNPAIR_LOOPS: &[Reproducer] = &[Reproducer {
    fault: "it gives all items one item's choice of constant, after a loop that makes it",
    module: Module::Items,
    inputs: HASHES,
    result: U32,
    ir: "
            %zero: u32 = const 0
            %one: u32 = const 1
            %three: u32 = const 3
            %five: u32 = const 5
            %seven: u32 = const 7
            %mask: u32 = const 63
            %bit: u32 = const 64
            %some: u32 = and %x %mask
            %steps: u32 = add %some %one
            %flag: u32 = and %x %bit
            %c: bool = ne %flag %zero
            %len: u64 = id global_range.linear
            %spare: u64 = add %len %i
            %r: u32 = loop L0 %five %zero (%choice: u32, %step: u32) {
              %done: bool = le %steps %step
              if %done {
                break L0 %choice
              }
              %next: u32 = add %step %one
              %state: u32 = load @out %spare
              %tripled: u32 = mul %state %three
              %mixed: u32 = xor %tripled %x
              store @out %spare %mixed
              %chosen: u32 = select %c %choice %seven
              continue L0 %chosen %next
            }",
}];

pub const SCALAR_LOOPS: &[Reproducer] = &[Reproducer {
    fault: "it reorders a sum of floats in a loop",
    module: Module::Items,
    inputs: FRACTIONS,
    result: F32,
    ir: "
            %one: u64 = const 1
            %len: u64 = id global_range.linear
            %r: f32 = loop L0 %first %x (%at: u64, %sum: f32) {
              %done: bool = ge %at %len
              if %done {
                break L0 %sum
              }
              %term: f32 = load @x %at
              %larger: f32 = add %sum %term
              %next: u64 = add %at %one
              continue L0 %next %larger
            }",
}];

pub const HIDE_FILLS: &[Reproducer] = &[Reproducer {
    fault: "it loses the fill of a local array with one repeated byte",
    module: Module::Alone,
    inputs: HASHES,
    result: U32,
    ir: "
            memory @filled: private u32 16
            %one: u64 = const 1
            %len: u64 = const 16
            %fill: u32 = const 1515870810
            loop L0 %first (%at: u64) {
              %done: bool = ge %at %len
              if %done {
                break L0
              }
              store @filled %at %fill
              %next: u64 = add %at %one
              continue L0 %next
            }
            store @filled %first %x
            %picked: u64 = rem %i %len
            %r: u32 = load @filled %picked",
}];
