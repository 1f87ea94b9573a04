//! Writes expressions. Each can stand as an operand or a receiver with no further parentheses.

use super::Writer;
use super::places::Place;
use super::types::{Ty, U32, U64, fill};

impl Writer {
    /// An expression of type `ty`, about `depth` operations deep.
    pub fn expression(&mut self, ty: &Ty, depth: usize) -> String {
        if depth == 0 || self.random.percent(10) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let special = match self.random.below(100) {
            0..14 if !self.pure => self.effect(ty, depth),
            14..30 => Some(self.control(ty, depth)),
            30..50 if !self.pure && !self.groups.is_empty() => Some(self.collective(ty, depth)),
            _ => None,
        };
        special.unwrap_or_else(|| match ty {
            Ty::Int(_) => self.integer(ty, depth),
            Ty::Float(_) => self.float(ty, depth),
            Ty::Bool => self.condition(depth),
            _ => self.aggregate(ty, depth),
        })
    }

    /// Replaces each `#` of `form` with an expression of type `ty`.
    pub fn form(&mut self, form: &str, ty: &Ty, depth: usize) -> String {
        fill(form, |_| self.expression(ty, depth))
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        let place = self
            .random
            .percent(75)
            .then(|| self.place(false, |found| found == ty));
        if let Some(place) = place.flatten() {
            return place.text;
        }
        if !ty.variants().is_empty() {
            return self.construct(ty, 0);
        }
        let widest = self.widest;
        let source =
            |found: &Ty| matches!(found, Ty::Int(_)) || found == ty && *ty == Ty::Float(widest);
        match self
            .random
            .percent(65)
            .then(|| self.place(false, source))
            .flatten()
        {
            Some(place) if *ty == Ty::Bool => {
                format!("({} & {} == 0)", place.text, self.random.pick(&[1, 2, 4]))
            }
            Some(place) => format!("({} as {ty})", place.text),
            None => self.scalar_literal(ty),
        }
    }

    fn construct(&mut self, ty: &Ty, depth: usize) -> String {
        let variants = ty.variants();
        let (form, fields) = self.random.pick(&[&variants[..1], &variants[..]].concat());
        let text = fill(&form, |n| self.expression(&fields[n], depth));
        if text.ends_with('}') {
            format!("({text})")
        } else {
            text
        }
    }

    /// An expression that also changes something, or leaves.
    fn effect(&mut self, ty: &Ty, depth: usize) -> Option<String> {
        Some(match self.random.below(8) {
            0 | 1 => format!("see({}, h)", self.expression(ty, depth)),
            2 | 3 => {
                let place = self.place(true, |found| found == ty)?;
                format!("put({}, &mut {})", self.expression(ty, depth), place.text)
            }
            4 => {
                let (rare, jump) = (self.rare(), self.jump());
                format!(
                    "(if {rare} {{ {jump} }} else {{ {} }})",
                    self.expression(ty, depth)
                )
            }
            5 if matches!(self.returns, Some(Ty::Option(_))) => {
                format!(
                    "{}?",
                    self.expression(&Ty::Option(Box::new(ty.clone())), depth)
                )
            }
            _ => format!(
                "({{ {} {} }})",
                self.assignment(depth)?,
                self.expression(ty, depth)
            ),
        })
    }

    /// An expression of any type, that chooses or calls.
    fn control(&mut self, ty: &Ty, depth: usize) -> String {
        match self.random.below(12) {
            0..4 => {
                let form = format!(
                    "(if {} {{ # }} else {{ # }})",
                    self.expression(&Ty::Bool, depth)
                );
                self.form(&form, ty, depth)
            }
            4 | 5 => format!("({})", self.matching(|w| w.expression(ty, depth))),
            6 | 7 => {
                let option = self.expression(&Ty::Option(Box::new(ty.clone())), depth + 1);
                match self.random.below(12) {
                    0 => format!("{option}.unwrap()"),
                    _ => format!("{option}.unwrap_or({})", self.expression(ty, 0)),
                }
            }
            8 => format!(
                "twice({}, {})",
                self.expression(ty, depth),
                self.closure(ty, ty, depth + 1)
            ),
            9 => {
                let array = Ty::Array(Box::new(ty.clone()), self.random.between(2, 3));
                format!("{}[{}]", self.construct(&array, depth), self.index(2))
            }
            _ => {
                let (iterator, item) = self.iterator();
                let (total, element) = (self.name("t"), self.name("e"));
                let (start, step) = self.purely(|w| {
                    let start = w.expression(ty, 0);
                    w.declare(&element, &item, false);
                    w.declare(&total, ty, false);
                    (start, w.expression(ty, 1))
                });
                format!("{iterator}.fold({start}, |{total}, {element}| {step})")
            }
        }
    }

