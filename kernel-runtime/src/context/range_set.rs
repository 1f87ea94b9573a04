//! A set of numbers, kept as ranges.

use std::collections::BTreeMap;
use std::ops::Range;

/// The end of each range, by its start. No two ranges overlap or touch.
#[derive(Clone, Default)]
pub(super) struct RangeSet(BTreeMap<u64, u64>);

impl RangeSet {
    pub fn insert(&mut self, mut range: Range<u64>) {
        while let Some((&start, &end)) = self.0.range(..=range.end).next_back()
            && end >= range.start
        {
            self.0.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.0.insert(range.start, range.end);
    }

    /// Whether it holds every number of `range`.
    pub fn covers(&self, range: Range<u64>) -> bool {
        let before = self.0.range(..=range.start).next_back();
        range.is_empty() || before.is_some_and(|(_, &end)| end >= range.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_three_ranges_cover_what_their_bits_do() {
        let ranges = || (0..=5).flat_map(|end| (0..=end).map(move |start| start..end));
        let bits = |range: &Range<u64>| (1u32 << range.end) - (1 << range.start);
        for (a, b) in ranges().flat_map(|a| ranges().map(move |b| (a.clone(), b))) {
            for c in ranges() {
                let (mut set, mut all) = (RangeSet::default(), 0);
                for range in [&a, &b, &c] {
                    set.insert(range.clone());
                    all |= bits(range);
                }
                for asked in ranges() {
                    assert_eq!(set.covers(asked.clone()), bits(&asked) & !all == 0);
                }
            }
        }
    }
}
