//! A random kernel with its launch, what the interpreter makes of it, and how a fault is shrunk.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanefold_ir::interpret::{self, Bytes, Launch, Shape};
use lanefold_ir::*;
use lanefold_plan::{Mapping, NdRange};

use super::super::random::Random;
use super::generate::{self, COUNTERS, INPUT_WORDS};

#[derive(Clone)]
pub struct Case {
    pub seed: u64,
    pub kernel: Function,
    pub collectives: bool,
    pub offset: Vec<u64>,
    pub extent: Vec<u64>,
    pub group: Vec<u64>,
    pub k: u64,
    pub input: Vec<u64>,
}

/// What a launch leaves behind.
#[derive(Debug)]
pub struct Ran {
    pub out: Vec<u64>,
    /// The messages of checks that failed: all of them from the reference, and one from a device.
    pub failures: Vec<String>,
}

impl Case {
    pub fn new(seed: u64, size: usize, collectives: bool) -> Self {
        let mut random = Random(!seed);
        let groups: [&[u64]; 12] = [
            &[64],
            &[32],
            &[20],
            &[7],
            &[96],
            &[4, 4],
            &[3, 10],
            &[8, 8],
            &[2, 3, 4],
            &[4, 2, 4],
            &[1, 2, 2, 8],
            &[2, 2, 3, 1],
        ];
        let group = random.pick(&groups).to_vec();
        let mut extent = group.clone();
        let axis = random.below(group.len());
        extent[axis] *= 2;
        if random.percent(60) {
            let axis = random.below(group.len());
            extent[axis] =
                random.between(extent[axis] as usize / 2 + 1, extent[axis] as usize + 1) as u64;
        }
        let word = |random: &mut Random| match random.percent(25) {
            true => random.float().to_bits(),
            false => random.word(),
        };
        Self {
            seed,
            kernel: generate::kernel(seed, size, group.len(), collectives),
            collectives,
            offset: group
                .iter()
                .map(|_| random.pick(&[0, 0, 0, 1, 5]))
                .collect(),
            extent,
            group,
            k: random.bits(),
            input: (0..INPUT_WORDS).map(|_| word(&mut random)).collect(),
        }
    }

    /// The range. Only a kernel with collectives depends on its group size.
    pub fn range(&self) -> NdRange {
        fn of_rank<const N: usize>(case: &Case) -> NdRange {
            let span =
                |k: usize| case.offset[k] as usize..(case.offset[k] + case.extent[k]) as usize;
            let range = NdRange::new(std::array::from_fn::<_, N, _>(span));
            let group: [usize; N] = std::array::from_fn(|k| case.group[k] as usize);
            if case.collectives || case.seed.is_multiple_of(3) {
                range.group(group)
            } else {
                range
            }
        }
        let range =
            [of_rank::<1>, of_rank::<2>, of_rank::<3>, of_rank::<4>][self.group.len() - 1](self);
        if self.seed % 5 == 4 {
            range.mapping(Mapping::Linear)
        } else {
            range
        }
    }

    pub fn out_words(&self) -> usize {
        (1 + COUNTERS + self.extent.iter().product::<u64>()) as usize
    }

    pub fn scalars(&self) -> [u64; 3] {
        [self.k, INPUT_WORDS, self.out_words() as u64]
    }

    /// Interprets `kernel`, which must have no hazard, on a device with subgroups of `width`.
    pub fn interpret(&self, kernel: &Function, width: u32) -> anyhow::Result<Ran> {
        validate(kernel)?;
        let (mut out, scalars) = (vec![0u64; self.out_words()], self.scalars());
        let shape = Shape::Range {
            offset: self.offset.clone(),
            extent: self.extent.clone(),
            group: self.group.clone(),
        };
        let buffers = vec![
            Bytes::Read(bytemuck::cast_slice(&self.input)),
            Bytes::Write(bytemuck::cast_slice_mut(&mut out)),
        ];
        let mut launch = Launch::new(shape, &scalars, buffers);
        launch.subgroup_width = width;
        launch.iteration_limit = 5000;
        let failures = run(kernel, launch)?;
        Ok(Ran { out, failures })
    }

    /// How what `subject` gives differs from the reference, which runs at the width that it used.
    fn difference(&self, subject: &mut impl FnMut(&Case) -> anyhow::Result<Ran>) -> Option<String> {
        let ran = match catch_unwind(AssertUnwindSafe(|| subject(self))) {
            Ok(Ok(ran)) => ran,
            Ok(Err(error)) => return Some(format!("error: {error:#}")),
            Err(_) => return Some("panic: the compiler panicked".into()),
        };
        let width = if ran.out[0] == 0 {
            8
        } else {
            ran.out[0] as u32
        };
        let wanted = match self.interpret(&self.kernel, width) {
            Ok(wanted) => wanted,
            Err(error) => return Some(format!("reference: {error:#}")),
        };
        let wrong: Vec<usize> = (0..ran.out.len())
            .filter(|&i| ran.out[i] != wanted.out[i])
            .collect();
        if let Some(&i) = wrong.first() {
            let (count, got, right) = (wrong.len(), ran.out[i], wanted.out[i]);
            return Some(format!(
                "wrong: out[{i}] is {got:#x}, not {right:#x} ({count} words differ)"
            ));
        }
        let known = |got: &String| wanted.failures.iter().any(|text| got.contains(text));
        let agree =
            ran.failures.is_empty() == wanted.failures.is_empty() && ran.failures.iter().all(known);
        (!agree).then(|| format!("failures: {:?}, not {:?}", ran.failures, wanted.failures))
    }

    /// Panics if `subject` differs from the reference, with a kernel that is as small as `attempts`
    /// further runs make it.
    pub fn compare(
        &self,
        what: &str,
        attempts: usize,
        mut subject: impl FnMut(&Case) -> anyhow::Result<Ran>,
    ) {
        let Some(mut fault) = self.difference(&mut subject) else {
            return;
        };
        eprintln!("{what}, seed {}: {fault}; shrinking", self.seed);
        let kind = |fault: &str| fault.split(':').next().map(str::to_owned);
        let mut least = self.clone();
        let fixed = if self.collectives {
            super::groups::PROLOGUE
        } else {
            0
        };
        super::shrink::shrink(self.kernel.clone(), fixed, attempts, |kernel| {
            let case = Case {
                kernel: kernel.clone(),
                ..self.clone()
            };
            let valid = case.interpret(kernel, 8).is_ok();
            let found = valid.then(|| case.difference(&mut subject));
            let found = found.flatten().filter(|found| kind(found) == kind(&fault));
            found.map(|found| (least, fault) = (case, found)).is_some()
        });
        panic!(
            "{what}, seed {}: {fault}\n{:?}, k = {:#x}\n{}",
            self.seed,
            self.range(),
            self.k,
            least.kernel
        );
    }
}

/// Runs a launch that must have no hazard, and gives its failures.
pub fn run(kernel: &Function, launch: Launch) -> anyhow::Result<Vec<String>> {
    let outcome = interpret::run(kernel, launch)?;
    if let Some(hazard) = outcome.hazard {
        return Err(hazard.into());
    }
    let render = |failure: &interpret::Message| kernel[failure.site].render(&failure.args);
    Ok(outcome.failures.iter().map(render).collect())
}
