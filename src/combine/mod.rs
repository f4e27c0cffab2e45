//! Runs combine rules on the pure values of a function.
