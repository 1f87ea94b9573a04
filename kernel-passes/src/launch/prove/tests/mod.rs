//! The proof against the interpreter, on generated kernels. What it can prove of real ones is
//! tested in the suite, on Rust source.

mod generate;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use self::generate::{Kernel, PLAIN_PARAMS};
use crate::launch::{Items, Narrowing, Proof, ProofObligations};
use crate::optimize;
use lanefold_interpret::{self as interpret, BufferBytes, LaunchInputs, LaunchShape, Outcome};
use lanefold_ir::{Constant, Function, Inst, Op, parse};

struct Case {
    start: Vec<u64>,
    extents: Vec<u64>,
    group: Vec<u64>,
    scalars: Vec<u64>,
    data: Vec<u8>,
}

impl Case {
    fn new(rng: &mut TestRng, kernel: &Kernel) -> Self {
        let mut scalars: Vec<u64> = (0..PLAIN_PARAMS).map(|_| generate::number(rng)).collect();
        for probe in &kernel.probes {
            let (lo, hi) = probe.range();
            scalars.extend([lo as u64, hi as u64]);
        }
        for (scalar, param) in scalars.iter_mut().zip(&kernel.function.params) {
            *scalar &= param.ty.mask();
        }
        Self {
            start: [0, 1]
                .map(|_| generate::number(rng).min(u64::MAX - 9) * u64::from(rng.random_bool(0.4)))
                .into(),
            extents: [0, 1].map(|_| rng.random_range(1..7)).into(),
            group: [0, 1].map(|_| rng.random_range(1..4)).into(),
            scalars,
            data: (0..8)
                .flat_map(|_| generate::number(rng).to_ne_bytes())
                .collect(),
        }
    }

    /// `None` if a loop runs for too long.
    fn run(&self, function: &Function) -> Option<Outcome> {
        let shape = LaunchShape::Range {
            offset: self.start.clone(),
            extent: self.extents.clone(),
            group: self.group.clone(),
        };
        let mut launch =
            LaunchInputs::new(shape, &self.scalars, vec![BufferBytes::Read(&self.data)]);
        launch.iteration_limit = 600;
        launch.find_races = false;
        interpret::run(function, launch).ok()
    }

    fn prove(&self, function: &Function, obligations: &ProofObligations, scalars: &[u64]) -> Proof {
        obligations.prove(
            Items {
                start: &self.start,
                extents: &self.extents,
                group: &self.group,
                order: function.attributes.order,
                params: &Vec::from_iter(scalars.iter().copied().map(Some)),
            },
            &[],
        )
    }
}

fn sites(function: &Function) -> Vec<usize> {
    let mut sites = Vec::new();
    function.body.visit(&mut |inst: &Inst| {
        if let Op::Check { site, .. } = inst.op {
            sites.push(site.index());
        }
    });
    sites
}

/// Each probe is then given bounds that just leave out a value that it saw, which is where a proof
/// that is off by one, or blind to a wrap, would go wrong.
#[test]
fn no_check_that_can_fail_is_proved() {
    let scale = std::env::var("LANEFOLD_TEST_SCALE").map_or(1.0, |text| text.parse().unwrap());
    let (mut tight, mut probed, mut tripped) = (0, 0, 0);
    for seed in 0..(600.0 * f64::max(scale, 1.0)) as u64 {
        let bytes = [seed, !seed, 7, 9].map(u64::to_le_bytes).concat();
        let rng = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &bytes);
        let kernel = Kernel::new(rng);
        let mut function = kernel.function.clone();
        if seed % 2 == 0 {
            optimize::simplify(&mut function);
        }
        let (obligations, sites) = (
            ProofObligations::new(function.clone(), Narrowing::All),
            sites(&function),
        );
        let checks_alone = ProofObligations::new(function.clone(), Narrowing::Nothing);
        for _ in 0..3 {
            let case = Case::new(rng, &kernel);
            let Some(outcome) = case.run(&function) else {
                continue;
            };
            let proof = case.prove(&function, &obligations, &case.scalars);
            let stripped = case
                .run(&obligations.apply(&proof))
                .expect("the stripped kernel runs");
            assert_eq!(
                stripped.failures, outcome.failures,
                "seed {seed}\n{function}"
            );
            assert_eq!(stripped.prints, outcome.prints, "seed {seed}\n{function}");
            tripped += outcome.failures.len();
            for (number, probe) in kernel.probes.iter().enumerate() {
                let site = kernel.sites[number];
                let seen = outcome.prints.iter().filter(|print| print.site == site);
                let seen = seen.map(|print| Constant::new(*probe, print.args[0]).to_int());
                let (Some(lo), Some(hi)) = (seen.clone().min(), seen.max()) else {
                    continue;
                };
                let proves = |side: usize, bound: i128| {
                    let mut scalars = case.scalars.clone();
                    scalars[PLAIN_PARAMS + 2 * number + side] = bound as u64 & probe.mask();
                    let proof = case.prove(&function, &checks_alone, &scalars);
                    let mut checks = sites.iter().zip(proof.checks);
                    checks.all(|(&own, proved)| proved || own != site.index())
                };
                let about = || format!("seed {seed}, {site:?}, {:?}\n{function}", case.scalars);
                assert!(lo == probe.range().1 || !proves(0, lo + 1), "{}", about());
                assert!(hi == probe.range().0 || !proves(1, hi - 1), "{}", about());
                probed += 1;
                tight += usize::from(proves(1, hi));
            }
        }
    }
    assert!(
        tripped > 100 && probed > 1000,
        "{tripped} failures, {probed} probes"
    );
    assert!(
        tight * 2 > probed,
        "only {tight} of {probed} bounds were exact"
    );
}

#[test]
fn loads_that_steer_an_index_are_volatile_where_another_item_could_write() {
    let function = parse(
        "fn f
        param $n: u64
        memory @fixed: global 0
        memory @open: global 1 mut
        memory @own: private u64 4
        {
          %i: u64 = id global.linear
          %n: u64 = param $n
          %safe: u64 = load @fixed %i
          %bound: u64 = load @open %safe
          %through: u64 = load @open %i
          %data: u64 = load @open %n
          store @own %i %through
          %k: u64 = load @own %n
          %below: bool = lt %k %bound
          if %below {
            store @open %k %data
          } else {
          }
          return
        }",
    )
    .unwrap();
    let obligations = ProofObligations::new(function, Narrowing::All);
    let mut volatile = Vec::new();
    obligations
        .apply(&obligations.unproved())
        .body
        .visit(&mut |inst: &Inst| {
            if let Op::Load { volatile: is, .. } = inst.op {
                volatile.push(is);
            }
        });
    assert_eq!(volatile, [false, true, true, false, false]);
}
