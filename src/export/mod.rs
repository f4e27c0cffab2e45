//! Writes rules in the forms that LLVM builds and tests from.
