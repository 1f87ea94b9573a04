//! Ids, arithmetic, control flow, checks, prints and faults.

use super::*;
use lanefold_ir::{
    BinaryOp, Builder, CompareOp, Constant, Exit, Function, Op, Scalar, Values, eval,
};

#[test]
fn ids_follow_the_index_order_and_the_offset() {
    let shape = LaunchShape::Range {
        offset: vec![10, 20],
        extent: vec![3, 3],
        group: vec![2, 2],
    };
    let ids = |head, id| {
        let body = format!("%r: u64 = id {id}\nstore @out %g %r");
        try_run(head, &body, shape.clone(), 2, 9).unwrap().out
    };
    assert_eq!(ids("", "global.index.1"), [20, 21, 22].repeat(3));
    assert_eq!(
        ids("column_major", "global.index.0"),
        [10, 11, 12].repeat(3)
    );
    assert_eq!(ids("", "local.linear"), [0, 1, 0, 2, 3, 2, 0, 1, 0]);
    assert_eq!(ids("", "group.linear"), [0, 0, 1, 0, 0, 1, 2, 2, 3]);
    assert_eq!(ids("", "group.index.0"), [0, 0, 0, 0, 0, 0, 1, 1, 1]);
    assert_eq!(ids("", "group_members"), [4, 4, 2, 4, 4, 2, 2, 2, 1]);
    assert_eq!(ids("", "subgroup_members"), [3, 3, 1, 3, 3, 1, 3, 3, 1]);
    assert_eq!(ids("", "local_range.linear"), [4; 9]);
    assert_eq!(ids("largest_chunk 8", "subgroup_width"), [8; 9]);
    assert_eq!(ids("subgroup_size 1", "subgroup_width"), [1; 9]);
}

#[test]
fn a_grid_has_x_fastest() {
    let shape = LaunchShape::Grid {
        count: [2, 1, 1],
        size: [2, 1, 2],
    };
    let body = "%r: u64 = builtin global_id.0\nstore @out %g %r";
    let ran = try_run("", body, shape, 4, 8).unwrap();
    assert_eq!(ran.out, [0, 1, 2, 3, 0, 1, 2, 3]);
}

#[test]
fn an_empty_range_runs_nothing() {
    let ran = try_run(
        "",
        "store @out %g %one",
        LaunchShape::range(&[5, 0], &[2, 2]),
        4,
        1,
    );
    assert_eq!(ran.unwrap().out, [0]);
}

#[test]
fn short_cuts_agree_with_eval() {
    use {BinaryOp::*, CompareOp::*};
    let edges = [0, 1, 9, 0x7f, 0x80, 0x3fc0_0000, 1 << 31, 1 << 63, !0, !4];
    for ty in &Scalar::ALL[1..] {
        let mut routine = Function::new("all");
        let mut b = Builder::new(&mut routine);
        let params = b.fresh(&[(*ty).into(); 2]);
        let (x, y) = (params[0], params[1]);
        let ops = [Add, Sub, Mul, And, Or, Xor, Shl, Shr];
        for &op in &ops[..if ty.is_float() { 3 } else { 8 }] {
            b.binary(op, x, y);
        }
        for op in [Eq, Ne, Lt, Le, Gt, Ge] {
            b.compare(op, x, y);
        }
        for &to in &Scalar::ALL[1..] {
            b.value(to, Op::Cast(x));
        }
        let all: Values = b.insts.iter().map(|inst| inst.results[0]).collect();
        routine.body = b.finish(Exit::Yield(all));
        routine.body.params = params;
        for args in edges.iter().flat_map(|&p| edges.map(|q| [p, q])) {
            let got = crate::call(&routine, &args).unwrap().unwrap();
            for (inst, got) in routine.body.insts.iter().zip(got) {
                let to = routine.scalar(inst.results[0]);
                let operand = |value| Some(Constant::new(*ty, args[usize::from(value == y)]));
                let wanted = eval::op(&inst.op, to, operand).unwrap();
                let got = Constant { ty: to, bits: got };
                let nan = to.is_float() && wanted.to_float().is_nan() && got.to_float().is_nan();
                assert!(nan || got == wanted, "{:?} on {ty} {args:x?}", inst.op);
            }
        }
    }
}

