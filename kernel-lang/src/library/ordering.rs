//! Sorting and searching a slice, by one item alone and with no memory beside the slice.

use std::cmp::Ordering;

use crate::device;

/// The longest slice whose equal elements std's unstable sort leaves in their order.
const SHORT: usize = 20;

/// Sorts each run of elements that lie `gap` apart, and keeps equal ones in their order.
#[device]
fn insertion_sort<T>(items: &mut [T], gap: usize, order: &mut impl FnMut(&T, &T) -> Ordering) {
    for start in gap..items.len() {
        let mut at = start;
        while at >= gap && order(&items[at], &items[at - gap]).is_lt() {
            items.swap(at, at - gap);
            at -= gap;
        }
    }
}

#[device(foreign = OrderMethods)]
impl<T> [T] {
    fn sort_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        insertion_sort(self, 1, &mut order);
    }

    fn sort_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        self.sort_by(|a, b| less(key(a) < key(b)));
    }

    fn sort(&mut self)
    where
        T: Ord,
    {
        self.sort_by(|a, b| less(*a < *b));
    }

    /// Shell's sort, with the gaps 1, 4, 13, 40 and so on.
    fn sort_unstable_by<F: FnMut(&T, &T) -> Ordering>(&mut self, mut order: F) {
        if self.len() > SHORT {
            let mut gap = 4;
            while gap < self.len() / 9 {
                gap = 3 * gap + 1;
            }
            while gap > 1 {
                insertion_sort(self, gap, &mut order);
                gap /= 3;
            }
        }
        insertion_sort(self, 1, &mut order);
    }

    fn sort_unstable_by_key<K: Ord, F: FnMut(&T) -> K>(&mut self, mut key: F) {
        self.sort_unstable_by(|a, b| less(key(a) < key(b)));
    }

    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort_unstable_by(|a, b| less(*a < *b));
    }

    fn is_sorted(&self) -> bool
    where
        T: PartialOrd,
    {
        self.windows(2).all(|pair| pair[0] <= pair[1])
    }

    /// It looks at the elements that std looks at, and so finds the same one of several matches.
    fn binary_search_by<'s, F>(&'s self, mut order: F) -> Result<usize, usize>
    where
        T: 's,
        F: FnMut(&'s T) -> Ordering,
    {
        if self.is_empty() {
            return Err(0);
        }
        let (mut low, mut span) = (0, self.len());
        while span > 1 {
            if order(&self[low + span / 2]).is_le() {
                low += span / 2;
            }
            span -= span / 2;
        }
        match order(&self[low]) {
            Ordering::Equal => Ok(low),
            side => Err(low + side.is_lt() as usize),
        }
    }

    fn binary_search_by_key<'s, K: Ord, F>(&'s self, wanted: &K, mut key: F) -> Result<usize, usize>
    where
        T: 's,
        F: FnMut(&'s T) -> K,
    {
        self.binary_search_by(|element| Ord::cmp(&key(element), wanted))
    }

    fn binary_search(&self, wanted: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| Ord::cmp(element, wanted))
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let (Ok(point) | Err(point)) = self.binary_search_by(|element| less(is_before(element)));
        point
    }
}

/// An order for those who ask only whether it is `Less`.
#[device]
fn less(holds: bool) -> Ordering {
    if holds {
        Ordering::Less
    } else {
        Ordering::Greater
    }
}
