//! Files, places in them, and what to tell the user about those places.

mod diagnostic;
mod files;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use files::{FileId, Location, SourceFile, Sources, Span};

/// An interned name. Its `Ord` follows thread timing, so sort by `as_str` for output.
pub type Symbol = egg::Symbol;

/// `Symbol::from`, behind a cache for each thread, so that readers do not queue for its locks.
pub fn intern(name: &str) -> Symbol {
    thread_local! {
        static SEEN: RefCell<FxHashMap<&'static str, Symbol>> = RefCell::default();
    }
    SEEN.with_borrow_mut(|seen| {
        seen.get(name).copied().unwrap_or_else(|| {
            let symbol = Symbol::from(name);
            seen.insert(symbol.as_str(), symbol);
            symbol
        })
    })
}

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
