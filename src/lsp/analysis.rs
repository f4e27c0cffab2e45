//! One version of one document, compiled.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::protocol;
use super::review::Progress;
use crate::lang::{Loader, Program, RuleSet, library, syntax};
use crate::source::{Diagnostic, FileId, Severity, Sources, Span};

pub struct Analysis {
    pub uri: String,
    pub version: Option<i64>,
    pub sources: Sources,
    pub file: FileId,
    /// Without the declarations that have errors.
    pub rules: RuleSet,
    pub errors: Vec<Diagnostic>,
    pub progress: Progress,
}

/// Takes an included file from the editor if it is open there, and else from the disk.
struct Workspace<'a>(&'a BTreeMap<String, Arc<Analysis>>, &'a Path, &'a str);

impl Loader for Workspace<'_> {
    fn load(&mut self, path: &Path, sources: &mut Sources) -> Option<Result<FileId, Diagnostic>> {
        let Workspace(documents, edited, edited_text) = *self;
        let is_at = |other: &Path| {
            other == path
                || other
                    .canonicalize()
                    .is_ok_and(|it| path.canonicalize().is_ok_and(|path| path == it))
        };
        let open = documents.values().find(|document| is_at(&protocol::path_of(&document.uri)));
        let text = match open {
            _ if is_at(edited) => Ok(edited_text.to_owned()),
            Some(document) => Ok(document.text().to_owned()),
            None => path.is_file().then(|| std::fs::read_to_string(path))?,
        };
        let name = path.display();
        Some(
            text.map(|text| sources.add(name.to_string(), text))
                .map_err(|error| Diagnostic::error(None, format!("cannot read `{name}`: {error}"))),
        )
    }
}

impl Analysis {
    pub fn new(
        uri: &str,
        text: String,
        version: Option<i64>,
        open: &BTreeMap<String, Arc<Analysis>>,
    ) -> Self {
        let (mut sources, path) = (Sources::default(), protocol::path_of(uri));
        let file = sources.add(path.display().to_string(), text.clone());
        let mut workspace = Workspace(open, &path, &text);
        let (rules, errors) =
            Program::new(&mut sources, &mut workspace).add_file(file).compile_partly();
        Analysis {
            uri: uri.to_owned(),
            version,
            sources,
            file,
            rules,
            errors,
            progress: Progress::default(),
        }
    }

    pub fn text(&self) -> &str {
        &self.sources[self.file].text
    }

    /// The edits that format the document. There are none to be had while it has a syntax error.
    pub fn formatting(&self) -> Option<Value> {
        let formatted = syntax::format(self.file, self.text()).ok()?;
        let range = protocol::range(&self.sources, Span::new(self.file, 0..self.text().len()));
        let edit =
            (formatted != self.text()).then(|| json!({ "range": range, "newText": formatted }));
        Some(edit.into_iter().collect())
    }

    /// The parameters of `publishDiagnostics`.
    pub fn report<'a>(&self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Value {
        let diagnostics = diagnostics.into_iter().map(|it| self.diagnostic(it)).collect_vec();
        json!({ "uri": self.uri, "version": self.version, "diagnostics": diagnostics })
    }

    /// A fault in an included file is shown at a label in this one, or else at its start.
    fn diagnostic(&self, diagnostic: &Diagnostic) -> Value {
        let Diagnostic { severity, message, span, labels, help } = diagnostic;
        let mut spans = span.iter().chain(labels.iter().map(|label| &label.span));
        let here = spans
            .find(|span| span.file == self.file)
            .copied()
            .unwrap_or(Span::new(self.file, 0..0));
        let place = span
            .filter(|span| *span != here)
            .map(|span| format!("{}: ", self.sources.locate(span)));
        let (builtin, on_disk): (Vec<_>, Vec<_>) = labels
            .iter()
            .partition(|label| self.sources[label.span.file].name.starts_with(library::PREFIX));
        let notes = builtin
            .iter()
            .map(|label| format!("{}: {}", self.sources.locate(label.span), label.text));
        let message = [place.unwrap_or_default() + message]
            .into_iter()
            .chain(notes)
            .chain(help.iter().cloned())
            .join("\n");
        let related = on_disk
            .iter()
            .map(|label| json!({ "location": self.location(label.span), "message": label.text }));
        let severity = match severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Note => 3,
        };
        json!({
            "range": protocol::range(&self.sources, here),
            "severity": severity,
            "source": "satcomb",
            "message": message,
            "relatedInformation": related.collect_vec(),
        })
    }

    /// A place in a file that is not built in.
    pub fn location(&self, span: Span) -> Value {
        let uri = if span.file == self.file {
            self.uri.clone()
        } else {
            protocol::uri_of(self.sources[span.file].name.as_ref())
        };
        json!({ "uri": uri, "range": protocol::range(&self.sources, span) })
    }
}
