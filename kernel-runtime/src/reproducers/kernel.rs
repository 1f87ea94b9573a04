//! Joins reproducers into one kernel, because a driver takes long over each module.
//!
//! Each gets a branch of its own, and a launch takes one branch. So the driver's optimiser shares
//! no work between them, which could hide a fault.

use std::fmt::Write;

use lanefold_interpret::{self as interpret, BufferBytes, LaunchInputs, LaunchShape};
use lanefold_ir::target::{Feature, Features};
use lanefold_ir::{Function, Scalar};

/// The kernels among which the reproducers are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Module {
    /// Items that work alone.
    Items,
    /// The same in a kernel that uses `f64`, which one driver compiles in another way.
    Doubles,
    /// A kernel for each reproducer, with no branch around it, in groups of 32. A branch hides some
    /// faults, and one compiler aborts on a barrier in it.
    Alone,
}

impl Module {
    pub const ALL: [Self; 3] = [Self::Items, Self::Doubles, Self::Alone];

    /// The most reproducers in one kernel.
    pub fn capacity(self) -> usize {
        match self {
            Self::Items | Self::Doubles => usize::MAX,
            Self::Alone => 1,
        }
    }

    /// The items of a launch, and those of a group. A group of 47 fills a CPU's vectors at least
    /// twice, and leaves items that fill none.
    pub fn range(self) -> (usize, usize) {
        match self {
            Self::Items | Self::Doubles => (141, 47),
            Self::Alone => (64, 32),
        }
    }
}

/// A few lines of IR that a driver with one fault gets wrong.
#[derive(Debug)]
pub(super) struct Reproducer {
    /// What a driver that fails it does, as the reason for the workaround.
    pub fault: &'static str,
    pub module: Module,
    /// The type of `%x` and `%y`, and the bits of their values. Items go through the pairs of
    /// values in order, with `%x` changing first.
    pub inputs: (Scalar, &'static [u64]),
    /// The type of `%r`.
    pub result: Scalar,
    /// Instructions that compute `%r` from `%x`, `%y` and the item's id `%i`. They may also read
    /// each item's `%x` in `@x`, and use `@out`, which starts as a copy of that. Lines that declare
    /// other memories may come first.
    pub ir: &'static str,
}

/// The contents of `@branch`, `@x`, `@y` and `@out`.
pub(super) type Buffers = [Vec<u8>; 4];

/// The place of `@out` in [`Buffers`].
pub(super) const OUT: usize = 3;

impl Reproducer {
    /// Whether a device with `features` has the types that it uses.
    pub fn fits(&self, features: Features) -> bool {
        (self.module != Module::Doubles || features.has(Feature::Float64))
            && (!self.ir.contains("i16") || features.has(Feature::Int16))
    }

    /// The bits of an item's `%x` and `%y`.
    pub fn operands(&self, item: usize) -> [u64; 2] {
        let values = self.inputs.1;
        [item, item / values.len()].map(|at| values[at % values.len()])
    }

    /// The buffers of a launch, given its place among the reproducers of its kernel.
    pub fn buffers(&self, branch: usize) -> Buffers {
        let (items, width) = (self.module.range().0, self.inputs.0.bytes() as usize);
        let [x, y] = [0, 1].map(|operand| {
            let bytes = |item| self.operands(item)[operand].to_le_bytes();
            let elements = (0..items).flat_map(|item| bytes(item).into_iter().take(width));
            let mut buffer: Vec<u8> = elements.collect();
            buffer.resize(items * size_of::<u64>(), 0);
            buffer
        });
        [(branch as u32).to_le_bytes().into(), x.clone(), y, x]
    }

    /// What `@out` must hold after such a launch of `kernel`.
    pub fn expected(&self, kernel: &Function, branch: usize) -> Vec<u8> {
        let [branch, x, y, mut out] = self.buffers(branch);
        let (items, group) = self.module.range();
        let shape = LaunchShape::range(&[items as u64], &[group as u64]);
        let inputs = [&branch, &x, &y].map(|it| BufferBytes::Read(it));
        let buffers = inputs.into_iter().chain([BufferBytes::Write(&mut out)]);
        let outcome = interpret::run(kernel, LaunchInputs::new(shape, &[], buffers.collect()));
        let hazard = outcome.expect("a reproducer is valid").hazard;
        assert!(hazard.is_none(), "{hazard:?} in {self:?}");
        out
    }
}

/// The kernel that runs whichever of `reproducers` has the place that `@branch` holds.
pub(super) fn join(module: Module, reproducers: &[&Reproducer]) -> Function {
    let (mut memories, mut body) = (String::new(), String::new());
    for (branch, reproducer) in reproducers.iter().enumerate() {
        let input = reproducer.inputs.0.name();
        // A constant leaves no branch.
        let test = match reproducers.len() {
            1 => "const true",
            _ => "eq %branch %place",
        };
        let _ = writeln!(
            body,
            "%place: u32 = const {branch}
            %taken: bool = {test}
            if %taken {{
            %x: {input} = load @x %i
            %y: {input} = load @y %i"
        );
        for line in reproducer.ir.lines().map(str::trim) {
            let declares = line.starts_with("memory ");
            let _ = writeln!(if declares { &mut memories } else { &mut body }, "{line}");
        }
        body += "store @out %i %r\n}\n";
    }
    if module == Module::Doubles {
        // No launch takes this branch. It keeps `f64` in the module, whatever the others use.
        body += "%place: u32 = const -1
            %taken: bool = eq %branch %place
            if %taken {
            %single: f32 = load @x %i
            %double: f64 = cast %single
            store @out %i %double
            }";
    }
    let kernel = format!(
        "fn reproducers
        memory @branch: global 0
        memory @x: global 1
        memory @y: global 2
        memory @out: global {OUT} mut
        {memories}{{
        %i: u64 = id global.linear
        %first: u64 = const 0
        %branch: u32 = load @branch %first
        {body}
        return
        }}"
    );
    lanefold_ir::parse(&kernel).expect("a reproducer is IR")
}

#[cfg(test)]
mod tests {
    use lanefold_ir::{Op, Stage};
    use lanefold_plan::drivers;

    use super::super::cases;
    use super::*;

    /// The interpreter also finds races and accesses out of bounds.
    #[test]
    fn every_reproducer_is_valid_and_has_the_result_that_it_declares() {
        for reproducer in drivers::all_workarounds().into_iter().flat_map(cases::of) {
            let kernel = join(reproducer.module, &[reproducer]);
            let valid = lanefold_ir::validate(&kernel, Stage::Portable);
            assert!(valid.is_ok(), "{valid:?}: {}", reproducer.fault);
            let stored = kernel.body.insts.iter().find_map(|inst| match &inst.op {
                Op::If { then, .. } => then.insts.last()?.op.operands().last().copied(),
                _ => None,
            });
            assert_eq!(kernel.scalar(stored.unwrap()), reproducer.result);
            assert_ne!(reproducer.expected(&kernel, 0), reproducer.buffers(0)[OUT]);
        }
    }
}
