//! Variables in scope, the places inside them, and the patterns that bind new ones.
//!
//! rustc must accept every borrow. So a `&mut` argument comes last, a borrowed variable is hidden
//! while the borrow lives, and code that runs under a shared borrow is written with no effects.

use super::Writer;
use super::types::{Ty, USIZE, fill};

#[derive(Clone)]
pub struct Variable {
    /// Its name, or `(*name)` for a reference.
    pub text: String,
    pub ty: Ty,
    pub mutable: bool,
    pub hidden: bool,
}

pub struct Place {
    pub text: String,
    pub ty: Ty,
    /// The variable that holds it.
    pub root: usize,
}

impl Writer {
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, text: &str, ty: &Ty, mutable: bool) {
        self.variables.push(Variable {
            text: text.into(),
            ty: ty.clone(),
            mutable,
            hidden: false,
        });
    }

    /// Runs `write` in a scope of its own.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, groups) = (self.variables.clone(), self.groups.len());
        let (targets, returns, pure) = (self.targets.clone(), self.returns.clone(), self.pure);
        let written = write(self);
        self.groups.truncate(groups);
        (self.variables, self.targets, self.returns, self.pure) =
            (variables, targets, returns, pure);
        written
    }

    /// Runs `write` with no assignment, jump or collective allowed.
    pub fn purely<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|w| {
            w.pure = true;
            write(w)
        })
    }

    /// Runs `write` while the variable `root` is borrowed.
    pub fn without<T>(&mut self, root: usize, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|w| {
            w.variables[root].hidden = true;
            write(w)
        })
    }

    /// Some place whose type is `wanted`.
    pub fn place(&mut self, mutable: bool, wanted: impl Fn(&Ty) -> bool) -> Option<Place> {
        let mut found = Vec::new();
        for (root, variable) in self.variables.iter().enumerate() {
            let usable = !variable.hidden && (!mutable || variable.mutable && !self.pure);
            let mut open =
                Vec::from_iter(usable.then(|| (variable.text.clone(), variable.ty.clone())));
            while let Some((text, ty)) = open.pop() {
                open.extend(
                    ty.parts()
                        .into_iter()
                        .map(|(part, ty)| (format!("{text}{part}"), ty)),
                );
                found.extend(wanted(&ty).then_some((text, ty, root)));
            }
        }
        let (form, ty, root) = (!found.is_empty()).then(|| self.random.recent(&found))?;
        let mut pieces = form.split('#');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let len = piece[..1].parse().unwrap();
            text += &self.without(root, |w| w.index(len));
            text += &piece[1..];
        }
        Some(Place { text, ty, root })
    }

    /// An index that is nearly always below `len`.
    pub fn index(&mut self, len: usize) -> String {
        match self.random.below(20) {
            0..9 => self.random.below(len).to_string(),
            9 => format!("{} % {}", self.expression(&USIZE, 0), len + 1),
            10 | 11 => format!("{}.min({})", self.expression(&USIZE, 1), len - 1),
            _ => format!("{} % {len}", self.expression(&USIZE, 0)),
        }
    }

    /// A pattern, whose bindings come into scope. With `by_reference` they are `&mut`.
    pub fn pattern(
        &mut self,
        ty: &Ty,
        refutable: bool,
        by_reference: bool,
        depth: usize,
    ) -> String {
        let variants = ty.variants();
        if depth > 0 && (variants.len() == 1 || refutable && !variants.is_empty()) {
            let (form, fields) = self.random.pick(&variants);
            return fill(&form, |n| {
                let refutable = refutable && self.random.percent(40);
                let depth = if self.random.percent(50) {
                    depth - 1
                } else {
                    0
                };
                self.pattern(&fields[n], refutable, by_reference, depth)
            });
        }
        let test = match ty {
            Ty::Bool if refutable => return self.random.percent(50).to_string(),
            Ty::Int(_) if refutable => {
                let mut ends = [self.number(ty), self.number(ty)];
                ends.sort_unstable();
                let [low, high] = ends;
                match self.random.below(5) {
                    0 => format!("({low} | {high} | 1)"),
                    1 => format!("({low}..)"),
                    2 if low < high => format!("{low}..{high}"),
                    _ => format!("{low}..={high}"),
                }
            }
            _ => "_".to_owned(),
        };
        if self.random.percent(if test == "_" { 15 } else { 60 }) {
            return test;
        }
        let name = self.name("p");
        let text = if by_reference {
            format!("(*{name})")
        } else {
            name.clone()
        };
        self.declare(&text, ty, by_reference);
        if test == "_" {
            name
        } else {
            format!("{name} @ {test}")
        }
    }

    /// A `match`, with arms that `arm` writes.
    pub fn matching(&mut self, mut arm: impl FnMut(&mut Self) -> String) -> String {
        let has_cases =
            |ty: &Ty| matches!(ty, Ty::Shape | Ty::Option(_) | Ty::Tuple(..) | Ty::Level);
        let borrowed = self
            .random
            .percent(30)
            .then(|| self.place(true, has_cases))
            .flatten();
        let by_reference = borrowed.is_some();
        let (ty, scrutinee) = match &borrowed {
            Some(place) => (place.ty.clone(), format!("&mut {}", place.text)),
            None => self.scrutinee(),
        };
        self.scoped(|w| {
            if let Some(place) = borrowed {
                w.variables[place.root].hidden = true;
            }
            let mut arms = String::new();
            for _ in 0..w.random.between(1, 3) {
                arms += &w.scoped(|w| {
                    let mut pattern = w.pattern(&ty, true, by_reference, 2);
                    if w.random.percent(25) {
                        pattern += &format!(" if {}", w.purely(|w| w.expression(&Ty::Bool, 1)));
                    }
                    format!("{pattern} => {}, ", arm(w))
                });
            }
            format!("match {scrutinee} {{ {arms}_ => {} }}", arm(w))
        })
    }

    /// Something worth matching on.
    pub fn scrutinee(&mut self) -> (Ty, String) {
        let found = self
            .random
            .percent(60)
            .then(|| self.place(false, |ty| !ty.variants().is_empty()));
        if let Some(place) = found.flatten() {
            return (place.ty, place.text);
        }
        let (int, other) = (Box::new(self.int_type()), Box::new(self.any_type(0)));
        let types = [
            *int.clone(),
            *int.clone(),
            Ty::Shape,
            Ty::Option(int.clone()),
            Ty::Tuple(int, other),
        ];
        let ty = self.random.pick(&types);
        let text = self.expression(&ty, 1);
        (ty, text)
    }
}
