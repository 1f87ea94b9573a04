//! The idioms. None declares a name that a hole can use: `i`, `n`, `k`, `x`, `at`, or one with a
//! number. Every loop ends.

/// Ways to run `BODY` with `COUNTER`. The counter steps before the body, which may `continue`.
pub const LOOPS: &[&str] = &[
    "for COUNTER in 0..@K {\nBODY}",
    "for COUNTER in 0..@K {\nBODY}",
    "for COUNTER in (0..@K).rev() {\nBODY}",
    "for COUNTER in (0..=@K).rev() {\nBODY}",
    "for COUNTER in 1..=@K {\nBODY}",
    "for COUNTER in @K..@K {\nBODY}",
    "for COUNTER in (@K..40).step_by(@K + 1) {\nBODY}",
    "for COUNTER in (0..@K).rev().step_by(2) {\nBODY}",
    "for (COUNTER, &e) in x.iter().enumerate().rev() { out[6] += e;\nBODY}",
    "for (COUNTER, e) in x.iter().take(@K).enumerate() { if *e > @V { break; }\nBODY}",
    "let mut COUNTER = @K; while COUNTER > 0 { COUNTER -= 1;\nBODY}",
    "let mut COUNTER = @K; while COUNTER > 1 { COUNTER /= 2;\nBODY}",
    "let mut d = @K as i32; while d >= 0 { let COUNTER = d as usize; d -= 1;\nBODY}",
    "let mut d = @K; loop { let COUNTER = d; if d == 0 { break; } d -= 1;\nBODY}",
    "let mut d = @K; while let Some(COUNTER) = d.checked_sub(1) { d = COUNTER;\nBODY}",
    "let mut d = @I; while d < x.len() { let COUNTER = d; out[6] += x[d]; d += k;\nBODY}",
    "for COUNTER in 0..x.len() { if COUNTER * k >= x.len() { break; } out[6] += x[COUNTER * k];\nBODY}",
];

/// Blocks that give an array.
pub const ARRAYS: &[&str] = &[
    "[@F; @N]",
    "let mut t = [@F; @N]; t[0] = @V; t",
    "let mut t = [@F; @N]; t[@I % @N] = @V; t",
    "let mut t = [@F; @N]; for p in 0..@K.min(@N) { t[p] = x[(p + @I) % x.len()]; } t",
    "let mut t = [@F; @N]; for (d, e) in t.iter_mut().zip(@S) { *d = *e; } t",
    "let mut t = [@F; @N]; let s = @S; let m = s.len().min(@N); t[..m].copy_from_slice(&s[..m]); t",
    "let mut t = [@F; @N]; t[@I % @N..].fill(@F); t",
    "let t: [T; @N] = core::array::from_fn(|p| p as T + @V); t",
    // A histogram, a compaction, and prefix and suffix sums.
    "let mut t = [0@T; @N]; for &e in @S { t[e as usize % @N] += 1@T; } t",
    "let mut t = [@F; @N]; let mut m = 0; for &e in @S { if e > @V { t[m] = e; m += 1; \
     if m == @N { break; } } } t",
    "let mut t = [0@T; @N]; for p in 1..@N { t[p] = t[p - 1] + x[(p + @I) % x.len()]; } t",
    "let mut t = [@F; @N]; for p in (0..@N - 1).rev() { t[p] = t[p + 1] + @V; } t",
    // Fibonacci, a row of Pascal's triangle, a knapsack, and the ways to give change.
    "let mut t = [0@T; @N]; t[1] = @V; for p in 2..@K.min(@N) { t[p] = t[p - 1] + t[p - 2]; } t",
    "let mut t = [0@T; @N]; t[0] = 1@T; for r in 1..@K.min(@N) { for p in (1..=r).rev() { \
     t[p] += t[p - 1]; } } t",
    "let mut t = [0@T; @N]; for &e in (@S).iter().take(6) { let w = e as usize % 5 + 1; \
     for p in (w..@N).rev() { t[p] = t[p].max(t[p - w] + e); } } t",
    "let mut t = [0@T; @N]; t[0] = 1@T; for w in 1..@K % 5 + 2 { for p in w..@N { \
     t[p] += t[p - w]; } } t",
    // The least few, kept in order.
    "let mut t = [100@T; 4]; for &e in @S { let mut p = 4; while p > 0 && t[p - 1] > e { \
     if p < 4 { t[p] = t[p - 1]; } p -= 1; } if p < 4 { t[p] = e; } } t",
];

