//! A dump, and the walk over its functions that every command shares.

use rayon::prelude::*;

use crate::formats::{self, Dump, DumpFormat};
use crate::ir::Function;
use crate::lang::{Expression, RuleSet};
use crate::source::{Diagnostic, FileId, Sources, Span};

/// A loaded file whose format is known.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    pub file: FileId,
    pub text: &'a str,
    pub format: DumpFormat,
}

impl<'a> Input<'a> {
    /// Tells the format from the name or the text of the file, unless one is given.
    pub fn new(
        sources: &'a Sources,
        file: FileId,
        format: Option<DumpFormat>,
    ) -> Result<Self, Diagnostic> {
        let source = &sources[file];
        if !source.text.contains('\n') && source.text.trim_end().contains('\r') {
            let error = Diagnostic::error(
                None,
                format!("the lines of `{}` end in a bare carriage return", source.name),
            );
            return Err(error.help("convert them to LF or CRLF"));
        }
        let format = format.or_else(|| DumpFormat::detect(&source.name, &source.text));
        let format = format.ok_or_else(|| {
            Diagnostic::error(Span::new(file, 0..0), "cannot tell what kind of dump this is")
                .help("name it with --format=ll, mir, dag, asm or expr")
        })?;
        Ok(Input { file, text: &source.text, format })
    }

    /// Reads all of it, for the errors.
    pub fn check(self, rules: &RuleSet) -> Result<(), Vec<Diagnostic>> {
        match self.format {
            DumpFormat::Expr => Expression::parse(self.file, self.text, rules).map(drop),
            _ => self.open().map_err(|error| vec![error])?.map_functions(|_, _| ()).map(drop),
        }
    }

    pub fn open(self) -> Result<Opened<'a>, Diagnostic> {
        Ok(Opened { dump: formats::open(self.format, self.file, self.text)? })
    }
}

/// A dump whose functions have been found.
pub struct Opened<'a> {
    pub dump: Box<dyn Dump + 'a>,
}

impl Opened<'_> {
    /// Reads each function and hands it to `work` with its index, in parallel.
    ///
    /// Results are in the order of the text. So are errors, one for each unreadable function.
    pub fn map_functions<T: Send>(
        &self,
        work: impl Fn(usize, Function) -> T + Sync,
    ) -> Result<Vec<T>, Vec<Diagnostic>> {
        self.map_some_functions(|_| true, work)
    }

    /// As [`Self::map_functions`], but does not even read those that are not `wanted`.
    pub fn map_some_functions<T: Send>(
        &self,
        wanted: impl Fn(usize) -> bool + Sync,
        work: impl Fn(usize, Function) -> T + Sync,
    ) -> Result<Vec<T>, Vec<Diagnostic>> {
        let visit = |index| wanted(index).then(|| Ok(work(index, self.dump.read(index)?)));
        let outcomes: Vec<Result<T, Diagnostic>> = match self.dump.function_count() {
            // One function is not worth starting the threads for.
            1 => visit(0).into_iter().collect(),
            count => (0..count).into_par_iter().filter_map(visit).collect(),
        };
        let (results, errors): (_, Vec<_>) =
            itertools::Itertools::partition_result(outcomes.into_iter());
        if errors.is_empty() { Ok(results) } else { Err(errors) }
    }
}