    /// A closure with no effects.
    pub fn closure(&mut self, from: &Ty, to: &Ty, depth: usize) -> String {
        let name = self.name("e");
        self.purely(|w| {
            w.declare(&name, from, false);
            format!("|{name}: {from}| {}", w.expression(to, depth))
        })
    }

    /// An iterator of at most four items, which borrows only what it reads, and the items' type.
    pub fn iterator(&mut self) -> (String, Ty) {
        let (mut text, mut item) = self.purely(|w| {
            let ty = w.int_type();
            let array = w
                .random
                .percent(45)
                .then(|| w.place(false, |ty| matches!(ty, Ty::Array(..))));
            if let Some(Place {
                text,
                ty: Ty::Array(element, len),
                ..
            }) = array.flatten()
            {
                let slice = match w.random.below(4) {
                    0 => format!("[{}..]", w.index(len)),
                    1 => format!("[..={}]", w.index(len)),
                    _ => String::new(),
                };
                return (format!("{text}{slice}.iter().map(|&e| e)"), *element);
            }
            let start = w.expression(&ty, 0);
            let text = match w.random.below(5) {
                0 => format!("({start}..={start}.saturating_add({}))", w.random.below(4)),
                1 => format!("({start}..{start}.wrapping_add(3))"),
                2 => format!("(0{ty}..{})", w.random.below(5)),
                _ => format!("({}{ty}..{start} & 3)", w.random.below(2)),
            };
            (text, ty)
        });
        if self.random.percent(25) {
            text += ".rev()";
        }
        for _ in 0..self.random.pick(&[0, 0, 1, 1, 2]) {
            let pair = |a, b| Ty::Tuple(Box::new(a), Box::new(b));
            let name = self.name("e");
            (text, item) = match self.random.below(5) {
                0 => (
                    format!("{text}.step_by({})", self.random.between(1, 3)),
                    item,
                ),
                1 => (format!("{text}.enumerate()"), pair(Ty::Int("usize"), item)),
                2 => (format!("{text}.zip(TABLE)"), pair(item, Ty::Int("i32"))),
                3 => {
                    let to = self.any_type(0);
                    (format!("{text}.map({})", self.closure(&item, &to, 1)), to)
                }
                _ => self.purely(|w| {
                    w.declare(&name, &item, false);
                    (format!("{text}.filter(|&{name}| {})", w.condition(0)), item)
                }),
            };
        }
        (text, item)
    }

    fn integer(&mut self, ty: &Ty, depth: usize) -> String {
        let form = match self.random.below(40) {
            0..11 => format!(
                "(# {} #)",
                self.random.pick(&["+", "-", "*", "&", "|", "^"])
            ),
            11..14 => format!(
                "(# {} {})",
                self.random.pick(&["+", "-", "*", "&", "^"]),
                self.number(ty)
            ),
            14..17 => {
                let (op, amount) = (self.random.pick(&["<<", ">>"]), self.int_type());
                return format!(
                    "({} {op} {})",
                    self.expression(ty, depth),
                    self.expression(&amount, depth)
                );
            }
            17..21 => {
                let divisor = self
                    .random
                    .pick(&["#", "(# | 1)", "(# | 1)", "(# | 2)", "3", "8", "100"]);
                let form = [
                    "(# / @)",
                    "(# % @)",
                    "(# / @)",
                    "(# % @)",
                    "#.rem_euclid(@)",
                    "#.div_euclid(@)",
                ];
                self.random.pick(&form).replace('@', divisor)
            }
            21..27 => {
                let others = [
                    self.number_type(),
                    self.number_type(),
                    self.number_type(),
                    Ty::Bool,
                    Ty::Level,
                ];
                let from = self.random.pick(&others);
                return format!("({} as {ty})", self.expression(&from, depth));
            }
            27..31 => {
                let methods = [
                    "min",
                    "max",
                    "wrapping_mul",
                    "wrapping_sub",
                    "saturating_add",
                    "saturating_sub",
                    "saturating_mul",
                ];
                format!("#.{}(#)", self.random.pick(&methods))
            }
            31 => {
                let method = self.random.pick(&[
                    "rotate_left",
                    "rotate_right",
                    "wrapping_shl",
                    "wrapping_shr",
                ]);
                return format!(
                    "{}.{method}({})",
                    self.expression(ty, depth),
                    self.expression(&U32, depth)
                );
            }
            32 => {
                let (of, count) = (
                    self.int_type(),
                    self.random
                        .pick(&["count_ones", "leading_zeros", "trailing_zeros"]),
                );
                return format!("({}.{count}() as {ty})", self.expression(&of, depth));
            }
            33 | 34 if ty.is_signed() => self
                .random
                .pick(&["(-#)", "(-#)", "#.wrapping_abs()", "#.signum()"])
                .into(),
            33..36 => self
                .random
                .pick(&[
                    "(!#)",
                    "#.swap_bytes()",
                    "#.reverse_bits()",
                    "#.clamp(2, 90)",
                    "#.wrapping_pow(3)",
                ])
                .into(),
            36 => return format!("(TABLE[{}] as {ty})", self.index(5)),
            37 => {
                let of = self.any_type(1);
                return format!("({}.word() as {ty})", self.expression(&of, depth));
            }
            38 if let Some(place) = self.place(true, |ty| *ty == Ty::Pair) => {
                let by = self.without(place.root, |w| w.expression(&U64, depth));
                return format!("({}.bump({by}) as {ty})", place.text);
            }
            _ => {
                let (iterator, item) = self.iterator();
                let total = self.random.pick(&["sum", "product"]);
                return format!(
                    "{iterator}.map({}).{total}::<{ty}>()",
                    self.closure(&item, ty, 1)
                );
            }
        };
        self.form(&form, ty, depth)
    }

