//! What each kind of code costs.

use super::{config, interpret, lowered, without_reconvergence};
use crate::converge::{GroupConfig, lower};
use crate::optimize;
use lanefold_ir::target::{Feature, Features};
use lanefold_ir::{Function, Inst, Op, parse};

/// A kernel with the usual memories and values around `body`.
fn kernel(body: &str) -> Function {
    let text = format!(
        "fn f
         param $n: u32
         memory @out: global 0 mut
         memory @table: global 1
         memory @s: shared u32 17 zeroed
         {{
           %n: u32 = param $n
           %l: u32 = builtin local_id.0
           %g: u32 = builtin global_id.0
           %0: u32 = const 0
           %1: u32 = const 1
           %8: u32 = const 8
           %15: u32 = const 15
           {body}
           return
         }}"
    );
    let mut function = parse(&text).unwrap();
    optimize::simplify(&mut function);
    function
}

fn native(body: &str) -> String {
    lowered(&kernel(body), &config(16, 8, Some(8)), 3).to_string()
}

fn barriers(text: &str) -> usize {
    text.matches("group_barrier").count()
}

const COUNTED_LOOP: &str = "
    loop L0 %0 (%i: u32) {
      %done: bool = le %n %i
      if %done {
        break L0
      }
      store @out %g %i
      collective work_group barrier
      %next: u32 = add %i %1
      continue L0 %next
    }";

#[test]
fn uniform_code_is_left_as_it_is() {
    let before = kernel(COUNTED_LOOP).to_string();
    let expected = before.replace("collective work_group barrier", "native group_barrier");
    assert_eq!(native(COUNTED_LOOP), expected.replace(" zeroed", ""));
}

#[test]
fn a_loop_ends_when_every_item_has_stopped() {
    let body = format!("%gone: bool = le %l %n\n if %gone {{\n return\n }}\n {COUNTED_LOOP}");
    lowered(&kernel(&body), &config(16, 8, Some(8)), u32::MAX.into());
}

#[test]
fn a_dead_end_is_no_way_out_before_a_straight_barrier() {
    let before = kernel(
        "%tag: u32 = load @table %1
         %bad: bool = eq %tag %l
         if %bad {
           unreachable
         }
         collective work_group barrier
         store @out %g %l",
    );
    assert!(before.to_string().contains("unreachable"));
    let mut config = config(16, 8, None);
    config.avoid.conditional_barriers = true;
    let text = lowered(&before, &config, 0).to_string();
    let (head, _) = text.split_once("group_barrier").unwrap();
    assert!(
        !head.contains("unreachable") && !head.contains("return"),
        "{text}"
    );
}

#[test]
fn a_branch_on_the_subgroup_id_stays_a_branch() {
    let text = native(
        "%id: u32 = div %l %8
         %first: bool = eq %id %0
         if %first {
           %r: u32 = collective subgroup reduce %g (%a: u32, %b: u32) {
             %c: u32 = add %a %b
             yield %c
           }
           store @out %g %r
         }",
    );
    assert_eq!(text.matches("native").count(), 1, "{text}");
    assert!(!text.contains("select"), "{text}");
}

#[test]
fn on_vulkan_only_an_extension_lets_a_subgroup_branch_around_its_operations() {
    let before = kernel(
        "%id: u32 = builtin subgroup_id
         %first: bool = eq %id %0
         %x: f32 = cast %l
         if %first {
           %r: f32 = collective subgroup reduce %x (%a: f32, %b: f32) {
             %c: f32 = min %a %b
             yield %c
           }
           store @out %g %r
         }",
    );
    let branches_around = |config: GroupConfig| {
        let is_native = &mut |inst: &Inst| matches!(inst.op, Op::Native(..));
        let after = lowered(&before, &config, 0);
        assert!(after.body.any(is_native));
        let mut inner = after.body.insts.iter().flat_map(|inst| inst.op.blocks());
        inner.any(|block| block.any(is_native))
    };
    let bare = without_reconvergence(config(16, 8, Some(8)));
    assert!(!branches_around(bare));
    for feature in [Feature::Reconvergence, Feature::SubgroupUniformFlow] {
        let features = bare.features.with(feature, true);
        assert!(branches_around(GroupConfig { features, ..bare }));
    }
}

#[test]
fn a_tangle_reduces_with_one_instruction() {
    let text = native(
        "%some: bool = lt %n %l
         if %some {
           %yes: bool = const true
           %m: u64 = collective subgroup ballot %yes
           %r: u32 = collective lanes reduce %m %g (%a: u32, %b: u32) {
             %c: u32 = min %a %b
             yield %c
           }
           store @out %g %r
         }",
    );
    assert_eq!(text.matches("native combine").count(), 1, "{text}");
    assert!(!text.contains("shuffle") && barriers(&text) == 0, "{text}");
}

