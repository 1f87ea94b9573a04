//! Writes a kernel from a seed, by nesting idioms and filling their holes.
//!
//! A template is Rust with holes. Each hole is `@` and one character:
//!
//! | Hole | Becomes |
//! |---|---|
//! | `@V`, `@C` | a value of the element type `T`; a condition |
//! | `@I` | a `usize` that is uniform or varies between items, and may be large |
//! | `@K` | a count of at most 40 |
//! | `@F` | what an array is filled with, which is often one repeated byte |
//! | `@S` | a slice of `T` that is not empty |
//! | `@N` | an array's length, the same throughout one template |
//! | `@T` | the name of `T`, also as a literal's suffix |

mod templates;

use crate::random::Random;
use templates::{ARRAYS, CHANGES, INTEGER_VALUES, LOOPS, VALUES};

/// How many results each item has.
pub const ROW: usize = 8;

const TYPES: [&str; 12] = [
    "u32", "u32", "u32", "i32", "i32", "u8", "u16", "u64", "i64", "f32", "f32", "f64",
];

/// The parameters of both the kernel and its body, but for the item and the results.
const INPUTS: &str = "n: usize, k: usize, x: &[T], at: &[u32]";

/// The module `seed{seed}`: a type `T`, a function `body` and the kernel `run`, which calls it.
pub fn module(seed: u64) -> String {
    let mut random = Random(seed);
    let ty = random.pick(&TYPES);
    let table = Vec::from_iter((0..random.pick(&[4, 16, 50, 300])).map(|_| random.below(20)));
    let table = Vec::from_iter(table.iter().map(|entry| format!("{entry}{ty}")));
    let mut writer = Writer {
        random,
        ty,
        scope: Scope::default(),
        names: 0,
    };
    let body = writer.body();
    format!(
        "mod seed{seed} {{\nuse lanefold::prelude::*;\npub type T = {ty};\n\
         static TABLE: [T; {}] = [{}];\n\
         #[device]\npub fn body(i: usize, {INPUTS}, out: &mut [T; {ROW}]) {{\n{body}}}\n\
         #[kernel]\npub fn run({INPUTS}, out: &mut [[T; {ROW}]]) {{\n\
         let i = global_linear_id();\nbody(i, n, k, x, at, &mut out[i]);\n}}\n}}\n",
        table.len(),
        table.join(", "),
    )
}

/// The variables that a hole may name.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<String>,
    arrays: Vec<String>,
    counters: Vec<String>,
    /// How many loops and branches enclose it.
    depth: usize,
}

struct Writer {
    random: Random,
    ty: &'static str,
    scope: Scope,
    names: usize,
}

impl Writer {
    fn is_float(&self) -> bool {
        self.ty.starts_with('f')
    }

    fn name(&mut self, stem: char) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn body(&mut self) -> String {
        let mut text = self.declaration();
        for _ in 0..self.random.between(1, 2) {
            text += &self.statement();
        }
        let Scope { values, arrays, .. } = self.scope.clone();
        for (place, value) in values.iter().enumerate() {
            text += &format!("out[{place}] += {value};\n");
        }
        for (place, array) in arrays.iter().enumerate() {
            let index = self
                .random
                .pick(&["i", "i", "at[i] as usize", "n", "(i + k)"]);
            text += &format!("out[{}] += {array}[{index} % {array}.len()];\n", 4 + place);
        }
        text
    }

    fn declaration(&mut self) -> String {
        if self.random.percent(35) {
            let (name, text) = (self.name('a'), self.one_of(ARRAYS));
            self.scope.arrays.push(name.clone());
            return format!("let mut {name} = {{ {text} }};\n");
        }
        let text = match self.random.below(10) {
            0 | 1 => self.value(),
            2 | 3 if !self.is_float() => self.one_of(INTEGER_VALUES),
            _ => self.one_of(VALUES),
        };
        let name = self.name('v');
        self.scope.values.push(name.clone());
        format!("let mut {name}: T = {{ {text} }};\n")
    }

    fn statement(&mut self) -> String {
        let in_loop = !self.scope.counters.is_empty();
        match (self.random.below(12), self.scope.depth) {
            (0..=2, 0) | (0, 1) => self.declaration(),
            (3..=7, 0) | (1..=2, 1) => self.a_loop(),
            (8, 0) | (3..=4, 1) | (0, 2) => {
                let (condition, then) = (self.condition(), self.block(None));
                match self.random.percent(40) {
                    true => format!(
                        "if {condition} {{\n{then}}} else {{\n{}}}\n",
                        self.block(None)
                    ),
                    false => format!("if {condition} {{\n{then}}}\n"),
                }
            }
            (5 | 6, _) if in_loop => {
                let exit = self.random.pick(&["break", "break", "continue", "return"]);
                format!("if {} {{ {exit}; }}\n", self.condition())
            }
            (9, 0) => self.fill("if @C { out[7] = @V; return; }\n"),
            _ => self.update(),
        }
    }

    /// One or two statements and an update, in a scope of their own.
    fn block(&mut self, counter: Option<&str>) -> String {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        self.scope.counters.extend(counter.map(str::to_owned));
        let mut text = self.statement();
        let value = self.value();
        let inner = std::mem::replace(&mut self.scope, outer);
        let place = self.place();
        text += &format!("{place} += {value};\n");
        if self.random.percent(30) {
            let outer = std::mem::replace(&mut self.scope, inner);
            text += &self.statement();
            self.scope = outer;
        }
        text
    }

    fn a_loop(&mut self) -> String {
        let (counter, head) = (self.name('j'), self.one_of(LOOPS));
        let body = self.block(Some(&counter));
        let text = head.replace("COUNTER", &counter).replace("BODY", &body);
        format!("{{ {text} }}\n")
    }

