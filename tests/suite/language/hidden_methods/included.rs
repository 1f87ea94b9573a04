// A file that `include!` names as it would one in `OUT_DIR`.

impl Far {
    fn min(self, other: impl Into<Self>) -> Self {
        Self(self.0 + other.into().0)
    }
}
