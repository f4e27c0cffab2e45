//! A rule engine for compiler back ends.
//!
//! Each module imports only from those listed before it.

pub mod source;

pub mod float;

pub mod ir;

pub mod lang;

pub mod formats;

pub mod combine;

pub mod prove;

pub mod machine;

pub mod export;

pub mod triage;

pub mod driver;

pub mod lsp;

pub mod cli;