#[test]
fn a_subgroup_barrier_stays_only_between_conflicting_accesses() {
    let kept = |before: &str, after: &str| {
        let mut function = kernel(&format!("{before}\n collective subgroup barrier\n {after}"));
        lower(&mut function, &config(16, 8, Some(8)));
        function.to_string().contains("subgroup_barrier")
    };
    let (write, read) = ("store @s %l %g", "%v: u32 = load @s %1");
    let output = "store @out %g %v";
    assert!(kept(write, &format!("{read}\n {output}")));
    assert!(kept(read, &format!("{write}\n {output}")));
    assert!(!kept(read, output));
    assert!(kept(read, &format!("fence release\n {output}")));
    assert!(kept("loop L0 {", &format!("{write}\n continue L0\n }}")));
}

#[test]
fn a_barrier_orders_buffers_only_between_conflicting_accesses() {
    let orders = |load: &str| {
        let body = format!("%v: u32 = load {load} %l\n native group_barrier\n store @out %g %v");
        lanefold_ir::barriers::order_buffers(&kernel(&body))
    };
    assert_eq!(["@out", "@table", "@s"].map(orders), [true, false, false]);
}

#[test]
fn an_operator_that_fails_stops_only_its_item() {
    let body = "%r: u32 = collective subgroup inclusive_scan %l (%a: u32, %b: u32) {
          %bad: bool = eq %b %15
          if %bad {
            return
          }
          yield %b
        }
        collective work_group barrier
        store @out %g %1";
    for native in [Some(8), None] {
        let mut function = kernel(body);
        lower(&mut function, &config(16, 8, native));
        let (out, _) = interpret(&function, 16, 8, 0);
        let stopped = out.chunks(4).filter(|word| word[0] == 0).count();
        assert_eq!(stopped, 2, "one in each group\n{function}");
    }
}

#[test]
fn zeroing_is_dropped_only_where_the_kernel_writes_first() {
    let zeroes = |write: &str, index: &str| {
        let body = format!(
            "%mirror: u32 = sub %15 %l
             %after: u32 = add %l %1
             %some: bool = lt %l %n
             {write}
             collective work_group barrier
             %v: u32 = load @s {index}
             store @out %g %v"
        );
        barriers(&native(&body)) == 2
    };
    assert!(!zeroes("store @s %l %g", "%mirror"));
    assert!(!zeroes(
        "if %some {\n store @s %l %g\n } else {\n store @s %l %1\n }",
        "%mirror"
    ));
    assert!(zeroes("store @s %l %g", "%after"));
    assert!(zeroes("store @s %l %g", "%n"));
    assert!(zeroes("if %some {\n store @s %l %g\n }", "%mirror"));
    assert!(zeroes(
        "if %some {\n return\n }\n store @s %l %g",
        "%mirror"
    ));
    let in_loop = "loop L1 %0 (%i: u32) {
          %done: bool = le %8 %n
          if %done {
          } else {
            break L1
          }
          store @s %l %g
          break L1
        }";
    assert!(zeroes(in_loop, "%mirror"));
}

#[test]
fn only_loads_used_past_a_barrier_become_volatile() {
    let mut function = kernel(
        "%kept: u32 = load @out %g
         %used: u32 = load @out %l
         store @s %l %used
         %sum: u32 = add %kept %1
         collective work_group barrier
         store @out %g %sum",
    );
    lower(&mut function, &config(16, 8, None));
    crate::workarounds::mark_loads_volatile(&mut function);
    let text = function.to_string();
    let loads: Vec<bool> = (text.lines().filter(|line| line.contains("load")))
        .map(|line| line.contains("volatile"))
        .collect();
    assert_eq!(loads, [true, false], "{text}");
}

#[test]
fn a_missing_float_atomic_becomes_a_loop() {
    let before = kernel(
        "%x: f32 = cast %g
         %old: f32 = atomic add relaxed @out %0 %x
         %low: f32 = atomic max relaxed @out %1 %x",
    );
    let loops = |features| {
        let config = GroupConfig {
            features,
            ..config(16, 8, None)
        };
        lowered(&before, &config, 0)
            .to_string()
            .matches("compare_exchange")
            .count()
    };
    assert_eq!((loops(Features::ALL), loops(Features::NONE)), (1, 2));
}
