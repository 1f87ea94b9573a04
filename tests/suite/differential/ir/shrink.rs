//! Makes a kernel that shows a fault smaller, by cutting instructions while the fault stays.

use std::collections::{HashMap, HashSet};

use lanefold_ir::*;

/// Calls `still_fails` on ever smaller kernels, at most `attempts` times. The last that it accepts
/// is the smallest. The first `fixed` instructions stay.
pub fn shrink(
    mut kernel: Function,
    fixed: usize,
    mut attempts: usize,
    mut still_fails: impl FnMut(&Function) -> bool,
) {
    let lengths = [256, 64, 16, 4, 1].into_iter().chain([1; 8]);
    let mut weight_before = usize::MAX;
    for length in lengths {
        if length == 1
            && std::mem::replace(&mut weight_before, weight(&kernel.body)) == weight_before
        {
            return;
        }
        let arms: usize = kernel.body.insts[..fixed]
            .iter()
            .map(|inst| inst.op.blocks().len())
            .sum();
        for block in [0].into_iter().chain(1 + arms..) {
            let Some(found) = nth_block(&mut kernel.body, &mut { block }) else {
                break;
            };
            let (start, mut end) = (if block == 0 { fixed } else { 0 }, found.insts.len());
            while end > start + length / 4 && attempts > 0 {
                let span = end.saturating_sub(length).max(start)..end;
                end = span.start;
                let opened = (length == 1)
                    .then(|| open(kernel.clone(), block, end))
                    .flatten();
                for mut smaller in cut(kernel.clone(), block, span).into_iter().chain(opened) {
                    sweep(&mut smaller, fixed);
                    attempts = attempts.saturating_sub(1);
                    if fills_its_arrays(&smaller) && still_fails(&smaller) {
                        let left = nth_block(&mut smaller.body, &mut { block });
                        end = end.min(left.map_or(0, |left| left.insts.len()));
                        kernel = smaller;
                        break;
                    }
                }
            }
        }
    }
}

/// Whether each private array that is read is first written whole.
fn fills_its_arrays(kernel: &Function) -> bool {
    let (mut constants, mut written) = (HashMap::new(), HashSet::new());
    kernel.body.insts.iter().all(|inst| {
        match inst.op {
            Op::Const(constant) => _ = constants.insert(inst.results[0], constant.bits),
            Op::Store { memory, index, .. } => written.extend(constants.get(&index).map(|&i| (memory, i))),
            _ => {}
        }
        let mut reads_unwritten = |inst: &Inst| match inst.op {
            Op::Load { memory, .. } => {
                matches!(kernel[memory].space, Space::Private { len, .. } if (0..len).any(|i| !written.contains(&(memory, i))))
            }
            _ => false,
        };
        !reads_unwritten(inst) && !inst.op.blocks().iter().any(|block| block.any(&mut reads_unwritten))
    })
}

/// Which values `body` uses.
fn uses(body: &mut Block, values: usize) -> Vec<bool> {
    let mut used = vec![false; values];
    body.map_uses(&mut |value| {
        used[value.index()] = true;
        value
    });
    used
}

/// Drops what only computes a value that nothing uses.
fn sweep(kernel: &mut Function, fixed: usize) {
    let mut size = usize::MAX;
    while std::mem::replace(&mut size, kernel.body.size()) > size {
        let mut used = uses(&mut kernel.body, kernel.values.len());
        for result in kernel.body.insts[..fixed]
            .iter()
            .flat_map(|inst| &inst.results)
        {
            used[result.index()] = true;
        }
        let idle = |op: &Op| op.is_pure() || matches!(op, Op::Get(_) | Op::Load { .. });
        kernel.body.visit_blocks_mut(&mut |block| {
            block
                .insts
                .retain(|inst| !idle(&inst.op) || used[inst.results[0].index()]);
        });
    }
}

/// The block with number `n`. Folds are left out, because they must stay associative.
fn nth_block<'b>(block: &'b mut Block, n: &mut usize) -> Option<&'b mut Block> {
    if *n == 0 {
        return Some(block);
    }
    *n -= 1;
    let plain = block
        .insts
        .iter_mut()
        .filter(|inst| !matches!(inst.op, Op::Collective(_)));
    plain
        .flat_map(|inst| inst.op.blocks_mut())
        .find_map(|nested| nth_block(nested, n))
}

/// Removes some instructions, leaving a constant for each result that is used.
fn cut(mut kernel: Function, block: usize, span: std::ops::Range<usize>) -> Option<Function> {
    let (mut body, size) = (kernel.body.clone(), weight(&kernel.body));
    let insts = &mut nth_block(&mut body, &mut { block }).unwrap().insts;
    let removed: Vec<Inst> = insts.drain(span.clone()).collect();
    let used = uses(&mut body, kernel.values.len());
    let mut b = Builder::new(&mut kernel);
    for inst in removed {
        for &result in inst.results.iter().filter(|result| used[result.index()]) {
            let op = match inst.op {
                Op::Const(_) => inst.op.clone(),
                _ => Op::Const(Constant::new(
                    b.scalar(result),
                    u64::from(!b.scalar(result).is_float()),
                )),
            };
            b.define([result][..].into(), op);
        }
    }
    let insts = &mut nth_block(&mut body, &mut { block }).unwrap().insts;
    insts.splice(span.start..span.start, b.insts);
    kernel.body = body;
    (weight(&kernel.body) < size).then_some(kernel)
}

/// Puts the larger arm of an `If`, or the body of a `Scope`, in its place.
fn open(mut kernel: Function, block: usize, index: usize) -> Option<Function> {
    let insts = &mut nth_block(&mut kernel.body, &mut { block }).unwrap().insts;
    let inst = insts.remove(index);
    let yielding = inst
        .op
        .blocks()
        .into_iter()
        .filter(|b| matches!(b.exit, Exit::Yield(_)));
    let inner = yielding.max_by_key(|inner| inner.size())?;
    insts.splice(index..index, inner.insts.clone());
    kernel.body.map_uses(&mut |value| {
        let place = inst.results.iter().position(|&result| result == value);
        place.map_or(value, |place| inner.exit.values()[place])
    });
    Some(kernel)
}

fn weight(body: &Block) -> usize {
    let mut weight = 0;
    body.visit(&mut |inst| {
        weight += if matches!(inst.op, Op::Const(_)) {
            1
        } else {
            8
        }
    });
    weight
}
