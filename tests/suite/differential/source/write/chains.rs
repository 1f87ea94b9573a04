//! Writes functions that consume chains of std's iterators.
//!
//! These become loops with many exits, which carry flags from one round to the next. Every item is
//! a `u32`, and every chain ends soon.

use super::super::super::random::Random;

/// An iterator, and the traits that kernels know it to have.
#[derive(Clone)]
struct Chain {
    text: String,
    reverses: bool,
    has_len: bool,
    ends: bool,
}

impl Chain {
    fn new(text: String) -> Self {
        Self {
            text,
            reverses: true,
            has_len: true,
            ends: true,
        }
    }

    fn then(self, call: &str) -> Self {
        let text = format!("{}.{call}", self.text);
        Self { text, ..self }
    }

    fn uncounted(self) -> Self {
        let has_len = false;
        Self { has_len, ..self }
    }

    fn forwards(self) -> Self {
        let reverses = false;
        Self { reverses, ..self }.uncounted()
    }

    fn endless(self) -> Self {
        let ends = false;
        Self { ends, ..self }.forwards()
    }

    /// For an adaptor that needs the length to go backwards.
    fn counting(self) -> Self {
        let reverses = self.reverses && self.has_len;
        Self { reverses, ..self }
    }
}

struct Writer {
    random: Random,
    /// The numbers in scope. Each is below 8.
    numbers: Vec<String>,
}

pub fn function(name: &str, seed: u64, widest: &str) -> String {
    let mut w = Writer {
        random: Random(seed ^ 2 << 40),
        numbers: ["p", "q", "r"].map(String::from).into(),
    };
    let statements = (0..w.random.between(1, 3)).map(|_| format!("\n {}", w.consumer()));
    format!(
        "#[device] fn {name}(a: u64, b: u64, c: u64, x: {widest}, h: &mut u64) {{\n \
         let [p, q, r] = [a, b, c].map(|n| (n % 7) as u32); let data = &[q, 3, p, 9, r, p ^ q];{} }}\n",
        String::from_iter(statements)
    )
}

impl Writer {
    fn number(&mut self) -> String {
        match self.random.percent(30) {
            true => format!("{}u32", self.random.below(5)),
            false => self.random.pick(&self.numbers),
        }
    }

    fn count(&mut self) -> String {
        format!("{} as usize", self.number())
    }

    /// A test of `e`.
    fn test(&mut self) -> String {
        let n = self.number();
        match self.random.below(4) {
            0 => format!("e % 3 != {n} % 3"),
            1 => format!("e < {n} + 2"),
            2 => format!("e > {n}"),
            _ => format!("e & 1 == {n} & 1"),
        }
    }

    fn source(&mut self) -> Chain {
        let (m, n, count) = (self.number(), self.number(), self.count());
        let new = Chain::new;
        match self.random.below(15) {
            0 | 1 => new(format!("({m}..{n} + 2)")),
            2 => new(format!("({m}..={n})")).uncounted(),
            3 => new(format!("({m}..)")).endless(),
            4 => new(format!("iter::once({m})")),
            5 => new("iter::empty::<u32>()".into()),
            6 => new(format!("iter::repeat({m})")).endless(),
            7 => new(format!("iter::repeat_n({m}, {count})")),
            8 => new(format!(
                "iter::repeat_with({{ let mut k = {m}; move || {{ k += 2; k }} }})"
            ))
            .endless(),
            9 => new(format!(
                "iter::successors({m}.checked_sub(1), |&e| (e < 20).then_some(e * 2 + 1))"
            ))
            .forwards(),
            10 => new(format!(
                "iter::from_fn({{ let mut k = {m}; move || {{ k += 1; (k % 5 != 0).then_some(k) }} }})"
            ))
            .forwards(),
            11 => new(format!("{m}.checked_sub({n}).into_iter()")),
            12 => new(format!("[{m}, {n}, 5].into_iter()")),
            13 => new(format!("data[{count} % 7..].iter().copied()")),
            _ => {
                let parts = self.random.pick(&["windows", "chunks", "chunks_exact"]);
                new(format!(
                    "data.{parts}({count} + 1).map(|part| part[0] + part.len() as u32)"
                ))
            }
        }
    }