    fn update(&mut self) -> String {
        if !self.scope.arrays.is_empty() && self.random.percent(30) {
            let array = self.random.recent(&self.scope.arrays);
            return format!("{{ {} }}\n", self.one_of(CHANGES).replace("ARRAY", &array));
        }
        let (place, value) = (self.place(), self.value());
        let operator = self.random.pick(&["=", "+=", "+=", "-="]);
        format!("{place} {operator} {value};\n")
    }

    fn place(&mut self) -> String {
        match self.random.below(6) {
            0..=2 if !self.scope.values.is_empty() => self.random.recent(&self.scope.values),
            0..=4 if !self.scope.arrays.is_empty() => {
                let array = self.random.recent(&self.scope.arrays);
                self.element(&array)
            }
            _ => self.element("out"),
        }
    }

    fn element(&mut self, sequence: &str) -> String {
        match self.random.below(12) {
            0 => format!("{sequence}[0]"),
            1 => format!("{sequence}[{sequence}.len() - 1]"),
            // Each of these is below 4, which no proof knows.
            2 => format!("{sequence}[at[i] as usize / 4]"),
            3 | 4 => format!("{sequence}[{}.min({sequence}.len() - 1)]", self.index()),
            _ => format!("{sequence}[{} % {sequence}.len()]", self.index()),
        }
    }

    fn sequence(&mut self) -> String {
        match self.random.below(8) {
            0..=2 if !self.scope.arrays.is_empty() => self.random.recent(&self.scope.arrays),
            3 => "TABLE".to_owned(),
            _ => "x".to_owned(),
        }
    }

    fn slice(&mut self) -> String {
        let (whole, index) = (self.sequence(), self.index());
        match self.random.below(6) {
            0 => format!("&{whole}[{index} % {whole}.len()..]"),
            1 => format!("&{whole}[..={index} % {whole}.len()]"),
            _ => format!("&{whole}[..]"),
        }
    }

    fn index(&mut self) -> String {
        if !self.scope.counters.is_empty() && self.random.percent(65) {
            let counter = self.random.recent(&self.scope.counters);
            let form = [
                "#",
                "#",
                "#",
                "(# + 1)",
                "(# + i)",
                "(# * k)",
                "(i * n + #)",
            ];
            return self.random.pick(&form).replace('#', &counter);
        }
        let uniform = ["n", "k", "3usize", "(n / 2)", "(at[0] as usize)"];
        let varying = ["i", "i", "(i / 4)", "(i * 3 + n)", "(at[i] as usize)"];
        let choices = self.random.pick(&[uniform, varying]);
        self.random.pick(&choices).to_owned()
    }

    fn count(&mut self) -> String {
        match self.random.below(8) {
            0 | 1 => "n".to_owned(),
            2 => format!("{}usize", self.random.pick(&[2, 3, 8, 16, 33])),
            3 => "x.len().min(40)".to_owned(),
            4 => "(at[i] as usize)".to_owned(),
            _ => format!("({} % {})", self.index(), self.random.pick(&[5, 8, 20])),
        }
    }

    fn atom(&mut self) -> String {
        match self.random.below(10) {
            0..=2 if !self.scope.values.is_empty() => self.random.recent(&self.scope.values),
            3 => format!("{}{}", self.random.below(10), self.ty),
            4 => format!("(({} % 50) as T)", self.index()),
            _ => {
                let sequence = self.sequence();
                self.element(&sequence)
            }
        }
    }

    fn value(&mut self) -> String {
        let (a, b) = (self.atom(), self.atom());
        match self.random.below(14) {
            0 | 1 => format!("({a} + {b})"),
            2 => format!("({a} * {b})"),
            3 => format!("{a}.min({b})"),
            4 => format!("{a}.max({b})"),
            5 => format!("(if {a} < {b} {{ {b} - {a} }} else {{ {a} }})"),
            6 if !self.is_float() => format!("({a} ^ ({b} >> 1))"),
            7 if !self.is_float() => format!("({a} / 3 + {b} % 5)"),
            _ => a,
        }
    }

    fn condition(&mut self) -> String {
        let operator = self.random.pick(&["<", ">", "==", "!=", ">=", "<="]);
        match self.random.below(8) {
            0 => format!("{} % 2 == 0", self.index()),
            1 | 2 => format!("{} {operator} {}", self.index(), self.count()),
            3 => {
                let index = self.index();
                format!("{index} < x.len() && x[{index}] {operator} {}", self.atom())
            }
            _ => format!("{} {operator} {}", self.atom(), self.atom()),
        }
    }

    fn filler(&mut self) -> String {
        match self.random.below(6) {
            0 => self.value(),
            1 => format!("1{}", self.ty),
            2 if !self.is_float() => format!("!0{}", self.ty),
            _ => format!("0{}", self.ty),
        }
    }

    fn one_of(&mut self, templates: &[&str]) -> String {
        let template = self.random.pick(templates);
        self.fill(template)
    }

    fn fill(&mut self, template: &str) -> String {
        let len = self.random.pick(&[4, 5, 8, 12, 16, 16, 32, 40]);
        let mut parts = template.split('@');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (hole, rest) = part.split_at(1);
            text += &match hole {
                "V" => self.value(),
                "C" => self.condition(),
                "I" => self.index(),
                "K" => self.count(),
                "F" => self.filler(),
                "S" => self.slice(),
                "N" => format!("{len}usize"),
                "T" => self.ty.to_owned(),
                _ => unreachable!("`@{hole}` is no hole"),
            };
            text += rest;
        }
        text
    }
}
