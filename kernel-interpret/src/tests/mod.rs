//! The interpreter on IR written as text, with each expectation worked out beside it.

mod flow;
mod groups;
mod hazards;

use crate::{BufferBytes, InterpretError, LaunchInputs, LaunchShape, Outcome, run};

/// Runs `body` with a buffer `@out` of `len` zeroed words, and `%g`, `%l`, `%group` (linear ids),
/// `%zero`, `%one` and `%two` defined. `head` is on line 1, and `body` starts on line 10.
fn try_run(
    head: &str,
    body: &str,
    shape: LaunchShape,
    width: u32,
    len: usize,
) -> Result<Ran, InterpretError> {
    let text = format!(
        "fn test {head}\nmemory @out: global 0 mut\n{{\n%g: u64 = id global.linear\n\
         %l: u64 = id local.linear\n%group: u64 = id group.linear\n%zero: u64 = const 0\n\
         %one: u64 = const 1\n%two: u64 = const 2\n{body}\nreturn\n}}"
    );
    let kernel = lanefold_ir::parse(&text).unwrap();
    lanefold_ir::validate(&kernel, lanefold_ir::Stage::Any).unwrap();
    let mut bytes = vec![0; 8 * len];
    let mut launch = LaunchInputs::new(shape, &[], vec![BufferBytes::Write(&mut bytes)]);
    launch.subgroup_width = width;
    launch.iteration_limit = 1000;
    let outcome = run(&kernel, launch)?;
    let words = bytes.as_chunks().0.iter().map(|w| u64::from_ne_bytes(*w));
    Ok(Ran {
        out: words.collect(),
        outcome,
    })
}

#[derive(Debug)]
struct Ran {
    out: Vec<u64>,
    outcome: Outcome,
}

/// Runs `items` in groups of `group` and subgroups of 4, with a word for each.
fn flat(head: &str, body: &str, items: u64, group: u64) -> Ran {
    let shape = LaunchShape::range(&[items], &[group]);
    try_run(head, body, shape, 4, items as usize).unwrap()
}

/// What each item of a kernel with no hazard has in `%r` after `body`.
fn results(body: &str, items: u64, group: u64) -> Vec<u64> {
    let body = format!("{body}\n%stored: u64 = cast %r\nstore @out %g %stored");
    let ran = flat("", &body, items, group);
    assert_eq!(ran.outcome.hazard, None);
    ran.out
}
