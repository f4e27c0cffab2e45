//! Dumps as text: readers make [`crate::ir`] from it, and writers splice edits back into it.
