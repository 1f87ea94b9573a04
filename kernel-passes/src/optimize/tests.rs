//! Each pass on printed IR, with what it should give beside its input.

use insta::assert_snapshot;

use super::*;
use lanefold_ir::{Builder, Exit, Function, Scalar, parse, validate};

const HEADER: &str = "fn f\nparam $n: u32\nmemory @y: global 0 mut\n";

/// The body of `text` after `pass` and `simplify`.
pub(crate) fn after(pass: fn(&mut Function), text: &str) -> String {
    let mut function = parse(&format!("{HEADER}{text}")).unwrap();
    validate(&function, lanefold_ir::Stage::Any).unwrap();
    for pass in [pass, simplify] {
        pass(&mut function);
        validate(&function, lanefold_ir::Stage::Any)
            .unwrap_or_else(|error| panic!("{error}\n{function}"));
    }
    let text = function.to_string();
    text[text.find('{').unwrap()..].into()
}

#[test]
fn a_variable_is_carried_round_a_loop_and_a_temporary_is_not() {
    let text = "var v0: u32  var v1: u32 {
        %n: u32 = param $n
        %one: u32 = const 1
        loop L0 {
            %i: u32 = get v0
            %done: bool = ge %i %n
            if %done { break L0 }
            %next: u32 = add %i %one
            set v1 %next
            %t: u32 = get v1
            set v0 %t
            continue L0
        }
        %end: u32 = get v0
        store @y %end %end
        return }";
    assert_snapshot!(after(construct_ssa, text), @r"
    {
      %0: u32 = const 0
      %1: u32 = param $n
      %2: u32 = const 1
      %3: u32 = loop L0 %0 (%4: u32) {
        %5: bool = le %1 %4
        if %5 {
          break L0 %4
        }
        %6: u32 = add %4 %2
        continue L0 %6
      }
      store @y %3 %3
      return
    }
    ");
}

#[test]
fn an_option_made_and_matched_leaves_only_its_condition() {
    let text = "{
        %n: u32 = param $n
        %zero: u32 = const 0
        %one: u32 = const 1
        %tag: u32, %value: u32 = scope L0 {
            %none: bool = eq %n %zero
            if %none { break L0 %zero %zero }
            %less: u32 = sub %n %one
            yield %one %less
        }
        %some: bool = eq %tag %one
        if %some { store @y %value %value }
        return }";
    assert_snapshot!(after(simplify, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 0
      %2: u32 = const 1
      %3: u32 = sub %0 %2
      %4: bool = ne %0 %1
      if %4 {
        store @y %3 %3
      }
      return
    }
    ");
}

#[test]
fn a_check_that_a_branch_implies_goes_and_a_division_stays_behind_its_guard() {
    let text = "{
        %n: u32 = param $n
        %zero: u32 = const 0
        %i: u32 = load @y %zero
        %out: bool = ge %i %n
        if %out { return }
        %in: bool = lt %i %n
        check site0 %in
        %safe: bool = ne %i %zero
        %q: u32 = if %safe {
            %d: u32 = div %n %i
            yield %d
        } else { yield %zero }
        store @y %i %q
        return }";
    assert_snapshot!(after(simplify, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 0
      %2: u32 = load @y %1
      %3: bool = le %0 %2
      if %3 {
        return
      }
      %4: bool = ne %2 %1
      %5: u32 = if %4 {
        %6: u32 = div %0 %2
        yield %6
      } else {
        yield %1
      }
      store @y %2 %5
      return
    }
    ");
}

#[test]
fn floats_keep_their_operations_and_writable_memory_its_loads() {
    let text = "{
        %n: u32 = param $n
        %zero: f32 = const 0.0
        %a: f32 = load @y %n
        %sum: f32 = add %a %zero
        store @y %n %sum
        %b: f32 = load @y %n
        %same: bool = eq %b %b
        check site0 %same
        return }";
    assert_snapshot!(after(simplify, text), @r"
    {
      %0: u32 = param $n
      %1: f32 = const 0.0
      %2: f32 = load @y %0
      %3: f32 = add %2 %1
      store @y %0 %3
      %4: f32 = load @y %0
      %5: bool = eq %4 %4
      check site0 %5
      return
    }
    ");
}

