//! Writes statements. One that holds others takes several lines, so that panics differ in line.

use super::Writer;
use super::places::Place;
use super::types::{Ty, U32, U64};

/// A loop or a labelled block around the code being written.
#[derive(Clone)]
pub struct Target {
    label: String,
    is_loop: bool,
    value: Option<Ty>,
}

impl Writer {
    /// Up to `count` statements, each on a new line. What they declare stays in scope.
    pub fn statements(&mut self, count: usize) -> String {
        self.depth += 1;
        let mut text = String::new();
        for n in 0..count {
            if n == 0 || self.budget > 0 {
                self.budget = self.budget.saturating_sub(1);
                text += &format!("\n{}{}", " ".repeat(self.depth), self.statement());
            }
        }
        self.depth -= 1;
        text
    }

    /// The statements of a nested block, which may end in a jump.
    fn body(&mut self) -> String {
        self.scoped(|w| {
            let (first, count) = (w.variables.len(), w.random.between(1, 3));
            let mut text = w.statements(count) + &w.see_from(first);
            if !w.targets.is_empty() && w.random.percent(35) {
                text += &format!(" if {} {{ {}; }}", w.condition(0), w.jump());
            }
            text
        })
    }

    /// Folds the variables from number `first` on into the hash.
    pub fn see_from(&self, first: usize) -> String {
        let shown = self.variables[first..]
            .iter()
            .filter(|variable| !variable.hidden);
        shown
            .map(|variable| format!(" see({}, h);", variable.text))
            .collect()
    }

    /// A `break`, `continue` or `return`.
    pub fn jump(&mut self) -> String {
        if self.targets.is_empty() || self.random.percent(12) {
            self.has_returned = true;
            let value = self.returns.clone().map(|ty| self.expression(&ty, 0));
            return format!("return {}", value.unwrap_or_default());
        }
        let target = self.random.recent(&self.targets.clone());
        let innermost = target.is_loop && self.targets.last().unwrap().label == target.label;
        let label = if innermost && self.random.percent(70) {
            ""
        } else {
            &target.label
        };
        if target.is_loop && self.random.percent(45) {
            return format!("continue {label}");
        }
        let value = target.value.map(|ty| self.expression(&ty, 0));
        format!("break {label} {}", value.unwrap_or_default())
    }

    pub fn assignment(&mut self, depth: usize) -> Option<String> {
        let Place { text, ty, .. } = self.place(true, |_| true)?;
        let op = match ty {
            Ty::Int(_) => self
                .random
                .pick(&["", "+", "+", "-", "*", "^", "|", "&", "<<", ">>"]),
            Ty::Float(_) => self.random.pick(&["", "+", "-"]),
            Ty::Bool => self.random.pick(&["", "^", "|", "&"]),
            _ => "",
        };
        Some(format!("{text} {op}= {};", self.expression(&ty, depth)))
    }

    pub fn binding(&mut self, ty: &Ty, value: &str) -> String {
        let shadowed = self.variables.iter().filter(|v| v.text.starts_with('v'));
        let shadowed: Vec<String> = shadowed.map(|variable| variable.text.clone()).collect();
        let name = match !shadowed.is_empty() && self.random.percent(8) {
            true => self.random.pick(&shadowed),
            false => self.name("v"),
        };
        for variable in self
            .variables
            .iter_mut()
            .filter(|variable| variable.text == name)
        {
            variable.hidden = true;
        }
        self.declare(&name, ty, true);
        let annotation = if self.random.percent(30) {
            format!(": {ty}")
        } else {
            String::new()
        };
        format!("let mut {name}{annotation} = {value};")
    }

