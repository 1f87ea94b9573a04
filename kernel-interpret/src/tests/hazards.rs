//! Races and skipped barriers: each faulty kernel beside the correct one that it nearly is.

use super::*;
use crate::Hazard;

const MEMORY: &str = "memory @s: shared u64 16 zeroed";
const BARRIER: &str = "collective work_group barrier";

fn hazard(body: &str, items: u64, group: u64) -> Option<Hazard> {
    flat(MEMORY, body, items, group).outcome.hazard
}

fn races(body: &str, items: u64, group: u64) -> bool {
    let hazard = hazard(body, items, group);
    assert!(!matches!(hazard, Some(Hazard::SkippedBarrier { .. })));
    hazard.is_some()
}

/// `code`, for the item whose `id` is `n`.
fn only(id: &str, n: u64, code: &str) -> String {
    format!("%n: u64 = const {n}\n%is: bool = eq {id} %n\nif %is {{\n{code}\n}}\n")
}

#[test]
fn a_race_names_both_accesses() {
    let body = "store @s %l %g\n%other: u64 = xor %l %one\n%r: u64 = load @s %other";
    assert_eq!(
        hazard(body, 2, 2).unwrap().to_string(),
        "data race on `s` at element 1: item [1] writes it at ir:10 and item [0] reads it at ir:12, \
         with no barrier between them"
    );
}

#[test]
fn a_barrier_orders_its_team_alone() {
    let exchange = |barrier: &str, distance: u64| {
        let read = format!("%d: u64 = const {distance}\n%o: u64 = xor %l %d\n%r: u64 = load @s %o");
        let first = races(&format!("store @s %l %g\n{barrier}\n{read}"), 16, 8);
        let second = races(&format!("{read}\n{barrier}\nstore @s %l %g"), 16, 8);
        assert_eq!(first, second);
        first
    };
    assert!(exchange("", 1));
    assert!(exchange("fence acq_rel", 1));
    assert!(!exchange(BARRIER, 4));
    assert!(!exchange("collective subgroup barrier", 2));
    assert!(exchange("collective subgroup barrier", 4));
    assert!(!exchange("collective chunk.2 barrier", 1));
    assert!(exchange("collective chunk.2 barrier", 2));
}

#[test]
fn lane_barriers_chain() {
    let second = "%bit: u64 = and %l %one\n%odd: bool = eq %bit %one\n%odds: u64 = const 10
        %evens: u64 = const 5\n%m: u64 = select %odd %odds %evens\ncollective lanes barrier %m";
    let body = |first: &str| {
        let read = only("%l", 3, "%r: u64 = load @s %zero");
        format!("store @s %l %g\n{first}\n{second}\n{read}")
    };
    assert!(!races(&body("collective chunk.2 barrier"), 4, 4));
    assert!(races(&body(""), 4, 4));
}

#[test]
fn a_write_races_with_any_of_many_readers() {
    let write = only("%l", 0, "store @s %zero %g");
    let body = |team: &str| format!("%r: u64 = load @s %zero\ncollective {team} barrier\n{write}");
    assert!(races(&body("chunk.2"), 4, 4));
    assert!(!races(&body("subgroup"), 4, 4));
    assert!(races(&format!("%r: u64 = load @s %zero\n{write}"), 2, 2));
}

#[test]
fn no_barrier_orders_two_groups() {
    let found = hazard(&format!("{BARRIER}\nstore @out %l %g\n{BARRIER}"), 4, 2).unwrap();
    assert!(found.to_string().ends_with("in different work-groups"));
    let late = only("%g", 5, "store @out %zero %g");
    assert!(races(
        &format!("%r: u64 = load @out %zero\n{BARRIER}\n{late}"),
        6,
        2
    ));
}

#[test]
fn accesses_race_only_where_their_bytes_meet() {
    let narrow = "%byte: u8 = cast %g\nstore @out %g %byte";
    assert!(!races(narrow, 8, 8));
    let wide = |index| only("%g", 0, &format!("%r: u64 = load @out {index}"));
    assert!(races(&format!("{narrow}\n{}", wide("%zero")), 8, 8));
    assert!(!races(&format!("{narrow}\n{}", wide("%one")), 8, 8));
}

#[test]
fn atomics_race_with_plain_accesses_alone() {
    let add = "%old: u64 = atomic add relaxed @s %zero %one";
    assert!(!races(add, 4, 4));
    assert!(races(&format!("{add}\n%r: u64 = load @s %zero"), 4, 4));
    assert!(!races(
        &format!("{add}\n{BARRIER}\n%r: u64 = load @s %zero"),
        4,
        4
    ));
}

