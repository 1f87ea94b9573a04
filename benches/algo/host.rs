//! The peers on the CPU.

use rayon::prelude::*;

/// With many partial sums, which the compiler vectorises. A plain `par_iter().sum()` is slower.
pub fn sum(x: &[f32]) -> f32 {
    let part = |part: &[f32]| {
        let (rows, rest) = part.as_chunks();
        let add = |sums: [f32; 32], row: &[f32; 32]| std::array::from_fn(|k| sums[k] + row[k]);
        rows.iter()
            .fold([0.0; 32], add)
            .iter()
            .chain(rest)
            .sum::<f32>()
    };
    x.par_chunks(1 << 16).map(part).sum()
}

pub fn scan(x: &[f32], out: &mut [f32]) {
    let mut total = 0.0;
    for (value, out) in x.iter().zip(out) {
        total += value;
        *out = total;
    }
}

/// `block` divides `n`.
pub fn transpose(a: &[f32], b: &mut [f32], n: usize, block: usize) {
    b.par_chunks_mut(block * n)
        .enumerate()
        .for_each(|(band, rows)| {
            for top in (0..n).step_by(block) {
                for (j, row) in rows.chunks_exact_mut(n).enumerate() {
                    let column = a[top * n + band * block + j..].iter().step_by(n);
                    for (to, from) in row[top..top + block].iter_mut().zip(column) {
                        *to = *from;
                    }
                }
            }
        });
}

pub fn matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    assert!([a.len(), b.len(), c.len()] == [n * n; 3]);
    let row = n as isize;
    // SAFETY: all three hold `n` rows of `n`, as the strides say, and `c` is borrowed alone.
    unsafe {
        matrixmultiply::sgemm(
            n,
            n,
            n,
            1.0,
            a.as_ptr(),
            row,
            1,
            b.as_ptr(),
            row,
            1,
            0.0,
            c.as_mut_ptr(),
            row,
            1,
        )
    }
}
