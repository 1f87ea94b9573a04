//! A random kernel with its launch, what the interpreter makes of it, and how a fault is shrunk.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use lanefold_interpret::{self as interpret, BufferBytes, LaunchInputs, LaunchShape};
use lanefold_ir::*;
use lanefold_plan::{Mapping, NdRange};

use super::super::random::Random;
use super::data::Data;
use super::generate::{self, COUNTERS, INPUT_WORDS, OUT};

#[derive(Clone)]
pub struct Case {
    pub seed: u64,
    pub kernel: Function,
    pub collectives: bool,
    pub offset: Vec<u64>,
    pub extent: Vec<u64>,
    /// The group of the reference.
    pub group: Vec<u64>,
    /// Whether the range gives that group, as it must if the kernel can see it.
    pub grouped: bool,
    pub mapping: Option<Mapping>,
    pub scalars: Vec<u64>,
    pub buffers: Rc<[Data]>,
}

/// What a launch leaves behind.
#[derive(Debug)]
pub struct Ran {
    /// All the bytes of each buffer.
    pub buffers: Vec<Vec<u8>>,
    /// The messages of checks that failed: all of them from the reference, and one from a device.
    pub failures: Vec<String>,
}

impl Ran {
    /// The `out` of a kernel from `generate`.
    pub fn out(&self) -> Vec<u64> {
        bytemuck::pod_collect_to_vec(&self.buffers[OUT.index()])
    }
}

impl Case {
    /// A kernel from `generate`.
    pub fn new(seed: u64, size: usize, collectives: bool) -> Self {
        Self::with_floats(seed, size, collectives, Scalar::F64)
    }

    /// The same, with no float wider than `widest`.
    pub fn with_floats(seed: u64, size: usize, collectives: bool, widest: Scalar) -> Self {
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
        let offset = group
            .iter()
            .map(|_| random.pick(&[0, 0, 0, 1, 5]))
            .collect();
        let k = random.bits();
        let input: Vec<u64> = (0..INPUT_WORDS).map(|_| word(&mut random)).collect();
        let out = vec![0; (1 + COUNTERS + extent.iter().product::<u64>()) as usize];
        Self {
            seed,
            kernel: generate::kernel(seed, size, group.len(), collectives, widest),
            collectives,
            offset,
            extent,
            group,
            grouped: collectives || seed.is_multiple_of(3),
            mapping: (seed % 5 == 4).then_some(Mapping::Linear),
            scalars: vec![k, INPUT_WORDS, out.len() as u64],
            buffers: [Data::words(&input, false), Data::words(&out, true)].into(),
        }
    }

    pub fn range(&self) -> NdRange {
        fn of_rank<const N: usize>(case: &Case) -> NdRange {
            let span =
                |k: usize| case.offset[k] as usize..(case.offset[k] + case.extent[k]) as usize;
            let range = NdRange::new(std::array::from_fn::<_, N, _>(span));
            let group: [usize; N] = std::array::from_fn(|k| case.group[k] as usize);
            if case.grouped {
                range.group(group)
            } else {
                range
            }
        }
        let by_rank = [
            of_rank::<1>,
            of_rank::<2>,
            of_rank::<3>,
            of_rank::<4>,
            of_rank::<5>,
        ];
        let range = by_rank[self.group.len() - 1](self);
        self.mapping.map_or(range, |mapping| range.mapping(mapping))
    }

    pub fn items(&self) -> u64 {
        self.extent.iter().product()
    }

    /// A copy of each buffer as it is before the launch.
    pub fn contents(&self) -> Vec<Vec<u8>> {
        self.buffers.iter().map(|data| data.bytes.clone()).collect()
    }

    /// The parts of `contents` that the kernel gets.
    pub fn bind<'a>(&self, contents: &'a mut [Vec<u8>]) -> Vec<BufferBytes<'a>> {
        let part = |(data, bytes): (&Data, &'a mut Vec<u8>)| match data.writable {
            true => BufferBytes::Write(&mut bytes[data.bound.clone()]),
            false => BufferBytes::Read(&bytes[data.bound.clone()]),
        };
        self.buffers.iter().zip(contents).map(part).collect()
    }

    /// Interprets `kernel`, which must have no hazard, on a device with subgroups of `width`.
    pub fn interpret(&self, kernel: &Function, width: u32) -> anyhow::Result<Ran> {
        validate(kernel, lanefold_ir::Stage::Any)?;
        let mut buffers = self.contents();
        let shape = LaunchShape::Range {
            offset: self.offset.clone(),
            extent: self.extent.clone(),
            group: self.group.clone(),
        };
        let mut launch = LaunchInputs::new(shape, &self.scalars, self.bind(&mut buffers));
        launch.subgroup_width = width;
        launch.iteration_limit = 5000 + 200 * self.items();
        let failures = run(kernel, launch)?;
        Ok(Ran { buffers, failures })
    }

    /// How what `subject` gives differs from the reference, which runs at the width that it used.
    fn difference(&self, subject: &mut impl FnMut(&Case) -> anyhow::Result<Ran>) -> Option<String> {
        let ran = match catch_unwind(AssertUnwindSafe(|| subject(self))) {
            Ok(Ok(ran)) => ran,
            Ok(Err(error)) => return Some(format!("error: {error:#}")),
            Err(_) => return Some("panic: the compiler panicked".into()),
        };
        let width = match self.collectives.then(|| ran.out()[0]) {
            None | Some(0) => 8,
            Some(width) => width as u32,
        };
        let wanted = match self.interpret(&self.kernel, width) {
            Ok(wanted) => wanted,
            Err(error) => return Some(format!("reference: {error:#}")),
        };
        for (number, data) in self.buffers.iter().enumerate() {
            if let Some(text) = data.difference(&ran.buffers[number], &wanted.buffers[number]) {
                return Some(format!("wrong: in buffer {number}, {text}"));
            }
        }
        let known = |got: &String| wanted.failures.iter().any(|text| got.contains(text));
        let agree =
            ran.failures.is_empty() == wanted.failures.is_empty() && ran.failures.iter().all(known);
        (!agree).then(|| {
            let first = wanted.failures.first();
            format!("failures: {:?}, not like {first:?}", ran.failures)
        })
    }

    /// Panics if `subject` differs from the reference, with a kernel that is as small as `attempts`
    /// further runs make it.
    pub fn compare(
        &self,
        what: &str,
        attempts: usize,
        mut subject: impl FnMut(&Case) -> anyhow::Result<Ran>,
    ) {
        // With `--nocapture`, this names the case behind a crash.
        eprintln!("{what}, seed {}", self.seed);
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
            "{what}, seed {}: {fault}\n{:?}, arguments {:?}\n{}",
            self.seed,
            self.range(),
            self.scalars,
            least.kernel
        );
    }
}

/// Runs a launch that must have no hazard, and gives its failures.
pub fn run(kernel: &Function, launch: LaunchInputs) -> anyhow::Result<Vec<String>> {
    let outcome = interpret::run(kernel, launch)?;
    if let Some(hazard) = outcome.hazard {
        return Err(hazard.into());
    }
    let render = |failure: &interpret::ItemMessage| kernel[failure.site].render(&failure.args);
    Ok(outcome.failures.iter().map(render).collect())
}