    fn chain(&mut self, size: usize) -> Chain {
        if size == 0 {
            return self.source();
        }
        if self.random.percent(35) {
            let part = self.random.below(size);
            let (first, second) = (self.ending(part), self.chain(size - 1 - part));
            return self.join(first, second);
        }
        let inner = self.chain(size - 1);
        self.adapt(inner)
    }

    /// A chain that ends.
    fn ending(&mut self, size: usize) -> Chain {
        match self.chain(size) {
            chain if chain.ends => chain,
            chain => self.take(chain),
        }
    }

    fn take(&mut self, chain: Chain) -> Chain {
        let chain = chain.then(&format!("take({})", self.count())).counting();
        Chain {
            ends: true,
            ..chain
        }
    }

    fn join(&mut self, first: Chain, second: Chain) -> Chain {
        let both = Chain {
            reverses: first.reverses && second.reverses,
            has_len: first.has_len && second.has_len,
            ..first
        };
        if self.random.percent(25) {
            let call = format!("zip({}).map(|(e, f)| e * 3 + f)", second.text);
            return both.then(&call).counting();
        }
        let second = if second.ends {
            second
        } else {
            self.take(second)
        };
        both.then(&format!("chain({})", second.text)).uncounted()
    }

    fn adapt(&mut self, chain: Chain) -> Chain {
        let (n, count, test) = (self.number(), self.count(), self.test());
        match self.random.below(16) {
            0 => chain.then(&format!("map(move |e| e * 2 + {n})")),
            1 => chain.then(&format!("skip({count})")).counting(),
            2 => chain.then(&format!("step_by({count} + 1)")).counting(),
            3 => chain
                .then("enumerate().map(|(i, e)| e + i as u32)")
                .counting(),
            4 => chain.then("fuse()"),
            5 => chain.then("peekable()").forwards(),
            6 => chain
                .then("scan(0, |sum, e| { *sum += e; (*sum < 30).then_some(*sum) })")
                .forwards(),
            7 => chain
                .then(&format!("take_while(move |&e| {test})"))
                .forwards(),
            8 => chain
                .then(&format!("map_while(move |e| e.checked_sub({n}))"))
                .forwards(),
            9 => chain.then("cycle()").endless(),
            10 | 11 if chain.reverses => chain.then("rev()"),
            12 if chain.ends => chain.then(&format!("filter(move |&e| {test})")).uncounted(),
            13 if chain.ends => chain
                .then(&format!("skip_while(move |&e| {test})"))
                .forwards(),
            14 if chain.ends => self.flat_map(chain),
            _ => self.take(chain),
        }
    }

    fn flat_map(&mut self, outer: Chain) -> Chain {
        let name = format!("n{}", self.numbers.len());
        self.numbers.push(name.clone());
        let size = self.random.below(2);
        let inner = self.ending(size).text;
        self.numbers.pop();
        let call = format!("flat_map(move |e| {{ let {name} = e % 4; {inner} }})");
        outer.then(&call).forwards()
    }

    fn consumer(&mut self) -> String {
        let size = self.random.between(1, 4);
        let (items, count) = (self.ending(size).text, self.count());
        let (test, other) = (self.test(), self.test());
        let call = match self.random.below(16) {
            0 | 1 => return format!("for e in {items} {{ see(e, h); }}"),
            2 => {
                return format!(
                    "for e in {items} {{ if {test} {{ continue; }} see(e, h); if {other} {{ break; }} }}"
                );
            }
            // std leaves open what follows the first `None` of an adaptor that is not fused.
            3 => {
                return format!(
                    "let mut items = {items}.fuse(); see(items.find(|&e| {test}), h); \
                     for _ in 0..{count} {{ see(items.next(), h); }}"
                );
            }
            4 => format!("position(|e| {test})"),
            5 => format!("all(|e| {test})"),
            6 => format!("nth({count})"),
            7 => "try_fold(1u8, |all, e| all.checked_mul(e as u8 | 2))".into(),
            8 => format!("eq({})", self.ending(1).text),
            9 | 10 => (self.random)
                .pick(&["count()", "last()", "max()", "sum::<u32>()"])
                .into(),
            _ => "fold(1u32, |all, e| (all * 31 + e) % 1_000_003)".into(),
        };
        format!("see({items}.{call}, h);")
    }
}
