//! Reproducers of faults in integer arithmetic.

use lanefold_ir::Scalar::{I32, I64, U32, U64};

use super::{FLOATS, HASHES, INTEGERS, SHORTS, WORDS};
use crate::reproducers::kernel::{Module, Reproducer};

pub const HIDE_NEGATIONS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `x.wrapping_neg() >> 31` wrong",
        module: Module::Items,
        inputs: INTEGERS,
        result: I32,
        ir: "
            %last: i32 = const 31
            %negated: i32 = neg %x
            %r: i32 = shr %negated %last",
    },
    Reproducer {
        fault: "it gets `x.wrapping_neg() < 0` wrong",
        module: Module::Items,
        inputs: INTEGERS,
        result: I32,
        ir: "
            %zero: i32 = const 0
            %all: i32 = const -1
            %negated: i32 = sub %zero %x
            %c: bool = lt %negated %zero
            %r: i32 = select %c %all %zero",
    },
    Reproducer {
        fault: "it takes the absolute value of `i64::MIN` to be positive",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %zero: i64 = const 0
            %signed: i64 = cast %x
            %below: bool = lt %signed %zero
            %negated: i64 = neg %signed
            %size: i64 = select %below %negated %signed
            %low: i64 = min %size %zero
            %bits: u64 = cast %low
            %c: bool = ge %low %zero
            %r: u64 = select %c %bits %y",
    },
];

pub const HIDE_SIGN_EXTENSIONS: &[Reproducer] = &[Reproducer {
    fault: "it gets `(x as i64) < 0` wrong for an `i32`",
    module: Module::Items,
    inputs: INTEGERS,
    result: U32,
    ir: "
            %zero: i64 = const 0
            %wide: i64 = cast %x
            %c: bool = lt %wide %zero
            %r: u32 = cast %c",
}];

pub const WIDEN_INTEGERS: &[Reproducer] = &[
    Reproducer {
        fault: "it does not wrap the negative of `i16::MIN`",
        module: Module::Items,
        inputs: SHORTS,
        result: I64,
        ir: "
            %negated: i16 = neg %x
            %r: i64 = cast %negated",
    },
    Reproducer {
        fault: "it does not wrap a 16-bit product before a shift",
        module: Module::Items,
        inputs: INTEGERS,
        result: I64,
        ir: "
            %three: i16 = const 3
            %one: i16 = const 1
            %narrow: i16 = cast %x
            %product: i16 = mul %narrow %three
            %half: i16 = shr %product %one
            %r: i64 = cast %half",
    },
];

pub const HIDE_IDIOMS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `x.saturating_sub(y)` wrong for a `u64`",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %zero: u64 = const 0
            %difference: u64 = sub %x %y
            %c: bool = lt %x %y
            %r: u64 = select %c %zero %difference",
    },
    Reproducer {
        fault: "it gets `x.max(3) - 3` wrong for a `u64`",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %three: u64 = const 3
            %larger: u64 = max %x %three
            %r: u64 = sub %larger %three",
    },
    Reproducer {
        fault: "it gets the sign of `x + x` wrong for an `i64`",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %five: i64 = const 5
            %signed: i64 = cast %x
            %twice: i64 = add %signed %signed
            %c: bool = le %twice %five
            %flag: u64 = cast %c
            %r: u64 = sub %y %flag",
    },
    Reproducer {
        fault: "it gets the carry of a 64-bit sum wrong",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %one: u64 = const 1
            %four: u64 = const 4
            %sum: u64 = add %x %four
            %wraps: bool = le %sum %x
            %carry: u64 = cast %wraps
            %c: bool = eq %carry %one
            %r: u64 = select %c %sum %carry",
    },
    Reproducer {
        fault: "it saturates the low half of `x as u64` for an `f32`",
        module: Module::Items,
        inputs: FLOATS,
        result: U32,
        ir: "
            %wide: u64 = cast %x
            %r: u32 = cast %wide",
    },
];

