//! Text to [`ir`](crate::ir), and edits back into text.
//!
//! Opening a dump only finds its functions. Each is then read, and its edits turned into splices,
//! on whichever thread works on it. Text that no splice covers is never looked at again, which is
//! what makes every format lossless.

mod asm;
mod dag;
mod detect;
mod diff;
pub mod drawing;
mod lines;
pub mod ll;
mod mir;
mod remarks;
mod splice;

pub use dag::trace;
pub use detect::DumpFormat;
pub use diff::unified_diff;
pub use mir::Mir;
pub use remarks::{Remark, RemarkKind};
pub use splice::{Patch, Splice, Spliced};

use crate::ir::{Edits, Function};
use crate::source::{Diagnostic, FileId, Span};

/// A file that holds functions, numbered from 0 in the order of the text.
pub trait Dump: Sync {
    fn function_count(&self) -> usize;

    /// False if a glance at the text shows that the function has no floating-point values.
    fn may_use_floats(&self, _index: usize) -> bool {
        true
    }

    fn read(&self, index: usize) -> Result<Function, Diagnostic>;

    /// Turns edits into changes of the text. `function` is what `read` gave for `index`.
    fn write(&self, index: usize, function: &Function, edits: &Edits) -> Patch;
}

/// Finds the functions in `text`, which is the whole of `file`.
pub fn open<'a>(
    format: DumpFormat,
    file: FileId,
    text: &'a str,
) -> Result<Box<dyn Dump + 'a>, Diagnostic> {
    match format {
        DumpFormat::Ll => Ok(Box::new(ll::Module::new(file, text, 0..text.len())?)),

        DumpFormat::Mir => Ok(Box::new(mir::Mir::open(file, text)?)),

        DumpFormat::Dag => Ok(Box::new(dag::Dags::open(file, text)?)),

        DumpFormat::Asm => Ok(Box::new(asm::Assembly::open(file, text)?)),

        DumpFormat::Expr => Err(unreadable(format, file)),
    }
}

fn unreadable(format: DumpFormat, file: FileId) -> Diagnostic {
    Diagnostic::error(Span::new(file, 0..0), format!("this command cannot read `{format}` input"))
}
