//! Modules of every shape pass `spirv-val`, and a few are kept as listings.

mod optional;

use std::io::Write;

use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{Dialect, EmitOptions, Feature, Features};
use lanefold_ir::{
    AtomicOp, BinaryOp, Binding, Builder, CompareOp, Exit, Function, Location, MathOp, Memory,
    MemoryOrder, Op, Role, Scalar, Space, UnaryOp, parse, validate,
};
use lanefold_ir::{Builtin, LaneSpan, Native};
use lanefold_passes::legalize::legalize;

use crate::{disassemble, emit};

const DIALECTS: [Dialect; 2] = [Dialect::Vulkan, Dialect::OpenCl];

fn spirv_val(module: &[u32]) {
    if std::env::var("LANEFOLD_TEST_WITHOUT").is_ok_and(|list| list.contains("spirv-val")) {
        return writeln!(std::io::stderr(), "LANEFOLD_TEST_WITHOUT: spirv-val is OFF").unwrap();
    }
    let fault =
        crate::spirv_val(module).expect("spirv-val is on the path after `cargo xtask test`");
    assert_eq!(fault, None);
}

/// The listing of the valid module for `function`.
fn listing(function: &Function, options: &EmitOptions) -> String {
    let mut function = function.clone();
    validate(&function, lanefold_ir::Stage::Any).unwrap();
    legalize(&mut function, options.dialect);
    let module = emit(&function, options).unwrap();
    spirv_val(&module);
    decodes_as_rspirv_does(&module);
    disassemble(&module)
}

fn decodes_as_rspirv_does(module: &[u32]) {
    use crate::decode::{Operand, decode};
    use rspirv::binary::Disassemble;
    let theirs = rspirv::dr::load_words(module).unwrap();
    let ours = decode(module).unwrap();
    assert_eq!(ours.len(), theirs.all_inst_iter().count());
    for (ours, theirs) in ours.iter().zip(theirs.all_inst_iter()) {
        let spell = |operand: &Operand| match operand {
            Operand::Id(id) => format!("%{id}"),
            Operand::Number(number) => number.to_string(),
            Operand::Text(text) => format!("{text:?}"),
            Operand::Keyword(word) => word.clone(),
        };
        let operands = Vec::from_iter(ours.operands.iter().map(spell));
        let expected = Vec::from_iter(theirs.operands.iter().map(Disassemble::disassemble));
        assert_eq!(
            (ours.op, ours.result_type, ours.result, operands),
            (
                theirs.class.opcode,
                theirs.result_type,
                theirs.result_id,
                expected
            )
        );
    }
}

/// Every feature but `Fma`, which only a recent `spirv-val` knows.
fn full(dialect: Dialect) -> EmitOptions {
    EmitOptions::new(dialect, Features::ALL.with(Feature::Fma, false))
}

fn kernel(build: impl FnOnce(&mut Builder)) -> Function {
    let mut function = Function::new("test");
    let mut b = Builder::new(&mut function);
    build(&mut b);
    function.body = b.finish(Exit::Return);
    function
}

fn memory(b: &mut Builder, space: Space) -> lanefold_ir::MemoryId {
    b.function.add_memory(Memory {
        name: "m".into(),
        space,
    })
}

fn buffer(b: &mut Builder) -> lanefold_ir::MemoryId {
    memory(
        b,
        Space::Global {
            binding: Binding::Argument(0),
            writable: true,
        },
    )
}

#[test]
fn listings() {
    for (name, text) in [
        ("scale", include_str!("scale.ir")),
        ("control", include_str!("control.ir")),
        ("memory", include_str!("memory.ir")),
    ] {
        for dialect in DIALECTS {
            let listing = listing(&parse(text).unwrap(), &full(dialect));
            insta::assert_snapshot!(format!("{name}_{dialect:?}").to_lowercase(), listing);
        }
    }
}