#[test]
fn unrolling_puts_an_array_in_registers() {
    let text = "memory @a: private u32 2 {
        %n: u32 = param $n
        %zero: u32 = const 0
        %one: u32 = const 1
        %two: u32 = const 2
        loop L0 %zero (%i: u32) {
            %more: bool = lt %i %two
            if %more { } else { break L0 }
            %v: u32 = add %n %i
            store @a %i %v
            %next: u32 = add %i %one
            continue L0 %next
        }
        %last: u32 = load @a %one
        store @y %n %last
        return }";
    assert_snapshot!(after(unroll, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 1
      %2: u32 = add %0 %1
      store @y %0 %2
      return
    }
    ");
}

#[test]
fn a_long_loop_is_unrolled_only_if_its_array_leaves_memory() {
    let has_loop = |index: &str| {
        let text = format!(
            "memory @a: private u32 200 {{
            %n: u32 = param $n
            %zero: u32 = const 0
            %one: u32 = const 1
            %len: u32 = const 200
            loop L0 %zero (%i: u32) {{
                %more: bool = lt %i %len
                if %more {{ }} else {{ break L0 }}
                %v: u32 = add %n %i
                store @a %i %v
                %next: u32 = add %i %one
                continue L0 %next
            }}
            %picked: u32 = load @a {index}
            store @y %n %picked
            return }}"
        );
        after(unroll, &text).contains("loop")
    };
    assert_eq!([has_loop("%one"), has_loop("%n")], [false, true]);
}

#[test]
fn a_loop_is_not_unrolled_if_many_exits_would_each_pass_its_array_on() {
    let has_loop = |len: u32| {
        let copy_out = |at| {
            format!(
                "%i{at}: u32 = const {at}\n%v{at}: u32 = load @a %i{at}\nstore @y %i{at} %v{at}\n"
            )
        };
        let text = format!(
            "memory @a: private u32 {len} {{
            %n: u32 = param $n
            %zero: u32 = const 0
            %one: u32 = const 1
            %len: u32 = const {len}
            loop L0 %zero (%i: u32) {{
                %more: bool = lt %i %len
                if %more {{ }} else {{ break L0 }}
                %v: u32 = load @y %i
                %stop: bool = eq %v %n
                if %stop {{ break L0 }}
                store @a %i %v
                %next: u32 = add %i %one
                continue L0 %next
            }}
            {}
            return }}",
            String::from_iter((0..len).map(copy_out))
        );
        after(unroll, &text).contains("loop")
    };
    assert_eq!([has_loop(40), has_loop(100)], [false, true]);
}

