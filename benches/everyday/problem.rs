//! What a kernel is launched over, how the host computes the same, and the check of a result.

use anyhow::{Result, ensure};
use bytemuck::Pod;
use lanefold::prelude::*;
use rayon::prelude::*;

/// How many elements one of rayon's tasks fills, where the problem has no rows.
const CHUNK: usize = 256;
/// How many chunks of a result are checked, evenly spaced from the first to the last.
const SAMPLES: usize = 32;
/// The relative error that rounding in another order may cause.
const ROUNDING: f64 = 1e-4;

/// The items of a launch.
#[derive(Clone, Copy)]
pub enum Shape {
    Line(usize),
    Plane([usize; 2]),
    /// So many subgroups of 32.
    Subgroups(usize),
    /// So many work-groups. Ours have 256 items.
    Groups(usize),
}

impl Shape {
    pub fn range(self) -> NdRange {
        match self {
            Self::Line(len) => len.into(),
            Self::Plane(extents) => extents.into(),
            Self::Subgroups(count) => (count * 32).into(),
            Self::Groups(count) => NdRange::groups(count, 256),
        }
    }

    /// The arguments that a CUDA kernel takes first.
    pub fn extents(self) -> Vec<u64> {
        match self {
            Self::Line(len) | Self::Subgroups(len) | Self::Groups(len) => vec![len as u64],
            Self::Plane([height, width]) => vec![height as u64, width as u64],
        }
    }

    /// The grids and blocks that CUDA tries.
    pub fn grids(self) -> Vec<([u32; 2], [u32; 2])> {
        let blocks: &[[u32; 2]] = match self {
            Self::Plane(_) => &[
                [8, 8],
                [16, 16],
                [32, 8],
                [64, 4],
                [128, 1],
                [256, 1],
                [32, 16],
            ],
            _ => &[[64, 1], [128, 1], [256, 1], [512, 1], [1024, 1]],
        };
        let grid = |[x, y]: [u32; 2]| match self {
            Self::Line(len) => [(len as u32).div_ceil(x), 1],
            Self::Plane([h, w]) => [(w as u32).div_ceil(x), (h as u32).div_ceil(y)],
            Self::Subgroups(count) => [(count as u32 * 32).div_ceil(x), 1],
            Self::Groups(count) => [count as u32, 1],
        };
        blocks.iter().map(|&block| (grid(block), block)).collect()
    }
}

/// A launch, and the host's version of it.
pub struct Problem<F> {
    pub shape: Shape,
    /// The number of elements in the output.
    pub len: usize,
    /// The length of the chunks that `fill` is given.
    chunk: usize,
    /// Computes a chunk of the output, given its number.
    fill: F,
    tolerance: f64,
}

/// One element for each item of a line.
pub fn line<T>(
    len: usize,
    element: impl Fn(usize) -> T + Sync,
) -> Problem<impl Fn(usize, &mut [T]) + Sync> {
    chunks(Shape::Line(len), len, CHUNK, move |chunk, out: &mut [T]| {
        for (i, out) in out.iter_mut().enumerate() {
            *out = element(chunk * CHUNK + i);
        }
    })
}

/// One element for each item of a square.
pub fn square<T>(
    n: usize,
    element: impl Fn(usize, usize) -> T + Sync,
) -> Problem<impl Fn(usize, &mut [T]) + Sync> {
    chunks(Shape::Plane([n, n]), n * n, n, move |y, out: &mut [T]| {
        for (x, out) in out.iter_mut().enumerate() {
            *out = element(y, x);
        }
    })
}

/// An output of `len` elements, which the host fills `chunk` at a time.
pub fn chunks<F>(shape: Shape, len: usize, chunk: usize, fill: F) -> Problem<F> {
    Problem {
        shape,
        len,
        chunk,
        fill,
        tolerance: ROUNDING,
    }
}

impl<F> Problem<F> {
    /// For a kernel in which one rounding can send an item down another path.
    pub fn chaotic(self) -> Self {
        let tolerance = 0.03;
        Self { tolerance, ..self }
    }

    /// For a kernel with no rounding.
    pub fn exact(self) -> Self {
        let tolerance = 0.0;
        Self { tolerance, ..self }
    }

    pub fn run_on_rayon<T: Send>(&self, out: &mut [T])
    where
        F: Fn(usize, &mut [T]) + Sync,
    {
        let chunks = out.par_chunks_mut(self.chunk).enumerate();
        chunks.for_each(|(number, chunk)| (self.fill)(number, chunk));
    }

    /// Fails unless a sample of `found` is within the tolerance of the host's, by the Euclidean norm.
    pub fn check<T: Element>(&self, who: &str, found: &[T]) -> Result<()>
    where
        F: Fn(usize, &mut [T]) + Sync,
    {
        let last = self.len.div_ceil(self.chunk) - 1;
        let mut numbers: Vec<usize> = (0..=SAMPLES).map(|at| at * last / SAMPLES).collect();
        numbers.dedup();
        let squares = |number: usize| {
            let found = found.chunks(self.chunk).nth(number).unwrap_or_default();
            let mut expected = vec![T::zeroed(); found.len()];
            (self.fill)(number, &mut expected);
            let pairs = T::numbers(found).zip(T::numbers(&expected));
            pairs.fold([0.0; 2], |[error, size], (a, b)| {
                [error + (a - b) * (a - b), size + b * b]
            })
        };
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let [error, size] = (numbers.into_par_iter().map(squares)).reduce(|| [0.0; 2], add);
        let error = (error / size).sqrt();
        ensure!(error <= self.tolerance, "{who} is wrong by {error:e}");
        Ok(())
    }
}

/// An element of an output: a number or an array of numbers.
pub trait Element: DeviceType + Pod + Send + Sync {
    fn numbers(all: &[Self]) -> impl Iterator<Item = f64>;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Element for $ty {
            fn numbers(all: &[Self]) -> impl Iterator<Item = f64> {
                all.iter().map(|&number| number.into())
            }
        }
    )*};
}

numbers!(u8 u32 f32 f64);

impl<T: Element, const N: usize> Element for [T; N]
where
    Self: Pod,
{
    fn numbers(all: &[Self]) -> impl Iterator<Item = f64> {
        T::numbers(all.as_flattened())
    }
}