#[test]
fn every_operation_on_every_type_is_valid() {
    use {BinaryOp::*, CompareOp::*, MathOp::*, UnaryOp::*};
    let mut function = kernel(|b| {
        for ty in Scalar::ALL {
            let param = b.function.add_param(ty.name(), ty, Role::Value);
            let x = b.param(param);
            let (unary, binary, math): (&[UnaryOp], &[BinaryOp], &[MathOp]) = match ty {
                Scalar::Bool => (&[Not], &[And, Or, Xor], &[]),
                Scalar::F32 | Scalar::F64 => (
                    &[Neg],
                    &[Add, Sub, Mul, Div, Rem, Min, Max],
                    &[Abs, Floor, Ceil, Trunc, Round, RoundTiesEven, MulAdd, Sqrt],
                ),
                _ => (
                    &[
                        Neg,
                        Not,
                        ReverseBits,
                        CountOnes,
                        LeadingZeros,
                        TrailingZeros,
                    ],
                    &[
                        Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr,
                    ],
                    &[],
                ),
            };
            unary.iter().for_each(|&op| _ = b.unary(op, x));
            binary.iter().for_each(|&op| _ = b.binary(op, x, x));
            math.iter()
                .for_each(|&op| _ = b.value(ty, Op::Math(op, vec![x; op.arity()].into())));
            for op in [Eq, Ne, Lt, Le, Gt, Ge] {
                let holds = b.compare(op, x, x);
                b.select(holds, x, x);
            }
            for &to in &Scalar::ALL[1..] {
                b.cast(to, x);
                if to.bits() == ty.bits() {
                    b.bitcast(to, x);
                }
            }
        }
    });
    for dialect in DIALECTS {
        for fast_math in [false, true] {
            function.attributes.fast_math = fast_math;
            let text = listing(&function, &full(dialect));
            assert_eq!(
                text.contains("NoContraction") || text.contains("ContractionOff"),
                !fast_math
            );
            let keeps = dialect == Dialect::Vulkan && !fast_math;
            assert_eq!(text.contains("SignedZeroInfNanPreserve 64"), keeps);
        }
    }
}

#[test]
fn every_atomic_is_valid_with_and_without_the_memory_model() {
    use {AtomicOp::*, MemoryOrder::*};
    let function = kernel(|b| {
        let (global, index) = (buffer(b), b.constant(Scalar::U64, 1));
        for element in Scalar::ALL.into_iter().filter(|ty| ty.bits() >= 32) {
            let x = b.constant(element, 1);
            let ops = [
                Load,
                Store,
                Swap,
                CompareExchange,
                Add,
                Sub,
                Min,
                Max,
                And,
                Or,
                Xor,
            ];
            for &op in &ops[..if element.is_float() { 6 } else { ops.len() }] {
                let shared = memory(
                    b,
                    Space::Shared {
                        element,
                        len: Some(2),
                        zeroed: false,
                    },
                );
                for (memory, order) in [
                    (global, Relaxed),
                    (global, AcqRel),
                    (shared, Acquire),
                    (shared, Release),
                ] {
                    let operands =
                        vec![x; usize::from(op != Load) + usize::from(op == CompareExchange)]
                            .into();
                    b.push(
                        &[element.into()][usize::from(op == Store)..],
                        Op::Atomic {
                            op,
                            memory,
                            index,
                            operands,
                            order,
                        },
                    );
                }
            }
        }
    });
    listing(&function, &full(Dialect::OpenCl));
    for model in [false, true] {
        let options = EmitOptions::new(
            Dialect::Vulkan,
            Features::ALL.with(Feature::MemoryModel, model),
        );
        let text = listing(&function, &options);
        assert_eq!(text.contains("VulkanMemoryModel"), model);
        assert_eq!(text.contains("Coherent"), !model);
    }
}

#[test]
fn every_subgroup_operation_is_valid() {
    use BinaryOp::*;
    let function = kernel(|b| {
        let lane = b.value(Scalar::U32, Op::Builtin(Builtin::Lane));
        b.value(Scalar::U64, Op::Builtin(Builtin::SubgroupId));
        let yes = b.bool(true);
        b.effect(Op::Native(Native::SubgroupBarrier, [][..].into()));
        for (ty, native) in [(Scalar::U64, Native::Ballot), (Scalar::Bool, Native::Any)] {
            b.value(ty, Op::Native(native, [yes][..].into()));
        }
        for ty in Scalar::ALL.into_iter().filter(|ty| ty.bits() >= 32) {
            let x = b.constant(ty, 1);
            for native in [Native::Shuffle, Native::ShuffleXor] {
                b.value(ty, Op::Native(native, [x, lane][..].into()));
            }
            for &op in &[Add, Mul, Min, Max, And, Or, Xor][..if ty.is_float() { 4 } else { 7 }] {
                for span in [
                    LaneSpan::Reduce,
                    LaneSpan::Cluster(4),
                    LaneSpan::Inclusive,
                    LaneSpan::Exclusive,
                ] {
                    b.value(ty, Op::Native(Native::Combine { op, span }, [x][..].into()));
                }
            }
        }
    });
    assert!(listing(&function, &full(Dialect::Vulkan)).contains("MaximallyReconvergesKHR"));
    let options = EmitOptions {
        subgroup_size: Some(16),
        group_size: Some([32, 1, 1]),
        ..full(Dialect::OpenCl)
    };
    let text = listing(&function, &options);
    assert!(
        text.contains("SubgroupSize 16")
            && text.contains("LocalSize 32 1 1")
            && text.contains("OpGroupIAdd")
    );
}

