//! Ends a batch before it can run for long, for two reasons. The operating system resets a GPU on
//! which one submission takes about 2 s, however many short commands it holds. And a read waits for
//! all of the batch that writes what it reads.
//!
//! Commands that should take about as long as each other have one [`CostClass`]. A batch cannot
//! have run for longer than it took the host to see it finished, which bounds the time of each class
//! in it at no cost to the device. A command of a class that has no bound yet is a batch of its own.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

/// How long a batch may be expected to run. The rest of the 2 s is for commands that become slower.
const BUDGET: Duration = Duration::from_millis(100);
/// How long a batch of several commands may run, going by the quickest that each has been seen to be.
/// The latest measurements would make batches too short, since they include waiting in the queue.
const SLICE: Duration = Duration::from_millis(20);
/// About ten times what a submission costs.
const BRIEF: Duration = Duration::from_micros(100);
/// Past this many classes, all are forgotten.
const MAX_CLASSES: usize = 1024;

/// A kind of command, and the sizes that its time depends on, each to within a factor of 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CostClass(u64);

impl CostClass {
    pub fn new(kind: impl Hash, sizes: impl IntoIterator<Item = u64>) -> Self {
        let mut hasher = FxHasher::default();
        kind.hash(&mut hasher);
        for size in sizes {
            hasher.write_u32(size.leading_zeros());
        }
        Self(hasher.finish())
    }
}

struct Estimate {
    /// The most that one command took, when that was last measured.
    time: Duration,
    /// The lowest that `time` has been.
    least: Duration,
    /// The batch that will measure it next, and how many commands of the class that holds.
    sample: Option<(u64, u32)>,
}

pub(super) struct Pacer {
    estimates: FxHashMap<CostClass, Estimate>,
    /// The classes that have a sample, in the order of their batches.
    sampled: VecDeque<(u64, CostClass)>,
    /// When each unfinished batch was submitted, and its `least`.
    in_flight: VecDeque<(u64, Instant, Duration)>,
    /// The number of the open batch.
    open: u64,
    /// The sums of its commands' estimates.
    expected: Duration,
    least: Duration,
}

impl Pacer {
    /// With room for `batches` in flight, after which it allocates nothing.
    pub fn new(batches: usize) -> Self {
        Self {
            estimates: FxHashMap::with_capacity_and_hasher(MAX_CLASSES, FxBuildHasher),
            sampled: VecDeque::with_capacity(MAX_CLASSES),
            in_flight: VecDeque::with_capacity(batches),
            open: 1,
            expected: Duration::ZERO,
            least: Duration::ZERO,
        }
    }

    /// Whether a command of this class is known to take too little time to be worth a submission.
    pub fn is_brief(&self, class: CostClass) -> bool {
        (self.estimates.get(&class)).is_some_and(|it| it.least < BRIEF)
    }

    /// The same for all of the open batch.
    pub fn is_batch_brief(&self) -> bool {
        self.least < BRIEF
    }

    /// How long the unfinished batches after `batch` may take.
    pub fn time_after(&self, batch: u64) -> Duration {
        let all = self.in_flight.iter().map(|it| (it.0, it.2));
        let later = all
            .chain([(self.open, self.least)])
            .filter(|it| it.0 > batch);
        later.map(|it| it.1).sum()
    }

    /// Whether the open batch can take a command of this class.
    pub fn has_room(&self, class: CostClass) -> bool {
        (self.estimates.get(&class)).is_some_and(|it| self.least + it.least < SLICE)
    }

    /// Counts a command of the open batch.
    pub fn add(&mut self, class: CostClass) {
        if self.estimates.len() == MAX_CLASSES && !self.estimates.contains_key(&class) {
            self.estimates.clear();
            self.sampled.clear();
        }
        let estimate = self.estimates.entry(class).or_insert(Estimate {
            time: BUDGET,
            least: BUDGET,
            sample: None,
        });
        self.expected += estimate.time;
        self.least += estimate.least;
        let (batch, count) = estimate.sample.get_or_insert_with(|| {
            self.sampled.push_back((self.open, class));
            (self.open, 0)
        });
        *count += u32::from(*batch == self.open);
    }

    /// Whether the open batch must be submitted before it takes another command.
    pub fn is_full(&self) -> bool {
        self.expected >= BUDGET || self.least >= SLICE
    }

    /// Notes that the open batch is submitted, and cannot have started before `now`.
    pub fn submit(&mut self, now: Instant) {
        self.in_flight.push_back((self.open, now, self.least));
        self.open += 1;
        (self.expected, self.least) = (Duration::ZERO, Duration::ZERO);
    }

