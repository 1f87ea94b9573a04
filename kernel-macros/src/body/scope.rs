//! Name resolution: variables, what closures capture, and labels.

use lanefold_tree::Local;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{Expr, Ident, Lifetime, Member};

use super::coercions::References;
use crate::names::hidden;

/// A variable or a field path of the host, which a `launch!` or a `device_fn!` captures.
pub struct HostCapture {
    pub root: Ident,
    pub fields: Vec<Member>,
    /// What stands for it inside.
    pub name: Ident,
    pub access: Access,
    /// Its uses of the form `root[index].field`, whose index the host can compute.
    pub paths: Vec<IndexedPath>,
    /// Whether it has any other use.
    pub is_used_whole: bool,
    /// The variables that are its whole index somewhere.
    pub indexed_by: Vec<usize>,
    pub(super) local: usize,
}

/// What a closure does with a capture. A later one covers those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Reading,
    Writing,
    Atomically,
}

/// What follows a capture in `layers[l].w`.
#[derive(Clone)]
pub struct IndexedPath {
    pub index: Expr,
    pub fields: Vec<Member>,
}

impl ToTokens for IndexedPath {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { index, fields } = self;
        tokens.extend(quote::quote!([#index] #(.#fields)*));
    }
}

impl ToTokens for HostCapture {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (root, fields): (&Ident, &[Member]) = (&self.root, &self.fields);
        tokens.extend(quote::quote!(#root #(.#fields)*));
    }
}

struct Variable {
    name: String,
    mutable: bool,
    /// How many closures are around its definition.
    level: usize,
    typed: TypeFact,
    references: References,
}

/// Whether the tree has a fact for a variable's type. One that is bound under a `&` pattern needs
/// it, and so does an operator's parameter, as the tree may not show the deref coercions that led there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TypeFact {
    No,
    AtFirstUse,
    By(usize),
}

/// A name in scope. An item hides a variable, and is none itself.
struct ScopeEntry {
    name: String,
    span: Span,
    local: Option<usize>,
}

struct JumpTarget {
    label: Option<Ident>,
    is_loop: bool,
    id: usize,
}

/// The function itself, or a closure in it.
#[derive(Default)]
pub(super) struct ClosureScope {
    pub captures: Vec<usize>,
    pub returns: bool,
    targets: Vec<JumpTarget>,
}

pub(super) struct Scopes {
    locals: Vec<Variable>,
    entries: Vec<ScopeEntry>,
    levels: Vec<ClosureScope>,
    jumps: usize,
    /// Whether a name that is not in scope may be a variable of the host.
    pub capturing: bool,
    pub captures: Vec<HostCapture>,
}

/// The hygiene context of a span, which tells apart the names that `macro_rules!` keeps apart. Only
/// the `Debug` form of a span shows it, and rustc does not promise that form.
fn context(span: Span) -> String {
    let text = format!("{span:?}");
    text.strip_prefix('#')
        .and_then(|text| text.split(' ').next())
        .unwrap_or("")
        .to_owned()
}

/// Whether [`context`] tells two spans apart that are known to differ in hygiene alone.
pub fn hygiene_is_visible() -> bool {
    let (call, mixed) = (Span::call_site(), Span::mixed_site());
    context(call) != context(mixed) && context(call.located_at(mixed)) == context(call)
}

impl Scopes {
    pub fn new(capturing: bool) -> Self {
        Self {
            locals: Vec::new(),
            entries: Vec::new(),
            levels: vec![ClosureScope::default()],
            jumps: 0,
            capturing,
            captures: Vec::new(),
        }
    }

    /// The tree of the variables.
    pub fn locals(&self) -> Vec<Local> {
        let local = |variable: &Variable| Local {
            name: variable.name.clone(),
            mutable: variable.mutable,
            ty: match variable.typed {
                TypeFact::By(fact) => Some(fact),
                _ => None,
            },
        };
        self.locals.iter().map(local).collect()
    }

    pub fn typed(&mut self, local: usize) -> &mut TypeFact {
        &mut self.locals[local].typed
    }

    pub fn references(&self, local: usize) -> References {
        self.locals[local].references
    }

    pub fn set_references(&mut self, local: usize, references: References) {
        self.locals[local].references = references;
    }

    /// How many variables have been defined.
    pub fn count(&self) -> usize {
        self.locals.len()
    }

    pub fn returns(&self) -> bool {
        self.levels[0].returns
    }

    /// What to give [`Self::close`] at the end of a scope.
    pub fn open(&self) -> usize {
        self.entries.len()
    }

    pub fn close(&mut self, mark: usize) {
        self.entries.truncate(mark);
    }

    fn add(&mut self, name: String, mutable: bool, level: usize) -> usize {
        self.locals.push(Variable {
            name,
            mutable,
            level,
            typed: TypeFact::No,
            references: References::Several,
        });
        self.locals.len() - 1
    }

    /// Defines a variable, unless another alternative of the pattern that starts at `mark` has.
    pub fn define(&mut self, name: &Ident, mutable: bool, mark: usize) -> usize {
        let (span, name) = (name.span(), name.unraw().to_string());
        let same = |entry: &&ScopeEntry| entry.name == name && context(entry.span) == context(span);
        if let Some(local) = self.entries[mark..]
            .iter()
            .find(same)
            .and_then(|entry| entry.local)
        {
            return local;
        }
        let local = self.add(name.clone(), mutable, self.levels.len() - 1);
        self.entries.push(ScopeEntry {
            name,
            span,
            local: Some(local),
        });
        local
    }

    /// The variables defined since `mark`.
    pub fn defined(&self, mark: usize) -> Vec<usize> {
        self.entries[mark..]
            .iter()
            .filter_map(|entry| entry.local)
            .collect()
    }

    pub fn define_item(&mut self, name: &Ident) {
        self.entries.push(ScopeEntry {
            name: name.unraw().to_string(),
            span: name.span(),
            local: None,
        });
    }

    /// What `name` means: a variable, an item of the body, or nothing that the body defines.
    pub fn find(&self, name: &Ident) -> Option<Option<usize>> {
        let (wanted, name) = (context(name.span()), name.unraw().to_string());
        let named = || self.entries.iter().rev().filter(|entry| entry.name == name);
        let visible = |entry: &&ScopeEntry| entry.local.is_none() || context(entry.span) == wanted;
        // Contexts that another procedural macro made differ, and yet see one another.
        let entry = named()
            .find(visible)
            .or_else(|| named().next().filter(|_| !self.capturing));
        entry.map(|entry| entry.local)
    }

    /// Notes that the closures around the current code need `local`.
    pub fn mention(&mut self, local: usize) {
        for level in &mut self.levels[self.locals[local].level + 1..] {
            if !level.captures.contains(&local) {
                level.captures.push(local);
            }
        }
    }

    /// The capture of a field path of the host, which the current code mentions.
    pub fn capture(&mut self, root: &Ident, fields: Vec<Member>) -> &mut HostCapture {
        let same = |capture: &HostCapture| {
            capture.root == *root
                && capture.fields == fields
                && context(capture.root.span()) == context(root.span())
        };
        let count = self.captures.len();
        let position = self.captures.iter().position(same).unwrap_or(count);
        if position == count {
            let name = match fields.is_empty() && root != "self" {
                true => root.clone(),
                false => hidden(&format!("field{position}")),
            };
            let label = quote::quote!(#root #(.#fields)*).to_string();
            // `__path0_x` stands for `x` in one of its paths.
            let own = label
                .strip_prefix("__path")
                .and_then(|it| it.split_once('_'));
            let local = self.add(own.map_or(&*label, |it| it.1).replace(' ', ""), false, 0);
            self.set_references(local, References::One);
            self.captures.push(HostCapture {
                root: root.clone(),
                fields,
                name,
                access: Access::Reading,
                paths: Vec::new(),
                is_used_whole: false,
                indexed_by: Vec::new(),
                local,
            });
        }
        self.mention(self.captures[position].local);
        &mut self.captures[position]
    }

    pub fn name_of(&self, local: usize) -> &str {
        &self.locals[local].name
    }

    fn level(&mut self) -> &mut ClosureScope {
        self.levels
            .last_mut()
            .expect("the function's own level stays")
    }

    pub fn enter_closure(&mut self) {
        self.levels.push(ClosureScope::default());
    }

    pub fn leave_closure(&mut self) -> ClosureScope {
        self.levels.pop().unwrap_or_default()
    }

    pub fn note_return(&mut self) {
        self.level().returns = true;
    }

    /// Starts a loop or a labelled block, and gives its number.
    pub fn enter_target(&mut self, label: Option<&syn::Label>, is_loop: bool) -> usize {
        let (id, label) = (self.jumps, label.map(|label| label.name.ident.clone()));
        self.jumps += 1;
        self.level().targets.push(JumpTarget { label, is_loop, id });
        id
    }

    pub fn leave_target(&mut self) {
        self.level().targets.pop();
    }

    /// The number of what a `break` or a `continue` names.
    pub fn target(&mut self, label: Option<&Lifetime>) -> Option<usize> {
        let fits = |target: &&JumpTarget| match label {
            Some(label) => target.label.as_ref() == Some(&label.ident),
            None => target.is_loop,
        };
        let visible = |target: &&JumpTarget| {
            let own = target.label.as_ref().map(|own| context(own.span()));
            label.is_none_or(|label| own == Some(context(label.ident.span())))
        };
        let targets = &self.level().targets;
        let fitting = || targets.iter().rev().filter(fits);
        fitting()
            .find(visible)
            .or_else(|| fitting().next())
            .map(|target| target.id)
    }
}
