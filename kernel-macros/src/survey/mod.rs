//! What the crate's source files say, where stable Rust gives a macro no way to ask rustc.
//!
//! Nothing in a type shows whether a method call reached an inherent method or a trait's, or which
//! variant a pattern names. So the macros look in the source for what would make a kernel differ
//! from the host there: a method that is not marked, and a variant that `use` renames. What they
//! find is refused when a kernel meets it. They do not see what other macros write.

pub mod derives;
mod outline;
mod words;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

use crate::names::{in_library, twin};
use outline::{Definition, Impl, Outline};

/// The files of one crate.
pub struct Survey {
    files: Vec<(PathBuf, Outline)>,
}

thread_local! {
    /// The last survey, which serves each macro in its files.
    static LAST: RefCell<Option<Rc<Survey>>> = const { RefCell::new(None) };
}

fn file_of(span: Span) -> Option<PathBuf> {
    let file: PathBuf = proc_macro::is_available().then(|| span.unwrap().local_file())??;
    Some(file).filter(|file: &PathBuf| {
        file.extension()
            .is_some_and(|extension: &std::ffi::OsStr| extension == "rs")
    })
}

/// The files that may declare the module in `file`, and that module's name.
fn parents(file: &Path) -> Option<([PathBuf; 4], &str)> {
    let module: &Path = if file.ends_with("mod.rs") {
        file.parent()?
    } else {
        file
    };
    let folder: &Path = module.parent()?;
    let [lib, main, index]: [PathBuf; 3] =
        ["lib.rs", "main.rs", "mod.rs"].map(|name: &str| folder.join(name));
    Some((
        [lib, main, index, folder.with_extension("rs")],
        module.file_stem()?.to_str()?,
    ))
}

impl Survey {
    /// That of the crate being compiled. There is none if its source is not in files.
    pub fn current() -> Option<Rc<Self>> {
        let file: PathBuf = file_of(Span::call_site()).filter(|_: &PathBuf| !in_library())?;
        LAST.with_borrow_mut(|last: &mut Option<Rc<Self>>| {
            if !last.as_ref().is_some_and(|last: &Rc<Self>| last.has(&file)) {
                let mut survey: Self = Self { files: Vec::new() };
                survey.add(file, None);
                *last = Some(Rc::new(survey));
            }
            last.clone()
        })
    }

    fn has(&self, file: &Path) -> bool {
        self.files
            .iter()
            .any(|(known, _): &(PathBuf, Outline)| known == file)
    }

    /// Reads `file` if it declares the module `child`, and then the files above and below it.
    fn add(&mut self, file: PathBuf, child: Option<&str>) {
        let read = |file: &PathBuf| std::fs::read_to_string(file).ok();
        let Some(source) = Some(&file)
            .filter(|file: &&PathBuf| !self.has(file))
            .and_then(read)
        else {
            return;
        };
        let outline: Outline = Outline::of(&source);
        let modules: Vec<String> = outline.modules.clone();
        if child.is_some_and(|child: &str| !modules.iter().any(|module: &String| module == child)) {
            return;
        }
        self.files.push((file.clone(), outline));
        // A crate's root and a `mod.rs` have their modules beside them, and other files in a folder.
        let own: PathBuf = file.with_extension("");
        let folder: &Path = if own.is_dir() {
            &own
        } else {
            file.parent().unwrap_or(&own)
        };
        for module in modules {
            self.add(folder.join(format!("{module}.rs")), None);
            self.add(folder.join(module).join("mod.rs"), None);
        }
        if let Some((parents, name)) = parents(&file) {
            for parent in parents {
                self.add(parent, Some(name));
            }
        }
    }

    fn outlines(&self) -> impl Iterator<Item = &Outline> {
        self.files
            .iter()
            .map(|(_, outline): &(PathBuf, Outline)| outline)
    }

    /// Whether the crate defines a function of this name, or imports the name.
    pub fn mentions(&self, name: &Ident) -> bool {
        let name: String = name.unraw().to_string();
        self.outlines()
            .any(|outline: &Outline| outline.names.contains(&name))
    }

    /// The names that a `use` renames to `name`.
    pub fn renamed_to<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s str> {
        let renames = self
            .outlines()
            .flat_map(|outline: &Outline| &outline.renames);
        renames
            .filter_map(move |(from, to): &(String, String)| (to == name).then_some(from.as_str()))
    }

    /// The impls of the type that is defined as `name`. Of several types with one name, each gets
    /// only the impls that stand beside it.
    fn impls_of(&self, name: &Ident) -> Vec<&Impl> {
        let (wanted, file): (String, Option<PathBuf>) =
            (name.unraw().to_string(), file_of(name.span()));
        let is_named = |definition: &&Definition| definition.name == wanted;
        let alone: bool = self
            .outlines()
            .flat_map(|outline: &Outline| &outline.types)
            .filter(is_named)
            .count()
            == 1;
        let mut impls: Vec<&Impl> = Vec::new();
        for (path, outline) in &self.files {
            let here = |definition: &&Definition| {
                Some(path) == file.as_ref() && definition.line == name.span().unwrap().line()
            };
            let scope: Option<usize> = outline
                .types
                .iter()
                .filter(is_named)
                .find(here)
                .map(|definition: &Definition| definition.scope);
            let belongs =
                |found: &&Impl| found.ty == wanted && (alone || Some(found.scope) == scope);
            impls.extend(outline.impls.iter().filter(belongs));
        }
        impls
    }

    /// The methods of the type `name` that have no siblings. Those of std's traits are left out, as
    /// a kernel either refuses them or has the host's result.
    pub fn unmarked_methods(&self, name: &Ident) -> Vec<&str> {
        let impls: Vec<&Impl> = self.impls_of(name);
        let is_std = |name: &str| {
            twin(name).is_some() || ["Clone", "Default", "Iterator", "IntoIterator"].contains(&name)
        };
        let mut methods: Vec<&str> = Vec::new();
        for found in &impls {
            if !found.unmarked || found.of_trait.as_deref().is_some_and(is_std) {
                continue;
            }
            // A marked inherent method hides it, or belongs to other generic arguments.
            let is_marked = |method: &&String| {
                impls.iter().any(|other: &&Impl| {
                    !other.unmarked && other.of_trait.is_none() && other.methods.contains(method)
                })
            };
            methods.extend(
                found
                    .methods
                    .iter()
                    .filter(|method: &&String| !is_marked(method))
                    .map(String::as_str),
            );
        }
        methods
    }
}