/// Statements that change `ARRAY`.
pub const CHANGES: &[&str] = &[
    "ARRAY.reverse();",
    "let m = @I % ARRAY.len(); ARRAY.rotate_left(m);",
    "let (p, q) = (@I % ARRAY.len(), @I % ARRAY.len()); ARRAY.swap(p, q);",
    "let (m, e) = (@I % ARRAY.len(), @F); ARRAY[..m].fill(e);",
    "let m = ARRAY.len(); ARRAY.copy_within(1..m, 0);",
    "for p in (1..ARRAY.len()).rev() { ARRAY[p] = ARRAY[p - 1]; }",
    "let e = @V; ARRAY = ARRAY.map(|old| old + e);",
    "let old = ARRAY; for p in 1..old.len() - 1 { ARRAY[p] = old[p - 1] + old[p + 1]; }",
    "for p in 1..ARRAY.len() { let mut q = p; while q > 0 && ARRAY[q - 1] > ARRAY[q] { \
     ARRAY.swap(q - 1, q); q -= 1; } }",
    "loop { let mut swapped = false; for p in 1..ARRAY.len() { if ARRAY[p - 1] > ARRAY[p] { \
     ARRAY.swap(p - 1, p); swapped = true; } } if !swapped { break; } }",
];

/// Blocks that give a `T`.
pub const VALUES: &[&str] = &[
    "(@S).iter().rev().sum()",
    "(@S).iter().rev().skip(@K).step_by(2).sum()",
    "(@S).iter().zip((@S).iter().rev()).map(|(p, q)| p * q).sum()",
    "(@S).iter().rev().take(8).fold(0@T, |sum, &e| sum * 2@T + e)",
    "(@S).windows(2).filter(|w| w[0] < w[1]).count() as T",
    "(@S).chunks(@K + 1).map(|c| c[c.len() - 1]).fold(@V, T::max)",
    // Searches that leave early.
    "let e = @V; (@S).iter().position(|&p| p == e).map_or(99@T, |p| p as T)",
    "let e = @V; (@S).iter().rposition(|&p| p < e).unwrap_or(77) as T",
    "let e = @V; (@S).iter().rev().copied().find(|&p| p > e).unwrap_or(@V)",
    "let e = @V; (@S).iter().take_while(|&&p| p != e).count() as T",
    "let e = @V; if (@S).iter().any(|&p| p == e) { @V } else { @V }",
    "let s = @S; let mut p = @I; while p < s.len() && s[p] != @V { p += 1; } (p % 100) as T",
    "let s = @S; let mut p = s.len(); while p > 0 && s[p - 1] >= @V { p -= 1; } p as T",
    "let s = @S; let mut p = 0; loop { if p >= s.len() { break @V; } if s[p] > @V { break s[p]; } p += k; }",
    "let (s, e) = (@S, @V); let mut found = 0@T; 'search: for p in 0..s.len().min(12) { \
     for q in p + 1..s.len() { if s[p] + s[q] == e { found = (p + q) as T; break 'search; } } } found",
    "let (s, e) = (@S, @V); let (mut lo, mut hi) = (0, s.len()); while lo < hi { \
     let mid = (lo + hi) / 2; if s[mid] < e { lo = mid + 1; } else { hi = mid; } } lo as T",
    "let (s, e) = (@S, @V); let (mut lo, mut hi) = (0, s.len() - 1); while lo < hi { \
     let sum = s[lo] + s[hi]; if sum == e { break; } else if sum < e { lo += 1; } else { hi -= 1; } } s[lo]",
    "let s = @S; let mut best: Option<usize> = None; for (p, &e) in s.iter().enumerate() { \
     if e > @V && best.is_none_or(|b| e < s[b]) { best = Some(p); } } best.map_or(0@T, |b| s[b] + b as T)",
    "(@S).get(@I).copied().unwrap_or(@V)",
    "let mut t = [@F; @N]; t[@I % @N] = @V; let p = @I; if @C && p < @N { t[p] } else { t[i % @N] }",
    "let (s, p) = (@S, @I); if p < s.len() { s[p] } else { @V }",
    "let s = @S; let mut p = @I % s.len(); for _ in 0..@K { let next = s[p] as usize % s.len(); \
     if next == p { break; } p = next; } p as T",
    // A stencil with edges, the longest run, and the greatest sum of a part.
    "let (s, p) = (@S, @I); let mut sum = 0@T; for d in -2i64..=2 { let q = p as i64 + d; \
     if q < 0 || q >= s.len() as i64 { continue; } sum += s[q as usize]; } sum",
    "let s = @S; let (mut run, mut best) = (1, 1); for p in 1..s.len() { \
     run = if s[p] >= s[p - 1] { run + 1 } else { 1 }; best = run.max(best); } best as T",
    "let (mut here, mut best) = (0@T, 0@T); for &e in @S { here = e.max(here + e - 5@T); \
     best = best.max(here); } best",
    // Edit distance, a common subsequence, paths in a grid, and an increasing subsequence.
    "let (s, u) = (@S, @S); let m = u.len().min(@N - 1); let mut row = [0u32; @N]; \
     for q in 0..=m { row[q] = q as u32; } for p in 0..s.len().min(9) { let mut corner = row[0]; \
     row[0] += 1; for q in 1..=m { let cost = corner + (s[p] != u[q - 1]) as u32; corner = row[q]; \
     row[q] = cost.min(row[q] + 1).min(row[q - 1] + 1); } } row[m] as T",
    "let (s, u) = (@S, @S); let (rows, m) = (s.len().min(6), u.len().min(7)); \
     let mut t = [[0u8; 8]; 7]; for p in (0..rows).rev() { for q in (0..m).rev() { t[p][q] = \
     if s[p] == u[q] { t[p + 1][q + 1] + 1 } else { t[p + 1][q].max(t[p][q + 1]) }; } } t[0][0] as T",
    "let s = @S; let (mut old, mut new) = ([@F; @N], [0@T; @N]); for p in 0..@K % 6 { for q in 1..@N { \
     new[q] = new[q - 1].min(old[q]) + s[(p + q) % s.len()]; } core::mem::swap(&mut old, &mut new); } \
     old[@I % @N]",
    "let s = @S; let mut t = [1u16; @N]; let m = s.len().min(@N); for p in 0..m { for q in 0..p { \
     if s[q] < s[p] && t[q] >= t[p] { t[p] = t[q] + 1; } } } t[@I % m] as T",
    // A sieve, a stack, a queue, union-find and a state machine.
    "let mut crossed = [false; @N]; let mut count = 0@T; for p in 2..@K.min(@N) { if crossed[p] { \
     continue; } count += 1@T; let mut q = p * p; while q < @N { crossed[q] = true; q += p; } } count",
    "let mut stack = [0@T; @N]; let mut top = 0; for &e in @S { while top > 0 && stack[top - 1] < e { \
     top -= 1; } if top < @N { stack[top] = e; top += 1; } } stack[top - 1] + top as T",
    "let s = @S; let mut stack = [0usize; 16]; let (mut top, mut sum) = (1, 0@T); while top > 0 { \
     top -= 1; let node = stack[top]; sum += s[node]; for child in [2 * node + 1, 2 * node + 2] { \
     if child < s.len() && s[child] > @V { stack[top] = child; top += 1; } } } sum",
    "let mut ring = [@F; @N]; let (mut head, mut sum) = (@I % @N, 0@T); for &e in @S { \
     sum += e - ring[head]; ring[head] = e; head = (head + 1) % @N; } sum",
    "let mut up: [usize; @N] = core::array::from_fn(|p| p); for w in (@S).chunks_exact(2).take(9) { \
     let (mut p, mut q) = (w[0] as usize % @N, w[1] as usize % @N); while up[p] != p { p = up[p]; } \
     while up[q] != q { q = up[q]; } up[p] = q; } up[@I % @N] as T",
    "let (mut state, mut sum) = (0u8, 0@T); for &e in @S { state = match (state, e as u8 % 3) { \
     (0, 0) => 1, (1, 1) => { sum += e; 2 } (2, 2) if @C => break, (2, _) => continue, _ => 0 }; } sum",
];

