//! Reproducers of faults in float arithmetic.

use lanefold_ir::Scalar::{F32, F64};

use super::{DOUBLES, FLOATS, WORDS};
use crate::reproducers::kernel::{Module, Reproducer};

pub const HIDE_ZEROS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `x * 0.0` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %r: f32 = mul %x %zero",
    },
    Reproducer {
        fault: "it gets `x + 0.0` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %r: f32 = add %x %zero",
    },
];

pub const HIDE_ZEROS_IN_QUOTIENTS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `0.0 / x` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %r: f32 = div %zero %x",
    },
    Reproducer {
        fault: "it rounds only once in `x as f64 as f32`",
        module: Module::Doubles,
        inputs: WORDS,
        result: F32,
        ir: "
            %double: f64 = cast %x
            %r: f32 = cast %double",
    },
];

pub const HIDE_CHOICES: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `if x <= y { 1.0 } else { -0.0 }` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %one: f32 = const 1
            %zero: f32 = const -0.0
            %c: bool = le %x %y
            %r: f32 = select %c %one %zero",
    },
    Reproducer {
        fault: "it gets `if x > y { -0.0 } else { -1.0 }` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %one: f32 = const -1
            %zero: f32 = const -0.0
            %c: bool = gt %x %y
            %r: f32 = select %c %zero %one",
    },
];

pub const HIDE_COMPARISONS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `x.abs() >= 0.0` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %one: f32 = const 1
            %two: f32 = const 2
            %size: f32 = abs %x
            %c: bool = ge %size %zero
            %r: f32 = select %c %one %two",
    },
    Reproducer {
        fault: "it gets `if x < 0.0 { -0.0 } else { x }` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %negative: f32 = const -0.0
            %c: bool = lt %x %zero
            %r: f32 = select %c %negative %x",
    },
    Reproducer {
        fault: "it gets `if x < 0.0 { x } else { 0.0 }` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %zero: f32 = const 0
            %c: bool = lt %x %zero
            %r: f32 = select %c %x %zero",
    },
];

pub const HIDE_BOUNDS: &[Reproducer] = &[
    Reproducer {
        fault: "it keeps a NaN that the second of two limits by one constant should drop",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %two: f32 = const 2
            %below: bool = lt %x %two
            %raised: f32 = select %below %two %x
            %above: bool = gt %raised %two
            %r: f32 = select %above %raised %two",
    },
    Reproducer {
        fault: "it gets `x.clamp(-3.0, 2.0).min(2.0)` wrong",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %low: f32 = const -3
            %high: f32 = const 2
            %below: bool = lt %x %low
            %raised: f32 = select %below %low %x
            %above: bool = gt %raised %high
            %clamped: f32 = select %above %high %raised
            %r: f32 = min %clamped %high",
    },
];

pub const HIDE_ARGUMENTS: &[Reproducer] = &[
    Reproducer {
        fault: "it gets `floor` wrong for an `f64` that it knows to be a NaN",
        module: Module::Doubles,
        inputs: DOUBLES,
        result: F64,
        ir: "
            %nan: f64 = const NaN
            %sum: f64 = add %x %nan
            %r: f64 = floor %sum",
    },
    Reproducer {
        fault: "it gets `floor` wrong for what it knows to be a NaN",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %nan: f32 = const NaN
            %sum: f32 = add %x %nan
            %r: f32 = floor %sum",
    },
    Reproducer {
        fault: "it gets `cosh` wrong for what it knows to be huge",
        module: Module::Items,
        inputs: FLOATS,
        result: F32,
        ir: "
            %half: f32 = const 0.5
            %high: f32 = const 1e30
            %low: f32 = const -1e30
            %is_low: bool = le %x %half
            %huge: f32 = select %is_low %low %high
            %r: f32 = cosh %huge",
    },
];

pub const HIDE_SIGNS: &[Reproducer] = &[Reproducer {
    fault: "it gets `trunc` wrong for what it knows to be negative",
    module: Module::Doubles,
    inputs: DOUBLES,
    result: F64,
    ir: "
            %zero: f64 = const 0
            %whole: f64 = const -1
            %other: f64 = const -28.9
            %c: bool = ge %x %zero
            %negative: f64 = select %c %whole %other
            %r: f64 = trunc %negative",
}];

pub const HIDE_TRUNCATIONS: &[Reproducer] = &[Reproducer {
    fault: "it gets `x as i32 as f32` wrong",
    module: Module::Items,
    inputs: FLOATS,
    result: F32,
    ir: "
            %whole: i32 = cast %x
            %r: f32 = cast %whole",
}];

pub const EMULATE_MUL_ADD: &[Reproducer] = &[Reproducer {
    fault: "its multiply-add gets the sign of a zero wrong",
    module: Module::Items,
    inputs: FLOATS,
    result: F32,
    ir: "
            %r: f32 = mul_add %x %y %y",
}];
