//! The language server for `.rules` files.