    /// Notes that every batch up to `last` had finished by `now`.
    pub fn finish(&mut self, last: u64, now: Instant) {
        while let Some((batch, submitted, _)) = self.in_flight.pop_front_if(|it| it.0 <= last) {
            while let Some((_, class)) = self.sampled.pop_front_if(|it| it.0 == batch) {
                if let Some(estimate) = self.estimates.get_mut(&class)
                    && let Some((_, count)) = estimate.sample.take()
                {
                    estimate.time = (now - submitted) / count;
                    estimate.least = estimate.least.min(estimate.time);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IN_FLIGHT: usize = 16;

    /// A host that is never the slower, and a device that runs each batch in turn.
    struct Simulation {
        pacer: Pacer,
        now: Instant,
        /// When each batch ends.
        ends: Vec<Instant>,
        open: Duration,
        longest: Duration,
    }

    impl Simulation {
        fn new() -> Self {
            Self {
                pacer: Pacer::new(IN_FLIGHT),
                now: Instant::now(),
                ends: Vec::new(),
                open: Duration::ZERO,
                longest: Duration::ZERO,
            }
        }

        fn launch(&mut self, kernel: u64, size: u64, microseconds: u64) {
            let class = CostClass::new(kernel, [size]);
            if !self.open.is_zero() && !self.pacer.has_room(class) {
                self.submit();
            }
            self.pacer.add(class);
            self.open += Duration::from_micros(microseconds);
            if self.pacer.is_full() {
                self.submit();
                self.wait_for((self.ends.len() + 1).saturating_sub(IN_FLIGHT));
            }
        }

        fn submit(&mut self) {
            let start = self.ends.last().map_or(self.now, |&end| end.max(self.now));
            self.longest = self.longest.max(self.open);
            self.ends.push(start + std::mem::take(&mut self.open));
            self.pacer.submit(self.now);
        }

        fn wait_for(&mut self, batch: usize) {
            if batch > 0 {
                self.now = self.now.max(self.ends[batch - 1]);
                self.pacer.finish(batch as u64, self.now);
            }
        }

        fn sync(&mut self) {
            self.submit();
            self.wait_for(self.ends.len());
        }
    }

    #[test]
    fn a_long_run_of_slow_launches_makes_no_long_batch() {
        for microseconds in [40, 4_000, 400_000] {
            let mut run = Simulation::new();
            (0..5000).for_each(|_| run.launch(0, 1 << 20, microseconds));
            run.sync();
            assert!(run.longest <= BUDGET + Duration::from_micros(microseconds));
        }
    }

    #[test]
    fn quick_launches_of_a_kernel_do_not_vouch_for_larger_ones() {
        let mut run = Simulation::new();
        for _ in 0..20 {
            (0..99).for_each(|_| run.launch(0, 10, 2));
            run.launch(0, 1_000_000, 50_000);
            run.sync();
        }
        (0..500).for_each(|_| run.launch(0, 1_000_000, 50_000));
        (0..500).for_each(|_| run.launch(0, 4_000_000, 200_000));
        run.sync();
        assert!(run.longest <= 3 * BUDGET, "{:?}", run.longest);
    }

    #[test]
    fn quick_launches_share_batches_once_they_are_measured() {
        let mut run = Simulation::new();
        let step = |run: &mut Simulation| {
            let before = run.ends.len();
            (0..300).for_each(|k| run.launch(k % 30, 100 + k % 20, 3));
            run.sync();
            run.ends.len() - before
        };
        assert!(step(&mut run) >= 30);
        assert!(step(&mut run) <= 2);
        assert_eq!(step(&mut run), 1);
    }

    #[test]
    fn a_quick_launch_does_not_share_its_batch_with_slow_ones_after_it() {
        let mut run = Simulation::new();
        for _ in 0..3 {
            let (batch, start) = (run.ends.len(), run.now);
            run.launch(0, 10, 2);
            run.launch(1, 10, 1_000_000);
            run.submit();
            assert!(run.ends[batch] - start < SLICE);
            run.wait_for(batch + 1);
            run.sync();
        }
    }

    #[test]
    fn classes_are_bounded_in_number() {
        let mut run = Simulation::new();
        (0..5000).for_each(|kernel| run.launch(kernel, 1, 1));
        assert!(run.pacer.estimates.len().max(run.pacer.sampled.len()) <= MAX_CLASSES);
    }
}
