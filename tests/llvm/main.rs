//! Tests that need LLVM 22 or the corpus. They fail when either is missing.

mod amdgpu;
mod any_form;
mod code_size;
mod export;
mod generic_mir;
mod hexagon;
mod mir;
mod model;
mod native;
mod prove;
mod reports;
mod round_trip;
mod selected_mir;
mod support;
mod triage;
mod tutorial;
