//! Gathers the declarations of files and of all that they include.
//!
//! An include is looked for beside the file that asks for it, and then in the built-in library.
//! A file counts once, where it is first named, so includes may form cycles. Files with the same
//! name and text are the same file: a checkout's `rules/` does not clash with the built-in copy.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::library::{self, Part};
use super::syntax::{self, Decl, DeclKind, Header, Name};
use super::{RuleSet, limits, resolve};
use crate::source::{Diagnostic, FileId, Sources};

/// Reads the files that rules include.
pub trait Loader {
    /// Adds the file at `path` to `sources`, or gives `None` if there is no such file.
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>>;
}

/// The loader for rules that include only built-in files.
pub struct NoFiles;

impl Loader for NoFiles {
    fn load(&mut self, _: &Path, _: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        None
    }
}

/// Rule files that are read but not yet resolved.
pub struct Program<'a> {
    sources: &'a mut Sources,
    loader: &'a mut dyn Loader,
    decls: Vec<Decl>,
    problems: Vec<Diagnostic>,
    builtins: FxHashSet<String>,
    /// The files so far, by the last part of their paths.
    files: FxHashMap<PathBuf, Vec<FileId>>,
    with_tests: bool,
    lost_a_file: bool,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a mut Sources, loader: &'a mut dyn Loader) -> Self {
        let (decls, problems, builtins, files) = Default::default();
        Program {
            sources,
            loader,
            decls,
            problems,
            builtins,
            files,
            with_tests: true,
            lost_a_file: false,
        }
    }

    /// Leaves inline tests out of the result, unchecked. It saves most if it comes first.
    pub fn skip_tests(&mut self) -> &mut Self {
        self.with_tests = false;
        self
    }

    /// Adds these parts of the built-in library, for every target.
    pub fn add_library(&mut self, parts: &[Part]) -> &mut Self {
        self.add_library_where(parts, |_, _| true)
    }

    /// The same, but a target whose name and cpus are none of them `mentioned` gets only its cpus.
    pub fn add_library_where(
        &mut self,
        parts: &[Part],
        mentioned: impl Fn(&str, &Sources) -> bool,
    ) -> &mut Self {
        for folder in library::folders() {
            let is_wanted = Part::Target.entry(folder).is_none_or(|cpus| {
                let start = self.decls.len();
                self.add_builtin(&cpus);
                self.decls.len() == start
                    || names_of_targets(&self.decls[start..])
                        .any(|name| mentioned(name.as_str(), self.sources))
            });
            for path in parts.iter().filter(|_| is_wanted).filter_map(|part| part.entry(folder)) {
                self.add_builtin(&path);
            }
        }
        self
    }

    /// Adds the model of LLVM's combines.
    pub fn add_model(&mut self) -> &mut Self {
        self.add_builtin(&format!("{}model.rules", library::MODEL))
    }

    /// Adds one file of the built-in library, if it exists.
    pub fn add_builtin(&mut self, path: &str) -> &mut Self {
        match self.builtin(path).flatten() {
            Some(file) => self.add_file(file),
            None => self,
        }
    }

    /// Adds a file of `sources`. Its name there is the path from which its includes are found.
    pub fn add_file(&mut self, file: FileId) -> &mut Self {
        let mut open = vec![self.parse(file)];
        while let Some(decls) = open.last_mut() {
            match decls.next() {
                Some(Decl { kind: DeclKind::Include(path), .. }) => {
                    let file = self.find(path).unwrap_or_else(|problem| {
                        self.problems.push(problem);
                        self.lost_a_file = true;
                        None
                    });
                    open.extend(file.map(|file| self.parse(file)));
                }
                Some(decl) => self.decls.push(decl),
                None => drop(open.pop()),
            }
        }
        self
    }

    /// The rules, or the errors in them.
    pub fn compile(&mut self) -> Result<RuleSet, Vec<Diagnostic>> {
        let (rules, problems) = self.compile_partly();
        if problems.is_empty() { Ok(rules) } else { Err(problems) }
    }

    /// The errors, and the rules without the declarations that have one.
    pub fn compile_partly(&mut self) -> (RuleSet, Vec<Diagnostic>) {
        let (mut decls, mut problems) =
            (std::mem::take(&mut self.decls), std::mem::take(&mut self.problems));
        if self.lost_a_file {
            // Its names would all be reported as unknown.
            decls.clear();
        }
        let rules = resolve::resolve(decls, self.sources, self.with_tests, &mut problems);
        // The members of a family repeat each other's mistakes.
        problems.sort_by_key(|problem| problem.span);
        problems.dedup_by_key(|problem| problem.span);
        if problems.len() > limits::ERRORS {
            problems.truncate(limits::ERRORS);
            problems.push(Diagnostic::error(None, "too many errors; the rest are not shown"));
        }
        (rules, problems)
    }

    /// The declarations of a file that are new. A copy in another folder can only include more.
    fn parse(&mut self, file: FileId) -> std::vec::IntoIter<Decl> {
        let source = &self.sources[file];
        let path = Path::new(&source.name);
        let namesakes = self.files.entry(path.file_name().unwrap_or_default().into()).or_default();
        let copies = namesakes
            .iter()
            .map(|&other| &self.sources[other])
            .filter(|other| other.text == source.text);
        let copies: Vec<_> = copies.map(|copy| normalise(copy.name.as_ref())).collect();
        if !copies.is_empty() && copies.contains(&normalise(path)) {
            return Vec::new().into_iter();
        }
        namesakes.push(file);
        let mut repeated = Vec::new();
        let problems = if copies.is_empty() { &mut self.problems } else { &mut repeated };
        let is_trusted = source.name.starts_with(library::PREFIX);
        let parse = if is_trusted && !self.with_tests {
            syntax::parse_file_without_tests
        } else {
            syntax::parse_file
        };
        let mut decls = parse(file, &source.text, problems);
        decls.retain(|decl| copies.is_empty() || matches!(decl.kind, DeclKind::Include(_)));
        decls.into_iter()
    }

    /// The file that an include names, or `None` for a built-in file that is already there.
    fn find(&mut self, include: Name) -> Result<Option<FileId>, Diagnostic> {
        let includer = &self.sources[include.span.file].name;
        let builtin_includer = includer.strip_prefix(library::PREFIX);
        let beside =
            Path::new(builtin_includer.unwrap_or(includer)).with_file_name(include.as_str());
        if builtin_includer.is_some() {
            if let Some(found) = self.builtin(&normalise(&beside)) {
                return Ok(found);
            }
        } else if let Some(loaded) = self.loader.load(&beside, self.sources) {
            let at_include = |problem: Diagnostic| Diagnostic {
                span: problem.span.or(Some(include.span)),
                ..problem
            };
            return loaded.map(Some).map_err(at_include);
        }
        self.builtin(&normalise(include.as_str().as_ref())).ok_or_else(|| {
            let message = format!("`{include}` is neither beside this file nor built in");
            Diagnostic::error(include.span, message).suggest(include.as_str(), library::paths())
        })
    }

    /// `None` if there is no such file, and `Some(None)` if it is already there.
    fn builtin(&mut self, path: &str) -> Option<Option<FileId>> {
        let text = library::text(path)?;
        let is_new = self.builtins.insert(path.to_owned());
        Some(is_new.then(|| self.sources.add(format!("{}{path}", library::PREFIX), text)))
    }
}

/// The targets among the declarations, and their cpus.
fn names_of_targets(decls: &[Decl]) -> impl Iterator<Item = Name> {
    let mut pending: Vec<_> = decls.iter().rev().collect();
    let names = std::iter::from_fn(move || {
        Some(match &pending.pop()?.kind {
            DeclKind::Block(header, body) => {
                pending.extend(body.iter().rev());
                if let Header::Target(name) = &**header { std::slice::from_ref(name) } else { &[] }
            }
            DeclKind::Record(record) => &record.names[..],
            _ => &[],
        })
    });
    names.flatten().copied()
}

/// A path without `.`, and with `..` only at its start.
fn normalise(path: &Path) -> String {
    let mut parts: Vec<Cow<'_, str>> = Vec::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if parts.pop_if(|last| last != "..").is_some() => {}
            other => parts.push(other.as_os_str().to_string_lossy()),
        }
    }
    parts.join("/")
}