pub const EXPAND_DIVISIONS: &[Reproducer] = &[
    Reproducer {
        fault: "it gives one 64-bit remainder the result of the next",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %two: u64 = const 2
            %three: u64 = const 3
            %shift: u64 = const 29
            %prime: u64 = const 16777619
            %triple: u64 = mul %x %three
            %divisor: u64 = or %triple %two
            %one_rest: u64 = rem %triple %divisor
            %other_rest: u64 = rem %x %three
            %high: u64 = shr %one_rest %shift
            %folded: u64 = xor %one_rest %high
            %product: u64 = mul %folded %prime
            %r: u64 = add %product %other_rest",
    },
    Reproducer {
        fault: "it gives one 64-bit quotient the result of the next",
        module: Module::Doubles,
        inputs: WORDS,
        result: U64,
        ir: "
            %one: i64 = const 1
            %eight: i64 = const 8
            %three: u64 = const 3
            %shift: u64 = const 29
            %prime: u64 = const 16777619
            %signed: i64 = cast %x
            %positive: i64 = max %signed %one
            %eighth: i64 = div %positive %eight
            %again: i64 = max %eighth %one
            %part: i64 = div %again %eight
            %a: u64 = cast %eighth
            %a3: u64 = mul %a %three
            %a4: u64 = add %a3 %three
            %b: u64 = cast %part
            %b3: u64 = mul %b %three
            %b4: u64 = add %b3 %three
            %high: u64 = shr %a4 %shift
            %folded: u64 = xor %a4 %high
            %product: u64 = mul %folded %prime
            %r: u64 = add %product %b4",
    },
];

pub const MASK_INDICES: &[Reproducer] = &[Reproducer {
    fault: "it picks the wrong element of a local array if the index's arithmetic wraps",
    module: Module::Doubles,
    inputs: WORDS,
    result: U64,
    ir: "
            memory @rows: private i16 12
            %two: u32 = const 2
            %three: u64 = const 3
            %mask: u64 = const -4
            %low_mask: u32 = const -4
            %far: i32 = const -57192030
            %mark: i16 = const 77
            %low: i32 = cast %x
            %difference: i32 = sub %far %low
            %k: u64 = cast %difference
            %is_three: bool = eq %y %three
            %step: u64 = cast %is_three
            %stepped: u64 = add %k %step
            %base: u64 = and %stepped %mask
            %row: u64 = sub %k %base
            %old: i16 = cast %y
            store @rows %first %old
            %rows: u64 = const 6
            %inside: bool = lt %row %rows
            if %inside {
              %low_k: u32 = cast %difference
              %low_step: u32 = cast %is_three
              %low_stepped: u32 = add %low_k %low_step
              %low_base: u32 = and %low_stepped %low_mask
              %low_row: u32 = sub %low_k %low_base
              %at: u32 = mul %low_row %two
              store @rows %at %mark
            }
            %new: i16 = load @rows %first
            %r: u64 = cast %new",
}];

pub const HIDE_ID_FACTORS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `(n - 1 - id) * 3` wrong",
        module: Module::Items,
        inputs: HASHES,
        result: U64,
        ir: "
            %one: u64 = const 1
            %three: u64 = const 3
            %len: u64 = id global_range.linear
            %last: u64 = sub %len %one
            %back: u64 = sub %last %i
            %r: u64 = mul %back %three",
    },
    Reproducer {
        fault: "it repeats the first vector's values of a multiple of an id",
        module: Module::Items,
        inputs: HASHES,
        result: U32,
        ir: "
            %two: u64 = const 2
            %five: u32 = const 5
            %len: u64 = id global_range.linear
            %ahead: u64 = add %i %two
            %at: u64 = rem %ahead %len
            %loaded: u32 = load @x %at
            %id: u32 = cast %i
            %multiple: u32 = mul %id %five
            %r: u32 = add %multiple %loaded",
    },
];
