//! What the crate's source files say, where stable Rust gives a macro no way to ask rustc.
//!
//! rustc finds most methods that would make a kernel differ from the host, with the help of decoys. It
//! cannot be asked for a generic or a private inherent method beside a trait's, nor whether a `Clone` or a
//! comparison is derived. So the macros look for those in the source, and for what makes an error plainer.
//! They do not see what other crates' macros write.

pub mod derives;
mod files;
mod imports;
mod marks;
mod methods;
mod outline;
mod parse;
mod tokens;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proc_macro2::Span;
use syn::Ident;
use syn::ext::IdentExt;

use crate::names::in_library;
pub use marks::Unmarked;

use outline::FileOutline;

/// The files of one crate.
#[derive(Default)]
pub struct CrateSurvey {
    files: Vec<(PathBuf, FileOutline)>,
    /// The files that were parsed and not found to be the crate's, so that none is parsed twice.
    others: HashMap<PathBuf, FileOutline>,
}

thread_local! {
    /// The last survey, which serves each macro in its files. rustc is a new process for each build.
    /// An IDE's may be stale, so the files are read again before they give a compile error.
    static LAST: RefCell<Option<Rc<CrateSurvey>>> = const { RefCell::new(None) };
}

fn file_of(span: Span) -> Option<PathBuf> {
    let file = proc_macro::is_available().then(|| span.unwrap().local_file())??;
    file.canonicalize().ok().filter(|file| is_rust(file))
}

/// The source file among the compiler's arguments. An IDE has none.
fn crate_root() -> Option<PathBuf> {
    let files = std::env::args_os().skip(1).map(PathBuf::from);
    files
        .filter(|file| is_rust(file))
        .find_map(|file| file.canonicalize().ok())
}

fn is_rust(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
}

/// The files that may declare the module in `file`, and that module's name.
fn parents(file: &Path) -> Option<([PathBuf; 4], &str)> {
    let module = if file.ends_with("mod.rs") {
        file.parent()?
    } else {
        file
    };
    let folder = module.parent()?;
    let [lib, main, index] = ["lib.rs", "main.rs", "mod.rs"].map(|name| folder.join(name));
    Some((
        [lib, main, index, folder.with_extension("rs")],
        module.file_stem()?.to_str()?,
    ))
}

impl CrateSurvey {
    /// That of the crate being compiled. There is none if its source is not in files.
    pub fn current() -> Option<Rc<Self>> {
        let file = file_of(Span::call_site()).filter(|_| !in_library())?;
        LAST.with_borrow_mut(|last| {
            if !last.as_ref().is_some_and(|last| last.has(&file)) {
                let mut survey = Self::default();
                survey.add(file, None);
                // A file that `include!` or `#[path]` names does not show which file names it.
                crate_root()
                    .into_iter()
                    .for_each(|root| survey.add(root, None));
                *last = Some(Rc::new(survey));
            }
            last.clone()
        })
    }

    fn forget() {
        LAST.set(None);
    }

    fn has(&self, file: &Path) -> bool {
        self.files.iter().any(|(known, _)| known == file)
    }

    /// Reads `file` if it declares the module `child`, and then the files above and below it.
    fn add(&mut self, file: PathBuf, child: Option<&str>) {
        let read = |file: &PathBuf| std::fs::read_to_string(file).ok();
        let Some(source) = Some(&file).filter(|file| !self.has(file)).and_then(read) else {
            return;
        };
        // Most files that might declare a module do not even mention it, and need not be parsed.
        if child.is_some_and(|child| !source.contains(child)) {
            return;
        }
        let outline = self
            .others
            .remove(&file)
            .unwrap_or_else(|| FileOutline::of(&source));
        if child.is_some_and(|child| {
            !outline
                .modules
                .iter()
                .any(|module| module == Path::new(child))
        }) {
            self.others.insert(file, outline);
            return;
        }
        let (modules, named) = (outline.modules.clone(), outline.files.clone());
        self.files.push((file.clone(), outline));
        // A crate's root and a `mod.rs` have their modules beside them, and other files in a folder.
        let own = file.with_extension("");
        let folder = if own.is_dir() {
            &own
        } else {
            file.parent().unwrap_or(&own)
        };
        let in_modules = |module: &PathBuf| [module.with_extension("rs"), module.join("mod.rs")];
        let files = (modules
            .iter()
            .flat_map(in_modules)
            .map(|name| folder.join(name)))
        .chain(
            named
                .iter()
                .flat_map(|name| [file.with_file_name(name), folder.join(name)]),
        );
        // One name for each file, so that files that name one another are read once.
        for below in files.filter_map(|file| file.canonicalize().ok()) {
            self.add(below, None);
        }
        if let Some((parents, name)) = parents(&file) {
            for parent in parents {
                self.add(parent, Some(name));
            }
        }
    }

    fn outlines(&self) -> impl Iterator<Item = &FileOutline> {
        self.files.iter().map(|(_, outline)| outline)
    }

    /// Whether the crate defines a function of this name, or imports the name.
    pub fn mentions(&self, name: &Ident) -> bool {
        let name = name.unraw().to_string();
        self.outlines().any(|outline| outline.names.contains(&name))
    }
}
