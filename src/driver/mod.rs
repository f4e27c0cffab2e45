//! The public API: picks the target, runs passes and inline tests, and vets rules.