#[test]
fn two_inlined_calls_share_a_table_and_removing_dead_params_renumbers() {
    let routine = "fn r memory @t: constant u32 5 6 (%i: u32) { %v: u32 = load @t %i\n yield %v }";
    let routine = parse(routine).unwrap();
    let mut function = parse("fn f param $unused: f32 param $n: u32 memory @x: global 0 memory @y: global 1 mut { return }").unwrap();
    let mut b = Builder::new(&mut function);
    let (n, one) = (b.param(lanefold_ir::ParamId(1)), b.constant(Scalar::U32, 1));
    let (index, value) = (b.inline(&routine, &[n])[0], b.inline(&routine, &[one])[0]);
    b.store(lanefold_ir::MemoryId(1), index, value);
    function.body = b.finish(Exit::Return);
    simplify(&mut function);
    assert_eq!(remove_dead_params(&mut function), [lanefold_ir::ParamId(1)]);
    validate(&function, lanefold_ir::Stage::Any).unwrap();
    assert_snapshot!(function, @r"
    fn f
    param $n: u32
    memory @y: global 1 mut
    memory @t: constant u32 5 6
    {
      %0: u32 = param $n
      %1: u32 = const 6
      %2: u32 = load @t %0
      store @y %2 %1
      return
    }
    ");
}

#[test]
fn nested_loops_unroll_in_one_round() {
    let text = "{
        %n: u32 = param $n
        %yes: bool = const true
        %no: bool = const false
        %outer: u32 = loop L0 %no %n (%done: bool, %v: u32) {
            if %done { break L0 %v }
            %inner: u32 = loop L1 {
                %square: u32 = mul %v %v
                break L1 %square
            }
            continue L0 %yes %inner
        }
        store @y %n %outer
        return }";
    assert_snapshot!(after(unroll, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = mul %0 %0
      store @y %0 %1
      return
    }
    ");
}

#[test]
fn the_loads_of_eight_iterations_come_before_their_work() {
    let text = "memory @x: global 1 {
        %n: u32 = param $n
        %zero: u32 = const 0
        %one: u32 = const 1
        loop L0 %zero (%k: u32) {
            %done: bool = le %n %k
            if %done { break L0 }
            %v: u32 = load @x %k
            store @y %k %v
            %next: u32 = add %k %one
            continue L0 %next
        }
        return }";
    let accesses = |text: &str| {
        let batched = after(batch_loads, text);
        let kind = |word: &str| {
            ["load", "store"]
                .contains(&word)
                .then(|| word[..1].to_owned())
        };
        String::from_iter(batched.split_whitespace().filter_map(kind))
    };
    assert_eq!(accesses(text), "llllllllssssssssls");
    // A store could change what the next iteration loads.
    assert_eq!(accesses(&text.replace("load @x", "load @y")), "ls");
}

#[test]
fn an_invariant_load_leaves_a_loop_but_stays_behind_its_first_test() {
    let text = "memory @x: global 1 {
        %n: u32 = param $n
        %zero: u32 = const 0
        %one: u32 = const 1
        loop L0 %zero (%k: u32) {
            %done: bool = le %n %k
            if %done { break L0 }
            %v: u32 = load @x %n
            store @y %k %v
            %next: u32 = add %k %one
            continue L0 %next
        }
        return }";
    assert_snapshot!(after(hoist, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 0
      %2: u32 = const 1
      %3: bool = le %0 %1
      %4: u32 = if %3 {
        yield %1
      } else {
        %5: u32 = load @x %0
        yield %5
      }
      loop L0 %1 (%6: u32) {
        %7: bool = le %0 %6
        if %7 {
          break L0
        }
        store @y %6 %4
        %8: u32 = add %6 %2
        continue L0 %8
      }
      return
    }
    ");
}

#[test]
fn the_constants_of_neighbouring_indices_are_added_last() {
    let text = "{
        %n: u32 = param $n
        %one: u32 = const 1
        %i: u32 = load @y %n
        %down: u32 = add %i %one
        %row: u32 = mul %down %n
        %at: u32 = add %row %one
        %here: u32 = mul %i %n
        store @y %at %i
        store @y %here %i
        return }";
    assert_snapshot!(after(crate::launch::split_offsets, text), @r"
    {
      %0: u32 = param $n
      %1: u32 = const 1
      %2: u32 = load @y %0
      %3: u32 = mul %0 %2
      %4: u32 = add %0 %3
      %5: u32 = add %4 %1
      store @y %5 %2
      store @y %3 %2
      return
    }
    ");
}

#[test]
fn arms_that_compute_alike_are_melded_and_a_lone_load_is_not() {
    let branch = |otherwise: &str| {
        format!(
            "memory @x: global 1 {{
            %n: u32 = param $n
            %i: u32 = builtin local_id.0
            %c: bool = lt %i %n
            %v: f32 = if %c {{
                %a: f32 = load @x %i
                %b: f32 = sqrt %a
                yield %b
            }} else {{
                %d: f32 = {otherwise}
                %e: f32 = sqrt %d
                yield %e
            }}
            store @y %i %v
            return }}"
        )
    };
    let counts = |text: String| ["if ", "load", "sqrt"].map(|word| text.matches(word).count());
    assert_eq!(counts(after(meld, &branch("load @x %n"))), [0, 1, 1]);
    assert_eq!(counts(after(meld, &branch("cast %n"))), [1, 1, 2]);
}