#[test]
fn each_item_leaves_a_loop_with_its_own_values() {
    let fibonacci = "%r: u64 = loop L0 %zero %one %zero (%a: u64, %b: u64, %i: u64) {
        %done: bool = eq %i %g
        if %done {
          break L0 %a
        }
        %next: u64 = add %i %one
        %sum: u64 = add %a %b
        continue L0 %b %sum %next
    }";
    assert_eq!(results(fibonacci, 8, 5), [0, 1, 1, 2, 3, 5, 8, 13]);
    let swaps = fibonacci.replace("%b %sum %next", "%b %a %next");
    assert_eq!(results(&swaps, 4, 4), [0, 1, 0, 1]);
}

#[test]
fn exits_cross_several_constructs() {
    let body = "%r: u64 = scope L0 {
        loop L1 %zero (%i: u64) {
          %next: u64 = add %i %one
          loop L2 {
            %more: bool = lt %i %g
            if %more {
              continue L1 %next
            }
            %small: bool = lt %g %two
            if %small {
              break L1
            }
            break L0 %next
          }
          unreachable
        }
        yield %zero
    }";
    assert_eq!(results(body, 4, 4), [0, 0, 3, 4]);
}

#[test]
fn variables_and_shared_memory_start_as_zero_in_each_group() {
    let body = "%v: u64 = get v0\n%s: u64 = load @s %l\n%r: u64 = add %v %s
        %r1: u64 = add %r %one\nset v0 %r1\nstore @s %l %r1\nstore @out %g %r1";
    let head = "var v0: u64 memory @s: shared u64 ? zeroed";
    let body = format!("allocate @s %two\n{body}");
    assert_eq!(flat(head, &body, 6, 2).out, [1; 6]);
}

#[test]
fn private_memory_is_each_items_own() {
    let body = "store @p %one %g\n%r: u64 = load @p %one\nstore @out %g %r";
    let ran = flat("memory @p: private u64 2", body, 3, 3);
    assert_eq!((ran.out, ran.outcome.hazard), (vec![0, 1, 2], None));
}

#[test]
fn a_failed_check_stops_its_item_alone() {
    let body =
        "print site0 %g\n%ok: bool = ne %l %one\ncheck site1 %ok %g %two\nstore @out %g %one";
    let Ran { out, outcome } = flat("", body, 6, 3);
    assert_eq!(out, [1, 0, 1, 1, 0, 1]);
    assert_eq!((outcome.failures.len(), outcome.failed_items), (1, 2));
    let failure = &outcome.failures[0];
    assert_eq!(
        (failure.site.0, &*failure.args, &*failure.item),
        (1, &[1, 2][..], &[1][..])
    );
    let printed: Vec<u64> = outcome.prints.iter().map(|line| line.args[0]).collect();
    assert_eq!(printed, [0, 1, 2, 3, 4, 5]);
}

#[test]
fn atomics_give_the_value_before() {
    let body = "%r: u64 = atomic add relaxed @s %zero %two
        %seen: u64 = atomic compare_exchange relaxed @s %one %zero %r
        %sum: u64 = add %r %seen\nstore @out %g %sum";
    let ran = flat("memory @s: shared u64 2 zeroed", body, 4, 4);
    assert_eq!(ran.out, [0, 2, 6, 8]);
}

#[test]
fn what_the_ir_forbids_is_a_fault() {
    let fault = |body| {
        let ran = try_run("", body, LaunchShape::range(&[3], &[3]), 4, 2);
        ran.unwrap_err().to_string()
    };
    for (body, words) in [
        (
            "store @out %g %g",
            "ir:10, item [2] accesses 1 u64 at index 2 of `out`, which holds 2",
        ),
        (
            "%far: u64 = const -1\n%a: u8, %b: u8 = load @out %far",
            "index 18446744073709551615",
        ),
        ("%a: u8, %b: u8 = load @out %g", "unaligned index 1"),
        ("%r: u64 = div %one %g", "item [0] traps"),
        ("scope L0 {\nunreachable\n}", "unreachable"),
        ("%r: u64 = id global.index.1", "past the range's rank"),
        ("loop L0 {\ncontinue L0\n}", "the loop at ir:10"),
        (
            "%c: bool = lt %l %two\nif %c {\nnative group_barrier\n}",
            "only 2 of 3",
        ),
    ] {
        assert!(fault(body).contains(words), "{}", fault(body));
    }
}
