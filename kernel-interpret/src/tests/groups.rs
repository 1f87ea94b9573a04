//! Collectives and native group instructions, in subgroups of 4.

use super::*;

/// Writes the digits of two numbers one after the other, so that order shows.
const APPEND: &str = "(%a: u64, %b: u64) {
    %digits: u64 = loop L9 %b %one (%rest: u64, %scale: u64) {
      %done: bool = eq %rest %zero
      if %done {
        break L9 %scale
      }
      %ten: u64 = const 10
      %less: u64 = div %rest %ten
      %more: u64 = mul %scale %ten
      continue L9 %less %more
    }
    %high: u64 = mul %a %digits
    %both: u64 = add %high %b
    yield %both
}";

/// Runs `collective` on `%v`, which is 1 to 7, in one group whose second item has returned.
fn without_the_second(collective: &str) -> Vec<u64> {
    let body = format!(
        "%v: u64 = add %g %one\n%bit: u64 = and %g %one\n%odd: bool = eq %bit %one
        %second: bool = eq %g %one\nif %second {{\nreturn\n}}\n{collective}"
    );
    results(&body, 7, 8)
}

#[test]
fn folds_go_in_order_over_those_that_take_part() {
    let fold = |what: &str| without_the_second(&format!("%r: u64 = collective {what} {APPEND}"));
    assert_eq!(
        fold("subgroup reduce %v"),
        [134, 0, 134, 134, 567, 567, 567]
    );
    assert_eq!(fold("chunk.2 reduce %v"), [1, 0, 34, 34, 56, 56, 7]);
    assert_eq!(
        fold("work_group inclusive_scan %v"),
        [1, 0, 13, 134, 1345, 13456, 134567]
    );
    assert_eq!(
        fold("subgroup exclusive_scan %v %v"),
        [1, 0, 31, 413, 5, 65, 756]
    );
}

#[test]
fn a_missing_source_gives_the_callers_value_or_the_leaders() {
    let from = |what: &str| without_the_second(&format!("%r: u64 = collective {what}"));
    assert_eq!(from("subgroup shuffle %v %one"), [1, 0, 3, 4, 6, 6, 6]);
    assert_eq!(from("subgroup broadcast %v %one"), [1, 0, 1, 1, 6, 6, 6]);
    assert_eq!(from("chunk.2 shuffle %v %two"), [1, 0, 3, 3, 5, 6, 7]);
    assert_eq!(from("work_group shuffle %v %v"), [1, 0, 4, 5, 6, 7, 7]);
}

#[test]
fn votes_and_fragments() {
    let ballot = "%r: u64 = collective subgroup ballot %odd";
    assert_eq!(without_the_second(ballot), [8, 0, 8, 8, 2, 2, 2]);
    let any = "%r: bool = collective chunk.2 any %odd";
    assert_eq!(without_the_second(any), [0, 0, 1, 1, 1, 1, 0]);
    let leaders = "%odds: u64 = const 10\n%evens: u64 = const 5\n%m: u64 = select %odd %odds %evens
        %r: bool = collective lanes leader %m";
    assert_eq!(without_the_second(leaders), [1, 0, 0, 1, 1, 1, 0]);
}

#[test]
fn only_those_in_the_same_iteration_take_part() {
    let body = "%r: u64 = loop L0 %zero %zero (%i: u64, %seen: u64) {
        %here: u64 = collective work_group reduce %one (%a: u64, %b: u64) {
          %c: u64 = add %a %b
          yield %c
        }
        %total: u64 = add %seen %here
        %done: bool = eq %i %l
        if %done {
          break L0 %total
        }
        %next: u64 = add %i %one
        continue L0 %next %total
    }";
    assert_eq!(results(body, 4, 4), [4, 7, 9, 10]);
}

#[test]
fn a_check_in_a_fold_stops_the_item_that_ran_it() {
    let body = "%r: u64 = collective work_group reduce %g (%a: u64, %b: u64) {
        %ok: bool = ne %b %two
        check site0 %ok
        %c: u64 = add %a %b
        yield %c
    }\nstore @out %g %r";
    let ran = flat("", body, 4, 4);
    assert_eq!((ran.out, ran.outcome.failed_items), (vec![4, 4, 0, 4], 1));
}

#[test]
fn native_instructions() {
    let native = |what: &str| without_the_second(&format!("%r: u64 = native {what}"));
    assert_eq!(native("ballot %odd"), [8, 0, 8, 8, 2, 2, 2]);
    let combine = |op: &str, span: &str| {
        let body =
            format!("%v: u64 = add %g %one\n%r: u64 = native combine.op.{op}.span.{span} %v");
        results(&body, 7, 7)
    };
    assert_eq!(combine("add", "reduce"), [10, 10, 10, 10, 18, 18, 18]);
    assert_eq!(combine("mul", "exclusive"), [1, 1, 2, 6, 1, 5, 30]);
    assert_eq!(combine("max", "cluster.2"), [2, 2, 4, 4, 6, 6, 7]);
    let swapped = without_the_second("%m: u32 = const 1\n%r: u64 = native shuffle_xor %v %m");
    let poison = crate::POISON;
    assert_eq!(swapped, [poison, 0, 4, 3, 6, 5, poison]);
}
