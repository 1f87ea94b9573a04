//! Whatever tokens the macros are given, they expand or give an error, and never panic.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::quote;

use crate::{closure, derive, device, fragments, kernel};

type Expand = fn(TokenStream) -> syn::Result<TokenStream>;

fn seeds() -> Vec<(Expand, TokenStream)> {
    let body = quote!({
        const K: usize = 3;
        let [i, j] = global_id::<2>();
        let (mut a, ref b): (f32, _) = (-1.5, b'x' as u32 + !0 as u32);
        let Some(&P {
            x: n @ (1..=K | 7), ..
        }) = ps.get(i..)
        else {
            return;
        };
        'outer: for (k, r#in) in x.iter().map(|v: &f32| -> f32 { v * a }).enumerate() {
            while let [first, rest @ ..] = s
                && *first > 0
            {
                s = rest;
                continue 'outer;
            }
            (a, _) = match E::A(k) {
                E::A(0) | E::B if a < 1e3 => break,
                None => (f(k)?, 'c'),
                _ => todo!(),
            };
            self.u[[i, j]].0 += <T as Add<u8>>::add(T::ZERO, [0; K][1]) << const { 2 };
        }
        assert_eq!(
            a,
            S { a, ..z }.a,
            "{a:>5.1} {} {n}",
            matches!(b, 1 | 2 if i != j),
            n = mem::swap(&mut a, &mut c)
        );
        println!("{{}} {0:?}", 'l: {
            if i == 0 {
                break 'l 1;
            } else if let Ok(_) = r {
                loop {}
            } else {
                2
            }
        });
    });
    let device: Expand = |item| device::expand(TokenStream::new(), item);
    vec![
        (
            |item| kernel::expand(TokenStream::new(), item),
            quote!(pub fn k<'a, T: Add<Output = T>, F, const N: usize>(
                #[specialize] (n, m): (T, u8), x: &'a [Atomic<T>], v: &mut View<T, N>, f: F, g: impl Fn(&T) -> T,
            ) where F: Fn(T) #body),
        ),
        (
            |options| {
                kernel::expand(
                    options,
                    quote!(
                        fn k() {}
                    ),
                )
            },
            quote!(group = [4, N], subgroup_size = 8, fast_math),
        ),
        (
            device,
            quote!(fn f<T: PartialOrd + Default>(mut x: T, y: impl Into<T>) -> impl Fn() -> T #body),
        ),
        (
            device,
            quote!(impl<T> Index<usize> for S<T> { type Output = T; fn index(&self, i: usize) -> &Self::Output #body }),
        ),
        (
            device,
            quote!(impl S { const A: u8 = 1; pub fn f(self: &mut Self) -> ! #body }),
        ),
        (
            device,
            quote!(trait M<T>: Mul<T> { type I: Ord; const Z: Self::I; fn a(self); fn b(&self) #body }),
        ),
        (
            device,
            quote!(
                #[derive(PartialEq, Ord)]
                struct W<'a, T>(&'a [T])
                where
                    T: Copy;
            ),
        ),
        (
            derive::expand,
            quote!(
                #[derive(PartialEq)]
                #[repr(C, u8)]
                enum E<T, const N: usize> {
                    A = 1,
                    B(T, [u8; N]),
                    C { r#fn: f32 },
                }
            ),
        ),
        (
            closure::launch,
            quote!(self.device, [n, 2], move |[p, q]: [usize; 2]| #body),
        ),
        (
            closure::reduce_into,
            quote!(d, n, &mut out, 0, f32::max, |at| { layers[l + 1].w[at] + v[at] + #body }),
        ),
        (
            derive::kernel_arg::expand,
            quote!(
                struct A<'a, T, F: Fn(T) -> T>(
                    [&'a [T]; 2],
                    Option<(F, B<'a, F>)>,
                    &'a mut View<T, 2>,
                );
            ),
        ),
        (
            closure::device_fn,
            quote!(|a: f32, (b, _): &(u8, u8)| -> f32 { a * self.k.0 + c }),
        ),
    ]
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

fn all_tokens(tokens: TokenStream, out: &mut Vec<TokenTree>) {
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            all_tokens(group.stream(), out);
        }
        out.push(token);
    }
}

/// Deletes, replaces or doubles the token that `countdown` runs out at.
fn mutate(
    tokens: TokenStream,
    countdown: &mut isize,
    pool: &[TokenTree],
    random: &mut Random,
) -> TokenStream {
    let mut output = Vec::new();
    for token in tokens {
        *countdown -= 1;
        let alike: Vec<&TokenTree> = match *countdown {
            -1 => pool
                .iter()
                .filter(|other| std::mem::discriminant(*other) == std::mem::discriminant(&token))
                .collect(),
            _ => Vec::new(),
        };
        match (token, *countdown) {
            (token, -1) => match random.below(6) {
                0 => {}
                1 => output.extend([pool[random.below(pool.len())].clone(), token]),
                _ => output.push(alike[random.below(alike.len())].clone()),
            },
            (TokenTree::Group(group), 0..) => {
                output.push(
                    Group::new(
                        group.delimiter(),
                        mutate(group.stream(), countdown, pool, random),
                    )
                    .into(),
                );
            }
            (token, _) => output.push(token),
        }
    }
    output.into_iter().collect()
}

#[test]
fn mutated_input_never_panics() {
    let scale: f64 = std::env::var("LANEFOLD_TEST_SCALE").map_or(1.0, |text| text.parse().unwrap());
    let (seeds, mut pool, mut random) = (seeds(), Vec::new(), Random(1));
    for (expand, seed) in &seeds {
        let output = expand(seed.clone()).unwrap().to_string();
        assert!(
            output.contains("__private") && !output.contains("compile_error"),
            "{output}"
        );
        all_tokens(seed.clone(), &mut pool);
    }
    let (rounds, mut expanded) = ((500.0 * scale) as usize, 0);
    for round in 0..rounds {
        let (expand, mut input) = seeds[round % seeds.len()].clone();
        for _ in 0..=random.below(2) {
            let mut tokens = Vec::new();
            all_tokens(input.clone(), &mut tokens);
            input = mutate(
                input,
                &mut (random.below(tokens.len().max(1)) as isize),
                &pool,
                &mut random,
            );
        }
        let attempt =
            std::panic::AssertUnwindSafe(|| expand(fragments::parenthesize(input.clone())));
        let output =
            std::panic::catch_unwind(attempt).unwrap_or_else(|_| panic!("a panic on: {input}"));
        expanded +=
            usize::from(output.is_ok_and(|output| output.to_string().contains("__private")));
    }
    println!("{expanded} of {rounds} inputs were still expanded");
    assert!(expanded > rounds / 10);
}