    fn statement(&mut self) -> String {
        if !self.groups.is_empty() && self.random.percent(35) {
            return self.group_statement();
        }
        let nests = self.depth < 4 && self.budget > 0;
        let written = match self.random.below(if nests { 30 } else { 14 }) {
            0..5 => self.assignment(2),
            5 | 6 => {
                let ty = self.any_type(1);
                Some(format!("see({}, h);", self.expression(&ty, 2)))
            }
            7 => Some(self.panic()),
            8 => self.swap(),
            9 => Some(self.destructure()),
            10..14 => None,
            14..18 => Some(self.branch()),
            18 | 19 => Some(self.matching(|w| format!("{{{} }}", w.body())) + ";"),
            20..25 => Some(self.repeat()),
            25 | 26 => self.borrow(),
            27 => Some(self.labelled_block()),
            28 => Some(self.closure_with_effects()),
            _ => self.helper_call(),
        };
        written.unwrap_or_else(|| {
            let ty = self.any_type(2);
            let value = self.expression(&ty, 2);
            self.binding(&ty, &value)
        })
    }

    fn panic(&mut self) -> String {
        let (rare, ty) = (self.purely(Self::rare), self.int_type());
        let shown = self.purely(|w| w.expression(&ty, 0));
        match self.random.below(4) {
            0 => format!("assert!(!({rare}));"),
            1 => format!("assert_ne!({shown} & 15, 5);"),
            2 => format!("if {rare} {{ unreachable!(); }}"),
            _ => format!("if {rare} {{ panic!(\"got {{}}\", {shown}); }}"),
        }
    }

    fn swap(&mut self) -> Option<String> {
        let first = self.place(true, |_| true)?;
        let second = self.without(first.root, |w| w.place(true, |ty| *ty == first.ty))?;
        Some(match self.random.percent(60) {
            true => format!("std::mem::swap(&mut {}, &mut {});", first.text, second.text),
            false => format!("({0}, {1}) = ({1}, {0});", first.text, second.text),
        })
    }

    fn destructure(&mut self) -> String {
        let (ty, scrutinee) = self.scrutinee();
        if self.targets.is_empty() && self.random.percent(70) {
            return format!("let {} = {scrutinee};", self.pattern(&ty, false, false, 2));
        }
        let jump = self.jump();
        format!(
            "let {} = {scrutinee} else {{ {jump} }};",
            self.pattern(&ty, true, false, 2)
        )
    }

    fn branch(&mut self) -> String {
        let then = self.scoped(|w| {
            if w.random.percent(75) {
                return format!("if {} {{{} }}", w.expression(&Ty::Bool, 2), w.body());
            }
            let ((ty, scrutinee), first) = (w.scrutinee(), w.variables.len());
            let pattern = w.pattern(&ty, true, false, 2);
            format!(
                "if let {pattern} = {scrutinee} {{{}{} }}",
                w.see_from(first),
                w.body()
            )
        });
        match self.random.below(6) {
            0..3 => format!("{then} else {{{} }}", self.body()),
            3 => format!("{then} else {}", self.branch()),
            _ => then,
        }
    }

    fn enter(&mut self, is_loop: bool, value: Option<Ty>) -> String {
        let label = self.name("'l");
        self.targets.push(Target {
            label: label.clone(),
            is_loop,
            value,
        });
        label
    }

    /// A loop of at most four iterations.
    fn repeat(&mut self) -> String {
        let (count, kind) = (self.name("n"), self.random.below(8));
        let value = (kind == 0).then(|| self.any_type(1));
        let array = (kind == 3).then(|| self.place(true, |ty| matches!(ty, Ty::Array(..))));
        let text = self.scoped(|w| {
            let bound = format!("{} % 4", w.purely(|w| w.expression(&U32, 0)));
            let head = match (kind, array.flatten()) {
                (0, _) => {
                    w.declare(&count, &U32, false);
                    let last = w.purely(|w| w.expression(value.as_ref().unwrap(), 1));
                    format!("loop {{ if {count} > {bound} {{ break {last}; }} {count} += 1;")
                }
                (1, _) => {
                    w.declare(&count, &U32, false);
                    format!("while {count} < 3 && {} {{ {count} += 1;", w.purely(|w| w.condition(0)))
                }
                (2, _) => {
                    w.declare(&format!("{count}_left"), &U32, false);
                    format!("while let Some({count}_left) = ({bound}).checked_sub({count}) {{ {count} += 1;")
                }
                (_, Some(Place { text, ty: Ty::Array(element, _), root })) => {
                    w.variables[root].hidden = true;
                    w.declare(&format!("(*{count})"), &element, true);
                    format!("for {count} in {text}.iter_mut() {{")
                }
                _ => {
                    // The iterator may borrow any variable, so the body changes only its own.
                    let (iterator, item) = w.iterator();
                    let borrows = iterator.contains('|');
                    for variable in w.variables.iter_mut().filter(|v| borrows && mentions(&iterator, &v.text)) {
                        variable.mutable = false;
                    }
                    w.declare(&count, &item, false);
                    format!("for {count} in {iterator} {{ see({count}, h);")
                }
            };
            format!("{}: {head}{} }}", w.enter(true, value.clone()), w.body())
        });
        let start = if kind < 3 {
            format!("let mut {count} = 0u32; ")
        } else {
            String::new()
        };
        start + &value.map_or(text.clone(), |ty| self.binding(&ty, &text))
    }