    fn float(&mut self, ty: &Ty, depth: usize) -> String {
        let form = match self.random.below(12) {
            0..3 => format!("(# {} #)", self.random.pick(&["+", "-"])),
            3 | 4 => format!("tame_{ty}(# * #)"),
            5 | 6 => format!("tame_{ty}(# * # {} #)", self.random.pick(&["+", "-"])),
            // Adding zero hides which zero was picked.
            7 => format!("(#.{}(#) + 0.0)", self.random.pick(&["min", "max"])),
            8 => self
                .random
                .pick(&[
                    "(-#)",
                    "#.abs()",
                    "#.floor()",
                    "#.ceil()",
                    "#.round()",
                    "#.trunc()",
                ])
                .into(),
            _ => {
                let from = self.number_type();
                return format!("tame_{ty}({} as {ty})", self.expression(&from, depth));
            }
        };
        self.form(&form, ty, depth)
    }

    pub fn condition(&mut self, depth: usize) -> String {
        match self.random.below(16) {
            0..4 => {
                let form = self.random.pick(&[
                    "(# && #)", "(# || #)", "(# && #)", "(# || #)", "(# ^ #)", "(# & #)", "(!#)",
                ]);
                self.form(form, &Ty::Bool, depth)
            }
            4 => {
                let int = Box::new(self.int_type());
                let types = [
                    Ty::Pair,
                    Ty::Shape,
                    Ty::Level,
                    Ty::Option(int.clone()),
                    Ty::Array(int, 2),
                ];
                let (ty, form) = (
                    self.random.pick(&types),
                    self.random.pick(&["(# == #)", "(# != #)"]),
                );
                self.purely(|w| w.form(form, &ty, depth))
            }
            5 => {
                let (ty, scrutinee) = self.purely(Self::scrutinee);
                format!(
                    "matches!({scrutinee}, {})",
                    self.scoped(|w| w.pattern(&ty, true, false, 2))
                )
            }
            6 => {
                let (iterator, item) = self.iterator();
                let method = self.random.pick(&["any", "all"]);
                format!("{iterator}.{method}({})", self.closure(&item, &Ty::Bool, 1))
            }
            _ => {
                let ty = if self.random.percent(5) {
                    Ty::Bool
                } else {
                    self.number_type()
                };
                let op = self
                    .random
                    .pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]);
                self.form(&format!("(# {op} #)"), &ty, depth)
            }
        }
    }

    /// A condition that holds for few inputs.
    pub fn rare(&mut self) -> String {
        format!(
            "{} % 7 == {}",
            self.expression(&U64, 0),
            self.random.between(2, 6)
        )
    }

    fn aggregate(&mut self, ty: &Ty, depth: usize) -> String {
        match (ty, self.random.below(6)) {
            (Ty::Pair, 0 | 1) => self.form("(# + #)", ty, depth),
            (Ty::Pair, 2) => format!(
                "(Pair {{ b: {}, ..{} }})",
                self.expression(&U64, depth),
                self.expression(ty, depth)
            ),
            (Ty::Option(inner), 0..3) if matches!(**inner, Ty::Int(_)) => {
                let op = self.random.pick(&["add", "sub", "mul", "div", "rem"]);
                self.form(&format!("#.checked_{op}(#)"), inner, depth)
            }
            (Ty::Option(inner), 3) => {
                let from = self.any_type(0);
                let option = self.expression(&Ty::Option(Box::new(from.clone())), depth);
                format!("{option}.map({})", self.closure(&from, inner, 1))
            }
            (Ty::Array(element, len), 0) => format!("[{}; {len}]", self.expression(element, depth)),
            (Ty::Array(element, len), 1) => {
                let each = self.closure(&Ty::Int("usize"), element, 1);
                format!("std::array::from_fn::<_, {len}, _>({each})")
            }
            (Ty::Array(element, len), 2) => {
                let from = self.any_type(0);
                let array = self.expression(&Ty::Array(Box::new(from.clone()), *len), 0);
                format!("{array}.map({})", self.closure(&from, element, 1))
            }
            _ => self.construct(ty, depth),
        }
    }
}
