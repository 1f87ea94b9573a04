//! Decides whether a challenger is faster than the best candidate so far.
//!
//! Neighbouring launches make a pair, with one launch for each side, since a kernel's time may drift
//! with its data. Which side goes first follows the Thue-Morse sequence, so that a program that takes
//! turns between a light launch and a heavy one favours neither.

use crate::context::timers::Stopwatch;

const PAIRS: usize = 8;
/// A challenger wins a pair with at most this part of the other's time. It may lose one.
const WINNING: f64 = 0.95;
/// If it takes this many times as long in the first pair, it is not run again.
const HOPELESS: f64 = 2.0;

#[derive(Default)]
pub(super) struct Trial {
    /// One for each launch so far.
    times: Vec<Stopwatch>,
    is_conceded: bool,
}

fn is_challengers(launch: usize) -> bool {
    launch.count_ones() % 2 == 1
}

impl Trial {
    /// `None` while it needs no more launches.
    pub fn is_challengers_turn(&self) -> Option<bool> {
        let next = self.times.len();
        (next < 2 || next < 2 * PAIRS && self.ratio(0).is_some()).then(|| is_challengers(next))
    }

    pub fn add(&mut self, stopwatch: Stopwatch) {
        self.times.push(stopwatch);
    }

    /// Ends it, since one side cannot run.
    pub fn concede(&mut self) {
        self.is_conceded = true;
    }

    /// The challenger's time over the other's.
    fn ratio(&self, pair: usize) -> Option<f64> {
        let first = usize::from(!is_challengers(2 * pair));
        let time = |side: usize| self.times.get(2 * pair + side)?.get();
        Some(time(first)?.div_duration_f64(*time(1 - first)?))
    }

    /// Whether the challenger has won, once that is known.
    pub fn verdict(&self) -> Option<bool> {
        if self.is_conceded || self.ratio(0)? > HOPELESS {
            return Some(false);
        }
        let has_won = |pair: usize| Some(usize::from(self.ratio(pair)? <= WINNING));
        Some((0..PAIRS).map(has_won).sum::<Option<usize>>()? >= PAIRS - 1)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The verdict and the challenger's launches, if `time` is that of each launch for either side.
    fn run(time: impl Fn(u64, bool) -> u64) -> (bool, u32) {
        let (mut trial, mut challenges) = (Trial::default(), 0);
        for launch in 0.. {
            if let Some(verdict) = trial.verdict() {
                return (verdict, challenges);
            }
            let is_challenger = trial.is_challengers_turn().unwrap();
            challenges += u32::from(is_challenger);
            let time = Duration::from_micros(time(launch, is_challenger));
            trial.add(Stopwatch::new(time.into()));
        }
        unreachable!()
    }

    #[test]
    fn only_a_steady_gain_wins() {
        let by_side = |own, other| move |_, is_challenger| if is_challenger { own } else { other };
        assert_eq!(run(by_side(90, 100)), (true, 8));
        assert_eq!(run(by_side(98, 100)), (false, 8));
        assert_eq!(run(by_side(900, 100)), (false, 1));
        let one_delay =
            |launch, side| by_side(90, 100)(launch, side) + 500 * u64::from(launch == 7);
        assert!(run(one_delay).0);
    }

    #[test]
    fn launches_that_differ_among_themselves_win_nothing() {
        assert!(!run(|launch, _| [150, 100][launch as usize % 2]).0);
        assert!(!run(|launch, _| [150, 100, 100, 150][launch as usize % 4] + launch).0);
        assert!(!run(|launch, _| 4000 - 200 * launch).0);
    }

    #[test]
    fn a_challenger_runs_once_until_its_time_is_known() {
        let mut trial = Trial::default();
        (0..2).for_each(|_| trial.add(Stopwatch::default()));
        assert_eq!((trial.is_challengers_turn(), trial.verdict()), (None, None));
    }
}