    fn labelled_block(&mut self) -> String {
        let ty = self.any_type(1);
        let text = self.scoped(|w| {
            let label = w.enter(false, Some(ty.clone()));
            format!("{label}: {{ {{{} }} {} }}", w.body(), w.expression(&ty, 1))
        });
        self.binding(&ty, &text)
    }

    /// A block that works through a reference, which may be chosen as the program runs.
    fn borrow(&mut self) -> Option<String> {
        let place = self.place(true, |_| true)?;
        let name = self.name("r");
        Some(self.without(place.root, |w| {
            let mut target = format!("&mut {}", place.text);
            if let Some(other) = w
                .random
                .percent(50)
                .then(|| w.place(true, |ty| *ty == place.ty))
                .flatten()
            {
                target = format!(
                    "if {} {{ {target} }} else {{ &mut {} }}",
                    w.condition(0),
                    other.text
                );
                w.variables[other.root].hidden = true;
            }
            w.declare(&format!("(*{name})"), &place.ty, true);
            let value = w.expression(&place.ty, 1);
            format!(
                "{{ let {name} = {target}; *{name} = {value};{} }}",
                w.body()
            )
        }))
    }

    /// A closure that may change what it captures, called twice.
    fn closure_with_effects(&mut self) -> String {
        let (from, to, name) = (self.any_type(0), self.any_type(0), self.name("e"));
        let arguments = self.form("[#, #]", &from, 1);
        let body = self.scoped(|w| {
            (w.targets, w.returns) = (Vec::new(), Some(to.clone()));
            w.declare(&name, &from, true);
            format!(" {{{} }} {}", w.body(), w.expression(&to, 1))
        });
        let text = format!(
            "{{ let [first, second] = {arguments}; let mut f = |mut {name}: {from}| -> {to} {{{body} }}; \
             [f(first), f(second)] }}"
        );
        self.binding(&Ty::Array(Box::new(to), 2), &text)
    }

    /// Writes a new function beside this one, and calls it.
    fn helper_call(&mut self) -> Option<String> {
        let place = self.place(true, |_| true)?;
        let (by_value, mut result) = (self.any_type(1), self.any_type(1));
        if self.random.percent(50) {
            result = Ty::Option(Box::new(result));
        }
        let name = self.name(&format!("{}_", self.function));
        let body = self.scoped(|w| {
            (w.variables, w.targets, w.returns) = (Vec::new(), Vec::new(), Some(result.clone()));
            w.groups.retain(|group| group.text.ends_with(')'));
            w.declare("a", &U64, true);
            w.declare("v", &by_value, true);
            w.declare("(*r)", &place.ty, true);
            format!(" {{{} }} {}", w.body(), w.expression(&result, 2))
        });
        self.helpers += &format!(
            "#[device] fn {name}(mut a: u64, mut v: {by_value}, r: &mut {}, h: &mut u64) -> {result} {{{body} }}\n",
            place.ty
        );
        let (a, v) = (self.expression(&U64, 0), self.expression(&by_value, 1));
        Some(self.binding(
            &result,
            &format!("{name}({a}, {v}, &mut {}, h)", place.text),
        ))
    }
}

fn mentions(code: &str, variable: &str) -> bool {
    let name = variable.trim_matches(['(', '*', ')']);
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| word == name)
}
