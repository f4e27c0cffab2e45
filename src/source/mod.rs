//! Files, places in them, and what to tell the user about those places.

mod diagnostic;
mod files;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use files::{FileId, SourceFile, Sources, Span};

/// An interned name. Its `Ord` follows thread timing, so sort by `as_str` for output.
pub type Symbol = egg::Symbol;

/// Declares a `u32` index into an [`index_vec::IndexVec`].
macro_rules! index {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        index_vec::define_index_type! {
            $(#[$doc])*
            $visibility struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    };
}
pub(crate) use index;
