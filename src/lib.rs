//! A rule engine for compiler back ends.
//!
//! Load [`Rules`], and then [optimize](Rules::optimize) or [validate](Rules::validate) a [`Dump`]
//! with them, or [prove](Rules::prove) them. The library takes text and returns data: it reads no
//! file, prints nothing and never exits.
//!
//! ```
//! use satcomb::{Dump, Rules};
//!
//! let module = "
//! define float @f(float %a) {
//!   %n = fneg float %a
//!   %m = fmul float %n, %n
//!   ret float %m
//! }";
//! let result = Rules::builtin().optimize(Dump::new("f.ll", module))?;
//! assert!(result.text.contains("%m = fmul float %a, %a"));
//! # Ok::<(), satcomb::Error>(())
//! ```

pub use api::{Dump, Error, Finding, Message, Rewritten, Rules, RulesBuilder};
#[doc(inline)]
pub use {
    combine::Cost,
    driver::Pass,
    driver::prove::{Answer, Property, ProveOptions, ProveReport, Verdict as PropertyVerdict},
    float::{DenormalMode, NszReading},
    formats::DumpFormat,
    lang::Verdict,
    prove::Cancel,
    prove::soundness::Report as SoundnessReport,
    source::{Location, Severity},
};

// The modules are no part of the API. Each imports only from those listed before it.

#[doc(hidden)]
pub mod source;

#[doc(hidden)]
pub mod float;

#[doc(hidden)]
pub mod ir;

#[doc(hidden)]
pub mod lang;

#[doc(hidden)]
pub mod formats;

#[doc(hidden)]
pub mod combine;

#[doc(hidden)]
pub mod prove;

#[doc(hidden)]
pub mod machine;

#[doc(hidden)]
pub mod export;

#[doc(hidden)]
pub mod triage;

#[doc(hidden)]
pub mod driver;

#[warn(missing_docs)]
mod api;

#[doc(hidden)]
pub mod lsp;

#[doc(hidden)]
pub mod cli;