#[test]
fn a_release_and_an_acquire_order_two_items() {
    let pass = |send: &str, receive: &str| {
        let send = only("%g", 0, &format!("store @out %one %two\n{send}"));
        let receive = only("%g", 2, &format!("{receive}\n%r: u64 = load @out %one"));
        let body = format!("{send}{receive}");
        assert_eq!(races(&body, 4, 4), races(&body, 4, 1));
        !races(&body, 4, 1)
    };
    let store = |order| format!("atomic store {order} @out %zero %one");
    let load = |order| format!("%flag: u64 = atomic load {order} @out %zero");
    let fenced_store = format!("fence release\n{}", store("relaxed"));
    let fenced_load = format!("{}\nfence acquire", load("relaxed"));
    assert!(pass(&store("release"), &load("acquire")));
    assert!(pass(&fenced_store, &fenced_load));
    assert!(pass(&store("release"), &fenced_load));
    assert!(!pass(&store("relaxed"), &load("acquire")));
    assert!(!pass(&store("release"), &load("relaxed")));
    assert!(!pass(
        &fenced_store,
        &format!("fence acquire\n{}", load("relaxed"))
    ));
    let late_write = format!("{}\nstore @out %one %two", store("release"));
    assert!(!pass(&late_write, &load("acquire")));
    let overwritten = format!("{}\n{}", store("release"), store("relaxed"));
    assert!(!pass(&overwritten, &load("acquire")));
}

#[test]
fn the_last_group_to_count_itself_may_read_what_all_wrote() {
    let body =
        |before: &str, order: &str| {
            let count = format!("%c: u64 = atomic add {order} @out %zero %one\nstore @s %zero %c");
            format!(
            "%later: bool = gt %g %zero\nif %later {{\nstore @out %g %g\n}}\n{before}\n{}{BARRIER}
            %ticket: u64 = load @s %zero\n{}",
            only("%l", 0, &count),
            only("%ticket", 3, "%i: u64 = add %l %one\n%r: u64 = load @out %i"),
        )
        };
    assert!(!races(&body(BARRIER, "acq_rel"), 16, 4));
    assert!(races(&body("", "acq_rel"), 16, 4));
    assert!(races(&body(BARRIER, "release"), 16, 4));
}

#[test]
fn order_passes_through_a_chain_of_flags() {
    let body = |order: &str| {
        format!(
            "%next: u64 = add %g %one\n%more: bool = lt %next %last
            {}%later: bool = gt %g %zero\nif %later {{\n%f: u64 = atomic load {order} @out %g\n}}
            if %more {{\natomic store release @out %next %one\n}} else {{\n%r: u64 = load @out %zero\n}}",
            only("%g", 0, "store @out %zero %one"),
        )
    };
    let body = |order| format!("%last: u64 = id global_range.linear\n{}", body(order));
    assert!(!races(&body("acquire"), 6, 1));
    assert!(races(&body("relaxed"), 6, 1));
}

#[test]
fn a_live_item_may_not_skip_a_barrier() {
    let branch = |then: &str, otherwise: &str| {
        let body = format!("%c: bool = lt %l %two\nif %c {{\n{then}\n}} else {{\n{otherwise}\n}}");
        hazard(&body, 7, 4).map(|hazard| hazard.to_string())
    };
    assert_eq!(
        branch(BARRIER, "").unwrap(),
        "divergent barrier: item [0] waits at the barrier at ir:12, which item [2] of the same \
         work-group skips"
    );
    let then_return = format!("{BARRIER}\nreturn");
    assert!(branch(BARRIER, BARRIER).is_some());
    assert!(branch(&then_return, &then_return).is_some());
    assert!(branch(&then_return, "").is_some());
    assert_eq!(branch(BARRIER, "return"), None);
    assert_eq!(branch("return", BARRIER), None);
    assert_eq!(branch(BARRIER, "check site0 %c"), None);
    assert_eq!(branch("collective subgroup barrier", ""), None);
}

#[test]
fn leaving_a_loop_early_skips_its_barriers_but_returning_does_not() {
    let body = |leave: &str| {
        format!(
            "loop L0 %zero (%i: u64) {{\n%done: bool = eq %i %l\nif %done {{\n{leave}\n}}
            {BARRIER}\n%next: u64 = add %i %one\ncontinue L0 %next\n}}"
        )
    };
    assert!(hazard(&body("break L0"), 4, 4).is_some());
    assert_eq!(hazard(&body("return"), 4, 4), None);
}
