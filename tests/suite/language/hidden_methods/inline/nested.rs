//! A file whose `mod` is inside an inline module.

use super::super::Far;

impl Far {
    pub fn max(self, other: impl Into<Self>) -> Self {
        Self(self.0 + other.into().0)
    }
}