#[test]
fn words_past_the_push_constants_are_read_from_memory() {
    for (count, spills) in [(0, false), (16, false), (17, true)] {
        let function = kernel(|b| {
            for ty in Scalar::ALL.into_iter().cycle().take(count) {
                let param = b.function.add_param("p", ty, Role::Value);
                b.param(param);
            }
        });
        let text = listing(&function, &full(Dialect::Vulkan));
        assert_eq!(text.contains("15 \"rest\""), spills);
        assert_eq!(
            text.matches("OpConvertUToPtr").count(),
            if spills { 2 } else { 0 }
        );
        assert!(!text.contains("Offset 128"));
    }
}

#[test]
fn tables_may_be_empty_or_longer_than_an_instruction() {
    let function = kernel(|b| {
        let index = b.value(Scalar::U64, Op::Builtin(Builtin::GlobalId(0)));
        for len in [0, 70_000] {
            let table = memory(
                b,
                Space::Constant {
                    element: Scalar::U8,
                    data: (0..len).map(|x| x % 251).collect(),
                },
            );
            b.load(Scalar::U8, table, index);
        }
    });
    for dialect in DIALECTS {
        assert_eq!(
            listing(&function, &full(dialect))
                .matches("OpConstantComposite")
                .count(),
            5
        );
    }
}

#[test]
fn only_a_kernel_whose_items_keep_apart_declares_a_writable_buffer_unaliased() {
    for (extra, unaliased) in [
        ("", 2),
        ("%n: u32 = atomic add relaxed @record %i %i", 2),
        ("%n: u32 = atomic add relaxed @y %i %i", 1),
        ("native group_barrier", 1),
        ("fence release", 1),
        ("%n: u32 = native shuffle %i %i", 1),
    ] {
        let memories = "memory @x: global 0\nmemory @y: global 1 mut\nmemory @record: failure";
        let function = parse(&format!(
            "fn f\n{memories}\n{{\n%i: u32 = const 0\n{extra}\nreturn\n}}"
        ))
        .unwrap();
        let text = listing(&function, &full(Dialect::OpenCl));
        assert_eq!(text.matches("NoAlias").count(), unaliased, "{extra}");
    }
}

#[test]
fn a_missing_feature_is_named_with_its_line() {
    let function = parse("fn f {\n%a: f32 = const 1\n%b: f64 = cast %a\nreturn\n}").unwrap();
    for dialect in DIALECTS {
        let error = emit(&function, &EmitOptions::new(dialect, Features::NONE)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "ir:3: the device lacks `f64` (shaderFloat64, cl_khr_fp64)"
        );
    }
}

#[test]
fn what_a_pass_should_have_removed_is_an_error() {
    for body in [
        "%a: u64 = id global.linear",
        "%a: bool = const true\ncheck site0 %a",
        "%a: bool = const true\n%b: u32 = cast %a",
        "%a: u8 = const 1\n%b: u8 = reverse_bits %a",
        "%a: u32 = const 1\nstore @zeroed %a %a",
        "scope L0 {\n}",
        "loop L0 {\nloop L1 {\nbreak L0\n}\nunreachable\n}",
    ] {
        let function = parse(&format!(
            "fn f\nmemory @zeroed: shared u32 4 zeroed\n{{\n{body}\nreturn\n}}"
        ))
        .unwrap();
        for dialect in DIALECTS {
            let result = emit(&function, &full(dialect));
            assert!(
                matches!(result, Err(EmitError::NotLowered { .. })),
                "{body}"
            );
        }
    }
}

#[test]
fn a_listing_quotes_the_source() {
    let function = kernel(|b| {
        b.location = Location {
            file: file!(),
            line: line!(),
        };
        let id = b.value(Scalar::U32, Op::Builtin(Builtin::LocalId(0)));
        b.function[id].name = Some("größe".into());
    });
    let text = listing(&function, &full(Dialect::Vulkan));
    assert!(text.contains(": line: line!(),\n"), "{text}");
    assert!(text.contains("%größe = OpCompositeExtract %u32"), "{text}");
    assert!(disassemble(&[1, 2, 3]).starts_with("; not a SPIR-V module"));
}
