//! Whether a rule refines what it replaces, under IEEE 754 and fast-math flags.
