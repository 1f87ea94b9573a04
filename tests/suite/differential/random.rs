//! Seeded choices. The sequence is ours, so that no update of a crate changes a generated program.

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of `choices`, more often a late one.
    pub fn recent<T: Clone>(&mut self, choices: &[T]) -> T {
        let index = self.below(choices.len()).max(self.below(choices.len()));
        choices[index].clone()
    }

    /// A word that is small, at an edge of some width, or anything.
    pub fn word(&mut self) -> u64 {
        let near = self.pick(&[0, 0, 1, u64::MAX]);
        match self.below(8) {
            0 => near,
            1 | 2 => self.below(10) as u64,
            3 => (self.below(70) as u64).wrapping_neg(),
            4 => (1u64 << self.pick(&[7, 8, 15, 16, 31, 32, 63])).wrapping_add(near),
            5 => self.bits() >> self.below(64),
            _ => self.bits(),
        }
    }

    /// A float that is ordinary, special, or at the edge of an integer type. None is tiny.
    pub fn float(&mut self) -> f64 {
        let magnitude = match self.below(8) {
            0 => self.pick(&[0.0, 0.0, 1.0, f64::INFINITY, f64::NAN, 3e38, 1e300]),
            1 => self.below(12) as f64 / 2.0,
            2 => {
                let edge = 2f64.powi(self.pick(&[7, 8, 15, 16, 24, 31, 32, 53, 63, 64]));
                edge + self.pick(&[0.0, -1.0, -0.5, 1.0])
            }
            _ => (self.bits() >> 11) as f64 / 2f64.powi(self.between(36, 56) as i32),
        };
        if self.percent(35) {
            -magnitude
        } else {
            magnitude
        }
    }
}

/// The first seed of the tests that generate IR: `LANEFOLD_TEST_SEED`, or 0.
pub fn first_seed() -> u64 {
    let parse = |text: String| text.parse().expect("LANEFOLD_TEST_SEED is a whole number");
    std::env::var("LANEFOLD_TEST_SEED").map_or(0, parse)
}