/// Blocks that give a `T` that is an integer.
pub const INTEGER_VALUES: &[&str] = &[
    "let (mut p, mut q) = (@V as u32, @V as u32); while q != 0 { (p, q) = (q, p % q); } p as T",
    "let (mut p, mut sum) = (@V, 0@T); while p > 0 { sum += p % 10; p /= 10; } sum",
    "let (mut p, mut count) = (@V, 0@T); while p != 0 { p &= p - 1; count += 1; } count",
    "let (mut p, mut steps) = (@V as u32 % 200 + 1, 0@T); while p != 1 { \
     p = if p % 2 == 0 { p / 2 } else { 3 * p + 1 }; steps += 1; } steps",
    "let (mut base, mut p, mut power) = (@V, @K, 1@T); while p > 0 { if p & 1 == 1 { power *= base; } \
     base *= base; p >>= 1; } power",
    "let mut digits = [0u8; 20]; let (mut p, mut m) = (@V as u64, 0); loop { digits[m] = (p % 10) as u8; \
     m += 1; p /= 10; if p == 0 { break; } } digits[@I % 4] as T + digits[m - 1] as T",
    "let mut hash = 0x811c_9dc5u32; for &e in (@S).iter().rev() { hash = (hash ^ e as u32) * 0x0100_0193; } hash as T",
    "let mut seen = [0u32; 4]; for &e in @S { let bit = e as usize % 128; seen[bit / 32] |= 1 << (bit % 32); } \
     seen[@I % 4].count_ones() as T",
    "let mut t = [@F; @N]; for (d, e) in t.iter_mut().zip(@S) { *d = *e; } t.sort_unstable(); t[@I % @N]",
    "(@S).iter().enumerate().max_by_key(|pair| *pair.1).map_or(0, |pair| pair.0) as T",
];
